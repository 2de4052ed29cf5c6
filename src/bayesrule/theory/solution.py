"""What a rule does on stated densities: its regions, its confusion matrix and their sums."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayesrule.base.types import Array, Label
from bayesrule.decision.rule import Rule


class Region(NamedTuple):
    """Decide `decision` for x between `low` and `high`."""

    low: float
    high: float
    decision: Label


@dataclass(frozen=True, eq=False)
class Solution:
    """A rule's outcome, under the prior `rule.prior`.

    estimates: one exact confusion matrix, or several independent estimates of it.
    regions: from left to right. There are none in several dimensions.
    """

    rule: Rule
    estimates: Array
    regions: tuple[Region, ...] = ()

    @property
    def confusion(self) -> Array:
        """P(decision | truth): classes x `rule.actions`."""
        return np.asarray(self.estimates.mean(axis=0))

    @property
    def boundaries(self) -> list[float]:
        return [region.low for region in self.regions[1:]]

    @property
    def error(self) -> float:
        """P(e), from the losing masses: 1 - P(c) would lose every error below 1e-16."""
        return float(self._expected(self._wrong).mean())

    @property
    def standard_error(self) -> float:
        """Of `error`. It is 0 for an exact result."""
        errors = self._expected(self._wrong)
        return float(errors.std(ddof=1) / np.sqrt(len(errors))) if len(errors) > 1 else 0.0

    @property
    def correct(self) -> float:
        """P(c)."""
        return float(self.rule.prior @ self.confusion.diagonal())

    @property
    def reviewed(self) -> float:
        """The share sent to review, which is neither right nor wrong."""
        return float(self.rule.prior @ self.confusion[:, len(self.rule.classes) :].sum(axis=1))

    @property
    def risk(self) -> float:
        """The expected cost."""
        return float(self._expected(self.rule.loss).mean())

    @property
    def _wrong(self) -> Array:
        count, actions = self.rule.loss.shape
        return np.pad(1 - np.eye(count), [(0, 0), (0, actions - count)])

    def _expected(self, loss: Array) -> Array:
        return np.asarray((self.estimates * loss).sum(axis=2) @ self.rule.prior)
