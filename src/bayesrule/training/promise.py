"""The held-out scores that a model keeps, made safe for a promise about that very model."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bayesrule.base.types import Array
from bayesrule.decision.bayes import log_total
from bayesrule.decision.held_out import HeldOut
from bayesrule.models.family import Classifier
from bayesrule.stats.summary import Labelled

_ENOUGH = 300


def _margins(log_likelihood: Array, truth: Array) -> Array:
    """How far each row's own class is ahead of the others together."""
    others, rows = log_likelihood.clip(-1e300), np.arange(len(truth))
    own, others[rows, truth] = others[rows, truth], -1e300
    margins: Array = own - log_total(others)
    return margins


@dataclass(frozen=True, eq=False)
class Scores:
    """left_out: gives the held rows' log-likelihoods, each learned without the row.

    earlier: the scores and the classifier of the model before an update.
    """

    held: Labelled
    left_out: Callable[[], Array]
    earlier: tuple[HeldOut, Classifier] | None = None

    def held_out(self, final: Classifier) -> HeldOut:
        """Each row keeps the worse of its left-out score and its score under the final model.

        With discrete columns many rows share one final score, while their left-out scores scatter
        around it. A threshold within that scatter would miss all of them at once.
        """
        truth, scores, own = self.held.truth, self.left_out(), final.log_likelihood(self.held.batch)
        margins = _margins(own, truth)
        scores = np.where((margins < _margins(scores, truth))[:, None], own, scores)
        if self.earlier:
            # Where new rows are few the old scores stay, lowered by what the update has changed.
            old, before = self.earlier
            drops = _margins(before.log_likelihood(self.held.batch), truth) - margins
            change = np.abs(drops[margins <= np.quantile(margins, 0.3)])  # Near a likely threshold.
            scarce = (np.bincount(truth, minlength=own.shape[1]) < _ENOUGH)[old.truth]
            lowered = old.log_likelihood[scarce]
            lowered[np.arange(len(lowered)), old.truth[scarce]] -= np.quantile(change, 0.9)
            scores, truth = np.vstack([scores, lowered]), np.append(truth, old.truth[scarce])
        return HeldOut.kept(scores, truth)
