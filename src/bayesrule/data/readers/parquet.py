"""The reader of Parquet files."""

from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from bayesrule.base.types import Array
from bayesrule.data.frames import declared_index
from bayesrule.data.readers.reader import Reader, even_ranges
from bayesrule.data.readers.text import ByteStore, OnDisk
from bayesrule.data.readers.typed import POLARS_ERRORS, TypedReader, describe_columns


class ParquetReader(TypedReader):
    scan_bytes = 2**23  # The types are declared, and one row costs as much as its whole range.

    def stored(self, rows: Array) -> pl.DataFrame:
        frames = []
        with _scan(self.store) as scan:
            for found, offsets in self.by_range(rows):
                frame = scan.slice(found.first, int(offsets[-1]) + 1).collect()
                frames.append(frame if frame.height == len(offsets) else frame[offsets])
            return pl.concat(frames or [scan.head(0).collect()])


def open_parquet(store: ByteStore) -> Reader:
    with _scan(store) as scan:
        columns, rows = describe_columns(scan, store.name), scan.select(pl.len()).collect().item()
        with store.open() as file:
            index = declared_index(pl.read_parquet_metadata(file).get("pandas"), columns["names"])
    # Long strings show only in the size of the file.
    row_bytes = max(8 * len(columns["names"]), 3 * store.size // max(rows, 1))
    return ParquetReader(store=store, ranges=even_ranges([rows], row_bytes), index=index, **columns)


@contextmanager
def _scan(store: ByteStore) -> Iterator[pl.LazyFrame]:
    content = store.path if isinstance(store, OnDisk) else store.read(0, store.size)
    with store.damaged_if("Parquet file", *POLARS_ERRORS):
        yield pl.scan_parquet(content, glob=False, hive_partitioning=False)
