"""Curves from held-out scores: calibration, ROC, cost by threshold, and error by share reviewed."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesrule.base.types import Array
from bayesrule.base.value import ratio
from bayesrule.decision.bayes import log, posterior
from bayesrule.decision.rule import Rule, log_odds

_POINTS = 300
_BINS = 10


@dataclass(frozen=True, eq=False)
class Curves:
    """Rows count so that the classes have the shares of the rule's prior."""

    rule: Rule
    log_likelihood: Array
    truth: Array
    weights: Array

    @cached_property
    def adjusted_weights(self) -> Array:
        """The rows' weights, scaled so that the classes have the prior's shares."""
        totals = np.bincount(self.truth, self.weights, len(self.rule.classes))
        adjusted_weights: Array = self.weights * ratio(self.rule.prior, totals)[self.truth]
        return adjusted_weights

    @cached_property
    def posterior(self) -> Array:
        return posterior(self.log_likelihood, self.rule.prior)

    @cached_property
    def focus(self) -> int:
        """The class to catch: the promised one, or the dearest to miss, or the one most missed."""
        if self.rule.threshold:
            return self.rule.threshold.caught
        classes = len(self.rule.classes)
        missed = np.bincount(self.truth, self.adjusted_weights * self._wrong, classes)
        last = missed if classes > 2 else -self.rule.prior
        return int(np.lexsort((last, self.rule.loss[:, :classes].sum(axis=1)))[-1])

    @cached_property
    def _wrong(self) -> Array:
        wrong: Array = self.posterior.argmax(axis=1) != self.truth
        return wrong

    def calibration(self) -> tuple[Array, Array, Array]:
        """For bins of claimed chances: the claim, how often it came true, and the rows.

        Rows keep their own class shares here, since a rare prior would leave few that count.
        """
        count = len(self.rule.classes)
        classes = np.array([self.focus]) if count == 2 else np.arange(count)
        shares = np.bincount(self.truth, self.weights, count)
        claimed = posterior(self.log_likelihood, shares)[:, classes]
        width = _BINS if len(claimed) > 1500 else _BINS // 2
        bins = np.minimum(claimed * width, width - 1).astype(int).ravel()
        values = claimed >= 0, claimed, self.truth[:, None] == classes
        total, claim, seen = (
            np.bincount(bins, (self.weights[:, None] * v).ravel()) for v in values
        )
        used = total > 0
        return claim[used] / total[used], seen[used] / total[used], np.bincount(bins)[used]

    def threshold_sweep(self) -> tuple[Array, Array, Array, Array]:
        """As the threshold falls: its log odds, false alarms, recall, and the cost per 1,000."""
        focus, loss = self.focus, self.rule.loss[:, : len(self.rule.classes)]
        odds = log_odds(self.log_likelihood + log(self.rule.prior), focus).clip(-1e6, 1e6)
        risks = self.posterior @ loss
        risks[:, focus] = np.inf
        otherwise = loss[self.truth, risks.argmin(axis=1)] * self.adjusted_weights
        own, order = self.truth == focus, np.argsort(-odds, kind="stable")
        steps = np.array(
            [
                self.adjusted_weights * ~own,
                self.adjusted_weights * own,
                loss[self.truth, focus] * self.adjusted_weights - otherwise,
            ]
        )
        ends = _curve_points(odds[order])
        alarms, caught, cost = steps[:, order].cumsum(axis=1)[:, ends]
        return (
            odds[order][ends],
            ratio(alarms, alarms[-1]),
            ratio(caught, caught[-1]),
            1000 * (cost + otherwise.sum()),
        )

    def review(self) -> tuple[Array, Array]:
        """The share sent to review, the least certain rows first, and the error on the others."""
        confidence = self.posterior.max(axis=1)
        order = np.argsort(-confidence, kind="stable")
        ends = _curve_points(confidence[order])
        kept, wrong = np.array([self.adjusted_weights, self.adjusted_weights * self._wrong])[
            :, order
        ].cumsum(axis=1)[:, ends]
        return 1 - kept / kept[-1], ratio(wrong, kept)


def _curve_points(ordered: Array) -> Array:
    """The last positions of runs of equal values, or an even choice among them."""
    ends = np.flatnonzero(np.append(ordered[1:] != ordered[:-1], True))
    return ends.take(np.unique(np.linspace(0, len(ends) - 1, _POINTS).round().astype(int)))
