"""Testing a model that has learned elsewhere, on labelled rows that it has not seen."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import structs

from bayesrule.base.errors import InputError
from bayesrule.base.language import _
from bayesrule.base.names import listing, matches
from bayesrule.data.amounts import with_amounts
from bayesrule.data.hashing import group_keys
from bayesrule.data.memory import MemorySource
from bayesrule.data.source import Source
from bayesrule.decision.policy import Policy, require_choice
from bayesrule.evaluation.cross_validation import Validation
from bayesrule.evaluation.evaluation import Evaluation, evaluate_models
from bayesrule.evaluation.splits import DEFAULT_FOLDS, Periods, Saved, fold_count
from bayesrule.models.fitted import FittedModel
from bayesrule.stats.summary import positions
from bayesrule.training.groups import subjects
from bayesrule.training.groups.detection import with_groups
from bayesrule.training.overlap import AlreadyLearned, without_learned
from bayesrule.training.preparation import with_time
from bayesrule.training.training_data import TrainingData, refuse_repeats

_TELLING_ROWS = 5


def evaluate_saved(
    model: FittedModel,
    source: Source,
    policy: Policy,
    target: Any,
    weight: Any,
    group: Any,
    time: Any,
    folds: int | str | None,
) -> Evaluation:
    """A role that is not given has the fit's column."""
    if folds is not None and time is None:
        raise InputError("A saved model is tested on every row, so `folds=` needs `time=`.")
    count = fold_count(DEFAULT_FOLDS if folds is None else folds, timed=True)
    data = _unseen_rows(model, source, target, weight, group, time, policy.cost_columns)
    periods = None if time is None else Periods.of(data, count)
    return evaluate_models(_validation(model, data), data, policy, periods)


def _unseen_rows(
    model: FittedModel,
    source: Source,
    target: Any,
    weight: Any,
    group: Any,
    time: Any,
    costs: tuple[str, ...],
) -> TrainingData:
    require_choice(model.classes)
    digests = source.fingerprints()
    refuse_repeats(digests, "The same file is given twice.")
    learned = InputError(
        f"The model learned from rows of {source.name}, so its error there would be falsely low. "
        "Test it on other rows alone, or cross-validate: evaluate that table with no saved model."
    )
    if digests and set(digests) <= set(model.seen):
        raise learned
    data = _labelled(model, source, target, weight, group)
    selection = with_amounts(with_time(data.selection, source, time), source, costs)
    data = replace(data, selection=selection).with_sample()
    if group is None and data.sampled.groups is None:
        data = _by_subject(data)
    try:
        data = without_learned(
            data, model.learned, model.summary.class_weight.sum() != model.summary.rows
        )
    except AlreadyLearned:
        raise learned from None
    if data.new_rows is None and set(digests) & set(model.seen):
        raise learned
    if (groups := data.sampled.groups) is not None and not np.ptp(groups):
        data = _ungrouped(data)
    if model.schema.group is not None:
        caveat = _(
            "The model does not keep the values of {column} that it learned from. If any of them "
            "come back in these rows, the error on new ones will be higher than stated.",
            column=listing([model.schema.group]),
        )
        data = data.noting(caveat)
    return with_groups(data, None, search=group is not False)


def _labelled(
    model: FittedModel, source: Source, target: Any, weight: Any, group: Any
) -> TrainingData:
    schema, notes = model.schema, []

    def lacks(name: str | None) -> bool:
        return bool(name and schema.named and source.named and not matches(name, source.names))

    if weight is None and lacks(schema.weight):
        said = _(
            "The model learned with the weights in {column}, which these rows lack. "
            "Each counts once.",
            column=listing([schema.weight]),
        )
        notes.append(said)
    if weight is not None or notes:
        schema = structs.replace(schema, weight=None)
    if group is not None:
        schema = structs.replace(schema, group=None)
    given = {"target": target, "weight": weight, "group": None if group is False else group}
    columns = {role: own for role, own in given.items() if own is not None and not np.ndim(own)}
    roles: dict[str, Any] = {role: source.position(own) for role, own in columns.items()}
    if "target" in roles:
        if roles["target"] in schema.selection(source).columns:
            raise InputError(f"The model decides from {target!r}, so it cannot be `target=`.")
        schema = structs.replace(schema, target=source.names[roles["target"]])
    elif lacks(schema.target) and not source.labelled:
        raise InputError(
            f"A test needs each row's true class, and {source.name} has no column "
            f"{schema.target!r}. If another column has the classes, name it with `target=`."
        )
    selection = replace(schema.labelled_selection(source), **roles)
    classes = () if schema.exact_labels else model.classes
    return TrainingData(source, model.schema, selection, notes=tuple(notes), classes=classes)


def _by_subject(data: TrainingData) -> TrainingData:
    """A spare column that is named like a subject's id is the group, if its rows are alike."""
    own, sample = data.selection, data.sampled
    taken = {*own.columns, own.target, own.weight, own.time}
    for position, name in enumerate(data.source.names):
        if position in taken or not subjects.named_like_subject(name):
            continue
        cells = data.sampled_column(position)
        if cells is not None and subjects.likeness(sample, data.schema, cells, name):
            note = _(
                "Rows that share a value of {column} are far more alike than chance would give, so "
                "the intervals take each value as one subject. "
                "If the rows are independent, say so with `group=False`.",
                column=listing([name]),
            )
            grouped = replace(sample, groups=group_keys(cells, sample.ids))
            return replace(data, sample=grouped, selection=replace(own, group=position)).noting(
                note
            )
    return data


def _ungrouped(data: TrainingData) -> TrainingData:
    """One group, such as one new site, can only be measured by its own rows."""
    if isinstance(data.source, MemorySource):
        data.source.groups = None
    sample, selection = replace(data.sampled, groups=None), replace(data.selection, group=None)
    note = _("All the rows are of one group, so the intervals hold for that group alone.")
    return replace(data, sample=sample, selection=selection).noting(note)


def _validation(model: FittedModel, data: TrainingData) -> Validation:
    """Labels are coded otherwise if most are unknown, or if many stand where a class is absent."""
    labels = data.sampled.target.compact()
    unknown = positions(labels.levels, model.classes) < 0
    count, absent = labels.counts()[unknown].sum(), positions(model.classes, labels.levels) < 0
    replaced = min(count, len(labels) * model.classifier.prior[absent].sum()) >= _TELLING_ROWS
    if 2 * count > len(labels) or replaced:
        raise InputError(
            f"Many rows of {data.source.name} have a class that the model does not know: "
            f"{listing(labels.levels[k] for k in np.flatnonzero(unknown).tolist())}. "
            f"Write the classes as it learned them: {listing(model.classes)}."
        )
    return Validation(Saved(), [model], model.classes).including(labels.levels)
