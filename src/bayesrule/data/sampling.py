"""Which rows make the sample of a large table. Every kind of source asks here."""

from collections.abc import Sequence

import numpy as np

from bayesrule.base.chance import SAMPLING, uniform
from bayesrule.base.types import Array


def sample_rows(total: int, wanted: int) -> Array:
    """Return `wanted` rising positions below `total`: one from each of as many equal strata."""
    if total <= wanted:
        return np.arange(total)
    edges = np.arange(wanted + 1) * total // max(wanted, 1)
    rows: Array = edges[:-1] + (uniform(edges[:-1], SAMPLING) * np.diff(edges)).astype(int)
    return rows


def sample_ranges(ranges: Sequence[tuple[int, int]], wanted: int) -> Array:
    """Sample the row numbers of several (first, count) ranges, as if they were one table."""
    firsts, counts = np.array(ranges, np.int64).reshape(-1, 2).T
    rows, ends = sample_rows(int(counts.sum()), wanted), counts.cumsum()
    numbers: Array = rows + (firsts + counts - ends)[ends.searchsorted(rows, "right")]
    return numbers
