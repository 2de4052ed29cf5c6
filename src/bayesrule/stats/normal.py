"""The multivariate normal: a usable covariance from few rows, distances, and missing cells."""

import numpy as np

from bayesrule.base.kernel import inner, kernel, summing_kernel
from bayesrule.base.threads import blocks
from bayesrule.base.types import Array


def shrink_covariance(
    covariance: Array, variance: Array, rows: float, ample_rows: float, least_eigenvalue: float
) -> Array:
    """A positive definite covariance with the diagonal `variance`, whatever the units.

    Correlations shrink by the share of them that is noise (Schäfer and Strimmer, 2005), less and
    less up to `ample_rows` for each column.
    """
    width, scale = len(variance), np.sqrt(np.outer(variance, variance))
    apart = 1 - np.eye(width)
    correlation = (covariance / scale).clip(-1, 1) * apart
    noise = ((1 - correlation**2) ** 2 * apart).sum() / max(rows, 1)
    share = max(noise / max((correlation**2).sum(), 1e-300), 1 / max(rows, 1))
    need = max(1 - rows / (ample_rows * width), 0)
    correlation = correlation * (1 - min(share, 1) * need) + np.eye(width)
    eigenvalues, axes = np.linalg.eigh(correlation)
    # Estimates from different rows can contradict each other, which makes an eigenvalue negative.
    floor = max(least_eigenvalue, -eigenvalues.min(initial=0))
    usable: Array = (axes * np.maximum(eigenvalues, floor)) @ axes.T * scale
    return usable


def fill_gaps(distance: Array, precision: Array) -> Array:
    """Give each NaN in rows x columns its expected value, in place.

    The quadratic form of a filled row is then that of its present cells alone. Returns what each
    row must add to ln det(covariance) for the same to hold of it.
    """
    gaps = np.isnan(distance)
    counts, correction = gaps.sum(axis=1), np.zeros(len(distance))
    distance[gaps] = 0
    for count in np.unique(counts[counts > 0]).tolist():
        alike = np.flatnonzero(counts == count)
        for rows in (alike[part] for part in blocks(len(alike), 2**20 // count**2 + 64)):
            at = np.nonzero(gaps[rows])[1].reshape(-1, count)
            pull = np.take_along_axis(distance[rows] @ precision, at, axis=1)
            own = at[:1] if (at == at[0]).all() else at  # Whole columns that are blank share one.
            among = precision[own[:, :, None], own[:, None, :]]
            solved = np.linalg.solve(among, pull.T[None] if len(own) == 1 else pull[:, :, None])
            distance[rows[:, None], at] = -solved.swapaxes(1, 2).reshape(-1, count)
            correction[rows] = np.linalg.slogdet(among)[1]
    return correction


@inner
def _standard(value: float, centre: float, scale: float, reach: float) -> float:
    z = (value - centre) * scale
    return -reach if z < -reach else reach if z > reach else z


@kernel
def standardize(values: Array, centre: Array, scale: Array, reach: float) -> Array:
    """(values - centre) * scale within +-reach, then a column of ones. NaN stays NaN."""
    scores = np.ones((len(values), len(centre) + 1))
    for i in range(len(values)):
        for j in range(len(centre)):
            scores[i, j] = _standard(values[i, j], centre[j], scale[j], reach)
    return scores


@summing_kernel
def linear_scores(values: Array, centre: Array, scale: Array, reach: float, form: Array) -> Array:
    """form @ standardize(...).T, in one pass over the values."""
    row, scores = np.empty(len(centre)), np.empty((len(form), len(values)))
    for i in range(len(values)):
        for j in range(len(row)):
            row[j] = _standard(values[i, j], centre[j], scale[j], reach)
        for c in range(len(form)):
            total = form[c, len(row)]
            for j in range(len(row)):
                total += form[c, j] * row[j]
            scores[c, i] = total
    return scores


def whitening(means: Array, covariances: Array) -> Array:
    """For each class, the matrix that takes a `standardize`d row to independent unit distances."""
    inverse = np.linalg.inv(np.linalg.cholesky(covariances))
    return np.concatenate([inverse, -inverse @ means[:, :, None]], axis=2)


def symmetric_whitening(correlation: Array) -> Array:
    """The whitening that stays closest to the columns (Kessy, Lewin and Strimmer's ZCA-cor)."""
    eigenvalues, axes = np.linalg.eigh(correlation)
    root: Array = axes / np.sqrt(eigenvalues.clip(1e-12))[..., None, :] @ axes.swapaxes(-1, -2)
    return root


def squared_distances(scores: Array, whiten: Array) -> Array:
    """The squared Mahalanobis distance of each row from each class: classes x rows."""
    classes, width, _ = whiten.shape
    stacked = whiten.reshape(classes * width, width + 1)
    squares = np.zeros((classes, len(scores)), scores.dtype)
    for rows in blocks(len(scores), max(2**16 // (len(stacked) + 1), 64)):
        _add_squares(stacked @ scores[rows].T, squares, rows.start)
    return squares


@kernel
def _add_squares(white: Array, squares: Array, start: int) -> None:
    width = len(white) // len(squares)
    for k in range(len(white)):
        total = squares[k // width, start:]
        for i in range(white.shape[1]):
            total[i] += white[k, i] * white[k, i]
