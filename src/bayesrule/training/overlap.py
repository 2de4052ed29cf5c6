"""Leaving out of an update the rows that the model has learned before, as when a file has grown."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bayesrule.base.errors import InputError, plural
from bayesrule.base.language import _
from bayesrule.base.types import Array
from bayesrule.data.batch import Batch, joined
from bayesrule.data.sampling import sample_rows
from bayesrule.data.schema import Schema
from bayesrule.stats.digest import RowDigest, labelled_hashes, shortened
from bayesrule.training.labels import usable
from bayesrule.training.training_data import TrainingData


class AlreadyLearned(InputError):
    """The rows that the model has learned cannot be left out, or are all that there is."""


@dataclass(frozen=True, eq=False)
class _NewRows:
    """Every row but those in some ranges of ids. `edges` has their starts and stops in turn."""

    edges: Array

    def __call__(self, batch: Batch) -> Array:
        return np.asarray(self.edges.searchsorted(batch.ids, "right") % 2 == 0)


def without_learned(
    data: TrainingData, learned: RowDigest | None, counted: bool = True
) -> TrainingData:
    """An earlier table is found whole, and a small model's rows are also found one by one.

    `counted` says that the model learned with weights, by which its rows may differ from these.
    """
    if learned is None:
        return data
    identify = partial(_identify, data.schema, counted)
    if not np.isin(shortened(identify(data.sampled)[0][1]), learned.least_hashes).any():
        return data
    parts = data.total(identify)
    ids, hashes = (np.concatenate(own) for own in zip(*parts, strict=True))
    known = np.zeros(len(ids), bool)
    for table in learned.tables:
        known[table.find(hashes) or slice(0)] = True
    if shared := learned.shared_rows(RowDigest.of(hashes[~known])):
        if learned.rows > len(learned.least_hashes):
            raise AlreadyLearned(
                f"About {shared:,} rows of {data.source.name} were learned before, but some have "
                "moved or changed, so the new rows cannot be told from them. Give only the new "
                "rows, or fit a model on the whole table."
            )
        known |= np.isin(shortened(hashes), learned.least_hashes)
    if known.all():
        raise AlreadyLearned(
            f"The model has already learned from {data.source.name}. Its rows would count twice."
        )
    if not known.any():
        return data
    starts, stops = np.flatnonzero(np.diff(known, prepend=False, append=False)).reshape(-1, 2).T
    new_rows = _NewRows(np.column_stack([ids[starts], ids[stops - 1] + 1]).ravel())
    note = _("Left out {rows} that the model had already learned.", rows=plural(known.sum(), "row"))
    data = replace(data, new_rows=new_rows, checksum=RowDigest.of(hashes).tables[0]).noting(note)
    if data.whole:
        return data.as_whole(data.sampled.take(np.flatnonzero(~known)))
    new = ids[~known]
    sample = joined(data.total(partial(_take, new[sample_rows(len(new), data.sample_size)])))
    share = len(sample) / len(new)
    return data.as_whole(sample) if share == 1 else replace(data, sample=sample, share=share)


def _identify(schema: Schema, counted: bool, batch: Batch) -> list[tuple[Array, Array]]:
    rows = usable(batch)[0]
    return [(rows.ids, labelled_hashes(rows if counted else replace(rows, weights=None), schema))]


def _take(ids: Array, batch: Batch) -> list[Batch]:
    rows = usable(batch)[0]
    return [rows.detached(np.flatnonzero(np.isin(rows.ids, ids)))]
