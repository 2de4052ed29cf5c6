"""Cells that are unlike the training rows': unseen levels, new gaps, and far values."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from bayesrule.base.errors import InputError, plural
from bayesrule.base.kernel import kernel
from bayesrule.base.language import _, clauses
from bayesrule.base.names import listing
from bayesrule.base.types import Array, Label
from bayesrule.base.value import Value, require
from bayesrule.data.batch import Batch, Positions
from bayesrule.data.schema import Schema
from bayesrule.decision.notes import Note

_WORDS = {Note.UNSEEN: _("unseen levels"), Note.GAP: _("new gaps"), Note.FAR: _("far values")}
_NAMED_COLUMNS = 3
_OPEN_ENDED = 0.05
_LEAST_ROWS = 20


class Flags:
    """For one batch: the `Note` bits of each row, and how many cells of each column have a note.

    `outside` counts the cells beyond the training range, of which a few are expected.
    `examples` has one unseen level of each column that has any.
    """

    def __init__(self, batch: Batch) -> None:
        self.rows = np.zeros(len(batch), np.uint8)
        self.examples: dict[int, Label | None] = {}
        self.cells = {note: Counter[int]() for note in _WORDS}
        self.outside = Counter[int]()

    def mark(self, note: Note, columns: Positions, marked: Array) -> None:
        """`marked` is rows x `columns`. A cell that is marked again counts once."""
        if marked.any():
            self.rows[marked.any(axis=1)] |= np.uint8(note)
            self.cells[note] |= _by_column(columns, marked.sum(axis=0))

    def mark_unseen(self, batch: Batch, columns: Positions, marked: Array) -> None:
        self.mark(Note.UNSEEN, columns, marked)
        for k in np.flatnonzero(marked.any(axis=0)).tolist() if self.cells[Note.UNSEEN] else ():
            self.examples[int(columns[k])] = batch.value(int(marked[:, k].argmax()), columns[k])

    def mark_far(self, columns: Positions, values: Array, low: Array, high: Array) -> None:
        if _count_outside(values, low, high)[0].any():
            self.mark(Note.FAR, columns, (values < low) | (values > high))


def _by_column(columns: Positions, counts: Array) -> Counter[int]:
    return Counter({int(columns[k]): int(counts[k]) for k in np.flatnonzero(counts).tolist()})


@kernel
def _count_outside(values: Array, low: Array, high: Array) -> tuple[Array, Array]:
    """For each column, how many values lie outside its range, and how many are missing."""
    outside, gaps = np.zeros(len(low), np.int64), np.zeros(len(low), np.int64)
    for i in range(len(values)):
        for j in range(len(low)):
            outside[j] += (values[i, j] < low[j]) | (values[i, j] > high[j])
            gaps[j] += values[i, j] != values[i, j]
    return outside, gaps


class Coverage(Value, frozen=True):
    """What a sample of `rows` training rows covered, whichever model learned from them.

    low, high: the range of each numeric column. complete: whether each column had no gaps.
    open_ended: the columns in which so many levels occurred once that new ones are to be expected.
    """

    rows: int
    low: Array
    high: Array
    complete: tuple[bool, ...]
    open_ended: tuple[int, ...]

    @classmethod
    def of(cls, sample: Batch, schema: Schema) -> Coverage:
        values, complete = sample.numbers(schema.numeric), np.ones(len(schema.used), bool)
        low, high, complete[list(schema.numeric)] = _ranges(values)
        complete[list(schema.strings)] = [sample.coded(j).codes.all() for j in schema.strings]
        nominal = schema.by_kind.get("categorical", ())
        once = {j: np.count_nonzero(sample.coded(j).counts() == 1) for j in nominal}
        open_ended = tuple(j for j in nominal if once[j] > _OPEN_ENDED * len(sample))
        return cls(len(sample), low, high, tuple(complete.tolist()), open_ended)

    def check(self, schema: Schema) -> None:
        shaped = self.low.shape == self.high.shape == (len(schema.numeric),)
        require(shaped and len(self.complete) == len(schema.used) and self.rows > 0, "The ranges")

    def __add__(self, other: Coverage) -> Coverage:
        low, high = np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        complete = tuple(map(all, zip(self.complete, other.complete, strict=True)))
        larger = self if self.rows > other.rows else other
        return Coverage(self.rows + other.rows, low, high, complete, larger.open_ended)

    def flag(self, batch: Batch, schema: Schema, flags: Flags) -> None:
        outside, gaps = _count_outside(batch.numbers(schema.numeric), self.low, self.high)
        flags.outside = _by_column(schema.numeric, outside)
        numeric = [j for j in _by_column(schema.numeric, gaps) if self.complete[j]]
        if numeric:
            flags.mark(Note.GAP, numeric, np.isnan(batch.numbers(numeric)))
        for j in (j for j in schema.strings if self.complete[j]):
            flags.mark(Note.GAP, [j], batch.coded(j).codes[:, None] == 0)


@kernel
def _ranges(values: Array) -> tuple[Array, Array, Array]:
    low, high = np.full(values.shape[1], 1e300), np.full(values.shape[1], -1e300)
    complete = np.ones(values.shape[1], np.bool_)
    for i in range(len(values)):
        for j in range(len(low)):
            x = values[i, j]
            low[j], high[j] = x if x < low[j] else low[j], x if x > high[j] else high[j]
            complete[j] &= x == x
    return np.maximum(low, -1e300), np.minimum(high, 1e300), complete


@dataclass
class Novelty:
    """The flags of any number of batches, in memory that does not grow with them."""

    schema: Schema
    coverage: Coverage | None
    total: int = 0
    rows: Counter[Note] = field(default_factory=Counter)
    cells: dict[Note, Counter[int]] = field(default_factory=lambda: {n: Counter() for n in _WORDS})
    outside: Counter[int] = field(default_factory=Counter)
    examples: dict[int, Label | None] = field(default_factory=dict)

    def add(self, flags: Flags) -> None:
        self.total += len(flags.rows)
        self.outside += flags.outside
        self.examples = flags.examples | self.examples
        for note, cells in flags.cells.items():
            if cells:
                self.rows[note] += int(np.count_nonzero(flags.rows & note))
                self.cells[note] += cells

    def require_known_levels(self, rows: int) -> None:
        """Refuse a column whose level is unseen in most of the table's `rows`."""
        open_ended = self.coverage.open_ended if self.coverage else ()
        for column, count in self.cells[Note.UNSEEN].items():
            if 2 * count > rows >= _LEAST_ROWS and column not in open_ended:
                raise InputError(
                    f"In {count:,} of {plural(self.total, 'row')}, the column "
                    f"{self.schema.used_names[column]!r} has a value that training never showed, "
                    f"such as {listing([self.examples[column]])}. Code the column as it was in "
                    "training, or empty it to decide without it."
                )

    def shifted(self) -> Counter[int]:
        """The columns with far more values beyond the training range than the 2 / n of chance."""
        chance = 2 / (self.coverage.rows + 1) if self.coverage else 0
        allowed = 4 + self.total * (0.02 + 6 * chance)
        return Counter({column: n for column, n in self.outside.items() if n > allowed})

    def findings(self) -> list[str]:
        """For each note that some row has: how many do, and the worst columns."""
        found, names = [], self.schema.used_names
        for note, words in _WORDS.items():
            cells = self.cells[note] | self.shifted() if note == Note.FAR else self.cells[note]
            if worst := cells.most_common():
                rows = max(self.rows[note], worst[0][1])
                columns = listing((names[j] for j, _count in worst), _NAMED_COLUMNS)
                count = _("1 has") if rows == 1 else _("{rows:,} have", rows=rows)
                found.append(
                    _("{count} {kind}, in {columns}", count=count, kind=words, columns=columns)
                )
        return found

    def __str__(self) -> str:
        rows = plural(self.total, "row")
        if findings := self.findings():
            return _(
                "Of {rows}, {findings}. Training did not show the like.",
                rows=rows,
                findings=clauses(findings),
            )
        return f"Of {rows}, none has an unseen level, a new gap or a far value."
