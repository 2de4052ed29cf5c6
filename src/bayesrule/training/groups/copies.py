"""Equal rows: copies of one observation, or separate ones in a table of few possible rows."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from bayesrule.base import sizes
from bayesrule.base.types import Array
from bayesrule.data.batch import Batch
from bayesrule.data.schema import Schema
from bayesrule.stats.row_hashes import row_hashes

_LEAST_SHARE = 0.1
"""Where fewer of each class's rare rows repeat, copies change no figure by much."""
_COMMON_ROWS = 10
_HEAVY = 5
_MOST_COLUMNS = 200


@dataclass(frozen=True, eq=False)
class Copies:
    """Equal rows are one group, but for those with the `common` hashes, which occur by chance.

    If `columns` are given, only they need to be equal, and `schema` uses no others.
    """

    schema: Schema
    common: Array
    columns: list[int] | None = None

    def __call__(self, batch: Batch) -> Array:
        hashes = row_hashes(batch.only(self.columns) if self.columns else batch, self.schema)
        return np.where(np.isin(hashes, self.common), batch.ids.astype(np.uint64), hashes)


class Patterns:
    """The different rows of a table. Each array has an entry for each pattern in each class.

    first: its first row. rows: how many it has. other_rows: how many it has in the other classes.
    """

    def __init__(self, hashes: Array, classes: Array) -> None:
        labelled = hashes + classes.astype(np.uint64)
        _, self.first, self.rows = np.unique(labelled, return_index=True, return_counts=True)
        self.hashes, self.classes = hashes[self.first], classes[self.first]
        pattern = np.unique(self.hashes, return_inverse=True)[1]
        self.other_rows = np.bincount(pattern, self.rows)[pattern] - self.rows


def find_copies(sample: Batch, schema: Schema, share: float, least: float = 0.0) -> Copies | None:
    """Copies, if the rarer half of some class's patterns repeat far more than chance would give.

    Chance repeats the common patterns, and copying repeats all alike. Chance is measured by the
    columns' own spread, by how crowded the patterns are, and by how often equal rows differ in
    class, which copies never do.
    `share` of the table was sampled. `least` raises the share of the patterns that must repeat.
    """
    if len(schema.used) == 1 and "text" not in schema.by_kind:
        return None
    hashes, classes = row_hashes(sample, schema), sample.target.codes
    ordered, least = np.sort(hashes), max(least, _LEAST_SHARE * share)
    repeats, smallest = (
        np.count_nonzero(ordered[1:] == ordered[:-1]),
        sample.target.compact().counts().min(),
    )
    if repeats < max(3, least * (smallest - repeats) / 2):
        return None
    found = Patterns(hashes, classes)
    if len(sample) >= _COMMON_ROWS * len(found.rows) and _are_levels(
        sample.take(found.first), schema
    ):
        return None
    repeated, mixed = found.rows > 1, found.other_rows > 0

    def by_class(values: Array) -> Array:
        """Each class's total, and then the whole table's."""
        return np.append(np.bincount(found.classes, values), values.sum())

    def beyond(counted: Array, chance: Array) -> bool:
        seen, expected = by_class(repeated & counted), by_class(chance * counted)
        natural = np.maximum(2 * by_class(repeated & counted & mixed), 1.2 * expected)
        margin = np.append(np.full(len(seen) - 1, 4), 2) * np.sqrt(natural + 1)
        return bool(((seen >= least * by_class(counted)) & (seen > natural + margin)).any())

    heavy = (found.rows >= _HEAVY) & ~mixed
    if not (
        _fill_a_share(found, heavy, least)
        or beyond(np.ones(len(repeated), bool), np.zeros(len(repeated)))
    ):
        return None
    patterns = sample.take(found.first)
    rates = _probabilities(patterns, schema) * np.bincount(classes)[found.classes]
    medians = {c: np.median(rates[found.classes == c]) for c in np.unique(found.classes).tolist()}
    rare = rates <= np.array([medians[c] for c in found.classes.tolist()]) * (1 + 1e-9)
    rates = rates.clip(1e-9, 50)  # A pattern's count is Poisson, and is known to be 1 or more.
    improbable = heavy & (rates < 1e-3)
    chance = np.maximum(1 - rates / np.expm1(rates), _crowding(patterns, schema))
    if not (_fill_a_share(found, improbable, least) or beyond(rare, chance)):
        return None
    common = mixed & (found.rows + found.other_rows >= _COMMON_ROWS)
    return Copies(schema, np.unique(found.hashes[common]))


def _fill_a_share(found: Patterns, chosen: Array, share: float) -> bool:
    """Whether the `chosen` patterns are several, and their repeats this share of the rows."""
    repeats = (found.rows[chosen] - 1).sum()
    return bool(np.count_nonzero(chosen) >= _HEAVY and repeats >= share * found.rows.sum())


def find_partial_copies(sample: Batch, schema: Schema, share: float) -> Copies | None:
    """Rows with equal measurements under other tags, or one description with other measurements."""
    if schema.own_selection.sparse or len(schema.used) > _MOST_COLUMNS:
        return None
    first = sample.take(slice(0, 100)).numbers(schema.numeric)
    fractional: Array = np.array((first > np.floor(first)).any(axis=0))
    measured = [
        j for j, own in zip(schema.numeric, fractional, strict=True) if own or not fractional.any()
    ]
    others = sorted(set(range(len(schema.used))) - set(measured))
    for columns, fewest in (measured, 3), (others, 5):
        if fewest <= len(columns) < len(schema.used):
            part = _only(schema, columns)
            if copies := find_copies(sample.only(columns), part, share, max(0.6 * share, 0.3)):
                return replace(copies, columns=columns)
    return None


def _only(schema: Schema, columns: list[int]) -> Schema:
    kept = {schema.used[j] for j in columns}
    kinds = tuple(kind if j in kept else "ignore" for j, kind in enumerate(schema.kinds))
    return structs.replace(schema, kinds=kinds, formats={})


def _are_levels(patterns: Batch, schema: Schema) -> bool:
    """Whether no column tells most of the patterns apart, and few have many values."""
    columns = range(min(len(schema.used), _MOST_COLUMNS))
    levels = np.array([len(patterns.coded(column).compact().levels) for column in columns])
    many = levels[levels > _COMMON_ROWS]
    return len(many) < 4 and bool((many <= len(patterns) / 2).all())


def _probabilities(patterns: Batch, schema: Schema) -> Array:
    """Each pattern's probability in its class, by the others' shares in independent columns."""
    classes = patterns.target.codes.astype(np.int64)
    rows = np.bincount(classes)[classes]
    probability = np.full(len(patterns), float(len(schema.used) <= _MOST_COLUMNS))
    for column in range(len(schema.used)):
        if probability.max() < 1e-15:
            break
        codes = patterns.coded(column).codes
        cells = codes * (classes.max() + 1) + classes
        _, cell, counts = np.unique(cells, return_inverse=True, return_counts=True)
        probability *= (counts[cell] - 1 + 1 / np.count_nonzero(np.bincount(codes))) / rows
    return probability


def _crowding(patterns: Batch, schema: Schema) -> Array:
    """The share that occur of each pattern's two neighbours along the finest measurement.

    Rounded measurements fill neighbouring patterns at least as often as they repeat one, however
    the columns depend on each other. Copying fills none.
    """
    crowding = np.zeros(len(patterns))
    if not schema.numeric or len(schema.used) > _MOST_COLUMNS:
        return crowding
    ranks = [np.unique(x, return_inverse=True)[1] for x in patterns.numbers(schema.numeric).T]
    finest = int(np.argmax([rank.max() for rank in ranks]))
    rank, column = ranks[finest], [schema.numeric[finest]]
    if not _COMMON_ROWS < rank.max() < len(patterns) / 2:
        return crowding
    others = row_hashes(patterns, schema) - row_hashes(patterns.only(column), _only(schema, column))
    others += patterns.target.codes.astype(np.uint64)
    order = np.lexsort((rank, others))
    adjacent = (np.diff(others[order]) == 0) & (np.diff(rank[order]) == 1)
    crowding[order] = (np.append(adjacent, 0) + np.append(0, adjacent)) / 2
    return crowding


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
