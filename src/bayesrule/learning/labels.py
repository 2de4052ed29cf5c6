"""Checks on the target column."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from bayesrule.base.errors import InputError, plural
from bayesrule.base.names import listing, spell
from bayesrule.base.types import Label
from bayesrule.table.batch import Batch
from bayesrule.table.source import checked_weights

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
    """Refuse labels that differ only in case or spacing, and note any that could mean 'missing'."""
    spellings = defaultdict(list)
    for label in classes:
        spellings[" ".join(spell(label).casefold().split())].append(label)
    clashes = [labels for labels in spellings.values() if len(labels) > 1]
    letters = len(clashes) > 2 and all(len(spell(labels[0])) == 1 for labels in clashes)
    if clashes and not (exact or letters):
        raise InputError(
            f"The labels {listing(clashes[0])} differ only in case or spacing. Spell them alike. "
            "If they are different classes, add --exact-labels, or exact_labels=True in br.fit."
        )
    return [
        f"The label {labels[0]!r} is kept as a class. If it means 'missing', empty those cells."
        for key, labels in spellings.items()
        if key in _COULD_BE_MISSING
    ]
