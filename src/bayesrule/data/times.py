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


def time_text(value: float, written: ColumnFormat) -> str:
    if written.types[0] in ("number", "boolean"):
        return label_text(value) if value.is_integer() else f"{value:.10g}"
    span = timedelta(seconds=round(value * 86_400))
    return duration_text(span) if written.types[0] == "time" else datetime_text(_EPOCH + span)
