"""A discrete Bayesian network: built or read, asked about cases, learned, sampled and written."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesrule.base.errors import plural, warn
from bayesrule.base.html import html_table
from bayesrule.base.names import listing
from bayesrule.base.public import gather, public
from bayesrule.base.saving import atomic_write, require_ending
from bayesrule.base.types import Array, FilePath
from bayesrule.data.options import ReadOptions, reading_options
from bayesrule.data.sources import open_source
from bayesrule.decision import given
from bayesrule.decision.bayes import normalise
from bayesrule.decision.policy import ByLabel, Policy, Prior
from bayesrule.decision.rule import Decisions, join_decisions
from bayesrule.network.bif_writer import bif_lines
from bayesrule.network.evidence import Cases, is_one_case, warn_impossible
from bayesrule.network.formats import read_network
from bayesrule.network.graph import Graph
from bayesrule.network.inference import Engine, TooLarge
from bayesrule.network.question import NextTests, Question

if TYPE_CHECKING:
    import polars as pl

_DRAWN_VARIABLES = 100  # A notebook shows a larger network as a table alone.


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
    bins : dict, default None
        For each variable whose states are ranges of a number, the rising cuts between them.
        Evidence on it may then be a number. One that equals a cut is in the state above.

    Attributes
    ----------
    notes : tuple of str
        For a network from `learn`, how its table was read.

    Examples
    --------
    >>> import bayesrule as br
    >>> states = {"Rain": ["yes", "no"], "Wet": ["yes", "no"]}
    >>> tables = {"Rain": [0.2, 0.8], "Wet": [[0.9, 0.1], [0.1, 0.9]]}
    >>> br.Network(states, {"Wet": ["Rain"]}, tables).query("Rain", {"Wet": "yes"}).round(3)
    array([0.692, 0.308])
    """

    notes: tuple[str, ...] = ()

    @public()
    def __init__(
        self,
        states: Mapping[Any, Any],
        parents: ByLabel = None,
        tables: ByLabel = None,
        bins: ByLabel = None,
    ) -> None:
        self._graph = Graph(states, parents or {}, tables, bins)
        self._engine = Engine(self._graph)

    @classmethod
    @public()
    def read(cls, path: FilePath, encoding: str | None = None) -> Network:
        """Read a BIF, XMLBIF, XDSL or Hugin file. XMLBIF and XDSL need the `formats` extra.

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
        return cls(*read_network(path, encoding))

    @classmethod
    @public(reading_options)
    def learn(
        cls,
        table: Any,
        *,
        require: Iterable[Sequence[object]] = (),
        forbid: Iterable[Sequence[object]] = (),
        max_parents: int | None = None,
        bins: int | None = None,
        kinds: str | Mapping[Any, str] | None = None,
        ignore: Sequence[str | int] | str = (),
        weight: str | int | None = None,
        m: float | None = None,
        encoding: str | None = None,
        separator: str | None = None,
        has_header: bool | None = None,
        skip: int | None = None,
        decimal: str | None = None,
        dates: str | None = None,
        missing: Sequence[str] | None = None,
        sheet: str | None = None,
    ) -> Network:
        """Learn arcs and tables from cases. An arc shows a dependence, and is not a cause.

        Parameters
        ----------
        table : table
            A frame, or one or more files, with gaps anywhere. Ids and prose are left out.
        require, forbid : list of (parent, child), default ()
            Arcs that the network must have, or must not have. "*" is every other variable.
        max_parents : int, default None
            The most parents of one variable.
        bins : int, default None
            Into how many bins of equal counts to cut a numeric column. By default 3 to 8, as the
            rows allow. A column of few values keeps them as its states.
        kinds : str or dict, default None
            "categorical", "binned" or "ignore": for all columns, or by column.
        ignore : list of str, default ()
            Columns to leave out.
        weight : str, default None
            A column of counts or of survey weights.
        m : float, default None
            The equivalent sample size of the tables, as in `fit`.
        encoding, separator, has_header, skip, decimal, dates, missing, sheet
            As in `bayesrule.fit`.

        Returns
        -------
        Network

        Examples
        --------
        >>> import bayesrule as br
        >>> cases = br.Network.read("pump.bif").sample(5000, seed=0)
        >>> br.Network.learn(cases, forbid=[("*", "Age")]).parents("Bearing")
        ['Age']
        """
        from bayesrule.network.structure.learning import Options, learn

        source = open_source(table, gather(ReadOptions, locals()))
        definition, notes = learn(source, gather(Options, locals()))
        network = cls(*definition)
        network.notes = notes
        return network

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
    def cuts(self, variable: object) -> list[float] | None:
        """The numbers that divide a binned variable's states.

        Parameters
        ----------
        variable : str
            The name of a variable.

        Returns
        -------
        list of float, or None if the variable is not binned

        Examples
        --------
        >>> import bayesrule as br
        >>> br.Network({"Age": ["child", "adult"]}, bins={"Age": [18]}).cuts("Age")
        [18.0]
        """
        cuts = self._graph.node(variable).coding.cuts
        return None if cuts is None else list(cuts)

    @public()
    def query(self, variable: object, evidence: Any = None) -> Array:
        """P(variable | evidence). Evidence that cannot occur gives zeros and a warning.

        Parameters
        ----------
        variable : str
            The name of a variable.
        evidence : dict or table, default None
            One case as a dict of states, or a frame or file of cases with gaps anywhere. In place
            of a state, a dict of each state's likelihood is soft evidence.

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
        logs = [self._engine.log_joint(target, part, True) for part in self._cases(evidence)]
        posterior = normalise(np.concatenate(logs))
        warn_impossible(len(posterior) - round(posterior.sum()))  # Every other row sums to 1.
        return posterior[0] if is_one_case(evidence) else posterior

    @public()
    def marginals(self, evidence: Any = None) -> dict[str, Array]:
        """The posterior of every variable, in one pass. Impossible evidence gives zeros.

        Parameters
        ----------
        evidence : dict or table, default None
            As in `query`.

        Returns
        -------
        dict
            For each variable, what `query` gives.

        Examples
        --------
        >>> import bayesrule as br
        >>> br.Network.read("pump.bif").marginals({"Heat": "high"})["Bearing"]
        array([0.5625, 0.4375])
        """
        parts = zip(*map(self._engine.marginals, self._cases(evidence)), strict=True)
        found = [own[0] if len(own) == 1 else np.concatenate(own) for own in parts]
        warn_impossible(int((~found[0].any(axis=1)).sum()))
        return self._by_variable(found, evidence)

    @public()
    def most_probable(self, evidence: Any = None) -> dict[str, Any]:
        """The most probable whole case, which need not have each variable's most probable state.

        Parameters
        ----------
        evidence : dict or table, default None
            As in `query`.

        Returns
        -------
        dict
            For each variable its state, or for a table an array of states. Evidence that cannot
            occur gives None and a warning.

        Examples
        --------
        >>> import bayesrule as br
        >>> br.Network.read("pump.bif").most_probable({"Oil": "metal"})["Bearing"]
        'worn'
        """
        best = np.hstack([*map(self._engine.most_probable, self._cases(evidence))])
        warn_impossible(int((best[0] < 0).sum()))
        return self._by_variable(self._graph.named(best), evidence)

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
        logs = np.concatenate([*map(self._engine.log_evidence, self._cases(evidence))])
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
        policy = gather(Policy, locals())
        cases = self._cases(evidence, policy.cost_columns)
        question = Question(self._engine, variable, policy, cases)
        decisions = join_decisions([question.answer(*part[:2]).decisions for part in cases.parts()])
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
        policy = gather(Policy, locals())
        cases = self._cases(evidence, policy.cost_columns)
        question = Question(self._engine, variable, policy, cases)
        candidates, tests, impossible = question.candidates(among), [], 0
        for part, amounts, _ in cases.parts():
            answer = question.answer(part, amounts)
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
        from bayesrule.network.counting import fit_tables

        tables = fit_tables(self._graph.nodes, self._cases(data), m)
        return Network(*self._graph.definition()._replace(tables=tables))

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

    def _cases(self, evidence: Any, costs: tuple[str, ...] = ()) -> Cases:
        cases = Cases(self._graph, evidence, costs=costs)
        if cases.left_out:
            warn(cases.left_out)
        return cases

    def _by_variable(self, columns: list[Array], evidence: Any) -> dict[str, Any]:
        answers = [column[0] for column in columns] if is_one_case(evidence) else columns
        return dict(zip(self.variables, answers, strict=True))

    def __reduce__(self) -> tuple[Any, ...]:
        return Network, tuple(self._graph.definition()), {"notes": self.notes}

    def __repr__(self) -> str:
        variables = plural(len(self._graph.nodes), "variable")
        arcs = plural(sum(len(node.parents) for node in self._graph.nodes), "arc")
        return f"<Network of {variables} and {arcs}: {listing(self.variables)}>"

    def _repr_html_(self) -> str:
        from bayesrule.display.network_plot import network_html

        rows = ((v, listing(self.states(v)), listing(self.parents(v))) for v in self.variables)
        table = html_table(("Variable", "States", "Parents"), rows, repr(self)[1:-1])
        if len(self._graph.nodes) <= _DRAWN_VARIABLES:
            with suppress(TooLarge):
                figure = network_html(self._engine)
                return f"{figure}<details><summary>States and parents</summary>{table}</details>"
        return table
