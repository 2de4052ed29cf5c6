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
        return cls(np.unique(np.concatenate([_LADDER, *quantiles])), side // 4)

    @property
    def size(self) -> int:
        return len(self.edges) * self.steps

    def bins(self, scores: Array) -> Array:
        return _bins(np.ascontiguousarray(scores), self.edges, self.steps)


@kernel
def _bins(scores: Array, edges: Array, steps: int) -> Array:
    """A binary search of all the scores in step, so that none waits for a branch."""
    bins, count = np.zeros(len(scores), np.uint32), len(edges)
    while count > 1:
        half = np.uint32(count // 2)
        for i in range(len(scores)):
            bins[i] += half * np.uint32(edges[np.uint32(bins[i] + half)] <= scores[i])
        count -= count // 2
    scales = np.zeros(len(edges))
    for j in range(len(edges) - 1):
        scales[j] = steps / max(edges[j + 1] - edges[j], 1e-300)
    for i in range(len(scores)):
        step = min(max((scores[i] - edges[bins[i]]) * scales[bins[i]], 0.0), steps - 1.0)
        bins[i] = bins[i] * steps + np.uint32(step)
    return bins
