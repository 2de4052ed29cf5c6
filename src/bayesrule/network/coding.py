"""How a variable reads the raw cells of the table that it was learned from."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import numpy as np

from bayesrule.base.errors import InputError, plural
from bayesrule.base.types import Array
from bayesrule.base.value import Value
from bayesrule.data.formats import ColumnFormat

_PLAIN_NUMBERS = ColumnFormat(("number",))
_CUTS, _WRITTEN, _MISSING = "bin_cuts", "number_format", "missing_markers"


class Coding(Value, frozen=True):
    """cuts: of a binned variable. A number that equals a cut belongs to the bin above it.

    written: how its numbers were written, as with a unit or a decimal comma.
    missing: the markers of a missing cell that the user gave.
    """

    cuts: tuple[float, ...] | None = None
    written: ColumnFormat = _PLAIN_NUMBERS
    missing: tuple[str, ...] | None = None

    @classmethod
    def of(cls, cuts: Any, written: ColumnFormat | None, missing: tuple[str, ...] | None) -> Coding:
        if cuts is None:
            return cls(missing=missing)
        return cls(tuple(map(float, cuts)), written or _PLAIN_NUMBERS, missing)

    def bins(self, numbers: Array) -> Array:
        """The bin of each number, from 0, or -1 for NaN."""
        found = np.searchsorted(np.array(self.cuts, float), numbers, "right")
        return np.where(np.isnan(numbers), -1, found)

    def properties(self) -> dict[str, Sequence[str]]:
        """What differs from a plain variable, as the properties of a BIF file."""
        found: dict[str, Sequence[str]] = {}
        if self.cuts is not None:
            found[_CUTS] = [*map(repr, self.cuts)]
        if self.written != _PLAIN_NUMBERS:
            found[_WRITTEN] = [msgspec.json.encode(self.written).decode()]
        return found if self.missing is None else found | {_MISSING: self.missing}

    @classmethod
    def from_properties(cls, name: str, found: Mapping[str, tuple[str, ...]]) -> Coding:
        try:
            cuts = [float(cut) for cut in found[_CUTS] if cut] if _CUTS in found else None
            text = ",".join(found.get(_WRITTEN, ()))
            written = msgspec.json.decode(text, type=ColumnFormat) if text else None
            if written is None or written.types:
                return cls.of(cuts, written, found.get(_MISSING))
        except ValueError:
            pass
        raise InputError(f"The property {_CUTS} or {_WRITTEN} of {name!r} is damaged.")


def checked_coding(name: str, given: Any, states: int) -> Coding:
    """A coding, or a list of cuts, that suits a variable of so many states."""
    remedy = f"The bins of {name!r} need {plural(states - 1, 'cut')}, in rising order."
    try:
        coding = given if isinstance(given, Coding) else Coding.of(given, None, None)
    except (TypeError, ValueError):
        raise InputError(remedy) from None
    if (cuts := coding.cuts) is not None:
        rising = (np.diff([-np.inf, *cuts]) > 0).all()
        if len(cuts) != states - 1 or not rising:
            raise InputError(remedy)
    return coding
