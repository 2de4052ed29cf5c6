"""Stratified cross-validation in two passes: one learns every fold, and one scores every row."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from operator import add
from typing import Any, Generic

import numpy as np

from bayesrule.base.errors import InputError, plural
from bayesrule.base.types import Array, Label
from bayesrule.data.batch import Batch
from bayesrule.data.source import Result
from bayesrule.decision.bayes import by_class
from bayesrule.decision.held_out import TooFewScores
from bayesrule.decision.policy import Policy
from bayesrule.decision.rule import Rule
from bayesrule.evaluation.outcome import Outcome
from bayesrule.models.fitted import FittedModel
from bayesrule.models.settings import Settings
from bayesrule.stats.folds import Folds, unit_keys
from bayesrule.stats.summary import Labelled, in_order, positions
from bayesrule.training.fit_pass import FitPass, PartialFit
from bayesrule.training.fitting import finalize, plan
from bayesrule.training.labels import usable
from bayesrule.training.training_data import TrainingData


@dataclass(frozen=True)
class Results(Generic[Result]):
    """Several results of one pass. They add one by one."""

    each: list[Result]

    def __add__(self, other: Results[Any]) -> Results[Result]:
        return Results([a + b for a, b in zip(self.each, other.each, strict=True)])


def make_folds(data: TrainingData, count: int) -> Folds:
    if not (isinstance(count, int) and 2 <= count <= 100):
        raise InputError(f"`folds=` must be from 2 to 100, not {count!r}.")
    if len(data.sampled) < 4:
        raise InputError(f"Cross-validation needs 4 rows or more, and has {len(data.sampled)}.")
    return Folds.of(data.sampled, data.whole, count)


def _learn_folds(folds: Folds, passes: list[FitPass], batch: Batch) -> Results[PartialFit]:
    rows, unlabelled = usable(batch)
    others = (rows.take(np.flatnonzero(~own)) for own in folds.members(rows))
    return Results([own.learn(part, unlabelled) for own, part in zip(passes, others, strict=True)])


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """For each fold, a model of the other folds' rows."""

    folds: Folds
    models: list[FittedModel]

    @classmethod
    def of(
        cls, settings: Settings, data: TrainingData, folds: Folds, scored: bool
    ) -> CrossValidation:
        samples = (data.sampled.take(np.flatnonzero(~own)) for own in folds.members(data.sampled))
        passes = [plan(settings, data, sample, scored) for sample in samples]
        results = zip(passes, data.total(partial(_learn_folds, folds, passes)).each, strict=True)
        return cls(folds, [finalize(settings.model, data, *result) for result in results])

    @cached_property
    def classes(self) -> tuple[Label, ...]:
        return in_order(label for model in self.models for label in model.classes)

    def truth(self, batch: Batch) -> Array:
        return Labelled.of(batch, self.classes).truth

    def log_likelihood(self, batch: Batch) -> Array:
        """Each row's scores from the model that has not seen it, over all the classes."""
        scores = by_class(len(batch), len(self.classes)) - np.inf
        for model, own in zip(self.models, self.folds.members(batch), strict=True):
            rows, places = np.flatnonzero(own), positions(model.classes, self.classes)
            scores[rows[:, None], places] = model.log_likelihood(batch.take(rows))
        return scores

    def outcomes(self, data: TrainingData, policies: list[Policy]) -> list[Outcome]:
        """What each policy does with all the rows, at the mean prior of the folds' rules."""
        rule_sets = [[self._rule(own, p, data.sampled) for own in self.models] for p in policies]
        totals = data.total(partial(self._test, rule_sets)).each
        priors = (np.mean([rule.prior for rule in rules], axis=0) for rules in rule_sets)
        pairs = zip(totals, priors, strict=True)
        return [replace(total, rule=replace(total.rule, prior=prior)) for total, prior in pairs]

    def _rule(self, model: FittedModel, policy: Policy, sample: Batch) -> Rule:
        """One fold's rule, found as a user of its model would find it."""
        shares, places = np.zeros(len(self.classes)), positions(model.classes, self.classes)
        shares[places] = model.classifier.prior
        scores = model.held_out if policy.needs_scores else None
        held_out = scores and scores.over(places, len(self.classes))
        try:
            unlabelled = partial(self.log_likelihood, sample)
            return policy.rule(self.classes, shares, unlabelled=unlabelled, population=held_out)
        except TooFewScores as error:
            folds = plural(len(self.models), "fold")
            raise InputError(
                f"{error} Each model here learns from all but one of {folds}."
            ) from None

    def _test(self, rule_sets: list[list[Rule]], batch: Batch) -> Results[Outcome]:
        rows = usable(batch)[0]
        scores, truth, weights = self.log_likelihood(rows), self.truth(rows), rows.weights_or_ones
        members = self.folds.members(rows)
        dependent = rows.groups is not None or rows.weights is not None
        keys = unit_keys(rows) if dependent else None

        def test(rule: Rule, own: Array) -> Outcome:
            return Outcome.of(
                rule.decide(scores[own]),
                truth[own],
                weights[own],
                keys if keys is None else keys[own],
            )

        return Results([reduce(add, map(test, rules, members)) for rules in rule_sets])
