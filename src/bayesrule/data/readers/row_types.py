"""Telling rows of data from a header, units, totals and remarks."""

import re
from collections.abc import Sequence
from itertools import pairwise

from bayesrule.data.options import MISSING_NUMBER

TextRow = list[str]
_MISSING = frozenset(MISSING_NUMBER)

SUM = (
    r"(?:(?:grand |sub-?)?(?:totals?|totale|sum)|(?:zwischen)?summe|gesamt|итого"
    r"|[合总總小][计計]|总和)"
)
TOTAL = re.compile(rf"(?:{SUM}|average|mean|平均值?)\s*[:：]?", re.IGNORECASE)


class RowClassifier:
    """Compares a row with some rows of data. `numbers` are the cells that parse as numbers."""

    def __init__(self, rows: Sequence[TextRow], numbers: set[str]) -> None:
        self.numbers = numbers
        self.columns: dict[int, TextRow] = {}
        for row in rows:
            for j, cell in enumerate(row):
                if cell:
                    self.columns.setdefault(j, []).append(cell)
        self.numeric = {
            j
            for j, cells in self.columns.items()
            if sum((cell in numbers) - self.is_word(cell) for cell in cells) > 0
        }

    def is_word(self, cell: str) -> bool:
        return cell not in self.numbers and cell not in _MISSING

    def words_over_numbers(self, row: TextRow) -> TextRow:
        return [cell for j, cell in enumerate(row) if j in self.numeric and self.is_word(cell)]

    def recurring(self, row: TextRow) -> int:
        """Count the words of `row` that occur again in their own columns."""
        return sum(self.is_word(c) and c in self.columns.get(j, ()) for j, c in enumerate(row))

    def is_header(self, row: TextRow) -> bool:
        numerals = [c for j, c in enumerate(row) if j in self.numeric and c in self.numbers]
        words = len(self.words_over_numbers(row))
        if not self.columns:
            return not any(cell in self.numbers for cell in row)
        if not self.numeric:
            repeating = sum(len(set(cells)) < len(cells) for cells in self.columns.values())
            return 2 * self.recurring(row) < max(repeating, 1)
        if words > len(numerals) or (words and not numerals):
            return len(row) < 2 or self.recurring(row) < words + 1
        if self.recurring(row):
            return False
        return (words > 0 and words == len(numerals)) or self._are_names(numerals, row, words)

    def _are_names(self, numerals: TextRow, row: TextRow, words: int) -> bool:
        """Whether numbers name columns, as 0, 1, 2 or years or wavelengths do."""
        if len(numerals) < 2 or not all(re.fullmatch(r"\d+(\.\d+)?", cell) for cell in numerals):
            return False
        values = [float(cell) for cell in numerals]
        steps = {round(b - a, 6) for a, b in pairwise(values)}
        if len(steps) > 1 or min(steps) <= 0:
            return False
        below = [c for j in self.numeric for c in self.columns[j] if c in self.numbers]
        years = [re.fullmatch(r"(19|20)\d\d", cell) is not None for cell in numerals + below]
        if all(years[: len(numerals)]):
            return not any(years[len(numerals) :][:1]) and sum(years) < len(years) / 2 + len(
                numerals
            )
        counting = values[0] in (0, 1) and steps == {1} and all(map(str.isdigit, numerals))
        unlike = sum(map(str.isdigit, below)) < len(below) / 2
        named = words > 0 or any(
            self.is_word(cell) and 2 * len(set(self.columns[j])) <= len(self.columns[j])
            for j, cell in enumerate(row)
            if j in self.columns
        )
        from_zero = values[0] == 0 and (named or len(values) > 4) and len(below) > 2 * len(values)
        return (counting and (unlike or from_zero)) or (named and len(values) > 3)

    def is_units(self, row: TextRow) -> bool:
        if re.fullmatch("[-=:]+", "".join(row)):  # Dashes for no unit, or an underline.
            return not any(set(row).intersection(cells) for cells in self.columns.values())
        words = self.words_over_numbers(row)
        if not words or self.recurring(row) or any(cell in self.numbers for cell in row):
            return False
        bare = len(row) > 1 and sum(map(self.is_word, row)) == 1
        return len(words) > 1 or bare or words[0][0] in "([（"

    def is_totals(self, row: TextRow) -> bool:
        words = [cell for cell in row if self.is_word(cell)]
        # A class may be called 'mean', but a label of totals comes first in its row.
        label = next(filter(None, row))
        if not TOTAL.fullmatch(label) or self.recurring(row):
            return False
        usual = all(c == label or c in self.columns.get(j, ()) for j, c in enumerate(row))
        return row.index(label) in self.numeric or (len(words) == 1 and not usual)

    def is_remark(self, row: TextRow) -> bool:
        """Whether `row` is a lone piece of text that cannot be a row of the table."""
        if len(self.columns) < 2 or not self.is_word(row[0]) or self.recurring(row):
            return False
        marked = row[0].startswith(("#", "```", "*")) or re.search("[:：]", row[0]) is not None
        return not any(row[1:]) and (marked or 0 in self.numeric)
