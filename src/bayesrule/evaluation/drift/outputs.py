"""The model's outputs on the new rows, beside those on training rows that it had not seen."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bayesrule.base.types import Array
from bayesrule.base.value import ratio
from bayesrule.decision.rule import Decisions, Rule
from bayesrule.evaluation.drift.new_rows import NewSample
from bayesrule.evaluation.drift.significance import OUTPUT_PART, p_above, p_outside
from bayesrule.evaluation.drift.totals import Outputs, focus_of, losses, truth_of, with_doubt
from bayesrule.models.fitted import FittedModel
from bayesrule.models.reference.precision import effective_rows
from bayesrule.models.reference.reference import Reference

_ALLOWANCE = 0.01
"""Held-out scores come from models that are not quite the final one."""


class Worth(NamedTuple):
    """How many independent rows stand behind the mean posteriors, and the error and the cost."""

    posterior: Array
    losses: Array

    @classmethod
    def of(
        cls, decided: Decisions, truth: Array, weights: Array, groups: Array | None, balance: Array
    ) -> Worth:
        """`balance` reweights the classes for the losses."""
        posterior = effective_rows(with_doubt(decided), weights, groups)
        weights = weights * balance[np.where(truth > 0, truth - 1, -1)]
        if not (own := (truth != 0) & (weights > 0)).any():
            return cls(posterior, np.zeros(2))
        scaled = _scaled(decided.rule, losses(decided, truth)[own])
        groups = None if groups is None else groups[own]
        return cls(posterior, effective_rows(scaled, weights[own], groups))

    @classmethod
    def of_sample(cls, model: FittedModel, rule: Rule, sample: NewSample, balance: Array) -> Worth:
        rows = sample.rows
        decided, truth = model.decide(rows, rule)[0], truth_of(model, rows)
        worth = cls.of(decided, truth, rows.weights_or_ones, rows.groups, balance)
        return cls._make(own.clip(max=sample.most) for own in worth)


def _scaled(rule: Rule, error_and_cost: Array) -> Array:
    """From 0 to 1, between the least and the greatest that one row can have."""
    scaled: Array = (error_and_cost - [0, rule.loss.min()]) / [1, np.ptp(rule.loss) or 1]
    return scaled


class Expected(NamedTuple):
    """What the held-out scores lead one to expect, for rows that weigh 1 in all.

    usual: at the training rows' mix of classes. claimed: the error and cost at the rule's prior.
    stated: the prior that the user stated, at which the new rows' losses are then taken too.
    rows: how many independent rows they are worth. slack: how far off any share may be besides.
    """

    usual: Outputs
    claimed: Array
    stated: Array | None
    rows: Worth
    slack: float

    @classmethod
    def of(
        cls, model: FittedModel, reference: Reference, rule: Rule, stated: Array | None
    ) -> Expected | None:
        held = model.held_out
        if held is None or not len(held.truth):
            return None
        decided, shares = rule.decide(held.log_likelihood), model.summary.shares
        counts = np.bincount(held.truth, minlength=len(shares))
        weights = ratio(shares, counts)[held.truth] / shares[counts > 0].sum()
        usual = Outputs.of(decided, held.truth + 1, weights, focus_of(model))
        worth = Worth.of(decided, held.truth + 1, weights, held.groups, usual.balance(stated))
        slack = _ALLOWANCE + reference.slack + shares[counts == 0].sum()
        # Cross-validated scores depend on each other, which can double a mean's variance.
        return cls(
            usual,
            usual.mean_losses(rule.prior),
            stated,
            Worth._make(own / 2 for own in worth),
            float(slack),
        )

    def posterior_p_value(self, means: Array, rows: Worth) -> float:
        """A mean of probabilities varies no more than a share does, so it is tested as one."""
        low, high = ((self.usual.posterior + own).clip(0, 1) for own in (-self.slack, self.slack))
        p_values = p_outside(means.clip(0, 1), rows.posterior, low, high, self.rows.posterior)
        return min(float(p_values.min()) * len(p_values) / OUTPUT_PART, 1)

    def performance_p_value(self, now: Array, rule: Rule, rows: Worth) -> float:
        """That the error or the cost exceeds both the usual one and the claimed one."""
        most = np.maximum(self.usual.mean_losses(self.stated), self.claimed)
        mix = self.usual.labelled[:-1, 0] if self.stated is None else self.stated
        # Each class's rates may be off by the slack, which matters as much as that class costs.
        stakes = np.array([1, mix @ np.ptp(rule.loss, axis=1) / (np.ptp(rule.loss) or 1)])
        found, bounds = _scaled(rule, now), _scaled(rule, most) + self.slack * stakes
        p_values = p_above(found.clip(0, 1), rows.losses, bounds.clip(0, 1), self.rows.losses)
        return min(float(p_values.min()) * len(p_values) / OUTPUT_PART, 1)
