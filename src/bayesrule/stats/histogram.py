"""The values of numeric columns by class, exact while they are few and rounded after that.

A cell is a float's bits without the last few. Cells nest, so the histogram of all the rows does
not depend on how they were cut into batches.
"""

from __future__ import annotations

from functools import partial

import numpy as np

from bayesrule.base.threads import in_parallel
from bayesrule.base.types import Array
from bayesrule.base.value import Value, pick, require
from bayesrule.stats import cells
from bayesrule.stats.moments import HUGE

_MOST_CELLS = 4096


class Histogram(Value, frozen=True):
    """keys: the bits of each occupied cell, shifted right by `dropped`. counts: cells x classes."""

    dropped: int
    keys: Array
    counts: Array

    def __post_init__(self) -> None:
        shaped = self.counts.ndim == 2 and self.keys.shape == self.counts.shape[:1]
        require(shaped and self.keys.dtype == np.int64 and 0 <= self.dropped < 60, "The histograms")

    @classmethod
    def of(cls, values: Array, truth: Array, weights: Array, classes: int) -> Histogram:
        values = values.astype(float) + 0.0  # -0.0 becomes 0.0.
        known = (np.abs(values) < HUGE) & (weights > 0)
        more, keys, codes = _coarsen_keys(values[known].view(np.int64))
        offsets = cells.offsets_of([len(keys)])
        counts = cells.empty(offsets, classes)
        cells.count(codes[:, None], offsets, truth[known], weights[known], counts)
        return cls(more, keys, counts)

    def __add__(self, other: Histogram) -> Histogram:
        dropped = max(self.dropped, other.dropped)
        both = np.concatenate([h.keys >> (dropped - h.dropped) for h in (self, other)])
        more, keys, codes = _coarsen_keys(both)
        counts = np.zeros((len(keys), self.counts.shape[1]))
        np.add.at(counts, codes, np.concatenate([self.counts, other.counts]))
        return Histogram(dropped + more, keys, counts)

    def in_order(self) -> tuple[Array, Array]:
        """The middle of each cell, rising, and the counts there."""
        middles = ((self.keys << self.dropped) + ((1 << self.dropped) >> 1)).view(float)
        order = middles.argsort()
        return middles[order], self.counts[order]


def _coarsen_keys(keys: Array) -> tuple[int, Array, Array]:
    """The fewest bits to drop so that few cells are left; those cells; and each key's cell."""
    distinct, codes = np.unique(keys, return_inverse=True)
    if len(distinct) <= _MOST_CELLS:
        return 0, distinct, codes.astype(np.int32)
    changes = (distinct[1:] ^ distinct[:-1]).view(np.uint64)
    dropped = int(np.partition(changes, -_MOST_CELLS)[-_MOST_CELLS]).bit_length()
    fresh = np.append(True, changes >> dropped != 0)
    return dropped, distinct[fresh] >> dropped, (fresh.cumsum(dtype=np.int32) - 1)[codes]


class Histograms(Value, frozen=True):
    columns: tuple[Histogram, ...]

    def __post_init__(self) -> None:
        require(len({h.counts.shape[1] for h in self.columns}) == 1, "The histograms")

    @classmethod
    def of(cls, values: Array, truth: Array, weights: Array, classes: int) -> Histograms:
        each = in_parallel if len(values) > 10_000 else map
        return cls(
            tuple(
                each(partial(Histogram.of, truth=truth, weights=weights, classes=classes), values.T)
            )
        )

    @property
    def class_count(self) -> int:
        return int(self.columns[0].counts.shape[1])

    def for_classes(self, classes: Array) -> Histograms:
        picked = (Histogram(h.dropped, h.keys, pick(h.counts, classes, 1)) for h in self.columns)
        return Histograms(tuple(picked))

    def for_columns(self, order: Array) -> Histograms:
        return Histograms(tuple(self.columns[v] for v in order))

    def __add__(self, other: Histograms) -> Histograms:
        return Histograms(tuple(a + b for a, b in zip(self.columns, other.columns, strict=True)))
