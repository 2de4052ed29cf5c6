"""`plot`: a figure of a problem, a model, an evaluation or an explanation."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure

from bayesrule.base.errors import InputError
from bayesrule.base.public import gather, public
from bayesrule.data.options import INFERRED
from bayesrule.decision.given import decide
from bayesrule.decision.policy import ByLabel, Policy, Prior
from bayesrule.display.canvas import caption, colour, new_figure, style, wrapped

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from bayesrule.api.model import Model
    from bayesrule.data.source import Source
    from bayesrule.display.charts import Models
    from bayesrule.training.explanation import Explanation

_COLUMNS = 6
_POINTS = 3000


@public(decide)
def plot(
    subject: Any,
    data: Any = None,
    *,
    threshold: float | Sequence[float] | None = None,
    row: int = 0,
    most: int = 12,
    regions: bool = True,
    class_per_file: bool = False,
    prior: Prior = None,
    costs: ByLabel = None,
    review: float | str | None = None,
    recall: ByLabel = None,
    confidence: float | str = 0.95,
    minimax: bool = False,
    loss: Any = None,
    capacity: float | str | None = None,
) -> Figure:
    """Draw a problem, an evaluation, an explanation, a model or a network.

    The decision options apply to a `Problem`, and to a `Model`'s regions and evidence.

    Parameters
    ----------
    subject : Problem, Roc, Network, Evaluation, Comparison, Explanation, Model or fitted estimator
        A `Problem` gives its densities, posteriors and regions, an `Evaluation` or a
        `Comparison` the report's curves, an `Explanation` one row's reasons, and a `Model` its
        classes and calibration. A `Model` of one or two columns gives its densities and decision
        regions instead. The result of `Problem.roc` gives that curve. A `Network` gives its graph,
        with each variable's posterior as bars.
    data : table, default None
        For a `Model`, rows to draw as points in its regions, or else over which to draw the
        evidence of its main columns. For a `Problem`
        this place takes `threshold`, and for an `Explanation` it takes `row`.
        For a `Network` it is the evidence of one case.
    threshold : float or sequence of float, default None
        For a `Problem`, cuts to draw beside the Bayes rule.
    row : int, default 0
        For an `Explanation`, the row to draw.
    most : int, default 12
        For an `Explanation`, how many columns get a bar of their own.
    regions : bool, default True
        False draws a `Model` of one or two columns as a wider one would be drawn.
    class_per_file : bool, default False
        Each file in `data` holds the rows of the class that it is named after.
    prior, costs, review, recall, confidence, minimax, loss, capacity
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
    from bayesrule.display.roc_plot import plot_roc
    from bayesrule.theory.problem import Problem
    from bayesrule.theory.roc import Roc

    options = vars(gather(Policy, locals()))
    if isinstance(subject, Roc):
        return plot_roc(subject)
    if isinstance(subject, Problem):
        cuts = threshold if data is None else data
        chosen = None if cuts is None else subject.cut_at(cuts, **options)
        return plot_solution(subject, subject.solve(**options), chosen)

    from bayesrule.network.network import Network

    if isinstance(subject, Network):
        from bayesrule.display.network_plot import plot_network

        if prior is not None:
            raise InputError("A network is drawn with its own posteriors, so it takes no `prior=`.")
        return plot_network(subject._engine, data)

    from bayesrule.api.model import Model
    from bayesrule.display import charts, evidence_charts
    from bayesrule.evaluation.comparison import Comparison
    from bayesrule.evaluation.evaluation import Evaluation
    from bayesrule.training.explanation import Explanation

    subject = getattr(subject, "model_", subject)
    if isinstance(subject, Model):
        source = None if data is None else subject._source(data, INFERRED, class_per_file)
        if regions and (drawn := _regions(subject, source, Policy(**options))):
            return drawn
        return _model(subject) if data is None else _evidence(subject.explain(source, **options))
    if isinstance(subject, Explanation):
        story = subject.story(row if data is None else data, most)
        texts = (text for r in story.reasons for text in (r.name, r.value))
        with style([story.leader, story.rival, *texts]):
            figure = new_figure(8, 1.3 + 0.3 * len(story.reasons))
            evidence_charts.waterfall(figure.subplots(), story)
            figure.suptitle(wrapped(story.verdict, 85), fontsize=11)
        return figure
    if isinstance(subject, Evaluation | Comparison):
        return _curves(charts.models_of(subject))
    raise InputError(f"There is no figure of a {type(subject).__name__}. See help(br.plot).")


def _regions(model: Model, source: Source | None, policy: Policy) -> Figure | None:
    """None for a model that has no such figure."""
    from bayesrule.display.model_grid import grid_of, has_regions
    from bayesrule.display.regions import plot_regions
    from bayesrule.evaluation.drift.new_rows import select
    from bayesrule.training.labels import relabelled
    from bayesrule.training.prediction import find_rule

    fitted, rows = model.fitted, None
    if len(fitted.classes) < 2 or not has_regions(fitted):
        return None
    if source is not None:
        rows = source.sample(select(fitted.schema, source), _POINTS)[0]
        rows.unreadable.refuse_most(len(rows))
        rows = relabelled(rows, () if fitted.schema.exact_labels else fitted.classes)
    if (grid := grid_of(fitted, rows or None)) is None:
        return None
    return plot_regions(model.name, grid, find_rule(fitted, policy, source), rows or None)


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
            charts.calibration(others[0], [(model.name, curves)])
            others[0].set_title("Calibration on held-out rows")
    return figure


def _grid(titles: Sequence[str], across: int, height: float) -> tuple[Figure, list[Axes]]:
    """Titled panels in rows. Each is a subfigure, so that its title clears its legend."""
    across = min(across, len(titles))
    down = -(-len(titles) // across)
    figure = new_figure(3.8 * across, (height + 0.3) * down)
    cells = figure.subfigures(down, across, squeeze=False).ravel()[: len(titles)]
    for cell, title in zip(cells, titles, strict=True):
        cell.suptitle(title, fontsize=11)
    return figure, [cell.subplots() for cell in cells]


def _curves(models: Models) -> Figure:
    from bayesrule.display import charts

    first = models[0][1]
    panels = charts.panels(first)
    with style(first.rule.classes):
        figure, cells = _grid([panel.title for panel in panels], 4, 3.2)
        for axes, panel in zip(cells, panels, strict=True):
            panel.draw(axes, models)
        figure.suptitle(f"{caption(first.rule.classes[first.focus])} against the rest")
    return figure


def _evidence(explanation: Explanation) -> Figure:
    from bayesrule.display.evidence_charts import column_evidence, evidence

    names = list(explanation.importance())[:_COLUMNS]
    found = [column_evidence([explanation], explanation.columns.index(name)) for name in names]
    rarest = explanation.classes[explanation.prior.argmin()]
    with style([*explanation.classes, *names, *(name for own in found for name in own.names)]):
        figure, cells = _grid([*map(caption, names)], 3, max(own.height for own in found))
        for axes, own in zip(cells, found, strict=True):
            evidence(axes, own, rarest)
    return figure
