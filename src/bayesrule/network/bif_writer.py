"""Writing a network in the Bayesian Interchange Format, in a form that other tools read.

Other readers take only plain identifiers. Any other name is written as one, and is kept,
percent-encoded, in a property of its variable. pyAgrum takes no variable of one state, so such a
variable is padded with a second state of probability 0, which that property leaves out.
The cuts of a binned variable are a property too.
"""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from urllib.parse import quote

import numpy as np

from bayesrule.network.graph import Node, counted_cells

TRUE_NAME, TRUE_STATES = "true_name", "true_states"

_KEYWORDS = "default|discrete|network|probability|property|table|type|variable"
# Digits before an 'e' would begin a number.
_WORD = rf"(?!(?:{_KEYWORDS})\Z)(?:[A-Za-z_]|\d+(?![eE])[A-Za-z_])[\w.-]*"
_STATE = re.compile(rf"-?\d+|{_WORD}", re.ASCII)
# pgmpy finds a row of numbers inside a variable's name such as 'stable2' or 'defaulted'.
_FALSE_ROW = re.compile(r"(table|default)(?=[\d.eE-])")
_VARIABLE = re.compile(rf"(?!.*{_FALSE_ROW.pattern}){_WORD}", re.ASCII)
_SIGNS = str.maketrans({"<": "lt_", ">": "gt_", "=": "eq_", "+": "_plus"})


def bif_lines(nodes: Sequence[Node]) -> Iterator[str]:
    names = _identifiers([node.name for node in nodes], _VARIABLE, "v", str.lower)
    states = [_identifiers(_padded(node.states), _STATE, "s", str) for node in nodes]
    cells = 0
    yield "network unknown {\n}\n"
    for node, name, own in zip(nodes, names, states, strict=True):
        yield f"variable {name} {{\n  type discrete [ {len(own)} ] {{ {', '.join(own)} }};\n"
        if name != node.name:
            yield _property(TRUE_NAME, [node.name])
        if own != list(node.states):
            yield _property(TRUE_STATES, node.states)
        yield from itertools.starmap(_property, node.coding.properties().items())
        yield "}\n"
    for node, name in zip(nodes, names, strict=True):
        given = ", ".join(names[parent] for parent in node.parents)
        yield f"probability ( {name}{' | ' if given else ''}{given} ) {{\n"
        cases = itertools.product(*(states[parent] for parent in node.parents))
        axes = [states[member] for member in node.family]
        cells = counted_cells(cells, axes)
        table = np.zeros([len(axis) for axis in axes])
        table[..., : len(node.states)] = node.table  # A padded parent's rows are repeated.
        for case, row in zip(cases, table.reshape(-1, len(axes[-1])), strict=True):
            label = f"({', '.join(case)})" if case else "table"
            yield f"  {label} {', '.join(map(repr, row.tolist()))};\n"
        yield "}\n"


def _padded(states: Sequence[str]) -> Sequence[str]:
    return states if len(states) > 1 else [*states, f"not_{states[0]}"]


def _property(key: str, names: Sequence[str]) -> str:
    encoded = ",".join(quote(name, safe=" <>+()[]") for name in names)
    return f'  property {key} = "{encoded}";\n'


def _identifiers(
    names: Sequence[str], plain: re.Pattern[str], letter: str, key: Callable[[str], str]
) -> list[str]:
    """Plain names as they are, and a likeness of each other name. No two have the same `key`."""
    kept = {key(name): name for name in reversed(names) if plain.fullmatch(name)}
    taken, identifiers = set(kept), []
    for number, name in enumerate(names, 1):
        if kept.get(key(name)) != name:
            words = re.findall(r"[A-Za-z0-9.]+", _FALSE_ROW.sub(r"\1_", name.translate(_SIGNS)))
            name = "_".join(words) or f"{letter}{number}"
            if not plain.fullmatch(name):
                name = f"{letter}_{name}"
            while key(name) in taken:
                name += f"_{number}"
            taken.add(key(name))
        identifiers.append(name)
    return identifiers
