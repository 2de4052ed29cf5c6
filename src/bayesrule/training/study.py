"""A study: a labelled table with its schema, ready for any number of passes."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayesrule.base import sizes
from bayesrule.base.errors import InputError
from bayesrule.base.names import listing
from bayesrule.data.batch import Batch
from bayesrule.data.roles import Roles, check_guesses
from bayesrule.data.schema import CellError, Schema
from bayesrule.data.source import Result, Selection, Source
from bayesrule.models.ensemble.observations import as_observations
from bayesrule.models.ensemble.stage import numeric_columns
from bayesrule.models.settings import Settings
from bayesrule.stats.summary import require_few_classes
from bayesrule.training.labels import level_notes, unlabelled_notes, usable

_SAMPLE_CELLS = 50_000_000


@dataclass(frozen=True, eq=False)
class Study:
    """sample: usable rows from across the source, if any were needed.

    whole: whether they are all its usable rows. The source is then not read again.
    folded: how many fewer they are than the source's, after `observed`.
    """

    source: Source
    schema: Schema
    selection: Selection
    sample: Batch | None
    whole: bool
    notes: tuple[str, ...]
    folded: int = 0

    @property
    def sampled(self) -> Batch:
        assert self.sample is not None
        return self.sample

    def total(self, work: Callable[[Batch], Result]) -> Result:
        """The sum of `work` over all the rows."""
        try:
            return work(self.sampled) if self.whole else self.source.total(work, self.selection)
        except CellError as error:
            raise self.schema.worded(error) from None


def no_rows(source: Source) -> InputError:
    return InputError(f"There is no row with a class and a weight above zero in {source.name}.")


def _sample(source: Source, selection: Selection) -> tuple[Batch, bool, list[str]]:
    width = 1 if selection.sparse else len(selection.columns) + 1
    batch, whole = source.sample(
        selection, min(sizes.SAMPLE_ROWS, max(_SAMPLE_CELLS // width, 500))
    )
    rows, unlabelled = usable(batch)
    if not len(rows):
        raise no_rows(source)
    require_few_classes(np.count_nonzero(rows.target.counts()))
    if not whole:
        return rows, False, []
    notes = [*batch.notes.values(), *unlabelled_notes(*unlabelled)]
    # Numbered by position, so that the same rows give the same model from any kind of source.
    numbered = replace(rows, ids=np.arange(len(rows)), notes={}, place=rows.where)
    return numbered, True, notes


def observed(study: Study) -> Study:
    """The study with its rows as separate observations, if they are all at hand."""
    if not (study.whole and study.sample):
        return study
    numeric = numeric_columns(study.schema.by_kind)
    sample = as_observations(study.sample, len(study.schema.used), numeric, sizes.SAMPLE_ROWS // 4)
    return replace(study, sample=sample, folded=len(study.sample) - len(sample))


def resumed(source: Source, schema: Schema, sampled: bool = True) -> Study:
    """More rows for a model whose schema is known."""
    selection = schema.labelled_selection(source)
    sample, whole, notes = _sample(source, selection) if sampled else (None, False, [])
    return Study(source, schema, selection, sample, whole, tuple(notes))


def begun(
    source: Source,
    settings: Settings,
    target: str | int | None = None,
    ignore: Sequence[str | int] = (),
    weight: str | int | None = None,
    literal: bool = False,
) -> Study:
    """Choose the columns and their kinds. With `literal`, numbers are taken without a look."""
    roles = Roles.of(
        source,
        target,
        ignore,
        weight,
        settings.kinds,
        settings.exact_labels,
        numeric_kind="binned" if settings.model in ("auto", "tan", "aode") else "gaussian",
        sparse_counts=settings.model == "naive",
    )
    schema, selection = roles.arranged()
    guessing = not isinstance(settings.kinds, str)
    strings = guessing and "categorical" in schema.by_kind
    if literal and not (strings or settings.model in ("tan", "aode") or settings.p is not None):
        return Study(source, schema, selection, None, False, ())
    sample, whole, notes = _sample(source, selection)
    if guessing and not selection.sparse:
        before = selection.columns
        schema, selection = roles.recognised(sample, selection, numbers=not literal).arranged()
        if len(selection.columns) < len(before):
            used = set(selection.columns)
            names = listing(source.names[j] for j in before if j not in used)
            notes.append(f"Left out as an id or a row counter: {names}. To use one, give its kind.")
            sample = sample.only([k for k, j in enumerate(before) if j in used])
    notes += [] if literal else level_notes(sample, schema)
    if isinstance(settings.p, Mapping):
        check_guesses(settings.p, schema, sample)
    return Study(source, schema, selection, sample, whole, tuple(notes))
