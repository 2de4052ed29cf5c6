"""From a study to the record of a model: the first fit, an update, and a merge."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from msgspec import structs

from bayesrule.base.errors import InputError
from bayesrule.data.batch import Batch
from bayesrule.models.ensemble.blend import Blend, plan_blend
from bayesrule.models.product import plan_product
from bayesrule.models.settings import ModelName, Settings
from bayesrule.persist.file import Record
from bayesrule.stats.summary import Labelled, Summary
from bayesrule.training.labels import label_notes
from bayesrule.training.promise import Scores
from bayesrule.training.study import Study, no_rows, observed
from bayesrule.training.tally import Learner, Lesson, Tally


@dataclass(frozen=True, eq=False)
class Fitted:
    """A record whose held-out scores may be computed later, and notes on the data."""

    record: Record
    scores: Scores | None = None
    notes: tuple[str, ...] = ()


def plan(settings: Settings, study: Study, sample: Batch | None) -> Learner:
    def labelled() -> Labelled:
        assert sample is not None
        return Labelled.of(sample)

    if settings.model == "auto":
        rows = labelled()
        return plan_blend(
            study.schema.by_kind, rows, _rows_like(study, rows.batch), settings.smoothing().m
        )
    return plan_product(settings, study.schema.used_names, study.schema.by_kind, labelled)


def _rows_like(study: Study, sample: Batch) -> int:
    """How many of the study's rows a part of its sample stands for."""
    return len(sample) if study.whole else study.source.rows * len(sample) // len(study.sampled)


def lesson_for(learner: Learner, study: Study, sample: Batch | None, scored: bool) -> Lesson:
    if not (scored and sample):
        return Lesson(learner)
    width = 1 if study.selection.sparse else len(study.schema.used)
    return Lesson.holding(learner, sample, _rows_like(study, sample), width)


def concluded(
    model: ModelName, study: Study, lesson: Lesson, tally: Tally, old: Summary | None = None
) -> Fitted:
    if not (old or tally.rest or any(tally.held)):
        raise no_rows(study.source)
    learner, summary, scores = lesson.conclude(tally, old)
    summary = structs.replace(summary, rows=summary.rows + study.folded)
    notes = [*study.notes, *tally.notes, *label_notes(summary.classes, study.schema.exact_labels)]
    return Fitted(Record(model, study.schema, learner, summary), scores, tuple(notes))


def fitted(settings: Settings, study: Study, scored: bool = True) -> Fitted:
    """With `scored`, some rows are held to be scored, as a promise of recall needs."""
    study = observed(study) if settings.model == "auto" else study
    lesson = lesson_for(plan(settings, study, study.sample), study, study.sample, scored)
    return concluded(settings.model, study, lesson, study.total(lesson))


def updated(old: Record, study: Study, scored: bool = True) -> Fitted:
    """The old counts plus the new."""
    learner, summary = old.learner, old.summary
    if isinstance(learner, Blend):
        study = observed(study)
        sample, rows = Labelled.of(study.sampled), _rows_like(study, study.sampled)
        learner, summary = learner.grown(summary, study.schema.by_kind, sample, rows)
    lesson = lesson_for(learner, study, study.sample, scored)
    new = concluded(old.model, study, lesson, study.total(lesson), summary)
    if new.scores and old.held_out and new.record.summary.classes == old.summary.classes:
        earlier = old.held_out, old.learner.estimate(old.summary)
        return replace(new, scores=replace(new.scores, earlier=earlier))
    return new


def refuse_repeats(seen: Sequence[str], what: str) -> None:
    if len(set(seen)) < len(seen):
        raise InputError(f"{what} Its rows would count twice.")
