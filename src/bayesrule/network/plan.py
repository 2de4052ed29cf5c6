"""Which variables a query involves, and the order in which to sum them out.

The functions are plain Python, which `compiled` hands to Numba when it is first called.
"""

import heapq
import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from bayesrule.base.types import Array
from bayesrule.network.factors import PackedTables

_MOST_NEIGHBOURS = 24
"""With more neighbours than this a table is too large to make, so its fill is not worked out."""

_WITNESS_TRIES = 32


def make_plan(
    tables: PackedTables, target: int, wanted: Array, always: Array, seeds: Array
) -> tuple[Array, Array, Array, int]:
    """Return the `involved`, `order`, `bucket` and `axes` of a `QueryPlan`.

    The three arrays are flags by variable. The tables that matter are those of the `wanted`
    variables and their ancestors, since all others sum to 1. Of those, only the ones that a chain
    of variables, not `always` observed, joins to a table of the `seeds` are kept.
    """
    count = len(tables.sizes)
    kept, root = wanted.copy(), np.arange(count)
    for variable in tables.upward:
        for member in _family(tables, variable) if kept[variable] else tables.members[:0]:
            kept[member] = True
            if not always[member]:
                root[_root(root, variable)] = _root(root, member)
    seeded = np.zeros(count, np.bool_)
    for variable in range(count):
        seeded[_root(root, variable)] |= seeds[variable]
    involved = [v for v in tables.upward if kept[v] and seeded[_root(root, v)]]

    neighbours = [involved[:0] for _ in range(count)]
    edges = {-count}  # Each pair as one number. The first, which is no pair, gives Numba a type.
    for variable in involved:
        _join([v for v in _family(tables, variable) if not always[v]], neighbours, edges)
    hidden = [v for v in involved if not always[v] and v != target]
    order, axes = _min_fill(hidden, neighbours, edges, tables.sizes)
    bucket = np.full(count, len(order), np.int64)
    for position, variable in enumerate(order):
        bucket[variable] = position
    return np.array(involved, np.int64), order, bucket, axes


def _family(tables: PackedTables, variable: int) -> Array:
    return tables.members[tables.first[variable] : tables.first[variable + 1]]


def _root(root: Array, variable: int) -> int:
    """Find, in a union-find forest with path halving."""
    while root[variable] != variable:
        root[variable] = root[root[variable]]
        variable = root[variable]
    return variable


def _min_fill(
    hidden: list[int], neighbours: list[list[int]], edges: set[int], sizes: Array
) -> tuple[Array, int]:
    """Order `hidden` by weighted min-fill, and count the axes that their sums have in all.

    Summing a variable out joins its neighbours. Each step takes the variable whose new edges
    weigh least, an edge weighing the product of the sizes of its ends.
    """
    count = len(sizes)
    fills, cells = np.zeros(count), np.zeros(count)
    waiting, scored_at = np.zeros(count, np.bool_), np.full(count, -1)
    order, axes = np.empty(len(hidden), np.int64), 0
    queue = [(0.0, 0.0, variable) for variable in hidden[:0]]
    changed = hidden
    for variable in hidden:
        waiting[variable] = True
    for step in range(len(order)):
        for one in changed:
            if waiting[one] and scored_at[one] < step:
                scored_at[one] = step
                fills[one], cells[one] = _cost(neighbours[one], edges, sizes)
                heapq.heappush(queue, (fills[one], cells[one], one))
        while True:
            fill, size, variable = heapq.heappop(queue)
            if waiting[variable] and fill == fills[variable] and size == cells[variable]:
                break
        around = neighbours[variable]
        order[step], waiting[variable] = variable, False
        axes += len(around)
        for one in around:
            neighbours[one].remove(variable)
        changed = around[:]
        if fill:  # A new edge also lowers the fill of whatever touches both of its ends.
            for one in _join(around, neighbours, edges):
                if len(neighbours[one]) <= _MOST_NEIGHBOURS:
                    changed.extend(neighbours[one])
    return order, axes


def _join(variables: list[int], neighbours: list[list[int]], edges: set[int]) -> list[int]:
    """Join every pair of `variables`, and return one end of each edge that is new."""
    ends = variables[:0]
    for one in variables:
        for other in variables:
            if one < other and one * len(neighbours) + other not in edges:
                edges.add(one * len(neighbours) + other)
                neighbours[one].append(other)
                neighbours[other].append(one)
                ends.append(one)
    return ends


def _cost(around: list[int], edges: set[int], sizes: Array) -> tuple[float, float]:
    """The weight of the edges that `around` lacks, and the cells of a table over it."""
    if len(around) > _MOST_NEIGHBOURS:
        return math.inf, float(len(around))
    fill, cells = 0.0, 1.0
    for one in around:
        cells *= sizes[one]
        for other in around:
            if one < other and one * len(sizes) + other not in edges:
                fill += sizes[one] * sizes[other]
    return fill, cells


def has_witness(tables: PackedTables, case: Array) -> bool:
    """Whether a few tries find a whole case of probability above 0 that agrees with `case`.

    Each try goes from parents to children, and gives each gap any state that its row allows.
    A witness proves the evidence possible. Finding none proves nothing.
    """
    world, chance = case.astype(np.int64), 1
    for _ in range(_WITNESS_TRIES):
        for variable in tables.upward[::-1]:
            row = tables.starts[variable]
            for axis in range(tables.first[variable], tables.first[variable + 1] - 1):
                row += world[tables.members[axis]] * tables.strides[axis]
            if case[variable] < 0:
                chance = chance * 48271 % 2147483647  # Lehmer's generator.
                world[variable] = chance % tables.sizes[variable]
                while tables.values[row + world[variable]] == 0:
                    world[variable] = (world[variable] + 1) % tables.sizes[variable]
            elif tables.values[row + world[variable]] == 0:
                break
        else:
            return True
    return False


@cache
def compiled() -> tuple[Callable[..., Any], Callable[..., Any]]:
    """`make_plan` and `has_witness` as kernels."""
    from numba.extending import register_jitable

    from bayesrule.base.kernel import kernel

    for step in _family, _root, _min_fill, _join, _cost:
        register_jitable(step)
    return kernel(make_plan), kernel(has_witness)
