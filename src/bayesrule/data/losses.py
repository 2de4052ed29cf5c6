"""A table of losses: a row for each action, which it names first, and a column for each class."""

import os
import re
from typing import Any

from bayesrule.base.errors import InputError
from bayesrule.base.names import label_text, listing
from bayesrule.data.frames import library_of
from bayesrule.data.options import ReadOptions
from bayesrule.data.source import Form, Selection
from bayesrule.data.sources import in_memory, open_source

_MOST_ACTIONS = 10_000
_TRUTH = re.compile(r"truth|true|actual|class|真实|实际|类别", re.IGNORECASE)
_THOUSANDS = re.compile(r"\D*[1-9]\d{0,2}\.\d\d0\D*")
_NUMBER = re.compile(r"[^\w*×/]*\d[\d\s.,'’]*[^\w*×/]*")


def read_losses(table: Any) -> dict[str, dict[str, Any]]:
    """By action and class: a number, the text that names a column, or None for a blank."""
    if library_of(table) == "pandas" and table.index.dtype.kind not in "iu":
        table = table.reset_index()
    # The header is read as a row, or else an action whose losses name columns would pass for units.
    plain = ReadOptions(has_header=False, skip=0)
    source = open_source(table, plain if isinstance(table, str | os.PathLike) else ReadOptions())
    forms: tuple[Form, ...] = tuple("verbatim" for _ in source.names)
    batch, whole = source.sample(Selection(tuple(range(len(forms))), forms), _MOST_ACTIONS)
    columns = (batch.coded(j).tolist() for j in range(len(forms)))
    rows = [
        ["" if c is None else label_text(c).strip() for c in row]
        for row in zip(*columns, strict=True)
    ]
    header, *rows = [list(source.names), *rows] if source.named else rows
    actions = [row[0] for row in rows]
    if not (whole and len(header) > 2 and all(actions) and len(set(actions)) == len(actions)):
        raise InputError(
            f"{source.name} needs a first line that names the classes, as in 'action,ill,well', "
            "and then one line for each action, which begins with its name."
        )
    if _TRUTH.match(header[0]):
        raise InputError(
            f"{source.name} begins with {header[0]!r}, as if its rows were the true classes. "
            "Give a row to each action and a column to each class, and begin with 'action'."
        )
    if len(set(header[1:])) < len(header) - 1:
        raise InputError(f"{source.name} names a class twice.")
    numbers = _numbers([cell for row in rows for cell in row[1:] if _NUMBER.fullmatch(cell)])
    return {
        action: {name: numbers.get(c, c or None) for name, c in zip(header[1:], cells, strict=True)}
        for action, *cells in rows
    }


def _numbers(cells: list[str]) -> dict[str, float]:
    """All as one column, so that any cell can show what a comma means."""
    if not cells:
        return {}
    marked = listing(cell for cell in cells if not cell.lstrip("-").isdecimal())
    unclear = InputError(f"The losses {marked} are unclear. Write plain numbers, as 1000 or 0.5.")
    if any(map(_THOUSANDS.fullmatch, cells)) and not all("." in cell for cell in cells):
        raise unclear
    try:
        batch = in_memory({"loss": cells}).batch(Selection((0,), ("number",)), slice(0, len(cells)))
    except InputError:
        raise unclear from None
    pairs = zip(cells, batch.numbers([0])[:, 0].tolist(), strict=True)
    return {cell: number for cell, number in pairs if number == number}
