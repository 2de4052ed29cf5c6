"""Models, evaluations and explanations for a terminal."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import islice

import numpy as np
from rich.console import RenderableType

from bayesrule.api.model import Model
from bayesrule.base.errors import plural
from bayesrule.base.names import label_text
from bayesrule.base.numerals import count_text, fraction, percent
from bayesrule.base.types import Label
from bayesrule.display.terminal import grid
from bayesrule.evaluation.evaluation import Evaluation
from bayesrule.evaluation.outcome import Outcome
from bayesrule.training.explanation import Explanation, cell_text
from bayesrule.training.story import Story

_MOST = 40
_MATRIX_CLASSES = 12


def _some(names: list[str]) -> str:
    return ", ".join(names[:_MOST]) + (f" and {len(names) - _MOST:,} more" if names[_MOST:] else "")


def columns_by_kind(columns: Mapping[str, str]) -> list[tuple[str, str]]:
    named = defaultdict(list)
    for name, kind in columns.items():
        named[kind].append(name)
    return [(kind, _some(names)) for kind, names in named.items()]


def _counts(counts: Mapping[Label, float]) -> str:
    return _some([f"{label_text(label)} ({count_text(count)})" for label, count in counts.items()])


def model_text(model: Model) -> Iterator[RenderableType]:
    rows = plural(model.fitted.summary.rows, "row")
    yield f"The {model.name} model learned {model.fitted.schema.target or 'the class'} from {rows}."
    yield f"Classes: {_counts(model.counts)}."
    yield ""
    yield grid(["read as", "columns"], columns_by_kind(model.columns), left=2)


def floor_in_words(evaluation: Evaluation) -> str:
    reached = f"How low could the error go? This model reaches {evaluation.error:.1%}."
    if evaluation.floor is None:
        return f"{reached} There is no estimate of the floor for these columns."
    found = "find no room below that"
    if evaluation.floor < evaluation.error:
        found = f"put the floor near {evaluation.floor:.1%}"
    return (
        f"{reached} Nearest neighbours {found}. That is an estimate: the true floor may be lower."
    )


def cost_in_words(outcome: Outcome) -> str:
    shares = zip(outcome.rule.classes, outcome.rule.prior, strict=True)
    prior = ", ".join(f"{label_text(label)} = {percent(share)}" for label, share in shares)
    where = f"the prior {prior}" if len(outcome.rule.classes) <= 6 else "the chosen prior"
    return (
        f"Per 1,000 rows at {where}, the decisions really cost {outcome.real_cost:,.1f}. "
        f"The model claims {outcome.claimed_cost:,.1f}."
    )


def evaluation_text(evaluation: Evaluation) -> Iterator[RenderableType]:
    yield evaluation.headline
    tested = f"{plural(evaluation.rows, 'row')} in {len(evaluation.validation.models)} folds"
    yield f"Log loss: {evaluation.log_loss:.4f}. Tested on {tested}."
    yield ""
    names = [label_text(label) for label in evaluation.classes]
    lines = list(zip(names, evaluation.confusion, evaluation.recall.values(), strict=True))
    if len(names) <= _MATRIX_CLASSES:
        rows = [(name, *map(count_text, counts), percent(recall)) for name, counts, recall in lines]
        yield grid(["truth \\ decided", *names, "recall"], rows)
    else:
        wrong = evaluation.confusion * (1 - np.eye(len(names)))
        taken_for = [names[own.argmax()] if own.any() else "" for own in wrong]
        rows = [
            (name, count_text(counts.sum()), percent(recall), other)
            for (name, counts, recall), other in zip(lines, taken_for, strict=True)
        ]
        yield grid(["truth", "rows", "recall", "most often taken for"], rows)
    yield ""
    yield floor_in_words(evaluation)
    if (outcome := evaluation.chosen) is not evaluation.plain:
        yield ""
        yield cost_in_words(outcome)
        right = [*map(percent, outcome.rates.diagonal()), ""]
        shares = zip(outcome.per_thousand.items(), right, strict=False)
        yield grid(
            ["decision", "per 1,000 rows", "recall"], ((a, f"{n:.1f}", r) for (a, n), r in shares)
        )
        yield from (f"In the first fold: {remark}" for remark in outcome.rule.remarks)


def story_text(story: Story) -> Iterator[RenderableType]:
    yield story.verdict
    yield grid(story.header, story.lines(), left=3)


def steps_text(explanation: Explanation) -> Iterator[RenderableType]:
    """The likelihood of each cell, their product with the prior, and the posterior."""
    yield ""
    if not (steps := explanation.steps()):
        yield "This model has no textbook arithmetic to show for this row. A naive model has."
        return
    rows = []
    for step in steps:
        j = step.column
        name = (
            "" if j is None else f"{explanation.columns[j]} = {cell_text(explanation.batch, 0, j)}"
        )
        rows.append((name, *step.working))
    rows.append(("prior", *map(fraction, explanation.prior)))
    joint = explanation.prior * np.prod([step.likelihood for step in steps], axis=0)
    if np.allclose(joint, explanation.posterior[0] * joint.sum(), rtol=1e-6, atol=0):
        rows.append(("product", *(fraction(value, 100_000) for value in joint)))
    posteriors = (dict.fromkeys([fraction(p), f"{p:.4g}"]) for p in explanation.posterior[0])
    rows.append(("posterior", *map(" = ".join, posteriors)))
    yield grid(["", *map(label_text, explanation.classes)], rows)


def importance_text(importance: Mapping[str, float], rows: int) -> Iterator[RenderableType]:
    yield f"The columns that matter most, over {plural(rows, 'row')}:"
    top = max(importance.values()) or 1
    lines = (
        (n, percent(s), "█" * round(20 * s / top)) for n, s in islice(importance.items(), _MOST)
    )
    yield grid(["column", "share of the evidence", ""], lines, left=3)
