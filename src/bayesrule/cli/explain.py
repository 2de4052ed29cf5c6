"""`bayesrule explain`: the reason for one decision, or the columns that matter most."""

from pathlib import Path
from typing import Annotated

import typer

from bayesrule.base.errors import InputError, plural
from bayesrule.cli.console import note, show, show_json
from bayesrule.cli.options import AsJson, DecisionFlags, ModelFile, ReadingFlags, cells, option

_OVERALL_CELLS = 2_000_000


def explain(
    model: ModelFile,
    case: Annotated[
        list[str],
        typer.Argument(
            help="A table, or one case as Color=Red Type=SUV.",
            metavar="FILE | COLUMN=VALUE",
            show_default=False,
        ),
    ],
    decision: DecisionFlags,
    reading: ReadingFlags,
    row: Annotated[
        int | None, option("Output", "The row to explain, counted from 1.", metavar="N")
    ] = None,
    steps: Annotated[
        bool, option("Output", "Show the counts and estimates of a naive model.", "--steps")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Show how each column moves one row from the prior to the posterior.

    For a table and no --row, show which columns matter most over its rows.
    """
    from bayesrule.cli.inputs import opened
    from bayesrule.display.model_text import importance_text, steps_text, story_text
    from bayesrule.training.explanation import explain_batch
    from bayesrule.training.functions import load
    from bayesrule.training.prediction import numbered_row

    fitted = load(model)
    if all("=" not in text or Path(text[:250]).is_file() for text in case):
        with opened([*map(Path, case)], reading, fitted.fitted.schema.expected) as source:
            rule = fitted.rule(source, **decision.options())
            most = min(
                _OVERALL_CELLS // (len(fitted.fitted.schema.used) * len(fitted.classes)) + 1, 5000
            )
            if row is None:
                batch = source.sample(fitted.fitted.schema.selection(source), most)[0]
            else:
                batch = numbered_row(fitted.fitted, source, row)
        explanation = explain_batch(fitted.fitted, batch, rule)
    else:
        given = fitted.fitted.schema.filled(cells(case, fitted.fitted.schema.names))
        explanation = fitted.explain(given, **decision.options())
    note(explanation.decisions.rule.remarks)
    if not len(explanation) or (steps and len(explanation) > 1):
        raise InputError(f"There are {plural(len(explanation), 'row')}. Choose one with --row.")
    if as_json:
        show_json(explanation.to_dict() if len(explanation) == 1 else explanation.importance())
    elif len(explanation) == 1:
        show(*story_text(explanation.story()), *(steps_text(explanation) if steps else ()))
    else:
        show(*importance_text(explanation.importance(), len(explanation)))
        note("To see the reason for one decision, add --row N.")
