"""A bag of words: the presence of words and word pairs in a text, or of columns in a sparse row.

A word has five scores, each a function of its counts by class. Each is summed over a row's words
and over its pairs, with and without length normalisation. A second table of counts weights each
row by its residual under a first fit, as boosting does, and so learns what decides the hard rows.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesrule.base.threads import each_block
from bayesrule.base.types import Array
from bayesrule.base.value import ratio, require
from bayesrule.data.batch import Batch, Sparse
from bayesrule.models.ensemble.base_learner import BaseLearner, FittedBaseLearner
from bayesrule.models.ensemble.discretizer import Discretizer, Encoded
from bayesrule.models.families.counts import WordLikelihood
from bayesrule.stats.summary import Labelled
from bayesrule.stats.sums import Sums, sparse_rows
from bayesrule.stats.words import WORDS_AND_MARKS, Tokenizer, Vocabulary

_SCORES = 5
_CELLS = 4_000_000


class BagOfWords(BaseLearner, frozen=True):
    """With a tokenizer, `columns` is one column of text. Without, each column is a word.

    root_length: the root of a typical row's length, by which lengths are normalised.
    gaps: how many of the sample's texts were missing.
    pseudo_counts, scales: those of each of the five scores.
    """

    columns: tuple[int, ...]
    tokenizer: Tokenizer | None
    words: tuple[str, ...]
    root_length: float
    gaps: int = 0
    pseudo_counts: tuple[float, ...] = (0.1, 1.0, 3.0, 1.0, 1.0)
    scales: tuple[float, ...] = (1 / 3, 1 / 3, 1 / 6, 4 / 3, 1 / 3)

    def check(self, discretizer: Discretizer) -> None:
        sized = len(self.pseudo_counts) == len(self.scales) == _SCORES
        require(sized and min(self.pseudo_counts) > 0, "The scores of words")

    def _scores(self, tables: Array, totals: Array) -> Array:
        """Scores x classes x words, from both tables' counts, classes x words, and their totals."""
        (counts, residuals), (small, medium, large, added, boosted) = tables, self.pseudo_counts
        shares, residual_shares = (ratio(t, t.sum()).astype(counts.dtype)[:, None] for t in totals)
        expected = counts.sum(axis=0) * shares
        cautious = np.log((counts + large) / (expected + large))
        rates = ratio(counts, shares) + added
        every = [
            np.log((counts + small) / (expected + small)),
            np.log((counts + medium) / (expected + medium)),
            cautious * np.ptp(cautious, axis=0),  # Favours the words that separate the classes.
            (rates / rates.sum(axis=0)) ** 2 - len(shares) ** -2,  # Bounded.
            np.log((residuals + boosted) / (residuals.sum(axis=0) * residual_shares + boosted)),
        ]
        return np.array([score * scale for score, scale in zip(every, self.scales, strict=True)])

    @property
    def term_groups(self) -> list[int]:
        return list(range(4 * _SCORES))

    @cached_property
    def vocabulary(self) -> Vocabulary | None:
        return Vocabulary(self.tokenizer, self.words) if self.tokenizer else None

    @cached_property
    def is_pair(self) -> Array:
        if not self.tokenizer:
            return np.zeros(len(self.columns), bool)
        return np.array([False, *(" " in word for word in self.words)])

    def presence(self, batch: Batch) -> tuple[Sparse, Array]:
        """Rows of ones for the known words present, and each row's length normalisation."""
        if self.vocabulary:
            bags = self.vocabulary.bags(batch.coded(self.columns[0]))
            bags.values[bags.columns == 0] = 0
        else:
            bags = sparse_rows(batch, self.columns)
        matrix = bags.matrix().copy()
        matrix.sum_duplicates()
        length_norm = self.root_length / np.sqrt(np.maximum(np.diff(bags.starts), 1))
        return Sparse.of((matrix > 0).astype(float)), length_norm

    def features(self, rows: Encoded) -> tuple[Sparse, Array]:
        return self.presence(rows.batch)

    def _weights(self, length_norm: Array, rows: Labelled) -> list[Array]:
        """How much each row counts in each table."""
        return [rows.weights * length_norm, rows.weights * length_norm * rows.residual]

    def summarize(self, features: tuple[Sparse, Array], rows: Labelled) -> Sums:
        classes, weights = len(rows.labels), self._weights(features[1], rows)
        return Sums(
            np.vstack([Sums.of(features[0], rows.truth, w, classes)[0].total for w in weights])
        )

    def _tables(self, statistic: Sums) -> Array:
        require(len(statistic.total) == 2 * len(self.is_pair), "Words and counts")
        return np.array([half.T for half in np.split(statistic.total, 2)], order="C")

    def held_out_terms(
        self,
        statistic: Sums,
        class_weight: Array,
        features: tuple[Sparse, Array],
        rows: Labelled,
        out: Array,
    ) -> None:
        (present, length_norm), tables = features, self._tables(statistic)
        totals, own = tables.sum(axis=2), np.array(self._weights(length_norm, rows))
        terms = out.reshape(2, 2, _SCORES, *out.shape[1:])
        terms[:] = 0

        def work(some: slice) -> None:
            starts = present.starts[some.start : some.stop + 1]
            words, lengths = present.columns[starts[0] : starts[-1]], np.diff(starts)
            row, counts = np.arange(some.start, some.stop).repeat(lengths), tables[:, :, words]
            counts[:, rows.truth[row], np.arange(len(row))] -= own[:, row]
            scores = self._scores(counts.clip(0).astype(np.float32), totals)
            filled = np.flatnonzero(lengths)
            for pair in (0, 1) if len(filled) else ():
                sums = np.add.reduceat(
                    scores * (self.is_pair[words] == pair), starts[filled] - starts[0], 2
                )
                terms[0, pair][:, :, filled + some.start] = sums

        cells = len(present.values) * len(class_weight)
        each_block(work, len(length_norm), len(length_norm) * 2**16 // (cells + 1) + 1)
        terms[1] = terms[0] * length_norm

    def estimate(
        self, statistic: Sums, class_weight: Array, coefficients: Array, discretizer: Discretizer
    ) -> FittedBaseLearner:
        tables = self._tables(statistic)
        scores = self._scores(tables, tables.sum(axis=2))
        folded = np.tensordot(coefficients.reshape(2, 2, _SCORES), scores, 1)
        both = np.where(self.is_pair, folded[:, 1], folded[:, 0])
        return FittedWords(self, _PresenceLikelihood(self, np.vstack([both[0].T, both[1].T])))


class _PresenceLikelihood(WordLikelihood):
    """Each word stands twice in a bag: once as 1, and once as the row's length normalisation."""

    def __init__(self, learner: BagOfWords, scores: Array) -> None:
        super().__init__(learner.columns[0], learner.words, scores)
        self.learner = learner

    def bags(self, batch: Batch) -> Sparse:
        present, length_norm = self.learner.presence(batch)
        values = np.column_stack([present.values, length_norm.repeat(np.diff(present.starts))])
        columns = np.column_stack([present.columns, present.columns + present.width])
        return Sparse(values.ravel(), columns.ravel(), 2 * present.starts, 2 * present.width)


@dataclass(frozen=True, eq=False)
class FittedWords(FittedBaseLearner):
    learner: BagOfWords
    present: _PresenceLikelihood

    def add(self, rows: Encoded, total: Array) -> None:
        self.present.add(rows.batch, total)

    def attribute(self, rows: Encoded, evidence: Array) -> None:
        bags = self.present.bags(rows.batch)
        row = np.arange(len(rows)).repeat(np.diff(bags.starts))
        column = np.take(self.learner.columns, bags.columns, mode="wrap")
        np.add.at(evidence, (row, column), bags.values[:, None] * self.present.scores[bags.columns])

    def words(self, row: Encoded) -> dict[int, dict[str, Array]]:
        return self.present.words(row.batch) if self.learner.tokenizer else {}


def plan_text(sample: Labelled, column: int) -> BagOfWords:
    """The sample's most frequent words and pairs, as many as a model file should hold."""
    tokenizer = Tokenizer(WORDS_AND_MARKS, pairs="all")
    words, bags = tokenizer.find_vocabulary(sample.batch.coded(column))
    gaps = int(np.count_nonzero(sample.batch.coded(column).codes == 0))
    frequency = np.bincount(bags.columns, minlength=bags.width)[1:]
    kept = np.sort((-frequency).argsort(kind="stable")[: _CELLS // (len(sample.labels) + 4)])
    return BagOfWords(
        (column,), tokenizer, tuple(words[k] for k in kept.tolist()), _root_length(bags), gaps
    )


def plan_counts(sample: Labelled, columns: tuple[int, ...]) -> BagOfWords:
    return BagOfWords(columns, None, (), _root_length(sparse_rows(sample.batch, columns)))


def _root_length(bags: Sparse) -> float:
    lengths = np.maximum(np.diff(bags.starts), 1)
    return float(lengths.sum() / np.sqrt(lengths).sum())
