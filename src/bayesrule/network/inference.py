"""Exact inference for a table of cases: plan once, check the memory, then eliminate."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import compress

import numpy as np

from bayesrule.base.errors import InputError
from bayesrule.base.limits import TABLE_CELLS
from bayesrule.base.threads import each_block, thread_count
from bayesrule.base.types import Array
from bayesrule.network.elimination import Plan, compiled, eliminate
from bayesrule.network.nodes import Node
from bayesrule.network.packing import integers, pack, possible_states
from bayesrule.network.plan import ancestry, elimination_order, linked, moral_graph

UNOBSERVED = -1
_NEVER = -2

_FIRST_ROOM = 2**14  # Cells. Most cases fit, and the others learn how many they need.
_SHARED_ROOM = 2**25  # Cells that all threads together may use. A larger case runs alone.
_BLOCK_ROWS = 512
_BRIEF_TABLES = 2000  # Over all rows.
_HASTY_VARIABLES = 1000


class Engine:
    """Answers queries about `nodes`, given `descent`, an order with parents first.

    A `brief` engine serves a process that asks little and ends. It leaves small jobs to the
    interpreter, which finishes them before Numba would have loaded.
    """

    def __init__(self, nodes: Sequence[Node], descent: Sequence[int], brief: bool = False) -> None:
        self.nodes, self.brief = nodes, brief
        self._possible = possible = possible_states(nodes, descent)
        self._tables = pack(nodes, possible)
        # For a variable that lost states: where each state is now, and last where a gap is.
        self._moved = {
            variable: np.append(np.where(kept, kept.cumsum() - 1, _NEVER), UNOBSERVED)
            for variable, kept in enumerate(possible)
            if not kept.all()
        }
        self._families = [(*node.parents, child) for child, node in enumerate(nodes)]
        self._children: list[list[int]] = [[] for _ in nodes]
        for child, node in enumerate(nodes):
            for parent in node.parents:
                self._children[parent].append(child)
        self._has_zero = [not node.table.all() for node in nodes]
        self._depth = {variable: depth for depth, variable in enumerate(descent)}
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
        out, needs = np.empty((count, self._tables.sizes[target])), np.zeros(count)
        if not count:
            return out
        seen = cases >= 0
        ever, always = (seen, seen) if count == 1 else (seen.any(axis=1), seen.all(axis=1))
        query = target, ever.tobytes(), always.tobytes(), relative

        def run(plan: Plan, rows: Array, room: int, block: int) -> None:
            small = room == _FIRST_ROOM and count * len(plan.involved) <= _BRIEF_TABLES
            job = eliminate if small and self.brief else compiled()
            each_block(
                lambda part: job(self._tables, plan, cases, rows[part], room, out, needs),
                len(rows),
                block,
            )

        # One small case is answered sooner in a poor order than a good order is found.
        hasty = count == 1 and len(self.nodes) <= _HASTY_VARIABLES
        for haste in (True, False) if hasty else (False,):
            run(plan := self._plans(*query, haste), np.arange(count), _FIRST_ROOM, _BLOCK_ROWS)
            if (room := needs.max()) <= _FIRST_ROOM:
                return out
        if count == 1:
            self._require_room(target, room)
            run(plan, np.arange(1), int(room), 1)
            return out
        # The order that suits the table may be a poor one for a few cases. Those get their own.
        for row in np.argsort(-needs)[: np.count_nonzero(needs > _SHARED_ROOM)]:
            out[row], needs[row] = self._solve(target, cases[:, [row]].copy(), relative)[0], 0
        if len(large := np.flatnonzero(needs > _FIRST_ROOM)):
            room = int(needs.max())
            first, alike = _distinct(cases[:, large])
            run(plan, large[first], room, 4 if room * thread_count() <= _SHARED_ROOM else count)
            out[large] = out[large[first[alike]]]
        return out

    def _plan(self, target: int, ever: bytes, always: bytes, relative: bool, haste: bool) -> Plan:
        """The plan for cases in which, by variable, some or all have an observation."""
        observed = list(compress(range(len(ever)), ever))
        involved = ancestry(self._families, [target, *observed])
        if relative:  # Evidence apart from the target matters only if it could be impossible.
            seeds = [target, *(variable for variable in observed if self._has_zero[variable])]
            involved = linked(self._families, self._children, involved, always, seeds)
        ascent = sorted(involved, key=self._depth.__getitem__, reverse=True)
        hidden = [variable for variable in ascent if not always[variable]]
        if haste:
            order, axes = [variable for variable in hidden if variable != target], len(hidden) ** 2
        else:
            graph = moral_graph(self._families, involved, hidden)
            order, axes = elimination_order(graph, self._tables.sizes.tolist(), target)
        bucket = [len(order)] * len(self.nodes)
        for position, variable in enumerate(order):
            bucket[variable] = position
        return Plan(target, integers(ascent), integers(order), integers(bucket), axes)

    def _require_room(self, target: int, cells: float) -> None:
        if cells > TABLE_CELLS:
            raise InputError(
                f"An exact answer for {self.nodes[target].name!r} needs about "
                f"{cells * 8 / 1e9:.3g} GB of tables ({cells:.3g} cells), and the limit is "
                f"{TABLE_CELLS * 8 / 1e9:g} GB. Observe more variables, or use fewer arcs."
            )


def _distinct(cases: Array) -> tuple[Array, Array]:
    """The first row of each distinct case, and for every row which of those it is."""
    rows = np.ascontiguousarray(cases.T)
    packed = rows.view(f"V{rows[0].nbytes}").ravel()
    _, first, alike = np.unique(packed, return_index=True, return_inverse=True)
    return first, alike
