"""From a table to a network: arcs from a bounded sample, and tables from all of the rows."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesrule.base.errors import InputError
from bayesrule.base.limits import require_within
from bayesrule.base.names import listing, near_duplicates
from bayesrule.base.types import Array
from bayesrule.data.batch import Batch
from bayesrule.data.source import Source, checked_weights
from bayesrule.data.unreadable import ALL_READABLE
from bayesrule.network.counting import Incomplete, count_families, estimate, parents_of
from bayesrule.network.graph import PARENTS, Definition, Graph, Names
from bayesrule.network.structure.gaps import search_with_gaps
from bayesrule.network.structure.search import Constraints
from bayesrule.network.structure.variables import Variables, find_variables, in_order
from bayesrule.stats.tables import Levels, Tables

_MOST_VARIABLES = 2000
_ANY = "*"


@dataclass(frozen=True)
class Options:
    """The keywords of `Network.learn`."""

    require: Iterable[Sequence[object]] = ()
    forbid: Iterable[Sequence[object]] = ()
    max_parents: int | None = None
    bins: int | None = None
    kinds: str | Mapping[Any, str] | None = None
    ignore: Sequence[str | int] | str = ()
    weight: str | int | None = None
    m: float | None = None

    def __post_init__(self) -> None:
        for name, least in ("max_parents", 0), ("bins", 2):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, int | np.integer) and value >= least):
                raise InputError(
                    f"`{name}=` must be a whole number, {least} or more, not {value!r}."
                )
        if not isinstance(self.weight, str | int | None):
            raise InputError("`weight=` takes the name of a column. Add the weights to the table.")


def learn(source: Source, options: Options) -> tuple[Definition, tuple[str, ...]]:
    """The network, and notes on how the table was read."""
    ignore = [options.ignore] if isinstance(options.ignore, str) else options.ignore
    variables = find_variables(source, options.kinds, ignore, options.weight, options.bins)
    names, notes = variables.names, [*source.notes, *variables.notes]
    require_within(len(names), _MOST_VARIABLES, "columns for a network", "Leave some out.")
    levels, cases = variables.coded(variables.sample)
    weights = variables.sample.weights_or_ones
    scale = _case_weight(weights, cases, levels)
    if scale != 1:
        notes.append(
            "The weights do not look like counts of cases, so they only set each row's share. "
            "To have them count cases, repeat the rows."
        )
    # The search sees the columns in the order of their names, whatever their own order.
    ranked = sorted(range(len(names)), key=names.__getitem__)
    states = {names[v]: levels[v] for v in ranked}
    found = search_with_gaps(cases[ranked], weights * scale, _constraints(states, options))
    families = [(*(ranked[k] for k in found[rank]), v) for v, rank in enumerate(np.argsort(ranked))]

    def count(batch: Batch) -> tuple[Tables, Batch]:
        coded = (
            (levels, cases) if variables.whole else variables.coded(batch := checked_weights(batch))
        )
        return count_families(*coded, families, batch.weights_or_ones * scale), batch

    parts = [count(variables.sample)] if variables.whole else source.map(count, variables.selection)
    counted, rows, unreadable = None, 0, ALL_READABLE
    met: dict[str, str] = {}
    for part, batch in parts:
        counted = part if counted is None else counted + part
        rows, unreadable, met = rows + len(batch), unreadable + batch.unreadable, met | batch.notes
    assert counted is not None
    notes += [*met.values(), *unreadable.notes(rows)]
    notes += [
        f"The states {listing(group)} of {name!r} are kept apart. If they are one, respell them."
        for name, own in zip(names, counted.levels, strict=True)
        for group in near_duplicates(own)[:1]
    ]
    if not variables.whole:
        notes.append(
            f"The arcs come from {len(weights):,} of the {rows:,} rows, and the tables from all."
        )
    return _definition(variables, counted, levels, cases, options.m), tuple(notes)


def _definition(
    variables: Variables, counted: Tables, sampled: Levels, cases: Array, m: float | None
) -> Definition:
    """`cases` are the sample's, over the states that were `sampled`."""
    names, codings = variables.names, variables.codings
    levels = tuple(
        in_order(own) if coding.cuts is None else own
        for own, coding in zip(counted.levels, codings, strict=True)
    )
    incomplete = Incomplete(len(names))
    if cases.min() < 0:
        for own, old, new in zip(cases, sampled, levels, strict=True):
            positions = {state: k for k, state in enumerate(new)}
            own[:] = np.array([*map(positions.get, old), -1])[own]
        weights = variables.sample.weights_or_ones
        incomplete.add(cases, weights * (counted[0].sum() / weights.sum()))
    return Definition(
        dict(zip(names, levels, strict=True)),
        parents_of(names, counted),
        estimate(names, counted.over(levels), incomplete, m),
        dict(zip(names, codings, strict=True)),
    )


def _case_weight(weights: Array, cases: Array, levels: Levels) -> float:
    """How many cases a weight of 1 stands for.

    Counts are whole, and some row occurs once unless the table lists much of what is possible.
    Other weights, such as a survey's, are scaled to Kish's effective number of rows.
    """
    if (weights == np.rint(weights)).all():
        if weights.min() == 1:
            return 1
        crowded = 4 * len(weights) >= math.prod(map(len, levels))
        if crowded and np.unique(cases, axis=1).shape == cases.shape:
            return 1
    return float(weights.sum() / (weights**2).sum())


def _constraints(states: Mapping[str, Sequence[str]], options: Options) -> Constraints:
    names = Names(states, "variable", " among the columns in use")
    required, forbidden = (
        _arcs(options.require, names, "require"),
        _arcs(options.forbid, names, "forbid"),
    )
    for child, parent in np.argwhere(required & forbidden)[:1]:
        raise InputError(
            f"The arc {names[parent]!r} -> {names[child]!r} is both required and forbidden."
        )
    most = min(PARENTS if options.max_parents is None else int(options.max_parents), PARENTS)
    parents = {
        name: [names[v] for v in np.flatnonzero(row)]
        for name, row in zip(names, required, strict=True)
    }
    order = Graph(states, parents, None).order  # This refuses a cycle, or a table too large.
    for name, above in parents.items():
        if len(above) > most:
            raise InputError(
                f"{name!r} is required to have {len(above)} parents, but `max_parents=` is {most}."
            )
    return Constraints(required, forbidden | np.eye(len(names), dtype=bool), most, np.array(order))


def _arcs(pairs: Any, names: Names, keyword: str) -> Array:
    """Flags, child x parent, from (parent, child) pairs in which * is every other variable."""
    flags = np.zeros((len(names), len(names)), bool)
    for pair in pairs or ():
        if isinstance(pair, str) or np.shape(pair) != (2,):
            raise InputError(
                f"`{keyword}=` takes a list of (parent, child) pairs, and {pair!r} is none."
            )
        parent, child = (
            slice(None) if end == _ANY and _ANY not in names else names.find(end) for end in pair
        )
        if parent == child and isinstance(child, int):
            raise InputError(f"{names[child]!r} cannot be its own parent.")
        flags[child, parent] = True
    np.fill_diagonal(flags, False)
    return flags
