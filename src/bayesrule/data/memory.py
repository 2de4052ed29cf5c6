"""Arrays and frames in memory as sources. A batch is a view, or a copy of its own rows alone."""

from __future__ import annotations

import hashlib
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable
from functools import cache, cached_property, partial
from itertools import compress
from typing import Any

import numpy as np

from bayesrule.base import sizes
from bayesrule.base.errors import InputError
from bayesrule.base.names import label_text, listing
from bayesrule.base.threads import blocks, thread_count
from bayesrule.base.types import Array
from bayesrule.data.batch import Batch, CellBlock, Coded, RowIndex, Sparse, row_numbers
from bayesrule.data.columns import as_numbers, is_date, profile_columns
from bayesrule.data.frames import as_codes, column_of, library_of, rows_of
from bayesrule.data.hashing import group_keys
from bayesrule.data.sampling import sample_rows
from bayesrule.data.source import Content, Selection, Source

_KERNEL_DTYPES = tuple(map(np.dtype, "dflibB"))


class MemorySource(Source):
    """A table in memory. `labels`, `weights` and `groups` are vectors passed apart from it."""

    labels: Any = None
    weights: Any = None
    groups: Any = None

    @abstractmethod
    def column(self, position: int, rows: RowIndex) -> Array | Coded: ...

    @abstractmethod
    def block(self, selection: Selection, rows: RowIndex) -> CellBlock | None:
        """Return the selected cells as one matrix, or None if each column must be converted."""

    def batch_rows(self, selection: Selection) -> int:
        """A wide table gets more cells in a batch, or the work for each column would dominate."""
        rows = sizes.BATCH_CELLS // (len(selection.columns) + 4)
        return max(rows, min(4096, 3 * rows)) + 64

    def empty_batch(self, rows: RowIndex) -> Batch:
        """Make a batch with the ids of some rows, and no cells yet."""
        return Batch([], row_numbers(rows))

    def batch(self, selection: Selection, rows: RowIndex) -> Batch:
        batch = self.empty_batch(rows)
        if (block := self.block(selection, rows)) is None:
            block = [self.column(position, rows) for position in selection.columns]
            for j, (column, form) in enumerate(zip(block, selection.forms, strict=True)):
                if form == "number" and isinstance(column, Coded):
                    block[j] = as_numbers(column, self.names[selection.columns[j]], batch)
        batch.cells = block
        if (labels := self._role(selection.target, self.labels, rows)) is not None:
            batch.labels = as_codes(labels)
        if (weights := self._role(selection.weight, self.weights, rows)) is not None:
            batch.weights = as_numbers(weights, "weight", batch)
        if (groups := self._role(selection.group, self.groups, rows)) is not None:
            batch.groups = group_keys(groups, batch.ids)
        return batch

    def _role(self, position: int | None, vector: Any, rows: RowIndex) -> Array | Coded | None:
        """Read the column at `position`, or else the vector that was passed in its place."""
        if position is not None:
            return self.column(position, rows)
        return None if vector is None else column_of(rows_of(vector, rows))

    def parts(self, selection: Selection) -> list[Callable[[], Batch]]:
        slices = blocks(self.rows, self.batch_rows(selection)) or [slice(0, 0)]
        return [partial(self.batch, selection, rows) for rows in slices]

    def sample(self, selection: Selection, rows: int) -> tuple[Batch, bool]:
        whole = self.rows <= rows
        chosen = slice(0, self.rows) if whole else sample_rows(self.rows, rows)
        return self.batch(selection, chosen), whole

    def fingerprints(self) -> list[str]:
        """A table of few distinct rows has no digest, since it may well come twice by chance."""
        rows, width = np.arange(0, self.rows, self.rows // 64 + 1), len(self.names)
        chosen = tuple(range(width)[:: width // 30 + 1])
        batch = self.batch(Selection(chosen, tuple("string" for _ in chosen)), rows)
        block = batch.cells
        columns = block if isinstance(block, list) else batch.numbers(range(len(chosen))).T
        cells = [c.tolist() for c in (*columns, *([batch.target] if self.labelled else []))]
        if len(set(map(repr, zip(*cells, strict=True)))) < 20:
            return []
        return [hashlib.sha256(repr((self.rows, cells)).encode()).hexdigest()[:32]]


@cache
def _positions(width: int) -> tuple[str, ...]:
    return tuple(map(str, range(width)))


class MatrixSource(MemorySource):
    """A two-dimensional array. Its columns are named by their positions from 0."""

    named = False

    def __init__(self, matrix: Any) -> None:
        self.matrix = matrix
        self.rows, width = matrix.shape
        self.names = _positions(width)

    def contents(self) -> list[Content]:
        if self.matrix.dtype.kind in "fiub":
            return ["number"] * len(self.names)
        return [p.content for p in profile_columns(list(self.matrix.T), trust_strings=True)]

    def column(self, position: int, rows: RowIndex) -> Array | Coded:
        return column_of(self.matrix[rows, position])

    def block(self, selection: Selection, rows: RowIndex) -> CellBlock | None:
        if self.matrix.dtype.kind not in "fiub":
            return None
        block: Array = self.matrix[rows]
        if len(selection.columns) < len(self.names):
            block = block.take(selection.columns, axis=1)
        return _kernel_typed(block)


def _kernel_typed(values: Array) -> Array:
    return values if values.dtype in _KERNEL_DTYPES else values.astype(float)


class SparseSource(MatrixSource):
    """A SciPy sparse matrix."""

    def __init__(self, matrix: Any) -> None:
        matrix = matrix.tocsr()
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
        super().__init__(matrix)

    def batch_rows(self, selection: Selection) -> int:
        if not selection.sparse:
            return super().batch_rows(selection)
        small = 20 * self.matrix.nnz < sizes.BATCH_CELLS
        return self.rows if small else -(-self.rows // thread_count())

    def column(self, position: int, rows: RowIndex) -> Array:
        return np.ravel(self.matrix[rows][:, [position]].toarray())

    def block(self, selection: Selection, rows: RowIndex) -> CellBlock | None:
        block = Sparse.of(self.matrix).take(rows)
        if len(selection.columns) < len(self.names):
            block = Sparse.of(block.matrix()[:, list(selection.columns)])
        return (
            block
            if block.values.dtype in _KERNEL_DTYPES
            else Sparse.of(block.matrix().astype(float))
        )


class FrameSource(MemorySource):
    """A pandas or Polars frame."""

    def __init__(self, frame: Any) -> None:
        self.frame = frame
        self.rows = len(frame)
        self._pandas = library_of(frame) == "pandas"
        self.names = tuple(
            map(label_text, frame.columns.tolist() if self._pandas else frame.columns)
        )
        if len(set(self.names)) < len(self.names):
            twice = [name for name, count in Counter(self.names).items() if count > 1]
            raise InputError(f"Several columns are named {listing(twice)}. Rename them.")
        self._types = frame.dtypes.tolist() if self._pandas else frame.dtypes
        self._numeric = [self._is_numeric(dtype) for dtype in self._types]

    def _is_numeric(self, dtype: Any) -> bool:
        if self._pandas:
            return isinstance(dtype, np.dtype) and dtype.kind in "fiu"
        return bool(dtype.is_float() or dtype.is_integer())

    @cached_property
    def _series(self) -> list[Any]:
        return [s for _, s in self.frame.items()] if self._pandas else self.frame.get_columns()

    def contents(self) -> list[Content]:
        return self._contents

    @cached_property
    def _contents(self) -> list[Content]:
        others = [self._series[j] for j, numeric in enumerate(self._numeric) if not numeric]
        profiles = iter(profile_columns(others, trust_strings=True))
        return ["number" if numeric else next(profiles).content for numeric in self._numeric]

    def dates(self) -> tuple[str, ...]:
        return tuple(compress(self.names, map(is_date, self._types)))

    def batch_rows(self, selection: Selection) -> int:
        return max(super().batch_rows(selection), sizes.BATCH_CELLS // 2048)

    def column(self, position: int, rows: RowIndex) -> Array | Coded:
        return column_of(rows_of(self._series[position], rows))

    def block(self, selection: Selection, rows: RowIndex) -> CellBlock | None:
        chosen = list(selection.columns)
        alike = "string" not in selection.forms or len({self._types[j] for j in chosen}) == 1
        if not (chosen and alike and all(self._numeric[j] for j in chosen)):
            return None
        block = rows_of(self.frame, rows)
        if chosen != list(range(len(self.names))):
            block = block.iloc[:, chosen] if self._pandas else block[:, chosen]
        return _kernel_typed(block.to_numpy())
