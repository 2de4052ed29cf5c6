"""What a rule's actions lose: in expectation, in fact and at worst, and which are mistakes."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from bayesrule.base.errors import InputError
from bayesrule.base.names import listing
from bayesrule.base.types import Array

if TYPE_CHECKING:
    from bayesrule.decision.rule import Rule


def served(rule: Rule, truth: Array | int, choice: Array) -> Array:
    """Whether each action counts for a class. An undecided row, last or -1, counts for none."""
    served: Array = np.pad(rule.serves, [(0, 0), (0, 1)])[truth, choice]
    return served


def wrong_actions(rule: Rule) -> Array:
    """Classes x actions: whether an action is a mistake. Review is neither right nor wrong."""
    wrong: Array = ~rule.serves & (np.arange(len(rule.actions)) < len(rule.choices))
    return wrong


def counts_errors(rule: Rule) -> bool:
    """Whether the actions are the classes alone, and every mistake costs 1."""
    return np.array_equal(rule.stakes, 1 - np.eye(len(rule.classes))) and not rule.own_actions


def regrets(rule: Rule) -> Array:
    """Losses of 0 or more that give the same decisions, with any price of review in them."""
    loss = rule.loss.copy()
    loss[:, -1] += rule.review_price or 0
    regrets: Array = loss - loss.min(axis=1, keepdims=True)
    return regrets


def expected_losses(rule: Rule, posterior: Array, amounts: Array | None) -> Array:
    """Rows x actions."""
    risks: Array = (rule.loss.T @ posterior.T).T
    for per_unit, own in _by_column(rule, amounts):
        risks += (per_unit.T @ posterior.T * own).T
    return risks


def real_losses(rule: Rule, truth: Array, choice: Array, amounts: Array | None) -> Array:
    """What each row's action cost. An undecided row costs as much as the worst decision."""
    losses: Array = rule.loss[truth, choice]
    for per_unit, own in _by_column(rule, amounts):
        losses += per_unit[truth, choice] * own
    if (undecided := choice < 0).any():
        losses[undecided] = worst_losses(rule, None if amounts is None else amounts[undecided])
    return losses


def worst_losses(rule: Rule, amounts: Array | None) -> Array:
    """For each row, or for any if costs do not come from columns."""
    added = (per_unit * own[:, None, None] for per_unit, own in _by_column(rule, amounts))
    worst: Array = sum(added, rule.loss).max(axis=(-2, -1))
    return worst


def _by_column(rule: Rule, amounts: Array | None) -> Iterable[tuple[Array, Array]]:
    if rule.row_costs is None:
        return ()
    if amounts is None:
        raise InputError(
            f"A cost comes from the column {listing(rule.row_costs.columns)}, and here there are "
            "no rows that have it. Give the cost as a number."
        )
    return zip(rule.row_costs.per_unit, amounts.T, strict=True)
