"""A comparison of models for a terminal."""

import math
from collections.abc import Iterator

from rich.console import RenderableType

from bayesrule.base.errors import plural
from bayesrule.display.terminal import grid
from bayesrule.evaluation.comparison import Comparison
from bayesrule.evaluation.intervals import Estimate


def _cell(estimate: Estimate, form: str) -> str:
    value, low, high = (format(number, form) for number in estimate)
    return "-" if math.isnan(estimate.value) else f"{value} ({low} to {high})"


def comparison_text(comparison: Comparison) -> Iterator[RenderableType]:
    first = comparison[comparison.best]
    title, form, unit = (
        ("error", ".1%", 0.001) if comparison.by_error else ("cost per 1,000", ",.1f", 1)
    )
    splits = plural(first.folds or 0, "fold" if first.method == "folds" else "period")
    yield comparison.verdict
    yield f"Each was tested on the same {plural(first.rows, 'row')} in {splits}. Intervals are 95%."
    yield ""
    each = ((name, comparison[name]) for name in comparison.ranking)
    models = (
        (
            name,
            _cell(own.plain.error if comparison.by_error else own.chosen.cost, form),
            _cell(own.measures.auc, ".3f"),
            _cell(own.measures.brier, ".3f"),
        )
        for name, own in each
    )
    yield grid(["model", title, "AUC", "Brier score"], models)
    yield ""
    pairs = (
        (
            f"{own.first} - {own.second}",
            _cell(own.cost.rescaled(0, unit), f"+{form}"),
            _cell(own.auc, "+.3f"),
            _cell(own.brier, "+.3f"),
        )
        for own in comparison.differences
    )
    yield grid(["difference", title, "AUC", "Brier score"], pairs)
