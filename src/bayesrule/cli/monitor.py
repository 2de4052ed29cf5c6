"""The command that compares new rows with a model's training rows."""

from pathlib import Path

import typer

import bayesrule as br
from bayesrule.base.saving import protect_inputs
from bayesrule.base.translation import language_code
from bayesrule.cli.console import note, show, show_json
from bayesrule.cli.flags import with_flags
from bayesrule.cli.inputs import opened
from bayesrule.cli.options import (
    CLASS_PER_FILE,
    FILES,
    JSON,
    LANG,
    MODEL,
    REPORT,
    SCHEDULER,
    DecisionFlags,
    ReadingFlags,
)

DRIFT_FOUND = 3
"""The exit code of an alarm. Bad input gives 2, and any other failure 1."""


def monitor(
    decision: DecisionFlags,
    reading: ReadingFlags,
    model: Path = MODEL,
    files: list[Path] = FILES,
    class_per_file: bool = CLASS_PER_FILE,
    scheduler: str | None = SCHEDULER,
    report: Path | None = REPORT,
    lang: str = LANG,
    as_json: bool = JSON,
) -> None:
    """Tell how new rows differ from the training rows. The exit code is 3 if they have drifted."""
    from bayesrule.display.drift_text import drift_text

    language_code(lang)
    protect_inputs(report, [model, *files])
    loaded = br.load(model)
    with opened(files, reading, (), scheduler, 1, loaded.fitted.schema, class_per_file) as source:
        drift = loaded.monitor(source, **decision.options())
    note(drift.rule.remarks)
    if as_json:
        show_json(drift.to_dict())
    else:
        show(*drift_text(drift))
    if report:
        from bayesrule.display.drift_page import write_drift_page

        write_drift_page(drift, report, None, with_flags, lang)
        note(f"Wrote {report}.")
    if drift.alarm:
        raise typer.Exit(DRIFT_FOUND)
