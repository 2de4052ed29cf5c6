"""An evaluation's measures, each with its 95% interval, as tables of text."""

from bayesrule.base.language import _
from bayesrule.base.names import label_text
from bayesrule.base.numerals import count_text, percent
from bayesrule.display.estimates import (
    Table,
    amount_text,
    bracketed,
    estimate_text,
    interval_text,
    score_text,
    share_text,
)
from bayesrule.display.evaluation_words import fates
from bayesrule.evaluation.evaluation import Evaluation
from bayesrule.evaluation.intervals import Estimate
from bayesrule.evaluation.slices import Slice


def class_fates(e: Evaluation) -> Table:
    """How many rows of each class were caught, missed and reviewed."""

    def cell(count: float, rows: float) -> str:
        return bracketed(count_text(count), percent(count / rows)) if rows else "0"

    outcome, found = e.chosen, fates(e.chosen)
    lines = zip(outcome.rule.classes, outcome.class_weight, *found.values(), strict=True)
    return Table(
        [_("class"), _("rows"), *found],
        [
            [label_text(label), count_text(rows), *(cell(count, rows) for count in counts)]
            for label, rows, *counts in lines
        ],
    )


def class_measures(e: Evaluation) -> Table:
    """Those of the chosen rule."""
    found = e.measures
    columns = (found.sensitivity, found.specificity, found.ppv, found.npv)
    return Table(
        [_("class"), _("sensitivity"), _("specificity"), _("PPV"), _("NPV")],
        [
            [label_text(label), *(estimate_text(own[label], share_text) for own in columns)]
            for label in e.classes
        ],
    )


def probability_estimates(e: Evaluation) -> list[tuple[str, Estimate, str]]:
    """The measures of the model's probabilities: each one's name, estimate and ideal value."""
    found, label = e.measures, label_text(e.measures.focus)
    auc = _("AUC") if len(e.classes) == 2 else _("AUC, mean over classes")
    return [
        (auc, found.auc, "1"),
        (_("average precision for {label}", label=label), found.average_precision, "1"),
        (_("Brier score"), found.brier, "0"),
        (_("calibration slope for {label}", label=label), found.calibration_slope, "1"),
        (_("calibration intercept for {label}", label=label), found.calibration_intercept, "0"),
    ]


def probability_measures(e: Evaluation) -> Table:
    return Table(
        [_("measure"), _("value"), _("95% interval"), _("ideal")],
        [
            [name, score_text(own.value), interval_text(own, score_text), ideal]
            for name, own, ideal in probability_estimates(e)
        ],
    )


def slices_table(e: Evaluation) -> Table:
    """The chosen rule in each period or group."""
    focus = e.classes.index(e.measures.focus)
    label = label_text(e.measures.focus)

    def line(part: Slice) -> list[str]:
        own, weight = part.outcome, part.outcome.class_weight
        return [
            part.name,
            count_text(part.rows),
            share_text(weight[focus] / weight.sum()),
            share_text(own.recall[e.measures.focus]),
            score_text(part.auc),
            estimate_text(part.cost, amount_text),
            amount_text(own.claimed_cost),
        ]

    return Table(
        [
            _("period") if e.sliced_by == "period" else _("group"),
            _("rows"),
            _("share of {label}", label=label),
            _("sensitivity"),
            _("AUC"),
            _("real cost per 1,000"),
            _("claimed cost"),
        ],
        [line(part) for part in e.slices],
    )
