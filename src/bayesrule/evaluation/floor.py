"""An estimate of the Bayes error, from how often a row's nearest neighbour has another class."""

import numpy as np

from bayesrule.base.threads import blocks
from bayesrule.base.types import Array
from bayesrule.data.batch import Batch
from bayesrule.data.schema import Schema

_MOST_COLUMNS = 100
_MOST_LEVELS = 20
_ASKED = 3000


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
    places = np.hstack(axes).astype(np.float32)
    squares, asked = (places**2).sum(axis=1), np.arange(0, len(places), len(places) // _ASKED + 1)
    disagreement = 0.0
    for rows in (asked[part] for part in blocks(len(asked), 100)):
        distance = squares - 2 * places[rows] @ places.T
        distance[np.arange(len(rows)), rows] = np.inf
        row, nearest = np.nonzero(distance <= distance.min(axis=1, keepdims=True) + 1e-5)
        other = np.bincount(row, truth[rows[row]] != truth[nearest]) / np.bincount(row)
        disagreement += batch.weights_or_ones[rows] @ other / batch.weights_or_ones[asked].sum()
    most = (classes - 1) / classes
    return float(most * (1 - np.sqrt(max(1 - disagreement / most, 0))))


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
