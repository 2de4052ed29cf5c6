"""What a rule does on stated densities: its regions, its confusion matrix and their sums."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from bayesrule.base.types import Array, Label
from bayesrule.decision.risks import wrong_actions
from bayesrule.decision.rule import Rule, Threshold, draws
from bayesrule.theory.boundaries import partition
from bayesrule.theory.line import Line
from bayesrule.theory.space import Space

_FARTHEST = 40.0  # asinh of the largest log odds that are searched
_SLIVER = 1e-6  # of the mass on which the draws of a randomised rule differ


class Region(NamedTuple):
    """Decide `decision` for x between `low` and `high`."""

    low: float
    high: float
    decision: Label


class RandomRegion(NamedTuple):
    """For x between `low` and `high`, take each decision with its probability in `chances`."""

    low: float
    high: float
    chances: dict[Label, float]


@dataclass(frozen=True, eq=False)
class Solution:
    """A rule's outcome, under the prior `rule.prior`.

    Attributes
    ----------
    rule : Rule
    estimates : array of shape (estimates, classes, actions)
        One exact confusion matrix, or several independent estimates of it.
    regions : tuple of Region
        From left to right. There are none in several dimensions.
    randomised : tuple of RandomRegion
        The regions in which the decision is drawn at random. `regions` has their likeliest.
    """

    rule: Rule
    estimates: Array
    regions: tuple[Region, ...] = ()
    randomised: tuple[RandomRegion, ...] = ()

    @property
    def confusion(self) -> Array:
        """P(decision | truth): classes x `rule.actions`."""
        return np.asarray(self.estimates.mean(axis=0))

    @property
    def boundaries(self) -> list[float]:
        """The points at which the decision changes, in rising order."""
        return [region.low for region in self.regions[1:]]

    @property
    def error(self) -> float:
        """P(e), summed over the wrong decisions: 1 - P(c) would lose all below 1e-16."""
        return float(self._expected(self._wrong).mean())

    @property
    def standard_error(self) -> float:
        """The standard error of `error`. It is 0 for an exact result."""
        errors = self._expected(self._wrong)
        return float(errors.std(ddof=1) / np.sqrt(len(errors))) if len(errors) > 1 else 0.0

    @property
    def correct(self) -> float:
        """P(c), the probability of a right decision."""
        return float(self.rule.prior @ (self.confusion * self.rule.serves).sum(axis=1))

    @property
    def reviewed(self) -> float:
        """The share sent to review, which is neither right nor wrong."""
        return float(self.rule.prior @ self.confusion[:, len(self.rule.choices) :].sum(axis=1))

    @property
    def risk(self) -> float:
        """The expected cost."""
        return float(self._expected(self.rule.loss).mean())

    @property
    def _wrong(self) -> Array:
        return wrong_actions(self.rule)

    def _expected(self, loss: Array) -> Array:
        return np.asarray((self.estimates * loss).sum(axis=2) @ self.rule.prior)


@dataclass(frozen=True)
class KnownDensities:
    """Stated densities as a `Population`, on which Neyman-Pearson and minimax are solved."""

    densities: Line | Space

    @property
    def exact(self) -> bool:
        return isinstance(self.densities, Line) or self.densities.exact

    def solve(self, rule: Rule) -> Solution:
        if rule.lottery and isinstance(self.densities, Line):
            return _solve_randomised(self.densities, rule)
        if rule.lottery:
            return Solution(rule, np.sum([p * self.solve(r).estimates for p, r in draws(rule)], 0))
        if isinstance(self.densities, Space):
            return Solution(rule, self.densities.rates(rule))
        return solve_intervals(self.densities, rule, *partition(self.densities, rule))

    def rates(self, rule: Rule) -> Array:
        return self.solve(rule).confusion

    def recall_threshold(self, rule: Rule, caught: int, recall: float, confidence: float) -> float:
        """The densities are known, so the recall is certain and `confidence` plays no part."""
        enough = [-_FARTHEST]

        def surplus(level: float) -> float:
            trial = replace(rule, threshold=Threshold(caught, float(np.sinh(level))))
            missed = self.rates(trial)[caught] @ wrong_actions(rule)[caught]
            spare = float((1 - recall) * (1 + 1e-14) - missed)
            if spare >= 0:
                enough.append(level)
            return spare

        if surplus(_FARTHEST) < 0 <= surplus(-_FARTHEST):
            brentq(surplus, -_FARTHEST, _FARTHEST, xtol=1e-12, disp=False)
        # Where the odds have an atom the recall jumps. Stay clear below it, to take all of it.
        return float(np.sinh(max(enough) - 2e-11))


def solve_intervals(line: Line, rule: Rule, cuts: Array, actions: Array) -> Solution:
    """The outcome of taking `actions` on the intervals that `cuts` leave."""
    confusion = line.masses(cuts) @ np.eye(len(rule.actions))[actions]
    low, high = line.supports.min(), line.supports.max()
    ends = (np.r_[cuts.min(initial=low), cuts, cuts.max(initial=high)] + line.origin).tolist()
    regions = (Region(ends[i], ends[i + 1], rule.actions[a]) for i, a in enumerate(actions))
    return Solution(rule, confusion[None], tuple(regions))


def _solve_randomised(line: Line, rule: Rule) -> Solution:
    """Lay the partitions of the plain rules over each other, each with its probability."""
    parts = [(chance, *partition(line, own)) for chance, own in draws(rule)]
    cuts, taken = np.unique(np.concatenate([own for _, own, _ in parts])), np.eye(len(rule.actions))
    chances = np.sum(
        [p * taken[actions[own.searchsorted(np.r_[cuts, np.inf])]] for p, own, actions in parts], 0
    )
    masses = line.masses(cuts)
    # The plain rules also differ by rounding at their other boundaries.
    drawn = masses.max(axis=0) * np.sort(chances, axis=1)[:, :-1].sum(axis=1)
    shown = np.where((drawn > _SLIVER * drawn.sum())[:, None], chances, taken[chances.argmax(1)])
    changes = (shown[1:] != shown[:-1]).any(axis=1)
    shown = shown[np.r_[True, changes]]
    regions = solve_intervals(line, rule, cuts[changes], shown.argmax(axis=1)).regions
    randomised = (
        RandomRegion(low, high, {a: p for a, p in zip(rule.actions, own, strict=True) if p})
        for (low, high, _), own in zip(regions, shown.tolist(), strict=True)
        if np.count_nonzero(own) > 1
    )
    return Solution(rule, (masses @ chances)[None], regions, tuple(randomised))
