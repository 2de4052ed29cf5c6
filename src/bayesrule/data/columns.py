"""Type inference and conversion for a column, whether it comes from a file or from a frame.

Polars is imported only when strings have to be parsed, so arrays and most frames never load it.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesrule.base.errors import InputError
from bayesrule.base.forking import require_polars
from bayesrule.base.names import label_text
from bayesrule.base.types import Array, Label
from bayesrule.data.batch import Batch, Coded, factorize
from bayesrule.data.frames import as_codes, column_of, library_of
from bayesrule.data.options import DATE_ORDERS, WHITESPACE, NumberFormat, ReadOptions
from bayesrule.data.source import Content

if TYPE_CHECKING:
    import polars as pl

_FEW_LEVELS = 20
NOTED_WORDS = 3
_CODE = re.compile(r"\w+")
_NUMERAL = re.compile(r".{0,4}\d.{0,40}$")


@dataclass(frozen=True)
class ColumnProfile:
    """What a sample of one column holds. The profiles of a column in several files add."""

    format: NumberFormat
    numbers: int = 0
    words: int = 0
    distinct: int = 0
    point_assumed: bool = False  # Whether only convention says that its 1.234 is a decimal.

    def __add__(self, other: ColumnProfile) -> ColumnProfile:
        fmt = self.format if self.numbers else other.format
        numbers, words = self.numbers + other.numbers, self.words + other.words
        return ColumnProfile(fmt, numbers, words, max(self.distinct, other.distinct))

    @property
    def content(self) -> Content:
        """Among a few distinct numbers, as in 1, 2, 3+, a common word is a level and no typo."""
        allowed = (0.2 if self.distinct > 10 else 0.05) * (self.numbers + self.words)
        if self.numbers > self.words <= max(1, allowed):
            return "date" if self.format.is_date else "number"
        return "string"


_STRINGS = ColumnProfile(NumberFormat())


def profile_columns(
    columns: Sequence[Any],
    options: ReadOptions = ReadOptions(),  # noqa: B008 - It is frozen.
    *,
    trust_strings: bool = False,
    spreadsheet: bool = False,
) -> list[ColumnProfile]:
    """Infer the types of the columns of one table: by dtype, or else by parsing their strings.

    `trust_strings` says that somebody chose the dtypes, as in a frame. Strings are then numbers
    only if they spell many different ones and are not plain codes.
    `spreadsheet` says that a spreadsheet wrote some of the numbers, always with a decimal point.
    """
    found = [_profile_or_strings(column, trust_strings) for column in columns]
    if not (strings := {j: s for j, s in enumerate(found) if not isinstance(s, ColumnProfile)}):
        return found
    from bayesrule.data.parsing import count_cell_types

    require_polars()
    counts = count_cell_types(strings, options.missing or ())
    for j in strings:
        found[j] = _counted_profile(*counts[j], spreadsheet) if j in counts else _STRINGS
    # A column that proves no format itself follows the others, if they agree.
    formats = [profile.format for profile in found if profile.content != "string"]
    marks, orders = {f.decimal for f in formats} - {""}, {f.date_order for f in formats} - {None}
    mark = marks.pop() if len(marks) == 1 and not spreadsheet else ""
    order = orders.pop() if len(orders) == 1 else None
    for j in strings:
        own = found[j].format
        decimal = options.decimal or own.decimal or mark
        assumed = found[j].point_assumed and not decimal
        fmt = replace(
            own,
            decimal="." if assumed else decimal,
            is_date=own.is_date and not trust_strings,  # In a frame, only a dtype makes a date.
            date_order=options.dates or own.date_order or order,
            plain=own.plain and "," not in decimal,
        )
        found[j] = replace(found[j], format=fmt, point_assumed=assumed)
    return found


def is_date(dtype: Any) -> bool:
    return bool(dtype.kind == "M" if hasattr(dtype, "kind") else dtype.is_temporal())


def _profile_or_strings(column: Any, trust_strings: bool) -> Any:
    """Return the profile if it is clear without parsing, or else the series to parse."""
    dtype = column.dtype
    if is_date(dtype) or (dtype.kind in "fium" if hasattr(dtype, "kind") else dtype.is_numeric()):
        return ColumnProfile(NumberFormat(is_date=is_date(dtype)), max(len(column), 1))
    if not trust_strings:
        from bayesrule.data.parsing import is_text

        return column if is_text(dtype) else _STRINGS
    if str(dtype).lower().startswith(("categor", "enum", "bool")):
        return _STRINGS
    cells = column.array if library_of(column) == "pandas" else column
    some = _sampled_levels(cells, 40)
    if sum(not _NUMERAL.match(label_text(level)) for level in some) > len(some) / 2:
        return _STRINGS
    levels = _sampled_levels(cells, 2000)
    if not any(isinstance(level, str | bool) for level in levels):
        return ColumnProfile(NumberFormat(), len(levels))
    if len(levels) <= _FEW_LEVELS or all(_CODE.fullmatch(label_text(level)) for level in levels):
        return _STRINGS
    import polars as pl

    return pl.Series([label_text(level) for level in levels])


def _sampled_levels(cells: Any, most: int) -> Sequence[Label]:
    return factorize(np.asarray(cells[:: len(cells) // most + 1], dtype=object)).levels


def _counted_profile(count: Counter[str], unit: str, spreadsheet: bool) -> ColumnProfile:
    numbers, ambiguous = max(count["date"], count["number"]), count["point or thousands"]
    # A sheet's own 1.234 is a decimal, and a typo such as 2,5 must not turn many into thousands.
    point = count["point"] or (ambiguous and (spreadsheet or 0 < 5 * count["comma"] < ambiguous))
    orders = [order for order in DATE_ORDERS if count[order]]
    fmt = NumberFormat(
        decimal="." * bool(point) + "," * bool(count["comma"]),
        is_date=count["date"] > count["number"],
        date_order=orders[0] if len(orders) == 1 else None,
        unit=unit,
        plain=not count["not plain"],
    )
    words = count["present"] - numbers
    return ColumnProfile(fmt, numbers, words, count["distinct"], ambiguous > 0)


def parse_columns(
    columns: Sequence[pl.Series], fmt: NumberFormat, missing: Sequence[str] | None, batch: Batch
) -> tuple[Array, list[str]]:
    """Parse columns of one format as numbers, columns x rows, with notes on the first few words.

    They are parsed as one series, so that a wide table takes few calls.
    """
    import polars as pl

    from bayesrule.data.parsing import parse_numbers

    def where(cell: int) -> str:
        return f"{batch.where(cell % len(batch))}, column {columns[cell // len(batch)].name!r}"

    cells = pl.concat(columns)
    values, words = parse_numbers(cells, fmt, missing or (), where)
    kind = "date" if fmt.is_date else "number"
    notes = [
        f"{where(cell)}: {cells[cell].strip()[:60]!r} is not a {kind}, and counts as missing."
        for cell in words[:NOTED_WORDS].tolist()
    ]
    return values.reshape(len(columns), len(batch)), notes


def as_numbers(column: Array | Coded, name: str, batch: Batch) -> Array:
    """Convert a frame's column to numbers. Strings are parsed in the format that they show."""
    if not isinstance(column, Coded):
        return column
    numbers = np.array([np.nan, *(np.nan if isinstance(v, str) else v for v in column.levels)])
    if not any(isinstance(level, str) for level in column.levels):
        return numbers.take(column.codes)
    import polars as pl

    levels = pl.Series(name, [None, *(v if isinstance(v, str) else None for v in column.levels)])
    fmt = profile_columns([levels])[0].format
    (parsed,), notes = parse_columns([levels.gather(column.codes)], fmt, (), batch)
    if notes:
        batch.notes[name] = notes[0]
    return np.where(np.isnan(parsed), numbers.take(column.codes), parsed)


def require_scalar(column: pl.Series) -> pl.Series:
    """Refuse a file's column of lists, structs or bytes."""
    if column.dtype.is_nested() or str(column.dtype) in ("Binary", "Object"):
        name, dtype = column.name, column.dtype
        raise InputError(f"Column {name!r} holds {dtype}. Leave it out with `ignore=`.")
    return column


def as_text(column: pl.Series) -> pl.Series:
    """Write a file's column as strings, whatever its dtype. Whole numbers have no '.0'."""
    import polars as pl

    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return column.dt.to_string() if column.dtype == pl.Duration else column.cast(pl.String)


def as_levels(column: pl.Series, markers: Collection[str] = ()) -> Coded:
    """Code a file's column as trimmed strings, in which `markers` are missing."""
    coded, missing = as_codes(column_of(as_text(column))), {"", *markers}
    levels = [str(level).strip(WHITESPACE) for level in coded.levels]
    if levels == coded.levels and missing.isdisjoint(levels):
        return coded
    return coded.renamed([None if level in missing else level for level in levels])
