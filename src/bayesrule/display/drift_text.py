"""What monitoring found, as tables of text that the terminal and the page share."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from rich.console import RenderableType

from bayesrule.base.errors import plural
from bayesrule.base.language import _, pgettext
from bayesrule.base.names import label_text, listing
from bayesrule.display.terminal import grid, plain
from bayesrule.evaluation.drift.result import Change, Drift, column_line, share_text

_LINES = 20


class Section(NamedTuple):
    """A table whose first `left` columns are words, and a `remark` on how to read it."""

    title: str
    header: tuple[str, ...]
    lines: list[tuple[str, ...]]
    remark: str
    left: int = 1

    @property
    def shown(self) -> list[tuple[str, ...]]:
        return self.lines[:_LINES]

    @property
    def omitted(self) -> str:
        more = len(self.lines) - _LINES
        return _("{count:,} more lines are left out.", count=more) if more > 0 else ""


def sections(drift: Drift) -> Iterator[Section]:
    column, rows = pgettext("drift", "column"), pgettext("drift", "rows")
    before, now = pgettext("drift", "training"), pgettext("drift", "now")
    if drift.columns:
        yield Section(
            _("Columns that have moved"),
            (column, _("shift"), _("what changed most"), before, now, _("decisions changed")),
            [*map(column_line, drift.columns)],
            _(
                "A shift is the share of the rows that would have to change to undo it. The last "
                "column is the share of the decisions that would change with them."
            ),
            left=3,
        )
    unfamiliar: list[tuple[str, ...]] = [
        (
            name,
            _("new levels, such as {level}", level=listing([own.example])),
            f"{own.rows:,}",
            f"{own.expected:,.0f}",
        )
        for name, own in drift.new_levels.items()
    ]
    unfamiliar += [(name, _("new gaps"), f"{n:,}", "0") for name, n in drift.new_gaps.items()]
    if unfamiliar:
        yield Section(
            _("New levels and gaps"),
            (column, _("what is new"), rows, _("expected, at most")),
            unfamiliar,
            _("These raise the alarm only where there are more than chance would bring."),
            left=2,
        )
    own = drift.posteriors
    lines = [
        *(_line(_("mean posterior of {label}", label=c), v) for c, v in _largest(own.mean)),
        _line(_("error that the model expects"), own.doubt),
    ]
    classes = {label: own.decisions[label] for label in own.mean}
    lines += [_line(_("decided as {label}", label=c), v) for c, v in _largest(classes)]
    lines += [_line(_("sent to review"), v) for c, v in own.decisions.items() if c not in classes]
    remark = _("The training figures are those of rows that the model had not seen.")
    if own.p_value is None:
        remark = _("This model has no held-out scores, so its outputs are not tested.")
    yield Section(_("Posteriors and decisions"), ("", before, now), lines, remark)
    if found := drift.performance:
        lines = [_line(_("share of {label}", label=c), v) for c, v in _largest(found.classes)]
        if found.unknown:
            lines.append(_line(_("share of new classes"), Change(0, found.unknown)))
        lines.append(_line(_("wrong decisions"), found.error))
        costs = ("–" if cost is None else f"{cost:,.1f}" for cost in found.cost)
        lines.append((_("cost of 1,000 rows"), *costs))
        remark = _("From {rows} with a class.", rows=plural(found.rows, "row"))
        yield Section(
            _("Classes, error and cost"), ("", pgettext("drift", "expected"), now), lines, remark
        )


def _largest(changes: Mapping[Any, Change], most: int = 8) -> list[tuple[str, Change]]:
    """The classes that changed most, in their own order."""
    kept = sorted(changes, key=lambda label: -changes[label].size)[:most]
    return [(label_text(label), own) for label, own in changes.items() if label in kept]


def _line(name: str, change: Change) -> tuple[str, ...]:
    return name, *map(share_text, change)


def drift_text(drift: Drift) -> Iterator[RenderableType]:
    yield plain(drift.headline, "bold")
    for section in sections(drift):
        yield plain(f"\n{section.title}", "bold")
        yield grid(section.header, section.shown, section.left)
        yield plain(f"{section.omitted} {section.remark}".strip(), "dim")
