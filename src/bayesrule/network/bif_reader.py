"""Reading the Bayesian Interchange Format. Every fault is reported with its line."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import unquote

import numpy as np

from bayesrule.base.errors import InputError, plural
from bayesrule.base.names import listing
from bayesrule.base.types import Array
from bayesrule.network.bif_writer import TRUE_NAME, TRUE_STATES
from bayesrule.network.coding import Coding, checked_coding
from bayesrule.network.graph import (
    Definition,
    Names,
    counted_cells,
    is_faulty,
    parent_positions,
    row_fault,
    state_names,
)

_QUOTED = r'"[^"\n]*+"'


def _up_to(marks: str) -> str:
    """A pattern that captures text up to any of `marks` that stands outside quotes."""
    return rf'((?:{_QUOTED}|[^"{marks}])*+)'


# Quotes and properties are matched too, so that '//' inside one starts no comment.
_COMMENT = re.compile(rf"({_QUOTED}|\bproperty\s[^;\n]*+)|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_SPACE = re.compile(r"[\s;]*")
_NETWORK = re.compile(rf"network\b{_up_to('{};')}\{{", re.IGNORECASE)
_VARIABLE = re.compile(rf"variable\b{_up_to('{};')}\{{", re.IGNORECASE)
_PROBABILITY = re.compile(rf"probability\s*+\({_up_to('{};|')}\|?{_up_to('{};')}\{{", re.IGNORECASE)
_TYPE = re.compile(rf"type\s++discrete\s*+\[\s*+(\d{{1,9}})\s*+\]\s*+\{{{_up_to('{};')}\}}", re.I)
_PROPERTY = re.compile(rf"property\b{_up_to(';}')};", re.IGNORECASE)
_ROW = re.compile(rf"(table\b|default\b|\({_up_to('{};')}){_up_to('{};')};", re.IGNORECASE)
_CLOSE = re.compile(r"\}")
_ITEM = re.compile(rf'{_QUOTED}|[^\s",]+')
_ITEM_WITH_SPACES = re.compile(rf'{_QUOTED}|[^\s",][^",\n]*')
_INTERVAL = r'[(\[][^][()"\n]*+[])]'
_ITEM_WITH_INTERVALS = re.compile(rf'{_QUOTED}|(?=\S)(?:{_INTERVAL}|[^",\n])++')


@dataclass(frozen=True)
class _Variable:
    """A declaration: its states as the file spells them, and the names that they stand for."""

    states: Names
    true_name: str
    true_states: tuple[str, ...]
    coding: Coding
    place: int


@dataclass(frozen=True)
class _Block:
    """A probability block, not yet read: its variable, its parents and its rows."""

    heading: re.Match[str]
    rows: list[re.Match[str]]


def parse_bif(text: str, source: str) -> Definition:
    """The network in `text`, which messages call `source`."""
    parser = _Parser(text)
    try:
        return parser.network()
    except InputError as error:
        line = parser.text.count("\n", 0, parser.place) + 1
        raise InputError(f"{source}, line {line}: {error}") from None


class _Parser:
    """`place` is the position in the text that an error would be about."""

    def __init__(self, text: str) -> None:
        text = re.sub(r"\r\n?", "\n", text)
        self.text = _COMMENT.sub(lambda found: found[1] or " " + "\n" * found[0].count("\n"), text)
        self.place = self.end = self.cells = 0
        self.declared: dict[str, _Variable] = {}

    def network(self) -> Definition:
        blocks = self._blocks()
        names, variables = Names(self.declared, "variable"), list(self.declared.values())
        true_names = Names((variable.true_name for variable in variables), "variable")
        parents, tables = {}, {}
        for block in blocks:
            self.place = block.heading.start()
            child, *above = _family(block.heading, names)
            if (name := true_names[child]) in tables:
                raise InputError(f"{name!r} has a second probability block. Keep one.")
            parents[name] = [true_names[parent] for parent in above]
            family = [variables[v] for v in (*above, child)]
            table = self._table(name, block, [member.states for member in family])
            tables[name] = _without_padding(table, family)
        for variable in variables:
            if variable.true_name not in tables:
                self.place = variable.place
                raise InputError(f"{variable.true_name!r} has no probability block. Add one.")
        codings = {v.true_name: v.coding for v in variables}
        return Definition({v.true_name: v.true_states for v in variables}, parents, tables, codings)

    def _blocks(self) -> list[_Block]:
        """Declare the variables, and return the probability blocks, which may come before them."""
        blocks = []
        while self._advance() < len(self.text):
            expected = "a network, variable or probability block of a BIF file"
            found = self._take(expected, _PROBABILITY, _VARIABLE, _NETWORK)
            if found.re is _PROBABILITY:
                rows = self._statements("a row such as '(yes) 0.2, 0.8;'", _ROW)
                blocks.append(_Block(found, [row for row in rows if row.re is _ROW]))
            elif found.re is _VARIABLE:
                self._declare(found)
            else:
                list(self._statements("a property"))
        return blocks

    def _advance(self) -> int:
        space = _SPACE.match(self.text, self.end)
        self.place = space.end() if space else self.end
        return self.place

    def _take(self, expected: str, *patterns: re.Pattern[str]) -> re.Match[str]:
        self._advance()
        for pattern in patterns:
            if found := pattern.match(self.text, self.place):
                self.end = found.end()
                return found
        rest = self.text[self.place : self.place + 40].partition("\n")[0]
        raise InputError(f"Expected {expected}, but found {repr(rest) if rest else 'the end'}.")

    def _statements(self, expected: str, *patterns: re.Pattern[str]) -> Iterator[re.Match[str]]:
        """The statements of a block, up to its closing brace."""
        expected += " or '}'"
        while (found := self._take(expected, *patterns, _PROPERTY, _CLOSE)).re is not _CLOSE:
            yield found

    def _declare(self, heading: re.Match[str]) -> None:
        name, states, properties = _unquoted(heading[1]), None, {}
        if name in self.declared or not name:
            raise InputError(f"A variable needs a name of its own, which {name!r} is not.")
        for found in self._statements("'type discrete [ 2 ] { yes, no };'", _TYPE):
            if found.re is _PROPERTY:
                key, _, value = found[1].partition("=")
                properties[key.strip()] = tuple(map(unquote, _unquoted(value).split(",")))
            elif states:
                raise InputError(f"{name!r} has a second type. Keep one.")
            else:
                states = state_names(name, _items(found[2], int(found[1])))
                if len(states) != int(found[1]):
                    raise InputError(
                        f"{name!r} is said to have {plural(int(found[1]), 'state')}, "
                        f"but lists {len(states)}: {listing(states)}."
                    )
        self.place = heading.start()
        if states is None:
            raise InputError(f"{name!r} has no states. Add 'type discrete [ 2 ] {{ yes, no }};'.")
        true_name = ",".join(properties.get(TRUE_NAME, [name]))
        true_states = state_names(name, properties.get(TRUE_STATES, states))
        if len(states) not in (len(true_states), max(len(true_states), 2)):
            raise InputError(f"The property {TRUE_STATES} of {name!r} must name each state once.")
        coding = checked_coding(name, Coding.from_properties(name, properties), len(true_states))
        self.declared[name] = _Variable(states, true_name, true_states, coding, self.place)

    def _table(self, name: str, block: _Block, axes: list[Names]) -> Array:
        self.cells = counted_cells(self.cells, axes)
        *given, size = shape = [len(axis) for axis in axes]
        table = np.zeros(shape)
        places = np.zeros(given, int)  # Where each row was written, or 0.
        default = None
        for row in block.rows:
            self.place, kind = row.start(), row[1].lower()
            if kind == "default":
                default = parse_numbers(row[3], size, name), self.place
                continue
            if kind == "table":  # The variable's own state changes slowest.
                case: tuple[int, ...] = ()
                values = np.reshape(parse_numbers(row[3], table.size, name), (size, -1)).T.reshape(
                    shape
                )
            else:
                states, _, numbers = row[2].rpartition(")")
                case, values = _case(states, axes[:-1], name), parse_numbers(numbers, size, name)
            if places[case].any():
                raise InputError(f"This row of {name!r} was already given. Keep one.")
            table[case], places[case] = values, self.place
        if default:
            table[places == 0], places[places == 0] = default
        if len(absent := np.argwhere(places == 0)):
            self.place = block.heading.start()
            states = listing(axis[i] for axis, i in zip(axes, absent[0], strict=False))
            raise InputError(f"{name!r} has no row{' for ' if given else ''}{states}. Add one.")
        if len(faults := np.argwhere(is_faulty(table))):
            self.place = int(places[tuple(faults[0])])
            raise InputError(row_fault(name, table[tuple(faults[0])]))
        return table


def _without_padding(table: Array, family: list[_Variable]) -> Array:
    """Drop the second state, of probability 0, that the writer gives to a variable of one."""
    own = family[-1]
    if table[..., len(own.true_states) :].any():
        raise InputError(
            f"{own.true_name!r} has one state in its property {TRUE_STATES}, but a second has a "
            "probability above 0. Remove the property."
        )
    return table[tuple(slice(len(member.true_states)) for member in family)]


def _family(heading: re.Match[str], variables: Names) -> tuple[int, ...]:
    """The variable and then the parents of `( a | b, c )`, or of the older `( a b c )`."""
    own, given = heading[1].strip(), heading[2].strip()
    if not (given or own).endswith(")"):
        raise InputError("Expected ')' before '{'.")

    def listed(text: str) -> list[str]:
        return [_unquoted(text)] if _unquoted(text) in variables.exact else _items(text)

    name, *parents = [_unquoted(own), *listed(given[:-1])] if given else listed(own[:-1]) or [""]
    return variables.find(name), *parent_positions(name, parents, variables)


def _case(text: str, parents: list[Names], name: str) -> tuple[int, ...]:
    states = _items(text, len(parents))
    if len(states) != len(parents):
        raise InputError(
            f"{name!r} has {plural(len(parents), 'parent')}, "
            f"but this row names {plural(len(states), 'state')}."
        )
    return tuple(map(Names.find, parents, states))


def parse_numbers(text: str, count: int, name: str) -> Array:
    numbers = []
    for word in text.replace(",", " ").split():
        try:
            numbers.append(float(word))
        except ValueError:
            hint = "Is a ';' missing?" if "(" in word else "Write it as in 0.25."
            raise InputError(f"{word[:40]!r} is not a probability. {hint}") from None
    if len(numbers) != count:
        raise InputError(
            f"The table of {name!r} needs {plural(count, 'number')} here, but has {len(numbers)}."
        )
    return np.array(numbers)


def _items(text: str, count: int | None = None) -> list[str]:
    """Names between commas, or between spaces if there is no comma and more than one is wanted.

    If that gives too many, the commas inside brackets belong to intervals such as (0, 5].
    """
    items = (_ITEM_WITH_SPACES if "," in text or count == 1 else _ITEM).findall(text)
    if count and len(items) > count and "," in text:
        items = _ITEM_WITH_INTERVALS.findall(text)
    return [_unquoted(item) for item in items]


def _unquoted(text: str) -> str:
    return text.strip().strip('"')
