"""Files as one table."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from bayesrule.base.types import Array, FilePath
from bayesrule.table.numbers import holds_numbers, to_numbers
from bayesrule.table.reading import Reading, Request

__all__ = ["Chunk", "FileTable", "Request", "open_table"]


@dataclass(frozen=True)
class Chunk:
    frame: pl.DataFrame
    verbatim: pl.DataFrame
    ids: Array
    notes: tuple[str, ...] = ()
    strays: dict[str, int] = field(default_factory=dict)

    def place(self, row: int) -> str:
        return f"row {row + 1}"


@dataclass(frozen=True)
class FileTable:
    name: str
    names: tuple[str, ...]
    has_header: bool
    numeric: frozenset[str]
    rows: int
    cells: pl.DataFrame
    notes: tuple[str, ...] = ()
    dates: frozenset[str] = frozenset()

    def read(self, request: Request) -> Chunk:
        numbers = [to_numbers(self.cells[name])[0] for name in request.numbers]
        frame = pl.DataFrame(numbers + [self.cells[name] for name in request.strings])
        return Chunk(frame, self.cells.select(request.verbatim), np.arange(self.rows))

    def sample(self, request: Request, rows: int) -> tuple[Chunk, bool]:
        return self.read(request), True

    def parts(self, request: Request) -> Iterator[Callable[[], Chunk]]:
        yield partial(self.read, request)

    def tasks(self, request: Request) -> list[Callable[[], Iterator[Chunk]]]:
        return [lambda: iter([self.read(request)])]


def open_table(
    paths: FilePath | Sequence[FilePath],
    reading: Reading = Reading(),
    *,
    expected: Sequence[str] = (),
) -> FileTable:
    path = paths[0] if isinstance(paths, list | tuple) else paths
    data = sys.stdin.buffer.read() if path == "-" else Path(str(path)).read_bytes()
    first = data.split(b"\n")[0].decode()
    separator = max(",\t; ", key=first.count)
    header = not first[0].isdigit()
    cells = pl.read_csv(data, separator=separator, has_header=header, infer_schema=False)
    if not header:
        cells.columns = [f"column_{i + 1}" for i in range(cells.width)]
    numeric = frozenset(c.name for c in cells if holds_numbers(c))
    return FileTable(str(path), tuple(cells.columns), header, numeric, cells.height, cells)
