"""Learning the tables of a given structure from cases, by m-estimates and, for gaps, EM."""

import operator
from collections.abc import Iterable, Sequence
from functools import reduce

import numpy as np

from bayesrule.base import sizes
from bayesrule.base.errors import InputError
from bayesrule.base.names import listing
from bayesrule.base.types import Array
from bayesrule.decision.priors import amount
from bayesrule.network.graph import Graph, Node
from bayesrule.network.inference import Engine
from bayesrule.stats.tables import Levels, Tables, m_estimate

_MOST_ROUNDS = 300
_MOST_VISITS = 100_000_000
"""Cells of the cases and of the tables that EM visits, over all its rounds."""
_SETTLED = 1e-5
"""EM ends when no expected count moves by this share of all cases."""
_LEAST_PROBABILITY = 1e-100


class Incomplete:
    """A bounded sample of the cases that have gaps, weighted to stand for all of them."""

    def __init__(self, variables: int) -> None:
        self.cases, self.weights = np.empty((variables, 0), np.int32), np.empty(0)
        self._share, self._random = 1.0, np.random.default_rng(0)

    def add(self, cases: Array, weights: Array) -> None:
        taken = (cases < 0).any(axis=0) & (self._random.random(len(weights)) < self._share)
        self.cases = np.hstack([self.cases, cases[:, taken]])
        self.weights = np.append(self.weights, weights[taken] / self._share)
        while len(self.weights) > sizes.SAMPLE_ROWS:
            kept = self._random.random(len(self.weights)) < 0.5
            self.cases, self.weights = self.cases[:, kept], 2 * self.weights[kept]
            self._share /= 2


def fit_tables(nodes: Sequence[Node], parts: Iterable[Array], m: float | None) -> dict[str, Array]:
    levels, families = tuple(tuple(node.states) for node in nodes), [node.family for node in nodes]
    incomplete = Incomplete(len(nodes))

    def count(cases: Array) -> Tables:
        if len(cases) > len(nodes):
            raise InputError("Tables are learned from states, and not from soft evidence.")
        incomplete.add(cases, weights := np.ones(cases.shape[1]))
        return count_families(levels, cases, families, weights)

    counted = reduce(operator.add, map(count, parts))
    return estimate([node.name for node in nodes], counted, incomplete, m)


def count_families(
    levels: Levels, cases: Array, families: Sequence[tuple[int, ...]], weights: Array
) -> Tables:
    one_class = np.zeros(len(weights), np.int32)
    return Tables.count(levels, tuple(families), cases.T + 1, one_class, weights, classes=1)


def estimate(
    names: Sequence[str], counted: Tables, incomplete: Incomplete, m: float | None
) -> dict[str, Array]:
    """A table for each variable. Rows with a gap in its family count by their posteriors.

    Leaving those rows out would be wrong wherever other cells tell which rows have gaps.
    """
    strength = None if m is None else amount(m, "m")
    whole = [
        counted[child][(slice(1, None),) * len(family)][..., 0]
        for child, family in enumerate(counted.scopes)
    ]
    if unseen := [name for name, counts in zip(names, whole, strict=True) if not counts.any()]:
        raise InputError(
            f"There is nothing to learn {listing(unseen)} from. Each variable needs a row "
            "in which it and all of its parents have a value."
        )
    tables = _m_estimates(names, whole, strength)
    if not incomplete.cases.size:
        return tables
    states, parents = dict(zip(names, counted.levels, strict=True)), parents_of(names, counted)
    rounds = _MOST_VISITS // (incomplete.cases.size + counted.counts.size)
    counts, settled = whole, _SETTLED * counted[0].sum()
    for _ in range(np.clip(rounds, 10, _MOST_ROUNDS)):
        positive = {name: table.clip(_LEAST_PROBABILITY) for name, table in tables.items()}
        engine = Engine(Graph(states, parents, positive))
        expected = engine.expected_counts(incomplete.cases, incomplete.weights)
        counts, earlier = [*map(np.add, whole, expected)], counts
        tables = _m_estimates(names, counts, strength)
        if max(np.abs(a - b).max() for a, b in zip(counts, earlier, strict=True)) < settled:
            break
    return tables


def parents_of(names: Sequence[str], counted: Tables) -> dict[str, list[str]]:
    return {names[family[-1]]: [names[v] for v in family[:-1]] for family in counted.scopes}


def _m_estimates(names: Sequence[str], counts: list[Array], m: float | None) -> dict[str, Array]:
    tables = {}
    for name, own in zip(names, counts, strict=True):
        total, size = own.sum(axis=-1, keepdims=True), own.shape[-1]
        tables[name] = m_estimate(own, total, size if m is None else m, 1 / size)
    return tables
