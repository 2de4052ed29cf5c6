"""Univariate screening of a sample: each column's bins or levels, and how informative it is."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from bayesrule.base.chance import SAMPLING, uniform
from bayesrule.base.threads import blocks, in_parallel
from bayesrule.base.types import Array
from bayesrule.data.batch import Coded
from bayesrule.models.ensemble.discretizer import (
    MOST_BUCKETS,
    MOST_CODES,
    OTHER,
    Discretizer,
    Encoded,
)
from bayesrule.stats.cuts import cuts_at, fine_counts, nested_bins
from bayesrule.stats.dependence import information
from bayesrule.stats.levels import with_text_levels
from bayesrule.stats.summary import Labelled

_QUANTILES = 8
_FINE_CELLS = 2**14
_LEVEL_CELLS = 2**22
_MOST_SELECTED = 128


@dataclass(frozen=True, eq=False)
class VariableSummary:
    """known: its cuts or levels. counts: its levels or coarse bins x classes.

    coarse: for each code of a number, its bin by a few quantiles.
    trimmed: a number's least, median and greatest value, without outliers.
    """

    known: Array | tuple[str, ...]
    counts: Array
    coarse: Array | None = None
    trimmed: tuple[float, float, float] = (0, 0, 0)


@dataclass(frozen=True, eq=False)
class Screening:
    """ranked: the variables, the most informative first. selected: those with their own terms."""

    sample: Labelled
    discretizer: Discretizer
    rows: Encoded
    variables: list[VariableSummary]
    ranked: Array
    selected: Array


def screen(
    sample: Labelled, numeric: tuple[int, ...], nominal: tuple[int, ...], sampled: bool
) -> Screening:
    """`sampled` says that the table has more rows than the sample."""
    batch, classes = sample.batch, len(sample.labels)
    groups = [numeric[part] for part in blocks(len(numeric), 2**17 // len(batch))]
    numbers = [v for found in in_parallel(lambda g: _numbers(sample, g), groups) for v in found]
    most = _most_levels(classes, len(nominal))
    categorical = [
        _levels(sample, with_text_levels(batch.coded(column)), most) for column in nominal
    ]
    buckets = {j: _buckets_for(batch.coded(j), most) for j in nominal if sampled}
    hashed = tuple((column, count) for column, count in buckets.items() if count)
    low, median, high = np.array([v.trimmed for v in numbers]).reshape(-1, 3).T
    margin = (high - low) / 10
    limits = np.array([3 * low - 2 * median - margin, 3 * high - 2 * median + margin])
    discretizer = Discretizer(
        numeric,
        tuple(np.asarray(v.known) for v in numbers),
        limits,
        nominal,
        tuple(tuple(v.known) for v in categorical),
        hashed,
    )
    rows, variables = discretizer.encode(batch), numbers + categorical
    for v in range(len(variables), len(discretizer.sizes)):
        variables.append(
            VariableSummary((), _by_class(rows.codes[:, v], discretizer.sizes[v], sample))
        )
    gains = np.array([information(v.counts[:, :, None]) for v in variables]).reshape(-1, 2)
    # The G statistic's z-scores. Ties are broken by the data, never by the columns' order.
    z_scores = (2 * gains[:, 0] - gains[:, 1]) / np.sqrt(2 * np.maximum(gains[:, 1], 1))
    signature = uniform(batch.ids[:200], SAMPLING) @ rows.codes[:200]
    ranked = np.lexsort((signature.round(6), -z_scores.round(6)))
    ranked = ranked[[np.count_nonzero(variables[v].counts.any(axis=1)) > 1 for v in ranked]]
    selected = ranked
    if (
        len(ranked) > _MOST_SELECTED
    ):  # The best of many noise columns would look good on these rows.
        selected = ranked[z_scores[ranked] > 2 + np.log(len(ranked))][:_MOST_SELECTED]
    return Screening(sample, discretizer, rows, variables, ranked, selected)


def _numbers(sample: Labelled, columns: Sequence[int]) -> list[VariableSummary]:
    values = np.array(sample.batch.numbers(columns).T, float, order="C")
    finest = min(max(_FINE_CELLS // len(sample.labels), MOST_CODES), 512)
    found = []
    for column, order in zip(values, values.argsort(axis=1), strict=True):
        distinct, fine, counts, trimmed = fine_counts(column, order, *sample.targets, finest)
        kept, coarse, counts = nested_bins(counts, _QUANTILES, MOST_CODES)
        found.append(VariableSummary(cuts_at(distinct, fine[kept - 1]), counts, coarse, trimmed))
    return found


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


def with_new_levels(discretizer: Discretizer, sample: Labelled) -> Discretizer:
    """The discretizer with the sample's new levels after the known ones."""
    most, levels = _most_levels(len(sample.labels), len(discretizer.nominal)), []
    for v, column in enumerate(discretizer.nominal):
        cells = with_text_levels(sample.batch.coded(column))
        frequent = [str(cells.levels[code - 1]) for code in _frequent_levels(cells, most).tolist()]
        found = zip(frequent, discretizer.encoder.find(v, frequent, unseen=0), strict=True)
        new = tuple(level for level, code in found if not code)
        levels.append(discretizer.levels[v] + new[: max(most - len(discretizer.levels[v]), 0)])
    return replace(discretizer, levels=tuple(levels))


def _frequent_levels(column: Coded, most: int) -> Array:
    """The codes worth keeping, by frequency and then by first appearance, whatever their names."""
    rows = np.bincount(column.codes, minlength=len(column.levels) + 1)
    first = np.zeros(len(rows), int)
    first[column.codes[::-1]] = np.arange(len(column))
    rows[0] = 0
    order = np.lexsort((-first, -rows))[: np.count_nonzero(rows)]
    return order if len(order) < MOST_CODES - 1 else order[rows[order] > 1][:most]


def _levels(sample: Labelled, column: Coded, most: int) -> VariableSummary:
    kept = _frequent_levels(column, most)
    codes = np.full(len(column.levels) + 1, OTHER)
    codes[0], codes[kept] = 0, np.arange(len(kept)) + 2
    counts = _by_class(codes[column.codes], len(kept) + 2, sample)
    return VariableSummary(tuple(str(column.levels[code - 1]) for code in kept.tolist()), counts)
