"""Columns that alone nearly give the class away, as those written after it was known do."""

import numpy as np

from bayesrule.base.chance import SAMPLING, splitmix64
from bayesrule.base.kernel import kernel
from bayesrule.base.language import _
from bayesrule.base.names import listing
from bayesrule.base.types import Array
from bayesrule.data.batch import Batch
from bayesrule.data.schema import Schema

_ROWS, _CLASS_ROWS = 160, 12
_LEAST_ROWS = 24
_FEW_CLASSES = 4
_LEAST_ERROR = 0.06
"""A column is a suspect if it leaves less than this share of the errors of guessing."""


def leak_notes(sample: Batch, schema: Schema) -> list[str]:
    """A few rows of each class rule most columns out, and more rows judge the others."""
    nominal = schema.by_kind.get("categorical", ())
    columns = np.array([*schema.numeric, *nominal], int)
    if len(sample) < _LEAST_ROWS or len(columns) < 2:
        return []
    for size, slack in ((_ROWS, 2.5), (12 * _ROWS, 1)):
        rows = sample.take(_balanced(sample.target.codes, size))
        numeric = columns[~np.isin(columns, nominal)].tolist()
        codes = (rows.coded(j).float_codes() for j in columns[len(numeric) :])
        values = np.column_stack([rows.numbers(numeric), *codes]).T
        errors = _errors(
            values, values.argsort(axis=1, kind="stable"), rows.target.codes, len(numeric)
        )
        columns = columns[errors < slack * _LEAST_ERROR]
        if not len(columns):
            return []
    names = listing(schema.used_names[j] for j in columns)
    return [
        _(
            "A likely leak: {names} alone nearly gives the class away. If that is not known "
            "when a decision is made, the stated error rates are too low: leave it out with "
            "`ignore=`.",
            names=names,
        )
    ]


def _balanced(classes: Array, size: int) -> Array:
    """About `size` rows in a random order, with equally many of each class that has enough."""
    counts = np.bincount(classes)
    each = max(size // int(np.count_nonzero(counts)), _CLASS_ROWS)
    rows = _every_kth(classes, np.maximum(counts // each, 1))
    return rows[splitmix64(rows, SAMPLING).argsort()]


@kernel
def _every_kth(classes: Array, steps: Array) -> Array:
    rows, waits, count = np.empty(len(classes), np.int64), np.zeros(len(steps), np.int64), 0
    for i, c in enumerate(classes):
        if waits[c] == 0:
            rows[count], waits[c], count = i, steps[c], count + 1
        waits[c] -= 1
    return rows[:count]


@kernel
def _errors(values: Array, order: Array, classes: Array, numeric: int) -> Array:
    """For each column, how often a row's class is not that of the next by value, against chance.

    The first row of each level counts as a guess. Among few classes, a column whose gaps mark one
    scores as if there were only that class and the rest.
    """
    errors, rows = np.ones(len(values)), len(classes)
    counts = np.zeros(classes.max() + 1)
    for c in classes:
        counts[c] += 1
    chance, kinds = 1 - (counts**2).sum() / rows**2, (counts > 0).sum()
    for j in range(len(values) if kinds > 1 else 0):
        wrong, gaps = 1.0 - kinds, np.zeros(len(counts))
        for k in range(1, rows):
            a, b = order[j, k - 1], order[j, k]
            same = values[j, a] == values[j, b] or (
                np.isnan(values[j, a]) and np.isnan(values[j, b])
            )
            wrong += (classes[a] != classes[b]) if same or j < numeric else 1
        for i in range(rows):
            gaps[classes[i]] += np.isnan(values[j, i])
        errors[j] = (max(wrong, 0) + 0.5) / (chance * rows)
        for c in range(len(counts)):
            if kinds <= _FEW_CLASSES and min(counts[c], rows - counts[c]) >= _CLASS_ROWS:
                filled_here = gaps[c] / counts[c] + 1 - (gaps.sum() - gaps[c]) / (rows - counts[c])
                errors[j] = min(errors[j], filled_here, 2 - filled_here)
    return errors
