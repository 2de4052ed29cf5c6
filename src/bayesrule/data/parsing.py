"""Parsing Polars series as numbers, in the formats that people and spreadsheets write."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np
import polars as pl

from bayesrule.base.errors import InputError
from bayesrule.base.types import Array
from bayesrule.data.dates import parse_dates, parse_iso_dates, to_days
from bayesrule.data.options import DATE_ORDERS, MISSING_NUMBER, WHITESPACE, NumberFormat

_CURRENCY = "[$€£¥₹₩₽]"
_UNIT = r"[0-9] ?([^-+0-9\s.,:()%$€£¥₹₩₽][^0-9\s,:()]{0,7})$"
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
    if missing:
        markers = pl.Series(missing).cast(pl.Float64, strict=False).to_numpy()
        values = np.where(np.isin(values, markers), np.nan, values)
    return values, words


def _parse_plain(cells: pl.Series, fmt: NumberFormat) -> pl.Series:
    """Parse the cells that need no regular expression, and leave the others null."""
    if fmt.is_date:
        return parse_iso_dates(cells)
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
        first, second = _parse_decimals(
            distinct.str.strip_suffix(fmt.unit).str.strip_chars(WHITESPACE)
        )
        chosen = {".": first, ",": second}.get(fmt.decimal)
        choice = 'a decimal mark or a thousands mark. Give `decimal="."` or `decimal=","`'
    if chosen is None:
        for cell in distinct.filter(first != second).head(1):
            raise InputError(f"{where((cells == cell).arg_true()[0])}: {cell!r} may have {choice}.")
        chosen = first.fill_null(second)
    return cells.replace_strict(distinct, chosen, return_dtype=pl.Float64)


def _normalised(cells: pl.Series) -> pl.Series:
    """Turn full-width digits and signs into ASCII. Superscripts give null, as 10² is not 102."""
    raised = cells.str.contains("[²³¹⁰-₉①-⒛]")
    return cells.set(raised, None).str.normalize("NFKC").str.replace_all("[−–]", "-")


def _parse_decimals(cells: pl.Series) -> pl.DataFrame:
    """Return each cell's value if the decimal mark is a `point`, and if it is a `comma`."""
    text = pl.col("text")
    signed = (
        text.str.replace(rf"^([-+(]?) ?{_CURRENCY} ?| ?{_CURRENCY}$", "${1}")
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

    frame = pl.DataFrame({"text": _normalised(cells)}).select(signed)
    return frame.select(point=value(".", ", '’"), comma=value(",", ". '’"))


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

    unit = pl.when(present & ~number & ~day & ~month).then(cell.str.extract(_UNIT))
    counts = counts.with_columns(unit=unit)
    if counts["unit"].count():
        shared = (pl.col("unit") == pl.col("unit").drop_nulls().first()) | ~present
        common = shared.fill_null(False).all().over("column") & ~pl.col("unit").is_in(_MULTIPLIERS)
        counts = counts.with_columns(unit=pl.when(common).then("unit"))
        rows = counts["unit"].is_not_null().arg_true()
        bare = counts[rows].select(cell.str.strip_suffix(pl.col("unit")).str.strip_chars())
        found = _parse_decimals(bare.to_series())
        counts = counts.with_columns(counts[s.name].scatter(rows, s) for s in found)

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
        "not plain": plain.is_null(),
    }
    counts = counts.select(
        "column", "unit", distinct=present, **{k: v * pl.col("len") for k, v in types.items()}
    )
    totals = counts.group_by("column").agg(pl.col("distinct", *types).sum(), pl.col("unit").max())
    return {t["column"]: (Counter(t), t["unit"] or "") for t in totals.iter_rows(named=True)}
