"""Likelihoods by counting each class's training points near a row."""

from typing import Any, cast

import numpy as np

from bayesrule.base.blas import serial_blas
from bayesrule.base.threads import each_block
from bayesrule.base.types import Array
from bayesrule.base.value import require
from bayesrule.data.batch import Batch
from bayesrule.decision.bayes import log
from bayesrule.models.families.gaussian import Spread
from bayesrule.models.family import Family, Likelihood, Step, settle
from bayesrule.stats.moments import HUGE, Moments
from bayesrule.stats.nearest import Exhaustive
from bayesrule.stats.normal import fill_gaps, shrunk, standardize
from bayesrule.stats.points import Points
from bayesrule.stats.summary import Labelled

_BORROWED = 0.5


class Neighbors(Family, tag="neighbors", frozen=True):
    """Counts the `k` nearest points, or with a `radius` those within it, in the columns' units."""

    k: int
    radius: float | None

    def summarize(self, rows: Labelled) -> Points:
        kept = rows.weights > 0
        values = rows.batch.numbers(self.columns)[kept].astype(float)
        values[~(np.abs(values) < HUGE)] = HUGE  # JSON has no NaN.
        return Points(values, rows.truth[kept], rows.weights[kept], len(rows.labels))

    def estimate(self, statistic: Points, weight: Array) -> Likelihood:
        require(statistic.values.shape[1] == len(self.columns) and self.k > 0, "Columns and points")
        return Neighborhoods(self, statistic, weight)


class Neighborhoods(Likelihood):
    """p(x | c) is the share of the class's points that lie near x.

    A class with no point near x counts half a point times its share of the training rows, so that
    costs can still favour it. A missing cell takes the value that the row's other cells predict.
    """

    def __init__(self, family: Neighbors, points: Points, weight: Array) -> None:
        from scipy.spatial import KDTree

        self.family, self.points, self.weight = family, points, weight
        values = np.where(points.values < HUGE, points.values, np.nan)
        everyone = np.zeros(len(points.truth), np.int32)
        self.spread = spread = Spread(Moments.of(values, everyone, points.weights, 1))
        self.scale = spread.useful / spread.deviation
        known = np.nan_to_num(self._scores(values)) * np.sqrt(points.weights)[:, None]
        covariance = known.T @ known / weight.sum()
        self.precision = np.linalg.inv(shrunk(covariance, np.ones(len(covariance)), weight.sum()))
        spreads, self.axes = np.linalg.eigh(covariance)  # A tree cuts best along these axes.
        places = self._places(self._scores(values))
        # A tree prunes only while the points far outnumber the corners of the space that they fill.
        dimensions = spreads.sum() ** 2 / max((spreads**2).sum(), 1e-300)
        prunes = family.radius or dimensions < max(np.log2(len(places)) - 9, 5)
        self.search = KDTree(places, 32, balanced_tree=False) if prunes else Exhaustive(places)

    def _scores(self, values: Array) -> Array:
        return standardize(values, self.spread.centre, self.scale)[:, :-1]

    def _places(self, scores: Array) -> Array:
        fill_gaps(scores, self.precision)
        places: Array = scores * self.spread.deviation if self.family.radius else scores @ self.axes
        return places

    def _nearest(self, places: Array, k: int) -> Array:
        if isinstance(self.search, Exhaustive):
            return self.search.nearest(places, k)
        found: Array = self.search.query(places, range(1, k + 1))[1]
        return found

    def _counts(self, places: Array) -> Array:
        """The weight of each class's points near each place: rows x classes."""
        points, k, classes = self.points, self.family.k, len(self.weight)
        if self.family.radius:
            lists = cast(Any, self.search).query_ball_point(places, self.family.radius * (1 + 1e-9))
            found = np.concatenate([*lists, []]).astype(int)
            rows = np.repeat(np.arange(len(places)), [len(near) for near in lists])
            taken = points.weights[found]
        else:
            found = self._nearest(places, min(k, len(points.truth)))
            rows, weights = np.arange(len(places))[:, None], points.weights[found]
            taken = (k - (weights.cumsum(axis=1) - weights)).clip(0, weights)
        cells = (rows * classes + points.truth[found]).ravel()
        return np.bincount(cells, taken.ravel(), len(places) * classes).reshape(-1, classes)

    def _logs(self, scores: Array) -> Array:
        informed = (~np.isnan(scores) & self.spread.useful).any(axis=1, keepdims=True)
        places, counts = self._places(scores), np.empty((len(scores), len(self.weight)))
        # Rows that lie together search the same branches of the tree, which then stay in cache.
        order = np.lexsort(np.floor(places[:, -4:].T * 2))

        def work(rows: slice) -> None:
            counts[order[rows]] = self._counts(places[order[rows]])

        with serial_blas():
            each_block(work, len(places), 1024)
        point = min(self.points.weights.min(), 1)
        counts = np.where(counts > 0, counts, _BORROWED * point * self.weight / self.weight.sum())
        return np.where(informed, log(counts / self.weight), 0)

    def add(self, batch: Batch, total: Array) -> None:
        total += self._logs(self._scores(batch.numbers(self.family.columns)))

    def share(self, batch: Batch, evidence: Array) -> None:
        """A column's evidence is what is lost without it, plus an even part of the rest."""
        scores = self._scores(batch.numbers(self.family.columns))
        whole, each = self._logs(scores.copy()), np.eye(scores.shape[1], dtype=bool)
        parts = np.stack([whole - self._logs(np.where(j, np.nan, scores)) for j in each], axis=1)
        present = ~np.isnan(scores) & self.spread.useful
        evidence[:, list(self.family.columns)] += settle(self, batch, parts, present)

    def flag(self, batch: Batch, flags: Array) -> None:
        self.spread.flag(batch.numbers(self.family.columns), flags)

    def steps(self, row: Batch) -> list[Step]:
        counts = self._counts(self._places(self._scores(row.numbers(self.family.columns))))[0]
        working = [
            f"{k:g} of {n:g} points are near" for k, n in zip(counts, self.weight, strict=True)
        ]
        return [Step(None, working, counts / self.weight)]
