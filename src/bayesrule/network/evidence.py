"""What was observed, from a dict, a frame or files, as the positions of states."""

from __future__ import annotations

import difflib
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesrule.base.errors import InputError, plural, warn
from bayesrule.base.names import label_text, listing, matches, normalise_name
from bayesrule.base.threads import blocks
from bayesrule.base.types import Array
from bayesrule.data.batch import Batch, as_label
from bayesrule.data.frames import library_of
from bayesrule.data.options import ReadOptions
from bayesrule.data.source import Form, Selection
from bayesrule.data.sources import open_source
from bayesrule.network.inference import UNOBSERVED
from bayesrule.network.nodes import Names, Node, state_names

if TYPE_CHECKING:
    import polars as pl

_PART_CELLS = 2**23
_MISSPELT = 0.8  # How alike a column and a variable must be for the one to have meant the other.


class Vocabulary:
    """The names of a network's variables and states."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        self.variables = Names((node.name for node in nodes), "variable", " in the network")
        self.states = [state_names(node.name, node.states) for node in nodes]

    def code(self, variable: int, cell: Any, markers: Sequence[str] | None = None) -> int:
        """The state that a cell names. A marker such as NA is a gap unless it is a state."""
        states, label = self.states[variable], as_label(cell)
        if label is None or (markers and label_text(label) in markers):
            return UNOBSERVED
        if (exact := states.exact.get(label_text(label))) is not None:
            return exact
        if not matches(label, states.all):
            from bayesrule.data.options import MISSING

            if label_text(label).strip() in ("", *(MISSING if markers is None else ())):
                return UNOBSERVED
        return states.find(label)

    def case(self, observed: Any) -> Array:
        """One case, as variables x 1."""
        codes: dict[int, int] = {}
        for name, cell in () if observed is None else observed.items():
            if (variable := self.variables.find(name)) in codes:
                raise InputError(f"The evidence names {self.variables.all[variable]!r} twice.")
            codes[variable] = self.code(variable, cell)
        case = [codes.get(variable, UNOBSERVED) for variable in range(len(self.states))]
        return np.array(case, np.int32).reshape(-1, 1)


def is_one_case(evidence: Any) -> bool:
    """Whether this is nothing, a dict of single values, or one row of a pandas frame."""
    if isinstance(evidence, Mapping):
        return all(isinstance(cell, str) or np.ndim(cell) == 0 for cell in evidence.values())
    if library_of(evidence) == "pandas":
        return bool(evidence.ndim == 1 and evidence.index.inferred_type == "string")
    return evidence is None


class Cases:
    """Evidence of any kind, in parts that are each variables x rows. It can be read again.

    The columns in `keep` are copied beside each part. Those in `ignore` are no evidence.
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        evidence: Any,
        reading: ReadOptions | None = None,
        keep: Sequence[str] = (),
        ignore: Sequence[str] = (),
    ) -> None:
        self._vocabulary, self._markers = vocabulary, reading.missing if reading else None
        self._case: Array | None = None
        self.variables: list[int] = []
        self.notes: Sequence[str] = ()
        self.left_out = ""
        if is_one_case(evidence):
            self._case = vocabulary.case(evidence)
            return
        self._source = source = open_source(evidence, reading, vocabulary.variables.all)
        kept, ignored = (tuple(map(source.position, names)) for names in (keep, ignore))
        columns = self._columns(ignored, {*kept, *ignored})
        self.variables = list(columns)
        forms: tuple[Form, ...] = tuple("verbatim" for _ in columns)
        self._selection = Selection(tuple(columns.values()), forms, keep=kept, empty_rows=True)
        self.notes = source.notes

    def __iter__(self) -> Iterator[Array]:
        return (cases for cases, _ in self.parts())

    def parts(self) -> Iterator[tuple[Array, pl.DataFrame | None]]:
        """Each part with its kept columns."""
        if self._case is not None:
            yield self._case, None
            return
        most = _PART_CELLS // len(self._vocabulary.states)
        for batch in self._source.map(lambda batch: batch, self._selection):
            for rows in blocks(len(batch), most) or [slice(0, 0)]:
                part = batch.take(rows)
                yield self._coded(part), part.kept

    def _columns(self, ignored: Sequence[int], named: set[int]) -> dict[int, int]:
        """The column of each variable that has one. The user has accounted for those `named`."""
        source, variables = self._source, self._vocabulary.variables
        columns: dict[int, int] = {}
        others = []
        for position, name in enumerate(source.names):
            if position in ignored:
                continue
            if name in variables.exact or matches(name, variables.all):
                if (first := columns.setdefault(variables.find(name), position)) != position:
                    both = listing([source.names[first], name])
                    raise InputError(f"In {source.name}, {both} name one variable. Remove one.")
            elif position not in named:
                others.append(name)
        absent = {
            normalise_name(name): name for v, name in enumerate(variables.all) if v not in columns
        }
        for name in others:
            if near := difflib.get_close_matches(normalise_name(name), absent, 1, _MISSPELT):
                raise InputError(
                    f"The column {name!r} of {source.name} is no variable. The nearest is "
                    f"{absent[near[0]]!r}. Rename the column, or leave it out (--ignore)."
                )
        if others and not columns:
            raise InputError(
                f"No column of {source.name} is a variable. It has {listing(others)}, and the "
                f"network has {listing(variables.all)}. Name the variables in a header."
            )
        if others:
            self.left_out = f"Left out, as no variable of the network: {listing(others)}."
        return columns

    def _coded(self, batch: Batch) -> Array:
        cases = np.full((len(self._vocabulary.states), len(batch)), UNOBSERVED, np.int32)
        for position, variable in enumerate(self.variables):
            column = batch.coded(position)
            codes = np.full(len(column.levels) + 1, UNOBSERVED, np.int32)
            for k, level in enumerate(column.levels, 1):
                try:
                    codes[k] = self._vocabulary.code(variable, level, self._markers)
                except InputError as error:
                    if len(rows := np.flatnonzero(column.codes == k)):
                        raise InputError(f"In {batch.where(rows[0])}: {error}") from None
            cases[variable] = codes.take(column.codes)
        return cases


def warn_impossible(count: int) -> None:
    if count:
        verb = "is" if count == 1 else "are"
        warn(f"{plural(count, 'case')} {verb} impossible in this network, so there is no answer.")
