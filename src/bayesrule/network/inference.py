"""Exact inference for a table of cases: plan once, check the memory, then eliminate.

Cases are variables x rows, each a state's position. If there is soft evidence they are floats, and
below the variables comes a row for each state of each variable: its likelihood, or else 1.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np

from bayesrule.base.errors import InputError
from bayesrule.base.limits import TABLE_CELLS
from bayesrule.base.threads import blocks, each_block, in_parallel, thread_count
from bayesrule.base.types import Array
from bayesrule.decision.bayes import log, log_total, normalise
from bayesrule.network import elimination, plan
from bayesrule.network.elimination import MARGINALS, MOST_PROBABLE, QueryPlan
from bayesrule.network.factors import PackedTables
from bayesrule.network.graph import Graph, Node

UNOBSERVED = -1
_NEVER = -2
_integers = partial(np.array, dtype=np.int64)
_flags = partial(np.frombuffer, dtype=bool)

_FIRST_CAPACITY = 2**14  # Cells. Most cases fit, and the others learn how many they need.
_SHARED_CAPACITY = 2**25  # Cells for all threads together. A larger case runs alone.
_COUNTED_CAPACITY = 2**17
_BLOCK_ROWS = 512
_NOTHING = np.empty(0)
_INTERPRETED_TABLES = 2000  # Over all rows.


class TooLarge(InputError):
    """A case whose working tables would pass the limit."""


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
        self._tables = _pack(graph, possible)
        # For a variable that lost states: where each state is now, and last where a gap is.
        self._moved = {
            variable: np.append(np.where(kept, kept.cumsum() - 1, _NEVER), UNOBSERVED)
            for variable, kept in enumerate(possible)
            if not kept.all()
        }
        self._kept = np.concatenate(possible)
        self._has_zero = np.array([not node.table.all() for node in nodes])
        self._plans = lru_cache(maxsize=256)(self._plan)

    def blank(self, rows: int) -> Array:
        """Cases with nothing observed."""
        return np.full((len(self.nodes), rows), UNOBSERVED, np.int32)

    def informed(self, cases: Array) -> Array:
        """Variables x rows: where there is evidence, hard or soft."""
        hard, soft = cases[: len(self.nodes)] >= 0, cases[len(self.nodes) :] != 1
        return hard | np.logical_or.reduceat(soft, self.graph.offsets[:-1]) if len(soft) else hard

    def revealed(self, cases: Array, shown: Array) -> Array:
        """The cases with only the evidence that is `shown`, which is variables x rows."""
        hard = np.where(shown, cases[: len(shown)], UNOBSERVED)
        if len(cases) == len(shown):
            return hard
        by_state = shown.repeat(np.diff(self.graph.offsets), axis=0)
        return np.vstack([hard, np.where(by_state, cases[len(shown) :], 1)])

    def log_joint(self, target: int, cases: Array, relative: bool = False) -> Array:
        """ln P(target, evidence), rows x states. If `relative`, a row may be off by a constant."""
        states, likelihoods, log_scale = self._split(cases)
        out = np.full((len(log_scale), len(self.nodes[target].states)), -np.inf)
        out[:, self._possible[target]] = self._solve(target, states, likelihoods, relative)
        out += log_scale[:, None]
        return out

    def log_evidence(self, cases: Array) -> Array:
        """ln P(evidence) of each row."""
        return log_total(self.log_joint(self.graph.order[0], cases))

    def marginals(self, cases: Array) -> list[Array]:
        """The posterior of each variable, rows x states. That of an impossible row is all 0."""
        try:
            states, found, possible = self._whole(MARGINALS, cases)
        except TooLarge:  # One variable at a time needs only its ancestors and the evidence's.
            return [normalise(self.log_joint(v, cases, True)) for v in range(len(self.nodes))]
        sizes, offsets = self._tables.sizes, self._tables.offsets
        own = np.arange(offsets[-1], dtype=np.int32) - offsets[:-1].repeat(sizes).astype(np.int32)
        found += own == states.repeat(sizes, axis=0).T  # An observed state is certain.
        found[~possible] = 0
        if self._moved:
            found, kept = np.zeros((len(found), len(self._kept))), found
            found[:, self._kept] = kept
        return np.split(found, self.graph.offsets[1:-1], axis=1)

    def most_probable(self, cases: Array) -> Array:
        """The most probable whole case for each row. An impossible row is all `UNOBSERVED`."""
        states, found, possible = self._whole(MOST_PROBABLE, cases)
        best = np.where(states >= 0, states, found.T.astype(np.int32))
        for variable in self._moved:
            best[variable] = np.flatnonzero(self._possible[variable])[best[variable]]
        return np.where(possible, best, UNOBSERVED)

    def expected_counts(self, cases: Array, weights: Array) -> list[Array]:
        """For each table, the expected counts of the rows that have a gap in its family.

        The tables must have no zero. A row whose gaps would take too long to sum adds nothing.
        """
        tables, no_likelihoods = self._tables, np.empty((cases.shape[1], 0))
        chosen = self._plan_for(MARGINALS, cases, no_likelihoods, relative=False)

        def count(part: slice) -> Array:
            rows, counts = np.arange(len(weights[part])), np.zeros(len(tables.values) // 2)
            out, own = np.zeros((len(rows), 1 + tables.offsets[-1])), cases[:, part].copy()
            rest = _COUNTED_CAPACITY, out, np.zeros(len(rows)), weights[part], counts
            elimination.compiled()(tables, chosen, own, no_likelihoods, rows, *rest)
            return counts

        total = np.sum([*in_parallel(count, blocks(len(weights), 8 * _BLOCK_ROWS))], axis=0)
        parts = zip(np.split(total, tables.starts[1:]), self.nodes, strict=True)
        return [counts.reshape(node.table.shape) for counts, node in parts]

    def _whole(self, target: int, cases: Array) -> tuple[Array, Array, Array]:
        """The states as `_split` gives them, the backward pass, and which rows are possible."""
        states, likelihoods, log_scale = self._split(cases)
        out = self._solve(target, states, likelihoods, relative=False)
        return states, out[:, 1:], out[:, 0] + log_scale > -np.inf

    def _split(self, cases: Array) -> tuple[Array, Array, Array]:
        """The kernel's states and likelihoods, and ln of what they leave out of P(evidence)."""
        states = cases[: len(self.nodes)].astype(np.int32, order="C")
        likelihoods, log_scale = np.empty((cases.shape[1], 0)), np.zeros(cases.shape[1])
        if len(cases) > len(states):
            soft = cases[len(states) :][self._kept]
            tops = np.maximum.reduceat(soft, self._tables.offsets[:-1])
            soft /= np.where(tops > 0, tops, 1).repeat(self._tables.sizes, axis=0)
            likelihoods, log_scale = np.ascontiguousarray(soft.T), log(tops).sum(axis=0)
        for variable, positions in self._moved.items():
            states[variable] = positions[states[variable]]
        if self._moved:
            log_scale[(states == _NEVER).any(axis=0)] = -np.inf
        return states, likelihoods, log_scale

    def _solve(self, target: int, cases: Array, likelihoods: Array, relative: bool) -> Array:
        tables, count = self._tables, cases.shape[1]
        widths = {MARGINALS: 1 + tables.offsets[-1], MOST_PROBABLE: 1 + len(self.nodes)}
        out = np.zeros((count, widths[target] if target < 0 else tables.sizes[target]))
        required = np.zeros(count)
        if not count:
            return out
        chosen = self._plan_for(target, cases, likelihoods, relative)

        def run(rows: Array, capacity: int, block: int) -> None:
            few = self._interprets(count * len(chosen.involved)) and capacity == _FIRST_CAPACITY
            job = elimination.eliminate if few else elimination.compiled()
            solve = partial(job, tables, chosen, cases, likelihoods)
            rest = capacity, out, required, _NOTHING, _NOTHING
            each_block(lambda part: solve(rows[part], *rest), len(rows), block)

        run(np.arange(count), _FIRST_CAPACITY, _BLOCK_ROWS)
        if (capacity := required.max()) <= _FIRST_CAPACITY:
            return out
        if count == 1:
            if capacity > TABLE_CELLS:
                subject = "the whole case" if target < 0 else repr(self.nodes[target].name)
                raise TooLarge(
                    f"An exact answer for {subject} needs about "
                    f"{capacity * 8 / 1e9:.3g} GB of tables ({capacity:.3g} cells), and the limit "
                    f"is {TABLE_CELLS * 8 / 1e9:g} GB. Observe more variables, or use fewer arcs."
                )
            run(np.arange(1), int(capacity), 1)
            return out
        # The order that suits the table may be a poor one for a few cases. Those get their own.
        for row in np.argsort(-required)[: np.count_nonzero(required > _SHARED_CAPACITY)]:
            alone = cases[:, [row]].copy(), likelihoods[[row]]
            out[row], required[row] = self._solve(target, *alone, relative)[0], 0
        if len(large := np.flatnonzero(required > _FIRST_CAPACITY)):
            capacity = int(required.max())
            first, alike = _distinct(np.hstack([cases.T[large], likelihoods[large].view(np.int32)]))
            shared = capacity * thread_count() <= _SHARED_CAPACITY
            run(large[first], capacity, 4 if shared else count)
            out[large] = out[large[first[alike]]]
        return out

    def _interprets(self, tables: int) -> bool:
        return self.interpret and tables <= _INTERPRETED_TABLES

    def _planners(self) -> tuple[Callable[..., Any], Callable[..., Any]]:
        few = self._interprets(len(self.nodes))
        return (plan.make_plan, plan.has_witness) if few else plan.compiled()

    def _plan_for(self, target: int, cases: Array, likelihoods: Array, relative: bool) -> QueryPlan:
        seen, soft = cases >= 0, np.zeros(len(cases), bool)
        if likelihoods.size:
            soft = np.logical_or.reduceat((likelihoods != 1).any(axis=0), self._tables.offsets[:-1])
        wanted = seen.any(axis=1) | soft if target >= 0 else np.ones(len(cases), bool)
        seeds = wanted.copy()
        if relative:  # Evidence apart from the target matters only if it could be impossible.
            seeds &= self._has_zero | soft
            one_hard_case = cases.shape[1] == 1 and not likelihoods.size
            if one_hard_case and seeds.any() and self._planners()[1](self._tables, cases[:, 0]):
                seeds[:] = False
        if target >= 0:
            wanted[target] = seeds[target] = True
        return self._plans(target, wanted.tobytes(), seen.all(axis=1).tobytes(), seeds.tobytes())

    def _plan(self, target: int, *flags: bytes) -> QueryPlan:
        return QueryPlan(target, *self._planners()[0](self._tables, target, *map(_flags, flags)))


def _pack(graph: Graph, possible: Sequence[Array]) -> PackedTables:
    """Rows are scaled to sum to exactly 1, so that leaving out a barren variable is exact."""
    nodes = graph.nodes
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
        upward=_integers(graph.order[::-1]),
        offsets=np.cumsum([0, *(table.shape[-1] for table in tables)]),
        values=np.concatenate([values, log(values)]),
    )


def _restricted(node: Node, possible: Sequence[Array]) -> Array:
    """A node's table without the states that can never occur."""
    return node.table[np.ix_(*(possible[member] for member in node.family))].copy()


def _distinct(rows: Array) -> tuple[Array, Array]:
    """The first row of each distinct case, and for every row which of those it is."""
    packed = np.ascontiguousarray(rows).view(f"V{rows[0].nbytes}").ravel()
    _, first, alike = np.unique(packed, return_index=True, return_inverse=True)
    return first, alike
