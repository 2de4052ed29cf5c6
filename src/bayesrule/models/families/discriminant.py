"""One multivariate normal density for each class: `lda` shares a covariance, `qda` does not."""

import numpy as np

from bayesrule.base import limits
from bayesrule.base.blas import serial_blas
from bayesrule.base.types import Array
from bayesrule.base.value import ratio, require
from bayesrule.data.batch import Batch, Positions
from bayesrule.models.families.gaussian import Spread
from bayesrule.models.family import Family, Likelihood, settle
from bayesrule.stats.normal import (
    fill_gaps,
    linear_scores,
    shrunk,
    squared_distances,
    standardize,
    whitening,
)
from bayesrule.stats.scatter import Scatter
from bayesrule.stats.summary import Labelled


class Discriminant(Family, tag="discriminant", frozen=True):
    shared: bool

    def summarize(self, rows: Labelled) -> Scatter:
        limits.require_within(
            len(rows.labels) * len(self.columns) ** 2,
            limits.TABLE_CELLS // 4,
            "covariances to learn (classes times columns squared)",
            "Use the auto or the naive model.",
        )
        with serial_blas():
            return Scatter.of(rows.batch.numbers(self.columns), *rows.by_class)

    def estimate(self, statistic: Scatter, weight: Array) -> Likelihood:
        with serial_blas():
            return Ellipsoids(self.columns, statistic, weight, self.shared)


class Ellipsoids(Likelihood):
    """ln p(x | c) = -(d' A d + ln det S) / 2, where d = x - mean and A is the inverse of S.

    Missing cells are integrated out. All is in units of each column's standard deviation.
    """

    def __init__(self, columns: Positions, scatter: Scatter, weight: Array, shared: bool) -> None:
        require(scatter.products.shape[1] == len(columns), "Columns and co-moments")
        moments = scatter.moments()
        self.columns, self.shared = columns, shared
        self.spread = spread = Spread(moments)
        self.scale = spread.useful / spread.deviation
        self.means = (spread.mean - spread.centre) * self.scale
        products = scatter.products * np.outer(self.scale, self.scale)
        if shared:
            covariance = ratio(products.sum(axis=0), scatter.weight.sum(axis=0))
            within = covariance.diagonal()
            variance = np.where(within > 0, within, 1 / (weight.sum() + 1))
            covariances = shrunk(covariance, variance, weight.sum())[None]
        else:
            variances = np.where(spread.useful, spread.variance * self.scale**2, 1)
            estimates = zip(ratio(products, scatter.weight), variances, weight, strict=True)
            covariances = np.array([shrunk(*estimate) for estimate in estimates])
        self.precisions = np.linalg.inv(covariances)
        self.log_dets = np.linalg.slogdet(covariances)[1]
        self.log_variances = np.log(covariances.diagonal(axis1=1, axis2=2))
        if shared:  # The square of x is then the same for every class, and what is left is linear.
            slopes = self.means @ self.precisions[0]
            self.form = np.column_stack([slopes, -(slopes * self.means).sum(axis=1) / 2])
        else:
            self.form = whitening(self.means, covariances)

    def _scores(self, values: Array) -> Array:
        return standardize(values, self.spread.centre, self.scale)

    def add(self, batch: Batch, total: Array) -> None:
        values, spread = np.ascontiguousarray(batch.numbers(self.columns)), self.spread
        with serial_blas():
            if self.shared:
                logs = linear_scores(values, spread.centre, self.scale, self.form)
            else:
                logs = squared_distances(self._scores(values), self.form) + self.log_dets[:, None]
                logs /= -2
            if (gaps := np.isnan(logs[0])).any():
                logs[:, gaps] = self._by_column(self._scores(values[gaps])[:, :-1]).sum(axis=1).T
        total += logs.T

    def _by_column(self, scores: Array) -> Array:
        """Rows x columns x classes. The term of two columns is shared evenly between them."""
        parts = np.zeros((*scores.shape, len(self.means)))
        present = ~np.isnan(scores) & self.spread.useful
        even = ratio(present, present.sum(axis=1, keepdims=True))
        for c, mean in enumerate(self.means):
            own = 0 if self.shared else c
            distance = np.where(self.spread.useful, scores - mean, 0)
            log_det = self.log_dets[own] + fill_gaps(distance, self.precisions[own])
            alone = present * self.log_variances[own]
            together = (log_det - alone.sum(axis=1))[:, None] * even
            square = present * distance * (distance @ self.precisions[own])
            parts[:, :, c] = (square + alone + together) / -2
        return parts

    def share(self, batch: Batch, evidence: Array) -> None:
        scores = self._scores(batch.numbers(self.columns))[:, :-1]
        present = ~np.isnan(scores) & self.spread.useful
        evidence[:, list(self.columns)] += settle(self, batch, self._by_column(scores), present)

    def flag(self, batch: Batch, flags: Array) -> None:
        self.spread.flag(batch.numbers(self.columns), flags)
