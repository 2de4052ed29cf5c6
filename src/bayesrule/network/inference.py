"""Exact inference for a table of cases: plan once, check the memory, then eliminate."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from bayesrule.base.errors import InputError
from bayesrule.base.limits import TABLE_CELLS
from bayesrule.base.threads import each_block, thread_count
from bayesrule.base.types import Array
from bayesrule.decision.bayes import log
from bayesrule.network.elimination import Plan, Tables, compiled, eliminate
from bayesrule.network.nodes import Node
from bayesrule.network.plan import ancestry, elimination_order, moral_graph

UNOBSERVED = -1

_FIRST_ROOM = 2**12  # Cells. Most cases fit, and the others learn how many they need.
_SHARED_ROOM = 2**25  # Cells that all threads together may use. A larger case runs alone.
_BLOCK_CELLS = 2**15
_BRIEF_CELLS = 2000


class Engine:
    """Answers queries about `nodes`, given `descent`, an order with parents first.

    A `brief` engine serves a process that asks little and ends. It leaves small jobs to the
    interpreter, which finishes them before Numba would have loaded.
    """

    def __init__(self, nodes: Sequence[Node], descent: Sequence[int], brief: bool = False) -> None:
        self.nodes, self.descent, self.brief = nodes, descent, brief
        self.sizes = [len(node.states) for node in nodes]
        self.tables = _flatten(nodes)
        self._plans = lru_cache(maxsize=256)(self._plan)

    def blank(self, rows: int) -> Array:
        """Cases with nothing observed. Cases are variables x rows, each a state's position."""
        return np.full((len(self.nodes), rows), UNOBSERVED, np.int32)

    def log_joint(self, target: int, cases: Array) -> Array:
        """ln P(target, evidence), rows x states."""
        cases = np.ascontiguousarray(cases)
        count = cases.shape[1]
        out, needs = np.empty((count, self.sizes[target])), np.zeros(count)
        if not count:
            return out
        seen = cases >= 0
        plan = self._plans(target, seen.any(axis=1).tobytes(), seen.all(axis=1).tobytes())

        def run(rows: Array, room: int, block: int, interpret: bool = False) -> None:
            job = eliminate if interpret else compiled()
            each_block(
                lambda part: job(self.tables, plan, cases, rows[part], room, out, needs),
                len(rows),
                max(block, 1),
            )

        small = self.brief and count * len(plan.involved) <= _BRIEF_CELLS
        run(np.arange(count), _FIRST_ROOM, max(_BLOCK_CELLS // len(plan.involved), 256), small)
        if (room := needs.max()) <= _FIRST_ROOM:
            return out
        if room > TABLE_CELLS and count == 1:
            raise InputError(
                f"An exact answer for {self.nodes[target].name!r} needs at least "
                f"{room * 8 / 1e9:.3g} GB of tables ({room:.3g} cells), and the limit is "
                f"{TABLE_CELLS * 8 / 1e9:g} GB. Observe more variables, or use fewer arcs."
            )
        # The order that suits all cases may be a poor one for a few, so those get their own.
        for row in (
            np.argsort(-needs)[: np.count_nonzero(needs > _SHARED_ROOM)] if count > 1 else ()
        ):
            out[row], needs[row] = self.log_joint(target, cases[:, [row]])[0], 0
        if len(large := np.flatnonzero(needs > _FIRST_ROOM)):
            room = int(needs.max())
            first, alike = _distinct(cases[:, large])
            run(large[first], room, 4 if room * thread_count() <= _SHARED_ROOM else count)
            out[large] = out[large[first[alike]]]
        return out

    def _plan(self, target: int, ever: bytes, always: bytes) -> Plan:
        """The plan for cases in which, by variable, some or all have an observation."""
        involved = ancestry(self.nodes, [target, *(v for v, seen in enumerate(ever) if seen)])
        graph = moral_graph(self.nodes, involved, [v for v in involved if not always[v]])
        order, axes = elimination_order(graph, self.sizes, target)
        bucket = [len(order)] * len(self.nodes)
        for position, variable in enumerate(order):
            bucket[variable] = position
        ascent = [variable for variable in reversed(self.descent) if variable in involved]
        return Plan(target, _integers(ascent), _integers(order), _integers(bucket), axes)


def _flatten(nodes: Sequence[Node]) -> Tables:
    """Rows are scaled to sum to exactly 1, so that leaving out a barren variable is exact."""
    tables = [node.table / node.table.sum(axis=-1, keepdims=True) for node in nodes]
    values = np.concatenate([table.ravel() for table in tables])
    starts = np.cumsum([0, *(table.size for table in tables[:-1])])
    return Tables(
        sizes=_integers([len(node.states) for node in nodes]),
        first=np.cumsum([0, *(table.ndim for table in tables)]),
        members=_integers([v for child, node in enumerate(nodes) for v in (*node.parents, child)]),
        strides=_integers([step // table.itemsize for table in tables for step in table.strides]),
        starts=starts,
        floors=np.minimum.reduceat(np.where(values > 0, values, 1), starts),
        values=np.concatenate([values, log(values)]),
    )


def _distinct(cases: Array) -> tuple[Array, Array]:
    """The first row of each distinct case, and for every row which of those it is."""
    rows = np.ascontiguousarray(cases.T)
    packed = rows.view(f"V{rows[0].nbytes}").ravel()
    _, first, alike = np.unique(packed, return_index=True, return_inverse=True)
    return first, alike


def _integers(values: Sequence[int]) -> Array:
    return np.array(values, np.int64)
