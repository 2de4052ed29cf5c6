"""The ROC curve of the likelihood-ratio test, which no other test of a class can beat."""

import heapq
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bayesrule.base.errors import InputError
from bayesrule.base.names import label_text
from bayesrule.base.types import Array, Label
from bayesrule.decision.rule import Rule, Threshold
from bayesrule.theory.solution import KnownDensities

_TRIALS, _SAMPLED_TRIALS = 120, 24
_STRAIGHT = 1e-13


@dataclass(frozen=True, eq=False, repr=False)
class Roc:
    """The ROC curve of one class against the rest, from (0, 0) to (1, 1).

    Attributes
    ----------
    positive : label
        The class that is caught.
    false_positive_rate, true_positive_rate : array of shape (points,)
        A point on the line between two of them is reached by a randomised rule.
    threshold : array of shape (points,)
        Each point is that of deciding `positive` when p(x | positive) / p(x | rest) reaches this.
    auc : float
        The area under the whole curve, also between the points.
    auc_error : float
        The most by which `auc` can be off, if the points are exact.
    """

    positive: Label
    false_positive_rate: Array
    true_positive_rate: Array
    threshold: Array
    auc: float
    auc_error: float

    def __repr__(self) -> str:
        return f"<ROC curve of {label_text(self.positive)!r}, with the area {self.auc:.6g}>"


def roc_columns(roc: Roc) -> dict[str, Any]:
    names = "threshold", "false_positive_rate", "true_positive_rate"
    return {name: getattr(roc, name) for name in names}


class _Point(NamedTuple):
    """The threshold is also the slope of a tangent to the curve there."""

    x: float
    y: float
    threshold: float


def _room(left: _Point, right: _Point) -> float:
    """The area between a chord and the tangents at its ends, in which the concave curve lies."""
    run, rise = right.x - left.x, right.y - left.y
    if run <= 0 or rise <= 0 or not right.threshold < (slope := rise / run) < left.threshold:
        return 0.0
    share = 1 - (slope - right.threshold) / (left.threshold - right.threshold)
    return run * (rise - run * right.threshold) * share / 2


def rest_of(prior: Array, positive: int) -> Array:
    """The shares of the other classes among themselves."""
    rest = np.where(np.arange(len(prior)) == positive, 0, prior if len(prior) > 2 else 1.0)
    if not rest.any():
        raise InputError("An ROC curve needs another class whose prior is above 0.")
    return np.asarray(rest / rest.sum())


def roc_curve(known: KnownDensities, classes: tuple[Label, ...], prior: Array, at: int) -> Roc:
    """The sandwich algorithm: test at the slope of the chord that leaves most room.

    That finds the point farthest above the chord, so the corners of a polygon are found exactly.
    """
    rest, plain = rest_of(prior, at), 1 - np.eye(len(classes))
    even = (rest + np.eye(len(classes))[at]) / 2  # The posterior odds are then the ratio.
    points = [_Point(0.0, 0.0, np.inf), _Point(1.0, 1.0, 0.0)]
    chords = [(-_room(*points), points[0], points[1])]
    for _trial in range(_TRIALS if known.exact else _SAMPLED_TRIALS):
        if not chords or -chords[0][0] < _STRAIGHT:
            break
        _, left, right = heapq.heappop(chords)
        slope = (right.y - left.y) / (right.x - left.x)
        flagged = known.rates(Rule(classes, even, plain, Threshold(at, np.log(slope))))[:, at]
        found = _Point(float(rest @ flagged), float(flagged[at]), slope)
        if found.y - left.y - slope * (found.x - left.x) > _STRAIGHT * (1 + slope * found.x):
            points.append(found)
            for ends in (left, found), (found, right):
                heapq.heappush(chords, (-_room(*ends), *ends))
    x, y, threshold = np.array(sorted(points, key=lambda point: -point.threshold)).T
    # Archimedes: a parabola fills two thirds of the room between its chord and its tangents.
    bulge = -2 / 3 * sum(room for room, *_ in chords)
    area = float(np.diff(x) @ (y[1:] + y[:-1]) / 2 + bulge)
    return Roc(classes[at], x, y, threshold, area, abs(bulge))
