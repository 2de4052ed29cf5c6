"""A column as levels or labels, spelled alike whether it comes from a file or from a frame."""

from __future__ import annotations

from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any

import numpy as np

from bayesrule.base.names import label_text, normalise_name
from bayesrule.base.spelling import (
    composed,
    datetime_text,
    duration_text,
    parse_duration,
    respelled,
)
from bayesrule.base.types import Array, Label
from bayesrule.data.batch import Coded, factorize
from bayesrule.data.dtypes import dtype_kind, native
from bayesrule.data.formats import UNRECORDED, ColumnFormat
from bayesrule.data.frames import as_codes, column_of, library_of
from bayesrule.data.options import WHITESPACE

_BY_TYPE = {"boolean": {"0": "False", "1": "True"}, "number": {"False": "0", "True": "1"}}


def exact_column(values: Any) -> Array | Coded:
    """Convert a column without merging any two values. Dates and times become ISO 8601 text."""
    column = native(values)
    kind = dtype_kind(column)
    if kind in "Mm":
        distinct, codes = np.unique(column.astype(f"{kind}8[us]"), return_inverse=True)
        names = [_temporal_text(value) for value in distinct.tolist()]
        return Coded(codes.astype(np.int32) + 1, names).renamed(names)  # type: ignore[arg-type]
    if kind in "iu" and not isinstance(column.dtype, np.dtype):
        library = library_of(column)
        # A gap would make floats of them, which have too few digits for a long code.
        gaps = column.hasnans if library == "pandas" else column.has_nulls()
        if gaps or "128" in type(column.dtype).__name__:
            return _whole_numbers(column, library)
    return column if type(column) is np.ndarray and kind != "O" else column_of(column)


def _temporal_text(value: Any) -> str | None:
    if isinstance(value, timedelta):
        return duration_text(value)
    return datetime_text(value) if isinstance(value, datetime) else value and str(value)


def _whole_numbers(column: Any, library: str) -> Coded:
    if library == "pandas":
        codes, levels = column.array.factorize()
        return Coded(codes.astype(np.int32) + 1, levels.tolist())
    codes = column.rank("dense").fill_null(0).to_numpy().astype(np.int32)
    return Coded(codes, column.drop_nulls().unique().sort().to_list())


def as_labels(values: Any, trim: bool = False) -> Coded:
    """Code the classes. They keep their type and spelling, unless two Unicode forms occur."""
    coded = as_codes(exact_column(values))
    names: list[Any] = list(coded.levels)
    if trim:
        names = [n.strip(WHITESPACE) or None if isinstance(n, str) else n for n in names]
    written = set(names)
    names = [composed(n) if isinstance(n, str) and composed(n) in written else n for n in names]
    return coded if names == coded.levels else coded.renamed(names)


def as_levels(
    column: Array | Coded, markers: Collection[str] = (), learned: ColumnFormat = UNRECORDED
) -> Array | Coded:
    """Give each value of an `exact_column` its one spelling, or None if it is one of `markers`."""
    if not isinstance(column, Coded):
        # Numbers stay in their array, which is faster, and `label_text` spells them later.
        plain = column.dtype.kind == "f" or (
            column.dtype.kind != "b" and not marker_numbers(tuple(markers))
        )
        if plain and not learned.respells_numbers:
            return without_markers(column, markers)
        column = factorize(column)
    spell, missing = _speller(learned), _marker_texts(tuple(markers))
    names = [
        None if (text := spell(level)) in missing or level in missing else text
        for level in column.levels
    ]
    return column if names == column.levels else column.renamed(names)


def without_markers(values: Array, markers: Collection[str] | None) -> Array:
    """Replace the numbers that mark a missing cell, such as -999, with NaN."""
    if not (markers and (numbers := marker_numbers(tuple(markers)))):
        return values
    marked = np.isin(values, np.array(numbers, values.dtype if values.dtype.kind == "f" else float))
    return np.where(marked, np.nan, values) if marked.any() else values


@lru_cache(maxsize=16)
def marker_numbers(markers: tuple[str, ...]) -> tuple[float, ...]:
    numbers = []
    for marker in markers:
        with suppress(ValueError):
            numbers.append(float(marker))
    return tuple(number for number in numbers if number == number)


@lru_cache(maxsize=16)
def _marker_texts(markers: tuple[str, ...]) -> frozenset[str]:
    return frozenset(("", *markers, *map(respelled, markers)))


def _written(level: Label) -> str:
    return level.strip(WHITESPACE) if isinstance(level, str) else label_text(level)


@lru_cache(maxsize=256)
def _speller(learned: ColumnFormat) -> Callable[[Label], str]:
    """Return the function that spells a level as a model with this format does."""
    if not learned.levels:
        same = _BY_TYPE.get(learned.types[0], {}) if len(learned.types) == 1 else {}
        return lambda level: same.get(text := respelled(_written(level)), text)
    known = set(learned.levels)
    by_value = {_value_key(level): level for level in reversed(learned.levels)}

    def spell(level: Label) -> str:
        text = _written(level)
        return text if text in known else by_value.get(_value_key(text), text)

    return spell


def _value_key(text: str) -> str:
    """Return what stays the same when a date or a time is written as its number of days."""
    text = respelled(text.strip(WHITESPACE))
    span = parse_duration(text)
    with suppress(ValueError, TypeError):
        span = datetime.fromisoformat(text) - datetime(1970, 1, 1) if text[4:5] == "-" else span
    if span is not None:
        return f"{span / timedelta(1):.13g}"
    with suppress(ValueError):
        if label_text(float(text)) == text and "." in text:
            return f"{float(text):.13g}"
    return normalise_name(text) if text in ("True", "False") else text
