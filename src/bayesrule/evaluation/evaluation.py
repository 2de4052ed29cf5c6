"""How often a model will be wrong, and what its decisions will cost."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import structs

from bayesrule.base.chance import DISPLAY, uniform
from bayesrule.base.html import html_table
from bayesrule.base.names import label_text
from bayesrule.base.types import Array, Label
from bayesrule.data.batch import Batch
from bayesrule.decision.policy import Policy
from bayesrule.evaluation.cross_validation import CrossValidation
from bayesrule.evaluation.curves import Curves
from bayesrule.evaluation.floor import floor_estimate
from bayesrule.evaluation.outcome import Outcome
from bayesrule.models.fitted import FittedModel
from bayesrule.models.registry import MODELS
from bayesrule.models.settings import Settings
from bayesrule.stats.folds import Folds
from bayesrule.stats.summary import class_counts
from bayesrule.training.explanation import Explanation, explain_batch
from bayesrule.training.prediction import find_rule
from bayesrule.training.training_data import TrainingData

_Z = 1.959964
_EXPLAINED_ROWS = 3000
_EXPLAINED_CELLS = 4_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """The result of cross-validation.

    Attributes
    ----------
    plain : Outcome
        What the minimum-error rule did, at the table's own class shares. `error`, `log_loss`,
        `confusion` and `recall` are about this rule.
    chosen : Outcome
        What the rule of the decision options did: its `per_thousand`, `recall`, `confusion`,
        `real_cost` and `claimed_cost`.

    Examples
    --------
    >>> import bayesrule as br
    >>> br.evaluate("cars.csv", model="naive").baseline
    0.5
    """

    data: TrainingData
    validation: CrossValidation
    plain: Outcome
    chosen: Outcome

    @property
    def model(self) -> str:
        """The kind of model, such as 'naive'."""
        return self.validation.models[0].name

    @property
    def notes(self) -> tuple[str, ...]:
        """What the fits found in the data."""
        return tuple(dict.fromkeys(n for model in self.validation.models for n in model.notes))

    @property
    def classes(self) -> list[Label]:
        """The sorted labels, which order every array."""
        return list(self.validation.classes)

    @property
    def rows(self) -> int:
        """How many rows were tested."""
        return self.plain.rows - self.data.split_rows

    @property
    def counts(self) -> dict[Label, float]:
        """The rows of each class, or their weight."""
        return class_counts(self.classes, self.plain.class_weight)

    @property
    def columns(self) -> dict[str, str]:
        """The kind that each column is read as."""
        return MODELS[self.model].columns(self.data.schema)

    @property
    def confusion(self) -> Array:
        """True classes x decided classes."""
        return self.plain.confusion

    @property
    def error(self) -> float:
        """The share of rows that were decided wrongly."""
        weight = self.plain.class_weight.sum()
        return float((weight - self.confusion.trace()) / weight)

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval for the error, widened if the rows are weighted or grouped."""
        error, share = self.error, _Z**2 / self.plain.effective_rows
        half = np.sqrt(share * error * (1 - error) + share**2 / 4)
        low, high = (error + share / 2 + np.array([-half, half])) / (1 + share)
        return max(float(low), 0.0), min(float(high), 1.0)

    @property
    def log_loss(self) -> float:
        """The mean of -ln P(true class)."""
        return float(self.plain.log_loss.sum() / self.plain.class_weight.sum())

    @property
    def recall(self) -> dict[Label, float]:
        """The share of each class that was decided rightly."""
        return self.plain.recall

    @property
    def baseline(self) -> float:
        """The error of always answering the most frequent class."""
        return float(1 - self.plain.class_weight.max() / self.plain.class_weight.sum())

    @cached_property
    def naive_error(self) -> float:
        """The error of plain naive Bayes on the same folds of the sample."""
        if self.model == "naive":
            return self.error
        schema = self.data.schema
        kinds = tuple("gaussian" if kind == "binned" else kind for kind in schema.kinds)
        data = replace(self.data, schema=structs.replace(schema, kinds=kinds), whole=True)
        return cross_validate(Settings("naive"), data, self.validation.folds, Policy()).error

    @cached_property
    def curves(self) -> Curves:
        """The held-out scores of the sample's rows, for figures."""
        sample = self.data.sampled
        scores = self.validation.log_likelihood(sample)
        return Curves(
            self.chosen.rule, scores, self.validation.truth(sample), sample.weights_or_ones
        )

    @cached_property
    def explained(self) -> list[Explanation]:
        """Some rows of each fold, explained by the model that has not seen them."""
        sample, validation = self.data.sampled, self.validation
        cells = len(self.data.schema.used) * len(self.classes)
        most = min(
            _EXPLAINED_ROWS // MODELS[self.model].explain_cost,
            _EXPLAINED_CELLS // cells + 10,
        )
        shown = uniform(sample.ids, DISPLAY) < most / len(sample)
        return [
            _explain(model, sample.take(np.flatnonzero(own & shown)))
            for model, own in zip(validation.models, validation.folds.members(sample), strict=True)
            if len(model.classes) > 1 and (own & shown).any()
        ]

    @cached_property
    def importance(self) -> dict[str, float]:
        """Each column's share of the evidence, the largest first."""
        shares = [part.importance() for part in self.explained]
        means = {
            n: sum(s[n] for s in shares) / max(len(shares), 1) for n in self.data.schema.used_names
        }
        return dict(sorted(means.items(), key=lambda item: -item[1]))

    @cached_property
    def floor(self) -> float | None:
        """An estimate, never a bound, of the least error that these columns allow."""
        sample, schema = self.data.sampled, self.data.schema
        some = sample.take(np.flatnonzero(uniform(sample.ids, DISPLAY) < 20_000 / len(sample)))
        weights = np.array([self.importance[name] for name in schema.used_names])
        estimate = floor_estimate(some, schema, self.validation.truth(some), weights)
        return None if estimate is None else min(estimate, self.error)

    def to_dict(self) -> dict[str, Any]:
        """The figures as plain values, as the command `evaluate` prints them in JSON.

        Returns
        -------
        dict

        Examples
        --------
        >>> import bayesrule as br
        >>> br.evaluate("cars.csv", model="naive").to_dict()["folds"]
        5
        """

        def keyed(values: dict[Label, Any]) -> dict[str, Any]:
            return {label_text(label): value for label, value in values.items()}

        chosen = self.chosen
        return {
            "model": self.model,
            "rows": self.rows,
            "classes": keyed(self.counts),
            "columns": self.columns,
            "folds": len(self.validation.models),
            **{
                name: getattr(self, name)
                for name in ("error", "interval", "log_loss", "baseline", "floor")
            },
            "recall": keyed(self.recall),
            "confusion": self.confusion.tolist(),
            "per_1000": {
                "prior": keyed(dict(zip(self.classes, chosen.rule.prior.tolist(), strict=True))),
                "decisions": keyed(chosen.per_thousand),
                "recall": keyed(chosen.recall),
                "real_cost": chosen.real_cost,
                "claimed_cost": chosen.claimed_cost,
            },
        }

    @property
    def headline(self) -> str:
        """The result in two sentences."""
        (low, high), usual = self.interval, self.classes[self.plain.class_weight.argmax()]
        return (
            f"The {self.model} model is wrong on {self.error:.1%} of the rows that it has "
            f"not seen (95% interval: {low:.1%} to {high:.1%}). Always answering "
            f"{label_text(usual)} would be wrong on {self.baseline:.1%}."
        )

    def __repr__(self) -> str:
        return f"{self.headline} Log loss: {self.log_loss:.4f}."

    def _repr_html_(self) -> str:
        lines = zip(self.classes, self.confusion.tolist(), self.recall.values(), strict=True)
        rows = ((label, *counts, f"{recall:.1%}") for label, counts, recall in lines)
        return html_table(("truth", *self.classes, "recall"), rows, repr(self))


def cross_validate(
    settings: Settings, data: TrainingData, folds: Folds, policy: Policy
) -> Evaluation:
    validation = CrossValidation.of(settings, data, folds, policy.needs_scores)
    outcomes = validation.outcomes(data, [Policy()] + [policy] * (policy != Policy()))
    return Evaluation(data, validation, outcomes[0], outcomes[-1])


def _explain(model: FittedModel, rows: Batch) -> Explanation:
    return explain_batch(model, rows, find_rule(model, Policy(), None))


def confident_mistakes(
    evaluation: Evaluation, most: int
) -> Iterator[tuple[str, Label, Explanation]]:
    """The sample's most confident mistakes: where each is, its true class, and the reasons."""
    sample, truth = evaluation.data.sampled, evaluation.curves.truth
    joint = evaluation.curves.log_likelihood.clip(-1e300) + np.log(evaluation.plain.rule.prior)
    margin = joint.max(axis=1) - joint[np.arange(len(truth)), truth]
    for row in np.argsort(-margin, kind="stable")[: min(most, np.count_nonzero(margin))]:
        one = sample.take(np.array([row]))
        model = evaluation.validation.models[
            int(np.argmax(evaluation.validation.folds.members(one)))
        ]
        if len(model.classes) > 1:
            explanation = _explain(model, one)
            yield sample.where(row), evaluation.classes[truth[row]], explanation
