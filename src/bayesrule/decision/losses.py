"""The loss of each action under each class: from costs, or from a table of one's own actions.

Any loss may be a multiple of a column, such as 'amount' or '-0.05*amount', and so differ by row.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from bayesrule.base.errors import InputError
from bayesrule.base.names import find, label_text, listing, matches, refuse_near_duplicates
from bayesrule.base.types import Array, Label
from bayesrule.decision.priors import amount
from bayesrule.decision.rule import REVIEW, RowCosts

_NUMERAL = re.compile(
    r"[-+−]?[\d.,eE/ +-]*\d[\d.,eE/ +-]*%?|[-+]?(nan|inf|infinity)|", re.IGNORECASE
)
_MULTIPLE = re.compile(r"([-+−]?[\d.][\d.eE/+-]*%?) *[*×] *(.+)|(.+?) *[*×] *([\d.][\d.eE/+-]*%?)")


class Term(NamedTuple):
    """A number, or that number times a column."""

    factor: float
    column: str | None = None


def term(value: Any, what: str, signed: bool = False) -> Term:
    """Only a `signed` term may be negative, as a gain is."""
    if not isinstance(value, str) or _NUMERAL.fullmatch(text := value.strip()):
        return Term(amount(value, what, signed=signed))
    if found := _MULTIPLE.fullmatch(text):
        factor, column = found[1] or found[4], found[2] or found[3]
    else:
        factor, column = "1", text
    sign, column = -1 if column[0] in "-−" else 1, column.lstrip("-− ")
    return Term(amount(sign * amount(factor, what, signed=True), what, signed=signed), column)


def columns_in(values: Iterable[Any]) -> tuple[str, ...]:
    """The columns that some losses name, in order."""
    terms = (term(value, "A cost", signed=True) for value in values if isinstance(value, str))
    return tuple(dict.fromkeys(own.column for own in terms if own.column is not None))


class Losses:
    """A matrix in the making: classes x actions, for the fixed part and for each of `columns`."""

    def __init__(self, classes: Sequence[Label], columns: tuple[str, ...]) -> None:
        self.classes, self.columns = classes, columns
        self.actions: tuple[Label, ...] = ()
        self.parts = np.zeros((1 + len(columns), len(classes), len(classes)))
        self.parts[0] = 1 - np.eye(len(classes))

    @property
    def fixed(self) -> Array:
        return self.parts[0]  # type: ignore[no-any-return]

    @property
    def row_costs(self) -> RowCosts | None:
        return RowCosts(self.columns, self.parts[1:]) if self.columns else None

    def _put(self, truth: int | slice, actions: Any, loss: Term) -> None:
        self.parts[:, truth, actions] = 0
        part = 0 if loss.column is None else 1 + self.columns.index(loss.column)
        self.parts[part, truth, actions] = loss.factor

    def set_costs(self, costs: Mapping[Any, Any]) -> None:
        """A cost for one decision overrides a cost for every wrong decision, in either order."""
        for key in sorted(costs, key=lambda key: None not in _cell(key, self.classes)):
            truth, decided = _cell(key, self.classes)
            wrong = np.arange(len(self.classes)) != truth
            self._put(
                truth,
                wrong if decided is None else decided,
                term(costs[key], f"The cost of {key!r}"),
            )

    def set_table(self, table: Mapping[Any, Mapping[Any, Any]]) -> None:
        """Actions that are the classes take their order. One named 'review' is the review."""
        refuse_near_duplicates(list(table))
        review = (
            []
            if matches(REVIEW, self.classes)
            else [[*table][k] for k in matches(REVIEW, [*table])]
        )
        own = [action for action in table if action not in review]
        if len(own) < 2:
            raise InputError(
                f"`loss=` needs two actions or more to choose from, not {listing(table)}."
            )
        places = [matches(label, own) for label in self.classes]
        if len(own) == len(places) and all(len(found) == 1 for found in places):
            own = [own[found[0]] for found in places]
        else:
            self.actions = tuple(own)
        own += review
        self.parts = np.zeros((*self.parts.shape[:2], len(own)))
        for position, action in enumerate(own):
            for truth, value in enumerate(self._by_class(action, table[action])):
                what = f"The loss of {label_text(action)!r} for {label_text(self.classes[truth])!r}"
                self._put(truth, position, term(value, what, signed=True))

    def _by_class(self, action: Label, losses: Mapping[Any, Any]) -> list[Any]:
        where = " in `loss=`, which gives each action a loss under each class"
        found = {
            find(label, self.classes, "class", where): value for label, value in losses.items()
        }
        if lacking := [c for k, c in enumerate(self.classes) if found.get(k) is None]:
            raise InputError(
                f"`loss=` gives {label_text(action)!r} no loss for {listing(lacking)}."
            )
        if len(found) < len(losses):
            raise InputError(f"`loss=` gives {label_text(action)!r} two losses for one class.")
        return [found[k] for k in range(len(self.classes))]

    def add_review(self, cost: Any) -> None:
        if isinstance(cost, str) and cost.strip().endswith(("%", "％")):
            raise InputError(
                f"`review=` is the cost of one review, and {cost} is a share. To send at most that "
                f'share of the rows to review, give `capacity="{cost.strip()}"`.'
            )
        if self.parts.shape[2] > len(self.actions or self.classes):
            raise InputError("`loss=` already has the action 'review'. Leave out `review=`.")
        if REVIEW in (self.actions or self.classes):
            raise InputError(f"A class is named {REVIEW!r}, as the review decision is. Rename it.")
        self.parts = np.pad(self.parts, [(0, 0), (0, 0), (0, 1)])
        self._put(slice(None), -1, term(cost, "The cost of review"))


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
