"""What a user chooses about a model, checked once."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal, TypeAlias, get_args

from bayesrule.base.errors import InputError
from bayesrule.base.names import find, label_text
from bayesrule.decision.priors import amount
from bayesrule.models.families.smoothing import Smoothing

ModelName: TypeAlias = Literal["auto", "naive", "tan", "aode", "lda", "qda", "neighbors"]
MODELS: tuple[ModelName, ...] = get_args(ModelName)
NEIGHBORS = 15


@dataclass(frozen=True)
class Settings:
    """m, p: those of the m-estimate. p is a number, a dict by level, or either of them by column.

    kinds: one kind for all columns, or a dict by column.
    k, radius: the neighbourhood of the `neighbors` model.
    exact_labels: keep apart classes that differ only in case or spacing.
    """

    model: ModelName = "auto"
    m: float | None = None
    p: Any = None
    kinds: str | Mapping[Any, str] | None = None
    k: int | None = None
    radius: float | None = None
    exact_labels: bool = False

    def __post_init__(self) -> None:
        if self.model not in MODELS:
            object.__setattr__(self, "model", MODELS[find(self.model, MODELS, "model")])
        if self.m is not None:
            amount(self.m, "m")
        if self.model == "auto" and self.p is not None:
            raise InputError("The auto model takes p from the data. To give it, choose naive.")
        if self.model != "neighbors" and (self.k, self.radius) != (None, None):
            raise InputError("k and radius apply to the neighbors model alone.")
        if self.k is not None and not (isinstance(self.k, Integral) and int(self.k) >= 1):
            raise InputError(f"k must be a whole number, 1 or more, not {self.k!r}.")
        radius = 1.0 if self.radius is None else self.radius
        if not (isinstance(radius, Real) and 0 < float(radius) < math.inf):
            raise InputError(f"The radius must be a number above 0, not {self.radius!r}.")

    def smoothing(self, column: str = "") -> Smoothing:
        m, p = None if self.m is None else amount(self.m, "m"), self.p
        if isinstance(p, Mapping):
            p = {label_text(key): value for key, value in p.items()}
            by_column = any(isinstance(value, Mapping) for value in p.values())
            p = p.get(column) if by_column else p
        if isinstance(p, Mapping):
            return Smoothing(m, {label_text(k): amount(v, f"p of {k!r}", 1) for k, v in p.items()})
        return Smoothing(m, None if p is None else amount(p, "p", 1))
