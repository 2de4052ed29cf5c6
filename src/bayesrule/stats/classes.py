"""What the class codes of some rows say by themselves."""

import numpy as np

from bayesrule.base.types import Array


def class_order(classes: Array) -> Array:
    """The rows by class, each class in its own order. NumPy sorts 16-bit keys by radix."""
    return classes.astype(np.int16).argsort(kind="stable")


def gini_impurity(classes: Array) -> float:
    """How often two rows differ in class by chance."""
    shares = np.bincount(classes) / len(classes)
    return float(1 - shares @ shares)


def balanced_rates(counts: Array, room: int) -> Array:
    """The share to take of each class, so that `room` rows hold equally many of each, or all."""
    ordered = np.sort(counts)
    each = ((room - ordered.cumsum() + ordered) / np.arange(len(ordered), 0, -1)).max()
    rates: Array = np.minimum(each / np.maximum(counts, 1), 1)
    return rates
