"""Dividing a joint normal or Student-t density among its columns, as a reader would.

The exact term of a column, given all the others, often opposes what the column says by itself: of
two measures of size, one serves to correct the other. So each column gets the evidence of its own
marginal density, divided by the number of columns that repeat it. What the columns say only
together is then shared, with one sign, among those whose joint term differs from that.
"""

import numpy as np

from bayesrule.base.types import Array
from bayesrule.base.value import ratio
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
        self.whitenings = symmetric_whitening(correlations)
        self.overlap = (correlations**2).mean(axis=0)

    def split(self, values: Array, total: Array) -> Array:
        """Rows x columns x classes that add up to `total`, rows x classes. NaN gets no evidence."""
        present = ~np.isnan(values)
        share = ratio(present, present @ self.overlap)
        alone, excess = np.empty((2, len(self.means), *values.shape))
        for c, mean in enumerate(self.means):
            own = c % len(self.deviations)
            scores, whiten = (values - mean) / self.deviations[own], self.whitenings[own]
            if not present.all():
                fill_gaps(scores, whiten @ whiten)
            log_deviations, parts = np.log(self.deviations[own]), (scores @ whiten) ** 2
            square = parts.sum(axis=1, keepdims=True)
            joint = parts * ratio(log_kernel(square, len(mean), self.freedom), square)
            alone[c] = share * (log_kernel(scores**2, 1, self.freedom) - log_deviations)
            excess[c] = joint - log_deviations - alone[c]
        alone -= alone.mean(axis=0)
        sizes = (np.ptp(excess, axis=0) + 1e-9) * present
        remainder = total.T - total.mean(axis=1) - alone.sum(axis=2)
        alone += ratio(sizes, sizes.sum(axis=1, keepdims=True)) * remainder[:, :, None]
        return alone.transpose(1, 2, 0)  # type: ignore[no-any-return]
