"""Terms from counts in the cells of many random partitions, for columns that act together.

Each partition is a tree grown on part of the sample, and its leaves count all the rows. A row's
class shares are the mean over the trees. For held-out scores, only the trees that were grown
without the row take part, and its own count is left out of their leaves.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesrule.base import sizes
from bayesrule.base.chance import BAGGING, SAMPLING, scramble, uniform
from bayesrule.base.kernel import inner, kernel
from bayesrule.base.threads import blocks, each_block, in_parallel
from bayesrule.base.types import Array
from bayesrule.base.value import ratio, require
from bayesrule.decision.bayes import by_class
from bayesrule.models.ensemble.coding import MOST_CODES, OTHER, Coding, Rows
from bayesrule.models.ensemble.growth import grow
from bayesrule.models.ensemble.survey import Survey
from bayesrule.models.ensemble.terms import Terms, Weighed
from bayesrule.stats import cells
from bayesrule.stats.summary import Labelled
from bayesrule.stats.sums import Sums

_TREES = 48
_TURN = 4
"""Of every so many trees, one is grown without a given row."""
_FLOOR = 0.02
"""The share of its prior that a class keeps where no leaf holds it."""
_IMAGINED = 0.01
"""The m of a leaf's m-estimate, whose p is the prior. The mean over trees does the smoothing."""
_LEAVES_PER_CLASS = 256
_ROWS_PER_LEAF = 16
_LEAF_CELLS = 6_000_000


def _sparing(ids: Array, trees: int) -> Array:
    """Turns x rows: of each turn of trees, the one that is grown without the row."""
    turn = np.arange(trees // _TURN, dtype=np.uint64)[:, None]
    chosen: Array = _TURN * turn + (scramble(ids, BAGGING) >> (2 * turn % 64)) % _TURN
    return chosen.view(np.int64)


class Forest(Terms, tag="forest", frozen=True):
    """nodes: those of all the trees, as `growth` lays them out. starts: where each tree begins.

    thin: whether rows are so many that each is counted only by the trees grown without it.
    """

    nodes: Array
    starts: Array
    thin: bool

    @property
    def families(self) -> list[int]:
        return [0, 1]

    def check(self, coding: Coding) -> None:
        sizes = np.diff(self.starts)
        require(self.nodes.dtype == np.int64 and self.nodes.shape == (self.starts[-1], 3), "Trees")
        require(self.starts[0] == 0 and sizes.min() > 0 and len(sizes) % _TURN == 0, "The trees")
        (variable, child, _), own = self.nodes.T, np.arange(len(self.nodes)) - self._first
        require(((variable >= 0) & (variable < len(coding.sizes))).all(), "Trees and columns")
        require(((child == 0) | ((child > own) & (child + 1 < sizes.repeat(sizes)))).all(), "Nodes")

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

    def leaves(self, rows: Rows, thin: bool) -> Array:
        """Each row's leaf in every tree, or if `thin` in the trees grown without it."""
        trees = len(self.starts) - 1
        leaves = np.empty((len(rows), trees // _TURN if thin else trees), np.int32)

        def work(part: slice) -> None:
            ids = rows.batch.ids[part]
            roots = self.starts[_sparing(ids, trees)] if thin else self.starts[:-1, None]
            _descend(_small(rows.codes[part]), roots, self.links, self.leaf_of, leaves[part])

        each_block(work, len(rows), 2048)
        return leaves

    def read(self, rows: Rows) -> Array:
        return self.leaves(rows, self.thin)

    def summarize(self, read: Array, rows: Labelled) -> Sums:
        counts = cells.empty(self.offsets, len(rows.labels))
        cells.count(read, self.offsets, rows.truth, rows.weights, counts)
        return Sums(counts)

    def leave_out(
        self, statistic: Sums, weight: Array, read: Array, rows: Labelled, out: Array
    ) -> None:
        counts, shares = np.ascontiguousarray(statistic.total), weight / weight.sum()
        if not self.thin:
            read = np.take_along_axis(
                read, _sparing(rows.batch.ids, read.shape[1]).T.copy(), axis=1
            )
        means = _left_out(read, counts, counts.sum(axis=1), shares, rows.truth, rows.weights)
        out[:] = _link(means, shares).transpose(0, 2, 1)

    def weigh(self, statistic: Sums, weight: Array, weights: Array, coding: Coding) -> Weighed:
        counts, shares = statistic.total, weight / weight.sum()
        require(len(counts) == self.offsets[-1], "Trees and counts")
        chances = (counts + _IMAGINED * shares) / (counts.sum(axis=1, keepdims=True) + _IMAGINED)
        lookup = cells.Lookup(chances / (len(self.starts) - 1), self.offsets)
        return _Weighed(self, lookup, counts, shares, weights, coding.columns)


def _link(means: Array, shares: Array) -> Array:
    """The two terms: the log of the mean class shares, and the shares. Both are 0 at the prior."""
    floor = _FLOOR * shares + (shares == 0)  # A class with no rows here gets no evidence.
    return np.array([np.log((means + floor) / (shares + floor)), 4 * (means - shares)])


@dataclass(frozen=True, eq=False)
class _Weighed(Weighed):
    forest: Forest
    lookup: cells.Lookup
    counts: Array
    shares: Array
    weights: Array
    columns: Array

    def _scores(self, rows: Rows) -> tuple[Array, Array]:
        means = by_class(len(rows), len(self.shares))
        self.lookup.add(self.forest.leaves(rows, thin=False), means)
        logs, plain = _link(means, self.shares)
        return means, self.weights[0] * logs + self.weights[1] * plain

    def add(self, rows: Rows, total: Array) -> None:
        total += self._scores(rows)[1]

    def share(self, rows: Rows, evidence: Array) -> None:
        """Each split moves the class shares, and its column is credited with that move."""
        forest, (means, scores) = self.forest, self._scores(rows)
        counts = _node_counts(forest.links, forest.leaf_of, np.ascontiguousarray(self.counts))
        chances = (counts + _IMAGINED * self.shares) / (
            counts.sum(axis=1, keepdims=True) + _IMAGINED
        )
        chances[forest.starts[:-1]] = self.shares  # A thin tree has nearly these at its root.
        moves = _moves(_small(rows.codes), forest.links, forest.starts, chances) / (
            len(forest.starts) - 1
        )
        moved = means - self.shares
        slope = np.where(np.abs(moved) > 1e-13, ratio(scores, moved), 0)
        evidence[:, self.columns] += moves * slope[:, None]


def _small(codes: Array) -> Array:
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
def _left_out(
    leaves: Array, counts: Array, sizes: Array, shares: Array, truth: Array, weights: Array
) -> Array:
    means = np.zeros((len(leaves), len(shares)))
    for i in range(len(leaves)):
        for leaf in leaves[i]:
            part = 1 / ((sizes[leaf] - weights[i] + _IMAGINED) * leaves.shape[1])
            means[i, truth[i]] -= weights[i] * part
            for c in range(len(shares)):
                means[i, c] += (counts[leaf, c] + _IMAGINED * shares[c]) * part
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
def _moves(codes: Array, links: Array, starts: Array, chances: Array) -> Array:
    moves = np.zeros((*codes.shape, chances.shape[1]))
    for i in range(len(codes)):
        for tree in range(len(starts) - 1):
            node = np.uint64(starts[tree])
            while links[node, 1]:
                child = _step(links, node, codes, np.uint32(i))
                variable = links[node, 0] & np.uint64(0xFFFFFFFF)
                for c in range(chances.shape[1]):
                    moves[i, variable, c] += chances[child, c] - chances[node, c]
                node = child
    return moves


def plan_forest(survey: Survey, rows: int) -> Forest:
    """`rows` is how many the sample stands for."""
    truth, weights, classes = survey.sample.by_class
    codes = np.empty((len(survey.ranked), len(truth)), np.uint8)
    for part in blocks(len(truth), 2**16 // len(codes) + 64):
        codes[:, part] = _small(survey.rows.codes[part]).T[survey.ranked]
    ordered = survey.ranked < len(survey.coding.numeric)
    tries = int(np.ceil(len(codes) ** 0.5))
    leaves = max(min(_LEAVES_PER_CLASS * classes, _LEAF_CELLS // (_TREES * classes), len(truth)), 2)
    sparing, seeds = _sparing(survey.sample.batch.ids, _TREES), scramble(np.arange(_TREES), BAGGING)
    # A tree needs only so many rows. It takes more of the rare classes' than of the others'.
    wanted = _ROWS_PER_LEAF * leaves / len(truth) / (1 - 1 / _TURN)
    chance = wanted * np.maximum(len(truth) / classes / np.bincount(truth), 1)[truth]
    start, labels = uniform(survey.sample.batch.ids, SAMPLING), truth.astype(np.uint16)

    def one(tree: int) -> Array:
        turn = start + tree / _TREES
        taken = (sparing[tree // _TURN] != tree) & (turn - np.floor(turn) < chance)
        own = np.flatnonzero(taken).astype(np.uint32)
        return grow(codes, ordered, labels, weights, classes, own, tries, leaves, seeds[[tree]])

    runs = in_parallel(lambda part: [one(t) for t in range(_TREES)[part]], blocks(_TREES, 6))
    trees = [tree for run in runs for tree in run]
    nodes = np.concatenate(trees)
    nodes[:, 0] = survey.ranked[nodes[:, 0]]
    return Forest(nodes, cells.offsets_of(map(len, trees)), thin=rows >= sizes.OUT_OF_BAG_ROWS)
