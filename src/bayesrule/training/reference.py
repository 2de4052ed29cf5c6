"""The reference of a fit, an update or a merge. It is computed when it is first needed."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from msgspec import structs

from bayesrule.base.chance import SAMPLING, uniform
from bayesrule.base.types import Array
from bayesrule.data.batch import Batch
from bayesrule.data.schema import Schema
from bayesrule.models.fitted import FittedModel
from bayesrule.models.reference.reference import Reference
from bayesrule.training.training_data import TrainingData

_ROWS, _TEXT_ROWS, _LEAST_ROWS, _CELLS = 2**14, 2**12, 500, 2**20
_OUTGROWN = 4
"""An update with this many times the earlier weight chooses the events anew."""


def thinned(rows: Batch, schema: Schema) -> Batch:
    """A copy of a bounded random part of the rows."""
    width = 1 if schema.own_selection.sparse else len(schema.used)
    most = np.clip(_CELLS // width, _LEAST_ROWS, _TEXT_ROWS if "text" in schema.by_kind else _ROWS)
    return rows.detached(np.flatnonzero(uniform(np.arange(len(rows)), SAMPLING) * len(rows) < most))


def pending_reference(
    data: TrainingData, new: FittedModel, old: FittedModel | None = None
) -> Callable[[], Reference] | None:
    """An update of a model that has no reference gives none: the earlier rows would be missing."""
    earlier = old.reference if old else None
    if data.sample is None or (old and not earlier):
        return None
    weight = float(new.summary.class_weight.sum()) - (earlier.weight if earlier else 0)
    sample, frequencies = thinned(data.sample, data.schema), data.unsplit is not None
    size = max(weight, 1e-300), round(len(data.sample) / data.share), _group_rows(data)
    of_sample = partial(Reference.of, sample, data.schema, *size, frequencies)
    return partial(_updated, earlier, of_sample, weight) if earlier else of_sample


def _group_rows(data: TrainingData) -> float:
    """A sample shows only its share of the other rows in a row's group."""
    if (groups := data.sampled.groups) is None:
        return 1.0
    counts = np.unique(groups, return_counts=True)[1]
    return float(1 + (counts @ counts / len(groups) - 1) / data.share)


def _updated(earlier: Reference, of_sample: Callable[..., Reference], weight: float) -> Reference:
    """The held-out scores of an updated model are of the later rows, the earlier ones, or both."""
    if weight > _OUTGROWN * earlier.weight:
        both = (later := of_sample()).plus(earlier)
    else:
        both = earlier.plus(later := of_sample(earlier.events))
    return structs.replace(both, slack=max(both.slack, both.distance(later)))


def merged_reference(models: Sequence[FittedModel], places: Sequence[Array]) -> Reference | None:
    """On the events of the first model, whose columns the merged one has."""
    total = models[0].reference
    for model, own in zip(models[1:], places[1:], strict=True):
        total = total.plus(model.reference, own) if total and model.reference else None
    return total
