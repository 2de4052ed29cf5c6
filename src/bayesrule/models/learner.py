"""What training asks of every model. `registry` says which learner each model name has."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

from bayesrule.base.errors import InputError
from bayesrule.base.types import Array
from bayesrule.data.batch import Batch
from bayesrule.data.schema import Schema
from bayesrule.models.family import Classifier
from bayesrule.stats.summary import Labelled, Summary, sum_of


class Sample(NamedTuple):
    """Training rows from which to choose a model's structure. They stand for `total_rows`.

    redundancy: how many dependent rows say as much as one independent row.
    """

    batch: Batch
    total_rows: int
    redundancy: float = 1.0


NO_FOLD = -1
INNER_FOLD_COUNT = 5


class PassResult(NamedTuple):
    """What a pass over the rows leaves.

    held: the rows that were set aside. Each stands for `expansion` rows of the pass.
    rest: the summary of the other rows by fold. Independent rows are all in NO_FOLD, as are the
        `previous` rows of an update.
    folds: the held rows' folds, if the rows come in groups.
    """

    held: Labelled
    expansion: Array
    rest: dict[int, Summary]
    folds: Array | None
    previous: Summary | None
    redundancy: float

    def without(self, fold: int | None, held: dict[int, Summary]) -> Summary | None:
        """The sum of all the rows outside one fold, given the held rows' summaries by fold."""
        return sum_of(own for k, own in (*self.rest.items(), *held.items()) if k != fold)


class Finalized(NamedTuple):
    """`held_out` computes each `tested` row's log-likelihoods, as learned without its group."""

    learner: "Learner"
    summary: Summary
    tested: Labelled
    held_out: Callable[[], Array]


class Learner(Protocol):
    """A model's structure and hyperparameters. What it has counted is in a `Summary`."""

    def summarize(self, rows: Labelled) -> Summary:
        """The sufficient statistics of some rows. Those of several batches add."""

    def estimate(self, summary: Summary) -> Classifier:
        """The likelihoods that the statistics imply."""

    def rows_to_hold(self, classes: int) -> int:
        """How many rows `finalize` should get."""

    def finalize(self, result: PassResult) -> Finalized:
        """End a pass: add the held rows to the rest, and tune on them whatever needs tuning."""

    def extend(self, summary: Summary, schema: Schema, sample: Sample) -> tuple["Learner", Summary]:
        """This learner and its summary, with room for new rows that are like the `sample`."""

    def align(self, other: "Learner", summary: Summary, places: Array) -> Summary:
        """Another's summary, ready to add to ours. Its column j is our `places[j]`.

        Raises `CannotMerge` if the sum would not be that of one fit.
        """

    def columns_read(self) -> Iterator[tuple[tuple[int, ...], bool]]:
        """Each set of columns that is read, and whether as numbers."""


class CannotMerge(InputError):
    def __init__(self, reason: str) -> None:
        super().__init__(f"These models cannot be merged: {reason}")


UPDATE_INSTEAD = "Use `update` with the other's rows, or fit one model on all the files."
