"""Performance by period or by group."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from bayesrule.base.language import _
from bayesrule.base.names import label_text
from bayesrule.base.types import Array
from bayesrule.data.batch import Batch
from bayesrule.data.frames import as_codes, column_of, rows_of
from bayesrule.data.memory import MemorySource
from bayesrule.data.times import time_text
from bayesrule.evaluation.intervals import Estimate
from bayesrule.evaluation.outcome import CLUSTER, Outcome
from bayesrule.evaluation.splits import Periods
from bayesrule.training.labels import usable
from bayesrule.training.training_data import TrainingData

_MOST_GROUPS = 40


@dataclass(frozen=True, eq=False)
class Slice:
    """What the chosen rule did in one period or group. One group alone gives no interval."""

    name: str
    outcome: Outcome
    auc: float

    @property
    def rows(self) -> int:
        return self.outcome.rows

    @property
    def error(self) -> Estimate:
        return self._if_several(self.outcome.error)

    @property
    def cost(self) -> Estimate:
        return self._if_several(self.outcome.cost)

    def _if_several(self, estimate: Estimate) -> Estimate:
        several = np.ptp(self.outcome.totals.index[CLUSTER]) > 0
        return estimate if several else Estimate(estimate.value, math.nan, math.nan)


@dataclass(frozen=True, eq=False)
class Slicer:
    """Numbers rows by their period, or by their place among the sorted `groups`, or else as 0.

    The last of the `names` is for the rows that fit no other.
    """

    names: tuple[str, ...] = ("",)
    periods: Periods | None = None
    groups: Array | None = None

    @classmethod
    def of(cls, data: TrainingData, periods: Periods | None) -> Slicer:
        sample = data.sampled
        if periods:
            return cls((*_period_names(data, periods), _("no time")), periods)
        if sample.groups is not None and data.find_groups is None:
            keys, first = np.unique(sample.groups, return_index=True)
            if len(keys) <= _MOST_GROUPS and (names := _group_names(data, first)):
                return cls((*names, _("other groups")), groups=keys)
        return cls()

    @property
    def kind(self) -> Literal["period", "group"] | None:
        return "period" if self.periods else None if self.groups is None else "group"

    def __call__(self, batch: Batch) -> Array:
        if self.periods:
            return self.periods(batch)
        if self.groups is None or batch.groups is None:
            return np.zeros(len(batch), int)
        places = self.groups.searchsorted(batch.groups).clip(max=len(self.groups) - 1)
        return np.where(self.groups[places] == batch.groups, places, len(self.groups))


def _period_names(data: TrainingData, periods: Periods) -> list[str]:
    """The sample of a long table shows where each period starts, but not its last time."""
    times, period = np.asarray(data.sampled.times), periods(data.sampled)

    def text(time: float) -> str:
        return time_text(float(time), data.selection.time_format)

    if not data.whole and len(periods.cuts):
        return [f"< {text(periods.cuts[0])}", *(f"≥ {text(cut)}" for cut in periods.cuts)]
    spans = (times[period == k] for k in range(len(periods.cuts) + 1))
    return [" – ".join(dict.fromkeys([text(own.min()), text(own.max())])) for own in spans]


def _group_names(data: TrainingData, rows: Array) -> list[str]:
    """The group's cell in some rows of the sample, which itself holds only their hashes."""
    source, position, cells = data.source, data.selection.group, None
    if position is not None:
        cells = data.sampled_column(position)
    elif isinstance(source, MemorySource) and source.groups is not None and not data.new_rows:
        ids = usable(source.sample(data.selection, data.sample_size)[0])[0].ids
        cells = as_codes(column_of(rows_of(source.groups, ids)))
    names = [] if cells is None else cells[rows].tolist()
    return [_("no group") if name is None else label_text(name) for name in names]
