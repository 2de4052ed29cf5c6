"""Columns that count events: multinomial counts, Poisson counts, binary marks, and words."""

from abc import abstractmethod
from functools import cached_property

import numpy as np

from bayesrule.base.types import Array
from bayesrule.base.value import require
from bayesrule.data.batch import Batch, Positions, Sparse
from bayesrule.decision.bayes import by_class, log
from bayesrule.models.families.smoothing import Smoothing
from bayesrule.models.family import Constants, Family, Likelihood, refuse_negative
from bayesrule.stats.moments import Moments
from bayesrule.stats.summary import Labelled
from bayesrule.stats.sums import Sums, add_product, sparse_rows
from bayesrule.stats.tables import Tables, m_estimate, singles
from bayesrule.stats.words import Tokenizer, Vocabulary, is_word, readable


def multinomial_logs(total: Array, smoothing: Smoothing, prior: Array | float) -> Array:
    """ln of the m-estimate of each thing's share of its class's events: things x classes."""
    shares = m_estimate(total, total.sum(axis=0), smoothing.weight(len(total)), prior)
    return log(shares, out=shares)


class Multinomial(Family, frozen=True):
    """The columns together are one multinomial draw."""

    smoothing: Smoothing

    def summarize(self, rows: Labelled) -> Sums:
        sums, negative = Sums.of(sparse_rows(rows.batch, self.columns), *rows.targets)
        if negative:
            refuse_negative(rows.batch, self.columns)
        return sums

    def estimate(self, statistic: Sums, class_weight: Array, constants: Constants) -> Likelihood:
        p = self.smoothing.p
        prior = p if isinstance(p, float) else 1 / len(self.columns)
        return LinearLikelihood(
            self.columns, multinomial_logs(statistic.total, self.smoothing, prior)
        )


class LinearLikelihood(Likelihood):
    """Each count times its column's score."""

    def __init__(self, columns: Positions, scores: Array) -> None:
        require(len(scores) == len(columns), "Columns and sums")
        self.columns, self.scores = columns, np.ascontiguousarray(scores)

    def add(self, batch: Batch, total: Array) -> None:
        if add_product(sparse_rows(batch, self.columns), self.scores, total):
            refuse_negative(batch, self.columns)

    def attribute(self, batch: Batch, evidence: Array) -> None:
        values = batch.numbers(self.columns)
        row, j = np.nonzero((values > 0) & (values < np.inf))
        evidence[row, np.take(self.columns, j)] += values[row, j, None] * self.scores[j]


class Poisson(Family, frozen=True):
    def summarize(self, rows: Labelled) -> Moments:
        values = rows.batch.numbers(self.columns)
        if (values < 0).any():
            refuse_negative(rows.batch, self.columns)
        return Moments.of(values, *rows.targets)

    def estimate(self, statistic: Moments, class_weight: Array, constants: Constants) -> Likelihood:
        """A class with no events gets the rate that one more average row would give it."""
        overall = statistic.pooled().mean
        rate = np.where(statistic.mean > 0, statistic.mean, overall / (statistic.weight + 1))
        return PoissonLikelihood(self.columns, np.where(overall > 0, rate, 1.0).T)


class PoissonLikelihood(LinearLikelihood):
    """ln p(x | c) = x ln(rate) - rate, without ln x!, which the classes share."""

    def __init__(self, columns: Positions, rate: Array) -> None:
        super().__init__(columns, np.log(rate))
        self.rate = rate

    def add(self, batch: Batch, total: Array) -> None:
        super().add(batch, total)
        total -= np.isfinite(batch.numbers(self.columns)) @ self.rate

    def attribute(self, batch: Batch, evidence: Array) -> None:
        super().attribute(batch, evidence)
        known = np.isfinite(batch.numbers(self.columns))
        evidence[:, list(self.columns)] -= known[:, :, None] * self.rate


def _marks(batch: Batch, columns: Positions) -> Sparse:
    """Rows over twice the columns: whether each is above 0, then whether each is missing."""
    rows = sparse_rows(batch, columns)
    used = slice(rows.starts[0], rows.starts[-1])
    values, places = rows.values[used], rows.columns[used]
    if (missing := values != values).any():
        places = places + missing * np.int32(rows.width)
    marked = (missing | (values > 0)).view(np.uint8)
    return Sparse(marked, places, rows.starts - rows.starts[0], 2 * rows.width)


class Bernoulli(Family, frozen=True):
    """Bernoulli naive Bayes: each column is above 0 or not, and both are evidence."""

    smoothing: Smoothing

    def summarize(self, rows: Labelled) -> Sums:
        return Sums.of(_marks(rows.batch, self.columns), *rows.targets)[0]

    def estimate(self, statistic: Sums, class_weight: Array, constants: Constants) -> Likelihood:
        require(len(statistic.total) == 2 * len(self.columns), "Columns and sums")
        marked, missing = np.split(statistic.total, 2)
        m, p = self.smoothing.weight(2), self.smoothing.prior(["0", "1"])[1]
        probability = m_estimate(marked, class_weight - missing, m, p).clip(0, 1)
        return BernoulliLikelihood(self.columns, probability)


class BernoulliLikelihood(Likelihood):
    """The score of a row of zeros, corrected for each cell that is marked or missing."""

    def __init__(self, columns: Positions, probability: Array) -> None:
        self.columns = columns
        self.logs = log(np.array([1 - probability, probability]))
        # Infinities do not cancel, so impossible cells are counted apart from the finite scores.
        impossible = np.isinf(self.logs)
        self.finite = _from_zeros(np.where(impossible, 0, self.logs))
        self.impossible_cells = _from_zeros(impossible.astype(float)) if impossible.any() else None

    def add(self, batch: Batch, total: Array) -> None:
        marks = _marks(batch, self.columns)
        total += self.finite[0]
        add_product(marks, self.finite[1], total)
        if self.impossible_cells:
            impossible_cells = by_class(*total.shape)
            add_product(marks, self.impossible_cells[1], impossible_cells)
            total[impossible_cells + self.impossible_cells[0] > 0] = -np.inf

    def attribute(self, batch: Batch, evidence: Array) -> None:
        values = batch.numbers(self.columns)[:, :, None]
        chosen = np.where(values > 0, self.logs[1], self.logs[0])
        evidence[:, list(self.columns)] += np.where(values == values, chosen, 0)


def _from_zeros(scores: Array) -> tuple[Array, Array]:
    """From scores for (0, 1): the total of a row of zeros, and the change for each of `_marks`."""
    return scores[0].sum(axis=0), np.vstack([scores[1] - scores[0], -scores[0]]).copy()


class Text(Family, frozen=True):
    """One column of prose, as multinomial counts of its words. Unseen words are no evidence."""

    smoothing: Smoothing
    tokenizer: Tokenizer

    def summarize(self, rows: Labelled) -> Tables:
        words, bags = self.tokenizer.find_vocabulary(rows.batch.coded(self.columns[0]))
        return Tables((words,), singles(1), Sums.of(bags, *rows.targets)[0].total)

    def estimate(self, statistic: Tables, class_weight: Array, constants: Constants) -> Likelihood:
        tables = statistic.without_empty()
        (words,), (column,) = tables.levels, self.columns
        scores = np.zeros(tables.counts.shape)
        prior = self.smoothing.prior(words)[:, None] if self.smoothing.p else 1 / max(len(words), 1)
        scores[1:] = multinomial_logs(tables.counts[1:], self.smoothing, prior)
        return TextLikelihood(column, Vocabulary(self.tokenizer, words), scores)


class WordLikelihood(Likelihood):
    """The sum of the scores of a text's words. Code k stands for `names[k - 1]`, cyclically."""

    def __init__(self, column: int, names: tuple[str, ...], scores: Array) -> None:
        self.column, self.names, self.scores = column, ("", *names), np.ascontiguousarray(scores)

    @abstractmethod
    def bags(self, batch: Batch) -> Sparse: ...

    def add(self, batch: Batch, total: Array) -> None:
        add_product(self.bags(batch), self.scores, total)

    def attribute(self, batch: Batch, evidence: Array) -> None:
        total = by_class(len(batch), evidence.shape[2])
        self.add(batch, total)
        evidence[:, self.column] += total

    def words(self, row: Batch) -> dict[int, dict[str, Array]]:
        bag, names = self.bags(row), self.names
        found: dict[str, Array] = {}
        for code, amount in zip(bag.columns.tolist(), bag.values, strict=True):
            if word := names[code % len(names)]:
                found[word] = found.get(word, 0) + amount * self.scores[code]
        return {self.column: found}

    @cached_property
    def _readable(self) -> Array:
        return np.array(
            [own if is_word(own := readable(name)) else "" for name in self.names], object
        )

    def strongest_words(
        self, batch: Batch, column: int, favoured: Array, other: Array
    ) -> Array | None:
        if column != self.column:
            return None
        bags = self.bags(batch)
        row = np.arange(len(batch)).repeat(np.diff(bags.starts))
        codes, values = (
            own[bags.starts[0] : bags.starts[-1]] for own in (bags.columns, bags.values)
        )
        odds = self.scores[codes, favoured[row]].clip(-1e300) - self.scores[codes, other[row]].clip(
            -1e300
        )
        pairs, pair = np.unique(
            row * len(self.names) + codes % len(self.names), return_inverse=True
        )
        sums, (row, code) = np.bincount(pair, values * odds), np.divmod(pairs, len(self.names))
        order = np.flatnonzero((sums > 0) & (self._readable[code] != ""))
        order, words = order[sums[order].argsort(kind="stable")], np.full(len(batch), "", object)
        words[row[order]] = self._readable[code[order]]  # The last one written is the strongest.
        return words


class TextLikelihood(WordLikelihood):
    def __init__(self, column: int, vocabulary: Vocabulary, scores: Array) -> None:
        super().__init__(column, vocabulary.words, scores)
        self.vocabulary = vocabulary

    def bags(self, batch: Batch) -> Sparse:
        return self.vocabulary.bags(batch.coded(self.column))
