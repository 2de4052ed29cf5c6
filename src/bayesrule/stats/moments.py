"""The weight, mean and spread of numeric columns in each class."""

from __future__ import annotations

import numpy as np

from bayesrule.base.kernel import kernel
from bayesrule.base.types import Array
from bayesrule.base.value import Value, pick, ratio, require

HUGE = np.float64(1e140)  # Beside float32 cells, a Python float would be cast and overflow.
"""Sums of squares of values past this size could overflow. Such values count as missing."""

_STRIP = 1024
"""So many columns at a time keep their sums in the cache."""


class Moments(Value, frozen=True):
    """Each array is classes x columns. `squares` sums the squared distances from the mean."""

    weight: Array
    mean: Array
    squares: Array

    def __post_init__(self) -> None:
        same = self.weight.shape == self.mean.shape == self.squares.shape
        require(same and self.weight.ndim == 2, "The moments")

    @classmethod
    def of(cls, values: Array, truth: Array, weights: Array, classes: int) -> Moments:
        values, width = np.ascontiguousarray(values), values.shape[1]
        strips = [(start, min(start + _STRIP, width)) for start in range(0, width, _STRIP)]
        sums = [_sums(values, *strip, truth, weights, classes) for strip in strips]
        weight, origin, first, second = np.concatenate(sums, axis=2)
        shift = ratio(first, weight)
        return cls(weight, origin + shift, np.maximum(second - first * shift, 0))

    @property
    def class_count(self) -> int:
        return len(self.weight)

    @property
    def variance(self) -> Array:
        """The maximum-likelihood variance."""
        return ratio(self.squares, self.weight)

    def for_classes(self, classes: Array) -> Moments:
        return Moments(*(pick(a, classes) for a in (self.weight, self.mean, self.squares)))

    def for_columns(self, order: Array) -> Moments:
        return Moments(self.weight[:, order], self.mean[:, order], self.squares[:, order])

    def __add__(self, other: Moments) -> Moments:
        """The update of Chan, Golub and LeVeque."""
        weight = self.weight + other.weight
        gap, share = other.mean - self.mean, ratio(other.weight, weight)
        squares = self.squares + other.squares + self.weight * share * gap * gap
        return Moments(weight, self.mean + gap * share, squares)

    def pooled(self) -> Moments:
        """All classes as one."""
        weight = self.weight.sum(axis=0, keepdims=True)
        # From the largest class's mean, so that a constant column keeps a spread of exactly 0.
        origin = self.mean[self.weight.argmax(axis=0), np.arange(weight.size)]
        mean = origin + ratio((self.weight * (self.mean - origin)).sum(axis=0), weight)
        squares = (self.squares + self.weight * (self.mean - mean) ** 2).sum(axis=0, keepdims=True)
        return Moments(weight, mean, squares)


@kernel
def _sums(
    values: Array, start: int, stop: int, truth: Array, weights: Array, classes: int
) -> tuple[Array, ...]:
    """Sums of w, w d and w d^2, where d is measured from the class's first value in the column."""
    shape = classes, stop - start
    weight, origin = np.zeros(shape), np.zeros(shape)
    first, second = np.zeros(shape), np.zeros(shape)
    whole, started = np.zeros(classes), np.zeros(classes, np.bool_)
    left, width = np.uint64(start), np.uint64(stop - start)  # Unsigned indices need no check.
    for i in range(len(values)):
        c, w, gaps = np.uint32(truth[i]), weights[i], 0
        if w == 0:
            continue
        if not started[c]:
            started[c] = True
            for j in range(width):
                if weight[c, j] == 0:
                    known = abs(values[i, left + j]) < HUGE
                    origin[c, j] = values[i, left + j] if known else 0.0
                    started[c] &= known
        for j in range(width):
            x = np.float64(values[i, left + j])
            d = x - origin[c, j] if abs(x) < HUGE else 0.0
            gaps += not abs(x) < HUGE
            first[c, j] += w * d
            second[c, j] += w * d * d
        if gaps:
            for j in range(width):
                weight[c, j] += w if abs(values[i, left + j]) < HUGE else 0.0
        else:
            whole[c] += w
    for k in range(classes):
        for j in range(width):
            weight[k, j] += whole[k]
    return weight, origin, first, second
