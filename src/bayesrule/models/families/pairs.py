"""Discrete columns that depend on one other: along a tree in `tan`, on each in turn in `aode`."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from bayesrule.base.kernel import kernel
from bayesrule.base.types import Array
from bayesrule.base.value import require
from bayesrule.data.batch import Batch
from bayesrule.decision.bayes import log
from bayesrule.models.families.discrete import Categorical, TableLikelihood
from bayesrule.models.families.smoothing import Smoothing
from bayesrule.models.family import Constants, Family, Likelihood, distribute_remainder
from bayesrule.models.novelty import Flags
from bayesrule.stats.cells import Lookup, offsets_of
from bayesrule.stats.cuts import Binner, bin_names, mdl_bins
from bayesrule.stats.dependence import information, spanning_tree
from bayesrule.stats.histogram import Histogram
from bayesrule.stats.levels import LevelEncoder, find_levels
from bayesrule.stats.summary import Labelled
from bayesrule.stats.tables import Scopes, Tables, m_estimate, singles

_MOST_COLUMNS = 100
_MOST_CELLS = 20_000_000


class OneDependence(Family, frozen=True):
    """The variables are the categorical `columns`, then the `binned` columns with their `cuts`."""

    binned: tuple[int, ...]
    cuts: tuple[tuple[float, ...], ...]
    smoothing: tuple[Smoothing, ...]
    tree: bool

    @property
    def scopes(self) -> Scopes:
        count = len(self.columns) + len(self.binned)
        return (*singles(count), *combinations(range(count), 2))

    def bins(self, batch: Batch) -> Array:
        return Binner([np.array(cuts) for cuts in self.cuts]).codes(batch.numbers(self.binned))

    def summarize(self, rows: Labelled) -> Tables:
        levels, codes = find_levels(rows.batch, self.columns)
        levels += tuple(bin_names(np.array(cuts)) for cuts in self.cuts)
        codes = np.hstack([codes, self.bins(rows.batch)])
        return Tables.count(levels, self.scopes, codes, *rows.targets)

    def reorder(self, places: Array, statistic: Tables) -> tuple[Family, Tables]:
        own, split = places[[*self.columns, *self.binned]], len(self.columns)
        order = np.append(own[:split].argsort(), split + own[split:].argsort())
        columns = tuple(own[order].tolist())
        cuts = tuple(self.cuts[v - split] for v in order[split:])
        smoothing = tuple(self.smoothing[v] for v in order)
        family = OneDependence(columns[:split], columns[split:], cuts, smoothing, self.tree)
        return family, statistic.for_columns(order)

    def estimate(self, statistic: Tables, class_weight: Array, constants: Constants) -> Likelihood:
        require(statistic.scopes == self.scopes and len(self.cuts) == len(self.binned), "The pairs")
        bins = tuple(bin_names(np.array(cuts)) for cuts in self.cuts)
        tables = statistic.over(statistic.without_empty().levels[: len(self.columns)] + bins)
        return TreeLikelihood(self, tables) if self.tree else AveragedLikelihood(self, tables)


def choose_paired(
    sample: Labelled, categorical: Sequence[int], binned: Sequence[int]
) -> tuple[tuple[int, ...], dict[int, tuple[float, ...]]]:
    """The most informative columns whose pairs fit in memory: categorical ones, and binned ones."""
    cuts, tables = {}, {}
    for j in binned:
        histogram = Histogram.of(sample.batch.numbers([j])[:, 0], *sample.targets)
        # A column that says little alone may say much beside another, so it keeps four bins.
        cuts[j], tables[j] = mdl_bins(*histogram.in_order(), least=4)
    for j in categorical:
        tables[j] = Categorical((j,), ()).summarize(sample).without_empty()[0]
    gains = {j: np.subtract(*information(table[:, :, None].copy())) for j, table in tables.items()}
    chosen, levels, cells = list[int](), 0, 0
    for j in sorted(gains, key=lambda j: -gains[j]):
        more = levels * len(tables[j]) * len(sample.labels)
        if len(chosen) < _MOST_COLUMNS and len(tables[j]) < 1000 and cells + more < _MOST_CELLS:
            chosen.append(j)
            levels, cells = levels + len(tables[j]), cells + more
    chosen.sort()
    kept_cuts = {j: tuple(cuts[j].tolist()) for j in chosen if j in cuts}
    return tuple(j for j in chosen if j not in cuts), kept_cuts


class PairLikelihood(Likelihood):
    """links: the pairs of variables that the model joins.

    shares: links x 2, how much of a link's correction to independence each end is credited with.
    """

    links: list[tuple[int, int]]
    shares: Array

    def __init__(self, family: OneDependence, tables: Tables) -> None:
        self.family, self.tables = family, tables
        self.columns = [*family.columns, *family.binned]
        count = len(self.columns)
        self.encoder = LevelEncoder(tables.levels[: len(family.columns)])
        alone = Tables(tables.levels, singles(count), tables.counts[: tables.grid.offsets[count]])
        self.alone = TableLikelihood(self.columns, alone, family.smoothing)
        self._scope = {scope: g for g, scope in enumerate(tables.scopes)}

    def counts(self, a: int, b: int) -> Array:
        """Levels of a x levels of b x classes, over the rows that have both."""
        table = self.tables[self._scope[min(a, b), max(a, b)]][1:, 1:]
        return np.ascontiguousarray(table if a < b else table.swapaxes(0, 1))

    def conditional(self, parent: int, child: int) -> Array:
        """P(child | parent, class): levels of the parent x levels of the child x classes."""
        counts, levels = self.counts(parent, child), self.tables.levels[child]
        smoothing = self.family.smoothing[child]
        m, p = smoothing.weight(len(levels)), smoothing.prior(levels)[:, None]
        return m_estimate(counts, counts.sum(axis=1, keepdims=True), m, p)

    def codes(self, batch: Batch) -> Array:
        return np.hstack([self.encoder.codes(batch, self.family.columns), self.family.bins(batch)])

    def attribute(self, batch: Batch, evidence: Array) -> None:
        codes = self.codes(batch)
        parts = self.alone.lookup.each(codes)
        for (a, b), shares in zip(self.links, self.shares, strict=True):
            rows = np.flatnonzero(codes[:, a] * codes[:, b])
            first, second = codes[rows, a] - 1, codes[rows, b] - 1
            with np.errstate(invalid="ignore"):
                term = log(self.conditional(a, b)[first, second]) - log(
                    self.alone.probabilities(b)[second]
                )
            parts[rows[:, None], [a, b]] += np.nan_to_num(term, neginf=0)[:, None] * shares[:, None]
        evidence[:, self.columns] += distribute_remainder(self, batch, parts, codes > 0)

    def flag(self, batch: Batch, flags: Flags) -> None:
        flags.mark_unseen(batch, *self.encoder.unseen(batch, self.family.columns))


class TreeLikelihood(PairLikelihood):
    """Tree-augmented naive Bayes (Friedman, Geiger and Goldszmidt). Gaps are summed out."""

    def __init__(self, family: OneDependence, tables: Tables) -> None:
        super().__init__(family, tables)
        used = [v for v, levels in enumerate(tables.levels) if levels]
        strength = np.zeros((len(used), len(used)))
        for a, b in combinations(range(len(used)), 2):
            strength[a, b] = information(self.counts(used[a], used[b]))[0]
        # The root is the variable that says most about the class, whatever the columns' order.
        relevance = [information(np.ascontiguousarray(tables[v][1:, :, None]))[0] for v in used]
        order = np.argsort(-np.round(relevance, 7), kind="stable")
        ranked = [used[k] for k in order]
        tree = spanning_tree((strength + strength.T)[np.ix_(order, order)]) if used else []
        self.links, self.shares = [(ranked[a], ranked[b]) for a, b in tree], _shares(tree)
        self.root = ranked[:1]
        parts = [self.alone.probabilities(v)[None] for v in self.root]
        parts += [self.conditional(*link) for link in self.links]
        self._edges = np.array([(-1, v) for v in self.root] + self.links, np.int64).reshape(-1, 2)
        self._starts = offsets_of(part.shape[0] * part.shape[1] for part in parts)
        flat = [part.reshape(-1, tables.class_count) for part in parts]
        self._probabilities = np.concatenate([*flat, np.empty((0, tables.class_count))])
        self._states = offsets_of(map(len, tables.levels))

    def add(self, batch: Batch, total: Array) -> None:
        _sum_tree(
            self.codes(batch), self._edges, self._starts, self._states, self._probabilities, total.T
        )


def _shares(tree: list[tuple[int, int]]) -> Array:
    """Each end takes the share of the tree that lies beyond it, so that copies get equal credit.

    With halves, a variable that several others repeat would lose more than all its own evidence.
    """
    below = np.ones(len(tree) + 1)
    for parent, child in reversed(tree):
        below[parent] += below[child]
    beyond = below[[child for _, child in tree]] / len(below)
    return np.column_stack([beyond, 1 - beyond])


@kernel
def _sum_tree(
    codes: Array, edges: Array, starts: Array, states: Array, probabilities: Array, total: Array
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
                    probability = probabilities[row + own - 1, c] if own else 0.0
                    for s in range(0 if own else width):
                        probability += probabilities[row + s, c] * below[states[child] + s, c]
                    if given:
                        product[c] *= probability
                    else:
                        below[states[parent] + state, c] *= probability
            if not own:
                below[states[child] : states[child + 1]] = 1
            if e % 16 == 0:  # Before the product can underflow.
                for c in range(classes):
                    total[c, i] += np.log(product[c])
                    product[c] = 1


class AveragedLikelihood(PairLikelihood):
    """Averaged one-dependence estimators (Webb, Boughton and Wang).

    Each present cell in turn is the parent of all the others, and the likelihoods are averaged.
    """

    def __init__(self, family: OneDependence, tables: Tables) -> None:
        super().__init__(family, tables)
        count = len(self.columns)
        self.links = list(combinations(range(count), 2))
        self.shares = np.full((len(self.links), 2), 1 / count)
        self.sizes = np.array([len(levels) + 1 for levels in tables.levels], np.int32)
        self.lookups = [self._under(parent) for parent in range(count)]

    def _under(self, parent: int) -> Lookup:
        parts = []
        for child, size in enumerate(self.sizes):
            part = np.zeros((self.sizes[parent], size, self.tables.class_count))
            own = child == parent
            part[1:, 1:] = log(
                self.alone.probabilities(child) if own else self.conditional(parent, child)
            )
            part[0] = -np.inf  # A missing cell is no parent.
            parts.append(part.reshape(-1, self.tables.class_count))
        return Lookup(np.concatenate(parts), offsets_of(map(len, parts)))

    def add(self, batch: Batch, total: Array) -> None:
        codes = self.codes(batch)
        logs = np.zeros((len(self.lookups), *total.T.shape))
        for parent, lookup in enumerate(self.lookups):
            lookup.add(codes[:, parent, None] * self.sizes + codes, logs[parent].T)
        top = logs.max(axis=0, initial=-1e300)
        mixed = (top + log(np.exp(logs - top).sum(axis=0))).T
        total += np.where(codes.any(axis=1, keepdims=True), mixed, 0)
