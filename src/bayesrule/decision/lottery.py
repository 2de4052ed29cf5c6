"""Randomised rules, for targets that no plain rule meets because the likelihood ratio has atoms.

A randomised rule draws one of several plain rules for each case, so its rates are their mean.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from bayesrule.base.types import Array
from bayesrule.decision.rule import Rule

CLEAR = 1e-9
"""A relative step that takes a threshold clear of an atom, beyond any rounding."""

_MET = 1e-7  # A plain rule this near to its target is kept.
_ROUNDS = 200


def between(
    rule: Rule,
    under: dict[str, Any],
    over: dict[str, Any],
    rate: Callable[[Rule], float],
    target: float,
) -> Rule:
    """Mix two changes of `rule`, whose `rate` is under and over the target, so as to meet it."""
    low, high = (rate(replace(rule, **changes)) for changes in (under, over))
    if not low * (1 + _MET) < target < high * (1 - _MET):
        return rule
    chance = (target - low) / (high - low)
    return replace(rule, lottery=((1 - chance, under), (chance, over)))


def equalised(rule: Rule, risks_of: Callable[[Rule], Array]) -> Rule:
    """The mix of Bayes rules whose largest class risk is least, from a near least favourable prior.

    Column generation: a linear programme mixes the rules so far, and its dual is the prior whose
    Bayes rule comes next. Each Bayes risk is a lower bound, and the mix gives an upper one.
    """
    own = risks_of(rule)
    size = np.abs(own).max()
    if own.max() - rule.prior @ own <= _MET * size:
        return rule
    from scipy.optimize import linprog

    count = len(own)
    nudged = rule.prior * np.exp(CLEAR * np.vstack([np.eye(count), -np.eye(count)]))
    priors = [*nudged / nudged.sum(axis=1, keepdims=True)]
    risks = [risks_of(replace(rule, prior=prior)) / size for prior in priors]
    for _round in range(_ROUNDS):
        mix = linprog(
            np.r_[np.zeros(len(risks)), 1],
            np.column_stack([*risks, -np.ones(count)]),
            np.zeros(count),
            [np.r_[np.ones(len(risks)), 0]],
            [1],
            [*[(0, None)] * len(risks), (None, None)],
        )
        priors.append(np.maximum(-mix.ineqlin.marginals, 1e-100))
        risks.append(risks_of(replace(rule, prior=priors[-1])) / size)
        if mix.fun - priors[-1] @ risks[-1] < _MET / 10:
            break
    drawn = np.flatnonzero(mix.x[:-1] > 0)
    chances = (mix.x[drawn] / mix.x[drawn].sum()).tolist()
    lottery = tuple((p, {"prior": priors[k]}) for p, k in zip(chances, drawn, strict=True))
    return replace(rule, prior=priors[-1], lottery=lottery)
