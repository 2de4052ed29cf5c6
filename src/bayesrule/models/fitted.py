"""A fitted model as the package sees it: all that its file holds, and its scores for a batch."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayesrule.base.threads import each_block
from bayesrule.base.types import Array, Label
from bayesrule.data.amounts import checked_amounts
from bayesrule.data.batch import Batch
from bayesrule.data.schema import CellError, Schema
from bayesrule.decision.bayes import by_class, normalise
from bayesrule.decision.capacity import Savings
from bayesrule.decision.held_out import HeldOut
from bayesrule.decision.rule import Decisions, Rule, review_savings
from bayesrule.models.family import Classifier
from bayesrule.models.learner import Learner
from bayesrule.models.marginals import Marginals
from bayesrule.models.novelty import Coverage, Flags
from bayesrule.models.reference.reference import Reference
from bayesrule.stats.digest import RowDigest
from bayesrule.stats.summary import Summary

_BLOCK_CELLS = 2**19


@dataclass(eq=False)
class FittedModel:
    """scores: the held-out scores, or a function of the classifier that computes them on demand.

    seen, learned: digests of the files and of the rows that were learned from.
    reference_shares: the `reference`, or a function that computes it on demand.
    notes: what the fit met; they are not saved.
    """

    name: str
    schema: Schema
    learner: Learner
    summary: Summary
    scores: HeldOut | Callable[[Classifier], HeldOut] | None = None
    seen: tuple[str, ...] = ()
    coverage: Coverage | None = None
    learned: RowDigest | None = None
    marginals: Marginals | None = None
    reference_shares: Reference | Callable[[], Reference] | None = None
    notes: tuple[str, ...] = ()

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.summary.classes

    @cached_property
    def classifier(self) -> Classifier:
        return self.learner.estimate(self.summary)

    @cached_property
    def log_prior(self) -> Array:
        return np.log(self.classifier.prior)

    @property
    def held_out(self) -> HeldOut | None:
        if callable(self.scores):
            self.scores = self.scores(self.classifier)
        return self.scores

    @property
    def reference(self) -> Reference | None:
        if callable(self.reference_shares):
            self.reference_shares = self.reference_shares()
        return self.reference_shares

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds no training rows, and nothing that can be estimated again."""
        stored = {name: getattr(self, name) for name in self.__dataclass_fields__}
        return stored | {"scores": self.held_out, "reference_shares": self.reference}

    @cached_property
    def block_rows(self) -> int:
        """How many rows to score at once, so that they stay in the processor's cache."""
        kinds = self.schema.by_kind.keys()
        width = 16 if kinds <= {"counts", "binary"} else len(self.schema.used)
        rows = max(_BLOCK_CELLS // (width + 4 * len(self.classes)), 256)
        return min(rows, 2048) if "text" in kinds else rows

    def _score(self, block: Batch, log_prior: Array | float = 0.0) -> Array:
        try:
            return self.classifier.log_likelihood(block, log_prior)
        except CellError as error:
            raise self.schema.worded(error) from None

    def _in_blocks(self, score: Callable[[Batch], Array], batch: Batch, out: Array | None) -> Array:
        if out is None and len(batch) <= self.block_rows:
            return score(batch)
        every = by_class(len(batch), len(self.classes)) if out is None else out
        each_block(
            lambda rows: np.copyto(every[rows], score(batch.take(rows))),
            len(batch),
            self.block_rows,
        )
        return every

    def log_likelihood(self, batch: Batch) -> Array:
        """ln p(x | class), rows x classes, up to a constant for each row."""
        return self._in_blocks(self._score, batch, None)

    def posterior(self, batch: Batch, out: Array | None = None) -> Array:
        """P(class | x) under the training prior, rows x classes."""
        return self._in_blocks(lambda b: normalise(self._score(b, self.log_prior)), batch, out)

    def flags(self, batch: Batch) -> Flags:
        flags = Flags(batch)
        for part in self.classifier.parts:
            part.flag(batch, flags)
        if self.coverage:
            self.coverage.flag(batch, self.schema, flags)
        return flags

    def decide(
        self, batch: Batch, rule: Rule, scores: Array | None = None
    ) -> tuple[Decisions, Flags]:
        """`scores` are the log-likelihoods, if the caller has them."""
        flags, scores = self.flags(batch), self.log_likelihood(batch) if scores is None else scores
        amounts = checked_amounts(batch, rule.cost_columns)
        return rule.decide(scores, flags.rows, amounts, batch.ids), flags

    def savings(self, batch: Batch, rule: Rule) -> Savings:
        """What review would save on each row, as `decide` finds it."""
        notes = self.flags(batch).rows if rule.threshold else None
        amounts = checked_amounts(batch, rule.cost_columns)
        return Savings.of(
            review_savings(rule, self.log_likelihood(batch), notes, amounts, batch.ids)
        )
