"""Charts of how a model behaves. Each function draws on the axes that it is given."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from bayesrule.base.types import Array, Label
from bayesrule.base.value import ratio
from bayesrule.data.batch import joined
from bayesrule.display.canvas import GREY, INK, caption, colour, legend
from bayesrule.evaluation.curves import Curves
from bayesrule.evaluation.outcome import Outcome
from bayesrule.training.explanation import Explanation, cell_text
from bayesrule.training.story import Story

SHOWN_CLASSES = 4
_GROUPS = 8
_THRESHOLDS = {"0.1%": 0.001, "1%": 0.01, "10%": 0.1, "50%": 0.5, "90%": 0.9, "99%": 0.99}


def _label(axes: Axes, x: str, y: str, percents: str = "xy") -> None:
    axes.set(xlabel=x, ylabel=y)
    axes.grid(True)
    for name in percents:
        axis = getattr(axes, f"{name}axis")
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(lambda share, _: f"{100 * share:.4g}%")


def _mark(axes: Axes, x: float, y: float) -> None:
    (dot,) = axes.plot(
        x, y, "o", color=colour(1), markersize=8, markeredgecolor="white", clip_on=False, zorder=5
    )
    legend(axes, [(dot, "the chosen rule")], loc="best", handletextpad=0.1)


def _focus(curves: Curves) -> str:
    return caption(curves.rule.classes[curves.focus], 16)


def calibration(axes: Axes, curves: Curves, outcome: Outcome | None = None) -> None:
    claimed, seen, rows = curves.calibration()
    axes.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1)
    spread = 1.96 * np.sqrt((claimed * (1 - claimed) + 1 / rows) / rows)
    low, high = np.clip([seen - spread, seen + spread], 0, 1)
    axes.vlines(claimed, low, high, alpha=0.25, color=colour(0))
    axes.scatter(claimed, seen, 12 + 70 * np.sqrt(rows / rows.max()), colour(0), zorder=3)
    of = f" of {_focus(curves)}" if len(curves.rule.classes) == 2 else ""
    _label(axes, f"claimed chance{of}", "how often it was true")


def _flagged(curves: Curves, outcome: Outcome) -> tuple[float, float]:
    """The chosen rule's false alarms and recall."""
    rates, others = outcome.rates[:, curves.focus], outcome.rule.prior.copy()
    others[curves.focus] = 0
    return float(ratio(others @ rates, others.sum())), float(rates[curves.focus])


def roc(axes: Axes, curves: Curves, outcome: Outcome) -> None:
    _, alarms, caught, _ = curves.threshold_sweep()
    axes.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1)
    axes.plot(np.append(0, alarms), np.append(0, caught))
    _label(axes, "other rows flagged", f"{_focus(curves)} caught")
    _mark(axes, *_flagged(curves, outcome))


def cost(axes: Axes, curves: Curves, outcome: Outcome) -> None:
    odds, alarms, caught, costs = curves.threshold_sweep()
    at = float(np.interp(sum(_flagged(curves, outcome)), alarms + caught, odds))
    if len(curves.rule.loss.T) == 2 and not curves.rule.threshold:
        (miss,), (alarm,) = (
            np.diff(curves.rule.loss[c, [c, 1 - c]]) for c in (curves.focus, 1 - curves.focus)
        )
        at = float(np.log(alarm / miss)) if alarm > 0 < miss else at
    grid = np.linspace(min(-7.5, at - 1), max(5.5, at + 1), 200)
    shown = np.interp(-grid, -odds, costs)
    axes.plot(grid, shown)
    axes.set_ylim(0, min(shown.max(), 5 * max(outcome.real_cost, shown.min())) * 1.15 + 1e-9)
    axes.set_xticks([np.log(p / (1 - p)) for p in _THRESHOLDS.values()], list(_THRESHOLDS))
    _label(axes, f"flag {_focus(curves)} from a chance of", "cost per 1,000 rows", percents="")
    _mark(axes, at, outcome.real_cost)


def review(axes: Axes, curves: Curves, outcome: Outcome) -> None:
    axes.plot(*curves.review())
    _label(axes, "rows sent to review", "error on the other rows")
    decided = outcome.rule.prior[:, None] * outcome.rates[:, : len(outcome.rule.classes)]
    if len(outcome.rule.actions) > len(decided):
        _mark(axes, 1 - decided.sum(), 1 - decided.trace() / (decided.sum() or 1))
    axes.set(xlim=(0, 1), ylim=(0, None))


PERFORMANCE: dict[str, Callable[[Axes, Curves, Outcome], None]] = {
    "Calibration": calibration,
    "ROC": roc,
    "Cost against threshold": cost,
    "Error against review": review,
}


def evidence(axes: Axes, parts: Sequence[Explanation], column: int) -> None:
    """The mean evidence of a column's values for each class, or for the classes it moves most."""
    classes, kind = parts[0].classes, parts[0].fitted.schema.used_kinds[column]
    parts = [part for part in parts if part.classes == classes]
    centred = np.concatenate([part.centred[:, column] for part in parts])
    batch = joined([part.batch for part in parts])
    if kind == "text":
        names, means = _by_word(parts, column)
    else:
        coded = batch.coded(column)
        counts = coded.counts()
        if kind == "categorical":
            kept = np.argsort(-counts, kind="stable")[: min(_GROUPS, np.count_nonzero(counts))]
            groups = [coded.codes == k + 1 for k in kept]
            names = [caption(coded.levels[k], 16) for k in kept]
        else:
            bins = (counts.cumsum() - counts / 2) * _GROUPS // max(counts.sum(), 1)
            rank = np.append(-1, bins)[coded.codes]
            groups = [rank == r for r in np.unique(rank[rank >= 0])]
            values = batch.numbers([column])[:, 0]
            names = [_short(float(np.median(values[group]))) for group in groups]
        if not coded.codes.all():
            groups, names = [*groups, coded.codes == 0], [*names, "missing"]
        means = np.array([centred[group].mean(axis=0) for group in groups])
    _draw_evidence(axes, names, means.reshape(len(names), len(classes)), classes, kind)


def _short(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e7 else f"{value:.3g}"


def _by_word(parts: Sequence[Explanation], column: int) -> tuple[list[str], Array]:
    totals: dict[str, list[Array]] = {}
    for part in parts:
        for row in range(min(len(part), 40)):
            for word, scores in part.words(row).get(column, {}).items():
                totals.setdefault(word, []).append(scores.clip(-60) - scores.clip(-60).mean())
    top = sorted(totals, key=lambda word: -np.ptp(np.sum(totals[word], axis=0)))[: _GROUPS + 2]
    means = np.array([np.mean(totals[word], axis=0) for word in top])
    return [caption(word, 16) for word in top], means


def _draw_evidence(
    axes: Axes, names: list[str], means: Array, classes: Sequence[Label], kind: str
) -> None:
    shown = np.sort(np.argsort(-np.abs(means).sum(axis=0), kind="stable")[:SHOWN_CLASSES])
    places, entries = np.arange(len(names)), []
    for rank, c in enumerate(shown.tolist()):
        hue = colour(rank)  # The first colours are the easiest to tell apart.
        (drawn,) = axes.plot(means[:, c], places, "o", color=hue, markersize=5)
        if kind not in ("categorical", "text"):
            ordered = len(names) - names.count("missing")
            axes.plot(means[:ordered, c], places[:ordered], color=hue, linewidth=1.2)
        entries.append((drawn, caption(classes[c], 12)))
    axes.axvline(0, color=GREY, linewidth=1)
    axes.set_yticks(places, names)
    axes.invert_yaxis()
    _label(axes, "against  ←  evidence (nats)  →  for", "", percents="")
    spacing = {"borderaxespad": 0, "handletextpad": 0.3}
    legend(axes, entries, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, **spacing)


def waterfall(axes: Axes, story: Story) -> None:
    """Each reason as a bar from the log odds before it to the log odds after it."""
    ends = np.clip([reason.log_odds for reason in story.reasons], -50, 50)
    starts, places = np.append(0, ends[:-1]), np.arange(len(ends))
    colours = np.where(ends > starts, colour(0), colour(1))
    axes.barh(places, ends - starts, left=starts, color=colours)
    axes.axvline(0, color=INK, linewidth=1)
    names = (
        f"{caption(r.name, 26)}{r.value and ': '}{caption(r.value, 22)}" for r in story.reasons
    )
    axes.set_yticks(places, list(names))
    axes.invert_yaxis()
    axes.use_sticky_edges = False
    axes.set_xlabel(f"{caption(story.rival, 20)}  ←  log odds  →  {caption(story.leader, 20)}")


def words_of(parts: Sequence[Explanation], columns: Sequence[int]) -> list[object]:
    """A fair sample of the user's text that `evidence` will draw, from which to choose fonts."""
    first = parts[0]
    values = (cell_text(first.batch, row, j) for j in columns for row in range(min(len(first), 30)))
    return [*first.classes, *(first.columns[j] for j in columns), *values]
