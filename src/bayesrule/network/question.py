"""Decisions about one variable of a network, and the test to run next."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial, reduce
from operator import add
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bayesrule.base.errors import InputError
from bayesrule.base.names import listing
from bayesrule.base.public import public
from bayesrule.base.threads import blocks
from bayesrule.base.types import Array
from bayesrule.decision.bayes import TIE, log, log_total
from bayesrule.decision.capacity import Savings
from bayesrule.decision.policy import Policy
from bayesrule.decision.risks import expected_losses
from bayesrule.decision.rule import Decisions, Rule, review_savings
from bayesrule.network.evidence import Cases
from bayesrule.network.inference import Engine

if TYPE_CHECKING:
    import polars as pl

_TRIAL_CELLS = 2**22
_NOISE = 100 * TIE  # A saving below this share of the risk is rounding.


@dataclass(frozen=True, eq=False, repr=False)
class NextTests:
    """What observing one more variable before deciding is worth, for each row.

    Attributes
    ----------
    variables : tuple of str
    savings : array of shape (rows, variables)
        The value of information: the fall in expected cost, or 0 for a variable already observed.
    """

    variables: tuple[str, ...]
    savings: Array

    @property
    def saving(self) -> Array:
        """The most that one test saves."""
        most: Array = self.savings.max(axis=1, initial=0)
        return most

    @property
    def best(self) -> Array:
        """The first variable that saves the most, or None if no test could change the decision."""
        enough = self.savings >= self.saving[:, None] * (1 - _NOISE)
        first = np.column_stack([self.saving == 0, enough]).argmax(axis=1)
        best: Array = np.array([None, *self.variables], dtype=object).take(first)
        return best

    @public()
    def to_frame(self) -> pl.DataFrame:
        """The best tests as a table.

        Returns
        -------
        polars.DataFrame
            With the columns `next_test` and `saving`.

        Examples
        --------
        >>> import bayesrule as br
        >>> br.Network.read("pump.bif").next_test("Bearing").to_frame().shape
        (1, 2)
        """
        import polars as pl

        best = pl.Series(self.best.tolist(), dtype=pl.String)
        return pl.DataFrame({"next_test": best, "saving": self.saving})

    def __repr__(self) -> str:
        return repr(self.to_frame())

    def _repr_html_(self) -> str:
        return self.to_frame()._repr_html_()


class Answer(NamedTuple):
    decisions: Decisions
    log_evidence: Array  # ln P(evidence) under the rule's prior.


class Question:
    """A variable to decide under a policy. Only an estimated prior or a capacity reads `cases`.

    The network gives the likelihood P(e | c) = P(c, e) / P(c), and P(c) is the default prior.
    """

    def __init__(
        self, engine: Engine, variable: object, policy: Policy, cases: Cases | None
    ) -> None:
        self.engine, self.target = engine, engine.graph.variables.find(variable)
        node = engine.nodes[self.target]
        try:
            log_marginal = engine.log_joint(self.target, engine.blank(1))[0]
        except InputError:  # Too large without evidence. Unless a prior replaces it, it cancels.
            if policy.prior is not None:
                raise
            log_marginal = np.full(len(node.states), -np.log(len(node.states)))
        never = log_marginal == -np.inf
        self._log_marginal = np.where(never, 0, log_marginal)
        self.rule: Rule = policy.rule(
            node.states,
            np.exp(log_marginal),
            unlabelled=partial(self._unlabelled, cases) if cases else None,
            savings=partial(self._savings, cases) if cases else None,
        )
        if len(refused := np.flatnonzero(never & (self.rule.prior > 0))):
            raise InputError(
                f"In this network {node.name!r} is never {listing(node.states[s] for s in refused)}"
                ", so there is no likelihood for a prior to weigh. Give it a prior of 0."
            )

    def log_likelihood(self, cases: Array) -> Array:
        logs: Array = self.engine.log_joint(self.target, cases) - self._log_marginal
        return logs

    def _unlabelled(self, cases: Cases) -> Array:
        return np.concatenate([self.log_likelihood(part) for part in cases])

    def _savings(self, cases: Cases, rule: Rule) -> Savings:
        each = (
            review_savings(rule, self.log_likelihood(part), None, amounts, np.arange(part.shape[1]))
            for part, amounts, _ in cases.parts()
        )
        return reduce(add, map(Savings.of, each))

    def answer(self, cases: Array, amounts: Array | None = None, first: int = 0) -> Answer:
        """`first` is the position of the first case in its part."""
        logs = self.log_likelihood(cases)
        decisions = self.rule.decide(logs, None, amounts, first + np.arange(len(logs)))
        return Answer(decisions, log_total(logs + log(self.rule.prior)))

    def candidates(self, among: Iterable[object] | None) -> list[int]:
        """The positions of the variables `among`, or else of all but the target."""
        if among is None:
            return [v for v in range(len(self.engine.nodes)) if v != self.target]
        names = [among] if isinstance(among, str) else among
        return list(dict.fromkeys(map(self.engine.graph.variables.find, names)))

    def next_tests(self, cases: Array, answer: Answer, candidates: list[int]) -> NextTests:
        """The value of information: the risk now, less the mean risk once a variable is known."""
        if self.rule.review_price is not None:
            raise InputError(
                "A test would change which rows fit `capacity=`. Give `review=` a cost instead."
            )
        now, log_evidence = answer
        variables = np.array(candidates, int)
        sizes = np.array([len(self.engine.nodes[v].states) for v in candidates], int)
        savings = np.zeros((len(now), len(variables)))
        rows, tests = np.nonzero((cases[variables] < 0).T & (log_evidence > -np.inf)[:, None])
        for part in blocks(len(rows), _TRIAL_CELLS // (len(cases) * sizes.max(initial=1))):
            row, test = rows[part], tests[part]
            # One trial case for each result of each test.
            pair = np.repeat(np.arange(len(row)), sizes[test])
            trial = np.arange(len(pair))
            trials = cases[:, row[pair]]
            trials[variables[test[pair]], trial] = trial - np.searchsorted(pair, pair)
            then, log_both = self.answer(
                trials, None if now.amounts is None else now.amounts[row[pair]]
            )
            chance = np.exp(log_both - log_evidence[row[pair]])
            # Regret is exactly 0 for a result that leaves the decision as it is.
            regret = expected_losses(self.rule, then.posterior, then.amounts)[
                trial, now.choice[row[pair]]
            ]
            regret = np.where(then.choice == now.choice[row[pair]], 0, regret - then.risk)
            savings[row, test] = np.bincount(pair, chance * regret)
        savings[savings <= _NOISE * np.abs(now.risk)[:, None]] = 0
        return NextTests(tuple(self.engine.nodes[v].name for v in candidates), savings)
