"""Learning the tables of a given structure from cases, by m-estimates."""

import operator
from collections.abc import Iterable, Sequence
from functools import reduce

import numpy as np

from bayesrule.base.errors import InputError
from bayesrule.base.names import listing
from bayesrule.base.types import Array
from bayesrule.decision.priors import amount
from bayesrule.network.graph import Node
from bayesrule.stats.tables import Tables, m_estimate


def learn(nodes: Sequence[Node], parts: Iterable[Array], m: float | None) -> dict[str, Array]:
    """A table for each node, from the cases in which it and all of its parents are observed."""
    strength = None if m is None else amount(m, "m")
    levels = tuple(tuple(node.states) for node in nodes)
    families = tuple(node.family for node in nodes)

    def count(cases: Array) -> Tables:
        rows = cases.shape[1]
        return Tables.count(
            levels, families, cases.T + 1, np.zeros(rows, np.int32), np.ones(rows), classes=1
        )

    counted = reduce(operator.add, map(count, parts))
    tables, unseen = {}, []
    for child, node in enumerate(nodes):
        counts = counted[child][(slice(1, None),) * node.table.ndim][..., 0]
        total, size = counts.sum(axis=-1, keepdims=True), len(node.states)
        tables[node.name] = m_estimate(counts, total, size if m is None else strength, 1 / size)
        if not total.any():
            unseen.append(node.name)
    if unseen:
        raise InputError(
            f"There is nothing to learn {listing(unseen)} from. Each variable needs a row "
            "in which it and all of its parents have a value."
        )
    return tables
