"""`bayesrule fit`, `update` and `merge`: the commands that write a model."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeAlias

import typer

from bayesrule.base.saving import protect_inputs
from bayesrule.cli.console import note, show, show_json
from bayesrule.cli.options import (
    AsJson,
    LearningFlags,
    ModelFile,
    ReadingFlags,
    Scheduler,
    Tables,
    option,
)

if TYPE_CHECKING:
    from bayesrule.training.model import Model

_OUTPUT = option(
    "Output", "The model file to write; .bif writes a network.", "-o", "--output", metavar="FILE"
)
Output: TypeAlias = Annotated[Path, _OUTPUT]


def fit(
    files: Tables,
    learning: LearningFlags,
    reading: ReadingFlags,
    scheduler: Scheduler = None,
    output: Annotated[Path | None, _OUTPUT] = None,
    as_json: AsJson = False,
) -> None:
    """Learn a model from a table, and say how each column was read."""
    from bayesrule.cli.inputs import opened
    from bayesrule.training.functions import fit as learn

    protect_inputs(output, files)
    with opened(files, reading, learning.named(), scheduler) as source:
        model = learn(source, learning.target, **learning.options(source.names))
    _finish(model, output, as_json)


def update(
    model: ModelFile,
    files: Tables,
    output: Output,
    reading: ReadingFlags,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Add new labelled rows to a model. The output may be the model's own file."""
    from bayesrule.cli.inputs import opened
    from bayesrule.training.functions import load

    protect_inputs(output, files)
    old = load(model)
    with opened(files, reading, old.fitted.schema.expected, scheduler) as source:
        new = old.update(source)
    _finish(new, output, as_json)


def merge(
    models: Annotated[
        list[Path], typer.Argument(help="Files that `fit` wrote.", show_default=False)
    ],
    output: Output,
    as_json: AsJson = False,
) -> None:
    """Join models of different rows into the model that one fit on all of them would give."""
    from bayesrule.training.functions import merge as join

    protect_inputs(output, models)
    _finish(join(models), output, as_json)


def _finish(model: "Model", output: Path | None, as_json: bool) -> None:
    from bayesrule.display.model_text import model_text

    if output and output.suffix.lower() == ".bif":
        model.to_network().write(output)
    elif output:
        model.save(output)
    if as_json:
        show_json(model.to_dict())
    else:
        show(*model_text(model))
    note(f"Saved {output}." if output else "Nothing was saved. To keep it, add -o model.json.")
