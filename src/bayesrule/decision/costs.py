"""Minimum error, costs and review, as one loss matrix."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bayesrule.base.errors import InputError
from bayesrule.base.names import find, label_text, matches
from bayesrule.base.types import Array, Label
from bayesrule.decision.priors import amount

REVIEW = "review"


def loss_matrix(
    classes: Sequence[Label], costs: Mapping[Any, Any] | None = None, review: Any = None
) -> Array:
    """The cost of each action (columns: the classes, then any review) for each truth (rows)."""
    if not isinstance(costs, Mapping | None):
        raise InputError("Give costs by label, as in {'a': 20} or {('a', 'b'): 20}.")
    loss = 1 - np.eye(len(classes))
    entries = [(*_cell(key, classes), key, cost) for key, cost in (costs or {}).items()]
    # A cost for one decision overrides a cost for every wrong decision, in either order.
    for truth, decided, key, cost in sorted(entries, key=lambda entry: entry[1] is not None):
        wrong = np.arange(len(classes)) != truth
        loss[truth, wrong if decided is None else decided] = amount(cost, f"The cost of {key!r}")
    if review is None:
        return loss
    if REVIEW in classes:
        raise InputError(f"A class is named {REVIEW!r}, as the review decision is. Rename it.")
    return np.column_stack([loss, np.full(len(classes), amount(review, "The cost of review"))])


def _cell(key: Any, classes: Sequence[Label]) -> tuple[int, int | None]:
    """The truth and the decision that a key names: `a`, `(a, b)` or 'a:b'."""
    where = " to give a cost to"
    if isinstance(key, tuple):
        if len(key) != 2:
            raise InputError(f"A cost is keyed by a class or by (truth, decision), not {key!r}.")
        return find(key[0], classes, "class", where), find(key[1], classes, "class", where)
    text = label_text(key)
    splits = [(text[:i], text[i + 1 :]) for i, mark in enumerate(text) if mark in ":："]
    if matches(key, classes) or not splits:
        return find(key, classes, "class", where), None
    known = [pair for pair in splits if all(matches(part, classes) for part in pair)]
    if len(known) > 1:
        raise InputError(f"The cost of {text!r} could mean {known[0]} or {known[1]}.")
    return _cell((known or splits)[0], classes)
