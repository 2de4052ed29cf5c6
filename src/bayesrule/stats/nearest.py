"""The nearest points by comparing with all of them, for columns too many for a tree to prune."""

import numpy as np

from bayesrule.base.kernel import kernel
from bayesrule.base.threads import blocks
from bayesrule.base.types import Array

_POINTS, _PLACES, _RUN = 1024, 128, 128


class BruteForceSearch:
    """|p - x|^2 / 2 = |p|^2 / 2 - p.x plus a term of x alone, so one matrix product ranks them."""

    def __init__(self, points: Array) -> None:
        self._points = np.column_stack([-points, (points**2).sum(axis=1) / 2]).astype(np.float32)

    def nearest(self, places: Array, k: int) -> Array:
        """Places x k: the positions of the nearest points, the nearest first."""
        asked = np.column_stack([places, np.ones(len(places))]).astype(np.float32)
        ranks = np.full((len(places), k), np.inf, np.float32)
        found = np.zeros((len(places), k), int)
        for rows in blocks(len(places), _PLACES):
            for some in blocks(len(self._points), _POINTS):
                _keep_least(
                    asked[rows] @ self._points[some].T, some.start, ranks[rows], found[rows]
                )
        return found


@kernel
def _keep_least(candidates: Array, first: int, ranks: Array, found: Array) -> None:
    last = ranks.shape[1] - 1
    for i in range(len(candidates)):
        for start in range(0, candidates.shape[1], _RUN):
            run, worst, hits = candidates[i, start : start + _RUN], ranks[i, last], np.int32(0)
            for j in range(len(run)):  # Most runs hold nothing nearer, and this test vectorises.
                hits |= np.int32(run[j] < worst)
            for j in range(len(run) if hits else 0):
                if run[j] < ranks[i, last]:
                    at = last
                    while at and ranks[i, at - 1] > run[j]:
                        ranks[i, at], found[i, at], at = ranks[i, at - 1], found[i, at - 1], at - 1
                    ranks[i, at], found[i, at] = run[j], first + start + j
