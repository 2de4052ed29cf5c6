"""Scores of rows that the model had not seen, from which a recall can be guaranteed."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from bayesrule.base.errors import InputError, plural
from bayesrule.base.names import label_text
from bayesrule.base.types import Array
from bayesrule.decision.bayes import log
from bayesrule.decision.clusters import effective_rows
from bayesrule.decision.rule import Rule, log_odds

_DIGITS = 4
_ROUNDING = 2 * 10.0**-_DIGITS
_FLOOR = -1e9
_MOST_ROWS = 5000
_MOST_CELLS = 1_000_000


class TooFewScores(InputError):
    """A class has too few held-out scores for the recall that was asked for."""


@dataclass(frozen=True, eq=False)
class HeldOut:
    """log_likelihood: rows x classes. truth: each row's class. groups: a number for each row's.

    allowance: after an update, how much worse each row's score for its class may have become.
    """

    log_likelihood: Array
    truth: Array
    groups: Array | None = None
    allowance: Array | None = None

    def trimmed(self) -> HeldOut:
        """As much as a model file holds: evenly spaced rows of each class, rounded."""
        classes, truth = self.log_likelihood.shape[1], self.truth
        order = truth.argsort(kind="stable")
        rank = np.arange(len(order)) - np.searchsorted(truth[order], truth[order])
        most, counts = min(_MOST_ROWS, _MOST_CELLS // classes**2), np.bincount(truth)[truth[order]]
        rows = np.sort(order[rank * most % counts < most])
        scores = np.maximum(self.log_likelihood[rows], -1e300)
        scores = np.maximum(scores - scores.max(axis=1, keepdims=True), _FLOOR)
        groups, allowance = (
            own if own is None else own[rows] for own in (self.groups, self.allowance)
        )
        return HeldOut(scores.round(_DIGITS), truth[rows].astype(np.int64), groups, allowance)

    def over(self, positions: Array, classes: int) -> HeldOut:
        """The same scores among more classes. Class c moves to `positions[c]`."""
        scores = np.full((len(self.truth), classes), _FLOOR)
        scores[:, positions] = self.log_likelihood
        return replace(self, log_likelihood=scores, truth=positions[self.truth])

    @property
    def exact(self) -> bool:
        return False

    def rates(self, rule: Rule) -> Array:
        if not len(self.truth):
            raise InputError("Over 1,000 classes, no held-out scores are kept. Use `costs=`.")
        choice = rule.decide(self.log_likelihood).choice
        counts = np.zeros(rule.loss.shape)
        np.add.at(counts, (self.truth, choice), 1)
        rates: Array = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        return rates

    def recall_threshold(self, rule: Rule, caught: int, recall: float, confidence: float) -> float:
        """An order statistic of the class's own scores (Tong, Feng and Li, 2018).

        The k-th lowest of n scores misses more than 1 - recall of the class with the probability
        P(Binomial(n, 1 - recall) < k). The largest k that keeps this under half of
        1 - confidence is used, or else k = 1. The other half allows for the scores' being
        cross-validated, and so not quite independent. Where rows come in groups, n is their
        effective number.
        """
        from scipy.special import bdtr

        odds = log_odds(self.log_likelihood + log(rule.prior), caught)
        if self.allowance is not None:
            odds -= self.allowance * np.where(self.truth == caught, 1, -1)
        scores, others = np.sort(odds[self.truth == caught]), odds[self.truth != caught]
        n = self._effective_rows(odds, caught, recall)
        chances = bdtr(np.arange(n), n, 1 - recall)
        k = max(int(np.count_nonzero(chances <= (1 - confidence) / 2)), 1)
        if n == 0 or chances[0] > 1 - confidence:
            possible = math.floor(1000 * (1 - confidence) ** (1 / n)) / 10 if n else 0
            have = f"{len(scores):,}" + f", worth {n:,} independent ones" * (n < len(scores))
            raise TooFewScores(
                f"A recall of {100 * recall:g}% at {100 * confidence:g}% confidence needs "
                f"{plural(math.ceil(math.log(1 - confidence, recall)), 'row')} of "
                f"{label_text(rule.classes[caught])!r}, and the model has scores for {have}. "
                f"With these it can promise {possible:g}%."
            )
        k = 1 + (k - 1) * len(scores) // n
        if scores[k - 1] < _FLOOR / 2:
            return -np.inf
        # Below the rounding, so that rows whose score equals the threshold are caught.
        threshold = scores[k - 1] - _ROUNDING
        # Down to even odds, more can be caught for as long as that flags no other row.
        return float(min(threshold, others[others < threshold].max(initial=0) + _ROUNDING))

    def _effective_rows(self, odds: Array, caught: int, recall: float) -> int:
        """Dependence is measured on the lowest fifth at least, since the misses alone are few."""
        own = np.flatnonzero(self.truth == caught)
        if self.groups is None or not len(own):
            return len(own)
        group = np.unique(self.groups[own], return_inverse=True)[1]
        low = odds[own] <= np.sort(odds[own])[int(len(own) * max(1 - recall, 0.2))]
        return round(effective_rows(np.bincount(group, low), np.bincount(group), len(own)))
