"""`bayesrule vote`: the Bayes optimal classifier over a table of hypotheses."""

from pathlib import Path
from typing import Annotated

import typer

from bayesrule.base.errors import InputError
from bayesrule.cli.console import show, show_json
from bayesrule.cli.options import AsJson, DecisionFlags, ReadingFlags


def vote(
    file: Annotated[
        Path, typer.Argument(help="A table with a row for each hypothesis.", show_default=False)
    ],
    decision: DecisionFlags,
    reading: ReadingFlags,
    as_json: AsJson = False,
) -> None:
    """Let every hypothesis vote, weighted by its posterior: the Bayes optimal classifier.

    The table has the column 'posterior', or 'prior' and 'likelihood'; and the column 'prediction', or one of probabilities for each class.
    """  # noqa: E501 - Typer keeps the line breaks.
    from bayesrule.cli.inputs import opened
    from bayesrule.data.hypotheses import read_hypotheses
    from bayesrule.decision.vote import vote as optimal
    from bayesrule.display.terminal import grid

    with opened([file], reading) as source:
        table = read_hypotheses(source)
    try:
        result = optimal(
            table.weights,
            table.predictions,
            likelihoods=table.likelihoods,
            classes=table.classes,
            **decision.options(),
        )
    except InputError as error:
        raise InputError(f"{source.name}: {error}") from None
    favourite = table.names[result.map_hypothesis]
    if as_json:
        fields = {
            name: getattr(result, name)
            for name in ("decision", "posterior", "risk", "map_decision")
        }
        show_json(fields | {"map_hypothesis": favourite})
        return
    says = table.predictions if table.classes else [[label] for label in table.predictions]
    header = [f"P({label} | h)" for label in table.classes or ()] or ["prediction"]
    lines = zip(table.names, result.weights.tolist(), says, strict=True)
    show(
        grid(["hypothesis", "P(h | D)", *header], ((name, p, *own) for name, p, own in lines)),
        "",
        grid(["class", "sum of P(class | h) P(h | D)"], result.posterior.items()),
        "",
        f"The Bayes optimal decision is {result.decision}.",
        f"The most probable (MAP) hypothesis is {favourite}, which says {result.map_decision}.",
    )
