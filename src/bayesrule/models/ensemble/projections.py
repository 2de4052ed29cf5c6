"""Linear combinations of correlated numbers, binned so that trees can cut across the axes.

Where columns move together, the class often shows in how they differ, and a tree needs many cuts
to follow that. So trees also get the whitened columns, and the differences of correlated pairs.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np

from bayesrule.base.types import Array
from bayesrule.base.value import Value, ratio, require
from bayesrule.models.ensemble.discretizer import MOST_CODES, Discretizer, Encoded
from bayesrule.models.ensemble.student_t import standardize_trimmed
from bayesrule.stats.cuts import Binner
from bayesrule.stats.normal import symmetric_whitening

_LEAST_CORRELATION = 0.3
_ROWS = 8192


class Projections(Value, frozen=True):
    """variables, trimmed: the numbers that are combined, as in `StudentT`. A gap takes the median.

    matrix: variables x projections. cuts: those of each projection.
    """

    variables: Array
    trimmed: Array
    matrix: Array
    cuts: tuple[Array, ...]

    def check(self, discretizer: Discretizer) -> None:
        inside = (self.variables >= 0) & (self.variables < len(discretizer.numeric))
        require(inside.all() and self.trimmed.shape == (3, *inside.shape), "The projections")
        require((self.trimmed[0] < self.trimmed[2]).all(), "The projections")
        require(self.matrix.shape == (len(inside), len(self.cuts)), "The projections")
        require(all(c.ndim == 1 and len(c) + 2 <= MOST_CODES for c in self.cuts), "The cuts")

    @cached_property
    def _binner(self) -> Binner:
        return Binner(self.cuts)

    @cached_property
    def shares(self) -> Array:
        """Variables x projections: how much of each projection is made of each variable."""
        return ratio(self.matrix**2, (self.matrix**2).sum(axis=0))

    def codes(self, rows: Encoded) -> Array:
        values = standardize_trimmed(rows.numbers, self.variables, self.trimmed, 0.0)
        return self._binner.codes(values[:, :-1] @ self.matrix)

    def only(self, kept: Array) -> Projections:
        cuts = tuple(self.cuts[k] for k in kept)
        return Projections(self.variables, self.trimmed, self.matrix[:, kept], cuts)


def plan_projections(numbers: Array, variables: Array, trimmed: Array) -> Projections:
    """For some rows' `numbers`. Variables that are correlated with no other are left out."""
    some = np.ascontiguousarray(numbers[:: len(numbers) // _ROWS + 1])
    values = standardize_trimmed(some, variables, trimmed, 0.0)[:, :-1]
    centred = values - values.mean(axis=0)
    scale = ratio(np.ones(len(variables)), centred.std(axis=0))
    correlation = centred.T @ centred * np.outer(scale, scale) / len(centred)
    np.fill_diagonal(correlation, 1)
    kept = np.flatnonzero((np.abs(correlation) > _LEAST_CORRELATION).sum(axis=1) > 1)
    correlation, unit = correlation[np.ix_(kept, kept)], np.eye(len(kept))

    first, second = np.nonzero(np.triu(np.abs(correlation) > _LEAST_CORRELATION, 1))
    r = correlation[first, second]
    strongest = np.argsort(-np.abs(r).round(6), kind="stable")[: len(kept)]
    differences = (unit[:, first] - np.sign(r) * unit[:, second])[:, strongest]
    whitened = symmetric_whitening(correlation + 1e-6 * unit)
    matrix = (np.hstack([whitened, differences]) * scale[kept, None]).round(6)

    # A cut lies just above a value, so that rounding cannot move the rows that have that value.
    places = np.arange(1, MOST_CODES - 1) * len(values) // (MOST_CODES - 1)
    quantiles = np.sort((values[:, kept] @ matrix).T, axis=1)[:, places].round(6) + 6e-7
    return Projections(
        variables[kept], trimmed[:, kept].copy(), matrix, tuple(map(np.unique, quantiles))
    )
