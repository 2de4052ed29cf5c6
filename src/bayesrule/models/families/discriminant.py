"""One multivariate normal density for each class: `lda` shares a covariance, `qda` does not."""

from functools import cached_property

import numpy as np

from bayesrule.base import limits
from bayesrule.base.blas import serial_blas
from bayesrule.base.types import Array
from bayesrule.base.value import ratio, require
from bayesrule.data.batch import Batch, Positions
from bayesrule.decision.bayes import by_class
from bayesrule.models.families.gaussian import NormalEstimates
from bayesrule.models.family import Constants, Family, Likelihood
from bayesrule.models.novelty import Flags
from bayesrule.stats.normal import (
    fill_gaps,
    linear_scores,
    squared_distances,
    standardize,
    whitening,
)
from bayesrule.stats.normal_evidence import NormalEvidence
from bayesrule.stats.scatter import Scatter
from bayesrule.stats.summary import Labelled


class Discriminant(Family, frozen=True):
    shared: bool

    def summarize(self, rows: Labelled) -> Scatter:
        limits.require_within(
            len(rows.labels) * len(self.columns) ** 2,
            limits.TABLE_CELLS // 4,
            "covariances to learn (classes times columns squared)",
            "Use the auto or the naive model.",
        )
        with serial_blas():
            return Scatter.of(rows.batch.numbers(self.columns), *rows.targets)

    def estimate(self, statistic: Scatter, class_weight: Array, constants: Constants) -> Likelihood:
        with serial_blas():
            return DiscriminantLikelihood(
                self.columns, statistic, class_weight, self.shared, constants
            )


class DiscriminantLikelihood(Likelihood):
    """ln p(x | c) = -(d' A d + ln det S) / 2, where d = x - mean and A is the inverse of S.

    Missing cells are integrated out. All is in units of each column's standard deviation.
    """

    def __init__(
        self,
        columns: Positions,
        scatter: Scatter,
        class_weight: Array,
        shared: bool,
        constants: Constants,
    ) -> None:
        require(scatter.products.shape[1] == len(columns), "Columns and co-moments")
        moments = scatter.moments()
        self.columns, self.shared = columns, shared
        self.normal = normal = NormalEstimates(moments, constants.reach)
        self.scale = normal.informative / normal.deviation
        self.means = (normal.mean - normal.centre) * self.scale
        products = scatter.products * np.outer(self.scale, self.scale)
        if shared:
            covariance = ratio(products.sum(axis=0), scatter.weight.sum(axis=0))
            within = covariance.diagonal()
            variance = np.where(within > 0, within, 1 / (class_weight.sum() + 1))
            covariances = constants.shrink(covariance, variance, class_weight.sum())[None]
        else:
            variances = np.where(normal.informative, normal.variance * self.scale**2, 1)
            estimates = zip(ratio(products, scatter.weight), variances, class_weight, strict=True)
            covariances = np.array([constants.shrink(*estimate) for estimate in estimates])
        rows = class_weight.sum() if shared else class_weight.min()
        self.covariances = covariances
        self.shrunk = len(columns) > 1 and bool(rows < constants.ample_rows * len(columns))
        self.precisions = np.linalg.inv(covariances)
        self.log_dets = np.linalg.slogdet(covariances)[1]
        if shared:  # The square of x is then the same for every class, and what is left is linear.
            slopes = self.means @ self.precisions[0]
            self.form = np.column_stack([slopes, -(slopes * self.means).sum(axis=1) / 2])
        else:
            self.form = whitening(self.means, covariances)

    def _standardize(self, values: Array) -> Array:
        return standardize(values, self.normal.centre, self.scale, self.normal.reach)

    def add(self, batch: Batch, total: Array) -> None:
        values, normal = np.ascontiguousarray(batch.numbers(self.columns)), self.normal
        with serial_blas():
            if self.shared:
                logs = linear_scores(values, normal.centre, self.scale, normal.reach, self.form)
            else:
                logs = (
                    squared_distances(self._standardize(values), self.form) + self.log_dets[:, None]
                )
                logs /= -2
            if (gaps := np.isnan(logs[0])).any():
                logs[:, gaps] = self._marginal(self._standardize(values[gaps])[:, :-1])
        total += logs.T

    def _marginal(self, scores: Array) -> Array:
        """Classes x rows, over each row's present cells."""
        logs = np.empty((len(self.means), len(scores)))
        for c, mean in enumerate(self.means):
            own = 0 if self.shared else c
            distance = np.where(self.normal.informative, scores - mean, 0)
            log_det = self.log_dets[own] + fill_gaps(distance, self.precisions[own])
            logs[c] = (
                np.einsum("ij,ij->i", distance @ self.precisions[own], distance) + log_det
            ) / -2
        return logs

    @cached_property
    def _evidence(self) -> NormalEvidence:
        return NormalEvidence(self.means, np.linalg.inv(self.precisions))

    def attribute(self, batch: Batch, evidence: Array) -> None:
        scores = self._standardize(batch.numbers(self.columns))[:, :-1]
        self.add(batch, total := by_class(len(batch), len(self.means)))
        with serial_blas():
            values = np.where(self.normal.informative, scores, np.nan)
            evidence[:, list(self.columns)] += self._evidence.split(values, total)

    def flag(self, batch: Batch, flags: Flags) -> None:
        self.normal.flag(batch, self.columns, flags)
