"""The decision options, and the rule that they ask for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np

from bayesrule.base.errors import InputError
from bayesrule.base.language import _, phrases
from bayesrule.base.names import find, label_text, listing, matches
from bayesrule.base.types import Array, Label
from bayesrule.decision.held_out import HeldOut
from bayesrule.decision.label_shift import estimate_prior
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
    ) -> Rule:
        """The rule over `classes`, whose prior is `shares`, or equal, unless the policy states one.

        `unlabelled` gives the log-likelihoods of the rows to decide. An option that needs it, or
        needs a `population`, is refused without one.
        """
        require_choice(classes)
        shares = np.ones(len(classes)) / len(classes) if shares is None else shares
        rule = Rule(tuple(classes), shares, loss_matrix(classes, self.costs, self.review))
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
        return minimax(rule, population) if self.minimax else self._for_recall(rule, population)

    def _for_recall(self, rule: Rule, population: Population) -> Rule:
        if not isinstance(self.recall, Mapping) or len(self.recall) != 1:
            raise InputError('A recall names one class and its share, as in `recall={"a": "98%"}`.')
        ((label, share),) = self.recall.items()
        caught = find(label, rule.classes, "class", " to catch")
        recall = amount(share, "The recall", 1)
        confidence = amount(self.confidence, "Confidence", 1)
        if not (0 < recall < 1 and 0 < confidence < 1):
            raise InputError("A recall and its confidence must be above 0% and below 100%.")
        if not 0 < rule.prior[caught] < 1:
            raise InputError(f"A recall of {label!r} needs its prior to be above 0 and below 1.")
        return neyman_pearson(rule, population, caught, recall, confidence)


def loss_matrix(classes: Sequence[Label], costs: ByLabel, review: float | str | None) -> Array:
    """The cost of each action (columns: the classes, then any review) for each truth (rows)."""
    if not isinstance(costs, Mapping | None):
        raise InputError("Give `costs=` by label, as in {'a': 20} or {('a', 'b'): 20}.")
    loss, costs = 1 - np.eye(len(classes)), costs or {}
    # A cost for one decision overrides a cost for every wrong decision, in either order.
    for key in sorted(costs, key=lambda key: None not in _cell(key, classes)):
        truth, decided = _cell(key, classes)
        cost = amount(costs[key], f"The cost of {key!r}")
        wrong = np.arange(len(classes)) != truth
        loss[truth, wrong if decided is None else decided] = cost
    if review is None:
        return loss
    if REVIEW in classes:
        raise InputError(f"A class is named {REVIEW!r}, as the review decision is. Rename it.")
    return np.column_stack([loss, np.full(len(classes), amount(review, "The cost of review"))])


def _cell(key: Any, classes: Sequence[Label]) -> tuple[int, int | None]:
    """The truth and the decision that a key names: `a`, `(a, b)` or 'a:b'."""
    where = " to give a cost to"
    if isinstance(key, tuple):
        if len(key) != 2:
            raise InputError(f"A cost is keyed by a class or by (truth, decision), not {key!r}.")
        return find(key[0], classes, "class", where), find(key[1], classes, "class", where)
    text = label_text(key)
    splits = [(text[:i], text[i + 1 :]) for i, mark in enumerate(text) if mark in ":："]
    if matches(key, classes) or not splits:
        return find(key, classes, "class", where), None
    known = [pair for pair in splits if all(matches(part, classes) for part in pair)]
    if len(known) > 1:
        raise InputError(f"The cost of {text!r} could mean {known[0]} or {known[1]}.")
    return _cell((known or splits)[0], classes)
