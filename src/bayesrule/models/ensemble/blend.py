"""The default model's learner: its terms, their weights, and the classifier that they make."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs

from bayesrule.base import sizes
from bayesrule.base.blas import serial_blas
from bayesrule.base.errors import InputError
from bayesrule.base.names import label_text
from bayesrule.base.threads import in_parallel
from bayesrule.base.types import Array
from bayesrule.base.value import Value, require
from bayesrule.decision.bayes import log
from bayesrule.models.ensemble.stage import AnyTerms, Stage, Sum, plan_stage
from bayesrule.models.ensemble.weights import Trial, refine, tune
from bayesrule.models.ensemble.words import Words
from bayesrule.models.family import Classifier
from bayesrule.stats.summary import Labelled, Summary, positions

_TRIAL_CELLS = 60_000_000
_MOST_STAGES = 4
_NEW_STAGE_SHARE, _NEW_STAGE_ROWS = 0.2, 50
_MEMORY_ROWS = 300
"""The most rows that old weights count for, against new rows with the same mix of classes."""


class _Member(NamedTuple):
    """Some terms with their statistic, their stage's class weights, and their place."""

    stage: int
    terms: AnyTerms
    statistic: Any
    weight: Array
    place: slice


class Blend(Value, tag="blend", frozen=True):
    """ln p(x | c) = the offset of c + the sum of weight x term.

    unit: the weight of an average row, which the terms count as 1.
    """

    stages: tuple[Stage, ...]
    unit: float
    weights: Array
    offsets: dict[str, float]

    def __post_init__(self) -> None:
        require(self.weights.shape == (sum(map(_size, self.stages)),) and self.unit > 0, "Weights")

    @property
    def _has_words(self) -> bool:
        return any(isinstance(terms, Words) for stage in self.stages for terms in stage.terms)

    @property
    def _families(self) -> Array:
        every = (terms for stage in self.stages for terms in stage.terms)
        return np.array([100 * k + f for k, terms in enumerate(every) for f in terms.families])

    def reads(self) -> Iterator[tuple[tuple[int, ...], bool]]:
        """Each group of columns that is read, and whether as numbers."""
        return (group for stage in self.stages for group in stage.reads())

    def rows_to_hold(self, classes: int) -> int:
        cells = classes * (len(self.weights) + 1)
        return min(sizes.HELD_ROWS * (1 + self._has_words), _TRIAL_CELLS // cells)

    def _by_stage(self, summary: Summary) -> list[list[Any]]:
        parts = iter(summary.parts)
        return [list(islice(parts, len(stage.terms) + 1)) for stage in self.stages]

    def _members(self, summary: Summary) -> Iterator[_Member]:
        start = 0
        for k, (*parts, classes) in enumerate(self._by_stage(summary)):
            for terms, statistic in zip(self.stages[k].terms, parts, strict=True):
                stop = start + len(terms.families)
                yield _Member(k, terms, statistic, classes.total[0], slice(start, stop))
                start = stop

    def _summary(self, reads: list[list[Any]], rows: Labelled) -> Summary:
        scaled, pairs = rows.scaled(1 / self.unit), zip(self.stages, reads, strict=True)
        return rows.summary(part for stage, own in pairs for part in stage.summarize(own, scaled))

    def summarize(self, rows: Labelled) -> Summary:
        with serial_blas():
            return self._summary([stage.read(rows.batch) for stage in self.stages], rows)

    def tuned(
        self, rest: Summary | None, held: Labelled, stands_for: Array, old: Summary | None
    ) -> tuple[Blend, Summary, Array]:
        """This learner with new weights, the summary of all rows, and held-out log-likelihoods.

        Each held row `stands_for` so many new rows. `old` is the part of `rest` that the present
        weights were tuned on.
        """
        with serial_blas():
            reads = [stage.read(held.batch) for stage in self.stages]
            for _ in range(1 + self._has_words):  # Words are counted again, by the doubt left.
                summary = self._summary(reads, held)
                summary = summary if rest is None else rest + summary
                trial = self._trial(summary, held, stands_for, [r for own in reads for r in own])
                solution = self._solution(trial, summary, old)
                if self._has_words:
                    chances = trial.loss(solution)[1]
                    held = replace(held, doubt=1 - chances[held.truth, np.arange(len(held.truth))])
            weights, offsets = np.split(solution, [len(self.weights)])
            named = dict(zip(map(label_text, summary.classes), offsets.tolist(), strict=True))
            learned = structs.replace(self, weights=weights, offsets=named)
            return learned, summary, trial.left_out(solution, self._families).T

    def _trial(
        self, summary: Summary, held: Labelled, stands_for: Array, reads: list[Any]
    ) -> Trial:
        rows, weight = held.scaled(1 / self.unit), summary.weight / self.unit
        values = np.empty((len(self.weights), len(weight), len(rows.truth)), np.float32)

        def leave_out(job: tuple[_Member, Any]) -> None:
            member, read = job
            member.terms.leave_out(
                member.statistic, member.weight, read, rows, values[member.place]
            )

        list(in_parallel(leave_out, list(zip(self._members(summary), reads, strict=True))))
        importance = rows.weights * stands_for
        shares = np.bincount(rows.truth, importance, len(weight))
        # The only row of a class says nothing about the weights: without it there is no class.
        importance = importance / importance.mean() * (weight[rows.truth] > rows.weights * 1.000001)
        return Trial(values, rows.truth, importance, log(shares / shares.sum()))

    def _solution(self, trial: Trial, summary: Summary, old: Summary | None) -> Array:
        """Old weights move toward those that suit the new rows, as far as these can be trusted."""
        families = self._families
        if old is None or len(old.classes) == 1:
            return tune(trial, families)
        before, new = np.append(self.weights, self._offsets(summary)), summary.rows - old.rows
        if _alike(np.exp(trial.log_prior), summary.shares):
            after, share = tune(trial, families), new / (new + min(old.rows, _MEMORY_ROWS))
        else:
            after, share = refine(trial, before), new / summary.rows
        moved: Array = before + (after - before) * share
        return moved

    def _offsets(self, summary: Summary) -> Array:
        return np.array([self.offsets.get(label_text(label), 0.0) for label in summary.classes])

    def estimate(self, summary: Summary) -> Classifier:
        sums = [Sum(stage.coding, [], oldest=k == 0) for k, stage in enumerate(self.stages)]
        with serial_blas():
            for k, terms, statistic, weight, place in self._members(summary):
                if self.weights[place].any():
                    sums[k].parts.append(
                        terms.weigh(statistic, weight, self.weights[place], sums[k].coding)
                    )
        return Classifier([s for s in sums if s.parts or s.oldest], self._offsets(summary))

    def grown(
        self, old: Summary, kinds: Mapping[str, tuple[int, ...]], sample: Labelled, rows: int
    ) -> tuple[Blend, Summary]:
        """This learner and its summary, made ready for `rows` more rows that are like `sample`."""
        sample, edges = sample.scaled(1 / self.unit), np.cumsum([*map(_size, self.stages)])
        pairs = zip(self.stages, self._by_stage(old), np.split(self.weights, edges), strict=False)
        kept = [(*stage.with_new_levels(parts, sample), own) for stage, parts, own in pairs]
        if self._deserves_stage(old, sample.summary(()), rows):
            if len(kept) == _MOST_STAGES:
                del kept[min(range(1, len(kept)), key=lambda k: kept[k][2].sum())]
            stage = plan_stage(kinds, sample, rows, None)
            nothing = Labelled.of(sample.batch.take(np.arange(0)), old.classes)
            empty = list(stage.summarize(stage.read(nothing.batch), nothing))
            kept.append((stage, empty, np.zeros(_size(stage))))
        stages, parts, weights = zip(*kept, strict=True)
        summary = structs.replace(old, parts=tuple(part for own in parts for part in own))
        return structs.replace(self, stages=stages, weights=np.concatenate(weights)), summary

    @staticmethod
    def _deserves_stage(old: Summary, new: Summary, rows: int) -> bool:
        """Whether the new rows are many, and show the classes much as the old ones did."""
        if len(old.classes) == 1 and new.classes != old.classes:
            if len(new.classes) == 1:
                raise InputError(
                    "An auto model learns what separates classes from rows that hold several. "
                    "Fit it on all the files at once, or use naive, which learns class by class."
                )
            return True
        known = positions(new.classes, old.classes)
        many = rows >= max(_NEW_STAGE_SHARE * (rows + old.rows), _NEW_STAGE_ROWS)
        return many and _alike(new.shares, np.where(known < 0, 0, old.shares[known]))


def _size(stage: Stage) -> int:
    return sum(len(terms.families) for terms in stage.terms)


def _alike(shares: Array, others: Array) -> bool:
    """Whether two mixes of classes overlap by three quarters or more."""
    return bool(np.minimum(shares, others).sum() >= 0.75)


def plan_blend(
    kinds: Mapping[str, tuple[int, ...]], sample: Labelled, rows: int, m: float | None
) -> Blend:
    """The terms that suit a sample of `rows` rows, with no weights yet."""
    unit = float(sample.weights.mean())
    stage = plan_stage(kinds, sample.scaled(1 / unit), rows, m)
    return Blend((stage,), unit, np.zeros(_size(stage)), {})
