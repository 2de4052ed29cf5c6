"""What every base learner offers the stack.

A base learner has one or more terms. A term is a score for each row and class, on the scale of a
log-likelihood, and the stack gives each term a coefficient.
"""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from bayesrule.base.types import Array
from bayesrule.base.value import Value
from bayesrule.models.ensemble.discretizer import Discretizer, Encoded
from bayesrule.stats.summary import Labelled, Statistic


class FittedBaseLearner(ABC):
    """A base learner's terms times their coefficients. The methods are those of a `Likelihood`."""

    @abstractmethod
    def add(self, rows: Encoded, total: Array) -> None: ...

    @abstractmethod
    def attribute(self, rows: Encoded, evidence: Array) -> None: ...

    def add_joint_sizes(self, rows: Encoded, sizes: Array) -> None:  # noqa: B027
        """Rows x columns: the size of the terms of several columns, which `attribute` left out."""

    def add_marginal(self, rows: Encoded, unknown: Array, total: Array) -> None:
        """`add`, with the `unknown` cells, rows x variables, summed out of this learner alone."""
        self.add(rows, total)

    def words(self, row: Encoded) -> dict[int, dict[str, Array]]:
        return {}


class BaseLearner(Value, frozen=True):
    @property
    def term_groups(self) -> list[int]:
        """For each term, a number from 0. The ridge pulls a group's coefficients together."""
        raise NotImplementedError

    def balance(self, statistic: Any, factors: Array) -> tuple[Any, Array]:
        """The statistic with each class scaled by its factor, if the terms depend on the class mix.

        Also returns the factors that were applied.
        """
        return statistic, np.ones(len(factors))

    def check(self, discretizer: Discretizer) -> None:
        """Refuse indices that do not fit the discretizer."""

    def features(self, rows: Encoded) -> Any:
        """What the other methods need of some rows, so that it is computed once."""
        raise NotImplementedError

    def summarize(self, features: Any, rows: Labelled) -> Statistic:
        raise NotImplementedError

    def held_out_terms(
        self, statistic: Any, class_weight: Array, features: Any, rows: Labelled, out: Array
    ) -> None:
        """Leave-one-out: write terms x classes x rows, as if without each row's own weight."""
        raise NotImplementedError

    def estimate(
        self, statistic: Any, class_weight: Array, coefficients: Array, discretizer: Discretizer
    ) -> FittedBaseLearner:
        raise NotImplementedError

    def widen(self, statistic: Any, discretizer: Discretizer) -> tuple["BaseLearner", Statistic]:
        """This base learner and its statistic, with room for the discretizer's new levels."""
        return self, statistic
