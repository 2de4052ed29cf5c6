"""A table in delimited text: some stretches of it as cells, with no row lost or shifted."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import polars as pl

from bayesrule.base.errors import InputError, plural
from bayesrule.base.types import Array
from bayesrule.data.readers.cells import TRIMMED
from bayesrule.data.readers.layout import Layout, trimmed
from bayesrule.data.readers.records import Dialect
from bayesrule.data.readers.stretches import Cells, Stretch, row_ids
from bayesrule.data.readers.text import Bytes

_EMPTY = "a row of empty cells"


@dataclass(frozen=True)
class Delimited:
    """`sheet` says that the text stands for a sheet, whose records are called rows."""

    name: str
    source: Bytes
    dialect: Dialect
    layout: Layout
    stretches: tuple[Stretch, ...]
    notes: tuple[str, ...]
    sheet: bool

    @property
    def names(self) -> tuple[str, ...]:
        return self.layout.names

    @property
    def has_header(self) -> bool:
        return bool(self.layout.header)

    def shortened(self, stretch: Stretch, share: float) -> Stretch:
        data = self.source.read(stretch.start, stretch.start + int(share * stretch.size))
        size, rows, _ = self.dialect.whole_records(data, last=False)
        return stretch._replace(size=size, rows=rows)

    def cells(
        self, stretches: Sequence[Stretch], plain: Collection[str], empty_rows: bool
    ) -> Cells:
        """The rows of some stretches as strings. The `plain` columns may come as numbers."""
        data = b"".join(self.source.read(*span) for span in _spans(stretches))
        ids = row_ids(stretches)
        kinds = dict.fromkeys(range(self.layout.width), pl.String())
        floats = {
            j: pl.Float64()
            for j, n in zip(self.layout.positions, self.names, strict=True)
            if n in plain
        }
        frame = self.dialect.parse(data, _schema(kinds | floats), len(ids)) if floats else None
        if frame is None:
            frame = self.dialect.parse(data, _schema(kinds), len(ids))
        if frame is None:
            frame, ids = self._split(data, ids)
        return self._table(frame, ids, empty_rows)

    def place(self, key: int) -> str:
        if self.sheet:
            return f"{self.name}, row {key + 1}"
        stretch = next(s for s in reversed(self.stretches) if s.first <= key)
        text = self.source.read(stretch.start, stretch.start + stretch.size).decode(
            errors="replace"
        )
        before = islice(self.dialect.records(text), key - stretch.first)
        return f"{self.name}, line {stretch.line + sum(r.lines for r in before)}"

    def _split(self, data: bytes, ids: Array) -> tuple[pl.DataFrame, Array]:
        """Mend what Polars refuses: empty lines, stray quotes and spare separators."""
        width, needed = self.layout.width, self.layout.positions[-1] + 1
        rows, kept = [], []
        text = data.decode(errors="surrogateescape")
        if bad := re.search("[\udc80-\udcff]", text):
            row = sum(1 for _ in self.dialect.records(text[: bad.end()])) - 1
            raise InputError(
                f"{self.place(ids[min(row, len(ids) - 1)])} is not UTF-8 text. Set --encoding."
            )
        for key, record in zip(ids.tolist(), self.dialect.records(text), strict=True):
            cells = record.cells
            if len(cells) != width:
                if record.blank and width > 1:
                    continue
                spare = cells[width:] if len(cells) >= needed else cells
                if any(trimmed(spare)):
                    raise self._ragged(key, len(cells))
                cells = (cells + [""] * width)[:width]
            rows += cells
            kept.append(key)
        flat = pl.Series(rows, dtype=pl.String).replace("", None)
        columns = {str(j): flat.gather_every(width, j) for j in range(width)}
        return pl.DataFrame(columns), np.array(kept, np.int64)

    def _table(self, frame: pl.DataFrame, ids: Array, empty_rows: bool) -> Cells:
        """Name the columns, and leave out the rows that are not data."""
        columns = frame.get_columns()
        first, last = self.layout.positions[0], self.layout.positions[-1]
        for spare in columns[:first] + columns[last + 1 :]:
            if len(filled := (spare.str.strip_chars(TRIMMED) != "").arg_true()):
                raise InputError(
                    f"{self.place(ids[filled[0]])} has {spare[filled[0]][:60]!r} outside the "
                    "table's columns. Name its column in the header, or remove it."
                )
        frame = pl.DataFrame(dict(zip(self.names, columns[first : last + 1], strict=True)))
        unwanted, notes = {"a repeat of the header": self.layout.header}, []
        if frame.width > 1:
            unwanted[_EMPTY] = ("",) * frame.width
        for what, cells in unwanted.items():
            rows = _rows_like(frame, cells) if cells else ids[:0]
            if what == _EMPTY and empty_rows:
                cases, rows = np.split(rows, [len(rows) - self._padding(ids[rows])])
                notes += self._about("Kept {} as a case", what, ids[cases])
            notes += self._about("Left out {}", what, ids[rows])
            if len(rows):
                kept = np.delete(np.arange(len(ids)), rows)
                frame, ids = frame[kept], ids[kept]
        return Cells(frame, ids, tuple(notes))

    def _padding(self, empty: Array) -> int:
        """How many of these empty rows end the file, as a spreadsheet's unused ones do."""
        if len(empty) < 2:
            return 0
        last = self.stretches[-1]
        run = int(
            np.count_nonzero(empty[::-1] == last.first + last.rows - 1 - np.arange(len(empty)))
        )
        return run if run > 1 else 0

    def _about(self, done: str, what: str, ids: Array) -> list[str]:
        more = f", and {len(ids) - 1:,} more" if len(ids) > 1 else ""
        return [f"{done.format(what)} at {self.place(key)}{more}." for key in ids[:1].tolist()]

    def _ragged(self, key: int, found: int) -> InputError:
        remedy = "Put quotes around a cell that holds the separator"
        if found < len(self.names):
            remedy = "Mark each missing cell, for example with ?"
        return InputError(
            f"{self.place(key)} has {plural(found, 'cell')}, but the table has "
            f"{plural(len(self.names), 'column')}. {remedy}, or set --separator or --skip."
        )


def _spans(stretches: Sequence[Stretch]) -> list[list[int]]:
    """Ranges of bytes, with neighbours joined."""
    spans: list[list[int]] = []
    for stretch in stretches:
        if not spans or spans[-1][1] != stretch.start:
            spans.append([stretch.start, stretch.start])
        spans[-1][1] += stretch.size
    return spans


def _schema(kinds: Mapping[int, pl.DataType]) -> pl.Schema:
    return pl.Schema({str(j): kind for j, kind in kinds.items()})


def _rows_like(frame: pl.DataFrame, cells: Sequence[str]) -> Array:
    """The rows that hold just `cells`. The first column of numbers usually settles it."""
    rows = None
    pairs = sorted(zip(frame, cells, strict=True), key=lambda pair: pair[0].dtype == pl.String)
    for column, cell in pairs:
        part = column if rows is None else column[rows]
        if part.dtype == pl.String:
            alike = part.str.strip_chars(TRIMMED).fill_null("") == cell
        else:
            alike = part.is_null() & (cell == "")
        rows = alike.arg_true() if rows is None else rows.filter(alike)
        if rows.is_empty():
            break
    return np.asarray(rows)
