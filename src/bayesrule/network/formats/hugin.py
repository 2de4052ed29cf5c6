"""Reading Hugin's NET language, which SamIam, GeNIe and bnlearn also write."""

import re
from contextlib import suppress
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from lark import Lark, UnexpectedInput

from bayesrule.base.errors import InputError, warn
from bayesrule.base.names import listing
from bayesrule.network.coding import Coding, checked_coding
from bayesrule.network.formats.listed import Listed, not_read
from bayesrule.network.graph import Definition, is_faulty

_STRING = r'"(?:[^"\\]|\\.)*+"'
_GRAMMAR = rf"""
start: (block | potential)*
block: NAME+ attributes
potential: "potential" "(" names ["|" names] ")" attributes
names: NAME*
attributes: "{{" (NAME VALUE)* "}}"
NAME: /[^\s(){{}}|=;%"]+/
VALUE: /=(?:{_STRING}|%[^\n]*+|[^;"%}}])*+;/
%ignore /\s+|%[^\n]*/
"""
_ITEM = re.compile(rf'{_STRING}|%[^\n]*|[^\s()"%]+')
_OBJECTS = re.compile(r"^\s*(?:class|instance)\s+\w+\s*[{:]", re.MULTILINE)
_KINDS = {
    "decision": "a decision node",
    "utility": "a utility node",
    "continuous": "a continuous node",
    "function": "a function node",
}


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr")


def parse_hugin(text: str) -> Definition:
    try:
        parts: list[Any] = _parser().parse(text).children
    except UnexpectedInput as error:
        if _OBJECTS.search(text):
            raise InputError(
                "This is a Hugin class (an object-oriented network), which is not read. "
                "Save it as a plain net."
            ) from None
        raise InputError(
            f"The Hugin NET text is damaged or cut off at line {error.line}."
        ) from None
    blocks = [part.children for part in parts if part.data == "block"]
    variables = [_variable(*block) for block in blocks if block[:-1] != ["net"]]
    network = Listed(variable[:2] for variable in variables)
    network.definition.bins.update({name: coding for name, _, coding in variables})
    scaled = []
    for own, given, attributes in (part.children for part in parts if part.data == "potential"):
        if len(own.children) != 1:
            raise InputError(f"A joint potential of {listing(own.children)} is not read.")
        name, found = str(own.children[0]), _attributes(attributes)
        if found.get("model_data"):
            raise not_read(name, "a node whose table is an expression")
        numbers = " ".join(found["data"]) if "data" in found else None
        table = network.add(name, given.children if given else [], numbers)
        # Hugin takes any numbers in proportion, and a table that is left out as all ones.
        totals = table.sum(axis=-1, keepdims=True)
        if is_faulty(table).any() and np.isfinite(totals).all() and (totals > 0).all():
            table /= totals
            scaled.append(name)
    if scaled:
        warn(f"The rows of {listing(scaled)} do not sum to 1, and are scaled to it as in Hugin.")
    return network.definition


def _variable(*block: Any) -> tuple[str, list[str], Coding]:
    *words, name = map(str, block[:-1])
    if words not in (["node"], ["discrete", "node"]):
        kinds = (kind for word, kind in _KINDS.items() if word in words)
        raise not_read(name, next(kinds, f"a block of the type {' '.join(words)!r}"))
    found = _attributes(block[-1])
    states, values = found.get("states", []), found.get("state_values", [])
    interval = found.get("subtype") == ["interval"]
    if values and not all(states):  # A numbered or interval node needs no labels.
        states = [f"{low} to {high}" for low, high in pairwise(values)] if interval else values
    with suppress(ValueError):  # Intervals that are single points, or no numbers, stay names.
        if interval and values:
            return name, states, checked_coding(name, values[1:-1], len(states))
    return name, states, Coding()


def _attributes(tree: Any) -> dict[str, list[str]]:
    """Each attribute's items, without their brackets, quotes and comments."""
    found = {}
    for key, value in zip(tree.children[::2], tree.children[1::2], strict=True):
        items = [item for item in _ITEM.findall(value[1:-1]) if item[0] != "%"]
        found[str(key)] = [
            re.sub(r'\\(["\\])', r"\1", i[1:-1]) if i[0] == '"' else i for i in items
        ]
    return found
