"""Equal rows: copies of one observation, or separate ones in a table of few possible rows."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from bayesrule.base import sizes
from bayesrule.base.chance import SAMPLING, splitmix64
from bayesrule.base.types import Array
from bayesrule.data.batch import Batch
from bayesrule.data.schema import Schema
from bayesrule.stats.row_hashes import row_hashes

_LEAST_SHARE = 0.05
"""Fewer repeats than this, in every class, change no figure by much."""
_COMMON_ROWS = 10
_SHUFFLED_COLUMNS = 500


@dataclass(frozen=True, eq=False)
class Copies:
    """Equal rows are one group, but for those with the `common` hashes, which occur by chance."""

    schema: Schema
    common: Array

    def __call__(self, batch: Batch) -> Array:
        hashes = row_hashes(batch, self.schema)
        return np.where(np.isin(hashes, self.common), batch.ids.astype(np.uint64), hashes)


class Patterns:
    """The different rows of a table, apart from their class.

    Each array has an entry for each pair of a pattern and a class that occurs.
    """

    def __init__(self, hashes: Array, classes: Array) -> None:
        labelled = hashes + classes.astype(np.uint64)
        _, first, self.rows = np.unique(labelled, return_index=True, return_counts=True)
        self.hashes, self.classes = hashes[first], classes[first]
        pattern = np.unique(self.hashes, return_inverse=True)[1]
        self.other_rows = np.bincount(pattern, self.rows)[pattern] - self.rows

    def count(self, chosen: Array, classes: int) -> Array:
        return np.bincount(self.classes, chosen, classes)


def find_copies(sample: Batch, schema: Schema, share: float) -> Copies | None:
    """Copies, if some class repeats far more rows than chance would. `share` was sampled.

    Chance is measured twice: by shuffling each column within the classes, and by how often equal
    rows differ in their class, which copies never do.
    """
    hashes, classes = row_hashes(sample, schema), sample.target.codes
    if np.diff(np.sort(hashes)).all():
        return None
    found, count = Patterns(hashes, classes), len(sample.target.levels) + 1
    repeated = found.count(found.rows > 1, count)
    repeats = found.count(found.rows - 1, count)
    suspect = (repeats >= _LEAST_SHARE * share * np.bincount(classes, minlength=count)) & (
        repeated > 2
    )
    natural = 2 * found.count((found.rows > 1) & (found.other_rows > 0), count)
    if not (suspect := suspect & (repeated > natural)).any():
        return None
    chance = np.zeros(count)
    if len(schema.used) <= _SHUFFLED_COLUMNS:
        shuffled = Patterns(row_hashes(_shuffled(sample, schema), schema), classes)
        chance = shuffled.count(shuffled.rows > 1, count)
    in_one_class = (suspect & (repeated > 3 * chance + 5)).any()
    if not in_one_class and repeated.sum() <= 1.2 * chance.sum() + 2 * np.sqrt(chance.sum() + 1):
        return None
    common = (found.other_rows > 0) & (found.rows + found.other_rows >= _COMMON_ROWS)
    return Copies(schema, np.unique(found.hashes[common]))


def _shuffled(sample: Batch, schema: Schema) -> Batch:
    """With each column's cells moved at random among the rows of their class."""
    classes, rng = sample.target.codes, np.random.default_rng(0)
    order = np.lexsort((splitmix64(sample.ids, SAMPLING), classes))
    counts = np.bincount(classes)
    start, size = (counts.cumsum() - counts)[classes], counts[classes]
    rank = order.argsort() - start
    cells = (
        sample.cells
        if isinstance(sample.cells, list)
        else sample.numbers(range(len(schema.used))).T
    )
    shifts = rng.integers(2**40, size=len(cells))
    moved = [own[order[start + (rank + k) % size]] for own, k in zip(cells, shifts, strict=True)]
    return replace(sample, cells=moved)


def are_frequencies(sample: Batch, schema: Schema) -> bool:
    """Whether the weights count observations, as in a contingency table, and are no survey's.

    Such a table lists each possible row once. So equal rows differ in their class more often than
    observations could, or else nearly every possible row is there.
    """
    weights, classes = sample.weights, sample.target.codes
    if weights is None or (weights != np.rint(weights)).any() or schema.own_selection.sparse:
        return False
    of_class = np.zeros(len(sample.target.levels) + 1)
    of_class[classes] = weights
    if (weights == of_class[classes]).all():  # These weigh classes, not rows.
        return False
    found = Patterns(row_hashes(sample, schema), classes)
    alike, unlike = found.rows @ (found.rows - 1), found.rows @ found.other_rows
    if unlike > len(sample) / 10 and alike * (np.count_nonzero(of_class) - 1) < 0.7 * unlike:
        return True
    levels = (len(np.unique(sample.coded(j).codes)) for j in range(len(schema.used)))
    return not alike and math.prod(levels) <= 1.25 * len(np.unique(found.hashes))


def as_observations(sample: Batch) -> Batch:
    """Each row of a frequency table as many, or past a limit as several that share its weight."""
    weights = sample.weights_or_ones
    pieces = np.ceil(weights * min(1, sizes.SAMPLE_ROWS / 4 / weights.sum())).astype(int)
    rows = np.arange(len(sample)).repeat(pieces)
    ids, shares = np.arange(len(rows)), (weights / pieces)[rows]
    return replace(
        sample.take(rows), ids=ids, weights=shares, place=lambda k: sample.where(rows[k])
    )
