"""A folder or a zip archive of parts as one table, with hive columns from names like year=2024."""

import os
import re
import threading
import zipfile
from bisect import bisect_right
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile
from pathlib import Path, PurePath
from typing import IO, Any, NamedTuple
from urllib.parse import unquote

import numpy as np
import polars as pl

from bayesrule.base.errors import InputError, plural
from bayesrule.base.language import _
from bayesrule.base.names import listing, matches
from bayesrule.base.types import Array
from bayesrule.data.options import ReadOptions
from bayesrule.data.readers.reader import Reader, RowRange
from bayesrule.data.readers.text import ByteStore, OnDisk, decompressed, open_bytes, unpacked
from bayesrule.data.readers.typed import POLARS_ERRORS

Opener = Callable[[ByteStore, ReadOptions, Sequence[str]], Reader]

_HIVE = re.compile(r"([^=]+)=(.*)")
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_KEPT_BYTES = 2**26


class Part(NamedTuple):
    """One file of a table: how to get its bytes, and its value in each hive column."""

    content: Callable[[], ByteStore]
    keys: Mapping[str, str | None]


class _Readers:
    """Opens parts on demand. Of those that had to be unpacked, only the latest few stay open."""

    def __init__(
        self, parts: Sequence[Part], opener: Opener, options: ReadOptions, names: Sequence[str]
    ) -> None:
        self.parts, self.opener, self.options, self.names = parts, opener, options, names
        self._in_place: dict[int, Reader] = {}
        self._unpacked: dict[int, Reader] = {}
        self._lock = threading.Lock()

    def open(self, k: int, again: bool = False) -> Reader:
        with self._lock:
            if again or not (reader := self._in_place.get(k) or self._unpacked.get(k)):
                reader = self.opener(self.parts[k].content(), self.options, self.names)
                kept = self._unpacked
                while len(kept) > 1 and sum(r.store.size for r in kept.values()) > _KEPT_BYTES:
                    del kept[next(iter(kept))]
                (self._in_place if isinstance(reader.store, OnDisk) else kept)[k] = reader
            return reader

    def __reduce__(self) -> tuple[Any, ...]:
        return _Readers, (self.parts, self.opener, self.options, self.names)


@dataclass(frozen=True, kw_only=True)
class FolderReader(Reader):
    """The hive columns `keys` come first, so that the parts' last column stays the last.

    firsts: the number of each part's first row.
    shifts: what turns a part's own number for a row into the table's.
    orders: where each of a part's columns stands among the parts' common columns.
    """

    readers: _Readers
    keys: tuple[str, ...]
    firsts: tuple[int, ...]
    shifts: tuple[int, ...]
    orders: tuple[tuple[int, ...], ...]

    def read(
        self, rows: Array, floats: Collection[str], empty_rows: bool
    ) -> tuple[pl.DataFrame, Array, list[str]]:
        frames, found, notes = [], [], []
        hive, stored = self.names[: len(self.keys)], self.names[len(self.keys) :]
        for k, own in enumerate(np.split(rows, rows.searchsorted(self.firsts[1:]))):
            if len(own) or not (k or len(rows)):
                part = replace(self.readers.open(k), names=tuple(stored[j] for j in self.orders[k]))
                frame, kept, said = part.read(own - self.shifts[k], floats, empty_rows)
                values = (self.readers.parts[k].keys[key] for key in self.keys)
                columns = [
                    pl.Series(name, [value], pl.String).new_from_index(0, frame.height)
                    for name, value in zip(hive, values, strict=True)
                ]
                frames.append(pl.DataFrame([*columns, *map(frame.get_column, stored)]))
                found.append(kept + self.shifts[k])
                notes += said
        try:
            return pl.concat(frames, how="vertical_relaxed"), np.concatenate(found), notes
        except POLARS_ERRORS as error:
            cause = str(error).partition("\n")[0]
            raise InputError(
                f"The parts of {self.store.name} differ in the type of a column ({cause}). "
                "Write them again with one schema."
            ) from None

    def place(self, row: int) -> str:
        k = bisect_right(self.firsts, row) - 1
        return self.readers.open(k).place(row - self.shifts[k])


def open_parts(
    store: ByteStore,
    parts: Sequence[Part],
    opener: Opener,
    options: ReadOptions,
    expected: Sequence[str],
) -> Reader:
    """Open the `parts` of a folder or archive as one table."""
    if not parts:
        raise InputError(f"{store.name} holds no file of data. Give a file that holds a table.")
    readers = _Readers(parts, opener, options, expected)
    first = readers.open(0)
    keys = tuple(key for key in parts[0].keys if not matches(key, first.names))
    if len(parts) == 1 and not keys:
        return first
    readers.names = first.names
    readers.options = options if first.has_header else replace(options, has_header=False)
    surveys = [_Survey.of(readers.open(k)) for k in range(len(parts))]
    # A sparse part has only the columns that it uses, unless it is told to expect more.
    widest = max(surveys, key=lambda survey: len(survey.names))
    readers.names = widest.names
    ranges, firsts, shifts, orders = [RowRange()], [], [], []
    for k, survey in enumerate(surveys):
        if len(survey.names) < len(widest.names):
            survey = _Survey.of(readers.open(k, again=True))
        if parts[k].keys.keys() != parts[0].keys.keys():
            raise InputError(
                f"{survey.name} and {surveys[0].name} lie in folders of different hive columns. "
                "Move the file that is no part of the table."
            )
        firsts.append(ranges[-1].next().first)
        shifts.append(firsts[-1] - sum(each.first for each in survey.ranges[:1]))
        orders.append(survey.order_in(widest))
        for each in survey.ranges:
            ranges.append(ranges[-1].next()._replace(size=each.size, rows=each.rows))
    names = [survey.name.removeprefix(store.name).lstrip("/\\") for survey in surveys]
    notes = [
        _(
            "Read {files} as one table: {names}.",
            files=plural(len(parts), "file"),
            names=listing(names, 3),
        )
    ]
    notes += dict.fromkeys(note for survey in surveys for note in survey.notes)
    hive = (
        [_("The names of folders give the first columns: {names}.", names=listing(keys))]
        if keys
        else []
    )
    return FolderReader(
        store=store,
        names=(*keys, *widest.names),
        ranges=tuple(ranges[1:]),
        has_header=first.has_header,
        spreadsheet=first.spreadsheet,
        notes=(*notes[len(parts) == 1 : 10], *hive),
        index=first.index,
        sparse=widest.sparse and not keys,
        readers=readers,
        keys=keys,
        firsts=tuple(firsts),
        shifts=tuple(shifts),
        orders=tuple(orders),
    )


class _Survey(NamedTuple):
    """What is remembered of a part while it is closed."""

    name: str
    names: tuple[str, ...]
    has_header: bool
    ranges: tuple[RowRange, ...]
    notes: tuple[str, ...]
    sparse: bool

    @classmethod
    def of(cls, reader: Reader) -> "_Survey":
        return cls(
            reader.store.name,
            reader.names,
            reader.has_header,
            reader.ranges,
            reader.notes,
            reader.sparse,
        )

    def order_in(self, other: "_Survey") -> tuple[int, ...]:
        """Find each column among the other's, by name or else by position."""
        order = list(range(len(self.names)))
        if self.names != other.names and self.has_header and other.has_header:
            order = [(*matches(name, other.names), -1)[0] for name in self.names]
        if sorted(order) != list(range(len(other.names))):
            raise InputError(
                f"{self.name} and {other.name} have different columns: only one has "
                f"{listing(sorted({*self.names} ^ {*other.names}))}. Name the files of one table."
            )
        return tuple(order)


def files_in(path: str) -> list[Path]:
    """List the files of data in a folder and below it, or else the file itself."""
    if not Path(path).is_dir():
        return [Path(path)]
    found = []
    for folder, inner, names in os.walk(path, followlinks=True, onerror=_raise):
        inner[:] = filter(_is_data, inner)
        found += [Path(folder, name) for name in names if _is_data(name)]
    return sorted((file for file in found if file.stat().st_size), key=_natural_order)


def parts_on_disk(path: str) -> list[Part]:
    """List a folder's parts. The hive folders that hold `path` itself count too."""
    root = Path(path).absolute()
    if (root / "_delta_log").is_dir():
        raise InputError(
            f"{path} is a Delta table, whose files include deleted rows. Export it as Parquet."
        )
    above = root.parents if root.is_file() else [root, *root.parents]
    outer = [*takewhile(_HIVE.fullmatch, (folder.name for folder in above))][::-1]
    return [
        Part(
            partial(_on_disk, str(file), file.absolute()),
            _hive_keys([*outer, *file.relative_to(path).parts[:-1]]),
        )
        for file in files_in(path)
    ]


def parts_in_zip(store: ByteStore, members: Sequence[zipfile.ZipInfo]) -> list[Part]:
    parts = []
    for member in sorted(members, key=lambda member: _natural_order(member.filename)):
        steps = PurePath(member.filename).parts
        if member.file_size and all(map(_is_data, steps)):
            if member.flag_bits & 1:
                raise InputError(f"{store.name} is protected by a password. Unpack it first.")
            parts.append(Part(partial(_in_zip, store, member.filename), _hive_keys(steps[:-1])))
    return parts


def _on_disk(name: str, path: Path) -> ByteStore:
    """Open a part under the user's name for it, unless this process works in another folder."""
    return open_bytes(name if Path(name).absolute() == path else str(path))


def _in_zip(store: ByteStore, member: str) -> ByteStore:
    name = f"{store.name}/{member}"
    return decompressed(unpacked(store, name, "zip", partial(_open_member, member)))


def _open_member(member: str, file: IO[bytes]) -> IO[bytes]:
    return zipfile.ZipFile(file).open(member)


def _is_data(name: str) -> bool:
    """Hidden files, checksums and markers such as _SUCCESS are not, but a folder _c0=1 is."""
    marker = name.startswith("_") and "=" not in name
    return not (marker or name.startswith(".") or name.endswith(".crc"))


def _hive_keys(folders: Sequence[str]) -> dict[str, str | None]:
    pairs = (found.groups() for folder in folders if (found := _HIVE.fullmatch(folder)))
    return {unquote(key): None if value == _HIVE_NULL else unquote(value) for key, value in pairs}


def _natural_order(path: object) -> str:
    """Sort part.2 before part.10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path))


def _raise(error: OSError) -> None:
    raise error
