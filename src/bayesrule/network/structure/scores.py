"""The score of a variable given a set of parents, counted on columns that are stored sparsely.

The score is a log posterior. Each table has one of two Dirichlet priors with equal chance: BDeu of
sample size 1, which suits rows near certainty, or K2, which suits mild effects. Each arc has
prior odds of 1 to the number of variables, so that chance arcs do not multiply with the columns.

Each column lists only the rows that are not in its commonest state, which is its state 0. The
counts of that state follow by subtraction, so trying one more parent takes a part of one pass.
"""

import math
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from bayesrule.base.kernel import inner, kernel
from bayesrule.base.types import Array

MOST_CELLS = 2**16
"""No parent is tried that would give a table more cells than this."""

_EMPTY = 1e-6  # A count below this is the rounding of a subtraction.


class Columns(NamedTuple):
    """Column v has the `states` at the `rows` from `first[v]` to `first[v + 1]`."""

    sizes: Array
    first: Array
    rows: Array
    states: Array
    weights: Array
    arc_cost: float

    @classmethod
    def of(cls, cases: Array, weights: Array, variables: int) -> Self:
        """From variables x rows with no gaps. Equal rows become one, of their total weight."""
        keys = np.zeros(len(weights), np.uint64)
        for column in cases:  # A polynomial hash, modulo 2**64.
            keys = (keys ^ keys >> np.uint64(29)) * np.uint64(0x9E3779B97F4A7C15) + column.astype(
                np.uint64
            )
        _, distinct, alike = np.unique(keys, return_index=True, return_inverse=True)
        sizes, rows, states = [], [], []
        for column in cases:
            own = column.take(distinct)
            counts = np.bincount(own)
            rank = np.argsort(-counts, kind="stable").argsort().astype(np.uint32).take(own)
            rows.append(np.flatnonzero(rank).astype(np.uint32))
            states.append(rank.take(rows[-1]))
            sizes.append(np.count_nonzero(counts))
        first = np.cumsum([0, *map(len, rows)])
        entries = np.concatenate(rows), np.concatenate(states)
        return cls(
            np.array(sizes), first, *entries, np.bincount(alike, weights), math.log(variables)
        )

    def originals(self) -> Array:
        """For each column, the first that is the same but for the names of its states."""
        seen: dict[tuple[bytes, bytes], int] = {}
        parts = (slice(*ends) for ends in pairwise(self.first))
        keys = ((self.rows[part].tobytes(), self.states[part].tobytes()) for part in parts)
        return np.array([seen.setdefault(key, v) for v, key in enumerate(keys)])


@kernel
def family_scores(columns: Columns, child: int, parents: Array, extras: Array) -> Array:
    """The score of `child` given `parents` and each one of `extras`, in which -1 adds none."""
    sizes, weights = columns.sizes, columns.weights
    cell_of, cells = np.zeros(len(weights), np.uint32), 1
    for k in range(-1, len(parents)):
        member = child if k < 0 else parents[k]
        rows, states = _entries(columns, member)
        for entry in range(len(rows)):
            cell_of[rows[entry]] += states[entry] * np.uint32(cells)
        cells *= sizes[member]
    totals = np.zeros(cells)
    for row in range(len(weights)):
        totals[cell_of[row]] += weights[row]
    totals = _without_empty_rows(totals, sizes[child], cell_of)
    scores, used = np.full(len(extras), -np.inf), len(totals)
    for k, extra in enumerate(extras):
        if extra < 0:
            scores[k] = _table_score(totals, sizes[child], cells)
        elif cells * sizes[extra] <= MOST_CELLS:
            counts, wider = np.zeros(used * sizes[extra]), cells * sizes[extra]
            rows, states = _entries(columns, extra)
            for entry in range(len(rows)):
                row = rows[entry]
                counts[states[entry] * np.uint32(used) + cell_of[row]] += weights[row]
            for cell in range(used):
                counts[cell] = totals[cell]
                for state in range(1, sizes[extra]):
                    counts[cell] -= counts[state * used + cell]
            scores[k] = _table_score(counts, sizes[child], wider) - columns.arc_cost
    scores -= len(parents) * columns.arc_cost
    return scores


@inner
def _without_empty_rows(totals: Array, size: int, cell_of: Array) -> Array:
    """Drop the parents' states that never occur, if they are most, and renumber `cell_of`."""
    moved, used = np.empty(len(totals), np.uint32), 0
    kept = np.empty(len(totals))
    for start in range(0, len(totals), size):
        total = 0.0
        for state in range(size):
            moved[start + state], kept[used + state] = used + state, totals[start + state]
            total += totals[start + state]
        used += size if total else 0
    if 2 * used > len(totals):
        return totals
    for row in range(len(cell_of)):
        cell_of[row] = moved[cell_of[row]]
    return kept[:used]


@inner
def _entries(columns: Columns, variable: int) -> tuple[Array, Array]:
    start, stop = columns.first[variable], columns.first[variable + 1]
    return columns.rows[start:stop], columns.states[start:stop]


@inner
def _table_score(counts: Array, size: int, cells: int) -> float:
    """ln P(the child's column | its parents'), but for a constant.

    `counts` is rows x `size`, and may lack empty rows of the whole table, which has `cells`.
    """
    score = -math.inf
    for pseudo_count in 1 / cells, 1.0:  # BDeu and K2.
        cell, row = math.lgamma(pseudo_count), math.lgamma(pseudo_count * size)
        own = 0.0
        for start in range(0, len(counts), size):
            total = 0.0
            for count in counts[start : start + size]:
                if count > _EMPTY:
                    total += count
                    own += math.lgamma(count + pseudo_count) - cell
            if total:
                own -= math.lgamma(total + pseudo_count * size) - row
        score = np.logaddexp(score, own)
    return score
