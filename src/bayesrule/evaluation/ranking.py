"""How one class's probabilities order the rows: AUC, average precision and calibration."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesrule.base.types import Array
from bayesrule.base.value import ratio
from bayesrule.decision.bayes import log
from bayesrule.evaluation.intervals import Linearised
from bayesrule.evaluation.totals import Totals

_NEVER = -746
_SUREST = math.log(1e15)
"""The log odds beyond which a claim counts no more against calibration, as in the log loss."""


def logit(probability: Array) -> Array:
    """Finite, and in the order of the probabilities: 0 and 1 lie just beyond all the others."""
    with np.errstate(divide="ignore"):
        odds: Array = log(probability / (1 - probability))
    return odds.clip(_NEVER, 38, out=odds)


def expit(log_odds: Array) -> Array:
    chance: Array = np.exp(-np.logaddexp(0, -log_odds))
    return chance


@dataclass(frozen=True, eq=False)
class Ranking:
    """The rows by their log odds of one class. The kind of a row is 1 if it is of that class.

    fine: kinds x fine bins, with the weight and the weighted score.
    by_cluster, by_slice: clusters or slices x kinds x coarse bins.
    """

    fine: Totals
    by_cluster: Totals
    by_slice: Totals

    def __add__(self, other: Ranking) -> Ranking:
        return Ranking(
            self.fine + other.fine,
            self.by_cluster + other.by_cluster,
            self.by_slice + other.by_slice,
        )

    @cached_property
    def weights(self) -> Array:
        """Kinds x fine bins."""
        return self.fine.table(0, 1)

    @cached_property
    def scores(self) -> Array:
        """The mean score of each fine bin."""
        return ratio(self.fine.table(1, quantity=1), self.weights.sum(axis=0))

    @property
    def has_both_kinds(self) -> bool:
        return bool(self.weights.any(axis=1).all())

    @property
    def is_unlearned(self) -> bool:
        """Whether every row of the class got the probability 0, as from a model that lacks it."""
        own = self.fine.sums[:, self.fine.index[0] == 1]
        return bool(own.size and np.allclose(own[1], _NEVER * own[0], atol=0))

    @property
    def _unknown(self) -> Linearised:
        return Linearised(math.nan, np.zeros(self.by_cluster.shape[0]))

    def _linearised(self, value: float, gradient: Array, stratified: bool) -> Linearised:
        """`gradient`: by each of `weights`. `stratified`: the kinds' shares are not measured."""
        weights, coarse = self.weights, (2, self.by_cluster.shape[2], -1)
        if stratified:
            gradient = gradient - np.average(gradient, 1, weights, keepdims=True)
        means = ratio(*(own.reshape(coarse).sum(axis=2) for own in (weights * gradient, weights)))
        cluster, kind, place = self.by_cluster.index
        influences = self.by_cluster.sums[0] * means[kind, place]
        return Linearised(value, np.bincount(cluster, influences, self.by_cluster.shape[0]))

    def auc(self) -> Linearised:
        """The chance that a row of the class outranks one of the rest. A tie counts half."""
        if not self.has_both_kinds:
            return self._unknown
        value, placements = _auc(self.weights)
        gradient = (placements - value) / self.weights.sum(axis=1, keepdims=True)
        return self._linearised(value, gradient, stratified=False)

    def auc_by_slice(self) -> list[float]:
        tables = self.by_slice.table(0, 1, 2)
        return [_auc(own)[0] if own.any(axis=1).all() else math.nan for own in tables]

    def scale(self, share: float) -> Array:
        """The factor for each kind's weights that gives the class this share of 1."""
        return ratio(np.array([[1 - share], [share]]), self.weights.sum(axis=1, keepdims=True))

    def average_precision(self, share: float, stated: bool) -> Linearised:
        """The mean over the class's rows of the precision at their own scores."""
        if not (self.has_both_kinds and 0 < share < 1):
            return self._unknown
        scale = self.scale(share)
        weights = self.weights * scale
        alarms, caught = weights[:, ::-1].cumsum(axis=1)[:, ::-1]
        precision, pull = ratio(caught, caught + alarms), ratio(weights[1], (caught + alarms) ** 2)
        value = float(weights[1] @ precision / share)
        gradient = np.array(
            [-(pull * caught).cumsum(), (pull * alarms).cumsum() + precision - value]
        )
        return self._linearised(value, gradient * scale / share, stated)

    def precision_at_stake(self, share: float, rest: float) -> float:
        """How much less the average precision would be, were one of the `rest` rows put first."""
        weights = self.weights * self.scale(share)
        alarms, caught = weights[:, ::-1].cumsum(axis=1)[:, ::-1]
        before, after = (ratio(caught, caught + alarms + more) for more in (0, (1 - share) / rest))
        return float(weights[1] @ (before - after) / share) if share else 0.0

    def calibration(self, offset: float, stated: bool) -> tuple[Linearised, Linearised]:
        """Cox's slope, and the intercept at a slope of 1, for the log odds plus `offset`.

        Both are logistic regressions of the kind on the log odds. Where a threshold separates the
        kinds, the slope has no finite estimate.
        """
        if not self.has_both_kinds:
            return self._unknown, self._unknown
        scores = self.scores.clip(-_SUREST, _SUREST) + offset
        ones, (others, own) = np.ones_like(scores), (scores[kind > 0] for kind in self.weights)
        intercept = self._regress(ones[None], scores, stated)
        if min(own.max() - others.min(), others.max() - own.min()) < 1e-9:
            return self._unknown, intercept
        return self._regress(np.array([ones, scores]), 0 * ones, stated), intercept

    def _regress(self, design: Array, offset: Array, stated: bool) -> Linearised:
        """The last coefficient, with its sandwich influence."""
        used = self.weights.any(axis=0)
        found = _logistic(design[:, used], offset[used], self.weights[:, used])
        if found is None:
            return self._unknown
        chance = expit(found[0] @ design + offset)
        gradient = found[1][-1] @ design * np.array([-chance, 1 - chance])
        return self._linearised(float(found[0][-1]), gradient, stated)


def _auc(weights: Array) -> tuple[float, Array]:
    """The AUC, and the share of the other kind that a row in each bin is rightly ordered with."""
    running = weights.cumsum(axis=1)
    below = (running - weights / 2) / running[:, -1:]
    value = weights[1] @ below[0] / running[1, -1]
    return min(float(value), 1.0), np.array([1 - below[1], below[0]])


def _logistic(design: Array, offset: Array, weights: Array) -> tuple[Array, Array] | None:
    """The coefficients and the inverse information, by Newton's method with step halving."""
    total, step = weights.sum(axis=0), np.zeros(len(design))
    best, least = step, np.inf
    for _ in range(200):
        log_odds = (best + step) @ design + offset
        softplus = np.maximum(log_odds, 0) + np.log1p(np.exp(-np.abs(log_odds)))
        if (loss := total @ softplus - weights[1] @ log_odds) > least * (1 + 1e-12):
            step = step / 2
            continue
        best, least, chance = best + step, loss, np.exp(log_odds - softplus)
        inverse = np.linalg.pinv(design * (total * chance * np.exp(-softplus)) @ design.T)
        step = inverse @ (design @ (weights[1] - total * chance))
        if (size := np.abs(step).max()) < 1e-6 * (1 + np.abs(best).max()):
            return best + step, inverse
        step *= min(1, (5 + np.abs(best).max()) / size)
    return None
