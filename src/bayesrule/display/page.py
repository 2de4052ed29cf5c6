"""The report: one HTML file that needs nothing else."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from bayesrule.base.errors import InputError
from bayesrule.base.language import _
from bayesrule.base.public import public
from bayesrule.base.saving import PAGE_ENDINGS, protect_inputs, require_ending
from bayesrule.base.translation import translating
from bayesrule.base.types import FilePath
from bayesrule.display import charts, comparison_tables, evaluation_words, measure_tables, sections
from bayesrule.display.drift_page import write_drift_page
from bayesrule.display.model_text import columns_by_kind
from bayesrule.display.templates import write_html
from bayesrule.evaluation.comparison import Comparison
from bayesrule.evaluation.drift.result import Drift
from bayesrule.evaluation.evaluation import Evaluation


@public()
def report(
    evaluation: Evaluation | Comparison | Drift,
    path: FilePath = "report.html",
    title: str | None = None,
    *,
    lang: str = "en",
) -> None:
    """Write the result of a test as a page that can be opened offline, sent on, or printed.

    Parameters
    ----------
    evaluation : Evaluation, Comparison or Drift
        What `evaluate`, `compare`, `Model.evaluate` or `Model.monitor` returned.
    path : path, default "report.html"
        The HTML file to write.
    title : str, default None
        The heading. By default it names the target.
    lang : {"en", "zh"}, default "en"
        English or Simplified Chinese. Labels and column names stay as they are.

    Examples
    --------
    >>> import bayesrule as br
    >>> br.report(br.evaluate("cars.csv", model="naive"), "cars.html", title="Stolen cars")
    """
    write_page(evaluation, path, title, reword=str, lang=lang)


def write_page(
    subject: Evaluation | Comparison | Drift,
    path: FilePath,
    title: str | None,
    reword: Callable[[str], str],
    lang: str = "en",
) -> None:
    """`reword` is applied to each translated note, so that the command line can name its flags."""
    if isinstance(subject, Drift):
        write_drift_page(subject, path, title, reword, lang)
        return
    e = subject[subject.best] if isinstance(subject, Comparison) else subject
    if not isinstance(e, Evaluation):
        raise InputError(
            "A report shows an evaluation, a comparison or drift. "
            "Pass what br.evaluate, br.compare, model.evaluate or model.monitor returns."
        )
    require_ending(path, PAGE_ENDINGS)
    protect_inputs(path, getattr(e.data.source, "paths", ()))
    with translating(lang):
        frame = _frame(e, title or _title(e, compared=e is not subject), reword)
        if isinstance(subject, Comparison):
            frame |= {"comparison": subject, "compared": comparison_tables}
            curves = sections.curve_charts(charts.models_of(subject))
            write_html("comparison.html", path, **frame, curves=curves)
        else:
            write_html("page.html", path, **frame, **sections.of_evaluation(e))


def _frame(e: Evaluation, title: str, reword: Callable[[str], str]) -> dict[str, Any]:
    """What opens and closes each page."""
    source = e.data.source
    return {
        "e": e,
        "words": evaluation_words,
        "tables": measure_tables,
        "title": title,
        "file": sections.without_folders(source.name, source) if hasattr(source, "paths") else "",
        "notes": [
            reword(sections.without_folders(note, source))
            for note in dict.fromkeys([*source.notes, *e.notes])
        ],
        "kinds": columns_by_kind(e.columns),
    }


def _title(e: Evaluation, compared: bool) -> str:
    target = e.data.schema.target or _("the class")
    if compared:
        return _("Comparing models for {target}", target=target)
    return _("Deciding {target}", target=target)
