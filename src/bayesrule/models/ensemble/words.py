"""Terms from the presence of words and word pairs in a text, or of columns in a sparse row.

A word has several scores, each a function of its counts by class. Each is summed over a row's
words and over its pairs, both plainly and divided by the root of the row's length. A second table
counts each row by how much the first doubted it, and so learns what decides the hard cases.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesrule.base.threads import each_block
from bayesrule.base.types import Array
from bayesrule.base.value import ratio, require
from bayesrule.data.batch import Batch, Sparse
from bayesrule.models.ensemble.coding import Coding, Rows
from bayesrule.models.ensemble.terms import Terms, Weighed
from bayesrule.models.families.counts import WordScores
from bayesrule.stats.summary import Labelled
from bayesrule.stats.sums import Sums, sparse_rows
from bayesrule.stats.words import WORDS_AND_MARKS, Tokenizer, Vocabulary

_SCORES = 5
_CELLS = 4_000_000


def _scores(tables: Array, totals: Array) -> Array:
    """Scores x classes x words, from the two tables' counts, classes x words, and their totals."""
    counts, doubted = tables
    shares, doubted_shares = (ratio(t, t.sum()).astype(counts.dtype)[:, None] for t in totals)
    expected = counts.sum(axis=0) * shares
    cautious = np.log((counts + 3) / (expected + 3))
    rates = ratio(counts, shares) + 1
    every = [
        np.log((counts + 0.1) / (expected + 0.1)),
        np.log((counts + 1) / (expected + 1)),
        cautious * np.ptp(cautious, axis=0) / 2,  # Favours the words that separate the classes.
        4 * ((rates / rates.sum(axis=0)) ** 2 - len(shares) ** -2),  # Bounded.
        np.log((doubted + 1) / (doubted.sum(axis=0) * doubted_shares + 1)),
    ]
    scores: Array = np.array(every) / 3
    return scores


class Words(Terms, tag="words", frozen=True):
    """With a tokenizer, `columns` is one column of text. Without, each column is a word.

    typical: the root of a typical row's length.
    """

    columns: tuple[int, ...]
    tokenizer: Tokenizer | None
    words: tuple[str, ...]
    typical: float

    @property
    def families(self) -> list[int]:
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
        """Rows of ones for the known words present, and each row's shortness."""
        if self.vocabulary:
            bags = self.vocabulary.bags(batch.coded(self.columns[0]))
            bags.values[bags.columns == 0] = 0
        else:
            bags = sparse_rows(batch, self.columns)
        matrix = bags.matrix().copy()
        matrix.sum_duplicates()
        shortness = self.typical / np.sqrt(np.maximum(np.diff(bags.starts), 1))
        return Sparse.of((matrix > 0).astype(float)), shortness

    def read(self, rows: Rows) -> tuple[Sparse, Array]:
        return self.presence(rows.batch)

    def _weights(self, shortness: Array, rows: Labelled) -> list[Array]:
        """How much each row counts in each table."""
        return [rows.weights * shortness, rows.weights * shortness * rows.doubt]

    def summarize(self, read: tuple[Sparse, Array], rows: Labelled) -> Sums:
        classes, weights = len(rows.labels), self._weights(read[1], rows)
        return Sums(np.vstack([Sums.of(read[0], rows.truth, w, classes)[0].total for w in weights]))

    def _tables(self, statistic: Sums) -> Array:
        require(len(statistic.total) == 2 * len(self.is_pair), "Words and counts")
        return np.array([half.T for half in np.split(statistic.total, 2)], order="C")

    def leave_out(
        self, statistic: Sums, weight: Array, read: tuple[Sparse, Array], rows: Labelled, out: Array
    ) -> None:
        (present, shortness), tables = read, self._tables(statistic)
        totals, own = tables.sum(axis=2), np.array(self._weights(shortness, rows))
        terms = out.reshape(2, 2, _SCORES, *out.shape[1:])
        terms[:] = 0

        def work(some: slice) -> None:
            starts = present.starts[some.start : some.stop + 1]
            words, lengths = present.columns[starts[0] : starts[-1]], np.diff(starts)
            row, counts = np.arange(some.start, some.stop).repeat(lengths), tables[:, :, words]
            counts[:, rows.truth[row], np.arange(len(row))] -= own[:, row]
            scores = _scores(counts.clip(0).astype(np.float32), totals)
            filled = np.flatnonzero(lengths)
            for pair in (0, 1) if len(filled) else ():
                sums = np.add.reduceat(
                    scores * (self.is_pair[words] == pair), starts[filled] - starts[0], 2
                )
                terms[0, pair][:, :, filled + some.start] = sums

        cells = len(present.values) * len(weight)
        each_block(work, len(shortness), len(shortness) * 2**16 // (cells + 1) + 1)
        terms[1] = terms[0] * shortness

    def weigh(self, statistic: Sums, weight: Array, weights: Array, coding: Coding) -> Weighed:
        tables = self._tables(statistic)
        scores = _scores(tables, tables.sum(axis=2))
        folded = np.tensordot(weights.reshape(2, 2, _SCORES), scores, 1)
        both = np.where(self.is_pair, folded[:, 1], folded[:, 0])
        return _Weighed(self, _Present(self, np.vstack([both[0].T, both[1].T])))


class _Present(WordScores):
    """Each word stands twice in a bag: once as 1, and once as the row's shortness."""

    def __init__(self, terms: Words, scores: Array) -> None:
        super().__init__(terms.columns[0], terms.words, scores)
        self.terms = terms

    def bags(self, batch: Batch) -> Sparse:
        present, shortness = self.terms.presence(batch)
        values = np.column_stack([present.values, shortness.repeat(np.diff(present.starts))])
        columns = np.column_stack([present.columns, present.columns + present.width])
        return Sparse(values.ravel(), columns.ravel(), 2 * present.starts, 2 * present.width)


@dataclass(frozen=True, eq=False)
class _Weighed(Weighed):
    terms: Words
    present: _Present

    def add(self, rows: Rows, total: Array) -> None:
        self.present.add(rows.batch, total)

    def share(self, rows: Rows, evidence: Array) -> None:
        bags = self.present.bags(rows.batch)
        row = np.arange(len(rows)).repeat(np.diff(bags.starts))
        column = np.take(self.terms.columns, bags.columns, mode="wrap")
        np.add.at(evidence, (row, column), bags.values[:, None] * self.present.scores[bags.columns])

    def words(self, row: Rows) -> dict[int, dict[str, Array]]:
        return self.present.words(row.batch) if self.terms.tokenizer else {}


def plan_text(sample: Labelled, column: int) -> Words:
    """The sample's most frequent words and pairs, as many as a model file should hold."""
    tokenizer = Tokenizer(WORDS_AND_MARKS, pairs="all")
    words, bags = tokenizer.discover(sample.batch.coded(column))
    frequency = np.bincount(bags.columns, minlength=bags.width)[1:]
    kept = np.sort((-frequency).argsort(kind="stable")[: _CELLS // (len(sample.labels) + 4)])
    return Words((column,), tokenizer, tuple(words[k] for k in kept.tolist()), _typical(bags))


def plan_counts(sample: Labelled, columns: tuple[int, ...]) -> Words:
    return Words(columns, None, (), _typical(sparse_rows(sample.batch, columns)))


def _typical(bags: Sparse) -> float:
    lengths = np.maximum(np.diff(bags.starts), 1)
    return float(lengths.sum() / np.sqrt(lengths).sum())
