"""A comparison of models for a terminal: the facts that lead its report."""

from collections.abc import Iterator

from rich.console import RenderableType

from bayesrule.display import evaluation_words as words
from bayesrule.display.comparison_tables import differences_table, models_table
from bayesrule.display.terminal import grid
from bayesrule.evaluation.comparison import Comparison


def comparison_text(comparison: Comparison) -> Iterator[RenderableType]:
    best = comparison[comparison.best]
    yield from (comparison.verdict, "", words.how_tested(best))
    yield from words.rule_in_words(best)
    yield from ("", words.INTERVALS, "", grid(*models_table(comparison)))
    yield from ("", grid(*differences_table(comparison)))
