"""Reading the new rows: which roles they have, and how many independent rows they are worth."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from msgspec import structs

from bayesrule.base import sizes
from bayesrule.base.errors import InputError
from bayesrule.base.names import matches
from bayesrule.base.types import Array
from bayesrule.data.batch import Batch, Coded, factorize
from bayesrule.data.schema import Schema
from bayesrule.data.source import Selection, Source, checked_weights
from bayesrule.models.reference.precision import measure
from bayesrule.models.reference.reference import Reference
from bayesrule.stats.folds import unit_keys
from bayesrule.stats.row_hashes import row_hashes
from bayesrule.training.groups.detection import with_groups
from bayesrule.training.groups.subjects import likeness, named_like_subject
from bayesrule.training.training_data import TrainingData

_ROWS, _LEAST_ROWS, _CELLS = 2**14, 500, 2**21
_MOST_COPIES = 100
"""A row that occurs more often may be a stuck feed, which should count in full."""


class NewSample(NamedTuple):
    """A bounded sample. All the rows give the shares, and are at least as precise as it is.

    effective: its worth in independent rows for each event.
    most: the most that it is worth for any other share.
    """

    rows: Batch
    effective: Array
    most: float


def select(schema: Schema, source: Source) -> Selection:
    """The model's columns, and the classes, weights and subjects if the table has them."""
    selection = replace(schema.selection(source), empty_rows=False)
    with suppress(InputError):  # There is no column of classes.
        selection = structs.replace(schema, weight=None, group=None).labelled_selection(source)
    weight, group = (_position(schema, source, selection, n) for n in (schema.weight, schema.group))
    if group is None:
        taken = {*selection.columns, selection.target, weight}
        unused = (j for j in range(len(source.names)) if j not in taken)
        group = next((j for j in unused if named_like_subject(source.names[j])), None)
    return replace(selection, weight=weight, group=group)


def _position(schema: Schema, source: Source, selection: Selection, name: str | None) -> int | None:
    """Where the table has a column of the training table, if it does."""
    if name is None:
        return None
    if source.named:
        return next(iter(matches(name, source.names)), None)
    position = schema.names.index(name)
    return position + (selection.target is not None and selection.target <= position)


def sample(reference: Reference, schema: Schema, source: Source, selection: Selection) -> NewSample:
    width = 1 if selection.sparse else len(schema.used)
    most = min(max(_CELLS // width, _LEAST_ROWS), _ROWS, sizes.SAMPLE_ROWS)
    read, whole = source.sample(selection, most)
    if not len(rows := checked_weights(read)):
        raise InputError(f"There are no rows to monitor in {source.name}.")
    data = TrainingData(source, schema, selection, share=len(read) / max(source.rows, len(read)))
    rows, frequencies = _with_groups(rows, data, whole)
    hidden = reference.group_rows > 1 and rows.groups is None
    if reference.distinct and rows.groups is None and not frequencies:
        rows = replace(rows, groups=_copies(rows, schema))
    effective = measure(reference.events, rows)[1]
    if not hidden:
        return NewSample(rows, effective, np.inf)
    # Groups that do not show are taken to be as large as training's.
    each = (reference.effective / reference.rows).clip(1 / reference.group_rows)
    worth = (len(rows) * each).clip(1)
    least = float(np.quantile(worth[reference.effective > 0], 0.1))
    return NewSample(rows, np.minimum(effective, worth), least)


def _with_groups(rows: Batch, data: TrainingData, whole: bool) -> tuple[Batch, bool]:
    """The rows with the groups that a fit would find, and whether they were a frequency table."""
    labelled = rows.labels is not None and rows.labels.codes.all()
    one_class = Coded(np.ones(len(rows), np.int32), [""])
    searched = rows if labelled else replace(rows, labels=one_class)
    if (group := data.selection.group) is not None:
        name, keys = data.source.names[group], factorize(np.asarray(rows.groups))
        stated = data.schema.group is not None and matches(name, [data.schema.group])
        if not (stated or likeness(searched, data.schema, keys, name)):
            searched = replace(searched, groups=None)
    data = data.as_whole(searched) if whole else replace(data, sample=searched)
    data = with_groups(data, None, search=True)
    # A frequency table has been split into more rows than it had labels.
    labels = data.sampled.labels if labelled else None if data.unsplit else rows.labels
    return replace(data.sampled, labels=labels), data.unsplit is not None


def _copies(rows: Batch, schema: Schema) -> Array | None:
    """Where training had few equal rows, equal new rows are copies, however few the rows are."""
    _, first, pattern, counts = np.unique(
        row_hashes(rows, schema), return_index=True, return_inverse=True, return_counts=True
    )
    keys = unit_keys(rows)
    return (
        None
        if len(first) == len(rows)
        else np.where(counts[pattern] > _MOST_COPIES, keys, keys[first][pattern])
    )
