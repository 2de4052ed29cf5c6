"""A kernel density estimate for each numeric column and class."""

import numpy as np

from bayesrule.base.types import Array
from bayesrule.data.batch import Batch, Positions
from bayesrule.decision.bayes import log, log_total
from bayesrule.models.families.gaussian import Spread
from bayesrule.models.family import Family, Likelihood
from bayesrule.stats.histogram import Histograms
from bayesrule.stats.moments import Moments
from bayesrule.stats.summary import Labelled

_STEPS = 8
"""Lattice points in one bandwidth."""
_WINDOW = np.arange(-6 * _STEPS, 6 * _STEPS + 1)
_BEYOND = 1e12


class KernelDensity(Family, tag="kernel", frozen=True):
    def summarize(self, rows: Labelled) -> Histograms:
        return Histograms.of(rows.batch.numbers(self.columns), *rows.by_class)

    def estimate(self, statistic: Histograms, weight: Array) -> Likelihood:
        return Densities(self.columns, statistic)


class Curve:
    """ln of a sum of normal bumps, tabulated so that it stays right far from every bump.

    In bandwidths it is -d^2 / 2 + r, where d is the distance to the nearest bump. d is piecewise
    linear and r is bounded, so both can be interpolated.
    """

    def __init__(self, values: Array, weights: Array, deviation: float) -> None:
        share = weights / weights.sum()
        lower, self.origin, upper = values[share.cumsum().searchsorted(np.r_[1:4] / 4 - 1e-9)]
        quartiles = (upper - lower) / 1.34 or deviation
        self.bandwidth = 0.9 * min(deviation, quartiles) * weights.sum() ** -0.2  # Silverman's.
        z = ((values - self.origin) / self.bandwidth).clip(-_BEYOND / 10, _BEYOND / 10)
        lattice, bump = np.unique(np.rint(z * _STEPS), return_inverse=True)
        mass = np.bincount(bump, share)
        centres = np.bincount(bump, share * z) / mass
        self.knots = np.sort(np.r_[-_BEYOND, centres, (centres[1:] + centres[:-1]) / 2, _BEYOND])
        self.distance = np.abs(
            self.knots - centres[np.r_[0, np.arange(len(self.knots) - 2) // 2, -1]]
        )
        self.grid = np.union1d((lattice[:, None] + _WINDOW) / _STEPS, self.knots[1:-1])
        near = centres.searchsorted(self.grid)[:, None] + _WINDOW
        inside = near.clip(0, len(centres) - 1)
        logs = (
            log(mass[inside] * (near == inside)) - (self.grid[:, None] - centres[inside]) ** 2 / 2
        )
        self.rest = log_total(logs) - self._nearest(self.grid) - np.log(self.bandwidth)

    def _nearest(self, z: Array) -> Array:
        score: Array = -(np.interp(z, self.knots, self.distance) ** 2) / 2
        return score

    def __call__(self, values: Array) -> Array:
        z = (values - self.origin) / self.bandwidth
        logs: Array = self._nearest(z) + np.interp(z, self.grid, self.rest)
        return logs


class Densities(Likelihood):
    def __init__(self, columns: Positions, histograms: Histograms) -> None:
        self.curves: dict[int, tuple[Spread, list[Curve]]] = {}
        classes = histograms.classes
        for column, histogram in zip(columns, histograms.columns, strict=True):
            values, counts = histogram.in_order()
            if len(values) < 2:
                continue
            cell, truth = np.nonzero(counts)
            rows = (truth.astype(np.int32), counts[cell, truth], classes)
            spread = Spread(Moments.of(values[cell, None], *rows))
            # A class with no values here takes the whole column's.
            own = np.where(counts.any(axis=0), counts, counts.sum(axis=1, keepdims=True)).T
            shapes = zip(own, np.sqrt(spread.variance[:, 0]), strict=True)
            self.curves[column] = spread, [Curve(values[w > 0], w[w > 0], sd) for w, sd in shapes]

    def _logs(self, batch: Batch, column: int) -> Array:
        spread, curves = self.curves[column]
        values = batch.numbers([column])[:, 0].astype(float).clip(spread.low, spread.high)
        logs: Array = np.nan_to_num([curve(values) for curve in curves]).T
        return logs

    def add(self, batch: Batch, total: Array) -> None:
        for column in self.curves:
            total += self._logs(batch, column)

    def share(self, batch: Batch, evidence: Array) -> None:
        for column in self.curves:
            evidence[:, column] += self._logs(batch, column)

    def flag(self, batch: Batch, flags: Array) -> None:
        for column, (spread, _) in self.curves.items():
            spread.flag(batch.numbers([column]), flags)
