"""The commands that learn from a table of cases, or use the model that was learned."""

import sys
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import bayesrule as br
from bayesrule.base.errors import InputError, plural
from bayesrule.base.saving import descriptor_of, protect_inputs
from bayesrule.cli.console import note, show, show_json
from bayesrule.cli.flags import argument, column_names, flag, parse_cells
from bayesrule.cli.inputs import opened
from bayesrule.cli.options import (
    CLASS_PER_FILE,
    FILES,
    JSON,
    MODEL,
    PLOT,
    SCHEDULER,
    DecisionFlags,
    LearningFlags,
    OutputFlags,
    ReadingFlags,
)
from bayesrule.decision.policy import Policy

_OVERALL_CELLS = 2_000_000
_SAVE = partial(
    flag,
    "The .json model file to write; .bif writes a network.",
    "FILE",
    "-o --output",
    endings=(".json", ".bif"),
)


def fit(
    learning: LearningFlags,
    reading: ReadingFlags,
    files: list[Path] = FILES,
    class_per_file: bool = CLASS_PER_FILE,
    scheduler: str | None = SCHEDULER,
    output: Path | None = _SAVE(),
    plot: Path | None = PLOT,
    as_json: bool = JSON,
) -> None:
    """Learn a model from a table, and say how each column was read."""
    protect_inputs(output, files)
    protect_inputs(plot, files)
    with opened(files, reading, learning.named(), scheduler, 1, None, class_per_file) as source:
        model = br.fit(source, **learning.options(source.names))
        figure = br.plot(model, source) if plot else None
    _finish(model, output, as_json)
    if plot and figure:
        from bayesrule.display.canvas import save_figure

        save_figure(figure, plot)
        note(f"Wrote {plot}.")


def predict(
    decision: DecisionFlags,
    output: OutputFlags,
    reading: ReadingFlags,
    model: Path = MODEL,
    files: list[Path] = FILES,
    reasons: int | None = flag("Add the N strongest reasons for each decision.", "N"),
    scheduler: str | None = SCHEDULER,
) -> None:
    """Give each row of a table its posteriors and a decision."""
    from bayesrule.cli.output import write_rows
    from bayesrule.data.writers import with_kept
    from bayesrule.models.novelty import Novelty
    from bayesrule.training.prediction import decisions, find_rule

    fitted = br.load(model).fitted
    passes = 1 if decision.capacity is None else 2
    with opened(files, reading, (), scheduler, passes, fitted.schema) as source:
        rule = find_rule(fitted, Policy(**decision.options()), source)
        note(rule.remarks)
        keep = column_names(output.keep, source.names)
        novelty = Novelty(fitted.schema, fitted.coverage)
        parts = decisions(fitted, source, rule, novelty, keep, reasons)
        frames = (with_kept(part.batch.kept, part.to_frame(output.details)) for part in parts)
        write_rows(frames, output, [model, *files, decision.loss])
    note(str(novelty), "yellow" if novelty.findings() else "dim")


def explain(
    decision: DecisionFlags,
    reading: ReadingFlags,
    model: Path = MODEL,
    case: list[str] = argument(
        "A table, or one case as Color=Red Type=SUV.", "FILE | COLUMN=VALUE"
    ),
    row: int | None = flag("The row to explain, counted from 1.", "N"),
    steps: bool = flag("Show the counts and estimates of a naive model."),
    as_json: bool = JSON,
) -> None:
    """Show how each column moves one row from the prior to the posterior.

    For a table and no --row, show which columns matter most over its rows.
    """
    from bayesrule.display.model_text import importance_text, steps_text, story_text
    from bayesrule.training.explanation import explain_batch
    from bayesrule.training.prediction import find_rule, numbered_row, sampled

    fitted = br.load(model).fitted
    if all("=" not in text or Path(text[:250]).is_file() for text in case):
        with opened([*map(Path, case)], reading, schema=fitted.schema) as source:
            rule = find_rule(fitted, Policy(**decision.options()), source)
            most = min(_OVERALL_CELLS // (len(fitted.schema.used) * len(fitted.classes)) + 1, 5000)
            if row is None:
                batch = sampled(fitted, source, most, rule.cost_columns)
            else:
                batch = numbered_row(fitted, source, row, rule.cost_columns)
        explanation = explain_batch(fitted, batch, rule)
    else:
        given = fitted.schema.filled(parse_cells(case, fitted.schema.names))
        explanation = br.Model(fitted).explain(given, **decision.options(), **reading.options())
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


def update(
    reading: ReadingFlags,
    model: Path = MODEL,
    files: list[Path] = FILES,
    output: Path = _SAVE(default=...),
    class_per_file: bool = CLASS_PER_FILE,
    scheduler: str | None = SCHEDULER,
    as_json: bool = JSON,
) -> None:
    """Add new labelled rows to a model. The output may be the model's own file."""
    protect_inputs(output, files)
    old = br.load(model)
    with opened(files, reading, (), scheduler, 1, old.fitted.schema, class_per_file) as source:
        new = old.update(source)
    _finish(new, output, as_json)


def merge(
    models: list[Path] = argument("Files that `fit` wrote."),
    output: Path = _SAVE(default=...),
    as_json: bool = JSON,
) -> None:
    """Join models of different rows into the model that one fit on all of them would give."""
    protect_inputs(output, models)
    _finish(br.merge(models), output, as_json)


def _finish(model: "br.Model", output: Path | None, as_json: bool) -> None:
    from bayesrule.display.model_text import model_text

    if output and output.suffix.lower() == ".bif":
        model.to_network().write(output)
    elif output:
        model.save(output)
    # A model on standard output can be loaded only if nothing follows it there.
    shared = output and descriptor_of(output) == 1 and not output.is_char_device()
    with redirect_stdout(sys.stderr if shared else sys.stdout):
        if as_json:
            show_json(model.to_dict())
        else:
            show(*model_text(model))
    note(f"Saved {output}." if output else "Nothing was saved. To keep it, add -o model.json.")
