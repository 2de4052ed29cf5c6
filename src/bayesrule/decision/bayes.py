"""Bayes' formula, ties and impossible rows.

Arrays are rows x classes. They are fastest in column order, which `by_class` gives.
"""

import numpy as np

from bayesrule.base.types import Array

TIE = 1e-12
"""Risks that differ by less than this share of their size are equal."""

_LOWEST = np.finfo(float).min


def by_class(rows: int, classes: int) -> Array:
    """Zeros, rows x classes, with each class contiguous, so that sums over classes vectorise."""
    return np.zeros((classes, rows)).T


def log(values: Array, out: Array | None = None) -> Array:
    """The natural logarithm, with ln 0 = -inf and no warning."""
    with np.errstate(divide="ignore"):
        logs: Array = np.log(values, out=out)
    return logs


def normalise(log_joint: Array) -> Array:
    """Turn ln p(x | c) P(c) into P(c | x), in place. A row that no class can produce is all 0."""
    joint = log_joint.T
    joint -= np.maximum.reduce(joint, initial=_LOWEST)
    np.exp(joint, out=joint)
    joint /= np.maximum(np.add.reduce(joint), 1.0)  # The largest term is 1, unless all are 0.
    return log_joint


def posterior(log_likelihood: Array, prior: Array) -> Array:
    """P(c | x) = p(x | c) P(c) / sum over c of the same."""
    return normalise(np.add(log_likelihood, log(prior), order="F"))


def log_total(logs: Array) -> Array:
    """ln of the sum of exp(logs) along each row."""
    top = logs.max(axis=1, initial=_LOWEST)
    total: Array = top + log(np.exp(logs - top[:, None]).sum(axis=1))
    return total


def least(risks: Array, ties_to_first: bool = False) -> tuple[Array, Array, Array]:
    """For each row: the column of least risk, that risk, and whether another column ties."""
    lowest = risks.min(axis=1)
    best = lowest + TIE * np.abs(lowest) >= risks.T
    count = risks.shape[1]
    order = np.arange(1, count + 1, dtype=np.int16)[:, None]
    last = (best * order).max(axis=0) - 1
    first = count - (best * order[::-1]).max(axis=0)
    return first if ties_to_first else last, lowest, first != last
