"""Searching the orders of the variables, each of which takes its parents from those before it.

This is best order score search (Andrews and others, 2023): move each variable to its best place,
and choose parents by growing and then shrinking a set. To leave a local optimum, an arc is turned
round and the search goes on from there. A set of parents is a bit mask of candidates.
"""

from typing import Any, NamedTuple

import numpy as np

from bayesrule.base.kernel import inner, kernel
from bayesrule.base.types import Array
from bayesrule.network.structure.scores import Columns, family_scores

MOST_CANDIDATES = 62
GAIN = 1e-5
"""A smaller rise in the score is rounding."""

_FAMILIES = 1000
"""Once so many families have been scored for each variable, the search only climbs."""

_NONE: Any = np.int64(0)  # The empty mask.


class Space(NamedTuple):
    """What the search may choose from, and what it has scored so far."""

    columns: Columns
    candidates: Array  # Variables x MOST_CANDIDATES, filled up with -1.
    bits: Array  # Child x parent: the parent's bit, or 0 if it is no candidate.
    required: Array  # By variable: a mask.
    most_parents: int
    scores: Any  # By (variable, parents).
    choices: Any  # By (variable, the candidates before it): the score and the parents.


@kernel
def new_caches() -> tuple[Any, Any]:
    """The `scores` and `choices` of a `Space`. Their one entry gives them a type."""
    return {(np.int64(-1), np.int64(0)): 0.0}, {(np.int64(-1), np.int64(0)): (0.0, np.int64(0))}


@inner
def _members(space: Space, child: int, mask: int) -> Array:
    found, count = np.empty(MOST_CANDIDATES, np.int64), 0
    for k in range(MOST_CANDIDATES):
        if mask >> k & 1:
            found[count] = space.candidates[child, k]
            count += 1
    return found[:count]


@inner
def _score(space: Space, child: int, parents: int, extras: int) -> float:
    """The score of `parents`. Their scores with each one of `extras` are put in the cache too."""
    lacking, count = np.empty(MOST_CANDIDATES + 1, np.int64), 0
    if (child, parents) not in space.scores:
        lacking[0], count = -1, 1
    for extra in _members(space, child, extras):
        if (child, parents | space.bits[child, extra]) not in space.scores:
            lacking[count] = extra
            count += 1
    if count:
        found = family_scores(
            space.columns, child, _members(space, child, parents), lacking[:count]
        )
        for k in range(count):
            bit = space.bits[child, lacking[k]] if lacking[k] >= 0 else 0
            space.scores[child, parents | bit] = found[k]
    return float(space.scores[child, parents])


@inner
def _choose(space: Space, child: int, allowed: int) -> tuple[float, int]:
    """Add the best of the `allowed` parents while the score rises, and then drop the worst."""
    if (child, allowed) not in space.choices:
        parents = space.required[child]
        best = _score(space, child, parents, _NONE)
        for growing in (True, False):
            while not growing or len(_members(space, child, parents)) < space.most_parents:
                start = parents
                options = allowed & ~start if growing else start & ~space.required[child]
                _score(space, child, start, options if growing else _NONE)
                for other in _members(space, child, options):
                    trial = start ^ space.bits[child, other]
                    score = _score(space, child, trial, _NONE)
                    if score > best + GAIN:
                        best, parents = score, trial
                if parents == start:
                    break
        space.choices[child, allowed] = best, parents
    choice: tuple[float, int] = space.choices[child, allowed]
    return choice


@inner
def _settle(space: Space, order: Array, allowed: Array, parents: Array, unsure: Array) -> float:
    """Set `allowed` and `parents` for an order, and return its score.

    A variable whose parents change becomes `unsure` of its place, and so do those parents.
    """
    placed, total = np.zeros(len(order), np.bool_), 0.0
    for child in order:
        allowed[child] = 0
        for k in range(MOST_CANDIDATES):
            if space.candidates[child, k] < 0:
                break
            allowed[child] |= np.int64(placed[space.candidates[child, k]]) << k
        score, chosen = _choose(space, child, allowed[child])
        if chosen != parents[child]:
            unsure[child] = True
            for parent in _members(space, child, chosen | parents[child]):
                unsure[parent] = True
        parents[child], placed[child] = chosen, True
        total += score
    return total


@inner
def _relocate(space: Space, order: Array, allowed: Array, variable: int) -> bool:
    """Move a variable to the place of the highest score, and return whether it has moved."""
    before, others, passed = _NONE, 0.0, 0
    best, place = _choose(space, variable, before)[0], 0
    now, old = best, 0
    for other in order:
        if other == variable:
            now, old = others + _choose(space, variable, before)[0], passed
            continue
        own, theirs = space.bits[variable, other], space.bits[other, variable]
        if theirs & space.required[other]:
            break
        passed += 1
        if own or theirs:
            before |= own
            others += _choose(space, other, allowed[other] & ~theirs)[0]
            others -= _choose(space, other, allowed[other] | theirs)[0]
            score = others + _choose(space, variable, before)[0]
            if score > best + GAIN or own & space.required[variable]:
                best, place = score, passed
    if best <= now + GAIN:
        return False
    step = 1 if place > old else -1
    for position in range(old, place, step):
        order[position] = order[position + step]
    order[place] = variable
    return True


@inner
def _turn(space: Space, order: Array, parents: Array, parent: int, child: int) -> bool:
    """Put a child, with its ancestors that come after `parent`, just before `parent`.

    Return False, and leave the order as it is, if that would turn a required arc.
    """
    moving, start = np.zeros(len(order), np.bool_), len(order) - 1
    moving[child] = True
    while order[start] != parent:
        if moving[order[start]]:
            if space.bits[order[start], parent] & space.required[order[start]]:
                return False
            for above in _members(space, order[start], parents[order[start]]):
                moving[above] = above != parent
        start -= 1
    rest = order[start:].copy()
    for moves in (True, False):
        for variable in rest:
            if moving[variable] == moves:
                order[start] = variable
                start += 1
    return True


@kernel
def improve(space: Space, order: Array, turns: int) -> tuple[Array, Array]:
    """Climb from `order`, and again after each of `turns` turned arcs. Return order and parents."""
    count = len(order)
    allowed, unsure = np.zeros(count, np.int64), np.ones(count, np.bool_)
    best, best_order, best_parents = -np.inf, order, np.zeros(count, np.int64)
    chance = 1
    for turn in range(turns + 1):
        order, parents = best_order.copy(), best_parents.copy()
        if turn and len(space.scores) > _FAMILIES * count:
            break
        if turn:
            chance = chance * 48271 % 2147483647  # Lehmer's generator.
            child = turn % count
            above = _members(space, child, parents[child])
            if not (len(above) and _turn(space, order, parents, above[chance % len(above)], child)):
                continue
        total = _settle(space, order, allowed, parents, unsure)
        while unsure.any():
            chance = chance * 48271 % 2147483647
            variable = chance % count
            while not unsure[variable]:
                variable = (variable + 1) % count
            unsure[variable] = False
            if _relocate(space, order, allowed, variable):
                total = _settle(space, order, allowed, parents, unsure)
        if total > best - GAIN:  # A tie is taken, since the next turn may lead on from there.
            best, best_order, best_parents = max(total, best), order, parents
    return best_order, best_parents
