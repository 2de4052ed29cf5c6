"""One or more files as one table, read in parts, as a sample or whole."""

import math
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add

import numpy as np
import polars as pl

from bayesrule.base import sizes
from bayesrule.base.errors import InputError, plural
from bayesrule.base.names import find, listing, normalise_name
from bayesrule.base.types import FilePath
from bayesrule.data.options import ReadOptions, Request
from bayesrule.data.readers.cells import MISSING, TRIMMED
from bayesrule.data.readers.chunks import ID_BITS, Chunk, TypedFile
from bayesrule.data.readers.numbers import Survey, survey
from bayesrule.data.readers.parquet import open_parquet
from bayesrule.data.readers.scan import open_delimited
from bayesrule.data.readers.stretches import Stored, Stretch, runs, unread_format
from bayesrule.data.readers.text import OnDisk, as_utf8, is_pipe, open_bytes

__all__ = ["Chunk", "FileTable", "Request", "open_table"]

_TASK_BYTES = 1 << 26
_SAMPLE_BYTES = 100_000_000
_SURVEY_BYTES = 1_000_000
_SURVEY_ROWS = 30  # However wide they are.
_STANDARD_INPUT = "standard input"
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old .xls or a password-protected Excel",
    b"%PDF-": "a PDF",
    b"\x93NUMPY": "a NumPy",
    b"SQLite format": "an SQLite",
    b"\xfd7zXZ": "an xz",
    b"\x28\xb5\x2f\xfd": "a zstd",
}


@dataclass(frozen=True)
class FileTable:
    """The rows of some files, under the column names of the first.

    notes: what was found, in short sentences.
    numeric: the columns of numbers or dates, judged on rows from across the input.
    rows: an estimate, which counts empty lines too.
    """

    name: str
    names: tuple[str, ...]
    has_header: bool
    notes: tuple[str, ...]
    numeric: frozenset[str]
    dates: frozenset[str]
    rows: int
    files: tuple[TypedFile, ...]
    piped: bool

    def parts(self, request: Request) -> Iterator[Callable[[], Chunk]]:
        """Jobs that each parse some rows, in order. They may run on any threads."""
        for file in self.files:
            for run in runs(file.stored.stretches, sizes.BATCH_BYTES):
                yield partial(file.read, run, request)

    def tasks(self, request: Request) -> list[Callable[[], Iterator[Chunk]]]:
        """The same rows as jobs for other processes, which open the files themselves."""
        if self.piped:
            raise InputError("Workers cannot read standard input or a pipe. Save it as a file.")
        return [
            partial(_chunks, file, run, request)
            for file in self.files
            # A worker must unpack or recode a whole file to read any of it.
            for run in runs(
                file.stored.stretches,
                _TASK_BYTES if isinstance(file.stored.source, OnDisk) else 2**62,
            )
        ]

    def read(self, request: Request) -> Chunk:
        return self._joined([part() for part in self.parts(request)])

    def sample(self, request: Request, rows: int) -> tuple[Chunk, bool]:
        """About `rows` rows from across the input, and whether they are all of it."""
        size = sum(stretch.size for file in self.files for stretch in file.stored.stretches)
        share = min(1, rows / max(self.rows, 1), _SAMPLE_BYTES / max(size, 1))
        if size <= sizes.BATCH_BYTES or (share > 0.5 and size <= _SAMPLE_BYTES):
            whole = self.read(request)
            if len(whole.ids) <= rows:
                return whole, True
            kept = np.sort(np.random.default_rng(0).choice(len(whole.ids), rows, replace=False))
            frame, verbatim = (f[kept] if f.width else f for f in (whole.frame, whole.verbatim))
            return replace(whole, frame=frame, verbatim=verbatim, ids=whole.ids[kept]), False
        chunks = [
            file.read(run, request)
            for file in self.files
            for run in runs(_thinned(file.stored, share), sizes.BATCH_BYTES)
        ]
        return self._joined(chunks), False

    def _joined(self, chunks: Sequence[Chunk]) -> Chunk:
        return Chunk(
            pl.concat([chunk.frame for chunk in chunks]),
            pl.concat([chunk.verbatim for chunk in chunks]),
            np.concatenate([chunk.ids for chunk in chunks]),
            tuple(note for chunk in chunks for note in chunk.notes)[:10],
            dict(sum((Counter(chunk.strays) for chunk in chunks), Counter[str]())),
            lambda key: self.files[key >> ID_BITS].locate(key),
        )


def open_table(
    paths: FilePath | Sequence[FilePath],
    reading: ReadOptions = ReadOptions(),  # noqa: B008 - It is frozen.
    *,
    expected: Sequence[str] = (),
) -> FileTable:
    """Find the table in each file. '-' is standard input.

    `expected` holds column names that the caller knows of, as evidence of which row is the header.
    """
    given = [
        os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)
    ]
    if not given:
        raise InputError("Name a file to read.")
    files: list[TypedFile] = []
    surveys: list[dict[str, Survey]] = []
    notes: dict[str, list[str]] = {}
    for path in given:
        known = files[0].stored.names if files else expected
        stored, found, native = _open(path, reading, known)
        own = _matched(files[0].stored if files else stored, stored)
        seen = _overview(stored, _SURVEY_BYTES // min(len(given), 10))
        judged = dict(zip(stored.names, survey(seen.get_columns(), reading, native), strict=True))
        surveys.append({name: judged[own[name]] for name in own})
        styles = {name: column.style for name, column in surveys[-1].items()}
        files.append(TypedFile(stored, len(files), own, styles, reading.missing))
        for note in (*found, *stored.notes, *_style_notes(seen, judged, reading)):
            notes.setdefault(note, []).append(stored.name)
    first = files[0].stored
    columns = {name: reduce(add, (file[name] for file in surveys)) for name in first.names}
    numeric = frozenset(name for name, column in columns.items() if column.numeric)
    return FileTable(
        first.name + (f" and {plural(len(files) - 1, 'more file')}" if files[1:] else ""),
        first.names,
        first.has_header,
        tuple(
            n if len(where) == len(files) else f"{listing(where, 3)}: {n}"
            for n, where in notes.items()
        ),
        numeric,
        frozenset(name for name in numeric if columns[name].style.dates),
        sum(stretch.rows for file in files for stretch in file.stored.stretches),
        tuple(files),
        piped=any(map(is_pipe, given)),
    )


def _open(
    path: str, reading: ReadOptions, expected: Sequence[str]
) -> tuple[Stored, list[str], bool]:
    """The table, notes on its format, and whether it is a sheet. The content tells the format."""
    name = _STANDARD_INPUT if path == "-" else path
    source = open_bytes(path, name)
    magic = source.read(0, 16)
    if magic.startswith(b"PK\x03\x04"):
        from bayesrule.data.readers.workbook import open_sheet

        sheet, notes = open_sheet(name, source, reading.sheet, expected)
        return open_delimited(name, sheet, reading, expected, sheet=True), notes, True
    if magic.startswith((b"PAR1\x15", b"PAR1\x19")):
        return open_parquet(name, source), [], False
    for start, kind in _OTHER_FORMATS.items():
        if magic.startswith(start):
            raise unread_format(name, kind)
    text, encoding = as_utf8(source, reading.encoding, name)
    notes = [] if encoding == "utf-8" else [f"The encoding is {encoding}."]
    return open_delimited(name, text, reading, expected), notes, False


def _matched(first: Stored, other: Stored) -> dict[str, str]:
    """The name in `other` of each column of `first`. Without a header, position decides."""
    if len(first.names) != len(other.names):
        odd = set(map(normalise_name, first.names)) ^ set(map(normalise_name, other.names))
        lone = [name for name in (*first.names, *other.names) if normalise_name(name) in odd]
        raise InputError(
            f"{other.name} has {plural(len(other.names), 'column')}, but {first.name} has "
            f"{len(first.names):,}. Only one has {listing(lone)}. Give them the same columns."
        )
    if first.names == other.names or not (first.has_header and other.has_header):
        return dict(zip(first.names, other.names, strict=True))
    exact = set(other.names) & set(first.names)
    free = [name for name in other.names if name not in exact]
    return {
        name: name if name in exact else free.pop(find(name, free, "column", f" in {other.name}"))
        for name in first.names
    }


def _chunks(file: TypedFile, stretches: Sequence[Stretch], request: Request) -> Iterator[Chunk]:
    return (file.read(run, request) for run in runs(stretches, sizes.BATCH_BYTES))


def _thinned(stored: Stored, share: float, most: float = math.inf) -> Sequence[Stretch]:
    """The start of every stretch, or of evenly spaced ones if each would give under two rows."""
    if share >= 1 or not stored.stretches:
        return stored.stretches
    rows = sum(stretch.rows for stretch in stored.stretches)
    count = min(len(stored.stretches), math.ceil(share * rows / 2))
    count = int(min(count, most))
    places = np.linspace(0, len(stored.stretches) - 1, count).round().astype(int)
    share *= len(stored.stretches) / max(count, 1)
    picked = [stored.stretches[i] for i in places]
    # Half a row more makes up for the row that each cut loses.
    return [
        stored.shortened(stretch, part) if (part := share + 0.5 / stretch.rows) < 1 else stretch
        for stretch in picked
    ]


def _overview(stored: Stored, budget: int) -> pl.DataFrame:
    size = sum(stretch.size for stretch in stored.stretches)
    rows = sum(stretch.rows for stretch in stored.stretches)
    share = max(budget / max(size, 1), _SURVEY_ROWS / max(rows, 1))
    most = max(2, len(stored.stretches) * _TASK_BYTES / max(size, 1))
    return stored.cells(_thinned(stored, share, most), (), True).frame


def _style_notes(
    seen: pl.DataFrame, judged: dict[str, Survey], reading: ReadOptions
) -> Iterator[str]:
    styles = {name: column.style for name, column in judged.items() if column.numeric}
    said = {
        "The decimal mark is a comma in": [
            n for n, s in styles.items() if s.marks == "," and not s.dates
        ],
        "Unless --decimal says otherwise, 1.234 is a decimal in": [
            n for n in styles if judged[n].assumed
        ],
        "Dates count as days since 1970 in": [n for n, s in styles.items() if s.dates],
        "The unit after each number is left out in": [n for n, s in styles.items() if s.unit],
    }
    yield from (f"{start} {listing(names, 4)}." for start, names in said.items() if names)
    if texts := [column for column in seen if column.dtype == pl.String]:
        cells = pl.concat(texts).str.strip_chars(TRIMMED)
        markers = MISSING if reading.missing is None else reading.missing
        if found := sorted(cells.filter(cells.is_in(markers)).unique()):
            yield f"Missing cells are marked {listing(found)}."
