"""The commands that decide from given likelihoods, stated densities or weighted hypotheses."""

from collections.abc import Iterator, Sequence
from functools import reduce
from operator import add
from pathlib import Path
from typing import Any

import numpy as np

import bayesrule as br
from bayesrule.base.errors import InputError
from bayesrule.base.types import Array
from bayesrule.cli.console import note, show, show_json
from bayesrule.cli.flags import argument, assignments, column_names, comma_list, flag
from bayesrule.cli.inputs import opened
from bayesrule.cli.options import JSON, DecisionFlags, OutputFlags, ReadingFlags
from bayesrule.decision.bayes import log
from bayesrule.decision.capacity import Savings
from bayesrule.decision.forms import four_forms
from bayesrule.decision.given import likelihood_table
from bayesrule.decision.policy import Policy
from bayesrule.decision.priors import amount
from bayesrule.decision.rule import Rule, review_savings, warn_undecided
from bayesrule.display.terminal import grid

_STEPPED_ROWS = 50


def _likelihoods(texts: list[str], name: str) -> Any:
    """One row, as a dict of columns if the classes are named."""
    if any("=" in text for text in texts):
        return {label: [amount(p, "A likelihood")] for label, p in assignments(texts, name).items()}
    return [[amount(p, "A likelihood") for p in comma_list(texts)]]


def decide(
    decision: DecisionFlags,
    output: OutputFlags,
    reading: ReadingFlags,
    files: list[Path] | None = argument(
        "A line of likelihoods for each class, or a table with a column for each.", "FILE", None
    ),
    likelihood: Any = flag(
        "One case: p(x | class) in the order of --prior, or as CLASS=P.",
        "P,P",
        panel="Decision",
        parse=_likelihoods,
    ),
    steps: bool = flag("Show the four forms of the rule, with the numbers."),
) -> None:
    """Decide from given priors and likelihoods: the least error, or the least cost."""
    from bayesrule.cli.output import write_rows
    from bayesrule.data.likelihoods import LikelihoodTable
    from bayesrule.data.writers import with_kept

    policy = Policy(**decision.options())
    if bool(files) == bool(likelihood):
        raise InputError("Give the likelihoods in a file, or with --likelihood 0.2,0.4, not both.")
    if files:
        with opened(files, reading, policy.labels) as source:
            keep = column_names(output.keep, source.names)
            table = LikelihoodTable(
                source, policy.labels, policy.states_all(), keep, policy.cost_columns
            )
        classes: Sequence[Any] = table.classes
        parts = table.parts
    else:
        classes, values = likelihood_table(likelihood, None, policy)
        parts = lambda: iter([(values, None, None)])  # noqa: E731

    def savings(rule: Rule) -> Savings:
        each = (review_savings(rule, log(p), None, own, np.arange(len(p))) for p, own, _ in parts())
        return reduce(add, map(Savings.of, each))

    def unlabelled() -> Array:
        return log(np.concatenate([own for own, *_ in parts()]))

    rule = policy.rule(classes, unlabelled=unlabelled, savings=savings)
    if not policy.prior:
        note("No --prior was given, so the classes are equally likely.")
    note(rule.remarks)

    def frames() -> Iterator[Any]:
        done = undecided = 0
        for values, amounts, kept in parts():
            decisions = rule.decide(log(values), None, amounts, np.arange(len(values)))
            for row in range(min(len(values), _STEPPED_ROWS - done) if steps else 0):
                show(f"Case {done + row + 1}", *four_forms(values[row], decisions, row), "")
            done, undecided = done + len(values), undecided + decisions.undecided
            yield with_kept(kept, decisions.to_frame(output.details))
        warn_undecided(undecided)

    write_rows(frames(), output, [*(files or []), decision.loss])


def vote(
    decision: DecisionFlags,
    reading: ReadingFlags,
    file: Path = argument("A table with a row for each hypothesis."),
    as_json: bool = JSON,
) -> None:
    """Let every hypothesis vote, weighted by its posterior: the Bayes optimal classifier.

    The table has the column 'posterior', or 'prior' and 'likelihood'; and the column 'prediction', or one of probabilities for each class.
    """  # noqa: E501 - Typer keeps the line breaks.
    from bayesrule.data.hypotheses import read_hypotheses

    with opened([file], reading) as source:
        table = read_hypotheses(source)
    options = {"likelihoods": table.likelihoods, "classes": table.classes, **decision.options()}
    try:
        result = br.vote(table.weights, table.predictions, **options)
    except InputError as error:
        raise InputError(f"{source.name}: {error}") from None
    map_name = table.names[result.map_hypothesis]
    if as_json:
        names = "decision", "posterior", "risk", "map_decision"
        show_json({name: getattr(result, name) for name in names} | {"map_hypothesis": map_name})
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
        f"The most probable (MAP) hypothesis is {map_name}, which says {result.map_decision}.",
    )
