"""A study: a labelled table with its schema, ready for any number of passes."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayesrule.base import limits
from bayesrule.base.errors import InputError
from bayesrule.base.names import listing
from bayesrule.learning.columns import (
    check_guesses,
    counters,
    default_kinds,
    stated_kinds,
    strings_are,
)
from bayesrule.learning.labels import unlabelled_notes, usable
from bayesrule.learning.schema import Schema
from bayesrule.models.auto.observations import as_observations
from bayesrule.models.auto.stage import numeric_columns
from bayesrule.models.family import CellError
from bayesrule.models.settings import Kind, Settings
from bayesrule.table.batch import Batch
from bayesrule.table.source import Result, Selection, Source

SAMPLE_ROWS = 2**16
_SAMPLE_CELLS = 50_000_000


@dataclass(frozen=True, eq=False)
class Study:
    """sample: usable rows from across the source, if any were needed.

    whole: whether they are all its usable rows. The source is then not read again.
    """

    source: Source
    schema: Schema
    selection: Selection
    sample: Batch | None
    whole: bool
    notes: tuple[str, ...]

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
    batch, whole = source.sample(selection, min(SAMPLE_ROWS, max(_SAMPLE_CELLS // width, 500)))
    rows, unlabelled = usable(batch)
    if not len(rows):
        raise no_rows(source)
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
    sample = as_observations(study.sample, len(study.schema.used), numeric, SAMPLE_ROWS // 4)
    return replace(study, sample=sample)


def resumed(source: Source, schema: Schema, sampled: bool = True) -> Study:
    """More rows for a model whose schema is known."""
    selection = schema.selection(source, labelled=True)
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
    limits.require_within(len(source.names), 100 * limits.COLUMNS, "columns", "Select some.")
    kinds, stated = default_kinds(settings, source), stated_kinds(settings, source, ignore)
    weight_at = None if weight is None else source.position(weight)
    target_at = None
    if not source.labelled:
        target_at = len(kinds) - 1 if target is None else source.position(target)
    if weight_at is not None and weight_at == target_at:
        raise InputError(f"{source.names[weight_at]!r} cannot be both the target and the weight.")
    for position, kind in (
        stated | {j: "ignore" for j in (weight_at, target_at) if j is not None}
    ).items():
        kinds[position] = kind

    def choose() -> tuple[Schema, Selection]:
        schema = _schema(source, kinds, target_at, weight_at, settings)
        if not schema.used:
            raise InputError(f"{source.name} has no column to learn from, besides the target.")
        used = (
            schema.used if target_at is None else tuple(j + (j >= target_at) for j in schema.used)
        )
        return schema, replace(
            schema.own_selection, columns=used, target=target_at, weight=weight_at
        )

    (schema, selection), guessed = choose(), not isinstance(settings.kinds, str)
    sample, whole, notes = None, False, list[str]()
    if (
        not literal
        or (guessed and "categorical" in schema.by_kind)
        or settings.model in ("tan", "aode")
    ):
        sample, whole, notes = _sample(source, selection)
    if sample and guessed and not selection.sparse:
        free = [k for k, j in enumerate(selection.columns) if j not in stated]
        found = _recognised(source, sample, selection, free, numbers_too=not literal)
        left_out = [k for k, kind in found.items() if kind == "ignore"]
        if len(left_out) == len(selection.columns):
            found, left_out = {}, []
        for k, kind in found.items():
            kinds[selection.columns[k]] = kind
        if left_out:
            names = listing(source.names[selection.columns[k]] for k in left_out)
            notes.append(f"Left out as an id or a row counter: {names}. To use one, give its kind.")
            sample = sample.only([k for k in range(len(selection.columns)) if k not in left_out])
        schema, selection = choose()
    if sample and isinstance(settings.p, Mapping):
        check_guesses(settings.p, schema, sample)
    return Study(source, schema, selection, sample, whole, tuple(notes))


def _recognised(
    source: Source, sample: Batch, selection: Selection, free: list[int], numbers_too: bool
) -> dict[int, Kind]:
    """The columns of a sample, among the `free` ones, that are prose or that only name a row."""
    share = min(len(sample) / max(source.rows, 1), 1)
    strings = [k for k in free if selection.forms[k] == "string"]
    found = {k: strings_are(sample.coded(k), share) for k in strings}
    if numbers_too:
        numbers, contents = [k for k in free if k not in found], source.contents()
        dates = np.array([contents[selection.columns[k]] == "date" for k in numbers], bool)
        names = [source.names[j] for j in selection.columns]
        found |= dict.fromkeys(counters(sample, numbers, names, dates), "ignore")
    return found


def _schema(
    source: Source,
    kinds: list[Kind],
    target_at: int | None,
    weight_at: int | None,
    settings: Settings,
) -> Schema:
    def without_target(values: Sequence[Any]) -> tuple[Any, ...]:
        at = target_at
        return tuple(values) if at is None else (*values[:at], *values[at + 1 :])

    target, weight = (None if j is None else source.names[j] for j in (target_at, weight_at))
    columns = without_target(source.names), without_target(kinds)
    return Schema(*columns, source.named, target, target_at, weight, settings.exact_labels)
