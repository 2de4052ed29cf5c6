"""Bucket elimination, one case at a time, over only its unobserved variables.

A factor is a view of one flat pool of numbers: a start, and a stride for each unobserved one.
Observing a variable moves the start and drops an axis, so evidence makes a case cheaper.
The functions are plain Python, which `compiled` hands to Numba when it is first called.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from bayesrule.base.types import Array

_UNDERFLOW = 1e-290
_RESCALE_BELOW = 1e-20
_RUN = 256  # Cells whose places in a factor are worked out once and then reused.
_MOST_CELLS = 2.0**40  # Cells. Counting stops here, far past any memory, before integers overflow.
_END = -1


class PackedTables(NamedTuple):
    """A network as flat arrays. Table v has the axes `members[first[v]:first[v + 1]]`."""

    sizes: Array
    first: Array
    members: Array
    strides: Array
    starts: Array
    minima: Array  # The least positive value of each table.
    values: Array  # Every table, and then the logarithms of the same.


class QueryPlan(NamedTuple):
    """What holds for every case of one query."""

    target: int
    involved: Array  # Children before parents.
    order: Array  # The variable that each bucket sums out. One more bucket holds what is left.
    bucket: Array  # By variable.
    axes: int  # At most this many, over all the sums.


class _Work(NamedTuple):
    """The factors of one case. Factor f has the axes `members[first[f]:first[f + 1]]`."""

    pool: Array
    first: Array
    members: Array
    strides: Array
    starts: Array
    minima: Array
    head: Array  # Each bucket is a linked list of factors.
    tail: Array
    following: Array
    needed: Array  # By variable: whether it is an ancestor of the target or of an observation.
    steps: Array  # By variable: its stride in the factor being multiplied in, or else 0.
    scope: Array  # The axes of the product being formed, fastest first.
    places: Array


def eliminate(
    tables: PackedTables,
    plan: QueryPlan,
    cases: Array,
    rows: Array,
    capacity: int,
    out: Array,
    required: Array,
) -> None:
    """Set `out[row]` to ln P(target, evidence) for each of `rows`, using `capacity` cells.

    `cases` is variables x rows, negative where unobserved. `required[row]` becomes the cells
    that the row takes. If that is more than was given, the row's answer is void.
    """
    variables, buckets = len(tables.sizes), len(plan.order) + 1
    count, axes = len(plan.involved) + buckets, len(tables.members) + plan.axes
    work = _Work(
        pool=np.empty(len(tables.values) + capacity),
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
        places=np.zeros(_RUN, np.uint64),
    )
    _copy(tables.values, work.pool)
    for row in rows:
        for in_logs in (False, True):
            required[row] = _answer(tables, plan, cases[:, row], in_logs, work, out[row])
            if required[row] >= 0:
                break


def _answer(
    tables: PackedTables, plan: QueryPlan, case: Array, in_logs: bool, work: _Work, out: Array
) -> float:
    """Answer one case and return the capacity it takes, or -1 if it must be done in logarithms."""
    count = _observe(tables, plan, case, in_logs, work)
    free = len(tables.values)
    peak, scale = float(free), 0.0
    for bucket, variable in enumerate(plan.order):
        if work.head[bucket] == _END:
            continue
        width, cells, least = _scope(tables.sizes, work, bucket, variable)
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
            _product(tables.sizes, work, bucket, width, product, in_logs)
            _sum_out(product, tables.sizes[variable], total, in_logs)
            if not in_logs:
                log_top, least = _rescale(total)
                scale += log_top
        _add_factor(plan, work, count, free, end, least)
        count += 1
        free += length
    if peak <= len(work.pool):
        _collect(work, case[plan.target], scale, in_logs, out)
    return peak - len(tables.values)


def _observe(tables: PackedTables, plan: QueryPlan, case: Array, in_logs: bool, work: _Work) -> int:
    """Add each table that bears on the case, cut down by its evidence. Return their number."""
    work.head[:] = _END
    work.needed[:] = 0
    count = 0
    for variable in plan.involved:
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


def _add_factor(
    plan: QueryPlan, work: _Work, factor: int, start: int, end: int, least: float
) -> None:
    """Put a factor, whose axes stop at `end`, in the bucket of the first of them to go."""
    work.starts[factor], work.first[factor + 1], work.minima[factor] = start, end, least
    bucket = len(plan.order)
    for axis in range(work.first[factor], end):
        bucket = min(bucket, plan.bucket[work.members[axis]])
    if work.head[bucket] == _END:
        work.head[bucket] = factor
    else:
        work.following[work.tail[bucket]] = factor
    work.tail[bucket], work.following[factor] = factor, _END


def _scope(sizes: Array, work: _Work, bucket: int, variable: int) -> tuple[int, float, float]:
    """List the axes of a product. Return their number, its cells, and a lower bound."""
    work.scope[0], work.steps[variable] = variable, 1
    width, cells, least = 1, float(sizes[variable]), 1.0
    factor = work.head[bucket]
    while factor != _END:
        least *= work.minima[factor]
        for axis in range(work.first[factor], work.first[factor + 1]):
            member = work.members[axis]
            if not work.steps[member]:
                work.scope[width], work.steps[member] = member, 1
                width += 1
                cells = min(cells * sizes[member], 1e100)
        factor = work.following[factor]
    for axis in range(width):
        work.steps[work.scope[axis]] = 0
    return width, cells, least


def _product(sizes: Array, work: _Work, bucket: int, width: int, out: Array, in_logs: bool) -> None:
    """Multiply a bucket's factors. The product gains each axis only when a factor brings it."""
    out[0] = 0.0 if in_logs else 1.0
    axes, cells = 0, 1
    factor = work.head[bucket]
    while factor != _END:
        for axis in range(work.first[factor], work.first[factor + 1]):
            work.steps[work.members[axis]] = work.strides[axis]
        while axes < width and work.steps[work.scope[axes]]:
            for state in range(1, sizes[work.scope[axes]]):
                _copy(out[:cells], out[state * cells :])
            cells *= sizes[work.scope[axes]]
            axes += 1
        _multiply(sizes, work, axes, work.starts[factor], out[:cells], in_logs)
        for axis in range(work.first[factor], work.first[factor + 1]):
            work.steps[work.members[axis]] = 0
        factor = work.following[factor]


def _multiply(sizes: Array, work: _Work, axes: int, start: int, out: Array, in_logs: bool) -> None:
    """Multiply `out` by the factor at `start`, a run of its fastest axes at a time."""
    places, inner, run = work.places, 0, 1
    while inner < axes and run * sizes[work.scope[inner]] <= _RUN:
        size, step = sizes[work.scope[inner]], np.uint64(work.steps[work.scope[inner]])
        later = places[run:]
        for cell in range(run * (size - 1)):
            later[cell] = places[cell] + step
        run *= size
        inner += 1
    for outer in range(len(out) // run):
        place, rest = start, outer
        for member in work.scope[inner:axes]:
            place += rest % sizes[member] * work.steps[member]
            rest //= sizes[member]
        source, part = work.pool[place:], out[outer * run :]
        for cell in range(run):
            value = source[places[cell]]
            part[cell] = part[cell] + value if in_logs else part[cell] * value


def _sum_out(product: Array, size: int, out: Array, in_logs: bool) -> None:
    """Sum a product, len(out) x size, over its last axis."""
    for cell in range(len(out)):
        out[cell] = product[np.uint64(cell * size)]
    for state in range(1, size):
        for cell in range(len(out)):
            value = product[np.uint64(cell * size + state)]
            out[cell] = np.logaddexp(out[cell], value) if in_logs else out[cell] + value


def _rescale(values: Array) -> tuple[float, float]:
    """Scale values far from 1 back to it. Return ln divisor, and the least positive value."""
    top, least = 0.0, math.inf
    for cell in range(len(values)):
        if values[cell] > top:
            top = values[cell]
        if 0 < values[cell] < least:
            least = values[cell]
    if top == 0:
        return -math.inf, 1.0
    if _RESCALE_BELOW < top <= 1:
        return 0.0, least
    for cell in range(len(values)):
        values[cell] *= 1 / top
    return math.log(top), least / top


def _collect(work: _Work, observed: int, scale: float, in_logs: bool, out: Array) -> None:
    """Add up the logarithms of the last bucket, whose factors vary with the target at most."""
    out[:] = 0.0
    factor = work.head[-1]
    while factor != _END:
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


def _copy(source: Array, out: Array) -> None:
    for cell in range(len(source)):
        out[cell] = source[cell]


@cache
def compiled() -> Callable[[PackedTables, QueryPlan, Array, Array, int, Array, Array], None]:
    """`eliminate` as a kernel."""
    from numba.extending import register_jitable

    from bayesrule.base.kernel import kernel

    # The steps allocate nothing, so they need no reference counts, which threads would fight over.
    step = register_jitable(_nrt=False, error_model="numpy", forceinline=True)
    buckets = _answer, _observe, _add_factor, _scope, _collect
    for function in (*buckets, _product, _multiply, _sum_out, _rescale, _log, _copy):
        step(function)
    return kernel(eliminate)
