"""The base of learners and statistics, and the array steps that they share."""

import msgspec
import numpy as np

from bayesrule.base.types import Array


class Value(msgspec.Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    """Immutable, and checked by its `__post_init__` whether it was computed or loaded."""


def require(condition: object, what: str) -> None:
    """Check a value's shapes and indices, which kernels trust."""
    if not condition:
        raise ValueError(f"{what} do not fit together")


def pick(values: Array, classes: Array, axis: int = 0) -> Array:
    """The entries of some classes along `axis`, with zeros for the class -1."""
    shape = list(values.shape)
    shape[axis] = len(classes)
    picked = np.zeros(shape, values.dtype)
    known = np.flatnonzero(classes >= 0)
    picked.swapaxes(0, axis)[known] = values.swapaxes(0, axis)[classes[known]]
    return picked


def ratio(above: Array, below: Array) -> Array:
    """above / below, and 0 where `below` is 0."""
    quotient: Array = above / np.where(below == 0, np.inf, below)
    return quotient
