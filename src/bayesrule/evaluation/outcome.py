"""What a rule did with labelled rows that its model had not seen, as totals that add."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bayesrule.base.types import Array, Label
from bayesrule.decision.clusters import effective_rows
from bayesrule.decision.rule import UNDECIDED, Decisions, Rule

_CLUSTERS = 4093


@dataclass(frozen=True, eq=False)
class Outcome:
    """Each array has a row for each true class, and all but `rows` are sums of row weights.

    confusion: by `rule.actions`. risk: what the model claimed. log_loss: -ln P(true class).
    clusters: if rows are weighted or grouped, the weight of the errors and of all rows in each of
        some sets of whole groups.
    """

    rule: Rule
    confusion: Array
    undecided: Array
    risk: Array
    log_loss: Array
    rows: int
    clusters: Array

    @classmethod
    def of(cls, decisions: Decisions, truth: Array, weights: Array, keys: Array | None) -> Outcome:
        (classes, actions), decided = decisions.rule.loss.shape, decisions.choice != UNDECIDED
        cells = truth * actions + decisions.choice * decided
        confusion = np.bincount(cells, weights * decided, classes * actions).reshape(classes, -1)
        log_loss = -np.log(decisions.posterior[np.arange(len(truth)), truth].clip(1e-15))
        sums = (
            np.bincount(truth, weights * v, classes) for v in (~decided, decisions.risk, log_loss)
        )
        undecided, risk, log_loss = sums
        clusters = np.zeros((2, 0))
        if keys is not None:
            cluster, wrong = (keys % _CLUSTERS).astype(int), weights * (decisions.choice != truth)
            clusters = np.array([np.bincount(cluster, own, _CLUSTERS) for own in (wrong, weights)])
        return cls(decisions.rule, confusion, undecided, risk, log_loss, len(truth), clusters)

    def __add__(self, other: Outcome) -> Outcome:
        return Outcome(
            self.rule,
            self.confusion + other.confusion,
            self.undecided + other.undecided,
            self.risk + other.risk,
            self.log_loss + other.log_loss,
            self.rows + other.rows,
            self.clusters + other.clusters,
        )

    @property
    def effective_rows(self) -> float:
        """How many independent rows would measure the error as well as these do."""
        wrong, weights = self.clusters
        return effective_rows(wrong, weights, self.rows) if weights.size else self.rows

    @property
    def class_weight(self) -> Array:
        """The weight of each true class."""
        class_weight: Array = self.confusion.sum(axis=1) + self.undecided
        return class_weight

    @property
    def rates(self) -> Array:
        """P(action | class), classes x actions."""
        rates: Array = self.confusion / self.class_weight[:, None]
        return rates

    @property
    def recall(self) -> dict[Label, float]:
        """The share of each class that was decided rightly."""
        return dict(zip(self.rule.classes, self.rates.diagonal().tolist(), strict=True))

    @property
    def per_thousand(self) -> dict[Label, float]:
        """How many of 1,000 rows, drawn at the rule's prior, get each decision."""
        counts = 1000 * self.rule.prior @ self.rates
        return dict(zip(self.rule.actions, counts.tolist(), strict=True))

    @property
    def real_cost(self) -> float:
        """The cost of 1,000 such rows. An undecided row costs as much as the worst decision."""
        loss = self.rule.loss
        costs = (self.confusion * loss).sum(axis=1) + self.undecided * loss.max()
        return float(1000 * self.rule.prior @ (costs / self.class_weight))

    @property
    def claimed_cost(self) -> float:
        """What the model's own posteriors say that they cost."""
        return float(1000 * self.rule.prior @ (self.risk / self.class_weight))
