"""What a model keeps of how a column was written, and how another table is held to it."""

from typing import Literal, TypeAlias

from bayesrule.base.language import _
from bayesrule.base.spelling import respelled
from bayesrule.base.value import Value

ColumnType: TypeAlias = Literal["number", "date", "time", "boolean", "string"]
"""A `time` is a time of day or a duration."""

PLURALS = {"number": "numbers", "date": "dates", "time": "times or durations"}
ASSUMED_POINT = _("Unless `decimal=` says otherwise, 1.234 is a decimal")


class ColumnFormat(Value, frozen=True):
    """How one column of the training table was read.

    types: its type. Where that was not recorded, all the types that it may have had.
    missing: the markers among its strings, or None for the usual ones of each kind of source.
    levels: those that the model spells in its own way. With any, strings stay as written.
    """

    types: tuple[ColumnType, ...]
    decimal: str = ""
    date_order: str | None = None
    unit: str = ""
    missing: tuple[str, ...] | None = None
    levels: tuple[str, ...] = ()

    @property
    def description(self) -> str:
        if self.levels:
            return "levels as an earlier release spelled them"
        if self.unit:
            return f"numbers in {self.unit!r}"
        return PLURALS.get(self.types[0], self.types[0] + "s")

    @property
    def respells_numbers(self) -> bool:
        """Whether a level such as 1 may have another spelling in the model, such as True."""
        return bool(self.levels) or "boolean" in self.types

    def contradicts(self, other: "ColumnFormat") -> bool:
        """Whether equal cells of the two would mean different things."""
        ours, theirs = ({*own.types} - {"string"} for own in (self, other))
        units = {self.unit, other.unit} - {""}
        if bool(self.levels) != bool(other.levels) and len(self.types + other.types) == 2:
            return any(respelled(level) != level for level in self.levels + other.levels)
        return len(units) > 1 or bool(ours and theirs and ours.isdisjoint(theirs))


UNRECORDED = ColumnFormat(("number", "time"))
"""The format of a column that has none of its own, such as an array's."""
