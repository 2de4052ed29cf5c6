"""The small table that values show in a notebook."""

from collections.abc import Iterable
from html import escape
from itertools import islice

_MOST_ROWS = 60


def html_table(
    header: Iterable[object], rows: Iterable[Iterable[object]], caption: str = ""
) -> str:
    """Every cell is escaped. Floats get six significant digits, and a long table is cut short."""

    def line(tag: str, cells: Iterable[object]) -> str:
        texts = (f"{cell:.6g}" if isinstance(cell, float) else str(cell) for cell in cells)
        return "<tr>" + "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts) + "</tr>"

    lines = [line("td", row) for row in islice(rows, _MOST_ROWS + 1)]
    if len(lines) > _MOST_ROWS:
        lines[-1] = line("td", "…")
    title = f"<caption>{escape(caption)}</caption>" if caption else ""
    # The class keeps a notebook from reading $ in a label as mathematics.
    body = title + line("th", header) + "".join(lines)
    return f'<table class="mathjax_ignore tex2jax_ignore">{body}</table>'
