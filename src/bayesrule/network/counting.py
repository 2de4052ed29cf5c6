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
from bayesrule.stats.tables import Levels, Tables, m_estimate


def fit_tables(nodes: Sequence[Node], parts: Iterable[Array], m: float | None) -> dict[str, Array]:
    levels, families = tuple(tuple(node.states) for node in nodes), [node.family for node in nodes]

    def count(cases: Array) -> Tables:
        if len(cases) > len(nodes):
            raise InputError("Tables are learned from states, and not from soft evidence.")
        return count_families(levels, cases, families, np.ones(cases.shape[1]))

    return estimate([node.name for node in nodes], reduce(operator.add, map(count, parts)), m)


def count_families(
    levels: Levels, cases: Array, families: Sequence[tuple[int, ...]], weights: Array
) -> Tables:
    one_class = np.zeros(len(weights), np.int32)
    return Tables.count(levels, tuple(families), cases.T + 1, one_class, weights, classes=1)


def estimate(names: Sequence[str], counted: Tables, m: float | None) -> dict[str, Array]:
    """A table for each variable, from the cases in which it and all its parents are observed."""
    strength = None if m is None else amount(m, "m")
    tables, unseen = {}, []
    for child, name in enumerate(names):
        counts = counted[child][(slice(1, None),) * len(counted.scopes[child])][..., 0]
        total, size = counts.sum(axis=-1, keepdims=True), counts.shape[-1]
        tables[name] = m_estimate(counts, total, size if m is None else strength, 1 / size)
        if not total.any():
            unseen.append(name)
    if unseen:
        raise InputError(
            f"There is nothing to learn {listing(unseen)} from. Each variable needs a row "
            "in which it and all of its parents have a value."
        )
    return tables
