"""Gaussian classes in several dimensions, and how often a rule takes each action on them."""

from functools import cached_property
from itertools import combinations

import numpy as np
from scipy.special import ndtri
from scipy.stats import qmc

from bayesrule.base.types import Array
from bayesrule.decision.bayes import log, log_total
from bayesrule.decision.risks import regrets
from bayesrule.decision.rule import Rule
from bayesrule.theory.bounds import chernoff_point, gaussian_pairs
from bayesrule.theory.components import Mixture
from bayesrule.theory.gaussians import Gaussian, LogRatio
from bayesrule.theory.line import interval_masses

_REPLICATES = 16
_POINTS = 2**19
_WORK = 2**27  # points x densities x dimensions


class Space:
    """One mixture of Gaussians for each class."""

    def __init__(self, mixtures: list[Mixture]) -> None:
        self.gaussians = mixtures
        self.parts = [part for mixture in mixtures for _, part in mixture]
        self.dimensions = len(self.parts[0].mean)
        self.exact = len(self.parts) == 2
        self.points = _POINTS

    def log_likelihood(self, x: Array) -> Array:
        """rows x classes."""
        return _log_mixtures(self.gaussians, x)

    def rates(self, rule: Rule) -> Array:
        """Estimates x classes x actions of P(action | class). An exact answer is one estimate."""
        return self._exact_rates(rule)[None] if self.exact else self._sampled_rates(rule)

    @cached_property
    def _ratios(self) -> tuple[LogRatio, LogRatio]:
        return LogRatio.between(*self.parts), LogRatio.between(*self.parts[::-1])

    def _exact_rates(self, rule: Rule) -> Array:
        """With two classes, each action is taken on an interval of L = ln p(x | 1) / p(x | 0)."""
        taken = np.eye(len(rule.actions))
        first, second = self._ratios
        if first.constant:
            return taken[rule.decide(np.zeros((2, 2))).choice]
        cuts = _ratio_cuts(rule)
        middles = (cuts[:-1] + cuts[1:]) / 2
        inside = np.r_[cuts[:1] - 1, middles, cuts[-1:] + 1] if cuts.size else [0]
        choice = rule.decide(np.column_stack([np.zeros(len(inside)), inside])).choice
        ends = np.r_[-np.inf, cuts, np.inf]
        masses = [
            interval_masses(*np.transpose([first.tails(t) for t in ends])),
            interval_masses(*np.transpose([second.tails(-t)[::-1] for t in ends])),
        ]
        return np.asarray(masses @ taken[choice])

    def _sampled_rates(self, rule: Rule) -> Array:
        logs, weights = self._sample
        choice = rule.decide(logs).choice.reshape(_REPLICATES, -1)
        runs = zip(choice, weights, strict=True)
        return np.array([[np.bincount(c, w, len(rule.actions)) for w in own] for c, own in runs])

    @cached_property
    def _sample(self) -> tuple[Array, Array]:
        """Log-likelihoods of scrambled Sobol points, and weights: replicates x classes x points.

        Importance sampling: every point counts for every class. Some are drawn between close
        classes, where the errors are, so that a tiny error is still seen.
        """
        # Centred, so that a large common offset does not round the points.
        centre = self.parts[0].mean
        mixtures = [
            [(w, Gaussian(p.mean - centre, p.factor)) for w, p in m] for m in self.gaussians
        ]
        proposals = [part for mixture in mixtures for _, part in mixture] + _proposals(mixtures)
        total = min(self.points, _WORK // (len(proposals) * max(self.dimensions, 8)))
        power = max(int(np.log2(total / _REPLICATES / len(proposals))), 4)
        # Sobol's first coordinates are its best, so they point along the differences of the means.
        means = np.array([s.mean for s in proposals])
        axes = [s.factor @ np.linalg.svd(s.whiten((means - s.mean).T))[0] for s in proposals]
        logs, weights = [], []
        for seed in range(_REPLICATES):
            sobol = qmc.Sobol(self.dimensions, rng=seed)
            normals = (ndtri(sobol.random(2**power) + 2.0**-31) for _ in proposals)
            x = np.vstack([m + z @ a.T for m, z, a in zip(means, normals, axes, strict=True)])
            logs.append(_log_mixtures(mixtures, x))
            weight = np.exp(logs[-1] - _log_mixtures([[(1.0, s) for s in proposals]], x))
            weights.append((weight / weight.sum(axis=0)).T)
        return np.vstack(logs), np.array(weights)


def _log_mixtures(mixtures: list[Mixture], x: Array) -> Array:
    terms = (np.array([np.log(w) + part.log_density(x) for w, part in m]).T for m in mixtures)
    return np.array([log_total(term) for term in terms]).T


def _proposals(mixtures: list[Mixture]) -> list[Gaussian]:
    """Exponential tilting: for the pairs that overlap most, the Gaussian on their boundary."""
    pairs = gaussian_pairs(mixtures, np.ones(len(mixtures)))
    closest = np.argsort([-pair.exponent(0.5) for pair in pairs])[: 2 * len(mixtures)]
    chosen = (pairs[i] for i in closest)
    return [pair.p.tilted(pair.q, chernoff_point(pair.exponent)) for pair in chosen]


def _ratio_cuts(rule: Rule) -> Array:
    """The values of L at which two actions have equal risk, or a threshold is reached."""
    odds = []
    for a, b in combinations(regrets(rule).T, 2):
        first, second = a - b
        if np.sign(first) * np.sign(second) < 0:
            odds.append(np.log(abs(first)) - np.log(abs(second)))
    if rule.threshold:
        odds.append(rule.threshold.log_odds * (1 if rule.threshold.caught else -1))
    cuts = np.unique(odds) - np.diff(log(rule.prior))
    return np.asarray(cuts[np.isfinite(cuts)])
