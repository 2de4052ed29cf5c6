"""One pass over the training data: it summarizes most rows, and holds a bounded number aside."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from bayesrule.base.chance import HOLD_OUT, INNER_FOLDS, uniform
from bayesrule.base.names import label_text
from bayesrule.base.types import Array
from bayesrule.data.batch import Batch, Coded
from bayesrule.data.schema import Schema
from bayesrule.data.unreadable import ALL_READABLE, Unreadable
from bayesrule.models.learner import INNER_FOLD_COUNT, NO_FOLD, Learner, Sample
from bayesrule.stats.classes import balanced_rates
from bayesrule.stats.digest import RowDigest, labelled_hashes
from bayesrule.stats.folds import Folds
from bayesrule.stats.summary import Labelled, Summary
from bayesrule.training.labels import Unlabelled, usable

MOST_NOTES = 10
_FEW_GROUPS = 12
_HELD_CELLS = 20_000_000


@dataclass(frozen=True, eq=False)
class PartialFit:
    """The result for some batches. `rest` summarizes the rows that are not `held`, by fold."""

    rest: dict[int, Summary]
    held: tuple[Batch, ...]
    notes: dict[str, str]
    unlabelled: Unlabelled
    digest: RowDigest | None = None
    unreadable: Unreadable = ALL_READABLE

    def __add__(self, later: PartialFit) -> PartialFit:
        return PartialFit(
            add_by_fold(self.rest, later.rest),
            self.held + later.held,
            dict(islice((self.notes | later.notes | self.notes).items(), MOST_NOTES)),
            self.unlabelled.merge(later.unlabelled),
            self.digest and later.digest and self.digest + later.digest,
            self.unreadable + later.unreadable,
        )


def add_by_fold(ours: dict[int, Summary], theirs: dict[int, Summary]) -> dict[int, Summary]:
    return ours | {k: ours[k] + own if k in ours else own for k, own in theirs.items()}


@dataclass(frozen=True, eq=False)
class FitPass:
    """What to do with each batch.

    rates: the share of each class to hold. None holds none.
    folds: if the rows come in groups, the folds by which held-out scores will leave those out.
    schema: given if the rows are to be digested.
    """

    learner: Learner
    rates: dict[str, float] | None = None
    folds: Folds | None = None
    schema: Schema | None = None

    @classmethod
    def holding(cls, learner: Learner, sample: Sample, width: int) -> FitPass:
        """Hold about equally many rows of each class, and so all the rows of a rare one."""
        target = sample.batch.target.compact()
        expected = target.counts() * max(sample.total_rows / len(target), 1)
        room = min(learner.rows_to_hold(len(expected)), _HELD_CELLS // width)
        rates = balanced_rates(expected, room).tolist()
        by_label, folds = dict(zip(map(label_text, target.levels), rates, strict=True)), None
        if (groups := sample.batch.groups) is not None:
            # Very few groups are left out one at a time, as independent rows are.
            count = INNER_FOLD_COUNT if len(np.unique(groups)) > _FEW_GROUPS else _FEW_GROUPS
            folds = Folds.stratified(target.codes, groups, count, INNER_FOLDS)
        return cls(learner, by_label, folds)

    def rate(self, labels: Coded) -> Array:
        """Each row's probability of being held. A class that the sample lacks is held whole."""
        assert self.rates is not None
        rates = [0, *(self.rates.get(label_text(label), 1) for label in labels.levels)]
        return np.take(rates, labels.codes)

    def __call__(self, batch: Batch) -> PartialFit:
        return self.learn(*usable(batch))

    def learn(self, rows: Batch, unlabelled: Unlabelled) -> PartialFit:
        held: tuple[Batch, ...] = ()
        digest = RowDigest.of(labelled_hashes(rows, self.schema)) if self.schema else None
        if self.rates is not None and len(rows):
            chosen = uniform(rows.ids, HOLD_OUT) < self.rate(rows.target)
            held = (rows.detached(np.flatnonzero(chosen)),)
            if chosen.mean() > 0.02:
                rows = rows.take(np.flatnonzero(~chosen))
            else:  # Cheaper than a copy of the others.
                rows = replace(rows, weights=rows.weights_or_ones * ~chosen)
        parts = {NO_FOLD: rows}
        if self.folds:
            parts = {
                k: rows.take(np.flatnonzero(own)) for k, own in enumerate(self.folds.members(rows))
            }
        rest = {
            k: self.learner.summarize(Labelled.of(part)) for k, part in parts.items() if len(part)
        }
        return PartialFit(rest, held, rows.notes, unlabelled, digest, rows.unreadable)
