"""A summary: all that a model keeps of its rows. `+` merges two, aligned by label."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import compress
from operator import add
from typing import Any, SupportsIndex, TypeAlias

import numpy as np

from bayesrule.base import limits
from bayesrule.base.kernel import kernel
from bayesrule.base.names import label_text
from bayesrule.base.types import Array, Label
from bayesrule.base.value import Value, pick, require
from bayesrule.data.batch import Batch
from bayesrule.stats.histogram import Histograms
from bayesrule.stats.moments import Moments
from bayesrule.stats.points import Points
from bayesrule.stats.scatter import Scatter
from bayesrule.stats.sums import Sums
from bayesrule.stats.tables import Tables

Statistic: TypeAlias = Tables | Moments | Sums | Histograms | Scatter | Points


def require_few_classes(count: SupportsIndex) -> None:
    remedy = "Is the target a measurement or an id? Name the right column with `target=`."
    limits.require_within(int(count), limits.CLASSES, "classes", remedy)


def in_order(labels: Iterable[Label]) -> tuple[Label, ...]:
    """Labels, sorted. Of those written alike, such as 1 and '1', the first stands for all."""
    distinct: dict[str, Label] = {}
    for label in labels:
        distinct.setdefault(label_text(label), label)
    require_few_classes(len(distinct))
    return tuple(sorted(distinct.values(), key=lambda label: (isinstance(label, str), label)))


def positions(labels: Sequence[Label], among: Sequence[Label]) -> Array:
    """Where each label is in `among`, or -1."""
    known = {label_text(label): position for position, label in enumerate(among)}
    return np.array([known.get(label_text(label), -1) for label in labels], np.int32)


def class_counts(classes: Iterable[Label], class_weight: Array) -> dict[Label, float]:
    """Each class's weight, as an integer where it is whole."""
    weights = (int(w) if w.is_integer() else w for w in class_weight.tolist())
    return dict(zip(classes, weights, strict=True))


@dataclass(frozen=True, eq=False)
class Labelled:
    """A batch in which every row has a class. `truth` is its position in `labels`.

    `residual` is 1 minus the probability that a first model gave to each row's class.
    """

    batch: Batch
    labels: tuple[Label, ...]
    truth: Array
    weights: Array
    residual: Array | float = 0.0

    @classmethod
    def of(cls, batch: Batch, labels: tuple[Label, ...] | None = None) -> Labelled:
        """By default the labels are those that occur, whatever their rows' weights."""
        target, weights = batch.target, batch.weights_or_ones
        rows = _class_totals(target.codes, weights, len(target.levels) + 1)[1].tolist()
        if labels is None:
            labels = in_order(compress(target.levels, rows[1:]))
        places = positions(target.levels, labels)
        # Kernels index by class and check no bounds.
        require(min(compress([-1, *places.tolist()], rows), default=0) >= 0, "Rows and classes")
        return cls(batch, labels, target.recoded(places), weights)

    def __len__(self) -> int:
        return len(self.truth)

    @property
    def targets(self) -> tuple[Array, Array, int]:
        """What every statistic needs beside its values: truth, weights, and how many classes."""
        return self.truth, self.weights, len(self.labels)

    def take(self, rows: Array) -> Labelled:
        """The rows at some rising positions, under the same labels."""
        if len(rows) == len(self):
            return self
        residual = self.residual[rows] if isinstance(self.residual, np.ndarray) else self.residual
        return Labelled(
            self.batch.take(rows), self.labels, self.truth[rows], self.weights[rows], residual
        )

    def scaled(self, factor: float | Array) -> Labelled:
        return replace(self, weights=self.weights * factor)

    def summary(self, statistics: dict[str, Statistic]) -> Summary:
        class_weight, rows = _class_totals(*self.targets)[0], np.count_nonzero(self.weights)
        return Summary(self.labels, class_weight, int(rows), statistics)


@kernel
def _class_totals(truth: Array, weights: Array, classes: int) -> tuple[Array, Array]:
    """The weight and the number of rows of each class."""
    class_weight, rows = np.zeros(classes), np.zeros(classes, np.int64)
    for i in range(len(truth)):
        class_weight[np.uint32(truth[i])] += weights[i]
        rows[np.uint32(truth[i])] += 1
    return class_weight, rows


class Summary(Value, frozen=True):
    """The sorted labels, their total weights, and a learner's sufficient statistics by name."""

    classes: tuple[Label, ...]
    class_weight: Array
    rows: int
    statistics: dict[str, Any]

    def __post_init__(self) -> None:
        count = len(self.classes)
        aligned = all(statistic.class_count == count for statistic in self.statistics.values())
        require(aligned and self.class_weight.shape == (count,), "Classes and statistics")

    @property
    def shares(self) -> Array:
        shares: Array = self.class_weight / self.class_weight.sum()
        return shares

    def over(self, classes: tuple[Label, ...]) -> Summary:
        """The same rows over other classes. A new class has none."""
        if classes == self.classes:
            return self
        sources = positions(classes, self.classes)
        statistics = {name: own.for_classes(sources) for name, own in self.statistics.items()}
        return Summary(classes, pick(self.class_weight, sources), self.rows, statistics)

    def without_empty(self) -> Summary:
        """Without the classes that have no weight."""
        return self.over(tuple(compress(self.classes, self.class_weight > 0)))

    def __add__(self, other: Summary) -> Summary:
        same = self.classes == other.classes
        classes = self.classes if same else in_order(self.classes + other.classes)
        ours, theirs = self.over(classes), other.over(classes)
        statistics = {name: own + theirs.statistics[name] for name, own in ours.statistics.items()}
        class_weight = ours.class_weight + theirs.class_weight
        return Summary(classes, class_weight, self.rows + other.rows, statistics)


def sum_of(summaries: Iterable[Summary | None]) -> Summary | None:
    """The sum of those that are not None, if there are any."""
    present = [summary for summary in summaries if summary is not None]
    return reduce(add, present) if present else None
