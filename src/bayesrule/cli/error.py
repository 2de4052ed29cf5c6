"""The command that finds the exact error of stated densities, or of a model's fitted ones."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bayesrule as br
from bayesrule.base.errors import InputError
from bayesrule.base.names import label_text
from bayesrule.base.saving import FIGURE_ENDINGS, TABLE_ENDINGS, protect_inputs
from bayesrule.cli.console import note, show, show_json
from bayesrule.cli.flags import argument, comma_list, flag
from bayesrule.cli.inputs import is_model
from bayesrule.cli.options import JSON, PLOT, DecisionFlags
from bayesrule.decision.policy import Policy

if TYPE_CHECKING:
    from bayesrule.theory.roc import Roc
    from bayesrule.theory.solution import Solution


def error(
    decision: DecisionFlags,
    classes: list[str] = argument(
        "Each class as 'normal=0.9*norm(-2,0.5)', with a SciPy distribution; or one TOML file; "
        "or a naive, lda or qda model that `fit` wrote."
    ),
    threshold: Sequence[str] | None = flag(
        "Cuts to compare with the best.", "X", panel="Your own rule", parse=comma_list
    ),
    decisions: list[str] | None = flag(
        "The decisions between them, left to right.", "CLASSES", "--regions", panel="Your own rule"
    ),
    plot: Path | None = PLOT,
    roc: Path | None = flag(
        "Write the ROC curve of the last class, or that of --recall, as a figure or a table.",
        "FILE",
        endings=(*FIGURE_ENDINGS, *TABLE_ENDINGS),
    ),
    as_json: bool = JSON,
) -> None:
    """Find the regions and the exact error rate for stated densities, or a Gaussian model's."""
    from bayesrule.display.problem_text import roc_record, solution_record, solution_text
    from bayesrule.theory.notation import parse_problem, read_problem

    if decisions and not threshold:
        raise InputError("--regions names the decisions between thresholds. Add --threshold.")
    model, path = None, Path(classes[0])
    if len(classes) == 1 and (path.suffix.lower() == ".json" or is_model(path)):
        model = br.load(path)
        problem = model.to_problem()
        note("These figures hold if the fitted densities are true. `evaluate` tests that on rows.")
    elif len(classes) == 1 and ("=" not in classes[0] or path.suffix.lower() == ".toml"):
        problem = read_problem(classes[0])
    else:
        problem = parse_problem(classes)
    for output in (plot, roc) if len(classes) == 1 else ():
        protect_inputs(output, classes)
    options, regions = decision.options(), comma_list(decisions) or None
    best = problem.solve(**options)
    chosen = None if threshold is None else problem.cut_at(threshold, regions, **options)
    # The bounds are on the least error, which a rule for costs or for a recall does not aim at.
    bounds = None
    shares = dict(zip(problem.classes, best.rule.prior, strict=True))
    if Policy(**options).seeks_least_error and problem.densities.gaussians:
        bounds = problem.bounds(shares)
    if plot:
        from bayesrule.display.canvas import save_figure
        from bayesrule.display.densities import plot_solution

        save_figure(plot_solution(problem, best, chosen), plot)
    note(best.rule.remarks)
    extras: dict[str, Any] = {"bounds": bounds, "threshold": chosen and solution_record(chosen)}
    text = solution_text(best, chosen, bounds)
    if roc:
        curve = problem.roc(next(iter(decision.recall or ()), None), shares)
        _write_roc(curve, best, roc)
        extras["roc"] = roc_record(curve)
        text += [
            "",
            f"The area under the ROC curve of {label_text(curve.positive)} is {curve.auc:.4f}.",
        ]
    if model:
        from bayesrule.display.model_text import gaussians_record, gaussians_text

        extras["gaussians"] = as_json and gaussians_record(model.gaussians().under(best.rule))
        text += gaussians_text(model, best.rule)
    if as_json:
        show_json(solution_record(best) | {key: value for key, value in extras.items() if value})
    else:
        show(*text)


def _write_roc(curve: "Roc", best: "Solution", path: Path) -> None:
    if path.suffix.lower() in FIGURE_ENDINGS:
        from bayesrule.display.canvas import save_figure
        from bayesrule.display.roc_plot import plot_roc

        save_figure(plot_roc(curve, best), path)
    else:
        import polars as pl

        from bayesrule.data.writers import write_table
        from bayesrule.theory.roc import roc_columns

        write_table([pl.DataFrame(roc_columns(curve))], path)
