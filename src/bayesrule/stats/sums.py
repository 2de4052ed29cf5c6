"""Sums by class over sparse rows, and the product of sparse rows with a table of scores."""

from __future__ import annotations

import numpy as np

from bayesrule.base.kernel import kernel
from bayesrule.base.types import Array
from bayesrule.stats.value import Value, pick, require
from bayesrule.table.batch import Batch, Positions, Sparse


class Sums(Value, tag="sums", frozen=True):
    """Totals whose rows are fixed by their owner: things x classes."""

    total: Array

    def __post_init__(self) -> None:
        require(self.total.ndim == 2, "The sums")

    @classmethod
    def of(cls, rows: Sparse, truth: Array, weights: Array, classes: int) -> tuple[Sums, float]:
        """The weighted sum of each column, and the least value met. NaN adds nothing."""
        total = np.zeros((classes, rows.width))
        least = _sum(rows.values, rows.columns, rows.starts, truth, weights, total)
        return cls(total.T), least

    @property
    def classes(self) -> int:
        return int(self.total.shape[1])

    def for_classes(self, classes: Array) -> Sums:
        return Sums(pick(self.total, classes, axis=1))

    def __add__(self, other: Sums) -> Sums:
        return Sums(self.total + other.total)


@kernel
def _sum(
    values: Array, columns: Array, starts: Array, truth: Array, weights: Array, total: Array
) -> float:
    least = 0.0
    for i in range(len(truth)):
        own, w = total[truth[i]], weights[i]
        for k in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            if 0 <= values[k] < np.inf:
                own[np.uint32(columns[k])] += w * values[k]
            elif values[k] < least:
                least = values[k]
    return least


def add_product(rows: Sparse, scores: Array, total: Array) -> float:
    """total += rows @ scores over the positive cells. Returns the least value met."""
    return _add_product(rows.values, rows.columns, rows.starts, scores, total.T)


@kernel
def _add_product(
    values: Array, columns: Array, starts: Array, scores: Array, total: Array
) -> float:
    classes, least = len(total), 0.0
    row = np.empty(classes)
    for i in range(total.shape[1]):
        row[:] = 0
        for k in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            x, j = values[k], np.uint32(columns[k])
            if 0 < x < np.inf:
                for c in range(classes):
                    row[c] += x * scores[j, c]
            elif x < least:
                least = x
        for c in range(classes):
            total[c, i] += row[c]
    return least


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
