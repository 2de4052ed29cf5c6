"""The reference: the share of the training rows that had each event. It holds no rows."""

from __future__ import annotations

import numpy as np
from msgspec import structs

from bayesrule.base.types import Array
from bayesrule.base.value import Value, ratio, require
from bayesrule.data.batch import Batch
from bayesrule.data.schema import Schema
from bayesrule.models.reference.choice import choose_events
from bayesrule.models.reference.events import TARGET, Event, Events
from bayesrule.models.reference.precision import measure
from bayesrule.stats.folds import unit_keys
from bayesrule.stats.row_hashes import row_hashes

_DIGITS = 6
_DISTINCT = 0.9


class Reference(Value, frozen=True):
    """shares: each event's. effective: how many independent rows that share is worth.

    low, high: what the share may be for reasons other than sampling: the choice of terms, weights
        that new rows may lack, or a merge of references with different events.
    weight, rows: of the training rows that it stands for.
    group_rows: the size of a typical row's group. distinct: whether few groups had equal rows.
    slack: by what share the held-out rows may differ from these, through weights or an update.
    """

    events: Events
    shares: Array
    low: Array
    high: Array
    effective: Array
    weight: float
    rows: int
    group_rows: float
    distinct: bool
    slack: float

    def __post_init__(self) -> None:
        arrays = self.low, self.shares, self.high, self.effective
        require({own.shape for own in arrays} == {(len(self.events),)}, "Events and shares")
        bounded = all(((own >= 0) & (own <= 1)).all() for own in arrays[:3])
        positive = (self.effective >= 0).all() and min(self.weight, self.rows, self.group_rows) > 0
        require(bounded and positive and 0 <= self.slack <= 1, "The reference's numbers")

    @classmethod
    def of(
        cls,
        sample: Batch,
        schema: Schema,
        weight: float,
        rows: int,
        group_rows: float,
        frequencies: bool,
        events: Events | None = None,
    ) -> Reference:
        """`sample` is some of the `rows`. Without `events`, it chooses its own."""
        sure, unlisted = np.ones(1), np.zeros(1)
        if events is None:
            events, sure, unlisted = choose_events(sample, schema)
        shares, effective = measure(events, sample)
        plain = shares
        if sample.weights is not None and not frequencies:
            plain = events.shares(events.count(sample, np.ones(len(sample)))[0], len(sample))
        low, high = np.minimum(shares, plain) * sure, np.maximum(shares, plain).clip(unlisted)
        # Good and Turing's estimate varies about twice as much as a share does.
        effective = effective / np.where(events.kinds == Event.OTHER, 2, 1)
        first = np.unique(unit_keys(sample), return_index=True)[1]
        patterns = len(np.unique(row_hashes(sample, schema)[first]))
        return cls(
            events,
            shares.clip(unlisted).round(_DIGITS),
            low.round(_DIGITS),
            high.round(_DIGITS),
            effective.round(1),
            weight,
            rows,
            group_rows,
            patterns >= _DISTINCT * len(first),
            float(np.abs(shares - plain).max()),
        )

    def plus(self, other: Reference, places: Array | None = None) -> Reference:
        """The rows of both, on our events. The other's column j is our `places[j]`."""
        theirs = other._on(self.events, places)
        parts = np.array([own.weight / (self.weight + other.weight) for own in (self, theirs)])
        mix = parts[:, None] * [self.events.bases(own.shares, 1) for own in (self, theirs)]
        mix = ratio(mix, mix.sum(axis=0))
        shares, low, high = (
            (mix * [getattr(self, name), getattr(theirs, name)]).sum(axis=0).round(_DIGITS)
            for name in ("shares", "low", "high")
        )
        each = np.array([self.effective, theirs.effective])
        effective = ratio(mix.sum(axis=0), ratio(mix**2, each).sum(axis=0))
        if (group_rows := max(self.group_rows, other.group_rows)) > 1:  # They may share subjects.
            effective = np.minimum(effective, each.max(axis=0))
        return Reference(
            self.events,
            shares,
            low,
            high,
            effective.round(1),
            self.weight + other.weight,
            self.rows + other.rows,
            group_rows,
            self.distinct and other.distinct,
            max(self.slack, other.slack),
        )

    def distance(self, other: Reference) -> float:
        """The largest difference in the share of an event of a column."""
        theirs = other._on(self.events, None)
        apart = np.maximum(self.low - theirs.high, theirs.low - self.high)
        return float(apart[(self.events.columns != TARGET) & (theirs.effective > 0)].max(initial=0))

    def _on(self, events: Events, places: Array | None) -> Reference:
        """The same rows on other events. Where we lack one, its share is bounded by ours."""
        if events is self.events:
            return self
        ours = events.columns
        if places is not None:
            ours = np.append(places.argsort(), TARGET)[ours]
        low, high, effective = np.zeros(len(events)), np.ones(len(events)), np.zeros(len(events))
        shares = np.full(len(events), np.nan)
        starts = np.unique(events.spans(events.columns, events.kinds), axis=1).T.tolist()
        for start, stop in starts:
            column, kind, wanted = int(ours[start]), int(events.kinds[start]), slice(start, stop)
            own = self.events.span(column, kind)
            every = slice(*self.events.spans(column, np.array([0, len(Event) - 1])).diagonal())
            known = self.effective[every]
            effective[wanted] = known[known > 0].min(initial=self.effective.max())
            if kind in (Event.ABOVE, Event.LONGER):
                cuts, asked = self.events.cuts[own], events.cuts[wanted]
                low[wanted] = np.append(self.low[own], 0)[cuts.searchsorted(asked)]
                high[wanted] = np.append(1, self.high[own])[cuts.searchsorted(asked, "right")]
                continue
            if kind == Event.LEVEL:
                high[wanted] = self.high[self.events.span(column, Event.OTHER)].max(initial=0)
            found = {name: k for k, name in enumerate(self.events.names[own], own.start)}
            for k, name in enumerate(events.names[wanted], start):
                if (at := found.get(name)) is not None:
                    low[k], high[k], shares[k] = self.low[at], self.high[at], self.shares[at]
                    effective[k] = self.effective[at]
            if kind == Event.OTHER:  # It gains the terms that only we list.
                listed = events.names[stop : events.spans(events.columns[start], Event.WORD)[1]]
                terms = slice(own.stop, every.stop)
                lost = ~np.isin(self.events.names[terms], listed)
                low[start], high[start] = 0, min(high[start] + self.high[terms][lost].sum(), 1)
        shares = np.where(np.isnan(shares), (low + high) / 2, shares)
        changes = {"shares": shares, "low": low, "high": high, "effective": effective}
        return structs.replace(self, events=events, **changes)
