"""Contingency tables by class, and the m-estimate. A table's scope is the variables it crosses."""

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
Scopes: TypeAlias = tuple[tuple[int, ...], ...]


def m_estimate(count: Any, total: Any, m: Any, p: Any) -> Array:
    """(count + m p) / (total + m); and p where there are no rows and m is 0."""
    weight = np.where(total + m == 0, 1.0, m) if np.min(m, initial=1) == 0 else m
    estimate: Array = np.add(count, weight * p, order="C")
    estimate /= total + weight
    return estimate


@lru_cache(maxsize=16)
def singles(variables: int) -> Scopes:
    return tuple((v,) for v in range(variables))


class Grid:
    """The cells of one table for each scope. Code 0 of a variable is 'missing'."""

    def __init__(self, sizes: Sequence[int], scopes: Scopes) -> None:
        require(all(0 <= v < len(sizes) for scope in scopes for v in scope), "Tables and variables")
        self.scopes = scopes
        self.shapes = [tuple(sizes[v] for v in scope) for scope in scopes]
        self.offsets = cells.offsets_of(map(math.prod, self.shapes))
        self._plain = scopes == singles(len(sizes))

    @cached_property
    def _members(self) -> tuple[Array, Array, Array]:
        variables = np.array([v for scope in self.scopes for v in scope], np.int64)
        sizes = np.array([size for shape in self.shapes for size in shape], np.int64)
        return variables, sizes, cells.offsets_of(map(len, self.scopes))

    def cells(self, codes: Array) -> Array:
        """From codes, rows x variables, each row's cell in each table: rows x scopes."""
        return codes if self._plain else _joint_codes(np.ascontiguousarray(codes), *self._members)

    def table(self, values: Array, scope: int) -> Array:
        """A view of one scope's part of cells x classes, with an axis for each variable."""
        part = values[self.offsets[scope] : self.offsets[scope + 1]]
        return part.reshape(*self.shapes[scope], values.shape[1])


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


class Tables(Value, frozen=True):
    """The weight of the rows of each class in each cell of each scope's table.

    levels: the names of each variable's codes 1, 2, ...
    counts: cells x classes, laid out by `grid`.
    """

    levels: Levels
    scopes: Scopes
    counts: Array

    def __post_init__(self) -> None:
        shape = self.counts.shape
        require(len(shape) == 2 and shape[0] == self.grid.offsets[-1], "Levels and counts")

    @cached_property
    def grid(self) -> Grid:
        return grid_of(self.levels, self.scopes)

    @classmethod
    def count(
        cls,
        levels: Levels,
        scopes: Scopes,
        codes: Array,
        truth: Array,
        weights: Array,
        classes: int,
    ) -> Tables:
        """Count int32 codes, rows x variables. `truth` is each row's class from 0, as int32."""
        grid = grid_of(levels, scopes)
        counts = cells.empty(grid.offsets, classes)
        for rows in blocks(len(codes), 2**21 // (len(scopes) + 1)):
            cells.count(grid.cells(codes[rows]), grid.offsets, truth[rows], weights[rows], counts)
        return cls(levels, scopes, counts)

    @property
    def class_count(self) -> int:
        return int(self.counts.shape[1])

    def __getitem__(self, scope: int) -> Array:
        """One table: an axis for each variable, in which 0 is 'missing', then the classes."""
        return self.grid.table(self.counts, scope)

    def for_classes(self, classes: Array) -> Tables:
        return Tables(self.levels, self.scopes, pick(self.counts, classes, axis=1))

    def for_columns(self, order: Array) -> Tables:
        """With variable `order[v]` as variable v. Every scope must be in rising order."""
        position, moved = {scope: g for g, scope in enumerate(self.scopes)}, []
        for scope in self.scopes:
            old = order[list(scope)]
            table = self[position[tuple(sorted(old.tolist()))]]
            moved.append(
                table.transpose(*old.argsort().argsort(), -1).reshape(-1, self.class_count)
            )
        return Tables(tuple(self.levels[v] for v in order), self.scopes, np.concatenate(moved))

    def __add__(self, other: Tables) -> Tables:
        require(self.scopes == other.scopes, "The tables")
        if self.levels == other.levels:
            return Tables(self.levels, self.scopes, self.counts + other.counts)
        levels = tuple(
            ours if ours == theirs else tuple(dict.fromkeys(ours + theirs))
            for ours, theirs in zip(self.levels, other.levels, strict=True)
        )
        return Tables(levels, self.scopes, self.over(levels).counts + other.over(levels).counts)

    def over(self, levels: Levels) -> Tables:
        """The same counts over other levels. A new level has none."""
        if levels == self.levels:
            return self
        sources = []
        for old, new in zip(self.levels, levels, strict=True):
            known = {level: k + 1 for k, level in enumerate(old)}
            sources.append(np.array([0, *(known.get(level, -1) for level in new)]))
        moved = []
        for g, scope in enumerate(self.scopes):
            table = self[g]
            for axis, v in enumerate(scope):
                table = pick(table, sources[v], axis)
            moved.append(table.reshape(-1, self.class_count))
        return Tables(levels, self.scopes, np.concatenate(moved))

    def without_empty(self) -> Tables:
        """Without the levels that no row has. The first scopes must be the single variables."""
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


def grid_of(levels: Levels, scopes: Scopes) -> Grid:
    return _grid(tuple(map(len, levels)), scopes)


@lru_cache(maxsize=16)
def _grid(levels: tuple[int, ...], scopes: Scopes) -> Grid:
    sizes = [count + 1 for count in levels]
    limits.require_within(
        max(sizes, default=1) - 1,
        limits.LEVELS,
        "levels or words in one column",
        "Leave the column out, or use the auto model, which pools the rare ones.",
    )
    return Grid(sizes, scopes)
