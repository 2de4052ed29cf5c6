"""What was observed, from a dict, a frame or files, as the engine's cases."""

from __future__ import annotations

import difflib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bayesrule.base.errors import InputError, plural, warn
from bayesrule.base.names import listing, matches, normalise_name
from bayesrule.base.threads import blocks
from bayesrule.base.types import Array
from bayesrule.data.amounts import checked_amounts, with_amounts
from bayesrule.data.batch import Batch
from bayesrule.data.frames import library_of
from bayesrule.data.options import INFERRED, ReadOptions
from bayesrule.data.source import Selection
from bayesrule.data.sources import open_source
from bayesrule.data.unreadable import ALL_READABLE
from bayesrule.network.cells import is_no_number, read_cell, selection_of, with_dicts_as_text
from bayesrule.network.graph import Graph, Node
from bayesrule.network.inference import UNOBSERVED

if TYPE_CHECKING:
    import polars as pl

_PART_CELLS = 2**23
_PROBED_ROWS = 1000
_MISSPELT = 0.8  # How alike a column and a variable must be for the one to have meant the other.


def one_case(graph: Graph, observed: Any, reading: ReadOptions = INFERRED) -> Array:
    """A dict of cells, or None, as the engine's cases of one row."""
    case, named = np.full((len(graph.nodes), 1), UNOBSERVED, np.int32), set()
    for name, cell in () if observed is None else observed.items():
        if (variable := graph.variables.find(name)) in named:
            raise InputError(f"The evidence names {graph.variables[variable]!r} twice.")
        named.add(variable)
        if isinstance(found := read_cell(graph.nodes[variable], cell, reading), int):
            case[variable] = found
        else:
            case = _with_likelihoods(graph, case, variable, found[:, None])
    return case


def side_by_side(graph: Graph, parts: Sequence[Array]) -> Array:
    """The rows of several parts as one, though only some may have soft evidence."""
    soft = any(len(part) > len(graph.nodes) for part in parts)
    return np.hstack([_softened(graph, part) for part in parts] if soft else parts)


def _softened(graph: Graph, cases: Array) -> Array:
    if len(cases) > len(graph.nodes):
        return cases
    return np.vstack([cases, np.ones((graph.offsets[-1], cases.shape[1]))])


def _with_likelihoods(graph: Graph, cases: Array, variable: int, likelihoods: Array) -> Array:
    """The cases with soft evidence, states x rows, on one more variable."""
    cases = _softened(graph, cases)
    cases[len(graph.nodes) + graph.offsets[variable] :][: len(likelihoods)] = likelihoods
    return cases


def is_one_case(evidence: Any) -> bool:
    """Whether this is nothing, a dict of single values, or one row of a pandas frame."""
    if isinstance(evidence, Mapping):
        return all(
            isinstance(cell, str | Mapping) or np.ndim(cell) == 0 for cell in evidence.values()
        )
    if library_of(evidence) == "pandas":
        return bool(evidence.ndim == 1 and evidence.index.inferred_type == "string")
    return evidence is None


class Part(NamedTuple):
    """Some cases, with the columns that costs come from and those that are kept."""

    cases: Array
    amounts: Array | None = None
    kept: pl.DataFrame | None = None


class Cases:
    """Evidence of any kind, in parts of a bounded size. It can be read again.

    The columns in `keep` are copied beside each part. Those in `ignore` are no evidence; it is
    None where the user has no such option. Costs come from those in `costs`.
    """

    def __init__(
        self,
        graph: Graph,
        evidence: Any,
        reading: ReadOptions | None = None,
        keep: Sequence[str] = (),
        ignore: Sequence[str] | None = None,
        costs: Sequence[str] = (),
    ) -> None:
        self._graph, self._reading, self._costs = graph, reading or INFERRED, costs
        self._case = one_case(graph, evidence, self._reading) if is_one_case(evidence) else None
        self.variables: list[int] = []
        self.notes: Sequence[str] = ()
        self.left_out = ""
        self._ignore_hint = "" if ignore is None else " with `ignore=`"
        if self._case is not None:
            return
        self._source = source = open_source(with_dicts_as_text(evidence), reading, graph.variables)
        kept, ignored = (tuple(map(source.position, names)) for names in (keep, ignore or ()))
        amounts = with_amounts(Selection((), ()), source, costs).amounts
        columns = self._columns(ignored, {*kept, *ignored, *amounts})
        self.variables = list(columns)
        nodes, positions = [graph.nodes[v] for v in columns], list(columns.values())
        self._numeric = self._raw_numbers(nodes, positions)
        self._selection = replace(
            selection_of(nodes, positions, self._numeric), keep=kept, amounts=amounts
        )
        self.notes = source.notes

    def __iter__(self) -> Iterator[Array]:
        return (part.cases for part in self.parts())

    def parts(self) -> Iterator[Part]:
        if self._case is not None:
            yield Part(self._case)
            return
        most = _PART_CELLS // int(self._graph.offsets[-1])
        count, unreadable = 0, ALL_READABLE
        notes: dict[str, str] = {}
        for batch in self._source.map(lambda batch: batch, self._selection):
            count, unreadable = count + len(batch), unreadable + batch.unreadable
            notes |= batch.notes if any(self._numeric) else {}
            for rows in blocks(len(batch), most) or [slice(0, 0)]:
                part = batch.take(rows)
                yield Part(self._coded(part), checked_amounts(part, self._costs), part.kept)
        for note in (*notes.values(), *unreadable.notes(count)):
            warn(note)

    def _raw_numbers(self, nodes: list[Node], columns: list[int]) -> list[bool]:
        """Whether each column is raw numbers for a binned variable, and not its bins' names."""
        binned = [node.coding.cuts is not None for node in nodes]
        if not any(binned):
            return binned
        as_text = selection_of(nodes, columns, [False] * len(nodes))
        sample, _ = self._source.sample(as_text, _PROBED_ROWS)
        return [
            binned[k] and not any(is_no_number(node, cell) for cell in sample.coded(k).levels)
            for k, node in enumerate(nodes)
        ]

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
            node = self._graph.nodes[variable]
            if self._numeric[position]:
                cases[variable] = node.coding.bins(batch.numbers([position])[:, 0])
                continue
            column, soft = batch.coded(position), {}
            codes = np.full(len(column.levels) + 1, UNOBSERVED, np.int32)
            for k, level in enumerate(column.levels, 1):
                try:
                    if isinstance(found := read_cell(node, level, self._reading), int):
                        codes[k] = found
                    else:
                        soft[k] = found
                except InputError as error:
                    if len(rows := np.flatnonzero(column.codes == k)):
                        raise InputError(f"In {batch.where(rows[0])}: {error}") from None
            cases[variable] = codes.take(column.codes)
            if soft:
                likelihoods = np.ones((len(codes), len(node.states)))
                likelihoods[list(soft)] = list(soft.values())
                cases = _with_likelihoods(self._graph, cases, variable, likelihoods[column.codes].T)
        return cases


def warn_impossible(count: int) -> None:
    if count:
        verb = "is" if count == 1 else "are"
        warn(f"{plural(count, 'case')} {verb} impossible in this network, so there is no answer.")
