"""One pass over the training data: it summarizes most rows, and holds a bounded number aside."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from bayesrule.base.chance import HOLD_OUT, uniform
from bayesrule.base.names import label_text
from bayesrule.base.types import Array
from bayesrule.data.batch import Batch, Coded
from bayesrule.data.unreadable import ALL_READABLE, Unreadable
from bayesrule.models.learner import Learner, Sample
from bayesrule.stats.summary import Labelled, Summary, sum_of
from bayesrule.training.labels import Unlabelled, usable

MOST_NOTES = 10
_HELD_CELLS = 20_000_000


@dataclass(frozen=True, eq=False)
class PartialFit:
    """The result for some batches. `rest` is the summary of the rows that are not `held`."""

    rest: Summary | None
    held: tuple[Batch, ...]
    notes: dict[str, str]
    unlabelled: Unlabelled
    unreadable: Unreadable = ALL_READABLE

    def __add__(self, later: PartialFit) -> PartialFit:
        return PartialFit(
            sum_of([self.rest, later.rest]),
            self.held + later.held,
            dict(islice((self.notes | later.notes | self.notes).items(), MOST_NOTES)),
            self.unlabelled.merge(later.unlabelled),
            self.unreadable + later.unreadable,
        )


@dataclass(frozen=True, eq=False)
class FitPass:
    """What to do with each batch. `rates` is the share of each class to hold; None holds none."""

    learner: Learner
    rates: dict[str, float] | None = None

    @classmethod
    def holding(cls, learner: Learner, sample: Sample, width: int) -> FitPass:
        """Hold about equally many rows of each class, and so all the rows of a rare one."""
        target = sample.batch.target.compact()
        expected = target.counts() * max(sample.total_rows / len(target), 1)
        room = min(learner.rows_to_hold(len(expected)), _HELD_CELLS // width)
        ordered = np.sort(expected)
        each = ((room - ordered.cumsum() + ordered) / np.arange(len(ordered), 0, -1)).max()
        rates = np.minimum(each / expected, 1).tolist()
        return cls(learner, dict(zip(map(label_text, target.levels), rates, strict=True)))

    def rate(self, labels: Coded) -> Array:
        """Each row's probability of being held. A class that the sample lacks is held whole."""
        assert self.rates is not None
        rates = [0, *(self.rates.get(label_text(label), 1) for label in labels.levels)]
        return np.take(rates, labels.codes)

    def __call__(self, batch: Batch) -> PartialFit:
        return self.learn(*usable(batch))

    def learn(self, rows: Batch, unlabelled: Unlabelled) -> PartialFit:
        held: tuple[Batch, ...] = ()
        if self.rates is not None and len(rows):
            chosen = uniform(rows.ids, HOLD_OUT) < self.rate(rows.target)
            held = (rows.detached(np.flatnonzero(chosen)),)
            if chosen.mean() > 0.02:
                rows = rows.take(np.flatnonzero(~chosen))
            else:  # Cheaper than a copy of the others.
                rows = replace(rows, weights=rows.weights_or_ones * ~chosen)
        rest = self.learner.summarize(Labelled.of(rows)) if len(rows) else None
        return PartialFit(rest, held, rows.notes, unlabelled, rows.unreadable)
