"""One row's explanation in words: the odds of its class against the strongest other."""

from dataclasses import dataclass

import numpy as np

from bayesrule.base.language import _, clauses, sentences
from bayesrule.base.numerals import percent
from bayesrule.base.types import Array, Label
from bayesrule.decision.notes import note_text
from bayesrule.decision.rule import UNDECIDED, Decisions, action_name
from bayesrule.stats.words import is_word, without_halves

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
        return (_("evidence"), _("value"), _("favours"), f"P({self.leader})")

    def lines(self) -> list[tuple[str, ...]]:
        return [(r.name, r.value, r.effect, percent(_logistic(r.log_odds))) for r in self.reasons]


def _logistic(log_odds: float) -> float:
    return float(np.exp(-np.logaddexp(0, -log_odds)))


def verdict(decisions: Decisions, row: int, likeliest: int) -> str:
    """The decision, and why it is not the likeliest class if it is not."""
    choice, note = decisions.choice[row], note_text(decisions.flags[row])
    if choice == UNDECIDED:
        return _("No class can produce this row, so there is no decision.")
    decision, chance = (
        action_name(decisions.rule, choice),
        percent(decisions.posterior[row, likeliest]),
    )
    odds = _("the chance of {label} is {chance}", label=decisions.classes[likeliest], chance=chance)
    words = _("Decision: {decision}; {odds}.", decision=decision, odds=odds)
    if choice != decisions.rule.suited[likeliest] and not note.startswith("tie"):
        promised = decisions.rule.threshold
        why = (
            _("the promise of recall asks for it")
            if promised
            else _("it has the least expected cost")
        )
        words = _(
            "Decision: {decision}, because {why}, although {odds}.",
            decision=decision,
            why=why,
            odds=odds,
        )
    return sentences([words, note and _("Note: {note}.", note=note)])


def effect(log_factor: float, leader: Label, rival: Label) -> str:
    """Which class a step favours, and by how many times."""
    side, other = (leader, rival) if log_factor > 0 else (rival, leader)
    if abs(log_factor) > 1e200:
        return _("{side}: rules out {other}", side=side, other=other)
    if abs(log_factor) < 0.005:
        return _("neither")
    if abs(log_factor) > np.log(1e6):
        return _("{side}, over a million to 1", side=side)
    times = np.exp(abs(log_factor))
    rounded = f"{times:,.{2 if times < 10 else 0}f}"
    return _("{side}, {times} to 1", side=side, times=rounded)


def strongest_words(words: dict[str, Array], a: int, b: int, names: tuple[Label, Label]) -> str:
    factors = {w: max(s[a], -1e300) - max(s[b], -1e300) for w, s in words.items() if is_word(w)}
    ranked = sorted(factors, key=lambda word: -abs(factors[word]))
    strongest = without_halves(ranked[: 2 * _WORDS_SHOWN])[:_WORDS_SHOWN]
    sides = ([f"“{w}”" for w in strongest if (factors[w] > 0) == side] for side in (True, False))
    return clauses(
        _("{words} for {label}", words=" ".join(own), label=name)
        for own, name in zip(sides, names, strict=True)
        if own
    )
