"""Running a classifier over the batches of a source."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from bayesrule.base.errors import InputError, plural, warn
from bayesrule.base.threads import each_block
from bayesrule.base.types import Array
from bayesrule.data.batch import Batch
from bayesrule.data.memory import MemorySource
from bayesrule.data.schema import CellError, Schema
from bayesrule.data.source import Result, Source
from bayesrule.decision.bayes import by_class, normalise
from bayesrule.decision.policy import require_choice
from bayesrule.decision.rule import Decisions, Rule, warn_undecided
from bayesrule.models.family import Classifier
from bayesrule.stats.summary import Summary
from bayesrule.training.tally import MOST_NOTES

_BLOCK_CELLS = 2**19


class Scorer:
    def __init__(self, schema: Schema, classifier: Classifier, summary: Summary) -> None:
        self.schema, self.classifier, self.classes = schema, classifier, summary.classes
        self.log_prior = np.log(summary.shares)
        width = 16 if schema.by_kind.keys() <= {"counts", "binary"} else len(schema.used)
        self.block = max(_BLOCK_CELLS // (width + 4 * len(self.classes)), 256)
        if "text" in schema.by_kind:
            self.block = min(self.block, 2048)

    def _scores(self, batch: Batch, log_prior: Array | float = 0.0) -> Array:
        try:
            return self.classifier.log_likelihood(batch, log_prior)
        except CellError as error:
            raise self.schema.worded(error) from None

    def log_likelihood(self, batch: Batch) -> Array:
        out = by_class(len(batch), len(self.classes))
        each_block(
            lambda rows: np.copyto(out[rows], self._scores(batch.take(rows))),
            len(batch),
            self.block,
        )
        return out

    def decide(self, batch: Batch, rule: Rule, details: bool) -> Decisions:
        flags = self.classifier.flags(batch) if details else None
        return rule.decide(self.log_likelihood(batch), flags)

    def each(
        self, source: Source, work: Callable[[Batch], Result], keep: Sequence[str] = ()
    ) -> Iterator[tuple[Batch, Result]]:
        """Each batch, without its cells, and the result of `work`. Notes are warned of once."""
        said: set[str] = set()
        selection = self.schema.selection(source, keep=keep)
        for batch, result in source.map(
            lambda b: (replace(b, cells=[], place=None), work(b)), selection
        ):
            for subject, note in batch.notes.items():
                if subject not in said and len(said) < MOST_NOTES:
                    said.add(subject)
                    warn(note)
            yield batch, result

    def row(self, source: Source, number: int) -> Batch:
        """One row, counted from 1."""
        before = 0
        for _, batch in self.each(source, lambda batch: batch):
            if before < number <= before + len(batch):
                return batch.take(slice(number - before - 1, number - before))
            before += len(batch)
        raise InputError(f"There is no row {number}: {source.name} has {plural(before, 'row')}.")

    def posterior(self, source: Source) -> Array:
        """Rows x classes under the training prior. Rows in memory are written straight into it."""
        require_choice(self.classes)
        if not isinstance(source, MemorySource):
            out = np.concatenate([part for _, part in self.each(source, self._posterior)])
        elif source.rows <= self.block:
            batch = source.batch(self.schema.selection(source), slice(0, source.rows))
            for note in batch.notes.values():
                warn(note)
            out = self._posterior(batch)
        else:
            out = by_class(source.rows, len(self.classes))
            for _ in self.each(source, lambda batch: self._fill(batch, out[batch.ids[0] :])):
                pass
        if not out[:, 0].all():
            warn_undecided(len(out) - int(np.count_nonzero(out.any(axis=1))))
        return out

    def _posterior(self, batch: Batch) -> Array:
        return normalise(self._scores(batch, self.log_prior))

    def _fill(self, batch: Batch, out: Array) -> None:
        each_block(
            lambda rows: np.copyto(out[rows], self._posterior(batch.take(rows))),
            len(batch),
            self.block,
        )
