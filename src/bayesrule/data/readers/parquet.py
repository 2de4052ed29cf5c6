"""The reader of Parquet files."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

import polars as pl

from bayesrule.base import limits, sizes
from bayesrule.base.errors import InputError
from bayesrule.base.threads import blocks
from bayesrule.base.types import Array
from bayesrule.data.readers.reader import Reader, RowRange
from bayesrule.data.readers.text import ByteStore, OnDisk


class ParquetReader(Reader):
    def read(
        self, rows: Array, floats: Collection[str], empty_rows: bool
    ) -> tuple[pl.DataFrame, Array, list[str]]:
        frames = []
        with _scan(self.store) as scan:
            for found, offsets in self.by_range(rows):
                frame = scan.slice(found.first, int(offsets[-1]) + 1).collect()
                frames.append(frame if frame.height == len(offsets) else frame[offsets])
            frame = pl.concat(frames or [scan.head(0).collect()])
        frame.columns = list(self.names)
        return frame, rows, []


def open_parquet(store: ByteStore) -> Reader:
    with _scan(store) as scan:
        names, rows = tuple(scan.collect_schema()), scan.select(pl.len()).collect().item()
    if not names:
        raise InputError(f"{store.name} has no columns. Give a file that holds a table.")
    limits.require_within(len(names), limits.COLUMNS, f"columns in {store.name}", "Leave some out.")
    row_bytes = 8 * len(names)
    # Long strings show only in the size of the file.
    step = sizes.BATCH_BYTES // max(row_bytes, 3 * store.size // max(rows, 1))
    ranges = tuple(
        RowRange(0, (part.stop - part.start) * row_bytes, part.start, part.stop - part.start)
        for part in blocks(rows, step)
    )
    return ParquetReader(store=store, names=names, ranges=ranges)


@contextmanager
def _scan(store: ByteStore) -> Iterator[pl.LazyFrame]:
    content = store.path if isinstance(store, OnDisk) else store.read(0, store.size)
    with store.damaged_if("Parquet file", pl.exceptions.PolarsError, pl.exceptions.PanicException):
        yield pl.scan_parquet(content, glob=False, hive_partitioning=False)
