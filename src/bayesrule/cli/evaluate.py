"""The command that tests a model on labelled rows."""

from pathlib import Path

import bayesrule as br
from bayesrule.base.saving import PAGE_ENDINGS, protect_inputs
from bayesrule.cli.console import note, show, show_json
from bayesrule.cli.flags import flag, with_flags
from bayesrule.cli.inputs import opened
from bayesrule.cli.options import (
    FILES,
    JSON,
    SCHEDULER,
    DecisionFlags,
    LearningFlags,
    ReadingFlags,
)


def evaluate(
    learning: LearningFlags,
    decision: DecisionFlags,
    reading: ReadingFlags,
    files: list[Path] = FILES,
    folds: int = flag("Folds of cross-validation; 5 by default.", "N", panel="Learning", default=5),
    scheduler: str | None = SCHEDULER,
    report: Path | None = flag("Also write one HTML page.", "FILE", endings=PAGE_ENDINGS),
    as_json: bool = JSON,
) -> None:
    """Cross-validate a model: its error, its confusions, and the cost of its decisions."""
    from bayesrule.display.model_text import evaluation_text

    protect_inputs(report, files)
    with opened(files, reading, learning.named(), scheduler, passes=2) as source:
        options = learning.options(source.names) | decision.options()
        evaluation = br.evaluate(source, folds=folds, **options)
    if as_json:
        show_json(evaluation.to_dict())
    else:
        show(*evaluation_text(evaluation))
    if report:
        from bayesrule.display.page import write_page

        write_page(evaluation, report, title=None, reword=with_flags)
        note(f"Wrote {report}.")
