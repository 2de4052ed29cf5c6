"""The command that draws a saved model."""

from pathlib import Path

import bayesrule as br
from bayesrule.base.saving import FIGURE_ENDINGS, protect_inputs
from bayesrule.cli.console import note
from bayesrule.cli.flags import argument, flag
from bayesrule.cli.inputs import opened
from bayesrule.cli.options import CLASS_PER_FILE, MODEL, DecisionFlags, ReadingFlags


def plot(
    decision: DecisionFlags,
    reading: ReadingFlags,
    model: Path = MODEL,
    files: list[Path] | None = argument("Rows to draw as points.", "[FILE]", None),
    class_per_file: bool = CLASS_PER_FILE,
    output: Path = flag(
        "An .svg, .png or .pdf file.", "FILE", "-o --output", default=..., endings=FIGURE_ENDINGS
    ),
) -> None:
    """Draw a model of one or two columns: its densities, its decision regions, and any rows."""
    from bayesrule.display.canvas import save_figure

    protect_inputs(output, [model, *(files or [])])
    loaded, options = br.load(model), decision.options()
    if files:
        schema = loaded.fitted.schema
        with opened(files, reading, schema=schema, class_per_file=class_per_file) as source:
            figure = br.plot(loaded, source, **options)
    else:
        figure = br.plot(loaded, **options)
    save_figure(figure, output)
    note(f"Wrote {output}.")
