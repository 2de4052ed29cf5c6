"""Parsing dates and times as days since 1970."""

from datetime import timedelta

import polars as pl

from bayesrule.base.spelling import parse_duration

_CLOCK = (
    r"(?:^|[T ]+)([0-9]{1,2}):([0-5][0-9])(?::([0-5][0-9](?:\.[0-9]+)?))? ?([AaPp][Mm])?"
    r" ?(?:Z|UTC|([-+])([0-9]{2}):?([0-9]{2})?)?$"
)
_YEAR_FIRST = r"^[0-9]{4}[-/.年][0-9]{1,2}[-/.月][0-9]{1,2}日?$"
_EITHER_FIRST = r"^[0-9]{1,2}(?:[-/][0-9]{1,2}[-/][0-9]{4}|/[0-9]{1,2}/[0-9]{2})$"
_DOTTED = r"^(?:[0-9]{1,2}\.[0-9]{1,2}\.[0-9]{4}|[0-9]{2}\.[0-9]{2}\.[0-9]{2})$"
_NAMED_MONTH = r"^(?:[0-9]{1,2}[- ][A-Za-z]{3,9}|[A-Za-z]{3,9}\.? [0-9]{1,2}),?[- ][0-9]{2,4}$"
_DURATION = r"^-?(?:[0-9]+ day|P[0-9T].*[DHMS]$|[0-9]{3,}:)|^-[0-9]+:"
TIME = rf"^[0-9]{{1,2}}:|{_DURATION}"
"""Of the cells that `parse_dates` reads, these are times of day or durations."""
_DAY = 86_400
_PIVOT = 2030  # As in a spreadsheet, the years 00 to 29 are 20xx and the others 19xx.


def to_days(cells: pl.Series) -> pl.Series:
    """Convert a series of any temporal dtype. Times and durations are fractions of a day."""
    if cells.dtype == pl.Date:
        return cells.to_physical()
    per_second = {"ms": 1e3, "us": 1e6, "ns": 1e9}[getattr(cells.dtype, "time_unit", "ns")]
    return _divided(cells.to_physical(), _DAY * per_second)


def _divided(cells: pl.Series, divisor: float) -> pl.Series:
    """Polars would multiply by the reciprocal, and so differ from NumPy in the last bit."""
    return pl.Series(cells.name, cells.to_numpy() / divisor, nan_to_null=True)


def parse_iso_dates(cells: pl.Series) -> pl.Series:
    """Parse the cells in the ISO 8601 form of the first few, and leave the others null."""
    full = cells.set(cells.str.len_bytes() < len("2024-01-31"), None)
    timed = (full.head(20).str.len_bytes() > len("2024-01-31")).any()
    form = "%Y-%m-%d" + f"{'T' if full.head(20).str.contains('T').any() else ' '}%T%.f" * timed
    return to_days(full.str.to_datetime(form, time_unit="us", strict=False))


def parse_dates(cells: pl.Series) -> pl.DataFrame:
    """Return each cell's value as `day-first` and as `month-first`. For most they are equal."""
    text = pl.col("text")
    parts = pl.DataFrame({"text": cells}).select(
        text.str.replace(_CLOCK, ""), clock=text.str.extract_groups(_CLOCK)
    )
    parts = parts.with_columns(
        dashed=text.str.replace_all(r"[-/.年月日, ]+", "-").str.strip_chars("-")
    )

    def date(shape: str, *orders: str) -> pl.Expr:
        fitting = pl.when(text.str.contains(shape)).then("dashed")
        # Two digits are tried first, because %Y would take 24 for the year 24.
        short, full = (
            pl.coalesce(fitting.str.to_date(order.format(year), strict=False) for order in orders)
            for year in ("%y", "%Y")
        )
        if "{}" in orders[0]:
            late = short.dt.year() >= _PIVOT
            full = pl.coalesce(pl.when(late).then(short.dt.offset_by("-100y")), short, full)
        return full.to_physical()

    unambiguous = pl.coalesce(
        date(_YEAR_FIRST, "%Y-%m-%d"),
        date(_DOTTED, "%d-%m-{}"),
        date(_NAMED_MONTH, "%d-%B-{}", "%B-%d-{}"),
        pl.when(text == "", pl.col("clock").struct[0].is_not_null()).then(0),
    )
    parts = parts.with_columns(unambiguous=unambiguous, time=_seconds_of_day(pl.col("clock")))
    seconds = parts.select(
        (
            pl.coalesce("unambiguous", date(_EITHER_FIRST, form)) * float(_DAY) + pl.col("time")
        ).alias(order)
        for order, form in {"day-first": "%d-%m-{}", "month-first": "%m-%d-{}"}.items()
    )
    dates = pl.DataFrame([_divided(column, _DAY) for column in seconds])
    if len(rows := cells.str.contains(_DURATION).arg_true()):
        spans = map(parse_duration, cells[rows])
        days = pl.Series([None if s is None else s / timedelta(1) for s in spans], dtype=pl.Float64)
        dates = pl.DataFrame([column.scatter(rows, days) for column in dates])
    return dates


def _seconds_of_day(clock: pl.Expr) -> pl.Expr:
    hour, minute, second, zone_hour, zone_minute = (
        clock.struct[i].cast(pl.Float64).fill_null(0) for i in (0, 1, 2, 5, 6)
    )
    half = clock.struct[3].str.to_lowercase()
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
    zone = (60 * zone_hour + zone_minute) * pl.when(clock.struct[4] == "-").then(-1).otherwise(1)
    return 3600 * hour + 60 * (minute - zone) + second
