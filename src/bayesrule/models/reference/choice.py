"""Choosing the events to watch from a sample: quantiles, levels, common words and gaps."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bayesrule.base.types import Array
from bayesrule.base.value import ratio
from bayesrule.data.batch import Batch, Sparse
from bayesrule.data.schema import Schema
from bayesrule.models.reference.events import (
    TARGET,
    Event,
    Events,
    distinct_pairs,
    lengths,
    strings_of,
)
from bayesrule.stats.folds import unit_keys
from bayesrule.stats.words import Tokenizer

_EVENTS = 20_000
"""About how many events a wide table shares out among its columns."""
_STEPS, _TERMS = 16, 100
_DENSE_COLUMNS, _DENSE_ROWS = 1000, 2000
"""Of a sparse table with more columns, only whether a cell is above 0 is watched."""
_SUPPORT = 5
_FLOAT32 = 2e-7


class Run(NamedTuple):
    """Events of one kind. The fields broadcast.

    A term is listed because the sample shows it often, so its share there is too high, and that
    of the unlisted terms too low. `sure` is the part of its share that the choice cannot explain.
    `unlisted` is the leave-one-out share of OTHER: Good and Turing's, if every level is listed.
    """

    columns: Array | int
    kind: Event
    cuts: Array | float = 0.0
    sure: Array | float = 1.0
    unlisted: float = 0.0
    terms: tuple[str, ...] = ()


def choose_events(rows: Batch, schema: Schema) -> tuple[Events, Array, Array]:
    """The events, and the `sure` and the `unlisted` of each."""
    room = _EVENTS // len(schema.used)
    runs = [*_numbers(rows, schema, int(np.clip(room, 4, _STEPS)))]
    for column in (TARGET, *schema.strings):
        text = column != TARGET and schema.used_kinds[column] == "text"
        most = _EVENTS if column == TARGET else int(np.clip(room, 12, _TERMS))
        runs += _strings(rows, column, text, most)
    fields = [np.broadcast_arrays(*map(np.atleast_1d, run[:-1])) for run in runs]
    columns, kinds, cuts, sure, unlisted = map(np.concatenate, zip(*fields, strict=True))
    order, terms = np.lexsort((kinds, columns)), tuple(t for run in runs for t in run.terms)
    events = Events(columns[order].astype(int), kinds[order].astype(int), cuts[order], terms)
    return events, sure[order], unlisted[order]


def _numbers(rows: Batch, schema: Schema, steps: int) -> Iterator[Run]:
    columns = np.setdiff1d(np.arange(len(schema.used)), schema.strings).astype(int)
    if (sparse := schema.own_selection.sparse) and len(columns) > _DENSE_COLUMNS:
        cells = rows.cells
        if isinstance(cells, Sparse):
            support = np.bincount(distinct_pairs(cells)[1], minlength=len(columns))
        else:
            support = (rows.numbers(columns) > 0).sum(axis=0)
        chosen = np.sort(np.argsort(-support, kind="stable")[:_EVENTS])
        yield Run(chosen, Event.ABOVE, sure=_sure(support[chosen], len(columns) > _EVENTS))
        return
    if sparse:
        rows = rows.take(np.arange(0, len(rows), len(rows) // _DENSE_ROWS + 1))
    yield Run(columns, Event.GAP)
    for column, values in zip(columns.tolist(), rows.numbers(columns.tolist()).T, strict=True):
        yield Run(column, Event.ABOVE, _cuts(values, steps))


def _cuts(values: Array, steps: int) -> Array:
    """Just below the least value, and just above some quantiles.

    The margin keeps a value on its side when it has passed through single precision.
    """
    ordered = np.sort(values[values == values].astype(float)).clip(-1e300, 1e300)
    if not len(ordered):
        return ordered
    shares = np.append(np.linspace(0, 1, steps + 1), [0.01, 0.99])
    chosen = np.unique(ordered[(shares * (len(ordered) - 1)).astype(int)])
    following = np.append(ordered, np.inf)[ordered.searchsorted(chosen, "right")]
    margins = np.minimum(_FLOAT32 * np.abs(chosen), (following - chosen) / 2)
    return np.append(chosen[0] - max(_FLOAT32 * abs(chosen[0]), 1e-300), chosen + margins)


def _strings(rows: Batch, column: int, text: bool, most: int) -> Iterator[Run]:
    cells = strings_of(rows, column)
    if text:
        terms, bags = Tokenizer().find_vocabulary(cells)
        where, codes = distinct_pairs(bags)
    else:
        terms, where = tuple(map(str, cells.levels)), np.flatnonzero(cells.codes)
        codes = cells.codes[where].astype(int)
    owners = codes
    if rows.groups is not None:  # A term that one group repeats has been seen once.
        group = np.unique(unit_keys(rows), return_inverse=True)[1]
        owners = np.unique(codes * len(rows) + group[where]) // len(rows)
    support = np.bincount(owners, minlength=len(terms) + 1)
    least = np.sort(support)[-most - 1] + 1 if len(terms) > most else 1
    listed = sorted(np.flatnonzero(support >= least).tolist(), key=lambda code: terms[code - 1])
    present, unlisted = cells.codes > 0, cells.codes > 0
    unlisted[where[support[codes] > least]] = False
    ways = np.array([rows.weights_or_ones, np.ones(len(rows))])
    yield Run(column, Event.GAP)
    if text:
        yield Run(column, Event.LONGER, _cuts(lengths(cells), _STEPS))
    yield Run(column, Event.OTHER, sure=0, unlisted=ratio(ways @ unlisted, ways @ present).max())
    kind, names = Event.WORD if text else Event.LEVEL, tuple(terms[code - 1] for code in listed)
    yield Run(column, kind, sure=_sure(support[listed], least > 1), terms=names)


def _sure(support: Array, selected: bool) -> Array:
    """Terms that were `selected` from more may owe two standard deviations to luck."""
    return np.where(support < _SUPPORT, 0, 1 - selected * 2 / np.sqrt(support.clip(1)))
