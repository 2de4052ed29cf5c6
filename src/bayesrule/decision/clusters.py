"""How many independent rows some weighted or dependent rows are worth, for estimating a share."""

import numpy as np

from bayesrule.base.types import Array


def effective_rows(hits: Array, weights: Array, most: float) -> float:
    """The n at which a binomial share varies as this one does, from each cluster's two totals.

    This is Korn and Graubard's effective sample size, with the cluster-robust variance. It is
    at least the clusters' own number by Kish's formula, which is right if each acts as one row.
    """
    hits, weights = hits[weights > 0], weights[weights > 0]
    total, clusters = weights.sum(), len(weights)
    least, share = total**2 / (weights @ weights), hits.sum() / total
    if clusters < 2 or not 0 < share < 1:
        return float(least)
    variance = ((hits - share * weights) ** 2).sum() / total**2 * clusters / (clusters - 1)
    # Few clusters give a rough variance, so Student's quantile stands in for the normal one.
    widening = (1 + 1.21 / (clusters - 1) + 1.9 / (clusters - 1) ** 2) ** 2
    found = share * (1 - share) / max(variance * widening, 1e-300)
    return float(np.clip(found, least, max(most, least)))
