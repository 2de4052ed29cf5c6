"""What every report shares: its filters, its charts, and the mark of our pages."""

import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from markupsafe import Markup
from matplotlib.axes import Axes

from bayesrule.base.errors import BayesruleWarning
from bayesrule.base.names import label_text
from bayesrule.base.numerals import count_text, percent
from bayesrule.base.saving import atomic_write
from bayesrule.base.translation import translate
from bayesrule.base.types import FilePath
from bayesrule.display.canvas import inline_svg, new_figure, style
from bayesrule.display.estimates import unbracketed
from bayesrule.display.rendering import render, templates

_MARK = '<meta name="generator" content="bayesrule">'


def write_html(template: str, path: FilePath, **values: Any) -> None:
    """Fill a template that extends layout.html."""
    environment = templates("bayesrule.display", "")
    environment.filters.update(percent=percent, count_text=count_text, label_text=label_text)
    environment.filters.update(translate=translate, unbracketed=unbracketed)
    page = render(environment, template, mark=Markup(_MARK), **values)
    with atomic_write(path) as draft:
        draft.write_text(page, encoding="utf-8")


def is_report(path: Path) -> bool:
    with path.open("rb") as file:
        return _MARK.encode() in file.read(1000)


def chart(
    draw: Callable[[Axes], None],
    labels: Iterable[object] = (),
    size: tuple[float, float] = (3.7, 3.0),
) -> Markup:
    """One chart as inline SVG. `labels` are the users' words in it, and `size` is in inches."""
    # The browser draws the text with its own fonts, so one that matplotlib lacks is no loss.
    with warnings.catch_warnings(action="ignore", category=BayesruleWarning), style(labels):
        figure = new_figure(*size)
        draw(figure.subplots())
        return Markup(inline_svg(figure))
