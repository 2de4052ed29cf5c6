"""A discrete Bayesian network: built or read, asked about cases, learned, sampled and written."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesrule.base.errors import plural, warn
from bayesrule.base.html import html_table
from bayesrule.base.names import listing
from bayesrule.base.public import gather, public
from bayesrule.base.saving import atomic_write, require_ending
from bayesrule.base.types import Array, FilePath
from bayesrule.decision import given
from bayesrule.decision.bayes import log_total, normalise
from bayesrule.decision.policy import ByLabel, Policy, Prior
from bayesrule.decision.rule import Decisions
from bayesrule.network.bif_reader import read_bif
from bayesrule.network.bif_writer import bif_lines
from bayesrule.network.evidence import Cases, is_one_case, one_case, warn_impossible
from bayesrule.network.graph import Graph
from bayesrule.network.inference import Engine
from bayesrule.network.question import NextTests, Question

if TYPE_CHECKING:
    import polars as pl


class Network:
    """Discrete variables, each with a table of its probabilities given its parents.

    Parameters
    ----------
    states : dict
        The list of states of each variable.
    parents : dict, default None
        The list of parents of each variable that has any.
    tables : dict, default None
        For each variable, an array whose axes are its parents, in order, and then itself. By
        default all states are equally likely, which is a structure to `fit`.

    Examples
    --------
    >>> import bayesrule as br
    >>> states = {"Rain": ["yes", "no"], "Wet": ["yes", "no"]}
    >>> tables = {"Rain": [0.2, 0.8], "Wet": [[0.9, 0.1], [0.1, 0.9]]}
    >>> br.Network(states, {"Wet": ["Rain"]}, tables).query("Rain", {"Wet": "yes"}).round(3)
    array([0.692, 0.308])
    """

    @public()
    def __init__(
        self, states: Mapping[Any, Any], parents: ByLabel = None, tables: ByLabel = None
    ) -> None:
        self._graph = Graph(states, parents or {}, tables)
        self._engine = Engine(self._graph)

    @classmethod
    @public()
    def read(cls, path: FilePath, encoding: str | None = None) -> Network:
        """Read a BIF file.

        Parameters
        ----------
        path : path
            The file, which may be gzipped.
        encoding : str, default None
            By default it is found from the file.

        Returns
        -------
        Network

        Examples
        --------
        >>> import bayesrule as br
        >>> br.Network.read("pump.bif").variables[0]
        'Age'
        """
        return cls(*read_bif(path, encoding))

    @public()
    def write(self, path: FilePath) -> None:
        """Write a BIF file, whole or not at all.

        Parameters
        ----------
        path : path
            The file to write.

        Examples
        --------
        >>> import bayesrule as br
        >>> br.Network.read("pump.bif").write("copy.bif")
        """
        require_ending(path, [".bif"])
        with atomic_write(path) as draft, draft.open("w", encoding="ascii", newline="\n") as file:
            file.writelines(bif_lines(self._graph.nodes))

    @property
    def variables(self) -> list[str]:
        """The names of the variables."""
        return list(self._graph.variables)

    @public()
    def states(self, variable: object) -> list[str]:
        """A variable's states, in the order of every array of its probabilities.

        Parameters
        ----------
        variable : str
            The name of a variable.

        Returns
        -------
        list of str

        Examples
        --------
        >>> import bayesrule as br
        >>> br.Network.read("pump.bif").states("Bearing")
        ['sound', 'worn']
        """
        return list(self._graph.node(variable).states)

    @public()
    def parents(self, variable: object) -> list[str]:
        """A variable's parents, in the order of its table's axes.

        Parameters
        ----------
        variable : str
            The name of a variable.

        Returns
        -------
        list of str

        Examples
        --------
        >>> import bayesrule as br
        >>> br.Network.read("pump.bif").parents("Bearing")
        ['Age']
        """
        return [self._graph.variables[parent] for parent in self._graph.node(variable).parents]

    @public()
    def table(self, variable: object) -> Array:
        """The conditional probability table P(variable | parents).

        Parameters
        ----------
        variable : str
            The name of a variable.

        Returns
        -------
        array
            With an axis for each parent, and then one for the variable.

        Examples
        --------
        >>> import bayesrule as br
        >>> br.Network.read("pump.bif").table("Bearing").shape
        (2, 2)
        """
        return self._graph.node(variable).table

    @public()
    def query(self, variable: object, evidence: Any = None) -> Array:
        """P(variable | evidence). Evidence that cannot occur gives zeros and a warning.

        Parameters
        ----------
        variable : str
            The name of a variable.
        evidence : dict or table, default None
            One case as a dict of states, or a frame or file of cases with gaps anywhere.

        Returns
        -------
        array of shape (states,) for one case, or (rows, states) for a table

        Examples
        --------
        >>> import bayesrule as br
        >>> br.Network.read("pump.bif").query("Bearing", {"Heat": "high"})
        array([0.5625, 0.4375])
        """
        target = self._graph.variables.find(variable)
        posterior = normalise(self._log_joint(target, evidence, relative=True))
        warn_impossible(len(posterior) - round(posterior.sum()))  # Every other row sums to 1.
        return posterior[0] if is_one_case(evidence) else posterior

    @public()
    def log_probability(self, evidence: Any) -> Any:
        """ln P(evidence), which is -inf for evidence that cannot occur.

        Parameters
        ----------
        evidence : dict or table
            One case as a dict of states, or a frame or file of cases with gaps anywhere.

        Returns
        -------
        float for one case, or array of shape (rows,) for a table

        Examples
        --------
        >>> import bayesrule as br
        >>> round(br.Network.read("pump.bif").log_probability({"Heat": "high"}), 4)
        -1.8326
        """
        logs = log_total(self._log_joint(self._graph.order[0], evidence, relative=False))
        return float(logs[0]) if is_one_case(evidence) else logs

    @public()
    def probability(self, evidence: Any) -> Any:
        """P(evidence). Over hundreds of observations it may round to 0; its logarithm does not.

        Parameters
        ----------
        evidence : dict or table
            One case as a dict of states, or a frame or file of cases with gaps anywhere.

        Returns
        -------
        float for one case, or array of shape (rows,) for a table

        Examples
        --------
        >>> import bayesrule as br
        >>> print(round(br.Network.read("pump.bif").probability({"Heat": "high"}), 4))
        0.16
        """
        return np.exp(self.log_probability(evidence))

    @public(given.decide)
    def decide(
        self,
        variable: object,
        evidence: Any = None,
        *,
        prior: Prior = None,
        costs: ByLabel = None,
        review: float | str | None = None,
        recall: ByLabel = None,
        confidence: float | str = 0.95,
        minimax: bool = False,
        loss: Any = None,
        capacity: float | str | None = None,
    ) -> Decisions:
        """Decide the state of a variable in each case. A prior replaces the network's own.

        Parameters
        ----------
        variable : str
            The name of a variable.
        evidence : dict or table, default None
            One case as a dict of states, or a frame or file of cases with gaps anywhere.
        prior, costs, review, recall, confidence, minimax, loss, capacity
            As in `bayesrule.decide`.

        Returns
        -------
        Decisions

        Examples
        --------
        >>> import bayesrule as br
        >>> net = br.Network.read("pump.bif")
        >>> net.decide("Bearing", {"Heat": "high"}, costs={"worn": 5}).decision
        array(['worn'], dtype=object)
        """
        cases = self._cases(evidence)
        question = Question(self._engine, variable, gather(Policy, locals()), cases)
        decisions = question.rule.decide(np.concatenate([*map(question.log_likelihood, cases)]))
        warn_impossible(decisions.undecided)
        return decisions

    @public(given.decide)
    def next_test(
        self,
        variable: object,
        evidence: Any = None,
        *,
        among: Iterable[object] | None = None,
        prior: Prior = None,
        costs: ByLabel = None,
        review: float | str | None = None,
        recall: ByLabel = None,
        confidence: float | str = 0.95,
        minimax: bool = False,
        loss: Any = None,
        capacity: float | str | None = None,
    ) -> NextTests:
        """Find which variable is most worth observing next, by its value of information.

        Parameters
        ----------
        variable : str
            The variable to be decided.
        evidence : dict or table, default None
            One case as a dict of states, or a frame or file of cases with gaps anywhere.
        among : list of str, default None
            The variables that can be observed. By default, all the others.
        prior, costs, review, recall, confidence, minimax, loss, capacity
            As in `bayesrule.decide`.

        Returns
        -------
        NextTests
            With `best` and `saving` for each row, and `savings`, rows x `variables`.

        Examples
        --------
        >>> import bayesrule as br
        >>> br.Network.read("pump.bif").next_test("Bearing", {"Heat": "high"}).best
        array(['Oil'], dtype=object)
        """
        cases = self._cases(evidence)
        question = Question(self._engine, variable, gather(Policy, locals()), cases)
        candidates, tests, impossible = question.candidates(among), [], 0
        for part in cases:
            answer = question.answer(part)
            impossible += answer.decisions.undecided
            tests.append(question.next_tests(part, answer, candidates))
        warn_impossible(impossible)
        return NextTests(tests[0].variables, np.concatenate([test.savings for test in tests]))

    @public()
    def fit(self, data: Any, m: float | None = None) -> Network:
        """Learn the tables of this structure, as m-estimates.

        Parameters
        ----------
        data : table
            A frame or file with a column for each variable, and gaps anywhere.
        m : float, default None
            The equivalent sample size. By default the number of states, which is add-one smoothing.

        Returns
        -------
        Network
            A new one.

        Examples
        --------
        >>> import bayesrule as br
        >>> coin = br.Network({"Side": ["heads", "tails"]})
        >>> coin.fit({"Side": ["heads", "heads"]}).table("Side")
        array([0.75, 0.25])
        """
        from bayesrule.network.counting import learn

        states, parents, _ = self._definition()
        return Network(states, parents, learn(self._graph.nodes, self._cases(data), m))

    @public()
    def sample(self, count: int, seed: int | None = None) -> pl.DataFrame:
        """Draw independent cases.

        Parameters
        ----------
        count : int
            How many.
        seed : int, default None
            Makes the draw repeatable.

        Returns
        -------
        polars.DataFrame
            With a column for each variable.

        Examples
        --------
        >>> import bayesrule as br
        >>> br.Network.read("pump.bif").sample(100, seed=0).height
        100
        """
        import polars as pl

        drawn = zip(self._graph.nodes, self._graph.sample(count, seed), strict=True)
        return pl.DataFrame({n.name: pl.Series([*n.states]).gather(codes) for n, codes in drawn})

    def _cases(self, evidence: Any) -> Cases:
        cases = Cases(self._graph, evidence)
        if cases.left_out:
            warn(cases.left_out)
        return cases

    def _log_joint(self, target: int, evidence: Any, relative: bool) -> Array:
        if is_one_case(evidence):
            return self._engine.log_joint(target, one_case(self._graph, evidence), relative)
        parts = self._cases(evidence)
        return np.concatenate([self._engine.log_joint(target, part, relative) for part in parts])

    def _definition(self) -> tuple[dict[str, Any], ...]:
        parts = self.states, self.parents, self.table
        return tuple({name: part(name) for name in self.variables} for part in parts)

    def __reduce__(self) -> tuple[Any, ...]:
        return Network, self._definition()

    def __repr__(self) -> str:
        variables = plural(len(self._graph.nodes), "variable")
        arcs = plural(sum(len(node.parents) for node in self._graph.nodes), "arc")
        return f"<Network of {variables} and {arcs}: {listing(self.variables)}>"

    def _repr_html_(self) -> str:
        rows = ((v, listing(self.states(v)), listing(self.parents(v))) for v in self.variables)
        return html_table(("Variable", "States", "Parents"), rows, repr(self)[1:-1])
