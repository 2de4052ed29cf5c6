"""Models and explanations for a terminal."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import islice

import numpy as np
from rich.console import RenderableType

from bayesrule.api.model import Model
from bayesrule.base.errors import plural
from bayesrule.base.names import first_few, label_text
from bayesrule.base.numerals import count_text, fraction, percent
from bayesrule.base.types import Label
from bayesrule.data.kinds import KIND_NAMES
from bayesrule.display.terminal import grid
from bayesrule.training.explanation import Explanation, cell_text
from bayesrule.training.story import Story

_MOST = 40


def columns_by_kind(columns: Mapping[str, str]) -> list[tuple[str, str]]:
    named = defaultdict(list)
    for name, kind in columns.items():
        named[kind].append(name)
    return [(KIND_NAMES[kind], first_few(names, _MOST)) for kind, names in named.items()]


def _counts(counts: Mapping[Label, float]) -> str:
    return first_few([f"{label_text(c)} ({count_text(n)})" for c, n in counts.items()], _MOST)


def model_text(model: Model) -> Iterator[RenderableType]:
    rows = plural(model.fitted.summary.rows, "row")
    yield f"The {model.name} model learned {model.fitted.schema.target or 'the class'} from {rows}."
    yield f"Classes: {_counts(model.counts)}."
    yield ""
    yield grid(["read as", "columns"], columns_by_kind(model.columns), left=2)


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
        name = "" if j is None else f"{explanation.columns[j]} = {cell_text(explanation, 0, j)}"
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
