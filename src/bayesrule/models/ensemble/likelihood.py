"""The ensemble's log-likelihoods: the stack's score, with the cells that a row lacks summed out.

A gap is *familiar* if training had many in its column. The stack was tuned on such rows, and takes
the gap as a level of its own. Any other gap is summed out by multiple imputation:

    P(c | present) = the sum over k of Q(k | present) E[P(c | present, drawn) | present, k]

Q is a first estimate, in which each base learner sums the gaps out alone. The expectation runs over
cells that are drawn for the class k, and scored by the whole stack.
"""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayesrule.base.blas import serial_blas
from bayesrule.base.threads import blocks
from bayesrule.base.types import Array
from bayesrule.base.value import Value, ratio, require
from bayesrule.data.batch import Batch
from bayesrule.decision.bayes import by_class, log, normalise
from bayesrule.decision.notes import Note
from bayesrule.models.ensemble.bag_of_words import BagOfWords, FittedWords
from bayesrule.models.ensemble.base_learner import FittedBaseLearner
from bayesrule.models.ensemble.discretizer import Encoded
from bayesrule.models.ensemble.imputation import Imputer
from bayesrule.models.ensemble.stage import Stage
from bayesrule.models.family import Likelihood
from bayesrule.models.novelty import Flags
from bayesrule.stats.evidence import share_remainder
from bayesrule.stats.summary import Summary

_SELDOM, _LEAST_BLANK_ROWS = 0.1, 20


class GapSettings(Value, frozen=True):
    """usual: the most familiar gaps in one row. A row with more has them all summed out.

    familiar_rows, familiar_share: how many gaps training must have had in a column, at least.
    draws: the imputations of a row whose first estimate is `sure` at least, and of any other.
    pseudo_count: smooths the tables that are drawn from.
    evidence_pseudo_count: smooths the evidence of a gap that training showed only rarely.
    """

    usual: int
    familiar_rows: float = 10.0
    familiar_share: float = 0.02
    draws: tuple[int, int] = (16, 64)
    sure: float = 0.9
    pseudo_count: float = 0.2
    evidence_pseudo_count: float = 2.0

    def __post_init__(self) -> None:
        smoothed = self.pseudo_count > 0 < self.evidence_pseudo_count
        paired = all(0 < draws <= 1024 and draws % 2 == 0 for draws in self.draws)
        require(smoothed and paired, "The settings for gaps")


class _Gaps(NamedTuple):
    """The `rows` that have cells to sum out, and for each of them:

    unknown: which of the first stage's variables. no_text: which of the watched text columns.
    blank: whether it has no cell at all. usual: whether it has no more gaps than training had.
    """

    rows: Array
    unknown: Array
    no_text: Array
    blank: Array
    usual: Array


class EnsembleLikelihood(Likelihood):
    def __init__(
        self,
        stages: list[tuple[Stage, list[FittedBaseLearner]]],
        intercepts: Array,
        summary: Summary,
        settings: GapSettings,
    ) -> None:
        self.stages, self.intercepts, self.settings = stages, intercepts, settings
        self.first, self.summary = stages[0][0], summary
        self.imputers = [
            Imputer(self.first, summary, n, settings.pseudo_count) for n in settings.draws
        ]
        self.counts = self.imputers[0].counts
        # The formula holds under any prior. A flatter one keeps rare classes from sampling noise.
        self.log_prior = log(summary.shares) / 2
        bags = self.first.find(BagOfWords).values()
        self.texts = [bag.columns[0] for bag in bags if bag.tokenizer]
        self.watched_texts = [
            bag.columns[0] for bag in bags if bag.tokenizer and bag.gaps < settings.familiar_rows
        ]
        self.counted = [column for bag in bags if not bag.tokenizer for column in bag.columns]

    @cached_property
    def _training_gaps(self) -> Array:
        """Variables x classes."""
        gaps = np.zeros((len(self.first.discretizer.sizes), len(self.intercepts)))
        for variable, counts in self.counts.items():
            gaps[variable] = counts[0]
        return gaps

    @cached_property
    def _varies(self) -> Array:
        return np.isin(range(len(self._training_gaps)), list(self.counts))

    @cached_property
    def _familiar(self) -> Array:
        rows, settings = self.first.class_weight(self.summary).sum(), self.settings
        needed = max(settings.familiar_rows, settings.familiar_share * rows)
        familiar: Array = self._training_gaps.sum(axis=1) >= needed
        return familiar

    def _find_gaps(self, rows: Encoded) -> _Gaps | None:
        present = [rows.batch.coded(column).codes > 0 for column in self.texts]
        if np.count_nonzero(rows.codes) == rows.codes.size and all(map(np.all, present)):
            return None
        missing = (rows.codes == 0) & self._varies
        no_text = ~np.reshape(present, (-1, len(rows))).T.astype(bool)
        blank = (missing == self._varies).all(axis=1) & no_text.all(axis=1)
        if self.counted and blank.any():
            blank &= np.isnan(rows.batch.numbers(self.counted)).all(axis=1)
        usual = ((missing & self._familiar).sum(axis=1) <= self.settings.usual) & ~blank
        unknown = missing & ~(self._familiar & usual[:, None])
        no_text &= np.isin(self.texts, self.watched_texts) | blank[:, None]
        chosen = np.flatnonzero(unknown.any(axis=1) | no_text.any(axis=1))
        found = _Gaps(chosen, unknown[chosen], no_text[chosen], blank[chosen], usual[chosen])
        return found if len(chosen) else None

    def _encode(self, batch: Batch) -> list[Encoded]:
        return [stage.discretizer.encode(batch) for stage, _ in self.stages]

    def _parts(self, encoded: list[Encoded]) -> list[tuple[FittedBaseLearner, Encoded]]:
        pairs = zip(self.stages, encoded, strict=True)
        return [(part, rows) for (_, parts), rows in pairs for part in parts]

    def add(self, batch: Batch, total: Array) -> None:
        encoded = self._encode(batch)
        gaps = self._find_gaps(encoded[0])
        before = total[gaps.rows] if gaps else 0
        with serial_blas():
            total += self.intercepts
            for part, rows in (
                self._parts(encoded) if not gaps or len(gaps.rows) < len(batch) else ()
            ):
                part.add(rows, total)
            if gaps:
                total[gaps.rows] = before + self._sum_out(
                    [r.take(gaps.rows) for r in encoded], gaps
                )

    def _sum_out(self, encoded: list[Encoded], gaps: _Gaps) -> Array:
        """The log-likelihoods of the rows of `gaps`. A blank row's are 0, so it gets the prior."""
        words, others = (by_class(len(gaps.rows), len(self.intercepts)) for _ in range(2))
        for part, rows in self._parts(encoded):
            total = words if isinstance(part, FittedWords) else others
            part.add_marginal(rows, self._unknown_in(rows, gaps), total)
        scores: Array = words + others
        # A text cannot be drawn, so the first estimate stands for a row that lacks one.
        drawable = ~gaps.blank & ~gaps.no_text.any(axis=1)
        estimate = normalise(scores + self.log_prior)
        sure = estimate.max(axis=1).round(6) >= self.settings.sure
        for imputer, chosen in zip(self.imputers, (drawable & sure, drawable & ~sure), strict=True):
            cells = imputer.draws * (gaps.unknown.shape[1] + 4 * len(self.intercepts))
            places = np.flatnonzero(chosen)
            for at in (places[block] for block in blocks(len(places), 2**20 // cells)):
                some = [own.take(at) for own in encoded]
                scores[at] = self._impute(imputer, some, gaps.unknown[at], estimate[at], words[at])
        scores += self._gap_evidence(gaps).sum(axis=1) if self._training_gaps.any() else 0
        scores[gaps.blank] = 0
        return scores

    def _unknown_in(self, rows: Encoded, gaps: _Gaps) -> Array:
        """`gaps.unknown` for any stage's rows. Stages differ only in their hashed variables."""
        shared = len(self.first.discretizer.sizes) - len(self.first.discretizer.hashed)
        return np.hstack([gaps.unknown[:, :shared], rows.codes[:, shared:] == 0])

    def _impute(
        self,
        imputer: Imputer,
        encoded: list[Encoded],
        unknown: Array,
        estimate: Array,
        words: Array,
    ) -> Array:
        """The formula above. Classes are drawn more evenly than Q has them, and then reweighted."""
        count, draws, log_prior = len(estimate), imputer.draws, self.log_prior
        order = np.argsort(-estimate.round(9), axis=1, kind="stable")
        running = np.sqrt(np.take_along_axis(estimate, order, axis=1)).cumsum(axis=1)
        points = (np.arange(draws) // 2 + 0.5) / (draws // 2) * running[:, -1:]
        classes = np.take_along_axis(order, (points[:, :, None] > running[:, None]).sum(axis=2), 1)
        row, draw = np.divmod(np.arange(count * draws), draws)
        repeated = [own.take(row) for own in encoded]
        filled = self._fill(imputer, repeated, unknown[row], classes.ravel(), draw)
        scores = by_class(len(row), len(log_prior))
        scores += words[row] + self.intercepts + log_prior
        for part, rows in self._parts(filled):
            if not isinstance(part, FittedWords):
                part.add(rows, scores)
        times = np.zeros(estimate.shape)
        np.add.at(times, (row, classes.ravel()), 1)
        weights = ratio(estimate, times)[row, classes.ravel(), None]
        mixed = (normalise(scores) * weights).reshape(count, draws, -1).sum(axis=1)
        # A class that was not drawn keeps its first estimate.
        logs: Array = log((mixed + estimate * (times == 0)).clip(1e-300)) - log_prior
        return logs

    def _fill(
        self, imputer: Imputer, encoded: list[Encoded], unknown: Array, classes: Array, draw: Array
    ) -> list[Encoded]:
        filled, filler = imputer.fill(encoded[0], unknown, classes, draw), self.first.discretizer
        pairs = zip(self.stages, encoded, strict=True)
        return [stage.discretizer.adopt(own, unknown, filled, filler) for (stage, _), own in pairs]

    def _gap_evidence(self, gaps: _Gaps) -> Array:
        """Rows x variables x classes: the mean log likelihood ratio of the rarely seen gaps."""
        counts, a = self._training_gaps, self.settings.evidence_pseudo_count
        class_weight = self.first.class_weight(self.summary)
        expected = counts.sum(axis=1, keepdims=True) * class_weight / class_weight.sum()
        telling = gaps.unknown & gaps.usual[:, None] & counts.any(axis=1)
        shares = ratio(telling, telling.sum(axis=1, keepdims=True))
        # James-Stein shrinkage, so that gaps which fell on the classes by chance say nothing.
        chi_square = ratio((counts - expected) ** 2, expected).sum(axis=1)
        believed = (1 - 2 * (len(class_weight) - 1) / chi_square.clip(1e-9)).clip(0)
        evidence: Array = (shares * believed)[:, :, None] * np.log((counts + a) / (expected + a))
        return evidence

    def attribute(self, batch: Batch, evidence: Array) -> None:
        self.add(batch, total := by_class(len(batch), len(self.intercepts)))
        self.attribute_total(batch, evidence, total)

    def attribute_total(self, batch: Batch, evidence: Array, total: Array) -> None:
        """What no one cell owns is shared, with one sign, by the size of each cell's terms.

        That is the intercepts, the terms of pairs, and all that summing out changes.
        """
        encoded, own = self._encode(batch), np.zeros(evidence.shape)
        columns, gaps = self.first.discretizer.columns, self._find_gaps(encoded[0])
        counted = np.ones(evidence.shape[:2], bool)
        counted[:, columns] = (encoded[0].codes > 0) & self._varies
        if gaps:
            unknown = np.zeros(encoded[0].codes.shape, bool)
            unknown[gaps.rows] = gaps.unknown
            likeliest = (total + log(self.summary.shares)).argmax(axis=1)
            first_draw = np.zeros(len(batch), int)
            encoded = self._fill(self.imputers[0], encoded, unknown, likeliest, first_draw)
        sizes = np.zeros(counted.shape)
        with serial_blas():
            for part, rows in self._parts(encoded):
                part.attribute(rows, own)
                part.add_joint_sizes(rows, sizes)
        if gaps:
            row, variable = np.nonzero(gaps.unknown)
            own[gaps.rows[row], columns[variable]] = 0
            np.add.at(own, (gaps.rows[:, None], columns), self._gap_evidence(gaps))
        share_remainder(own, own, sizes, counted | ~counted.any(axis=1, keepdims=True), total)
        evidence += own

    def flag(self, batch: Batch, flags: Flags) -> None:
        """Only the first stage has seen all the rows."""
        discretizer = self.first.discretizer
        discretizer.flag(batch, flags)
        lacking = not all(batch.coded(j).codes.all() for j in (*discretizer.nominal, *self.texts))
        if not (lacking or np.isnan(batch.numbers(discretizer.numeric)).any()):
            return
        rows, gap_weight = discretizer.encode(batch), self._training_gaps.sum(axis=1)
        marked = np.zeros((len(batch), len(discretizer.columns) + len(self.texts)), bool)
        if gaps := self._find_gaps(rows):
            new = gaps.unknown & ~(
                (gap_weight >= self.settings.familiar_rows) & gaps.usual[:, None]
            )
            marked[gaps.rows] = np.hstack([new, gaps.no_text])
        # A column that seldom had gaps, and is now mostly blank, is blank for another cause.
        missing = (rows.codes == 0) & self._varies
        seldom = gap_weight < _SELDOM * self.first.class_weight(self.summary).sum()
        emptied = seldom & (missing.sum(axis=0) >= max(len(batch) / 2, _LEAST_BLANK_ROWS))
        marked[:, : len(emptied)] |= missing & emptied
        flags.mark(Note.GAP, [*discretizer.columns, *self.texts], marked)

    def words(self, row: Batch) -> dict[int, dict[str, Array]]:
        found = (part.words(rows) for part, rows in self._parts(self._encode(row)))
        return {column: words for each in found for column, words in each.items()}

    def strongest_words(
        self, batch: Batch, column: int, favoured: Array, other: Array
    ) -> Array | None:
        """By the first stage that has words for the column."""
        bags = (
            part.present
            for _, parts in self.stages
            for part in parts
            if isinstance(part, FittedWords)
        )
        found = (own.strongest_words(batch, column, favoured, other) for own in bags)
        return next((words for words in found if words is not None), None)
