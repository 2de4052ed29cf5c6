"""A rule, which turns likelihoods into posteriors and decisions, and what it returns."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesrule.base.chance import LOTTERY, PART_IDS, TIES, uniform
from bayesrule.base.errors import plural, warn
from bayesrule.base.forking import require_polars
from bayesrule.base.language import _
from bayesrule.base.names import label_text
from bayesrule.base.public import public
from bayesrule.base.threads import blocks, each_block
from bayesrule.base.types import Array, Label
from bayesrule.decision.bayes import by_class, least, log, log_total, normalise
from bayesrule.decision.notes import NOTE_TEXTS, Note
from bayesrule.decision.risks import expected_losses, worst_losses

if TYPE_CHECKING:
    import polars as pl

REVIEW = "review"
UNDECIDED = -1
BLOCK_CELLS = 2**16
_JITTER = 1e-9


def action_name(rule: Rule, action: int) -> Label:
    """The user's own label, or our word for review, which a page translates."""
    return rule.actions[action] if action < len(rule.choices) else _("review")


def log_odds(log_joint: Array, of: int) -> Array:
    """ln P(c | x) / P(not c | x) for the class `of`; -inf where that class is impossible."""
    own = log_joint[:, of]
    rest = log_total(np.delete(log_joint, of, axis=1))
    odds: Array = own - np.where(own == -np.inf, 0, rest)
    return odds


@dataclass(frozen=True)
class Threshold:
    """Never miss the class `caught` when its posterior log odds reach `log_odds`.

    A row with a new gap is also caught from `log_odds_with_gaps`.
    """

    caught: int
    log_odds: float
    log_odds_with_gaps: float = np.inf


@dataclass(frozen=True, eq=False)
class RowCosts:
    """per_unit: columns x classes x actions, the loss for each unit in a row's `columns`."""

    columns: tuple[str, ...]
    per_unit: Array


@dataclass(frozen=True, eq=False)
class Rule:
    """Take the action of least expected loss, under a prior.

    Attributes
    ----------
    classes : tuple of labels
    prior : array of shape (classes,)
    loss : array of shape (classes, actions)
        The cost of each action for each truth, apart from any `row_costs`.
    threshold : Threshold or None
        The Neyman-Pearson threshold, if a recall was asked for.
    remarks : tuple of str
        What was found in making the rule, such as an estimated prior.
    prior_interval : array of shape (classes, 2) or None
        The 95% interval of each share, if the prior was estimated.
    own_actions : tuple of labels
        Those of a loss table. Without any, the actions are the classes.
    row_costs : RowCosts or None
        The losses that come from columns.
    review_price : float or None
        Under a capacity, a row goes to review only if that saves more than this.
    lottery : tuple of (probability, dict)
        A randomised rule draws one of these for each row, and decides with its fields changed.
    """

    classes: tuple[Label, ...]
    prior: Array
    loss: Array
    threshold: Threshold | None = None
    remarks: tuple[str, ...] = ()
    prior_interval: Array | None = None
    own_actions: tuple[Label, ...] = ()
    row_costs: RowCosts | None = None
    review_price: float | None = None
    lottery: tuple[tuple[float, dict[str, Any]], ...] = ()

    @property
    def choices(self) -> tuple[Label, ...]:
        """The actions other than review."""
        return self.own_actions or self.classes

    @property
    def reviews(self) -> bool:
        """Whether review is an action. It is then the last."""
        return bool(self.loss.shape[1] > len(self.choices))

    @property
    def actions(self) -> tuple[Label, ...]:
        """The classes or one's own actions, then "review" if rows may go there."""
        return (*self.choices, REVIEW) if self.reviews else self.choices

    @property
    def cost_columns(self) -> tuple[str, ...]:
        """The columns that costs come from."""
        return self.row_costs.columns if self.row_costs else ()

    @property
    def stakes(self) -> Array:
        """The losses of a row whose amounts are huge, by which actions and classes are ranked."""
        return (
            self.loss + 1e9 * self.row_costs.per_unit.sum(axis=0) if self.row_costs else self.loss
        )

    @property
    def suited(self) -> Array:
        """For each class, the position of its right action: itself, or that of least loss."""
        own = self.stakes[:, : len(self.choices)]
        return own.argmin(axis=1) if self.own_actions else np.arange(len(self.classes))

    @cached_property
    def serves(self) -> Array:
        """Classes x actions: whether an action counts as a decision for a class.

        One's own action counts for any class that it suits best. If there is none, it counts for
        the class under which it gives up the least share of what can be lost.
        """
        serves, stakes = np.zeros(self.loss.shape, bool), self.stakes[:, : len(self.choices)]
        serves[range(len(serves)), self.suited] = True
        if len(between := np.flatnonzero(serves[:, : len(self.choices)].sum(axis=0) == 0)):
            regret = stakes - stakes.min(axis=1, keepdims=True)
            shares = (regret + 1e-300) / (regret.max(axis=1, keepdims=True) + 1e-300)
            serves[shares[:, between].argmin(axis=0), between] = True
        return serves

    @property
    def catches_only_past_threshold(self) -> bool:
        """Whether a promise seeks the fewest false alarms, and not the least expected loss."""
        return self.threshold is not None and not (self.reviews or self.row_costs)

    @public()
    def decide(
        self,
        log_likelihood: Array,
        notes: Array | None = None,
        amounts: Array | None = None,
        ids: Array | None = None,
    ) -> Decisions:
        """Apply the rule to more rows.

        Parameters
        ----------
        log_likelihood : array of shape (rows, classes)
            ln p(x | class).
        notes : array of shape (rows,), default None
            `Note` bits to carry into the result.
        amounts : array of shape (rows, columns), default None
            The values of `row_costs.columns`, if costs come from columns.
        ids : array of shape (rows,), default None
            Row numbers, whose hash shares out a capacity among equal rows, and draws for a
            randomised rule. For that draw they default to the rows' positions.

        Returns
        -------
        Decisions

        Examples
        --------
        >>> import bayesrule as br, numpy as np
        >>> rule = br.decide([], prior={"a": 0.9, "b": 0.1}).rule
        >>> rule.decide(np.log([[0.01, 0.4]])).decision
        array(['b'], dtype=object)
        """

        def fill(rows: slice, out: Array) -> None:
            np.copyto(out, log_likelihood[rows])

        ids = np.arange(len(log_likelihood)) if ids is None and self.lottery else ids
        return decide_blocks(self, len(log_likelihood), fill, notes, amounts, ids)

    def _weigh(self, scores: Array, notes: Array, amounts: Array | None) -> tuple[Array, Array]:
        """Turn log-likelihoods into posteriors in place; return the risks, and what to minimise."""
        scores += log(self.prior)
        if not self.threshold:
            risks = expected_losses(self, normalise(scores), amounts)
            return risks, risks
        caught = self.threshold.caught
        odds, lacking = log_odds(scores, caught), notes & Note.GAP > 0
        reached = odds >= self.threshold.log_odds
        reached[lacking] |= odds[lacking] >= self.threshold.log_odds_with_gaps
        others = np.arange(len(self.classes)) != caught
        if self.catches_only_past_threshold:
            allowed = normalise(np.where(others, scores, -np.inf)) @ self.loss
            allowed[:, caught] = np.where(reached, 0, np.inf)
        risks = expected_losses(self, normalise(scores), amounts)
        if not self.catches_only_past_threshold:
            allowed = risks.copy(order="F")
        allowed[np.ix_(reached, np.flatnonzero(others))] = np.inf
        return risks, allowed

    def _choose(
        self, scores: Array, notes: Array, amounts: Array | None, ids: Array | None
    ) -> tuple[Array, Array, Array]:
        """Turn log-likelihoods into posteriors in place; return choices, risks and ties."""
        drawn = [own._choose(scores.copy("F"), notes, amounts, None) for _p, own in draws(self)]
        risks, allowed = self._weigh(scores, notes, amounts)
        if drawn:
            assert ids is not None
            choices, _risks, ties = (np.array(own) for own in zip(*drawn, strict=True))
            ends = np.cumsum([chance for chance, _changes in self.lottery])[:-1]
            choice = choices[ends.searchsorted(uniform(ids, LOTTERY)), np.arange(len(ids))]
            risk = risks[np.arange(len(risks)), choice]
            tied = ties.any(axis=0) | (choices != choice).any(axis=0)
        elif self.review_price is None:
            choice, risk, tied = least(allowed)
        else:
            choice, risk, tied = least(allowed[:, :-1])
            reviewed = _savings(allowed, ids) > self.review_price
            choice[reviewed], tied[reviewed] = len(self.choices), False
        if allowed is not risks or self.review_price is not None:
            risk = risks[np.arange(len(risks)), choice]
        choice[scores.max(axis=1) == 0] = UNDECIDED
        return choice, risk, tied


def draws(rule: Rule) -> list[tuple[float, Rule]]:
    """The plain rules among which a randomised one draws, each with its probability."""
    return [(chance, replace(rule, lottery=(), **changes)) for chance, changes in rule.lottery]


def review_savings(
    rule: Rule,
    log_likelihood: Array,
    notes: Array | None = None,
    amounts: Array | None = None,
    ids: Array | None = None,
) -> Array:
    """What review would save on each row that `Rule.decide` is given with the same arguments."""
    savings = np.empty(len(log_likelihood))
    notes = np.zeros(len(savings), np.uint8) if notes is None else notes
    for rows in blocks(len(savings), _block_rows(rule)):
        scores = np.array(log_likelihood[rows], order="F")
        own, numbers = (None if each is None else each[rows] for each in (amounts, ids))
        allowed = rule._weigh(scores, notes[rows], own)[1]
        savings[rows] = np.where(scores.any(axis=1), _savings(allowed, numbers), 0)
    return savings


def _savings(allowed: Array, ids: Array | None) -> Array:
    """A hash of the ids parts equal rows very slightly, so that a capacity can take some."""
    savings: Array = allowed[:, :-1].min(axis=1) - allowed[:, -1]
    return savings if ids is None else savings * (1 + _JITTER * uniform(ids % PART_IDS, TIES))


def _block_rows(rule: Rule) -> int:
    return max(BLOCK_CELLS // len(rule.classes), 256)


@dataclass(frozen=True, eq=False, repr=False)
class Decisions:
    """One decision for each row.

    Attributes
    ----------
    rule : Rule
        The prior and costs that were in force.
    posterior : array of shape (rows, classes)
        All zero for a row that no class can produce.
    choice : array of shape (rows,)
        The position of each decision in `rule.actions`, or -1.
    risk : array of shape (rows,)
        The expected cost of each decision. Without costs, it is the probability of error.
    flags : array of shape (rows,)
        The `Note` bits, which `note` puts in words.
    amounts : array of shape (rows, columns) or None
        The values of the columns that costs come from.

    Examples
    --------
    >>> import bayesrule as br
    >>> decisions = br.decide([[0.1, 0.3]], classes=["a", "b"])
    >>> decisions.decision, decisions.risk
    (array(['b'], dtype=object), array([0.25]))
    """

    rule: Rule
    posterior: Array
    choice: Array
    risk: Array
    flags: Array
    amounts: Array | None = None

    @property
    def classes(self) -> tuple[Label, ...]:
        """The labels, in the order of the columns of `posterior`."""
        return self.rule.classes

    @cached_property
    def decision(self) -> Array:
        """Each row's class or action, 'review', or None if no class can produce the row."""
        return np.array([*self.rule.actions, None], dtype=object).take(self.choice)

    @property
    def note(self) -> Array:
        """What to know about each row, such as "tie" or "unseen value", or else ""."""
        return np.array(NOTE_TEXTS, dtype=object).take(self.flags)

    @property
    def undecided(self) -> int:
        """How many rows no class can produce."""
        return int(np.count_nonzero(self.choice == UNDECIDED))

    def __len__(self) -> int:
        return len(self.choice)

    @public()
    def to_frame(self, details: bool = True) -> pl.DataFrame:
        """The decisions as a table.

        Parameters
        ----------
        details : bool, default True
            Add the columns `risk` and `note`.

        Returns
        -------
        polars.DataFrame
            `p_<class>` for each class, then `decision`.

        Examples
        --------
        >>> import bayesrule as br
        >>> br.decide([[0.1, 0.3]], classes=["a", "b"]).to_frame().columns
        ['p_a', 'p_b', 'decision', 'risk', 'note']
        """
        import polars as pl

        require_polars()
        columns = {f"p_{label_text(c)}": self.posterior[:, i] for i, c in enumerate(self.classes)}
        names = pl.Series([*map(label_text, self.rule.actions), None], dtype=pl.String)
        frame = pl.DataFrame(columns).with_columns(decision=names.gather(self.choice))
        if not details:
            return frame
        return frame.with_columns(
            risk=pl.Series(self.risk), note=pl.Series([None, *NOTE_TEXTS[1:]]).gather(self.flags)
        )

    def __repr__(self) -> str:
        return repr(self.to_frame())

    def _repr_html_(self) -> str:
        return self.to_frame()._repr_html_()


def decide_blocks(
    rule: Rule,
    count: int,
    fill: Callable[[slice, Array], object],
    notes: Array | None = None,
    amounts: Array | None = None,
    ids: Array | None = None,
) -> Decisions:
    """Decide `count` rows, whose log-likelihoods `fill(rows, out)` writes block by block."""
    posterior = by_class(count, len(rule.classes))
    choice, risk = np.empty(count, np.int16), np.empty(count)
    flags = np.zeros(count, np.uint8) if notes is None else notes.astype(np.uint8)

    def work(rows: slice) -> None:
        fill(rows, posterior[rows])
        own, numbers = (None if each is None else each[rows] for each in (amounts, ids))
        choice[rows], risk[rows], tied = rule._choose(posterior[rows], flags[rows], own, numbers)
        flags[rows] |= tied.view(np.uint8)
        if (impossible := choice[rows] == UNDECIDED).any():
            flags[rows][impossible] = Note.IMPOSSIBLE
            risk[rows][impossible] = worst_losses(rule, None if own is None else own[impossible])

    each_block(work, count, _block_rows(rule))
    return Decisions(rule, posterior, choice, risk, flags, amounts)


def join_decisions(parts: Sequence[Decisions]) -> Decisions:
    """The rows of several, which share a rule."""
    if len(parts) == 1:
        return parts[0]
    columns = zip(
        *((p.posterior, p.choice, p.risk, p.flags, p.amounts) for p in parts), strict=True
    )
    return Decisions(parts[0].rule, *(np.concatenate(own) for own in columns if own[0] is not None))


def warn_undecided(count: int) -> None:
    if count:
        warn(f"No class can produce {plural(count, 'row')}, so no decision was made there.")
