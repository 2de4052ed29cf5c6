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
    r"(?i:^|.*[\W_])(?i:id|no\.?|index|key)|.*[a-z]I[dD]|.*(编号|序号|学号|工号|单号)"
)
_LEAST_ROWS = 15
_EPOCH = 1e9
"""Seconds since 1970 are past this."""
_EXAMINED_ROWS = 5000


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


@np.errstate(invalid="ignore", over="ignore")
def row_counters(
    sample: Batch, columns: Sequence[int], names: Sequence[str], dates: Array
) -> list[int]:
    """Find the numeric columns that only number the rows, and so leak the order of the file."""
    if len(sample) < _LEAST_ROWS or not columns:
        return []
    head = sample.take(slice(0, min(len(sample), 100))).numbers(columns).astype(float)
    whole = (head == np.rint(head)).all(axis=0) & ~dates
    times = dates | (head[0] > _EPOCH)
    varied = np.count_nonzero(np.diff(head, axis=0), axis=0) >= 0.9 * (len(head) - 1)
    suspects = np.flatnonzero(varied & (times | whole))
    if not len(suspects):
        return []
    step = len(sample) // _EXAMINED_ROWS + 1
    values = sample.numbers(np.take(columns, suspects))[::step].T.astype(float)
    rows, ordered, steps = values.shape[1], np.sort(values, axis=1), np.diff(values, axis=1)
    distinct = 1 + np.count_nonzero(np.diff(ordered, axis=1) > 0, axis=1)
    span = ordered[:, -1] - ordered[:, 0]
    line = np.linspace(values[:, 0], values[:, -1], rows).T
    even = np.abs(values - line).max(axis=1) < 0.05 * span
    rising = even & ((steps > 0).all(axis=1) | (steps < 0).all(axis=1))
    # A count that starts again with each class. One that cycles, like the hour, is data.
    within = np.diff(sample.target.codes[::step]) == 0
    restarting = (steps == step)[:, within].all(axis=1) & (within.mean() > 0.8)
    # By the birthday problem, so many random values in so short a range would have collided.
    too_distinct = (distinct == rows) & (rows**2 > 20 * span) & whole[suspects]
    named = [named_like_id(names[columns[j]]) for j in suspects.tolist()]
    found = rising | restarting | too_distinct | (named & (distinct > 0.9 * rows))
    return [columns[j] for j in suspects[found]]
