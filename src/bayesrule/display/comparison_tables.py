"""Several models side by side, as tables of text. The cheapest model comes first."""

from collections.abc import Callable

from bayesrule.base.language import _
from bayesrule.base.numerals import count_text
from bayesrule.display.estimates import Table, amount_text, estimate_text, score_text, share_text
from bayesrule.display.measure_tables import (
    probability_estimates,
)
from bayesrule.evaluation.comparison import Comparison
from bayesrule.evaluation.evaluation import Evaluation
from bayesrule.evaluation.intervals import Estimate


def _header(comparison: Comparison, first: str) -> list[str]:
    judged = _("error") if comparison.by_error else _("real cost per 1,000")
    return [first, judged, _("AUC"), _("Brier score")]


def models_table(comparison: Comparison) -> Table:
    def line(name: str) -> list[str]:
        e = comparison[name]
        judged = (
            (e.plain.error, share_text) if comparison.by_error else (e.chosen.cost, amount_text)
        )
        scores = (estimate_text(own, score_text) for own in (e.measures.auc, e.measures.brier))
        return [name, estimate_text(*judged), *scores]

    return Table(_header(comparison, _("model")), [*map(line, comparison.ranking)])


def differences_table(comparison: Comparison) -> Table:
    def signed(estimate: Estimate, form: str, unit: float = 1) -> str:
        return estimate_text(estimate, lambda value: format(value * unit, f"+z{form}"))

    cost = (".1%", 0.001) if comparison.by_error else (",.1f", 1)
    rows = [
        [
            f"{own.first} − {own.second}",
            signed(own.cost, *cost),
            signed(own.auc, ".3f"),
            signed(own.brier, ".3f"),
        ]
        for own in comparison.differences
    ]
    return Table(_header(comparison, _("difference")), rows)


def by_model(comparison: Comparison, table_of: Callable[[Evaluation], Table]) -> Table:
    """The line of the class that matters most, from each model's table of classes."""
    first = comparison[comparison.best]
    tables = {name: table_of(comparison[name]) for name in comparison.ranking}
    header = max((own.header[1:] for own in tables.values()), key=len)
    rows = []
    for name, own in tables.items():
        cells = dict(zip(own.header, own.rows[first.curves.focus], strict=True))
        rows.append([name, *(cells.get(column, "0") for column in header)])
    return Table([_("model"), *header], rows)


def probabilities_by_model(comparison: Comparison) -> Table:
    """A measure that is of another class for some model gets a line of its own."""
    lines: dict[str, dict[str, str]] = {}
    for name in comparison.ranking:
        for measure, estimate, _ideal in probability_estimates(comparison[name]):
            lines.setdefault(measure, {})[name] = estimate_text(estimate, score_text)
    rows = [
        [measure, *(own.get(n, "") for n in comparison.ranking)] for measure, own in lines.items()
    ]
    return Table([_("measure"), *comparison.ranking], rows)


def slices_by_model(comparison: Comparison) -> Table:
    """The real cost per 1,000 rows in each period or group."""
    first = comparison[comparison.best]
    each = zip(*(comparison[name].slices for name in comparison.ranking), strict=True)
    rows = [
        [own[0].name, count_text(own[0].rows), *(estimate_text(s.cost, amount_text) for s in own)]
        for own in each
    ]
    by = _("period") if first.sliced_by == "period" else _("group")
    return Table([by, _("rows"), *comparison.ranking], rows)
