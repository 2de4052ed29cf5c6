"""Training data: a labelled table with its schema and a sample, ready for any number of passes."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayesrule.base import sizes
from bayesrule.base.errors import InputError
from bayesrule.base.names import listing
from bayesrule.data.batch import Batch
from bayesrule.data.options import ReadOptions
from bayesrule.data.roles import Roles, check_guesses
from bayesrule.data.schema import CellError, Schema
from bayesrule.data.source import Result, Selection, Source
from bayesrule.data.sources import in_memory, open_source
from bayesrule.data.unreadable import ALL_READABLE
from bayesrule.models.learner import Sample
from bayesrule.models.registry import MODELS
from bayesrule.models.settings import Settings
from bayesrule.stats.summary import require_few_classes
from bayesrule.training.deduplication import as_observations
from bayesrule.training.labels import level_notes, usable

_SAMPLE_CELLS = 50_000_000


@dataclass(frozen=True, eq=False)
class TrainingData:
    """sample: usable rows from across the source, if any were needed.

    whole: whether they are all its usable rows. The source is then not read again.
    merged_rows: how many fewer they are than the source's, after `deduplicate`.
    """

    source: Source
    schema: Schema
    selection: Selection
    sample: Batch | None = None
    whole: bool = False
    notes: tuple[str, ...] = ()
    merged_rows: int = 0

    @property
    def sampled(self) -> Batch:
        assert self.sample is not None
        return self.sample

    def sample_of(self, rows: Batch | None) -> Sample | None:
        """Some of the sampled rows, with how many of the source's they stand for."""
        if rows is None:
            return None
        scale = 1 if self.whole else self.source.rows / len(self.sampled)
        return Sample(rows, round(len(rows) * scale))

    def total(self, work: Callable[[Batch], Result]) -> Result:
        """One pass: the sum of `work` over all the rows."""
        try:
            return work(self.sampled) if self.whole else self.source.total(work, self.selection)
        except CellError as error:
            raise self.schema.worded(error) from None

    def with_sample(self, check: Callable[[Batch], None] | None = None) -> TrainingData:
        """`check` sees the sample with the rows that have no class, and may refuse it."""
        width = 1 if self.selection.sparse else len(self.selection.columns) + 1
        most = min(sizes.SAMPLE_ROWS, max(_SAMPLE_CELLS // width, 500))
        batch, whole = self.source.sample(self.selection, most)
        if check is not None:
            check(batch)
        unreadable = batch.unreadable.notes(len(batch))
        rows, unlabelled = usable(replace(batch, unreadable=ALL_READABLE))
        if not len(rows):
            raise no_rows(self.source)
        require_few_classes(np.count_nonzero(rows.target.counts()))
        if not whole:
            return replace(self, sample=rows)
        # Numbered by position, so that the same rows give the same model from any kind of source.
        numbered = replace(rows, ids=np.arange(len(rows)), notes={}, place=rows.where)
        notes = (*batch.notes.values(), *unreadable, *unlabelled.notes)
        return replace(self, sample=numbered, whole=True, notes=notes)

    def deduplicate(self) -> TrainingData:
        """With its rows as independent observations, if they are all at hand."""
        if not (self.whole and self.sample):
            return self
        kinds, width = self.schema.used_kinds, len(self.schema.used)
        numeric = [j for j in range(width) if kinds[j] not in ("categorical", "text", "counts")]
        sample = as_observations(self.sample, width, numeric, sizes.SAMPLE_ROWS // 4)
        return replace(self, sample=sample, merged_rows=len(self.sample) - len(sample))


def no_rows(source: Source) -> InputError:
    return InputError(f"There is no row with a class and a weight above zero in {source.name}.")


def refuse_repeats(digests: Sequence[str], what: str) -> None:
    if len(set(digests)) < len(digests):
        raise InputError(f"{what} Its rows would count twice.")


def open_labelled(table: Any, target: Any, weight: Any, options: ReadOptions) -> Source:
    """The table as a source. `target` and `weight` may name columns, or be vectors."""
    labels, weights = (value if np.ndim(value) else None for value in (target, weight))
    if labels is not None or weights is not None:
        return in_memory(table, labels, weights, options=options)
    named = isinstance(target, str) and not target.isdecimal()
    return open_source(table, options, [target] if named else [])


def prepare(
    source: Source,
    settings: Settings,
    target: Any = None,
    ignore: Sequence[str | int] | str = (),
    weight: Any = None,
    inspect: bool = True,
) -> TrainingData:
    """Choose the columns and their kinds. Without `inspect`, numbers are taken as they are."""
    model = MODELS[settings.model]
    roles = Roles.of(
        source,
        target,
        [ignore] if isinstance(ignore, str) else ignore,
        None if np.ndim(weight) else weight,
        settings.kinds,
        settings.exact_labels,
        model.numeric_kind,
        model.sparse_counts,
    )
    data, guessing = TrainingData(source, *roles.arranged()), not isinstance(settings.kinds, str)
    strings = guessing and "categorical" in data.schema.by_kind
    if not (inspect or strings or model.needs_sample or settings.p is not None):
        return data
    data = data.with_sample(roles.require_plausible_target if target is None else None)
    if guessing and not data.selection.sparse:
        data = _narrowed(data, roles.recognised(data.sampled, data.selection, numbers=inspect))
    if isinstance(settings.p, Mapping):
        check_guesses(settings.p, data.schema, data.sampled)
    notes = level_notes(data.sampled, data.schema) if inspect else []
    return replace(data, notes=(*data.notes, *notes)) if notes else data


def _narrowed(data: TrainingData, roles: Roles) -> TrainingData:
    """The data under new roles, which may leave out some columns."""
    (schema, selection), before = roles.arranged(), data.selection.columns
    if len(selection.columns) == len(before):
        return replace(data, schema=schema, selection=selection)
    used = set(selection.columns)
    names = listing(data.source.names[j] for j in before if j not in used)
    note = f"Left out as an id or a row counter: {names}. To use one, give its kind."
    sample = data.sampled.only([k for k, j in enumerate(before) if j in used])
    return TrainingData(data.source, schema, selection, sample, data.whole, (*data.notes, note))


def prepare_update(source: Source, schema: Schema) -> TrainingData:
    """More rows for a model whose schema is known."""
    return TrainingData(source, schema, schema.labelled_selection(source))
