"""Merging models that are pure counts and moments, or saying why they cannot be."""

import operator
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
from msgspec.structs import replace

from bayesrule.base.errors import InputError
from bayesrule.base.names import listing, normalise_name
from bayesrule.models.product import Product
from bayesrule.persist.file import Record
from bayesrule.stats.summary import Summary
from bayesrule.training.fitting import Fitted, refuse_repeats
from bayesrule.training.labels import label_notes

_INSTEAD = "Use `update` with the other's rows, or fit one model on all the files."


def merged(records: Sequence[Record]) -> Fitted:
    """One record for the rows of all. No shard's held-out scores hold for it, so it has none."""
    if not records:
        raise InputError("There are no models to merge.")
    first = records[0]
    summaries = [_aligned(record, first) for record in records]
    seen = tuple(digest for record in records for digest in record.seen)
    refuse_repeats(seen, "Two of these models learned from the same data.")
    summary = reduce(operator.add, summaries)
    notes = tuple(label_notes(summary.classes, first.schema.exact_labels))
    return Fitted(replace(first, summary=summary, held_out=None, seen=seen), None, notes)


def _refusal(reason: str) -> InputError:
    return InputError(f"These models cannot be merged: {reason}")


def _places(theirs: Record, ours: Record) -> list[int]:
    """Where each of their columns is among ours."""
    both = [r.schema for r in (theirs, ours)]
    exact = set(both[0].used_names) == set(both[1].used_names)
    a, b = (
        [
            (name if exact else normalise_name(name), kind)
            for name, kind in zip(s.used_names, s.used_kinds, strict=True)
        ]
        for s in both
    )
    if differing := [f"{name} ({kind})" for name, kind in sorted(set(a) ^ set(b))]:
        raise _refusal(f"they differ in the columns {listing(differing)}. Give the same kinds.")
    position = {column: j for j, column in enumerate(b)}
    return [position[column] for column in a]


def _aligned(theirs: Record, ours: Record) -> Summary:
    """Their summary, with its columns in our order."""
    if ours.model != theirs.model:
        raise _refusal(f"one is {ours.model} and another is {theirs.model}.")
    if not (isinstance(ours.learner, Product) and isinstance(theirs.learner, Product)):
        raise _refusal(f"each auto model has bins, trees and weights of its own. {_INSTEAD}")
    places, parts = np.array(_places(theirs, ours)), {}
    pairs: Any = zip(theirs.learner.families, theirs.summary.parts, strict=True)
    for family, statistic in pairs:
        moved, statistic = family.moved(places, statistic)
        if moved not in ours.learner.families:
            if getattr(moved, "cuts", None):
                raise _refusal(f"they cut their numbers into different bins. {_INSTEAD}")
            raise _refusal("they were fitted with different settings.")
        parts[ours.learner.families.index(moved)] = statistic
    return replace(theirs.summary, parts=tuple(parts[k] for k in sorted(parts)))
