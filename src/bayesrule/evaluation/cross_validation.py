"""The models under test, and each row's scores from the one that has not seen it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic

import numpy as np

from bayesrule.base.errors import InputError
from bayesrule.base.threads import blocks
from bayesrule.base.types import Array, Label
from bayesrule.data.batch import Batch
from bayesrule.data.source import Result
from bayesrule.decision.bayes import by_class
from bayesrule.evaluation.splits import UNTESTED, Splits
from bayesrule.models.fitted import FittedModel
from bayesrule.models.registry import MODELS
from bayesrule.models.settings import Settings
from bayesrule.stats.summary import in_order, positions
from bayesrule.training.fit_pass import FitPass, PartialFit
from bayesrule.training.fitting import finalize, plan
from bayesrule.training.labels import usable
from bayesrule.training.training_data import TrainingData

_AT_ONCE = 25
_ALWAYS_ALLOWED = 100
_BUDGET = {False: 2e9, True: 1.2e8}
"""The cells that all the fits may read, by whether the model is slow or large: some minutes."""
_CELLS_PER_FIT = 50_000
"""What any fit costs, however few its rows are."""


@dataclass(frozen=True)
class Results(Generic[Result]):
    """Several results of one pass. They add one by one."""

    each: list[Result]

    def __add__(self, other: Results[Any]) -> Results[Result]:
        return Results([a + b for a, b in zip(self.each, other.each, strict=True)])


def require_affordable(settings: Settings, data: TrainingData, splits: Splits) -> None:
    """Refuse at once so many fits that they would take hours, or fill the memory."""
    model, width = MODELS[settings.model], 50 if data.selection.sparse else len(data.schema.used)
    width += 50 * len(data.schema.by_kind.get("text", ()))
    rows = len(data.sampled) if data.whole else data.source.rows
    budget = _BUDGET[model.needs_sample or model.explain_cost > 1]
    most = max(int(budget / (rows * width + _CELLS_PER_FIT)), _ALWAYS_ALLOWED)
    if splits.count > most:
        raise InputError(
            f"This would fit the {settings.model} model {splits.count:,} times to {rows:,} rows, "
            f"and at most {most:,} fits are allowed at that size. With so many rows, `folds=10` "
            "measures nearly the same."
        )


def _learn(splits: Splits, passes: dict[int, FitPass], batch: Batch) -> Results[PartialFit]:
    rows, unlabelled = usable(batch)
    parts = (rows.take(np.flatnonzero(splits.learns(k, rows))) for k in passes)
    return Results(
        [p.learn(own, unlabelled) for p, own in zip(passes.values(), parts, strict=True)]
    )


def _fits(
    settings: Settings, data: TrainingData, splits: Splits, scored: bool
) -> Iterator[FittedModel]:
    """Rows in memory are learned one model at a time. A pass over a long table learns many."""
    sample = data.sampled
    for some in blocks(splits.count, 1 if data.whole else _AT_ONCE):
        passes = {
            k: plan(settings, data, sample.take(np.flatnonzero(splits.learns(k, sample))), scored)
            for k in range(splits.count)[some]
        }
        results = data.total(partial(_learn, splits, passes)).each
        for fit_pass, result in zip(passes.values(), results, strict=True):
            model = finalize(settings.model, data, fit_pass, result)
            model.scores = model.held_out if scored else None  # This lets go of its held rows.
            yield model


@dataclass(frozen=True, eq=False)
class Validation:
    """`classes` are those of the models and of the test rows."""

    splits: Splits
    models: list[FittedModel]
    classes: tuple[Label, ...]

    @classmethod
    def learned(
        cls, settings: Settings, data: TrainingData, splits: Splits, scored: bool
    ) -> Validation:
        models = list(_fits(settings, data, splits, scored))
        classes = in_order(label for model in models for label in model.classes)
        return cls(splits, models, classes).including(data.sampled.target.compact().levels)

    def including(self, labels: Sequence[Label]) -> Validation:
        return replace(self, classes=in_order([*self.classes, *labels]))

    def truth(self, batch: Batch) -> Array:
        """Each row's position among the classes, or -1."""
        return batch.target.recoded(positions(batch.target.levels, self.classes))

    def tested(self, batch: Batch) -> Batch:
        """The rows that test some model."""
        rows = np.flatnonzero(self.splits.tests(batch) != UNTESTED)
        return batch if len(rows) == len(batch) else batch.take(rows)

    def by_model(self, batch: Batch) -> list[tuple[int, Array | slice]]:
        """Each model that some of these tested rows test, with those rows."""
        if len(self.models) == 1:
            return [(0, slice(0, len(batch)))]
        tests = self.splits.tests(batch)
        parts = np.split(tests.argsort(kind="stable"), np.bincount(tests).cumsum()[:-1])
        return [(k, rows) for k, rows in enumerate(parts) if len(rows)]

    def scores(self, model: FittedModel, batch: Batch) -> Array:
        """One model's log-likelihoods over all the classes."""
        if model.classes == self.classes:
            return model.log_likelihood(batch)
        scores = by_class(len(batch), len(self.classes)) - np.inf
        scores[:, positions(model.classes, self.classes)] = model.log_likelihood(batch)
        return scores

    def log_likelihood(self, batch: Batch) -> Array:
        """Each tested row's scores from the model that has not seen it."""
        if len(self.models) == 1:
            return self.scores(self.models[0], batch)
        scores = by_class(len(batch), len(self.classes))
        for k, rows in self.by_model(batch):
            scores[rows] = self.scores(self.models[k], batch.take(rows))
        return scores
