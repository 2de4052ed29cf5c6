"""What a rule did with labelled rows that its model had not seen, as totals that add."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayesrule.base.types import Array, Label
from bayesrule.base.value import ratio
from bayesrule.decision.risks import served
from bayesrule.decision.rule import Rule
from bayesrule.evaluation.intervals import UNKNOWN, Estimate, Linearised, part_of_sum, proportion
from bayesrule.evaluation.totals import Totals

SLICE, CLUSTER, TRUTH, ACTION = range(4)
"""The axes. A cluster is a set of whole groups, and the last action is 'undecided'."""

WEIGHT, ROWS, SQUARES, RISK, LOG_LOSS, BRIER, COST = range(7)
"""The quantities. SQUARES are those of the weights, and the last four are weighted."""


@dataclass(frozen=True, eq=False)
class Outcome:
    """stated: the prior that the user stated. independent: the rows have no groups or weights."""

    rule: Rule
    totals: Totals
    stated: Array | None
    independent: bool

    def __add__(self, other: Outcome) -> Outcome:
        return replace(self, totals=self.totals + other.totals)

    def of_slice(self, number: int) -> Outcome:
        """One period or group. If it lacks a class, it is stated at its own class shares."""
        part = replace(self, totals=self.totals.where(self.totals.index[SLICE] == number))
        lacking = self.stated is not None and self.stated[part.class_weight == 0].any()
        return replace(part, stated=None) if lacking else part

    @property
    def rows(self) -> int:
        return int(self.totals.sums[ROWS].sum())

    @cached_property
    def confusion(self) -> Array:
        """The weight of the rows by true class and action."""
        return self.totals.table(TRUTH, ACTION)[:, :-1]

    @property
    def undecided(self) -> Array:
        """The weight of each class's rows that no class could produce."""
        return self.totals.table(TRUTH, ACTION)[:, -1]

    @cached_property
    def class_weight(self) -> Array:
        """The weight of each true class."""
        return self.totals.table(TRUTH)

    @property
    def class_rows(self) -> Array:
        return self.totals.table(TRUTH, quantity=ROWS)

    @cached_property
    def shares(self) -> Array:
        """The mix of classes at which costs are stated: the stated prior, or else the rows' own."""
        return self.class_weight / self.class_weight.sum() if self.stated is None else self.stated

    @property
    def rates(self) -> Array:
        """P(action | class), classes x actions."""
        return ratio(self.confusion, self.class_weight[:, None])

    @property
    def recall(self) -> dict[Label, float]:
        """The share of each class that was decided rightly. NaN for a class with no rows."""
        recall = np.where(
            self.class_weight > 0, (self.rates * self.rule.serves).sum(axis=1), np.nan
        )
        return dict(zip(self.rule.classes, recall.tolist(), strict=True))

    @property
    def per_thousand(self) -> dict[Label, float]:
        """How many of 1,000 rows, drawn at `shares`, get each decision."""
        counts = 1000 * self.shares @ self.rates
        return dict(zip(self.rule.actions, counts.tolist(), strict=True))

    @property
    def real_cost(self) -> float:
        """The cost of 1,000 such rows. An undecided row costs as much as the worst decision."""
        return self.linear_cost.value

    @property
    def claimed_cost(self) -> float:
        """What the model's own posteriors say that they cost."""
        return 1000 * self.mean(self.totals.sums[RISK]).value

    @property
    def cost(self) -> Estimate:
        """`real_cost` with its interval."""
        loss, cost = 1000 * self.mean_losses, self.linear_cost
        if not self.rule.row_costs:
            return self.interval(cost, loss.min(), loss.max(axis=1))
        # Amounts have no bound, and a few large ones skew their mean, as on a logarithmic scale.
        reach = np.ptp(loss) + 100 * cost.margin()
        least = loss.min() - reach * (self.rule.row_costs.per_unit < 0).any()
        return self.interval(cost, least, loss.max(axis=1), reach)

    def interval(self, mean: Linearised, least: float, worst: Array, beyond: float = 0) -> Estimate:
        """For the mean of a loss from `least` to the `worst` of each class, or `beyond`."""
        one_row = ratio(self.shares, self.class_rows) * (worst - mean.value)
        bounds = float(least), float(worst.max() + beyond)
        return mean.bounded(self.units(), *bounds).allowing(max(one_row.max(), 0), *bounds)

    @cached_property
    def mean_losses(self) -> Array:
        """By class: the losses that the rule states, then any mean costs by row that were met."""
        if not self.rule.row_costs:
            return self.rule.loss
        met = ratio(*(self.totals.table(TRUTH, ACTION, quantity=own) for own in (COST, WEIGHT)))
        return np.hstack([self.rule.loss, met])

    @cached_property
    def linear_cost(self) -> Linearised:
        return self.mean(1000 * self.totals.sums[COST])

    @property
    def error(self) -> Estimate:
        """The share of the rows, as they are, that were not decided as their class."""
        index = self.totals.index
        return self._share(~served(self.rule, index[TRUTH], index[ACTION]), index[TRUTH] >= 0, 1.0)

    @cached_property
    def _scale(self) -> Array:
        """What each cell's sums count for, so that the classes have their `shares`."""
        scale: Array = ratio(self.shares, self.class_weight)[self.totals.index[TRUTH]]
        return scale

    def _by_cluster(self, values: Array, cells: Array | slice = slice(None)) -> Array:
        return np.bincount(self.totals.index[CLUSTER][cells], values, self.totals.shape[CLUSTER])

    def units(self, truth: int | None = None) -> float:
        """How many independent rows there are at least, in one class or in all."""
        own = slice(None) if truth is None else self.totals.index[TRUTH] == truth
        if self.independent:
            return float(self.totals.sums[ROWS][own].sum())
        weights = self._by_cluster(self.totals.sums[WEIGHT][own], own)
        return float(ratio(weights.sum() ** 2, weights @ weights))

    def mean(self, sums: Array) -> Linearised:
        """The mean at `shares` of a quantity with these weighted `sums` in the cells."""
        truth, value = self.totals.index[TRUTH], float(self._scale @ sums)
        centre: Array | float = value
        if self.stated is not None:  # The classes' sizes then add no variance.
            by_class = np.bincount(truth, sums, len(self.shares))
            centre = ratio(by_class, self.class_weight)[truth]
        deviations = sums - centre * self.totals.sums[WEIGHT]
        return Linearised(value, self._by_cluster(self._scale * deviations))

    def _share(self, hits: Array, among: Array, scale: Array | float) -> Estimate:
        """The share of the cells `among` that are `hits`."""
        weights = (self.totals.sums[WEIGHT] * scale)[among]
        factors = np.broadcast_to(scale, among.shape)[among]
        independent = self.independent and np.allclose(factors, factors[:1], atol=0)
        totals = self._by_cluster(weights * hits[among], among), self._by_cluster(weights, among)
        kish = ratio(weights.sum() ** 2, self.totals.sums[SQUARES][among] @ factors**2)
        return proportion(*totals, float(kish), independent)

    def accuracy(self, position: int) -> tuple[Estimate, Estimate, Estimate, Estimate]:
        """One class against the rest: sensitivity, specificity, PPV and NPV at `shares`."""
        index = self.totals.index
        own, called = index[TRUTH] == position, served(self.rule, position, index[ACTION])
        sensitivity = self._share(called, own, 1.0)
        specificity = self._share(~called, ~own, self._scale if len(self.shares) > 2 else 1.0)
        if self.stated is None:
            ppv, npv = self._share(own, called, 1.0), self._share(~own, ~called, 1.0)
        elif 0 < (prior := self.stated[position]) < 1:
            ppv = part_of_sum(sensitivity.rescaled(0, prior), specificity.rescaled(1 - prior, 0))
            npv = part_of_sum(specificity.rescaled(0, 1 - prior), sensitivity.rescaled(prior, 0))
        else:
            ppv = npv = UNKNOWN
        return sensitivity, specificity, ppv, npv
