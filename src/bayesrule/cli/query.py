"""`bayesrule query`: decide one variable of a Bayesian network, for one case or a table."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from bayesrule.base.errors import InputError, plural
from bayesrule.base.names import matches
from bayesrule.cli.console import note
from bayesrule.cli.flags import argument, assignments, comma_list, flag, parse_cells
from bayesrule.cli.options import DecisionFlags, OutputFlags, ReadingFlags
from bayesrule.decision.policy import Policy
from bayesrule.network.graph import Graph


def query(
    decision: DecisionFlags,
    reading: ReadingFlags,
    output: OutputFlags,
    network: Path = argument("A network, as a BIF file."),
    variable: str = argument("The variable whose state is to be decided."),
    given: list[str] | None = flag("One case, as A=yes,B=low.", "VARIABLE=STATE", panel="Evidence"),
    evidence: list[Path] | None = flag(
        "A table of cases, with gaps anywhere; - for a pipe.", "FILE", panel="Evidence"
    ),
    ignore: list[str] | None = flag("Columns that are no evidence.", "COLUMN", panel="Evidence"),
    next_test: bool = flag("Add the variable most worth observing.", panel="Next test"),
    among: list[str] | None = flag("The tests that can be run.", "VARIABLE", panel="Next test"),
) -> None:
    """Decide one variable of a Bayesian network, for one case or a table of cases."""
    from bayesrule.cli.output import with_kept, write_rows
    from bayesrule.network.bif_reader import read_bif
    from bayesrule.network.evidence import Cases, warn_impossible
    from bayesrule.network.inference import Engine
    from bayesrule.network.question import Question

    if given and evidence:
        raise InputError("Use --given for one case or --evidence for a table, but not both.")
    if (output.keep or ignore) and not evidence:
        raise InputError("--keep and --ignore name columns of a table. Give one with --evidence.")
    graph = Graph(*read_bif(network, None if evidence else reading.encoding))
    target = graph.variables.find(variable)
    observed = evidence or _case(given or [], graph)
    cases = Cases(graph, observed, reading.settings(), comma_list(output.keep), comma_list(ignore))
    note(filter(None, [*cases.notes, cases.left_out]))
    if evidence and target in cases.variables:
        note(f"{variable} is a column, so its cells settle the answer. --ignore leaves it out.")
    engine = Engine(graph, interpret=True)
    question = Question(engine, variable, Policy(**decision.options()), cases)
    candidates = question.candidates(comma_list(among) or None)
    note(question.rule.remarks)

    def frames() -> Iterator[Any]:
        impossible = blank = 0
        for part, kept in cases.parts():
            decisions, log_evidence = answer = question.answer(part)
            impossible += decisions.undecided
            blank += int((part < 0).all(axis=0).sum())
            frame = decisions.to_frame(output.details)
            if output.details:
                frame = frame.with_columns(evidence=np.exp(log_evidence), log_evidence=log_evidence)
            if next_test or among:
                frame = frame.hstack(question.next_tests(part, answer, candidates).to_frame())
            yield with_kept(kept, frame)
        warn_impossible(impossible)
        if evidence and blank:
            note(f"Nothing is observed in {plural(blank, 'row')}, so the prior decides there.")

    write_rows(frames(), output, [network, *(evidence or [])])


def _case(given: list[str], graph: Graph) -> dict[str, str]:
    """The case that --given states. Names may hold '=' and ',', as in CO2Report=>=7.5."""
    pairs: list[str] = []
    for text in given:
        ((name, state),) = parse_cells([text], graph.variables).items()
        whole = matches(name, graph.variables) and matches(state, graph.node(name).states)
        pairs += [text] if whole else map("=".join, assignments([text], "--given").items())
    return parse_cells(pairs, graph.variables)
