"""Sums by class over sparse rows, and the product of sparse rows with a table of scores."""

from __future__ import annotations

import numpy as np

from bayesrule.base.kernel import kernel
from bayesrule.base.types import Array
from bayesrule.base.value import Value, pick, require
from bayesrule.data.batch import Batch, Positions, Sparse

_GATHERED = 2048


class Sums(Value, frozen=True):
    """Totals whose rows are fixed by their owner: things x classes."""

    total: Array

    def __post_init__(self) -> None:
        require(self.total.ndim == 2, "The sums")

    @classmethod
    def of(cls, rows: Sparse, truth: Array, weights: Array, classes: int) -> tuple[Sums, bool]:
        """The weighted sum of each column, and whether any value is negative. NaN adds nothing."""
        total = np.zeros((classes, rows.width))
        negative = _sum(rows.values, rows.columns, rows.starts, truth, weights, total)
        return cls(total.T), negative

    @property
    def class_count(self) -> int:
        return int(self.total.shape[1])

    def for_classes(self, classes: Array) -> Sums:
        return Sums(pick(self.total, classes, axis=1))

    def for_columns(self, order: Array) -> Sums:
        """Where there are several totals for each column, in runs, each run is reordered."""
        runs = self.total.reshape(-1, len(order), self.class_count)
        return Sums(runs[:, order].reshape(self.total.shape))

    def __add__(self, other: Sums) -> Sums:
        return Sums(self.total + other.total)


@kernel
def _sum(
    values: Array, columns: Array, starts: Array, truth: Array, weights: Array, total: Array
) -> bool:
    """Places are gathered first and added to after, so that many cache misses overlap."""
    flat, negative, used = total.reshape(-1), False, np.uint64(0)
    room = _GATHERED
    for i in range(len(truth)):
        room = max(room, _GATHERED + starts[i + 1] - starts[i])
    places, amounts = np.empty(room, np.uint64), np.empty(room)
    for i in range(len(truth)):
        base, w = truth[i] * total.shape[1], weights[i]
        start, count = np.uint64(starts[i]), np.uint64(starts[i + 1] - starts[i])
        for k in range(count):
            x = values[start + k]
            places[used + k] = base + columns[start + k]
            amounts[used + k] = w * x if (x > 0) & (x < np.inf) else 0.0
            negative |= x < 0
        used += count
        if used >= _GATHERED or i == len(truth) - 1:
            for k in range(used):
                flat[places[k]] += amounts[k]
            used = np.uint64(0)
    return negative


def add_product(rows: Sparse, scores: Array, total: Array) -> bool:
    """total += rows @ scores over the positive cells. Returns whether any is negative."""
    return _add_product(rows.values, rows.columns, rows.starts, scores, total.T)


@kernel
def _add_product(values: Array, columns: Array, starts: Array, scores: Array, total: Array) -> bool:
    classes, negative = len(total), False
    row = np.empty(classes)
    for i in range(total.shape[1]):
        row[:] = 0
        for k in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            x, j = values[k], np.uint32(columns[k])
            if 0 < x < np.inf:
                for c in range(classes):
                    row[c] += x * scores[j, c]
            else:
                negative |= x < 0
        for c in range(classes):
            total[c, i] += row[c]
    return negative


def sparse_rows(batch: Batch, columns: Positions) -> Sparse:
    """Some columns as sparse rows. Missing cells are kept, as NaN."""
    cells = batch.cells
    if not isinstance(cells, Sparse):
        return Sparse(*_compress(batch.numbers(columns)), len(columns))
    return cells if len(columns) == cells.width else Sparse.of(cells.matrix()[:, list(columns)])


@kernel
def _compress(dense: Array) -> tuple[Array, Array, Array]:
    values, columns = np.empty(dense.size + 1), np.empty(dense.size + 1, np.int32)
    starts, used = np.zeros(len(dense) + 1, np.int32), 0
    for i in range(len(dense)):
        for j in range(dense.shape[1]):
            values[used], columns[used] = dense[i, j], j
            used += dense[i, j] != 0
        starts[i + 1] = used
    return values[:used], columns[:used], starts
