"""The means and co-moments of numeric columns in each class, where any cell may be missing."""

from __future__ import annotations

import numpy as np

from bayesrule.base.types import Array
from bayesrule.base.value import Value, pick, ratio, require
from bayesrule.stats.classes import class_order
from bayesrule.stats.moments import HUGE, Moments


class Scatter(Value, frozen=True):
    """Each array is classes x columns x columns, over the rows that have both columns i and j.

    weight: their weight. mean: the mean of column i. products: the sum of the products of the two
    columns' distances from those means. While no cell is missing, `weight` and `mean` are the same
    for every j, and keep one entry on that axis.
    """

    weight: Array
    mean: Array
    products: Array

    def __post_init__(self) -> None:
        shape = self.products.shape
        require(len(shape) == 3 and shape[1] == shape[2], "The co-moments")
        require(self.weight.shape == self.mean.shape in (shape, (*shape[:2], 1)), "The co-moments")

    @classmethod
    def of(cls, values: Array, truth: Array, weights: Array, classes: int) -> Scatter:
        moments = Moments.of(values, truth, weights, classes)
        width = values.shape[1]
        gaps = not (np.abs(values) < HUGE).all()
        products = np.zeros((classes, width, width))
        weight, mean = (a[:, :, None] for a in (moments.weight, moments.mean))
        if gaps:
            weight, mean = weight + products, mean + products
        order = class_order(truth)
        for c, rows in enumerate(
            np.split(order, np.bincount(truth, minlength=classes).cumsum()[:-1])
        ):
            own, root = values[rows], np.sqrt(weights[rows])[:, None]
            known = np.abs(own) < HUGE if gaps else True
            distance = np.where(known, own - moments.mean[c], 0) * root
            products[c] = distance.T @ distance
            if gaps:
                present = known * root
                weight[c] = present.T @ present
                shift = ratio(distance.T @ present, weight[c])
                mean[c] += shift
                products[c] -= weight[c] * shift * shift.T
        return cls(weight, mean, products)

    @property
    def class_count(self) -> int:
        return len(self.weight)

    def for_classes(self, classes: Array) -> Scatter:
        return Scatter(*(pick(a, classes) for a in (self.weight, self.mean, self.products)))

    def for_columns(self, order: Array) -> Scatter:
        parts = (part[:, order] for part in (self.weight, self.mean, self.products))
        return Scatter(*(part[:, :, order] if part.shape[2] > 1 else part for part in parts))

    def __add__(self, other: Scatter) -> Scatter:
        weight = self.weight + other.weight
        gap, share = other.mean - self.mean, ratio(other.weight, weight)
        between = self.weight * share * gap * gap.swapaxes(1, 2)
        return Scatter(weight, self.mean + gap * share, self.products + other.products + between)

    def moments(self) -> Moments:
        """Each column alone."""
        shape = self.products.shape
        parts = (np.broadcast_to(a, shape) for a in (self.weight, self.mean, self.products))
        return Moments(*(part.diagonal(axis1=1, axis2=2).copy() for part in parts))
