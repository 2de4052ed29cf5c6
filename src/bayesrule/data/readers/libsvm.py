"""The reader of libsvm (SVMlight) files. Their rows stay sparse until a batch needs them."""

import io
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.datasets import load_svmlight_file

from bayesrule.base import limits, sizes
from bayesrule.base.errors import InputError
from bayesrule.base.language import _
from bayesrule.base.types import Array
from bayesrule.data.batch import Sparse
from bayesrule.data.readers.decoded import Blocks, whole_lines
from bayesrule.data.readers.reader import Reader, even_ranges, require_width
from bayesrule.data.readers.text import ByteStore

_FEATURE = re.compile(r"feature_(\d{1,9})")
_WIDE = 200


@dataclass(frozen=True, kw_only=True)
class LibsvmReader(Reader):
    """A block is a CSR matrix with the label in column 0, and index k in column k + 1.

    columns: the blocks' column for each name.
    """

    store: Blocks[Any]
    columns: Array
    width: int

    def read(
        self, rows: Array, floats: Collection[str], empty_rows: bool
    ) -> tuple[pl.DataFrame, Array, list[str]]:
        cells = self._matrix(rows)[:, self.columns].toarray(order="F")
        return pl.DataFrame(cells, list(self.names), orient="row"), rows, []

    def split_sparse(
        self, rows: Array, features: Sequence[str], others: Collection[str]
    ) -> tuple[Sparse, Reader] | None:
        if len(features) < _WIDE:
            return None
        column = dict(zip(self.names, self.columns.tolist(), strict=True))
        matrix = self._matrix(rows)[:, [column[name] for name in features]]
        matrix.sort_indices()
        names = tuple(dict.fromkeys([*others, self.names[-1]]))
        rest = replace(self, names=names, columns=np.array([column[name] for name in names]))
        return Sparse.of(matrix), rest

    def _matrix(self, rows: Array) -> Any:
        parts = [
            sparse.csr_array((part.data, part.indices, part.indptr), (part.shape[0], self.width))
            for part in self.store.take(rows)
        ]
        return sparse.vstack(parts, format="csr")


def open_libsvm(store: ByteStore, expected: Sequence[str]) -> Reader:
    """Name each column by its index as written. `expected` indices that never occur are 0."""
    blocks = Blocks(store, partial(_decode, size=sizes.BATCH_BYTES))
    known = [int(found[1]) for name in expected if (found := _FEATURE.fullmatch(name))]
    last = max(*(outline.shape[1] - 2 for outline in blocks.outlines), *known, 0)
    from_zero = 0 in known or any(
        (blocks.block(k).indices == 1).any() for k in range(len(blocks.counts))
    )
    require_width(last + from_zero + 1, store.name)
    indices = np.arange(0 if from_zero else 1, last + 1)
    notes = [_("It is a libsvm file, whose labels are the last column.")]
    if known and last > max(known):
        notes.append(
            _(
                "Its indices run to {last:,}, and those expected to {expected:,}.",
                last=last,
                expected=max(known),
            )
        )
    if known and from_zero and 0 not in known and len(known) > 1:
        notes.append(_("It has the index 0, which was not expected. Check that both count alike."))
    return LibsvmReader(
        store=blocks,
        names=(*(f"feature_{k}" for k in indices.tolist()), "label"),
        ranges=even_ranges(blocks.counts, 8 * (len(indices) + 1)),
        notes=tuple(notes),
        columns=np.append(indices + 1, 0),
        width=last + 2,
        sparse=len(indices) >= _WIDE,
    )


def _decode(store: ByteStore, size: int) -> Iterator[Any]:
    for first, data in whole_lines(store, size):
        try:
            matrix, labels = load_svmlight_file(io.BytesIO(data), zero_based=True)
        except (ValueError, OverflowError):
            raise _bad_line(data.split(b"\n"), first, store.name) from None
        what, remedy = f"indices in {store.name}", "Keep fewer features."
        limits.require_within(matrix.shape[1], limits.COLUMNS, what, remedy)
        yield sparse.hstack([sparse.csr_array(labels[:, None]), matrix], format="csr")


def _bad_line(lines: list[bytes], first: int, name: str) -> InputError:
    """Find the first line that the library refuses, by bisection."""
    while len(lines) > 1:
        half = len(lines) // 2
        try:
            load_svmlight_file(io.BytesIO(b"\n".join(lines[:half])), zero_based=True)
            lines, first = lines[half:], first + half
        except (ValueError, OverflowError):
            lines = lines[:half]
    return InputError(
        f"{name}, line {first} is not one numeric label and then pairs such as 3:0.5 with rising "
        "indices. Correct it, or get a new copy."
    )
