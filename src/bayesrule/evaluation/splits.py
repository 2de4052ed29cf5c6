"""Which rows each model learns from, and which it is tested on: by fold, by time, or all."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import ClassVar, Literal, Protocol, TypeAlias

import numpy as np

from bayesrule.base.errors import InputError
from bayesrule.base.types import Array
from bayesrule.data.batch import Batch
from bayesrule.data.times import require_rising
from bayesrule.stats.folds import Folds, unit_keys
from bayesrule.training.training_data import TrainingData

Method: TypeAlias = Literal["folds", "time", "saved"]

DEFAULT_FOLDS = 5
UNTESTED = -1
_GROUP_FOLDS = 5
_LEAVE_ONE_OUT = ("loo", "leave-one-out")


class Splits(Protocol):
    method: ClassVar[Method]

    @property
    def count(self) -> int:
        """How many models there are."""

    def tests(self, batch: Batch) -> Array:
        """The model that each row tests, or UNTESTED."""

    def learns(self, model: int, batch: Batch) -> Array:
        """Whether this model learns from each row."""


@dataclass(frozen=True, eq=False)
class Saved:
    """One model, which has learned elsewhere."""

    method: ClassVar[Method] = "saved"
    count: int = 1

    def tests(self, batch: Batch) -> Array:
        return np.zeros(len(batch), int)

    def learns(self, model: int, batch: Batch) -> Array:
        return np.zeros(len(batch), bool)


@dataclass(frozen=True, eq=False)
class ByFold:
    method: ClassVar[Method] = "folds"
    folds: Folds

    @classmethod
    def of(cls, data: TrainingData, folds: int | str) -> ByFold:
        sample = data.sampled
        if len(sample) < 4:
            raise InputError(f"Cross-validation needs 4 rows or more, and has {len(sample)}.")
        every = folds in _LEAVE_ONE_OUT
        count = max(data.source.rows, len(sample)) if every else fold_count(folds)
        return cls(Folds.of(sample, data.whole, count))

    @property
    def count(self) -> int:
        return self.folds.count

    def tests(self, batch: Batch) -> Array:
        return self.folds.assign(unit_keys(batch))

    def learns(self, model: int, batch: Batch) -> Array:
        return np.asarray(self.tests(batch) != model)


def fold_count(folds: int | str, timed: bool = False) -> int:
    count = int(folds) if isinstance(folds, str) and folds.isdecimal() else folds
    least, other = (1, " with `time=`") if timed else (2, ", or 'loo' to leave one out")
    if not (isinstance(count, int | np.integer) and count >= least):
        raise InputError(f"`folds=` must be a whole number from {least}{other}, not {folds!r}.")
    return int(count)


@dataclass(frozen=True, eq=False)
class Periods:
    """Stretches of time with about equally many rows. Each but the first starts at a cut."""

    cuts: Array

    @classmethod
    def of(cls, data: TrainingData, count: int) -> Periods:
        """There are fewer if many rows share a time, since those are never parted."""
        sample = data.sampled
        assert sample.times is not None
        times, rows = np.unique(sample.times[np.isfinite(sample.times)], return_counts=True)
        if not len(times):
            raise InputError("No row has a time. Check the column that `time=` names.")
        require_rising(times, data.selection.time_format)
        if len(times) <= count:
            return cls(times[1:])
        before, wanted = rows.cumsum()[:-1], np.arange(1, count) * rows.sum() / count
        nearest = np.searchsorted((before[1:] + before[:-1]) / 2, wanted)
        return cls(times[1:][np.unique(nearest)])

    def __call__(self, batch: Batch) -> Array:
        """Each row's period. The rows that have no time are in one past the last."""
        assert batch.times is not None
        periods = self.cuts.searchsorted(batch.times, "right")
        return np.where(np.isfinite(batch.times), periods, len(self.cuts) + 1)


@dataclass(frozen=True, eq=False)
class Forward:
    """Each period but the first tests a model of all the earlier rows.

    No model may learn from a group that it is tested on. Where that takes few rows from the past,
    each period's model just does without them, and `barred` has the groups of each. Otherwise the
    groups are dealt to `folds`, and a period has a model for each, which learns from the others.

    models: periods x folds, with the number of the model that is tested there.
    """

    method: ClassVar[Method] = "time"
    periods: Periods
    models: Array
    folds: Folds | None = None
    barred: tuple[Array, ...] | None = None

    @classmethod
    def of(cls, data: TrainingData, folds: int | str) -> Forward:
        sample = data.sampled
        periods = Periods.of(data, fold_count(folds, timed=True) + 1)
        if not (later := len(periods.cuts)):
            raise InputError("All the rows have the same time, so none is later. Check `time=`.")
        splits = cls(periods, _numbered(np.ones((later, 1), bool)))
        if (groups := sample.groups) is None:
            return splits
        period = periods(sample)
        if data.whole:
            barred = tuple(np.unique(groups[period == k + 1]) for k in range(later))
            purged = replace(splits, barred=barred)
            kept = (purged.learns(k, sample)[period <= k].mean() for k in range(later))
            if min(kept) >= 1 - 1 / _GROUP_FOLDS:
                return purged
        dealt = Folds.of(sample, data.whole, _GROUP_FOLDS)
        rows = np.zeros((later + 2, dealt.count), int)
        np.add.at(rows, (period, dealt.assign(groups)), 1)
        past = (rows.sum(axis=1, keepdims=True) - rows).cumsum(axis=0)[:later]
        testable = (past > 0) & ((rows[1:-1] > 0) | (not data.whole))
        if not testable.any():
            raise InputError("No group has earlier rows of another to learn from. Check `group=`.")
        return cls(periods, _numbered(testable), dealt)

    @property
    def count(self) -> int:
        return int(self.models.max()) + 1

    def _fold(self, batch: Batch) -> Array:
        return self.folds.assign(unit_keys(batch)) if self.folds else np.zeros(len(batch), int)

    def tests(self, batch: Batch) -> Array:
        return np.asarray(self.models[self.periods(batch), self._fold(batch)])

    def learns(self, model: int, batch: Batch) -> Array:
        period, fold = np.argwhere(self.models == model)[0]
        earlier: Array = self.periods(batch) < period
        if self.barred:
            earlier &= ~np.isin(unit_keys(batch), self.barred[period - 1])
        return earlier & (self._fold(batch) != fold) if self.folds else earlier


def _numbered(testable: Array) -> Array:
    """Number the models, and add rows for the first period and for the rows with no time."""
    models = np.where(testable, testable.cumsum().reshape(testable.shape) - 1, UNTESTED)
    return np.pad(models, ((1, 1), (0, 0)), constant_values=UNTESTED)


def make_splits(data: TrainingData, folds: int | str) -> Splits:
    return ByFold.of(data, folds) if data.sampled.times is None else Forward.of(data, folds)
