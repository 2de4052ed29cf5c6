"""The columns of a table as discrete variables: which are used, and how numbers are binned."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

import numpy as np

from bayesrule.base import sizes
from bayesrule.base.errors import InputError
from bayesrule.base.names import listing
from bayesrule.base.spelling import datetime_text
from bayesrule.base.types import Array
from bayesrule.data.batch import Batch, Coded
from bayesrule.data.roles import Roles
from bayesrule.data.source import Selection, Source, checked_weights
from bayesrule.network.coding import Coding
from bayesrule.stats.cuts import bin_names, cuts_at, even_boundaries, interval_names
from bayesrule.stats.levels import with_text_levels
from bayesrule.stats.tables import Levels

_SAMPLE_CELLS = 20_000_000
_FEW_VALUES = 5, 24
"""Numbers of so few values are states. The limit grows with the root of the rows."""
_BINS = 3, 8


@dataclass(frozen=True, eq=False)
class Variables:
    """The columns that `selection` reads. `whole` says that `sample` is the entire table."""

    names: tuple[str, ...]
    codings: tuple[Coding, ...]
    selection: Selection
    sample: Batch
    whole: bool
    notes: tuple[str, ...]

    def coded(self, batch: Batch) -> tuple[Levels, Array]:
        """The states that a batch has, and its cases: variables x rows, negative at a gap."""
        levels, cases = [], np.empty((len(self.names), len(batch)), np.int32)
        for k, coding in enumerate(self.codings):
            if coding.cuts is None:
                column = with_text_levels(batch.coded(k).compact()).in_order()
                levels.append(tuple(map(str, column.levels)))
                cases[k] = column.codes - 1
            else:
                levels.append(_bin_names(coding))
                cases[k] = coding.bins(batch.numbers([k])[:, 0])
        return tuple(levels), cases


def find_variables(
    source: Source,
    kinds: str | Mapping[Any, str] | None,
    ignore: Sequence[str | int],
    weight: str | int | None,
    bins: int | None,
) -> Variables:
    """Ids, prose and empty columns are left out, and numbers of many values are binned."""
    source.contents()  # Typed before the copy, so that the columns are typed only once.
    untargeted = copy(source)
    untargeted.labelled = True  # So that no column is taken for the class.
    roles = Roles.of(untargeted, None, ignore, weight, kinds, False, "binned", False)
    roles = replace(roles, source=source)
    if isinstance(kinds, str):
        roles = replace(roles, stated=set(range(len(source.names))))
    if others := set(roles.kinds) - {"categorical", "binned", "ignore"}:
        raise InputError(
            f"A network has no kind {listing(sorted(others))}. "
            "In `kinds=`, choose categorical, binned or ignore."
        )
    selection, sample, whole = _sampled(roles)
    # No class interrupts the count of a row counter.
    unlabelled = replace(sample, labels=Coded(np.ones(len(sample), np.int32), [""]))
    found = list(roles.recognised(unlabelled, selection, numbers=True).kinds)
    left_out: dict[str, list[str]] = {}
    few = np.clip(len(sample) ** 0.5 / 2, *_FEW_VALUES)
    for k, j in enumerate(selection.columns):
        cause = {"ignore": "an id or a row counter", "text": "prose"}.get(found[j])
        values = np.count_nonzero(sample.coded(k).counts())
        free = j not in roles.stated and found[j] == "categorical"
        if free and values > max(len(sample) / 2, _FEW_VALUES[1]):
            cause = "nearly an id"
        if cause or not values:
            left_out.setdefault(cause or "empty", []).append(source.names[j])
            found[j] = "ignore"
        elif j not in roles.stated and values <= few:
            found[j] = "categorical"
    if found != roles.kinds:
        selection, sample, whole = _sampled(replace(roles, kinds=found))

    count = bins or int(np.clip(round(len(sample) ** 0.25), *_BINS))
    codings = tuple(
        Coding.of(
            _cuts(sample, k, count) if form == "number" else None,
            (selection.formats or {}).get(k),
            selection.missing,
        )
        for k, form in enumerate(selection.forms)
    )
    names = tuple(source.names[j] for j in selection.columns)
    notes = [f"Left out as {cause}: {listing(own)}." for cause, own in left_out.items()]
    if binned := [n for n, own in zip(names, codings, strict=True) if own.cuts is not None]:
        notes.append(f"Cut into at most {count} bins of about equal counts: {listing(binned)}.")
    return Variables(names, codings, selection, sample, whole, tuple(notes))


def _sampled(roles: Roles) -> tuple[Selection, Batch, bool]:
    source = roles.source
    if set(roles.kinds) <= {"ignore"}:
        raise InputError(f"There is no column to learn from in {source.name}.")
    selection = roles.arranged()[1]
    rows = min(4 * sizes.SAMPLE_ROWS, max(_SAMPLE_CELLS // len(source.names), 500))
    sample, whole = source.sample(selection, rows)
    if not len(sample := checked_weights(sample)):
        weighted = "" if roles.weight is None else " with a weight above zero"
        raise InputError(f"There is no row{weighted} to learn from in {source.name}.")
    return selection, sample, whole


def _cuts(sample: Batch, column: int, bins: int) -> Array:
    numbers = sample.numbers([column])[:, 0].astype(float).clip(-1e300, 1e300)
    present = ~np.isnan(numbers)
    values, which = np.unique(numbers[present], return_inverse=True)
    mass = np.bincount(which, sample.weights_or_ones[present])
    return cuts_at(values, even_boundaries(mass, bins))


def _bin_names(coding: Coding) -> tuple[str, ...]:
    cuts = np.array(coding.cuts)
    with suppress(OverflowError):
        if coding.written.types[0] == "date":  # They are days since 1970.
            days = np.ceil(cuts) if (np.diff(cuts) > 1).all() else cuts
            return interval_names(
                [datetime_text(datetime(1970, 1, 1) + timedelta(d)) for d in days]
            )
    return bin_names(cuts)


def in_order(levels: Sequence[str]) -> tuple[str, ...]:
    """States by value if all are numbers, and otherwise by spelling."""
    try:
        return tuple(sorted(sorted(levels), key=float))
    except ValueError:
        return tuple(sorted(levels))
