"""Discriminant analysis with Student-t tails, over the numeric columns together.

One term gives the classes a pooled covariance, as LDA does. The other gives each its own, shrunk
toward the pooled one, as regularised QDA does.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from bayesrule.base.kernel import kernel
from bayesrule.base.types import Array
from bayesrule.base.value import ratio, require
from bayesrule.models.ensemble.base_learner import BaseLearner, FittedBaseLearner
from bayesrule.models.ensemble.discretizer import Discretizer, Encoded
from bayesrule.models.ensemble.screening import Screening
from bayesrule.stats.normal import fill_gaps, shrink_covariance, squared_distances, whitening
from bayesrule.stats.normal_evidence import NormalEvidence, log_kernel
from bayesrule.stats.scatter import Scatter
from bayesrule.stats.summary import Labelled

_CELLS = 3_000_000


class StudentT(BaseLearner, frozen=True):
    """trimmed: (low, median, high) x variables. Values are clipped to it.

    regression: the mean, then the precision matrix, by which a gap takes its linear prediction from
        the row's other values. Without it, a gap takes the median.
    ridge, pooling: pseudo-counts for each column. The first shrinks the pooled covariance toward
    its diagonal, and the second shrinks each class's toward the pooled one.
    """

    variables: Array
    trimmed: Array
    regression: Array | None = None
    degrees_of_freedom: float = 10.0
    ridge: float = 0.1
    pooling: float = 1.0

    @property
    def term_groups(self) -> list[int]:
        return [0, 1]

    def check(self, discretizer: Discretizer) -> None:
        inside = (self.variables >= 0) & (self.variables < len(discretizer.numeric))
        require(inside.all() and self.trimmed.shape == (3, *inside.shape), "The discriminant")
        require(min(self.degrees_of_freedom, self.ridge, self.pooling) > 0, "The discriminant")
        shape = (len(inside) + 1, len(inside))
        require(self.regression is None or self.regression.shape == shape, "The discriminant")

    def log_density(self, squares: Array, width: Array | None = None) -> Array:
        """Of squared Mahalanobis distances, without the normalising constant."""
        dimensions = len(self.variables) if width is None else width
        return log_kernel(squares, dimensions, self.degrees_of_freedom)

    def features(self, rows: Encoded) -> Array:
        """The standardized values, with the gaps filled."""
        if self.regression is None:
            return standardize_trimmed(rows.numbers, self.variables, self.trimmed, 0.0)
        values = standardize_trimmed(rows.numbers, self.variables, self.trimmed, np.nan)
        lacking = np.flatnonzero(np.isnan(values.sum(axis=1)))
        distance = values[lacking, :-1] - self.regression[0]
        fill_gaps(distance, self.regression[1:])
        values[lacking, :-1] = distance + self.regression[0]
        return values

    def with_gaps(self, rows: Encoded) -> Array:
        """The standardized values, with NaN where they are missing."""
        return standardize_trimmed(rows.numbers, self.variables, self.trimmed, np.nan)[:, :-1]

    def moments(self, statistic: Scatter, class_weight: Array) -> tuple[Array, Array]:
        """Each class's mean and precision matrix, in standardized units."""
        parameters = _Parameters.of(self, statistic, class_weight)
        return parameters.means, _precision(parameters.whiten)

    def summarize(self, features: Array, rows: Labelled) -> Scatter:
        return Scatter.of(features[:, :-1], *rows.targets)

    def held_out_terms(
        self, statistic: Scatter, class_weight: Array, features: Array, rows: Labelled, out: Array
    ) -> None:
        """Taking out one row is a rank-one downdate, by the Sherman-Morrison formula."""
        parameters = _Parameters.of(self, statistic, class_weight)
        truth = rows.truth
        w = rows.weights
        own, width = (truth, np.arange(len(truth))), len(self.variables)
        # Without the row, the mean of its class is this many times as far from it.
        mean_shift = ratio(class_weight[truth], np.maximum(class_weight[truth] - w, 0))

        shared = parameters.shared_distances(features)
        leverage = mean_shift * w / (class_weight.sum() + parameters.ridge)
        own_distance = shared[own]
        centres = np.c_[parameters.means, np.ones(len(class_weight))]
        between_means = parameters.shared_distances(centres)
        determinant_ratio = np.maximum(1 - leverage * own_distance, 1e-6)
        shared += (
            leverage
            / determinant_ratio
            * ((own_distance + shared - between_means[:, truth]) / 2) ** 2
        )
        shared[own] = mean_shift**2 * own_distance / determinant_ratio
        out[0] = self.log_density(shared)

        # The row leaves its own class's covariance, and through the pooled one every other's.
        separate = squared_distances(features, parameters.whiten)
        rows_in = class_weight + parameters.pooling
        offsets = np.c_[features[:, :-1] - parameters.means[truth], np.zeros(len(truth))]
        deviation = squared_distances(offsets, parameters.whiten)
        between_means = squared_distances(centres, parameters.whiten)[:, truth]
        downdate = parameters.pooling * leverage / rows_in[:, None]
        downdate[own] += mean_shift * w / rows_in[truth]
        determinant_ratio = np.maximum(1 - downdate * deviation, 1e-6)
        separate += downdate / determinant_ratio * ((deviation + separate - between_means) / 2) ** 2
        kept = np.maximum(1 - w / rows_in[truth], 1e-6)
        separate[own] = mean_shift**2 * kept * deviation[own] / determinant_ratio[own]
        log_dets = parameters.log_dets[:, None] + np.log(determinant_ratio)
        log_dets[own] -= width * np.log(kept)
        out[1] = self.log_density(separate) - log_dets / 2

    def estimate(
        self, statistic: Scatter, class_weight: Array, coefficients: Array, discretizer: Discretizer
    ) -> FittedBaseLearner:
        require(statistic.products.shape[1] == len(self.variables), "Columns and co-moments")
        return _FittedStudentT(
            self,
            _Parameters.of(self, statistic, class_weight),
            coefficients,
            discretizer.columns[self.variables],
        )


@dataclass(frozen=True, eq=False)
class _Parameters:
    """shared, whiten: whitening matrices, pooled and by class. ridge, pooling: in rows."""

    means: Array
    shared: Array
    whiten: Array
    log_dets: Array
    ridge: float
    pooling: float

    @classmethod
    def of(cls, learner: StudentT, scatter: Scatter, class_weight: Array) -> _Parameters:
        means, within = scatter.mean[:, :, 0], scatter.products.sum(axis=0)
        width, rows = means.shape[1], class_weight.sum()
        ridge, pooling = learner.ridge * width, learner.pooling * width
        means = np.where(class_weight[:, None] > 0, means, class_weight @ means / rows)
        overall = within.diagonal() + class_weight @ (means - class_weight @ means / rows) ** 2
        shared = (within + ridge * np.diag(overall / rows + 1e-9)) / (rows + ridge)
        whiten = whitening(
            means, (scatter.products + pooling * shared) / (class_weight + pooling)[:, None, None]
        )
        log_dets = -2 * np.log(whiten.diagonal(axis1=1, axis2=2)).sum(axis=1)
        common = whitening(np.zeros((1, width)), shared[None])[0]
        return cls(means, common, whiten, log_dets - log_dets.mean(), ridge, pooling)

    def shared_distances(self, scores: Array) -> Array:
        white, centres = self.shared @ scores.T, self.means @ self.shared[:, :-1].T
        squares = np.einsum("ji,ji->i", white, white) + (centres**2).sum(axis=1)[:, None]
        distances: Array = np.maximum(squares - 2 * centres @ white, 0)
        return distances


@dataclass(frozen=True, eq=False)
class _FittedStudentT(FittedBaseLearner):
    learner: StudentT
    parameters: _Parameters
    coefficients: Array
    columns: Array

    def _terms(self, rows: Encoded) -> Iterator[tuple[int, Array]]:
        """Each term that has a coefficient, times that: rows x classes."""
        scores, log_density = self.learner.features(rows), self.learner.log_density
        if self.coefficients[0]:
            yield 0, self.coefficients[0] * log_density(self.parameters.shared_distances(scores)).T
        if self.coefficients[1]:
            logs = log_density(squared_distances(scores, self.parameters.whiten)).T
            yield 1, self.coefficients[1] * (logs - self.parameters.log_dets / 2)

    def add(self, rows: Encoded, total: Array) -> None:
        for _, term in self._terms(rows):
            total += term

    def add_marginal(self, rows: Encoded, unknown: Array, total: Array) -> None:
        """The marginal of a Student-t is a Student-t, with the same degrees of freedom."""
        values, parameters = self.learner.with_gaps(rows), self.parameters
        present, pooled = (values == values).sum(axis=1), _precision(parameters.shared)
        for c, mean in enumerate(parameters.means):
            precisions = pooled, _precision(parameters.whiten[c])
            for coefficient, precision in zip(self.coefficients, precisions, strict=True):
                distance = values - mean
                log_det = fill_gaps(distance, precision) - np.linalg.slogdet(precision)[1]
                squares = np.einsum("ij,ij->i", distance @ precision, distance)
                total[:, c] += coefficient * (
                    self.learner.log_density(squares, present) - log_det / 2
                )

    @cached_property
    def _evidence(self) -> list[NormalEvidence]:
        parameters, freedom = self.parameters, self.learner.degrees_of_freedom
        whitenings = parameters.shared[None], parameters.whiten
        return [
            NormalEvidence(parameters.means, np.linalg.inv(_precision(w)), freedom)
            for w in whitenings
        ]

    @cached_property
    def _places(self) -> Array | slice:
        """Its columns, as a slice if they lie together, which NumPy adds to far faster."""
        together = (np.diff(self.columns) == 1).all()
        return slice(self.columns[0], self.columns[-1] + 1) if together else self.columns

    def attribute(self, rows: Encoded, evidence: Array) -> None:
        values = self.learner.with_gaps(rows)
        for k, term in self._terms(rows):
            own = self.coefficients[k]
            evidence[:, self._places] += own * self._evidence[k].split(values, term / own)


def _precision(whiten: Array) -> Array:
    precision: Array = whiten[..., :-1].swapaxes(-1, -2) @ whiten[..., :-1]
    return precision


@kernel
def standardize_trimmed(numbers: Array, variables: Array, trimmed: Array, gap: float) -> Array:
    """Each value from the median, in units of its trimmed range; then a column of ones."""
    scores, scale = np.ones((len(numbers), len(variables) + 1)), np.empty(len(variables))
    for j in range(len(variables)):
        scale[j] = 1 / (trimmed[2, j] - trimmed[0, j])
    for i in range(len(numbers)):
        for j in range(len(variables)):
            x = numbers[i, np.uint64(variables[j])]
            clipped = min(max(x, trimmed[0, j]), trimmed[2, j])
            scores[i, j] = (clipped - trimmed[1, j]) * scale[j] if x == x else gap
    return scores


def plan_student_t(screening: Screening) -> StudentT | None:
    trimmed = np.array([variable.trimmed for variable in screening.variables]).reshape(-1, 3)
    spread = screening.selected[(trimmed[:, 2] > trimmed[:, 0])[screening.selected]]
    chosen = np.sort(spread[: int((_CELLS / len(screening.sample.labels)) ** 0.5)])
    if not len(chosen):
        return None
    learner = StudentT(chosen, trimmed[chosen].T.copy())
    if screening.rows.codes[:, chosen].all():
        return learner
    values, weights = learner.with_gaps(screening.rows), screening.sample.weights
    scatter = Scatter.of(values, np.zeros(len(values), np.int32), weights, 1)
    covariance, present = ratio(scatter.products, scatter.weight)[0], np.median(scatter.weight)
    # Each entry comes from other rows, so the covariance is shrunk as if the rows were few.
    usable = shrink_covariance(covariance, covariance.diagonal() + 1e-6, present, np.inf, 0.02)
    return replace(learner, regression=np.vstack([scatter.moments().mean, np.linalg.inv(usable)]))
