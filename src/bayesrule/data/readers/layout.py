"""Finding the table among the first and last rows: titles, header, units, totals and footnotes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_low

from bayesrule.base import limits
from bayesrule.base.errors import plural
from bayesrule.base.language import _
from bayesrule.base.names import listing, normalise_name
from bayesrule.data.options import WHITESPACE
from bayesrule.data.parsing import numbers_among
from bayesrule.data.readers.conventions import has_row_names, orange_header
from bayesrule.data.readers.row_types import TOTAL, RowClassifier, TextRow
from bayesrule.data.readers.separator import usual_width
from bayesrule.data.readers.subtotals import SubtotalRule, subtotal_rules

_TITLES = 40  # The most rows above a header.
_CELLS = 20_000  # About how many cells are examined.


@dataclass(frozen=True)
class Layout:
    """Where the table lies among the records.

    start: the first record of data.
    width: the cells in a regular record. Those outside `span` are empty.
    header: the names as written, or nothing if there is no header.
    nominal: the positions of the columns that the header declares to hold levels.
    """

    start: int
    width: int
    span: range
    names: tuple[str, ...]
    header: tuple[str, ...]
    notes: tuple[str, ...]
    nominal: tuple[int, ...]
    subtotals: tuple[SubtotalRule, ...]


def find_layout(
    records: Sequence[TextRow],
    has_header: bool | None,
    titles: bool,
    expected: Sequence[str],
    name: str,
    quoted: bool,
) -> Layout:
    """Find the table in trimmed records, not all empty.

    `titles` allows rows above the header. `quoted` says that the first two begin with a quote.
    """
    filled = [i for i, row in enumerate(records) if any(row)]
    width = usual_width([records[i] for i in filled])
    limits.require_within(width, limits.COLUMNS, f"columns in {name}", "Leave some out.")
    examined = filled[: max(8, min(3 * _TITLES, _CELLS // width))]
    rows = [_uncommented(records[i], width) for i in examined]
    numbers = numbers_among({cell for row in rows for cell in row})
    after_gap = [i > 0 and not any(records[i - 1]) for i in examined]

    row_names = has_header is not False and has_row_names(rows, numbers, quoted)
    orange = orange_header(records[examined[0] :], numbers) if has_header is not False else None
    if row_names:
        rows[0] = ["", *rows[0]]

    top = _named_row(rows, after_gap, numbers, expected) if has_header is not False else None
    top = 0 if (row_names and not top) or orange else top
    if top is not None and (titles or top == 0):
        has_header = True
    else:
        top = _top_row(rows, after_gap, numbers, width) if titles else 0
    body = RowClassifier([row for row in rows[top + 1 :] if row != rows[top]], numbers)
    if has_header is None:
        numbered = expected and all(re.fullmatch(r"column_\d+", known) for known in expected)
        has_header = body.is_header(rows[top]) and bool(body.numeric or not numbered)

    notes = (
        [_("Left out {rows}: {starts}.", rows=plural(top, "title row"), starts=_starts(rows[:top]))]
        if top
        else []
    )
    notes.append(_("A header names the columns.") if has_header else _("There is no header."))
    header = rows[top] if has_header else []
    start = examined[top] + has_header
    if row_names and not top:
        notes.append(_("The header has no name for the first column, which names the rows."))
    if orange:
        start += 2
        notes += orange.notes
    elif (
        has_header
        and len(rows) > top + 2
        and RowClassifier(rows[top + 2 :], numbers).is_units(rows[top + 1])
    ):
        notes.append(
            _("Left out a row of units: {units}.", units=listing(filter(None, rows[top + 1])))
        )
        start = examined[top + 1] + 1
    span = _column_span(header, records[start:], width)
    names = unique_names([header[j] if header else "" for j in span])
    written = tuple(header[j] for j in span) if header else ()
    nominal = tuple(j - span.start for j in orange.nominal if j in span) if orange else ()
    data = [
        row[span.start : span.stop] for i, row in zip(examined, rows, strict=True) if i >= start
    ]
    rules = subtotal_rules(data, numbers)
    return Layout(start, max(width, span.stop), span, names, written, tuple(notes), nominal, rules)


def find_footer(last: Sequence[TextRow], first: Sequence[TextRow]) -> tuple[int, list[str]]:
    """Count the `last` records that lie below the table that begins with `first`, with notes."""
    filled = [i for i, row in enumerate(last) if any(row)]
    suspects = [last[i] for i in filled[-_TITLES:]]
    if not suspects or (
        sum(map(bool, suspects[-1])) > 1 and not any(map(TOTAL.match, suspects[-1]))
    ):
        return 0, []
    rows = [*first[:_TITLES], *suspects]
    numbers = numbers_among({cell for row in rows for cell in row})
    count, notes = 0, []
    for i in reversed(filled[-_TITLES:]):
        row = last[i]
        body = RowClassifier([other for other in rows if other != row], numbers)
        apart = i > 0 and not any(last[i - 1]) and len(row) == 1 < len(body.columns)
        if len(body.columns) > 1 and body.is_totals(row):
            notes.append(_("Left out a row of totals: {starts}.", starts=_starts([row])))
        elif body.is_remark(row) or (apart and body.is_word(row[0])):
            notes.append(_("Left out a remark below the table: {starts}.", starts=_starts([row])))
        else:
            break
        count = len(last) - i
    return count, notes[::-1]


def trimmed(cells: TextRow) -> TextRow:
    return [cell.strip(WHITESPACE) for cell in cells]


def unique_names(written: Sequence[str]) -> tuple[str, ...]:
    """A nameless column is named by its place, and a second 'x' becomes 'x_2'."""
    taken, names = set(written), dict[str, None]()
    copies: dict[str, int] = {}
    for j, text in enumerate(written):
        name = base = text or f"column_{j + 1}"
        while name in names or (name != text and name in taken):
            copies[base] = copies.get(base, 1) + 1
            name = f"{base}_{copies[base]}"
        names[name] = None
    return tuple(names)


def _uncommented(row: TextRow, width: int) -> TextRow:
    """Strip the comment mark that NumPy writes before its header."""
    if row[0] == "#" and len(row) == width + 1:
        return row[1:]
    return [row[0].removeprefix("# "), *row[1:]] if len(row) == width > 1 else row


def _named_row(
    rows: Sequence[TextRow], after_gap: Sequence[bool], numbers: set[str], expected: Sequence[str]
) -> int | None:
    """Find the row that holds the most expected names, unless they are values or labels of rows."""
    wanted = set(map(normalise_name, expected))
    if not wanted:
        return None
    hits: list[int] = []
    for row in rows[:_TITLES]:
        found = {c: key for c in row if c and (key := normalise_name(c)) in wanted}
        exact = len(wanted) > 1 and len(found) == len(wanted) and found.keys() <= set(expected)
        wordy = not any(cell in numbers for cell in row)
        alone = all(cell in found for cell in row if cell in numbers)
        # As in 'id, 1, 2, 3, label'. A name in the first column may be the label of a row.
        counts = [int(cell) for cell in row if cell.isdecimal() and len(cell) < 9]
        rising = len(counts) > 1 and counts == sorted(set(counts)) and row[0] not in found
        numbered = rising and not hits and not numbers.intersection(found)
        hits.append(len(set(found.values())) if wordy or numbered or (exact and alone) else 0)
        if not wordy and len(row) > 2 and all(row):
            break  # The data has begun.
    top = hits.index(max(hits))
    body = RowClassifier([row for row in rows[top + 1 :] if row != rows[top]], numbers)
    full = 2 * sum(map(bool, rows[top])) > len(body.columns)
    named = [cell if normalise_name(cell) in wanted else "" for cell in rows[top]]
    if not full or 2 * body.recurring(named) >= hits[top]:
        return None
    above = [row for row in rows[:top] if len(row) == len(rows[top]) and all(row)]
    return (
        top if not above or after_gap[top] or len(body.words_over_numbers(rows[top])) > 1 else None
    )


def _top_row(
    rows: Sequence[TextRow], after_gap: Sequence[bool], numbers: set[str], width: int
) -> int:
    """Find the header if there is one, or else the first row of data."""
    if width == 1:
        return int(len(rows) > 1 and (rows[0][0].startswith("```")))
    fills = [sum(map(bool, row)) for row in rows if len(row) == width]
    most = max(fills)
    candidates = range(min(_TITLES, len(rows)))

    def is_full(row: TextRow) -> bool:
        indexed = len(row) == width and all(row[1:])
        comment = row[0].startswith("#") and len(row) != width
        sentence = len(row) > width and 0 < len(numbers.intersection(row)) < len(row) / 3
        return not (comment or sentence) and (indexed or 2 * sum(map(bool, row)) > most)

    def columns_named(i: int) -> int:
        """Count the numeric columns that row i names. It must hold no number of theirs."""
        body = RowClassifier(rows[i + 1 :], numbers)
        numerals = any(rows[i][j] in numbers for j in body.numeric if j < len(rows[i]))
        return 0 if numerals or body.recurring(rows[i]) else len(body.words_over_numbers(rows[i]))

    top = next((i for i in candidates if is_full(rows[i])), 0)
    if top and not columns_named(top):
        # A few rows that spill into spare columns do not make titles of the usual ones.
        most = median_low([fill for fill in fills if fill > 1] or fills)
        top = next((i for i in candidates if is_full(rows[i])), 0)
    gap = next((i for i in candidates[top + 1 :] if after_gap[i]), None)
    if gap and is_full(rows[gap]) and rows[gap] != rows[top]:
        # Details of an export, such as 'Date:, 2024-01-31', may be as wide as the table.
        details = all(row[0].endswith((":", "：")) for row in rows[top:gap])
        has_data = columns_named(top) and len(
            RowClassifier(rows[top + 1 : gap], numbers).numeric
        ) >= columns_named(gap)
        if details or (columns_named(gap) and not has_data):
            return gap
    if top + 2 < len(rows):
        upper, lower = rows[top : top + 2]
        grouping = len(set(filter(None, upper))) < len(set(filter(None, lower))) == most
        above_names = (
            len(upper) != width
            and (grouping or columns_named(top + 1))
            and numbers.isdisjoint(lower)
        )
        if len(lower) == width and (above_names or (grouping and columns_named(top + 1))):
            return top + 1
    if RowClassifier(rows[top + 1 :], numbers).is_header(rows[top]):
        return top
    # With no header below them, sparse rows may be data. Only plain remarks are titles.
    body = RowClassifier(rows[top:], numbers)
    for i, row in enumerate(rows[:top]):
        short = len(row) != width and body.is_word(row[0]) and not body.recurring(row)
        if not (short or body.is_remark(row)):
            return i
    return top


def _column_span(header: TextRow, rows: Sequence[TextRow], width: int) -> range:
    """Return the positions of the columns, without the nameless and empty ones on either side."""
    width = len(header) or width
    used = {j for row in (header, *rows) for j, cell in enumerate(row[:width]) if cell} or {0}
    return range(min(used), max(used) + 1)


def _starts(rows: Sequence[TextRow]) -> str:
    return listing((next(filter(None, row), "") for row in rows), most=3)
