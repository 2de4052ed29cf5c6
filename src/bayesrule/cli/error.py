"""`bayesrule error`: regions and the exact error rate of stated densities."""

from pathlib import Path
from typing import Annotated

import typer

from bayesrule.base.errors import InputError
from bayesrule.base.saving import protect_inputs
from bayesrule.cli.console import note, show, show_json
from bayesrule.cli.options import AsJson, DecisionFlags, items, option


def error(
    classes: Annotated[
        list[str],
        typer.Argument(
            help="Each class as 'normal=0.9*norm(-2,0.5)', with a SciPy distribution; "
            "or one TOML file.",
            show_default=False,
        ),
    ],
    deciding: DecisionFlags,
    threshold: Annotated[
        list[str] | None, option("Your own rule", "Cuts to compare with the best.", metavar="X")
    ] = None,
    regions: Annotated[
        list[str] | None,
        option("Your own rule", "The decisions between them, left to right.", metavar="CLASSES"),
    ] = None,
    plot: Annotated[
        Path | None, option("Output", "Draw to an .svg, .png or .pdf file.", metavar="FILE")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Find the regions and the exact error rate for stated densities."""
    from bayesrule.display.problem_text import solution_record, solution_text
    from bayesrule.theory.notation import parse_problem, read_problem

    if regions and not threshold:
        raise InputError("--regions names the decisions between thresholds. Add --threshold.")
    if len(classes) == 1 and ("=" not in classes[0] or classes[0].lower().endswith(".toml")):
        protect_inputs(plot, classes)
        problem = read_problem(classes[0])
    else:
        problem = parse_problem(classes)
    options = deciding.options()
    best = problem.solve(**options)
    chosen = None
    if threshold:
        chosen = problem.cut_at(items(threshold), items(regions) or None, **options)
    # The bounds are on the least error, which a rule for costs or for a recall does not aim at.
    least_error = not (deciding.cost or deciding.review or deciding.recall or deciding.minimax)
    bounds = None
    if least_error and problem.gaussians:
        bounds = problem.bounds(dict(zip(problem.classes, best.rule.prior, strict=True)))
    if plot:
        from bayesrule.display.canvas import save_figure
        from bayesrule.display.densities import plot_solution

        save_figure(plot_solution(problem, best, chosen), plot)
    note(best.rule.remarks)
    if as_json:
        extras = {"bounds": bounds, "threshold": chosen and solution_record(chosen)}
        record = solution_record(best) | {key: value for key, value in extras.items() if value}
        show_json(record)
    else:
        show(*solution_text(best, chosen, bounds))
