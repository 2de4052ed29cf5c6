"""The library calls that answer for a network, whichever of its variables is decided."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import cast

import numpy as np
import polars as pl

from bayesrule.base.errors import plural, warn
from bayesrule.base.language import _, pgettext
from bayesrule.base.names import matches
from bayesrule.base.threads import blocks
from bayesrule.base.types import Array, Label
from bayesrule.data.batch import Batch, Coded
from bayesrule.data.files import FileSource
from bayesrule.data.options import ReadOptions
from bayesrule.data.records import Record
from bayesrule.data.schema import Kind, Schema
from bayesrule.data.writers import with_kept
from bayesrule.decision.notes import Note
from bayesrule.decision.policy import Policy
from bayesrule.decision.rule import Rule
from bayesrule.models.family import Classifier
from bayesrule.models.fitted import FittedModel
from bayesrule.network.evidence import Cases, one_case, side_by_side, warn_impossible
from bayesrule.network.graph import Graph
from bayesrule.network.inference import Engine
from bayesrule.network.question import Question
from bayesrule.network.reasons import evidence
from bayesrule.server.service import (
    CACHED_RULES,
    MOST_CELLS,
    Keyed,
    Service,
    copied_columns,
    require_few,
)
from bayesrule.training.explanation import Explanation
from bayesrule.training.fields import Field


@dataclass(frozen=True)
class _Observed:
    """The parts of a model that an `Explanation` needs, to word evidence that it is given."""

    schema: Schema
    classes: tuple[Label, ...]
    classifier: Classifier


class NetworkService(Service):
    """The default policy names the states of `variable`, so no other variable has it."""

    def __init__(
        self, graph: Graph, name: str, policy: Policy, reading: ReadOptions, variable: str | None
    ) -> None:
        self.graph, self.name, self.policy, self.reading = graph, name, policy, reading
        self.engine, self.variables = Engine(graph), graph.variables
        self.summary = _("a network of {variables}", variables=plural(len(graph.nodes), "variable"))
        self._default = graph.variables[0] if variable is None else graph.node(variable).name
        self._most_states = max(len(node.states) for node in graph.nodes)
        self._question = lru_cache(CACHED_RULES)(self._ask)

    def target(self, variable: str | None) -> str:
        return self._default if variable is None else self.graph.node(variable).name

    def default_policy(self, variable: str | None) -> Policy:
        return self.policy if self.target(variable) == self._default else Policy()

    def fields(self, policy: Policy) -> list[Field]:
        return [Field(node.name, "level", tuple(node.states)) for node in self.graph.nodes]

    def _ask(self, key: Keyed, target: str) -> Question:
        return Question(self.engine, target, key.policy, None)

    def rule(self, policy: Policy, variable: str | None) -> Rule:
        return self._question(Keyed(policy), self.target(variable)).rule

    def read(self, rows: Sequence[Record], policy: Policy) -> Array:
        require_few(len(rows), len(self.variables), self._most_states)
        return side_by_side(self.graph, [one_case(self.graph, row, self.reading) for row in rows])

    def explain(self, parts: Sequence[Array], policy: Policy, variable: str | None) -> Explanation:
        question = self._question(Keyed(policy), self.target(variable))
        return self._explained(question, side_by_side(self.graph, parts))

    def warn_of(self, part: Array, notes: Array) -> None:
        warn_impossible(int(np.count_nonzero(notes & Note.IMPOSSIBLE)))

    def _explained(
        self, question: Question, cases: Array, amounts: Array | None = None, first: int = 0
    ) -> Explanation:
        rule, observed = question.rule, self.engine.informed(cases)
        seen = np.flatnonzero(observed.any(axis=1)).tolist() or [question.target]  # One at least.
        nodes = [self.graph.nodes[variable] for variable in seen]
        soft = pgettext("evidence", "uncertain")
        codes = np.where(cases[seen] >= 0, cases[seen] + 2, observed[seen]).astype(np.int32)
        cells = [Coded(own, [soft, *node.states]) for own, node in zip(codes, nodes, strict=True)]
        kinds: tuple[Kind, ...] = tuple("categorical" for node in nodes)
        schema = Schema(tuple(node.name for node in nodes), kinds, named=True)
        return Explanation(
            cast(FittedModel, _Observed(schema, rule.classes, Classifier([], rule.prior))),
            Batch([*cells], np.arange(cases.shape[1])),
            question.answer(cases, amounts, first).decisions,
            evidence(question, cases)[:, seen],
        )

    def frames(
        self, path: Path, policy: Policy, variable: str | None, reasons: int
    ) -> Iterator[pl.DataFrame]:
        source, target = FileSource([path], self.reading, self.variables), self.target(variable)
        answers = [source.names[j] for j in matches(target, source.names)]
        if answers:
            warn(_("The column {name!r} is what is decided, so it is no evidence.", name=target))
        # A column that is kept is not checked for a misspelt variable, so none is kept at first.
        cases = Cases(
            self.graph, source, self.reading, ignore=answers or None, costs=policy.cost_columns
        )
        question = Question(self.engine, target, policy, cases)
        for note in filter(None, (*cases.notes, cases.left_out, *question.rule.remarks)):
            warn(note)
        cases = Cases(
            self.graph, source, self.reading, copied_columns(source), answers, policy.cost_columns
        )
        impossible = 0
        most = MOST_CELLS // (len(self.variables) * len(question.rule.classes))
        for part, amounts, kept in cases.parts():
            for rows in blocks(part.shape[1], most) or [slice(0, 0)]:
                own = None if amounts is None else amounts[rows]
                explanation = self._explained(question, part[:, rows], own, rows.start)
                impossible += explanation.decisions.undecided
                frame = explanation.decisions.to_frame()
                frame = frame.hstack(explanation.reasons(reasons)) if reasons else frame
                yield with_kept(None if kept is None else kept[rows], frame)
        warn_impossible(impossible)
