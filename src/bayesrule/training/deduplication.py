"""Rows as separate observations, which is what leaving one out assumes them to be."""

from dataclasses import replace

import numpy as np

from bayesrule.base.types import Array
from bayesrule.data.batch import Batch, Coded, Positions

_FEW = 5
_MOST_CELLS = 2**22


def as_observations(batch: Batch, columns: int, numeric: Positions, most: int) -> Batch:
    """Rows that were copied become one weighted row. Rows that stand for many become several."""
    if found := _copies(batch, numeric):
        order, fresh = found
        twins, originals = order[~fresh], order[fresh][fresh.cumsum() - 1][~fresh]
        if fresh.all():
            return _renumbered(batch, order)
        if _same(batch, columns, twins, originals):
            weights = np.add.reduceat(batch.weights_or_ones[order], np.flatnonzero(fresh))
            return replace(_renumbered(batch, order[fresh]), weights=weights)
    if batch.weights is not None and _are_frequencies(batch.weights, batch.target):
        copies = np.ceil(batch.weights * min(1, most / batch.weights.sum())).astype(int)
        rows = np.arange(len(batch)).repeat(copies)
        return replace(_renumbered(batch, rows), weights=(batch.weights / copies)[rows])
    return batch


def _renumbered(batch: Batch, rows: Array) -> Batch:
    return replace(batch.take(rows), ids=np.arange(len(rows)), place=lambda k: batch.where(rows[k]))


@np.errstate(over="ignore", invalid="ignore")
def _copies(batch: Batch, numeric: Positions) -> tuple[Array, Array] | None:
    """The rows in the order of a fine measurement, and which differ from the one before.

    Where two columns each tell all the different rows apart, equal rows are copies and not a
    coincidence. The column is chosen by its values alone, whatever their order and units.
    """
    if len(numeric) < 2 or len(numeric) * len(batch) > _MOST_CELLS:
        return None
    values = np.sort(batch.numbers(numeric).T.astype(float), axis=1)
    steps = values[:, 1:] > values[:, :-1]
    distinct = (1 + steps.sum(axis=1)) * np.isfinite(values[:, [0, -1]]).all(axis=1)
    finest = np.flatnonzero(distinct == distinct.max())
    if len(finest) < 2 or _FEW * distinct.max() < len(batch) or distinct.max() < _FEW:
        return None
    spreads = values[finest, 1:] - values[finest, :1]
    best = finest[((spreads * steps[finest]).sum(axis=1) / spreads[:, -1]).argmin()]
    return batch.numbers([numeric[best]])[:, 0].argsort(kind="stable"), np.append(True, steps[best])


def _same(batch: Batch, columns: int, rows: Array, others: Array) -> bool:
    both = batch.take(np.concatenate([rows, others]))
    cells = (both.coded(j) if j >= 0 else both.target for j in range(-1, columns))
    return all((column.codes[: len(rows)] == column.codes[len(rows) :]).all() for column in cells)


def _are_frequencies(weights: Array, labels: Coded) -> bool:
    """Large whole weights that vary within a class count rows, as in a contingency table."""
    of_class = np.zeros(len(labels.levels) + 1)
    of_class[labels.codes] = weights
    whole = (weights == np.rint(weights)).all()
    return bool(whole and weights.mean() > _FEW and (weights != of_class[labels.codes]).any())
