"""Which columns hold numbers or dates, and in what style."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from bayesrule.base.errors import InputError
from bayesrule.data.options import ReadOptions
from bayesrule.data.readers.cells import (
    NO_NUMBER,
    TRIMMED,
    AmbiguousCell,
    Style,
    is_text,
    narrow,
    read_figures,
    read_numbers,
)
from bayesrule.data.readers.dates import read_dates

_UNIT = r"[0-9] ?([^-+0-9\s.,:()%$€£¥₹₩₽][^0-9\s,:()]{0,7})$"
_MULTIPLIERS = ("k", "K", "M", "B", "千", "万", "亿")
_SPLIT_THOUSANDS = r"^[-+]?[1-9][0-9]{0,2}\.[0-9]{3}$"


@dataclass(frozen=True)
class Survey:
    """What some cells of one column were found to hold."""

    style: Style
    numbers: int = 0
    strays: int = 0
    distinct: int = 0
    assumed: bool = False  # Only custom says that its 1.234 is a decimal.

    def __add__(self, other: "Survey") -> "Survey":
        style = self.style if self.numbers else other.style
        distinct = max(self.distinct, other.distinct)
        return Survey(style, self.numbers + other.numbers, self.strays + other.strays, distinct)

    @property
    def numeric(self) -> bool:
        """Among a few distinct numbers, as in 1, 2, 3+, a common word is a level and no slip."""
        allowed = (0.2 if self.distinct > 10 else 0.05) * (self.numbers + self.strays)
        return self.numbers > self.strays <= max(1, allowed)


def to_numbers(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Any series as Float64, with dates as days since 1970, and a mask of the stray cells."""
    style = survey([cells], ReadOptions())[0].style if is_text(cells.dtype) else Style()
    try:
        return read_numbers(cells, style, ())
    except AmbiguousCell as error:
        raise InputError(f"Column {cells.name!r}, row {error.row + 1}: {error}") from None


def holds_numbers(cells: pl.Series) -> bool:
    """Whether a series is a column of numbers or dates, but for a few stray words."""
    return survey([cells], ReadOptions())[0].numeric


def numbers_among(cells: Collection[str]) -> set[str]:
    """The cells that some column could read as a number or a date."""
    read = _readings(pl.Series(list(cells), dtype=pl.String))
    found = pl.any_horizontal(pl.col("point", "comma", "day-first", "month-first").is_not_null())
    return set(read.filter(found)["cell"])


def survey(
    columns: Sequence[pl.Series], reading: ReadOptions, native: bool = False
) -> list[Survey]:
    """Judge the columns of one table. `native`: a spreadsheet wrote some of its numbers itself."""
    texts = {j: cells.cast(pl.String) for j, cells in enumerate(columns) if is_text(cells.dtype)}
    tallies = _tallies(texts, reading) if texts else {}
    found = [
        _judged(tallies.get(j, Counter()), native) if j in texts else _typed_survey(cells)
        for j, cells in enumerate(columns)
    ]
    # A column that proves nothing itself follows the others, if they agree.
    marks = {column.style.marks for column in found if column.numeric} - {""}
    orders = {column.style.order for column in found if column.numeric} - {None}
    mark = marks.pop() if len(marks) == 1 and not native else ""
    order = orders.pop() if len(orders) == 1 else None
    for j, column in enumerate(found):
        marked = reading.decimal or column.style.marks or mark
        assumed = not marked and j in tallies and tallies[j]["point_unsure"] > 0
        style = replace(
            column.style,
            marks="." if assumed else marked,
            order=reading.dates or column.style.order or order,
        )
        plain = style.plain and "," not in style.marks
        found[j] = replace(column, style=replace(style, plain=plain), assumed=assumed)
    return found


def _typed_survey(cells: pl.Series) -> Survey:
    dates = cells.dtype.is_temporal()
    return Survey(Style(dates=dates), max(len(cells), 1) * (dates or cells.dtype.is_numeric()))


def _readings(cells: pl.Series) -> pl.DataFrame:
    """Every value that each trimmed cell could have. Patterns run only on cells that need them."""
    cell = pl.col("cell")
    bare = cell.cast(pl.Float64, strict=False).fill_nan(None)
    frame = pl.DataFrame({"cell": cells}).with_columns(point=bare).with_row_index()
    unsure = cell.str.contains(_SPLIT_THOUSANDS)
    frame = frame.with_columns(
        comma=pl.when(~cell.str.contains(".", literal=True)).then("point"),
        **dict.fromkeys(("day-first", "month-first"), pl.lit(None, pl.Float64)),
    )
    short = cell.str.len_bytes() < 60
    hard = frame.filter(
        unsure | (pl.col("point").is_null() & short & cell.str.contains("[0-9０-９]"))
    )
    if hard.height:
        found = read_figures(hard["cell"])
        if (found["point"].is_null() & found["comma"].is_null()).any():
            found = found.hstack(read_dates(narrow(hard["cell"])))
        frame = frame.with_columns(frame[s.name].scatter(hard["index"], s) for s in found)
    return frame.drop("index")


def _tallies(columns: Mapping[int, pl.Series], reading: ReadOptions) -> dict[int, Counter[str]]:
    """For each column, how many cells are of each kind. One query serves any number of columns."""
    cell, point, comma = pl.col("cell"), pl.col("point"), pl.col("comma")
    day, month = pl.col("day-first").is_not_null(), pl.col("month-first").is_not_null()
    written = pl.concat([cells.alias("written") for cells in columns.values()], rechunk=True)
    owners = np.repeat(list(columns), [len(cells) for cells in columns.values()])
    counts = pl.DataFrame({"column": owners, "written": written}).drop_nulls()
    counts = counts.group_by("column", "written").len()
    counts = counts.hstack(_readings(counts["written"].str.strip_chars(TRIMMED)))
    present = ~cell.is_in([*NO_NUMBER, *(reading.missing or ())])
    number = point.is_not_null() | comma.is_not_null()

    unit = pl.when(present & ~number & ~day & ~month).then(cell.str.extract(_UNIT))
    counts = counts.with_columns(unit=unit)
    if counts["unit"].count():
        shared = (pl.col("unit") == pl.col("unit").drop_nulls().first()) | ~present
        common = shared.fill_null(False).all().over("column") & ~pl.col("unit").is_in(_MULTIPLIERS)
        counts = counts.with_columns(unit=pl.when(common).then("unit"))
        rows = counts["unit"].is_not_null().arg_true()
        bare = counts[rows].select(cell.str.strip_suffix(pl.col("unit")).str.strip_chars())
        found = read_figures(bare.to_series())
        counts = counts.with_columns(counts[s.name].scatter(rows, s) for s in found)

    kinds = {
        "present": present,
        "numbers": present & number,
        "dates": present & (day | month),
        ".": present & point.is_not_null() & comma.is_null(),
        ",": present & comma.is_not_null() & point.is_null(),
        "point_unsure": present & (point.abs() < comma.abs()),
        "day-first": day & ~month,
        "month-first": month & ~day,
        "untidy": pl.col("written")
        .str.strip_chars_start(" ")
        .cast(pl.Float64, strict=False)
        .is_null(),
    }
    counts = counts.select(
        "column", "unit", distinct=present, **{k: v * pl.col("len") for k, v in kinds.items()}
    )
    totals = counts.group_by("column").agg(pl.col("distinct", *kinds).sum(), pl.col("unit").max())
    return {row["column"]: Counter(row) for row in totals.iter_rows(named=True)}


def _judged(tally: Mapping[str, Any], native: bool) -> Survey:
    dates = tally["dates"] > tally["numbers"]
    numbers = tally["dates" if dates else "numbers"]
    # A sheet's own 1.234 is a decimal, and a slip such as 2,5 must not turn many into thousands.
    doubted = native or 0 < 5 * tally[","] < tally["point_unsure"]
    points = tally["."] + doubted * tally["point_unsure"]
    marks = "." * bool(points) + "," * bool(tally[","])
    orders = [order for order in ("day-first", "month-first") if tally[order]]
    order = orders[0] if len(orders) == 1 else None
    style = Style(marks, dates, order, tally["unit"] or "", plain=not tally["untidy"])
    return Survey(style, numbers, tally["present"] - numbers, tally["distinct"])
