"""Class shares where a decision is made: as a user states them."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from bayesrule.base.errors import InputError
from bayesrule.base.names import find, label_text
from bayesrule.base.types import Array, Label

_ROUNDING = 1e-6


def amount(value: Any, what: str, most: float = math.inf, signed: bool = False) -> float:
    """A finite number up to `most`, and 0 or more unless `signed`. Text may say 2% or 1/50."""
    value = value.replace("−", "-").replace("％", "%") if isinstance(value, str) else value
    try:
        if isinstance(value, str) and value.strip().endswith("%"):
            number = float(Fraction(repr(float(value.strip()[:-1]))) / 100)
        elif isinstance(value, str) and "/" in value:
            above, below = value.split("/")
            number = float(above) / float(below)
        else:
            number = float(value)
    except (TypeError, ValueError, ArithmeticError):
        raise InputError(f"{what} must be a number such as 0.02, 2% or 1/50: {value!r}.") from None
    if not (math.isfinite(number) and (signed or number >= 0) and number <= most):
        finite = "a finite number" if signed else "a finite number, 0 or more"
        allowed = f"from 0 to {most:g}" if math.isfinite(most) else finite
        raise InputError(f"{what} must be {allowed}, not {value}.")
    return number


def stated_prior(
    stated: Mapping[Any, Any], classes: Sequence[Label], shares: Array | None = None
) -> Array:
    """The prior in the order of `classes`. Unnamed classes divide the rest as `shares` does."""
    if not isinstance(stated, Mapping):
        raise InputError("Give the prior by label, as in `prior={'a': 0.9, 'b': 0.1}`.")
    prior = np.full(len(classes), np.nan)
    for label, value in stated.items():
        position = find(label, classes, "class", " to give a prior to")
        if not np.isnan(prior[position]):
            raise InputError(f"The prior of {label_text(label)!r} is given twice.")
        prior[position] = amount(value, f"The prior of {label_text(label)!r}", most=1)
    unnamed, total = np.isnan(prior), np.nansum(prior)
    if total > 1 + _ROUNDING or (total < 1 - _ROUNDING and not unnamed.any()):
        raise InputError(f"The priors add up to {total:.7g}, and must add up to 1.")
    if unnamed.any():
        rest = np.ones(len(classes)) if shares is None or not shares[unnamed].any() else shares
        prior[unnamed] = max(1 - total, 0) * rest[unnamed] / rest[unnamed].sum()
    normalised: Array = prior / prior.sum()
    return normalised
