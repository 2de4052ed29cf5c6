"""`bayesrule evaluate`: how often a model will be wrong, and what its decisions will cost."""

from pathlib import Path
from typing import Annotated

from bayesrule.base.saving import protect_inputs
from bayesrule.cli.console import note, show, show_json
from bayesrule.cli.options import (
    AsJson,
    DecisionFlags,
    LearningFlags,
    ReadingFlags,
    Scheduler,
    Tables,
    option,
)


def evaluate(
    files: Tables,
    learning: LearningFlags,
    decision: DecisionFlags,
    reading: ReadingFlags,
    folds: Annotated[
        int, option("Learning", "Folds of cross-validation; 5 by default.", metavar="N")
    ] = 5,
    scheduler: Scheduler = None,
    report: Annotated[
        Path | None, option("Output", "Also write one HTML page.", metavar="FILE")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Cross-validate a model: its error, its confusions, and the cost of its decisions."""
    from bayesrule.cli.inputs import opened
    from bayesrule.display.model_text import evaluation_text
    from bayesrule.evaluation.functions import evaluate as cross_validate

    protect_inputs(report, files)
    with opened(files, reading, learning.named(), scheduler, passes=2) as source:
        options = {**learning.options(source.names), **decision.options()}
        evaluation = cross_validate(source, learning.target, folds=folds, **options)
    if as_json:
        show_json(evaluation.to_dict())
    else:
        show(*evaluation_text(evaluation))
    if report:
        from bayesrule.display.page import report as write_report

        write_report(evaluation, report)
        note(f"Wrote {report}.")
