"""A batch: some rows of a table, in the forms that the kernels read."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from bayesrule.base.language import _
from bayesrule.base.names import label_text
from bayesrule.base.types import Array, Label
from bayesrule.data.unreadable import ALL_READABLE, Unreadable

if TYPE_CHECKING:
    import polars as pl

RowIndex: TypeAlias = slice | Array
Positions: TypeAlias = Sequence[int] | Array


def row_numbers(rows: RowIndex) -> Array:
    return np.arange(rows.start, rows.stop) if isinstance(rows, slice) else rows


@dataclass(frozen=True, eq=False)
class Coded:
    """A column as codes: 0 is missing, and k is `levels[k - 1]`. A level may be unused."""

    codes: Array
    levels: Sequence[Label]

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: RowIndex) -> Coded:
        return Coded(self.codes[rows], self.levels)

    def tolist(self) -> list[Any]:
        """Return the level of each row, or None where it is missing."""
        return list(np.array([None, *self.levels], dtype=object)[self.codes])

    def counts(self, weights: Array | None = None) -> Array:
        """Count how often each level occurs."""
        return np.bincount(self.codes, weights, len(self.levels) + 1)[1:]

    def recoded(self, codes: Any) -> Array:
        """Return the column with `codes[k]` for level k, and 0 where it is missing."""
        table = np.zeros(len(self.levels) + 1, np.int32)
        table[1:] = codes
        return table.take(self.codes, mode="clip")

    def float_codes(self) -> Array:
        """Return the codes as floats, with NaN for a missing cell."""
        return np.where(self.codes, self.codes, np.nan)

    def compact(self) -> Coded:
        """Drop the unused levels."""
        used = self.counts() > 0
        if used.all():
            return self
        return Coded(self.recoded(used.cumsum()), list(compress(self.levels, used)))

    def in_order(self) -> Coded:
        order = sorted(range(len(self.levels)), key=self.levels.__getitem__)
        return Coded(self.recoded(np.argsort(order) + 1), [self.levels[k] for k in order])

    def renamed(self, names: Sequence[Label | None]) -> Coded:
        """Give each level a new name. Equal names merge, and None means missing."""
        known = {name: k for k, name in enumerate(dict.fromkeys([None, *names]))}
        levels = [name for name in known if name is not None]
        unchanged = len(levels) == len(names)
        return Coded(self.codes if unchanged else self.recoded([known[n] for n in names]), levels)


def factorize(values: Array) -> Coded:
    """Code any one-dimensional array. Small whole numbers need no sort."""
    if values.dtype.kind in "iub" and len(values):
        low, high = int(values.min()), int(values.max())
        if high - low < 1024 and abs(high) < 2**30:
            codes = np.subtract(values, np.int64(low - 1), casting="unsafe", dtype=np.int32)
            return Coded(codes, np.arange(low, high + 1).astype(values.dtype).tolist())
    if values.dtype.kind in "fiu":
        distinct = np.unique(values)
        distinct = distinct[distinct == distinct] + values.dtype.type(0)  # No NaN, and no -0.0.
        codes = (np.searchsorted(distinct, values) + 1) % (len(distinct) + 1)
        shortest = distinct.astype(str).astype(float) if values.dtype == np.float32 else distinct
        return Coded(codes.astype(np.int32), shortest.tolist())
    cells = values.tolist()
    try:
        known = {cell: k + 1 for k, cell in enumerate(dict.fromkeys(cells))}
    except TypeError:  # A cell is a list or the like.
        return factorize(np.array([str(cell) for cell in cells], dtype=object))
    codes = np.fromiter(map(known.__getitem__, cells), np.int32, len(cells))
    return Coded(codes, list(known)).renamed([as_label(cell) for cell in known])


def as_label(cell: Any) -> Label | None:
    """Return a plain Python value, or None for each library's way of saying 'missing'."""
    if type(cell) is str:
        return cell or None
    value = cell.item() if isinstance(cell, np.generic) else cell
    if isinstance(value, int | float):
        return value if value == value else None
    return None if value is None or str(value) in ("", "<NA>", "NaT") else str(value)


class Sparse(NamedTuple):
    """Compressed sparse rows. `starts` need not begin at 0, so that a slice copies nothing."""

    values: Array
    columns: Array
    starts: Array
    width: int

    def matrix(self) -> Any:
        from scipy.sparse import csr_array

        used = slice(self.starts[0], self.starts[-1])
        parts = (self.values[used], self.columns[used], self.starts - self.starts[0])
        return csr_array(parts, shape=(len(self.starts) - 1, self.width))

    @classmethod
    def of(cls, matrix: Any) -> Sparse:
        return cls(matrix.data, matrix.indices, matrix.indptr, matrix.shape[1])

    def take(self, rows: RowIndex) -> Sparse:
        if isinstance(rows, slice):
            return self._replace(starts=self.starts[rows.start : rows.stop + 1])
        return Sparse.of(self.matrix()[rows])


CellBlock: TypeAlias = Array | Sparse | list[Array | Coded]


@dataclass(eq=False, slots=True)
class Batch:
    """Rows of the selected columns.

    cells: one matrix, dense or sparse, or a list of columns.
    ids: a number for each row that is the same on every pass over the source.
    labels, weights, kept: the target, the row weights and the columns to copy to the output.
    notes: what the reader met, keyed by subject so that each is said once.
    place: where a row is, in words, from its id.
    groups: a uint64 key for each row, which is equal for the rows of one group.
    unreadable: the cells that should have been numbers, in all the rows read with these.
    times: when each row was observed, as a number or as days since 1970; NaN if that is missing.
    amounts: rows x the columns that costs come from.
    bounds: by column, the text such as "<3" that each of some numbers stands for.
    """

    cells: CellBlock
    ids: Array
    labels: Coded | None = None
    weights: Array | None = None
    kept: pl.DataFrame | None = None
    notes: dict[str, str] = field(default_factory=dict)
    place: Callable[[int], str] | None = None
    groups: Array | None = None
    unreadable: Unreadable = ALL_READABLE
    times: Array | None = None
    amounts: Array | None = None
    bounds: dict[int, dict[float, str]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.ids)

    def where(self, row: int) -> str:
        key = int(self.ids[row])
        return self.place(key) if self.place else _("row {row}", row=key + 1)

    @property
    def target(self) -> Coded:
        assert self.labels is not None
        return self.labels

    @property
    def weights_or_ones(self) -> Array:
        return np.ones(len(self)) if self.weights is None else self.weights

    def numbers(self, columns: Positions) -> Array:
        """Return rows x `columns`, which are in rising order, with NaN for missing."""
        if isinstance(self.cells, list):
            stack = np.array([self.cells[j] for j in columns], dtype=float)
            return stack.reshape(len(columns), len(self)).T
        if isinstance(self.cells, Sparse):
            dense: Array = self.cells.matrix()[:, list(columns)].toarray()
            return dense
        return self.cells if len(columns) == self.cells.shape[1] else self.cells[:, list(columns)]

    def coded(self, column: int) -> Coded:
        cells = self.cells[column] if isinstance(self.cells, list) else self.numbers([column])[:, 0]
        return cells if isinstance(cells, Coded) else factorize(cells)

    def value(self, row: int, column: int) -> Label | None:
        cell = self.take(slice(row, row + 1)).coded(column)
        return cell.levels[cell.codes[0] - 1] if cell.codes[0] else None

    def take(self, rows: RowIndex) -> Batch:
        """Take the rows of a slice with both ends given, or of an array of positions."""
        if isinstance(rows, slice) and rows.stop - rows.start == len(self):
            return self
        cells = self.cells
        if isinstance(cells, list):
            cells = [column[rows] for column in cells]
        else:
            cells = cells.take(rows) if isinstance(cells, Sparse) else _take_rows(cells, rows)
        return Batch(
            cells,
            self.ids[rows],
            None if self.labels is None else self.labels[rows],
            None if self.weights is None else self.weights[rows],
            None if self.kept is None else self.kept[rows],
            self.notes,
            self.place,
            None if self.groups is None else self.groups[rows],
            self.unreadable,
            None if self.times is None else self.times[rows],
            None if self.amounts is None else self.amounts[rows],
            self.bounds,
        )

    def only(self, columns: Positions) -> Batch:
        """Select some of the columns."""
        if isinstance(self.cells, list):
            return replace(self, cells=[self.cells[j] for j in columns])
        if isinstance(self.cells, Sparse):
            return replace(self, cells=Sparse.of(self.cells.matrix()[:, list(columns)]))
        return replace(self, cells=self.numbers(columns))

    def detached(self, rows: Array) -> Batch:
        """Copy some rows, so that they keep nothing else of this batch alive."""
        part = replace(self.take(rows), place=None)
        if isinstance(part.cells, list):
            part.cells = [c.compact() if isinstance(c, Coded) else c for c in part.cells]
        return part


def joined(batches: Sequence[Batch]) -> Batch:
    """Concatenate the rows of several batches of one source."""
    filled = [batch for batch in batches if len(batch)] or batches[:1]
    if len(filled) == 1:
        return filled[0]
    fields = ("cells", "ids", "labels", "weights", "groups", "times", "amounts")
    whole = Batch(**{name: _concatenate([getattr(b, name) for b in filled]) for name in fields})
    for column, texts in (pair for batch in filled for pair in batch.bounds.items()):
        whole.bounds.setdefault(column, {}).update(texts)
    return whole


def _concatenate(pieces: Sequence[Any]) -> Any:
    if pieces[0] is None:
        return None
    if isinstance(pieces[0], list):
        return [_concatenate(column) for column in zip(*pieces, strict=True)]
    if isinstance(pieces[0], Sparse):
        from scipy.sparse import vstack

        return Sparse.of(vstack([piece.matrix() for piece in pieces], format="csr"))
    if not any(isinstance(piece, Coded) for piece in pieces):
        return np.concatenate(pieces)
    known: dict[str, tuple[int, Label]] = {}  # By text, so that 1 and '1' are one level.
    codes = [
        piece.recoded(
            [known.setdefault(label_text(n), (len(known) + 1, n))[0] for n in piece.levels]
        )
        for piece in (p if isinstance(p, Coded) else factorize(p) for p in pieces)
    ]
    return Coded(np.concatenate(codes), [level for _, level in known.values()])


def _take_rows(matrix: Array, rows: RowIndex) -> Array:
    """`take` is faster than indexing, but would first copy a matrix that is not in row order."""
    whole_rows = matrix.flags.c_contiguous and not isinstance(rows, slice)
    taken: Array = matrix.take(np.asarray(rows), axis=0) if whole_rows else matrix[rows]
    return taken
