"""One pass over a study: a summary of most rows, and a bounded number held for scoring."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from bayesrule.base.chance import HOLDING, uniform
from bayesrule.base.names import label_text
from bayesrule.base.types import Array
from bayesrule.data.batch import Batch, Coded, joined
from bayesrule.models.ensemble.blend import Blend
from bayesrule.models.product import Product
from bayesrule.stats.summary import Labelled, Summary, in_order
from bayesrule.training.labels import unlabelled_notes, usable
from bayesrule.training.promise import Scores

Learner: TypeAlias = Product | Blend

MOST_NOTES = 10
_HELD_CELLS = 20_000_000


def added(ours: Any, theirs: Any) -> Any:
    return theirs if ours is None else ours if theirs is None else ours + theirs


def merged_notes(ours: dict[str, str], theirs: dict[str, str]) -> dict[str, str]:
    return dict(list((ours | theirs | ours).items())[:MOST_NOTES])


@dataclass(frozen=True, eq=False)
class Tally:
    """rest: the summary of the rows that are not `held`. unlabelled: how many, and the first."""

    rest: Summary | None
    held: tuple[Batch, ...]
    met: dict[str, str]
    unlabelled: tuple[int, str]

    def __add__(self, other: Tally) -> Tally:
        (ours, place), (theirs, later) = self.unlabelled, other.unlabelled
        return Tally(
            added(self.rest, other.rest),
            self.held + other.held,
            merged_notes(self.met, other.met),
            (ours + theirs, place or later),
        )

    @property
    def notes(self) -> list[str]:
        return [*self.met.values(), *unlabelled_notes(*self.unlabelled)]


@dataclass(frozen=True, eq=False)
class Lesson:
    """What to do with each batch. `rates` is the share of each class to hold; None holds none."""

    learner: Learner
    rates: dict[str, float] | None = None

    @classmethod
    def holding(cls, learner: Learner, sample: Batch, rows: int, width: int) -> Lesson:
        """Hold about equally many rows of each class, and so all the rows of a rare one."""
        target = sample.target.compact()
        expected = target.counts() * max(rows / len(sample), 1)
        room = min(learner.rows_to_hold(len(expected)), _HELD_CELLS // width)
        ordered = np.sort(expected)
        each = ((room - ordered.cumsum() + ordered) / np.arange(len(ordered), 0, -1)).max()
        rates = np.minimum(each / expected, 1).tolist()
        return cls(learner, dict(zip(map(label_text, target.levels), rates, strict=True)))

    def rate(self, labels: Coded) -> Array:
        assert self.rates is not None
        rates = [0, *(self.rates.get(label_text(label), 1) for label in labels.levels)]
        return np.take(rates, labels.codes)

    def __call__(self, batch: Batch) -> Tally:
        return self.of(*usable(batch))

    def of(self, rows: Batch, unlabelled: tuple[int, str]) -> Tally:
        held: tuple[Batch, ...] = ()
        if self.rates is not None and len(rows):
            chosen = uniform(rows.ids, HOLDING) < self.rate(rows.target)
            held = (rows.detached(np.flatnonzero(chosen)),)
            if chosen.mean() > 0.02:
                rows = rows.take(np.flatnonzero(~chosen))
            else:  # Cheaper than a copy of the others.
                rows = replace(rows, weights=rows.weights_or_ones * ~chosen)
        rest = self.learner.summarize(Labelled.of(rows)) if len(rows) else None
        return Tally(rest, held, rows.notes, unlabelled)

    def conclude(self, tally: Tally, old: Summary | None) -> tuple[Learner, Summary, Scores | None]:
        """The learner, the summary of the `old` rows and the new, and the held rows' scores."""
        learner, rest = self.learner, added(old, tally.rest)
        if not any(tally.held):
            return learner, rest, None
        batch = joined(tally.held)
        labels = in_order([*(rest.classes if rest else ()), *batch.target.compact().levels])
        held = Labelled.of(batch, labels)
        if isinstance(learner, Blend):
            learner, summary, scores = learner.tuned(rest, held, 1 / self.rate(batch.target), old)
            return learner, summary, Scores(held, lambda: scores)
        left_out = partial(learner.held_out, rest and rest.observed(), held)
        return learner, added(rest, learner.summarize(held)), Scores(held, left_out)
