"""The parts of the report that are more than a sentence or a table: cards, matrix and figures."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup
from rich.cells import cell_len

from bayesrule.base.language import _
from bayesrule.base.names import label_text
from bayesrule.base.numerals import count_text, percent
from bayesrule.base.translation import translate
from bayesrule.base.value import ratio
from bayesrule.data.source import Source
from bayesrule.display import charts
from bayesrule.display.estimates import Table, amount_text
from bayesrule.display.evaluation_words import action_names, fates
from bayesrule.display.evidence_charts import column_evidence, evidence
from bayesrule.display.measure_tables import slices_table
from bayesrule.display.templates import chart
from bayesrule.evaluation.evaluation import Evaluation, confident_mistakes
from bayesrule.evaluation.outcome import Outcome

_COLUMNS = 12
_MISTAKES = 5
_MATRIX_CLASSES = 40
_HEADER_LETTERS = 36
_RIGHT, _WRONG, _REVIEWED = "0,114,178", "213,94,0", "128,128,128"


class Drawn(NamedTuple):
    title: str
    reading: str
    svg: Markup


def of_evaluation(e: Evaluation) -> dict[str, Any]:
    mistakes = confident_mistakes(e, _MISTAKES)
    return {
        "cards": _cards(e),
        "matrix": _matrix(e.chosen),
        "slices": _numbered(slices_table(e)),
        "slice_charts": list(_slice_charts(e)) if e.slices else [],
        "curves": curve_charts(charts.models_of(e)),
        "evidence": list(_evidence_charts(e)) if e.explained else [],
        "mistakes": [
            (without_folders(at, e.data.source), c, why.story(most=4)) for at, c, why in mistakes
        ],
    }


def without_folders(text: str, source: Source) -> str:
    """Translated text that names files, and not where they are kept, since a page is sent on."""
    text = str(translate(text))
    for path in map(Path, getattr(source, "paths", ())):
        text = text.replace(str(path), path.name or str(path))
    return text


def _cards(e: Evaluation) -> list[tuple[str, str]]:
    focus, label = e.curves.focus, label_text(e.measures.focus)
    cards = [
        (count_text(counts[focus]), _("{label}: {fate}", label=label, fate=fate))
        for fate, counts in fates(e.chosen).items()
    ]
    return [*cards, (amount_text(e.chosen.real_cost), _("cost per 1,000 rows"))]


def _matrix(outcome: Outcome) -> dict[str, Any]:
    """The largest classes' confusions. Columns are numbered if their names would not fit."""
    rule, names = outcome.rule, action_names(outcome.rule)
    choices = len(rule.choices)
    shown = sorted(np.argsort(-outcome.class_weight, kind="stable")[:_MATRIX_CLASSES].tolist())
    shares = ratio(outcome.confusion, outcome.class_weight[:, None])

    def cell(c: int, action: int) -> tuple[float, str]:
        hue = _RIGHT if rule.serves[c, action] else _WRONG if action < choices else _REVIEWED
        depth = 0.06 + (0.7 if hue == _WRONG else 0.25) * shares[c, action] ** 0.5
        return outcome.confusion[c, action], f"rgba({hue},{depth:.2f})"

    decided = list(range(choices)) if rule.own_actions else shown
    header, actions = [names[action] for action in decided], [*decided, *range(choices, len(names))]
    numbered = sum(map(cell_len, header)) > _HEADER_LETTERS and not rule.own_actions
    return {
        "numbered": numbered,
        "header": [*(range(1, len(shown) + 1) if numbered else header), *names[choices:]],
        "rows": [
            (label_text(rule.classes[c]), [cell(c, action) for action in actions]) for c in shown
        ],
    }


def _numbered(table: Table) -> Table:
    rows = [
        [_("({number}) {name}", number=k, name=name), *rest]
        for k, (name, *rest) in enumerate(table.rows, 1)
    ]
    return Table(table.header, rows)


def _slice_charts(e: Evaluation) -> Iterator[Drawn]:
    arguments: dict[str, Any] = {"slices": e.slices, "by": e.sliced_by}
    yield Drawn(
        _("Cost"),
        _("A real cost above the claim means that the model is too sure."),
        chart(partial(charts.cost_by_slice, **arguments)),
    )
    yield Drawn(
        _("AUC"),
        _("How well the model ranks the rows, whatever their class shares."),
        chart(partial(charts.auc_by_slice, **arguments)),
    )


def curve_charts(models: charts.Models) -> list[Drawn]:
    return [
        Drawn(title, reading, chart(partial(draw, models=models), size=(3.7, 3.2)))
        for title, draw, reading in charts.panels(models[0][1])
    ]


def _evidence_charts(e: Evaluation) -> Iterator[Drawn]:
    names = e.data.schema.used_names
    for name, share in list(e.importance.items())[:_COLUMNS]:
        found = column_evidence(e.explained, names.index(name))
        draw = partial(evidence, found=found, focus=e.measures.focus)
        svg = chart(draw, [*found.names, *found.classes], (3.7, found.height))
        yield Drawn(name, _("{share} of the evidence", share=percent(share)), svg)
