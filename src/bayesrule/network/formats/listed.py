"""What XMLBIF, XDSL and Hugin share: a table is one list, its last axis changing fastest."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from bayesrule.base.errors import InputError
from bayesrule.base.types import Array
from bayesrule.network.bif_reader import parse_numbers
from bayesrule.network.graph import Definition, Names, counted_cells, state_names


class Listed:
    """A network being put together: first all its variables, and then their tables."""

    def __init__(self, variables: Iterable[tuple[str, Sequence[str]]]) -> None:
        pairs = list(variables)
        if not all(name and all(states) for name, states in pairs):
            raise InputError("A variable or a state has no name. Give it one.")
        self.names = Names((name for name, _ in pairs), "variable")
        self.states = [state_names(name, states) for name, states in pairs]
        self.definition = Definition(dict(zip(self.names, self.states, strict=True)), {}, {}, {})
        self._cells = 0

    def add(self, child: str, parents: Sequence[str], numbers: str | None) -> Array:
        """Add a table, which is all ones if there are no `numbers`, and return it."""
        family = [self.names.find(member) for member in (*parents, child)]
        name, axes = self.names[family[-1]], [self.states[member] for member in family]
        if name in self.definition.tables:
            raise InputError(f"{name!r} has a second table. Keep one.")
        self._cells, shape = counted_cells(self._cells, axes), [*map(len, axes)]
        cells = math.prod(shape)
        values = np.ones(cells) if numbers is None else parse_numbers(numbers, cells, name)
        self.definition.parents[name] = [self.names[member] for member in family[:-1]]
        self.definition.tables[name] = table = values.reshape(shape)
        return table


def not_read(name: str, kind: str) -> InputError:
    return InputError(
        f"{name!r} is {kind}, which is not read. Only discrete chance nodes with full tables are. "
        "Convert it to one, or remove it."
    )
