"""One or more files as a source."""

from __future__ import annotations

import hashlib
import math
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add
from pathlib import Path

import numpy as np
import polars as pl

from bayesrule.base import sizes
from bayesrule.base.chance import PART_IDS
from bayesrule.base.errors import InputError, plural
from bayesrule.base.forking import require_polars
from bayesrule.base.language import _
from bayesrule.base.names import find, listing, normalise_name
from bayesrule.base.threads import blocks, in_parallel
from bayesrule.base.types import FilePath
from bayesrule.data.batch import Batch, RowIndex, joined, row_numbers
from bayesrule.data.class_files import class_files
from bayesrule.data.columns import STRINGS, ColumnProfile, profile_columns
from bayesrule.data.conversion import Converter
from bayesrule.data.dtypes import native
from bayesrule.data.format_notes import format_notes
from bayesrule.data.formats import ColumnFormat
from bayesrule.data.frames import index_notes, literal_name
from bayesrule.data.hashing import group_keys
from bayesrule.data.levels import as_labels
from bayesrule.data.options import WHITESPACE, ReadOptions
from bayesrule.data.readers import documents
from bayesrule.data.readers.folder import files_in
from bayesrule.data.readers.reader import Reader
from bayesrule.data.readers.several import open_all
from bayesrule.data.sampling import sample_ranges, sample_rows
from bayesrule.data.source import Content, Selection, Source

_SAMPLE_BYTES = 100_000_000
_PROFILE_BYTES = 1_000_000
_PROFILE_ROWS = 30  # However wide they are.
_DIGEST_BYTES = 2**18


@dataclass(frozen=True)
class TableFile:
    """One file of a source. It makes batches by itself, so it can be sent to a worker.

    names, profiles: of the source's columns, in the source's order.
    offset: what turns a row's number in this file into its id.
    label: the class of all its rows, if the file's name gives it.
    """

    reader: Reader
    names: tuple[str, ...]
    profiles: tuple[ColumnProfile, ...]
    options: ReadOptions
    offset: int
    label: str | None = None

    def place(self, row_id: int) -> str:
        return self.reader.place(row_id - self.offset)

    def batch(self, selection: Selection, rows: RowIndex) -> Batch:
        if (sparse := self._sparse_batch(selection, rows)) is not None:
            return sparse
        frame, rows, notes = self.reader.read(
            row_numbers(rows), self._floats(selection), selection.empty_rows
        )
        batch = Batch([], rows + self.offset, notes={n: n for n in notes}, place=self.place)
        converter = Converter(batch, selection, self.options, self.names, self.profiles)
        series = {column.name: column for column in frame.get_columns()}

        def column(position: int) -> pl.Series:
            return _require_scalar(series[literal_name(self.names[position])])

        batch.cells = converter.cells([column(j) for j in selection.columns])
        if selection.target is not None:
            batch.labels = as_labels(column(selection.target), trim=True)
        elif self.label is not None:
            one = as_labels(pl.Series([self.label]), trim=True)
            batch.labels = one[np.zeros(len(rows), np.intp)]
        if selection.weight is not None:
            batch.weights = converter.weights(column(selection.weight), selection.weight)
        if selection.group is not None:
            batch.groups = group_keys(converter.groups(column(selection.group)), batch.ids)
        if selection.time is not None:
            batch.times = converter.times(column(selection.time))
        if selection.amounts:
            batch.amounts = converter.amounts([column(j) for j in selection.amounts])
        if selection.keep:
            batch.kept = pl.DataFrame({self.names[j]: _as_text(column(j)) for j in selection.keep})
        return batch

    def _sparse_batch(self, selection: Selection, rows: RowIndex) -> Batch | None:
        """Keep the rows of a wide sparse file sparse."""
        if set(selection.forms) != {"number"} or self.options.missing or selection.missing:
            return None
        names, roles = self.names, (selection.target, selection.weight, selection.group)
        extras = selection.time, *selection.amounts, *selection.keep
        others = [names[j] for j in (*roles, *extras) if j is not None]
        features = [names[j] for j in selection.columns]
        if not (split := self.reader.split_sparse(row_numbers(rows), features, others)):
            return None
        rest = replace(self, reader=split[1]).batch(replace(selection, columns=(), forms=()), rows)
        return replace(rest, cells=split[0])

    def _floats(self, selection: Selection) -> set[str]:
        """Name the columns that the reader may parse as floats at once."""
        text = {selection.target, selection.group, *selection.keep}
        for k, (j, form) in enumerate(zip(selection.columns, selection.forms, strict=True)):
            if form != "number" or selection.format(k).decimal == ",":
                text.add(j)
        columns = enumerate(zip(self.names, self.profiles, strict=True))
        return {literal_name(n) for j, (n, own) in columns if own.format.plain and j not in text}


def _require_scalar(column: pl.Series) -> pl.Series:
    """Refuse a column of lists, structs or bytes."""
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object):
        name, dtype = column.name, column.dtype
        raise InputError(f"Column {name!r} holds {dtype}. Leave it out with `ignore=`.")
    return column


def _as_text(column: pl.Series) -> pl.Series:
    """Write a column to keep as trimmed strings, whatever its dtype."""
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if column.dtype == pl.Duration:
        return column.dt.to_string()
    typed = pl.Series(native(column)) if isinstance(column.dtype, pl.BaseExtension) else column
    return typed.cast(pl.String).str.strip_chars(WHITESPACE).replace("", None)


class FileSource(Source):
    """The rows of some files, under the column names of the first. '-' is standard input.

    `expected` names help to find the header. `progress` is called with the size of each batch.
    With `class_per_file`, the rows are labelled with the names of their files.
    """

    def __init__(
        self,
        paths: Sequence[FilePath],
        options: ReadOptions | None = None,
        expected: Sequence[str] = (),
        class_per_file: bool = False,
    ) -> None:
        require_polars()
        if not paths:
            raise InputError("Name a file to read.")
        self.paths, options = [os.fspath(path) for path in paths], options or ReadOptions()
        self.options = options
        self.progress: Callable[[int], object] = lambda rows: None
        self.files: list[TableFile] = []
        said: list[str] = []
        if class_per_file:
            self.paths, labels, said = class_files(self.paths, options)
            self.file_classes, self.labelled = tuple(labels), True
        paths, self.file_count = self.paths, len(self.paths)
        readers = open_all(self.paths, options, expected, class_per_file)
        first = next((reader for reader in readers if reader.has_header), readers[0])
        if isinstance(first, documents.DocumentReader):
            self.stated_kinds = dict(zip(documents.NAMES, ("ignore", "text"), strict=True))
        profiles, noted_in = [], defaultdict(list)
        for number, own in enumerate(readers):
            reader = own if own is first else _renamed(own, first)
            if class_per_file and not any(each.rows for each in reader.ranges):
                raise InputError(f"{own.store.name} has no rows for its class. Leave it out.")
            found, notes = _profile(reader, options, _PROFILE_BYTES // min(len(paths), 10))
            profiles.append(tuple(found[name] for name in first.names))
            offset, label = number * PART_IDS, labels[number] if class_per_file else None
            self.files.append(
                TableFile(_literal(reader), first.names, profiles[-1], options, offset, label)
            )
            for note in (*reader.notes, *notes):
                noted_in[note].append(reader.store.name)
        self.name = readers[0].store.name
        if number:
            self.name = _("{file} and {others}", file=self.name, others=plural(number, "more file"))
        self.names, self.named = first.names, first.has_header
        self.index_columns = first.index
        self.sparse = first.sparse
        read = tuple(
            note
            if len(files) == len(paths)
            else _("{files}: {note}", files=listing(files, 3), note=note)
            for note, files in noted_in.items()
        )
        self.notes = (*read, *index_notes(self.index_columns), *said)
        self.rows = sum(each.rows for file in self.files for each in file.reader.ranges)
        self._profiles = [reduce(add, column) for column in zip(*profiles, strict=True)]

    def contents(self) -> list[Content]:
        return [profile.content for profile in self._profiles]

    def formats(self) -> dict[str, ColumnFormat]:
        columns = zip(self.names, self._profiles, strict=True)
        return {name: profile.learned(self.options, from_file=True) for name, profile in columns}

    def parts(self, selection: Selection) -> Iterator[Callable[[], Batch]]:
        def read(file: TableFile, rows: slice) -> Batch:
            batch = file.batch(selection, rows)
            self.progress(len(batch))
            return batch

        return (partial(read, *part) for part in self._slices())

    def sample(self, selection: Selection, rows: int) -> tuple[Batch, bool]:
        ranges = [(file.offset, each) for file in self.files for each in file.reader.ranges]
        size = sum(each.size for _, each in ranges)
        wanted = min(rows, math.ceil(self.rows * _SAMPLE_BYTES / max(size, 1)))
        if size <= sizes.BATCH_BYTES or (2 * rows > self.rows and size <= _SAMPLE_BYTES):
            # Only reading it all tells how many of its lines are rows of data.
            whole = self._read(selection, self._slices())
            if len(whole) <= rows:
                return whole, True
            return replace(whole.detached(sample_rows(len(whole), rows)), place=self._place), False
        ids = sample_ranges([(offset + each.first, each.rows) for offset, each in ranges], wanted)
        parts: list[tuple[TableFile, RowIndex]] = []
        for block in blocks(len(ids), max(1, sizes.BATCH_BYTES * self.rows // size)):
            owners, numbers = np.divmod(ids[block], PART_IDS)
            parts += [(self.files[k], numbers[owners == k]) for k in np.unique(owners)]
        return self._read(selection, parts), False

    def fingerprints(self) -> list[str]:
        return [_fingerprint(f) for path in self.paths for f in files_in(path) if f.is_file()]

    def _slices(self) -> list[tuple[TableFile, slice]]:
        return [(f, rows) for f in self.files for rows in f.reader.slices(sizes.BATCH_BYTES)]

    def _place(self, row_id: int) -> str:
        return self.files[row_id // PART_IDS].place(row_id)

    def _read(self, selection: Selection, parts: Sequence[tuple[TableFile, RowIndex]]) -> Batch:
        """Read some rows of several files as one batch."""
        batches = list(in_parallel(lambda part: part[0].batch(selection, part[1]), parts))
        kept = [batch.kept for batch in batches if batch.kept is not None]
        notes = dict([note for batch in batches for note in batch.notes.items()][:10])
        whole = replace(joined(batches), kept=pl.concat(kept) if kept else None, notes=notes)
        unreadable = reduce(add, (batch.unreadable for batch in batches))
        return replace(whole, place=self._place, unreadable=unreadable)


def _renamed(other: Reader, first: Reader) -> Reader:
    """Give a file the column names of the first, matched by name or else by position."""
    name = other.store.name
    if len(first.names) != len(other.names):
        odd = set(map(normalise_name, first.names)) ^ set(map(normalise_name, other.names))
        lone = [own for own in (*first.names, *other.names) if normalise_name(own) in odd]
        raise InputError(
            f"{name} has {plural(len(other.names), 'column')}, but {first.store.name} has "
            f"{len(first.names):,}. Only one has {listing(lone)}. Give them the same columns."
        )
    if not (first.has_header and other.has_header):
        return replace(other, names=first.names)
    exact = set(other.names) & set(first.names)
    free = [own for own in other.names if own not in exact]
    new = {
        free.pop(find(n, free, "column", f" in {name}")): n for n in first.names if n not in exact
    }
    return replace(other, names=tuple(new.get(own, own) for own in other.names))


def _literal(reader: Reader) -> Reader:
    names = tuple(map(literal_name, reader.names))
    return reader if names == reader.names else replace(reader, names=names)


def _profile(
    reader: Reader, options: ReadOptions, budget: int
) -> tuple[dict[str, ColumnProfile], list[str]]:
    """Profile the columns on about `budget` bytes from across a file, with notes on the result."""
    ranges = reader.ranges
    size, rows = max(sum(each.size for each in ranges), 1), sum(each.rows for each in ranges)
    scanned = min(len(ranges), max(2, len(ranges) * reader.scan_bytes // size))
    spread = [ranges[k] for k in np.linspace(0, len(ranges) - 1, scanned).round().astype(int)]
    wanted = max(rows * budget // size, _PROFILE_ROWS)
    chosen = sample_ranges([(r.first, r.rows) for r in spread], wanted)
    sample = _literal(reader).read(chosen, (), True)[0]
    found = profile_columns(sample.get_columns(), options, spreadsheet=reader.spreadsheet)
    profiles = dict(zip(reader.names, found, strict=True))
    declared = (
        n for n, c in zip(reader.names, sample, strict=True) if c.dtype in (pl.Categorical, pl.Enum)
    )
    profiles |= dict.fromkeys(declared, STRINGS)

    notes = format_notes(profiles)
    if strings := [column for column in sample if column.dtype == pl.String]:
        cells = pl.concat(strings).str.strip_chars(WHITESPACE)
        if markers := sorted(cells.filter(cells.is_in(options.markers)).unique()):
            notes.append(_("Missing cells are marked {markers}.", markers=listing(markers)))
    return profiles, notes


def _fingerprint(path: Path) -> str:
    """Digest the file's size and 16 evenly spaced blocks, which is all of a file up to 4 MB."""
    size = path.stat().st_size
    digest = hashlib.sha256(str(size).encode())
    with path.open("rb") as file:
        for start in np.unique(np.linspace(0, max(size - _DIGEST_BYTES, 0), 16).astype(int)):
            file.seek(start)
            digest.update(file.read(_DIGEST_BYTES))
    return digest.hexdigest()[:32]
