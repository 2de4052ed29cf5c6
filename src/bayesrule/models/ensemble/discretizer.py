"""Every numeric and categorical column as a discrete variable, which the base learners share."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from zlib import crc32

import numpy as np

from bayesrule.base.names import label_text
from bayesrule.base.types import Array
from bayesrule.base.value import Value, require
from bayesrule.data.batch import Batch, Coded
from bayesrule.models.novelty import Flags
from bayesrule.stats.cuts import Binner
from bayesrule.stats.levels import LevelEncoder
from bayesrule.stats.tables import Levels

OTHER = 1
"""The code of a rare or unseen level. Known levels follow it, the most frequent first."""

MOST_CODES = 64
"""A numeric variable has at most this many codes, so that a set of them fits one machine word."""

MOST_BUCKETS = 2**20


@dataclass(frozen=True, eq=False)
class Encoded:
    """A batch with its `codes`, rows x variables, and its `numbers`, rows x numeric variables."""

    batch: Batch
    codes: Array
    numbers: Array

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: Array | slice) -> Encoded:
        return Encoded(self.batch.take(rows), self.codes[rows], self.numbers[rows])


class Discretizer(Value, frozen=True):
    """The variables are the `numeric` columns, the `nominal` ones, then the `hashed` ones.

    Code 0 is 'missing'.
    hashed: (column, buckets) for nominal columns with many more levels than the sample shows.
    limits: 2 x numeric, the range outside which a value is far from the training data.
    """

    numeric: tuple[int, ...]
    cuts: tuple[Array, ...]
    limits: Array
    nominal: tuple[int, ...]
    levels: Levels
    hashed: tuple[tuple[int, int], ...]

    def __post_init__(self) -> None:
        numeric = len(self.numeric)
        require(len(self.cuts) == numeric and self.limits.shape == (2, numeric), "Columns and cuts")
        require(all(c.ndim == 1 and len(c) + 2 <= MOST_CODES for c in self.cuts), "The cuts")
        require(len(self.levels) == len(self.nominal), "Columns and levels")
        require(all(j in self.nominal and 0 < n <= MOST_BUCKETS for j, n in self.hashed), "Buckets")

    @cached_property
    def columns(self) -> Array:
        return np.array([*self.numeric, *self.nominal, *(j for j, _ in self.hashed)], int)

    @cached_property
    def sizes(self) -> Array:
        known = [*map(len, self.cuts), *map(len, self.levels), *(n for _, n in self.hashed)]
        return np.array(known, np.int64) + 2

    @cached_property
    def binner(self) -> Binner:
        return Binner(self.cuts)

    @cached_property
    def encoder(self) -> LevelEncoder:
        return LevelEncoder(tuple(("", *levels) for levels in self.levels))

    def encode(self, batch: Batch) -> Encoded:
        numbers = np.ascontiguousarray(batch.numbers(self.numeric), float)
        codes = self.binner.codes(numbers)
        if self.nominal:
            hashed = (_buckets(batch.coded(column), count) for column, count in self.hashed)
            codes = np.column_stack(
                [codes, self.encoder.codes(batch, self.nominal, OTHER), *hashed]
            )
        return Encoded(batch, codes, numbers)

    def adopt(self, own: Encoded, unknown: Array, filled: Encoded, filler: Discretizer) -> Encoded:
        """Our `own` rows, with the `unknown` cells as they were `filled` in another's codes."""
        if filler is self:
            return filled
        codes = own.codes.copy()
        codes[:, : len(self.numeric)] = self.binner.codes(filled.numbers)
        for k, levels in enumerate(filler.levels):
            if (gaps := unknown[:, (v := len(self.numeric) + k)]).any():
                ours = np.array([0, OTHER, *self.encoder.find(k, levels, OTHER)])
                codes[gaps, v] = ours[filled.codes[gaps, v]]
        return Encoded(own.batch, codes, filled.numbers)

    def flag(self, batch: Batch, flags: Flags) -> None:
        flags.mark_far(self.numeric, batch.numbers(self.numeric), *self.limits)
        columns, unseen = self.encoder.unseen(batch, self.nominal)
        listed = ~np.isin(columns, [column for column, _ in self.hashed])
        flags.mark_unseen(batch, np.compress(listed, columns), unseen[:, listed])


def _buckets(column: Coded, count: int) -> Array:
    return column.recoded(
        [crc32(label_text(level).encode()) % count + 2 for level in column.levels]
    )
