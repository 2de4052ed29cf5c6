"""One row's explanation in words: the odds of its class against the strongest other."""

from dataclasses import dataclass

import numpy as np

from bayesrule.base.numerals import percent
from bayesrule.base.types import Array, Label
from bayesrule.decision.rule import UNDECIDED, Decisions

_WORDS_SHOWN = 6


@dataclass(frozen=True)
class Reason:
    """One step. `log_factor` is what it adds to the log odds, and `log_odds` the total after it."""

    name: str
    value: str
    log_factor: float
    log_odds: float
    effect: str


@dataclass(frozen=True)
class Story:
    """One row's reasons, as the odds of the class `leader` against the class `rival`."""

    leader: Label
    rival: Label
    verdict: str
    reasons: list[Reason]

    @property
    def header(self) -> tuple[str, ...]:
        """The last column is the chance so far, between these two classes."""
        return ("evidence", "value", "favours", f"P({self.leader})")

    def lines(self) -> list[tuple[str, ...]]:
        return [(r.name, r.value, r.effect, percent(_logistic(r.log_odds))) for r in self.reasons]


def _logistic(log_odds: float) -> float:
    return float(np.exp(-np.logaddexp(0, -log_odds)))


def verdict(decisions: Decisions, row: int, likeliest: int) -> str:
    """The decision, and why it is not the likeliest class if it is not."""
    choice, decision, note = decisions.choice[row], decisions.decision[row], decisions.note[row]
    if choice == UNDECIDED:
        return "No class can produce this row, so there is no decision."
    chance = percent(decisions.posterior[row, likeliest])
    odds = f"the chance of {decisions.classes[likeliest]} is {chance}"
    words = f"Decision: {decision}; {odds}."
    if choice != likeliest and not note.startswith("tie"):
        promised = decisions.rule.threshold
        why = "the promise of recall asks for it" if promised else "it has the least expected cost"
        words = f"Decision: {decision}, because {why}, although {odds}."
    return f"{words} Note: {note}." if note else words


def effect(log_factor: float, leader: Label, rival: Label) -> str:
    """Which class a step favours, and by how many times."""
    side, other = (leader, rival) if log_factor > 0 else (rival, leader)
    if abs(log_factor) > 1e200:
        return f"{side}: rules out {other}"
    if abs(log_factor) < 0.005:
        return "neither"
    if abs(log_factor) > np.log(1e6):
        return f"{side}, over a million to 1"
    times = np.exp(abs(log_factor))
    return f"{side}, {times:,.{2 if times < 10 else 0}f} to 1"


def strongest_words(words: dict[str, Array], a: int, b: int, names: tuple[Label, Label]) -> str:
    factors = {w: max(s[a], -1e300) - max(s[b], -1e300) for w, s in words.items()}
    strongest = sorted(factors, key=lambda word: -abs(factors[word]))[:_WORDS_SHOWN]
    sides = ([f"“{w}”" for w in strongest if (factors[w] > 0) == side] for side in (True, False))
    return "; ".join(f"{' '.join(s)} for {name}" for s, name in zip(sides, names, strict=True) if s)
