"""Sums by cell of a sparse table. They add over batches, and every measure is made of them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesrule.base.types import Array


@dataclass(frozen=True, eq=False)
class Totals:
    """cells: the flat positions in `shape` that have any weight, rising.

    sums: quantities x cells. The first quantity is the weight.
    """

    shape: tuple[int, ...]
    cells: Array
    sums: Array

    @classmethod
    def of(cls, shape: tuple[int, ...], index: Sequence[Array], *quantities: Array) -> Totals:
        """`index` has each row's position along each axis."""
        cells = index[0].astype(np.int64)
        for length, positions in zip(shape[1:], index[1:], strict=True):
            cells *= length
            cells += positions
        return _summed(shape, cells, quantities)

    def __add__(self, other: Totals) -> Totals:
        cells = np.concatenate([self.cells, other.cells])
        return _summed(self.shape, cells, list(np.hstack([self.sums, other.sums])))

    @cached_property
    def index(self) -> tuple[Array, ...]:
        """Each cell's position along each axis."""
        return np.unravel_index(self.cells, self.shape)

    def where(self, chosen: Array) -> Totals:
        return Totals(self.shape, self.cells[chosen], self.sums[:, chosen])

    def table(self, *axes: int, quantity: int = 0) -> Array:
        """One quantity as a dense table over some axes, summed over the others."""
        shape = [self.shape[axis] for axis in axes]
        cells = np.ravel_multi_index([self.index[axis] for axis in axes], shape)
        return np.bincount(cells, self.sums[quantity], math.prod(shape)).reshape(shape)


def _summed(shape: tuple[int, ...], cells: Array, quantities: Sequence[Array]) -> Totals:
    if math.prod(shape) > 16 * len(cells):  # Sorting is then cheaper than a dense table.
        distinct, cells = np.unique(cells, return_inverse=True)
    else:
        distinct = None
    sums = [np.bincount(cells, quantity).astype(float, copy=False) for quantity in quantities]
    used = np.flatnonzero(sums[0] > 0)
    kept = np.array([own.take(used) for own in sums])
    return Totals(shape, used if distinct is None else distinct[used], kept)
