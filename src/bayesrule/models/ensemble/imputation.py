"""Drawing the cells that a row lacks, given its other cells and a class.

Only a stage's own statistics are used, never stored rows. Numbers come from each class's
multivariate normal, and the other cells from its count tables. Every row takes the same fixed
random numbers, dealt by the variables' rank, so a result depends on the row alone.
"""

from __future__ import annotations

from functools import cached_property
from statistics import NormalDist

import numpy as np

from bayesrule.base.chance import IMPUTATION, uniform
from bayesrule.base.threads import blocks
from bayesrule.base.types import Array
from bayesrule.base.value import ratio
from bayesrule.models.ensemble.count_tables import CountTables, Pair
from bayesrule.models.ensemble.discretizer import Encoded
from bayesrule.models.ensemble.stage import Stage
from bayesrule.models.ensemble.student_t import StudentT
from bayesrule.stats.normal import fill_gaps
from bayesrule.stats.summary import Summary

_NORMAL_QUANTILE = np.vectorize(NormalDist().inv_cdf, [float])


class Imputer:
    """counts: for each variable that varies, codes x classes, the most informative first."""

    def __init__(self, stage: Stage, summary: Summary, draws: int, pseudo_count: float) -> None:
        self.stage, self.summary, self.pseudo_count = stage, summary, pseudo_count
        self.counts: dict[int, Array] = {}
        self.pairs: list[Pair] = []
        for name, tables in stage.find(CountTables).items():
            self.counts = tables.marginals(summary.statistics[name])
            self.pairs = list(tables.pairs(summary.statistics[name]))
        self.draws = draws

    @cached_property
    def _uniforms(self) -> Array:
        """Draws x variables: a Latin hypercube, in which neighbouring draws are antithetic."""
        half, ranked = self.draws // 2, list(self.counts)
        keys = uniform(np.arange(half * len(ranked)), IMPUTATION).reshape(-1, half)
        strata = (2 * keys.argsort(axis=1).T + 0.5) / self.draws
        uniforms = np.full((self.draws, len(self.stage.discretizer.sizes)), 0.5)
        uniforms[::2, ranked], uniforms[1::2, ranked] = strata, 1 - strata
        return uniforms

    @cached_property
    def _normals(self) -> list[tuple[StudentT, Array, Array]]:
        """The discriminant, if there is one; its precisions; and classes x draws x variables."""
        found, rank = [], {variable: k for k, variable in enumerate(self.counts)}
        for name, learner in self.stage.find(StudentT).items():
            statistic = self.summary.statistics[name]
            class_weight = self.stage.class_weight(self.summary)
            means, precisions = learner.moments(statistic, class_weight)
            order = np.argsort([rank.get(v, -1) for v in learner.variables.tolist()])
            roots = np.linalg.cholesky(np.linalg.inv(precisions)[:, order][:, :, order])
            noise = _NORMAL_QUANTILE(self._uniforms[:, learner.variables[order]]) @ roots.swapaxes(
                1, 2
            )
            found.append((learner, precisions, means[:, None] + noise[:, :, order.argsort()]))
        return found

    def fill(self, rows: Encoded, unknown: Array, classes: Array, draw: Array) -> Encoded:
        """The rows with their `unknown` cells filled, each by its own class and number of draw."""
        discretizer, numbers, pending = self.stage.discretizer, rows.numbers.copy(), unknown.copy()
        for learner, precisions, samples in self._normals:
            if (wanted := unknown[:, learner.variables]).any():
                # Matheron's rule: an unconditional draw, moved to agree with the present cells.
                values, drawn = learner.with_gaps(rows), samples[classes, draw]
                for c in np.unique(classes):
                    distance = (values - drawn)[classes == c]
                    fill_gaps(distance, precisions[c])
                    values[classes == c] = drawn[classes == c] + distance
                low, median, high = learner.trimmed
                own = numbers[:, learner.variables]
                numbers[:, learner.variables] = np.where(
                    wanted, median + values * (high - low), own
                )
                pending[:, learner.variables] = False
        codes = rows.codes.copy()
        codes[:, : numbers.shape[1]] = discretizer.binner.codes(numbers)
        for variable in self.counts:
            if len(some := np.flatnonzero(pending[:, variable])):
                drawn = self._draw_codes(variable, codes[some], classes[some], draw[some])
                codes[some, variable] = drawn
                if variable < numbers.shape[1] and len(cuts := discretizer.cuts[variable]):
                    numbers[some, variable] = np.r_[np.nan, np.nextafter(cuts[0], -np.inf), cuts][
                        drawn
                    ]
        return Encoded(rows.batch, codes, numbers)

    def _draw_codes(self, variable: int, codes: Array, classes: Array, draw: Array) -> Array:
        """From P(x | class), times the dependence on each paired variable that has a value."""
        counts = self.counts[variable][1:]
        smoothed = counts + self.pseudo_count * ratio(
            counts.sum(axis=1, keepdims=True), counts.sum()
        )
        pairs = [pair for pair in self.pairs if pair.first == variable]
        cells, case = [pair.second_view[codes[:, pair.second]] for pair in pairs], classes
        for cell in [0, *cells]:  # Rows with the same class and paired cells are one case.
            _, example, case = np.unique(
                case * 2**24 + cell, return_index=True, return_inverse=True
            )
        drawn, targets = np.empty(len(codes), np.int32), self._uniforms[draw, variable]
        for part in blocks(len(example), 2**20 // len(counts)):
            rows = example[part]
            weights = smoothed.T[classes[rows]]
            for pair, cell in zip(pairs, cells, strict=True):
                weights *= self._dependence(pair)[:, cell[rows], classes[rows]].T[
                    :, pair.first_view[1:]
                ]
            # Each case's cumulative shares, plus its number, so that one search serves all.
            running = weights.cumsum(axis=1)
            running = ratio(running, running[:, -1:]) + np.arange(part.start, part.stop)[:, None]
            own = np.flatnonzero((case >= part.start) & (case < part.stop))
            drawn[own] = running.ravel().searchsorted(case[own] + targets[own]) % len(counts) + 1
        return drawn

    def _dependence(self, pair: Pair) -> Array:
        """P(x, y | class) / P(x | class) P(y | class), and 1 where y is missing."""
        counts = pair.counts
        margins = counts.sum(axis=1, keepdims=True) * counts.sum(axis=0, keepdims=True)
        expected = ratio(margins, counts.sum(axis=(0, 1)))
        factor: Array = (counts + self.pseudo_count) / (expected + self.pseudo_count)
        factor[:, 0] = 1
        return factor
