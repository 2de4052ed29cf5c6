"""Which rows make the sample of a large table. Every kind of source asks here."""

from collections.abc import Sequence

import numpy as np

from bayesrule.base.chance import SAMPLING, uniform
from bayesrule.base.types import Array

_RUN_ROWS = 32
_LEAST_RUNS = 200


def sample_rows(total: int, wanted: int) -> Array:
    """Return `wanted` rising positions below `total`, as short runs of neighbouring rows.

    This is stratified cluster sampling: each of many equal strata gives one run, at a random
    offset. Runs show whether neighbours are alike, and random offsets meet rows that occur twice.
    """
    if total <= wanted or not wanted:
        return np.arange(min(total, wanted))
    runs = min(wanted, max(_LEAST_RUNS, wanted // _RUN_ROWS))
    # How many rows are taken, and how many are left out, before each stratum.
    taken, left = (np.arange(runs + 1) * rows // runs for rows in (wanted, total - wanted))
    offsets = (uniform(np.arange(runs), SAMPLING) * (np.diff(left) + 1)).astype(int)
    rows: Array = np.arange(wanted) + np.repeat(left[:-1] + offsets, np.diff(taken))
    return rows


def sample_ranges(ranges: Sequence[tuple[int, int]], wanted: int) -> Array:
    """Sample the row numbers of several (first, count) ranges, as if they were one table."""
    firsts, counts = np.array(ranges, np.int64).reshape(-1, 2).T
    rows, ends = sample_rows(int(counts.sum()), wanted), counts.cumsum()
    numbers: Array = rows + (firsts + counts - ends)[ends.searchsorted(rows, "right")]
    return numbers
