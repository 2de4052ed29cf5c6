"""Cutting a numeric column into bins.

A boundary k lies between the ordered values k - 1 and k. A cut is the number that stands for it.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bayesrule.base.kernel import inner, kernel
from bayesrule.base.types import Array
from bayesrule.stats.cells import offsets_of

CUT_POSITION = 0.4990234567
"""Where a cut lies between two values. Half way, rounding would choose the bin of new values."""

_MOST_MDL_CUTS = 40


def cuts_at(values: Array, boundaries: Array, position: float = CUT_POSITION) -> Array:
    below, above = values[boundaries - 1], values[boundaries]
    cuts: Array = np.maximum(below * (1 - position) + above * position, np.nextafter(below, np.inf))
    return cuts


class Bins(NamedTuple):
    """counts: bins x classes."""

    cuts: Array
    counts: Array


def mdl_bins(values: Array, counts: Array, least: int = 1, position: float = CUT_POSITION) -> Bins:
    """The MDL bins of ordered values x classes, with quantiles too if they are under `least`."""
    boundaries = mdl_boundaries(counts)
    if len(boundaries) + 1 < least:
        boundaries = np.union1d(boundaries, even_boundaries(counts.sum(axis=1), least))
    summed = [part.sum(axis=0) for part in np.split(counts, boundaries)]
    return Bins(cuts_at(values, boundaries, position), np.array(summed))


@kernel
def even_boundaries(weights: Array, bins: int) -> Array:
    """At most `bins` bins of about equal weight. A heavy value gets a bin to itself."""
    if len(weights) <= bins:
        return np.arange(1, len(weights))
    boundaries, found = np.empty(bins, np.int64), 0
    left, filled = weights.sum(), 0.0
    for k in range(len(weights)):
        if filled > 0 and found < bins - 1 and filled + weights[k] / 2 > left / (bins - found):
            boundaries[found] = k
            found, left, filled = found + 1, left - filled, 0.0
        filled += weights[k]
    return boundaries[:found]


@kernel
def mdl_boundaries(counts: Array) -> Array:
    """Fayyad and Irani's rule on values x classes: split while the gain pays its cost."""
    running = np.zeros((len(counts) + 1, counts.shape[1]))
    for k in range(len(counts)):
        for c in range(counts.shape[1]):
            running[k + 1, c] = running[k, c] + counts[k, c]
    chosen = np.zeros(len(counts) + 1, np.bool_)
    pending = [(0, len(counts))]
    while pending:
        start, stop = pending.pop()
        n, bits, present = _entropy(running, start, stop)
        best, least = 0, bits
        for k in range(start + 1, stop):
            split = _entropy(running, start, k)[1] + _entropy(running, k, stop)[1]
            if split < least - 1e-9 * bits:
                best, least = k, split
        if best == 0 or n <= 1:
            continue
        cost = math.log2(n - 1) + present * math.log2(3) + math.log2(1 - 2 / 3.0**present)
        cost -= present * bits / n
        for a, b in ((start, best), (best, stop)):
            part, part_bits, part_present = _entropy(running, a, b)
            cost += part_present * part_bits / part
        if bits - least > cost:
            chosen[best] = True
            pending.append((start, best))
            pending.append((best, stop))
    return np.nonzero(chosen)[0]


@inner
def _entropy(running: Array, start: int, stop: int) -> tuple[float, float, int]:
    """The weight of some values, the bits that their classes take, and how many classes occur."""
    total, bits, present = 0.0, 0.0, 0
    for c in range(running.shape[1]):
        n = running[stop, c] - running[start, c]
        if n > 0:
            total, bits, present = total + n, bits - n * math.log2(n), present + 1
    return total, bits + total * math.log2(total) if present > 1 else 0.0, present


@kernel
def fine_counts(
    column: Array, order: Array, truth: Array, weights: Array, classes: int, finest: int
) -> tuple[Array, Array, Array, tuple[float, float, float]]:
    """The distinct values, boundaries among them, the counts between those, and the trimmed range.

    The first row of the counts is for missing cells. The range is (low, median, high).
    """
    distinct = np.empty(len(order))
    mass = np.zeros(len(order))
    rank = np.empty(len(order), np.int64)
    found = present = 0
    for i in order:
        rank[i] = -1
        if column[i] == column[i]:
            if found == 0 or column[i] != distinct[found - 1]:
                distinct[found], found = min(max(column[i], -1e300), 1e300), found + 1
            rank[i], mass[found - 1], present = found - 1, mass[found - 1] + weights[i], present + 1
    boundaries = even_boundaries(mass[:found], finest)
    counts, bin = np.zeros((len(boundaries) + 2, classes)), 0
    for i in order:
        bin += bin < len(boundaries) and rank[i] >= boundaries[bin]
        counts[bin + 1 if rank[i] >= 0 else 0, truth[i]] += weights[i]
    trimmed, tail = (0.0, 0.0, 0.0), min(2 + present // 1000, present // 20)
    if present:
        low, high = rank[order[tail]], rank[order[present - 1 - tail]]
        trimmed = distinct[low], distinct[rank[order[present // 2]]], distinct[high]
    return distinct[:found], boundaries, counts, trimmed


@kernel
def nested_bins(counts: Array, quantiles: int, most: int) -> tuple[Array, Array, Array]:
    """From `fine_counts`: the boundaries to keep, each code's quantile bin, and those bins' counts.

    The MDL cuts are kept, so that a tree can split at a sharp threshold. Quantiles fill the rest
    of `most` codes.
    """
    mass = np.zeros(len(counts) - 1)
    for k in range(len(mass)):
        mass[k] = counts[k + 1].sum()
    mdl, few = mdl_boundaries(counts[1:]), even_boundaries(mass, quantiles)
    keep, opens = np.zeros(len(mass), np.bool_), np.zeros(len(mass), np.bool_)
    for k in range(min(len(mdl), _MOST_MDL_CUTS)):
        keep[mdl[k * len(mdl) // min(len(mdl), _MOST_MDL_CUTS)]] = True
    for k in few:
        keep[k] = opens[k] = True
    taken = 0 if len(mass) < most else min(len(mdl), _MOST_MDL_CUTS) + len(few)
    for k in even_boundaries(mass, most - 1 - taken):
        keep[k] = True
    kept = np.nonzero(keep)[0]
    coarse = np.ones(len(kept) + 2, np.int32)
    coarse[0] = 0
    for k in range(len(kept)):
        coarse[k + 2] = coarse[k + 1] + opens[kept[k]]
    summed, bin = np.zeros((len(few) + 2, counts.shape[1])), 0
    for k in range(len(counts)):
        bin += k == 1 or (k > 1 and opens[k - 1])
        for c in range(counts.shape[1]):
            summed[bin, c] += counts[k, c]
    return kept, coarse, summed


def bin_names(cuts: Array) -> tuple[str, ...]:
    """Each bin in words, with as many digits as tell the cuts apart."""
    digits = next((d for d in range(4, 17) if len({f"{c:.{d}g}" for c in cuts}) == len(cuts)), 17)
    return interval_names([f"{cut:.{digits}g}" for cut in cuts])


def interval_names(ends: Sequence[str]) -> tuple[str, ...]:
    if not ends:
        return ("any value",)
    return (f"below {ends[0]}", *(f"{a} to {b}" for a, b in pairwise(ends)), f"{ends[-1]} or more")


class Binner:
    """Codes numeric columns by their cuts: 0 for missing, then the bins from 1."""

    def __init__(self, cuts: Sequence[Array]) -> None:
        self.cuts = cuts
        # Padded to one short of a power of two, so that the search needs no test of its bounds.
        sizes = [2 ** len(column).bit_length() - 1 for column in cuts]
        self._starts = offsets_of(sizes)
        self._cuts = np.full(self._starts[-1], np.nan)
        for start, column in zip(self._starts.tolist(), cuts, strict=False):
            self._cuts[start : start + len(column)] = column

    def codes(self, values: Array) -> Array:
        """Rows x columns, int32."""
        return _bin(np.asarray(values, float), self._cuts, self._starts)


@kernel
def _bin(values: Array, cuts: Array, starts: Array) -> Array:
    """Binary searches for a tile of rows in step, so that none waits for another."""
    codes = np.empty(values.shape, np.int32)
    tile, found = np.empty(128), np.empty(128, np.int64)
    for top in range(0, len(values), 128):
        rows = min(128, len(values) - top)
        for j in range(values.shape[1]):
            for i in range(rows):
                tile[i], found[i] = values[top + i, j], starts[j]
            step = (starts[j + 1] - starts[j] + 1) // 2
            while step:
                for i in range(rows):
                    found[i] += step * (tile[i] >= cuts[np.uint64(found[i] + step - 1)])
                step //= 2
            for i in range(rows):
                codes[top + i, j] = found[i] - starts[j] + 1 if tile[i] == tile[i] else 0
    return codes
