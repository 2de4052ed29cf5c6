"""The Bayes optimal classifier: every hypothesis votes, with the weight of its posterior."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesrule.base.errors import InputError
from bayesrule.base.html import html_table
from bayesrule.base.names import find, matches, refuse_near_duplicates
from bayesrule.base.public import gather, public
from bayesrule.base.types import Array, Label
from bayesrule.decision.bayes import least, log, posterior
from bayesrule.decision.given import decide
from bayesrule.decision.policy import ByLabel, Policy, Prior
from bayesrule.decision.priors import amount

_ROUNDING = 0.011


@dataclass(frozen=True, eq=False)
class Vote:
    """The Bayes optimal decision, beside the answer of the most probable (MAP) hypothesis.

    Attributes
    ----------
    decision : label
    posterior : dict
        By class, the sum over h of P(class | h) P(h | D).
    risk : float
        The expected cost of `decision`.
    weights : array of shape (hypotheses,)
        P(h | D).
    map_hypothesis : int
        The position of the most probable hypothesis.
    map_decision : label
        What that hypothesis alone would decide.
    """

    decision: Label
    posterior: dict[Label, float]
    risk: float
    weights: Array
    map_hypothesis: int
    map_decision: Label

    def _repr_html_(self) -> str:
        answers = f"Bayes optimal: {self.decision}. Most probable hypothesis: {self.map_decision}."
        return html_table(("class", "posterior"), self.posterior.items(), answers)


def hypothesis_posterior(priors: Array, log_likelihoods: Array) -> Array:
    """P(h | D), from P(h) and ln P(D | h)."""
    weights: Array = posterior(log_likelihoods[None], priors)[0]
    if not weights.any():
        raise InputError("No hypothesis has both a prior and a likelihood above 0.")
    return weights


def pooled(weights: Array, predictions: Array) -> Array:
    """P(class | D), from P(h | D) and P(class | h) along the first axis."""
    return np.tensordot(weights, predictions, 1)


@public(decide)
def vote(
    posteriors: Any,
    predictions: Any,
    *,
    likelihoods: Any = None,
    classes: Sequence[Label] | None = None,
    prior: Prior = None,
    costs: ByLabel = None,
    review: float | str | None = None,
    recall: ByLabel = None,
    confidence: float | str = 0.95,
    minimax: bool = False,
    loss: Any = None,
    capacity: float | str | None = None,
) -> Vote:
    """Let each hypothesis vote with the weight of its posterior: the Bayes optimal classifier.

    Of the decision options, only `costs`, `loss` and `review` apply.

    Parameters
    ----------
    posteriors : sequence of float
        P(h | D) for each hypothesis, or its prior P(h) if `likelihoods` are given.
    predictions : sequence or frame
        For each hypothesis a label, a dict of probabilities by label, or a row of probabilities.
    likelihoods : sequence of float, default None
        P(D | h) for each hypothesis.
    classes : sequence of labels, default None
        The order of a row of probabilities. By default, the labels as they first appear.
    prior, costs, review, recall, confidence, minimax, loss, capacity
        As in `bayesrule.decide`.

    Returns
    -------
    Vote
        With `decision`, `posterior`, `risk`, `weights`, `map_hypothesis` and `map_decision`.

    Examples
    --------
    >>> import bayesrule as br
    >>> result = br.vote([0.2, 0.4, 0.1, 0.3], ["neg", "pos", "neg", "neg"])
    >>> result.decision, result.map_decision
    ('neg', 'pos')
    """
    policy = gather(Policy, locals())
    if policy.prior is not None:
        raise InputError(
            "A vote has no prior over classes, only over hypotheses. Leave out `prior=`."
        )
    weights = _shares(posteriors, "posterior" if likelihoods is None else "prior", "the hypotheses")
    labels, probabilities = _predictions(predictions, classes)
    given = np.ones(len(weights)) if likelihoods is None else _amounts(likelihoods, "likelihood")
    if not len(weights) == len(probabilities) == len(given):
        raise InputError(
            f"Each of the {len(weights)} hypotheses needs one prediction and any likelihood."
        )
    weights = hypothesis_posterior(weights, log(given))
    (map_index,), _, _ = least(-weights[None])
    both = np.array([pooled(weights, probabilities), probabilities[map_index]])
    if lacking := [label for label in policy.classes_in_losses if not matches(label, labels)]:
        labels, both = [*labels, *lacking], np.pad(both, [(0, 0), (0, len(lacking))])
    if len(labels) == 1:  # The hypotheses agree, and name no other class.
        return Vote(labels[0], {labels[0]: 1.0}, 0.0, weights, int(map_index), labels[0])
    decided = policy.rule(labels).decide(log(both))
    optimal, map_decision = decided.decision
    # Without the last digit's noise, 0.2 + 0.1 + 0.3 reads 0.6.
    shares = {label: float(f"{p:.15g}") for label, p in zip(labels, both[0], strict=True)}
    return Vote(optimal, shares, float(decided.risk[0]), weights, int(map_index), map_decision)


def _amounts(values: Any, what: str) -> Array:
    cells = values.values() if isinstance(values, Mapping) else values
    return np.array([amount(cell, f"The {what} in place {k}") for k, cell in enumerate(cells, 1)])


def _shares(values: Any, what: str, owner: str) -> Array:
    """Probabilities that add up to 1, but for the rounding of a printed table."""
    shares = _amounts(values, what)
    if abs(shares.sum() - 1) > _ROUNDING:
        raise InputError(f"The {what} values of {owner} add up to {shares.sum():.6g}, not to 1.")
    normalised: Array = shares / shares.sum()
    return normalised


def _by_label(prediction: Any, classes: Sequence[Label] | None, number: int) -> Mapping[Any, Any]:
    if isinstance(prediction, Mapping):
        return prediction
    if np.ndim(prediction) == 0:
        if prediction is None or prediction != prediction:
            raise InputError(f"Hypothesis {number} has no prediction.")
        return {prediction: 1}
    if classes and len(prediction) != len(classes):
        raise InputError(f"Hypothesis {number} needs {len(classes)} probabilities, one a class.")
    return dict(zip(classes or range(len(prediction)), prediction, strict=True))


def _predictions(predictions: Any, classes: Sequence[Label] | None) -> tuple[list[Label], Array]:
    """The classes in the order that they appear, and hypotheses x classes."""
    if hasattr(predictions, "columns"):
        classes, predictions = classes or list(predictions.columns), predictions.to_numpy()
    listed = predictions.tolist() if hasattr(predictions, "tolist") else predictions
    rows = [_by_label(row, classes, number) for number, row in enumerate(listed, 1)]
    labels = list(classes or dict.fromkeys(label for row in rows for label in row))
    refuse_near_duplicates(() if classes else labels)
    probabilities = np.zeros((len(rows), len(labels)))
    for k, row in enumerate(rows):
        places = [find(label, labels, "class") for label in row]
        probabilities[k, places] = _shares(row, "probability", f"hypothesis {k + 1}")
    return labels, probabilities
