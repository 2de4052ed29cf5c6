"""Parsing Polars series as numbers, in the formats that people and spreadsheets write."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from decimal import Decimal

import numpy as np
import polars as pl

from bayesrule.base.errors import InputError
from bayesrule.base.language import _
from bayesrule.base.types import Array
from bayesrule.data.dates import TIME, parse_dates, parse_iso_dates, to_days
from bayesrule.data.levels import without_markers
from bayesrule.data.options import DATE_ORDERS, MISSING_NUMBER, WHITESPACE, NumberFormat

_CURRENCY = "[$€£¥₹₩₽]"
_PERCENT = "[%％]"
_SIGN = f"{_CURRENCY}|%"
_UNIT = r"[0-9] ?([^-+0-9\s.,:()%$€£¥₹₩₽][^0-9\s,:()]{0,7})$"
_LIMIT = r"^(?:[<>]=?|[≤≥≦≧]) ?"
_NAME = r"^[A-Za-z_]+[0-9_]+$"
_LONG = r"^[0-9]{16,}$"
_MULTIPLIERS = ("k", "K", "M", "B", "千", "万", "亿")
_POINT_OR_THOUSANDS = r"^[-+]?[1-9][0-9]{0,2}\.[0-9]{3}$"


def is_text(dtype: pl.DataType) -> bool:
    return isinstance(dtype, pl.String | pl.Categorical | pl.Enum)


def parse_numbers(
    cells: pl.Series, fmt: NumberFormat, missing: Sequence[str], where: Callable[[int], str]
) -> tuple[Array, Array]:
    """Return the values, with NaN for missing, and the positions of the cells that are words.

    `missing` adds markers such as -999. `where` names the place of a cell that is ambiguous.
    """
    words = np.zeros(0, int)
    if is_text(cells.dtype):
        cells = cells.cast(pl.String)
        parsed = _parse_plain(cells, fmt)
        if parsed.null_count() > cells.null_count():
            rows = (parsed.is_null() & cells.is_not_null()).arg_true()
            rest = cells[rows].str.strip_chars(WHITESPACE)
            rows, rest = (s.filter(~rest.is_in([*MISSING_NUMBER, *missing])) for s in (rows, rest))
            if len(rest):
                found = _parse_formatted(rest, fmt, lambda k: where(rows[k]))
                parsed, words = parsed.scatter(rows, found), rows.filter(found.is_null()).to_numpy()
    else:
        parsed = to_days(cells) if cells.dtype.is_temporal() else cells
    values = (parsed if parsed.dtype == pl.Float64 else parsed.cast(pl.Float64)).to_numpy()
    return without_markers(values, missing), words


def _parse_plain(cells: pl.Series, fmt: NumberFormat) -> pl.Series:
    """Parse the cells that need no regular expression, and leave the others null."""
    if fmt.is_date:
        return parse_iso_dates(cells)
    if fmt.is_boolean:
        cells = (
            cells.str.strip_chars(WHITESPACE)
            .str.to_lowercase()
            .replace(["false", "true"], ["0", "1"])
        )
    if "," in fmt.decimal:
        cells = cells.set(cells.str.contains(".", literal=True).fill_null(False), None)
    if fmt.decimal == ",":
        cells = cells.str.replace(",", ".", literal=True)
    return cells.str.strip_chars_start(" ").cast(pl.Float64, strict=False)


def _parse_formatted(cells: pl.Series, fmt: NumberFormat, where: Callable[[int], str]) -> pl.Series:
    """Parse each distinct cell both ways. Where the format does not choose, they must agree."""
    distinct = cells.unique(maintain_order=True)
    if fmt.is_date:
        first, second = parse_dates(_normalised(distinct))
        chosen = {"day-first": first, "month-first": second}.get(fmt.date_order or "")
        choice = 'the day or the month first. Give `dates="day-first"` or `dates="month-first"`'
    else:
        bare = distinct.str.strip_suffix(fmt.unit.strip("%"))  # 12% is a fraction, and not 12.
        first, second = _parse_decimals(bare.str.strip_chars(WHITESPACE))
        chosen = {".": first, ",": second}.get(fmt.decimal)
        choice = 'a decimal mark or a thousands mark. Give `decimal="."` or `decimal=","`'
    if chosen is None:
        for cell in distinct.filter(first != second).head(1):
            raise InputError(f"{where((cells == cell).arg_true()[0])}: {cell!r} may have {choice}.")
        chosen = first.fill_null(second)
    if fmt.unit:
        units = distinct.str.strip_suffix(fmt.unit).str.extract(f"({_SIGN})")
        if not re.fullmatch(_SIGN, fmt.unit):
            units = distinct.str.extract(_UNIT).zip_with(chosen.is_null(), units)
        for k in (units != fmt.unit).arg_true().head(1):
            raise InputError(
                _(
                    "{place}: {cell!r} is in {found!r}, but the column was learned in {unit!r}. "
                    "Convert the numbers.",
                    place=where((cells == distinct[k]).arg_true()[0]),
                    cell=distinct[k],
                    found=units[k],
                    unit=fmt.unit,
                )
            )
    return cells.replace_strict(distinct, chosen, return_dtype=pl.Float64)


def _normalised(cells: pl.Series) -> pl.Series:
    """Turn full-width digits and signs into ASCII. Superscripts give null, as 10² is not 102."""
    raised = cells.str.contains("[²³¹⁰-₉①-⒛]")
    return cells.set(raised, None).str.normalize("NFKC").str.replace_all("[−–]", "-")


def _parse_decimals(cells: pl.Series) -> pl.DataFrame:
    """Return each cell's value if the decimal mark is a `point`, and if it is a `comma`."""
    text = pl.col("text")
    signed = (
        text.str.replace(_LIMIT, "")
        .str.replace(rf"^([-+(]?) ?{_CURRENCY} ?| ?{_CURRENCY}$", "${1}")
        .str.replace(r"^\(([0-9.,].*)\)$|^([0-9.,].*)-$", "-${1}${2}")
        .str.replace(r"^([^eE]*?) ?%$", "${1}e-2")
    )

    def value(mark: str, grouping: str) -> pl.Expr:
        grouped = rf"[1-9][0-9]{{0,2}}(?:[{grouping}][0-9]{{2,3}})*[{grouping}][0-9]{{3}}"
        lakhs = rf"[. '’][0-9]{{2}}[{grouping}]"  # Only commas group by two, as in 1,00,000.
        shape = (
            rf"^[-+]?(?:{grouped}|[0-9]*)(?:[{mark}][0-9]*)?(?:[eE][-+]?[0-9]+)?$|^[-+]?(?i:inf)$"
        )
        digits = text.str.replace_all(f"[{grouping}]", "").str.replace(",", ".", literal=True)
        fitting = text.str.contains(shape) & ~text.str.contains(lakhs)
        return pl.when(fitting).then(digits).cast(pl.Float64, strict=False)

    written = _normalised(cells)
    frame = pl.DataFrame({"text": written}).select(signed)
    frame = frame.select(point=value(".", ", '’"), comma=value(",", ". '’"))
    if len(rows := written.str.contains("^[<>][^=]").arg_true()):
        signs = [-1 if cell[0] == "<" else 1 for cell in written[rows]]
        beyond = (pl.Series(map(_beyond, own[rows], signs), dtype=pl.Float64) for own in frame)
        frame = pl.DataFrame(
            [own.scatter(rows, new) for own, new in zip(frame, beyond, strict=True)]
        )
    return frame


def _beyond(limit: float | None, sign: int) -> float | None:
    """Return the value of a censored cell: half a unit of the limit's last decimal beyond it."""
    if limit is None or not np.isfinite(limit):
        return limit
    exact = Decimal(repr(limit)).normalize()
    return float(exact + sign * Decimal(5).scaleb(min(int(exact.as_tuple().exponent), 0) - 1))


def _candidates(cells: pl.Series) -> pl.DataFrame:
    """Return each trimmed cell with its value under either decimal mark and either date order."""
    cell = pl.col("cell")
    plain = cell.cast(pl.Float64, strict=False).fill_nan(None)
    frame = pl.DataFrame({"cell": cells}).with_columns(
        point=plain,
        comma=pl.when(~cell.str.contains(".", literal=True)).then(plain),
        **dict.fromkeys(DATE_ORDERS, pl.lit(None, pl.Float64)),
    )
    # Regular expressions are slow, so they run only on the cells that need them.
    has_digits = (cell.str.len_bytes() < 60) & cell.str.contains("[0-9０-９]")
    has_digits &= ~cell.str.contains(_NAME)
    formatted = frame.with_row_index().filter(
        cell.str.contains(_POINT_OR_THOUSANDS) | (pl.col("point").is_null() & has_digits)
    )
    if not formatted.height:
        return frame
    found = _parse_decimals(formatted["cell"])
    if (found["point"].is_null() & found["comma"].is_null()).any():
        found = found.hstack(parse_dates(_normalised(formatted["cell"])))
    return frame.with_columns(frame[s.name].scatter(formatted["index"], s) for s in found)


def numbers_among(cells: Collection[str]) -> set[str]:
    """Return the cells that are a number or a date in some format."""
    found = _candidates(pl.Series(list(cells), dtype=pl.String))
    return set(found.filter(pl.any_horizontal(pl.exclude("cell").is_not_null()))["cell"])


def count_cell_types(
    columns: Mapping[int, pl.Series], missing: Sequence[str]
) -> dict[int, tuple[Counter[str], str]]:
    """Count the cells of each type in each column of strings, and find its unit, in one query."""
    cell, point, comma = pl.col("cell"), pl.col("point"), pl.col("comma")
    day, month = (pl.col(order).is_not_null() for order in DATE_ORDERS)
    raw = pl.concat([c.cast(pl.String).alias("raw") for c in columns.values()], rechunk=True)
    owners = np.repeat(list(columns), [len(cells) for cells in columns.values()])
    counts = pl.DataFrame({"column": owners, "raw": raw}).drop_nulls()
    counts = counts.group_by("column", "raw").len()
    counts = counts.hstack(_candidates(counts["raw"].str.strip_chars(WHITESPACE)))
    present = ~cell.is_in([*MISSING_NUMBER, *missing])
    number = point.is_not_null() | comma.is_not_null()

    undated = (~day & ~month) | cell.str.ends_with(" days")
    unit = pl.when(present & ~number & undated).then(cell.str.extract(_UNIT))
    counts = counts.with_columns(unit=unit)
    if counts["unit"].count():
        shared = (pl.col("unit") == pl.col("unit").drop_nulls().first()) | ~present
        common = shared.fill_null(False).all().over("column") & ~pl.col("unit").is_in(_MULTIPLIERS)
        counts = counts.with_columns(unit=pl.when(common).then("unit"))
        rows = counts["unit"].is_not_null().arg_true()
        bare = counts[rows].select(cell.str.strip_suffix(pl.col("unit")).str.strip_chars())
        found = _parse_decimals(bare.to_series())
        counts = counts.with_columns(counts[s.name].scatter(rows, s) for s in found)

    currency = pl.when(present & number).then(cell.str.extract(f"({_CURRENCY})"))
    if counts["cell"].str.contains(_CURRENCY).any():
        counts = counts.with_columns(
            unit=pl.coalesce(pl.col("unit").max().over("column"), currency)
        )
    if counts["cell"].str.contains(_PERCENT).any():
        share = cell.str.contains(_PERCENT).filter(present & number).mean().over("column")
        counts = counts.with_columns(
            unit=pl.coalesce("unit", pl.when(share > 0.5).then(pl.lit("%")))
        )

    plain = pl.col("raw").str.strip_chars_start(" ").cast(pl.Float64, strict=False)
    types = {
        "present": present,
        "number": present & number,
        "date": present & (day | month),
        "point": present & point.is_not_null() & comma.is_null(),
        "comma": present & comma.is_not_null() & point.is_null(),
        "point or thousands": present & (point.abs() < comma.abs()),
        "day-first": day & ~month,
        "month-first": month & ~day,
        "either mark": present & (point != comma),
        "either order": pl.col(DATE_ORDERS[0]) != pl.col(DATE_ORDERS[1]),
        "time": present & day & cell.str.contains(TIME),
        "boolean": cell.str.contains("^(?i:true|false)$"),
        "censored": present & number & cell.str.contains("^[<>≤≥≦≧＜＞]"),
        "long": present & cell.str.contains(_LONG) & (point >= 2.0**53),
        "exponent": present & cell.str.contains("^[0-9]+[eE][0-9]+$"),
        "odd exponent": present & cell.str.contains("^(?:0|[0-9]{2,})[eE][0-9]+$"),
        "not plain": plain.is_null(),
    }
    counts = counts.select(
        "column", "unit", distinct=present, **{k: v * pl.col("len") for k, v in types.items()}
    )
    totals = counts.group_by("column").agg(pl.col("distinct", *types).sum(), pl.col("unit").max())
    return {t["column"]: (Counter(t), t["unit"] or "") for t in totals.iter_rows(named=True)}
