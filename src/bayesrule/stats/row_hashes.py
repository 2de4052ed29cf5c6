"""A hash of each row's cells, the same in every batch and kind of source, in any column order."""

from functools import lru_cache
from zlib import crc32

import numpy as np

from bayesrule.base.chance import SAMPLING, splitmix64
from bayesrule.base.kernel import inner, kernel
from bayesrule.base.names import normalise_name
from bayesrule.base.types import Array
from bayesrule.data.batch import Batch, Sparse
from bayesrule.data.hashing import coded_hashes
from bayesrule.data.schema import Schema


@lru_cache(maxsize=8)
def _salts(names: tuple[str, ...]) -> Array:
    """An odd number for each column, from its name."""
    key = normalise_name if len(names) < 1000 else str
    sums = np.array([crc32(key(name).encode(errors="replace")) for name in names])
    salts: Array = splitmix64(sums, SAMPLING) | np.uint64(1)
    return salts


@np.errstate(over="ignore")
def row_hashes(batch: Batch, schema: Schema, most: int = 2**20, precision: type = float) -> Array:
    """uint64. Of a dense table's columns, only `most` are read, chosen by their names."""
    salts, hashes, cells = _salts(schema.used_names), np.zeros(len(batch), np.uint64), batch.cells
    if isinstance(cells, Sparse) and not schema.strings:
        _add_sparse(
            cells.values.astype(precision, copy=False), cells.columns, cells.starts, salts, hashes
        )
        return hashes
    chosen = np.sort(salts.argsort()[:most]).tolist()
    strings = set(schema.strings)
    if coded := [j for j in chosen if j in strings]:
        for column, own in zip(coded, coded_hashes([*map(batch.coded, coded)]), strict=True):
            hashes += own * salts[column]
    if numeric := [j for j in chosen if j not in strings]:
        _add_dense(batch.numbers(numeric).astype(precision, copy=False), salts[numeric], hashes)
    return hashes


@inner
def _cell_hash(value: float, salt: np.uint64) -> np.uint64:
    """0 for a zero, as in a sparse row. The last bits, which saving as text may change, are cut."""
    bits = np.float64(value).view(np.uint64) if value == value else np.uint64(2**62 + 2**61)
    mixed = ((bits + np.uint64(2**9)) >> np.uint64(10)) * salt
    mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    return np.uint64(mixed ^ (mixed >> np.uint64(29))) if value != 0 else np.uint64(0)


@kernel
def _add_dense(values: Array, salts: Array, hashes: Array) -> None:
    for i in range(len(values)):
        total = hashes[i]
        for j in range(len(salts)):
            total += _cell_hash(values[i, j], salts[j])
        hashes[i] = total


@kernel
def _add_sparse(values: Array, columns: Array, starts: Array, salts: Array, hashes: Array) -> None:
    for i in range(len(hashes)):
        for k in range(starts[i], starts[i + 1]):
            hashes[i] += _cell_hash(values[k], salts[columns[k]])
