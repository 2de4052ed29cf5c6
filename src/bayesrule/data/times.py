"""The times that order a table's rows: months and quarters as days, and any time as text."""

import re
from datetime import date, datetime, timedelta

import numpy as np

from bayesrule.base.errors import InputError
from bayesrule.base.names import label_text
from bayesrule.base.spelling import datetime_text, duration_text
from bayesrule.base.types import Array
from bayesrule.data.batch import Coded, factorize
from bayesrule.data.formats import ColumnFormat

_PERIOD = re.compile(r"([1-9]\d{3})(?:[-/M年](0?[1-9]|1[0-2])月?|[- ]?Q([1-4]))", re.IGNORECASE)
_EPOCH = datetime(1970, 1, 1)


def period_starts(column: Array | Coded) -> Array:
    """The first day of each month or quarter, written as 2024-03 or 2024Q1, in days since 1970."""
    coded = (column if isinstance(column, Coded) else factorize(column)).compact()
    days = [np.nan]
    for text in map(label_text, coded.levels):
        if not (found := _PERIOD.fullmatch(text)):
            raise InputError(
                f"`time=` has {text[:60]!r}, which cannot be put in order. It takes dates, times, "
                "numbers, months such as 2024-03, or quarters such as 2024Q1."
            )
        month = int(found[2]) if found[2] else 3 * int(found[3]) - 2
        days.append((date(int(found[1]), month, 1) - _EPOCH.date()).days)
    return np.array(days).take(coded.codes)


def require_rising(times: Array, written: ColumnFormat) -> None:
    """Refuse distinct values that look like dates whose parts were read in the wrong order."""
    if len(times) > 2 and (form := _misread_form(times, written)):
        raise InputError(
            f"The values of `time=` look like {form}, which were not read in the order of time. "
            "Write the year first and in full, as 2024-03-31 or 2024-03."
        )


def _misread_form(times: Array, written: ColumnFormat) -> str | None:
    def within(values: Array, low: int, high: int) -> bool:
        return bool(
            ((values >= low) & (values <= high) & (abs(values - values.round()) < 1e-6)).all()
        )

    whole, part = np.divmod(times, 1)
    if written.types[0] == "date" and np.abs(times).max() < 700_000:
        dates = whole.astype("datetime64[D]")
        years = np.unique(dates.astype("datetime64[Y]").astype(int) + 1970) % 100
        days = (dates - dates.astype("datetime64[M]")).astype(int) + 1
        swapped = len(years) > 15 and within(years, 1, 31) and 10 < days.min() < 27
        return "year/month/day in two digits each" if swapped and np.ptp(days) < 10 else None
    if within(whole, 1, 12) and within(part * 10_000, 1900, 2100):
        return "month.year"
    if (
        within(whole, 1900, 2100)
        and np.isin(part.round(6), [*np.arange(10) / 10, 0.11, 0.12]).all()
    ):
        return "year.month" if np.isin(part.round(6), [0.11, 0.12]).any() else None
    if (
        within(times // 10_000, 101, 3112)
        and within(times % 10_000, 1950, 2100)
        and len(np.unique(times // 10_000)) > 2
    ):
        return "a day, a month and a year with no marks"
    return None


def time_text(value: float, written: ColumnFormat) -> str:
    if written.types[0] in ("number", "boolean"):
        return label_text(value) if value.is_integer() else f"{value:.10g}"
    span = timedelta(seconds=round(value * 86_400))
    return duration_text(span) if written.types[0] == "time" else datetime_text(_EPOCH + span)
