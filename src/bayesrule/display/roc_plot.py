"""The exact ROC curve of a stated problem."""

from matplotlib.figure import Figure

from bayesrule.display.canvas import GREY, INK, caption, colour, new_figure, style
from bayesrule.theory.roc import Roc, rest_of
from bayesrule.theory.solution import Solution

_CORNERS = 40


def plot_roc(roc: Roc, solution: Solution | None = None) -> Figure:
    """The curve, with a mark for what the `solution`'s rule does."""
    with style([roc.positive]):
        figure = new_figure(5, 5)
        axes, x, y = figure.subplots(), roc.false_positive_rate, roc.true_positive_rate
        axes.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=0.8)
        axes.plot(x, y, ".-" if len(x) <= _CORNERS else "-", color=colour(0), clip_on=False)
        if solution:
            at = solution.rule.classes.index(roc.positive)
            flagged = solution.confusion @ solution.rule.serves[at]
            point = rest_of(solution.rule.prior, at) @ flagged, flagged[at]
            axes.plot(*point, "o", color=INK, clip_on=False, label="the chosen rule")
            axes.legend(loc="lower right")
        axes.set(xlim=(0, 1), ylim=(0, 1), aspect="equal")
        axes.set(xlabel="false positive rate", ylabel="true positive rate")
        axes.set_title(f"ROC curve of {caption(roc.positive, 26)}: AUC = {roc.auc:.4f}")
    return figure
