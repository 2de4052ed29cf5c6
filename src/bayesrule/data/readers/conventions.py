"""The headers that R and Orange write, which are not one row with a name for each column."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from bayesrule.base.language import _
from bayesrule.base.names import listing
from bayesrule.data.readers.row_types import RowClassifier, TextRow

_DISCRETE = re.compile(r"d|discrete|\S+( \S+)+")  # Or a list of the levels.
_TYPE = re.compile(rf"[cst]?|continuous|string|text|time|{_DISCRETE.pattern}")
_ROLES = re.compile(r"((class|meta|ignore|weight|[cmiw]|\S+=\S*)( +|$))*")
_EXAMINED_ROWS = 100


class OrangeHeader(NamedTuple):
    nominal: list[int]
    notes: list[str]


def has_row_names(rows: Sequence[TextRow], numbers: set[str], quoted: bool) -> bool:
    """Whether the header has no cell above a first column of row names, as R writes tables.

    R quotes both by default. Without `quoted` as evidence, it takes a few rows to tell.
    """
    header, body = rows[0], rows[1:]
    if not (body and all(header) and all(len(row) == len(header) + 1 for row in body)):
        return False
    names = [row[0] for row in body]
    if not all(names) or len(set(names)) < len(names) or not any(row[-1] for row in body):
        return False
    below = RowClassifier(body[1:], numbers)
    if quoted:
        return not below.words_over_numbers(body[0])
    return (
        len(body) > 2
        and len(header) > 1
        and not header[0].startswith("#")
        and numbers.isdisjoint(header)
        and (all(map(str.isdecimal, names)) or numbers.isdisjoint(names))
        and not below.is_header(body[0])
    )


def orange_header(records: Sequence[TextRow], numbers: set[str]) -> OrangeHeader | None:
    """Recognise a row of names, a row of types such as c and d, and a row of roles."""
    if len(records) < 3 or len(records[0]) < 2 or len(records[1]) != len(records[0]):
        return None
    names, types, roles = records[:3]
    if not (all(map(_TYPE.fullmatch, types)) and all(map(_ROLES.fullmatch, roles))):
        return None
    # Rows of data may be single letters too, but then they fill the row and recur below.
    body = RowClassifier(records[3:_EXAMINED_ROWS], numbers)
    keywords = [cell if " " not in cell else "" for cell in types]
    declared = any(keywords) and 2 * body.recurring(keywords) < sum(map(bool, keywords))
    if not ("class" in roles or (declared and not (roles and all(roles)))):
        return None
    notes = [_("Left out Orange's rows of types and roles.")]
    marked = [(name, role.split()) for name, role in zip(names, roles, strict=False)]
    for words, option in (("class", "c"), "target"), (("meta", "m", "ignore", "i"), "ignore"):
        found = [name for name, own in marked if set(own) & set(words)]
        if found and (option == "ignore" or found != names[-1:]):
            notes.append(
                _(
                    "They mark {names} for `{option}=`, which you must give.",
                    names=listing(found),
                    option=option,
                )
            )
    return OrangeHeader([j for j, cell in enumerate(types) if _DISCRETE.fullmatch(cell)], notes)
