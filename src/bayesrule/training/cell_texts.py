"""Cells as they were written: a date, a percentage, a bound, or a number with its unit."""

import unicodedata

import msgspec
import numpy as np

from bayesrule.base.names import label_text
from bayesrule.base.types import Array
from bayesrule.data.batch import Batch, Coded
from bayesrule.data.formats import ColumnFormat
from bayesrule.data.schema import Schema
from bayesrule.data.times import time_text

_LONGEST = 80
_LAST_DAY = 700_000


def cell_texts(batch: Batch, schema: Schema, column: int, rows: Array, lead: str = "") -> Array:
    """Some rows of one column, each after the `lead`. A missing cell is None."""
    if schema.used_kinds[column] in ("categorical", "text"):
        cells = batch.cells[column] if isinstance(batch.cells, list) else None
        coded = (
            cells[rows] if isinstance(cells, Coded) else batch.take(rows).coded(column)
        ).compact()
        names = [None, *(lead + label_text(level)[:_LONGEST] for level in coded.levels)]
        return np.array(names, object)[coded.codes]
    values = batch.cells[column] if isinstance(batch.cells, list) else batch.numbers([column])[:, 0]
    assert isinstance(values, np.ndarray)
    values, written = values[rows], schema.own_selection.format(column)
    if written.types[0] in ("date", "time"):
        distinct, alike = np.unique(values, return_inverse=True)
        texts = np.array([lead + _time(own, written) for own in distinct.tolist()], object)[alike]
    else:
        texts = np.array(_numbers(values, written, lead), object)
    for value, text in batch.bounds.get(column, {}).items():
        texts[values == value] = lead + text
    if not (finite := np.isfinite(values)).all():
        texts[~finite] = [
            None if own != own else f"{lead}{own}" for own in values[~finite].tolist()
        ]
    return texts


def _time(days: float, written: ColumnFormat) -> str:
    return time_text(days, written) if abs(days) < _LAST_DAY else label_text(days)


def _numbers(values: Array, written: ColumnFormat, lead: str) -> list[str]:
    """The JSON encoder writes the shortest digits of many numbers in one call."""
    unit, digits = written.unit, 7 if values.dtype == np.float32 else 12
    numbers = values.astype(float) * (100 if unit == "%" else 1)
    # Rounded, so that the last bits of a float32 or of a sum do not show.
    with np.errstate(all="ignore"):
        scale = 10.0 ** (digits - 1 - np.floor(np.log10(np.abs(numbers))))
        numbers = np.where((scale >= 1) & (scale < 1e22), np.rint(numbers * scale) / scale, numbers)
    text = (msgspec.json.encode(numbers.tolist())[1:-1] + b",").replace(b".0,", b",").decode()
    sign = unit if unit and unicodedata.category(unit[-1]) == "Sc" else ""  # A currency sign leads.
    tail = "" if sign or not unit else unit if unit == "%" else f" {unit}"
    mark = "\0" * (1 + (lead + unit).count("\0"))
    return (lead + sign + text.replace(",", tail + mark + lead + sign)).split(mark)[: len(values)]
