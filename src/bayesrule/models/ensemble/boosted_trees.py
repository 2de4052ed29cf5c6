"""Boosted trees as a base learner. Their one term is what the rest of the stack had missed.

`boosting` grows them. Their statistic holds the leaves' values, so that these follow the labels as
counts do. Later rows add nothing to it, and so are held out from it whole.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesrule.base.types import Array
from bayesrule.base.value import Value, ratio, require
from bayesrule.decision.bayes import by_class
from bayesrule.models.ensemble.base_learner import FittedBaseLearner
from bayesrule.models.ensemble.discretizer import Discretizer, Encoded
from bayesrule.models.ensemble.projections import Projections
from bayesrule.models.ensemble.trees import NodeValues, Trees, as_bytes
from bayesrule.stats import cells
from bayesrule.stats.summary import Labelled
from bayesrule.stats.sums import Sums


class Inputs(Value, frozen=True):
    """What the trees split on: some of the discretizer's `variables`, then the `projections`."""

    variables: Array
    projections: Projections

    def __len__(self) -> int:
        return len(self.variables) + len(self.projections.cuts)

    def codes(self, rows: Encoded) -> Array:
        codes = np.empty((len(rows), len(self)), np.uint8)
        codes[:, : len(self.variables)] = as_bytes(rows.codes.take(self.variables, axis=1))
        if self.projections.cuts:
            codes[:, len(self.variables) :] = self.projections.codes(rows)
        return codes

    def only(self, kept: Array) -> Inputs:
        """Those at some rising positions."""
        plain, projected = np.split(kept, [kept.searchsorted(len(self.variables))])
        return Inputs(self.variables[plain], self.projections.only(projected - len(self.variables)))


class BoostedTrees(Trees, frozen=True):
    """leaf_weight: that of the rows which the trees were grown on."""

    inputs: Inputs
    leaf_weight: Array

    @property
    def term_groups(self) -> list[int]:
        return [0]

    def check(self, discretizer: Discretizer) -> None:
        self.check_nodes(len(self.inputs))
        self.inputs.projections.check(discretizer)
        variables, weight = self.inputs.variables, self.leaf_weight
        inside = np.isin(variables, range(len(discretizer.sizes))).all()
        require(variables.ndim == 1 and variables.dtype.kind == "i" and inside, "Trees and columns")
        require(weight.shape == (self.offsets[-1],) and weight.min() >= 0, "Trees and leaves")

    def features(self, rows: Encoded) -> Encoded:
        return rows

    def summarize(self, features: Encoded, rows: Labelled) -> Sums:
        return Sums(cells.empty(self.offsets, len(rows.labels)))

    def add(self, values: cells.Lookup, rows: Encoded, total: Array) -> None:
        values.add(self.leaves(self.inputs.codes(rows)), total)

    def held_out_terms(
        self, statistic: Sums, class_weight: Array, features: Encoded, rows: Labelled, out: Array
    ) -> None:
        total = by_class(len(rows), len(class_weight))
        self.add(cells.Lookup(statistic.total, self.offsets), features, total)
        out[0] = total.T

    def estimate(
        self, statistic: Sums, class_weight: Array, coefficients: Array, discretizer: Discretizer
    ) -> FittedBaseLearner:
        require(len(statistic.total) == self.offsets[-1], "Trees and values")
        values = cells.Lookup(statistic.total * coefficients[0], self.offsets)
        return _FittedBoostedTrees(self, values, discretizer.columns)


@dataclass(frozen=True, eq=False)
class _FittedBoostedTrees(FittedBaseLearner):
    trees: BoostedTrees
    values: cells.Lookup
    columns: Array

    @cached_property
    def _nodes(self) -> NodeValues:
        trees, own = self.trees, self.trees.leaf_weight[:, None] + 1e-9
        weight = trees.node_sums(own)
        return NodeValues(
            trees, weight[:, 0], ratio(trees.node_sums(own * self.values.scores), weight)
        )

    def add(self, rows: Encoded, total: Array) -> None:
        self.trees.add(self.values, rows, total)

    def add_marginal(self, rows: Encoded, unknown: Array, total: Array) -> None:
        """A projection is unknown if a gap is more than a trace of it."""
        inputs, projections = self.trees.inputs, self.trees.inputs.projections
        projected = unknown[:, projections.variables] @ projections.shares > 0.01
        own = np.hstack([unknown[:, inputs.variables], projected])
        total += self._nodes.marginal(inputs.codes(rows), np.ascontiguousarray(own))

    def attribute(self, rows: Encoded, evidence: Array) -> None:
        """A projection's evidence goes to the columns that it is made of."""
        inputs, projections = self.trees.inputs, self.trees.inputs.projections
        moves = self._nodes.contributions(inputs.codes(rows))
        plain, projected = np.split(moves, [len(inputs.variables)], axis=1)
        np.add.at(evidence.swapaxes(0, 1), self.columns[inputs.variables], plain.swapaxes(0, 1))
        evidence[:, self.columns[projections.variables]] += projections.shares @ projected
