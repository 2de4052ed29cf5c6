"""Estimating the class shares of unlabelled rows, if only those shares have moved."""

from typing import NamedTuple

import numpy as np

from bayesrule.base.errors import InputError
from bayesrule.base.types import Array
from bayesrule.base.value import ratio
from bayesrule.decision.bayes import posterior
from bayesrule.decision.held_out import HeldOut

_Z = 1.96
_VAGUE = 0.3
"""The margin of error at which an estimate counts as much as the training prior."""
_SPAN = 2.0
_MISFIT = 0.1
"""The total variation distance past which rows are no mix of the classes, unless they are few."""


class PriorEstimate(NamedTuple):
    """The shares, and a 95% interval for each."""

    shares: Array
    low: Array
    high: Array


def not_a_mix(cause: str) -> InputError:
    return InputError(
        "The prior cannot be estimated, because these rows are not a mix of the training classes: "
        f"{cause}. State it with `prior=`, or update the model with labelled rows like these."
    )


def estimate_prior(log_likelihood: Array, start: Array, held_out: HeldOut | None) -> PriorEstimate:
    """The mixture's maximum-likelihood shares. A vague estimate is pulled toward `start`.

    With held-out scores, the likelihood is that of the soft confusion matrix that they give. The
    estimate then needs no calibration, and its interval counts the error of that matrix too.
    """
    log_likelihood, even = log_likelihood[log_likelihood.max(axis=1) > -np.inf], np.ones(len(start))
    likelihood = posterior(log_likelihood, even)
    rows, start = len(likelihood), start if start.all() else (start + 1 / len(start)) / 2
    if not rows:
        return PriorEstimate(start, 0 * start, 0 * start + 1)
    counts, held = np.ones(rows), None
    if held_out and np.bincount(held_out.truth, minlength=len(start)).min() > 1:
        # Faint scores are sharpened, so that they too spread over the cells.
        gain = max(_SPAN / max(np.ptp(held_out.log_likelihood, axis=1).mean(), 1e-3), 1)
        held = _soft_cells(posterior(gain * held_out.log_likelihood, even))
        counts = _soft_cells(posterior(gain * log_likelihood, even)).sum(axis=0)
        member = np.eye(len(start))[held_out.truth]
        likelihood = (held.T @ member + 1e-3) / (member.sum(axis=0) + 1e-3 * len(counts))
    free = _em(likelihood, counts, 0.5 * start)
    scores = likelihood / (likelihood @ free)[:, None]
    if held_out and held is not None:
        sizes = _independent_rows(held_out, len(start))
        _require_fit(counts / rows, likelihood @ free, 1 / rows + free**2 @ (1 / sizes))
        own, information = held @ scores, likelihood.T @ scores
        means = member.T @ own / member.sum(axis=0)[:, None]
        weights = member @ (free / member.sum(axis=0))
        spread = (weights * own.T) @ own / rows - np.outer(free @ means, free @ means) / rows
        own -= means[held_out.truth]
        spread += (weights * (free / sizes)[held_out.truth] * own.T) @ own
    else:
        information = scores.T @ scores / rows
        spread = (information - np.outer(scores.mean(axis=0), scores.mean(axis=0))) / rows
    # The sandwich variance. The last term of the margin is what n labelled rows would leave open.
    inverse = np.linalg.inv(information + 1e-9 * np.eye(len(start)))
    margin = _Z * np.sqrt(np.abs((inverse @ spread @ inverse).diagonal())) + _Z**2 / (rows + _Z**2)
    # An estimate is also vague if its margin is larger than the share, and never rules a class out.
    vagueness = np.maximum(margin.max() / _VAGUE, margin / np.maximum(free, start))
    shares = np.maximum(start + (free - start) / (1 + vagueness**4), np.minimum(start, margin / 4))
    shares /= shares.sum()
    low, high = np.minimum(free - margin, shares), np.maximum(free + margin, shares)
    return PriorEstimate(shares, low.clip(0), high.clip(max=1))


def _em(likelihood: Array, counts: Array, pseudo_counts: Array) -> Array:
    """The EM iteration of Saerens, Latinne and Decaestecker, under a Dirichlet prior."""
    shares = pseudo_counts / pseudo_counts.sum()
    for _ in range(5000):
        previous, expected = shares, shares * (ratio(counts, likelihood @ shares) @ likelihood)
        shares = (expected + pseudo_counts) / (counts.sum() + pseudo_counts.sum())
        if np.abs(shares - previous).max() < 1e-9:
            break
    return np.asarray(shares)


def _soft_cells(p: Array) -> Array:
    """Each row's shares in cells by class and confidence. Sharp cells would split tied scores."""
    return np.hstack([p * (1 - p) ** 3, 3 * p**2 * (1 - p) ** 2, 3 * p**3 * (1 - p), p**4])


def _independent_rows(held_out: HeldOut, classes: int) -> Array:
    truth = held_out.truth
    if held_out.groups is not None:
        truth = np.unique(held_out.groups * classes + truth) % classes
    return np.bincount(truth, minlength=classes)


def _require_fit(seen: Array, expected: Array, variance: float) -> None:
    distance = np.abs(seen - expected).sum() / 2
    if distance > _MISFIT + np.sqrt(variance * expected).sum() / 2:
        raise not_a_mix(f"under the best mix, {distance:.0%} of them would have other scores")
