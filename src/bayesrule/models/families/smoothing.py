"""The m and p of the m-estimate, as the user gave them."""

from collections.abc import Sequence

import numpy as np

from bayesrule.base.errors import InputError
from bayesrule.base.names import listing
from bayesrule.base.types import Array
from bayesrule.base.value import Value


class Smoothing(Value, frozen=True):
    """m: the weight of the prior estimate p, in rows. p: one for all levels, or one by level.

    By default m is the number of levels and p is even, which is add-one smoothing.
    """

    m: float | None = None
    p: float | dict[str, float] | None = None

    def weight(self, levels: int) -> float:
        return levels if self.m is None else self.m

    def prior(self, levels: Sequence[str]) -> Array:
        """p for each level. Levels that are not named divide the rest evenly."""
        if not isinstance(self.p, dict):
            return np.full(len(levels), 1 / max(len(levels), 1) if self.p is None else self.p)
        prior = np.array([self.p.get(level, np.nan) for level in levels])
        unnamed, total = np.isnan(prior), np.nansum(prior)
        if total > 1 + 1e-6:
            raise InputError(f"p adds up to {total:g} over {listing(levels)}. The most is 1.")
        prior[unnamed] = max(1 - total, 0) / max(unnamed.sum(), 1)
        return prior
