"""Counts by class over groups of discrete variables, and the m-estimate."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import compress
from typing import Any, TypeAlias

import numpy as np

from bayesrule.base import limits
from bayesrule.base.kernel import kernel
from bayesrule.base.threads import blocks
from bayesrule.base.types import Array
from bayesrule.base.value import Value, pick, require
from bayesrule.stats import cells

Levels: TypeAlias = tuple[tuple[str, ...], ...]
Groups: TypeAlias = tuple[tuple[int, ...], ...]


def m_estimate(count: Any, total: Any, m: Any, p: Any) -> Array:
    """(count + m p) / (total + m); and p where there are no rows and m is 0."""
    weight = np.where(total + m == 0, 1.0, m) if np.min(m, initial=1) == 0 else m
    estimate: Array = np.add(count, weight * p, order="C")
    estimate /= total + weight
    return estimate


@lru_cache(maxsize=16)
def singles(variables: int) -> Groups:
    return tuple((v,) for v in range(variables))


class Grid:
    """The cells of one table for each group of variables. Code 0 of a variable is 'missing'."""

    def __init__(self, sizes: Sequence[int], groups: Groups) -> None:
        require(all(0 <= v < len(sizes) for group in groups for v in group), "Groups and variables")
        self.groups = groups
        self.shapes = [tuple(sizes[v] for v in group) for group in groups]
        self.offsets = cells.offsets_of(map(math.prod, self.shapes))
        self._plain = groups == singles(len(sizes))

    @cached_property
    def _members(self) -> tuple[Array, Array, Array]:
        variables = np.array([v for group in self.groups for v in group], np.int64)
        sizes = np.array([size for shape in self.shapes for size in shape], np.int64)
        return variables, sizes, cells.offsets_of(map(len, self.groups))

    def cells(self, codes: Array) -> Array:
        """From codes, rows x variables, each row's cell in each table: rows x groups."""
        return codes if self._plain else _joint_codes(np.ascontiguousarray(codes), *self._members)

    def table(self, values: Array, group: int) -> Array:
        """A view of one group's part of cells x classes, with an axis for each variable."""
        part = values[self.offsets[group] : self.offsets[group + 1]]
        return part.reshape(*self.shapes[group], values.shape[1])


@kernel
def _joint_codes(codes: Array, variables: Array, sizes: Array, starts: Array) -> Array:
    joint = np.empty((len(codes), len(starts) - 1), np.int32)
    for i in range(len(codes)):
        for g in range(len(starts) - 1):
            cell = 0
            for k in range(np.uint64(starts[g]), np.uint64(starts[g + 1])):
                cell = cell * sizes[k] + codes[i, np.uint64(variables[k])]
            joint[i, g] = cell
    return joint


class Tables(Value, tag="tables", frozen=True):
    """The weight of the rows of each class in each cell of each group's table.

    levels: the names of each variable's codes 1, 2, ...
    counts: cells x classes, laid out by `grid`.
    """

    levels: Levels
    groups: Groups
    counts: Array

    def __post_init__(self) -> None:
        shape = self.counts.shape
        require(len(shape) == 2 and shape[0] == self.grid.offsets[-1], "Levels and counts")

    @cached_property
    def grid(self) -> Grid:
        return grid_of(self.levels, self.groups)

    @classmethod
    def count(
        cls,
        levels: Levels,
        groups: Groups,
        codes: Array,
        truth: Array,
        weights: Array,
        classes: int,
    ) -> Tables:
        """Count int32 codes, rows x variables. `truth` is each row's class from 0, as int32."""
        grid = grid_of(levels, groups)
        counts = cells.empty(grid.offsets, classes)
        for rows in blocks(len(codes), 2**21 // (len(groups) + 1)):
            cells.count(grid.cells(codes[rows]), grid.offsets, truth[rows], weights[rows], counts)
        return cls(levels, groups, counts)

    @property
    def classes(self) -> int:
        return int(self.counts.shape[1])

    def __getitem__(self, group: int) -> Array:
        """One table: an axis for each variable, in which 0 is 'missing', then the classes."""
        return self.grid.table(self.counts, group)

    def for_classes(self, classes: Array) -> Tables:
        return Tables(self.levels, self.groups, pick(self.counts, classes, axis=1))

    def for_columns(self, order: Array) -> Tables:
        """With variable `order[v]` as variable v. Every group must be in rising order."""
        position, moved = {group: g for g, group in enumerate(self.groups)}, []
        for group in self.groups:
            old = order[list(group)]
            table = self[position[tuple(sorted(old.tolist()))]]
            moved.append(table.transpose(*old.argsort().argsort(), -1).reshape(-1, self.classes))
        return Tables(tuple(self.levels[v] for v in order), self.groups, np.concatenate(moved))

    def __add__(self, other: Tables) -> Tables:
        require(self.groups == other.groups, "The tables")
        if self.levels == other.levels:
            return Tables(self.levels, self.groups, self.counts + other.counts)
        levels = tuple(
            ours if ours == theirs else tuple(dict.fromkeys(ours + theirs))
            for ours, theirs in zip(self.levels, other.levels, strict=True)
        )
        return Tables(levels, self.groups, self.over(levels).counts + other.over(levels).counts)

    def over(self, levels: Levels) -> Tables:
        """The same counts over other levels. A new level has none."""
        if levels == self.levels:
            return self
        sources = []
        for old, new in zip(self.levels, levels, strict=True):
            known = {level: k + 1 for k, level in enumerate(old)}
            sources.append(np.array([0, *(known.get(level, -1) for level in new)]))
        moved = []
        for g, group in enumerate(self.groups):
            table = self[g]
            for axis, v in enumerate(group):
                table = pick(table, sources[v], axis)
            moved.append(table.reshape(-1, self.classes))
        return Tables(levels, self.groups, np.concatenate(moved))

    def observed(self) -> Tables:
        """Without the levels that no row has. The first groups must be the single variables."""
        used: Array = np.asarray(self.counts.any(axis=1))
        starts = self.grid.offsets[: len(self.levels) + 1].tolist()
        used[starts[:-1]] = True
        if used.all():
            return self
        seen = used.tolist()
        levels = tuple(
            tuple(compress(names, seen[a + 1 : b]))
            for names, a, b in zip(self.levels, starts, starts[1:], strict=False)
        )
        return self.over(levels)


def grid_of(levels: Levels, groups: Groups) -> Grid:
    return _grid(tuple(map(len, levels)), groups)


@lru_cache(maxsize=16)
def _grid(levels: tuple[int, ...], groups: Groups) -> Grid:
    sizes = [count + 1 for count in levels]
    limits.require_within(
        max(sizes, default=1) - 1,
        limits.LEVELS,
        "levels or words in one column",
        "Leave the column out, or use the auto model, which pools the rare ones.",
    )
    return Grid(sizes, groups)
