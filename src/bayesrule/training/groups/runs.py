"""Runs: neighbouring rows that are alike, as when one subject is measured several times."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bayesrule.base.types import Array
from bayesrule.data.batch import Batch
from bayesrule.data.schema import Schema
from bayesrule.stats.classes import class_order
from bayesrule.training.groups.similarity import TRIPLES, Cells, gathered, redundancy

_ALIKE = 0.12
"""The concordance that shows runs: a lag-1 correlation of about 0.3."""
_BLOCKS = 24
"""About how many blocks each class should stretch over."""


@dataclass(frozen=True, eq=False)
class Runs:
    """Runs of about `length` rows. Blocks of `block_rows` neighbours are the groups."""

    length: int
    redundancy: float
    block_rows: int

    def __call__(self, batch: Batch) -> Array:
        return np.asarray(batch.ids // self.block_rows, np.uint64)

    def cut_at_jumps(self, table: Batch, schema: Schema) -> Array:
        """The blocks of a whole table, each ending where two neighbours differ most."""
        cells = Cells.of(table, schema)
        steps = np.nan_to_num(np.abs(np.diff(cells.values[:, cells.fine()], axis=0)), posinf=0)
        typical = np.quantile(steps, 0.75, axis=0)
        jumps = np.log1p(steps / np.where(typical > 0, typical, np.inf)).sum(axis=1).round(6)
        windows = np.pad(jumps, (0, -len(jumps) % self.block_rows)).reshape(-1, self.block_rows)
        starts = 1 + windows.argmax(axis=1) + self.block_rows * np.arange(len(windows))
        return np.searchsorted(starts, np.arange(len(table)), "right")


def find_runs(sample: Batch, schema: Schema, share: float) -> Runs | None:
    """Runs, if a row is nearer to the next row of its class than to one well further on.

    A table that is merely sorted has no runs, so columns that trend with the row do not count.
    Nor do those of few values, since sorting by several of them makes runs of its own.
    """
    classes = sample.target.codes
    if len(sample) < 30 or len(schema.numeric) < 2:
        return None
    order, counts = class_order(classes), np.bincount(classes)
    first = np.arange(0, len(order), len(order) // TRIPLES + 1)
    first = (first + first * 7919 % (len(order) // TRIPLES + 1)).clip(max=len(order) - 1)
    own = classes[order[first]]
    ends, further = counts.cumsum()[own], np.maximum(counts[own] // 12, 12)

    glance = Cells.of(sample.take(order[first]), schema)
    if np.count_nonzero(among := glance.fine() & ~_trending(glance.values, own)) < 2:
        return None

    def concordance(lag: int) -> float:
        far = np.maximum(further, 2 * lag)
        triples = np.array([first, first + lag, first + far])[:, first + far < ends]
        cells, places = gathered(sample, schema, order[triples])
        return cells.concordance(places, among)

    if (nearest := concordance(1)) < _ALIKE:
        return None
    lag = 2
    while lag < len(sample) / 50 and concordance(lag) > nearest / 2:
        lag += max(lag // 3, 1)
    length = 2 * lag  # In runs of equal length, the concordance has halved at half of it.
    ids = np.split(sample.ids[order], counts.cumsum())
    span = min((np.ptp(own) for own in ids if len(own) > 2 * length), default=len(sample))
    # Blocks that cannot be cut at the jumps must be long, so that few runs are split.
    least = (1.5 if share == 1 else 15) * length
    block_rows = round(min(max(span / _BLOCKS, least), 40 * length))
    return Runs(length, redundancy(nearest * length / (length - 1), length), block_rows)


def _trending(values: Array, classes: Array) -> Array:
    """Which columns nearly always rise, or fall, over a third of a class. Rows are by class."""
    later = np.arange(len(classes)) + np.bincount(classes)[classes] // 3
    rows = np.flatnonzero(classes[later.clip(max=len(classes) - 1)] == classes)
    ahead, behind = values[later[rows].clip(max=len(classes) - 1)], values[rows]
    rises, falls = (ahead > behind).sum(axis=0), (ahead < behind).sum(axis=0)
    trending: Array = np.abs(rises - falls) > 0.6 * len(rows)
    return trending
