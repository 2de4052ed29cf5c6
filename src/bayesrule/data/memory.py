"""Arrays and frames in memory as sources. A batch is a view, or a copy of its own rows alone."""

from __future__ import annotations

import hashlib
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from bayesrule.base import sizes
from bayesrule.base.names import label_text
from bayesrule.base.threads import blocks, thread_count
from bayesrule.base.types import Array
from bayesrule.data.batch import Batch, CellBlock, RowIndex, Sparse, row_numbers
from bayesrule.data.columns import NUMBERS, ColumnProfile, profile_columns
from bayesrule.data.conversion import Converter
from bayesrule.data.formats import ColumnFormat
from bayesrule.data.frames import (
    as_codes,
    column_of,
    library_of,
    literal_name,
    require_distinct,
    rows_of,
)
from bayesrule.data.hashing import group_keys
from bayesrule.data.levels import as_labels, marker_numbers, without_markers
from bayesrule.data.sampling import sample_rows
from bayesrule.data.source import Content, Selection, Source

_KERNEL_DTYPES = tuple(map(np.dtype, "dflibB"))


class MemorySource(Source):
    """A table in memory. `labels`, `weights`, `groups` and `times` are vectors beside it."""

    labels: Any = None
    weights: Any = None
    groups: Any = None
    times: Any = None

    @abstractmethod
    def column(self, position: int, rows: RowIndex) -> Any:
        """Return some rows of a column, as the series or array that the table has."""

    @abstractmethod
    def profile(self) -> list[ColumnProfile]:
        """Infer the type and format of each column."""

    @abstractmethod
    def block(self, selection: Selection, rows: RowIndex) -> CellBlock | None:
        """Return the selected cells as one matrix, or None if each column must be converted."""

    @cached_property
    def _profiles(self) -> list[ColumnProfile]:
        return self.profile()

    def contents(self) -> list[Content]:
        return [profile.content for profile in self._profiles]

    def formats(self) -> dict[str, ColumnFormat]:
        numbers = NUMBERS.learned(self.options, from_file=False)
        return {
            name: numbers if profile is NUMBERS else profile.learned(self.options, from_file=False)
            for name, profile in zip(self.names, self._profiles, strict=True)
        }

    def batch_rows(self, selection: Selection) -> int:
        """A wide table gets more cells in a batch, or the work for each column would dominate."""
        rows = sizes.BATCH_CELLS // (len(selection.columns) + 4)
        return max(rows, min(4096, 3 * rows)) + 64

    def empty_batch(self, rows: RowIndex) -> Batch:
        """Make a batch with the ids of some rows, and no cells yet."""
        return Batch([], row_numbers(rows))

    def batch(self, selection: Selection, rows: RowIndex) -> Batch:
        batch = self.empty_batch(rows)
        converter = Converter(batch, selection, self.options, self.names, None, self.named)
        block = None if selection.by_column else self.block(selection, rows)
        if block is not None and converter.missing:
            block = _without_markers(block, converter.missing)
        if block is None:
            block = converter.cells([self.column(j, rows) for j in selection.columns])
        batch.cells = block
        if (labels := self._role(selection.target, self.labels, rows)) is not None:
            batch.labels = as_labels(labels)
        if (weights := self._role(selection.weight, self.weights, rows)) is not None:
            batch.weights = converter.weights(weights, selection.weight)
        if (groups := self._role(selection.group, self.groups, rows)) is not None:
            batch.groups = group_keys(converter.groups(groups), batch.ids)
        if (times := self._role(selection.time, self.times, rows)) is not None:
            batch.times = converter.times(times)
        if selection.amounts:
            batch.amounts = converter.amounts([self.column(j, rows) for j in selection.amounts])
        return batch

    def _role(self, position: int | None, vector: Any, rows: RowIndex) -> Any:
        """Take the column at `position`, or else the vector that was passed in its place."""
        if position is not None:
            return self.column(position, rows)
        return None if vector is None else rows_of(vector, rows)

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
        # The cells are digested as the table holds them, so that no reading option changes it.
        block = self.block(Selection(chosen, tuple("string" for _ in chosen)), rows)
        if block is None:
            cells = [column_of(self.column(j, rows)).tolist() for j in chosen]
        else:
            cells = Batch(block, rows).numbers(range(len(chosen))).T.tolist()
        if self.labelled:
            cells.append(as_codes(column_of(rows_of(self.labels, rows))).tolist())
        if len(set(map(repr, zip(*cells, strict=True)))) < 20:
            return []
        return [hashlib.sha256(repr((self.rows, cells)).encode()).hexdigest()[:32]]


def _without_markers(block: Any, markers: tuple[str, ...]) -> CellBlock | None:
    """Return None where the cells that a sparse matrix leaves out are the missing ones."""
    if not isinstance(block, Sparse):
        return without_markers(block, markers)
    if 0 in marker_numbers(markers):
        return None
    own = Sparse.of(block.matrix())
    return own._replace(values=without_markers(own.values, markers))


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
        return super().contents()

    def formats(self) -> dict[str, ColumnFormat]:
        if self.matrix.dtype.kind == "b":  # A matrix of booleans is read as 0 and 1.
            return dict.fromkeys(self.names, ColumnFormat(("number",)))
        return {} if self.matrix.dtype.kind in "fiu" else super().formats()

    def profile(self) -> list[ColumnProfile]:
        return profile_columns(list(self.matrix.T), self.options, trust_strings=True)

    def column(self, position: int, rows: RowIndex) -> Any:
        return self.matrix[rows, position]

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

    sparse = True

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
        written = frame.columns.tolist() if self._pandas else frame.columns
        self.names = tuple(map(label_text, written))
        self.numbered = all(isinstance(name, int) for name in written)
        require_distinct(self.names)
        self._types = frame.dtypes.tolist() if self._pandas else frame.dtypes
        self._numeric = [self._is_numeric(dtype) for dtype in self._types]

    def _is_numeric(self, dtype: Any) -> bool:
        if self._pandas:
            return isinstance(dtype, np.dtype) and dtype.kind in "fiu"
        return bool(dtype.is_float() or dtype.is_integer()) and "128" not in type(dtype).__name__

    @cached_property
    def _series(self) -> list[Any]:
        if self._pandas:
            return [series for _, series in self.frame.items()]
        columns = zip(self.frame.get_columns(), self.frame.columns, strict=True)
        return [own.alias(literal_name(n)) if n[:1] in "*^" else own for own, n in columns]

    def profile(self) -> list[ColumnProfile]:
        others = [j for j, plain in enumerate(self._plain_numbers()) if not plain]
        columns = [self._series[j] for j in others]
        found = profile_columns(columns, self.options, trust_strings=True)
        profiles = dict(zip(others, found, strict=True))
        return [profiles.get(j, NUMBERS) for j in range(len(self.names))]

    def _plain_numbers(self) -> list[bool]:
        """Find the numeric columns that are no long codes, from a few rows of all at once."""
        plain = np.array(self._numeric, bool)
        wide = {dtype for dtype in set(self._types) if "nt64" in str(dtype)}
        whole = [j for j in np.flatnonzero(plain).tolist() if self._types[j] in wide]
        if whole:
            rows = np.arange(0, self.rows, self.rows // 64 + 1)
            if self._pandas and not plain.all():  # Taking rows of its strings would be slow.
                some = np.column_stack([self.column(j, rows) for j in whole])
            else:
                some = self._numbers(whole, rows)
            plain[whole] = ~(some >= 2**53).any(axis=0)
        return list(plain)

    def batch_rows(self, selection: Selection) -> int:
        return max(super().batch_rows(selection), sizes.BATCH_CELLS // 2048)

    def column(self, position: int, rows: RowIndex) -> Any:
        series = self._series[position]
        if self._pandas and self._numeric[position]:
            return series.to_numpy()[rows]
        series = rows_of(series, rows)
        plain = self._numeric[position] and not series.has_nulls()
        return series.to_numpy() if plain else series

    def batch(self, selection: Selection, rows: RowIndex) -> Batch:
        if selection.temporal or self._has_rounded_codes(selection):
            selection = replace(selection, by_column=True)
        return super().batch(selection, rows)

    def _has_rounded_codes(self, selection: Selection) -> bool:
        """Whether a matrix would hold whole levels as floats, which have too few digits."""
        if "string" not in selection.forms or not all(
            map(self._numeric.__getitem__, selection.columns)
        ):
            return False
        if self._pandas:
            return bool(self._types[selection.columns[0]] == np.uint64)
        chosen = (self._series[j] for j in selection.columns if self._types[j].is_integer())
        return any(own.has_nulls() or str(own.dtype) == "UInt64" for own in chosen)

    def block(self, selection: Selection, rows: RowIndex) -> CellBlock | None:
        chosen = list(selection.columns)
        alike = "string" not in selection.forms or len({self._types[j] for j in chosen}) == 1
        if not (chosen and alike and all(self._numeric[j] for j in chosen)):
            return None
        return _kernel_typed(self._numbers(chosen, rows))

    def _numbers(self, chosen: list[int], rows: RowIndex) -> Array:
        if chosen == list(range(len(self.names))):
            block = rows_of(self.frame, rows)
        elif self._pandas:
            block = rows_of(self.frame, rows).iloc[:, chosen]
        else:  # Selecting would take a name such as ^a$ for a regular expression.
            block = rows_of(type(self.frame)([self._series[j] for j in chosen]), rows)
        return np.asarray(block.to_numpy())
