"""`bayesrule query`: ask a Bayesian network about one case or a table."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesrule.base.errors import InputError, plural
from bayesrule.base.names import matches
from bayesrule.base.saving import FIGURE_ENDINGS, protect_inputs
from bayesrule.cli.console import note
from bayesrule.cli.flags import argument, assignments, comma_list, flag, parse_cells
from bayesrule.cli.options import DecisionFlags, OutputFlags, ReadingFlags
from bayesrule.decision.policy import Policy
from bayesrule.network.graph import Graph

if TYPE_CHECKING:
    from bayesrule.network.evidence import Part
    from bayesrule.network.inference import Engine
    from bayesrule.network.question import Question

_BETWEEN_LIKELIHOODS = re.compile(r"([:：]\s*[-+\d.eE]+)\s*[,，](?=[^=,，]*[:：])")


def query(
    decision: DecisionFlags,
    reading: ReadingFlags,
    output: OutputFlags,
    network: Path = argument("A network, as a BIF, XMLBIF, XDSL or Hugin file."),
    variable: str | None = argument(
        "The variable to decide. Without one, every variable's posterior.", default=None
    ),
    given: list[str] | None = flag(
        "One case, as A=yes,B=37.5; or soft, as A=yes:0.8,no:0.2.",
        "VARIABLE=STATE",
        panel="Evidence",
    ),
    evidence: list[Path] | None = flag(
        "A table of cases, with gaps anywhere; - for a pipe.", "FILE", panel="Evidence"
    ),
    ignore: list[str] | None = flag("Columns that are no evidence.", "COLUMN", panel="Evidence"),
    next_test: bool = flag("Add the variable most worth observing.", panel="Next test"),
    among: list[str] | None = flag("The tests that can be run.", "VARIABLE", panel="Next test"),
    most_probable: bool = flag("Give the most probable state of all variables together."),
    plot: Path | None = flag(
        "Draw one case's posteriors, as .svg, .png or .pdf.", "FILE", endings=FIGURE_ENDINGS
    ),
) -> None:
    """Ask a Bayesian network about one case or a table: decide a variable, or infer them all."""
    from bayesrule.cli.output import write_rows
    from bayesrule.data.writers import with_kept
    from bayesrule.network.evidence import Cases, warn_impossible
    from bayesrule.network.formats import read_network
    from bayesrule.network.inference import Engine
    from bayesrule.network.question import Question

    if given and evidence:
        raise InputError("Use --given for one case or --evidence for a table, but not both.")
    if (output.keep or ignore) and not evidence:
        raise InputError("--keep and --ignore name columns of a table. Give one with --evidence.")
    if variable is None and (next_test or among or any(decision.options().values())):
        raise InputError("A decision or a next test is about one variable. Name it after the file.")
    if variable is not None and most_probable:
        raise InputError(f"--most-probable is about all variables together. Leave out {variable}.")
    if plot and decision.prior:
        raise InputError(
            "--plot draws the network's own posteriors, which --prior would not match."
        )
    inputs, policy = [network, *(evidence or []), decision.loss], Policy(**decision.options())
    protect_inputs(plot, inputs)
    graph = Graph(*read_network(network, None if evidence else reading.encoding))
    target = None if variable is None else graph.variables.find(variable)
    observed = evidence or _case(given or [], graph)
    named = comma_list(output.keep), comma_list(ignore), policy.cost_columns
    cases = Cases(graph, observed, reading.settings(), *named)
    note(filter(None, [*cases.notes, cases.left_out]))
    if evidence and target in cases.variables:
        note(f"{variable} is a column, so its cells settle the answer. --ignore leaves it out.")
    engine = Engine(graph, interpret=True)
    if variable is None:
        ask = partial(_whole, engine, most_probable, not evidence, output.details)
    else:
        question = Question(engine, variable, policy, cases)
        candidates = question.candidates(comma_list(among) or None) if next_test or among else None
        ask = partial(_decided, question, candidates, output.details)
        note(question.rule.remarks)
    if plot:
        from bayesrule.display.canvas import save_figure
        from bayesrule.display.network_plot import plot_network

        save_figure(plot_network(engine, cases), plot)

    def frames() -> Iterator[Any]:
        impossible = blank = 0
        for part in cases.parts():
            frame, unanswered = ask(part)
            impossible += unanswered
            blank += int((~engine.informed(part.cases).any(axis=0)).sum())
            yield with_kept(part.kept, frame)
        warn_impossible(impossible)
        if evidence and blank:
            note(f"Nothing is observed in {plural(blank, 'row')}, so the prior decides there.")

    write_rows(frames(), output, inputs)


def _decided(
    question: "Question", candidates: list[int] | None, details: bool, part: "Part"
) -> tuple[Any, int]:
    """The decisions as a frame, and how many cases are impossible."""
    decisions, log_evidence = answer = question.answer(part.cases, part.amounts)
    frame = decisions.to_frame(details)
    if details:
        frame = frame.with_columns(evidence=np.exp(log_evidence), log_evidence=log_evidence)
    if candidates is not None:
        frame = frame.hstack(question.next_tests(part.cases, answer, candidates).to_frame())
    return frame, decisions.undecided


def _whole(
    engine: "Engine", most_probable: bool, one_case: bool, details: bool, part: "Part"
) -> tuple[Any, int]:
    """The same for all variables. One case runs down the page, and a table's cases across it."""
    import polars as pl

    names, cases = list(engine.graph.variables), part.cases
    if most_probable:
        best = engine.most_probable(cases)
        impossible = best[0] < 0
        states = [pl.Series(own.tolist(), dtype=pl.String) for own in engine.graph.named(best)]
        down: dict[str, Any] = {"variable": names, "state": pl.concat(states)}
        columns = down if one_case else dict(zip(names, states, strict=True))
    else:
        posteriors = engine.marginals(cases)
        impossible, shares = ~posteriors[0].any(axis=1), np.hstack(posteriors).T
        pairs = [(node.name, state) for node in engine.nodes for state in node.states]
        down = {"variable": [v for v, _ in pairs], "state": [s for _, s in pairs]}
        across = dict(zip(map("=".join, pairs), shares, strict=True))
        columns = down | {"probability": shares[:, 0]} if one_case else across
    frame = pl.DataFrame(columns)
    if details:
        logs = engine.log_evidence(cases).repeat(frame.height if one_case else 1)
        if clash := {"evidence", "log_evidence"}.intersection(frame.columns):
            raise InputError(f"--details adds a column named as the variable {min(clash)!r}.")
        frame = frame.with_columns(evidence=np.exp(logs), log_evidence=logs)
    return frame, int(impossible.sum())


def _case(given: list[str], graph: Graph) -> dict[str, str]:
    """The case that --given states. Names may hold '=' and ',', as in CO2Report=>=7.5."""
    pairs: list[str] = []
    for text in given:
        ((name, state),) = parse_cells([text], graph.variables).items()
        whole = matches(name, graph.variables) and matches(state, graph.node(name).states)
        joined = _BETWEEN_LIKELIHOODS.sub(r"\1;", text)
        pairs += [text] if whole else map("=".join, assignments([joined], "--given").items())
    return parse_cells(pairs, graph.variables)
