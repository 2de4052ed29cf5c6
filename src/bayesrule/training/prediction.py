"""Running a fitted model over the batches of a source."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bayesrule.base.errors import InputError, plural, warn
from bayesrule.base.types import Array
from bayesrule.data.amounts import with_amounts
from bayesrule.data.batch import Batch
from bayesrule.data.memory import MemorySource
from bayesrule.data.source import Result, Source
from bayesrule.data.unreadable import ALL_READABLE
from bayesrule.decision.bayes import by_class
from bayesrule.decision.capacity import Savings
from bayesrule.decision.label_shift import not_a_mix
from bayesrule.decision.policy import Policy, require_choice
from bayesrule.decision.rule import Decisions, Rule, warn_undecided
from bayesrule.models.fitted import FittedModel
from bayesrule.models.novelty import Flags, Novelty
from bayesrule.training.fit_pass import MOST_NOTES
from bayesrule.training.reasons import reason_texts, reasons_frame

if TYPE_CHECKING:
    import polars as pl

_ESTIMATE_CELLS = 2_000_000


def each_batch(
    model: FittedModel,
    source: Source,
    work: Callable[[Batch], Result],
    keep: Sequence[str] = (),
    costs: Sequence[str] = (),
) -> Iterator[tuple[Batch, Result]]:
    """Each batch, without its cells, and the result of `work`. Each note is warned of once.

    `costs` are the columns that costs come from.
    """
    said: set[str] = set()
    unreadable = ALL_READABLE
    selection = with_amounts(model.schema.selection(source, keep=keep), source, costs)
    for batch, result in source.map(
        lambda b: (replace(b, cells=[], place=None), work(b)), selection
    ):
        for subject, note in batch.notes.items():
            if subject not in said and len(said) < MOST_NOTES:
                said.add(subject)
                warn(note)
        if batch.unreadable.columns:
            unreadable += batch.unreadable
            unreadable.refuse_most(source.rows)
        yield batch, result
    for note in unreadable.notes(source.rows) if unreadable.columns else ():
        warn(note)


def sampled(model: FittedModel, source: Source, rows: int, costs: Sequence[str] = ()) -> Batch:
    """Up to so many rows from across the source."""
    batch = source.sample(with_amounts(model.schema.selection(source), source, costs), rows)[0]
    batch.unreadable.refuse_most(len(batch))
    return batch


def numbered_row(model: FittedModel, source: Source, number: int, costs: Sequence[str]) -> Batch:
    """One row, counted from 1."""
    before = 0
    for _, batch in each_batch(model, source, lambda batch: batch, costs=costs):
        if before < number <= before + len(batch):
            for note in batch.unreadable.notes(source.rows):
                warn(note)
            return batch.take(slice(number - before - 1, number - before))
        before += len(batch)
    raise InputError(f"There is no row {number}: {source.name} has {plural(before, 'row')}.")


def posteriors(model: FittedModel, source: Source) -> Array:
    """Rows x classes under the training prior. Rows in memory are written straight into it."""
    require_choice(model.classes)
    if not isinstance(source, MemorySource):
        out = np.concatenate([part for _, part in each_batch(model, source, model.posterior)])
    elif source.rows <= model.block_rows:
        batch = source.batch(model.schema.selection(source), slice(0, source.rows))
        unreadable = batch.unreadable.notes(source.rows) if batch.unreadable.columns else ()
        for note in (*batch.notes.values(), *unreadable):
            warn(note)
        out = model.posterior(batch)
    else:
        out = by_class(source.rows, len(model.classes))
        for _ in each_batch(model, source, lambda rows: model.posterior(rows, out[rows.ids[0] :])):
            pass
    return _warned(out)


def checked_posteriors(model: FittedModel, source: Source) -> Array:
    """`posteriors`, but a column whose levels are mostly unseen is refused."""
    if "categorical" not in model.schema.by_kind:
        return posteriors(model, source)
    require_choice(model.classes)
    novelty, parts = Novelty(model.schema, model.coverage), []

    def score(batch: Batch) -> tuple[Array, Flags]:
        return model.posterior(batch), model.flags(batch) if len(batch) > 1 else Flags(batch)

    for _, (part, flags) in each_batch(model, source, score):
        parts.append(part)
        novelty.add(flags)
    novelty.require_known_levels(novelty.total)
    return _warned(np.concatenate(parts))


def _warned(posterior: Array) -> Array:
    if not posterior[:, 0].all():
        warn_undecided(len(posterior) - int(np.count_nonzero(posterior.any(axis=1))))
    return posterior


def find_rule(model: FittedModel, policy: Policy, source: Source | None) -> Rule:
    """The rule that the policy asks for. An estimated prior and a capacity use `source`."""
    by_population = policy.capacity is not None and source is None
    held_out = model.held_out if policy.needs_scores or by_population else None
    if (policy.recall or policy.minimax) and not held_out:
        raise InputError(
            "A recall or minimax rests on held-out scores, which a merged model or an "
            "estimator's does not have. Update it with labelled rows, or use br.fit."
        )
    rows = None if source is None else partial(_unlabelled_scores, model, source)
    savings = None if source is None else partial(_savings, model, source)
    shares = model.classifier.prior
    return policy.rule(model.classes, shares, unlabelled=rows, population=held_out, savings=savings)


def _savings(model: FittedModel, source: Source, rule: Rule) -> Savings:
    """A first pass over all the rows."""
    selection = with_amounts(model.schema.selection(source), source, rule.cost_columns)
    return source.total(partial(model.savings, rule=rule), selection)


def _unlabelled_scores(model: FittedModel, source: Source) -> Array:
    """The log-likelihoods of a sample, from which to estimate the prior."""
    rows = sampled(model, source, _ESTIMATE_CELLS // len(model.classes))
    novelty = Novelty(model.schema, model.coverage)
    novelty.add(model.flags(rows))
    for column, count in novelty.shifted().most_common(1):
        if count > len(rows) / 2:
            name, share = model.schema.used_names[column], count / len(rows)
            raise not_a_mix(f"in {share:.0%} of them, {name!r} is outside its training range")
    if model.marginals and (cause := model.marginals.misfit(rows, model.schema)):
        raise not_a_mix(cause)
    return model.log_likelihood(rows)


class Decided(NamedTuple):
    """A batch without its cells, its decisions, and any reasons for them."""

    batch: Batch
    decisions: Decisions
    reasons: pl.DataFrame | None

    def to_frame(self, details: bool) -> pl.DataFrame:
        frame = self.decisions.to_frame(details)
        return frame if self.reasons is None else frame.hstack(self.reasons)


def decisions(
    model: FittedModel,
    source: Source,
    rule: Rule,
    novelty: Novelty,
    keep: Sequence[str] = (),
    reasons: int | None = None,
) -> Iterator[Decided]:
    """Each batch with its decisions, in order. Its unusual cells are added to `novelty`."""
    undecided, decide = 0, partial(_decide, model, rule, reasons)
    for batch, (decided, flags, why) in each_batch(model, source, decide, keep, rule.cost_columns):
        undecided += decided.undecided
        novelty.add(flags)
        novelty.require_known_levels(max(getattr(source, "rows", 0), novelty.total))
        yield Decided(batch, decided, why)
    novelty.require_known_levels(novelty.total)
    warn_undecided(undecided)


def _decide(
    model: FittedModel, rule: Rule, reasons: int | None, batch: Batch
) -> tuple[Decisions, Flags, pl.DataFrame | None]:
    scores = model.log_likelihood(batch)
    decided, flags = model.decide(batch, rule, scores)
    if reasons is None:
        return decided, flags, None

    def evidence(rows: slice) -> Array:
        return model.classifier.evidence(batch.take(rows), len(model.schema.used), scores[rows])

    return decided, flags, reasons_frame(reason_texts(model, batch, decided, reasons, evidence))
