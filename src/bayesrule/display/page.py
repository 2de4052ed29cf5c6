"""The report: one HTML file that needs nothing else."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.axes import Axes

from bayesrule.base.errors import BayesruleWarning, InputError
from bayesrule.base.names import label_text
from bayesrule.base.numerals import count_text, percent
from bayesrule.base.public import public
from bayesrule.base.saving import PAGE_ENDINGS, atomic_write, protect_inputs, require_ending
from bayesrule.base.types import FilePath
from bayesrule.display import charts
from bayesrule.display.canvas import inline_svg, new_figure, style
from bayesrule.display.model_text import columns_by_kind, cost_in_words, floor_in_words
from bayesrule.evaluation.evaluation import Evaluation, confident_mistakes

_MARK = '<meta name="generator" content="bayesrule">'
_COLUMNS = 12
_MISTAKES = 5
_MATRIX_CLASSES = 40


@public()
def report(
    evaluation: Evaluation, path: FilePath = "report.html", title: str | None = None
) -> None:
    """Write what `evaluate` found as a page that can be opened offline, sent on, or printed.

    Parameters
    ----------
    evaluation : Evaluation
        What `bayesrule.evaluate` returned.
    path : path, default "report.html"
        The HTML file to write.
    title : str, default None
        The heading. By default it names the target.

    Examples
    --------
    >>> import bayesrule as br
    >>> br.report(br.evaluate("cars.csv", model="naive"), "cars.html", title="Stolen cars")
    """
    if not isinstance(evaluation, Evaluation):
        raise InputError("A report shows an evaluation. Pass what br.evaluate returns.")
    write_page(evaluation, path, title, reword=str)


def write_page(
    evaluation: Evaluation, path: FilePath, title: str | None, reword: Callable[[str], str]
) -> None:
    """`reword` is applied to each note, so that the command line can name its flags."""
    source, target = evaluation.data.source, evaluation.data.schema.target or "the class"
    require_ending(path, PAGE_ENDINGS)
    protect_inputs(path, getattr(source, "paths", ()))
    names, columns = evaluation.data.schema.used_names, list(evaluation.importance)[:_COLUMNS]
    positions = [names.index(name) for name in columns] if evaluation.explained else []
    loader = PackageLoader("bayesrule.display", "")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    environment.trim_blocks = environment.lstrip_blocks = True
    environment.filters.update(
        percent=percent, count_text=count_text, label_text=label_text, reword=reword
    )
    words = charts.words_of(evaluation.explained, positions) if positions else evaluation.classes
    # The browser draws the text with its own fonts, so one that matplotlib lacks is no loss.
    with warnings.catch_warnings(action="ignore", category=BayesruleWarning), style(words):
        arguments = {"curves": evaluation.curves, "outcome": evaluation.chosen}
        curves = {
            name: _svg(partial(draw, **arguments)) for name, draw in charts.PERFORMANCE.items()
        }
        evidence = {
            names[j]: _svg(partial(charts.evidence, parts=evaluation.explained, column=j))
            for j in positions
        }
    page = environment.get_template("page.html").render(
        mark=Markup(_MARK),
        title=title or f"Deciding {target}",
        e=evaluation,
        file=Path(source.name).name if hasattr(source, "paths") else "",
        floor=floor_in_words(evaluation),
        cost=cost_in_words(evaluation.chosen),
        focus=evaluation.classes[evaluation.curves.focus],
        matrix=_matrix(evaluation),
        curves=curves,
        evidence=evidence,
        mistakes=list(_mistakes(evaluation)),
        kinds=columns_by_kind(evaluation.columns),
        notes=[*source.notes, *evaluation.notes],
    )
    with atomic_write(path) as draft:
        draft.write_text(page, encoding="utf-8")


def is_report(path: Path) -> bool:
    with path.open("rb") as file:
        return _MARK.encode() in file.read(1000)


def _svg(draw: Callable[[Axes], None]) -> Markup:
    figure = new_figure(3.7, 3.0)
    draw(figure.subplots())
    return Markup(inline_svg(figure))


def _matrix(evaluation: Evaluation) -> dict[str, Any]:
    """The confusion matrix of the largest classes, each cell with its share of its row."""
    shown = np.sort(np.argsort(-evaluation.plain.class_weight, kind="stable")[:_MATRIX_CLASSES])
    counts, rates = (
        a[np.ix_(shown, shown)].tolist() for a in (evaluation.confusion, evaluation.plain.rates)
    )
    labels = [evaluation.classes[c] for c in shown]
    return {
        "labels": labels,
        "rows": [list(zip(*row, strict=True)) for row in zip(counts, rates, strict=True)],
    }


def _mistakes(evaluation: Evaluation) -> Iterator[dict[str, Any]]:
    for place, truth, explanation in confident_mistakes(evaluation, _MISTAKES):
        yield {"place": Path(place).name, "truth": truth, "story": explanation.story(most=4)}
