"""The base learners of all the stages as one: their features, summaries and held-out terms."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np

from bayesrule.base.threads import blocks, in_parallel
from bayesrule.base.types import Array
from bayesrule.models.ensemble.base_learner import BaseLearner
from bayesrule.models.ensemble.stage import Stage
from bayesrule.models.learner import NO_FOLD, PassResult
from bayesrule.stats.summary import Labelled, Summary


@dataclass(frozen=True, eq=False)
class Committee:
    """unit: the weight of one independent row, which the base learners count as 1."""

    stages: tuple[Stage, ...]
    unit: float

    @cached_property
    def learners(self) -> dict[str, BaseLearner]:
        return {name: own for stage in self.stages for name, own in stage.learners.items()}

    @cached_property
    def term_groups(self) -> Array:
        every = enumerate(self.learners.values())
        return np.array([100 * k + group for k, own in every for group in own.term_groups])

    def by_learner(self, terms: Array) -> dict[str, Array]:
        """Views of an array whose first axis runs over all the terms."""
        ends = np.cumsum([len(own.term_groups) for own in self.learners.values()], dtype=int)
        return dict(zip(self.learners, np.split(terms, ends), strict=False))

    def features(self, rows: Labelled) -> dict[str, Any]:
        return {n: own for stage in self.stages for n, own in stage.features(rows.batch).items()}

    def summarize(self, features: dict[str, Any], rows: Labelled) -> Summary:
        scaled = rows.scaled(1 / self.unit)
        by_stage = (stage.summarize(features, scaled) for stage in self.stages)
        return rows.summary({name: own for each in by_stage for name, own in each.items()})

    def held_out_terms(
        self, summary: Summary, balance: Array, features: dict[str, Any], rows: Labelled
    ) -> Array:
        """Terms x classes x rows, as if each row's weight were not in the summary."""
        terms = np.zeros((len(self.term_groups), len(summary.classes), len(rows)), np.float32)
        views, scaled = self.by_learner(terms), rows.scaled(1 / self.unit)

        def hold_out(job: tuple[Stage, str]) -> None:
            stage, name = job
            stage.held_out_terms(name, summary, balance, features[name], scaled, views[name])

        list(in_parallel(hold_out, [(s, name) for s in self.stages for name in s.learners]))
        return terms


class Block(NamedTuple):
    """Some held rows of one fold: their `places` among all, and their features and summary."""

    fold: int
    places: Array
    rows: Labelled
    features: dict[str, Any]
    summary: Summary


@dataclass(frozen=True, eq=False)
class HeldRows:
    """The rows that a pass has held. Each is left out alone, or with its fold if it has a group."""

    committee: Committee
    result: PassResult
    blocks: list[Block]

    @classmethod
    def of(
        cls, committee: Committee, result: PassResult, parts: list[Array], most: int
    ) -> HeldRows:
        """`parts` are the rows' positions. No block spans two of them, or has over `most` rows."""

        def block(job: tuple[int, Array]) -> Block:
            rows = result.held.take(job[1])
            features = committee.features(rows)
            return Block(*job, rows, features, committee.summarize(features, rows))

        jobs = [
            (fold, places[some])
            for part in parts
            for fold, places in _by_fold(part, result.folds)
            for some in blocks(len(places), most)
        ]
        return cls(committee, result, list(in_parallel(block, jobs)))

    def with_residuals(self, places: Array, residuals: Array) -> HeldRows:
        """With the rows at some rising `places` summarized again, given their residuals."""

        def again(block: Block) -> Block:
            rows = replace(block.rows, residual=residuals[places.searchsorted(block.places)])
            return block._replace(rows=rows, summary=self.committee.summarize(block.features, rows))

        return replace(self, blocks=[again(b) if b.places[0] in places else b for b in self.blocks])

    @cached_property
    def _folds(self) -> dict[int, Summary]:
        return {
            fold: reduce(add, (block.summary for block in self.blocks if block.fold == fold))
            for fold in sorted({block.fold for block in self.blocks})
        }

    @cached_property
    def summary(self) -> Summary:
        """Of all the rows, held or not."""
        return reduce(add, [*self.result.rest.values(), *self._folds.values()])

    @cached_property
    def _without(self) -> dict[int, Summary]:
        """What each fold's rows are scored by."""
        if self.result.folds is None:
            return {NO_FOLD: self.summary}
        nothing = self.result.held.take(np.arange(0))
        empty = self.committee.summarize(self.committee.features(nothing), nothing)
        return {
            k: (self.result.without(k, self._folds) or empty).over(self.summary.classes)
            for k in self._folds
        }

    def terms(self, block: Block, balance: Array) -> Array:
        # A fold is not in the summary that scores it, so its rows have no weight to take out.
        rows = block.rows if block.fold == NO_FOLD else block.rows.scaled(0)
        return self.committee.held_out_terms(
            self._without[block.fold], balance, block.features, rows
        )

    def testable(self, block: Block) -> Array:
        """Whether each row's class has other rows to be learned from."""
        own = block.rows.weights * 1.000001 * (block.fold == NO_FOLD)
        testable: Array = self._without[block.fold].class_weight[block.rows.truth] > own
        return testable


def _by_fold(places: Array, folds: Array | None) -> Iterator[tuple[int, Array]]:
    own = np.full(len(places), NO_FOLD) if folds is None else folds[places]
    return ((fold, places[own == fold]) for fold in np.unique(own).tolist())
