"""Converting the columns of a batch, from a file or a frame, as the model's fit read them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesrule.base.errors import InputError
from bayesrule.base.forking import require_polars
from bayesrule.base.language import _
from bayesrule.base.names import label_text
from bayesrule.base.types import Array
from bayesrule.data.batch import Batch, Coded
from bayesrule.data.columns import TYPE_OF_KIND, ColumnProfile, profile_columns
from bayesrule.data.dtypes import dtype_kind, native
from bayesrule.data.formats import PLURALS, UNRECORDED, ColumnFormat
from bayesrule.data.frames import as_codes, column_of, literal_name
from bayesrule.data.levels import as_labels, as_levels, exact_column, without_markers
from bayesrule.data.options import MISSING, NumberFormat, ReadOptions
from bayesrule.data.source import Selection
from bayesrule.data.times import period_starts
from bayesrule.data.unreadable import Unreadable, UnreadableCells

if TYPE_CHECKING:
    import polars as pl

_PLACED_COLUMNS = 3  # Finding a line's number takes a scan, so a batch does it only so often.
_LARGEST_FRACTION = 3  # Plain numbers that are mostly larger have lost their percent signs.
_WEIGHTS = ColumnFormat(("number",))


@dataclass(eq=False, slots=True)
class Converter:
    """Fills one batch. The user's `options` come first, then what the selection has learned.

    names: of the source's columns.
    profiles: of a file's columns. A frame has none, and the strings of each batch speak for it.
    named: whether the source names its columns. The numbers of an array may stand for dates.
    """

    batch: Batch
    selection: Selection
    options: ReadOptions
    names: Sequence[str]
    profiles: Sequence[ColumnProfile] | None = None
    named: bool = True

    @property
    def missing(self) -> tuple[str, ...] | None:
        return self.selection.missing if self.options.missing is None else self.options.missing

    def markers(self, learned: ColumnFormat = UNRECORDED) -> tuple[str, ...]:
        """Return the words that mark a missing cell among strings."""
        for stated in self.missing, learned.missing:
            if stated is not None:
                return stated
        return () if self.profiles is None else MISSING

    def cells(self, columns: Sequence[Any]) -> list[Array | Coded]:
        """Convert the selected columns, which are series or arrays."""
        selection, numeric, unmarked = self.selection, {}, not self.missing
        cells: list[Any] = list(columns)
        for k, form in enumerate(selection.forms):
            learned = selection.format(k)
            if form == "number":
                ready = type(cells[k]) is np.ndarray and cells[k].dtype.kind in "fiu"
                if not (ready and unmarked and "number" in learned.types and learned.unit != "%"):
                    numeric[k] = columns[k], selection.columns[k], learned
            elif form == "string":
                cells[k] = as_levels(exact_column(columns[k]), self.markers(learned), learned)
            else:
                cells[k] = _verbatim(columns[k])
        for k, values in self._numbers(numeric).items():
            cells[k] = values
        return cells

    def weights(self, column: Any, position: int | None) -> Array:
        return self._numbers({0: (column, position, _WEIGHTS)})[0]

    def groups(self, column: Any) -> Array | Coded:
        """Return the values that `group_keys` hashes, which gives them their one spelling."""
        return as_levels(exact_column(column), self.markers())

    def times(self, column: Any) -> Array:
        written = self.selection.time_format
        if written.types[0] == "string":
            return period_starts(as_levels(exact_column(column), self.markers()))
        return np.asarray(self._numbers({0: (column, self.selection.time, written)})[0], float)

    def amounts(self, columns: Sequence[Any]) -> Array:
        """Rows x columns. One that the model also learned from is read as it was then."""
        selection, given = self.selection, {}
        for k, (column, j) in enumerate(zip(columns, selection.amounts, strict=True)):
            own = (
                selection.format(selection.columns.index(j)) if j in selection.columns else _WEIGHTS
            )
            given[k] = column, j, own if "number" in own.types else _WEIGHTS
        numbers = self._numbers(given)
        return np.array([numbers[k] for k in given], float).T

    def _numbers(self, columns: Mapping[int, tuple[Any, Any, ColumnFormat]]) -> dict[int, Array]:
        """Convert (column, its position in the source, its learned format) by any keys."""
        numbers: dict[int, Array] = {}
        strings: dict[int, pl.Series] = {}
        for k, (given, j, learned) in columns.items():
            name, column = "weight" if j is None else self.names[j], native(given)
            kind = dtype_kind(column)
            if kind == "O" and self.profiles is not None:
                strings[k] = column.cast(str).alias(literal_name(name))
                continue
            values = column_of(column)
            if isinstance(values, Coded):
                values, text = _split(values, name)
                strings |= {} if text is None else {k: text}
            if kind not in "Mm":
                values = without_markers(values, self.missing)
            numbers[k], found = values, TYPE_OF_KIND.get(kind, "number")
            if found not in learned.types and self._is_checked(found, learned, given):
                self._require_type(name, found, learned, values, column)
        for k, parsed in self._parsed(strings, columns).items() if strings else ():
            numbers[k] = np.where(np.isnan(parsed), numbers[k], parsed) if k in numbers else parsed
        for k, (_name, j, learned) in columns.items() if self.selection.formats is not None else ():
            if j is not None and (k in strings or learned.unit == "%"):
                self._check_percentages(self.names[j], strings.get(k), learned, numbers[k])
        return numbers

    def _check_percentages(
        self, name: str, cells: pl.Series | None, learned: ColumnFormat, values: Array
    ) -> None:
        """Object where 12 and 12% meet in one column, since they are read a hundredfold apart."""
        signed = np.zeros(len(values), bool)
        if cells is not None:
            signed = cells.str.contains_any(["%", "％"]).fill_null(False).to_numpy()
        if learned.unit == "%":
            sizes = np.abs(values)
            for value in values[~signed & (sizes > 1)][:1]:
                said = _(
                    "Column {name!r} is learned from percentages, so its plain number {value:g} "
                    "counts as {percentage:g}%. If it means {value:g}%, write the sign.",
                    name=name,
                    value=value,
                    percentage=100 * value,
                )
                if (~signed & (sizes > _LARGEST_FRACTION)).sum() > (sizes >= 0).sum() / 2:
                    raise InputError(said)
                self.batch.notes[name] = said
        elif learned.types == ("number",):  # Otherwise the model may not have recorded the sign.
            for value in values[signed & ~np.isnan(values)][:1]:
                self.batch.notes[name] = _(
                    "Column {name!r} is learned from plain numbers, so its {percentage:g}% "
                    "counts as {value:g}. If it means {percentage:g}, remove the sign.",
                    name=name,
                    percentage=100 * value,
                    value=value,
                )

    def _parsed(
        self, strings: dict[int, pl.Series], columns: Mapping[int, tuple[Any, Any, ColumnFormat]]
    ) -> dict[int, Array]:
        """Parse the columns of one format as one series, so that a wide table takes few calls."""
        if self.profiles is None:
            distinct = [series.drop_nulls().unique() for series in strings.values()]
            profiles = profile_columns(distinct, replace(self.options, missing=self.missing))
        else:
            profiles = [self.profiles[columns[k][1]] for k in strings]
        own = dict(zip(strings, profiles, strict=True))
        alike: dict[NumberFormat, list[int]] = defaultdict(list)
        for k, profile in own.items():
            alike[profile.settled(columns[k][2], self.options)].append(k)
        parsed: dict[int, Array] = {}
        for fmt, keys in alike.items():
            parsed.update(zip(keys, self._parse([strings[k] for k in keys], fmt), strict=True))
        for k, profile in own.items():
            self._check(strings[k], profile, columns[k][2], parsed[k])
            self._keep_bounds(strings[k], columns[k][1], parsed[k])
        return parsed

    def _keep_bounds(self, cells: pl.Series, position: int | None, values: Array) -> None:
        """So that a reason quotes '<3', and not the number that it is taken for."""
        rows = cells.str.contains(r"^\s*[<>＜＞≤≥]").arg_true()
        if len(rows) and position in self.selection.columns:
            numbers, first = np.unique(values[rows.to_numpy()], return_index=True)
            texts = cells[rows][first].str.strip_chars()
            self.batch.bounds[self.selection.columns.index(position)] = dict(
                zip(numbers.tolist(), texts, strict=True)
            )

    def _parse(self, columns: Sequence[pl.Series], fmt: NumberFormat) -> Array:
        """Return columns x rows, and count the cells that are unreadable."""
        import polars as pl

        from bayesrule.data.parsing import parse_numbers

        rows, cells = len(self.batch), pl.concat(columns)

        def where(cell: int) -> str:
            return self._where(columns[cell // rows].name, cell % rows)

        values, words = parse_numbers(cells, fmt, self.missing or (), where)
        wanted = _("date or time") if fmt.is_date else _("number")
        owners, firsts, counts = np.unique(words // max(rows, 1), True, return_counts=True)
        found = dict(self.batch.unreadable.columns)
        for k, cell, count in zip(owners, words[firsts].tolist(), counts.tolist(), strict=True):
            name = columns[k].name
            place = where(cell) if len(found) < _PLACED_COLUMNS else _("Column {name!r}", name=name)
            found[name] = UnreadableCells(count, cells[cell].strip()[:60], place, wanted)
        self.batch.unreadable = Unreadable(found)
        return values.reshape(len(columns), rows)

    def _check(
        self, cells: pl.Series, profile: ColumnProfile, learned: ColumnFormat, values: Array
    ) -> None:
        """Refuse strings whose type or date order contradicts the model."""
        name, found, unit = cells.name, profile.content, profile.format.unit
        if found not in (*learned.types, "string") and self._is_checked(found, learned, cells):
            self._require_type(name, found, learned, values, cells)
        if profile.contradicts_order(learned) and not self.options.dates:
            from bayesrule.data.dates import parse_dates

            wrong = parse_dates(cells.str.strip_chars())[str(learned.date_order)].to_numpy()
            for row in np.flatnonzero((wrong != values) & ~np.isnan(values))[:1].tolist():
                raise InputError(
                    f"{self._where(name, row)}: {cells[row]!r} is among {profile.proven_order} "
                    f"dates, but the model learned them {learned.date_order}. If this table "
                    f'differs, give `dates="{profile.proven_order}"`.'
                )
        if unit[-1:].isalpha() and not learned.unit and self.selection.formats is not None:
            self.batch.notes[name] = _(
                "Column {name!r} is in {unit!r}, and the model knows no unit for it. The "
                "numbers are taken as they are.",
                name=name,
                unit=unit,
            )

    def _is_checked(self, found: str, learned: ColumnFormat, column: Any) -> bool:
        """Whether a column of another type than the learned one is surely a mistake."""
        if self.selection.formats is None or (found == "number" and not self.named):
            return False
        # A type that was not recorded may have been dates, unless a file or a dtype showed them.
        shown = self.profiles is not None or (self.named and not _holds_objects(column))
        return shown or len(learned.types) == 1

    def _require_type(
        self, name: str, found: str, learned: ColumnFormat, values: Array, column: Any
    ) -> None:
        """Refuse a column of the type `found`, unless it is blank."""
        for row in np.flatnonzero(values == values)[:1].tolist():
            (cell,) = as_codes(exact_column(column))[slice(row, row + 1)].tolist()
            remedy = "Write the column alike in both tables."
            if "number" in (found, *learned.types):
                remedy = "A spreadsheet's serial dates do that: format it alike in both tables."
            raise InputError(
                f"{self._where(name, row)} has {PLURALS[found]} such as {label_text(cell)!r}, but "
                f"the model learned it as {learned.description}. {remedy}"
            )

    def _where(self, name: str, row: int) -> str:
        return _(
            "{place}, column {name!r}", place=self.batch.where(row), name=name.removesuffix(chr(0))
        )


def _verbatim(column: Any) -> Coded:
    """Code a column as trimmed text, in which no word means 'missing'."""
    coded = as_labels(column, trim=True)
    return coded.renamed([n if isinstance(n, str) else label_text(n) for n in coded.levels])


def _holds_objects(column: Any) -> bool:
    return str(column.dtype).lower().startswith(("object", "str", "period"))


def _split(column: Coded, name: str) -> tuple[Array, pl.Series | None]:
    """Separate the numbers of a frame's column from its strings, if it has any."""
    numbers = np.array([np.nan, *(np.nan if isinstance(v, str) else v for v in column.levels)])
    if not any(isinstance(level, str) for level in column.levels):
        return numbers.astype(float).take(column.codes), None
    import polars as pl

    require_polars()
    levels = pl.Series(
        literal_name(name), [None, *(v if isinstance(v, str) else None for v in column.levels)]
    )
    return numbers.astype(float).take(column.codes), levels.gather(column.codes)
