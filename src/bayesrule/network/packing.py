"""A network as the kernel reads it: flat arrays, without the states that can never occur."""

from collections.abc import Sequence

import numpy as np

from bayesrule.base.types import Array
from bayesrule.decision.bayes import log
from bayesrule.network.elimination import Tables
from bayesrule.network.nodes import Node


def possible_states(nodes: Sequence[Node], descent: Sequence[int]) -> list[Array]:
    """For each variable, which states some possible states of its parents can lead to."""
    possible: list[Array] = [np.ones(len(node.states), bool) for node in nodes]
    for variable in descent:
        table = _cut(nodes[variable], variable, possible)
        possible[variable] = table.reshape(-1, table.shape[-1]).max(axis=0) > 0
    return possible


def pack(nodes: Sequence[Node], possible: Sequence[Array]) -> Tables:
    """Rows are scaled to sum to exactly 1, so that leaving out a barren variable is exact."""
    tables = [_cut(node, variable, possible) for variable, node in enumerate(nodes)]
    values = np.concatenate([(t / t.sum(axis=-1, keepdims=True)).ravel() for t in tables])
    starts = np.cumsum([0, *(table.size for table in tables[:-1])])
    return Tables(
        sizes=integers([table.shape[-1] for table in tables]),
        first=np.cumsum([0, *(table.ndim for table in tables)]),
        members=integers([v for child, node in enumerate(nodes) for v in (*node.parents, child)]),
        strides=integers([step // table.itemsize for table in tables for step in table.strides]),
        starts=starts,
        floors=np.minimum.reduceat(np.where(values > 0, values, 1), starts),
        values=np.concatenate([values, log(values)]),
    )


def integers(values: Sequence[int]) -> Array:
    return np.array(values, np.int64)


def _cut(node: Node, variable: int, possible: Sequence[Array]) -> Array:
    return node.table[np.ix_(*(possible[member] for member in (*node.parents, variable)))].copy()
