"""A table of losses: a row for each action, which it names first, and a column for each class."""

from typing import Any

import numpy as np

from bayesrule.base.errors import InputError
from bayesrule.data.options import ReadOptions
from bayesrule.data.source import Form, Selection
from bayesrule.data.sources import open_source

_MOST_ACTIONS = 10_000


def read_losses(table: Any) -> dict[Any, dict[str, Any]]:
    """By action and class: a number, the text that names a column, or None for a blank."""
    source = open_source(
        table, ReadOptions(has_header=True, skip=0)
    )  # A row of words is an action too.
    names, contents = source.names[1:], source.contents()[1:]
    if not source.named or len(names) < 2:
        raise InputError(
            f"{source.name} needs a header that names the classes, as in 'action,ill,well', and "
            "then a row for each action."
        )
    forms: tuple[Form, ...] = tuple("number" if own == "number" else "string" for own in contents)
    selection = Selection(tuple(range(1, len(names) + 1)), forms, target=0)
    batch, whole = source.sample(selection, _MOST_ACTIONS)
    if not whole:
        raise InputError(f"{source.name} has over {_MOST_ACTIONS:,} rows. Is it a table of losses?")
    if batch.unreadable.columns:  # A column's name stands among numbers.
        as_text: tuple[Form, ...] = tuple(
            "string" if name in batch.unreadable.columns else form
            for name, form in zip(names, forms, strict=True)
        )
        batch = source.sample(Selection(selection.columns, as_text, target=0), _MOST_ACTIONS)[0]
    actions = batch.target.tolist()
    for row in np.flatnonzero([own is None or own in actions[:k] for k, own in enumerate(actions)])[
        :1
    ]:
        raise InputError(f"{batch.where(row)} needs the name of an action that no other row has.")
    return {
        action: {name: batch.value(row, j) for j, name in enumerate(names)}
        for row, action in enumerate(actions)
    }
