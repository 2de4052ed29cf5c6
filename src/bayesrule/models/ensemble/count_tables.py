"""Count tables of one column or two: how much more often a cell occurs than expected.

For one column, the term is ln (n_xc + a) / (n_x n_c / n + a), which estimates ln P(x | c) / P(x).
For two, it is ln (n_xyc + a) / (n_xc n_yc / n_c + a), the correction to their independence.
Each is an m-estimate whose p is the expected share. An empty cell is no evidence.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from bayesrule.base.kernel import kernel
from bayesrule.base.threads import blocks, in_parallel
from bayesrule.base.types import Array
from bayesrule.base.value import ratio, require
from bayesrule.models.ensemble.base_learner import BaseLearner, FittedBaseLearner
from bayesrule.models.ensemble.discretizer import OTHER, Discretizer, Encoded
from bayesrule.models.ensemble.screening import Screening
from bayesrule.stats import cells
from bayesrule.stats.dependence import information, spanning_tree
from bayesrule.stats.summary import Labelled
from bayesrule.stats.sums import Sums

_LEVELS, _FINE, _COARSE, _PAIRS, _MINOR = range(5)
"""The groups of terms: levels, fine bins, coarse bins, pairs, and the unselected columns."""

_MINOR_BINS = 3
_PAIR_LEVELS = 24
_PAIR_COLUMNS = 64
_PAIR_CELLS = 2**21
_PAIR_ROWS = 8000
_OWN_TERMS = 8000
"""Past this many tables times classes, the tables of a group share one term."""


class Pair(NamedTuple):
    """Two variables, the view of each one's codes, and their counts: first x second x classes."""

    first: int
    second: int
    first_view: Array
    second_view: Array
    counts: Array


class CountTables(BaseLearner, frozen=True):
    """A view is a variable in coarser codes, and a table crosses one view or two.

    sources, maps: for each view, its variable, and its code for each code of that variable.
    tables: tables x 2 views, the second -1 for none. terms: the term that each table adds to.
    groups: the group of each term.
    m: if the user gave one, the pseudo-count of a whole table of one column.
    pseudo_count, pair_pseudo_count: `a` in a table of one column unless m is given, and of two.
    """

    sources: Array
    maps: tuple[Array, ...]
    tables: Array
    terms: Array
    groups: tuple[int, ...]
    m: float | None = None
    pseudo_count: float = 1.0
    pair_pseudo_count: float = 2.0
    least_pseudo_count: float = 1e-3

    @property
    def term_groups(self) -> list[int]:
        return list(self.groups)

    def check(self, discretizer: Discretizer) -> None:
        require(
            [len(m) for m in self.maps] == discretizer.sizes[self.sources].tolist(), "The views"
        )
        flat, views = self._flat[0], self.tables
        require(self.sources.min() >= 0 and flat.min() >= 0 and flat.max() < 2**22, "The views")
        require(views.shape == (len(self.terms), 2) and views[:, 0].min() >= 0, "The tables")
        require(views.min() >= -1 and views.max() < len(self.maps), "Tables and views")
        require(self.terms.min() >= 0 and self.terms.max() < len(self.groups), "Tables and terms")

    @cached_property
    def _flat(self) -> tuple[Array, Array]:
        return np.concatenate(self.maps).astype(np.int32), cells.offsets_of(map(len, self.maps))

    @cached_property
    def shapes(self) -> Array:
        flat, starts = self._flat
        sizes: Array = np.append(np.maximum.reduceat(flat, starts[:-1]) + 1, 1).astype(np.int64)
        return sizes[self.tables]

    @cached_property
    def offsets(self) -> Array:
        return cells.offsets_of(self.shapes.prod(axis=1).tolist())

    def features(self, rows: Encoded) -> Array:
        return _cells(rows.codes, self.sources, *self._flat, self.tables, self.shapes)

    def summarize(self, features: Array, rows: Labelled) -> Sums:
        counts = cells.empty(self.offsets, len(rows.labels))
        cells.count(features, self.offsets, rows.truth, rows.weights, counts)
        return Sums(counts)

    def widen(self, statistic: Sums, discretizer: Discretizer) -> tuple[CountTables, Sums]:
        """With an empty cell for each new level in its column's own table. Pairs pool them."""
        alone, maps = set(self.tables[self.tables[:, 1] < 0, 0].tolist()), []
        for view, (old, size) in enumerate(
            zip(self.maps, discretizer.sizes[self.sources], strict=True)
        ):
            maps.append(
                np.append(
                    old, np.arange(len(old), size) if view in alone else [OTHER] * (size - len(old))
                ).astype(int)
            )
        wider = replace(self, maps=tuple(maps))
        places = self.offsets[1:].repeat(np.diff(wider.offsets) - np.diff(self.offsets))
        return wider, Sums(np.insert(statistic.total, places, 0, axis=0))

    def marginals(self, statistic: Sums) -> dict[int, Array]:
        """Each variable's counts, codes x classes, the most informative variable first."""
        found: dict[int, Array] = {}
        for t in np.flatnonzero(self.tables[:, 1] < 0):  # A variable's finest table comes last.
            view = self.tables[t, 0]
            cell = self.maps[view]
            counts = statistic.total[self.offsets[t] + cell] / np.bincount(cell)[cell, None]
            found[int(self.sources[view])] = counts
        return found

    def pairs(self, statistic: Sums) -> Iterator[Pair]:
        """Each table of two variables, once for each as the first."""
        for t in np.flatnonzero(self.tables[:, 1] >= 0):
            counts = statistic.total[self.offsets[t] : self.offsets[t + 1]]
            counts, (a, b) = counts.reshape(*self.shapes[t], -1), self.tables[t]
            yield Pair(self.sources[a], self.sources[b], self.maps[a], self.maps[b], counts)
            counts = counts.swapaxes(0, 1)
            yield Pair(self.sources[b], self.sources[a], self.maps[b], self.maps[a], counts)

    def _with_margins(self, statistic: Sums) -> tuple[Array, Array]:
        """For each cell and class, the count and the three margins; for each table, `a`."""
        require(len(statistic.total) == self.offsets[-1], "Tables and counts")
        counts, alone = np.ascontiguousarray(statistic.total), self.tables[:, 1] < 0
        own = self.pseudo_count if self.m is None else self.m / self.shapes[:, 0]
        pseudo_counts = np.where(alone, own, self.pair_pseudo_count).clip(self.least_pseudo_count)
        return _margins(counts, self.offsets, self.shapes, alone), pseudo_counts

    def held_out_terms(
        self, statistic: Sums, class_weight: Array, features: Array, rows: Labelled, out: Array
    ) -> None:
        parts, pseudo_counts = self._with_margins(statistic)
        out[:] = 0
        for some in blocks(len(self.tables), 2**18 // out[0].size):
            ratios = _leave_one_out(
                np.ascontiguousarray(features[:, some].T) + self.offsets[some, None],
                parts, pseudo_counts[some], self.tables[some, 1] < 0, rows.truth, rows.weights,
            )  # fmt: skip
            _add_terms(np.log(ratios, out=ratios), self.terms[some], out)

    def estimate(
        self, statistic: Sums, class_weight: Array, coefficients: Array, discretizer: Discretizer
    ) -> FittedBaseLearner:
        parts, pseudo_counts = self._with_margins(statistic)
        (count, first, second, whole), sizes = parts.transpose(2, 0, 1), np.diff(self.offsets)
        a, each = pseudo_counts.repeat(sizes)[:, None], coefficients[self.terms]
        scores = (
            np.log((count + a) / (ratio(first * second, whole) + a)) * each.repeat(sizes)[:, None]
        )
        used = each > 0
        kept = replace(self, tables=self.tables[used], terms=self.terms[used])
        return _FittedTables(
            kept, cells.Lookup(scores[used.repeat(sizes)], kept.offsets), discretizer
        )


class _FittedTables(FittedBaseLearner):
    def __init__(
        self, learner: CountTables, lookup: cells.Lookup, discretizer: Discretizer
    ) -> None:
        self.learner, self.lookup, self.alone = learner, lookup, learner.tables[:, 1] < 0
        self.columns = discretizer.columns[learner.sources[learner.tables]]

    def add(self, rows: Encoded, total: Array) -> None:
        self.lookup.add(self.learner.features(rows), total)

    def attribute(self, rows: Encoded, evidence: Array) -> None:
        self._scatter(rows, self.alone, self.columns[:, 0], self.lookup.scores, evidence)

    @cached_property
    def _half_spans(self) -> Array:
        return np.ptp(self.lookup.scores, axis=1, keepdims=True) / 2  # type: ignore[no-any-return]

    def add_joint_sizes(self, rows: Encoded, sizes: Array) -> None:
        for columns in self.columns.T if not self.alone.all() else ():
            self._scatter(rows, ~self.alone, columns, self._half_spans, sizes[:, :, None])

    def _scatter(
        self, rows: Encoded, tables: Array, columns: Array, values: Array, out: Array
    ) -> None:
        found, offsets = self.learner.features(rows), self.learner.offsets
        _add_by_column(found, offsets, np.flatnonzero(tables), columns, values, out)


@kernel
def _add_by_column(
    found: Array, offsets: Array, tables: Array, columns: Array, values: Array, out: Array
) -> None:
    """Add the values of each row's cell, in some of the tables, to that table's column."""
    for i in range(len(found)):
        for t in tables:
            for c in range(values.shape[1]):
                out[i, columns[t], c] += values[offsets[t] + found[i, t], c]


@kernel
def _cells(
    codes: Array, sources: Array, maps: Array, starts: Array, tables: Array, shapes: Array
) -> Array:
    found = np.empty((len(codes), len(tables)), np.int32)
    seen = np.zeros(len(sources) + 1, np.int32)  # Entry 0 serves the view -1.
    for i in range(len(codes)):
        for v in range(len(sources)):
            seen[v + 1] = maps[np.uint64(starts[v] + codes[i, np.uint64(sources[v])])]
        for t in range(len(tables)):
            first, second = np.uint64(tables[t, 0] + 1), np.uint64(tables[t, 1] + 1)
            found[i, t] = seen[first] * shapes[t, 1] + seen[second]
    return found


@kernel
def _margins(counts: Array, offsets: Array, shapes: Array, alone: Array) -> Array:
    """Cells x classes x (the count, and the margins A, B and C whose A B / C is expected)."""
    classes = counts.shape[1]
    parts = np.empty((len(counts), classes, 4))
    for t in range(len(shapes)):
        height, width = shapes[t, 0], shapes[t, 1]
        rows, columns = np.zeros((height, classes + 1)), np.zeros((width, classes + 1))
        whole = np.zeros(classes + 1)  # The last entry of each is for all classes together.
        for k in range(height * width):
            for c in range(classes):
                for at in (c, classes):
                    rows[k // width, at] += counts[offsets[t] + k, c]
                    columns[k % width, at] += counts[offsets[t] + k, c]
                    whole[at] += counts[offsets[t] + k, c]
        for k in range(height * width):
            for c in range(classes):
                part, at = parts[offsets[t] + k, c], classes if alone[t] else c
                part[0], part[1] = counts[offsets[t] + k, c], rows[k // width, at]
                part[2], part[3] = columns[k % width, c], whole[at]
    return parts


@kernel
def _leave_one_out(
    found: Array, parts: Array, pseudo_counts: Array, alone: Array, truth: Array, weights: Array
) -> Array:
    ratios = np.empty((len(found), parts.shape[1], len(truth)), np.float32)
    for t in range(len(found)):
        for c in range(parts.shape[1]):
            for i in range(len(truth)):
                cell = np.uint64(found[t, i])
                own = weights[i] if truth[i] == c else 0.0
                shared = weights[i] if alone[t] else own
                whole = max(parts[cell, c, 3] - shared, 1e-9)
                margins = max((parts[cell, c, 1] - shared) * (parts[cell, c, 2] - own), 0.0)
                count = parts[cell, c, 0] - own + pseudo_counts[t]
                ratios[t, c, i] = count * whole / (margins + pseudo_counts[t] * whole)
    return ratios


@kernel
def _add_terms(logs: Array, terms: Array, out: Array) -> None:
    for t in range(len(logs)):
        for c in range(logs.shape[1]):
            total = out[terms[t], c]
            for i in range(logs.shape[2]):
                total[i] += logs[t, c, i]


def plan_count_tables(screening: Screening, m: float | None) -> CountTables:
    """Each selected column alone, under both its binnings, and the pairs along a Chow-Liu tree.

    No table has MDL bins alone: a row helps to place those cuts, so its term is never left out.
    """
    sources: list[int] = []
    maps: list[Array] = []
    tables: list[tuple[int, int, int]] = []  # Two views and a group.

    def view(variable: int, codes: Array) -> int:
        sources.append(variable)
        maps.append(codes)
        return len(maps) - 1

    selected = set(screening.selected.tolist())
    paired: list[int] = []
    for v in screening.ranked.tolist():
        variable, own = screening.variables[v], v in selected
        every = np.arange(screening.discretizer.sizes[v], dtype=np.int32)
        if variable.coarse is None:
            tables.append((view(v, every), -1, _LEVELS if own else _MINOR))
            coarse = view(v, np.where(every < _PAIR_LEVELS, every, OTHER)) if own else -1
        else:
            # A faint column shows a trend at most, and more bins would only add noise.
            bins = variable.coarse[-1] if own else min(variable.coarse[-1], _MINOR_BINS)
            coarse = view(v, -(-variable.coarse * bins // variable.coarse[-1]))
            tables.append((coarse, -1, _COARSE if own else _MINOR))
            if own and len(every) > variable.coarse[-1] + 1:
                tables.append((view(v, every), -1, _FINE))
        if own and len(paired) < _PAIR_COLUMNS:
            paired.append(coarse)
    plain = np.column_stack([paired, np.full(len(paired), -1)]).astype(int)
    alone = CountTables(np.array(sources), tuple(maps), plain, plain[:, 0], ())
    tables += [(paired[a], paired[b], _PAIRS) for a, b in _chow_liu_pairs(alone, screening)]
    few = 3 * len(selected) * len(screening.sample.labels) <= _OWN_TERMS
    keys = [(group, t if few and group != _MINOR else -1) for t, (*_, group) in enumerate(tables)]
    term = {key: k for k, key in enumerate(dict.fromkeys(keys))}
    return CountTables(
        np.array(sources),
        tuple(maps),
        np.array([table[:2] for table in tables]),
        np.array([term[key] for key in keys]),
        tuple(group for group, _ in term),
        m,
    )


def _chow_liu_pairs(alone: CountTables, screening: Screening) -> list[tuple[int, int]]:
    """The edges of the Chow-Liu tree whose ends depend on each other beyond chance."""
    if len(alone.tables) < 2:
        return []
    step = len(screening.rows) // _PAIR_ROWS + 1
    some = Encoded(
        screening.rows.batch, screening.rows.codes[::step].copy(), screening.rows.numbers
    )
    codes, sizes = np.ascontiguousarray(alone.features(some).T), alone.shapes[:, 0].copy()
    truth, weights, classes = screening.sample.targets
    truth, weights = truth[::step].copy(), weights[::step].copy()
    pairs = np.array(list(combinations(range(len(codes)), 2)))
    found = in_parallel(
        lambda part: _dependence(codes, sizes, pairs[part], truth, weights, classes),
        blocks(len(pairs), 2**19 // len(truth)),
    )
    strength = np.zeros((len(codes), len(codes)))
    strength[tuple(pairs.T)] = strength[tuple(pairs.T[::-1])] = np.concatenate(list(found))
    edges = [edge for edge in spanning_tree(strength) if strength[edge] > 1e-6]
    edges.sort(key=lambda edge: -strength[edge].round(6))
    spent = np.cumsum([sizes[a] * sizes[b] * classes for a, b in edges])
    return edges[: np.count_nonzero(spent <= _PAIR_CELLS // 2)]


@kernel
def _dependence(
    codes: Array, sizes: Array, pairs: Array, truth: Array, weights: Array, classes: int
) -> Array:
    """The information in each pair of variables, less what it costs in parameters (Akaike's)."""
    strength = np.empty(len(pairs))
    for p in range(len(pairs)):
        a, b = pairs[p, 0], pairs[p, 1]
        table = np.zeros((sizes[a], sizes[b], classes))
        for i in range(len(truth)):
            table[np.uint32(codes[a, i]), np.uint32(codes[b, i]), np.uint32(truth[i])] += weights[i]
        gain, freedom = information(table)
        strength[p] = gain - freedom
    return strength
