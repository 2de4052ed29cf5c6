"""Finding every point of a line at which a rule changes its decision.

A call to SciPy costs about the same for one point as for hundreds, so each step here handles
all its candidates in one call.
"""

import numpy as np

from bayesrule.base.types import Array
from bayesrule.decision.bayes import TIE, log
from bayesrule.decision.risks import regrets, wrong_actions
from bayesrule.decision.rule import UNDECIDED, Rule, log_odds
from bayesrule.theory.line import Line, subdivide

_SECTIONS = 128
_ROUNDS = 40
_REAL_TIE = 1e-5
"""A tie that holds less of each class than this is a crossing, a touch, or rounding."""


def partition(line: Line, rule: Rule) -> tuple[Array, Array]:
    """The boundaries, rising, and the action on each of the intervals that they leave."""
    x, logs = _refined_grid(line, rule)
    x, choice, tied = _without_false_ties(line, rule, x, logs)
    at = np.flatnonzero(choice[:-1] != choice[1:])
    sharp = ~(tied[at] | tied[at + 1] | line.discrete)
    cuts, after = _close_brackets(line, rule, x[at], x[at + 1], choice[at], choice[at + 1], sharp)
    return _without_gaps(cuts, np.r_[choice[0], after])


def excess_risks(rule: Rule, logs: Array) -> tuple[Array, Array, Array]:
    """Each point's decision; ln (risk / least risk) for each action; and the rounding in that."""
    decisions, loss = rule.decide(logs), regrets(rule)
    if rule.threshold and rule.catches_only_past_threshold:
        loss[rule.threshold.caught] = 0
    scores = np.log(np.maximum(decisions.posterior @ loss, 1e-300))
    if rule.threshold:
        caught, missing = rule.threshold.caught, wrong_actions(rule)[rule.threshold.caught]
        lead = (log_odds(logs + log(rule.prior), caught) - rule.threshold.log_odds).clip(-700, 700)
        best = scores[:, missing].min(axis=1)
        if rule.catches_only_past_threshold:
            scores[:, caught] = best - lead
        else:  # The actions that miss fall behind as the threshold is passed.
            scores[:, missing] += (scores[:, ~missing].min(axis=1) + lead - best).clip(0)[:, None]
    rounding = TIE * (1 + np.abs((logs + log(rule.prior)).max(axis=1, initial=-1e300)))
    return decisions.choice, scores - scores.min(axis=1, keepdims=True), rounding[:, None]


def _refined_grid(line: Line, rule: Rule) -> tuple[Array, Array]:
    """The grid, refined at each local minimum of excess risk that may reach 0 between points."""
    x, logs = line.grid_points
    for _ in range(10 if len(x) >= 5 else 0):
        _, excess, rounding = excess_risks(rule, logs)
        shifted = (excess[i : len(x) - 4 + i].T for i in range(5))
        far_left, left, middle, right, far_right = shifted
        noise = rounding[2:-2, 0]
        minima = (middle > noise) & (middle <= np.minimum(left, right))
        minima &= np.minimum(far_left, far_right) > middle + noise
        minima &= middle < 4 * (np.maximum(far_left, far_right) - middle)
        at = np.flatnonzero(minima.any(axis=0))[:1000]
        finer = np.setdiff1d(line.usable(subdivide(x[at], x[at + 4], 61).ravel()), x)
        if not finer.size:
            break
        order = np.argsort(x := np.r_[x, finer])
        x, logs = x[order], np.vstack([logs, line.log_likelihood(finer)])[order]
    return x, logs


def _without_false_ties(
    line: Line, rule: Rule, x: Array, logs: Array
) -> tuple[Array, Array, Array]:
    """The points whose decision is no accident of rounding, those decisions, and which are ties.

    Points form runs with the same set of best actions. A run of little mass, whose set only
    adds to that of a run beside it, says nothing new.
    """
    choice, excess, rounding = excess_risks(rule, logs)
    possible = choice != UNDECIDED
    x, choice, best = x[possible], choice[possible], (excess <= rounding)[possible]
    height = np.exp(logs[possible].max(axis=1).clip(max=700))
    continues = (best[1:] == best[:-1]).all(axis=1)
    starts, run = np.flatnonzero(np.r_[True, ~continues]), np.cumsum(np.r_[0, ~continues])
    cells = np.minimum(height[1:], height[:-1]) * np.diff(x) * continues
    mass = np.bincount(run, np.r_[cells, 0] + line.discrete * height)
    sets = best[starts]
    adds = np.r_[False, (sets[1:] >= sets[:-1]).all(axis=1)]
    adds |= np.r_[(sets[:-1] >= sets[1:]).all(axis=1), False]
    tied = best.sum(axis=1) > 1
    densest = np.lexsort((-height, run))[starts]
    choice = np.where(tied, choice[densest][run], choice)
    keep = ~(adds & (mass < _REAL_TIE))[run]
    return x[keep], choice[keep], tied[keep]


def _close_brackets(
    line: Line, rule: Rule, low: Array, high: Array, before: Array, after: Array, sharp: Array
) -> tuple[Array, Array]:
    """Multisection of each bracket to its first change. Another action inside opens a new one.

    A `sharp` bracket is a plain crossing, which the tolerance for ties would move a little.
    Returns the boundaries and the action after each.
    """
    tolerance = np.ones(len(low)) if line.discrete else 1e-16 * (high - low)
    for _ in range(_ROUNDS):
        rows = np.flatnonzero(high - low > np.maximum(tolerance, np.spacing(np.abs(high))))
        if not rows.size:
            break
        x = subdivide(low[rows], high[rows], _SECTIONS)
        if line.discrete:
            x[:, 1:-1] = np.round(x[:, 1:-1]).clip(np.ceil(x[:, :1]), np.floor(x[:, -1:]))
        choice, excess, _ = excess_risks(rule, line.log_likelihood(x.ravel()))
        exact = sharp[rows].repeat(_SECTIONS + 1) & (choice != UNDECIDED)
        choice = np.where(exact, excess.argmin(axis=1), choice).reshape(x.shape)
        choice = np.where(x == x[:, :1], before[rows, None], choice)
        choice = np.where(x == x[:, -1:], after[rows, None], choice)
        each, first = np.arange(len(rows)), (choice != before[rows, None]).argmax(axis=1)
        met, place = choice[each, first], x[each, first]
        other = met != after[rows]
        low, before = np.r_[low, place[other]], np.r_[before, met[other]]
        high, after, sharp, tolerance = (
            np.r_[v, v[rows[other]]] for v in (high, after, sharp, tolerance)
        )
        low[rows], high[rows], after[rows] = x[each, first - 1], place, met
    cuts = (low + high) / 2
    if not line.discrete:
        cuts[np.abs(cuts) < 1e3 * tolerance] = 0
        for end, margin in line.edges:
            cuts[np.abs(cuts - end) <= margin] = end
    order = np.lexsort((high, low))
    return np.maximum.accumulate(cuts[order]), after[order]


def _without_gaps(cuts: Array, actions: Array) -> tuple[Array, Array]:
    """Divide each empty or impossible interval between its neighbours, and join equal ones."""
    low, high = np.r_[-np.inf, cuts], np.r_[cuts, np.inf]
    real = (actions != UNDECIDED) & (low < high)
    low, high, actions = low[real], high[real], actions[real]
    changes = actions[1:] != actions[:-1]
    return ((high[:-1] + low[1:]) / 2)[changes], actions[np.r_[True, changes]]
