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
from bayesrule.base.chance import SAMPLING, uniform
from bayesrule.base.errors import InputError
from bayesrule.base.names import label_text, listing
from bayesrule.base.threads import blocks, thread_count
from bayesrule.base.types import Array
from bayesrule.data.batch import Batch, Cells, Coded, Rows, Sparse
from bayesrule.data.frames import (
    as_codes,
    as_numbers,
    column_of,
    content_of,
    is_date,
    library_of,
    rows_of,
)
from bayesrule.data.source import Content, Selection, Source

_NATIVE = tuple(map(np.dtype, "dflibB"))


class MemorySource(Source):
    """A table in memory. `labels` and `weights` are vectors that came apart from it."""

    labels: Any = None
    weights: Any = None

    @abstractmethod
    def column(self, position: int, rows: Rows) -> Array | Coded: ...

    @abstractmethod
    def cells(self, selection: Selection, rows: Rows, notes: dict[str, str]) -> Cells: ...

    def batch_rows(self, selection: Selection) -> int:
        """More cells in a batch of a wide table, where the work for each column would dominate."""
        rows = sizes.BATCH_CELLS // (len(selection.columns) + 4)
        return max(rows, min(4096, 3 * rows)) + 64

    def batch(self, selection: Selection, rows: Rows) -> Batch:
        notes: dict[str, str] = {}
        ids = np.arange(rows.start, rows.stop) if isinstance(rows, slice) else rows
        batch = Batch(self.cells(selection, rows, notes), ids, notes=notes)
        if selection.target is not None:
            batch.labels = as_codes(self.column(selection.target, rows))
        elif self.labelled:
            batch.labels = as_codes(column_of(rows_of(self.labels, rows)))
        if selection.weight is not None:
            batch.weights = as_numbers(self.column(selection.weight, rows))[0]
        elif self.weights is not None:
            batch.weights = as_numbers(column_of(rows_of(self.weights, rows)))[0]
        return batch

    def slices(self, selection: Selection) -> list[slice]:
        size = self.batch_rows(selection)
        return [slice(0, self.rows)] if self.rows <= size else blocks(self.rows, size)

    def parts(self, selection: Selection) -> list[Callable[[], Batch]]:
        return [partial(self.batch, selection, rows) for rows in self.slices(selection)]

    def sample(self, selection: Selection, rows: int) -> tuple[Batch, bool]:
        if self.rows <= rows:
            return self.batch(selection, slice(0, self.rows)), True
        # One row from each of `rows` equal stretches.
        edges = np.arange(rows + 1) * self.rows // rows
        jitter = uniform(edges[:-1], SAMPLING) * np.diff(edges)
        return self.batch(selection, edges[:-1] + jitter.astype(int)), False

    def fingerprints(self) -> list[str]:
        """None for a table of few distinct rows, which may well come twice by chance."""
        rows, width = np.arange(0, self.rows, self.rows // 64 + 1), len(self.names)
        chosen = tuple(range(width)[:: width // 30 + 1])
        batch = self.batch(Selection(chosen, tuple("string" for _ in chosen)), rows)
        columns = (
            batch.cells if isinstance(batch.cells, list) else [*batch.numbers(range(len(chosen))).T]
        )
        cells = [
            np.array([None, *c.levels], dtype=object)[c.codes].tolist()
            if isinstance(c, Coded)
            else c.tolist()
            for c in [*columns, *([batch.target] if self.labelled else [])]
        ]
        if len(set(map(repr, zip(*cells, strict=True)))) < 20:
            return []
        return [hashlib.sha256(repr((self.rows, cells)).encode()).hexdigest()[:32]]

    def converted(
        self, selection: Selection, rows: Rows, notes: dict[str, str]
    ) -> list[Array | Coded]:
        """The selected columns one by one, each in the form asked for."""
        columns = [self.column(position, rows) for position in selection.columns]
        for j, (column, form) in enumerate(zip(columns, selection.forms, strict=True)):
            if form == "number" and isinstance(column, Coded):
                columns[j], stray = as_numbers(column)
                if stray is not None:
                    name = self.names[selection.columns[j]]
                    row = rows.start + stray if isinstance(rows, slice) else rows[stray]
                    word = listing([column.levels[column.codes[stray] - 1]])
                    notes[name] = f"Row {row + 1}, {name}: {word} is no number, so it is missing."
        return columns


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
        return [content_of(column) for column in self.matrix.T]

    def column(self, position: int, rows: Rows) -> Array | Coded:
        return column_of(self.matrix[rows, position])

    def cells(self, selection: Selection, rows: Rows, notes: dict[str, str]) -> Cells:
        if self.matrix.dtype.kind not in "fiub":
            return self.converted(selection, rows, notes)
        block: Array = self.matrix[rows]
        if len(selection.columns) < len(self.names):
            block = block.take(selection.columns, axis=1)
        return _native(block)


def _native(values: Array) -> Array:
    return values if values.dtype in _NATIVE else values.astype(float)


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

    def column(self, position: int, rows: Rows) -> Array:
        return np.ravel(self.matrix[rows][:, [position]].toarray())

    def cells(self, selection: Selection, rows: Rows, notes: dict[str, str]) -> Cells:
        block = Sparse.of(self.matrix).take(rows)
        if len(selection.columns) < len(self.names):
            block = Sparse.of(block.matrix()[:, list(selection.columns)])
        return block if block.values.dtype in _NATIVE else Sparse.of(block.matrix().astype(float))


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
        self._plain = [self._is_plain(dtype) for dtype in self._types]
        self._series: list[Any] = []

    def _is_plain(self, dtype: Any) -> bool:
        if self._pandas:
            return isinstance(dtype, np.dtype) and dtype.kind in "fiu"
        return bool(dtype.is_float() or dtype.is_integer())

    def series(self, position: int) -> Any:
        if not self._series:
            frame = self.frame
            self._series = [s for _, s in frame.items()] if self._pandas else frame.get_columns()
        return self._series[position]

    def contents(self) -> list[Content]:
        return self._contents

    @cached_property
    def _contents(self) -> list[Content]:
        return ["number" if p else content_of(self.series(j)) for j, p in enumerate(self._plain)]

    def dates(self) -> tuple[str, ...]:
        return tuple(compress(self.names, map(is_date, self._types)))

    def batch_rows(self, selection: Selection) -> int:
        return max(super().batch_rows(selection), sizes.BATCH_CELLS // 2048)

    def column(self, position: int, rows: Rows) -> Array | Coded:
        return column_of(rows_of(self.series(position), rows))

    def cells(self, selection: Selection, rows: Rows, notes: dict[str, str]) -> Cells:
        chosen = list(selection.columns)
        alike = "string" not in selection.forms or len({self._types[j] for j in chosen}) == 1
        if not (chosen and alike and all(self._plain[j] for j in chosen)):
            return self.converted(selection, rows, notes)
        block = rows_of(self.frame, rows)
        if chosen != list(range(len(self.names))):
            block = block.iloc[:, chosen] if self._pandas else block[:, chosen]
        return _native(block.to_numpy())
