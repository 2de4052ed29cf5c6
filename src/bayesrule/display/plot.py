"""`plot`: a figure of a problem, a model, an evaluation or an explanation."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure

from bayesrule.base.errors import InputError
from bayesrule.base.public import gather, public
from bayesrule.decision.given import decide
from bayesrule.decision.policy import ByLabel, Policy, Prior
from bayesrule.display.canvas import caption, colour, new_figure, style

if TYPE_CHECKING:
    from bayesrule.api.model import Model
    from bayesrule.training.explanation import Explanation

_COLUMNS = 6


@public(decide)
def plot(
    subject: Any,
    data: Any = None,
    *,
    threshold: float | Sequence[float] | None = None,
    row: int = 0,
    most: int = 12,
    prior: Prior = None,
    costs: ByLabel = None,
    review: float | str | None = None,
    recall: ByLabel = None,
    confidence: float | str = 0.95,
    minimax: bool = False,
) -> Figure:
    """Draw a problem, an evaluation, an explanation or a model.

    The decision options apply to a `Problem`, and to a `Model` with `data`.

    Parameters
    ----------
    subject : Problem, Evaluation, Explanation, Model or fitted estimator
        A `Problem` gives its densities, posteriors and regions, an `Evaluation` its four curves,
        an `Explanation` one row's reasons, and a `Model` its classes and calibration.
    data : table, default None
        For a `Model`, rows over which to draw the evidence of its main columns instead. For a
        `Problem` this place takes `threshold`, and for an `Explanation` it takes `row`.
    threshold : float or sequence of float, default None
        For a `Problem`, cuts to draw beside the Bayes rule.
    row : int, default 0
        For an `Explanation`, the row to draw.
    most : int, default 12
        For an `Explanation`, how many columns get a bar of their own.
    prior, costs, review, recall, confidence, minimax
        As in `bayesrule.decide`.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import bayesrule as br, scipy.stats as st
    >>> problem = br.Problem({"a": (0.5, st.norm(0)), "b": (0.5, st.norm(2))})
    >>> br.plot(problem, threshold=0, review=0.2).savefig("figures.png")
    """
    from bayesrule.display.densities import plot_solution
    from bayesrule.theory.problem import Problem

    options = vars(gather(Policy, locals()))
    if isinstance(subject, Problem):
        cuts = threshold if data is None else data
        chosen = None if cuts is None else subject.cut_at(cuts, **options)
        return plot_solution(subject, subject.solve(**options), chosen)

    from bayesrule.api.model import Model
    from bayesrule.display import charts
    from bayesrule.evaluation.evaluation import Evaluation
    from bayesrule.training.explanation import Explanation

    subject = getattr(subject, "model_", subject)
    if isinstance(subject, Model):
        return _model(subject) if data is None else _evidence(subject.explain(data, **options))
    if isinstance(subject, Explanation):
        story = subject.story(row if data is None else data, most)
        texts = (text for r in story.reasons for text in (r.name, r.value))
        with style([story.leader, story.rival, *texts]):
            figure = new_figure(8, 1.3 + 0.3 * len(story.reasons))
            charts.waterfall(figure.subplots(), story)
            figure.suptitle(caption(story.verdict, 95), fontsize=11)
        return figure
    if isinstance(subject, Evaluation):
        with style(subject.classes):
            figure = new_figure(8, 6.6)
            for k, (title, draw) in enumerate(charts.PERFORMANCE.items(), 1):
                draw(axes := figure.add_subplot(2, 2, k), subject.curves, subject.chosen)
                axes.set_title(title)
        return figure
    raise InputError(f"There is no figure of a {type(subject).__name__}. See help(br.plot).")


def _model(model: Model) -> Figure:
    from bayesrule.display import charts
    from bayesrule.evaluation.tally import curves_of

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
            curves = curves_of(model.rule(), held.log_likelihood, held.truth)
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
