"""The one tree format, which the forest and the boosted trees share: leaves, gaps and evidence.

A node is three numbers: its variable, its first child, and a mask whose bit k sends code k to the
second child. Children are counted from their tree's root, and a leaf has the child 0.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesrule.base.kernel import inner, kernel
from bayesrule.base.threads import each_block
from bayesrule.base.types import Array
from bayesrule.base.value import require
from bayesrule.models.ensemble.base_learner import BaseLearner
from bayesrule.models.ensemble.discretizer import MOST_CODES, OTHER

_STACK = 64
_FAINT = 0.0048
"""The share of a row below which a path through one tree is not followed further."""


class Trees(BaseLearner, frozen=True):
    """nodes: those of all the trees. starts: where each tree begins, and where the last ends."""

    nodes: Array
    starts: Array

    @property
    def count(self) -> int:
        return len(self.starts) - 1

    def check_nodes(self, variables: int) -> None:
        lengths = np.diff(self.starts)
        require(self.nodes.dtype == np.int64 and self.nodes.shape == (self.starts[-1], 3), "Trees")
        require(self.starts[0] == 0 and lengths.min() > 0, "The trees")
        (variable, child, _), own = self.nodes.T, np.arange(len(self.nodes)) - self._first
        require(((variable >= 0) & (variable < variables)).all(), "Trees and columns")
        require(
            ((child == 0) | ((child > own) & (child + 1 < lengths.repeat(lengths)))).all(), "Nodes"
        )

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

    def leaves(self, codes: Array, roots: Array | None = None) -> Array:
        """Rows x trees: each row's leaf in every tree, or in those whose `roots` it is given."""
        leaves = np.empty((len(codes), self.count if roots is None else len(roots)), np.int32)

        def work(part: slice) -> None:
            own = self.starts[:-1, None] if roots is None else np.ascontiguousarray(roots[:, part])
            descend(as_bytes(codes[part]), own, self.links, self.leaf_of, leaves[part])

        each_block(work, len(codes), 2048)
        return leaves

    def node_sums(self, by_leaf: Array) -> Array:
        """For every node, the sum of the rows of `by_leaf` that lie under it."""
        return _node_sums(self.links, self.leaf_of, np.ascontiguousarray(by_leaf))


@dataclass(frozen=True, eq=False)
class NodeValues:
    """Some trees, with each node's weight, and its values by class: the mean of its leaves'."""

    trees: Trees
    weight: Array
    values: Array

    def marginal(self, codes: Array, unknown: Array) -> Array:
        """Rows x classes: the sum over the trees, with the `unknown` codes summed out."""
        links, starts = self.trees.links, self.trees.starts
        return _descend_fractionally(
            as_bytes(codes), unknown, links, starts, self.weight, self.values
        )

    def contributions(self, codes: Array) -> Array:
        """Saabas's method: rows x variables x classes, the changes in value at the splits."""
        return _path_contributions(
            as_bytes(codes), self.trees.links, self.trees.starts, self.values
        )


def as_bytes(codes: Array) -> Array:
    """Codes as the trees read them: one byte each, with the rare levels pooled."""
    if codes.dtype == np.uint8:
        return codes
    return np.where(codes < MOST_CODES, codes, OTHER).astype(np.uint8)


@inner
def _step(links: Array, node: np.uint64, codes: Array, row: np.uint32) -> np.uint64:
    link = links[node, 0]
    code = np.uint64(codes[row, link & np.uint64(0xFFFFFFFF)])
    return np.uint64((link >> np.uint64(32)) + (links[node, 1] >> code & np.uint64(1)))


@kernel
def descend(codes: Array, roots: Array, links: Array, leaf_of: Array, leaves: Array) -> None:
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
def _node_sums(links: Array, leaf_of: Array, counts: Array) -> Array:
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
def _path_contributions(codes: Array, links: Array, starts: Array, values: Array) -> Array:
    moves = np.zeros((*codes.shape, values.shape[1]))
    for i in range(len(codes)):
        for tree in range(len(starts) - 1):
            node = np.uint64(starts[tree])
            while links[node, 1]:
                child = _step(links, node, codes, np.uint32(i))
                variable = links[node, 0] & np.uint64(0xFFFFFFFF)
                for c in range(values.shape[1]):
                    moves[i, variable, c] += values[child, c] - values[node, c]
                node = child
    return moves


@kernel
def _descend_fractionally(
    codes: Array, unknown: Array, links: Array, starts: Array, node_weight: Array, values: Array
) -> Array:
    """As in C4.5, an unknown cell goes down both branches, by their weights."""
    sums = np.zeros((len(codes), values.shape[1]))
    pending, fractions = np.empty(_STACK, np.uint64), np.empty(_STACK)
    for i in range(len(codes)):
        for tree in range(len(starts) - 1):
            pending[0], fractions[0], count = starts[tree], 1.0, 1
            while count:
                count -= 1
                node, fraction = pending[count], fractions[count]
                while links[node, 1] and not unknown[i, links[node, 0] & np.uint64(0xFFFFFFFF)]:
                    node = _step(links, node, codes, np.uint32(i))
                # A path too faint to matter ends at its node, whose values are its leaves' mean.
                if not links[node, 1] or fraction < _FAINT or count + 2 > _STACK:
                    for c in range(values.shape[1]):
                        sums[i, c] += fraction * values[node, c]
                    continue
                first = np.int64(links[node, 0] >> np.uint64(32))
                for child in (first, first + 1):
                    share = (node_weight[child] + 1e-9) / (node_weight[node] + 2e-9)
                    pending[count], fractions[count], count = child, fraction * share, count + 1
    return sums
