"""Formats that a library reads from start to end: decoded once, in blocks that are set aside."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

import numpy as np
import polars as pl

from bayesrule.base import limits, sizes
from bayesrule.base.errors import InputError
from bayesrule.base.types import Array
from bayesrule.data.readers.reader import Reader, even_ranges
from bayesrule.data.readers.text import ByteStore, Spool
from bayesrule.data.readers.typed import POLARS_ERRORS, TypedReader, describe_columns

Block = TypeVar("Block")


class Blocks(Spool, Generic[Block]):
    """The blocks of rows that `decode` makes of a file, in a spool that no other process sees.

    outlines: each block without its rows.
    counts: the rows in each block.
    """

    def __init__(self, source: ByteStore, decode: Callable[[ByteStore], Iterable[Block]]) -> None:
        self._source, self._decode, self._offsets = source, decode, [0]
        self.outlines: list[Block] = []
        self.counts: list[int] = []
        super().__init__(source.name, self._serialised)
        self._firsts = np.cumsum([0, *self.counts])

    def _serialised(self) -> Iterator[bytes]:
        block: Any
        for k, block in enumerate(self._decode(self._source)):
            data = pickle.dumps(block, pickle.HIGHEST_PROTOCOL)
            self._offsets.append(self._offsets[-1] + len(data))
            self._source.require_modest_expansion(self._offsets[-1])
            outline: Any = block.clear() if isinstance(block, pl.DataFrame) else block[:0]
            self.outlines.append(outline)
            self.counts.append(block.shape[0])
            self._latest: tuple[int, Block] = k, block
            yield data

    def block(self, k: int) -> Block:
        if (latest := self._latest)[0] != k:
            start, stop = self._offsets[k : k + 2]
            latest = self._latest = k, pickle.loads(self.read(start, stop - start))
        return latest[1]

    def take(self, rows: Array) -> Iterator[Block]:
        """Yield the rising `rows` block by block. There is at least one block."""
        if not len(rows):
            yield self.outlines[0]
        for k, own in enumerate(np.split(rows, rows.searchsorted(self._firsts[1:-1]))):
            if len(own):
                block: Any = self.block(k)
                own = own - self._firsts[k]
                run = own[-1] - own[0] + 1 == len(own)
                yield block[int(own[0]) : int(own[-1]) + 1] if run else block[own]

    def __reduce__(self) -> tuple[Any, ...]:
        return Blocks, (self._source, self._decode)


@dataclass(frozen=True, kw_only=True)
class DecodedReader(TypedReader):
    """`outline` has the columns of all the blocks, in dtypes that hold the values of all."""

    store: Blocks[pl.DataFrame]
    outline: pl.DataFrame

    def stored(self, rows: Array) -> pl.DataFrame:
        return _stacked([self.outline, *self.store.take(rows)], self.store.name)


def open_decoded(store: ByteStore, decode: Callable[..., Iterable[pl.DataFrame]]) -> Reader:
    """Open a file that `decode(store, size=...)` turns into frames of about `size` bytes."""
    blocks = Blocks(store, partial(decode, size=sizes.BATCH_BYTES))
    outline = _stacked(blocks.outlines, store.name)
    columns = describe_columns(_stacked([outline, blocks.block(0)], store.name).lazy(), store.name)
    row_bytes = max(8 * len(columns["names"]), blocks.size // max(sum(blocks.counts), 1))
    ranges = even_ranges(blocks.counts, row_bytes)
    return DecodedReader(store=blocks, ranges=ranges, outline=outline, **columns)


def whole_lines(store: ByteStore, size: int) -> Iterator[tuple[int, bytes]]:
    """Cut UTF-8 text into pieces of about `size` bytes, each with the number of its first line."""
    line = 1
    with store.open() as file:
        while data := file.read(size):
            rest = file.readline(limits.CELL_BYTES + 1)
            following = line + data.count(b"\n")
            if len(rest) > limits.CELL_BYTES:
                raise InputError(
                    f"{store.name}, line {following} has over {limits.CELL_BYTES:,} bytes, which "
                    "is the limit. Write one row on each line."
                )
            yield line, (data + rest).removeprefix(b"\xef\xbb\xbf")
            line = following + rest.endswith(b"\n")


def _stacked(frames: list[pl.DataFrame], name: str) -> pl.DataFrame:
    try:
        return pl.concat(frames, how="diagonal_relaxed")
    except POLARS_ERRORS as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"A column of {name} changes its type ({cause}). Give it one.") from None
