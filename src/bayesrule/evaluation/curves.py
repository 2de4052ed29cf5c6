"""The curves of all the tested rows, each of which passes through the chosen rule."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayesrule.base.types import Array
from bayesrule.base.value import ratio
from bayesrule.decision.rule import Rule
from bayesrule.evaluation.outcome import Outcome
from bayesrule.evaluation.ranking import Ranking, expit, logit
from bayesrule.evaluation.totals import Totals

_POINTS = 400
_BINS = 10


class Curve(NamedTuple):
    """The vertices of a curve. `chosen` is the one at which the chosen rule stands."""

    x: Array
    y: Array
    chosen: tuple[float, float]


class _Sweep(NamedTuple):
    """Rows take an action one bin after another: first the rule's own, and then the others.

    scores: of the bins, falling on each side of the rule.
    sums: quantities x kinds x steps, over the bins so far. Step 0 has none, and the rule is `at`.
    """

    scores: Array
    sums: Array
    at: int

    @classmethod
    def of(cls, totals: Totals, share: float) -> _Sweep:
        """`totals` is acted x bins x kinds. Its second quantity is the weighted score."""
        acted, _, kind = totals.index
        step = np.unique(-(totals.cells // 2), return_inverse=True)[1]
        scores = np.bincount(step, totals.sums[1]) / np.bincount(step, totals.sums[0])
        sums = np.zeros((len(totals.sums), 2, len(scores) + 1))
        scale = ratio(np.array([1 - share, share]), totals.table(2))
        sums[:, kind, step + 1] = totals.sums * scale[kind]
        return cls(scores, sums.cumsum(axis=2), int(step[acted == 1].max(initial=-1)) + 1)

    def curve(self, x: Array, y: Array) -> Curve:
        """Steps that are evenly spread along the curve, with the rule's."""
        length = np.append(0, (np.abs(np.diff(x)) + np.abs(np.diff(y))).cumsum())
        steps = np.arange(len(x))
        if len(x) > _POINTS:
            spread = length.searchsorted(np.linspace(0, length[-1], _POINTS))
            steps = np.union1d(spread, [self.at, len(x) - 1])
        return Curve(x[steps], y[steps], (float(x[self.at]), float(y[self.at])))


@dataclass(frozen=True, eq=False)
class Curves:
    """Rows count so that the classes have the outcome's shares.

    A curve moves the chosen rule's threshold for the class `focus`. Where the rule is not one
    threshold on that class's probability, as with several classes or a threshold for each fold,
    the rows that it flagged come first, and so it is still a point of every curve.

    flagging: with the weighted log odds, the cost if a row is flagged, and the cost if it is not.
    reviewing: with the weighted risk of the best other action, and the weight of its errors.
    """

    outcome: Outcome
    focus: int
    rankings: Mapping[int, Ranking]
    flagging: Totals
    reviewing: Totals

    @property
    def rule(self) -> Rule:
        return self.outcome.rule

    @property
    def share(self) -> float:
        """The share of the class `focus`."""
        return float(self.outcome.shares[self.focus])

    @cached_property
    def _sweep(self) -> _Sweep:
        return _Sweep.of(self.flagging, self.share)

    @cached_property
    def _log_odds(self) -> float:
        """The threshold that flags as many rows as the rule, nearest to the one its costs ask."""
        scores, sums, at = self._sweep
        order, flagged = np.argsort(-scores, kind="stable"), sums[0].sum(axis=0)
        reached = np.append(0, np.diff(flagged)[order].cumsum())
        step = int(np.abs(reached - flagged[at]).argmin())
        high, low = np.concatenate([[40], scores[order], [-750]])[step : step + 2]
        if self.rule.threshold:
            return float(np.clip(self.rule.threshold.log_odds, low, high))
        loss, focus, flag = self.rule.loss, self.focus, self.rule.suited[self.focus]
        # Against the rest as a whole, flagging pays where it beats every other action.
        others = np.arange(len(loss)) != focus
        alarm = (loss[others, flag, None] - loss[others]).mean(axis=0).clip(0)
        miss = (loss[focus] - loss[focus, flag]).clip(0)
        return float(np.clip(logit(ratio(alarm, alarm + miss)).max(), low, high))

    @property
    def threshold(self) -> float:
        """The probability of the class `focus` from which the chosen rule flags a row."""
        return float(expit(np.array(self._log_odds)))

    def _steps(self, log_odds: Array) -> Array:
        """How far the sweep has come at each threshold."""
        scores, _, at = self._sweep
        fewer = np.searchsorted(-scores[:at], -log_odds, "right")
        more = at + np.searchsorted(-scores[at:], -log_odds, "right")
        return np.select([log_odds > self._log_odds, log_odds < self._log_odds], [fewer, more], at)

    def _rates(self) -> tuple[Array, Array]:
        """At each step: the share of the rest that is flagged, and of the class that is caught."""
        alarms, caught = self._sweep.sums[0]
        return ratio(alarms, alarms[-1]), ratio(caught, caught[-1])

    def roc(self) -> Curve:
        """Sensitivity against 1 - specificity."""
        return self._sweep.curve(*self._rates())

    def precision_recall(self) -> Curve:
        """PPV against sensitivity. It starts at the precision of the highest score."""
        alarms, caught = self._sweep.sums[0]
        precision = ratio(caught, caught + alarms)
        precision[0] = precision[1]
        return self._sweep.curve(self._rates()[1], precision)

    def gains(self) -> Curve:
        """Sensitivity against the share of all the rows that is flagged."""
        return self._sweep.curve(self._sweep.sums[0].sum(axis=0), self._rates()[1])

    def net_benefit(self) -> Curve:
        """The decision curve: true positives less false positives times the threshold's odds."""
        percents = np.arange(1, 100) / 100
        log_odds = np.union1d(logit(percents), self._log_odds)
        alarms, caught = self._sweep.sums[0][:, self._steps(log_odds)]
        return self._marked(log_odds, expit(log_odds), caught - alarms * np.exp(log_odds))

    def treat_all(self, thresholds: Array) -> Array:
        """The net benefit of flagging every row."""
        benefit: Array = self.share - (1 - self.share) * np.exp(logit(thresholds))
        return benefit

    def cost(self) -> Curve:
        """The cost of 1,000 rows against the threshold's log odds."""
        at = self._log_odds
        log_odds = np.union1d(np.linspace(min(-7.5, at - 1), max(5.5, at + 1), 200), at)
        flagged, passed = self._sweep.sums[2:].sum(axis=1)
        costs = 1000 * (flagged + passed[-1] - passed)
        return self._marked(log_odds, log_odds, costs[self._steps(log_odds)])

    def _marked(self, log_odds: Array, x: Array, y: Array) -> Curve:
        at = log_odds.searchsorted(self._log_odds)
        return Curve(x, y, (float(x[at]), float(y[at])))

    def error_by_review(self) -> Curve:
        """The error on the other rows against the share that is reviewed, the riskiest first."""
        sweep = _Sweep.of(self.reviewing, self.share)
        reviewed, _, wrong = sweep.sums.sum(axis=1)
        return sweep.curve(reviewed, ratio(wrong[-1] - wrong, reviewed[-1] - reviewed))

    def offset(self, position: int) -> float:
        """What takes a class's log odds from a stated prior to the tested rows' own shares."""
        if (stated := self.outcome.stated) is None or not 0 < stated[position] < 1:
            return 0.0
        weights = self.outcome.class_weight
        return float(
            np.diff(logit(np.array([stated[position], weights[position] / weights.sum()])))[0]
        )

    def calibration(self) -> tuple[Array, Array, Array]:
        """For bins of claimed chances: the claim, how often it came true, and the rows.

        Rows keep their own class shares here, since a rare prior would leave few that count.
        With over two classes, the claims for all of them are pooled.
        """
        ranked = self.rankings if len(self.rule.classes) > 2 else [self.focus]
        claimed = np.concatenate([expit(self.rankings[c].scores + self.offset(c)) for c in ranked])
        weights = np.hstack([self.rankings[c].weights for c in ranked])
        rows, both = self.outcome.rows, weights.sum(axis=0)
        width = _BINS if rows > 1500 else _BINS // 2
        bins = np.minimum(claimed * width, width - 1).astype(int)
        total, claim, seen = (np.bincount(bins, own) for own in (both, both * claimed, weights[1]))
        used, per_row = total > 0, self.outcome.class_weight.sum() / rows
        return claim[used] / total[used], seen[used] / total[used], total[used] / per_row
