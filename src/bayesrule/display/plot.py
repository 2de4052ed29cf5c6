"""`plot`: a figure of a problem, a model, an evaluation or an explanation."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure

from bayesrule.base.errors import InputError
from bayesrule.display.canvas import caption, colour, new_figure, style

if TYPE_CHECKING:
    from bayesrule.training.explanation import Explanation
    from bayesrule.training.model import Model

_COLUMNS = 6


def plot(subject: Any, *arguments: Any, **options: Any) -> Figure:
    """A matplotlib figure.

    A `Problem` gives the textbook figures, and takes a threshold and the decision options. An
    `Evaluation` gives its four curves. An `Explanation` gives one row's reasons, and takes the row.
    A `Model` gives its classes and calibration, or with rows the evidence of its main columns.
    """
    from bayesrule.display.densities import plot_problem
    from bayesrule.theory.problem import Problem

    if isinstance(subject, Problem):
        return plot_problem(subject, *arguments, **options)

    from bayesrule.display import charts
    from bayesrule.evaluation.evaluation import Evaluation
    from bayesrule.training.explanation import Explanation
    from bayesrule.training.model import Model

    subject = getattr(subject, "model_", subject)
    if isinstance(subject, Model):
        return _evidence(subject.explain(*arguments, **options)) if arguments else _model(subject)
    if isinstance(subject, Explanation):
        story = subject.story(*arguments, **options)
        with style(
            [story.leader, story.rival, *(t for r in story.reasons for t in (r.name, r.value))]
        ):
            figure = new_figure(8, 1.3 + 0.3 * len(story.reasons))
            charts.waterfall(figure.subplots(), story)
            figure.suptitle(caption(story.verdict, 95), fontsize=11)
        return figure
    if isinstance(subject, Evaluation):
        with style(subject.classes):
            figure = new_figure(8, 6.6)
            for axes, (title, draw) in zip(
                figure.subplots(2, 2).flat, charts.PERFORMANCE.items(), strict=True
            ):
                draw(axes, subject.curves, subject.chosen)
                axes.set_title(title)
        return figure
    raise InputError(f"There is no figure of a {type(subject).__name__}. See help(br.plot).")


def _model(model: Model) -> Figure:
    from bayesrule.display import charts
    from bayesrule.evaluation.curves import Curves

    held = model.fitted.held_out if len(model.classes) > 1 else None
    largest = np.sort(np.argsort(-model.fitted.summary.class_weight, kind="stable")[:26])
    with style(model.classes):
        figure = new_figure(8 if held else 4.5, max(3.5, 0.2 * len(largest)))
        bars, *others = figure.subplots(1, 2 if held else 1, squeeze=False)[0]
        bars.barh(
            range(len(largest)),
            model.fitted.summary.class_weight[largest],
            color=[*map(colour, largest)],
        )
        bars.set_yticks(range(len(largest)), [caption(model.classes[c], 20) for c in largest])
        bars.set(title="Training rows")
        bars.invert_yaxis()
        if held:
            curves = Curves(model.rule(), held.log_likelihood, held.truth, np.ones(len(held.truth)))
            charts.calibration(others[0], curves)
            others[0].set_title("Calibration on held-out rows")
    return figure


def _evidence(explanation: Explanation) -> Figure:
    from bayesrule.display import charts

    names = list(explanation.importance())[:_COLUMNS]
    columns, across = [explanation.columns.index(name) for name in names], min(len(names), 3)
    with style(charts.words_of([explanation], columns)):
        figure = new_figure(3.6 * across, 3.2 * -(-len(names) // across))
        for k, (name, column) in enumerate(zip(names, columns, strict=True), 1):
            axes = figure.add_subplot(-(-len(names) // across), across, k)
            charts.evidence(axes, [explanation], column)
            axes.set_title(
                caption(name, 30), pad=12 + 7 * min(len(explanation.classes), charts.SHOWN_CLASSES)
            )
    return figure
