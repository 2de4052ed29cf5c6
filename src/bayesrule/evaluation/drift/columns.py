"""Which columns have moved, by how much, and the words for it."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

import numpy as np

from bayesrule.base.language import _, pgettext
from bayesrule.base.names import listing
from bayesrule.base.types import Array
from bayesrule.data.schema import Schema
from bayesrule.data.times import time_text
from bayesrule.evaluation.drift.significance import (
    COLUMNS_PART,
    LEVEL,
    OUTPUT_PART,
    detectable,
    holm,
    p_outside,
)
from bayesrule.models.reference.events import TARGET, Event
from bayesrule.models.reference.reference import Reference
from bayesrule.stats.words import readable

_MODERATE, _LARGE = 0.1, 0.25
_DATES = -719_000, 2_932_000
"""The days from 1970 that a `datetime` can hold."""


@dataclass(frozen=True)
class ColumnDrift:
    """A column that has moved.

    shift: the share of the rows that would have to change to undo it.
    change: in words, what most grew or shrank, from the share `before` to `now`.
    p_value: adjusted for all the tests together.
    impact: the share of the decisions that it has changed, if that was estimated.
    """

    name: str
    position: int
    shift: float
    change: str
    before: float
    now: float
    p_value: float
    impact: float | None = None

    @property
    def size(self) -> str:
        if self.shift < _MODERATE:
            return pgettext("shift", "slight")
        return pgettext("shift", "moderate") if self.shift < _LARGE else pgettext("shift", "large")


@dataclass(frozen=True, eq=False)
class Shares:
    """The new rows' share of each of the reference's events, and its `effective` rows."""

    reference: Reference
    schema: Schema
    now: Array
    effective: Array

    @cached_property
    def p_values(self) -> Array:
        """Adjusted by Bonferroni's rule within each column, and by Holm's over the columns."""
        old, columns = self.reference, self.reference.events.columns
        p_values = p_outside(self.now, self.effective, old.low, old.high, old.effective)
        # Rows without a class are no drift.
        p_values[old.events.span(TARGET, Event.GAP)] = 1
        starts, tests = np.unique(columns, return_index=True, return_counts=True)[1:]
        p_values *= tests.repeat(tests)
        least = np.minimum.reduceat(p_values, starts).clip(1e-300)
        # The classes come first, and have a part of their own.
        factors = np.append(1 / OUTPUT_PART, holm(least[1:]) / least[1:] / COLUMNS_PART)
        adjusted: Array = (p_values * factors.repeat(tests)).clip(max=1)
        return adjusted

    @cached_property
    def watched(self) -> int:
        return len(np.unique(self.reference.events.columns)) - 1

    @property
    def detectable(self) -> float:
        """For a typical event."""
        events = self.reference.events
        own = (events.columns != TARGET) & (events.kinds != Event.GAP)
        new, old = (
            float(np.median(n.effective[own])) if own.any() else 0 for n in (self, self.reference)
        )
        return detectable(new, old, len(events))

    def moved(self) -> list[ColumnDrift]:
        """Largest shift first."""
        columns = np.unique(self.reference.events.columns[self.p_values < LEVEL]).tolist()
        found = [self._describe(column) for column in columns if column != TARGET]
        return sorted(found, key=lambda column: -column.shift)

    def _describe(self, column: int) -> ColumnDrift:
        old, events = self.reference, self.reference.events
        own = np.arange(*events.columns.searchsorted([column, column + 1]))
        own = own[self.p_values[own] < LEVEL]
        changes = self.now[own] - self.now[own].clip(old.low[own], old.high[own])
        # A row has one level, so the changes of levels add up. Cuts and words overlap.
        levels = changes[np.isin(events.kinds[own], [Event.OTHER, Event.LEVEL])]
        shift = max(np.abs(changes).max(), levels.clip(0).sum(), -levels.clip(max=0).sum())
        # Of two changes that mirror each other, the rise is told.
        k = int(own[(np.abs(changes) * np.where(changes > 0, 1.25, 1)).argmax()])
        before, now = float(old.shares[k]), float(self.now[k])
        if fell := events.kinds[k] in (Event.ABOVE, Event.LONGER) and now < before:
            before, now = 1 - before, 1 - now
        words, p_value = self.in_words(k, fell), float(self.p_values[own].min())
        name = self.schema.used_names[column]
        return ColumnDrift(name, column, float(shift), words, before, now, p_value)

    def in_words(self, event: int, opposite: bool = False) -> str:
        """An event, or for a cut its `opposite`."""
        events = self.reference.events
        column, kind, cut = int(events.columns[event]), events.kinds[event], events.cuts[event]
        if kind == Event.GAP:
            return pgettext("event", "missing")
        if kind == Event.LEVEL:
            return listing([events.names[event]])
        if kind == Event.WORD:
            return _("the word {word}", word=listing([readable(events.names[event])]))
        if kind == Event.OTHER:
            text = self.schema.used_kinds[column] == "text"
            return _("none of the common words") if text else _("a new or rare level")
        lowest = event == events.span(column, kind).start and self.reference.shares[event] == 1
        value = self.value_text(column, cut)
        if kind == Event.LONGER:
            value = _("{count} characters", count=round(cut))
        if not opposite:
            return _("above {value}", value=value)
        return _("below {value}", value=value) if lowest else _("at most {value}", value=value)

    def value_text(self, column: int, cut: float) -> str:
        """A cut in the column's own terms."""
        written = self.schema.own_selection.format(column)
        if written.types[0] == "date" and _DATES[0] < cut < _DATES[1]:
            return str((datetime(1970, 1, 1) + timedelta(cut + 0.01)).date())
        if written.types == ("time",) and abs(cut) < _DATES[1]:
            return time_text(cut, written)
        return f"{0 if abs(cut) < 1e-299 else cut:.6g} {written.unit}".strip()
