"""Terms from the numeric columns together: each class as a cloud with Student-t tails.

One term gives the classes a shared covariance. The other gives each its own, shrunk toward that.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bayesrule.base.kernel import kernel
from bayesrule.base.types import Array
from bayesrule.base.value import ratio, require
from bayesrule.models.ensemble.coding import Coding, Rows
from bayesrule.models.ensemble.survey import Survey
from bayesrule.models.ensemble.terms import Terms, Weighed
from bayesrule.stats.normal import squared_distances, whitening
from bayesrule.stats.scatter import Scatter
from bayesrule.stats.summary import Labelled

FREEDOM = 10.0
"""The degrees of freedom of the tails."""
_RIDGE, _TOWARD = 0.1, 1.0
"""Imagined rows for each column: of uncorrelated columns, and of the shared covariance."""

_CELLS = 3_000_000


class Clouds(Terms, tag="clouds", frozen=True):
    """inner: 3 x variables. A value is clipped to the outer two; a gap takes the middle."""

    variables: Array
    inner: Array

    @property
    def families(self) -> list[int]:
        return [0, 1]

    def check(self, coding: Coding) -> None:
        inside = (self.variables >= 0) & (self.variables < len(coding.numeric))
        require(inside.all() and self.inner.shape == (3, *inside.shape), "The clouds")

    def read(self, rows: Rows) -> Array:
        return _scores(rows.numbers, self.variables, self.inner)

    def summarize(self, read: Array, rows: Labelled) -> Scatter:
        return Scatter.of(read[:, :-1], *rows.by_class)

    def leave_out(
        self, statistic: Scatter, weight: Array, read: Array, rows: Labelled, out: Array
    ) -> None:
        """Taking out one row changes a covariance by one rank, so no refit is needed."""
        shapes, truth, w = _Shapes.of(statistic, weight), rows.truth, rows.weights
        own, width = (truth, np.arange(len(truth))), len(self.variables)
        stretch = ratio(weight[truth], np.maximum(weight[truth] - w, 0))  # The mean moves away.

        shared = shapes.shared_distances(read)
        pull = stretch * w / (weight.sum() + shapes.ridge)
        mine = shared[own]
        apart = shapes.shared_distances(np.c_[shapes.means, np.ones(len(weight))])
        left = np.maximum(1 - pull * mine, 1e-6)
        shared += pull / left * ((mine + shared - apart[:, truth]) / 2) ** 2
        shared[own] = stretch**2 * mine / left
        out[0] = _tail(shared, width)

        separate = squared_distances(read, shapes.whiten)
        rows_in = weight[truth] + shapes.toward
        left = np.maximum(1 - stretch * w / rows_in * separate[own], 1e-6)
        kept = np.maximum(1 - w / rows_in, 1e-6)
        separate[own] *= stretch**2 * kept / left
        logs = _tail(separate, width) - shapes.log_dets[:, None] / 2
        logs[own] -= (np.log(left) - width * np.log(kept)) / 2
        out[1] = logs

    def weigh(self, statistic: Scatter, weight: Array, weights: Array, coding: Coding) -> Weighed:
        require(statistic.products.shape[1] == len(self.variables), "Clouds and co-moments")
        return _Weighed(
            self, _Shapes.of(statistic, weight), weights, coding.columns[self.variables]
        )


def _tail(squares: Array, width: int) -> Array:
    logs: Array = np.log1p(squares / FREEDOM) * (-(FREEDOM + width) / 2)
    return logs


@dataclass(frozen=True, eq=False)
class _Shapes:
    """`ridge` and `toward` are the imagined rows that shrink the shared and the own covariances."""

    means: Array
    shared: Array
    whiten: Array
    log_dets: Array
    ridge: float
    toward: float

    @classmethod
    def of(cls, scatter: Scatter, weight: Array) -> _Shapes:
        means, within = scatter.mean[:, :, 0], scatter.products.sum(axis=0)
        width, rows = means.shape[1], weight.sum()
        ridge, toward = _RIDGE * width, _TOWARD * width
        means = np.where(weight[:, None] > 0, means, weight @ means / rows)
        overall = within.diagonal() + weight @ (means - weight @ means / rows) ** 2
        shared = (within + ridge * np.diag(overall / rows + 1e-9)) / (rows + ridge)
        whiten = whitening(
            means, (scatter.products + toward * shared) / (weight + toward)[:, None, None]
        )
        log_dets = -2 * np.log(whiten.diagonal(axis1=1, axis2=2)).sum(axis=1)
        common = whitening(np.zeros((1, width)), shared[None])[0]
        return cls(means, common, whiten, log_dets - log_dets.mean(), ridge, toward)

    def shared_distances(self, scores: Array) -> Array:
        white, centres = self.shared @ scores.T, self.means @ self.shared[:, :-1].T
        squares = np.einsum("ji,ji->i", white, white) + (centres**2).sum(axis=1)[:, None]
        distances: Array = np.maximum(squares - 2 * centres @ white, 0)
        return distances


@dataclass(frozen=True, eq=False)
class _Weighed(Weighed):
    clouds: Clouds
    shapes: _Shapes
    weights: Array
    columns: Array

    def add(self, rows: Rows, total: Array) -> None:
        scores, width = self.clouds.read(rows), len(self.columns)
        if self.weights[0]:
            total += self.weights[0] * _tail(self.shapes.shared_distances(scores), width).T
        if self.weights[1]:
            logs = _tail(squared_distances(scores, self.shapes.whiten), width).T
            total += self.weights[1] * (logs - self.shapes.log_dets / 2)

    def share(self, rows: Rows, evidence: Array) -> None:
        """Each column takes its whitened distance squared, and an even part of the volume.

        The whitening is the one that stays closest to the columns (Kessy, Lewin and Strimmer's
        ZCA-cor). Columns that say the same thing then share the credit, and do not cancel out.
        """
        scores, width, shapes = self.clouds.read(rows), len(self.columns), self.shapes
        shared = _closest(shapes.shared[:, :-1])
        for c, mean in enumerate(shapes.means):
            whitenings = shared, _closest(shapes.whiten[c, :, :-1])
            for weight, whiten in zip(self.weights, whitenings, strict=True):
                parts = ((scores[:, :-1] - mean) @ whiten.T) ** 2
                square = parts.sum(axis=1, keepdims=True)
                evidence[:, self.columns, c] += weight * parts * ratio(_tail(square, width), square)
            evidence[:, self.columns, c] -= self.weights[1] * shapes.log_dets[c] / (2 * width)


def _closest(whiten: Array) -> Array:
    """`whiten`, rotated so that it is symmetric in units of each column's standard deviation."""
    left, _, right = np.linalg.svd(whiten * np.linalg.norm(np.linalg.inv(whiten), axis=1))
    rotated: Array = (left @ right).T @ whiten
    return rotated


@kernel
def _scores(numbers: Array, variables: Array, inner: Array) -> Array:
    """Each value from the middle, in units of its inner range; then a column of ones."""
    scores, scale = np.ones((len(numbers), len(variables) + 1)), np.empty(len(variables))
    for j in range(len(variables)):
        scale[j] = 1 / (inner[2, j] - inner[0, j])
    for i in range(len(numbers)):
        for j in range(len(variables)):
            x = numbers[i, np.uint64(variables[j])]
            clipped = min(max(x, inner[0, j]), inner[2, j])
            scores[i, j] = (clipped - inner[1, j]) * scale[j] if x == x else 0.0
    return scores


def plan_clouds(survey: Survey) -> Clouds | None:
    inner = np.array([variable.inner for variable in survey.variables]).reshape(-1, 3)
    spread = survey.leading[(inner[:, 2] > inner[:, 0])[survey.leading]]
    chosen = np.sort(spread[: int((_CELLS / len(survey.sample.labels)) ** 0.5)])
    return Clouds(chosen, inner[chosen].T.copy()) if len(chosen) else None
