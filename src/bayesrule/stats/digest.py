"""A bounded digest of the rows that a model has learned, by which it knows them again."""

from __future__ import annotations

import numpy as np

from bayesrule.base import sizes
from bayesrule.base.chance import SAMPLING, splitmix64
from bayesrule.base.kernel import kernel
from bayesrule.base.types import Array
from bayesrule.base.value import Value, require
from bayesrule.data.batch import Batch
from bayesrule.data.hashing import column_hashes
from bayesrule.data.schema import Schema
from bayesrule.stats.row_hashes import row_hashes

_BASE, _MODULUS = 0xD1342543DE82EF95, 2**64
_COLUMNS = 24
_SHORT_BITS = 38
_MOST_TABLES = 32
_LEAST_ROWS = 20
"""A run of fewer different rows than this may come again by chance."""


def labelled_hashes(rows: Batch, schema: Schema) -> Array:
    """A hash of each row with its class, which a cast to float32 or a new survey weight keeps.

    A whole weight may be a count. A row with another count is then another row.
    """
    hashes: Array = row_hashes(rows, schema, _COLUMNS, np.float32) + column_hashes(rows.target)
    if (weights := rows.weights) is not None:
        counted = (weights == np.floor(weights)) & (weights != 1)
        hashes += splitmix64(weights.view(np.uint64), SAMPLING) * counted
    return hashes


def shortened(hashes: Array) -> Array:
    short: Array = (hashes * np.uint64(_BASE) >> np.uint64(64 - _SHORT_BITS)).view(np.int64)
    return short


class Checksum(Value, frozen=True):
    """A polynomial hash of some rows in their order, as in the Rabin-Karp search."""

    rows: int
    value: int

    def __post_init__(self) -> None:
        require(self.rows >= 0 and 0 <= self.value < _MODULUS, "The checksums")

    def __add__(self, later: Checksum) -> Checksum:
        value = self.value * pow(_BASE, later.rows, _MODULUS) + later.value
        return Checksum(self.rows + later.rows, value % _MODULUS)

    def find(self, hashes: Array) -> slice | None:
        """Where these rows stand among others, if they do."""
        if not _LEAST_ROWS <= self.rows <= len(hashes):
            return None
        running, shift = _running(hashes), np.uint64(pow(_BASE, self.rows, _MODULUS))
        windows = running[self.rows :] - running[: -self.rows] * shift
        for start in np.flatnonzero(windows == self.value)[:1].tolist():
            if np.count_nonzero(np.diff(hashes[start : start + self.rows])) >= _LEAST_ROWS - 1:
                return slice(start, start + self.rows)
        return None


@kernel
def _running(hashes: Array) -> Array:
    running = np.zeros(len(hashes) + 1, np.uint64)
    for i in range(len(hashes)):
        running[i + 1] = running[i] * np.uint64(_BASE) + hashes[i]
    return running


class RowDigest(Value, frozen=True):
    """least_hashes: a bottom-k sketch, which for few `rows` has the short hash of every one.

    tables: the checksum of each of the latest tables.
    """

    rows: int
    least_hashes: Array
    tables: tuple[Checksum, ...]

    def __post_init__(self) -> None:
        require(self.least_hashes.ndim == 1 and len(self.least_hashes) <= self.rows, "The digest")

    @classmethod
    def of(cls, hashes: Array) -> RowDigest:
        checksum = Checksum(len(hashes), int(_running(hashes)[-1]))
        return cls(len(hashes), _least(shortened(hashes), sizes.HASHED_ROWS), (checksum,))

    def __add__(self, later: RowDigest) -> RowDigest:
        """The digest of one table, from those of two of its batches."""
        joined = self.beside(later)
        return RowDigest(joined.rows, joined.least_hashes, (self.tables[0] + later.tables[0],))

    def beside(self, other: RowDigest) -> RowDigest:
        """The digest of separate tables."""
        hashes = _least(np.concatenate([self.least_hashes, other.least_hashes]), sizes.HASHED_ROWS)
        return RowDigest(
            self.rows + other.rows, hashes, (self.tables + other.tables)[-_MOST_TABLES:]
        )

    def shared_rows(self, other: RowDigest) -> int:
        """About how many rows both have, or 0 if they may be equal by chance."""
        sketches = self.least_hashes, other.least_hashes
        cut = [own.least_hashes[-1] for own in (self, other) if len(own.least_hashes) < own.rows]
        ours, theirs = (own[own <= min(cut, default=2**_SHORT_BITS)] for own in sketches)
        shared = len(np.intersect1d(ours, theirs))
        # The chance that two rows are equal, from how often they are within each table.
        pairs = sum(len(own) * (len(own) - 1) / 2 for own in (ours, theirs))
        equal = sum(
            n @ (n - 1) / 2 for n in (np.unique_counts(own).counts for own in (ours, theirs))
        )
        expected = (equal + 1) / max(pairs, 1) * len(ours) * len(theirs)
        return round(shared * self.rows / len(ours)) if shared > 3 * expected + 3 else 0


def _least(hashes: Array, count: int) -> Array:
    return np.sort(np.partition(hashes, count)[:count] if len(hashes) > count else hashes)
