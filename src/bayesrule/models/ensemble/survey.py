"""A first look at a sample: where to cut each column, which levels to keep, which matter most."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from bayesrule.base.chance import SAMPLING, uniform
from bayesrule.base.kernel import kernel
from bayesrule.base.threads import blocks, in_parallel
from bayesrule.base.types import Array
from bayesrule.data.batch import Coded
from bayesrule.models.ensemble.coding import MOST_BUCKETS, MOST_CODES, OTHER, Coding, Rows
from bayesrule.stats.cuts import cuts_at, even_boundaries, mdl_boundaries
from bayesrule.stats.dependence import information
from bayesrule.stats.levels import spelled
from bayesrule.stats.summary import Labelled

QUANTILES = 8
_FINE_CELLS = 2**14
_LEVEL_CELLS = 2**22
_LEADING = 128
_MOST_SHARP = 40


@dataclass(frozen=True, eq=False)
class Variable:
    """known: its cuts or levels. counts: its levels or coarse bins x classes.

    coarse: for each code of a number, its bin by a few quantiles.
    inner: a number's least, middle and greatest value, outliers apart.
    """

    known: Array | tuple[str, ...]
    counts: Array
    coarse: Array | None = None
    inner: tuple[float, float, float] = (0, 0, 0)


@dataclass(frozen=True, eq=False)
class Survey:
    """ranked: the variables, the most telling first. leading: those that get terms of their own."""

    sample: Labelled
    coding: Coding
    rows: Rows
    variables: list[Variable]
    ranked: Array
    leading: Array


def survey(
    sample: Labelled, numeric: tuple[int, ...], nominal: tuple[int, ...], partial: bool
) -> Survey:
    """`partial` says that the table has more rows than the sample."""
    batch, classes = sample.batch, len(sample.labels)
    groups = [numeric[part] for part in blocks(len(numeric), 2**17 // len(batch))]
    numbers = [v for found in in_parallel(lambda g: _numbers(sample, g), groups) for v in found]
    most = _most_levels(classes, len(nominal))
    words = [_levels(sample, spelled(batch.coded(column)), most) for column in nominal]
    buckets = {j: _buckets_for(batch.coded(j), most) for j in nominal if partial}
    hashed = tuple((column, count) for column, count in buckets.items() if count)
    low, middle, high = np.array([v.inner for v in numbers]).reshape(-1, 3).T
    margin = (high - low) / 10
    usual = np.array([3 * low - 2 * middle - margin, 3 * high - 2 * middle + margin])
    coding = Coding(
        numeric,
        tuple(np.asarray(v.known) for v in numbers),
        usual,
        nominal,
        tuple(tuple(v.known) for v in words),
        hashed,
    )
    rows, variables = coding.encode(batch), numbers + words
    for v in range(len(variables), len(coding.sizes)):
        variables.append(Variable((), _by_class(rows.codes[:, v], coding.sizes[v], sample)))
    told = np.array([information(v.counts[:, :, None]) for v in variables]).reshape(-1, 2)
    # Standard deviations above chance. Ties are broken by the data, never by the columns' order.
    surprise = (2 * told[:, 0] - told[:, 1]) / np.sqrt(2 * np.maximum(told[:, 1], 1))
    signature = uniform(batch.ids[:200], SAMPLING) @ rows.codes[:200]
    ranked = np.lexsort((signature.round(6), -surprise.round(6)))
    ranked = ranked[[np.count_nonzero(variables[v].counts.any(axis=1)) > 1 for v in ranked]]
    leading = ranked
    if len(ranked) > _LEADING:  # The best of many noise columns would look good on these rows.
        leading = ranked[surprise[ranked] > 2 + np.log(len(ranked))][:_LEADING]
    return Survey(sample, coding, rows, variables, ranked, leading)


def _numbers(sample: Labelled, columns: Sequence[int]) -> list[Variable]:
    values = np.array(sample.batch.numbers(columns).T, float, order="C")
    finest = min(max(_FINE_CELLS // len(sample.labels), MOST_CODES), 512)
    found = []
    for column, order in zip(values, values.argsort(axis=1), strict=True):
        distinct, fine, counts, inner = _fine_counts(column, order, *sample.by_class, finest)
        kept, coarse, counts = _coarsen(counts)
        found.append(Variable(cuts_at(distinct, fine[kept - 1]), counts, coarse, inner))
    return found


@kernel
def _fine_counts(
    column: Array, order: Array, truth: Array, weights: Array, classes: int, finest: int
) -> tuple[Array, Array, Array, tuple[float, float, float]]:
    """The distinct values, boundaries among them, the counts between those, and the inner range.

    The first row of the counts is for missing cells.
    """
    distinct = np.empty(len(order))
    mass = np.zeros(len(order))
    rank = np.empty(len(order), np.int64)
    found = present = 0
    for i in order:
        rank[i] = -1
        if column[i] == column[i]:
            if found == 0 or column[i] != distinct[found - 1]:
                distinct[found], found = min(max(column[i], -1e300), 1e300), found + 1
            rank[i], mass[found - 1], present = found - 1, mass[found - 1] + weights[i], present + 1
    boundaries = even_boundaries(mass[:found], finest)
    counts, bin = np.zeros((len(boundaries) + 2, classes)), 0
    for i in order:
        bin += bin < len(boundaries) and rank[i] >= boundaries[bin]
        counts[bin + 1 if rank[i] >= 0 else 0, truth[i]] += weights[i]
    inner, tail = (0.0, 0.0, 0.0), min(2 + present // 1000, present // 20)
    if present:
        low, high = rank[order[tail]], rank[order[present - 1 - tail]]
        inner = distinct[low], distinct[rank[order[present // 2]]], distinct[high]
    return distinct[:found], boundaries, counts, inner


@kernel
def _coarsen(counts: Array) -> tuple[Array, Array, Array]:
    """The fine boundaries to keep, each code's coarse bin, and the counts in those bins.

    The kept ones are the MDL cuts, which let a tree split at a sharp threshold, and quantiles.
    """
    mass = np.zeros(len(counts) - 1)
    for k in range(len(mass)):
        mass[k] = counts[k + 1].sum()
    sharp, few = mdl_boundaries(counts[1:]), even_boundaries(mass, QUANTILES)
    keep, opens = np.zeros(len(mass), np.bool_), np.zeros(len(mass), np.bool_)
    for k in range(min(len(sharp), _MOST_SHARP)):
        keep[sharp[k * len(sharp) // min(len(sharp), _MOST_SHARP)]] = True
    for k in few:
        keep[k] = opens[k] = True
    taken = 0 if len(mass) < MOST_CODES else min(len(sharp), _MOST_SHARP) + len(few)
    for k in even_boundaries(mass, MOST_CODES - 1 - taken):
        keep[k] = True
    kept = np.nonzero(keep)[0]
    coarse = np.ones(len(kept) + 2, np.int32)
    coarse[0] = 0
    for k in range(len(kept)):
        coarse[k + 2] = coarse[k + 1] + opens[kept[k]]
    summed, bin = np.zeros((len(few) + 2, counts.shape[1])), 0
    for k in range(len(counts)):
        bin += k == 1 or (k > 1 and opens[k - 1])
        for c in range(counts.shape[1]):
            summed[bin, c] += counts[k, c]
    return kept, coarse, summed


def _by_class(codes: Array, size: int, sample: Labelled) -> Array:
    classes = len(sample.labels)
    counts = np.bincount(codes * classes + sample.truth, sample.weights, size * classes)
    return counts.reshape(size, classes)


def _buckets_for(column: Coded, most: int) -> int:
    """Four for each level that Chao's estimate expects; none if the sample covers most rows."""
    counts = column.counts()
    once, twice = np.count_nonzero(counts == 1), np.count_nonzero(counts == 2)
    levels = np.count_nonzero(counts) + once**2 / (2 * twice + 2)
    return int(min(4 * levels, most, MOST_BUCKETS)) if once > 0.05 * len(column) else 0


def _most_levels(classes: int, columns: int) -> int:
    return max(_LEVEL_CELLS // (classes * columns + 1), MOST_CODES)


def extended(coding: Coding, sample: Labelled) -> Coding:
    """The coding with the sample's new levels after the known ones."""
    most, levels = _most_levels(len(sample.labels), len(coding.nominal)), []
    for v, column in enumerate(coding.nominal):
        cells = spelled(sample.batch.coded(column))
        frequent = [str(cells.levels[code - 1]) for code in _frequent_levels(cells, most).tolist()]
        found = zip(frequent, coding.coder.find(v, frequent, unseen=0), strict=True)
        new = tuple(level for level, code in found if not code)
        levels.append(coding.levels[v] + new[: max(most - len(coding.levels[v]), 0)])
    return replace(coding, levels=tuple(levels))


def _frequent_levels(column: Coded, most: int) -> Array:
    """The codes worth keeping, by frequency and then by first appearance, whatever their names."""
    rows = np.bincount(column.codes, minlength=len(column.levels) + 1)
    first = np.zeros(len(rows), int)
    first[column.codes[::-1]] = np.arange(len(column))
    rows[0] = 0
    order = np.lexsort((-first, -rows))[: np.count_nonzero(rows)]
    return order if len(order) < MOST_CODES - 1 else order[rows[order] > 1][:most]


def _levels(sample: Labelled, column: Coded, most: int) -> Variable:
    kept = _frequent_levels(column, most)
    codes = np.full(len(column.levels) + 1, OTHER)
    codes[0], codes[kept] = 0, np.arange(len(kept)) + 2
    counts = _by_class(codes[column.codes], len(kept) + 2, sample)
    return Variable(tuple(str(column.levels[code - 1]) for code in kept.tolist()), counts)
