"""Text for a terminal, in which a user's labels are never markup or control codes."""

import re
from collections.abc import Iterable, Sequence

from rich import box
from rich.table import Table
from rich.text import Text

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def plain(text: object, style: str = "") -> Text:
    """`text` as it is written, with control characters spelled out."""
    return Text(_CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(text)), style)


def grid(header: Sequence[object], rows: Iterable[Sequence[object]], left: int = 1) -> Table:
    """A table whose first `left` columns are aligned left. Floats get six significant digits."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for position, name in enumerate(header):
        table.add_column(
            plain(name), justify="left" if position < left else "right", overflow="fold"
        )
    for row in rows:
        table.add_row(*(plain(_cell(value)) for value in row))
    return table


def _cell(value: object) -> object:
    return "" if value is None else f"{value:.6g}" if isinstance(value, float) else value
