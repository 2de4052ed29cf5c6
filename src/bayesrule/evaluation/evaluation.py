"""How often a model will be wrong, and what its decisions will cost."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from msgspec import structs

from bayesrule.base.chance import DISPLAY, uniform
from bayesrule.base.html import html_table
from bayesrule.base.language import _
from bayesrule.base.names import label_text
from bayesrule.base.numerals import percent
from bayesrule.base.types import Array, Label
from bayesrule.data.batch import Batch
from bayesrule.decision.policy import Policy
from bayesrule.decision.risks import wrong_actions
from bayesrule.evaluation import measures
from bayesrule.evaluation.cross_validation import Validation
from bayesrule.evaluation.curves import Curves
from bayesrule.evaluation.fitted_error import fitted_error
from bayesrule.evaluation.floor import floor_estimate
from bayesrule.evaluation.measures import Measures
from bayesrule.evaluation.outcome import LOG_LOSS, Outcome
from bayesrule.evaluation.record import as_record
from bayesrule.evaluation.slices import Slice, Slicer
from bayesrule.evaluation.splits import UNTESTED, Forward, Method, Periods, Splits
from bayesrule.evaluation.tally import Tally
from bayesrule.evaluation.trial import Trial, run_trial
from bayesrule.models.registry import MODELS
from bayesrule.models.settings import Settings
from bayesrule.stats.folds import unit_keys
from bayesrule.stats.summary import class_counts
from bayesrule.training.explanation import Explanation, explain_batch
from bayesrule.training.prediction import find_rule
from bayesrule.training.training_data import TrainingData

_EXPLAINED_MODELS = 100
_EXPLAINED_ROWS = 3000
_EXPLAINED_CELLS = 4_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """What a model did with labelled rows that it had not seen.

    `error`, `log_loss`, `confusion` and `recall` are about the minimum-error rule and the rows as
    they are. `chosen`, `measures`, `curves` and `slices` are about the rule that was asked for.

    Examples
    --------
    >>> import bayesrule as br
    >>> br.evaluate("cars.csv", model="naive").baseline
    0.5
    """

    data: TrainingData
    trial: Trial
    tally: Tally
    findings: tuple[str, ...]

    @property
    def validation(self) -> Validation:
        """The models that were tested, and on which rows."""
        return self.trial.validation

    @property
    def policy(self) -> Policy:
        """The decision options, as they were given."""
        return self.trial.policy

    @property
    def plain(self) -> Outcome:
        """What the minimum-error rule did, at the tested rows' own class shares."""
        return self.tally.plain

    @property
    def chosen(self) -> Outcome:
        """What the chosen rule did: `confusion`, `per_thousand`, `cost` and `claimed_cost`."""
        return self.tally.chosen

    @property
    def method(self) -> Method:
        """How the model was tested: on "folds", forward in "time", or as it was "saved"."""
        return self.validation.splits.method

    @property
    def folds(self) -> int | None:
        """How many folds or periods were tested. None for a saved model with no `time`."""
        if self.method == "folds":
            return self.validation.splits.count
        return len(self.slices) if self.sliced_by == "period" else None

    @property
    def leave_one_out(self) -> bool:
        """Whether each fold was one row, or one group."""
        return self.method == "folds" and self.folds == len(np.unique(unit_keys(self.tested)))

    @property
    def grouped(self) -> bool:
        """Whether the rows come in groups, named or found."""
        return self.data.sampled.groups is not None

    @property
    def weighted(self) -> bool:
        """Whether the rows have weights."""
        return self.data.sampled.weights is not None

    @property
    def time(self) -> str | None:
        """The name of the column that ordered the rows, if one did. A vector's is "time"."""
        if (position := self.data.selection.time) is not None:
            return self.data.source.names[position]
        return None if self.data.sampled.times is None else "time"

    @property
    def model(self) -> str:
        """The kind of model, such as 'naive'."""
        return self.validation.models[0].name

    @property
    def notes(self) -> tuple[str, ...]:
        """What the fits and the test found in the data."""
        fits = () if self.method == "saved" else self.validation.models
        fitted = (note for model in fits for note in model.notes)
        return tuple(dict.fromkeys([*self.data.notes, *fitted, *self.findings]))

    @property
    def classes(self) -> list[Label]:
        """The sorted labels, which order every array."""
        return list(self.validation.classes)

    @property
    def rows(self) -> int:
        """How many rows were tested."""
        if self.data.unsplit is None:
            return self.plain.rows
        return int(np.count_nonzero(self.validation.splits.tests(self.data.unsplit) != UNTESTED))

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
        return self.plain.error[1:]

    @property
    def log_loss(self) -> float:
        """The mean of -ln P(true class)."""
        return float(self.plain.totals.sums[LOG_LOSS].sum() / self.plain.class_weight.sum())

    @property
    def recall(self) -> dict[Label, float]:
        """The share of each class that was decided rightly."""
        return self.plain.recall

    @property
    def baseline(self) -> float:
        """The error of always answering the most frequent class."""
        return float(1 - self.plain.class_weight.max() / self.plain.class_weight.sum())

    @cached_property
    def measures(self) -> Measures:
        """AUC, Brier score, calibration, sensitivity and the like, each with its 95% interval."""
        return measures.measure(self.tally)

    @property
    def auc(self) -> float:
        """The area under the ROC curve; with several classes, the mean of each against the rest."""
        return self.measures.auc.value

    @property
    def brier(self) -> float:
        """The mean squared error of the probabilities."""
        return self.measures.brier.value

    @property
    def curves(self) -> Curves:
        """The points of the ROC, precision-recall, calibration, decision and other curves."""
        return self.tally.curves

    @property
    def sliced_by(self) -> Literal["period", "group"] | None:
        """What the `slices` are."""
        return self.trial.slicer.kind

    @cached_property
    def slices(self) -> list[Slice]:
        """The chosen rule in each period, or else in each group if there are at most 40."""
        if self.sliced_by is None:
            return []
        named = enumerate(
            zip(self.trial.slicer.names, measures.auc_by_slice(self.tally), strict=True)
        )
        each = [Slice(name, self.chosen.of_slice(k), auc) for k, (name, auc) in named]
        used = [own for own in each if own.rows]
        return used if self.sliced_by == "period" else sorted(used, key=lambda own: -own.rows)

    @cached_property
    def naive_error(self) -> float | None:
        """The error of plain naive Bayes on the same splits of the sample. None if "saved"."""
        if self.method == "saved":
            return None
        if self.model == "naive":
            return self.error
        schema = self.data.schema
        kinds = tuple("gaussian" if kind == "binned" else kind for kind in schema.kinds)
        data = replace(self.data, schema=structs.replace(schema, kinds=kinds), whole=True)
        return cross_validate(Settings("naive"), data, self.validation.splits, Policy()).error

    @cached_property
    def tested(self) -> Batch:
        """The tested rows, or a sample of them if the table is long."""
        return self.validation.tested(self.data.sampled)

    @cached_property
    def explained(self) -> list[Explanation]:
        """Some of the tested rows, each explained by the model that has not seen it."""
        sample, models = self.tested, self.validation.models
        cells = len(self.data.schema.used) * len(self.classes)
        most = min(
            _EXPLAINED_ROWS // MODELS[self.model].explain_cost,
            _EXPLAINED_CELLS // cells + 10,
        )
        shown = sample.take(np.flatnonzero(uniform(sample.ids, DISPLAY) < most / len(sample)))
        parts = self.validation.by_model(shown) if len(shown) else []
        return [
            explain_batch(models[k], shown.take(rows), find_rule(models[k], Policy(), None))
            for k, rows in parts[:: len(parts) // _EXPLAINED_MODELS + 1]
            if len(models[k].classes) > 1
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
        """An estimate, never a bound, of the least error that the columns allow. Only for folds."""
        if self.method != "folds":
            return None
        sample, schema = self.data.sampled, self.data.schema
        some = sample.take(np.flatnonzero(uniform(sample.ids, DISPLAY) < 20_000 / len(sample)))
        weights = np.array([self.importance[name] for name in schema.used_names])
        estimate = floor_estimate(some, schema, self.validation.truth(some), weights)
        return None if estimate is None else min(estimate, self.error)

    @cached_property
    def fitted_error(self) -> float | None:
        """The error if a Gaussian model's densities were true. None for other or large models."""
        return fitted_error(self.validation, self.data, self.plain.class_weight)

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

        return as_record(self)

    @property
    def headline(self) -> str:
        """The result in two sentences."""
        (low, high), usual = self.interval, self.classes[self.plain.class_weight.argmax()]
        return _(
            "The {model} model is wrong on {error:.1%} of the rows that it has not seen "
            "(95% interval: {low:.1%} to {high:.1%}). Always answering {usual} would be wrong on "
            "{baseline:.1%}.",
            model=self.model,
            error=self.error,
            low=low,
            high=high,
            usual=label_text(usual),
            baseline=self.baseline,
        )

    def __repr__(self) -> str:
        return f"{self.headline} Log loss: {self.log_loss:.4f}."

    def _repr_html_(self) -> str:
        lines = zip(self.classes, self.confusion.tolist(), self.recall.values(), strict=True)
        rows = (
            (label, *counts, percent(recall) if any(counts) else "")
            for label, counts, recall in lines
        )
        return html_table(("truth", *self.classes, "recall"), rows, repr(self))


def evaluate_models(
    validation: Validation,
    data: TrainingData,
    policy: Policy,
    periods: Periods | None,
    focus: int | None = None,
) -> Evaluation:
    trial, tally, notes = run_trial(validation, data, policy, Slicer.of(data, periods), focus)
    return Evaluation(data, trial, tally, tuple(notes))


def cross_validate(
    settings: Settings, data: TrainingData, splits: Splits, policy: Policy, focus: int | None = None
) -> Evaluation:
    validation = Validation.learned(settings, data, splits, policy.needs_scores)
    periods = splits.periods if isinstance(splits, Forward) else None
    return evaluate_models(validation, data, policy, periods, focus)


def confident_mistakes(
    evaluation: Evaluation, most: int
) -> Iterator[tuple[str, Label, Explanation]]:
    """The chosen rule's most confident mistakes in the sample: where, the true class, and why."""
    sample, trial = evaluation.tested, evaluation.trial
    tested, classes = trial.decide(sample), evaluation.classes
    truth, choice = tested.truth, tested.chosen.choice
    wrong = np.flatnonzero(wrong_actions(tested.chosen.rule)[truth, choice] & (choice >= 0))
    chances = tested.chosen.posterior[wrong, truth[wrong]]
    for row in wrong[np.argsort(chances, kind="stable")[:most]].tolist():
        one = sample.take(np.array([row]))
        number = int(trial.validation.splits.tests(one)[0])
        model, rule = trial.validation.models[number], trial.chosen[number]
        if len(model.classes) > 1:
            own = rule if model.classes == rule.classes else find_rule(model, Policy(), None)
            yield sample.where(row), classes[truth[row]], explain_batch(model, one, own)
