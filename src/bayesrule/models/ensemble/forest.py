"""A random forest, for columns that act together.

Each tree is grown on a bag of the sample, and its leaves then count all the rows. A row's class
shares are the mean over the trees. Held-out scores are out-of-bag: only the trees whose bag left
the row out take part, and its own count is taken from their leaves.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesrule.base import sizes
from bayesrule.base.chance import BAGGING, SAMPLING, splitmix64, uniform
from bayesrule.base.kernel import kernel
from bayesrule.base.threads import blocks, in_parallel
from bayesrule.base.types import Array
from bayesrule.base.value import ratio, require
from bayesrule.decision.bayes import by_class
from bayesrule.models.ensemble.base_learner import FittedBaseLearner
from bayesrule.models.ensemble.discretizer import Discretizer, Encoded
from bayesrule.models.ensemble.screening import Screening
from bayesrule.models.ensemble.tree_growing import grow
from bayesrule.models.ensemble.trees import NodeValues, Trees, as_bytes
from bayesrule.stats import cells
from bayesrule.stats.folds import unit_keys
from bayesrule.stats.summary import Labelled
from bayesrule.stats.sums import Sums
from bayesrule.stats.tables import m_estimate

_TREES = 48
_BAGS = 4
"""Each row is out of the bag of one tree in every so many."""
_LEAVES_PER_CLASS = 256
_ROWS_PER_LEAF = 8
_LEAF_CELLS = 6_000_000


def _out_of_bag(keys: Array, trees: int) -> Array:
    """Out-of-bag: (trees / _BAGS) x rows, the trees whose bag left out the group of each row."""
    block = np.arange(trees // _BAGS, dtype=np.uint64)[:, None]
    chosen: Array = _BAGS * block + (splitmix64(keys, BAGGING) >> (2 * block % 64)) % _BAGS
    return chosen.view(np.int64)


class Forest(Trees, frozen=True):
    """out_of_bag_only: whether rows are so many that only out-of-bag trees count them.

    floor: the share of its prior that a class keeps where no leaf holds it.
    pseudo_count: the m of a leaf's m-estimate, whose p is the prior. It can be small.
    linear_scale: brings the term of plain class shares to the scale of a log-likelihood.
    """

    out_of_bag_only: bool
    floor: float = 0.02
    pseudo_count: float = 0.01
    linear_scale: float = 4.0

    @property
    def term_groups(self) -> list[int]:
        return [0, 1]

    def check(self, discretizer: Discretizer) -> None:
        self.check_nodes(len(discretizer.sizes))
        require(self.count % _BAGS == 0, "The trees")
        require(self.floor > 0 < self.pseudo_count, "The pseudo-counts")

    def balance(self, statistic: Sums, factors: Array) -> tuple[Sums, Array]:
        return Sums(statistic.total * factors) if np.ptp(factors) else statistic, factors

    def features(self, rows: Encoded) -> Array:
        if not self.out_of_bag_only:
            return self.leaves(rows.codes)
        return self.leaves(rows.codes, self.starts[_out_of_bag(unit_keys(rows.batch), self.count)])

    def summarize(self, features: Array, rows: Labelled) -> Sums:
        counts = cells.empty(self.offsets, len(rows.labels))
        cells.count(features, self.offsets, rows.truth, rows.weights, counts)
        return Sums(counts)

    def held_out_terms(
        self, statistic: Sums, class_weight: Array, features: Array, rows: Labelled, out: Array
    ) -> None:
        counts, shares = np.ascontiguousarray(statistic.total), class_weight / class_weight.sum()
        if not self.out_of_bag_only:
            features = np.take_along_axis(
                features, _out_of_bag(unit_keys(rows.batch), features.shape[1]).T.copy(), axis=1
            )
        pseudo_counts = self.pseudo_count * shares
        means = _leave_one_out(
            features, counts, counts.sum(axis=1), pseudo_counts, *rows.targets[:2]
        )
        out[:] = self.terms(means, shares).transpose(0, 2, 1)

    def estimate(
        self, statistic: Sums, class_weight: Array, coefficients: Array, discretizer: Discretizer
    ) -> FittedBaseLearner:
        counts, shares = statistic.total, class_weight / class_weight.sum()
        require(len(counts) == self.offsets[-1], "Trees and counts")
        lookup = cells.Lookup(self.class_shares(counts, shares) / self.count, self.offsets)
        return _FittedForest(self, lookup, counts, shares, coefficients, discretizer.columns)

    def class_shares(self, counts: Array, prior: Array) -> Array:
        """The m-estimate in each node, from counts that are nodes x classes."""
        return m_estimate(counts, counts.sum(axis=1, keepdims=True), self.pseudo_count, prior)

    def terms(self, means: Array, prior: Array) -> Array:
        """The log of the mean class shares, and the shares themselves. Both are 0 at the prior."""
        floor = self.floor * prior + (prior == 0)  # A class with no rows here gets no evidence.
        logs = np.log((means + floor) / (prior + floor))
        return np.array([logs, self.linear_scale * (means - prior)])


@dataclass(frozen=True, eq=False)
class _FittedForest(FittedBaseLearner):
    forest: Forest
    lookup: cells.Lookup
    counts: Array
    shares: Array
    coefficients: Array
    columns: Array

    def _means(self, rows: Encoded) -> Array:
        means = by_class(len(rows), len(self.shares))
        self.lookup.add(self.forest.leaves(rows.codes), means)
        return means

    def _scores(self, means: Array) -> Array:
        logs, plain = self.forest.terms(means, self.shares)
        scores: Array = self.coefficients[0] * logs + self.coefficients[1] * plain
        return scores

    @cached_property
    def _nodes(self) -> NodeValues:
        """A node's values are its class shares, as that tree's part of the mean."""
        forest, counts = self.forest, self.forest.node_sums(self.counts)
        shares = forest.class_shares(counts, self.shares)
        shares[forest.starts[:-1]] = self.shares  # Out-of-bag counts only come near these.
        return NodeValues(forest, counts.sum(axis=1), shares / forest.count)

    def add(self, rows: Encoded, total: Array) -> None:
        total += self._scores(self._means(rows))

    def add_marginal(self, rows: Encoded, unknown: Array, total: Array) -> None:
        total += self._scores(self._nodes.marginal(rows.codes, unknown))

    def attribute(self, rows: Encoded, evidence: Array) -> None:
        """A class's score is divided as the change in its share is."""
        moves = self._nodes.contributions(rows.codes)
        moved = moves.sum(axis=1)
        scores = self._scores((self.shares + moved).clip(0))
        slope = np.where(np.abs(moved) > 1e-13, ratio(scores, moved), 0)
        evidence[:, self.columns] += moves * slope[:, None]


@kernel
def _leave_one_out(
    leaves: Array, counts: Array, totals: Array, pseudo_counts: Array, truth: Array, weights: Array
) -> Array:
    means = np.zeros((len(leaves), len(pseudo_counts)))
    m = pseudo_counts.sum()
    for i in range(len(leaves)):
        for leaf in leaves[i]:
            part = 1 / ((totals[leaf] - weights[i] + m) * leaves.shape[1])
            means[i, truth[i]] -= weights[i] * part
            for c in range(len(pseudo_counts)):
                means[i, c] += (counts[leaf, c] + pseudo_counts[c]) * part
    return means


def plan_forest(screening: Screening, rows: int) -> Forest:
    """`rows` is how many the sample stands for."""
    truth, weights, classes = screening.sample.targets
    codes = np.empty((len(screening.ranked), len(truth)), np.uint8)
    for part in blocks(len(truth), 2**16 // len(codes) + 64):
        codes[:, part] = as_bytes(screening.rows.codes[part]).T[screening.ranked]
    ordered = screening.ranked < len(screening.discretizer.numeric)
    candidates = int(np.ceil(len(codes) ** 0.5))
    leaves = max(min(_LEAVES_PER_CLASS * classes, _LEAF_CELLS // (_TREES * classes), len(truth)), 2)
    out_of_bag = _out_of_bag(unit_keys(screening.sample.batch), _TREES)
    seeds = splitmix64(np.arange(_TREES), BAGGING)
    # A tree needs only so many rows. It takes more of the rare classes' than of the others'.
    wanted = _ROWS_PER_LEAF * leaves / len(truth) / (1 - 1 / _BAGS)
    probability = wanted * np.maximum(len(truth) / classes / np.bincount(truth), 1)[truth]
    start, labels = uniform(screening.sample.batch.ids, SAMPLING), truth.astype(np.uint16)

    def one(tree: int) -> Array:
        offset = start + tree / _TREES
        taken = (out_of_bag[tree // _BAGS] != tree) & (offset - np.floor(offset) < probability)
        own = np.flatnonzero(taken).astype(np.uint32)
        return grow(
            codes, ordered, labels, weights, classes, own, candidates, leaves, seeds[[tree]]
        )

    runs = in_parallel(lambda part: [one(t) for t in range(_TREES)[part]], blocks(_TREES, 6))
    trees = [tree for run in runs for tree in run]
    nodes = np.concatenate(trees)
    nodes[:, 0] = screening.ranked[nodes[:, 0]]
    return Forest(
        nodes, cells.offsets_of(map(len, trees)), out_of_bag_only=rows >= sizes.OUT_OF_BAG_ROWS
    )
