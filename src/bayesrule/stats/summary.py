"""A summary: all that a model keeps of its rows. `+` merges two, aligned by label."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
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
    remedy = "Is the target a measurement or an id? Name the right column with --target."
    limits.require_within(int(count), limits.CLASSES, "classes", remedy)


def in_order(labels: Iterable[Label]) -> tuple[Label, ...]:
    """Labels, sorted. Of those spelled alike, such as 1 and '1', the first stands for all."""
    distinct: dict[str, Label] = {}
    for label in labels:
        distinct.setdefault(label_text(label), label)
    require_few_classes(len(distinct))
    return tuple(sorted(distinct.values(), key=lambda label: (isinstance(label, str), label)))


def positions(labels: Sequence[Label], among: Sequence[Label]) -> Array:
    """Where each label is in `among`, or -1."""
    known = {label_text(label): position for position, label in enumerate(among)}
    return np.array([known.get(label_text(label), -1) for label in labels], np.int32)


def class_counts(classes: Iterable[Label], weight: Array) -> dict[Label, float]:
    """Each class's weight, as an integer where it is whole."""
    weights = (int(w) if w.is_integer() else w for w in weight.tolist())
    return dict(zip(classes, weights, strict=True))


@dataclass(frozen=True, eq=False)
class Labelled:
    """A batch in which every row has a class. `truth` is its position in `labels`.

    `doubt` is how far a first model was from being sure of each row's class, where that is known.
    """

    batch: Batch
    labels: tuple[Label, ...]
    truth: Array
    weights: Array
    doubt: Array | float = 0.0

    @classmethod
    def of(cls, batch: Batch, labels: tuple[Label, ...] | None = None) -> Labelled:
        """By default the labels are those that occur, whatever their rows' weights."""
        target, weights = batch.target, batch.weights_or_ones
        rows = _class_weights(target.codes, weights, len(target.levels) + 1)[1]
        if labels is None:
            labels = in_order(compress(target.levels, rows[1:].tolist()))
        places = positions(target.levels, labels)
        # Kernels index by class and check no bounds.
        require(not (rows[0] or rows[1:][places < 0].any()), "Rows and classes")
        return cls(batch, labels, target.recoded(places), weights)

    @property
    def by_class(self) -> tuple[Array, Array, int]:
        """What every statistic needs beside its values: truth, weights, and how many classes."""
        return self.truth, self.weights, len(self.labels)

    def scaled(self, factor: float) -> Labelled:
        return replace(self, weights=self.weights * factor)

    def summary(self, parts: Iterable[Statistic]) -> Summary:
        weight = _class_weights(*self.by_class)[0]
        return Summary(self.labels, weight, int(np.count_nonzero(self.weights)), tuple(parts))


@kernel
def _class_weights(truth: Array, weights: Array, classes: int) -> tuple[Array, Array]:
    """The weight and the number of rows of each class."""
    weight, rows = np.zeros(classes), np.zeros(classes, np.int64)
    for i in range(len(truth)):
        weight[np.uint32(truth[i])] += weights[i]
        rows[np.uint32(truth[i])] += 1
    return weight, rows


class Summary(Value, frozen=True):
    """classes: sorted labels. weight: the weight of each. parts: the learner's statistics."""

    classes: tuple[Label, ...]
    weight: Array
    rows: int
    parts: tuple[Statistic, ...]

    def __post_init__(self) -> None:
        count = len(self.classes)
        shaped = self.weight.shape == (count,) and all(p.classes == count for p in self.parts)
        require(shaped, "Classes and statistics")

    @property
    def shares(self) -> Array:
        shares: Array = self.weight / self.weight.sum()
        return shares

    def over(self, classes: tuple[Label, ...]) -> Summary:
        """The same rows over other classes. A new class has none."""
        if classes == self.classes:
            return self
        sources = positions(classes, self.classes)
        parts = tuple(part.for_classes(sources) for part in self.parts)
        return Summary(classes, pick(self.weight, sources), self.rows, parts)

    def observed(self) -> Summary:
        """Without the classes that have no weight."""
        return self.over(tuple(c for c, w in zip(self.classes, self.weight, strict=True) if w > 0))

    def __add__(self, other: Summary) -> Summary:
        same = self.classes == other.classes
        classes = self.classes if same else in_order(self.classes + other.classes)
        ours, theirs = self.over(classes), other.over(classes)
        pairs: Iterable[tuple[Any, Any]] = zip(ours.parts, theirs.parts, strict=True)
        parts = tuple(a + b for a, b in pairs)
        return Summary(classes, ours.weight + theirs.weight, self.rows + other.rows, parts)
