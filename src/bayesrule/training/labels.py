"""Checks on the target column, and on how labels and levels are spelled."""

import re
from collections.abc import Sequence

import numpy as np

from bayesrule.base.errors import plural
from bayesrule.base.names import label_text, listing, near_twins, refuse_twins
from bayesrule.base.types import Label
from bayesrule.data.batch import Batch
from bayesrule.data.schema import Schema
from bayesrule.data.source import checked_weights

_FEW_LEVELS = 200
_MANY_CLASSES = 20
_DECIMAL = re.compile(r"-?\d*[.,]\d+")
_COULD_BE_MISSING = {"na", "n/a", "nan", "none", "null", "?", "-", "#n/a", "missing", "缺失"}


def usable(batch: Batch) -> tuple[Batch, tuple[int, str]]:
    """The rows with a class and some weight; how many have no class, and where the first is."""
    codes = batch.target.codes
    if codes.all():
        return checked_weights(batch), (0, "")
    rows = np.flatnonzero(codes)
    return checked_weights(batch.take(rows)), (
        len(batch) - len(rows),
        batch.where(int(codes.argmin())),
    )


def unlabelled_notes(count: int, place: str) -> list[str]:
    return [f"Left out: {plural(count, 'row')} with no class. The first is {place}."] * (count > 0)


def label_notes(classes: Sequence[Label], exact: bool) -> list[str]:
    """Refuse labels that are nearly alike, and note any that could mean 'missing'."""
    if not exact:
        remedy = (
            " If they are different classes, add --exact-labels (in br.fit, exact_labels=True)."
        )
        refuse_twins(classes, remedy)
    if (
        len(classes) > _MANY_CLASSES
        and sum(map(bool, map(_DECIMAL.fullmatch, map(label_text, classes)))) > len(classes) / 2
    ):
        return [
            f"The target has {len(classes):,} classes that look like measurements. "
            "If another column holds the classes, name it with --target."
        ]
    return [
        f"The label {label!r} is kept as a class. If it means 'missing', empty those cells."
        for label in classes
        if label_text(label).casefold() in _COULD_BE_MISSING
    ]


def level_notes(sample: Batch, schema: Schema) -> list[str]:
    columns = {schema.used_names[j]: sample.coded(j) for j in schema.by_kind.get("categorical", ())}
    return [
        f"In {name!r}, {listing(twins)} are different levels. If they are one, spell them alike."
        for name, column in columns.items()
        if len(column.levels) <= _FEW_LEVELS
        for twins in near_twins(column.levels)[:1]
    ]
