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
from bayesrule.data.options import MISSING, ReadOptions
from bayesrule.data.source import Form, Selection
from bayesrule.data.sources import open_source
from bayesrule.network.graph import Graph, Names
from bayesrule.network.inference import UNOBSERVED

if TYPE_CHECKING:
    import polars as pl

_PART_CELLS = 2**23
_MISSPELT = 0.8  # How alike a column and a variable must be for the one to have meant the other.


def _state_code(states: Names, cell: Any, markers: Sequence[str] | None = None) -> int:
    """The state that a cell names. A marker such as NA is a gap unless it is a state."""
    label = as_label(cell)
    if label is None or (markers and label_text(label) in markers):
        return UNOBSERVED
    if (exact := states.exact.get(label_text(label))) is not None:
        return exact
    usual = MISSING if markers is None else ()
    if not matches(label, states) and label_text(label).strip() in ("", *usual):
        return UNOBSERVED
    return states.find(label)


def one_case(graph: Graph, observed: Any) -> Array:
    """A dict of states, or None, as variables x 1."""
    codes: dict[int, int] = {}
    for name, cell in () if observed is None else observed.items():
        if (variable := graph.variables.find(name)) in codes:
            raise InputError(f"The evidence names {graph.variables[variable]!r} twice.")
        codes[variable] = _state_code(graph.nodes[variable].states, cell)
    case = [codes.get(variable, UNOBSERVED) for variable in range(len(graph.nodes))]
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

    The columns in `keep` are copied beside each part. Those in `ignore` are no evidence; it is
    None where the user has no such option.
    """

    def __init__(
        self,
        graph: Graph,
        evidence: Any,
        reading: ReadOptions | None = None,
        keep: Sequence[str] = (),
        ignore: Sequence[str] | None = None,
    ) -> None:
        self._graph, self._markers = graph, reading.missing if reading else None
        self._case = one_case(graph, evidence) if is_one_case(evidence) else None
        self.variables: list[int] = []
        self.notes: Sequence[str] = ()
        self.left_out = ""
        self._ignore_hint = "" if ignore is None else " with `ignore=`"
        if self._case is not None:
            return
        self._source = source = open_source(evidence, reading, graph.variables)
        kept, ignored = (tuple(map(source.position, names)) for names in (keep, ignore or ()))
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
        most = _PART_CELLS // len(self._graph.nodes)
        for batch in self._source.map(lambda batch: batch, self._selection):
            for rows in blocks(len(batch), most) or [slice(0, 0)]:
                part = batch.take(rows)
                yield self._coded(part), part.kept

    def _columns(self, ignored: Sequence[int], named: set[int]) -> dict[int, int]:
        """The column of each variable that has one. The user has accounted for those `named`."""
        source, variables = self._source, self._graph.variables
        columns: dict[int, int] = {}
        others = []
        for position, name in enumerate(source.names):
            if position in ignored:
                continue
            if name in variables.exact or matches(name, variables):
                if (first := columns.setdefault(variables.find(name), position)) != position:
                    both = listing([source.names[first], name])
                    raise InputError(f"In {source.name}, {both} name one variable. Remove one.")
            elif position not in named:
                others.append(name)
        absent = {
            normalise_name(name): name for v, name in enumerate(variables) if v not in columns
        }
        for name in others:
            if near := difflib.get_close_matches(normalise_name(name), absent, 1, _MISSPELT):
                raise InputError(
                    f"The column {name!r} of {source.name} is no variable. The nearest is "
                    f"{absent[near[0]]!r}. Rename the column, or leave it out{self._ignore_hint}."
                )
        if others and not columns:
            raise InputError(
                f"No column of {source.name} is a variable. It has {listing(others)}, and the "
                f"network has {listing(variables)}. Name the variables in a header."
            )
        if others:
            self.left_out = f"Left out, as no variable of the network: {listing(others)}."
        return columns

    def _coded(self, batch: Batch) -> Array:
        cases = np.full((len(self._graph.nodes), len(batch)), UNOBSERVED, np.int32)
        for position, variable in enumerate(self.variables):
            column = batch.coded(position)
            codes = np.full(len(column.levels) + 1, UNOBSERVED, np.int32)
            for k, level in enumerate(column.levels, 1):
                try:
                    codes[k] = _state_code(self._graph.nodes[variable].states, level, self._markers)
                except InputError as error:
                    if len(rows := np.flatnonzero(column.codes == k)):
                        raise InputError(f"In {batch.where(rows[0])}: {error}") from None
            cases[variable] = codes.take(column.codes)
        return cases


def warn_impossible(count: int) -> None:
    if count:
        verb = "is" if count == 1 else "are"
        warn(f"{plural(count, 'case')} {verb} impossible in this network, so there is no answer.")
