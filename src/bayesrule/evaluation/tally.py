"""From the decisions on some test rows to the totals behind every measure and curve."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayesrule.base.chance import FOLDS, splitmix64
from bayesrule.base.types import Array
from bayesrule.base.value import ratio
from bayesrule.decision.risks import expected_losses, real_losses, served
from bayesrule.decision.rule import UNDECIDED, Decisions, Rule
from bayesrule.evaluation.curves import Curves
from bayesrule.evaluation.grid import Grid
from bayesrule.evaluation.outcome import Outcome
from bayesrule.evaluation.ranking import Ranking, logit
from bayesrule.evaluation.totals import Totals

_EXACT_CELLS = 4_000_000
_BUCKETS = 4096


@dataclass(frozen=True, eq=False)
class Tested:
    """Test rows. `keys` are equal within a group, and `slices` number the periods or groups.

    plain, chosen: the decisions of the minimum-error rule, and of the user's.
    forecast: the posteriors that are ranked and scored, rows x classes.
    """

    plain: Decisions
    chosen: Decisions
    forecast: Array
    truth: Array
    weights: Array
    keys: Array
    slices: Array

    def instead_of(self, barred: Array) -> tuple[Array, Array]:
        """Each row's action and its risk, with the next best in the place of any barred action."""
        choice, risk = self.chosen.choice.copy(), self.chosen.risk.copy()
        rows = np.flatnonzero(np.append(barred, False).take(choice))
        amounts = None if self.chosen.amounts is None else self.chosen.amounts[rows]
        risks = expected_losses(
            self.chosen.rule, self.chosen.posterior.T.take(rows, axis=1).T, amounts
        ).T
        risks[barred] = np.inf
        choice[rows], risk[rows] = risks.argmin(axis=0), risks.min(axis=0)
        return choice, risk

    @cached_property
    def unreviewed(self) -> tuple[Array, Array]:
        rule = self.chosen.rule
        return self.instead_of(np.arange(len(rule.actions)) >= len(rule.choices))


@dataclass(frozen=True, eq=False)
class Tally:
    """The totals of some test rows. `Curves` describes `flagging` and `reviewing`."""

    plain: Outcome
    chosen: Outcome
    focus: int
    rankings: dict[int, Ranking]
    flagging: Totals
    reviewing: Totals

    def __add__(self, other: Tally) -> Tally:
        plain = self.plain + other.plain
        return Tally(
            plain,
            plain if self.chosen is self.plain else self.chosen + other.chosen,
            self.focus,
            {c: own + other.rankings[c] for c, own in self.rankings.items()},
            self.flagging + other.flagging,
            self.reviewing + other.reviewing,
        )

    @cached_property
    def curves(self) -> Curves:
        return Curves(self.chosen, self.focus, self.rankings, self.flagging, self.reviewing)


@dataclass(frozen=True, eq=False)
class Layout:
    """The cells in which rows are counted, the same for every batch.

    A table that is read whole has a cluster for each group and a bin for each score, so nothing
    is lost. A longer one has its groups hashed to `side` or more clusters, and its scores binned.

    groups: the sorted keys of all the groups, if each is a cluster.
    balance: by true class, what a row counts for among the rest, so that they mix as stated.
    """

    focus: int
    grids: dict[int, Grid]
    risks: Grid
    groups: Array | None
    side: int
    slices: int
    stated: Array | None
    balance: Array
    independent: bool

    @classmethod
    def of(
        cls,
        sample: Tested,
        whole: bool,
        stated: Array | None,
        independent: bool,
        slices: int = 1,
        focus: int | None = None,
    ) -> Layout:
        classes = len(sample.chosen.classes)
        exact = whole and sample.forecast.size <= _EXACT_CELLS
        side = 2 ** int(np.clip(10 - math.log2(classes) / 2, 5, 8))
        own = np.bincount(sample.truth, sample.weights, classes)
        shares = own / own.sum() if stated is None else stated
        balance = np.where(own > 0, ratio(shares, own / own.sum()), 1)
        focus = _focus(sample, shares, balance) if focus is None else focus

        def grid(scores: Array, position: int) -> Grid:
            if exact:
                return Grid.exact(scores)
            return Grid.spanning(scores, sample.truth == position, side)

        ranked = range(classes) if classes > 2 else sorted({1, focus})
        grids = {c: grid(logit(sample.forecast[:, c]), c) for c in ranked}
        risks, groups = grid(sample.unreviewed[1], focus), np.unique(sample.keys) if exact else None
        if stated is None or classes == 2:
            balance = np.ones(classes)
        return cls(focus, grids, risks, groups, side, slices, stated, balance, independent)

    def tally(self, rows: Tested) -> Tally:
        if self.groups is None:
            count, few = min(self.side**2, _BUCKETS), self.side
            clusters = (splitmix64(rows.keys, FOLDS) >> np.uint64(32)).view(np.int64) & (count - 1)
            fewer = clusters & (few - 1)
        else:
            count = few = len(self.groups)
            clusters = fewer = self.groups.searchsorted(rows.keys)
        chosen = plain = self._outcome(rows, rows.chosen, self.stated, clusters, count)
        if rows.plain is not rows.chosen:
            plain = self._outcome(rows, rows.plain, None, clusters, count)
        rankings = {}
        for position, grid in self.grids.items():
            scores, kind = logit(rows.forecast[:, position]), rows.truth == position
            weights, bins = self._weights(rows, position), grid.bins(scores)
            coarse, size, scores = bins // grid.steps, len(grid.edges), weights * scores
            rankings[position] = Ranking(
                Totals.of((2, grid.size), (kind, bins), weights, scores),
                Totals.of((few, 2, size), (fewer, kind, coarse), weights),
                Totals.of((self.slices, 2, size), (rows.slices, kind, coarse), weights),
            )
            if position == self.focus:
                sweeps = self._flagging(rows, bins, weights, scores), self._reviewing(rows, weights)
        return Tally(plain, chosen, self.focus, rankings, *sweeps)

    def _weights(self, rows: Tested, position: int) -> Array:
        """The class keeps its weights, and the rest keep their total but mix as stated."""
        if self.stated is None or len(self.stated) == 2 or self.stated[position] == 1:
            return rows.weights
        own = ratio(self.stated[position], self.balance[position])
        factors = self.balance * (1 - own) / (1 - self.stated[position])
        factors[position] = 1
        weights: Array = rows.weights * factors[rows.truth]
        return weights

    def _outcome(
        self, rows: Tested, decided: Decisions, stated: Array | None, clusters: Array, count: int
    ) -> Outcome:
        (classes, actions), truth, weights = decided.rule.loss.shape, rows.truth, rows.weights
        own = truth * np.int64(len(truth)) + np.arange(len(truth))
        log_loss = -np.log(decided.posterior.T.ravel().take(own).clip(1e-15))
        squares = np.einsum("ij,ij->i", rows.forecast, rows.forecast)
        brier = (squares - 2 * rows.forecast.T.ravel().take(own) + 1).clip(0)
        action = np.where(decided.choice == UNDECIDED, actions, decided.choice)
        cost = real_losses(decided.rule, truth, decided.choice, decided.amounts)
        totals = Totals.of(
            (self.slices, count, classes, actions + 1),
            (rows.slices, clusters, truth, action),
            weights,
            np.ones(len(truth)),
            *(weights * quantity for quantity in (weights, decided.risk, log_loss, brier, cost)),
        )
        return Outcome(decided.rule, totals, stated, self.independent)

    def _flagging(self, rows: Tested, bins: Array, weights: Array, scores: Array) -> Totals:
        focus, chosen, truth = self.focus, rows.chosen, rows.truth
        flags = chosen.rule.serves[focus]
        flagged = (
            np.full(len(truth), flags.argmax()) if flags.sum() == 1 else rows.instead_of(~flags)[0]
        )
        actions = flagged, rows.instead_of(flags)[0]
        costs = (real_losses(chosen.rule, truth, own, chosen.amounts) for own in actions)
        index = served(chosen.rule, focus, chosen.choice), bins, truth == focus
        shape = 2, self.grids[focus].size, 2
        return Totals.of(shape, index, weights, scores, *(weights * cost for cost in costs))

    def _reviewing(self, rows: Tested, weights: Array) -> Totals:
        (choice, risk), truth = rows.unreviewed, rows.truth
        grid = replace(self.risks, steps=min(self.risks.steps, 8))
        index = choice != rows.chosen.choice, grid.bins(risk), truth == self.focus
        wrong = weights * ~served(rows.chosen.rule, truth, choice)
        return Totals.of((2, grid.size, 2), index, weights, weights * risk, wrong)


def _focus(rows: Tested, shares: Array, balance: Array) -> int:
    """The class to catch: the promised one, or the dearest to miss, or the one most missed."""
    rule = rows.chosen.rule
    if rule.threshold:
        return rule.threshold.caught
    classes, wrong = len(rule.classes), rows.plain.choice != rows.truth
    missed = balance * np.bincount(rows.truth, rows.weights * wrong, classes)
    last = missed if classes > 2 else -rule.prior.round(9)
    present = (shares > 0) & (rule.prior > 0) | (classes == 2)
    stakes = rule.stakes[:, : len(rule.choices)]
    # Among one's own actions, the dearest mistake may be one that the rule never makes.
    regret = (stakes - stakes.min(axis=1, keepdims=True)).sum(axis=1) * (not rule.own_actions)
    return int(np.lexsort((last, regret, present))[-1])


def curves_of(rule: Rule, log_likelihood: Array, truth: Array) -> Curves:
    """The curves of some independent rows, at the rule's prior."""
    decided, count = rule.decide(log_likelihood), len(truth)
    keys, slices = np.arange(count), np.zeros(count, int)
    rows = Tested(decided, decided, decided.posterior, truth, np.ones(count), keys, slices)
    return Layout.of(rows, True, rule.prior, True).tally(rows).curves
