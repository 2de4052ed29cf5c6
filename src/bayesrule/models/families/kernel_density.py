"""A kernel density estimate for each numeric column and class."""

import numpy as np

from bayesrule.base.types import Array
from bayesrule.base.value import require
from bayesrule.data.batch import Batch, Positions
from bayesrule.decision.bayes import log, log_total
from bayesrule.models.families.gaussian import NormalEstimates
from bayesrule.models.family import Constants, Family, Likelihood
from bayesrule.models.novelty import Flags
from bayesrule.stats.histogram import Histograms
from bayesrule.stats.moments import Moments
from bayesrule.stats.summary import Labelled

_BEYOND = 1e12


class KernelDensity(Family, frozen=True):
    """bandwidths: the kernel's standard deviation in each column, if not by Silverman's rule."""

    bandwidths: tuple[float | None, ...] = ()

    def __post_init__(self) -> None:
        positive = all(own is None or 1e-150 < own < 1e150 for own in self.bandwidths)
        require(positive and len(self.bandwidths) in (0, len(self.columns)), "The bandwidths")

    def summarize(self, rows: Labelled) -> Histograms:
        return Histograms.of(rows.batch.numbers(self.columns), *rows.targets)

    def estimate(
        self, statistic: Histograms, class_weight: Array, constants: Constants
    ) -> Likelihood:
        widths = self.bandwidths or (None,) * len(self.columns)
        return KernelLikelihood(self.columns, statistic, widths, constants)


class TabulatedDensity:
    """ln of a sum of normal kernels, tabulated so that it stays right far from every kernel.

    In bandwidths it is -d^2 / 2 + r, where d is the distance to the nearest kernel. d is piecewise
    linear and r is bounded, so both can be interpolated.
    """

    def __init__(
        self,
        values: Array,
        weights: Array,
        deviation: float,
        width: float | None,
        constants: Constants,
    ) -> None:
        steps, factor = constants.bandwidth_steps, constants.bandwidth_factor
        window = np.arange(-6 * steps, 6 * steps + 1)
        share = weights / weights.sum()
        lower, self.origin, upper = values[share.cumsum().searchsorted(np.r_[1:4] / 4 - 1e-9)]
        quartiles = (upper - lower) / 1.34 or deviation
        silverman = factor * min(deviation, quartiles) * weights.sum() ** -0.2
        self.bandwidth = width or silverman
        z = ((values - self.origin) / self.bandwidth).clip(-_BEYOND / 10, _BEYOND / 10)
        lattice, nearest = np.unique(np.rint(z * steps), return_inverse=True)
        mass = np.bincount(nearest, share)
        centres = np.bincount(nearest, share * z) / mass
        self.knots = np.sort(np.r_[-_BEYOND, centres, (centres[1:] + centres[:-1]) / 2, _BEYOND])
        self.distance = np.abs(
            self.knots - centres[np.r_[0, np.arange(len(self.knots) - 2) // 2, -1]]
        )
        self.grid = np.union1d((lattice[:, None] + window) / steps, self.knots[1:-1])
        near = centres.searchsorted(self.grid)[:, None] + window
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


class KernelLikelihood(Likelihood):
    def __init__(
        self,
        columns: Positions,
        histograms: Histograms,
        widths: tuple[float | None, ...],
        constants: Constants,
    ) -> None:
        self.densities: dict[int, tuple[NormalEstimates, list[TabulatedDensity]]] = {}
        classes = histograms.class_count
        for column, histogram, width in zip(columns, histograms.columns, widths, strict=True):
            values, counts = histogram.in_order()
            if len(values) < 2:
                continue
            cell, truth = np.nonzero(counts)
            rows = (truth.astype(np.int32), counts[cell, truth], classes)
            normal = NormalEstimates(Moments.of(values[cell, None], *rows), constants.reach)
            # A class with no values here takes the whole column's.
            own = np.where(counts.any(axis=0), counts, counts.sum(axis=1, keepdims=True)).T
            shapes = zip(own, np.sqrt(normal.variance[:, 0]), strict=True)
            self.densities[column] = (
                normal,
                [
                    TabulatedDensity(values[w > 0], w[w > 0], sd, width, constants)
                    for w, sd in shapes
                ],
            )

    def _logs(self, batch: Batch, column: int) -> Array:
        normal, densities = self.densities[column]
        values = batch.numbers([column])[:, 0].astype(float).clip(normal.low, normal.high)
        logs: Array = np.nan_to_num([density(values) for density in densities]).T
        return logs

    def add(self, batch: Batch, total: Array) -> None:
        for column in self.densities:
            total += self._logs(batch, column)

    def attribute(self, batch: Batch, evidence: Array) -> None:
        for column in self.densities:
            evidence[:, column] += self._logs(batch, column)

    def flag(self, batch: Batch, flags: Flags) -> None:
        for column, (normal, _) in self.densities.items():
            normal.flag(batch, [column], flags)
