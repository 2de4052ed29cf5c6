"""Growing one tree of the forest, in the format of `trees`."""

import heapq
from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from bayesrule.base.kernel import inner, kernel
from bayesrule.base.types import Array
from bayesrule.models.ensemble.discretizer import MOST_CODES

_ONE = np.uint64(1)
_DEEPEST = 40


@inner
def _draw(state: Array, below: int) -> Any:
    """A whole number from 0 up to `below`, from Knuth's 64-bit linear congruential generator."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return np.int64(((state[0] >> np.uint64(32)) * np.uint64(below)) >> np.uint64(32))


@kernel
def grow(
    codes: Array,
    ordered: Array,
    truth: Array,
    weights: Array,
    classes: int,
    rows: Array,
    candidates: int,
    leaves: int,
    state: Array,
) -> Array:
    """Nodes x 3, grown on `rows` of codes (variables x rows), the least pure leaf first.

    Each split is the best, by Gini's index, that `candidates` random variables offer.
    """
    nodes = np.zeros((2 * leaves, 3), np.int64)
    spans = np.zeros((2 * leaves, 3), np.int64)  # The rows of each node, and its depth.
    spans[0, 1], used = len(rows), 1
    variables = np.arange(len(codes))
    local, labels = np.full(classes, -1), np.empty(len(rows), np.uint16)
    totals, left, masses = np.empty(classes), np.empty(classes), np.empty(len(rows))
    table = np.zeros((MOST_CODES, classes))
    present, keys = np.empty(MOST_CODES, np.int64), np.empty(MOST_CODES)
    queue = [(-1.0, 0)]
    while queue and used + 2 <= len(nodes):
        node = heapq.heappop(queue)[1]
        own = rows[spans[node, 0] : spans[node, 1]]
        # Classes are numbered as they appear, so that a small node loops over few.
        local_classes = 0
        for k in range(len(own)):
            c = truth[own[k]]
            if local[c] < 0:
                local[c], totals[local_classes], local_classes = (
                    local_classes,
                    0.0,
                    local_classes + 1,
                )
            labels[k], masses[k] = local[c], weights[own[k]]
            totals[local[c]] += masses[k]
        for k in range(len(own)):
            local[truth[own[k]]] = -1
        best, best_variable, best_mask, tried = -1.0, 0, np.uint64(0), 0
        for k in range(min(len(variables), 8 * candidates + 64)):
            other = k + _draw(state, len(variables) - k)
            variables[k], variables[other] = variables[other], variables[k]
            column, seen = codes[variables[k]], np.uint64(0)
            for i in range(len(own)):
                code = column[own[i]]
                table[code, labels[i]] += masses[i]
                seen |= _ONE << np.uint64(code)
            count = 0
            while seen:
                present[count], count = trailing_zeros(seen), count + 1
                seen &= seen - _ONE
            if count > 1:
                lead = labels[_draw(state, len(own))]
                _order_codes(
                    table, present[:count], keys, local_classes, lead, ordered[variables[k]], state
                )
                score, cut, heavier = _best_cut(
                    table, present[:count], totals[:local_classes], left
                )
                if score > best * (1 + 1e-9):
                    best, best_variable = score, variables[k]
                    best_mask = split_mask(present[:count], cut, heavier, ordered[best_variable])
                tried += 1
            for i in range(count):
                for c in range(local_classes):
                    table[present[i], c] = 0
            if tried == candidates:
                break
        if best < 0:
            continue
        middle, column = 0, codes[best_variable]
        for k in range(len(own)):
            row = own[k]
            own[k], own[middle] = own[middle], row
            middle += not (best_mask >> np.uint64(column[row])) & _ONE
        nodes[node, 0], nodes[node, 1], nodes[node, 2] = best_variable, used, np.int64(best_mask)
        start, depth = spans[node, 0], spans[node, 2] + 1
        for first, last in ((start, start + middle), (start + middle, start + len(own))):
            spans[used, 0], spans[used, 1], spans[used, 2] = first, last, depth
            impurity = _impurity(rows[first:last], truth, weights, left)
            if depth < _DEEPEST and impurity > 1e-9:
                heapq.heappush(queue, (-np.float64(np.float32(impurity)), used))
            used += 1
    return nodes[:used]


@inner
def _impurity(rows: Array, truth: Array, weights: Array, totals: Array) -> float:
    for row in rows:
        totals[truth[row]] = 0
    whole = squares = 0.0
    for row in rows:
        squares += weights[row] * (2 * totals[truth[row]] + weights[row])
        totals[truth[row]] += weights[row]
        whole += weights[row]
    return whole - squares / whole


@inner
def _order_codes(
    table: Array,
    present: Array,
    keys: Array,
    local_classes: int,
    lead: int,
    ordered: bool,
    state: Array,
) -> None:
    """Order the codes for cutting: levels by their share of one class; 'missing' at an end."""
    if ordered:
        if present[0] == 0 and _draw(state, 2):
            for k in range(len(present)):
                present[k] = present[k + 1] if k + 1 < len(present) else 0
        return
    for k in range(len(present)):
        code, mass = present[k], 0.0
        for c in range(local_classes):
            mass += table[code, c]
        key = table[code, lead] / mass
        while k and keys[k - 1] > key + 1e-12:
            keys[k], present[k], k = keys[k - 1], present[k - 1], k - 1
        keys[k], present[k] = key, code


@inner
def _best_cut(table: Array, present: Array, totals: Array, left: Array) -> tuple[float, int, bool]:
    """The best Gini score, how many codes go left for it, and whether the right side is heavier."""
    whole = 0.0
    for c in range(len(totals)):
        left[c], whole = 0.0, whole + totals[c]
    best, cut, heavier = -1.0, 0, False
    for k in range(len(present) - 1):
        for c in range(len(totals)):
            left[c] += table[present[k], c]
        mass = near = far = 0.0
        for c in range(len(totals)):
            mass, near, far = mass + left[c], near + left[c] ** 2, far + (totals[c] - left[c]) ** 2
        score = near / mass + far / max(whole - mass, 1e-300)
        if score > best * (1 + 1e-9):
            best, cut, heavier = score, k + 1, 2 * mass < whole
    return best, cut, heavier


@inner
def split_mask(present: Array, cut: int, heavier: bool, ordered: bool) -> np.uint64:
    """The codes that go right. An absent one joins its neighbours, or the heavier side."""
    mask = ~np.uint64(0) if heavier else np.uint64(0)
    if ordered:
        last, first = present[cut - 1], present[cut] if present[cut] else 2 * MOST_CODES
        middle = (last + first + 1) // 2 if last else 1
        mask = (mask & _ONE) | (
            ~np.uint64(0) << np.uint64(middle) if middle < MOST_CODES else np.uint64(0)
        )
    for k in range(len(present)):
        bit = _ONE << np.uint64(present[k])
        mask = mask | bit if k >= cut else mask & ~bit
    return mask
