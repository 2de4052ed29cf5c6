"""Likelihoods by counting each class's training points near a row."""

from typing import Any, cast

import numpy as np

from bayesrule.base.blas import serial_blas
from bayesrule.base.threads import each_block
from bayesrule.base.types import Array
from bayesrule.base.value import require
from bayesrule.data.batch import Batch
from bayesrule.decision.bayes import log
from bayesrule.models.families.gaussian import NormalEstimates
from bayesrule.models.family import Constants, Family, Likelihood, Step, distribute_remainder
from bayesrule.models.novelty import Flags
from bayesrule.stats.moments import HUGE, Moments
from bayesrule.stats.nearest import BruteForceSearch
from bayesrule.stats.normal import fill_gaps, standardize
from bayesrule.stats.points import Points
from bayesrule.stats.summary import Labelled


class Neighbors(Family, frozen=True):
    """Counts the `k` nearest points, or with a `radius` those within it, in the columns' units."""

    k: int
    radius: float | None

    def summarize(self, rows: Labelled) -> Points:
        kept = rows.weights > 0
        values = rows.batch.numbers(self.columns)[kept].astype(float)
        values[~(np.abs(values) < HUGE)] = HUGE  # JSON has no NaN.
        return Points(values, rows.truth[kept], rows.weights[kept], len(rows.labels))

    def estimate(self, statistic: Points, class_weight: Array, constants: Constants) -> Likelihood:
        require(statistic.values.shape[1] == len(self.columns) and self.k > 0, "Columns and points")
        return NeighborLikelihood(self, statistic, class_weight, constants)


class NeighborLikelihood(Likelihood):
    """p(x | c) is the share of the class's points that lie near x.

    A class with no point near x gets a pseudo-count times its share of the training rows, so that
    costs can still favour it. A missing cell takes the value that the row's other cells predict.
    """

    def __init__(
        self, family: Neighbors, points: Points, class_weight: Array, constants: Constants
    ) -> None:
        from scipy.spatial import KDTree

        self.family, self.points, self.class_weight = family, points, class_weight
        self.pseudo_count = constants.neighbor_pseudo_count * min(points.weights.min(), 1)
        values = np.where(points.values < HUGE, points.values, np.nan)
        everyone = np.zeros(len(points.truth), np.int32)
        self.normal = normal = NormalEstimates(
            Moments.of(values, everyone, points.weights, 1), constants.reach
        )
        self.scale = normal.informative / normal.deviation
        known = np.nan_to_num(self._standardize(values)) * np.sqrt(points.weights)[:, None]
        covariance = known.T @ known / class_weight.sum()
        self.precision = np.linalg.inv(
            constants.shrink(covariance, np.ones(len(covariance)), class_weight.sum())
        )
        eigenvalues, self.axes = np.linalg.eigh(covariance)  # A tree cuts best along these axes.
        places = self._coordinates(self._standardize(values))
        # A tree prunes only while the points far outnumber the corners of the space that they fill.
        dimensions = eigenvalues.sum() ** 2 / max((eigenvalues**2).sum(), 1e-300)
        prunes = family.radius or dimensions < max(np.log2(len(places)) - 9, 5)
        self.search = (
            KDTree(places, 32, balanced_tree=False) if prunes else BruteForceSearch(places)
        )

    def _standardize(self, values: Array) -> Array:
        return standardize(values, self.normal.centre, self.scale, self.normal.reach)[:, :-1]

    def _coordinates(self, scores: Array) -> Array:
        fill_gaps(scores, self.precision)
        places: Array = scores * self.normal.deviation if self.family.radius else scores @ self.axes
        return places

    def _nearest(self, places: Array, k: int) -> Array:
        if isinstance(self.search, BruteForceSearch):
            return self.search.nearest(places, k)
        found: Array = self.search.query(places, range(1, k + 1))[1]
        return found

    def _counts(self, places: Array) -> Array:
        """The weight of each class's points near each place: rows x classes."""
        points, k, classes = self.points, self.family.k, len(self.class_weight)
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
        informed = (~np.isnan(scores) & self.normal.informative).any(axis=1, keepdims=True)
        places, counts = self._coordinates(scores), np.empty((len(scores), len(self.class_weight)))
        # Rows that lie together search the same branches of the tree, which then stay in cache.
        order = np.lexsort(np.floor(places[:, -4:].T * 2))

        def work(rows: slice) -> None:
            counts[order[rows]] = self._counts(places[order[rows]])

        with serial_blas():
            each_block(work, len(places), 1024)
        counts = np.where(
            counts > 0, counts, self.pseudo_count * self.class_weight / self.class_weight.sum()
        )
        return np.where(informed, log(counts / self.class_weight), 0)

    def add(self, batch: Batch, total: Array) -> None:
        total += self._logs(self._standardize(batch.numbers(self.family.columns)))

    def attribute(self, batch: Batch, evidence: Array) -> None:
        """A column's evidence is what is lost without it, plus an even part of the rest."""
        scores = self._standardize(batch.numbers(self.family.columns))
        whole, each = self._logs(scores.copy()), np.eye(scores.shape[1], dtype=bool)
        parts = np.stack([whole - self._logs(np.where(j, np.nan, scores)) for j in each], axis=1)
        present = ~np.isnan(scores) & self.normal.informative
        evidence[:, list(self.family.columns)] += distribute_remainder(self, batch, parts, present)

    def flag(self, batch: Batch, flags: Flags) -> None:
        self.normal.flag(batch, self.family.columns, flags)

    def steps(self, row: Batch) -> list[Step]:
        counts = self._counts(
            self._coordinates(self._standardize(row.numbers(self.family.columns)))
        )[0]
        working = [
            f"{k:g} of {n:g} points are near"
            for k, n in zip(counts, self.class_weight, strict=True)
        ]
        return [Step(None, working, counts / self.class_weight)]
