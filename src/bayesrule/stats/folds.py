"""Stratified folds, for every kind of cross-validation."""

import numpy as np

from bayesrule.base.chance import FOLDS, splitmix64
from bayesrule.base.types import Array


def stratified_folds(truth: Array, ids: Array, count: int) -> Array:
    """Each row's fold from 0. The rows of each class are shuffled by their ids, and dealt in turn.

    Classes are taken in the order in which they first appear, so that their names do not matter.
    """
    first = np.zeros(truth.max(initial=0) + 1, int)
    first[truth[::-1]] = np.arange(len(truth))[::-1]
    folds = np.empty(len(truth), int)
    folds[np.lexsort((splitmix64(ids, FOLDS), first[truth]))] = np.arange(len(truth)) % count
    return folds
