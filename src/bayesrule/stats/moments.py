"""The weight, mean and spread of numeric columns in each class."""

from __future__ import annotations

import numpy as np

from bayesrule.base.kernel import kernel
from bayesrule.base.types import Array
from bayesrule.stats.value import Value, pick, ratio, require

HUGE = 1e150
"""A value past this size has no finite square. Moments treat it as missing."""


class Moments(Value, tag="moments", frozen=True):
    """Each array is classes x columns. `squares` sums the squared distances from the mean."""

    weight: Array
    mean: Array
    squares: Array

    def __post_init__(self) -> None:
        same = self.weight.shape == self.mean.shape == self.squares.shape
        require(same and self.weight.ndim == 2, "The moments")

    @classmethod
    def of(cls, values: Array, truth: Array, weights: Array, classes: int) -> Moments:
        weight, origin, first, second = _sums(np.ascontiguousarray(values), truth, weights, classes)
        shift = ratio(first, weight)
        return cls(weight, origin + shift, np.maximum(second - first * shift, 0))

    @property
    def classes(self) -> int:
        return len(self.weight)

    @property
    def variance(self) -> Array:
        """The maximum-likelihood variance."""
        return ratio(self.squares, self.weight)

    def for_classes(self, classes: Array) -> Moments:
        return Moments(*(pick(a, classes) for a in (self.weight, self.mean, self.squares)))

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
def _sums(values: Array, truth: Array, weights: Array, classes: int) -> Array:
    """Sums of w, w d and w d^2, where d is measured from the class's first value in the column."""
    width = values.shape[1]
    sums = np.zeros((4, classes, width))
    waiting = np.full(classes, width)
    for i in range(len(values)):
        c, w = truth[i], weights[i]
        if w == 0:
            continue
        if waiting[c]:
            for j in range(width):
                if sums[0, c, j] == 0 and abs(values[i, j]) < HUGE:
                    sums[1, c, j] = values[i, j]
                    waiting[c] -= 1
        for j in range(width):
            x = np.float64(values[i, j])
            known = abs(x) < HUGE
            d = x - sums[1, c, j] if known else 0.0
            sums[0, c, j] += w if known else 0.0
            sums[2, c, j] += w * d
            sums[3, c, j] += w * d * d
    return sums
