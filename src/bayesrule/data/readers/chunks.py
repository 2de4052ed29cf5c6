"""The cells of one file as the numbers and strings that a caller asked for."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from bayesrule.base.errors import InputError
from bayesrule.base.types import Array
from bayesrule.data.options import Request
from bayesrule.data.readers.cells import MISSING, TRIMMED, AmbiguousCell, Style, read_numbers
from bayesrule.data.readers.stretches import Cells, Stored, Stretch

ID_BITS = 40  # A row's id is the number of its record, with that of its file in the bits above.
_NAMED_STRAYS = 3


@dataclass(frozen=True, eq=False)
class Chunk:
    """Some rows of a table.

    frame: the numbers and strings of the request.
    ids: a number for each row that rises through the input and is the same on every pass.
    strays: for each column, how many cells were neither numbers nor marked as missing.
    locate: where the row with some id is, such as 'study.csv, line 17'.
    """

    frame: pl.DataFrame
    verbatim: pl.DataFrame
    ids: Array
    notes: tuple[str, ...]
    strays: dict[str, int]
    locate: Callable[[int], str]


@dataclass(frozen=True)
class TypedFile:
    """One file among several, with the styles of its columns.

    own: this file's name for each column of the whole table.
    """

    stored: Stored
    number: int
    own: Mapping[str, str]
    styles: Mapping[str, Style]
    missing: tuple[str, ...] | None

    def cells(self, stretches: Sequence[Stretch], request: Request) -> Cells:
        as_text = {*request.strings, *request.verbatim}
        plain = {
            self.own[n] for n, style in self.styles.items() if style.plain and n not in as_text
        }
        return self.stored.cells(stretches, plain, request.empty_rows)

    def read(self, stretches: Sequence[Stretch], request: Request) -> Chunk:
        return self.typed(self.cells(stretches, request), request)

    def typed(self, cells: Cells, request: Request) -> Chunk:
        columns = {column.name: column for column in cells.frame}

        def chosen(names: Sequence[str]) -> list[pl.Series]:
            return [columns[self.own[name]].alias(name) for name in names]

        numbers, strays, notes = self._numbers(chosen(request.numbers), cells.ids)
        markers = MISSING if self.missing is None else self.missing
        frame = pl.DataFrame([*numbers, *_strings(chosen(request.strings), markers)])
        verbatim = pl.DataFrame(_strings(chosen(request.verbatim), ()))
        ids = cells.ids + (self.number << ID_BITS)
        return Chunk(frame, verbatim, ids, (*cells.notes, *notes), strays, self.locate)

    def locate(self, key: int) -> str:
        return self.stored.place(key - (self.number << ID_BITS))

    def _numbers(
        self, columns: Sequence[pl.Series], ids: Array
    ) -> tuple[list[pl.Series], dict[str, int], list[str]]:
        """Columns of one style are read as one series, so that a wide table takes few calls."""
        groups: dict[tuple[Style, pl.DataType], list[pl.Series]] = defaultdict(list)
        found: dict[str, pl.Series] = {}
        for column in columns:
            if column.dtype == pl.Float64 and not self.missing and not math.isnan(column.sum()):
                found[column.name] = column
            else:
                groups[self.styles[column.name], column.dtype].append(column)
        rows, strays, notes = len(ids), dict[str, int](), list[str]()

        def where(group: Sequence[pl.Series], cell: int) -> str:
            return f"{self.stored.place(ids[cell % rows])}, column {group[cell // rows].name!r}"

        for (style, _), group in groups.items():
            try:
                values, stray = read_numbers(pl.concat(group), style, self.missing or ())
            except AmbiguousCell as error:
                raise InputError(f"{where(group, error.row)}: {error}") from None
            found |= {
                c.name: values.slice(j * rows, rows).alias(c.name) for j, c in enumerate(group)
            }
            cells = stray.arg_true().to_numpy()
            owners, counts = np.unique(cells // max(rows, 1), return_counts=True)
            strays |= {group[j].name: int(count) for j, count in zip(owners, counts, strict=True)}
            for cell in cells[: _NAMED_STRAYS - len(notes)].tolist():
                word = group[cell // rows][cell % rows].strip()[:60]
                kind = "date" if style.dates else "number"
                notes.append(
                    f"{where(group, cell)}: {word!r} is not a {kind}, and counts as missing."
                )
        return [found[column.name] for column in columns], strays, notes


def _strings(columns: Sequence[pl.Series], markers: Sequence[str]) -> list[pl.Series]:
    """Trimmed text, with null for an empty cell or a marker."""
    if not columns:
        return []
    cells = pl.concat([_as_text(column) for column in columns])
    # Hashing a cell costs less than trimming it, and most columns have nothing to trim.
    levels = cells.unique()
    if not levels.equals(levels.str.strip_chars(TRIMMED)):
        cells, levels = (series.str.strip_chars(TRIMMED) for series in (cells, levels))
    if absent := levels.filter(levels.is_in(["", *markers])).to_list():
        cells = cells.set(cells.is_in(absent).fill_null(False), None)
    rows = len(columns[0])
    return [cells.slice(j * rows, rows).alias(column.name) for j, column in enumerate(columns)]


def _as_text(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object):
        raise InputError(
            f"Column {column.name!r} holds {column.dtype}. Leave it out with --ignore."
        )
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return column.dt.to_string() if column.dtype == pl.Duration else column.cast(pl.String)
