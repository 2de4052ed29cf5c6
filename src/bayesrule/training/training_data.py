"""Training data: a labelled table with its schema and a sample, ready for any number of passes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bayesrule.base import sizes
from bayesrule.base.errors import InputError
from bayesrule.base.language import _
from bayesrule.base.names import listing
from bayesrule.base.types import Array, Label
from bayesrule.data.batch import Batch, Coded
from bayesrule.data.roles import Roles
from bayesrule.data.schema import CellError, Schema
from bayesrule.data.source import Result, Selection, Source
from bayesrule.data.unreadable import ALL_READABLE
from bayesrule.models.learner import Sample
from bayesrule.stats.digest import Checksum
from bayesrule.stats.summary import require_few_classes
from bayesrule.training.labels import relabelled, usable

_SAMPLE_CELLS = 50_000_000


@dataclass(frozen=True, eq=False)
class TrainingData:
    """sample: usable rows from across the source, if any were needed.

    whole: whether they are all its usable rows. The source is then not read again.
    share: how much of the table they are.
    unsplit: the sample as it was, if the rows of a frequency table were split.
    find_groups: gives a batch's rows their groups, if no column does.
    redundancy: how many dependent rows say as much as one independent row.
    new_rows: which of a batch's rows to learn, if some were learned before. `checksum` is then
        that of the whole table.
    classes: a label that differs from one of these only in how it is written is read as that one.
    """

    source: Source
    schema: Schema
    selection: Selection
    sample: Batch | None = None
    whole: bool = False
    share: float = 1.0
    notes: tuple[str, ...] = ()
    unsplit: Batch | None = None
    find_groups: Callable[[Batch], Array] | None = None
    redundancy: float = 1.0
    new_rows: Callable[[Batch], Array] | None = None
    checksum: Checksum | None = None
    classes: tuple[Label, ...] = ()

    @property
    def sampled(self) -> Batch:
        assert self.sample is not None
        return self.sample

    @property
    def split_rows(self) -> int:
        """How many more rows the sample has than the source."""
        return len(self.sampled) - len(self.unsplit) if self.unsplit else 0

    @property
    def sample_size(self) -> int:
        width = 1 if self.selection.sparse else len(self.source.names)
        return min(sizes.SAMPLE_ROWS, max(_SAMPLE_CELLS // width, 500))

    def sample_of(self, rows: Batch | None) -> Sample | None:
        """Some of the sampled rows, with how many of the source's they stand for."""
        return (
            None if rows is None else Sample(rows, round(len(rows) / self.share), self.redundancy)
        )

    def noting(self, *notes: str) -> TrainingData:
        return replace(self, notes=(*self.notes, *notes)) if notes else self

    def total(self, work: Callable[[Batch], Result]) -> Result:
        """One pass: the sum of `work` over all the rows."""
        try:
            if self.whole:
                return work(self.sampled)
            prepared = partial(_prepared, work, self.classes, self.new_rows, self.find_groups)
            return self.source.total(prepared, self.selection)
        except CellError as error:
            raise self.schema.worded(error) from None

    def with_sample(self, check: Callable[[Batch], None] | None = None) -> TrainingData:
        """`check` sees the sample with the rows that have no class, and may refuse it."""
        batch, whole = self.source.sample(self.selection, self.sample_size)
        if check is not None:
            check(batch)
        unreadable = batch.unreadable.notes(len(batch))
        rows, unlabelled = usable(relabelled(replace(batch, unreadable=ALL_READABLE), self.classes))
        if not len(rows):
            raise no_rows(self.source)
        require_few_classes(np.count_nonzero(rows.target.counts()))
        if not whole:
            return replace(self, sample=rows, share=min(len(batch) / self.source.rows, 1))
        return self.as_whole(rows).noting(*batch.notes.values(), *unreadable, *unlabelled.notes)

    def sampled_column(self, position: int) -> Coded | None:
        """Any column's levels in the sample's rows, unless those can no longer be lined up."""
        wanted = Selection((position,), ("string",), self.selection.target, self.selection.weight)
        rows = usable(self.source.sample(wanted, self.sample_size)[0])[0]
        return rows.coded(0) if len(rows) == len(self.sampled) and not self.new_rows else None

    def as_whole(self, rows: Batch) -> TrainingData:
        """Rows are numbered by position, so that they give the same model from any source."""
        numbered = replace(rows, ids=np.arange(len(rows)), notes={}, place=rows.where)
        return replace(self, sample=numbered, whole=True, share=1.0)

    def narrowed(self, roles: Roles, note: bool = True) -> TrainingData:
        """The data under new roles, which may leave out some columns as ids."""
        (schema, selection), before = roles.arranged(), self.selection.columns
        own = self.selection
        selection = replace(
            selection, time=own.time, time_format=own.time_format, amounts=own.amounts
        )
        data, used = replace(self, schema=schema, selection=selection), set(selection.columns)
        if len(used) == len(before):
            return data
        data = replace(
            data, sample=self.sampled.only([k for k, j in enumerate(before) if j in used])
        )
        names = listing(self.source.names[j] for j in before if j not in used)
        words = _(
            "Left out as an id or a row counter: {names}. To use one, give its kind.", names=names
        )
        return data.noting(words) if note else data


def _prepared(
    work: Callable[[Batch], Result],
    classes: tuple[Label, ...],
    new_rows: Callable[[Batch], Array] | None,
    find_groups: Callable[[Batch], Array] | None,
    batch: Batch,
) -> Result:
    batch = relabelled(batch, classes)
    batch = batch.take(np.flatnonzero(new_rows(batch))) if new_rows else batch
    return work(replace(batch, groups=find_groups(batch)) if find_groups else batch)


def no_rows(source: Source) -> InputError:
    return InputError(f"There is no row with a class and a weight above zero in {source.name}.")


def refuse_repeats(digests: Sequence[str], what: str) -> None:
    if len(set(digests)) < len(digests):
        raise InputError(f"{what} Its rows would count twice.")
