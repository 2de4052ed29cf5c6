"""A stage: the base learners that were planned from one sample, with their discretizer.

A first fit has one stage. An update that brings many rows adds another, planned from them.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, TypeVar

from msgspec.structs import replace

from bayesrule.base.types import Array
from bayesrule.base.value import Value
from bayesrule.data.batch import Batch
from bayesrule.data.schema import Schema
from bayesrule.models.ensemble.bag_of_words import BagOfWords, plan_counts, plan_text
from bayesrule.models.ensemble.base_learner import BaseLearner, FittedBaseLearner
from bayesrule.models.ensemble.count_tables import plan_count_tables
from bayesrule.models.ensemble.discretizer import Discretizer
from bayesrule.models.ensemble.forest import plan_forest
from bayesrule.models.ensemble.screening import screen, with_new_levels
from bayesrule.models.ensemble.student_t import plan_student_t
from bayesrule.stats.summary import Labelled, Statistic, Summary
from bayesrule.stats.sums import Sums

Wanted = TypeVar("Wanted", bound=BaseLearner)


class Stage(Value, frozen=True):
    """Each base learner's name, such as 'forest 0', ends in the stage's `number`.

    The summary has a statistic under each name, and one for the class weights that the stage saw.
    """

    number: int
    discretizer: Discretizer
    learners: dict[str, BaseLearner]

    def __post_init__(self) -> None:
        for learner in self.learners.values():
            learner.check(self.discretizer)

    def class_weight(self, summary: Summary) -> Array:
        class_weight: Array = summary.statistics[f"classes {self.number}"].total[0]
        return class_weight

    def columns_read(self) -> Iterator[tuple[tuple[int, ...], bool]]:
        yield from ((self.discretizer.numeric, True), (self.discretizer.nominal, False))
        yield from ((bag.columns, not bag.tokenizer) for bag in self.find(BagOfWords).values())

    def features(self, batch: Batch) -> dict[str, Any]:
        encoded = self.discretizer.encode(batch)
        return {name: learner.features(encoded) for name, learner in self.learners.items()}

    def summarize(self, features: dict[str, Any], rows: Labelled) -> dict[str, Statistic]:
        own = {name: each.summarize(features[name], rows) for name, each in self.learners.items()}
        return own | {f"classes {self.number}": Sums(rows.summary({}).class_weight[None])}

    def widen(self, summary: Summary, sample: Labelled) -> tuple[Stage, dict[str, Statistic]]:
        """This stage and its statistics, with room for the levels that `sample` brings."""
        discretizer, learners = with_new_levels(self.discretizer, sample), {}
        statistics: dict[str, Statistic] = {}
        for name, learner in self.learners.items():
            learners[name], statistics[name] = learner.widen(summary.statistics[name], discretizer)
        statistics[f"classes {self.number}"] = Sums(self.class_weight(summary)[None])
        return replace(self, discretizer=discretizer, learners=learners), statistics

    def estimate(
        self, summary: Summary, coefficients: dict[str, Array], balance: Array
    ) -> Iterator[FittedBaseLearner]:
        """The base learners with any coefficient. `balance` brings the classes to the prior."""
        for name, learner in self.learners.items():
            if coefficients[name].any():
                statistic, factors = learner.balance(summary.statistics[name], balance)
                class_weight = self.class_weight(summary) * factors
                yield learner.estimate(
                    statistic, class_weight, coefficients[name], self.discretizer
                )

    def held_out_terms(
        self, name: str, summary: Summary, balance: Array, features: Any, rows: Labelled, out: Array
    ) -> None:
        """Those of one base learner. They are left at 0 if the stage has seen no other rows."""
        if (class_weight := self.class_weight(summary)).any():
            learner = self.learners[name]
            statistic, factors = learner.balance(summary.statistics[name], balance)
            rows = rows.scaled(factors[rows.truth])
            learner.held_out_terms(statistic, class_weight * factors, features, rows, out)

    def find(self, kind: type[Wanted]) -> dict[str, Wanted]:
        """The base learners of one class, by name."""
        return {name: own for name, own in self.learners.items() if isinstance(own, kind)}


def plan_stage(number: int, schema: Schema, sample: Labelled, rows: int, m: float | None) -> Stage:
    """The base learners that suit a sample of `rows` rows. Every kind of number is binned."""
    kinds = schema.by_kind
    numeric = (kinds[kind] for kind in kinds.keys() - {"categorical", "text", "counts"})
    columns = tuple(sorted(column for own in numeric for column in own))
    screening = screen(sample, columns, kinds.get("categorical", ()), rows > len(sample))
    learners: dict[str, BaseLearner | None] = {}
    if len(screening.ranked):
        learners["tables"] = plan_count_tables(screening, m)
        learners["student-t"] = plan_student_t(screening)
        learners["forest"] = plan_forest(screening, rows)
    learners |= {f"text-{column}": plan_text(sample, column) for column in kinds.get("text", ())}
    if "counts" in kinds:
        learners["counts"] = plan_counts(sample, kinds["counts"])
    named = {f"{name} {number}": learner for name, learner in learners.items() if learner}
    return Stage(number, screening.discretizer, named)
