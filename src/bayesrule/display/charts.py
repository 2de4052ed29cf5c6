"""Charts of how well a model decides. Each function draws on the axes that it is given."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from bayesrule.base.language import _, sentences
from bayesrule.base.names import label_text
from bayesrule.base.translation import translate
from bayesrule.display.canvas import GREY, INK, MARKERS, colour, legend_above
from bayesrule.evaluation.comparison import Comparison
from bayesrule.evaluation.curves import Curve, Curves
from bayesrule.evaluation.evaluation import Evaluation
from bayesrule.evaluation.intervals import Estimate
from bayesrule.evaluation.slices import Slice

Models = Sequence[tuple[str, Curves]]
"""The curves of one model, or of several on the same rows, by name."""

_GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 1, "linestyle": "--"}
_DOT: dict[str, Any] = {"markersize": 8, "markeredgecolor": "white", "clip_on": False, "zorder": 5}
_WHOLE = (-0.02, 1.02)
_TICK_SPAN = 13.01  # The log odds over which a tick at each power of ten still fits.


def models_of(subject: Evaluation | Comparison) -> Models:
    """The best model's curves first. Those of another class do not belong beside them."""
    if isinstance(subject, Evaluation):
        return [(subject.model, subject.curves)]
    each = [(name, subject[name].curves) for name in subject.ranking]
    return [(name, own) for name, own in each if own.focus == each[0][1].focus]


def label_axes(axes: Axes, x: str, y: str, percents: str = "xy") -> None:
    axes.set(xlabel=translate(x), ylabel=translate(y))
    axes.grid(True)
    for name in percents:
        axis = getattr(axes, f"{name}axis")
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(lambda share, _position: f"{100 * share:.4g}%")


def _trace(
    axes: Axes, models: Models, curve: Callable[[Curves], Curve], *guides: tuple[Artist, str]
) -> list[Curve]:
    """Each model's curve, with its chosen rule as a dot on it."""
    found, entries = [curve(own) for _name, own in models], list[tuple[Artist, str]]()
    for k, (x, y, chosen) in enumerate(found):
        axes.plot(x, y, color=colour(k))
        hue, name = (colour(k), models[k][0]) if models[1:] else (colour(1), _("the chosen rule"))
        (dot,) = axes.plot(*chosen, MARKERS[k % len(MARKERS)], color=hue, **_DOT)
        entries.append((dot, name))
    legend_above(axes, [*entries, *guides])
    return found


def _chance(axes: Axes, start: float, end: float) -> tuple[Artist, str]:
    return axes.plot([0, 1], [start, end], **_GUIDE)[0], _("no model")


def roc(axes: Axes, models: Models) -> None:
    _trace(axes, models, Curves.roc, _chance(axes, 0, 1))
    label_axes(axes, _("1 − specificity"), _("sensitivity"))
    axes.set(xlim=_WHOLE, ylim=_WHOLE)


def precision_recall(axes: Axes, models: Models) -> None:
    share = models[0][1].share
    _trace(axes, models, Curves.precision_recall, _chance(axes, share, share))
    label_axes(axes, _("recall (sensitivity)"), _("precision (PPV)"))
    axes.set(xlim=_WHOLE, ylim=_WHOLE)


def gains(axes: Axes, models: Models) -> None:
    _trace(axes, models, Curves.gains, _chance(axes, 0, 1))
    label_axes(axes, _("rows flagged, likeliest first"), _("share caught"))
    axes.set(xlim=_WHOLE, ylim=_WHOLE)


def calibration(axes: Axes, models: Models) -> None:
    entries: list[tuple[Artist, str]] = []
    for k, (name, curves) in enumerate(models):
        claimed, seen, rows = curves.calibration()
        spread = 1.96 * np.sqrt((claimed * (1 - claimed) + 1 / rows) / rows)
        low, high = np.clip([seen - spread, seen + spread], 0, 1)
        axes.vlines(claimed, low, high, color=colour(k), alpha=0.25)
        sizes, shape = 12 + 70 * np.sqrt(rows / rows.max()), MARKERS[k % len(MARKERS)]
        dots = axes.scatter(claimed, seen, sizes, colour(k), marker=shape, zorder=3, clip_on=False)
        entries += [(dots, name)] if models[1:] else []
    legend_above(axes, [*entries, (axes.plot([0, 1], [0, 1], **_GUIDE)[0], _("ideal"))])
    label_axes(axes, _("claimed chance"), _("how often it was true"))
    axes.set(xlim=_WHOLE, ylim=_WHOLE)


def decision_curve(axes: Axes, models: Models) -> None:
    first, thresholds = models[0][1], np.linspace(0, 0.999, 500)
    (everyone,) = axes.plot(thresholds, first.treat_all(thresholds), **_GUIDE)
    nobody = axes.axhline(0, color=INK, linewidth=1)
    guides = (everyone, _("treat all")), (nobody, _("treat none"))
    xs, ys = np.array([own.chosen for own in _trace(axes, models, Curves.net_benefit, *guides)]).T
    top = first.share or 1
    axes.set_xlim(0, min(1, max(5 * xs.max(), 5 * top, 0.1)))
    axes.set_ylim(min(-0.15 * top, ys.min() - 0.1 * top), 1.08 * top)
    label_axes(axes, _("threshold probability"), _("net benefit"), percents="x")


def cost(axes: Axes, models: Models) -> None:
    found = _trace(axes, models, Curves.cost)
    xs, ys = np.array([own.chosen for own in found]).T
    low, high = min(-7.5, xs.min() - 1), max(5.5, xs.max() + 1)
    step = int(np.ceil((high - low) / _TICK_SPAN))
    ticks = (_threshold_tick(power) for power in range(-300 // step * step, 16, step))
    axes.set_xticks(*zip(*(tick for tick in ticks if low < tick[0] < high), strict=True))
    axes.set_xlim(low, high)
    highest = max(own.y.max() for own in found)
    axes.set_ylim(0, 1.1 * min(highest, 5 * ys.max() or highest) or 1)
    label_axes(axes, _("threshold probability"), _("cost per 1,000 rows"), percents="")


def _threshold_tick(power: int) -> tuple[float, str]:
    """The log odds and the text of ... 1%, 10%, 50%, 90%, 99% ..., where 50% has the power 0."""
    tail = 10.0 ** -abs(power) if power else 0.5
    chance = tail if power < 0 else 1 - tail
    text = f"{100 * chance:g}%" if abs(power) < 5 else f"{'1 − ' * (power > 0)}{tail:.0e}"
    return float(np.sign(power) * np.log(1 / tail - 1)), text


def review(axes: Axes, models: Models) -> None:
    def trimmed(curves: Curves) -> Curve:
        """The last few rows are too few to have an error rate."""
        x, y, chosen = curves.error_by_review()
        kept = x <= max(0.9, chosen[0])
        return Curve(x[kept], y[kept], chosen)

    _trace(axes, models, trimmed)
    label_axes(axes, _("rows sent to review"), _("error on the other rows"))
    axes.set(xlim=_WHOLE, ylim=(0, None))


class Panel(NamedTuple):
    title: str
    draw: Callable[..., None]
    reading: str


def panels(curves: Curves) -> list[Panel]:
    """Every chart of performance, with a sentence on how to read it. Calibration is the first."""
    label = label_text(curves.rule.classes[curves.focus])
    calibrated = _(
        "On the diagonal, a claimed chance of {label} comes true that often.", label=label
    )
    if len(curves.rule.classes) > 2:
        calibrated = _("On the diagonal, the claimed chance of a class comes true that often.")
    if curves.outcome.stated is not None:
        calibrated = sentences([calibrated, _("The chances are at the tested rows' own shares.")])
    return [
        Panel(
            _("Calibration"),
            calibration,
            sentences([calibrated, _("Bars show the play of chance.")]),
        ),
        Panel(
            _("ROC"),
            roc,
            _("How much of {label} is caught at each rate of false alarms.", label=label),
        ),
        Panel(
            _("Precision and recall"),
            precision_recall,
            _("How many flagged rows are {label}, as more of it is caught.", label=label),
        ),
        Panel(
            _("Decision curve"),
            decision_curve,
            _(
                "The catches of {label} per row, less the false alarms at the threshold's odds.",
                label=label,
            ),
        ),
        Panel(
            _("Gains"),
            gains,
            _("How much of {label} is found by working down the ranked rows.", label=label),
        ),
        Panel(
            _("Cost against threshold"),
            cost,
            _("The real cost of flagging {label} from each threshold.", label=label),
        ),
        Panel(
            _("Error against review"),
            review,
            _("The error that is left when the riskiest rows go to a person."),
        ),
    ]


def cost_by_slice(axes: Axes, slices: Sequence[Slice], by: str) -> None:
    real = _estimates(axes, [part.cost for part in slices], by)
    claims = [part.outcome.claimed_cost for part in slices]
    (claimed,) = axes.plot(range(1, len(slices) + 1), claims, "s", color=colour(1), markersize=4)
    legend_above(axes, [(real, _("real cost")), (claimed, _("claimed cost"))])
    axes.set(ylabel=translate(_("cost per 1,000 rows")), ylim=(0, None))


def auc_by_slice(axes: Axes, slices: Sequence[Slice], by: str) -> None:
    dots = _estimates(axes, [Estimate(part.auc, np.nan, np.nan) for part in slices], by)
    legend_above(axes, [(dots, _("AUC")), (axes.axhline(0.5, **_GUIDE), _("no model"))])
    axes.set(ylabel=translate(_("AUC")), ylim=(min(0.45, axes.get_ylim()[0]), 1.02))


def _estimates(axes: Axes, estimates: Sequence[Estimate], by: str) -> Artist:
    """Slices are numbered as in their table, since their names can be of any length."""
    places, (values, lows, highs) = np.arange(len(estimates)) + 1, np.array(estimates).T
    axes.vlines(places, lows, highs, color=colour(0), alpha=0.4)
    (dots,) = axes.plot(places, values, "o-" if by == "period" else "o", markersize=5)
    axes.xaxis.set_major_locator(MaxNLocator(10, integer=True, min_n_ticks=1))
    axes.set_xlim(0.5, len(estimates) + 0.5)
    label_axes(axes, _("period") if by == "period" else _("group"), "", percents="")
    return dots
