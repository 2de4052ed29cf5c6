"""Events, such as "age is above 40" or "the text has the word free", and counting their rows."""

from __future__ import annotations

import enum
from functools import cached_property

import numpy as np

from bayesrule.base.kernel import inner, kernel
from bayesrule.base.types import Array
from bayesrule.base.value import Value, ratio, require
from bayesrule.data.batch import Batch, Coded, Sparse
from bayesrule.data.schema import Schema
from bayesrule.stats.levels import LevelEncoder, with_text_levels
from bayesrule.stats.words import Tokenizer, Vocabulary

TARGET = -1
"""The column number of the classes."""


class Event(enum.IntEnum):
    """ABOVE and LONGER compare a number, or a text's length, with a cut. LEVEL and WORD are
    terms, and OTHER is a cell with none of its column's terms."""

    GAP = 0
    ABOVE = 1
    LONGER = 2
    OTHER = 3
    LEVEL = 4
    WORD = 5


class Events(Value, frozen=True):
    """Each event's column, kind and cut, sorted by them. `terms` name the LEVELs and WORDs."""

    columns: Array
    kinds: Array
    cuts: Array
    terms: tuple[str, ...]

    def __post_init__(self) -> None:
        shaped = self.columns.shape == self.kinds.shape == self.cuts.shape == (self.cuts.size,)
        require(shaped and self.columns.dtype.kind == self.kinds.dtype.kind == "i", "The events")
        ordered = np.isin(self.kinds, list(Event)).all() and (np.diff(self._keys) >= 0).all()
        require(ordered and (self.kinds >= Event.LEVEL).sum() == len(self.terms), "The events")

    def check(self, schema: Schema) -> None:
        require(np.isin(self.columns, range(TARGET, len(schema.used))).all(), "Events and columns")
        strings = np.isin(self.columns, [TARGET, *schema.strings])
        fitting = (self.kinds == Event.GAP) | (strings == (self.kinds != Event.ABOVE))
        listed = self.columns[self.kinds == Event.OTHER].tolist() == [TARGET, *schema.strings]
        require(fitting.all() and listed, "Events and kinds")

    def __len__(self) -> int:
        return len(self.kinds)

    @cached_property
    def _keys(self) -> Array:
        keys: Array = self.columns * len(Event) + self.kinds
        return keys

    @cached_property
    def names(self) -> Array:
        """Each event's term, or ""."""
        names = np.full(len(self), "", object)
        names[self.kinds >= Event.LEVEL] = self.terms
        return names

    def spans(self, columns: Array | int, kinds: Array | int) -> Array:
        """Where the events of each column and kind start, and where they stop."""
        keys = np.asarray(columns) * len(Event) + kinds
        return np.array([self._keys.searchsorted(keys), self._keys.searchsorted(keys, "right")])

    def span(self, column: int, kind: int) -> slice:
        return slice(*self.spans(column, kind).tolist())

    def bases(self, hits: Array, totals: Array | float) -> Array:
        """The rows that each event is a share of: all for a gap, or else those with a value."""
        start, stop = self.spans(self.columns, Event.GAP)
        partial = (stop > start) & (self.kinds != Event.GAP)
        bases: Array = np.asarray(totals)[..., None] - hits[..., start] * partial
        return bases.clip(0)

    def shares(self, hits: Array, total: float) -> Array:
        return ratio(hits, self.bases(hits, total)).clip(0, 1)

    def count(self, batch: Batch, weights: Array, buckets: Array | None = None) -> Array:
        """The weight of the rows with each event, as buckets x events."""
        buckets = np.zeros(len(batch), np.int64) if buckets is None else buckets
        hits = np.zeros((buckets.max(initial=0) + 1, len(self)))
        numeric, spans = self._numeric
        if isinstance(cells := batch.cells, Sparse):
            places = np.full(cells.width, -1)
            places[numeric] = np.arange(len(numeric))
            used = slice(cells.starts[0], cells.starts[-1])
            values, starts = cells.values[used].astype(float), cells.starts - cells.starts[0]
            entries = values, places[cells.columns[used]], starts
            _count_sparse(*entries, spans, self.cuts, buckets, weights, hits)
        elif len(numeric):
            values = batch.numbers(numeric.tolist()).astype(float, copy=False)
            _count_dense(values, spans, self.cuts, buckets, weights, hits)
        _accumulate(spans, hits)
        for column in self._terms:
            self._count_strings(strings_of(batch, column), column, buckets, weights, hits)
        return hits

    @cached_property
    def _numeric(self) -> tuple[Array, Array]:
        """The columns of numbers, and for each where its gap, its cuts and their end are."""
        numeric = np.setdiff1d(self.columns, list(self._terms)).astype(int)
        gaps = self.spans(numeric, Event.GAP)[0]
        return numeric, np.column_stack([gaps, *self.spans(numeric, Event.ABOVE)])

    @cached_property
    def _terms(self) -> dict[int, LevelEncoder | Vocabulary]:
        found: dict[int, LevelEncoder | Vocabulary] = {}
        for column in self.columns[self.kinds == Event.OTHER].tolist():
            words, levels = (
                tuple(self.names[self.span(column, kind)]) for kind in (Event.WORD, Event.LEVEL)
            )
            found[column] = Vocabulary(Tokenizer(), words) if words else LevelEncoder((levels,))
        return found

    def level_codes(self, cells: Coded, column: int) -> Array:
        """0 for a gap, k for the column's k-th level, and -1 for any other."""
        encoder = self._terms[column]
        assert isinstance(encoder, LevelEncoder)
        return cells.recoded(encoder.find(0, cells.levels, -1))

    def _count_strings(
        self, cells: Coded, column: int, buckets: Array, weights: Array, hits: Array
    ) -> None:
        gap, other = self.spans(column, np.array([Event.GAP, Event.OTHER]))[0]
        if isinstance(terms := self._terms[column], Vocabulary):
            rows, codes = distinct_pairs(terms.bags(cells))
            rows, codes = rows[codes > 0], codes[codes > 0]
            _tally(rows, other + codes, buckets, weights, hits)
            places = np.where(cells.codes == 0, gap, other)
            places[rows] = -1
        else:
            codes = self.level_codes(cells, column)
            places = np.where(codes == 0, gap, other + codes.clip(0))
        _tally(np.arange(len(cells)), places, buckets, weights, hits)
        start, stop = self.spans(column, Event.LONGER)
        if stop > start:
            spans = np.array([[start, start, stop]])
            _count_dense(lengths(cells)[:, None], spans, self.cuts, buckets, weights, hits)
            _accumulate(spans, hits)


def strings_of(batch: Batch, column: int) -> Coded:
    """A column of levels or text, or the classes, which are all gaps in unlabelled rows."""
    if column == TARGET and batch.labels is None:
        return Coded(np.zeros(len(batch), np.int32), [])
    return with_text_levels((batch.target if column == TARGET else batch.coded(column)).compact())


def lengths(texts: Coded) -> Array:
    return np.array([np.nan, *(len(str(text)) for text in texts.levels)])[texts.codes]


def distinct_pairs(bags: Sparse) -> tuple[Array, Array]:
    """The rows and columns of the entries, each pair once."""
    matrix = bags.matrix()
    matrix.sum_duplicates()
    return np.arange(matrix.shape[0]).repeat(np.diff(matrix.indptr)), matrix.indices.astype(int)


@inner
def _place(x: float, gap: int, start: int, stop: int, cuts: Array) -> int:
    """The gap's event, or that of the highest cut below x, or else -1."""
    if x != x:
        return gap if gap < start else -1
    below = 0
    for k in range(start, stop):
        below += cuts[np.uint64(k)] < x
    return start + below - 1 if below else -1


@kernel
def _count_dense(
    values: Array, spans: Array, cuts: Array, buckets: Array, weights: Array, hits: Array
) -> None:
    for i in range(len(values)):
        for j in range(len(spans)):
            place = _place(values[i, j], spans[j, 0], spans[j, 1], spans[j, 2], cuts)
            if place >= 0:
                hits[buckets[i], place] += weights[i]


@kernel
def _count_sparse(
    values: Array,
    columns: Array,
    starts: Array,
    spans: Array,
    cuts: Array,
    buckets: Array,
    weights: Array,
    hits: Array,
) -> None:
    """Every cell is counted as a zero, and then the stored ones are moved."""
    zeros, totals = np.empty(len(spans), np.int64), np.zeros(len(hits))
    for i in range(len(buckets)):
        totals[buckets[i]] += weights[i]
    for j in range(len(spans)):
        zeros[j] = _place(0.0, spans[j, 0], spans[j, 1], spans[j, 2], cuts)
        for bucket in range(len(hits) if zeros[j] >= 0 else 0):
            hits[bucket, zeros[j]] += totals[bucket]
    for i in range(len(buckets)):
        for k in range(starts[i], starts[i + 1]):
            j = columns[k]
            if j >= 0:
                place = _place(values[k], spans[j, 0], spans[j, 1], spans[j, 2], cuts)
                if place >= 0:
                    hits[buckets[i], place] += weights[i]
                if zeros[j] >= 0:
                    hits[buckets[i], zeros[j]] -= weights[i]


@kernel
def _accumulate(spans: Array, hits: Array) -> None:
    """A value that is above a cut is above the lower ones too."""
    for bucket in range(len(hits)):
        for j in range(len(spans)):
            for k in range(spans[j, 2] - 1, spans[j, 1], -1):
                hits[bucket, k - 1] += hits[bucket, k]


@kernel
def _tally(rows: Array, places: Array, buckets: Array, weights: Array, hits: Array) -> None:
    for k in range(len(rows)):
        if places[k] >= 0:
            hits[buckets[rows[k]], places[k]] += weights[rows[k]]
