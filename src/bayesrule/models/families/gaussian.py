"""A normal density for each numeric column and class."""

import numpy as np

from bayesrule.base.kernel import kernel
from bayesrule.base.types import Array
from bayesrule.base.value import require
from bayesrule.data.batch import Batch, Positions
from bayesrule.models.family import Constants, Family, Likelihood, Step
from bayesrule.models.novelty import Flags
from bayesrule.stats.moments import Moments
from bayesrule.stats.summary import Labelled

_FAR = 8
_TILE_ROWS, _TILE_COLUMNS = 264, 32


class Normal(Family, frozen=True):
    def summarize(self, rows: Labelled) -> Moments:
        return Moments.of(rows.batch.numbers(self.columns), *rows.targets)

    def estimate(self, statistic: Moments, class_weight: Array, constants: Constants) -> Likelihood:
        return NormalLikelihood(self.columns, statistic, constants.reach)


class NormalEstimates:
    """The mean and variance of each class and column, made usable where the rows give none.

    A class that is constant in a column gets the variance that one more row, as far away as the
    column's standard deviation, would give it. A class with no values there gets the column's
    mean and variance. A constant column is not `informative`.
    """

    def __init__(self, moments: Moments, reach: float) -> None:
        column = moments.pooled()
        variance, overall = moments.variance, column.variance
        self.informative = overall[0] > 0
        overall = np.where(self.informative, overall, 1.0)
        self.mean = np.where(moments.weight > 0, moments.mean, column.mean)
        self.variance = np.where(variance > 0, variance, overall / (moments.weight + 1))
        self.reach = reach
        self.centre, self.deviation = column.mean[0], np.sqrt(overall[0])
        self.low = self.centre - reach * self.deviation
        self.high = self.centre + reach * self.deviation

    def flag(self, batch: Batch, columns: Positions, flags: Flags) -> None:
        """Mark the values more than eight standard deviations from every class."""
        margin = np.where(self.informative, _FAR * np.sqrt(self.variance), np.inf)
        low, high = (self.mean - margin).min(axis=0), (self.mean + margin).max(axis=0)
        flags.mark_far(columns, batch.numbers(columns), low, high)


class NormalLikelihood(Likelihood):
    """ln p(x | c) = -ln(sd) - (x - mean)^2 / (2 sd^2), summed over the cells that are present."""

    def __init__(self, columns: Positions, moments: Moments, reach: float) -> None:
        require(moments.mean.shape[1] == len(columns), "Columns and moments")
        self.columns = columns
        self.normal = normal = NormalEstimates(moments, reach)
        # Columns x classes x (mean, 1 / (sd sqrt 2), ln of the peak), in units of the column.
        self.parameters = np.empty((len(columns), moments.class_count, 3))
        mean, scale, peak = self.parameters.T
        mean[:] = normal.mean
        scale[:] = normal.informative / np.sqrt(2 * normal.variance)
        peak[:] = normal.informative * np.log(normal.deviation / np.sqrt(normal.variance))

    def add(self, batch: Batch, total: Array) -> None:
        normal = self.normal
        _add_normals(batch.numbers(self.columns), self.parameters, normal.low, normal.high, total.T)

    def attribute(self, batch: Batch, evidence: Array) -> None:
        values, low, high = batch.numbers(self.columns), self.normal.low, self.normal.high
        for j, column in enumerate(self.columns):
            one, total = slice(j, j + 1), np.zeros((evidence.shape[2], len(batch)))
            _add_normals(
                values[:, one].astype(float), self.parameters[one], low[one], high[one], total
            )
            evidence[:, column] += total.T

    def flag(self, batch: Batch, flags: Flags) -> None:
        self.normal.flag(batch, self.columns, flags)

    def steps(self, row: Batch) -> list[Step]:
        normal, steps = self.normal, []
        for j, x in enumerate(row.numbers(self.columns)[0].clip(normal.low, normal.high)):
            if x == x and normal.informative[j]:
                mean, sd = normal.mean[:, j], np.sqrt(normal.variance[:, j])
                density = np.exp(-(((x - mean) / sd) ** 2) / 2) / (sd * np.sqrt(2 * np.pi))
                lines = zip(mean, sd, density, strict=True)
                working = [f"normal({m:.4g}, {s:.4g}) gives {p:.4g}" for m, s, p in lines]
                steps.append(Step(self.columns[j], working, density))
        return steps


@kernel
def _add_normals(values: Array, parameters: Array, low: Array, high: Array, total: Array) -> None:
    """Tiles are transposed, so that the innermost loop runs along the rows."""
    tile = np.empty((_TILE_COLUMNS, _TILE_ROWS))
    for top in range(0, len(values), _TILE_ROWS):
        rows = min(_TILE_ROWS, len(values) - top)
        for left in range(0, values.shape[1], _TILE_COLUMNS):
            width = min(_TILE_COLUMNS, values.shape[1] - left)
            for i in range(rows):
                row = values[top + i, left:]
                for j in range(width):
                    tile[j, i] = row[j]
            for j in range(width):
                least, most = low[left + j], high[left + j]
                for i in range(rows):
                    x = tile[j, i]
                    tile[j, i] = least if x < least else most if x > most else x
                for c in range(len(total)):
                    mean = parameters[left + j, c, 0]
                    scale = parameters[left + j, c, 1]
                    peak = parameters[left + j, c, 2]
                    sums = total[c, top:]
                    for i in range(rows):
                        z = (tile[j, i] - mean) * scale
                        sums[i] += peak - z * z if z == z else 0.0
