"""Each column's spread within the classes, to tell rows that are no mix of those classes."""

from __future__ import annotations

import numpy as np

from bayesrule.base.names import label_text
from bayesrule.base.types import Array
from bayesrule.base.value import Value, ratio, require
from bayesrule.data.batch import Batch
from bayesrule.data.schema import Schema
from bayesrule.stats.classes import class_order

_ROWS, _COLUMNS = 1000, 64
_TOLERANCE = 0.15


class Marginals(Value, frozen=True):
    """For each of `columns`, a test of its cells, and the least and greatest pass rate of a class.

    A number passes if it is above its test, and a level if it is its test. Whatever the mix of
    classes, the rate lies between `low` and `high`.
    """

    columns: tuple[int, ...]
    tests: tuple[float | str, ...]
    low: Array
    high: Array

    @classmethod
    def of(cls, sample: Batch, schema: Schema, old: Marginals | None = None) -> Marginals:
        """An update keeps the `old` tests, and widens their ranges."""
        classes = sample.target.codes
        # Evenly spaced rows of each class, so that a rare class is measured too.
        order, counts = class_order(classes), np.bincount(classes)
        steps = counts * np.count_nonzero(counts) // _ROWS + 1
        rows = sample.take(order[np.arange(len(order)) % steps[classes[order]] == 0])
        columns, tests = (old.columns, old.tests) if old else _choose_tests(rows, schema)
        member = np.unique(rows.target.codes)[:, None] == rows.target.codes
        rates, margins = _rates(rows, columns, tests, member)
        low, high = (rates - margins).min(axis=0), (rates + margins).max(axis=0)
        if old:
            low, high = np.minimum(low, old.low), np.maximum(high, old.high)
        return cls(columns, tests, low, high)

    def check(self, schema: Schema) -> None:
        nominal = schema.by_kind.get("categorical", ())
        shaped = self.low.shape == self.high.shape == (len(self.columns),) == (len(self.tests),)
        tests = zip(self.columns, self.tests, strict=False)
        fitting = all(j in (nominal if isinstance(t, str) else schema.numeric) for j, t in tests)
        require(shaped and fitting, "The marginals")

    def misfit(self, rows: Batch, schema: Schema) -> str | None:
        """In words, the column whose pass rate lies furthest beyond any mix, if one does."""
        if not (self.columns and len(rows)):
            return None
        rows = rows.take(np.arange(0, len(rows), len(rows) // (10 * _ROWS) + 1))
        (rates,), (margins,) = _rates(rows, self.columns, self.tests, np.ones((1, len(rows))))
        excess = np.maximum(self.low - rates, rates - self.high) - margins
        if excess[k := int(excess.argmax())] < _TOLERANCE:
            return None
        name, test = schema.used_names[self.columns[k]], self.tests[k]
        passing = f"is {test!r}" if isinstance(test, str) else f"is above {test:g}"
        bound = (
            f"{self.low[k]:.0%} at least"
            if rates[k] < self.low[k]
            else f"{self.high[k]:.0%} at most"
        )
        return f"{name!r} {passing} in {rates[k]:.0%} of them, and in {bound} of any class"


def _choose_tests(rows: Batch, schema: Schema) -> tuple[tuple[int, ...], tuple[float | str, ...]]:
    """The median of each numeric column, and the commonest level of each other."""
    numeric = schema.numeric[:_COLUMNS]
    ordered = np.sort(rows.numbers(numeric), axis=0)
    medians = ordered[(ordered == ordered).sum(axis=0) // 2, np.arange(len(numeric))].tolist()
    tests: dict[int, float | str] = {
        j: float(median) for j, median in zip(numeric, medians, strict=True) if abs(median) < np.inf
    }
    for j in schema.by_kind.get("categorical", ())[:_COLUMNS]:
        if (column := rows.coded(j)).codes.any():
            tests[j] = label_text(column.levels[int(column.counts().argmax())])
    return tuple(tests), tuple(tests.values())


def _rates(
    rows: Batch, columns: tuple[int, ...], tests: tuple[float | str, ...], member: Array
) -> tuple[Array, Array]:
    """For each set of rows in `member`, the pass rates of the present cells, and their margins."""
    passed, present = np.zeros((2, len(rows), len(columns)))
    numeric = [k for k, test in enumerate(tests) if not isinstance(test, str)]
    values = rows.numbers([columns[k] for k in numeric])
    passed[:, numeric], present[:, numeric] = values > [tests[k] for k in numeric], values == values
    for k, test in enumerate(tests):
        if isinstance(test, str):
            column = rows.coded(columns[k])
            hits = np.array([False, *(label_text(level) == test for level in column.levels)])
            passed[:, k], present[:, k] = hits[column.codes], column.codes > 0
    counts = member @ present
    return ratio(member @ passed, counts), 1 / np.sqrt(counts.clip(1))
