"""From a study to the record of a model: the first fit, an update, and a merge."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import msgspec

from bayesrule.base.errors import InputError
from bayesrule.base.names import listing
from bayesrule.decision.held_out import HeldOut
from bayesrule.learning.labels import label_notes
from bayesrule.learning.record import Record
from bayesrule.learning.study import Study, no_rows, observed
from bayesrule.learning.tally import Learner, Lesson, Tally, added
from bayesrule.models.auto.blend import plan_blend
from bayesrule.models.families.pairs import Pairs
from bayesrule.models.product import Product, plan_product
from bayesrule.models.settings import ModelName, Settings
from bayesrule.stats.summary import Labelled, positions
from bayesrule.table.batch import Batch


@dataclass(frozen=True, eq=False)
class Fitted:
    """A record whose held-out scores may be computed later, and notes on the data."""

    record: Record
    scores: Callable[[], HeldOut | None] | None = None
    notes: tuple[str, ...] = ()


def plan(settings: Settings, study: Study, sample: Batch | None) -> Learner:
    def labelled() -> Labelled:
        assert sample is not None
        return Labelled.of(sample)

    if settings.model == "auto":
        return plan_blend(study.schema.by_kind, labelled())
    return plan_product(settings, study.schema.used_names, study.schema.by_kind, labelled)


def lesson_for(learner: Learner, study: Study, sample: Batch | None, scored: bool) -> Lesson:
    if not (scored and sample and study.sample):
        return Lesson(learner)
    rows = len(sample) if study.whole else study.source.rows * len(sample) // len(study.sample)
    width = 1 if study.selection.sparse else len(study.schema.used)
    return Lesson.holding(learner, sample, rows, width)


def concluded(model: ModelName, study: Study, lesson: Lesson, tally: Tally) -> Fitted:
    if not (tally.rest or any(tally.held)):
        raise no_rows(study.source)
    learner, summary, scores = lesson.conclude(tally)
    notes = [*study.notes, *tally.notes, *label_notes(summary.classes, study.schema.exact_labels)]
    return Fitted(Record(model, study.schema, learner, summary), scores, tuple(notes))


def fitted(settings: Settings, study: Study, scored: bool = True) -> Fitted:
    """With `scored`, some rows are held to be scored, as a promise of recall needs."""
    study = observed(study) if settings.model == "auto" else study
    lesson = lesson_for(plan(settings, study, study.sample), study, study.sample, scored)
    return concluded(settings.model, study, lesson, study.total(lesson))


def updated(old: Record, study: Study, scored: bool = True) -> Fitted:
    """The old counts plus the new. The new rows' scores go before the old ones'."""
    study = observed(study) if old.model == "auto" else study
    lesson = lesson_for(old.learner, study, study.sample, scored)
    tally = study.total(lesson)
    new = concluded(old.model, study, lesson, replace(tally, rest=added(old.summary, tally.rest)))
    classes = new.record.summary.classes

    def scores() -> HeldOut | None:
        fresh = new.scores() if new.scores else None
        if not old.held_out or len(classes) > len(old.summary.classes):
            return fresh  # The old rows were never scored against a new class.
        both: HeldOut = added(
            fresh, old.held_out.over(positions(old.summary.classes, classes), len(classes))
        )
        return both

    return replace(new, scores=scores)


def refuse_repeats(seen: Sequence[str], what: str) -> None:
    if len(set(seen)) < len(seen):
        raise InputError(f"{what} Its rows would count twice.")


def merged(records: Sequence[Record]) -> Fitted:
    """One record for the rows of all. No shard's held-out scores hold for it, so it has none."""
    if not records:
        raise InputError("There are no models to merge.")
    first = records[0]
    for other in records:
        if reason := _obstacle(first, other):
            raise InputError(f"These models cannot be merged: {reason}")
    seen = tuple(digest for record in records for digest in record.seen)
    refuse_repeats(seen, "Two of these models learned from the same data.")
    summary = reduce(operator.add, (record.summary for record in records))
    notes = label_notes(summary.classes, first.schema.exact_labels)
    return Fitted(
        msgspec.structs.replace(first, summary=summary, held_out=None, seen=seen),
        None,
        tuple(notes),
    )


def _obstacle(ours: Record, theirs: Record) -> str | None:
    instead = "Use `update` with the other's rows, or fit one model on all the files."
    if ours.model != theirs.model:
        return f"one is {ours.model} and another is {theirs.model}."
    if not (isinstance(ours.learner, Product) and isinstance(theirs.learner, Product)):
        return f"each auto model has bins, trees and weights of its own. {instead}"
    a, b = (
        list(zip(s.used_names, s.used_kinds, strict=True)) for s in (ours.schema, theirs.schema)
    )
    if differing := [f"{name} ({kind})" for name, kind in sorted(set(a) ^ set(b))]:
        return f"they differ in the columns {listing(differing)}. Fit them with the same kinds."
    if a != b:
        return f"their columns are in different orders. {instead}"
    if ours.learner.families == theirs.learner.families:
        return None
    if (
        len(
            {
                f.cuts
                for r in (ours.learner, theirs.learner)
                for f in r.families
                if isinstance(f, Pairs)
            }
        )
        > 1
    ):
        return f"they cut their numeric columns into different bins. {instead}"
    return "they were fitted with different settings."
