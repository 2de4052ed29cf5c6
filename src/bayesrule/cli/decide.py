"""`bayesrule decide`: Bayes decisions from likelihoods that the user gives."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bayesrule.base.errors import InputError
from bayesrule.base.names import find, listing
from bayesrule.cli.console import note, show
from bayesrule.cli.options import (
    DecisionFlags,
    OutputFlags,
    ReadingFlags,
    assignments,
    columns,
    items,
    option,
)

if TYPE_CHECKING:
    import polars as pl

    from bayesrule.base.types import Array

_STEPPED_ROWS = 50


def decide(
    decision: DecisionFlags,
    output: OutputFlags,
    reading: ReadingFlags,
    files: Annotated[
        list[Path] | None,
        typer.Argument(
            help="A line of likelihoods for each class, or a table with a column for each.",
            metavar="FILE",
            show_default=False,
        ),
    ] = None,
    likelihood: Annotated[
        list[str] | None,
        option(
            "Decision",
            "One case: p(x | class) in the order of --prior, or as CLASS=P.",
            metavar="P,P",
        ),
    ] = None,
    steps: Annotated[
        bool, option("Output", "Show the four forms of the rule, with the numbers.", "--steps")
    ] = False,
) -> None:
    """Decide from given priors and likelihoods: the least error, or the least cost."""
    import numpy as np

    from bayesrule.cli.inputs import opened
    from bayesrule.cli.output import with_kept, write_rows
    from bayesrule.data.likelihoods import LikelihoodTable
    from bayesrule.decision.bayes import log
    from bayesrule.decision.forms import four_forms
    from bayesrule.decision.policy import Policy
    from bayesrule.decision.rule import warn_undecided

    policy = Policy(**decision.options())
    named = list(policy.prior) if isinstance(policy.prior, dict) else []
    if bool(files) == bool(likelihood):
        raise InputError("Give the likelihoods in a file, or with --likelihood 0.2,0.4, not both.")
    if files:
        with opened(files, reading, named) as source:
            table = LikelihoodTable(
                source, named, policy.states_all(), columns(output.keep, source.names)
            )
        classes, parts = table.classes, table.parts
    else:
        classes, values = _typed(likelihood or [], named)
        parts = lambda: iter([(values, None)])  # noqa: E731
    equal = np.ones(len(classes)) / len(classes)
    rule = policy.rule(
        classes, equal, unlabelled=lambda: log(np.concatenate([v for v, _ in parts()]))
    )
    note(
        rule.remarks
        if policy.prior
        else ["No --prior was given, so the classes are equally likely."]
    )

    def frames() -> Iterator["pl.DataFrame"]:
        done = undecided = 0
        for values, kept in parts():
            decisions = rule.decide(log(values))
            for row in range(min(len(values), _STEPPED_ROWS - done) if steps else 0):
                show(f"Case {done + row + 1}", *four_forms(values[row], decisions, row), "")
            done, undecided = done + len(values), undecided + decisions.undecided
            yield with_kept(kept, decisions.to_frame(output.details))
        warn_undecided(undecided)

    write_rows(frames(), output, files or [])


def _typed(texts: list[str], named: list[str]) -> tuple[list[str], "Array"]:
    """The classes, and the likelihoods of --likelihood as rows x classes."""
    import numpy as np

    from bayesrule.decision.priors import amount

    cells = items(texts)
    if any("=" in text for text in texts):
        given = assignments(texts, "--likelihood")
        named = named if len(named) >= len(given) else list(given)
        cells = [list(given.values())[find(label, list(given), "likelihood of")] for label in named]
    if not named:
        raise InputError("Name the classes with --prior, as in normal=0.9,abnormal=0.1.")
    if len(cells) != len(named):
        raise InputError(f"--likelihood has {len(cells)} values, for the classes {listing(named)}.")
    return named, np.array([[amount(cell, "A likelihood") for cell in cells]])
