"""The bins in which scores are counted: one for each score, or else a bounded number."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bayesrule.base.kernel import kernel
from bayesrule.base.types import Array

_LADDER = np.concatenate([-(2.0 ** np.arange(1, 11)), 2.0 ** np.arange(1, 7)])
"""Edges for the log odds that lie beyond those of a sample."""


@dataclass(frozen=True, eq=False)
class Grid:
    """A coarse bin starts at each of the rising `edges`, and has `steps` fine bins of one width."""

    edges: Array
    steps: int

    @classmethod
    def exact(cls, scores: Array) -> Grid:
        return cls(np.unique(scores), 1)

    @classmethod
    def spanning(cls, scores: Array, positive: Array, side: int) -> Grid:
        """About `side` coarse bins, at the quantiles of the positive rows and of the others."""
        kinds = (np.sort(own) for own in (scores[positive], scores[~positive]) if len(own))
        quantiles = [own[np.linspace(0, len(own) - 1, side // 2).astype(int)] for own in kinds]
        return cls(np.unique(np.concatenate([_LADDER, *quantiles])), side)

    @property
    def size(self) -> int:
        return len(self.edges) * self.steps

    def bins(self, scores: Array) -> Array:
        return _bins(np.ascontiguousarray(scores), self.edges, self.steps)


@kernel
def _bins(scores: Array, edges: Array, steps: int) -> Array:
    bins, scales = np.empty(len(scores), np.int64), np.zeros(len(edges))
    for j in range(len(edges) - 1):
        scales[j] = steps / max(edges[j + 1] - edges[j], 1e-300)
    for i in range(len(scores)):
        low, count = np.uint64(0), np.uint64(len(edges))
        while count > 1:
            half = count >> np.uint64(1)
            low += half * np.uint64(edges[low + half] <= scores[i])
            count -= half
        step = min(max((scores[i] - edges[low]) * scales[low], 0.0), steps - 1.0)
        bins[i] = np.int64(low) * steps + np.int64(step)
    return bins
