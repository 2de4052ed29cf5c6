"""A stage: the terms that were planned from one sample, over their own coding of the columns.

A first fit has one stage. An update that brings many rows adds another, planned from them.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from msgspec import structs

from bayesrule.base.blas import serial_blas
from bayesrule.base.types import Array
from bayesrule.base.value import Value
from bayesrule.data.batch import Batch
from bayesrule.models.ensemble.clouds import Clouds, plan_clouds
from bayesrule.models.ensemble.coding import Coding
from bayesrule.models.ensemble.forest import Forest, plan_forest
from bayesrule.models.ensemble.ratios import Ratios, plan_ratios
from bayesrule.models.ensemble.survey import extended, survey
from bayesrule.models.ensemble.terms import Weighed
from bayesrule.models.ensemble.words import Words, plan_counts, plan_text
from bayesrule.models.family import Likelihood
from bayesrule.stats.summary import Labelled, Statistic
from bayesrule.stats.sums import Sums

AnyTerms: TypeAlias = Ratios | Clouds | Forest | Words


class Stage(Value, frozen=True):
    """Its statistics are one for each of `terms`, then the weight of each class so far."""

    coding: Coding
    terms: tuple[AnyTerms, ...]

    def __post_init__(self) -> None:
        for terms in self.terms:
            terms.check(self.coding)

    def reads(self) -> Iterator[tuple[tuple[int, ...], bool]]:
        yield from ((self.coding.numeric, True), (self.coding.nominal, False))
        yield from ((t.columns, not t.tokenizer) for t in self.terms if isinstance(t, Words))

    def read(self, batch: Batch) -> list[Any]:
        coded = self.coding.encode(batch)
        return [terms.read(coded) for terms in self.terms]

    def summarize(self, reads: Sequence[Any], rows: Labelled) -> Iterator[Statistic]:
        yield from (terms.summarize(r, rows) for terms, r in zip(self.terms, reads, strict=True))
        yield Sums(rows.summary(()).weight[None])

    def with_new_levels(
        self, parts: Sequence[Any], sample: Labelled
    ) -> tuple[Stage, Sequence[Statistic]]:
        """This stage and its statistics, with room for the levels that `sample` brings."""
        coding = extended(self.coding, sample)
        if not (self.terms and isinstance(first := self.terms[0], Ratios)):
            return self, parts
        ratios, counts = first.widened(coding, parts[0])
        return structs.replace(self, coding=coding, terms=(ratios, *self.terms[1:])), [
            counts,
            *parts[1:],
        ]


class Sum(Likelihood):
    """A stage's weighed terms."""

    def __init__(self, coding: Coding, parts: list[Weighed], oldest: bool) -> None:
        self.coding, self.parts, self.oldest = coding, parts, oldest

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
        if self.oldest:  # A later stage has not seen the first rows.
            self.coding.flag(self.coding.encode(batch), flags)

    def words(self, row: Batch) -> dict[int, dict[str, Array]]:
        rows = self.coding.encode(row)
        return {column: words for part in self.parts for column, words in part.words(rows).items()}


def numeric_columns(kinds: Mapping[str, tuple[int, ...]]) -> tuple[int, ...]:
    """The default model treats every kind of number alike."""
    numeric = kinds.keys() - {"categorical", "text", "counts"}
    return tuple(sorted(column for kind in numeric for column in kinds[kind]))


def plan_stage(
    kinds: Mapping[str, tuple[int, ...]], sample: Labelled, rows: int, m: float | None
) -> Stage:
    found = survey(
        sample, numeric_columns(kinds), kinds.get("categorical", ()), rows > len(sample.truth)
    )
    terms: list[AnyTerms] = []
    if len(found.ranked):
        terms += filter(None, [plan_ratios(found, m), plan_clouds(found), plan_forest(found, rows)])
    terms += [plan_text(sample, column) for column in kinds.get("text", ())]
    if "counts" in kinds:
        terms.append(plan_counts(sample, kinds["counts"]))
    return Stage(found.coding, tuple(terms))
