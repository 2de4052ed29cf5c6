"""The textbook figures of a stated problem: three on a line, or the regions in a plane."""

from itertools import product

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from bayesrule.base.errors import InputError
from bayesrule.base.types import Array
from bayesrule.decision.bayes import posterior
from bayesrule.decision.risks import wrong_actions
from bayesrule.decision.rule import UNDECIDED, Rule
from bayesrule.display.canvas import GREY, INK, caption, colour, legend, new_figure, style
from bayesrule.theory.boundaries import excess_risks
from bayesrule.theory.line import Line
from bayesrule.theory.problem import Problem
from bayesrule.theory.solution import Solution
from bayesrule.theory.space import Space

_SPIKE = 1 / 100  # A component narrower than this share of the view gets a close-up.
_BARS = 60
_TINT = 0.1
_SHADE = 0.55


def plot_solution(problem: Problem, best: Solution, chosen: Solution | None = None) -> Figure:
    """Densities, posteriors and regions, with any `chosen` thresholds beside the best rule."""
    if problem.dimensions > 2:
        raise InputError(f"A figure shows one dimension or two, and this has {problem.dimensions}.")
    with style(problem.classes):
        entries = rule_entries(best.rule, f"review ({best.reviewed:.3g})")
        if chosen:
            mark = Line2D([], [], color=INK, linestyle=":")
            entries.append((mark, f"your threshold: P(e) = {chosen.error:.4g}"))
        if isinstance(problem.densities, Space):
            figure = _plane_figure(problem.densities, best)
        else:
            figure = _line_figure(problem.densities, best, chosen)
        add_legend(figure, entries)
    return figure


def rule_entries(rule: Rule, review: str) -> list[tuple[Artist, object]]:
    """For a legend: the classes with their priors, and the other actions."""
    entries: list[tuple[Artist, object]] = [
        (Line2D([], [], color=colour(i)), f"{caption(label, 26)} ({share:.3g})")
        for i, (label, share) in enumerate(zip(rule.classes, rule.prior, strict=True))
    ]
    for action, name in enumerate(rule.own_actions):
        entries.append((Patch(color=action_colour(rule, action), alpha=0.3), caption(name, 26)))
    if rule.reviews:
        entries.append((Patch(color=GREY, alpha=0.3), review))
    return entries


def add_legend(figure: Figure, entries: list[tuple[Artist, object]]) -> None:
    widths = [_width(str(label)) + 7 for _, label in entries]
    columns = len(entries) if sum(widths) < 95 else max(2, 90 // max(widths))
    figure.set_figheight(figure.get_figheight() + 0.22 * len(entries) / columns)
    legend(figure, entries, loc="outside upper center", ncols=columns)


def _width(text: str) -> int:
    """In Latin letters, of which a Chinese character takes two."""
    return sum(1 if letter.isascii() else 2 for letter in text)


def action_colour(rule: Rule, action: int) -> str:
    """An action has the colour of the class that it suits, or else one of its own."""
    suits = np.flatnonzero(rule.suited == action)
    return (
        GREY
        if action == len(rule.choices)
        else colour(suits[0] if len(suits) else len(rule.classes) + action)
    )


def _error_in_words(solution: Solution) -> str:
    spread = f" ± {solution.standard_error:.1g}" if solution.standard_error else ""
    return f"P(e) = {solution.error:.4g}{spread}"


def _line_figure(line: Line, best: Solution, chosen: Solution | None) -> Figure:
    own = np.array(chosen.boundaries if chosen else [])
    views = _views(line, np.array(best.boundaries) - line.origin, own - line.origin)
    figure = new_figure(5.5 + 2 * len(views), 8)
    panels = figure.subplots(
        3, len(views), sharex="col", squeeze=False, width_ratios=[2] + [1] * (len(views) - 1)
    )
    for column, (low, high) in zip(panels.T, views, strict=True):
        _draw_line(column, line, best, low, high)
        for axes, cut in product(column, own):
            axes.axvline(cut, color=INK, linestyle=":")
    titles = [
        ("Class densities" if not line.discrete else "Class probabilities", "p(x | class)"),
        ("Posteriors", "P(class | x)"),
        (f"Regions, and the errors shaded: {_error_in_words(best)}", "p(x | class) P(class)"),
    ]
    for axes, (title, quantity) in zip(panels[:, 0], titles, strict=True):
        axes.set(title=title, ylabel=quantity)
    for column in panels.T[1:]:
        column[0].set_title("Close-up")
        _label_from_centre(column[-1])
    return figure


def _label_from_centre(axes: Axes) -> None:
    low, high = axes.get_xlim()
    centre, step = (low + high) / 2, float(f"{(high - low) / 3:.1g}")
    labels = [f"−{step:g}", f"{centre:.10g}", f"+{step:g}"]
    axes.set_xticks([centre - step, centre, centre + step], labels)


def _spans(line: Line) -> Array:
    """The range that holds the bulk of each component."""
    reach = line.spreads * (1 if line.discrete else 1.8)
    spans = line.centres[:, None] + np.outer(reach, [-1, 1])
    return np.asarray(spans.clip(line.supports[:, :1], line.supports[:, 1:]))


def _views(line: Line, cuts: Array, own: Array) -> Array:
    """The range that shows every component, then close-ups of up to two spikes."""
    spans = _spans(line)
    low, high = spans.min(), spans.max()
    nearby = cuts[np.abs(cuts - (low + high) / 2) < 0.7 * (high - low)]
    shown = np.r_[low, high, nearby, own]
    widths = np.diff(spans)[:, 0]
    spikes = spans[(widths > 0) & (widths < _SPIKE * np.ptp(shown))][:2]
    views = np.vstack([[shown.min(), shown.max()], spikes])
    margins = np.diff(views) * np.r_[0.03, np.full(len(spikes), 0.5)][:, None]
    return np.asarray(views + np.maximum(margins, 0.6 * line.discrete) * [-1, 1])


def _draw_line(panels: Array, line: Line, best: Solution, low: float, high: float) -> None:
    """The three panels over one range of x."""
    rule, cuts = best.rule, np.array(best.boundaries) - line.origin
    grid_points, _ = line.grid_points
    x = np.r_[np.linspace(low, high, 600), cuts, np.nextafter(cuts, np.inf)]
    x = np.union1d(line.usable(x), grid_points)
    x = x[(low <= x) & (x <= high)]
    logs = line.log_likelihood(x)
    density, shares = np.exp(logs.clip(max=700)), posterior(logs, rule.prior)
    shares[~shares.any(axis=1)] = np.nan
    actions = np.array([rule.actions.index(region.decision) for region in best.regions])
    action, at = actions[np.searchsorted(cuts, x)], x + line.origin
    bars = line.discrete and len(x) <= _BARS
    joint = density * rule.prior
    for axes, values in zip(panels, (density, shares, joint), strict=True):
        _draw_curves(axes, at, values, bars)
    densities, posteriors, regions = panels
    wrong = wrong_actions(rule).T[action].astype(float)
    for start, end, chances in best.randomised:
        drawn = [chances.get(name, 0) for name in rule.actions]
        wrong[(start < at) & (at <= end)] = wrong_actions(rule) @ drawn
    _shade(regions, at, joint, wrong, bars)
    typical = _typical_heights(line, low, high)
    for axes, weight, headroom in (densities, 1, 1.05), (regions, rule.prior, 1.2):
        top = min((density * weight).max(), 1.7 * (typical * weight).max() or np.inf)
        axes.set_ylim(0, headroom * top or 1)
    posteriors.set_ylim(-0.03, 1.03)
    regions.set(xlim=(low + line.origin, high + line.origin), xlabel="x")
    if bars and (x % 1 == 0).all():
        regions.locator_params(axis="x", integer=True)
    _mark_regions(regions, best, actions)
    for axes, cut in product(panels, best.boundaries):
        axes.axvline(cut, color=GREY, linestyle="--", linewidth=0.8)
    if not bars:
        _magnify_errors(regions, at, joint, wrong)


def _draw_curves(axes: Axes, x: Array, values: Array, dotted: bool) -> None:
    marks = ".-" if dotted else "-"
    for c, curve in enumerate(values.T):
        axes.plot(x, curve, marks, color=colour(c), ms=8, lw=0.8 if dotted else None)


def _shade(axes: Axes, x: Array, joint: Array, wrong: Array, bars: bool) -> None:
    """Fill the mass of each class that falls in another's region."""
    for c, (curve, lost) in enumerate(zip((joint * wrong).T, wrong.T > 0, strict=True)):
        if bars:
            width = 0.7 * np.diff(x).min(initial=1)
            axes.bar(x[lost], curve[lost], width, color=colour(c), alpha=_SHADE)
        else:
            axes.fill_between(x, curve, where=lost, color=colour(c), alpha=_SHADE, linewidth=0)


def _magnify_errors(axes: Axes, x: Array, joint: Array, wrong: Array) -> None:
    """An inset of errors that are too low to see, if one side of the panel has room for it."""
    lost, top = (joint * wrong).max(axis=1), axes.get_ylim()[1]
    across = (x - axes.get_xlim()[0]) / np.ptp(axes.get_xlim())
    free = [at for at in (0.64, 0.1) if (joint[np.abs(across - at - 0.13) < 0.22] < top / 4).all()]
    seen = x[lost > lost.max() / 30]
    if not (free and 1e-4 < lost.max() / top < 0.08 and np.ptp(seen) > np.ptp(x) / 30):
        return
    inset = axes.inset_axes((free[0], 0.4, 0.33, 0.42))
    _draw_curves(inset, x, joint, dotted=False)
    _shade(inset, x, joint, wrong, bars=False)
    margin = np.ptp(seen) / 4
    inset.set(xlim=(seen[0] - margin, seen[-1] + margin), ylim=(0, 2 * lost.max()))
    inset.tick_params(labelsize=8)


def _typical_heights(line: Line, low: float, high: float) -> Array:
    """Densities across the middle of each component, so that no spike or pole sets the scale."""
    wide = np.ptp(_spans(line), axis=1) >= _SPIKE * (high - low)
    x = line.usable(line.bulk[wide].ravel())
    if line.discrete or not ((low <= x) & (x <= high)).any():
        return np.zeros(1)
    return np.asarray(np.exp(line.log_likelihood(x).clip(max=700)))


def _mark_regions(axes: Axes, best: Solution, actions: Array) -> None:
    left, right = axes.get_xlim()
    letters = 80 * axes.get_position().width  # About as many as fit across the panel.
    place, drawn = axes.get_xaxis_transform(), {own.low: own.chances for own in best.randomised}
    for region, action in zip(best.regions, actions, strict=True):
        low, high = max(region.low, left), min(region.high, right)
        if low >= high:
            continue
        tint = action_colour(best.rule, action)
        if region.low in drawn:
            axes.axvspan(low, high, fill=False, hatch="//", color=GREY, alpha=0.3, linewidth=0)
            name = f"{caption(region.decision, 20)} {100 * drawn[region.low][region.decision]:.4g}%"
            axes.text(
                (low + high) / 2, 0.96, name, transform=place, ha="center", va="top", rotation=90
            )
            continue
        axes.axvspan(low, high, color=tint, alpha=_TINT, linewidth=0, zorder=0)
        name = caption(region.decision, 20)
        if (high - low) / (right - left) > _width(name) / letters:
            axes.text((low + high) / 2, 0.96, name, transform=place, ha="center", va="top")


def draw_regions(axes: Axes, x: Array, y: Array, rule: Rule, logs: Array) -> None:
    """Tint and outline the regions on a mesh, whose points have these log-likelihoods."""
    choice, excess, _ = excess_risks(rule, logs)
    # The lead over the next action passes through 0 at a boundary, which keeps contours smooth.
    lead = np.sort(excess, axis=1)[:, 1] + 1e-9
    for action in np.unique(choice[choice != UNDECIDED]):
        field = np.where(choice == action, lead, -lead).reshape(x.shape)
        tint = action_colour(rule, action)
        axes.contourf(x, y, field, [0, np.inf], colors=[tint], alpha=2 * _TINT)
        if (field < 0).any():
            axes.contour(x, y, field, [0], colors=INK, linewidths=0.9)


def _plane_figure(space: Space, best: Solution) -> Figure:
    """Tinted regions, with each Gaussian's mean and its ellipses at 1 and 2 deviations."""
    figure = new_figure(7, 6)
    axes, rule = figure.subplots(), best.rule
    means = np.array([part.mean for part in space.parts])
    reach = 3.3 * np.array([np.hypot(*part.factor.T) for part in space.parts])
    low, high = (means - reach).min(axis=0), (means + reach).max(axis=0)
    x, y = np.meshgrid(*np.linspace(low, high, 300).T)
    draw_regions(axes, x, y, rule, space.log_likelihood(np.c_[x.ravel(), y.ravel()]))
    angles = np.linspace(0, 2 * np.pi, 120)
    for c, mixture in enumerate(space.gaussians):
        for _, part in mixture:
            ring = part.factor @ [np.cos(angles), np.sin(angles)]
            axes.plot(*part.mean, "o", color=colour(c))
            for radius in 1, 2:
                axes.plot(*part.mean[:, None] + radius * ring, color=colour(c), lw=1.8 / radius)
    axes.set(title=f"Regions: {_error_in_words(best)}", xlabel="x₁", ylabel="x₂")
    if 1 / 2 < np.divide(*(high - low)) < 2:
        axes.set_aspect("equal")
    return figure
