"""Type inference for a column, whether it comes from a file or from a frame.

Polars is imported only when strings have to be parsed, so arrays and most frames never load it.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayesrule.base.forking import require_polars
from bayesrule.base.names import label_text
from bayesrule.base.spelling import BOOLEANS
from bayesrule.base.types import Label
from bayesrule.data.batch import Coded
from bayesrule.data.dtypes import dtype_kind, native
from bayesrule.data.formats import ColumnFormat, ColumnType
from bayesrule.data.frames import as_codes, column_of, rows_of
from bayesrule.data.options import DATE_ORDERS, INFERRED, MISSING, NumberFormat, ReadOptions
from bayesrule.data.source import Content

TYPE_OF_KIND: dict[str, Content] = {"M": "date", "m": "time"}
_FEW_LEVELS = 20
_STRAY_SHARE = 0.05
_CODE = re.compile(r"\w+")
_NUMERAL = re.compile(r".{0,4}\d.{0,40}$")
_EXACT = re.compile(r"[^<>≤≥]*\d[^<>≤≥]*")
_CENSORED = re.compile(r"[<>≤≥]=? ?[-\d.]")


@dataclass(frozen=True)
class ColumnProfile:
    """What a sample of one column holds. The profiles of a column in several files add.

    point_assumed: whether only convention says that its 1.234 is a decimal.
    proven_mark, proven_order: what more than a stray cell of it, or else of its table, proves.
    kept_markers: the usual markers of a missing cell that are levels in this column of a frame.
    """

    format: NumberFormat
    numbers: int = 0
    words: int = 0
    distinct: int = 0
    point_assumed: bool = False
    is_time: bool = False
    proven_mark: str = ""
    proven_order: str | None = None
    kept_markers: frozenset[str] = frozenset()

    def __add__(self, other: ColumnProfile) -> ColumnProfile:
        first, both = self if self.numbers or self.words else other, (self, other)
        first = other if other.numbers and not self.numbers else first
        marks = {p.format.decimal for p in both if not p.point_assumed} - {""}
        orders = {p.format.date_order for p in both} - {None}
        fmt = replace(
            first.format,
            decimal=".," if len(marks) > 1 else max(marks, default=first.format.decimal),
            date_order=orders.pop() if len(orders) == 1 else None,
            unit=self.format.unit or other.format.unit,
        )
        numbers, words = self.numbers + other.numbers, self.words + other.words
        distinct, assumed = max(self.distinct, other.distinct), first.point_assumed and not marks
        return ColumnProfile(fmt, numbers, words, distinct, assumed, first.is_time)

    @property
    def content(self) -> Content:
        """Among a few distinct numbers, as in 1, 2, 3+, a common word is a level and no typo."""
        allowed = (0.2 if self.distinct > 10 else _STRAY_SHARE) * (self.numbers + self.words)
        if self.numbers > self.words <= max(1, allowed):
            return "time" if self.is_time else "date" if self.format.is_date else "number"
        return "string"

    def learned(self, options: ReadOptions, from_file: bool) -> ColumnFormat:
        """Return what a model keeps of this column."""
        fmt, missing = self.format, None
        if options.missing is None and (from_file or self.kept_markers):
            missing = tuple(marker for marker in MISSING if marker not in self.kept_markers)
        kind: ColumnType = "boolean" if fmt.is_boolean else self.content
        decimal, order = options.decimal or fmt.decimal, options.dates or fmt.date_order
        # With a unit, as in '3 days', durations are also plain numbers.
        types: tuple[ColumnType, ...] = (kind, "number") if kind == "time" and fmt.unit else (kind,)
        return ColumnFormat(types, decimal, order if fmt.is_date else None, fmt.unit, missing)

    def settled(self, learned: ColumnFormat, options: ReadOptions) -> NumberFormat:
        """Return the format in which to parse this column for a model that has `learned` it."""
        own = self.format
        known = learned.decimal if learned.decimal in (".", ",") else ""
        decimal = options.decimal or (known and (self.proven_mark or known)) or own.decimal
        order = options.dates or self.proven_order or learned.date_order or own.date_order
        is_date = own.is_date
        if self.content == "string":
            is_date = "number" not in learned.types or (is_date and len(learned.types) > 1)
        plain = own.plain and "," not in decimal and not is_date
        unit = "" if is_date else learned.unit or own.unit
        return NumberFormat(decimal, is_date, own.is_boolean, order, unit, plain)

    def contradicts_order(self, learned: ColumnFormat) -> bool:
        return len({self.proven_order, learned.date_order} - {None}) > 1


STRINGS = ColumnProfile(NumberFormat(), words=1)
_BLANK = ColumnProfile(NumberFormat())
_BOOLEANS = ColumnProfile(NumberFormat(is_boolean=True), words=1)
NUMBERS = ColumnProfile(NumberFormat(), 1)


def profile_columns(
    columns: Sequence[Any],
    options: ReadOptions = INFERRED,
    *,
    trust_strings: bool = False,
    spreadsheet: bool = False,
) -> list[ColumnProfile]:
    """Infer the types of the columns of one table: by dtype, or else by parsing their strings.

    `trust_strings` says that somebody chose the dtypes, as in a frame. Strings are then numbers
    only if they spell many different ones and are not plain codes.
    `spreadsheet` says that a spreadsheet wrote some of the numbers, always with a decimal point.
    """
    found = [_profile_or_strings(native(column), trust_strings, options) for column in columns]
    if not (strings := {j: s for j, s in enumerate(found) if not isinstance(s, ColumnProfile)}):
        return found
    from bayesrule.data.parsing import count_cell_types

    require_polars()
    counts = count_cell_types(strings, options.missing or ())
    for j in strings:
        found[j] = _counted_profile(*counts[j], spreadsheet) if j in counts else _BLANK
    # A column that proves no format itself follows the others, if they agree.
    numeric = [profile for profile in found if profile.content != "string"]
    mark = "" if spreadsheet else _agreed(p.format.decimal for p in numeric) or ""
    order = _agreed(p.format.date_order for p in numeric)
    proven_mark = _agreed(p.proven_mark for p in numeric) if mark else None
    proven_order = _agreed(p.proven_order for p in numeric) if order else None
    for j in strings:
        profile, own = found[j], found[j].format
        decimal = options.decimal or own.decimal or mark
        assumed = profile.point_assumed and not decimal
        fmt = replace(
            own,
            decimal="." if assumed else decimal,
            date_order=options.dates or own.date_order or order,
            plain=own.plain and "," not in decimal,
        )
        found[j] = replace(
            profile,
            format=fmt,
            point_assumed=assumed,
            proven_mark=profile.proven_mark or proven_mark or "",
            proven_order=profile.proven_order or proven_order,
        )
    return found


def _agreed(findings: Iterable[str | None]) -> str | None:
    distinct = set(filter(None, findings))
    return distinct.pop() if len(distinct) == 1 else None


def _profile_or_strings(column: Any, trust_strings: bool, options: ReadOptions) -> Any:
    """Return the profile if it is clear without parsing, or else the series to parse."""
    kind, rows = dtype_kind(column), max(len(column), 1)
    if kind == "b":
        return _BOOLEANS
    if kind in "iu" and _are_long_codes(column):
        return replace(STRINGS, words=rows)
    if kind != "O":
        return ColumnProfile(NumberFormat(is_date=kind in "Mm"), rows, is_time=kind == "m")
    if not trust_strings:
        from bayesrule.data.parsing import is_text

        return column if is_text(column.dtype) else _BLANK
    levels = [n for n in _sampled_levels(column, 2000) if n not in (options.missing or ())]
    texts = [label_text(level) for level in levels]
    strings = replace(STRINGS, kept_markers=frozenset(MISSING).intersection(texts))
    if texts and all(text.lower() in BOOLEANS for text in texts):
        return _BOOLEANS
    some = texts[:: len(texts) // 40 + 1]
    wordy = sum(not _NUMERAL.match(text) for text in some) > len(some) / 2
    if wordy or str(column.dtype).lower().startswith(("categor", "enum")):
        return strings
    if not any(isinstance(level, str | bool) for level in levels):
        long = sum(isinstance(level, int) and level >= 2**53 for level in levels)
        return STRINGS if 2 * long > len(levels) else ColumnProfile(NumberFormat(), len(levels))
    # No dtype holds a number such as <0.01, so strings are then nobody's choice.
    censored = any(map(_CENSORED.match, texts)) and any(map(_EXACT.fullmatch, texts))
    few = len(texts) <= _FEW_LEVELS and not censored
    if few or all(map(_CODE.fullmatch, texts)):
        return strings
    import polars as pl

    return pl.Series(texts)


def _spread(column: Any, most: int) -> Any:
    return rows_of(column, slice(0, len(column), len(column) // most + 1))


def _sampled_levels(column: Any, most: int) -> Sequence[Label]:
    return (
        as_codes(column_of(column if len(column) <= most else _spread(column, most)))
        .compact()
        .levels
    )


def _are_long_codes(column: Any) -> bool:
    """Whether most are whole numbers with more digits than a float holds."""
    values = column_of(_spread(column, 64))
    values = np.array(values.levels, float) if isinstance(values, Coded) else values
    return bool(2 * np.count_nonzero(values >= 2**53) > np.count_nonzero(values == values))


def _counted_profile(count: Counter[str], unit: str, spreadsheet: bool) -> ColumnProfile:
    numbers, ambiguous = max(count["date"], count["number"]), count["point or thousands"]
    is_date = count["date"] > count["number"]
    # Limits alone, as <30 and >30, are levels. So are codes that floats would merge.
    codes = count["long"] + count["exponent"] * bool(count["odd exponent"])
    if not is_date and (count["censored"] == numbers or 2 * codes > numbers):
        numbers = 0
    # A sheet's own 1.234 is a decimal, and a typo such as 2,5 must not turn many into thousands.
    point = count["point"] or (ambiguous and (spreadsheet or 0 < 5 * count["comma"] < ambiguous))
    fmt = NumberFormat(
        decimal="." * bool(point) + "," * bool(count["comma"]),
        is_date=is_date,
        is_boolean=count["boolean"] >= count["present"] > 0,
        date_order=_agreed(order for order in DATE_ORDERS if count[order]),
        unit=unit,
        plain=not count["not plain"],
    )
    proofs = {".": count["point"] + spreadsheet * ambiguous, ",": count["comma"]}
    marked = proofs.get(fmt.decimal, 0) > _STRAY_SHARE * count["either mark"]
    ordered = count[fmt.date_order or ""] > _STRAY_SHARE * count["either order"]
    return ColumnProfile(
        fmt,
        numbers,
        count["present"] - numbers,
        count["distinct"],
        point_assumed=ambiguous > 0,
        is_time=unit == "days" or (is_date and 2 * count["time"] > numbers),
        proven_mark=fmt.decimal if marked else "",
        proven_order=fmt.date_order if ordered else None,
    )
