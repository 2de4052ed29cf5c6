"""Dividing a joint normal or Student-t density among its columns, as a reader would.

The exact term of a column, given all the others, often opposes what the column says by itself: of
two measures of size, one serves to correct the other. So each column gets the evidence of its own
marginal density, divided by the number of columns that repeat it. What the columns say only
together is then shared, with one sign, among those whose joint term differs from that.
"""

import numpy as np

from bayesrule.base.kernel import kernel
from bayesrule.base.types import Array
from bayesrule.base.value import ratio
from bayesrule.stats.evidence import share_remainder
from bayesrule.stats.normal import fill_gaps, symmetric_whitening


def log_kernel(squares: Array, width: Array | int, freedom: float) -> Array:
    """ln density at squared Mahalanobis distances, without its constant. Infinity is normal."""
    if freedom == np.inf:
        return squares / -2
    logs: Array = np.log1p(squares / freedom) * (-(freedom + width) / 2)
    return logs


class NormalEvidence:
    """means: classes x columns. covariances: one for each class, or one for them all."""

    def __init__(self, means: Array, covariances: Array, freedom: float = np.inf) -> None:
        self.means, self.freedom = means, freedom
        self.deviations = np.sqrt(covariances.diagonal(axis1=1, axis2=2))
        correlations = covariances / (self.deviations[:, :, None] * self.deviations[:, None])
        self.log_deviations = np.log(self.deviations) + np.zeros(means.shape)
        self.whitenings = symmetric_whitening(correlations)
        self.overlap = (correlations**2).mean(axis=0)

    def split(self, values: Array, total: Array) -> Array:
        """Rows x columns x classes that add up to `total`, rows x classes. NaN gets no evidence."""
        present = ~np.isnan(values)
        scores = np.subtract(values, self.means[:, None], order="C") / self.deviations[:, None]
        for c in range(0 if present.all() else len(scores)):
            whiten = self.whitenings[c % len(self.whitenings)]
            fill_gaps(scores[c], whiten @ whiten)
        parts = np.square(scores @ self.whitenings)
        squares = parts.sum(axis=2)
        alone, excess = _alone_and_excess(
            log_kernel(np.square(scores, out=scores), 1, self.freedom),
            parts,
            ratio(log_kernel(squares, values.shape[1], self.freedom), squares),
            self.log_deviations,
            ratio(present, present @ self.overlap),
        )
        centred = total - total.mean(axis=1, keepdims=True)
        share_remainder(alone, excess, np.zeros(values.shape), present, centred)
        return alone


@kernel
def _alone_and_excess(
    marginals: Array, parts: Array, slopes: Array, log_deviations: Array, shares: Array
) -> tuple[Array, Array]:
    """Rows x columns x classes, from arrays that begin with the classes. `alone` is centred."""
    classes, rows, columns = parts.shape
    alone, excess = np.empty((rows, columns, classes)), np.empty((rows, columns, classes))
    for i in range(rows):
        for j in range(columns):
            mean = 0.0
            for c in range(classes):
                own = shares[i, j] * (marginals[c, i, j] - log_deviations[c, j])
                alone[i, j, c], mean = own, mean + own / classes
                excess[i, j, c] = parts[c, i, j] * slopes[c, i] - log_deviations[c, j] - own
            for c in range(classes):
                alone[i, j, c] -= mean
    return alone, excess
