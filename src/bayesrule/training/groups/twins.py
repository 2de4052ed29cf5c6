"""Near twins: rows far closer to each other than the spread of the others explains."""

import numpy as np

from bayesrule.base.kernel import summing_kernel
from bayesrule.base.types import Array
from bayesrule.base.value import ratio
from bayesrule.data.batch import Batch
from bayesrule.data.schema import Schema
from bayesrule.training.groups.similarity import Cells

_QUERIES, _ROWS, _COLUMNS = 32, 2**14, 32
_NEAR, _FAR = 12, 48


def has_near_twins(sample: Batch, schema: Schema) -> bool:
    """Whether most rows' nearest neighbour is much nearer than their further ones predict.

    In d dimensions the k-th neighbour lies at a distance that goes as k^(1/d), so the 12th and the
    48th tell where the first should be.
    """
    if len(sample) < 2 * _FAR or len(schema.numeric) < 3:
        return False
    rows = sample.take(slice(0, min(len(sample), _ROWS)))
    glance = Cells.of(rows.take(np.arange(0, len(rows), len(rows) // 128 + 1)), schema)
    cells = glance.values
    with np.errstate(invalid="ignore", over="ignore"):
        present = cells == cells
        centre = ratio(np.where(present, cells, 0).sum(axis=0), present.sum(axis=0))
        spread = np.sqrt(np.where(present, (cells - centre) ** 2, 0).sum(axis=0))
    chosen = np.flatnonzero(glance.fine() & (spread > 0) & (spread < 1e30))[:_COLUMNS]
    if len(chosen) < 3:
        return False
    values = rows.numbers(glance.columns[chosen].tolist())
    queries = np.arange(_QUERIES) * len(values) // _QUERIES
    squares = _squared_distances(values, centre[chosen], spread[chosen], queries)
    nearest = np.sort(np.partition(squares, _FAR, axis=1)[:, :_FAR], axis=1)[:, [0, _NEAR - 1, -1]]
    first, near, far = np.log(np.sort(nearest.clip(max=1e30), axis=0)[_QUERIES // 2]) / 2
    expected = near - (far - near) * np.log(_NEAR / np.log(2)) / np.log(_FAR / _NEAR)
    return bool(first < expected - np.log(2.1))


@summing_kernel
def _squared_distances(values: Array, centre: Array, spread: Array, queries: Array) -> Array:
    """Queries x rows. Equal rows, and rows with gaps, are infinitely far."""
    scaled = np.empty((values.shape[1], len(values)), np.float32)
    for i in range(len(values)):
        for j in range(len(spread)):
            scaled[j, i] = (values[i, j] - centre[j]) / spread[j]
    squares = np.zeros((len(queries), len(values)), np.float32)
    for q in range(len(queries)):
        for j in range(len(spread)):
            own = scaled[j, queries[q]]
            for i in range(len(values)):
                squares[q, i] += (scaled[j, i] - own) ** 2
        for i in range(len(values)):
            squares[q, i] = squares[q, i] if squares[q, i] > 0 else np.inf
    return squares
