"""From training data to a fitted model: the first fit, an update, and a merge."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce
from operator import add

import numpy as np
from msgspec import structs

from bayesrule.base.errors import InputError
from bayesrule.base.names import label_text, listing, normalise_name
from bayesrule.base.types import Array
from bayesrule.data.batch import Batch, joined
from bayesrule.data.roles import respelled_guesses
from bayesrule.data.schema import Schema
from bayesrule.models.fitted import FittedModel
from bayesrule.models.learner import NO_FOLD, CannotMerge, Learner, PassResult
from bayesrule.models.marginals import Marginals
from bayesrule.models.novelty import Coverage
from bayesrule.models.registry import MODELS
from bayesrule.models.settings import Settings
from bayesrule.stats.digest import RowDigest, labelled_hashes
from bayesrule.stats.folds import unit_keys
from bayesrule.stats.summary import Labelled, Summary, in_order
from bayesrule.training.fit_pass import FitPass, PartialFit, add_by_fold
from bayesrule.training.held_out import conservative_scores
from bayesrule.training.labels import label_notes
from bayesrule.training.reference import merged_reference, pending_reference
from bayesrule.training.training_data import TrainingData, no_rows, refuse_repeats


def train(settings: Settings, data: TrainingData, scored: bool = True) -> FittedModel:
    """With `scored`, the model gets held-out scores, and keeps a description of its rows."""
    model = _run(settings.model, data, plan(settings, data, data.sample, scored))
    model.reference_shares = pending_reference(data, model) if scored else None
    return model


def update(old: FittedModel, data: TrainingData, scored: bool = True) -> FittedModel:
    """The old statistics plus those of the new rows."""
    learner, summary = old.learner, old.summary
    if sample := data.sample_of(data.sample):
        learner, summary = learner.extend(summary, data.schema, sample)
    new = _run(old.name, data, _fit_pass(learner, data, data.sample, scored), old, summary)
    new.coverage = old.coverage and new.coverage and old.coverage + new.coverage
    new.reference_shares = pending_reference(data, new, old) if scored else None
    if old.learned and new.learned:
        new.learned = old.learned.beside(new.learned)
    if not np.array_equal(prior := new.classifier.prior, new.summary.shares):
        shares = listing(
            f"{label_text(c)}={p:.3g}" for c, p in zip(new.classes, prior, strict=True)
        )
        new.notes += (
            f"The new rows hold another mix of classes, so the prior stays at {shares}. "
            "If the mix has truly changed, decide with `prior=`.",
        )
    return new


def _run(
    name: str,
    data: TrainingData,
    fit_pass: FitPass,
    old: FittedModel | None = None,
    previous: Summary | None = None,
) -> FittedModel:
    if fit_pass.rates is None:
        return finalize(name, data, fit_pass, data.total(fit_pass), old, previous)
    result = data.total(replace(fit_pass, schema=None if data.unsplit else data.schema))
    model = finalize(name, data, fit_pass, result, old, previous)
    model.summary = structs.replace(model.summary, rows=model.summary.rows - data.split_rows)
    digest = result.digest or RowDigest.of(
        labelled_hashes(data.unsplit or data.sampled, data.schema)
    )
    model.learned = structs.replace(digest, tables=(data.checksum,)) if data.checksum else digest
    if not data.selection.sparse:
        model.coverage = Coverage.of(data.sampled, data.schema)
        if old is None or old.marginals:
            model.marginals = Marginals.of(
                data.sampled, data.schema, old.marginals if old else None
            )
    return model


def plan(settings: Settings, data: TrainingData, sample: Batch | None, scored: bool) -> FitPass:
    """The pass that fits a learner whose structure is chosen from `sample`."""
    model = MODELS[settings.model]
    settings = replace(settings, p=respelled_guesses(settings.p))
    learner = model.plan(settings, data.schema, data.sample_of(sample))
    return _fit_pass(learner, data, sample, scored or model.tuned)


def _fit_pass(learner: Learner, data: TrainingData, rows: Batch | None, scored: bool) -> FitPass:
    if not (scored and rows and (sample := data.sample_of(rows))):
        return FitPass(learner)
    return FitPass.holding(learner, sample, 1 if data.selection.sparse else len(data.schema.used))


def finalize(
    name: str,
    data: TrainingData,
    fit_pass: FitPass,
    result: PartialFit,
    old: FittedModel | None = None,
    previous: Summary | None = None,
) -> FittedModel:
    """The model that a pass's `result` gives. An update adds it to the `old` model's `previous`."""
    rest = add_by_fold({NO_FOLD: previous} if previous else {}, result.rest)
    if any(result.held):
        batch = joined(result.held)
        known = (label for summary in rest.values() for label in summary.classes)
        held = Labelled.of(batch, in_order([*known, *batch.target.compact().levels]))
        folds = fit_pass.folds.assign(unit_keys(batch)) if fit_pass.folds else None
        expansion = 1 / fit_pass.rate(batch.target)
        learner, summary, tested, held_out = fit_pass.learner.finalize(
            PassResult(held, expansion, rest, folds, previous, data.redundancy)
        )
        scores = partial(conservative_scores, tested, held_out, old)
    elif rest:
        learner, summary, scores = fit_pass.learner, reduce(add, rest.values()), None
    else:
        raise no_rows(data.source)
    notes = [*data.notes, *result.notes.values(), *result.unlabelled.notes]
    notes += result.unreadable.notes(data.source.rows)
    notes += label_notes(summary.classes, data.schema)
    return FittedModel(name, data.schema, learner, summary, scores, notes=tuple(notes))


def merge(models: Sequence[FittedModel]) -> FittedModel:
    """One model for the rows of all. No shard's held-out scores hold for it, so it has none."""
    if not models:
        raise InputError("There are no models to merge.")
    first, summaries, places = models[0], [], []
    for model in models:
        if model.name != first.name:
            raise CannotMerge(f"one is {first.name} and another is {model.name}.")
        places.append(_column_places(model.schema, first.schema))
        summaries.append(first.learner.align(model.learner, model.summary, places[-1]))
    seen = tuple(digest for model in models for digest in model.seen)
    refuse_repeats(seen, "Two of these models learned from the same data.")
    summary = reduce(add, summaries)
    notes = tuple(label_notes(summary.classes, first.schema))
    coverage, learned = None, first.learned
    for digest in (model.learned for model in models[1:]):
        if learned and digest and (shared := learned.shared_rows(digest)):
            raise CannotMerge(f"they share about {shared:,} rows, which would count twice.")
        learned = learned.beside(digest) if learned and digest else learned or digest
    if all(
        model.coverage and model.schema.used_names == first.schema.used_names for model in models
    ):
        coverage = reduce(add, (model.coverage for model in models))
    merged = FittedModel(
        first.name, first.schema, first.learner, summary, None, seen, coverage, learned, notes=notes
    )
    merged.reference_shares = merged_reference(models, places)
    return merged


def _column_places(theirs: Schema, ours: Schema) -> Array:
    """Where each of their columns is among ours."""
    key = str if set(theirs.used_names) == set(ours.used_names) else normalise_name
    a, b = ([*zip(map(key, s.used_names), s.used_kinds, strict=True)] for s in (theirs, ours))
    if differing := [f"{name} ({kind})" for name, kind in sorted(set(a) ^ set(b))]:
        raise CannotMerge(f"they differ in the columns {listing(differing)}. Give the same kinds.")
    position = {column: j for j, column in enumerate(b)}
    for k, column in enumerate(a if theirs.formats else ()):
        one, other = ours.own_selection.format(position[column]), theirs.own_selection.format(k)
        if one.contradicts(other):
            raise CannotMerge(
                f"{theirs.used_names[k]!r} holds {one.description} in one and "
                f"{other.description} in another. Write it alike, or use `update`."
            )
    return np.array([position[column] for column in a])
