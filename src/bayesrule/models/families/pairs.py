"""Discrete columns that depend on one other: along a tree in `tan`, on each in turn in `aode`."""

from itertools import combinations

import numpy as np

from bayesrule.base.kernel import kernel
from bayesrule.base.types import Array
from bayesrule.base.value import require
from bayesrule.data.batch import Batch
from bayesrule.decision.bayes import log
from bayesrule.models.families.discrete import Frequencies, flag_unseen
from bayesrule.models.families.smoothing import Smoothing
from bayesrule.models.family import Family, Likelihood, settle
from bayesrule.stats.cells import Lookup, offsets_of
from bayesrule.stats.cuts import Binner, bin_names
from bayesrule.stats.dependence import information, spanning_tree
from bayesrule.stats.levels import Coder, discover
from bayesrule.stats.summary import Labelled
from bayesrule.stats.tables import Groups, Tables, m_estimate, singles


class Pairs(Family, tag="pairs", frozen=True):
    """The variables are the categorical `columns`, then the `binned` columns with their `cuts`."""

    binned: tuple[int, ...]
    cuts: tuple[tuple[float, ...], ...]
    smoothing: tuple[Smoothing, ...]
    tree: bool

    @property
    def groups(self) -> Groups:
        count = len(self.columns) + len(self.binned)
        return (*singles(count), *combinations(range(count), 2))

    def bins(self, batch: Batch) -> Array:
        return Binner([np.array(cuts) for cuts in self.cuts]).codes(batch.numbers(self.binned))

    def summarize(self, rows: Labelled) -> Tables:
        levels, codes = discover(rows.batch, self.columns)
        levels += tuple(bin_names(np.array(cuts)) for cuts in self.cuts)
        codes = np.hstack([codes, self.bins(rows.batch)])
        return Tables.count(levels, self.groups, codes, *rows.by_class)

    def moved(self, places: Array, statistic: Tables) -> tuple[Family, Tables]:
        own, split = places[[*self.columns, *self.binned]], len(self.columns)
        order = np.append(own[:split].argsort(), split + own[split:].argsort())
        columns = tuple(own[order].tolist())
        cuts = tuple(self.cuts[v - split] for v in order[split:])
        smoothing = tuple(self.smoothing[v] for v in order)
        family = Pairs(columns[:split], columns[split:], cuts, smoothing, self.tree)
        return family, statistic.for_columns(order)

    def estimate(self, statistic: Tables, weight: Array) -> Likelihood:
        require(statistic.groups == self.groups and len(self.cuts) == len(self.binned), "Pairs")
        bins = tuple(bin_names(np.array(cuts)) for cuts in self.cuts)
        tables = statistic.over(statistic.observed().levels[: len(self.columns)] + bins)
        return Tree(self, tables) if self.tree else Average(self, tables)


class Dependent(Likelihood):
    """links: the pairs of variables that the model joins. strength: how much each counts."""

    links: list[tuple[int, int]]
    strength: float

    def __init__(self, family: Pairs, tables: Tables) -> None:
        self.family, self.tables = family, tables
        self.columns = [*family.columns, *family.binned]
        count = len(self.columns)
        self.coder = Coder(tables.levels[: len(family.columns)])
        alone = Tables(tables.levels, singles(count), tables.counts[: tables.grid.offsets[count]])
        self.alone = Frequencies(self.columns, alone, family.smoothing)
        self._group = {group: g for g, group in enumerate(tables.groups)}

    def counts(self, a: int, b: int) -> Array:
        """Levels of a x levels of b x classes, over the rows that have both."""
        table = self.tables[self._group[min(a, b), max(a, b)]][1:, 1:]
        return np.ascontiguousarray(table if a < b else table.swapaxes(0, 1))

    def conditional(self, parent: int, child: int) -> Array:
        """P(child | parent, class): levels of the parent x levels of the child x classes."""
        counts, levels = self.counts(parent, child), self.tables.levels[child]
        smoothing = self.family.smoothing[child]
        m, p = smoothing.weight(len(levels)), smoothing.guess(levels)[:, None]
        return m_estimate(counts, counts.sum(axis=1, keepdims=True), m, p)

    def codes(self, batch: Batch) -> Array:
        return np.hstack([self.coder.codes(batch, self.family.columns), self.family.bins(batch)])

    def share(self, batch: Batch, evidence: Array) -> None:
        codes = self.codes(batch)
        parts = self.alone.lookup.each(codes)
        for a, b in self.links:
            rows = np.flatnonzero(codes[:, a] * codes[:, b])
            first, second = codes[rows, a] - 1, codes[rows, b] - 1
            with np.errstate(invalid="ignore"):
                term = log(self.conditional(a, b)[first, second]) - log(
                    self.alone.chances(b)[second]
                )
            parts[rows[:, None], [a, b]] += (
                np.nan_to_num(term, neginf=0)[:, None] * self.strength / 2
            )
        evidence[:, self.columns] += settle(self, batch, parts, codes > 0)

    def flag(self, batch: Batch, flags: Array) -> None:
        flag_unseen(self.coder, batch, self.family.columns, flags)


class Tree(Dependent):
    """Tree-augmented naive Bayes (Friedman, Geiger and Goldszmidt). Gaps are summed out."""

    def __init__(self, family: Pairs, tables: Tables) -> None:
        super().__init__(family, tables)
        used = [v for v, levels in enumerate(tables.levels) if levels]
        strength = np.zeros((len(used), len(used)))
        for a, b in combinations(range(len(used)), 2):
            strength[a, b] = information(self.counts(used[a], used[b]))[0]
        # The root is the variable that says most about the class, whatever the columns' order.
        told = [information(np.ascontiguousarray(tables[v][1:, :, None]))[0] for v in used]
        order = np.argsort(-np.round(told, 7), kind="stable")
        ranked = [used[k] for k in order]
        tree = spanning_tree((strength + strength.T)[np.ix_(order, order)]) if used else []
        self.links, self.strength = [(ranked[a], ranked[b]) for a, b in tree], 1.0
        self.root = ranked[:1]
        parts = [self.alone.chances(v)[None] for v in self.root]
        parts += [self.conditional(*link) for link in self.links]
        self._edges = np.array([(-1, v) for v in self.root] + self.links, np.int64).reshape(-1, 2)
        self._starts = offsets_of(part.shape[0] * part.shape[1] for part in parts)
        flat = [part.reshape(-1, tables.classes) for part in parts]
        self._chances = np.concatenate([*flat, np.empty((0, tables.classes))])
        self._states = offsets_of(map(len, tables.levels))

    def add(self, batch: Batch, total: Array) -> None:
        _sum_tree(
            self.codes(batch), self._edges, self._starts, self._states, self._chances, total.T
        )


@kernel
def _sum_tree(
    codes: Array, edges: Array, starts: Array, states: Array, chances: Array, total: Array
) -> None:
    """From the leaves up. `below` is P(the cells under a missing variable | each of its states)."""
    classes = len(total)
    below, product = np.ones((states[-1], classes)), np.empty(classes)
    for i in range(len(codes)):
        product[:] = 1
        for e in range(len(edges) - 1, -1, -1):
            parent, child = edges[e, 0], edges[e, 1]
            width, own = states[child + 1] - states[child], codes[i, child]
            given = 1 if parent < 0 else codes[i, parent]
            first, last = (given - 1, given) if given else (0, states[parent + 1] - states[parent])
            for state in range(first, last):
                row = starts[e] + state * width
                for c in range(classes):
                    chance = chances[row + own - 1, c] if own else 0.0
                    for s in range(0 if own else width):
                        chance += chances[row + s, c] * below[states[child] + s, c]
                    if given:
                        product[c] *= chance
                    else:
                        below[states[parent] + state, c] *= chance
            if not own:
                below[states[child] : states[child + 1]] = 1
            if e % 16 == 0:  # Before the product can underflow.
                for c in range(classes):
                    total[c, i] += np.log(product[c])
                    product[c] = 1


class Average(Dependent):
    """Averaged one-dependence estimators (Webb, Boughton and Wang).

    Each present cell in turn is the parent of all the others, and the likelihoods are averaged.
    """

    def __init__(self, family: Pairs, tables: Tables) -> None:
        super().__init__(family, tables)
        count = len(self.columns)
        self.links, self.strength = list(combinations(range(count), 2)), 2 / count
        self.sizes = np.array([len(levels) + 1 for levels in tables.levels], np.int32)
        self.lookups = [self._under(parent) for parent in range(count)]

    def _under(self, parent: int) -> Lookup:
        parts = []
        for child, size in enumerate(self.sizes):
            part = np.zeros((self.sizes[parent], size, self.tables.classes))
            own = child == parent
            part[1:, 1:] = log(
                self.alone.chances(child) if own else self.conditional(parent, child)
            )
            part[0] = -np.inf  # A missing cell is no parent.
            parts.append(part.reshape(-1, self.tables.classes))
        return Lookup(np.concatenate(parts), offsets_of(map(len, parts)))

    def add(self, batch: Batch, total: Array) -> None:
        codes = self.codes(batch)
        logs = np.zeros((len(self.lookups), *total.T.shape))
        for parent, lookup in enumerate(self.lookups):
            lookup.add(codes[:, parent, None] * self.sizes + codes, logs[parent].T)
        top = logs.max(axis=0, initial=-1e300)
        mixed = (top + log(np.exp(logs - top).sum(axis=0))).T
        total += np.where(codes.any(axis=1, keepdims=True), mixed, 0)
