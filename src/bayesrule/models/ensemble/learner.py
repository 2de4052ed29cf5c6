"""The default model's `Learner`: stages of base learners, and the coefficients that stack them."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import structs

from bayesrule.base import sizes
from bayesrule.base.blas import serial_blas
from bayesrule.base.chance import STACKING, uniform
from bayesrule.base.errors import InputError
from bayesrule.base.names import label_text
from bayesrule.base.threads import in_parallel
from bayesrule.base.types import Array
from bayesrule.base.value import Value, ratio, require
from bayesrule.data.batch import Batch
from bayesrule.data.schema import Schema
from bayesrule.models.ensemble.bag_of_words import BagOfWords
from bayesrule.models.ensemble.class_mix import Waiting, alike
from bayesrule.models.ensemble.committee import Committee, HeldRows
from bayesrule.models.ensemble.likelihood import EnsembleLikelihood, GapSettings
from bayesrule.models.ensemble.residual import Boosted, boost, rows_to_boost
from bayesrule.models.ensemble.stacking import Stacked, StackingProblem, combine, refine, stack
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
from bayesrule.stats.classes import balanced_rates
from bayesrule.stats.summary import Labelled, Summary, positions

_STACKING_CELLS = 60_000_000
_MOST_STAGES = 4
_NEW_STAGE_SHARE, _NEW_STAGE_ROWS = 0.2, 50
_MEMORY_ROWS = 300
"""The most rows that old coefficients count for, against new rows with the same mix of classes."""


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
        shapes = {name: (len(own.term_groups),) for name, own in self.committee.learners.items()}
        fitting = shapes == {name: own.shape for name, own in self.coefficients.items()}
        require(fitting and self.unit > 0, "Base learners and coefficients")

    @cached_property
    def committee(self) -> Committee:
        return Committee(self.stages, self.unit)

    @property
    def _has_words(self) -> bool:
        return any(stage.find(BagOfWords) for stage in self.stages)

    def _intercepts(self, summary: Summary) -> Array:
        return np.array([self.intercepts.get(label_text(c), 0.0) for c in summary.classes])

    def summarize(self, rows: Labelled) -> Summary:
        with serial_blas():
            return self.committee.summarize(self.committee.features(rows), rows)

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
        return max(self._rows_to_stack(classes), self._rows_to_boost(classes))

    def _rows_to_stack(self, classes: int) -> int:
        cells = classes * (len(self.committee.term_groups) + 1)
        return min(sizes.HELD_ROWS * (1 + self._has_words), _STACKING_CELLS // cells)

    def _rows_to_boost(self, classes: int) -> int:
        """Only a stage that has just been planned is boosted."""
        last = self.stages[-1]
        return 0 if self._total_coefficient(last) else rows_to_boost(last, classes)

    def finalize(self, result: PassResult) -> Finalized:
        """Stack the base learners on some of the held rows, then boost on all of them."""
        held, classes = result.held, len(result.held.labels)
        room = self._rows_to_stack(classes)
        stacked, expansion = _thinned(held, room, result.expansion)
        others = np.setdiff1d(np.arange(len(held)), stacked, assume_unique=True)
        with serial_blas():
            rows = HeldRows.of(self.committee, result, [stacked, others], 2 * room)
            tuned, rows, stacking = self._stack(rows, stacked, expansion)
            plain = Finalized(tuned, rows.summary, held.take(stacked), lambda: stacking.scores.T)
            previous = result.previous
            new = previous is None or not self.stages[-1].class_weight(previous).any()
            enough = len(held) >= sizes.LEAST_BOOSTED_ROWS and classes > 1
            if not (new and enough and self._rows_to_boost(classes)):
                return plain
            scores = self._all_scores(rows, stacked, stacking)
            unit = held.weights.mean() * result.redundancy
            boosted = boost(self.stages[-1], held.scaled(1 / unit), scores)
        return tuned._with_boosted(boosted, plain.summary, held, room) if boosted else plain

    def _stack(
        self, rows: HeldRows, stacked: Array, expansion: Array
    ) -> tuple[Ensemble, HeldRows, Stacked]:
        """With the coefficients that suit the held rows at the `stacked` positions."""
        previous = rows.result.previous
        for again in range(self._has_words, -1, -1):  # Words are counted again, by residuals.
            problem = _stacking_problem(rows, stacked, expansion, self._balance(rows))
            solution, scores = self._solve(problem, rows.summary, previous)
            if again:
                own = problem.loss(solution)[1][problem.truth, np.arange(len(stacked))]
                rows = rows.with_residuals(stacked, 1 - own)
        factor, waiting, summary = 1.0, self._waiting_since(previous), rows.summary
        if waiting and previous and not self._can_restack(problem, summary, previous):
            waiting = waiting.tested(summary, scores, problem.truth, problem.weights)
        if waiting and waiting.is_over(summary, self.unit):
            factor, waiting = waiting.factor(), None
        terms, intercepts = np.split(solution * factor, [len(problem.terms)])
        named = dict(zip(map(label_text, summary.classes), intercepts.tolist(), strict=True))
        coefficients = self.committee.by_learner(terms)
        tuned = structs.replace(self, coefficients=coefficients, intercepts=named, waiting=waiting)
        return tuned, rows, Stacked(solution * factor, scores * factor)

    def _all_scores(self, rows: HeldRows, stacked: Array, stacking: Stacked) -> Array:
        """Every held row's log-likelihoods under the stack, rows x classes."""
        scores, balance = (
            np.empty((len(rows.result.held), len(stacking.scores))),
            self._balance(rows),
        )
        scores[stacked] = stacking.scores.T
        others = [block for block in rows.blocks if block.places[0] not in stacked]
        found = in_parallel(lambda b: combine(rows.terms(b, balance), stacking.solution), others)
        for block, own in zip(others, found, strict=True):
            scores[block.places] = own.T
        return scores

    def _with_boosted(
        self, boosted: Boosted, summary: Summary, held: Labelled, room: int
    ) -> Finalized:
        *earlier, last = self.stages
        name, held_out = f"boosted-trees {last.number}", boosted.held_out
        last = structs.replace(last, learners=last.learners | {name: boosted.trees})
        coefficients = self.coefficients | {name: np.ones(1)}
        tested = held.take(boosted.tested)
        kept = _thinned(tested, room, np.ones(len(tested)))[0]
        return Finalized(
            structs.replace(self, stages=(*earlier, last), coefficients=coefficients),
            structs.replace(summary, statistics=summary.statistics | {name: boosted.values}),
            tested.take(kept),
            lambda: held_out()[kept],
        )

    def _waiting_since(self, previous: Summary | None) -> Waiting | None:
        """Every update is taken to be picked by class, until its rows show otherwise."""
        if previous is None or len(previous.classes) == 1:
            return None
        return self.waiting or Waiting.since(previous)

    def _balance(self, rows: HeldRows) -> Array:
        """The factors that bring the classes of all the rows to the prior."""
        summary, waiting = rows.summary, self._waiting_since(rows.result.previous)
        if waiting and not waiting.is_over(summary, self.unit):
            return ratio(waiting.prior(summary), summary.shares)
        return np.ones(len(summary.classes))

    def _solve(
        self, problem: StackingProblem, summary: Summary, previous: Summary | None
    ) -> Stacked:
        """In an update, the old solution moves toward the new rows' own, as far as they warrant."""
        if previous is None or len(previous.classes) == 1:
            return stack(problem, self.committee.term_groups)
        old = [self.coefficients[name] for name in self.committee.learners]
        before = np.concatenate([*old, self._intercepts(summary)])
        new = summary.rows - previous.rows
        if not self._can_restack(problem, summary, previous):
            return Stacked(before, problem.scores(before))
        if self.stages[-1].class_weight(previous).any():
            after, step = refine(problem, before), new / summary.rows
        else:  # A new stage has no coefficients yet, so all are found afresh.
            after = stack(problem, self.committee.term_groups).solution
            step = new / (new + min(previous.rows, _MEMORY_ROWS))
        solution = before + (after - before) * step
        return Stacked(solution, problem.leave_one_out_scores(solution, self.committee.term_groups))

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


def _thinned(rows: Labelled, room: int, expansion: Array) -> tuple[Array, Array]:
    """The positions of about `room` rows, as many of each class, and how many each stands for."""
    rates = balanced_rates(np.bincount(rows.truth), room)[rows.truth]
    places = np.flatnonzero(uniform(rows.batch.ids, STACKING) < rates)
    return places, (expansion / rates)[places]


def _stacking_problem(
    rows: HeldRows, places: Array, expansion: Array, balance: Array
) -> StackingProblem:
    """For the held rows at some rising places, each of which stands for `expansion` rows."""
    held, own = rows.result.held.take(places), [b for b in rows.blocks if b.places[0] in places]
    found = [(rows.terms(block, balance), rows.testable(block)) for block in own]
    terms, testable = found[0]
    if len(own) > 1:
        order = np.concatenate([block.places for block in own]).argsort()
        terms, testable = (np.concatenate(a, -1).take(order, -1) for a in zip(*found, strict=True))
    weights = held.weights * expansion
    weights = weights / weights.mean() / rows.result.redundancy * testable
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
