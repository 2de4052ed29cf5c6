"""Stated densities as a population, on which Neyman-Pearson and minimax are solved."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import brentq

from bayesrule.base.types import Array
from bayesrule.decision.rule import Rule, Threshold
from bayesrule.theory.boundaries import partition
from bayesrule.theory.line import Line
from bayesrule.theory.solution import Region, Solution
from bayesrule.theory.space import Space

_FARTHEST = 40.0  # asinh of the largest log odds that are searched


@dataclass(frozen=True)
class Stated:
    densities: Line | Space

    def solve(self, rule: Rule) -> Solution:
        if isinstance(self.densities, Space):
            return Solution(rule, self.densities.rates(rule))
        return divided(self.densities, rule, *partition(self.densities, rule))

    def rates(self, rule: Rule) -> Array:
        return self.solve(rule).confusion

    def recall_threshold(self, rule: Rule, caught: int, recall: float, confidence: float) -> float:
        """The densities are known, so the recall is certain and `confidence` plays no part."""
        enough = [-_FARTHEST]

        def surplus(level: float) -> float:
            trial = replace(rule, threshold=Threshold(caught, float(np.sinh(level))))
            missed = np.delete(self.rates(trial)[caught], caught).sum()
            spare = float((1 - recall) * (1 + 1e-14) - missed)
            if spare >= 0:
                enough.append(level)
            return spare

        if surplus(_FARTHEST) < 0 <= surplus(-_FARTHEST):
            brentq(surplus, -_FARTHEST, _FARTHEST, xtol=1e-12, disp=False)
        # Where the odds have an atom the recall jumps. Stay clear below it, to take all of it.
        return float(np.sinh(max(enough) - 2e-11))


def divided(line: Line, rule: Rule, cuts: Array, actions: Array) -> Solution:
    """The outcome of taking `actions` on the intervals that `cuts` leave."""
    confusion = line.masses(cuts) @ np.eye(len(rule.actions))[actions]
    low, high = line.supports.min(), line.supports.max()
    ends = (np.r_[cuts.min(initial=low), cuts, cuts.max(initial=high)] + line.origin).tolist()
    regions = (Region(ends[i], ends[i + 1], rule.actions[a]) for i, a in enumerate(actions))
    return Solution(rule, confusion[None], tuple(regions))
