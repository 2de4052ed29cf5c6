"""Recognising prose, ids and row counters from a sample."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from bayesrule.base.names import label_text
from bayesrule.base.types import Array
from bayesrule.data.batch import Batch, Coded
from bayesrule.data.schema import Kind

_WORD = re.compile(
    r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]{1,2}|(?<!\S)\S*?[^\W\d_][^\s\u3040-\u9fff]*"
)
_ID_NAME = re.compile(
    r"(?i:^|.*[\W_])(?i:id|no\.?|key)|(?i:((row|record|sample|case)[\W_]?)?index|(p|s|u|pat|sub|subj)id)"
    r"|.*[a-z]I[dD]|.*(编号|序号|学号|工号|单号)"
)
_MEASUREMENT_NAME = re.compile(
    r"(?i:(?<![a-z])(rank(ing)?|percentile|score|dose|age|year)s?(?![a-z]))"
    r"|[a-z](Rank|Score|Dose|Age|Year)|名次|排名|分数|剂量|年龄|年份"
)
"""Nothing but its name tells a ranking, or a sweep in steps of one, from a row counter."""
_STORED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")
_NAMELESS = re.compile(r"column_\d+|Unnamed: \d+|")
_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+")
_LEAST_ROWS = 15
_EPOCH = 1e9, 2.2e9
"""The seconds since 1970 of the years 2001 to 2039."""
_LONG_RISE = 1000
"""No sorted measurement rises steadily over so many rows without a tie."""
_UNSTEADY = 0.15
"""How far, as a share of its range, a clock may stray from a steady pace."""
_LEAST_DENSITY = 0.6
"""The share of its numbers that a counter still has when some rows were set aside."""


def is_stored_index(name: str) -> bool:
    """Whether this is the name under which a Parquet file or Arrow table keeps a frame's index."""
    return _STORED_INDEX.fullmatch(name) is not None


def is_nameless(name: str) -> bool:
    """Whether a reader made this name up for an empty cell of the header."""
    return _NAMELESS.fullmatch(name) is not None


def named_like_id(name: str) -> bool:
    return _ID_NAME.fullmatch(name) is not None


def string_kind(column: Coded, share: float) -> Kind:
    """Tell prose, ids and categories apart. `share` is the sampled share of the table."""
    counts = column.counts()
    present, distinct = int(counts.sum()), int(np.count_nonzero(counts))
    if distinct < 2:
        return "categorical"
    some = np.flatnonzero(counts)[:: distinct // 50 + 1].tolist()
    texts = [label_text(column.levels[k])[:200] for k in some]
    needed = 2 if distinct > max(present / 2, 3) else 3 if distinct > 50 else 8
    if sum(map(len, texts)) >= 2 * needed * len(texts):
        spaced = sum(text.count(" ") + 1 if text.isascii() else len(text) for text in texts)
        if spaced >= needed * len(texts) <= sum(len(_WORD.findall(text)) for text in texts):
            return "text"
    unique = present >= _LEAST_ROWS and present - distinct <= 0.1 * share * present
    return "ignore" if unique else "categorical"


def is_written_index(column: Array) -> bool:
    """Whether a nameless first column is a frame's index: whole numbers that all differ."""
    return bool((column == np.rint(column)).all() and len(np.unique(column)) == len(column) > 1)


@np.errstate(invalid="ignore", over="ignore")
def row_counters(
    sample: Batch, columns: Sequence[int], names: Sequence[str], dates: Array, rows: int
) -> list[int]:
    """Find the numeric columns that only number the `rows`, and so leak the order of the file."""
    if len(sample) < _LEAST_ROWS or not columns:
        return []
    head = sample.take(slice(0, min(len(sample), 100))).numbers(columns).astype(float)
    whole = np.count_nonzero(np.abs(head - np.rint(head)) > 0, axis=0) == 0
    varied = (np.abs(np.diff(head, axis=0)) > 0).mean(axis=0) >= 0.7
    found = []
    for k in np.flatnonzero(dates | varied & (whole | _is_epoch(head[0]))).tolist():
        values, name = sample.numbers([columns[k]])[:, 0].astype(float), names[columns[k]]
        clock = (dates[k] or _is_epoch(values[:1]).all()) and is_clock(values)
        if clock or (whole[k] and not dates[k] and _is_counter(values, name, sample, rows)):
            found.append(columns[k])
    return found


def _is_epoch(values: Array) -> Array:
    """Find the numbers that may be timestamps, in seconds or in thousandths or millionths."""
    seconds = values[:, None] / [1, 1e3, 1e6]
    return np.asarray(((seconds > _EPOCH[0]) & (seconds < _EPOCH[1])).any(axis=1))


def is_clock(times: Array) -> bool:
    """Whether dates or timestamps move steadily with the row, as the time of writing it does."""
    if len(times := times[~np.isnan(times)]) < _LEAST_ROWS:
        return False
    line = np.linspace(times[0], times[-1], len(times))
    return bool(np.abs(times - line).max() < _UNSTEADY * np.ptp(times))


def _is_counter(values: Array, name: str, sample: Batch, rows: int) -> bool:
    """Whether whole numbers are named like an id, or count the rows in any order."""
    present = values[~np.isnan(values)]
    distinct = len(np.unique(present))
    if named_like_id(name) and distinct > 0.9 * len(present):
        return True
    if _MEASUREMENT_NAME.search(name) or (present != np.rint(present)).any():
        return False
    steps, apart = np.diff(values), np.diff(sample.ids)
    if len(values) >= _LONG_RISE and (steps > 0).all() and is_clock(values):
        return True
    # A count that starts again with each class. One that cycles, like the hour, is data.
    within = np.diff(sample.target.codes) == 0
    rising = within.mean() > 0.8 and not (steps[within] <= 0).any()
    if rising and (steps == apart)[within].mean() > _LEAST_DENSITY:
        return True
    dense = _LEAST_DENSITY * (np.ptp(present) + 1) <= rows * len(present) / len(values)
    return distinct == len(present) and bool(dense or (np.abs(steps) == apart).mean() > 0.9)


def implausible_target(labels: Coded, nameless: bool) -> str:
    """Say why a column is unlikely to hold classes, or return nothing if it may."""
    counts = labels.counts()
    filled, used = int(counts.sum()), np.flatnonzero(counts)
    if nameless and 2 * filled < len(labels):
        return "has no name and is mostly empty"
    texts = [label_text(labels.levels[k]) for k in used[:: len(used) // 200 + 1].tolist()]
    numbers = [text for text in texts if _NUMBER.fullmatch(text)]
    if len(numbers) > 0.9 * len(texts):
        fractions = 2 * sum(not text.lstrip("+-").isdecimal() for text in numbers) > len(numbers)
        if len(used) > max(filled / 2, 4) or (fractions and len(used) > 20):
            return f"has {len(used):,} different numbers in {filled:,} rows, like a measurement"
    if filled >= _LEAST_ROWS and len(used) > 0.9 * filled:
        return f"has {len(used):,} different values in {filled:,} rows, like an id"
    return ""
