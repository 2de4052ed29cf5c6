"""Which variables a query involves, and the order in which to sum them out.

A variable's family is its parents and itself: the axes of its table.
"""

import heapq
import math
from collections.abc import Collection, Iterable, Sequence

_MOST_NEIGHBOURS = 24
"""With more neighbours than this a table is too large to make, so its fill is not worked out."""


def ancestral_set(families: Sequence[Sequence[int]], variables: Iterable[int]) -> set[int]:
    """`variables` and their ancestors. The tables of all other variables sum to 1."""
    found = set(variables)
    waiting = list(found)
    while waiting:
        for parent in families[waiting.pop()]:
            if parent not in found:
                found.add(parent)
                waiting.append(parent)
    return found


def connected_tables(
    families: Sequence[Sequence[int]],
    children: Sequence[Sequence[int]],
    involved: Collection[int],
    observed: Sequence[int],
    seeds: Iterable[int],
) -> set[int]:
    """The `involved` tables that a chain of unobserved variables joins to a table of `seeds`."""
    found, crossed = set(seeds), set()
    waiting = list(found)
    while waiting:
        for member in families[waiting.pop()]:
            if not (observed[member] or member in crossed):
                crossed.add(member)
                new = [v for v in (member, *children[member]) if v in involved and v not in found]
                found.update(new)
                waiting += new
    return found


def moral_graph(
    families: Sequence[Sequence[int]], involved: Iterable[int], hidden: Collection[int]
) -> dict[int, set[int]]:
    """For each hidden variable, the others that share a table with it."""
    graph: dict[int, set[int]] = {variable: set() for variable in hidden}
    for child in involved:
        family = [member for member in families[child] if member in graph]
        for member in family:
            graph[member].update(family)
    for variable, neighbours in graph.items():
        neighbours.discard(variable)
    return graph


def elimination_order(
    graph: dict[int, set[int]], sizes: Sequence[int], target: int
) -> tuple[list[int], int]:
    """Every variable but `target` by weighted min-fill, and how many axes their sums have in all.

    Summing a variable out joins its neighbours. Each step takes the variable whose new edges
    weigh least, an edge weighing the product of the sizes of its ends. `graph` is used up.
    """
    size = sizes.__getitem__

    def score(variable: int) -> tuple[float, int, int]:
        around = graph[variable]
        if len(around) > _MOST_NEIGHBOURS:
            return math.inf, len(around), variable
        fill = 0
        for one in around:
            if len(apart := around - graph[one]) > 1:  # `one` is always apart from itself.
                fill += sizes[one] * (sum(map(size, apart)) - sizes[one])
        return fill, math.prod(map(size, around)), variable

    scores = {variable: score(variable) for variable in graph if variable != target}
    queue = sorted(scores.values())
    order, axes = [], 0
    while scores:
        fill, _, variable = best = heapq.heappop(queue)
        if scores.get(variable) != best:
            continue
        del scores[variable]
        around = graph.pop(variable)
        order.append(variable)
        axes += len(around)
        for one in around:
            if fill:
                graph[one] |= around - {one}
            graph[one].discard(variable)
        changed = set(around)
        if 0 < fill < math.inf:  # A new edge also lowers the fill of whatever touches both ends.
            near = {v for one in around if len(graph[one]) <= _MOST_NEIGHBOURS for v in graph[one]}
            changed.update(other for other in near if len(graph[other] & around) > 1)
        for one in changed:
            if one != target:
                scores[one] = score(one)
                heapq.heappush(queue, scores[one])
    return order, axes
