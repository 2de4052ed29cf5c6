"""`bayesrule predict`: decide each row of a table with a fitted model."""

from bayesrule.cli.console import note
from bayesrule.cli.options import (
    DecisionFlags,
    ModelFile,
    OutputFlags,
    ReadingFlags,
    Scheduler,
    Tables,
    columns,
)


def predict(
    model: ModelFile,
    files: Tables,
    decision: DecisionFlags,
    output: OutputFlags,
    reading: ReadingFlags,
    scheduler: Scheduler = None,
) -> None:
    """Give each row of a table its posteriors and a decision."""
    from bayesrule.cli.inputs import opened
    from bayesrule.cli.output import with_kept, write_rows
    from bayesrule.training.functions import load
    from bayesrule.training.prediction import decisions

    fitted = load(model)
    with opened(files, reading, fitted.fitted.schema.expected, scheduler) as source:
        rule = fitted.rule(source, **decision.options())
        note(rule.remarks)
        parts = decisions(
            fitted.fitted, source, rule, columns(output.keep, source.names), output.details
        )
        frames = (with_kept(batch.kept, part.to_frame(output.details)) for batch, part in parts)
        write_rows(frames, output, [model, *files])
