"""Every model but `auto`: families of likelihoods that multiply."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import reduce
from operator import add
from typing import TypeAlias

import numpy as np

from bayesrule.base import sizes
from bayesrule.base.types import Array
from bayesrule.base.value import Value
from bayesrule.models.families.counts import Binary, Counts, Poisson, Text
from bayesrule.models.families.discrete import Binned, Categorical
from bayesrule.models.families.discriminant import Discriminant
from bayesrule.models.families.gaussian import Gaussian
from bayesrule.models.families.kernel_density import KernelDensity
from bayesrule.models.families.neighbors import Neighbors
from bayesrule.models.families.pairs import Pairs
from bayesrule.models.families.smoothing import Smoothing
from bayesrule.models.family import Classifier, Family
from bayesrule.models.settings import NEIGHBORS, Settings
from bayesrule.stats.cuts import cuts_at, even_boundaries, mdl_boundaries
from bayesrule.stats.dependence import information
from bayesrule.stats.histogram import Histogram
from bayesrule.stats.summary import Labelled, Statistic, Summary
from bayesrule.stats.tables import Tables
from bayesrule.stats.words import Tokenizer

AnyFamily: TypeAlias = (
    Gaussian
    | Categorical
    | Binned
    | KernelDensity
    | Poisson
    | Counts
    | Binary
    | Text
    | Pairs
    | Discriminant
    | Neighbors
)

_FOLDS = 5
_PAIRED_COLUMNS = 100
_PAIRED_CELLS = 20_000_000


class Product(Value, tag="product", frozen=True):
    families: tuple[AnyFamily, ...]

    def summarize(self, rows: Labelled) -> Summary:
        return rows.summary(family.summarize(rows) for family in self.families)

    def estimate(self, summary: Summary) -> Classifier:
        pairs: Iterable[tuple[Family, Statistic]] = zip(self.families, summary.parts, strict=True)
        parts = [family.estimate(statistic, summary.weight) for family, statistic in pairs]
        return Classifier(parts, np.zeros(len(summary.classes)))

    def reads(self) -> Iterator[tuple[tuple[int, ...], bool]]:
        """Each group of columns that is read, and whether as numbers."""
        for family in self.families:
            yield family.columns, not isinstance(family, Categorical | Text | Pairs)
            if isinstance(family, Pairs):
                yield family.binned, True

    def rows_to_hold(self, classes: int) -> int:
        return min(sizes.HELD_ROWS, 5_000_000 // classes)

    def held_out(self, rest: Summary | None, held: Labelled) -> Array:
        """The log-likelihoods of each fold of `held`, learned from `rest` and the other folds."""
        fold = np.empty(len(held.truth), int)
        fold[held.truth.argsort(kind="stable")] = np.arange(len(fold)) % _FOLDS
        members = [np.flatnonzero(fold == f) for f in np.unique(fold)]
        summaries = [self.summarize(Labelled.of(held.batch.take(rows))) for rows in members]
        scores = np.full((len(fold), len(held.labels)), -np.inf)
        for f, rows in enumerate(members):
            if others := [s for s in (rest, *summaries[:f], *summaries[f + 1 :]) if s and s.rows]:
                learned = reduce(add, others)
                known = [held.labels.index(label) for label in learned.classes]
                logs = self.estimate(learned).log_likelihood(held.batch.take(rows))
                scores[rows[:, None], known] = logs
        return scores


def plan_product(
    settings: Settings,
    names: Sequence[str],
    kinds: Mapping[str, tuple[int, ...]],
    sample: Callable[[], Labelled],
) -> Product:
    """The families for columns by kind. Only `tan` and `aode` look at the `sample`."""
    kinds = dict(kinds)
    joint: list[AnyFamily] = []

    def smoothing(columns: Sequence[int]) -> tuple[Smoothing, ...]:
        if settings.p is None:
            return (settings.smoothing(),) * len(columns)
        return tuple(settings.smoothing(names[j]) for j in columns)

    if settings.model in ("lda", "qda") and "gaussian" in kinds:
        joint.append(Discriminant(kinds.pop("gaussian"), shared=settings.model == "lda"))
    if settings.model == "neighbors" and "gaussian" in kinds:
        radius = None if settings.radius is None else float(settings.radius)
        joint.append(Neighbors(kinds.pop("gaussian"), int(settings.k or NEIGHBORS), radius))
    if settings.model in ("tan", "aode") and kinds.keys() & {"categorical", "binned"}:
        paired, cuts = _choose_pairs(
            sample(), kinds.get("categorical", ()), kinds.get("binned", ())
        )
        words, binned = (tuple(j for j in paired if (j in cuts) == cut) for cut in (False, True))
        if paired:
            edges, tree = tuple(cuts[j] for j in binned), settings.model == "tan"
            joint.append(Pairs(words, binned, edges, smoothing(words + binned), tree))
        for kind in ("categorical", "binned"):
            kinds[kind] = tuple(j for j in kinds.get(kind, ()) if j not in paired)
    return Product((*joint, *_naive(kinds, smoothing)))


def _naive(
    kinds: Mapping[str, tuple[int, ...]],
    smoothing: Callable[[Sequence[int]], tuple[Smoothing, ...]],
) -> Iterator[AnyFamily]:
    for kind, columns in kinds.items():
        match kind if columns else None:
            case "gaussian":
                yield Gaussian(columns)
            case "kernel":
                yield KernelDensity(columns)
            case "poisson":
                yield Poisson(columns)
            case "categorical":
                yield Categorical(columns, smoothing(columns))
            case "binned":
                yield Binned(columns, smoothing(columns))
            case "counts":
                yield Counts(columns, *smoothing(columns[:1]))
            case "binary":
                yield Binary(columns, *smoothing(columns[:1]))
            case "text":
                yield from (Text((j,), smoothing([j])[0], Tokenizer()) for j in columns)


def _choose_pairs(
    sample: Labelled, categorical: Sequence[int], binned: Sequence[int]
) -> tuple[list[int], dict[int, tuple[float, ...]]]:
    """The most telling columns whose pairs fit in memory, and the cuts of the numeric ones."""
    cuts, tables = {}, {}
    for j in binned:
        values, counts = Histogram.of(sample.batch.numbers([j])[:, 0], *sample.by_class).in_order()
        boundaries = mdl_boundaries(counts)
        if len(boundaries) < 3:  # A column that says little alone may say much beside another.
            boundaries = np.union1d(boundaries, even_boundaries(counts.sum(axis=1), 4))
        cuts[j] = tuple(cuts_at(values, boundaries).tolist())
        tables[j] = np.array([part.sum(axis=0) for part in np.split(counts, boundaries)])
    for j in categorical:
        counted: Tables = Categorical((j,), ()).summarize(sample)
        tables[j] = counted.observed()[0]
    told = {j: information(table[:, :, None].copy()) for j, table in tables.items()}
    chosen, levels, cells = list[int](), 0, 0
    for j in sorted(told, key=lambda j: told[j][1] - told[j][0]):
        more = levels * len(tables[j]) * len(sample.labels)
        if len(chosen) < _PAIRED_COLUMNS and len(tables[j]) < 1000 and cells + more < _PAIRED_CELLS:
            chosen.append(j)
            levels, cells = levels + len(tables[j]), cells + more
    return sorted(chosen), cuts
