"""Near twins: rows far closer to each other than the spread of the others explains."""

import numpy as np

from bayesrule.base.kernel import summing_kernel
from bayesrule.base.types import Array
from bayesrule.base.value import ratio
from bayesrule.data.batch import Batch
from bayesrule.data.schema import Schema
from bayesrule.stats.classes import gini_impurity
from bayesrule.training.groups.similarity import Cells

_QUERIES, _ROWS, _COLUMNS = 32, 2**14, 32
_NEAR, _FAR = 12, 48


def has_near_twins(sample: Batch, schema: Schema) -> bool:
    """Whether most rows' nearest neighbour is unlike the further ones, in distance or class."""
    if len(sample) < 2 * _FAR or len(schema.numeric) < 3:
        return False
    rows = sample.take(slice(0, min(len(sample), _ROWS)))
    glance = Cells.of(rows.take(np.arange(0, len(rows), len(rows) // 128 + 1)), schema)
    cells = glance.values
    with np.errstate(invalid="ignore", over="ignore"):
        present = cells == cells
        centre = ratio(np.where(present, cells, 0).sum(axis=0), present.sum(axis=0))
        spread = np.sqrt(np.where(present, (cells - centre) ** 2, 0).sum(axis=0))
    # Where many rows share one value, such as 0, those rows are near each other by that alone.
    ordered, step = np.sort(cells, axis=0), len(cells) // 4
    untied = ~(ordered[step:] == ordered[:-step]).any(axis=0)
    chosen = np.flatnonzero(glance.fine() & untied & (spread > 0) & (spread < 1e30))[:_COLUMNS]
    if len(chosen) < 3:
        return False
    values = rows.numbers(glance.columns[chosen].tolist())
    classes = rows.target.codes

    def neighbors(count: int) -> tuple[Array, Array]:
        """For some rows, the squared distances of the nearest, and which are of another class."""
        queries = np.arange(count) * len(values) // count
        keys = _distance_keys(values, centre[chosen], spread[chosen], classes, queries)
        keys.partition(_FAR, axis=1)
        nearest = np.sort(keys[:, :_FAR], axis=1)
        return (nearest >> 1 << 1).view(np.float32), nearest & 1

    squares, differ = neighbors(_QUERIES)
    if _first_is_too_near(squares):
        return True
    # A few rows rule most tables out, and more rows judge the others.
    return _only_first_agrees(differ, classes, 2.5) and _only_first_agrees(
        neighbors(min(8 * _QUERIES, len(values)))[1], classes, 4.5
    )


def _first_is_too_near(squares: Array) -> bool:
    """In d dimensions the k-th neighbour's distance goes as k^(1/d), so two predict the first."""
    medians = np.sort(squares[:, [0, _NEAR - 1, -1]].clip(max=1e30), axis=0)[len(squares) // 2]
    first, near, far = np.log(medians) / 2
    expected = near - (far - near) * np.log(_NEAR / np.log(2)) / np.log(_FAR / _NEAR)
    return bool(first < expected - np.log(2.1))


def _only_first_agrees(differ: Array, classes: Array, factor: float) -> bool:
    """Whether the nearest neighbour tells the class, while those a little further barely do."""
    far = min(_FAR, len(classes) // 6)
    further = differ[:, far // 2 : far].mean()
    first = (differ[:, 0].sum() + 1) / len(differ)
    return bool(further > 0.55 * gini_impurity(classes) and further > factor * first)


@summing_kernel
def _distance_keys(
    values: Array, centre: Array, spread: Array, classes: Array, queries: Array
) -> Array:
    """Queries x rows: the bits of each squared distance. The last says that the classes differ.

    Equal rows, and rows with gaps, are infinitely far.
    """
    scaled = np.empty((values.shape[1], len(values)), np.float32)
    for i in range(len(values)):
        for j in range(len(spread)):
            scaled[j, i] = (values[i, j] - centre[j]) / spread[j]
    squares = np.zeros((len(queries), len(values)), np.float32)
    keys = squares.view(np.int32)
    for q, query in enumerate(queries):
        row, bits, own_class = squares[q], keys[q], classes[query]
        for j in range(len(spread)):
            own = scaled[j, query]
            for i in range(len(values)):
                row[i] += (scaled[j, i] - own) ** 2
        for i in range(len(values)):
            row[i] = row[i] if row[i] > 0 else np.inf
        for i in range(len(values)):
            bits[i] = (bits[i] & -2) | (classes[i] != own_class)
    return keys
