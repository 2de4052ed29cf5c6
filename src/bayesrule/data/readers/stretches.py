"""What every format offers: a table in stretches of rows that can be read in any order."""

from collections.abc import Collection, Sequence
from typing import NamedTuple, Protocol

import numpy as np
import polars as pl

from bayesrule.base.errors import InputError
from bayesrule.base.types import Array
from bayesrule.data.readers.text import Bytes


class Stretch(NamedTuple):
    """`size` bytes from `start`, with `rows` records from `first` and `lines` from `line`."""

    start: int = 0
    size: int = 0
    first: int = 0
    rows: int = 0
    line: int = 1
    lines: int = 0


class Cells(NamedTuple):
    frame: pl.DataFrame
    ids: Array
    notes: tuple[str, ...] = ()


class Stored(Protocol):
    """One file's table."""

    @property
    def name(self) -> str: ...

    @property
    def source(self) -> Bytes: ...

    @property
    def names(self) -> tuple[str, ...]: ...

    @property
    def has_header(self) -> bool: ...

    @property
    def notes(self) -> tuple[str, ...]: ...

    @property
    def stretches(self) -> tuple[Stretch, ...]: ...

    def shortened(self, stretch: Stretch, share: float) -> Stretch:
        """The whole rows in the first `share` of a stretch."""

    def cells(
        self, stretches: Sequence[Stretch], plain: Collection[str], empty_rows: bool
    ) -> Cells: ...

    def place(self, key: int) -> str:
        """Where the record with this number is, in words."""


def row_ids(stretches: Sequence[Stretch]) -> Array:
    ranges = [np.arange(s.first, s.first + s.rows, dtype=np.int64) for s in stretches]
    return np.concatenate([np.zeros(0, np.int64), *ranges])


def runs(stretches: Sequence[Stretch], size: int) -> list[Sequence[Stretch]]:
    """Consecutive groups of about `size` bytes. There is always one, even if it is empty."""
    groups: list[list[Stretch]] = [[]]
    filled = 0
    for stretch in stretches:
        if filled >= size:
            groups.append([])
            filled = 0
        groups[-1].append(stretch)
        filled += stretch.size
    return list(groups)


def unread_format(name: str, kind: str) -> InputError:
    return InputError(
        f"{name} is {kind} file, which bayesrule does not read. Save it as CSV, xlsx or Parquet."
    )
