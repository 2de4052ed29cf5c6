"""The reason for a decision: from the prior, through each column's evidence, to the posterior."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesrule.base import limits
from bayesrule.base.errors import InputError, plural
from bayesrule.base.html import html_table
from bayesrule.base.names import label_text
from bayesrule.base.numerals import percent
from bayesrule.base.threads import blocks
from bayesrule.base.types import Array, Label
from bayesrule.data.batch import Batch, joined
from bayesrule.data.source import Source
from bayesrule.decision.bayes import log
from bayesrule.decision.rule import UNDECIDED, Decisions, Rule
from bayesrule.models.family import Step
from bayesrule.stats.words import readable
from bayesrule.training.scoring import Scorer

if TYPE_CHECKING:
    import polars as pl

_WORDS_SHOWN = 6


def chance(log_odds: float) -> float:
    return float(np.exp(-np.logaddexp(0, -log_odds)))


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
        return [(r.name, r.value, r.effect, percent(chance(r.log_odds))) for r in self.reasons]


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """ln prior + baseline + evidence summed over columns = ln posterior, up to a row's constant.

    evidence: rows x columns x classes, in nats. baseline: by class, what no column owns.
    """

    scorer: Scorer
    batch: Batch
    decisions: Decisions
    evidence: Array

    @classmethod
    def of(cls, scorer: Scorer, batch: Batch, rule: Rule) -> Explanation:
        width = len(scorer.schema.used)
        cells = width * len(rule.classes)
        remedy = "Explain fewer rows at once."
        limits.require_within(len(batch) * cells, limits.TABLE_CELLS, "numbers to explain", remedy)
        decisions = scorer.decide(batch, rule, True)
        evidence = np.empty((len(batch), width, len(rule.classes)))
        for rows in blocks(len(batch), 2**20 // cells):
            evidence[rows] = scorer.classifier.evidence(batch.take(rows), width)
        return cls(scorer, batch, decisions, evidence)

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.decisions.classes

    @property
    def columns(self) -> tuple[str, ...]:
        return self.scorer.schema.used_names

    @property
    def prior(self) -> Array:
        return self.decisions.rule.prior

    @property
    def baseline(self) -> Array:
        return self.scorer.classifier.baseline

    @property
    def posterior(self) -> Array:
        return self.decisions.posterior

    def __len__(self) -> int:
        return len(self.batch)

    @cached_property
    def centred(self) -> Array:
        """The evidence for each class beyond that for the average class, within +-30."""
        bounded = np.maximum(self.evidence, -1e300)
        bounded = np.maximum(bounded - bounded.max(axis=2, keepdims=True), -60)
        centred: Array = bounded - bounded.mean(axis=2, keepdims=True)
        return centred

    def importance(self) -> dict[str, float]:
        """Each column's share of how much the evidence varies over the rows, largest first."""
        sizes = np.abs(self.centred - self.centred.mean(axis=0) * (len(self) > 1)).sum(axis=(0, 2))
        shares = sizes / (sizes.sum() or 1)
        return {self.columns[j]: float(shares[j]) for j in np.argsort(-shares, kind="stable")}

    def steps(self, row: int = 0) -> list[Step]:
        """The textbook arithmetic for one row, where the model has any."""
        one = self._one(row)
        found = [step for part in self.scorer.classifier.parts for step in part.steps(one)]
        return sorted(found, key=lambda step: -1 if step.column is None else step.column)

    def words(self, row: int = 0) -> dict[int, dict[str, Array]]:
        """For each text column, the evidence by class of each word and pair in one row."""
        found = (part.words(self._one(row)) for part in self.scorer.classifier.parts)
        return {
            j: {readable(w): s for w, s in own.items()} for each in found for j, own in each.items()
        }

    def _one(self, row: int) -> Batch:
        if not 0 <= row < len(self):
            raise InputError(
                f"There are {plural(len(self), 'row')} to explain, counted from 0: no {row}."
            )
        return self.batch.take(slice(row, row + 1))

    def value(self, row: int, column: int) -> str:
        value = self.batch.value(row, column)
        return (
            "missing"
            if value is None
            else f"{value:.10g}"
            if isinstance(value, float)
            else label_text(value)
        )

    def story(self, row: int = 0, most: int = 12) -> Story:
        """The `most` strongest columns of one row, then the others together."""
        words, choice = self.words(row), self.decisions.choice[row]
        evidence = np.maximum(self.evidence[row], -1e300)
        ranked = np.argsort(
            -(evidence.sum(axis=0) + self.baseline + log(self.prior)), kind="stable"
        )
        a = choice if 0 <= choice < len(ranked) else ranked[0]
        b = ranked[ranked != a][0]
        names = self.classes[a], self.classes[b]
        factors = evidence[:, a] - evidence[:, b]
        order = np.argsort(-np.abs(factors), kind="stable").tolist()
        start = np.maximum(log(self.prior), -1e300)
        items = [
            (
                "prior",
                f"{percent(self.prior[a])} to {percent(self.prior[b])}",
                start[a] - start[b],
            )
        ]
        for j in order[:most]:
            value = _strongest(words[j], a, b, names) if words.get(j) else self.value(row, j)
            items.append((self.columns[j], value, factors[j]))
        if others := order[most:]:
            items.append((plural(len(others), "other column"), "", factors[others].sum()))
        if self.baseline.any():
            items.append(("calibration", "", self.baseline[a] - self.baseline[b]))
        totals = np.cumsum([factor for *_, factor in items])
        reasons = [
            Reason(name, value, float(factor), float(total), _effect(factor, *names))
            for (name, value, factor), total in zip(items, totals, strict=True)
        ]
        between = f" The steps weigh {names[0]} against {names[1]} alone." * (len(ranked) > 2)
        return Story(*names, self._verdict(row, ranked[0]) + between, reasons)

    def _verdict(self, row: int, likeliest: int) -> str:
        choice, note = self.decisions.choice[row], self.decisions.note[row]
        if choice == UNDECIDED:
            return "No class can produce this row, so there is no decision."
        odds = (
            f"the chance of {self.classes[likeliest]} is {percent(self.posterior[row, likeliest])}"
        )
        verdict = f"Decision: {self.decisions.decision[row]}; {odds}."
        if choice != likeliest and not note.startswith("tie"):
            rule = self.decisions.rule
            why = (
                "the promise of recall asks for it"
                if rule.threshold
                else "it has the least expected cost"
            )
            verdict = f"Decision: {self.decisions.decision[row]}, because {why}, although {odds}."
        return f"{verdict} Note: {note}." if note else verdict

    def to_frame(self) -> pl.DataFrame:
        """Each row's terms of the log joint by class: the prior, the baseline, each column."""
        import polars as pl

        fixed = np.broadcast_to([log(self.prior), self.baseline], (len(self), 2, len(self.classes)))
        terms = np.concatenate([fixed, self.evidence], axis=1)
        return pl.DataFrame(
            {
                "row": np.arange(len(self)).repeat(terms.shape[1]),
                "term": ["(prior)", "(baseline)", *self.columns] * len(self),
                **{
                    f"log_{label_text(c)}": terms[:, :, k].ravel()
                    for k, c in enumerate(self.classes)
                },
            }
        )

    def to_dict(self, row: int = 0) -> dict[str, Any]:
        """One row's story as plain values, as `explain --json` prints it."""
        story = self.story(row, most=len(self.columns))
        return {
            "decision": self.decisions.decision[row],
            "posterior": dict(
                zip(map(label_text, self.classes), self.posterior[row].tolist(), strict=True)
            ),
            **asdict(story),
        }

    def _shown(self) -> list[Story]:
        return [self.story(row) for row in range(min(len(self), 3))]

    def __repr__(self) -> str:
        lines = []
        for row, story in enumerate(self._shown()):
            lines.append(f"Row {row}. {story.verdict}")
            for name, value, effect, so_far in story.lines():
                lines.append(
                    f"  {name}{value and ': '}{value}; favours {effect}; {story.leader} {so_far}"
                )
        more = len(self) - 3
        return "\n".join(
            lines + [f"... and {plural(more, 'more row')}: see story(row)."] * (more > 0)
        )

    def _repr_html_(self) -> str:
        return "".join(html_table(s.header, s.lines(), s.verdict) for s in self._shown())


def _effect(log_factor: float, leader: Label, rival: Label) -> str:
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


def _strongest(words: dict[str, Array], a: int, b: int, names: tuple[Label, Label]) -> str:
    pulls = {w: max(s[a], -1e300) - max(s[b], -1e300) for w, s in words.items()}
    strongest = sorted(pulls, key=lambda word: -abs(pulls[word]))[:_WORDS_SHOWN]
    sides = ([f"“{w}”" for w in strongest if (pulls[w] > 0) == side] for side in (True, False))
    return "; ".join(f"{' '.join(s)} for {name}" for s, name in zip(sides, names, strict=True) if s)


def explain(scorer: Scorer, source: Source, rule: Rule) -> Explanation:
    return Explanation.of(
        scorer, joined([batch for _, batch in scorer.each(source, lambda b: b)]), rule
    )
