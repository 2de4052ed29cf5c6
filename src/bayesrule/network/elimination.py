"""Bucket elimination, one case at a time, over only its unobserved variables.

The forward pass gives the posterior of one target. With every bucket's product kept, a backward
pass gives all the marginals, or after maximising instead of summing, the most probable case.
The marginals' pass also leaves each table's posterior, which learning from gaps needs.
The functions are plain Python, which `compiled` hands to Numba when it is first called.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from bayesrule.base.types import Array
from bayesrule.network.factors import (
    END,
    RUN,
    SCATTER,
    STEPS,
    PackedTables,
    Work,
    combine,
    copy,
    find_scope,
    product_of,
    rescale,
    set_steps,
    sum_out,
    to_belief,
)

MARGINALS, MOST_PROBABLE = -1, -2
"""The targets that are no single variable."""

_UNDERFLOW = 1e-290
_MOST_CELLS = 2.0**40  # Cells. Counting stops here, far past any memory, before integers overflow.


class QueryPlan(NamedTuple):
    """What holds for every case of one query."""

    target: int
    involved: Array  # Children before parents.
    order: Array  # The variable that each bucket sums out. One more bucket holds what is left.
    bucket: Array  # By variable.
    axes: int  # At most this many, over all the sums.


def eliminate(
    tables: PackedTables,
    plan: QueryPlan,
    cases: Array,
    likelihoods: Array,
    rows: Array,
    capacity: int,
    out: Array,
    required: Array,
    weights: Array,
    counts: Array,
) -> None:
    """Set `out[row]` to ln P(target, evidence) for each of `rows`, using `capacity` cells.

    For the other targets, `out[row]` starts as zeros. Its first number becomes -inf if the case
    is impossible. The rest become the marginal, or the best state, of each unobserved variable.

    `cases` is variables x rows, negative where unobserved. `likelihoods` is rows x all states, at
    most 1, and has no columns if there is no soft evidence. `required[row]` becomes the cells
    that the row takes. If that is more than was given, the row's answer is void.

    If there are `weights`, the target is `MARGINALS` and each row adds its expected `counts`.
    """
    variables, buckets = len(tables.sizes), len(plan.order) + 1
    count, axes = 2 * len(plan.involved) + buckets, len(tables.members) + variables + plan.axes
    work = Work(
        pool=np.empty(len(tables.values) + likelihoods.shape[1] + capacity),
        first=np.zeros(count + 1, np.int64),
        members=np.empty(axes, np.int64),
        strides=np.empty(axes, np.int64),
        starts=np.empty(count, np.int64),
        minima=np.empty(count),
        head=np.empty(buckets, np.int64),
        tail=np.empty(buckets, np.int64),
        following=np.empty(count, np.int64),
        needed=np.zeros(variables, np.int64),
        steps=np.zeros(variables, np.int64),
        scope=np.empty(variables, np.int64),
        places=np.zeros(RUN, np.uint64),
        sums=np.empty(buckets, np.int64),
    )
    copy(tables.values, work.pool)
    for row in rows:
        for in_logs in (False, True):
            case, soft = cases[:, row], likelihoods[row]
            required[row] = _answer(tables, plan, case, soft, in_logs, work, out[row])
            if required[row] >= 0:
                break
        if len(weights) and required[row] <= capacity:
            _count(tables, plan, weights[row], work, counts)


def _answer(
    tables: PackedTables,
    plan: QueryPlan,
    case: Array,
    soft: Array,
    in_logs: bool,
    work: Work,
    out: Array,
) -> float:
    """Answer one case and return the capacity it takes, or -1 if it must be done in logarithms."""
    count = first_sum = _observe(tables, plan, case, soft, in_logs, work)
    free = fixed = len(tables.values) + len(soft)
    peak, scale = float(free), 0.0
    for bucket, variable in enumerate(plan.order):
        if work.head[bucket] == END:
            continue
        width, cells, least = find_scope(tables.sizes, work, bucket, variable)
        if least < _UNDERFLOW and not in_logs:
            return -1.0
        length = int(min(cells / tables.sizes[variable], _MOST_CELLS))
        peak = max(peak, free + length + cells)
        fits = peak <= len(work.pool)
        end, stride = work.first[count], 1
        for member in work.scope[1:width]:
            work.members[end], work.strides[end] = member, stride
            end += 1
            stride *= tables.sizes[member] if fits else 1
        least = 1.0
        if fits:
            total, product = work.pool[free : free + length], work.pool[free + length :]
            product_of(tables.sizes, work, bucket, width, product, in_logs)
            sum_out(product, tables.sizes[variable], total, in_logs, plan.target == MOST_PROBABLE)
            if not in_logs:
                log_top, least = rescale(total)
                scale += log_top
        _add_factor(plan, work, count, free, end, least)
        work.sums[bucket] = count
        count += 1
        free += length if plan.target >= 0 else length * (1 + tables.sizes[variable])
    if peak <= len(work.pool):
        observed, states = (case[plan.target], len(out)) if plan.target >= 0 else (-1, 1)
        _collect(work, observed, scale, in_logs, out[:states])
        if plan.target < 0:
            _backward(tables, plan, first_sum, in_logs, work, out[1:])
    return peak - fixed


def _observe(
    tables: PackedTables, plan: QueryPlan, case: Array, soft: Array, in_logs: bool, work: Work
) -> int:
    """Add the tables and likelihoods that bear on the case, cut down by it. Return their number."""
    work.head[:] = END
    work.needed[:] = plan.target < 0
    count = 0
    for variable in plan.involved:
        if len(soft) and _add_likelihood(tables, plan, case, soft, variable, in_logs, work, count):
            work.needed[variable] = 1
            count += 1
        if not (work.needed[variable] or case[variable] >= 0 or variable == plan.target):
            continue
        start = tables.starts[variable] + (len(tables.values) // 2 if in_logs else 0)
        end = work.first[count]
        for axis in range(tables.first[variable], tables.first[variable + 1]):
            member = tables.members[axis]
            work.needed[member] = 1
            if case[member] >= 0:
                start += case[member] * tables.strides[axis]
            else:
                work.members[end], work.strides[end] = member, tables.strides[axis]
                end += 1
        _add_factor(plan, work, count, start, end, tables.minima[variable])
        count += 1
    return count


def _add_likelihood(
    tables: PackedTables,
    plan: QueryPlan,
    case: Array,
    soft: Array,
    variable: int,
    in_logs: bool,
    work: Work,
    factor: int,
) -> bool:
    """Add a variable's soft evidence as a factor, unless it is all ones. Return whether it was."""
    start, least, flat = len(tables.values) + tables.offsets[variable], 1.0, True
    for state in range(tables.sizes[variable]):
        value = soft[tables.offsets[variable] + state]
        work.pool[start + state] = _log(value, False) if in_logs else value
        least, flat = min(least, value) if value > 0 else least, flat and value == 1
    if not flat:
        end = work.first[factor]
        work.members[end], work.strides[end] = variable, 1
        hidden = case[variable] < 0
        _add_factor(plan, work, factor, start + max(case[variable], 0), end + hidden, least)
    return not flat


def _add_factor(
    plan: QueryPlan, work: Work, factor: int, start: int, end: int, least: float
) -> None:
    """Put a factor, whose axes stop at `end`, in the bucket of the first of them to go."""
    work.starts[factor], work.first[factor + 1], work.minima[factor] = start, end, least
    bucket = len(plan.order)
    for axis in range(work.first[factor], end):
        bucket = min(bucket, plan.bucket[work.members[axis]])
    if work.head[bucket] == END:
        work.head[bucket] = factor
    else:
        work.following[work.tail[bucket]] = factor
    work.tail[bucket], work.following[factor] = factor, END


def _backward(
    tables: PackedTables, plan: QueryPlan, first_sum: int, in_logs: bool, work: Work, out: Array
) -> None:
    """Visit the buckets in reverse, and set each variable's marginal or its best state in `out`.

    A bucket's product lies just after its sum. For the marginals, the bucket that took that sum
    has already replaced it with the posterior of its axes. Factors from `first_sum` on are sums.
    """
    for bucket in range(len(plan.order) - 1, -1, -1):
        if work.head[bucket] == END:
            continue
        variable, own = plan.order[bucket], work.sums[bucket]
        size, start = tables.sizes[variable], work.starts[own]
        width, cells, _ = find_scope(tables.sizes, work, bucket, variable)
        length = int(cells) // size
        product = work.pool[start + length : start + length + int(cells)]
        if plan.target == MOST_PROBABLE:
            row = best = 0
            for axis in range(work.first[own], work.first[own + 1]):
                row += int(out[work.members[axis]]) * work.strides[axis] * size
            for state in range(size):
                best = state if product[row + state] > product[row + best] else best
            out[variable] = best
            continue
        if width == 1:
            work.pool[start] = 1.0
        marginal = out[tables.offsets[variable] : tables.offsets[variable + 1]]
        to_belief(product, work.pool[start : start + length], in_logs, marginal)
        factor = work.head[bucket]
        while factor != END:
            if factor >= first_sum:
                last = work.first[factor + 1] - 1
                span = work.strides[last] * tables.sizes[work.members[last]]
                posterior = work.pool[work.starts[factor] :]
                posterior[:span] = 0.0
                set_steps(work, factor, True)
                combine(tables.sizes, work, width, posterior, product, SCATTER)
                set_steps(work, factor, False)
            factor = work.following[factor]


def _count(tables: PackedTables, plan: QueryPlan, weight: float, work: Work, counts: Array) -> None:
    """After the backward pass, share a weight among the cells of each table that has a gap."""
    for bucket, variable in enumerate(plan.order):
        if work.head[bucket] == END:
            continue
        width, cells, _ = find_scope(tables.sizes, work, bucket, variable)
        start = work.starts[work.sums[bucket]] + int(cells) // tables.sizes[variable]
        belief = work.pool[start : start + int(cells)]
        for cell in range(len(belief)):
            belief[cell] *= weight
        factor = work.head[bucket]
        while factor != END and factor < len(plan.involved):  # The tables come before the sums.
            own = counts[work.starts[factor] % len(counts) :]
            set_steps(work, factor, True)
            combine(tables.sizes, work, width, own, belief, SCATTER)
            set_steps(work, factor, False)
            factor = work.following[factor]


def _collect(work: Work, observed: int, scale: float, in_logs: bool, out: Array) -> None:
    """Add up the logarithms of the last bucket, whose factors vary with the target at most."""
    out[:] = 0.0
    factor = work.head[-1]
    while factor != END:
        start, axis = work.starts[factor], work.first[factor]
        if axis == work.first[factor + 1]:
            scale += _log(work.pool[start], in_logs)
        else:
            for state in range(len(out)):
                out[state] += _log(work.pool[start + state * work.strides[axis]], in_logs)
        factor = work.following[factor]
    for state in range(len(out)):
        out[state] += scale if observed < 0 or observed == state else -math.inf


def _log(value: float, in_logs: bool) -> float:
    return value if in_logs else math.log(value) if value > 0 else -math.inf


@cache
def compiled() -> Callable[..., None]:
    """`eliminate` as a kernel."""
    from numba.extending import register_jitable

    from bayesrule.base.kernel import kernel

    # The steps allocate nothing, so they need no reference counts, which threads would fight over.
    step = register_jitable(_nrt=False, error_model="numpy", forceinline=True)
    own = _answer, _observe, _add_likelihood, _add_factor, _backward, _count, _collect, _log
    for function in (*own, *STEPS):
        step(function)
    return kernel(eliminate)
