"""The decision options, and the rule that they ask for."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np

from bayesrule.base.errors import InputError
from bayesrule.base.language import _, phrases
from bayesrule.base.names import find, label_text, listing, matches
from bayesrule.base.types import Array, Label
from bayesrule.decision.capacity import Savings, for_population, for_rows
from bayesrule.decision.held_out import HeldOut
from bayesrule.decision.label_shift import estimate_prior
from bayesrule.decision.losses import Losses, columns_in
from bayesrule.decision.priors import amount, stated_prior
from bayesrule.decision.rule import REVIEW, Rule
from bayesrule.decision.solvers import Population, minimax, neyman_pearson

ByLabel: TypeAlias = Mapping[Any, Any] | None
Prior: TypeAlias = ByLabel | Literal["estimate"]


def require_choice(classes: Sequence[Label]) -> None:
    if len(classes) < 2:
        raise InputError(
            f"There is nothing to decide with only one class, {listing(classes)}. "
            "A decision needs two or more."
        )


@dataclass(frozen=True)
class Policy:
    """The options that `bayesrule.decide` describes. The prior applies first, then the costs."""

    prior: Prior = None
    costs: ByLabel = None
    review: float | str | None = None
    recall: ByLabel = None
    confidence: float | str = 0.95
    minimax: bool = False
    loss: Any = None
    capacity: float | str | None = None

    @cached_property
    def _table(self) -> Mapping[Any, Mapping[Any, Any]]:
        """The losses by action and class."""
        if self.loss is None:
            return {}
        if self.costs:
            raise InputError("`loss=` gives every loss, so it takes no `costs=`.")
        if isinstance(self.loss, str | os.PathLike) or hasattr(self.loss, "columns"):
            from bayesrule.data.losses import read_losses

            return read_losses(self.loss)
        rows = self.loss.values() if isinstance(self.loss, Mapping) else ()
        if not (rows and all(isinstance(own, Mapping) for own in rows)):
            raise InputError(
                "Give `loss=` by action and then by class, as in "
                "{'treat': {'ill': 1, 'well': 3}, 'wait': {'ill': 20, 'well': 0}}."
            )
        return dict(self.loss)

    @cached_property
    def cost_columns(self) -> tuple[str, ...]:
        """The columns that costs come from."""
        if not isinstance(self.costs, Mapping | None):
            raise InputError("Give `costs=` by label, as in {'a': 20} or {('a', 'b'): 20}.")
        cells = (value for losses in self._table.values() for value in losses.values())
        return columns_in([*(self.costs or {}).values(), *cells, self.review])

    @property
    def classes_in_losses(self) -> list[Any]:
        return list(dict.fromkeys(label for losses in self._table.values() for label in losses))

    @property
    def share_to_review(self) -> float | None:
        return None if self.capacity is None else amount(self.capacity, "A capacity, as in 5%,", 1)

    @property
    def uncapped(self) -> "Policy":
        """The policy before its capacity is shared out. A review with no stated cost is free."""
        if self.share_to_review is None:
            return self
        if self.minimax:
            raise InputError("Minimax allows for any prior, so it cannot keep to `capacity=`.")
        free = self.review is None and not matches(REVIEW, list(self._table))
        if free and self._table:
            raise InputError(
                "`capacity=` limits review, and `loss=` has no action named 'review'. Give that "
                "name to the action to limit, or give the cost of a review in `review=`."
            )
        return replace(self, capacity=None, review=0 if free else self.review)

    @property
    def is_plain(self) -> bool:
        """Whether it asks for the least error at the source's own prior."""
        return self.prior is None and self.seeks_least_error

    @property
    def seeks_least_error(self) -> bool:
        given = self.review, self.loss, self.capacity
        return not (self.costs or self.recall or self.minimax) and all(own is None for own in given)

    @property
    def labels(self) -> list[Any]:
        """The classes that the prior names."""
        return list(self.prior) if isinstance(self.prior, Mapping) else []

    @property
    def needs_scores(self) -> bool:
        """Whether a fitted model's held-out scores go into the rule."""
        return bool(self.recall or self.minimax or isinstance(self.prior, str))

    def states_all(self) -> bool:
        """Whether the stated prior leaves nothing for a class that it does not name."""
        stated = self.prior if isinstance(self.prior, Mapping) else {}
        total = sum(amount(share, f"The prior of {label!r}", 1) for label, share in stated.items())
        return len(stated) > 1 and total > 1 - 1e-6

    def rule(
        self,
        classes: Sequence[Label],
        shares: Array | None = None,
        *,
        unlabelled: Callable[[], Array] | None = None,
        population: Population | None = None,
        savings: Callable[[Rule], Savings] | None = None,
    ) -> Rule:
        """The rule over `classes`, whose prior is `shares`, or equal, unless the policy states one.

        `unlabelled` gives the log-likelihoods of the rows to decide. An option that needs it, or
        needs a `population`, is refused without one. A capacity is shared out among the rows whose
        `savings` are given, or else over the population.
        """
        share = self.share_to_review
        rule = self.uncapped._solve(classes, shares, unlabelled, population, share is not None)
        if share is None:
            return rule
        if savings is not None:
            return for_rows(rule, share, savings(rule))
        if population is None:
            raise InputError(
                "`capacity=` is a share of many rows, and there are none here. "
                "Give the cost of one review in `review=`."
            )
        return for_population(rule, share, population)

    def _rule_of_losses(self, classes: Sequence[Label], shares: Array) -> Rule:
        losses = Losses(classes, self.cost_columns)
        if self.loss is None:
            losses.set_costs(self.costs or {})
        else:
            losses.set_table(self._table)
        if self.review is not None:
            losses.add_review(self.review)
        return Rule(
            tuple(classes),
            shares,
            losses.fixed,
            own_actions=losses.actions,
            row_costs=losses.row_costs,
        )

    def _solve(
        self,
        classes: Sequence[Label],
        shares: Array | None,
        unlabelled: Callable[[], Array] | None,
        population: Population | None,
        capped: bool,
    ) -> Rule:
        require_choice(classes)
        shares = np.ones(len(classes)) / len(classes) if shares is None else shares
        rule = self._rule_of_losses(classes, shares)
        if self.minimax and rule.row_costs:
            raise InputError("Minimax needs costs that are the same for every row, not a column.")
        if self.minimax and (self.prior is not None or self.recall):
            raise InputError("Minimax chooses the prior, so it takes no `prior=` or `recall=`.")
        if isinstance(self.prior, str) and self.prior == "estimate":
            if unlabelled is None:
                raise InputError("A prior is found only from rows to decide. State it in `prior=`.")
            held_out = population if isinstance(population, HeldOut) else None
            found = estimate_prior(unlabelled(), shares, held_out)
            each = (
                _(
                    "{label}={share:.3g} ({low:.3g} to {high:.3g})",
                    label=label_text(label),
                    share=share,
                    low=low,
                    high=high,
                )
                for label, share, low, high in zip(classes, *found, strict=True)
            )
            remark = _("Estimated prior, with 95% intervals: {shares}.", shares=phrases(each))
            interval = np.column_stack([found.low, found.high])
            rule = replace(rule, prior=found.shares, remarks=(remark,), prior_interval=interval)
        elif self.prior is not None:
            rule = replace(rule, prior=stated_prior(self.prior, classes, shares))
        if not (self.minimax or self.recall):
            return rule
        if population is None:
            raise InputError(
                f"{'Minimax' if self.minimax else 'A recall'} needs to know how the rows of each "
                "class are spread, which likelihoods for some cases do not tell. "
                "Use `costs=`, or a fitted model, or stated densities."
            )
        if capped and population.exact:  # The recall must hold however few cases are reviewed.
            rule = replace(rule, review_price=2 * float(np.ptp(rule.loss)))
        return minimax(rule, population) if self.minimax else self._for_recall(rule, population)

    def _for_recall(self, rule: Rule, population: Population) -> Rule:
        if not isinstance(self.recall, Mapping) or len(self.recall) != 1:
            raise InputError('A recall names one class and its share, as in `recall={"a": "98%"}`.')
        if rule.own_actions:
            raise InputError(
                "A recall is the share of a class that is decided as that class, and the actions "
                "in `loss=` are no classes. Raise the loss of the action that misses it instead."
            )
        ((label, share),) = self.recall.items()
        caught = find(label, rule.classes, "class", " to catch")
        recall = amount(share, "The recall", 1)
        confidence = amount(self.confidence, "Confidence", 1)
        if not (0 < recall < 1 and 0 < confidence < 1):
            raise InputError("A recall and its confidence must be above 0% and below 100%.")
        if not 0 < rule.prior[caught] < 1:
            raise InputError(f"A recall of {label!r} needs its prior to be above 0 and below 1.")
        return neyman_pearson(rule, population, caught, recall, confidence)
