"""A rule, which turns likelihoods into posteriors and decisions, and what it returns."""

from __future__ import annotations

import enum
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from bayesrule.base.errors import plural, warn
from bayesrule.base.forking import require_polars
from bayesrule.base.language import _, clauses
from bayesrule.base.names import label_text
from bayesrule.base.public import public
from bayesrule.base.threads import each_block
from bayesrule.base.types import Array, Label
from bayesrule.decision.bayes import by_class, least, log, log_total, normalise

if TYPE_CHECKING:
    import polars as pl

REVIEW = "review"
UNDECIDED = -1
BLOCK_CELLS = 2**16


class Note(enum.IntFlag):
    """What a reader should know about one row."""

    TIE = 1
    UNSEEN = 2
    FAR = 4
    IMPOSSIBLE = 8
    GAP = 16


_WORDS = (
    _("tie"),
    _("unseen value"),
    _("far from the training data"),
    _("impossible"),
    _("new gap"),
)


def note_text(flags: int) -> str:
    return clauses(word for bit, word in enumerate(_WORDS) if flags >> bit & 1)


_NOTES = [str(note_text(flags)) for flags in range(32)]


def action_name(rule: Rule, action: int) -> Label:
    """A class's own label, or our word for review, which a page translates."""
    return rule.classes[action] if action < len(rule.classes) else _("review")


def log_odds(log_joint: Array, of: int) -> Array:
    """ln P(c | x) / P(not c | x) for the class `of`; -inf where that class is impossible."""
    own = log_joint[:, of]
    rest = log_total(np.delete(log_joint, of, axis=1))
    odds: Array = own - np.where(own == -np.inf, 0, rest)
    return odds


@dataclass(frozen=True)
class Threshold:
    """Decide the class `caught` exactly when its posterior log odds reach `log_odds`.

    A row with a new gap is also caught from `log_odds_with_gaps`.
    """

    caught: int
    log_odds: float
    log_odds_with_gaps: float = np.inf


@dataclass(frozen=True, eq=False)
class Rule:
    """Take the action of least expected loss, under a prior.

    Attributes
    ----------
    classes : tuple of labels
    prior : array of shape (classes,)
    loss : array of shape (classes, actions)
        The cost of each action for each truth.
    threshold : Threshold or None
        The Neyman-Pearson threshold, if a recall was asked for.
    remarks : tuple of str
        What was found in making the rule, such as an estimated prior.
    prior_interval : array of shape (classes, 2) or None
        The 95% interval of each share, if the prior was estimated.
    """

    classes: tuple[Label, ...]
    prior: Array
    loss: Array
    threshold: Threshold | None = None
    remarks: tuple[str, ...] = ()
    prior_interval: Array | None = None

    @property
    def actions(self) -> tuple[Label, ...]:
        """The classes, then "review" if it has a cost."""
        return (*self.classes, REVIEW)[: self.loss.shape[1]]

    @public()
    def decide(self, log_likelihood: Array, notes: Array | None = None) -> Decisions:
        """Apply the rule to more rows.

        Parameters
        ----------
        log_likelihood : array of shape (rows, classes)
            ln p(x | class).
        notes : array of shape (rows,), default None
            `Note` bits to carry into the result.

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
        return decide_blocks(
            self, len(log_likelihood), lambda rows, out: np.copyto(out, log_likelihood[rows]), notes
        )

    def _choose(self, scores: Array, notes: Array) -> tuple[Array, Array, Array]:
        """Turn log-likelihoods into posteriors in place; return choices, risks and ties."""
        scores += log(self.prior)
        if self.threshold:
            caught = self.threshold.caught
            odds, lacking = log_odds(scores, caught), notes & Note.GAP > 0
            reached = odds >= self.threshold.log_odds
            reached[lacking] |= odds[lacking] >= self.threshold.log_odds_with_gaps
            others = normalise(np.where(np.arange(len(self.classes)) == caught, -np.inf, scores))
        risks = (self.loss.T @ normalise(scores).T).T
        if self.threshold:
            allowed = others @ self.loss
            allowed[:, caught] = np.where(reached, -1, np.inf)
            choice, _, tied = least(allowed)
            risk = risks[np.arange(len(risks)), choice]
        else:
            choice, risk, tied = least(risks)
        choice[scores.max(axis=1) == 0] = UNDECIDED
        return choice, risk, tied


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

    @property
    def classes(self) -> tuple[Label, ...]:
        """The labels, in the order of the columns of `posterior`."""
        return self.rule.classes

    @cached_property
    def decision(self) -> Array:
        """Each row's class, 'review', or None if no class can produce the row."""
        return np.array([*self.rule.actions, None], dtype=object).take(self.choice)

    @property
    def note(self) -> Array:
        """What to know about each row, such as "tie" or "unseen value", or else ""."""
        return np.array(_NOTES, dtype=object).take(self.flags)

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
            risk=pl.Series(self.risk), note=pl.Series([None, *_NOTES[1:]]).gather(self.flags)
        )

    def __repr__(self) -> str:
        return repr(self.to_frame())

    def _repr_html_(self) -> str:
        return self.to_frame()._repr_html_()


def decide_blocks(
    rule: Rule, count: int, fill: Callable[[slice, Array], object], notes: Array | None = None
) -> Decisions:
    """Decide `count` rows, whose log-likelihoods `fill(rows, out)` writes block by block."""
    posterior = by_class(count, len(rule.classes))
    choice, risk = np.empty(count, np.int16), np.empty(count)
    flags = np.zeros(count, np.uint8) if notes is None else notes.astype(np.uint8)

    def work(rows: slice) -> None:
        fill(rows, posterior[rows])
        choice[rows], risk[rows], tied = rule._choose(posterior[rows], flags[rows])
        flags[rows] |= tied.view(np.uint8)
        if (impossible := choice[rows] == UNDECIDED).any():
            flags[rows][impossible], risk[rows][impossible] = Note.IMPOSSIBLE, rule.loss.max()

    each_block(work, count, max(BLOCK_CELLS // len(rule.classes), 256))
    return Decisions(rule, posterior, choice, risk, flags)


def join_decisions(parts: Sequence[Decisions]) -> Decisions:
    """The rows of several, which share a rule."""
    if len(parts) == 1:
        return parts[0]
    columns = zip(*((p.posterior, p.choice, p.risk, p.flags) for p in parts), strict=True)
    return Decisions(parts[0].rule, *map(np.concatenate, columns))


def warn_undecided(count: int) -> None:
    if count:
        warn(f"No class can produce {plural(count, 'row')}, so no decision was made there.")
