"""Stratified folds that keep groups whole, for every kind of cross-validation."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bayesrule.base.chance import FOLDS, splitmix64
from bayesrule.base.types import Array
from bayesrule.data.batch import Batch
from bayesrule.stats.classes import class_order


def unit_keys(batch: Batch) -> Array:
    """A number for each row's group. A row that has none is a group of its own."""
    return batch.ids if batch.groups is None else batch.groups


@dataclass(frozen=True, eq=False)
class Folds:
    """The groups with the sorted `keys` were dealt to `folds`. Any other falls by its hash."""

    count: int
    keys: Array
    folds: Array
    stream: int

    @classmethod
    def stratified(cls, classes: Array, keys: Array, count: int, stream: int = FOLDS) -> Folds:
        """The groups of each class are shuffled and dealt in turn. There may be fewer folds.

        A group's class is its rarest. Classes are ordered by size and then by first appearance,
        so that their names do not matter.
        """
        rows, first = np.bincount(classes), np.zeros(classes.max(initial=0) + 1, int)
        first[classes[::-1]] = np.arange(len(classes))[::-1]
        rank = np.lexsort((first, rows)).argsort()[classes]
        if (keys[1:] <= keys[:-1]).any():
            order = np.lexsort((rank, keys))
            order = order[np.append(True, keys[order][1:] != keys[order][:-1])]
            keys, rank = keys[order], rank[order]
        order, folds = splitmix64(keys, stream).argsort(), np.empty(len(keys), int)
        order = order[class_order(rank[order])]
        folds[order] = np.arange(len(keys)) % count
        return cls(min(count, len(keys)), keys, folds, stream)

    @classmethod
    def of(cls, sample: Batch, whole: bool, count: int, stream: int = FOLDS) -> Folds:
        """The folds of a table, from its sample. Many independent rows need only their hashes."""
        if whole or sample.groups is not None:
            return cls.stratified(sample.target.codes, unit_keys(sample), count, stream)
        return cls(count, sample.ids[:0], sample.ids[:0], stream)

    def assign(self, keys: Array) -> Array:
        if keys is self.keys:
            return self.folds
        folds = (splitmix64(keys, self.stream) % np.uint64(self.count)).view(np.int64)
        if len(self.keys):
            places = self.keys.searchsorted(keys).clip(max=len(self.keys) - 1)
            return np.where(self.keys[places] == keys, self.folds[places], folds)
        return folds

    def members(self, batch: Batch) -> list[Array]:
        """For each fold, whether each row is in it."""
        folds = self.assign(unit_keys(batch))
        return [folds == fold for fold in range(self.count)]
