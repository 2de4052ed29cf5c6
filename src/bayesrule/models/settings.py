"""What a user chooses about a model, checked once."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from bayesrule.base.errors import InputError
from bayesrule.base.names import find, label_text
from bayesrule.data.schema import Schema
from bayesrule.decision.priors import amount
from bayesrule.models.families.smoothing import Smoothing

DEFAULT_MODEL = "auto"
NEIGHBORS = 15


@dataclass(frozen=True)
class Settings:
    """The hyperparameters. `bayesrule.fit` describes each."""

    model: str = DEFAULT_MODEL
    m: float | None = None
    p: Any = None
    kinds: str | Mapping[Any, str] | None = None
    k: int | None = None
    radius: float | None = None
    exact_labels: bool = False
    bandwidth: float | str | Mapping[Any, float | str] | None = None

    def __post_init__(self) -> None:
        if self.m is not None:
            object.__setattr__(self, "m", amount(self.m, "`m=`"))
        if self.k is not None and not (isinstance(self.k, Integral) and int(self.k) >= 1):
            raise InputError(f"`k=` must be a whole number, 1 or more, not {self.k!r}.")
        radius = 1.0 if self.radius is None else self.radius
        if not (isinstance(radius, Real) and 0 < float(radius) < math.inf):
            raise InputError(f"`radius=` must be a number above 0, not {self.radius!r}.")

    def smoothing(self, schema: Schema, columns: Sequence[int]) -> tuple[Smoothing, ...]:
        """The m and p of each column."""
        if self.p is None:
            return (Smoothing(self.m),) * len(columns)
        return tuple(Smoothing(self.m, self._p_of(schema.used_names[j])) for j in columns)

    def bandwidths(self, schema: Schema) -> tuple[float | None, ...]:
        """The bandwidth of each column of the kind kernel, or nothing if none was given."""
        if (given := self.bandwidth) is None:
            return ()
        names = [schema.used_names[j] for j in schema.by_kind.get("kernel", ())]
        if not names:
            raise InputError(
                "`bandwidth=` is that of a Parzen window, and no column has one. "
                "Add `kinds='kernel'`."
            )
        widths: list[float | None] = [None] * len(names)
        by_name = given if isinstance(given, Mapping) else dict.fromkeys(names, given)
        for name, stated in by_name.items():
            if not 1e-150 < (width := amount(stated, "`bandwidth=`")) < 1e150:
                raise InputError(f"`bandwidth=` must be a number above 0, not {stated!r}.")
            widths[find(name, names, "column", " of the kind kernel")] = width
        return tuple(widths)

    def _p_of(self, column: str) -> float | dict[str, float] | None:
        p = self.p
        if isinstance(p, Mapping) and any(isinstance(value, Mapping) for value in p.values()):
            p = {label_text(name): value for name, value in p.items()}.get(column)
        if isinstance(p, Mapping):
            return {label_text(level): amount(v, f"p of {level!r}", 1) for level, v in p.items()}
        return None if p is None else amount(p, "`p=`", 1)
