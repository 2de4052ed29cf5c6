"""Every numeric and categorical column as a discrete variable, which all the terms share."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesrule.base.types import Array
from bayesrule.decision.rule import Note
from bayesrule.models.families.gaussian import flag_outside
from bayesrule.stats.cuts import Binner
from bayesrule.stats.levels import Coder
from bayesrule.stats.tables import Levels
from bayesrule.stats.value import Value, require
from bayesrule.table.batch import Batch

OTHER = 1
"""The code of a rare or unseen level. Known levels follow it, the most frequent first."""

MOST_CODES = 64
"""A numeric variable has at most this many codes, so that a set of them fits one machine word."""


@dataclass(frozen=True, eq=False)
class Rows:
    """A batch with its `codes`, rows x variables, and its `numbers`, rows x numeric variables."""

    batch: Batch
    codes: Array
    numbers: Array

    def __len__(self) -> int:
        return len(self.codes)


class Coding(Value, frozen=True):
    """The variables are the `numeric` columns, then the `nominal` ones. Code 0 is 'missing'.

    usual: 2 x numeric, the range outside which a value is far from the training data.
    """

    numeric: tuple[int, ...]
    cuts: tuple[Array, ...]
    usual: Array
    nominal: tuple[int, ...]
    levels: Levels

    def __post_init__(self) -> None:
        numeric = len(self.numeric)
        require(len(self.cuts) == numeric and self.usual.shape == (2, numeric), "Columns and cuts")
        require(all(c.ndim == 1 and len(c) + 2 <= MOST_CODES for c in self.cuts), "The cuts")
        require(len(self.levels) == len(self.nominal), "Columns and levels")

    @cached_property
    def columns(self) -> Array:
        return np.array(self.numeric + self.nominal, int)

    @cached_property
    def sizes(self) -> Array:
        return np.array([*map(len, self.cuts), *map(len, self.levels)], np.int64) + 2

    @cached_property
    def _binner(self) -> Binner:
        return Binner(self.cuts)

    @cached_property
    def coder(self) -> Coder:
        return Coder(tuple(("", *levels) for levels in self.levels))

    def encode(self, batch: Batch) -> Rows:
        numbers = np.ascontiguousarray(batch.numbers(self.numeric), float)
        codes = self._binner.codes(numbers)
        if self.nominal:
            codes = np.hstack([codes, self.coder.codes(batch, self.nominal, OTHER)])
        return Rows(batch, codes, numbers)

    def flag(self, rows: Rows, flags: Array) -> None:
        flag_outside(rows.numbers, self.usual[0], self.usual[1], flags)
        flags[(rows.codes[:, len(self.numeric) :] == OTHER).any(axis=1)] |= np.uint8(Note.UNSEEN)
