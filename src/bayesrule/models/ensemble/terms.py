"""What each source of terms offers the default model.

A term is one hypothesis's log-likelihood for each row and class. The model is a weighted sum.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any

from bayesrule.base.types import Array
from bayesrule.base.value import Value
from bayesrule.models.ensemble.coding import Coding, Rows
from bayesrule.stats.summary import Labelled, Statistic


class Weighed(ABC):
    """Terms with their weights folded in. `total` and `evidence` are as for a `Likelihood`."""

    @abstractmethod
    def add(self, rows: Rows, total: Array) -> None: ...

    @abstractmethod
    def share(self, rows: Rows, evidence: Array) -> None: ...

    def words(self, row: Rows) -> dict[int, dict[str, Array]]:
        return {}


class Terms(Value, frozen=True):
    @property
    def families(self) -> list[int]:
        """For each term, a number from 0. Terms of one family get similar weights."""
        raise NotImplementedError

    def check(self, coding: Coding) -> None:
        """Refuse indices that do not fit the coding."""

    def read(self, rows: Rows) -> Any:
        """What the other methods need of some rows, so that it is computed once."""
        raise NotImplementedError

    def summarize(self, read: Any, rows: Labelled) -> Statistic:
        raise NotImplementedError

    def leave_out(
        self, statistic: Any, weight: Array, read: Any, rows: Labelled, out: Array
    ) -> None:
        """Write terms x classes x rows: each row's terms, without that row in the statistic."""
        raise NotImplementedError

    def weigh(self, statistic: Any, weight: Array, weights: Array, coding: Coding) -> Weighed:
        """`weight` is that of each class, and `weights` that of each term."""
        raise NotImplementedError
