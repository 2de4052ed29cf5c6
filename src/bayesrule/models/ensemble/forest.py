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
from bayesrule.base.kernel import inner, kernel
from bayesrule.base.threads import blocks, each_block, in_parallel
from bayesrule.base.types import Array
from bayesrule.base.value import ratio, require
from bayesrule.decision.bayes import by_class
from bayesrule.models.ensemble.base_learner import BaseLearner, FittedBaseLearner
from bayesrule.models.ensemble.discretizer import MOST_CODES, OTHER, Discretizer, Encoded
from bayesrule.models.ensemble.screening import Screening
from bayesrule.models.ensemble.tree_growing import grow
from bayesrule.stats import cells
from bayesrule.stats.folds import unit_keys
from bayesrule.stats.summary import Labelled
from bayesrule.stats.sums import Sums
from bayesrule.stats.tables import m_estimate

_TREES = 48
_BAGS = 4
"""Each row is out of the bag of one tree in every so many."""
_LEAVES_PER_CLASS = 256
_ROWS_PER_LEAF = 16
_LEAF_CELLS = 6_000_000
_STACK, _FAINT = 64, 1e-4


def _out_of_bag(keys: Array, trees: int) -> Array:
    """Out-of-bag: (trees / _BAGS) x rows, the trees whose bag left out the group of each row."""
    block = np.arange(trees // _BAGS, dtype=np.uint64)[:, None]
    chosen: Array = _BAGS * block + (splitmix64(keys, BAGGING) >> (2 * block % 64)) % _BAGS
    return chosen.view(np.int64)


class Forest(BaseLearner, frozen=True):
    """nodes: those of all the trees, laid out by `tree_growing`. starts: where each begins.

    out_of_bag_only: whether rows are so many that only out-of-bag trees count them.
    floor: the share of its prior that a class keeps where no leaf holds it.
    pseudo_count: the m of a leaf's m-estimate, whose p is the prior. It can be small.
    linear_scale: brings the term of plain class shares to the scale of a log-likelihood.
    """

    nodes: Array
    starts: Array
    out_of_bag_only: bool
    floor: float = 0.02
    pseudo_count: float = 0.01
    linear_scale: float = 4.0

    @property
    def term_groups(self) -> list[int]:
        return [0, 1]

    def check(self, discretizer: Discretizer) -> None:
        lengths = np.diff(self.starts)
        require(self.nodes.dtype == np.int64 and self.nodes.shape == (self.starts[-1], 3), "Trees")
        require(
            self.starts[0] == 0 and lengths.min() > 0 and len(lengths) % _BAGS == 0, "The trees"
        )
        (variable, child, _), own = self.nodes.T, np.arange(len(self.nodes)) - self._first
        require(((variable >= 0) & (variable < len(discretizer.sizes))).all(), "Trees and columns")
        require(
            ((child == 0) | ((child > own) & (child + 1 < lengths.repeat(lengths)))).all(), "Nodes"
        )
        require(self.floor > 0 < self.pseudo_count, "The pseudo-counts")

    @cached_property
    def _first(self) -> Array:
        return self.starts[:-1].repeat(np.diff(self.starts))

    @cached_property
    def links(self) -> Array:
        """Nodes x (variable and child packed in one word, mask). A leaf leads to itself."""
        variable, child, mask = self.nodes.T
        leaf = child == 0
        target = np.where(leaf, np.arange(len(child)), child + self._first)
        return np.column_stack([target << 32 | variable, np.where(leaf, 0, mask)]).view(np.uint64)

    @cached_property
    def leaf_of(self) -> Array:
        """For each node that is a leaf, its number among the leaves of all the trees."""
        return np.cumsum(self.nodes[:, 1] == 0, dtype=np.int32) - 1

    @cached_property
    def offsets(self) -> Array:
        """Leaves are numbered across the trees, so every tree's table starts at 0."""
        return np.append(np.zeros(len(self.starts) - 1, np.int64), self.leaf_of[-1] + 1)

    def leaves(self, rows: Encoded, out_of_bag_only: bool) -> Array:
        """Each row's leaf in every tree, or in its out-of-bag trees."""
        trees, keys = len(self.starts) - 1, unit_keys(rows.batch)
        leaves = np.empty((len(rows), trees // _BAGS if out_of_bag_only else trees), np.int32)

        def work(part: slice) -> None:
            ids = keys[part]
            roots = (
                self.starts[_out_of_bag(ids, trees)] if out_of_bag_only else self.starts[:-1, None]
            )
            _descend(_as_bytes(rows.codes[part]), roots, self.links, self.leaf_of, leaves[part])

        each_block(work, len(rows), 2048)
        return leaves

    def balance(self, statistic: Sums, factors: Array) -> tuple[Sums, Array]:
        return Sums(statistic.total * factors) if np.ptp(factors) else statistic, factors

    def features(self, rows: Encoded) -> Array:
        return self.leaves(rows, self.out_of_bag_only)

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
        lookup = cells.Lookup(
            self.class_shares(counts, shares) / (len(self.starts) - 1), self.offsets
        )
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
        self.lookup.add(self.forest.leaves(rows, out_of_bag_only=False), means)
        return means

    def _scores(self, means: Array) -> Array:
        logs, plain = self.forest.terms(means, self.shares)
        scores: Array = self.coefficients[0] * logs + self.coefficients[1] * plain
        return scores

    @cached_property
    def _nodes(self) -> tuple[Array, Array]:
        """For every node, its weight and its class shares."""
        forest = self.forest
        counts = _node_counts(forest.links, forest.leaf_of, np.ascontiguousarray(self.counts))
        shares = forest.class_shares(counts, self.shares)
        shares[forest.starts[:-1]] = self.shares  # Out-of-bag counts only come near these.
        return counts.sum(axis=1), shares

    def add(self, rows: Encoded, total: Array) -> None:
        total += self._scores(self._means(rows))

    def add_marginal(self, rows: Encoded, unknown: Array, total: Array) -> None:
        links, starts = self.forest.links, self.forest.starts
        means = _descend_fractionally(_as_bytes(rows.codes), unknown, links, starts, *self._nodes)
        total += self._scores(means)

    def attribute(self, rows: Encoded, evidence: Array) -> None:
        """Saabas's method: each split's column is credited with the change in class shares."""
        links, starts, means = self.forest.links, self.forest.starts, self._means(rows)
        moves = _path_contributions(_as_bytes(rows.codes), links, starts, self._nodes[1])
        moved = means - self.shares
        slope = np.where(np.abs(moved) > 1e-13, ratio(self._scores(means), moved), 0)
        evidence[:, self.columns] += moves * slope[:, None] / (len(starts) - 1)


def _as_bytes(codes: Array) -> Array:
    """Codes as the trees read them: one byte each, with the rare levels pooled."""
    return np.where(codes < MOST_CODES, codes, OTHER).astype(np.uint8)


@inner
def _step(links: Array, node: np.uint64, codes: Array, row: np.uint32) -> np.uint64:
    link = links[node, 0]
    code = np.uint64(codes[row, link & np.uint64(0xFFFFFFFF)])
    return np.uint64((link >> np.uint64(32)) + (links[node, 1] >> code & np.uint64(1)))


@kernel
def _descend(codes: Array, roots: Array, links: Array, leaf_of: Array, leaves: Array) -> None:
    """All rows go down a tree in step, so that none waits for another. Arrivals drop out.

    `roots` is trees x rows, or trees x 1 if all rows start alike.
    """
    at, moving = np.empty(len(codes), np.uint32), np.empty(len(codes), np.uint32)
    ends = np.empty(len(codes), np.uint32)
    for tree in range(len(roots)):
        count = np.uint64(len(codes))
        for i in range(len(codes)):
            at[i], moving[i] = roots[tree, min(i, roots.shape[1] - 1)], i
        while count:
            for _ in range(4):
                for k in range(count):
                    at[k] = _step(links, np.uint64(at[k]), codes, moving[k])
            still = np.uint64(0)
            for k in range(count):
                row, node = moving[k], at[k]
                ends[row], moving[still], at[still] = node, row, node
                still += np.uint64(links[node, 1] != 0)
            count = still
        for i in range(len(codes)):
            leaves[i, tree] = leaf_of[ends[i]]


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


@kernel
def _node_counts(links: Array, leaf_of: Array, counts: Array) -> Array:
    below = np.empty((len(links), counts.shape[1]))
    for node in range(len(links) - 1, -1, -1):
        child = np.int64(links[node, 0] >> np.uint64(32))
        for c in range(counts.shape[1]):
            leaf = child == node
            below[node, c] = (
                counts[leaf_of[node], c] if leaf else below[child, c] + below[child + 1, c]
            )
    return below


@kernel
def _path_contributions(codes: Array, links: Array, starts: Array, probabilities: Array) -> Array:
    moves = np.zeros((*codes.shape, probabilities.shape[1]))
    for i in range(len(codes)):
        for tree in range(len(starts) - 1):
            node = np.uint64(starts[tree])
            while links[node, 1]:
                child = _step(links, node, codes, np.uint32(i))
                variable = links[node, 0] & np.uint64(0xFFFFFFFF)
                for c in range(probabilities.shape[1]):
                    moves[i, variable, c] += probabilities[child, c] - probabilities[node, c]
                node = child
    return moves


@kernel
def _descend_fractionally(
    codes: Array, unknown: Array, links: Array, starts: Array, node_weight: Array, shares: Array
) -> Array:
    """Mean class shares, as in C4.5: an unknown cell goes down both branches, by their weights."""
    means = np.zeros((len(codes), shares.shape[1]))
    pending, fractions = np.empty(_STACK, np.uint64), np.empty(_STACK)
    for i in range(len(codes)):
        for tree in range(len(starts) - 1):
            pending[0], fractions[0], count = starts[tree], 1 / (len(starts) - 1), 1
            while count:
                count -= 1
                node, fraction = pending[count], fractions[count]
                while links[node, 1] and not unknown[i, links[node, 0] & np.uint64(0xFFFFFFFF)]:
                    node = _step(links, node, codes, np.uint32(i))
                # A path too faint to matter ends at its node, whose shares are its leaves' mean.
                if not links[node, 1] or fraction < _FAINT or count + 2 > _STACK:
                    for c in range(shares.shape[1]):
                        means[i, c] += fraction * shares[node, c]
                    continue
                first = np.int64(links[node, 0] >> np.uint64(32))
                for child in (first, first + 1):
                    share = (node_weight[child] + 1e-9) / (node_weight[node] + 2e-9)
                    pending[count], fractions[count], count = child, fraction * share, count + 1
    return means


def plan_forest(screening: Screening, rows: int) -> Forest:
    """`rows` is how many the sample stands for."""
    truth, weights, classes = screening.sample.targets
    codes = np.empty((len(screening.ranked), len(truth)), np.uint8)
    for part in blocks(len(truth), 2**16 // len(codes) + 64):
        codes[:, part] = _as_bytes(screening.rows.codes[part]).T[screening.ranked]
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
