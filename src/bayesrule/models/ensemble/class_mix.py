"""The prior of an updated model.

Rows that were picked by their class say what the class looks like, but not how common it is. So
the rows of updates count toward the prior only when, taken together, they are mixed like the old.
"""

import numpy as np

from bayesrule.base.names import label_text
from bayesrule.base.types import Array
from bayesrule.stats.summary import Summary

_DRIFT = 1.5
"""The factor by which a class's share may change, beyond sampling error, in a fair sample."""
_NEGLIGIBLE = 1.1
_LEAST_ROWS = 30


def alike(shares: Array, others: Array) -> bool:
    """Whether two mixes of classes overlap by three quarters, and have the same common classes."""
    lacking = ((shares == 0) & (others > 0.5 / len(others))).any() or np.count_nonzero(shares) < 2
    return bool(np.minimum(shares, others).sum() >= 0.75 and not lacking)


def _by_class(prior_weight: dict[str, float], summary: Summary) -> Array:
    return np.array([prior_weight.get(label_text(label), 0.0) for label in summary.classes])


def training_prior(prior_weight: dict[str, float], summary: Summary) -> Array:
    """The class shares of the rows in `prior_weight`, or of all rows if those are much the same."""
    if not prior_weight:
        return summary.shares
    weight = _by_class(prior_weight, summary)
    # A class that came later has its share of all the rows, up to an even one.
    later = np.minimum(summary.shares, 1 / len(weight)) * (weight == 0)
    prior: Array = later + (1 - later.sum()) * weight / weight.sum()
    close = np.allclose(summary.shares, prior, rtol=_NEGLIGIBLE - 1, atol=0)
    return summary.shares if close else prior


def updated_prior_weight(
    prior_weight: dict[str, float], previous: Summary | None, summary: Summary, unit: float
) -> dict[str, float]:
    """Nothing, if all the rows now count toward the prior."""
    if previous is None or len(previous.classes) == 1:
        return {}
    labels, weights = map(label_text, previous.classes), previous.class_weight.tolist()
    prior_weight = prior_weight or dict(zip(labels, weights, strict=True))
    counted = _by_class(prior_weight, summary) / unit
    pending = (summary.class_weight / unit - counted).clip(0)
    if pending.sum() < _LEAST_ROWS:
        return prior_weight
    old, new, pooled = counted / counted.sum(), pending / pending.sum(), summary.shares
    noise = 3 * np.sqrt(pooled * (1 - pooled) * (1 / counted.sum() + 1 / pending.sum()))
    fair = (new <= _DRIFT * old + noise) & (old <= _DRIFT * new + noise)
    # A new class that arrives among the others is as common as it seems.
    arrived = (counted == 0).any() and alike(
        new * (counted > 0) / max(new[counted > 0].sum(), 1e-9), old
    )
    return {} if fair.all() or arrived else prior_weight
