"""The textbook figure of a model of one or two columns: points, densities and decision regions."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure

from bayesrule.base.chance import DISPLAY, uniform
from bayesrule.base.types import Array
from bayesrule.data.batch import Batch
from bayesrule.decision.bayes import posterior
from bayesrule.decision.rule import Rule
from bayesrule.display.canvas import GREY, MARKERS, caption, colour, new_figure, style
from bayesrule.display.densities import action_colour, add_legend, draw_regions, rule_entries
from bayesrule.display.model_grid import Axis, Grid
from bayesrule.stats.summary import positions

_TINT = 0.16
_MASSES = (0.865, 0.393)  # What a normal density holds within 2 and 1 standard deviations.


def plot_regions(name: str, grid: Grid, rule: Rule, rows: Batch | None) -> Figure:
    """`name` is that of the model."""
    words = [text for axis in grid.axes for text in (axis.name, *axis.levels)]
    with style([*rule.classes, *rule.actions, *words]):
        figure = (_on_a_line if len(grid.axes) == 1 else _in_a_plane)(name, grid, rule, rows)
        add_legend(figure, rule_entries(rule, "review"))
    return figure


def _tint(axes: Axes, rule: Rule, choice: Array, x: Array, y: Array, **options: object) -> None:
    """Colour the cells between the edges x and y by their decisions. An undecided one is blank."""
    tints = [to_rgba(action_colour(rule, a), _TINT) for a in range(len(rule.actions))]
    image = np.array([*tints, (0, 0, 0, 0)])[choice.reshape(len(x) - 1, -1).T]
    axes.pcolormesh(x, y, image, zorder=0, rasterized=True, **options)  # type: ignore[arg-type]


def _label(axes: Axes, side: str, axis: Axis) -> None:
    axes.set(**{f"{side}label": caption(axis.name), f"{side}lim": axis.edges[[0, -1]]})
    if axis.levels:
        slanted = side == "x" and sum(map(len, axis.levels)) > 50
        getattr(axes, f"set_{side}ticks")(
            axis.values, [caption(own, 20) for own in axis.levels], rotation=90 * slanted
        )


def _points(grid: Grid, rule: Rule, rows: Batch) -> tuple[list[Array], Array]:
    """Each row's place, spread out within its level; and its class, or -1 if that is unknown."""
    places = [
        axis.places(rows, j) + bool(axis.levels) * 0.6 * (uniform(2 * rows.ids + j, DISPLAY) - 0.5)
        for j, axis in enumerate(grid.axes)
    ]
    if rows.labels is None:
        return places, np.full(len(rows), -1)
    return places, np.r_[-1, positions(rows.labels.levels, rule.classes)][rows.labels.codes]


def _scatter(axes: Axes, x: Array, y: Array, truth: Array) -> None:
    size = float(np.clip(6000 / max(len(x), 1), 4, 22))
    for c in np.unique(truth).tolist():
        own, tint = truth == c, GREY if c < 0 else colour(c)
        shape = MARKERS[c % len(MARKERS)]
        axes.scatter(x[own], y[own], size, tint, marker=shape, alpha=0.6, linewidths=0)


def _on_a_line(name: str, grid: Grid, rule: Rule, rows: Batch | None) -> Figure:
    (axis,) = grid.axes
    decisions, curves = rule.decide(grid.logs), []
    if grid.densities is not None:
        what = "Class probabilities" if axis.levels else "Class densities"
        title = f"{what}, as the posteriors imply them" if grid.implied else what
        curves.append((title, "p(x | class)", grid.densities))
    curves.append(("Posteriors", "P(class | x)", decisions.posterior))
    heights = [2.0] * len(curves) + [1.2] * (rows is not None)
    figure = new_figure(7.5, 1 + 1.2 * sum(heights))
    panels = figure.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    width = 0.8 / len(rule.classes)
    for axes, (title, quantity, values) in zip(panels, curves, strict=False):
        for c, curve in enumerate(values.T):
            if axis.levels:
                axes.bar(axis.values - 0.4 + (c + 0.5) * width, curve, width, color=colour(c))
            else:
                axes.plot(axis.values, curve, color=colour(c))
        axes.set(title=title, ylabel=quantity, ylim=(0, 1.05 * values.max() or 1))
    if rows is not None:
        (x,), truth = _points(grid, rule, rows)
        _scatter(panels[-1], x, truth + 0.6 * (uniform(2 * rows.ids + 1, DISPLAY) - 0.5), truth)
        panels[-1].set(title="Rows", yticks=[], ylim=(truth.min() - 0.6, truth.max() + 0.6))
    for axes in panels:
        _tint(axes, rule, decisions.choice, axis.edges, np.array(axes.get_ylim()))
    _label(panels[-1], "x", axis)
    figure.supxlabel(f"The tints are the decision regions of the {name} model.", fontsize=9)
    return figure


def _in_a_plane(name: str, grid: Grid, rule: Rule, rows: Batch | None) -> Figure:
    figure = new_figure(7, 6)
    axes, (across, up) = figure.subplots(), grid.axes
    known = grid.densities is not None
    values = posterior(grid.logs, rule.prior) if grid.densities is None else grid.densities
    fields = values.T.reshape(-1, *grid.shape)
    if across.levels or up.levels:
        _tint(axes, rule, rule.decide(grid.logs).choice, across.edges, up.edges)
        _profiles(axes, across, up, fields / (fields.max() or 1))
        shown = "Heights show the class densities" if known else "Heights show the posteriors"
    else:
        x, y = np.meshgrid(across.values, up.values, indexing="ij")
        draw_regions(axes, x, y, rule, grid.logs)
        for c, field in enumerate(fields):
            levels = _holding(field) if known else np.array([0.9])
            if len(levels := levels[(field.min() < levels) & (levels < field.max())]):
                axes.contour(x, y, field, levels, colors=colour(c), linewidths=[0.9, 1.8])
        shown = "Lines hold 39% and 86% of each class" if known else "Lines mark a posterior of 90%"
    if rows is not None:
        (x, y), truth = _points(grid, rule, rows)
        _scatter(axes, x, y, truth)
    _label(axes, "x", across)
    _label(axes, "y", up)
    axes.set_title(f"Decision regions of the {name} model")
    implied = ", as the posteriors imply" * (known and grid.implied)
    figure.supxlabel(f"{shown}{implied}.", fontsize=9)
    return figure


def _holding(density: Array) -> Array:
    """The rising heights above which the density has each of `_MASSES`."""
    falling = np.sort(density.ravel())[::-1]
    return np.unique(falling[falling.cumsum().searchsorted(np.multiply(_MASSES, falling.sum()))])


def _profiles(axes: Axes, across: Axis, up: Axis, fields: Array) -> None:
    """In each level's band, a curve over the numbers for each class, or a bar in each cell."""
    width = 0.8 / len(fields)
    for c, field in enumerate(0.85 * fields):
        if across.levels and up.levels:
            x, y = (own.ravel() for own in np.meshgrid(across.values, up.values, indexing="ij"))
            left = x - 0.4 + (c + 0.5) * width
            axes.bar(left, field.ravel(), width, y - 0.45, color=colour(c), alpha=0.35)
        elif up.levels:
            axes.plot(across.values, up.values - 0.45 + field, color=colour(c))
        else:
            axes.plot(across.values - 0.45 + field.T, up.values, color=colour(c))
    for axis, line in (across, axes.axvline), (up, axes.axhline):
        for edge in axis.edges[1:-1] if axis.levels else ():
            line(edge, color="white", linewidth=2, zorder=1)
