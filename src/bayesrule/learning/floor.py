"""An estimate of the Bayes error, from how often a row's nearest neighbour has another class."""

import numpy as np

from bayesrule.base.threads import blocks
from bayesrule.base.types import Array
from bayesrule.learning.schema import Schema
from bayesrule.table.batch import Batch

_MOST_COLUMNS = 100
_MOST_LEVELS = 20


def floor_estimate(batch: Batch, schema: Schema, truth: Array, importance: Array) -> float | None:
    """Cover and Hart's lower limit for the error R of one neighbour, among K classes:

    (K - 1) / K (1 - sqrt(1 - K R / (K - 1))). It is a bound only with endless rows. Columns count
    by their `importance`, so that noise does not choose the neighbour. None for text.
    """
    leading = np.argsort(-importance, kind="stable")[:_MOST_COLUMNS]
    leading = leading[importance[leading] > 0]
    kinds, classes = [schema.used_kinds[j] for j in leading], len(np.unique(truth))
    if not len(leading) or classes < 2 or importance[leading[np.isin(kinds, ["text"])]].sum() > 0.5:
        return None
    axes = [
        _axes(batch, j, kind == "categorical") * np.sqrt(importance[j])
        for j, kind in zip(leading.tolist(), kinds, strict=True)
        if kind != "text"
    ]
    places, disagreement = np.hstack(axes), 0.0
    squares = (places**2).sum(axis=1)
    for rows in blocks(len(places), 500):
        distance = squares - 2 * places[rows] @ places.T
        np.fill_diagonal(distance[:, rows], np.inf)
        nearest = distance <= distance.min(axis=1, keepdims=True) + 1e-9
        other = nearest & (truth[rows, None] != truth)
        disagreement += batch.weight[rows] @ (other.sum(axis=1) / nearest.sum(axis=1))
    most = (classes - 1) / classes
    return float(most * (1 - np.sqrt(max(1 - disagreement / batch.weight.sum() / most, 0))))


def _axes(batch: Batch, column: int, categorical: bool) -> Array:
    """A column as coordinates of about unit spread: an axis for each level, or the value's rank."""
    coded = batch.coded(column)
    counts = coded.counts()
    if categorical:
        marks: Array = coded.codes[:, None] == 1 + np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
        return marks * 1.0
    ranks = np.append(0.5, (counts.cumsum() - counts / 2) / max(counts.sum(), 1))
    spread: Array = ranks[coded.codes, None] * np.sqrt(12)
    return spread
