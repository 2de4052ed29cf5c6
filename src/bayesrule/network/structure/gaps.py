"""Arcs from a table with gaps, by stochastic structural EM (after Friedman, 1998).

The gaps are drawn from the network so far, and the search runs again on the filled table. Drawn
cells echo the arcs that drew them, so an arc stays only if rows with no gap in its family want it.
"""

import numpy as np

from bayesrule.base import sizes
from bayesrule.base.types import Array
from bayesrule.network.structure.scores import Columns, family_scores
from bayesrule.network.structure.search import Constraints, search

_ROUNDS = 4
_SWEEPS = 10


def search_with_gaps(cases: Array, weights: Array, constraints: Constraints) -> list[Array]:
    """The parents of each variable. `cases` is variables x rows, negative at a gap."""
    if cases.min() >= 0:
        return search(Columns.of(cases, weights, len(cases)), constraints)
    # A row that stands for many cases is split, so that its gaps get many draws.
    copies = np.ceil(weights / max(1, weights.sum() / sizes.SAMPLE_ROWS)).astype(int)
    cases, weights = cases.repeat(copies, axis=1), (weights / copies).repeat(copies)
    gaps, filled = [np.flatnonzero(column < 0) for column in cases], cases.copy()
    parents: list[Array] = []
    random = np.random.default_rng(0)
    for column, rows in zip(filled, gaps, strict=True):
        column[rows] = random.choice(column[column >= 0], len(rows))
    for _ in range(_ROUNDS):
        for _ in range(_SWEEPS if parents else 0):
            _redraw(filled, gaps, weights, parents, random)
        found = search(Columns.of(filled, weights, len(cases)), constraints)
        parents = [
            _supported(cases, weights, child, above, constraints.required[child])
            for child, above in enumerate(found)
        ]
    return parents


def _redraw(
    filled: Array,
    gaps: list[Array],
    weights: Array,
    parents: list[Array],
    random: np.random.Generator,
) -> None:
    """Estimate the tables from `filled`, and draw each gap again given its Markov blanket."""
    states = filled.max(axis=1) + 1
    families = [[*above, child] for child, above in enumerate(parents)]
    cells, logs = [], []
    for family in families:
        cells.append(np.ravel_multi_index(tuple(filled[family]), states[family]))
        counts = np.bincount(cells[-1], weights, states[family].prod()).reshape(
            -1, states[family[-1]]
        )
        smooth = counts + 1 / counts.shape[1]
        logs.append(np.log(smooth / smooth.sum(axis=1, keepdims=True)).ravel())
    for variable, rows in enumerate(gaps):
        strides = {
            child: states[family[family.index(variable) + 1 :]].prod()
            for child, family in enumerate(families)
            if variable in family
        }
        now = filled[variable, rows]
        best, most = now.copy(), np.full(len(rows), -np.inf)
        for state in range(states[variable] if len(rows) else 0):
            score = random.gumbel(size=len(rows))  # The largest of these sums is a fair draw.
            for child, stride in strides.items():
                score += logs[child][cells[child][rows] + (state - now) * stride]
            best[score > most], most = state, np.maximum(score, most)
        filled[variable, rows] = best
        for child, stride in strides.items():
            cells[child][rows] += (best - now) * stride


def _supported(cases: Array, weights: Array, child: int, parents: Array, required: Array) -> Array:
    """Drop the parent that adds least on the family's complete rows, while any adds nothing."""
    while len(free := np.flatnonzero(~required[parents])):
        family = cases[[*parents, child]]
        complete, own = (family >= 0).all(axis=0), np.arange(len(parents))
        gains = -(family[free] < 0).sum(axis=1, dtype=float)  # With no such row, the emptiest goes.
        if complete.any():
            columns = Columns.of(family[:, complete], weights[complete], len(cases))
            for k, j in enumerate(free):
                both = family_scores(columns, len(own), np.delete(own, j), np.array([j, -1]))
                gains[k] = both[0] - both[1]
        if gains.min() > 0:
            break
        parents = np.delete(parents, free[gains.argmin()])
    return parents
