"""The held-out scores that a model keeps, made safe for a promise about that very model."""

from collections.abc import Callable

import numpy as np

from bayesrule.base.types import Array
from bayesrule.decision.bayes import log_total
from bayesrule.decision.held_out import HeldOut
from bayesrule.models.family import Classifier
from bayesrule.models.fitted import FittedModel
from bayesrule.stats.summary import Labelled

_ENOUGH = 300


def _margins(log_likelihood: Array, truth: Array) -> Array:
    """How far each row's own class is ahead of the others together."""
    others, rows = log_likelihood.clip(-1e300), np.arange(len(truth))
    own, others[rows, truth] = others[rows, truth], -1e300
    margins: Array = own - log_total(others)
    return margins


def conservative_scores(
    held: Labelled, held_out: Callable[[], Array], old: FittedModel | None, final: Classifier
) -> HeldOut:
    """Each row keeps the worse of its held-out score and its score under the final model.

    With discrete columns many rows share one final score, while their held-out scores scatter
    around it. A threshold within that scatter would miss all of them at once.
    """
    truth, scores, own = held.truth, held_out(), final.log_likelihood(held.batch)
    margins = _margins(own, truth)
    scores = np.where((margins < _margins(scores, truth))[:, None], own, scores)
    groups = None if held.batch.groups is None else _numbered(held.batch.groups, len(truth))
    if not (old and old.classes == held.labels and (earlier := old.held_out)):
        return HeldOut(scores, truth, groups).trimmed()
    # Where new rows are few the old scores stay, with an allowance for what the update changed.
    drops = _margins(old.log_likelihood(held.batch), truth) - margins
    change = np.abs(drops[margins <= np.quantile(margins, 0.3)])  # Near a likely threshold.
    scarce = (np.bincount(truth, minlength=own.shape[1]) < _ENOUGH)[earlier.truth]
    before = np.zeros(len(scarce)) if earlier.allowance is None else earlier.allowance
    allowance = (before[scarce] + min(np.quantile(change, 0.9), 1e6)).round(4)
    if groups is not None or earlier.groups is not None:
        kept = _numbered(earlier.groups, len(scarce))[scarce] + len(truth)
        groups = np.append(_numbered(groups, len(truth)), kept)
    scores = np.vstack([scores, earlier.log_likelihood[scarce]])
    allowance = np.append(np.zeros(len(truth)), allowance)
    return HeldOut(scores, np.append(truth, earlier.truth[scarce]), groups, allowance).trimmed()


def _numbered(groups: Array | None, rows: int) -> Array:
    return np.arange(rows) if groups is None else np.unique(groups, return_inverse=True)[1]
