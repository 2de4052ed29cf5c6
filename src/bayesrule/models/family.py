"""What every family of likelihoods offers: summarize rows, then estimate from the summary."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec.structs import astuple, replace

from bayesrule.base.types import Array
from bayesrule.base.value import Value, require
from bayesrule.data.batch import Batch, Positions
from bayesrule.data.schema import CellError
from bayesrule.decision.bayes import by_class
from bayesrule.models.novelty import Flags
from bayesrule.stats.cuts import CUT_POSITION
from bayesrule.stats.normal import shrink_covariance
from bayesrule.stats.summary import Labelled, Statistic


def refuse_negative(batch: Batch, columns: Positions) -> None:
    for start in range(0, len(batch), 256):
        values = batch.take(slice(start, min(start + 256, len(batch)))).numbers(columns)
        for row, j in np.argwhere(values < 0)[:1]:
            raise CellError(batch.where(start + row), columns[j], float(values[row, j]))


@dataclass(frozen=True)
class Step:
    """How the likelihood of one cell, or with no column of several, came about: a line a class."""

    column: int | None
    working: Sequence[str]
    likelihood: Array


class Likelihood(ABC):
    """ln p(x | class) over some columns, up to a term that is the same for every class.

    Both `total` and `evidence` belong to the caller, and are added to.
    """

    @abstractmethod
    def add(self, batch: Batch, total: Array) -> None:
        """`total` is rows x classes, in column order."""

    @abstractmethod
    def attribute(self, batch: Batch, evidence: Array) -> None:
        """The same amounts, attributed to columns. `evidence` is rows x all columns x classes."""

    def attribute_total(self, batch: Batch, evidence: Array, total: Array) -> None:
        """`attribute`, by a caller who has what `add` gives. Only some can spare work by that."""
        self.attribute(batch, evidence)

    def flag(self, batch: Batch, flags: Flags) -> None:  # noqa: B027
        """Mark the cells that are unlike the training rows'."""

    def steps(self, row: Batch) -> list[Step]:
        """The arithmetic for one row, where the textbook shows any."""
        return []

    def words(self, row: Batch) -> dict[int, dict[str, Array]]:
        """For each text column of one row, each word's evidence by class."""
        return {}

    def strongest_words(
        self, batch: Batch, column: int, favoured: Array, other: Array
    ) -> Array | None:
        """Each text's word that most favours one class over another, or "". None if not ours."""
        return None


def distribute_remainder(
    likelihood: Likelihood, batch: Batch, parts: Array, present: Array
) -> Array:
    """Make `parts`, rows x columns x classes, add up. Present cells share the remainder evenly."""
    total = by_class(len(batch), parts.shape[2])
    likelihood.add(batch, total)
    parts = np.where(np.isfinite(parts), parts, 0)
    rest = (total - parts.sum(axis=1)) / np.maximum(present.sum(axis=1, keepdims=True), 1)
    settled: Array = parts + np.where(present[:, :, None], rest[:, None], 0)
    return settled


class Classifier:
    """Likelihoods that multiply, and the training prior."""

    def __init__(self, parts: Sequence[Likelihood], prior: Array) -> None:
        self.parts, self.prior = parts, prior

    def log_likelihood(self, batch: Batch, log_prior: Array | float = 0.0) -> Array:
        """Rows x classes. With `log_prior` it is the log of the joint."""
        total = np.empty((len(self.prior), len(batch))).T
        total[:] = log_prior
        for part in self.parts:
            part.add(batch, total)
        return total

    def evidence(self, batch: Batch, columns: int, log_likelihood: Array) -> Array:
        """Rows x columns x classes, which add up to the `log_likelihood`."""
        evidence = np.zeros((len(batch), columns, len(self.prior)))
        for part in self.parts:
            if len(self.parts) == 1:
                part.attribute_total(batch, evidence, log_likelihood)
            else:
                part.attribute(batch, evidence)
        return evidence


class Constants(Value, frozen=True):
    """The numbers that shape the families' estimates. A model file stores them.

    reach: standard deviations at which a value is clipped, so that its square stays finite.
    ample_rows: rows for each column from which a covariance is not shrunk.
    least_eigenvalue: of a correlation matrix.
    cut_position: where the cut between two bins lies, from the lower value to the higher.
    bandwidth_factor, bandwidth_steps: Silverman's factor, and the grid points in one bandwidth.
    neighbor_pseudo_count: the points that a class with no near neighbour is given.
    """

    reach: float = 1e7
    ample_rows: float = 10.0
    least_eigenvalue: float = 1e-7
    cut_position: float = CUT_POSITION
    bandwidth_factor: float = 0.9
    bandwidth_steps: int = 8
    neighbor_pseudo_count: float = 0.5

    def __post_init__(self) -> None:
        require(min(astuple(self)) > 0 and self.bandwidth_steps <= 64, "The constants")

    def shrink(self, covariance: Array, variance: Array, rows: float) -> Array:
        return shrink_covariance(covariance, variance, rows, self.ample_rows, self.least_eigenvalue)


class Family(Value, frozen=True):
    """Settings for learning the likelihood of some columns. `columns` are in rising order."""

    columns: tuple[int, ...]

    def summarize(self, rows: Labelled) -> Statistic:
        raise NotImplementedError

    def estimate(self, statistic: Any, class_weight: Array, constants: Constants) -> Likelihood:
        """All smoothing happens here, so it cannot depend on how the rows were batched."""
        raise NotImplementedError

    def reorder(self, places: Array, statistic: Any) -> tuple[Family, Statistic]:
        """This family and its statistic in a table where column j stands at `places[j]`."""
        own = places[list(self.columns)]
        order = own.argsort()
        changes: dict[str, Any] = {"columns": tuple(own[order].tolist())}
        for name in "smoothing", "bandwidths":
            if isinstance(by_column := getattr(self, name, None), tuple) and by_column:
                changes[name] = tuple(by_column[v] for v in order)
        return replace(self, **changes), statistic.for_columns(order)
