"""A table in a Parquet file."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import polars as pl

from bayesrule.base import limits, sizes
from bayesrule.base.errors import InputError
from bayesrule.base.threads import blocks
from bayesrule.data.readers.stretches import Cells, Stretch
from bayesrule.data.readers.text import Bytes, OnDisk

_CELL_BYTES = 8


@dataclass(frozen=True)
class Parquet:
    name: str
    source: Bytes
    names: tuple[str, ...]
    stretches: tuple[Stretch, ...]
    has_header: bool = True
    notes: tuple[str, ...] = ()

    def shortened(self, stretch: Stretch, share: float) -> Stretch:
        """Rows cost little more to decode than to pass over, so they are taken at even steps."""
        return stretch._replace(rows=max(1, round(share * stretch.rows)))

    def cells(
        self, stretches: Sequence[Stretch], plain: Collection[str], empty_rows: bool
    ) -> Cells:
        ids, frames = [], []
        with _readable(self.name):
            scan = _scan(self.source)
            for stretch in stretches or [Stretch()]:
                stored = stretch.size // (_CELL_BYTES * len(self.names))
                rows = np.arange(stretch.rows) * stored // max(stretch.rows, 1)
                frame = scan.slice(stretch.first, stored).collect()
                frames.append(frame if stored == stretch.rows else frame[rows])
                ids.append(stretch.first + rows)
        return Cells(pl.concat(frames), np.concatenate(ids))

    def place(self, key: int) -> str:
        return f"{self.name}, row {key + 1}"


def open_parquet(name: str, source: Bytes) -> Parquet:
    with _readable(name):
        names = tuple(_scan(source).collect_schema())
        rows = _scan(source).select(pl.len()).collect().item()
    if not names:
        raise InputError(f"{name} has no columns. Give a file that holds a table.")
    limits.require_within(len(names), limits.COLUMNS, f"columns in {name}", "Leave some out.")
    row_bytes = _CELL_BYTES * len(names)
    # Long strings show only in the size of the file.
    step = sizes.BATCH_BYTES // max(row_bytes, 3 * source.size // max(rows, 1))
    stretches = tuple(
        Stretch(0, (part.stop - part.start) * row_bytes, part.start, part.stop - part.start)
        for part in blocks(rows, step)
    )
    return Parquet(name, source, names, stretches)


def _scan(source: Bytes) -> pl.LazyFrame:
    stored = source.path if isinstance(source, OnDisk) else source.read(0, source.size)
    return pl.scan_parquet(stored, glob=False, hive_partitioning=False)


@contextmanager
def _readable(name: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{name} is a damaged Parquet file ({cause}). Get a new copy.") from None
