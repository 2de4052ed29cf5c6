"""The parents of each variable, by a search among candidates that the search itself proposes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from bayesrule.base.threads import in_parallel
from bayesrule.base.types import Array
from bayesrule.network.structure.orders import GAIN, MOST_CANDIDATES, Space, improve, new_caches
from bayesrule.network.structure.scores import Columns, family_scores

_NEW_CANDIDATES = 6  # For each variable in each round.
_TURNS = 5  # For each variable in each round.
_ROUNDS = 10


@dataclass(frozen=True, eq=False)
class Constraints:
    """`required` and `forbidden` are flags, child x parent. `order` obeys the required arcs."""

    required: Array
    forbidden: Array
    most_parents: int
    order: Array


def search(columns: Columns, constraints: Constraints) -> list[Array]:
    """The sparse candidate method (Friedman, Nachman and Pe'er, 1999).

    Each round offers every variable the few others that would add most to its present parents,
    and offers it to them in turn. It ends when no new arc would raise the score.
    """
    count, forbidden = len(columns.sizes), _without_copies(columns, constraints)
    space = Space(
        columns,
        np.full((count, MOST_CANDIDATES), -1, np.int64),
        np.zeros((count, count), np.int64),
        np.zeros(count, np.int64),
        constraints.most_parents,
        *new_caches(),
    )
    filled = [0] * count

    def offer(child: int, parent: int, room: int) -> bool:
        if space.bits[child, parent] or forbidden[child, parent] or filled[child] >= room:
            return False
        space.candidates[child, filled[child]], space.bits[child, parent] = (
            parent,
            1 << filled[child],
        )
        filled[child] += 1
        return True

    parents = [np.flatnonzero(row) for row in constraints.required]
    for child, above in enumerate(parents):
        for parent in above.tolist():
            offer(child, parent, MOST_CANDIDATES)
        space.required[child] = space.bits[child].sum()
    order = constraints.order
    tried: set[tuple[int, ...]] = set()
    for _ in range(_ROUNDS):
        changed = [v for v in range(count) if (v, *parents[v]) not in tried]
        tried.update((v, *parents[v]) for v in changed)
        found = in_parallel(partial(_promising, space, forbidden, parents), changed)
        arcs = [(v, u) for v, best in zip(changed, list(found), strict=True) for u in best]
        new = [offer(child, parent, MOST_CANDIDATES) for child, parent in arcs]
        new += [offer(parent, child, MOST_CANDIDATES // 2) for child, parent in arcs]
        if not any(new):
            break
        order, masks = improve(space, order, _TURNS * count)
        parents = [
            np.flatnonzero(bits & mask) for bits, mask in zip(space.bits, masks, strict=True)
        ]
    return parents


def _without_copies(columns: Columns, constraints: Constraints) -> Array:
    """The forbidden arcs, and those from a copy of a column wherever that column will serve."""
    originals, forbidden = columns.originals(), constraints.forbidden.copy()
    for copy in np.flatnonzero(originals != np.arange(len(originals))):
        serves = ~constraints.forbidden[:, originals[copy]]
        serves[originals[copy]] = serves[copy]
        forbidden[:, copy] |= serves & ~constraints.required[:, copy]
    return forbidden


def _promising(space: Space, forbidden: Array, parents: Sequence[Array], child: int) -> list[int]:
    """The few variables, not yet candidates, that would raise the child's score most."""
    others = np.flatnonzero((space.bits[child] == 0) & ~forbidden[child])
    scores = family_scores(space.columns, child, parents[child], np.append(others, -1))
    gains = np.round((scores[:-1] - scores[-1]) / GAIN)  # So that a tie goes to the first.
    best = np.argsort(-gains, kind="stable")[:_NEW_CANDIDATES]
    return [int(others[k]) for k in best if gains[k] > 0]
