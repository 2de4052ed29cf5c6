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
from bayesrule.data.batch import Batch, Coded
from bayesrule.data.schema import Schema
from bayesrule.data.source import Selection, Source, checked_weights
from bayesrule.models.reference.precision import measure
from bayesrule.models.reference.reference import Reference
from bayesrule.stats.folds import unit_keys
from bayesrule.stats.row_hashes import row_hashes
from bayesrule.training.groups.detection import with_groups
from bayesrule.training.groups.subjects import named_like_subject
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
    by_name = source.named and schema.named

    def present(name: str | None) -> str | None:
        return name if name is not None and (not by_name or matches(name, source.names)) else None

    weight, group = present(schema.weight), present(schema.group)
    if group is None and by_name:
        unused = (n for n, kind in zip(schema.names, schema.kinds, strict=True) if kind == "ignore")
        group = next((n for n in unused if named_like_subject(n) and present(n)), None)
    with suppress(InputError):  # There is no column of classes.
        return structs.replace(schema, weight=weight, group=group).labelled_selection(source)

    def position(name: str | None) -> int | None:
        if name is None or not (by_name or len(source.names) == len(schema.names)):
            return None
        return source.position(name) if by_name else schema.names.index(name)

    return replace(selection, weight=position(weight), group=position(group))


def sample(reference: Reference, schema: Schema, source: Source, selection: Selection) -> NewSample:
    width = 1 if selection.sparse else len(schema.used)
    most = min(max(_CELLS // width, _LEAST_ROWS), _ROWS, sizes.SAMPLE_ROWS)
    read, whole = source.sample(selection, most)
    if not len(rows := checked_weights(read)):
        raise InputError(f"There are no rows to monitor in {source.name}.")
    data = TrainingData(source, schema, selection, share=len(read) / max(source.rows, len(read)))
    rows, frequencies = _with_groups(rows, data, whole)
    hidden = reference.grouped and rows.groups is None
    if reference.distinct and rows.groups is None and not frequencies:
        rows = replace(rows, groups=_copies(rows, schema))
    effective = measure(reference.events, rows)[1]
    if not hidden:
        return NewSample(rows, effective, np.inf)
    # Groups that do not show are taken to be as large as training's.
    worth = (len(rows) * reference.effective / reference.rows).clip(1)
    least = float(np.quantile(worth[reference.effective > 0], 0.1))
    return NewSample(rows, np.minimum(effective, worth), least)


def _with_groups(rows: Batch, data: TrainingData, whole: bool) -> tuple[Batch, bool]:
    """The rows with the groups that a fit would find, and whether they were a frequency table."""
    labelled = rows.labels is not None and rows.labels.codes.all()
    one_class = Coded(np.ones(len(rows), np.int32), [""])
    searched = rows if labelled else replace(rows, labels=one_class)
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
