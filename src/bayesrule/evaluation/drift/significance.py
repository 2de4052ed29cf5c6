"""The one test of monitoring, that two shares differ, and how the tests share their 5%."""

import numpy as np

from bayesrule.base.types import Array
from bayesrule.base.value import ratio

LEVEL = 0.05
COLUMNS_PART, OUTPUT_PART = 0.8, 0.2 / 3
"""Bonferroni's split of LEVEL: the columns, and each of posteriors, classes and performance."""


def p_above(
    share: Array | float, rows: Array | float, other: Array | float, other_rows: Array | float
) -> Array:
    """The one-sided p-value that `share` of `rows` exceeds the `other`.

    It is the signed root of the G statistic with Yates's correction, which is close to Fisher's
    exact test however rare the event, and takes effective rows that are not whole.
    """
    from scipy.special import ndtr, rel_entr

    hits, other_hits = np.multiply(share, rows) - 0.5, np.multiply(other, other_rows) + 0.5
    ours, theirs = ratio(hits, np.asarray(rows)), ratio(other_hits, np.asarray(other_rows))
    pooled = ratio(hits + other_hits, np.add(rows, other_rows))
    with np.errstate(invalid="ignore"):
        half_g = sum(
            n * (rel_entr(own, pooled) + rel_entr(1 - own, 1 - pooled))
            for own, n in ((ours, rows), (theirs, other_rows))
        )
        return np.where((ours > theirs) & (theirs > 0), ndtr(-np.sqrt(2 * np.abs(half_g))), 1)


def p_outside(
    share: Array, rows: Array | float, low: Array, high: Array, reference_rows: Array | float
) -> Array:
    """The two-sided p-value against a reference whose share lies from `low` to `high`."""
    above = p_above(share, rows, high, reference_rows)
    below = p_above(low, reference_rows, share, rows)
    p_values: Array = (2 * np.minimum(above, below)).clip(max=1)
    return p_values


def holm(p_values: Array) -> Array:
    """Holm's step-down adjustment, not capped at 1."""
    order, adjusted = p_values.argsort(), np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return adjusted


def detectable(rows: float, reference_rows: float, tests: int) -> float:
    """About the least change in a share near one half that is found in four runs of five."""
    from scipy.special import ndtri

    spread = 1 / max(rows, 1e-9) + 1 / max(reference_rows, 1e-9)
    deviations = ndtri(0.8) - ndtri(LEVEL * COLUMNS_PART / 2 / tests)
    return min(float(deviations * np.sqrt(spread) / 2 + spread / 2), 1)
