"""A model of one or two columns, evaluated on a grid over them, for a figure."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter

from bayesrule.base.names import label_text
from bayesrule.base.types import Array
from bayesrule.data.batch import Batch, Coded
from bayesrule.decision.bayes import posterior
from bayesrule.models.families.discrete import Categorical
from bayesrule.models.families.gaussian import Normal
from bayesrule.models.families.kernel_density import KernelDensity
from bayesrule.models.fitted import FittedModel
from bayesrule.models.gaussians import gaussians_of, problem_of, why_not_gaussian
from bayesrule.models.product import Product
from bayesrule.models.reference.events import Event

_STEPS = 240
_LEVELS = 30
_MARGIN = 0.2


@dataclass(frozen=True, eq=False)
class Axis:
    """The evenly spaced `values` of one column. For `levels` they are 0, 1, 2 and so on."""

    name: str
    values: Array
    levels: tuple[str, ...] = ()

    @property
    def step(self) -> float:
        return 1.0 if self.levels else float(self.values[1] - self.values[0])

    @property
    def edges(self) -> Array:
        return np.asarray(np.r_[self.values[0] - self.step, self.values] + self.step / 2)

    def places(self, rows: Batch, column: int) -> Array:
        """Where each row lies, or NaN."""
        if not self.levels:
            return rows.numbers([column])[:, 0].astype(float)
        cells, at = rows.coded(column), {name: k for k, name in enumerate(self.levels)}
        each = np.array([np.nan, *(at.get(label_text(own), np.nan) for own in cells.levels)])
        return np.asarray(each[cells.codes])


@dataclass(frozen=True, eq=False)
class Grid:
    """logs: points x classes, with the last axis running fastest.

    densities: the same shape, or None if nothing tells how the rows are spread.
    implied: whether they come from the posteriors, since the model has no densities of its own.
    """

    axes: list[Axis]
    logs: Array
    densities: Array | None
    implied: bool

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(axis.values) for axis in self.axes)


def has_regions(model: FittedModel) -> bool:
    """Whether it reads one or two columns of numbers or levels."""
    schema = model.schema
    return len(schema.used) <= 2 and not {"text", "counts"} & schema.by_kind.keys()


def grid_of(model: FittedModel, rows: Batch | None) -> Grid | None:
    """None if neither the model nor the rows tell which values the columns take."""
    found = (
        (_levels if j in model.schema.strings else _numbers)(model, j, rows)
        for j in range(len(model.schema.used))
    )
    if len(axes := [axis for axis in found if axis]) < len(model.schema.used):
        return None
    points = [own.ravel() for own in np.meshgrid(*(a.values for a in axes), indexing="ij")]
    cells = [
        Coded(x.astype(np.int32) + 1, axis.levels) if axis.levels else x
        for axis, x in zip(axes, points, strict=True)
    ]
    logs = model.log_likelihood(Batch(cells, np.arange(len(points[0]))))
    if len(model.classes) <= 64 and not why_not_gaussian(model):
        exact = problem_of(gaussians_of(model))._log_likelihood(np.column_stack(points))
        return Grid(axes, logs, np.exp(exact), implied=False)
    families = model.learner.families.values() if isinstance(model.learner, Product) else [None]
    if own := all(isinstance(family, Normal | KernelDensity | Categorical) for family in families):
        heights = np.exp(logs - logs.max())
    elif (spread := _spread(model, axes, rows)) is None:
        return Grid(axes, logs, None, implied=True)
    else:  # Bayes' formula backwards: p(x | c) is proportional to P(c | x) p(x).
        heights = posterior(logs, model.classifier.prior) * spread.reshape(-1, 1)
    mass = heights.sum(axis=0) * np.prod([axis.step for axis in axes])
    return Grid(axes, logs, heights / np.maximum(mass, 1e-300), implied=not own)


def _levels(model: FittedModel, column: int, rows: Batch | None) -> Axis | None:
    """The most frequent levels, in the order of their names."""
    shares: dict[str, float] = {}
    if reference := model.reference:
        span = reference.events.span(column, Event.LEVEL)
        shares = dict(zip(reference.events.names[span], reference.shares[span], strict=True))
    if rows is not None:
        cells = rows.coded(column).compact()
        shares |= zip(map(label_text, cells.levels), cells.counts() / len(rows), strict=True)
    levels = tuple(sorted(sorted(shares, key=lambda name: -shares[name])[:_LEVELS]))
    name = model.schema.used_names[column]
    return Axis(name, np.arange(len(levels), dtype=float), levels) if levels else None


def _numbers(model: FittedModel, column: int, rows: Batch | None) -> Axis | None:
    """The range of the training rows and of these, with a margin."""
    schema, known = model.schema, [np.zeros(0)]
    if coverage := model.coverage:
        at = schema.numeric.index(column)
        known.append(np.array([coverage.low[at], coverage.high[at]]))
    elif not why_not_gaussian(model):
        gaussians = gaussians_of(model)
        reach = 2.5 * np.sqrt(gaussians.covariances[:, column, column])
        known += [gaussians.means[:, column] + side * reach for side in (-1, 1)]
    if rows is not None:
        known.append(rows.numbers([column])[:, 0])
    values = np.concatenate(known)
    if not len(values := values[np.abs(values) < 1e150]):
        return None
    margin = _MARGIN * (np.ptp(values) or abs(values[0]) or 1)
    low, high = values.min() - margin, values.max() + margin
    low = max(low, 0) if schema.used_kinds[column] in ("poisson", "binary") else low
    return Axis(schema.used_names[column], np.linspace(low, high, _STEPS))


def _spread(model: FittedModel, axes: list[Axis], rows: Batch | None) -> Array | None:
    """p(x) up to a factor: a smoothed histogram of the rows, or of one column's saved quantiles."""
    if rows is not None:
        places = np.column_stack([axis.places(rows, j) for j, axis in enumerate(axes)])
        counts = np.histogramdd(places, [axis.edges for axis in axes], weights=rows.weights)[0]
    elif len(axes) == 1 and (reference := model.reference):
        (axis,), events = axes, reference.events
        span = events.span(0, Event.LEVEL if axis.levels else Event.ABOVE)
        if axis.levels:
            shares = dict(zip(events.names[span], reference.shares[span], strict=True))
            return np.array([shares[level] for level in axis.levels])
        margin = np.ptp(axis.values) * _MARGIN / (1 + 2 * _MARGIN)
        cuts = np.r_[axis.values[0] + margin, events.cuts[span], axis.values[-1] - margin]
        above = np.interp(axis.edges, np.sort(cuts), np.r_[1, reference.shares[span], 0])
        counts = -np.diff(above)
    else:
        return None
    widths = [0 if axis.levels else _STEPS / 35 for axis in axes]
    return np.asarray(gaussian_filter(counts, widths, mode="constant")) if counts.any() else None
