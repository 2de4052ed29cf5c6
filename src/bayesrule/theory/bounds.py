"""The Bhattacharyya and Chernoff bounds, from min(a, b) <= a^(1-s) b^s."""

from collections.abc import Callable
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar

from bayesrule.base.types import Array
from bayesrule.decision.bayes import log, log_total
from bayesrule.theory.components import Mixture
from bayesrule.theory.gaussians import Gaussian, LogRatio
from bayesrule.theory.line import Line

Exponent = Callable[[float], float]
"""s -> ln of the integral of a^(1-s) b^s, for two weighted densities. It is convex."""


def chernoff_point(exponent: Exponent) -> float:
    """The s from 0 to 1 with the least exponent."""
    found = minimize_scalar(exponent, bounds=(0, 1), method="bounded", options={"xatol": 1e-9})
    return min(sorted([0.0, float(found.x), 0.5, 1.0]), key=exponent)


def bounds(exponents: list[Exponent]) -> dict[str, float]:
    """Upper bounds on the error: the sum over pairs, at s = 1/2 and at each pair's best s."""
    return {
        "bhattacharyya": float(sum(np.exp(exponent(0.5)) for exponent in exponents)),
        "chernoff": float(
            sum(np.exp(exponent(chernoff_point(exponent))) for exponent in exponents)
        ),
    }


class GaussianPair(NamedTuple):
    """Two components of different classes, and the exponent of their weighted densities."""

    p: Gaussian
    q: Gaussian
    exponent: Exponent


def gaussian_pairs(mixtures: list[Mixture], prior: Array) -> list[GaussianPair]:
    return [
        GaussianPair(p, q, _gaussian_exponent(prior[i] * a, p, prior[j] * b, q))
        for i, j in combinations(np.flatnonzero(prior), 2)
        for a, p in mixtures[i]
        for b, q in mixtures[j]
    ]


def _gaussian_exponent(a: float, p: Gaussian, b: float, q: Gaussian) -> Exponent:
    """For the densities a p and b q."""
    # Each half of the range is taken from its own end, where 1 + s excess cannot cancel.
    forward, backward = LogRatio.between(p, q), LogRatio.between(q, p)

    def exponent(s: float) -> float:
        overlap = forward.cumulant(s) if s <= 0.5 else backward.cumulant(1 - s)
        return float((1 - s) * np.log(a) + s * np.log(b) + overlap)

    return exponent


def line_exponents(line: Line, prior: Array) -> list[Exponent]:
    """One for each two classes that overlap, by quadrature."""
    logs, weights = line.quadrature()
    joint = logs + log(prior) + log(weights)[:, None]

    def exponent(pair: Array) -> Exponent:
        return lambda s: float(log_total((pair @ [1 - s, s])[None])[0])

    pairs = (joint[:, pair] for pair in combinations(range(len(prior)), 2))
    overlaps = (pair[np.isfinite(pair).all(axis=1)] for pair in pairs)
    return [exponent(pair) for pair in overlaps if len(pair)]
