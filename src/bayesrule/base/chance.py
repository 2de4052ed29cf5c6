"""Counter-based random numbers: a hash of a row's id, so that every pass and machine agrees."""

import numpy as np

from bayesrule.base.types import Array

HOLD_OUT, FOLDS, BAGGING, SAMPLING, DISPLAY, IMPUTATION, INNER_FOLDS, BOOSTING, STACKING, TIES = (
    range(10)
)
LOTTERY = 20
"""Independent streams, one for each use."""

PART_IDS = 2**40
"""A row's id is its number in its file or partition, plus this times the number of that part."""


def splitmix64(ids: Array, stream: int) -> Array:
    """64 well-mixed bits for each id: the SplitMix64 finaliser."""
    bits = (ids.astype(np.uint64) + np.uint64(1 + (stream << 56))) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    mixed: Array = bits ^ (bits >> np.uint64(31))
    return mixed


def uniform(ids: Array, stream: int) -> Array:
    """A number in [0, 1) for each id."""
    return (splitmix64(ids, stream) >> np.uint64(11)).view(np.int64) / 2.0**53
