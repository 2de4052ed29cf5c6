"""The default model's learner: its terms, their weights, and the classifier that they make."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from msgspec import structs

from bayesrule.base.blas import serial_blas
from bayesrule.base.names import spell
from bayesrule.base.threads import in_parallel
from bayesrule.base.types import Array
from bayesrule.decision.bayes import log
from bayesrule.models.auto.clouds import Clouds, plan_clouds
from bayesrule.models.auto.coding import Coding
from bayesrule.models.auto.forest import Forest, plan_forest
from bayesrule.models.auto.ratios import Ratios, plan_ratios
from bayesrule.models.auto.survey import survey
from bayesrule.models.auto.terms import Weighed
from bayesrule.models.auto.weights import Trial, refine, tune
from bayesrule.models.auto.words import Words, plan_counts, plan_text
from bayesrule.models.family import Classifier, Likelihood
from bayesrule.stats.summary import Labelled, Summary
from bayesrule.stats.value import Value, require
from bayesrule.table.batch import Batch

AnyTerms: TypeAlias = Ratios | Clouds | Forest | Words

_TRIAL_ROWS = 10_000
_TRIAL_CELLS = 60_000_000


class Blend(Value, tag="blend", frozen=True):
    """ln p(x | c) = the offset of c + the sum of weight x term.

    unit: the weight of an average row, which the terms count as 1.
    tuned_on: how many rows the weights stand for.
    """

    coding: Coding
    terms: tuple[AnyTerms, ...]
    unit: float
    weights: Array
    offsets: dict[str, float]
    tuned_on: float

    def __post_init__(self) -> None:
        require(self.weights.shape == (self._edges[-1],) and self.unit > 0, "Terms and weights")

    @property
    def _edges(self) -> Array:
        return np.cumsum([0, *(len(terms.families) for terms in self.terms)])

    @property
    def _has_words(self) -> bool:
        return any(isinstance(terms, Words) for terms in self.terms)

    def reads(self) -> Iterator[tuple[tuple[int, ...], bool]]:
        """Each group of columns that is read, and whether as numbers."""
        yield from ((self.coding.numeric, True), (self.coding.nominal, False))
        yield from ((t.columns, not t.tokenizer) for t in self.terms if isinstance(t, Words))

    def rows_to_hold(self, classes: int) -> int:
        cells = classes * (len(self.weights) + 1)
        return min(_TRIAL_ROWS * (1 + self._has_words), _TRIAL_CELLS // cells)

    def _read(self, rows: Labelled) -> list[Any]:
        coded = self.coding.encode(rows.batch)
        return [terms.read(coded) for terms in self.terms]

    def _summary(self, reads: list[Any], rows: Labelled) -> Summary:
        scaled = rows.scaled(1 / self.unit)
        pairs = zip(self.terms, reads, strict=True)
        return rows.summary(terms.summarize(read, scaled) for terms, read in pairs)

    def summarize(self, rows: Labelled) -> Summary:
        with serial_blas():
            return self._summary(self._read(rows), rows)

    def tuned(
        self, rest: Summary | None, held: Labelled, stands_for: Array
    ) -> tuple[Blend, Summary, Array]:
        """This learner with new weights, the summary of all rows, and held-out log-likelihoods.

        Each held row `stands_for` so many rows. Weights that were tuned before move toward those
        that suit the held rows, by the share of all rows that these stand for.
        """
        with serial_blas():
            reads = self._read(held)
            summary, trial, solution = self._solve(rest, held, stands_for, reads)
            if self._has_words:
                doubt = 1 - trial.loss(solution)[1][held.truth, np.arange(len(held.truth))]
                held = replace(held, doubt=doubt)
                summary, trial, solution = self._solve(rest, held, stands_for, reads)
            weights, offsets = np.split(solution, [len(self.weights)])
            named = dict(zip(map(spell, summary.classes), offsets.tolist(), strict=True))
            learned = structs.replace(self, weights=weights, offsets=named, tuned_on=summary.rows)
            return learned, summary, trial.scores(solution).T

    def _solve(
        self, rest: Summary | None, held: Labelled, stands_for: Array, reads: list[Any]
    ) -> tuple[Summary, Trial, Array]:
        summary = self._summary(reads, held)
        summary = summary if rest is None else rest + summary
        rows, edges, weight = held.scaled(1 / self.unit), self._edges, summary.weight / self.unit
        values = np.empty((edges[-1], len(weight), len(rows.truth)), np.float32)

        def leave_out(k: int) -> None:
            out = values[edges[k] : edges[k + 1]]
            self.terms[k].leave_out(summary.parts[k], weight, reads[k], rows, out)

        list(in_parallel(leave_out, list(range(len(self.terms)))))
        importance = rows.weights * stands_for
        shares = np.bincount(rows.truth, importance, len(weight))
        # The only row of a class says nothing about the weights: without it there is no class.
        importance = importance / importance.mean() * (weight[rows.truth] > rows.weights * 1.000001)
        trial = Trial(values, rows.truth, importance, log(shares / shares.sum()))
        if not self.tuned_on:
            families = [100 * k + f for k, terms in enumerate(self.terms) for f in terms.families]
            return summary, trial, tune(trial, np.array(families))
        before = np.append(self.weights, self._offsets(summary))
        return (
            summary,
            trial,
            before + (refine(trial, before) - before) * (1 - self.tuned_on / summary.rows),
        )

    def _offsets(self, summary: Summary) -> Array:
        return np.array([self.offsets.get(spell(label), 0.0) for label in summary.classes])

    def estimate(self, summary: Summary) -> Classifier:
        weights = np.split(self.weights, self._edges[1:])[:-1]
        with serial_blas():
            parts = [
                terms.weigh(statistic, summary.weight / self.unit, own, self.coding)
                for terms, statistic, own in zip(self.terms, summary.parts, weights, strict=True)
                if own.any()
            ]
        return Classifier([_Sum(self.coding, parts)], self._offsets(summary))


class _Sum(Likelihood):
    def __init__(self, coding: Coding, parts: list[Weighed]) -> None:
        self.coding, self.parts = coding, parts

    def add(self, batch: Batch, total: Array) -> None:
        rows = self.coding.encode(batch)
        with serial_blas():
            for part in self.parts:
                part.add(rows, total)

    def share(self, batch: Batch, evidence: Array) -> None:
        rows = self.coding.encode(batch)
        for part in self.parts:
            part.share(rows, evidence)

    def flag(self, batch: Batch, flags: Array) -> None:
        self.coding.flag(self.coding.encode(batch), flags)

    def words(self, row: Batch) -> dict[int, dict[str, Array]]:
        rows = self.coding.encode(row)
        return {column: words for part in self.parts for column, words in part.words(rows).items()}


def plan_blend(kinds: Mapping[str, tuple[int, ...]], sample: Labelled) -> Blend:
    """The terms that suit a sample, with no weights yet. Every kind of number is treated alike."""
    others = ("categorical", "text", "counts")
    numeric = tuple(sorted(j for kind in kinds if kind not in others for j in kinds[kind]))
    unit = float(sample.weights.mean())
    found = survey(sample.scaled(1 / unit), numeric, kinds.get("categorical", ()))
    plans = (plan_ratios, plan_clouds, plan_forest) if len(found.ranked) else ()
    terms: list[AnyTerms] = [made for plan in plans if (made := plan(found))]
    terms += [plan_text(sample, column) for column in kinds.get("text", ())]
    if "counts" in kinds:
        terms.append(plan_counts(sample, kinds["counts"]))
    weights = np.zeros(sum(len(some.families) for some in terms))
    return Blend(found.coding, tuple(terms), unit, weights, {}, 0)
