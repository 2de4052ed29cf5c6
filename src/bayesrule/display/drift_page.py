"""The report of monitoring: one HTML file that needs nothing else."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes

from bayesrule.base.language import _, pgettext
from bayesrule.base.names import label_text
from bayesrule.base.saving import PAGE_ENDINGS, protect_inputs, require_ending
from bayesrule.base.translation import translate, translating
from bayesrule.base.types import Array, FilePath
from bayesrule.display.canvas import GREY, caption, colour, legend
from bayesrule.display.drift_text import sections
from bayesrule.display.templates import chart, write_html
from bayesrule.evaluation.drift.columns import Shares
from bayesrule.evaluation.drift.result import Drift, Posteriors, share_text
from bayesrule.models.reference.events import Event

_FIGURES, _BARS = 9, 7


def write_drift_page(
    drift: Drift,
    path: FilePath,
    title: str | None,
    reword: Callable[[str], str] = str,
    lang: str = "en",
) -> None:
    """`reword` is applied to each note, so that the command line can name its flags."""
    require_ending(path, PAGE_ENDINGS)
    protect_inputs(path, drift.paths)
    with translating(lang):
        write_html(
            "drift.html",
            path,
            title=title or _("New rows against the training rows"),
            drift=drift,
            files=", ".join(own.name for own in drift.paths[:3]) + "…" * (len(drift.paths) > 3),
            impact=share_text(drift.impact),
            sections=list(sections(drift)),
            figures=[(c, _column(drift.shares, c.position)) for c in drift.columns[:_FIGURES]],
            posteriors=_histogram(drift.posteriors),
            notes=[reword(translate(note)) for note in drift.notes],
        )


def _column(shares: Shares, column: int) -> Markup:
    """A number's ranges, or the levels or words that changed most. Gaps come last."""
    events, both = shares.reference.events, np.array([shares.reference.shares, shares.now])
    own = np.flatnonzero((events.columns == column) & (events.kinds > Event.GAP))
    if len(own) and events.kinds[own[0]] == Event.ABOVE:
        own = own[np.unique(np.linspace(0, len(own) - 1, _BARS - 1).round().astype(int))]
        cuts = [shares.value_text(column, cut) for cut in events.cuts[own]]
        inner = [f"({a}, {b}]" for a, b in pairwise(cuts)]
        if inner and both[0, own[0]] == 1:  # The first cut is just below the least value.
            inner[0] = cuts[0] if cuts[0] == cuts[1] else f"[{cuts[0]}, {cuts[1]}]"
        names = [shares.in_words(own[0], opposite=True), *inner, shares.in_words(own[-1])]
        bars = -np.diff(both[:, own], prepend=1, append=0)
    else:
        changes = np.abs(both[1] - both[0])
        lengths = own[events.kinds[own] == Event.LONGER]
        own = np.setdiff1d(own, lengths[np.argsort(changes[lengths])[:-1]])
        own = own[np.argsort(-changes[own], kind="stable")[:_BARS]]
        names, bars = [*map(shares.in_words, own.tolist())], both[:, own]
    if (gaps := both[:, events.span(column, Event.GAP)]).any():
        names, bars = [*names, pgettext("event", "missing")], np.hstack([bars * (1 - gaps), gaps])
    shown = np.flatnonzero(bars.max(axis=0) > 0)
    return _bars([names[k] for k in shown], bars[:, shown])


def _histogram(posteriors: Posteriors) -> tuple[str, Markup]:
    title = _("The highest posterior of each row")
    if posteriors.focus is not None:
        title = _("The posterior of {label}", label=label_text(posteriors.focus))
    names = [f"{10 * k}–{10 * k + 10}%" for k in range(len(posteriors.histogram))]
    return title, _bars(names, np.array(posteriors.histogram, float).T)


def _bars(names: Sequence[str], shares: Array) -> Markup:
    return chart(partial(_draw, names=names, shares=shares), [*map(translate, names)])


def _draw(axes: Axes, names: Sequence[str], shares: Array) -> None:
    """`shares` has a row for training, which may be NaN, and one for the new rows."""
    places, entries = np.arange(len(names)), []
    periods = (
        (pgettext("drift", "training"), GREY, -0.2),
        (pgettext("drift", "now"), colour(0), 0.2),
    )
    for own, (period, fill, offset) in zip(shares, periods, strict=True):
        if not np.isnan(own).any():
            entries.append((axes.barh(places + offset, own, 0.38, color=fill)[0], period))
    axes.set_yticks(places, [caption(name, 26) for name in names])
    axes.invert_yaxis()
    axes.tick_params(axis="y", length=0)
    axes.locator_params(axis="x", nbins=4)
    axes.xaxis.set_major_formatter(lambda share, position: f"{100 * share:.4g}%")
    axes.set(xlabel=translate(_("share of the rows")), axisbelow=True)
    axes.grid(True, axis="x")
    legend(axes, entries, loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0)
