"""Training rows themselves, for the one model that keeps them."""

from __future__ import annotations

import numpy as np

from bayesrule.base.types import Array
from bayesrule.base.value import Value, require


class Points(Value, frozen=True):
    """values: rows x columns. truth: each row's class. weights: each row's weight."""

    values: Array
    truth: Array
    weights: Array
    class_count: int

    def __post_init__(self) -> None:
        shaped = self.truth.shape == self.weights.shape == self.values.shape[:1]
        require(shaped and self.values.ndim == 2 and self.truth.dtype.kind == "i", "The points")
        require(((self.truth >= 0) & (self.truth < self.class_count)).all(), "Points and classes")

    def for_classes(self, classes: Array) -> Points:
        moved = np.full(self.class_count, -1)
        moved[classes[classes >= 0]] = np.flatnonzero(classes >= 0)
        kept = moved[self.truth] >= 0
        return Points(self.values[kept], moved[self.truth[kept]], self.weights[kept], len(classes))

    def for_columns(self, order: Array) -> Points:
        return Points(self.values[:, order], self.truth, self.weights, self.class_count)

    def __add__(self, other: Points) -> Points:
        return Points(
            np.concatenate([self.values, other.values]),
            np.concatenate([self.truth, other.truth]),
            np.concatenate([self.weights, other.weights]),
            self.class_count,
        )
