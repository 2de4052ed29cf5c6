"""From a table to `TrainingData`: the columns' roles and kinds, and the rows' groups."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bayesrule.data.options import ReadOptions
from bayesrule.data.roles import Roles, check_guesses
from bayesrule.data.source import Source
from bayesrule.data.sources import in_memory, open_source
from bayesrule.models.fitted import FittedModel
from bayesrule.models.registry import MODELS, kind_notes
from bayesrule.models.settings import Settings
from bayesrule.training.groups.detection import with_groups
from bayesrule.training.labels import level_notes
from bayesrule.training.leaks import leak_notes
from bayesrule.training.overlap import without_learned
from bayesrule.training.training_data import TrainingData


def open_labelled(table: Any, target: Any, weight: Any, group: Any, options: ReadOptions) -> Source:
    """The table as a source. `target`, `weight` and `group` may name columns, or be vectors."""
    vectors = [value if np.ndim(value) else None for value in (target, weight, group)]
    if any(vector is not None for vector in vectors):
        return in_memory(table, vectors[0], vectors[1], vectors[2], options)
    named = isinstance(target, str) and not target.isdecimal()
    return open_source(table, options, [target] if named else [])


def prepare(
    source: Source,
    settings: Settings,
    target: Any = None,
    ignore: Sequence[str | int] | str = (),
    weight: Any = None,
    group: Any = None,
    inspect: bool = True,
) -> TrainingData:
    """Without `inspect`, numbers are taken as they are, and rows as independent."""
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
        None if np.ndim(group) or group is False else group,
    )
    data, guessing = TrainingData(source, *roles.arranged()), not isinstance(settings.kinds, str)
    strings = guessing and "categorical" in data.schema.by_kind
    if not (inspect or strings or model.needs_sample or settings.p is not None):
        return data
    data = data.with_sample(roles.require_plausible_target if target is None else None)
    if guessing := guessing and not data.selection.sparse:
        roles = roles.recognised(data.sampled, data.selection, numbers=inspect)
        data = data.narrowed(roles)
    if isinstance(settings.p, Mapping):
        check_guesses(settings.p, data.schema, data.sampled)
    data = data.noting(*kind_notes(settings.model, data.schema))
    if not inspect:
        return data
    if not guessing:  # The user has stated every kind, so no column is left out.
        roles = replace(roles, stated=set(range(len(source.names))))
    data = with_groups(data, roles, search=group is not False)
    sample, schema = data.sampled, data.schema
    return data.noting(*level_notes(sample, schema), *leak_notes(sample, schema))


def prepare_update(source: Source, old: FittedModel, inspect: bool = True) -> TrainingData:
    """More rows for a model whose schema is known."""
    data = TrainingData(source, old.schema, old.schema.labelled_selection(source))
    if not inspect:
        return data
    return with_groups(without_learned(data.with_sample(), old.learned), None, search=True)
