"""95% intervals that hold for weighted rows, and for rows that come in groups."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bayesrule.base.types import Array
from bayesrule.decision.clusters import effective_rows

_Z = 1.959963984540054


class Estimate(NamedTuple):
    """A value with its 95% interval. What the rows cannot measure is NaN."""

    value: float
    low: float
    high: float

    def to_dict(self) -> dict[str, float | None]:
        return {name: plain(number) for name, number in self._asdict().items()}

    def rescaled(self, zero: float, one: float) -> Estimate:
        """On the line that takes 0 to `zero` and 1 to `one`."""
        value, *ends = (float(zero + (one - zero) * number) for number in self)
        return Estimate(value, *sorted(ends))

    def allowing(self, change: float, least: float, most: float) -> Estimate:
        """Widened on one side for a `change` that one more row could bring, within two bounds.

        A variance cannot show a costly kind of row that chance has left out of the test.
        """
        value, low, high = self
        if change < 0:
            return Estimate(value, max(value - math.hypot(value - low, change), least), high)
        return Estimate(value, low, min(value + math.hypot(high - value, change), most))


UNKNOWN = Estimate(math.nan, math.nan, math.nan)


def plain(number: float | None) -> float | None:
    """A number as JSON can hold it."""
    return None if number is None or not math.isfinite(number) else float(number)


def wilson(share: float, rows: float) -> Estimate:
    """Wilson's score interval for a share of so many independent rows."""
    share, room = min(max(float(share), 0.0), 1.0), _Z**2 / rows
    half = math.sqrt(room * share * (1 - share) + room**2 / 4)
    low, high = ((share + room / 2 + side) / (1 + room) for side in (-half, half))
    return Estimate(share, max(min(low, share), 0.0), min(max(high, share), 1.0))


def proportion(hits: Array, weights: Array, rows: float, independent: bool) -> Estimate:
    """A share, from each cluster's totals. Dependent rows count at their effective number.

    `rows` is the most that they can be worth.
    """
    if not weights.any():
        return UNKNOWN
    worth = rows if independent else effective_rows(hits, weights, rows)
    return wilson(hits.sum() / weights.sum(), worth)


def part_of_sum(part: Estimate, rest: Estimate) -> Estimate:
    """part / (part + rest), from the intervals of two independent amounts that are not negative.

    This is Donner and Zou's MOVER interval for their ratio, which holds where one of them is 0.
    """
    if not part.value + rest.value > 0:
        return UNKNOWN

    def least(above: Estimate, below: Estimate) -> float:
        product = above.value * below.value
        top = above.low * (2 * above.value - above.low)
        bottom = below.high * (2 * below.value - below.high)
        other = product + math.sqrt(max(product**2 - top * bottom, 0))
        return top / (top + other) if top > 0 else 0.0

    value = part.value / (part.value + rest.value)
    return Estimate(value, least(part, rest), 1 - least(rest, part))


class Linearised(NamedTuple):
    """A statistic, and its influence function summed over each independent cluster of rows.

    The sum of the squared influences is its variance: DeLong's for an AUC, and the sandwich for a
    regression. Two statistics of the same rows are paired by subtracting their influences.
    """

    value: float
    influence: Array

    def minus(self, other: Linearised) -> Linearised:
        return Linearised(self.value - other.value, self.influence - other.influence)

    def margin(self, level: float = 0.95) -> float:
        """Half the width of Student's interval.

        A variance that rests on a few clusters is itself rough, so the degrees of freedom are
        Satterthwaite's, from the spread of the squared influences.
        """
        from scipy.special import stdtrit

        squares = self.influence[self.influence != 0] ** 2
        clusters, total = len(squares), squares.sum()
        if clusters < 2:
            return 0.0
        spread = ((squares / total) ** 2).sum() - 1 / clusters
        freedom = min(2 / max(spread, 1e-300), clusters - 1)
        return float(stdtrit(freedom, (1 + level) / 2) * np.sqrt(total * clusters / (clusters - 1)))

    def estimate(self) -> Estimate:
        margin = self.margin()
        return Estimate(self.value, self.value - margin, self.value + margin)

    def bounded(self, units: float, least: float = 0.0, most: float = 1.0) -> Estimate:
        """The interval on the logit scale between two bounds.

        Rows that show no spread at all get Wilson's interval for so many independent `units`.
        """
        if math.isnan(self.value):
            return UNKNOWN
        span = most - least or 1.0
        share, margin = (self.value - least) / span, self.margin() / span
        if margin < 1e-12 or not 1e-12 < share < 1 - 1e-12:
            found = wilson(share, units)
        else:
            factor = math.exp(min(margin / (share * (1 - share)), 100))
            low, high = (share / (share + (1 - share) * f) for f in (factor, 1 / factor))
            found = Estimate(share, low, high)
        return found.rescaled(least, most)._replace(value=self.value)
