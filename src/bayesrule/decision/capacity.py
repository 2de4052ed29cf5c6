"""A review capacity: a price on review, just high enough that the rows which still pay it fit.

The rule stays one of least expected loss, and it sends the rows where review saves most.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from bayesrule.base import sizes
from bayesrule.base.language import _
from bayesrule.base.numerals import count_text
from bayesrule.base.types import Array
from bayesrule.decision.lottery import CLEAR, between
from bayesrule.decision.rule import Rule
from bayesrule.decision.solvers import Population


@dataclass(frozen=True, eq=False)
class Savings:
    """What review would save on some rows, in bounded memory. They add over batches.

    keys: the rising bit patterns of the savings above 0, without their last `dropped` bits.
    weights: of the rows with each key. total: the weight of all the rows.
    """

    keys: Array
    weights: Array
    total: float
    dropped: int = 0

    @classmethod
    def of(cls, savings: Array, weights: Array | None = None) -> Savings:
        weights, worth = np.ones(len(savings)) if weights is None else weights, savings > 0
        return _bounded(savings[worth].view(np.int64), weights[worth], float(weights.sum()), 0)

    def __add__(self, other: Savings) -> Savings:
        dropped = max(self.dropped, other.dropped)
        keys = np.concatenate([own.keys >> (dropped - own.dropped) for own in (self, other)])
        weights = np.concatenate([self.weights, other.weights])
        return _bounded(keys, weights, self.total + other.total, dropped)

    def price(self, share: float) -> tuple[float, float]:
        """A price that at most this share of the rows beat, and the weight of those."""
        above = np.append(0, self.weights[::-1].cumsum())
        fitting = int(above.searchsorted(share * self.total * (1 + 1e-12), "right")) - 1
        if fitting == len(self.keys):
            return 0.0, float(above[-1])
        # Half way between the rows that stay and those that go, so that rounding moves none.
        stays = (self.keys[-1 - fitting] + 1 << self.dropped) - 1
        goes = self.keys[-fitting] << self.dropped if fitting else stays + 2**10
        return float(np.int64(stays + (goes - stays) // 2).view(np.float64)), float(above[fitting])


def _bounded(keys: Array, weights: Array, total: float, dropped: int) -> Savings:
    order = keys.argsort(kind="stable")
    keys, weights = keys[order], weights[order]
    while len(starts := np.flatnonzero(np.diff(keys, prepend=-1))) > sizes.SAVINGS:
        keys, dropped = keys >> 2, dropped + 2
    return Savings(keys[starts], np.add.reduceat(weights, starts), total, dropped)


def for_rows(rule: Rule, share: float, savings: Savings) -> Rule:
    """The rule that sends at most a share of these very rows to review."""
    price, sent = savings.price(share)
    remark = _(
        "Review takes {sent} of {total} rows: those where it saves more than {price:.4g}.",
        sent=count_text(sent),
        total=count_text(savings.total),
        price=price,
    )
    return replace(rule, review_price=price, remarks=(*rule.remarks, remark))


def for_population(rule: Rule, share: float, population: Population) -> Rule:
    """The rule that sends at most a share of a population to review, by bisection on the price."""

    def sent(trial: Rule) -> float:
        return float(rule.prior @ population.rates(trial)[:, -1])

    def fits(price: float) -> bool:
        return sent(replace(rule, review_price=price)) <= share

    low, high = 0.0, 0.0 if fits(0.0) else 2 * float(np.ptp(rule.loss))
    for _step in range(200):
        if math.isclose(low, high, rel_tol=1e-13):
            break
        middle = (low + high) / 2
        low, high = (low, middle) if fits(middle) else (middle, high)
    remark = _("Review takes the cases where it saves more than {price:.4g}.", price=high)
    rule = replace(rule, review_price=high, remarks=(*rule.remarks, remark))
    if not (population.exact and high):
        return rule
    under, over = ({"review_price": high * (1 + step)} for step in (CLEAR, -CLEAR))
    return between(rule, under, over, sent, share)
