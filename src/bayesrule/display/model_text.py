"""Models and explanations for a terminal."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

import numpy as np
from rich.console import RenderableType

from bayesrule.api.model import Model
from bayesrule.base.errors import plural
from bayesrule.base.names import first_few, label_text
from bayesrule.base.numerals import count_text, fraction, percent
from bayesrule.base.types import Label
from bayesrule.data.kinds import KIND_NAMES
from bayesrule.decision.rule import Rule
from bayesrule.display.terminal import grid
from bayesrule.models.gaussians import Gaussians, why_not_gaussian
from bayesrule.training.explanation import Explanation, cell_text
from bayesrule.training.story import Story

_MOST = 40
_WRITTEN_COLUMNS, _WRITTEN_CLASSES = 4, 6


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
    yield from gaussians_text(model)


def gaussians_text(model: Model, rule: Rule | None = None) -> Iterator[RenderableType]:
    """The means, covariances and discriminant functions, if the model has them and they are few."""
    columns, classes = len(model.fitted.schema.used), len(model.classes)
    if columns > _WRITTEN_COLUMNS or not 1 < classes <= _WRITTEN_CLASSES:
        return
    if why_not_gaussian(model.fitted):
        return
    own = model.gaussians().under(rule) if rule else model.gaussians()
    rows = [
        (*((label_text(label), prior) if j == 0 else ("", "")), name, mean[j], *covariance[j])
        for label, prior, mean, covariance in zip(
            own.classes, own.prior, own.means, own.covariances, strict=True
        )
        for j, name in enumerate(own.columns)
    ]
    header = ["class", "prior", "column", "mean", "covariance", *[""] * (columns - 1)]
    yield from ("", grid(header, rows, left=3))
    if own.shrunk:
        yield "The rows are few, so the correlations are shrunk toward 0 from the sample's own."
    yield from ("", repr(own))


def gaussians_record(own: Gaussians) -> dict[str, Any]:
    """The columns, and each other value by class."""
    labels = [*map(label_text, own.classes)]
    names = "means", "covariances", "quadratic", "linear", "constant"
    by_class = {name: dict(zip(labels, getattr(own, name).tolist(), strict=True)) for name in names}
    return {"columns": own.columns, **by_class}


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
