"""Making the columns' evidence add up, without turning any of it round needlessly."""

import numpy as np

from bayesrule.base.kernel import kernel
from bayesrule.base.types import Array


def share_remainder(
    evidence: Array, terms: Array, sizes: Array, counted: Array, total: Array
) -> None:
    """Add to `evidence`, rows x columns x classes, what it lacks of `total`, rows x classes.

    Each `counted` cell takes a share, by its `sizes` plus the range of its `terms` by class.
    """
    _share(evidence, terms, sizes, counted, np.ascontiguousarray(total))


@kernel
def _share(evidence: Array, terms: Array, sizes: Array, counted: Array, total: Array) -> None:
    _, columns, classes = evidence.shape
    shares = np.empty(columns)
    for i in range(len(evidence)):
        whole = 0.0
        for j in range(columns):
            low = high = terms[i, j, 0]
            for c in range(1, classes):
                low, high = min(low, terms[i, j, c]), max(high, terms[i, j, c])
            shares[j] = sizes[i, j] + high - low + 1e-9 if counted[i, j] else 0.0
            whole += shares[j]
        for c in range(classes if whole else 0):
            remainder = total[i, c]
            for j in range(columns):
                remainder -= evidence[i, j, c]
            for j in range(columns):
                evidence[i, j, c] += shares[j] / whole * remainder
