"""Charts of why a model decides as it does. Evidence is drawn as odds, on a logarithmic axis."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from rich.cells import cell_len

from bayesrule.base.language import _
from bayesrule.base.types import Array, Label
from bayesrule.data.batch import joined
from bayesrule.display.canvas import GREY, INK, MARKERS, caption, colour, legend_above, wrapped
from bayesrule.stats.words import is_unspaced_pair, is_word, without_halves
from bayesrule.training.explanation import Explanation
from bayesrule.training.story import Story

SHOWN_CLASSES = 4
_GROUPS = 8
_WORDS = 12
_TEXT_ROWS = 400
_NAME_LETTERS = 20
_LEAST_SPAN = 0.2  # So that evidence of nearly 1:1 looks as slight as it is.
_ROUND_ODDS = {  # The rounder odds come first, and get the first choice of room.
    "10": 10,
    "100": 100,
    "1000": 1e3,
    "10⁴": 1e4,
    "10⁶": 1e6,
    "10⁹": 1e9,
    "10¹²": 1e12,
    "10²⁰": 1e20,
    "2": 2,
    "5": 5,
    "3": 3,
    "30": 30,
    "1.5": 1.5,
    "1.2": 1.2,
}


class Evidence(NamedTuple):
    """What one column says: `means` is groups of values x classes, in centred log-likelihoods.

    The first `ordered` groups are ranges of a number, from low to high.
    """

    names: list[str]
    means: Array
    classes: Sequence[Label]
    ordered: int = 0

    @property
    def height(self) -> float:
        """In inches: enough for the tallest name on every line, and for the classes' names."""
        tallest = max(
            (wrapped(name, _NAME_LETTERS, 2).count("\n") + 1 for name in self.names), default=1
        )
        classes = min(sum(cell_len(caption(label)) for label in self.classes) / 30, SHOWN_CLASSES)
        return 0.8 + 0.2 * classes + max(0.19 * tallest * len(self.names), 1.5)


def column_evidence(parts: Sequence[Explanation], column: int) -> Evidence:
    """The mean evidence of a column's commonest levels, its quantiles, or its strongest words."""
    classes = max((part.classes for part in parts), key=len)
    parts = [part for part in parts if part.classes == classes]
    kind = parts[0].fitted.schema.used_kinds[column]
    if kind == "text":
        return _by_word(parts, column)
    centred = np.concatenate([part.centred[:, column] for part in parts])
    batch = joined([part.batch for part in parts])
    coded = batch.coded(column)
    counts = coded.counts()
    if kind == "categorical":
        kept = np.argsort(-counts, kind="stable")[: min(_GROUPS, np.count_nonzero(counts))]
        groups = [coded.codes == k + 1 for k in kept]
        names = [caption(coded.levels[k], 80) for k in kept]
    else:
        bins = (counts.cumsum() - counts / 2) * _GROUPS // max(counts.sum(), 1)
        rank = np.append(-1, bins)[coded.codes]
        groups = [rank == r for r in np.unique(rank[rank >= 0])]
        values = batch.numbers([column])[:, 0]
        names = [_short(float(np.median(values[group]))) for group in groups]
    ordered = 0 if kind == "categorical" else len(names)
    if not coded.codes.all():
        groups, names = [*groups, coded.codes == 0], [*names, _("missing")]
    means = np.array([centred[group].mean(axis=0) for group in groups])
    return Evidence(names, means.reshape(len(names), len(classes)), classes, ordered)


def _short(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e7 else f"{value:.3g}"


def _by_word(parts: Sequence[Explanation], column: int) -> Evidence:
    """Each class's words, by their evidence times the root of their count, to skip stop words."""
    rows = [
        part.words(row).get(column, {})
        for part in parts
        for row in range(min(len(part), _TEXT_ROWS // len(parts) + 1))
    ]
    holders: dict[str, set[int]] = defaultdict(set)
    for row, own in enumerate(rows):
        for word in filter(is_word, own):
            holders[word].add(row)
    words, classes = list(holders), parts[0].classes
    means = np.array(
        [np.mean([rows[row][w].clip(-60) for row in holders[w]], axis=0) for w in words]
    ).reshape(-1, len(classes))
    means -= means.mean(axis=1, keepdims=True)
    strength = means * np.sqrt([len(holders[word]) for word in words])[:, None]
    shown, chosen = _most_moved(strength.clip(0)), []
    for c in shown if len(classes) > 2 else (1, 0):
        ranked = np.argsort(-strength[:, c], kind="stable")[: 4 * _WORDS].tolist()
        own_words = [words[k] for k in ranked if means[k].argmax() == c]
        whole = without_halves([word for word in own_words if not _straddles(word, holders)])
        chosen += sorted(
            map(words.index, whole[: _WORDS // len(shown)]), key=lambda k: -means[k, c]
        )
    return Evidence([words[k] for k in chosen], means[chosen], classes)


def _straddles(pair: str, holders: Mapping[str, set[int]]) -> bool:
    """Whether two Chinese characters mostly occur where one belongs to a commoner pair.

    Such text has no spaces, so 非常好 gives the word 非常 and also 常好, which is none.
    """
    own = holders[pair]
    return is_unspaced_pair(pair) and any(
        len(rows) > len(own) and len(rows & own) > len(own) / 2
        for other, rows in holders.items()
        if len(other) == 2 and (other[1] == pair[0] or other[0] == pair[1])
    )


def _most_moved(means: Array) -> list[int]:
    return sorted(np.argsort(-np.abs(means).sum(axis=0), kind="stable")[:SHOWN_CLASSES].tolist())


def evidence(axes: Axes, found: Evidence, focus: Label) -> None:
    """With two classes one line, the odds of `focus`. With more, those that move most."""
    names, means, classes, ordered = found
    if len(classes) == 2:
        a, b = (0, 1) if classes[0] == focus else (1, 0)
        series, title = {0: means[:, a] - means[:, b]}, _odds_title(classes[a], classes[b])
    else:
        series = {c: means[:, c] for c in _most_moved(means)}
        title = _("odds of a class to the average class")
    places, entries = np.arange(len(names)), []
    for rank, (c, log_odds) in enumerate(series.items()):
        (dots,) = axes.plot(log_odds, places, MARKERS[rank], color=colour(c), markersize=5)
        axes.plot(log_odds[:ordered], places[:ordered], color=colour(c), linewidth=1.2)
        entries.append((dots, classes[c]))
    if len(series) == 1:
        axes.hlines(places[ordered:], 0, series[0][ordered:], color=colour(0), linewidth=1.2)
    else:
        legend_above(axes, entries)
    axes.axvline(0, color=GREY, linewidth=1)
    axes.set_yticks(places, [wrapped(name, _NAME_LETTERS, 2) for name in names])
    axes.set_ylim(max(len(names), 1) - 0.4, -0.6)
    axes.grid(True)
    _odds_axis(axes, wrapped(title, 30, 4), most=4 if max(map(cell_len, ["", *names])) > 8 else 6)


def _odds_title(leader: Label, rival: Label) -> str:
    return _("odds of “{leader}” to “{rival}”", leader=caption(leader), rival=caption(rival))


def _odds_axis(axes: Axes, title: str, most: int) -> None:
    """Label an axis of natural log odds with about `most` round odds."""
    low, high = axes.get_xlim()
    low, high = min(low, -_LEAST_SPAN), max(high, _LEAST_SPAN)
    ticks = {0.0: "1:1"}
    for text, times in _ROUND_ODDS.items():
        for at, odds in ((np.log(times), f"{text}:1"), (-np.log(times), f"1:{text}")):
            if low < at < high and min(abs(at - tick) for tick in ticks) > (high - low) / most:
                ticks[at] = odds
    axes.set_xticks(list(ticks), list(ticks.values()))
    axes.set(xlim=(low, high), xlabel=title)
    axes.tick_params("x", labelsize=9)


def waterfall(axes: Axes, story: Story) -> None:
    """Each reason as a bar from the odds before it to the odds after it."""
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
    _odds_axis(axes, wrapped(_odds_title(story.leader, story.rival), 50), most=8)
