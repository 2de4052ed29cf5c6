"""Stratified cross-validation in two passes: one learns every fold, and one scores every row."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic

import numpy as np

from bayesrule.base.chance import FOLDING, scramble
from bayesrule.base.errors import InputError, plural
from bayesrule.base.types import Array, Label
from bayesrule.data.batch import Batch
from bayesrule.data.source import Result
from bayesrule.decision.bayes import by_class
from bayesrule.decision.held_out import HeldOut, TooFewScores
from bayesrule.decision.policy import Policy
from bayesrule.decision.rule import Rule
from bayesrule.models.settings import Settings
from bayesrule.stats.summary import Labelled, in_order, positions
from bayesrule.training.fitting import concluded, lesson_for, plan
from bayesrule.training.labels import usable
from bayesrule.training.model import Model
from bayesrule.training.study import Study
from bayesrule.training.tally import Lesson


@dataclass(frozen=True)
class Each(Generic[Result]):
    """One result for each fold. They add fold by fold."""

    results: tuple[Result, ...]

    def __add__(self, other: Each[Any]) -> Each[Result]:
        return Each(tuple(a + b for a, b in zip(self.results, other.results, strict=True)))


@dataclass(frozen=True, eq=False)
class Folds:
    """Rows that are all at hand are `dealt` evenly by class. Others fall by their ids."""

    count: int
    dealt: Array | None

    @classmethod
    def of(cls, study: Study, count: int) -> Folds:
        sample = study.sampled
        if not (isinstance(count, int) and 2 <= count <= 100):
            raise InputError(f"The number of folds must be from 2 to 100, not {count!r}.")
        if len(sample) < 4:
            raise InputError(f"Cross-validation needs 4 rows or more, and has {len(sample)}.")
        if not study.whole:
            return cls(count, None)
        first = np.zeros(len(sample.target.levels) + 1, int)  # So that no class's name matters.
        first[sample.target.codes[::-1]] = sample.ids[::-1]
        order = np.lexsort((scramble(sample.ids, FOLDING), first[sample.target.codes]))
        dealt = np.empty(len(sample), int)
        dealt[sample.ids[order]] = np.arange(len(sample)) % count
        return cls(min(count, len(sample)), dealt)

    def members(self, batch: Batch) -> list[Array]:
        """For each fold, whether each row is in it."""
        if self.dealt is None:
            fold = scramble(batch.ids, FOLDING) % np.uint64(self.count)
        else:
            fold = self.dealt[batch.ids]
        return [fold == f for f in range(self.count)]


def _learn(folds: Folds, lessons: list[Lesson], batch: Batch) -> Each[Any]:
    rows, unlabelled = usable(batch)
    pairs = zip(lessons, folds.members(rows), strict=True)
    return Each(
        tuple(lesson.of(rows.take(np.flatnonzero(~own)), unlabelled) for lesson, own in pairs)
    )


@dataclass(frozen=True, eq=False)
class Crossing:
    """For each fold, a model of the other folds' rows."""

    folds: Folds
    models: list[Model]
    classes: tuple[Label, ...]
    notes: tuple[str, ...]

    @classmethod
    def of(cls, settings: Settings, study: Study, folds: Folds, scored: bool) -> Crossing:
        lessons, scored = [], scored or settings.model == "auto"
        for own in folds.members(study.sampled):
            others = study.sampled.take(np.flatnonzero(~own))
            lessons.append(lesson_for(plan(settings, study, others), study, others, scored))
        tallies = study.total(partial(_learn, folds, lessons)).results
        pairs = zip(lessons, tallies, strict=True)
        models = [
            Model(concluded(settings.model, replace(study, folded=0), *pair)) for pair in pairs
        ]
        classes = in_order(label for model in models for label in model.classes)
        return cls(folds, models, classes, tuple(dict.fromkeys(n for m in models for n in m.notes)))

    def places(self, model: Model) -> Array:
        return positions(model.classes, self.classes)

    def truth(self, batch: Batch) -> Array:
        return Labelled.of(batch, self.classes).truth

    def log_likelihood(self, batch: Batch) -> Array:
        """Each row's scores from the model that has not seen it, over all the classes."""
        scores = by_class(len(batch), len(self.classes)) - np.inf
        for model, own in zip(self.models, self.folds.members(batch), strict=True):
            rows = np.flatnonzero(own)
            scores[rows[:, None], self.places(model)] = model.scorer.log_likelihood(
                batch.take(rows)
            )
        return scores

    def rules(self, policy: Policy, sample: Batch) -> list[Rule]:
        """Each fold's rule, found as a user of its model would find it."""
        rules = []
        for model in self.models:
            shares, held_out = np.zeros(len(self.classes)), None
            shares[self.places(model)] = model.summary.shares
            if policy.recall or policy.minimax:
                scores: HeldOut | None = model.record.held_out
                held_out = scores and scores.over(self.places(model), len(self.classes))
            try:
                unlabelled = partial(self.log_likelihood, sample)
                rules.append(
                    policy.rule(self.classes, shares, unlabelled=unlabelled, population=held_out)
                )
            except TooFewScores as error:
                folds = plural(len(self.models), "fold")
                raise InputError(
                    f"{error} Each model here learns from all but one of {folds}."
                ) from None
        return rules

    def counts(self, rule_sets: list[list[Rule]], batch: Batch) -> Array:
        """Sets of rules x classes x (weight by action and undecided, risk, log loss, rows)."""
        batch, classes = usable(batch)[0], len(self.classes)
        truth, members = self.truth(batch), self.folds.members(batch)
        scores, weight = self.log_likelihood(batch), batch.weights_or_ones
        totals = np.zeros((len(rule_sets), classes, classes + 5))
        for total, rules in zip(totals, rule_sets, strict=True):
            for rule, own in zip(rules, members, strict=True):
                decided, y, w = rule.decide(scores[own]), truth[own], weight[own]
                np.add.at(total[:, : classes + 2], (y, decided.choice), w)
                surprise = -np.log(decided.posterior[np.arange(len(y)), y].clip(1e-15))
                for k, values in enumerate((w * decided.risk, w * surprise, None), classes + 2):
                    total[:, k] += np.bincount(y, values, classes)
        return totals
