"""The textbook models: families of likelihoods that multiply, as in naive Bayes."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial, reduce
from operator import add

import numpy as np

from bayesrule.base import sizes
from bayesrule.base.chance import INNER_FOLDS
from bayesrule.base.types import Array
from bayesrule.base.value import Value
from bayesrule.data.schema import Schema
from bayesrule.models.families.counts import Bernoulli, Multinomial, Poisson, Text
from bayesrule.models.families.discrete import Binned, Categorical
from bayesrule.models.families.discriminant import Discriminant
from bayesrule.models.families.gaussian import Normal
from bayesrule.models.families.kernel_density import KernelDensity
from bayesrule.models.families.neighbors import Neighbors
from bayesrule.models.families.pairs import OneDependence, choose_paired
from bayesrule.models.family import Classifier, Constants, Family
from bayesrule.models.learner import (
    INNER_FOLD_COUNT,
    UPDATE_INSTEAD,
    CannotMerge,
    Finalized,
    Learner,
    PassResult,
    Sample,
)
from bayesrule.models.settings import NEIGHBORS, Settings
from bayesrule.stats.folds import Folds
from bayesrule.stats.summary import Labelled, Summary, positions
from bayesrule.stats.words import Tokenizer


class Product(Value, frozen=True):
    """A `Learner`. Each family's statistic has the family's name in the summary."""

    families: dict[str, Family]
    constants: Constants = Constants()

    def summarize(self, rows: Labelled) -> Summary:
        return rows.summary({name: own.summarize(rows) for name, own in self.families.items()})

    def estimate(self, summary: Summary) -> Classifier:
        parts = [
            family.estimate(summary.statistics[name], summary.class_weight, self.constants)
            for name, family in self.families.items()
        ]
        return Classifier(parts, summary.shares)

    def rows_to_hold(self, classes: int) -> int:
        return min(sizes.HELD_ROWS, 5_000_000 // classes)

    def finalize(self, result: PassResult) -> Finalized:
        summary = reduce(add, [*result.rest.values(), self.summarize(result.held)])
        return Finalized(self, summary, result.held, partial(self._cross_validate, result))

    def _cross_validate(self, result: PassResult) -> Array:
        """The log-likelihoods of each fold of the held rows, learned from all the other rows."""
        held, folds = result.held, result.folds
        if folds is None:
            dealt = Folds.stratified(held.truth, held.batch.ids, INNER_FOLD_COUNT, INNER_FOLDS)
            folds = dealt.assign(held.batch.ids)
        members = {fold: np.flatnonzero(folds == fold) for fold in np.unique(folds).tolist()}
        summaries = {k: self.summarize(Labelled.of(held.batch.take(r))) for k, r in members.items()}
        scores = np.full((len(held), len(held.labels)), -np.inf)
        for fold, rows in members.items():
            others = result.without(fold, summaries)
            if others and (learned := others.without_empty()).classes:
                logs = self.estimate(learned).log_likelihood(held.batch.take(rows))
                scores[rows[:, None], positions(learned.classes, held.labels)] = logs
        return scores

    def extend(self, summary: Summary, schema: Schema, sample: Sample) -> tuple[Learner, Summary]:
        """New levels and classes need no room: summaries add by label."""
        return self, summary

    def align(self, other: Learner, summary: Summary, places: Array) -> Summary:
        assert isinstance(other, Product)
        statistics = {}
        for name, family in other.families.items():
            moved, statistic = family.reorder(places, summary.statistics[name])
            match = next((own for own, ours in self.families.items() if ours == moved), None)
            if match is None and getattr(moved, "cuts", None):
                raise CannotMerge(f"they cut their numbers into different bins. {UPDATE_INSTEAD}")
            if match is None or self.constants != other.constants:
                raise CannotMerge("they were fitted with different settings.")
            statistics[match] = statistic
        return Summary(summary.classes, summary.class_weight, summary.rows, statistics)

    def columns_read(self) -> Iterator[tuple[tuple[int, ...], bool]]:
        for family in self.families.values():
            yield family.columns, not isinstance(family, Categorical | Text | OneDependence)
            if isinstance(family, OneDependence):
                yield family.binned, True


def plan_naive(
    settings: Settings, schema: Schema, sample: Sample | None, joint: Family | None = None
) -> Product:
    """One family for each kind of column that the `joint` family does not cover."""
    families, bandwidths = {"joint": joint} if joint else {}, settings.bandwidths(schema)
    covered = {*joint.columns, *getattr(joint, "binned", ())} if joint else set()
    for kind, every in schema.by_kind.items():
        columns = tuple(j for j in every if j not in covered) if covered else every
        smoothing = partial(settings.smoothing, schema)
        match kind if columns else None:
            case "gaussian":
                families[kind] = Normal(columns)
            case "kernel":
                families[kind] = KernelDensity(columns, bandwidths)
            case "poisson":
                families[kind] = Poisson(columns)
            case "categorical":
                families[kind] = Categorical(columns, smoothing(columns))
            case "binned":
                families[kind] = Binned(columns, smoothing(columns))
            case "counts":
                families[kind] = Multinomial(columns, *smoothing(columns[:1]))
            case "binary":
                families[kind] = Bernoulli(columns, *smoothing(columns[:1]))
            case "text":
                for j, own in zip(columns, smoothing(columns), strict=True):
                    families[f"text {j}"] = Text((j,), own, Tokenizer())
    return Product(families)


def plan_discriminant(
    settings: Settings, schema: Schema, sample: Sample | None, shared: bool
) -> Product:
    columns = schema.by_kind.get("gaussian")
    return plan_naive(settings, schema, sample, Discriminant(columns, shared) if columns else None)


def plan_neighbors(settings: Settings, schema: Schema, sample: Sample | None) -> Product:
    columns, radius = schema.by_kind.get("gaussian"), settings.radius and float(settings.radius)
    joint = Neighbors(columns, int(settings.k or NEIGHBORS), radius) if columns else None
    return plan_naive(settings, schema, sample, joint)


def plan_one_dependence(
    settings: Settings, schema: Schema, sample: Sample | None, tree: bool
) -> Product:
    assert sample is not None
    discrete = (schema.by_kind.get(kind, ()) for kind in ("categorical", "binned"))
    categorical, cuts = choose_paired(Labelled.of(sample.batch), *discrete)
    smoothing = settings.smoothing(schema, (*categorical, *cuts))
    joint = OneDependence(categorical, tuple(cuts), tuple(cuts.values()), smoothing, tree)
    return plan_naive(settings, schema, sample, joint if smoothing else None)
