"""The decision options, and the rule that they ask for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias, TypedDict

from bayesrule.base.errors import InputError
from bayesrule.base.names import find, listing
from bayesrule.base.types import Array, Label
from bayesrule.decision.costs import loss_matrix
from bayesrule.decision.priors import amount, estimated_prior, stated_prior
from bayesrule.decision.rule import Rule
from bayesrule.decision.solvers import Population, minimax, neyman_pearson, shares_in_words

ByLabel: TypeAlias = Mapping[Any, Any] | None
Prior: TypeAlias = ByLabel | Literal["estimate"]


class Options(TypedDict, total=False):
    """The keywords of every function that decides. `Policy` says what they mean."""

    prior: Mapping[Any, Any] | Literal["estimate"] | None
    costs: Mapping[Any, Any] | None
    review: float | str | None
    recall: Mapping[Any, Any] | None
    confidence: float | str
    minimax: bool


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

    def states_all(self) -> bool:
        """Whether the stated prior leaves nothing for a class that it does not name."""
        stated = self.prior if isinstance(self.prior, Mapping) else {}
        total = sum(amount(share, f"The prior of {label!r}", 1) for label, share in stated.items())
        return len(stated) > 1 and total > 1 - 1e-6

    def rule(
        self,
        classes: Sequence[Label],
        shares: Array,
        *,
        unlabelled: Callable[[], Array] | None = None,
        population: Population | None = None,
    ) -> Rule:
        """The rule over `classes`, whose prior is `shares` unless the policy states another.

        `unlabelled` gives the log-likelihoods of the rows to decide. An option that needs it, or
        needs a `population`, is refused without one.
        """
        require_choice(classes)
        rule = Rule(tuple(classes), shares, loss_matrix(classes, self.costs, self.review))
        if self.minimax and (self.prior is not None or self.recall):
            raise InputError("Minimax chooses the prior itself, so it takes no prior or recall.")
        if isinstance(self.prior, str) and self.prior == "estimate":
            if unlabelled is None:
                raise InputError("The prior can be estimated only from rows to decide. State it.")
            rule = replace(rule, prior=estimated_prior(unlabelled(), shares))
            rule = replace(rule, remarks=(f"Estimated prior: {shares_in_words(rule)}.",))
        elif self.prior is not None:
            rule = replace(rule, prior=stated_prior(self.prior, classes, shares))
        if not (self.minimax or self.recall):
            return rule
        if population is None:
            raise InputError(
                f"{'Minimax' if self.minimax else 'A recall'} needs to know how the rows of each "
                "class are spread, which likelihoods for some cases do not tell. "
                "Use costs, or a fitted model, or stated densities."
            )
        return minimax(rule, population) if self.minimax else self._promise(rule, population)

    def _promise(self, rule: Rule, population: Population) -> Rule:
        if not isinstance(self.recall, Mapping) or len(self.recall) != 1:
            raise InputError("A recall names one class and its share, as in malignant=98%.")
        ((label, share),) = self.recall.items()
        caught = find(label, rule.classes, "class", " to catch")
        recall = amount(share, "The recall", 1)
        confidence = amount(self.confidence, "Confidence", 1)
        if not (0 < recall < 1 and 0 < confidence < 1):
            raise InputError("A recall and its confidence must be above 0% and below 100%.")
        if not 0 < rule.prior[caught] < 1:
            raise InputError(f"A recall of {label!r} needs its prior to be above 0 and below 1.")
        return neyman_pearson(rule, population, caught, recall, confidence)
