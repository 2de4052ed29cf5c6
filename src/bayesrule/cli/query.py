"""`bayesrule query`: decide one variable of a Bayesian network, for one case or a table."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bayesrule.base.errors import InputError, plural
from bayesrule.base.names import matches
from bayesrule.cli.console import note
from bayesrule.cli.options import (
    DecisionFlags,
    OutputFlags,
    ReadingFlags,
    assignments,
    cells,
    items,
    option,
)

if TYPE_CHECKING:
    from bayesrule.network.network import Network


def query(
    network: Annotated[Path, typer.Argument(help="A network, as a BIF file.")],
    variable: Annotated[str, typer.Argument(help="The variable whose state is to be decided.")],
    decision: DecisionFlags,
    reading: ReadingFlags,
    output: OutputFlags,
    given: Annotated[
        list[str] | None, option("Evidence", "One case, as A=yes,B=low.", metavar="VARIABLE=STATE")
    ] = None,
    evidence: Annotated[
        list[str] | None,
        option("Evidence", "A table of cases, with gaps anywhere; - for a pipe.", metavar="FILE"),
    ] = None,
    ignore: Annotated[
        list[str] | None, option("Evidence", "Columns that are no evidence.", metavar="COLUMN")
    ] = None,
    next_test: Annotated[
        bool, option("Next test", "Add the variable most worth observing.", "--next-test")
    ] = False,
    among: Annotated[
        list[str] | None, option("Next test", "The tests that can be run.", metavar="VARIABLE")
    ] = None,
) -> None:
    """Decide one variable of a Bayesian network, for one case or a table of cases."""
    import numpy as np
    import polars as pl

    from bayesrule.cli.output import with_kept, write_rows
    from bayesrule.decision.policy import Policy
    from bayesrule.network.evidence import Cases, warn_impossible
    from bayesrule.network.inference import Engine
    from bayesrule.network.network import Network
    from bayesrule.network.question import Question

    if given and evidence:
        raise InputError("Use --given for one case or --evidence for a table, but not both.")
    if (output.keep or ignore) and not evidence:
        raise InputError("--keep and --ignore name columns of a table. Give one with --evidence.")
    net = Network.read(network, None if evidence else reading.encoding)
    target = net.vocabulary.variables.find(variable)
    candidates = net.candidates(variable, items(among) or None)
    cases = Cases(
        net.vocabulary,
        [*map(Path, evidence)] if evidence else _case(given or [], net),
        reading.settings(),
        keep=items(output.keep),
        ignore=items(ignore),
    )
    note(filter(None, [*cases.notes, cases.left_out]))
    if evidence and target in cases.variables:
        note(f"{variable} is a column, so its cells settle the answer. --ignore leaves it out.")
    engine = Engine(net.nodes, net.descent, brief=True)
    question = Question(engine, target, Policy(**decision.options()), cases)
    note(question.rule.remarks)

    def frames() -> Iterator[pl.DataFrame]:
        impossible = blank = 0
        for part, kept in cases.parts():
            decisions, log_evidence = question.decide(part)
            impossible += decisions.undecided
            blank += int((part < 0).all(axis=0).sum())
            frame = decisions.to_frame(output.details)
            if output.details:
                frame = frame.with_columns(evidence=np.exp(log_evidence), log_evidence=log_evidence)
            if next_test or among:
                frame = frame.hstack(question.next_tests(part, candidates).to_frame())
            yield with_kept(kept, frame)
        warn_impossible(impossible)
        if evidence and blank:
            note(f"Nothing is observed in {plural(blank, 'row')}, so the prior decides there.")

    write_rows(frames(), output, [network, *(evidence or [])])


def _case(given: list[str], net: "Network") -> dict[str, str]:
    """The case that --given states. Names may hold '=' and ',', as in CO2Report=>=7.5."""
    pairs: list[str] = []
    for text in given:
        ((name, state),) = cells([text], net.variables).items()
        whole = matches(name, net.variables) and matches(state, net.states(name))
        pairs += [text] if whole else map("=".join, assignments([text], "--given").items())
    return cells(pairs, net.variables)
