"""`Drift`: what monitoring found, as values and as sentences."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from bayesrule.base.errors import plural
from bayesrule.base.html import html_table
from bayesrule.base.language import _, sentences
from bayesrule.base.names import label_text, listing
from bayesrule.base.numerals import percent
from bayesrule.base.types import Label
from bayesrule.decision.rule import Rule
from bayesrule.evaluation.drift.columns import ColumnDrift, Shares
from bayesrule.evaluation.drift.significance import LEVEL

_NAMED = 5


class Change(NamedTuple):
    """`before` is None where the model has no held-out scores."""

    before: float | None
    now: float

    @property
    def size(self) -> float:
        return 0 if self.before is None else abs(self.now - self.before)


class NewLevels(NamedTuple):
    """The rows with a level that training never showed, and at most how many were `expected`."""

    rows: int
    expected: float
    example: str


class Posteriors(NamedTuple):
    """The mean posterior of each class, and the share of each decision.

    doubt: the mean probability that the likeliest class is wrong.
    histogram: of the posterior of `focus`, or else of the highest posterior, in tenths.
    """

    mean: dict[Label, Change]
    doubt: Change
    decisions: dict[Label, Change]
    focus: Label | None
    histogram: tuple[Change, ...]
    p_value: float | None

    @property
    def shifted(self) -> bool:
        return self.p_value is not None and self.p_value < LEVEL


class Performance(NamedTuple):
    """Of the `rows` that have a class. `before` is the model's claim. Costs are per 1,000 rows.

    unknown: the share of classes that training did not show.
    """

    rows: int
    classes: dict[str, Change]
    unknown: float
    classes_p_value: float
    error: Change
    cost: Change
    p_value: float | None

    @property
    def classes_shifted(self) -> bool:
        return self.classes_p_value < LEVEL

    @property
    def worse(self) -> bool:
        return self.p_value is not None and self.p_value < LEVEL


@dataclass(frozen=True, eq=False, repr=False)
class Drift:
    """How new rows differ from the training rows.

    Attributes
    ----------
    rows : int
    columns : tuple of ColumnDrift
        Those that have moved, worst first, each with its `name`, `shift`, `size`, `change`,
        `before`, `now`, `impact` and `p_value`.
    impact : float or None
        The share of the decisions that those columns have changed together.
    detectable : float
        About the least shift that these rows and the reference would show.
    new_levels : dict of NewLevels
        By column: the `rows` with an unseen level, how many were `expected`, and an `example`.
    new_gaps : dict of int
        The rows with a gap, for each column that had none in training.
    posteriors : Posteriors
        The `mean` posteriors and the `decisions`, each `before` and `now`, and whether `shifted`.
    performance : Performance or None
        If the rows have classes: their shares, the `error` and the `cost`, and whether `worse`.
    rule : Rule
    notes : tuple of str

    Examples
    --------
    >>> import bayesrule as br
    >>> br.fit("cars.csv", model="naive").monitor("cars.csv").alarm
    False
    """

    rows: int
    columns: tuple[ColumnDrift, ...]
    impact: float | None
    detectable: float
    new_levels: dict[str, NewLevels]
    new_gaps: dict[str, int]
    posteriors: Posteriors
    performance: Performance | None
    rule: Rule
    notes: tuple[str, ...]
    shares: Shares
    paths: tuple[Path, ...]

    @property
    def drifted(self) -> list[str]:
        """The names of the columns that have moved, worst first."""
        return [column.name for column in self.columns]

    @property
    def alarm(self) -> bool:
        """Whether any test found drift. By chance, that happens in at most 5% of runs."""
        labelled = self.performance
        failing = labelled is not None and (labelled.worse or labelled.classes_shifted)
        return bool(self.columns) or self.posteriors.shifted or failing

    @property
    def headline(self) -> str:
        """The findings in a few sentences."""
        if self.alarm:
            return sentences([self._on_columns(), self._on_posteriors(), *self._on_classes()])
        found = _("No drift was found in {rows}.", rows=plural(self.rows, "row"))
        if self.detectable > 0.5:
            return sentences([found, _("With so few independent rows, only a gross change shows.")])
        reach = _("A shift of about {share:.0%} would show.", share=self.detectable)
        return sentences([found, reach])

    def _on_columns(self) -> str:
        if not self.columns:
            return _("No single column has moved.")
        found = _(
            "Drift in {moved:,} of {all}: {names}.",
            moved=len(self.columns),
            all=plural(self.shares.watched, "column"),
            names=listing(self.drifted, _NAMED),
        )
        size = _("The worst shift is {size}.", size=self.columns[0].size)
        if self.impact is None:
            return sentences([found, size])
        if not self.impact:
            return sentences([found, size, _("The drift changes hardly any decision.")])
        impact = _("The drift changes about {share} of the decisions.", share=percent(self.impact))
        return sentences([found, size, impact])

    def _on_posteriors(self) -> str:
        if not (own := self.posteriors).shifted:
            return ""
        label = max(own.mean, key=lambda c: own.mean[c].size + (c == own.focus))
        if own.doubt.size > 2 * own.mean[label].size:
            text = _from_to(own.doubt)
            return _("The model's own estimate of its error went {change}.", change=text)
        text, name = _from_to(own.mean[label]), listing([label])
        return _("The mean posterior of {label} went {change}.", label=name, change=text)

    def _on_classes(self) -> list[str]:
        found, own = list[str](), self.performance
        if own and own.classes_shifted:
            label = max(
                own.classes, key=lambda c: own.classes[c].now - (own.classes[c].before or 0)
            )
            if own.unknown > own.classes[label].size or not own.classes[label].size:
                found.append(_("{share} of the rows have a new class.", share=percent(own.unknown)))
            else:
                text, name = _from_to(own.classes[label]), listing([label])
                found.append(_("The share of {label} went {change}.", label=name, change=text))
        if own and own.worse:
            found.append(
                _(
                    "The model does worse than it claims: its error is {error} against {claim}, "
                    "and its cost per 1,000 rows is {cost:,.1f} against {claimed_cost:,.1f}.",
                    error=percent(own.error.now),
                    claim=percent(own.error.before or 0),
                    cost=own.cost.now,
                    claimed_cost=own.cost.before,
                )
            )
        return found

    def to_dict(self) -> dict[str, Any]:
        """The findings as plain values, as `monitor --json` prints them.

        Returns
        -------
        dict

        Examples
        --------
        >>> import bayesrule as br
        >>> br.fit("cars.csv", model="naive").monitor("cars.csv").to_dict()["drifted"]
        []
        """
        fields = ("shift", "size", "change", "before", "now", "impact", "p_value")
        record = {"alarm": self.alarm, "drifted": self.drifted, "headline": self.headline}
        record["columns"] = {c.name: {key: getattr(c, key) for key in fields} for c in self.columns}
        others = (
            "rows",
            "impact",
            "detectable",
            "new_levels",
            "new_gaps",
            "posteriors",
            "performance",
        )
        plain: dict[str, Any] = _plain(record | {key: getattr(self, key) for key in others})
        plain["posteriors"]["shifted"] = self.posteriors.shifted
        if own := self.performance:
            plain["performance"] |= {"classes_shifted": own.classes_shifted, "worse": own.worse}
        return plain

    def __repr__(self) -> str:
        return f"<{self.headline}>"

    def _repr_html_(self) -> str:
        header = "column", "shift", "what changed", "before", "now", "decisions changed"
        return html_table(
            header if self.columns else (), map(column_line, self.columns), self.headline
        )


def column_line(column: ColumnDrift) -> tuple[str, ...]:
    """A column's name, shift, change, two shares and impact, as text."""
    shift = _("{share:.0%}, {size}", share=column.shift, size=column.size)
    shares = map(share_text, (column.before, column.now, column.impact))
    return column.name, shift, column.change, *shares


def share_text(share: float | None) -> str:
    return "–" if share is None else percent(round(share, 9))


def _from_to(change: Change) -> str:
    return _("from {before} to {now}", before=share_text(change.before), now=share_text(change.now))


def _plain(value: Any) -> Any:
    value = value._asdict() if hasattr(value, "_asdict") else value
    if isinstance(value, dict):
        return {label_text(key): _plain(own) for key, own in value.items()}
    if isinstance(value, tuple):
        return [*map(_plain, value)]
    return str(value) if isinstance(value, str) else value
