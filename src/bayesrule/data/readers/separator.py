"""Finding what separates the cells of a text, from its first lines."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import islice

from bayesrule.base.errors import InputError
from bayesrule.base.language import _
from bayesrule.base.names import normalise_name
from bayesrule.data.readers.dialect import SPACES, Dialect

NAMES = {
    "\t": _("tabs"),
    ";": _("semicolons"),
    "|": _("bars"),
    ",": _("commas"),
    "，": _("full-width commas"),
    "；": _("full-width semicolons"),
    SPACES: _("spaces"),
}  # In order of precedence: the text of a cell is likelier to hold a later one.
NO_SEPARATOR = "\x1f"

_RECORDS = 100
_NUMBER = re.compile(r"\s*[-+−]?(\d+([.,]\d+)*\.?|\.\d+)([eE][-+]?\d+)?%?\s*")


def find_dialect(head: str, given: str | None, expected: Sequence[str]) -> Dialect:
    separator = _named_separator(given) if given is not None else _sniff(head, expected)
    return Dialect(separator, multiline=not _has_stray_quotes(head, separator))


def usual_width(rows: Sequence[Sequence[str]]) -> int:
    """Return the commonest number of cells. Lone cells are titles if any row has more."""
    counts = Counter(len(row) for row in rows if len(row) > 1)
    return max(counts, key=lambda width: (counts[width], width), default=1)


def _named_separator(given: str) -> str:
    words = {name.removesuffix("s"): mark for mark, name in NAMES.items()}
    mark = (words | {r"\t": "\t", "none": NO_SEPARATOR}).get(given.lower().removesuffix("s"), given)
    if len(mark) != 1 or mark in '"\r\n':
        raise InputError(f"`separator=` takes one character, tab, spaces or none, not {given!r}.")
    return mark


def _sniff(head: str, expected: Sequence[str]) -> str:
    if normalise_name(head.lstrip().partition("\n")[0]) in map(normalise_name, expected):
        return NO_SEPARATOR
    if re.match(r'"[^"\n]*"( "[^"\n]*")+\r?\n', head):
        return SPACES
    splits = {mark: _rows(head, mark) for mark in NAMES if mark in head or mark == SPACES}
    scores = {mark: score for mark, rows in splits.items() if (score := _consistency(rows, mark))}
    if SPACES in scores and len(scores) > 1:
        # Spaces are in most text, so they beat a mark only where they alone leave whole cells.
        cells = [cell for row in splits[SPACES][-10:] for cell in row if not _is_number(cell)]
        if scores[SPACES] == 1 and not re.search("[;|,，；]", "".join(cells)):
            return "\t" if scores.get("\t") == 1 else SPACES
        del scores[SPACES]
    return max(scores, key=scores.__getitem__, default=NO_SEPARATOR)


def _rows(head: str, mark: str) -> list[list[str]]:
    rows = list(filter(None, islice(Dialect(mark).records(head), _RECORDS)))
    return [row for row in rows if not row[0].startswith(("#", "```"))] or rows


def _consistency(rows: list[list[str]], mark: str) -> float:
    """Return the share of rows of the usual width, titles aside, or 0 if this is no table."""
    width = usual_width(rows)
    if width == 1:
        return 0
    start = [len(row) for row in rows].index(width)
    body = rows[start:]
    share = sum(len(row) == width for row in body) / len(body)
    if len(rows[0]) == 1 and width == 2 and mark in (",", SPACES):
        halves = all(
            _is_number(row[0]) and (mark == SPACES or row[-1].strip().isdigit()) for row in body
        )
        if halves and not (mark == SPACES and all(_is_number(row[-1]) for row in body)):
            return 0  # One named column, of values such as 1,5 or 12 kg.
    if mark == SPACES:
        numbers = sum(_is_number(cell) for row in body for cell in row) / sum(map(len, body))
        regular = share == 1 and (start == 0 or numbers > 0.2) and len(body) > 1
        if not (regular or numbers >= 0.5 or (share > 0.8 and numbers > 0.1)):
            return 0
    elif len(rows[0]) == 1 and (share < 0.6 or len(body) < 2 <= start):
        return 0
    return share if mark == SPACES else share * (1 - 0.1 * start / len(rows))


def _is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(unicodedata.normalize("NFKC", cell)) is not None


def _has_stray_quotes(head: str, separator: str) -> bool:
    """Whether quotes would merge lines, though every line is a full row as it stands."""
    if '"' not in head or separator in (SPACES, NO_SEPARATOR):
        return separator == SPACES
    widths = set(map(len, Dialect(separator, multiline=False).records(head))) - {0}
    spanning = any("\n" in cell for cells in Dialect(separator).records(head) for cell in cells)
    # Two lines of a quoted paragraph may look like rows by chance, but hardly like wide ones.
    return spanning and len(widths) == 1 and (separator == "\t" or min(widths) > 3)
