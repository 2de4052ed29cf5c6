"""A discrete Bayesian network: built or read, asked about cases, learned, sampled and written."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from bayesrule.base.errors import plural, warn
from bayesrule.base.html import html_table
from bayesrule.base.names import listing
from bayesrule.base.saving import whole_file
from bayesrule.base.types import Array, FilePath
from bayesrule.decision.bayes import log_total, normalise
from bayesrule.decision.policy import Options, Policy
from bayesrule.decision.rule import Decisions
from bayesrule.network.bif_reader import read_bif
from bayesrule.network.bif_writer import bif_lines
from bayesrule.network.evidence import Cases, Vocabulary, is_one_case, warn_impossible
from bayesrule.network.inference import Engine
from bayesrule.network.nodes import build, parents_first
from bayesrule.network.question import NextTests, Question

if TYPE_CHECKING:
    import polars as pl


class Network:
    """Discrete variables, each with a table of its probabilities given its parents.

    A table's axes are the variable's parents, in order, and then the variable. With no `tables`
    all states are equally likely, which is a structure to `fit`.

    Evidence is one case as a dict, or a frame or a file with a column for each observed variable
    and gaps anywhere.

    >>> net = Network(
    ...     states={"Rain": ["yes", "no"], "Wet": ["yes", "no"]},
    ...     parents={"Wet": ["Rain"]},
    ...     tables={"Rain": [0.2, 0.8], "Wet": [[0.9, 0.1], [0.1, 0.9]]},
    ... )
    >>> net.query("Rain", {"Wet": "yes"}).round(3)
    array([0.692, 0.308])
    """

    def __init__(
        self,
        states: Mapping[Any, Any],
        parents: Mapping[Any, Any] | None = None,
        tables: Mapping[Any, Any] | None = None,
    ) -> None:
        self.nodes = build(states, parents or {}, tables)
        self.descent = parents_first(self.nodes)
        self.vocabulary = Vocabulary(self.nodes)
        self._engine = Engine(self.nodes, self.descent)

    @classmethod
    def read(cls, path: FilePath, encoding: str | None = None) -> Network:
        """Read a BIF file."""
        return cls(*read_bif(path, encoding))

    def write(self, path: FilePath) -> None:
        """Write a BIF file, whole or not at all."""
        with whole_file(path) as draft, draft.open("w", encoding="ascii", newline="\n") as file:
            file.writelines(bif_lines(self.nodes))

    @property
    def variables(self) -> list[str]:
        return [node.name for node in self.nodes]

    def states(self, variable: object) -> list[str]:
        """The states of `variable`: the order of every array of its probabilities."""
        return list(self.nodes[self._position(variable)].states)

    def parents(self, variable: object) -> list[str]:
        return [self.nodes[parent].name for parent in self.nodes[self._position(variable)].parents]

    def table(self, variable: object) -> Array:
        """P(variable | parents), with an axis for each parent and then one for the variable."""
        return self.nodes[self._position(variable)].table

    def query(self, variable: object, evidence: Any = None) -> Array:
        """P(variable | evidence): over the states for one case, or rows x states for a table.

        Evidence that cannot occur gives zeros and a warning.
        """
        joint = partial(self._engine.log_joint, self._position(variable), relative=True)
        posterior = normalise(self._each(joint, evidence))
        warn_impossible(len(posterior) - round(posterior.sum()))  # Every other row sums to 1.
        return posterior[0] if is_one_case(evidence) else posterior

    def log_probability(self, evidence: Any) -> Any:
        """ln P(evidence): a float for one case, or an array for a table. -inf if impossible."""
        logs = log_total(self._each(partial(self._engine.log_joint, self.descent[0]), evidence))
        return float(logs[0]) if is_one_case(evidence) else logs

    def probability(self, evidence: Any) -> Any:
        """P(evidence). Over hundreds of observations it may round to 0; its logarithm does not."""
        return np.exp(self.log_probability(evidence))

    def decide(
        self, variable: object, evidence: Any = None, **options: Unpack[Options]
    ) -> Decisions:
        """Decide the state of `variable` in each case. A prior replaces the network's own."""
        question, parts = self._ask(variable, evidence, Policy(**options))
        decisions = question.rule.decide(np.concatenate([*map(question.log_likelihood, parts)]))
        warn_impossible(decisions.undecided)
        return decisions

    def next_test(
        self,
        variable: object,
        evidence: Any = None,
        *,
        among: Iterable[object] | None = None,
        **options: Unpack[Options],
    ) -> NextTests:
        """How far observing each other variable, or each of `among`, lowers the expected cost."""
        candidates = self.candidates(variable, among)
        question, parts = self._ask(variable, evidence, Policy(**options))
        warn_impossible(sum(question.decide(part)[0].undecided for part in parts))
        tests = [question.next_tests(part, candidates) for part in parts]
        return NextTests(tests[0].variables, np.concatenate([test.savings for test in tests]))

    def candidates(self, variable: object, among: Iterable[object] | None) -> list[int]:
        """The positions of the variables that could be tested to decide `variable`."""
        if among is None:
            target = self._position(variable)
            return [position for position in range(len(self.nodes)) if position != target]
        return list(
            dict.fromkeys(map(self._position, [among] if isinstance(among, str) else among))
        )

    def fit(self, data: Any, m: float | None = None) -> Network:
        """A new network of this structure, whose tables are m-estimates from a frame or a file.

        `m` defaults to each variable's number of states, which is add-one smoothing.
        """
        from bayesrule.network.counting import learn

        states, parents, _ = self._definition()
        return Network(states, parents, learn(self.nodes, self._parts(data), m))

    def sample(self, count: int, seed: int | None = None) -> pl.DataFrame:
        """`count` independent cases, as a Polars frame with a column for each variable."""
        from bayesrule.network.sampling import sample

        return sample(self.nodes, self.descent, count, seed)

    def _position(self, variable: object) -> int:
        return self.vocabulary.variables.find(variable)

    def _parts(self, evidence: Any) -> Cases:
        cases = Cases(self.vocabulary, evidence)
        if cases.left_out:
            warn(cases.left_out)
        return cases

    def _each(self, answer: Callable[[Array], Array], evidence: Any) -> Array:
        if is_one_case(evidence):
            return answer(self.vocabulary.case(evidence))
        return np.concatenate([answer(part) for part in self._parts(evidence)])

    def _ask(self, variable: object, evidence: Any, policy: Policy) -> tuple[Question, Cases]:
        target, parts = self._position(variable), self._parts(evidence)
        return Question(self._engine, target, policy, parts), parts

    def _definition(self) -> tuple[dict[str, Any], ...]:
        parts = self.states, self.parents, self.table
        return tuple({name: part(name) for name in self.variables} for part in parts)

    def __reduce__(self) -> tuple[Any, ...]:
        return Network, self._definition()

    def __repr__(self) -> str:
        variables = plural(len(self.nodes), "variable")
        arcs = plural(sum(len(node.parents) for node in self.nodes), "arc")
        return f"<Network of {variables} and {arcs}: {listing(self.variables)}>"

    def _repr_html_(self) -> str:
        rows = ((v, listing(self.states(v)), listing(self.parents(v))) for v in self.variables)
        return html_table(("Variable", "States", "Parents"), rows, repr(self)[1:-1])
