"""The nodes and arcs of a network, and the checks that make them a probability distribution."""

import graphlib
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from bayesrule.base.errors import InputError, plural
from bayesrule.base.limits import TABLE_CELLS, require_within
from bayesrule.base.names import find, label_text, listing
from bayesrule.base.types import Array
from bayesrule.network.coding import Coding, checked_coding

ROUNDING = 1.001e-3
"""How far any row may be from adding up to 1."""

_MOST_ROUNDING = 0.05

PARENTS = 50
STORED_CELLS = TABLE_CELLS // 10


class Definition(NamedTuple):
    """The arguments of a `Graph`, each by variable."""

    states: dict[str, Sequence[str]]
    parents: dict[str, list[str]]
    tables: dict[str, Array]
    bins: dict[str, Coding]


class Names(tuple[str, ...]):
    """Distinct names, each found by its position: at once if spelled exactly, or else loosely."""

    def __new__(cls, names: Iterable[object], *_: str) -> Self:
        return super().__new__(cls, map(label_text, names))

    def __init__(self, names: Iterable[object], what: str, where: str = "") -> None:
        self.exact = {name: position for position, name in enumerate(self)}
        self.what, self.where = what, where
        if len(self.exact) < len(self):
            ((twice, _),) = Counter(self).most_common(1)
            raise InputError(f"The {what} {twice!r}{where} is named twice.")
        if not self:
            raise InputError(f"There must be at least one {what}{where}.")

    def find(self, name: object) -> int:
        position = self.exact.get(label_text(name))
        return find(name, self, self.what, self.where) if position is None else position


@dataclass(frozen=True, eq=False)
class Node:
    """A variable. `family` has the positions of its parents and then its own: the table's axes."""

    name: str
    states: Names
    family: tuple[int, ...]
    table: Array
    coding: Coding

    @property
    def parents(self) -> tuple[int, ...]:
        return self.family[:-1]


class Graph:
    """Checked `nodes`, in the order of `states`, and a topological `order` of their positions.

    `offsets` says where each variable's states begin among those of all. With no tables, all
    states are equally likely.
    """

    def __init__(self, states: Any, parents: Any, tables: Any, bins: Any = None) -> None:
        if not all(
            isinstance(part, Mapping) for part in (states, parents, tables or {}, bins or {})
        ):
            raise InputError(
                "Give `states=`, `parents=`, `tables=` and `bins=` as dicts, by variable."
            )
        self.variables = variables = Names(states, "variable", " in the network")
        levels = [state_names(label_text(name), listed) for name, listed in states.items()]
        arcs = {variables.find(name): listed for name, listed in parents.items()}
        given = {variables.find(name): table for name, table in (tables or {}).items()}
        codings = {variables.find(name): cuts for name, cuts in (bins or {}).items()}
        self.nodes: list[Node] = []
        cells = 0
        for position, name in enumerate(variables):
            family = (*parent_positions(name, arcs.get(position, ()), variables), position)
            axes = [levels[member] for member in family]
            cells = counted_cells(cells, axes)
            if tables is None:
                table = np.full([len(axis) for axis in axes], 1 / len(axes[-1]))
            elif position in given:
                table = _checked_table(name, given[position], axes)
            else:
                raise InputError(f"The variable {name!r} has no table of probabilities.")
            table.flags.writeable = False
            coding = checked_coding(name, codings.get(position), len(axes[-1]))
            self.nodes.append(Node(name, levels[position], family, table, coding))
        self.offsets = np.cumsum([0, *map(len, levels)])
        sorter = graphlib.TopologicalSorter(dict(enumerate(node.parents for node in self.nodes)))
        try:
            self.order = tuple(sorter.static_order())
        except graphlib.CycleError as error:
            cycle = " -> ".join(repr(variables[position]) for position in error.args[1])
            raise InputError(f"The arcs form a cycle: {cycle}. Remove one of them.") from None

    def definition(self) -> Definition:
        return Definition(
            {node.name: list(node.states) for node in self.nodes},
            {node.name: [self.variables[v] for v in node.parents] for node in self.nodes},
            {node.name: node.table for node in self.nodes},
            {node.name: node.coding for node in self.nodes},
        )

    def node(self, variable: object) -> Node:
        return self.nodes[self.variables.find(variable)]

    def named(self, cases: Array) -> list[Array]:
        """For each variable, the names of its states in `cases`, with None at a gap."""
        pairs = zip(self.nodes, cases, strict=True)
        return [np.array([*node.states, None], object)[states] for node, states in pairs]

    def sample(self, count: int, seed: int | None) -> Array:
        """Ancestral sampling, as variables x cases: the parents' draws select each table's row."""
        if not isinstance(count, int | np.integer) or count < 0:
            raise InputError(f"`count=` must be a whole number, 0 or more, not {count!r}.")
        cells = int(count) * len(self.nodes)
        require_within(cells, TABLE_CELLS, "cells to draw", "Draw them in parts.")
        random = np.random.default_rng(seed)
        cases = np.zeros((len(self.nodes), count), np.int32)
        for variable in self.order:
            node = self.nodes[variable]
            bounds = node.table.reshape(-1, len(node.states)).cumsum(axis=1)
            row = np.ravel_multi_index(tuple(cases[list(node.parents)]), node.table.shape[:-1])
            draw = random.random(count) * bounds[row, -1]
            for bound in bounds.T[:-1]:
                cases[variable] += draw >= bound[row]
        return cases


def state_names(variable: str, states: Any) -> Names:
    return Names(_listed(states, f"the states of {variable!r}"), "state", f" of {variable!r}")


def parent_positions(name: str, parents: Any, variables: Names) -> tuple[int, ...]:
    positions = tuple(map(variables.find, _listed(parents, f"the parents of {name!r}")))
    require_within(len(positions), PARENTS, f"parents of {name!r}", "Group some of them.")
    if len(set(positions)) < len(positions):
        raise InputError(f"A parent of {name!r} is named twice.")
    return positions


def counted_cells(so_far: int, axes: Sequence[Sequence[str]]) -> int:
    """The cells of all tables, with one more table over `axes`."""
    cells = so_far + math.prod(map(len, axes))
    require_within(cells, STORED_CELLS, "cells in the tables", "Use fewer parents or states.")
    return cells


def _checked_table(name: str, values: Any, axes: Sequence[Sequence[str]]) -> Array:
    """`values` as an array over `axes`, each row of which is a distribution."""
    shape = tuple(len(axis) for axis in axes)
    try:
        table = np.array(values, dtype=float, order="C")
    except (TypeError, ValueError):
        raise InputError(f"The table of {name!r} must be numbers in the shape {shape}.") from None
    if table.shape != shape:
        raise InputError(
            f"The table of {name!r} has the shape {table.shape} and needs {shape}: "
            f"an axis for each of its {plural(len(shape) - 1, 'parent')}, then one for its states."
        )
    if len(faults := np.argwhere(is_faulty(table))):
        row = tuple(faults[0])
        case = listing(axis[state] for axis, state in zip(axes, row, strict=False))
        raise InputError(row_fault(name, table[row], f" given {case}" if row else ""))
    return table


def is_faulty(table: Array) -> Array:
    """Which rows are no distribution, even allowing for rounding, as in 0.33, 0.33, 0.33."""
    clipped = np.clip(table, 0, 2)
    miss = np.abs(clipped.sum(axis=-1) - 1)
    near = miss <= ROUNDING
    for decimals in () if near.all() else (2, 3, 4):
        rounded = (np.abs(clipped - clipped.round(decimals)) < 1e-7).all(axis=-1)
        slack = np.count_nonzero(table, axis=-1) * 0.5 / 10**decimals  # Half a last digit each.
        near |= rounded & (miss <= np.minimum(slack, _MOST_ROUNDING) + 1e-7)
    faulty: Array = ~((table >= 0).all(axis=-1) & near)
    return faulty


def row_fault(name: str, row: Array, given: str = "") -> str:
    if len(outside := row[~((row >= 0) & (row <= 1 + ROUNDING))]):
        return f"A probability of {name!r}{given} is {outside[0]:g}, and must be from 0 to 1."
    return f"The probabilities of {name!r}{given} sum to {row.sum():.7g}, and must sum to 1."


def _listed(values: Any, what: str) -> list[Any]:
    """A set is refused because its order, which gives a table its meaning, is arbitrary."""
    if isinstance(values, str | set | frozenset) or not isinstance(values, Iterable):
        raise InputError(f"Give {what} as a list, not as {values!r}.")
    return list(values)
