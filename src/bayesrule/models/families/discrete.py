"""A table of m-estimates for each categorical or binned column."""

from collections.abc import Sequence

import numpy as np

from bayesrule.base.numerals import fraction
from bayesrule.base.types import Array
from bayesrule.base.value import require
from bayesrule.data.batch import Batch, Positions
from bayesrule.decision.bayes import log
from bayesrule.models.families.smoothing import Smoothing
from bayesrule.models.family import Constants, Family, Likelihood, Step
from bayesrule.models.novelty import Flags
from bayesrule.stats.cells import Lookup
from bayesrule.stats.cuts import Binner, bin_names, mdl_bins
from bayesrule.stats.histogram import Histograms
from bayesrule.stats.levels import LevelEncoder, find_levels
from bayesrule.stats.summary import Labelled
from bayesrule.stats.tables import Tables, m_estimate, singles


class Categorical(Family, frozen=True):
    smoothing: tuple[Smoothing, ...]

    def summarize(self, rows: Labelled) -> Tables:
        levels, codes = find_levels(rows.batch, self.columns)
        return Tables.count(levels, singles(len(levels)), codes, *rows.targets)

    def estimate(self, statistic: Tables, class_weight: Array, constants: Constants) -> Likelihood:
        return TableLikelihood(self.columns, statistic.without_empty(), self.smoothing)


class Binned(Family, frozen=True):
    smoothing: tuple[Smoothing, ...]

    def summarize(self, rows: Labelled) -> Histograms:
        return Histograms.of(rows.batch.numbers(self.columns), *rows.targets)

    def estimate(
        self, statistic: Histograms, class_weight: Array, constants: Constants
    ) -> Likelihood:
        bins = [mdl_bins(*h.in_order(), position=constants.cut_position) for h in statistic.columns]
        cuts, missing = [own.cuts for own in bins], np.zeros(len(class_weight))
        counts = [row for own in bins for row in (missing, *own.counts)]
        tables = Tables(tuple(map(bin_names, cuts)), singles(len(cuts)), np.array(counts))
        return BinnedLikelihood(self.columns, tables, self.smoothing, cuts)


class TableLikelihood(Likelihood):
    """P(level | c) = (n_c + m p) / (n + m). A missing cell or an unseen level is no evidence."""

    def __init__(self, columns: Positions, tables: Tables, smoothing: Sequence[Smoothing]) -> None:
        require(tables.scopes == singles(len(columns)), "Columns and tables")
        self.columns, self.tables = columns, tables
        self.encoder = LevelEncoder(tables.levels)
        offsets = tables.grid.offsets
        sizes = np.diff(offsets)
        present = tables.counts.copy()
        present[offsets[:-1]] = 0
        # Each of these has an entry for every cell.
        pairs = list(zip(smoothing, tables.levels, strict=True))
        self.total = np.add.reduceat(present, offsets[:-1]).repeat(sizes, axis=0)
        self.m = np.repeat([s.weight(len(levels)) for s, levels in pairs], sizes)[:, None]
        self.p = (1 / np.maximum(sizes - 1, 1)).repeat(sizes)[:, None]
        for (own, levels), start in zip(pairs, offsets[:-1].tolist(), strict=True):
            if own.p is not None:
                self.p[start + 1 : start + 1 + len(levels), 0] = own.prior(levels)
        self.probability = m_estimate(present, self.total, self.m, self.p)
        self.probability[offsets[:-1]] = 1
        self.probability[np.repeat(sizes <= 2, sizes)] = 1
        self.lookup = Lookup(log(self.probability), offsets)

    def probabilities(self, variable: int) -> Array:
        """P(level | class): levels x classes."""
        return self.tables.grid.table(self.probability, variable)[1:]

    def codes(self, batch: Batch) -> Array:
        return self.encoder.codes(batch, self.columns)

    def add(self, batch: Batch, total: Array) -> None:
        self.lookup.add(self.codes(batch), total)

    def attribute(self, batch: Batch, evidence: Array) -> None:
        evidence[:, list(self.columns)] += self.lookup.each(self.codes(batch))

    def flag(self, batch: Batch, flags: Flags) -> None:
        flags.mark_unseen(batch, *self.encoder.unseen(batch, self.columns))

    def steps(self, row: Batch) -> list[Step]:
        steps = []
        for v, code in enumerate(self.codes(row)[0]):
            if code and len(self.tables.levels[v]) > 1:
                cell = self.lookup.offsets[v] + code
                m, p = self.m[cell, 0], fraction(self.p[cell, 0])
                lines = zip(
                    *(a[cell] for a in (self.tables.counts, self.total, self.probability)),
                    strict=True,
                )
                working = [
                    f"({count:g} + {m:g} × {p}) / ({n:g} + {m:g}) = {fraction(estimate)}"
                    for count, n, estimate in lines
                ]
                steps.append(Step(self.columns[v], working, self.probability[cell]))
        return steps


class BinnedLikelihood(TableLikelihood):
    def __init__(
        self, columns: Positions, tables: Tables, smoothing: Sequence[Smoothing], cuts: list[Array]
    ) -> None:
        super().__init__(columns, tables, smoothing)
        self.binner = Binner(cuts)

    def codes(self, batch: Batch) -> Array:
        return self.binner.codes(batch.numbers(self.columns))

    def flag(self, batch: Batch, flags: Flags) -> None:
        """Every number falls in a bin."""
