"""The reader of delimited text, which neither loses nor shifts a row."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from bayesrule.base.errors import InputError, plural
from bayesrule.base.language import _
from bayesrule.base.types import Array
from bayesrule.data.options import WHITESPACE
from bayesrule.data.readers.dialect import Dialect
from bayesrule.data.readers.layout import Layout, trimmed
from bayesrule.data.readers.reader import Reader, RowRange
from bayesrule.data.readers.text import ByteStore


@dataclass(frozen=True, kw_only=True)
class DelimitedReader(Reader):
    dialect: Dialect
    layout: Layout

    def read(
        self, rows: Array, floats: Collection[str], empty_rows: bool
    ) -> tuple[pl.DataFrame, Array, list[str]]:
        data, span = self._bytes(rows), self.layout.span
        strings = {str(j): pl.String() for j in range(self.layout.width)}
        typed = {str(j): pl.Float64() for j, n in zip(span, self.names, strict=True) if n in floats}
        frame = self.dialect.parse(data, strings | typed, len(rows)) if typed else None
        if frame is None:
            frame = self.dialect.parse(data, strings, len(rows))
        if frame is None:
            frame, rows = self._parse_irregular(data, rows)
        columns = frame.get_columns()
        for spare in columns[: span.start] + columns[span.stop :]:
            for row in (spare.str.strip_chars(WHITESPACE) != "").arg_true().head(1):
                raise InputError(
                    f"{self.place(rows[row])} has {spare[row][:60]!r} outside the "
                    "table's columns. Name its column in the header, or remove it."
                )
        frame = pl.DataFrame(dict(zip(self.names, columns[span.start : span.stop], strict=True)))
        frame, rows, notes = self._data_rows(frame, rows, empty_rows)
        if levels := [frame.to_series(j) for j in self.layout.nominal]:
            frame = frame.with_columns(
                c.cast(pl.Categorical) for c in levels if c.dtype == pl.String
            )
        return frame, rows, notes

    def place(self, row: int) -> str:
        if self.spreadsheet:
            return super().place(row)
        found = self.range_of(row)
        before = shortened(found, row - found.first, self.store, self.dialect)
        return _("{file}, line {line}", file=self.store.name, line=before.next().line)

    def _bytes(self, rows: Array) -> bytes:
        if not len(rows):
            return b""
        first, last = self.range_of(rows[0]), self.range_of(rows[-1])
        if len(rows) == last.first + last.rows - first.first:
            return self.store.read(first.start, last.start + last.size - first.start)
        return b"".join(self._some_records(*each) for each in self.by_range(rows))

    def _some_records(self, found: RowRange, offsets: Array) -> bytes:
        """Cut records out of a range, reading little beyond the last of them if rows are even."""
        for size in min(int(1.1 * found.size * (offsets[-1] + 2) / found.rows), found.size), None:
            data = self.store.read(found.start, size or found.size)
            ends = self.dialect.record_ends(data, last=len(data) == found.size)
            if len(ends) > offsets[-1]:
                break
        starts = np.append(0, ends)[offsets].tolist()
        return b"".join(data[a:b] for a, b in zip(starts, ends[offsets].tolist(), strict=True))

    def _parse_irregular(self, data: bytes, rows: Array) -> tuple[pl.DataFrame, Array]:
        """Parse in Python what Polars refuses: empty lines, stray quotes and spare separators."""
        width, cells, kept = self.layout.width, [], []
        text = data.decode(errors="surrogateescape")
        if bad := re.search("[\udc80-\udcff]", text):
            count = sum(1 for _ in self.dialect.records(text[: bad.end()]))
            raise InputError(f"{self.place(rows[:count][-1])} is not UTF-8 text. Set `encoding=`.")
        for row, own in zip(rows.tolist(), self.dialect.records(text), strict=True):
            if len(own) != width:
                if not own and width > 1:
                    continue
                if any(trimmed(own[width:] if len(own) >= self.layout.span.stop else own)):
                    raise self._ragged_row(row, len(own))
                own = (own + [""] * width)[:width]
            cells += own
            kept.append(row)
        flat = pl.Series(cells, dtype=pl.String).replace("", None)
        columns = {str(j): flat.gather_every(width, j) for j in range(width)}
        return pl.DataFrame(columns), np.array(kept, np.int64)

    def _data_rows(
        self, frame: pl.DataFrame, rows: Array, empty_rows: bool
    ) -> tuple[pl.DataFrame, Array, list[str]]:
        """Leave out subtotals, repeats of the header, and the empty rows unless they are cases."""
        repeats = _rows_equal_to(frame, self.layout.header) if self.has_header else rows[:0]
        empty = _rows_equal_to(frame, [""] * frame.width) if frame.width > 1 else rows[:0]
        cases = len(empty) - self._trailing(rows[empty]) if empty_rows else 0
        labelled = [row for rule in self.layout.subtotals for row in rule.rows_in(frame)]
        sums = np.setdiff1d(np.array(labelled, int), repeats)
        notes = []
        for action, found in {
            _("Left out a repeat of the header"): repeats,
            _("Left out a row of subtotals"): sums,
            _("Kept a row of empty cells as a case"): empty[:cases],
            _("Left out a row of empty cells"): empty[cases:],
        }.items():
            for place in map(self.place, rows[found[:1]].tolist()):
                more = _(", and {count:,} more", count=len(found) - 1) if len(found) > 1 else ""
                notes.append(_("{action} at {place}{more}.", action=action, place=place, more=more))
        if len(dropped := np.concatenate([repeats, sums, empty[cases:]])):
            kept = np.delete(np.arange(len(rows)), dropped)
            frame, rows = frame[kept], rows[kept]
        return frame, rows, notes

    def _trailing(self, empty: Array) -> int:
        """Count the empty rows that end the file, if several do, as a sheet's unused rows do."""
        end = sum(last.first + last.rows for last in self.ranges[-1:])
        count = int(np.count_nonzero(empty == np.arange(end - len(empty), end)))
        return count if count > 1 else 0

    def _ragged_row(self, row: int, cells: int) -> InputError:
        remedy = "Put quotes around a cell that holds the separator"
        if cells < len(self.names):
            remedy = "Mark each missing cell, for example with ?"
        return InputError(
            f"{self.place(row)} has {plural(cells, 'cell')}, but the table has "
            f"{plural(len(self.names), 'column')}. {remedy}, or set `separator=` or `skip=`."
        )


def _rows_equal_to(frame: pl.DataFrame, cells: Sequence[str]) -> Array:
    """Find the rows that hold just `cells`. The first column of numbers usually settles it."""
    rows = None
    pairs = sorted(zip(frame, cells, strict=True), key=lambda pair: pair[0].dtype == pl.String)
    for column, cell in pairs:
        part = column if rows is None else column[rows]
        if part.dtype == pl.String:
            equal = part.str.strip_chars(WHITESPACE).fill_null("") == cell
        else:
            equal = part.is_null() & (cell == "")
        rows = equal.arg_true() if rows is None else rows.filter(equal)
        if rows.is_empty():
            break
    return np.asarray(rows)


def shortened(each: RowRange, rows: int, store: ByteStore, dialect: Dialect) -> RowRange:
    """Return the range of the first `rows` records of another."""
    data = store.read(each.start, each.size)
    size = int(dialect.record_ends(data, last=True)[:rows].max(initial=0))
    return each._replace(
        size=size, rows=rows, lines=data.count(b"\n", 0, size - 1) + 1 if rows else 0
    )
