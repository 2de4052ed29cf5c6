"""Checks on the target column, and on how labels and levels are spelled."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayesrule.base.errors import plural
from bayesrule.base.language import _
from bayesrule.base.names import (
    label_text,
    listing,
    matches,
    near_duplicates,
    refuse_near_duplicates,
)
from bayesrule.base.spelling import respelled
from bayesrule.base.types import Label
from bayesrule.data.batch import Batch
from bayesrule.data.schema import Schema
from bayesrule.data.source import checked_weights

_FEW_LEVELS = 200
_MANY_CLASSES = 20
_DECIMAL = re.compile(r"-?\d*[.,]\d+")
_COULD_BE_MISSING = {"na", "n/a", "nan", "none", "null", "?", "-", "#n/a", "missing", "缺失"}


class Unlabelled(NamedTuple):
    """How many rows have no class, and where the first is."""

    rows: int = 0
    first: str = ""

    def merge(self, later: "Unlabelled") -> "Unlabelled":
        return Unlabelled(self.rows + later.rows, self.first or later.first)

    @property
    def notes(self) -> list[str]:
        note = _(
            "Left out: {rows} with no class. The first is {place}.",
            rows=plural(self.rows, "row"),
            place=self.first,
        )
        return [note] if self.rows else []


def usable(batch: Batch) -> tuple[Batch, Unlabelled]:
    """The rows with a class and some weight."""
    codes = batch.target.codes
    if codes.all():
        return checked_weights(batch), Unlabelled()
    rows = batch.take(np.flatnonzero(codes))
    return checked_weights(rows), Unlabelled(
        len(batch) - len(rows), batch.where(int(codes.argmin()))
    )


def relabelled(batch: Batch, classes: Sequence[Label]) -> Batch:
    """A label that differs from one of `classes` only in how it is written becomes that one."""
    if not classes or batch.labels is None:
        return batch
    labels = batch.labels.compact()
    found = ((label, matches(label, classes)) for label in labels.levels)
    names = [classes[own[0]] if len(own) == 1 else label for label, own in found]
    return replace(batch, labels=labels.renamed(names))


def label_notes(classes: Sequence[Label], schema: Schema) -> list[str]:
    """Refuse labels that are nearly alike, and note any that could mean 'missing'."""
    if not schema.exact_labels:
        refuse_near_duplicates(classes, " If they are different classes, add `exact_labels=True`.")
    decimals = (_DECIMAL.fullmatch(label_text(label)) is not None for label in classes)
    if len(classes) > _MANY_CLASSES and sum(decimals) > len(classes) / 2:
        return [
            _(
                "The target has {count:,} classes that look like measurements. If another "
                "column holds the classes, name it with `target=`.",
                count=len(classes),
            )
        ]
    return _same_value_notes(classes) + [
        _(
            "The label {label!r} is kept as a class. If it means 'missing', empty those cells.",
            label=label,
        )
        for label in classes
        if label_text(label).casefold() in _COULD_BE_MISSING
        or label_text(label) in (schema.missing or ())
    ]


def _same_value_notes(classes: Sequence[Label]) -> list[str]:
    """Note labels that two programs may have written for one value, such as '1' and '1.0'."""
    spellings = defaultdict(list)
    for label in classes:
        text = respelled(label_text(label))
        spellings[{"True": "1", "False": "0"}.get(text, text)].append(label)
    return [
        _(
            "The labels {labels} are different classes. If they are one, spell them alike.",
            labels=listing(twins),
        )
        for twins in spellings.values()
        if len(twins) > 1
    ]


def level_notes(sample: Batch, schema: Schema) -> list[str]:
    columns = {schema.used_names[j]: sample.coded(j) for j in schema.by_kind.get("categorical", ())}
    return [
        _(
            "In {name!r}, {levels} are different levels. If they are one, spell them alike.",
            name=name,
            levels=listing(twins),
        )
        for name, column in columns.items()
        if len(column.levels) <= _FEW_LEVELS
        for twins in near_duplicates(column.levels)[:1]
    ]
