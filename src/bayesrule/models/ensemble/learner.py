"""The default model's `Learner`: stages of base learners, and the coefficients that stack them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs

from bayesrule.base import sizes
from bayesrule.base.blas import serial_blas
from bayesrule.base.errors import InputError
from bayesrule.base.names import label_text
from bayesrule.base.threads import in_parallel
from bayesrule.base.types import Array
from bayesrule.base.value import Value, ratio, require
from bayesrule.data.batch import Batch
from bayesrule.data.schema import Schema
from bayesrule.models.ensemble.bag_of_words import BagOfWords
from bayesrule.models.ensemble.base_learner import BaseLearner
from bayesrule.models.ensemble.class_mix import Waiting, alike
from bayesrule.models.ensemble.likelihood import EnsembleLikelihood, GapSettings
from bayesrule.models.ensemble.stacking import Stacked, StackingProblem, refine, stack
from bayesrule.models.ensemble.stage import Stage, plan_stage
from bayesrule.models.family import Classifier
from bayesrule.models.learner import (
    UPDATE_INSTEAD,
    CannotMerge,
    Finalized,
    Learner,
    PassResult,
    Sample,
)
from bayesrule.models.settings import Settings
from bayesrule.stats.summary import Labelled, Summary, positions

_STACKING_CELLS = 60_000_000
_MOST_STAGES = 4
_NEW_STAGE_SHARE, _NEW_STAGE_ROWS = 0.2, 50
_MEMORY_ROWS = 300
"""The most rows that old coefficients count for, against new rows with the same mix of classes."""


class _Terms(NamedTuple):
    """terms x classes x rows; and whether each row's class has other rows to be learned from."""

    values: Array
    testable: Array


class Ensemble(Value, frozen=True):
    """ln p(x | c) = the intercept of c + the sum of coefficient x term.

    unit: the weight of one independent row, which the base learners count as 1.
    coefficients: by the name of the base learner. intercepts: by label.
    waiting: set while updates have brought another mix of classes.
    """

    stages: tuple[Stage, ...]
    unit: float
    coefficients: dict[str, Array]
    intercepts: dict[str, float]
    gaps: GapSettings
    waiting: Waiting | None = None

    def __post_init__(self) -> None:
        shapes = {name: (len(own.term_groups),) for name, own in self.learners.items()}
        fitting = shapes == {name: own.shape for name, own in self.coefficients.items()}
        require(fitting and self.unit > 0, "Base learners and coefficients")

    @cached_property
    def learners(self) -> dict[str, BaseLearner]:
        return {name: own for stage in self.stages for name, own in stage.learners.items()}

    @cached_property
    def _term_groups(self) -> Array:
        every = enumerate(self.learners.values())
        return np.array([100 * k + group for k, own in every for group in own.term_groups])

    @property
    def _has_words(self) -> bool:
        return any(isinstance(learner, BagOfWords) for learner in self.learners.values())

    def _by_learner(self, terms: Array) -> dict[str, Array]:
        """Views of an array whose first axis runs over all the terms."""
        ends = np.cumsum([len(own.term_groups) for own in self.learners.values()], dtype=int)
        return dict(zip(self.learners, np.split(terms, ends), strict=False))

    def _intercepts(self, summary: Summary) -> Array:
        return np.array([self.intercepts.get(label_text(c), 0.0) for c in summary.classes])

    def _features(self, batch: Batch) -> dict[str, Any]:
        return {name: own for stage in self.stages for name, own in stage.features(batch).items()}

    def _summarize(self, features: dict[str, Any], rows: Labelled) -> Summary:
        scaled = rows.scaled(1 / self.unit)
        by_stage = (stage.summarize(features, scaled) for stage in self.stages)
        return rows.summary({name: own for each in by_stage for name, own in each.items()})

    def summarize(self, rows: Labelled) -> Summary:
        with serial_blas():
            return self._summarize(self._features(rows.batch), rows)

    def estimate(self, summary: Summary) -> Classifier:
        prior = self._prior(summary)
        balance = ratio(prior, summary.shares)
        with serial_blas():
            every = [
                (s, list(s.estimate(summary, self.coefficients, balance))) for s in self.stages
            ]
        stages = every[:1] + [(stage, parts) for stage, parts in every[1:] if parts]
        likelihood = EnsembleLikelihood(stages, self._intercepts(summary), summary, self.gaps)
        return Classifier([likelihood], prior)

    def rows_to_hold(self, classes: int) -> int:
        cells = classes * (len(self._term_groups) + 1)
        return min(sizes.HELD_ROWS * (1 + self._has_words), _STACKING_CELLS // cells)

    def finalize(self, result: PassResult) -> Finalized:
        held, previous = result.held, result.previous
        folds = np.zeros(len(held), int) if result.folds is None else result.folds
        members = {fold: np.flatnonzero(folds == fold) for fold in np.unique(folds).tolist()}
        with serial_blas():
            features = {k: self._features(held.take(rows).batch) for k, rows in members.items()}
            for _ in range(1 + self._has_words):  # Words are counted again, by their residuals.
                parts = {k: held.take(rows) for k, rows in members.items()}
                summary, blocks = self._score_folds(result, features, parts)
                problem = _stacking_problem(result, blocks, list(members.values()))
                solution, scores = self._solve(problem, summary, previous)
                if self._has_words:
                    own = problem.loss(solution)[1][held.truth, np.arange(len(held))]
                    held = replace(held, residual=1 - own)
        factor, waiting = 1.0, self._waiting_since(previous)
        if waiting and previous and not self._can_restack(problem, summary, previous):
            waiting = waiting.tested(summary, scores, held.truth, problem.weights)
        if waiting and waiting.is_over(summary, self.unit):
            factor, waiting = waiting.factor(), None
        coefficients, intercepts = np.split(solution * factor, [len(problem.terms)])
        named = dict(zip(map(label_text, summary.classes), intercepts.tolist(), strict=True))
        tuned = structs.replace(
            self, coefficients=self._by_learner(coefficients), intercepts=named, waiting=waiting
        )
        return Finalized(tuned, summary, lambda: scores.T * factor)

    def _waiting_since(self, previous: Summary | None) -> Waiting | None:
        """Every update is taken to be picked by class, until its rows show otherwise."""
        if previous is None or len(previous.classes) == 1:
            return None
        return self.waiting or Waiting.since(previous)

    def _score_folds(
        self, result: PassResult, features: dict[int, dict[str, Any]], parts: dict[int, Labelled]
    ) -> tuple[Summary, list[_Terms]]:
        """The summary of all the rows, and the terms of each fold's held rows without that fold."""
        summaries = {fold: self._summarize(features[fold], part) for fold, part in parts.items()}
        summary = reduce(add, [*result.rest.values(), *summaries.values()])
        balance, waiting = np.ones(len(summary.classes)), self._waiting_since(result.previous)
        if waiting and not waiting.is_over(summary, self.unit):
            balance = ratio(waiting.prior(summary), summary.shares)
        if result.folds is None:  # Leave-one-out.
            return summary, [self._held_out_terms(summary, balance, features[0], parts[0])]
        blocks = []
        for fold, part in parts.items():
            others = result.without(fold, summaries) or self.summarize(part.take(np.arange(0)))
            # The fold is not in this summary, so its rows have no weight to take out.
            own = others.over(summary.classes), balance, features[fold], part.scaled(0)
            blocks.append(self._held_out_terms(*own))
        return summary, blocks

    def _held_out_terms(
        self, summary: Summary, balance: Array, features: dict[str, Any], rows: Labelled
    ) -> _Terms:
        terms = np.zeros((len(self._term_groups), len(summary.classes), len(rows)), np.float32)
        views, scaled = self._by_learner(terms), rows.scaled(1 / self.unit)

        def hold_out(job: tuple[Stage, str]) -> None:
            stage, name = job
            stage.held_out_terms(name, summary, balance, features[name], scaled, views[name])

        list(in_parallel(hold_out, [(s, name) for s in self.stages for name in s.learners]))
        return _Terms(terms, summary.class_weight[rows.truth] > rows.weights * 1.000001)

    def _solve(
        self, problem: StackingProblem, summary: Summary, previous: Summary | None
    ) -> Stacked:
        """In an update, the old solution moves toward the new rows' own, as far as they warrant."""
        if previous is None or len(previous.classes) == 1:
            return stack(problem, self._term_groups)
        old = [self.coefficients[name] for name in self.learners]
        before = np.concatenate([*old, self._intercepts(summary)])
        new = summary.rows - previous.rows
        if not self._can_restack(problem, summary, previous):
            return Stacked(before, problem.scores(before))
        if self.stages[-1].class_weight(previous).any():
            after, step = refine(problem, before), new / summary.rows
        else:  # A new stage has no coefficients yet, so all are found afresh.
            after = stack(problem, self._term_groups).solution
            step = new / (new + min(previous.rows, _MEMORY_ROWS))
        solution = before + (after - before) * step
        return Stacked(solution, problem.leave_one_out_scores(solution, self._term_groups))

    def _can_restack(self, problem: StackingProblem, summary: Summary, previous: Summary) -> bool:
        return alike(np.exp(problem.log_prior), self._prior(previous.over(summary.classes)))

    def _prior(self, summary: Summary) -> Array:
        return self.waiting.prior(summary) if self.waiting else summary.shares

    def extend(self, summary: Summary, schema: Schema, sample: Sample) -> tuple[Learner, Summary]:
        rows, stages = Labelled.of(sample.batch).scaled(1 / self.unit), list(self.stages)
        new_stage = _deserves_stage(
            summary, self._prior(summary), rows.summary({}), sample.total_rows
        )
        if new_stage and len(stages) == _MOST_STAGES:
            weakest = min(stages[1:], key=self._total_coefficient)
            stages = [stage for stage in stages if stage is not weakest]
        statistics: dict[str, Any] = {}
        for k, stage in enumerate(stages):
            stages[k], own = stage.widen(summary, rows)
            statistics |= own
        if new_stage:
            stage = plan_stage(self.stages[-1].number + 1, schema, rows, sample.total_rows, None)
            nothing = Labelled.of(rows.batch.take(np.arange(0)), summary.classes)
            statistics |= stage.summarize(stage.features(nothing.batch), nothing)
            stages.append(stage)
        coefficients = {n: self.coefficients.get(n, zeros) for n, zeros in _zeros(stages).items()}
        usual = max(self.gaps.usual, _usual_gaps(rows.batch, schema))
        gaps = structs.replace(self.gaps, usual=usual)
        extended = structs.replace(self, stages=tuple(stages), coefficients=coefficients, gaps=gaps)
        return extended, structs.replace(summary, statistics=statistics)

    def _total_coefficient(self, stage: Stage) -> float:
        return sum(float(self.coefficients[name].sum()) for name in stage.learners)

    def align(self, other: Learner, summary: Summary, places: Array) -> Summary:
        raise CannotMerge(
            f"each auto model has bins, trees and weights of its own. {UPDATE_INSTEAD}"
        )

    def columns_read(self) -> Iterator[tuple[tuple[int, ...], bool]]:
        return (columns for stage in self.stages for columns in stage.columns_read())


def _zeros(stages: list[Stage]) -> dict[str, Array]:
    return {n: np.zeros(len(own.term_groups)) for s in stages for n, own in s.learners.items()}


def _stacking_problem(
    result: PassResult, blocks: list[_Terms], members: list[Array]
) -> StackingProblem:
    """The blocks of terms, with the held rows back in their order."""
    held, (terms, testable) = result.held, blocks[0]
    if len(blocks) > 1:
        order = np.concatenate(members).argsort()
        terms, testable = (
            np.concatenate(own, -1).take(order, -1) for own in zip(*blocks, strict=True)
        )
    weights = held.weights * result.expansion
    weights = weights / weights.mean() / result.redundancy * testable
    # A class that cannot be tested takes no part, or else denying it would pass for a gain.
    shares = np.bincount(held.truth, weights, len(held.labels)) + 1e-9
    log_prior = np.log(shares / shares.sum())
    return StackingProblem(terms, held.truth, weights, log_prior, held.batch.groups)


def _deserves_stage(old: Summary, prior: Array, new: Summary, rows: int) -> bool:
    """Whether the new rows are many, and show the classes much as the old ones did."""
    if len(old.classes) == 1 and new.classes != old.classes:
        if len(new.classes) == 1:
            raise InputError(
                "An auto model learns what separates classes from rows that hold several. "
                "Fit it on all the files at once, or use naive, which learns class by class."
            )
        return True
    known = positions(old.classes, new.classes)
    many = rows >= max(_NEW_STAGE_SHARE * (rows + old.rows), _NEW_STAGE_ROWS)
    return many and alike(np.where(known < 0, 0, new.shares[known]), prior)


def _usual_gaps(sample: Batch, schema: Schema) -> int:
    """The most gaps in one row, apart from the few emptiest rows and any empty columns."""
    missing = np.isnan(sample.numbers(schema.numeric))
    nominal = [sample.coded(j).codes == 0 for j in schema.by_kind.get("categorical", ())]
    if not (missing.any() or any(map(np.any, nominal))):
        return 0
    missing = np.column_stack([missing, *nominal])
    counts = np.sort(missing[:, ~missing.all(axis=0)].sum(axis=1))
    return int(counts[-1 - min(2 + len(counts) // 1000, len(counts) - 1)])


def plan_ensemble(settings: Settings, schema: Schema, sample: Sample | None) -> Ensemble:
    """One stage, with no coefficients yet."""
    assert sample is not None
    rows = Labelled.of(sample.batch)
    unit = float(rows.weights.mean()) * sample.redundancy
    stage = plan_stage(0, schema, rows.scaled(1 / unit), sample.total_rows, settings.m)
    usual_gaps = _usual_gaps(rows.batch, schema)
    return Ensemble((stage,), unit, _zeros([stage]), {}, GapSettings(usual_gaps))
