"""A network as flat arrays, and the arithmetic on the factors of one case.

A factor is a view of one flat pool of numbers: a start, and a stride for each unobserved variable.
Observing a variable moves the start and drops an axis, so evidence makes a case cheaper.
The functions are steps of the kernel in `elimination`.
"""

import math
from typing import NamedTuple

import numpy as np

from bayesrule.base.types import Array

END = -1
RUN = 256  # Cells whose places in a factor are worked out once and then reused.
MULTIPLY, ADD_LOGS, SCATTER = range(3)
_RESCALE_BELOW = 1e-20


class PackedTables(NamedTuple):
    """A network as flat arrays. Table v has the axes `members[first[v]:first[v + 1]]`."""

    sizes: Array
    first: Array
    members: Array
    strides: Array
    starts: Array
    minima: Array  # The least positive value of each table.
    upward: Array  # The variables, children before parents.
    offsets: Array  # Where each variable's states begin, among the states of all.
    values: Array  # Every table, and then the logarithms of the same.


class Work(NamedTuple):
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
    sums: Array  # By bucket: the factor that it left.


def find_scope(sizes: Array, work: Work, bucket: int, variable: int) -> tuple[int, float, float]:
    """List the axes of a product. Return their number, its cells, and a lower bound."""
    work.scope[0], work.steps[variable] = variable, 1
    width, cells, least = 1, float(sizes[variable]), 1.0
    factor = work.head[bucket]
    while factor != END:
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


def product_of(
    sizes: Array, work: Work, bucket: int, width: int, out: Array, in_logs: bool
) -> None:
    """Multiply a bucket's factors. The product gains each axis only when a factor brings it."""
    out[0] = 0.0 if in_logs else 1.0
    axes, cells = 0, 1
    factor = work.head[bucket]
    while factor != END:
        set_steps(work, factor, True)
        while axes < width and work.steps[work.scope[axes]]:
            for state in range(1, sizes[work.scope[axes]]):
                copy(out[:cells], out[state * cells :])
            cells *= sizes[work.scope[axes]]
            axes += 1
        how = ADD_LOGS if in_logs else MULTIPLY
        combine(sizes, work, axes, work.pool[work.starts[factor] :], out[:cells], how)
        set_steps(work, factor, False)
        factor = work.following[factor]


def set_steps(work: Work, factor: int, chosen: bool) -> None:
    for axis in range(work.first[factor], work.first[factor + 1]):
        work.steps[work.members[axis]] = work.strides[axis] if chosen else 0


def combine(sizes: Array, work: Work, axes: int, factor: Array, out: Array, how: int) -> None:
    """Multiply `out` by the values from a factor's start, or with `SCATTER` sum `out` into them.

    It takes a run of the fastest axes of `out` at a time.
    """
    places, inner, run = work.places, 0, 1
    while inner < axes and run * sizes[work.scope[inner]] <= RUN:
        size, step = sizes[work.scope[inner]], np.uint64(work.steps[work.scope[inner]])
        later = places[run:]
        for cell in range(run * (size - 1)):
            later[cell] = places[cell] + step
        run *= size
        inner += 1
    for outer in range(len(out) // run):
        place, rest = 0, outer
        for member in work.scope[inner:axes]:
            place += rest % sizes[member] * work.steps[member]
            rest //= sizes[member]
        source, part = factor[place:], out[outer * run :]
        for cell in range(run):
            value = source[places[cell]]
            if how == SCATTER:
                source[places[cell]] = value + part[cell]
            else:
                part[cell] = part[cell] + value if how == ADD_LOGS else part[cell] * value


def sum_out(product: Array, size: int, out: Array, in_logs: bool, maximise: bool) -> None:
    """Sum or maximise a product, len(out) x size, over its last axis."""
    for cell in range(len(out)):
        out[cell] = product[np.uint64(cell * size)]
    for state in range(1, size):
        for cell in range(len(out)):
            value = product[np.uint64(cell * size + state)]
            if maximise:
                out[cell] = max(out[cell], value)
            else:
                out[cell] = np.logaddexp(out[cell], value) if in_logs else out[cell] + value


def to_belief(product: Array, posterior: Array, in_logs: bool, marginal: Array) -> None:
    """Turn a bucket's product into the posterior of its axes, and add up that of its variable.

    A row of the product, scaled to 1, is P(variable | the other axes, evidence), and `posterior`
    is that of the other axes. No number here is above 1, so logarithms are no longer needed.
    """
    size = len(marginal)
    for cell in range(len(posterior)):
        row = product[cell * size : (cell + 1) * size]
        top, total = -math.inf, 0.0
        for state in range(size if in_logs else 0):
            top = max(top, row[state])
        for state in range(size):
            if in_logs:
                row[state] = math.exp(row[state] - top) if top > -math.inf else 0.0
            total += row[state]
        share = posterior[cell] / total if total > 0 else 0.0
        for state in range(size):
            row[state] *= share
            marginal[state] += row[state]


def rescale(values: Array) -> tuple[float, float]:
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


def copy(source: Array, out: Array) -> None:
    for cell in range(len(source)):
        out[cell] = source[cell]


STEPS = find_scope, product_of, set_steps, combine, sum_out, to_belief, rescale, copy
