"""Updates whose rows were picked by their class.

Such rows say what a class looks like, but not how common it is, nor how far the stack can be
believed. Their counts are learned at once. The rest waits until, taken together, the rows of the
updates are mixed like the old ones.
"""

from __future__ import annotations

import numpy as np

from bayesrule.base.names import label_text
from bayesrule.base.types import Array
from bayesrule.base.value import Value, ratio, require
from bayesrule.decision.bayes import posterior
from bayesrule.stats.summary import Summary

_DRIFT = 1.5
"""The factor by which a class's share may change, beyond sampling error, in a fair sample."""
_NEGLIGIBLE = 0.1
_LEAST_ROWS = 30
_RIDGE, _MOST_CHANGE = 5.0, 0.25


def alike(shares: Array, others: Array) -> bool:
    """Whether two mixes of classes overlap by three quarters, and have the same common classes."""
    lacking = ((shares < 1e-7) & (others > 0.5 / len(others))).any() or (shares > 1e-7).sum() < 2
    return bool(np.minimum(shares, others).sum() >= 0.75 and not lacking)


class Waiting(Value, frozen=True):
    """What is kept, by label, while the mix of classes is not fair.

    prior_weight: the weight of the rows that set the prior.
    derivatives: the slope and curvature of the new rows' log loss, in a factor on all the scores.
    """

    prior_weight: dict[str, float]
    derivatives: dict[str, tuple[float, float]]

    def __post_init__(self) -> None:
        require(min(self.prior_weight.values(), default=0) > 0, "The prior's weights")

    @classmethod
    def since(cls, summary: Summary) -> Waiting:
        labels = map(label_text, summary.classes)
        return cls(dict(zip(labels, summary.class_weight.tolist(), strict=True)), {})

    def _counted(self, summary: Summary) -> Array:
        return np.array([self.prior_weight.get(label_text(c), 0.0) for c in summary.classes])

    def prior(self, summary: Summary) -> Array:
        """The old class shares, or those of all the rows if they are much the same."""
        counted = self._counted(summary)
        # A class that came later has its share of all the rows, up to an even one.
        later = np.minimum(summary.shares, 1 / len(counted)) * (counted == 0)
        prior: Array = later + (1 - later.sum()) * counted / counted.sum()
        return summary.shares if np.allclose(summary.shares, prior, _NEGLIGIBLE, 0) else prior

    def is_over(self, summary: Summary, unit: float) -> bool:
        """Whether the rows that came since are a fair sample. One of them weighs `unit`."""
        counted = self._counted(summary) / unit
        since = (summary.class_weight / unit - counted).clip(0)
        if since.sum() < _LEAST_ROWS:
            return False
        old, new, pooled = counted / counted.sum(), since / since.sum(), summary.shares
        if not counted.all():  # A new class that arrives among the others is as common as it seems.
            return alike(ratio(new * (counted > 0), new[counted > 0].sum()), old)
        noise = 3 * np.sqrt(pooled * (1 - pooled) * (1 / counted.sum() + 1 / since.sum()))
        return bool(((new <= _DRIFT * old + noise) & (old <= _DRIFT * new + noise)).all())

    def tested(self, summary: Summary, scores: Array, truth: Array, weights: Array) -> Waiting:
        """With the derivatives of some rows' held-out `scores`, classes x rows, added."""
        probabilities = posterior(scores.T, self.prior(summary)).T
        mean = (probabilities * scores).sum(axis=0)
        slope = mean - scores[truth, np.arange(len(truth))]
        curvature = (probabilities * (scores - mean) ** 2).sum(axis=0)
        sums = (np.bincount(truth, weights * own, len(scores)) for own in (slope, curvature))
        derivatives = {}
        for label, new in zip(
            map(label_text, summary.classes), zip(*sums, strict=True), strict=True
        ):
            first, second = np.add(self.derivatives.get(label, (0, 0)), new).tolist()
            derivatives[label] = first, second
        return Waiting(self.prior_weight, derivatives)

    def factor(self) -> float:
        """Temperature scaling on the rows that waited, by one Newton step."""
        slope, curvature = np.reshape(list(self.derivatives.values()), (-1, 2)).sum(axis=0)
        return 1 - float(np.clip(slope / (curvature + _RIDGE), -_MOST_CHANGE, _MOST_CHANGE))
