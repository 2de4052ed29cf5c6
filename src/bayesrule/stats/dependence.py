"""Conditional mutual information, and the Chow-Liu tree."""

import numpy as np

from bayesrule.base.kernel import inner, kernel
from bayesrule.base.types import Array


@kernel
def information(table: Array) -> tuple[float, float]:
    """n I(a; b | c) in nats, from counts a x b x c, and its degrees of freedom."""
    total, freedom = 0.0, 0.0
    rows, columns = np.empty(table.shape[0]), np.empty(table.shape[1])
    for c in range(table.shape[2]):
        rows[:], columns[:], whole = 0, 0, 0.0
        for a in range(len(rows)):
            for b in range(len(columns)):
                n = table[a, b, c]
                if n > 0:
                    rows[a], columns[b], whole = rows[a] + n, columns[b] + n, whole + n
                    total += n * np.log(n)
        if whole > 0:
            (row_sum, row_count), (column_sum, column_count) = _n_log_n(rows), _n_log_n(columns)
            total += whole * np.log(whole) - row_sum - column_sum
            freedom += (row_count - 1) * (column_count - 1)
    return total, freedom


@inner
def _n_log_n(counts: Array) -> tuple[float, int]:
    total, used = 0.0, 0
    for n in counts:
        if n > 0:
            total, used = total + n * np.log(n), used + 1
    return total, used


def spanning_tree(strength: Array) -> list[tuple[int, int]]:
    """The (parent, child) edges of the heaviest tree, by Prim's method from variable 0.

    Parents come before their children. With mutual information this is Chow and Liu's tree.
    """
    strength = np.maximum(strength, strength.T).round(7)  # So that rounding breaks no tie.
    outside = np.arange(len(strength)) > 0
    best, parent = strength[0].copy(), np.zeros(len(strength), int)
    edges = []
    for _ in range(len(strength) - 1):
        child = int(np.where(outside, best, -np.inf).argmax())
        edges.append((int(parent[child]), child))
        outside[child] = False
        parent[strength[child] > best] = child
        best = np.maximum(best, strength[child])
    return edges
