"""How much more alike some pairs of rows are than others, whatever the columns' units."""

from typing import NamedTuple

import numpy as np

from bayesrule.base.kernel import kernel
from bayesrule.base.types import Array
from bayesrule.data.batch import Batch
from bayesrule.data.schema import Schema

TRIPLES = 400
_COLUMNS = 48
_LEAST_COMPARISONS = 20


class Cells(NamedTuple):
    """Some columns as rows x `columns` of numbers. Those that are `nominal` hold codes."""

    values: Array
    columns: Array
    nominal: Array

    @classmethod
    def of(cls, batch: Batch, schema: Schema) -> "Cells":
        """A spread of the numeric and categorical columns."""
        every = schema.numeric, schema.by_kind.get("categorical", ())
        numeric, nominal = (own[:: len(own) // _COLUMNS + 1] for own in every)
        values = np.empty((len(batch), len(numeric) + len(nominal)))
        values[:, : len(numeric)] = batch.numbers(numeric)
        for k, column in enumerate(nominal, len(numeric)):
            values[:, k] = batch.coded(column).float_codes()
        columns = np.array([*numeric, *nominal], int)
        return cls(values, columns, np.arange(len(columns)) >= len(numeric))

    def fine(self) -> Array:
        """Which columns are numbers with more than a few different values."""
        ordered = np.sort(self.values[:: len(self.values) // 200 + 1], axis=0)
        fine: Array = ~self.nominal & ((ordered[1:] > ordered[:-1]).sum(axis=0) > 10)
        return fine

    def concordance(self, triples: Array, among: Array) -> float:
        """Goodman and Kruskal's gamma for "row a is nearer to row b than to row c".

        `triples` is 3 x count. The result is the median over the columns `among`: 0 by chance,
        and 1 if a and b are equal. It is lowered by twice its standard error in one column.
        """
        wins, losses = _compare(self.values, self.nominal, *triples)
        compared = (wins + losses)[among]
        if not (enough := compared >= _LEAST_COMPARISONS).any():
            return 0.0
        gammas = np.sort((wins - losses)[among][enough] / compared[enough])
        median = gammas[(len(gammas) - 1) // 2]
        error = np.sqrt((1.02 - median**2) / compared.max() / min(len(gammas), 4))
        return float(median - 2 * error)


@kernel
def _compare(values: Array, nominal: Array, a: Array, b: Array, c: Array) -> tuple[Array, Array]:
    wins, losses = np.zeros(len(nominal), np.int64), np.zeros(len(nominal), np.int64)
    for k in range(len(a)):
        for j in range(len(nominal)):
            near = abs(values[a[k], j] - values[b[k], j])
            far = abs(values[a[k], j] - values[c[k], j])
            if nominal[j]:
                near, far = min(near, 1.0), min(far, 1.0)
            wins[j] += near < far * (1 - 1e-6)  # The margin keeps rounding from breaking a tie.
            losses[j] += far < near * (1 - 1e-6)
    return wins, losses


def thinned(triples: Array) -> Array:
    return np.ascontiguousarray(triples[:, :: triples.shape[1] // TRIPLES + 1])


def gathered(sample: Batch, schema: Schema, triples: Array) -> tuple[Cells, Array]:
    """The cells of just the rows in some triples, and the triples as positions among those."""
    places = np.arange(triples.size).reshape(triples.shape)
    return Cells.of(sample.take(triples.ravel()), schema), places


def redundancy(concordance: float, size: float) -> float:
    """How many rows of a group of this `size` say as much as one independent row."""
    unshared = np.tan(np.pi * (1 + np.clip(concordance, 0, 1)) / 4) ** -2  # 1 - the correlation.
    return float(1 / (unshared + (1 - unshared) / size))
