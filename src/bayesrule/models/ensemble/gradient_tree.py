"""Growing one regression tree on gradients, by histograms, in the format of `trees`.

A row's gradient and Hessian are rounded to integers and packed in one word, the gradient in the
upper half (Shi, Ke, Chen, Zheng and Liu, 2022). One addition then serves both, sums are exact in
any order, and a node's histogram is its parent's less its sibling's.
"""

from typing import NamedTuple

import numpy as np

from bayesrule.base.kernel import inner, kernel
from bayesrule.base.types import Array
from bayesrule.models.ensemble.discretizer import MOST_CODES
from bayesrule.models.ensemble.tree_growing import split_mask

_LOWER_HALF = 0xFFFFFFFF


class Penalties(NamedTuple):
    """All are in the units of the packed integers.

    ridge: added to a leaf's Hessian. least_hessian: of a leaf.
    level_ridge: added to a level's Hessian when the levels are put in order.
    level_cost: the gain that chance gives for each level past the second, since levels are sorted.
    """

    ridge: float
    least_hessian: float
    level_ridge: float
    level_cost: float


@kernel
def grow_on_gradients(
    codes: Array, sizes: Array, ordered: Array, packed: Array, leaves: int, penalties: Penalties
) -> Array:
    """Nodes x 3, from codes that are rows x variables. The leaf that gains most is split first."""
    nodes, gains = np.zeros((2 * leaves, 3), np.int64), np.zeros(2 * leaves)
    spans = np.zeros((2 * leaves, 3), np.int64)  # The rows of each node, and its histogram.
    histograms = np.empty((leaves, len(sizes), MOST_CODES), np.int64)
    rows, spare = np.arange(len(codes)).astype(np.uint32), np.empty(len(codes), np.uint32)
    present, work = np.empty(MOST_CODES, np.int64), np.empty((3, MOST_CODES), np.float32)
    spans[0, 1], used = len(rows), 1
    _count(codes, packed, rows, histograms[0])
    for leaf in range(1, leaves):
        for node in range(max(used - 2, 0), used):
            own = histograms[spans[node, 2]]
            gains[node] = _best_split(own, sizes, ordered, penalties, present, work, nodes[node])
        node = int(gains[:used].argmax())
        if gains[node] <= 0:
            break
        start, stop, parent = spans[node]
        middle = start + _partition(codes, nodes[node], rows[start:stop], spare)
        gains[node], nodes[node, 1] = 0, used
        spans[used, 0], spans[used, 1], spans[used, 2] = start, middle, parent
        spans[used + 1, 0], spans[used + 1, 1], spans[used + 1, 2] = middle, stop, parent
        smaller = spans[used + (stop - middle < middle - start)]
        smaller[2], used = leaf, used + 2
        _count(codes, packed, rows[smaller[0] : smaller[1]], histograms[leaf])
        for v in range(len(sizes)):
            for code in range(sizes[v]):
                histograms[parent, v, code] -= histograms[leaf, v, code]
    for node in range(used):
        if not nodes[node, 1]:
            nodes[node] = 0
    return nodes[:used]


@inner
def _count(codes: Array, packed: Array, rows: Array, histogram: Array) -> None:
    flat = histogram.reshape(-1)
    flat[:] = 0
    for row in rows:
        own, value = codes[row], packed[row]
        for v in range(len(own)):
            flat[np.uint64(v * MOST_CODES) + own[v]] += value


@inner
def _partition(codes: Array, node: Array, rows: Array, spare: Array) -> int:
    """Put the rows of the first child first, in their order, and return how many they are."""
    variable, mask, one = np.uint64(node[0]), np.uint64(node[2]), np.uint64(1)
    first = second = np.uint64(0)
    for k in range(len(rows)):
        rows[first] = spare[second] = row = rows[k]
        side = mask >> np.uint64(codes[row, variable]) & one
        first, second = first + (one - side), second + side
    for k in range(second):
        rows[first + k] = spare[k]
    return np.int64(first)  # type: ignore[return-value]


@inner
def _best_split(
    histogram: Array,
    sizes: Array,
    ordered: Array,
    penalties: Penalties,
    present: Array,
    work: Array,
    node: Array,
) -> float:
    """Write the best variable and mask into `node`, and return the gain."""
    total, best = histogram[0].sum(), 0.0
    if total & _LOWER_HALF < 2 * penalties.least_hessian:
        return best
    for v in range(len(sizes)):
        cells, count = histogram[v], 0
        for code in range(sizes[v]):
            present[np.uint64(count)] = code
            count += cells[code] != 0
        if count < 2:
            continue
        own, cost = present[:count], 0.0
        if not ordered[v]:
            _sort_levels(cells, own, total, penalties.level_ridge, work[0])
            cost = penalties.level_cost * (count - 2)
        for turn in range(1 + (ordered[v] and cells[0] != 0)):
            if turn:  # 'Missing' is tried at either end.
                for k in range(count):
                    own[k] = own[k + 1] if k + 1 < count else 0
            gain, cut, heavier = _best_cut(cells, own, total, penalties, work, best + cost)
            if cut:
                best, node[0] = gain - cost, v
                node[2] = np.int64(split_mask(own, cut, heavier, ordered[v]))
    return best


@inner
def _sort_levels(cells: Array, present: Array, total: int, ridge: float, keys: Array) -> None:
    """By each level's Newton step, shrunk toward the node's. Insertion suits so few."""
    step = (total >> 32) / (total & _LOWER_HALF)
    for k in range(len(present)):
        code = present[k]
        hessian = cells[code] & _LOWER_HALF
        key = np.float32(((cells[code] >> 32) - step * hessian) / (hessian + ridge))
        while k and keys[k - 1] > key:
            keys[k], present[k], k = keys[k - 1], present[k - 1], k - 1
        keys[k], present[k] = key, code


@inner
def _best_cut(
    cells: Array, present: Array, total: int, penalties: Penalties, work: Array, best: float
) -> tuple[float, int, bool]:
    """The gain, how many codes go left (0 unless it beats `best`), and if the right is heavier."""
    gradients, hessians, scores, cuts = work[0], work[1], work[2], len(present) - 1
    ridge, least = np.float32(penalties.ridge), np.float32(penalties.least_hessian)
    gradient, hessian = np.float32(total >> 32), np.float32(total & _LOWER_HALF)
    left = 0
    for k in range(cuts):
        left += cells[np.uint64(present[k])]
        gradients[k], hessians[k] = left >> 32, left & _LOWER_HALF
    unsplit = gradient * gradient / (hessian + ridge)
    bar, beaten, cut = np.float32(best + unsplit), False, 0
    for k in range(cuts):
        g, h = gradients[k], hessians[k]
        score = g * g / (h + ridge) + (gradient - g) * (gradient - g) / (hessian - h + ridge)
        scores[k] = score if (h >= least) & (hessian - h >= least) else np.float32(0)
        beaten |= scores[k] > bar
    for k in range(cuts if beaten else 0):
        if scores[k] > bar:
            bar, cut = scores[k], k + 1
    return float(bar - unsplit), cut, 2 * hessians[max(cut - 1, 0)] < hessian
