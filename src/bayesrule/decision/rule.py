"""A rule, which turns likelihoods into posteriors and decisions, and what it returns."""

from __future__ import annotations

import enum
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from bayesrule.base.errors import plural, warn
from bayesrule.base.names import label_text
from bayesrule.base.threads import each_block
from bayesrule.base.types import Array, Label
from bayesrule.decision.bayes import by_class, least, log, log_total, normalise
from bayesrule.decision.costs import REVIEW

if TYPE_CHECKING:
    import polars as pl

UNDECIDED = -1
BLOCK_CELLS = 2**16


class Note(enum.IntFlag):
    """What a reader should know about one row."""

    TIE = 1
    UNSEEN = 2
    FAR = 4
    IMPOSSIBLE = 8


_WORDS = ("tie", "unseen value", "far from the training data", "impossible")
_NOTES = ["; ".join(w for bit, w in enumerate(_WORDS) if flags >> bit & 1) for flags in range(16)]


def log_odds(log_joint: Array, of: int) -> Array:
    """ln P(c | x) / P(not c | x) for the class `of`; -inf where that class is impossible."""
    own = log_joint[:, of]
    rest = log_total(np.delete(log_joint, of, axis=1))
    odds: Array = own - np.where(own == -np.inf, 0, rest)
    return odds


@dataclass(frozen=True)
class Threshold:
    """Decide the class `caught` exactly when its posterior log odds reach `log_odds`."""

    caught: int
    log_odds: float


@dataclass(frozen=True, eq=False)
class Rule:
    """Take the action of least expected loss, under a prior.

    `loss` is classes x actions. The actions are the classes, then review if there is a column
    for it. `remarks` say in words what a solver found, such as an estimated prior.
    """

    classes: tuple[Label, ...]
    prior: Array
    loss: Array
    threshold: Threshold | None = None
    remarks: tuple[str, ...] = field(default=())

    @property
    def actions(self) -> tuple[Label, ...]:
        return (*self.classes, REVIEW)[: self.loss.shape[1]]

    def decide(self, log_likelihood: Array, notes: Array | None = None) -> Decisions:
        """Decide rows x classes of ln p(x | c). `notes` holds any `Note` flags of each row."""
        return self.decide_blocks(
            len(log_likelihood), lambda rows, out: np.copyto(out, log_likelihood[rows]), notes
        )

    def decide_blocks(
        self, count: int, fill: Callable[[slice, Array], object], notes: Array | None = None
    ) -> Decisions:
        """Decide `count` rows, whose log-likelihoods `fill(rows, out)` writes block by block."""
        decisions = Decisions(
            self,
            by_class(count, len(self.classes)),
            np.empty(count, np.int16),
            np.empty(count),
            np.zeros(count, np.uint8) if notes is None else notes.astype(np.uint8),
        )

        def work(rows: slice) -> None:
            fill(rows, decisions.posterior[rows])
            choice, decisions.risk[rows], tied = self._choose(decisions.posterior[rows])
            decisions.choice[rows] = choice
            decisions.flags[rows] |= tied.view(np.uint8)
            if (impossible := choice == UNDECIDED).any():
                decisions.flags[rows][impossible] = Note.IMPOSSIBLE
                decisions.risk[rows][impossible] = self.loss.max()

        each_block(work, count, max(BLOCK_CELLS // len(self.classes), 256))
        return decisions

    def _choose(self, scores: Array) -> tuple[Array, Array, Array]:
        """Turn log-likelihoods into posteriors in place; return choices, risks and ties."""
        scores += log(self.prior)
        if self.threshold:
            caught = self.threshold.caught
            reached = log_odds(scores, caught) >= self.threshold.log_odds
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

    posterior: rows x classes; all zero for a row that no class can produce.
    choice: the position of each decision in `rule.actions`, or -1.
    risk: the expected cost of each decision; without costs, its chance of error.
    flags: the `Note` bits of each row.
    """

    rule: Rule
    posterior: Array
    choice: Array
    risk: Array
    flags: Array

    @classmethod
    def joined(cls, parts: Sequence[Decisions]) -> Decisions:
        """The rows of several, which share a rule."""
        if len(parts) == 1:
            return parts[0]
        columns = zip(*((p.posterior, p.choice, p.risk, p.flags) for p in parts), strict=True)
        return cls(parts[0].rule, *map(np.concatenate, columns))

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.rule.classes

    @cached_property
    def decision(self) -> Array:
        """Each row's class, 'review', or None if no class can produce the row."""
        return np.array([*self.rule.actions, None], dtype=object).take(self.choice)

    @property
    def note(self) -> Array:
        return np.array(_NOTES, dtype=object).take(self.flags)

    @property
    def undecided(self) -> int:
        return int(np.count_nonzero(self.choice == UNDECIDED))

    def __len__(self) -> int:
        return len(self.choice)

    def to_frame(self, details: bool = True) -> pl.DataFrame:
        """A Polars frame: `p_<class>` for each class, `decision`, then `risk` and `note`."""
        import polars as pl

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


def warn_undecided(count: int) -> None:
    if count:
        warn(f"No class can produce {plural(count, 'row')}, so no decision was made there.")
