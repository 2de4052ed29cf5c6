"""What the reader of every file format offers: any of a table's rows, by their numbers."""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import polars as pl

from bayesrule.base import limits, sizes
from bayesrule.base.errors import InputError
from bayesrule.base.language import _
from bayesrule.base.threads import blocks
from bayesrule.base.types import Array
from bayesrule.data.batch import Sparse
from bayesrule.data.readers.text import ByteStore


class RowRange(NamedTuple):
    """Consecutive rows that can be decoded apart from the others.

    They are `rows` rows from `first`, in `size` bytes from `start` and `lines` from `line`.
    """

    start: int = 0
    size: int = 0
    first: int = 0
    rows: int = 0
    line: int = 1
    lines: int = 0

    def next(self) -> "RowRange":
        """Return the empty range at which this one ends."""
        return RowRange(
            self.start + self.size, 0, self.first + self.rows, 0, self.line + self.lines
        )


@dataclass(frozen=True, kw_only=True)
class Reader(ABC):
    """The table in one file. `notes` say what was inferred about its format and layout.

    `index` are the columns that the file declares to be a frame's index.
    `sparse` says that it holds a wide sparse matrix and its labels.
    """

    scan_bytes: ClassVar[int] = 2**26
    """Over how much of the file the rows that type its columns are spread."""

    store: ByteStore
    names: tuple[str, ...]
    ranges: tuple[RowRange, ...]
    has_header: bool = True
    spreadsheet: bool = False
    sparse: bool = False
    notes: tuple[str, ...] = ()
    index: tuple[str, ...] = ()

    @abstractmethod
    def read(
        self, rows: Array, floats: Collection[str], empty_rows: bool
    ) -> tuple[pl.DataFrame, Array, list[str]]:
        """Return those of the rising `rows` that are data, their numbers, and notes on the rest.

        The columns in `floats` may be parsed at once. `empty_rows` is as in a `Selection`.
        A column that the file declares to hold levels has the dtype Categorical.
        """

    def split_sparse(
        self, rows: Array, features: Sequence[str], others: Collection[str]
    ) -> "tuple[Sparse, Reader] | None":
        """Return numeric `features` as sparse rows and a reader of the `others`, if that pays."""
        return None

    def place(self, row: int) -> str:
        """Say where a row is, for a message."""
        return _("{file}, row {row}", file=self.store.name, row=row + 1)

    def range_of(self, row: int) -> RowRange:
        return self.ranges[bisect_right(self.ranges, row, key=lambda each: each.first) - 1]

    def by_range(self, rows: Array) -> Iterator[tuple[RowRange, Array]]:
        """Yield each range that holds some of the rising `rows`, with their offsets in it."""
        while len(rows):
            found = self.range_of(int(rows[0]))
            count = rows.searchsorted(found.first + found.rows)
            yield found, rows[:count] - found.first
            rows = rows[count:]

    def slices(self, size: int) -> list[slice]:
        """Split the rows into slices of about `size` bytes. An empty table has one empty slice."""
        slices: list[slice] = []
        filled = size
        for each in self.ranges:
            first, filled = (each.first, 0) if filled >= size else (slices.pop().start, filled)
            slices.append(slice(first, each.next().first))
            filled += each.size
        return slices or [slice(0, 0)]


def even_ranges(counts: Iterable[int], row_bytes: int) -> tuple[RowRange, ...]:
    """Cut consecutive blocks of so many rows into ranges that each fit in a batch."""
    ranges = [RowRange()]
    for count in counts:
        for part in blocks(count, sizes.BATCH_BYTES // row_bytes):
            rows = part.stop - part.start
            ranges.append(ranges[-1].next()._replace(size=rows * row_bytes, rows=rows))
    return tuple(ranges[1:])


def require_width(columns: int, name: str) -> None:
    if not columns:
        raise InputError(f"{name} has no columns. Give a file that holds a table.")
    limits.require_within(columns, limits.COLUMNS, f"columns in {name}", "Leave some out.")


def unsupported_format(name: str, kind: str) -> InputError:
    return InputError(
        f"{name} is {kind} file, which bayesrule does not read. Save it as CSV, xlsx or Parquet."
    )
