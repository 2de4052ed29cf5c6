"""Giving the training rows their groups: those that the user named, or else any that are found."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from bayesrule.base.errors import InputError, plural
from bayesrule.base.language import _, sentences
from bayesrule.base.names import listing
from bayesrule.base.types import Array
from bayesrule.base.value import ratio
from bayesrule.data.batch import Batch, Coded
from bayesrule.data.hashing import group_keys, were_blank
from bayesrule.data.roles import Roles
from bayesrule.data.source import Form, Selection
from bayesrule.training.groups import subjects
from bayesrule.training.groups.copies import (
    are_frequencies,
    as_observations,
    find_copies,
    find_partial_copies,
)
from bayesrule.training.groups.runs import find_runs
from bayesrule.training.groups.similarity import redundancy
from bayesrule.training.groups.twins import has_near_twins
from bayesrule.training.labels import usable
from bayesrule.training.training_data import TrainingData

_TWINS = _(
    "Most rows have near twins, as repeated measures of one subject do, but no column or "
    "order shows which belong together. The stated error rates will be too low, unless "
    "`group=` names the subject's column."
)
_MEASURABLE_ROWS = 60
_CROSSING = 0.05
_IGNORED_COLUMNS = 8
_FEW_BLANKS = 0.01
_UNLESS = _("If the rows are independent, say so with `group=False`.")


def with_groups(data: TrainingData, roles: Roles | None, search: bool) -> TrainingData:
    """With the `roles` of a first fit, a column may become the group. Only `search` finds any."""
    rows = data.sampled
    if rows.groups is None and data.whole and are_frequencies(rows, data.schema):
        return replace(data, sample=as_observations(rows), unsplit=rows)
    if rows.groups is not None:
        data = _without_blanks(data, named=True)
    if search:
        data = _search(data, roles) if rows.groups is None else _join_copies(data)
    data = data if data.sampled.groups is None else _with_redundancy(data, roles)
    return replace(data, redundancy=data.redundancy * _unevenness(data.sampled))


def _without_blanks(data: TrainingData, named: bool) -> TrainingData:
    """Where each group's rows stand together, a blank belongs to the group above, as if merged.

    Elsewhere a blank row may be a twin of rows in another fold, so only a few can be allowed.
    """
    keys = np.asarray(data.sampled.groups)
    if not (blank := were_blank(keys)).any():
        return data
    known = keys[~blank]
    if data.whole and np.count_nonzero(np.diff(known)) + 1 == len(np.unique(known)):
        above = np.maximum.accumulate(np.where(blank, 0, np.arange(len(keys))))
        note = _(
            "The group is blank in {rows}. Each such row is kept with the group above it.",
            rows=plural(int(blank.sum()), "row"),
        )
        return _grouped(data, keys[above]).noting(note)
    if blank.mean() <= _FEW_BLANKS:
        return data
    cause = _(
        "The group is blank in {share} of the rows, which would make the stated error rates too "
        "low. Fill it in, with a new value for each row that stands alone, or remove those rows.",
        share=f"{blank.mean():.0%}",
    )
    if named:
        raise InputError(cause)
    return data.noting(cause)


def _unevenness(rows: Batch) -> float:
    """Kish's design effect of the weights within the classes, which may differ as they like."""
    if rows.weights is None:
        return 1.0
    classes, weights = rows.target.codes, rows.weights / rows.weights.max()
    totals, squares = np.bincount(classes, weights), np.bincount(classes, weights**2)
    return max(round(len(rows) / float(ratio(totals**2, squares).sum()), 9), 1.0)


def _with_redundancy(data: TrainingData, roles: Roles | None) -> TrainingData:
    sample, keys = data.sampled, np.asarray(data.sampled.groups)
    first, group = np.unique(keys, return_index=True, return_inverse=True)[1:]
    if len(first) < 2 and roles:
        raise InputError("All the rows are in one group, so none can test a model. Check `group=`.")
    if data.redundancy == 1:
        concordance = 1.0  # Too few rows cannot show that a group's rows differ.
        if len(sample) >= _MEASURABLE_ROWS:
            concordance = subjects.group_concordance(sample, data.schema, first[group])
        data = replace(data, redundancy=redundancy(concordance, len(sample) / len(first)))
    # Numbered by their first rows, so that the groups' names and the columns' units do not matter.
    return replace(data, sample=replace(sample, groups=first[group])) if data.whole else data


def _search(data: TrainingData, roles: Roles | None) -> TrainingData:
    """Copies are found first, and the other kinds of group among the rows that differ."""
    rows = original = np.arange(len(data.sampled))
    found: list[str] = []
    if copies := find_copies(data.sampled, data.schema, data.share):
        keys = copies(data.sampled)
        first, group = np.unique(keys, return_index=True, return_inverse=True)[1:]
        rows, original = np.sort(first), first[group]
        amount = _("{copies:,} of the {rows:,} rows", copies=len(keys) - len(rows), rows=len(keys))
        amount = amount if data.whole else _("Many rows")
        found.append(
            _("{amount} are copies of others, far more than chance would give.", amount=amount)
        )
        if roles:  # An id that was copied with its row is still an id.
            roles = roles.recognised(data.sampled.take(rows), data.selection, numbers=True)
            data = data.narrowed(roles)
        data = _grouped(replace(data, find_groups=replace(copies, schema=data.schema)))
    distinct = data.sampled.take(rows) if copies else data.sampled
    if roles and (subject := _subject_column(data, distinct, roles)):
        return _without_blanks(_by_subject(data, *subject), named=False)
    order = np.arange(len(rows))
    if data.whole and distinct.times is not None:  # Neighbours in time, whatever the file's order.
        order = distinct.times.argsort(kind="stable")
    ordered = (
        replace(distinct.take(order), ids=distinct.ids) if distinct.times is not None else distinct
    )
    if runs := find_runs(ordered, data.schema, data.share):
        found.append(
            _("Neighbouring rows are alike, in runs of about {length}.", length=runs.length)
        )
        data = replace(
            data, find_groups=runs, redundancy=runs.redundancy * len(original) / len(rows)
        )
        blocks = runs.cut_at_jumps(ordered, data.schema)[order.argsort()] if data.whole else None
        data = _grouped(data, blocks if blocks is None else blocks[rows.searchsorted(original)])
    elif not copies and (copies := find_partial_copies(distinct, data.schema, data.share)):
        found.append(
            _("Many rows are equal in {names}.", names=listing(copies.schema.used_names, 4))
        )
        data = _grouped(replace(data, find_groups=copies))
    elif has_near_twins(distinct, data.schema):
        return data.noting(sentences([*found, _TWINS]))
    if not found:
        return data
    kept = _("Such rows are kept together in every test of the model.")
    return data.noting(sentences([*found, kept, _UNLESS]))


def _join_copies(data: TrainingData) -> TrainingData:
    """Named groups that hold copies of each other's rows are one group."""
    rows, named = data.sampled, np.asarray(data.sampled.groups)
    if not (copies := find_copies(rows, data.schema, data.share)):
        return data
    keys = copies(rows)
    group, pattern = (np.unique(own, return_inverse=True)[1] for own in (named, keys))
    crossing = len(np.unique(group * len(rows) + pattern)) - pattern.max()
    if crossing < _CROSSING * data.share * len(rows):
        return data
    from scipy.sparse import coo_array, csgraph

    links = coo_array((np.ones(len(rows)), (group, len(rows) + pattern)), (2 * len(rows),) * 2)
    joined = csgraph.connected_components(links, directed=False)[1][group]
    copied = _("Many rows are copies of rows in other groups.")
    if data.whole and np.bincount(joined).max() < len(rows) / 5:
        return _grouped(data, joined).noting(
            _("{copied} Such groups are kept together.", copied=copied)
        )
    if group.max() > pattern.max():  # The copies are the larger groups.
        note = _("{copied} The copies are taken as the groups.", copied=copied)
        return _grouped(replace(data, find_groups=copies)).noting(note)
    return data.noting(
        _("{copied} The stated error rates will be too low, unless you remove them.", copied=copied)
    )


def _grouped(data: TrainingData, keys: Array | None = None) -> TrainingData:
    if keys is None:
        assert data.find_groups is not None
        keys = data.find_groups(data.sampled)
    return replace(data, sample=replace(data.sampled, groups=keys))


def _subject_column(data: TrainingData, rows: Batch, roles: Roles) -> tuple[Roles, Array] | None:
    """The roles with a subject column as the group, and the keys of the sample's rows."""
    for position, column in _ignored(data, roles):
        if subjects.likeness(data.sampled, data.schema, column, data.source.names[position]):
            return replace(roles, group=position), group_keys(column, data.sampled.ids)
    positions = data.selection.columns
    free = {k for k, position in enumerate(positions) if position not in roles.stated}
    if len(positions) < 2 or not (found := subjects.find_subject(rows, data.schema, free)):
        return None
    kinds = list(roles.kinds)
    if found.is_id:
        kinds[positions[found.column]] = "ignore"
    keys = group_keys(data.sampled.coded(found.column), data.sampled.ids)
    return replace(roles, kinds=kinds, group=positions[found.column]), keys


def _ignored(data: TrainingData, roles: Roles) -> Iterator[tuple[int, Coded]]:
    """The sample's cells in the columns that the user left out. Names like an id's come first."""
    selection, source = data.selection, data.source
    stated = sorted(roles.stated - {selection.weight, selection.target})
    ignored = [position for position in stated if roles.kinds[position] == "ignore"]
    named = [p for p in ignored if subjects.named_like_subject(source.names[p])]
    for positions in named, [p for p in ignored if p not in named][:_IGNORED_COLUMNS]:
        forms: list[Form] = ["string"] * len(positions)
        wanted = Selection(tuple(positions), tuple(forms), selection.target, selection.weight)
        with suppress(InputError):  # A column may have been left out because it is unreadable.
            rows = usable(source.sample(wanted, data.sample_size)[0])[0] if positions else None
            if rows and len(rows) == len(data.sampled):
                yield from ((position, rows.coded(k)) for k, position in enumerate(positions))


def _by_subject(data: TrainingData, roles: Roles, keys: Array) -> TrainingData:
    assert roles.group is not None
    was_used, name = roles.group in data.selection.columns, data.source.names[roles.group]
    data = data.narrowed(roles, note=False)
    dropped = was_used and roles.group not in data.selection.columns
    remedy = _("The column is no feature: to make it one, give its kind.") if dropped else _UNLESS
    note = _(
        "Rows that share a value of {name!r} are far more alike than chance would give, so "
        "each value is taken as one subject, and kept together in every test of the model. "
        "{remedy}",
        name=name,
        remedy=remedy,
    )
    return replace(data, sample=replace(data.sampled, groups=keys), find_groups=None).noting(note)
