"""A source: a table that gives its rows as batches, as often as it is asked."""

from __future__ import annotations

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import reduce
from types import MappingProxyType
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np

from bayesrule.base.errors import InputError, plural
from bayesrule.base.names import find, matches
from bayesrule.base.threads import in_parallel
from bayesrule.base.types import Array
from bayesrule.data.batch import Batch
from bayesrule.data.formats import UNRECORDED, ColumnFormat
from bayesrule.data.options import INFERRED, ReadOptions

Result = TypeVar("Result")

Form: TypeAlias = Literal["number", "string", "verbatim"]
"""How to read a column. In a file, `verbatim` keeps words such as NA that mean 'missing'."""

Content: TypeAlias = Literal["number", "date", "time", "string"]


@dataclass(frozen=True)
class Selection:
    """What a batch holds, by the positions of the source's columns.

    `sparse` says that sparse rows will stay sparse, so that a batch may hold many.
    `empty_rows` says that a file's row of bare separators is a case with every cell missing.
    `group` is the column that says which rows depend on each other, such as a subject's id.
    `formats`, by position in the batch, and `missing` say how a model's fit read its table.
    `temporal` says that some of those formats are dates or times, and so refuse plain numbers.
    `by_column` says that even a matrix of numbers must be converted one column at a time.
    `time` is the column that orders the rows, and `time_format` says how it is written.
    `amounts` are the columns that costs come from.
    """

    columns: tuple[int, ...]
    forms: tuple[Form, ...]
    target: int | None = None
    weight: int | None = None
    keep: tuple[int, ...] = ()
    sparse: bool = False
    empty_rows: bool = False
    group: int | None = None
    formats: Mapping[int, ColumnFormat] | None = None
    missing: tuple[str, ...] | None = None
    temporal: bool = False
    by_column: bool = False
    time: int | None = None
    time_format: ColumnFormat = UNRECORDED
    amounts: tuple[int, ...] = ()

    def format(self, column: int) -> ColumnFormat:
        return self.formats.get(column, UNRECORDED) if self.formats else UNRECORDED


class Source(ABC):
    """A table. `named` says that `names` are the user's own. `rows` may be an estimate."""

    name: str = "the table"
    names: tuple[str, ...]
    named: bool = True
    rows: int
    notes: tuple[str, ...] = ()
    labelled: bool = False
    """Whether the labels came apart from the table, as scikit-learn passes them."""
    file_classes: tuple[str, ...] = ()
    """The class of each file, if the labels are the files' names."""
    file_count: int = 0
    stated_kinds: Mapping[str, Literal["text", "ignore"]] = MappingProxyType({})
    """The kinds that the format fixes, by column."""
    numbered: bool = False
    """Whether the names are integers, which pandas gives to the columns of an array."""
    sparse: bool = False
    """Whether the columns are those of a sparse matrix."""
    index_columns: tuple[str, ...] = ()
    """The columns that the table declares to be the index of the frame that it came from."""
    options: ReadOptions = INFERRED

    @abstractmethod
    def contents(self) -> list[Content]:
        """Return the inferred type of each column."""

    @abstractmethod
    def formats(self) -> dict[str, ColumnFormat]:
        """Return how each column is written. Those of an array of numbers are left out."""

    @abstractmethod
    def sample(self, selection: Selection, rows: int) -> tuple[Batch, bool]:
        """Return up to `rows` rows from across the source, and whether that is all of them."""

    @abstractmethod
    def parts(self, selection: Selection) -> Iterator[Callable[[], Batch]] | list[Any]:
        """Return jobs that each read one batch, in order. There is at least one."""

    @abstractmethod
    def fingerprints(self) -> list[str]:
        """Return digests that tell when the same data comes again."""

    def map(self, work: Callable[[Batch], Result], selection: Selection) -> Iterator[Result]:
        """Apply `work` to every batch, on several threads, in order."""
        return in_parallel(lambda read: work(read()), self.parts(selection))

    def total(self, work: Callable[[Batch], Result], selection: Selection) -> Result:
        """Sum `work` over the batches."""
        return reduce(operator.add, self.map(work, selection))

    def position(self, column: str | int) -> int:
        """Find a column by its name, or else by its number from 1."""
        if not matches(column, self.names) and str(column).isdecimal():
            if not 1 <= int(column) <= len(self.names):
                width = plural(len(self.names), "column")
                raise InputError(f"There is no column {column}: {self.name} has {width}.")
            return int(column) - 1
        return find(column, self.names, "column", f" in {self.name}")


def checked_weights(batch: Batch) -> Batch:
    """Drop the rows of weight 0, and refuse a negative or missing weight."""
    if batch.weights is None or not len(batch):
        return batch
    weights: Array = np.array(batch.weights, dtype=float)
    if (bad := np.flatnonzero(~np.isfinite(weights) | (weights < 0))).size:
        raise InputError(
            f"{batch.where(bad[0])} has the weight {weights[bad[0]]:g}. "
            "A weight is a finite number, 0 or more."
        )
    batch = replace(batch, weights=weights)
    return batch if weights.all() else batch.take(np.flatnonzero(weights))
