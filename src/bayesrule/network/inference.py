"""Exact inference for a table of cases: plan once, check the memory, then eliminate."""

from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import compress

import numpy as np

from bayesrule.base.errors import InputError
from bayesrule.base.limits import TABLE_CELLS
from bayesrule.base.threads import each_block, thread_count
from bayesrule.base.types import Array
from bayesrule.decision.bayes import log
from bayesrule.network.elimination import PackedTables, QueryPlan, compiled, eliminate
from bayesrule.network.graph import Graph, Node
from bayesrule.network.plan import ancestral_set, connected_tables, elimination_order, moral_graph

UNOBSERVED = -1
_NEVER = -2
_integers = partial(np.array, dtype=np.int64)

_FIRST_CAPACITY = 2**14  # Cells. Most cases fit, and the others learn how many they need.
_SHARED_CAPACITY = 2**25  # Cells for all threads together. A larger case runs alone.
_BLOCK_ROWS = 512
_INTERPRETED_TABLES = 2000  # Over all rows.
_UNPLANNED_VARIABLES = 1000


class Engine:
    """Variable elimination on one graph.

    With `interpret`, small jobs run in the interpreter, which finishes them before Numba would
    have loaded. That suits a process that asks little and ends.
    """

    def __init__(self, graph: Graph, interpret: bool = False) -> None:
        self.graph, self.interpret = graph, interpret
        self.nodes = nodes = graph.nodes
        # A state is possible if some possible states of the parents can lead to it.
        self._possible = possible = [np.ones(len(node.states), bool) for node in nodes]
        for variable in graph.order:
            table = _restricted(nodes[variable], possible)
            possible[variable] = table.reshape(-1, table.shape[-1]).max(axis=0) > 0
        self._tables = _pack(nodes, possible)
        # For a variable that lost states: where each state is now, and last where a gap is.
        self._moved = {
            variable: np.append(np.where(kept, kept.cumsum() - 1, _NEVER), UNOBSERVED)
            for variable, kept in enumerate(possible)
            if not kept.all()
        }
        self._families = [node.family for node in nodes]
        self._children: list[list[int]] = [[] for _ in nodes]
        for child, node in enumerate(nodes):
            for parent in node.parents:
                self._children[parent].append(child)
        self._has_zero = [not node.table.all() for node in nodes]
        self._depth = {variable: depth for depth, variable in enumerate(graph.order)}
        self._plans = lru_cache(maxsize=256)(self._plan)

    def blank(self, rows: int) -> Array:
        """Cases with nothing observed. Cases are variables x rows, each a state's position."""
        return np.full((len(self.nodes), rows), UNOBSERVED, np.int32)

    def log_joint(self, target: int, cases: Array, relative: bool = False) -> Array:
        """ln P(target, evidence), rows x states. If `relative`, a row may be off by a constant."""
        if not self._moved:
            return self._solve(target, np.ascontiguousarray(cases), relative)
        cases = cases.copy()
        for variable, positions in self._moved.items():
            cases[variable] = positions[cases[variable]]
        out = np.full((cases.shape[1], len(self.nodes[target].states)), -np.inf)
        out[:, self._possible[target]] = self._solve(target, cases, relative)
        out[(cases == _NEVER).any(axis=0)] = -np.inf
        return out

    def _solve(self, target: int, cases: Array, relative: bool) -> Array:
        count = cases.shape[1]
        out, required = np.empty((count, self._tables.sizes[target])), np.zeros(count)
        if not count:
            return out
        seen = cases >= 0
        ever, always = (seen, seen) if count == 1 else (seen.any(axis=1), seen.all(axis=1))
        query = target, ever.tobytes(), always.tobytes(), relative

        def run(plan: QueryPlan, rows: Array, capacity: int, block: int) -> None:
            few = self.interpret and count * len(plan.involved) <= _INTERPRETED_TABLES
            job = eliminate if few and capacity == _FIRST_CAPACITY else compiled()
            solve = partial(job, self._tables, plan, cases)
            each_block(lambda part: solve(rows[part], capacity, out, required), len(rows), block)

        # One small case is answered in topological order sooner than a min-fill order is found.
        small = count == 1 and len(self.nodes) <= _UNPLANNED_VARIABLES
        for min_fill in (False, True) if small else (True,):
            plan = self._plans(*query, min_fill)
            run(plan, np.arange(count), _FIRST_CAPACITY, _BLOCK_ROWS)
            if (capacity := required.max()) <= _FIRST_CAPACITY:
                return out
        if count == 1:
            if capacity > TABLE_CELLS:
                raise InputError(
                    f"An exact answer for {self.nodes[target].name!r} needs about "
                    f"{capacity * 8 / 1e9:.3g} GB of tables ({capacity:.3g} cells), and the limit "
                    f"is {TABLE_CELLS * 8 / 1e9:g} GB. Observe more variables, or use fewer arcs."
                )
            run(plan, np.arange(1), int(capacity), 1)
            return out
        # The order that suits the table may be a poor one for a few cases. Those get their own.
        for row in np.argsort(-required)[: np.count_nonzero(required > _SHARED_CAPACITY)]:
            out[row], required[row] = self._solve(target, cases[:, [row]].copy(), relative)[0], 0
        if len(large := np.flatnonzero(required > _FIRST_CAPACITY)):
            capacity = int(required.max())
            first, alike = _distinct(cases[:, large])
            shared = capacity * thread_count() <= _SHARED_CAPACITY
            run(plan, large[first], capacity, 4 if shared else count)
            out[large] = out[large[first[alike]]]
        return out

    def _plan(
        self, target: int, ever: bytes, always: bytes, relative: bool, min_fill: bool
    ) -> QueryPlan:
        """The plan for cases in which, by variable, some or all have an observation."""
        observed = list(compress(range(len(ever)), ever))
        involved = ancestral_set(self._families, [target, *observed])
        if relative:  # Evidence apart from the target matters only if it could be impossible.
            seeds = [target, *(variable for variable in observed if self._has_zero[variable])]
            involved = connected_tables(self._families, self._children, involved, always, seeds)
        upward = sorted(involved, key=self._depth.__getitem__, reverse=True)
        hidden = [variable for variable in upward if not always[variable]]
        if not min_fill:
            order, axes = [variable for variable in hidden if variable != target], len(hidden) ** 2
        else:
            graph = moral_graph(self._families, involved, hidden)
            order, axes = elimination_order(graph, self._tables.sizes.tolist(), target)
        bucket = [len(order)] * len(self.nodes)
        for position, variable in enumerate(order):
            bucket[variable] = position
        return QueryPlan(target, _integers(upward), _integers(order), _integers(bucket), axes)


def _pack(nodes: Sequence[Node], possible: Sequence[Array]) -> PackedTables:
    """Rows are scaled to sum to exactly 1, so that leaving out a barren variable is exact."""
    tables = [_restricted(node, possible) for node in nodes]
    values = np.concatenate([(t / t.sum(axis=-1, keepdims=True)).ravel() for t in tables])
    starts = np.cumsum([0, *(table.size for table in tables[:-1])])
    return PackedTables(
        sizes=_integers([table.shape[-1] for table in tables]),
        first=np.cumsum([0, *(table.ndim for table in tables)]),
        members=_integers([member for node in nodes for member in node.family]),
        strides=_integers([step // table.itemsize for table in tables for step in table.strides]),
        starts=starts,
        minima=np.minimum.reduceat(np.where(values > 0, values, 1), starts),
        values=np.concatenate([values, log(values)]),
    )


def _restricted(node: Node, possible: Sequence[Array]) -> Array:
    """A node's table without the states that can never occur."""
    return node.table[np.ix_(*(possible[member] for member in node.family))].copy()


def _distinct(cases: Array) -> tuple[Array, Array]:
    """The first row of each distinct case, and for every row which of those it is."""
    rows = np.ascontiguousarray(cases.T)
    packed = rows.view(f"V{rows[0].nbytes}").ravel()
    _, first, alike = np.unique(packed, return_index=True, return_inverse=True)
    return first, alike
