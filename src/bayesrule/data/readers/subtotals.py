"""Finding the labelled rows of subtotals inside a table."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from bayesrule.data.options import WHITESPACE
from bayesrule.data.readers.row_types import SUM, RowClassifier, TextRow

_LABEL_COLUMNS = 3
_BARE = rf"(?i)^\s*{SUM}\s*[:：]?\s*$"
_LABEL = (
    rf"(?i)^\s*(?:{SUM}|.{{1,40}}(?: total| subtotal|小计|汇总)|sub-?total .{{1,40}})\s*[:：]?\s*$"
)


@dataclass(frozen=True)
class SubtotalRule:
    """How a subtotal that is labelled in `column` differs from a row of data.

    numeric: whether the column holds numbers, among which a label such as 'Total' is enough.
    blank: the later columns that data fills and that have no sum: text, and the last column.
    levels: the labels that rows of data have too, as a kind of surgery may be 'total'.
    """

    column: int
    numeric: bool
    blank: tuple[int, ...]
    levels: tuple[str, ...]

    def rows_in(self, frame: pl.DataFrame) -> list[int]:
        labels = frame.to_series(self.column)
        if labels.dtype != pl.String:
            return []
        rows: pl.Series | None = None
        for j in self.blank[::-1]:
            cells = frame.to_series(j) if rows is None else frame.to_series(j)[rows]
            empty = cells.is_null()
            if cells.dtype == pl.String:
                empty |= cells.str.strip_chars(WHITESPACE) == ""
            rows = empty.arg_true() if rows is None else rows.filter(empty)
            if rows.is_empty():
                break
        found = labels.str.contains(_BARE).arg_true().to_list() if self.numeric else []
        if rows is not None and len(rows):
            own = labels[rows].str.strip_chars(WHITESPACE)
            found += rows.filter(own.str.contains(_LABEL) & ~own.is_in(self.levels)).to_list()
        return found


def subtotal_rules(rows: Sequence[TextRow], numbers: set[str]) -> tuple[SubtotalRule, ...]:
    """Make a rule for each of the first columns, from the first rows below the header."""
    labelled = [any(re.match(_LABEL, cell) for cell in row[:_LABEL_COLUMNS]) for row in rows]
    data = [row for row, label in zip(rows, labelled, strict=True) if not label]
    body = RowClassifier(data, numbers)
    if not body.numeric or len(body.columns) < 2:
        return ()
    last = max(body.columns)
    unsummed = sorted(
        j
        for j, cells in body.columns.items()
        if (j not in body.numeric or j == last) and len(cells) >= 0.9 * len(data)
    )
    rules = []
    for column in range(min(_LABEL_COLUMNS, last)):
        blank = tuple(j for j in unsummed if j > column and j not in body.numeric)
        blank = blank or tuple(j for j in unsummed if j > column)
        levels = {row[column] for row in rows if any(row[j] for j in blank if j < len(row))}
        own = tuple(level for level in levels if re.match(_LABEL, level))
        rules.append(SubtotalRule(column, column in body.numeric, blank, own))
    return tuple(rules)
