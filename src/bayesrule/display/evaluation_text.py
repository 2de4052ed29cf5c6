"""An evaluation for a terminal: the facts that lead the report, in the same order."""

from collections.abc import Iterator

import numpy as np
from rich.console import RenderableType

from bayesrule.base.names import label_text
from bayesrule.base.numerals import count_text
from bayesrule.display import evaluation_words as words
from bayesrule.display.measure_tables import (
    class_fates,
    class_measures,
    probability_measures,
    slices_table,
)
from bayesrule.display.terminal import grid
from bayesrule.evaluation.evaluation import Evaluation
from bayesrule.evaluation.outcome import Outcome

_MATRIX_CLASSES = 12


def evaluation_text(evaluation: Evaluation) -> Iterator[RenderableType]:
    chosen = evaluation.chosen
    yield from (words.how_tested(evaluation), "")
    yield from words.rule_in_words(evaluation)
    yield from ("", words.fates_in_words(evaluation), "")
    yield from (grid(*class_fates(evaluation)), "", _confusions(chosen), "")
    yield from (words.cost_in_words(chosen), "")
    yield from (words.INTERVALS, "", grid(*class_measures(evaluation)), "")
    yield from (grid(*probability_measures(evaluation)), "")
    if evaluation.slices:
        yield from (grid(*slices_table(evaluation)), words.POOLED, "")
    yield words.plain_rule_in_words(evaluation)
    if fitted := words.fitted_error_in_words(evaluation):
        yield fitted
    if floor := words.floor_in_words(evaluation):
        yield floor


def _confusions(outcome: Outcome) -> RenderableType:
    actions, classes = words.action_names(outcome.rule), len(outcome.rule.classes)
    if len(outcome.rule.choices) <= _MATRIX_CLASSES or outcome.rule.own_actions:
        lines = zip(map(label_text, outcome.rule.classes), outcome.confusion, strict=True)
        return grid(
            ["truth \\ decided", *actions], ([n, *map(count_text, own)] for n, own in lines)
        )
    wrong = outcome.confusion[:, :classes] * (1 - np.eye(classes))
    rows = (
        (name, actions[own.argmax()], count_text(own.max()))
        for name, own in zip(actions, wrong, strict=False)
        if own.any()
    )
    return grid(["truth", "most often taken for", "rows"], rows, left=2)
