"""Counting rows into cells, and adding up a score for each cell that a row falls in.

`codes` is rows x tables. Table t owns the cells from `offsets[t]` up to `offsets[t + 1]`.
"""

from collections.abc import Iterable

import numpy as np

from bayesrule.base import limits
from bayesrule.base.kernel import kernel
from bayesrule.base.types import Array

_LANES = 4


def offsets_of(sizes: Iterable[int]) -> Array:
    return np.cumsum([0, *sizes], dtype=np.int64)


def empty(offsets: Array, classes: int) -> Array:
    limits.require_within(
        int(offsets[-1]) * classes,
        limits.TABLE_CELLS,
        "cells to count (levels times classes)",
        "Leave out the columns with the most levels, or use the auto model.",
    )
    return np.zeros((offsets[-1], classes))


@kernel
def count(codes: Array, offsets: Array, truth: Array, weights: Array, counts: Array) -> None:
    """Add each row's weight to its cell of each table. `counts` is cells x classes."""
    for i in range(len(codes)):
        label, weight = np.uint64(truth[i]), weights[i]
        for t in range(codes.shape[1]):
            counts[np.uint64(offsets[t] + codes[i, t]), label] += weight


class Lookup:
    """A score for each cell and class, laid out so that four classes are summed at once."""

    def __init__(self, scores: Array, offsets: Array) -> None:
        cells, self.classes = scores.shape
        self.offsets = offsets
        self._padded = np.zeros((cells, -(-self.classes // _LANES) * _LANES))
        self._padded[:, : self.classes] = scores

    @property
    def scores(self) -> Array:
        return self._padded[:, : self.classes]

    def each(self, codes: Array) -> Array:
        """Rows x tables x classes."""
        found: Array = self.scores[codes + self.offsets[:-1]]
        return found

    def add(self, codes: Array, total: Array) -> None:
        """Add each row's sum over the tables to `total`, rows x classes in column order."""
        _add(np.ascontiguousarray(codes), self.offsets, self._padded, total.T)


@kernel
def _add(codes: Array, offsets: Array, scores: Array, total: Array) -> None:
    flat, width = scores.reshape(-1), scores.shape[1]
    places = np.empty(codes.shape[1], np.uint64)  # Unsigned indices need no check.
    one, two, three = np.uint64(1), np.uint64(2), np.uint64(3)
    for i in range(len(codes)):
        for t in range(len(places)):
            places[t] = (offsets[t] + codes[i, t]) * width
        for first in range(0, width, _LANES):
            a = b = c = d = 0.0
            lanes = flat[first:]
            for at in places:
                a += lanes[at]
                b += lanes[at + one]
                c += lanes[at + two]
                d += lanes[at + three]
            for lane, value in enumerate((a, b, c, d)):
                if first + lane < len(total):
                    total[first + lane, i] += value
