"""The pass that puts every test row to its model and rule, and counts what happens."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from operator import add

import numpy as np

from bayesrule.base.errors import InputError, plural
from bayesrule.base.language import _
from bayesrule.base.names import listing
from bayesrule.base.types import Array, Label
from bayesrule.base.value import ratio
from bayesrule.data.amounts import checked_amounts
from bayesrule.data.batch import Batch
from bayesrule.decision.bayes import by_class, posterior
from bayesrule.decision.capacity import Savings, for_rows
from bayesrule.decision.held_out import TooFewScores
from bayesrule.decision.policy import Policy
from bayesrule.decision.risks import worst_losses
from bayesrule.decision.rule import UNDECIDED, Decisions, Rule, review_savings
from bayesrule.evaluation.cross_validation import Results, Validation
from bayesrule.evaluation.slices import Slicer
from bayesrule.evaluation.splits import Periods
from bayesrule.evaluation.tally import Layout, Tally, Tested
from bayesrule.models.fitted import FittedModel
from bayesrule.models.novelty import Novelty
from bayesrule.stats.folds import unit_keys
from bayesrule.stats.summary import positions
from bayesrule.training.fit_pass import PartialFit
from bayesrule.training.labels import usable
from bayesrule.training.prediction import find_rule
from bayesrule.training.training_data import TrainingData

_GRID_ROWS = 8192
_STRETCHES = 40
_DIGITS = 11


@dataclass(frozen=True, eq=False)
class Findings:
    """What the pass found in some batches.

    reading: the notes on their cells and labels. untimed: the rows that have no time.
    strays: labels that are none of the classes. The tally is then of no use.
    """

    tally: Tally | None
    reading: PartialFit
    untimed: int
    novelty: Novelty
    strays: tuple[Label, ...] = ()

    def __add__(self, later: Findings) -> Findings:
        ours, theirs = self.tally, later.tally
        return Findings(
            ours + theirs if ours and theirs else ours or theirs,
            self.reading + later.reading,
            self.untimed + later.untimed,
            _both(self.novelty, later.novelty),
            tuple(dict.fromkeys(self.strays + later.strays)),
        )


def _both(ours: Novelty, theirs: Novelty) -> Novelty:
    return replace(
        ours,
        total=ours.total + theirs.total,
        rows=ours.rows + theirs.rows,
        cells={note: cells + theirs.cells[note] for note, cells in ours.cells.items()},
        outside=ours.outside + theirs.outside,
        examples=theirs.examples | ours.examples,
    )


@dataclass(frozen=True, eq=False)
class Trial:
    """plain, chosen: each model's minimum-error rule, and the rule that the policy asks of it.

    focus: the class that the curves are about, if that is already settled.
    stretches: of time, which stand for groups in the intervals of a long table that has none.
    """

    validation: Validation
    policy: Policy
    plain: list[Rule]
    chosen: list[Rule]
    slicer: Slicer
    focus: int | None = None
    stretches: Periods | None = None

    @classmethod
    def of(
        cls, validation: Validation, data: TrainingData, policy: Policy, slicer: Slicer
    ) -> Trial:
        def rules(policy: Policy) -> list[Rule]:
            return [_rule(validation, k, policy, data) for k in range(len(validation.models))]

        plain = rules(Policy())
        trial = cls(
            validation, policy, plain, plain if policy.is_plain else rules(policy.uncapped), slicer
        )
        if data.sampled.times is not None and data.sampled.groups is None and not data.whole:
            trial = replace(trial, stretches=Periods.of(data, _STRETCHES))
        return trial if (share := policy.share_to_review) is None else trial._capped(data, share)

    def _capped(self, data: TrainingData, share: float) -> Trial:
        """A pass shares out the capacity: by period in forward validation, or else over all."""
        balance = np.ones(len(self.validation.classes) + 1)  # The last is for a stray label.
        if self.stated is not None:  # The share is then one of rows at the stated prior.
            sample = self.validation.tested(data.sampled)
            weights = np.bincount(
                self.validation.truth(sample), sample.weights_or_ones, len(self.stated)
            )
            balance[:-1] = ratio(self.stated, weights / weights.sum())
        each = data.total(partial(self._savings, balance)).each
        if self.validation.splits.method != "time":
            each = [reduce(add, each)] * len(each)
        return replace(
            self, chosen=[for_rows(r, share, own) for r, own in zip(self.chosen, each, strict=True)]
        )

    def _savings(self, balance: Array, batch: Batch) -> Results[Savings]:
        validation = self.validation
        rows, each = (
            validation.tested(usable(batch)[0]),
            [Savings.of(np.zeros(0))] * len(self.chosen),
        )
        weights = rows.weights_or_ones * balance[validation.truth(rows)]
        for k, own in validation.by_model(rows) if len(rows) else ():
            model, some = validation.models[k], rows.take(own)
            notes = model.flags(some).rows if validation.splits.method == "saved" else None
            rule, scores = _within_reach(self.chosen[k], model), validation.scores(model, some)
            amounts = checked_amounts(some, rule.cost_columns)
            each[k] = Savings.of(
                review_savings(rule, scores, notes, amounts, some.ids), weights[own]
            )
        return Results(each)

    @cached_property
    def stated(self) -> Array | None:
        return _typical(self.chosen).prior if isinstance(self.policy.prior, Mapping) else None

    def decide(self, rows: Batch, novelty: Novelty | None = None) -> Tested:
        validation, notes = self.validation, None
        scores, parts = validation.log_likelihood(rows), validation.by_model(rows)
        if validation.splits.method == "saved":
            flags = validation.models[0].flags(rows)
            notes = flags.rows
            if novelty is not None:
                novelty.add(flags)
        plain = chosen = self._decisions(self.plain, rows, scores, parts, notes)
        if self.chosen is not self.plain:
            chosen = self._decisions(self.chosen, rows, scores, parts, notes)
        believed = plain if self.policy.prior is None else chosen
        forecast = believed.posterior
        if validation.splits.method == "folds":
            # A fold's own prior leans against its test rows, which would bias a pooled ranking.
            # So would the rounding errors that it leaves in scores which ought to be equal.
            ratios = scores - scores.max(axis=1, keepdims=True, initial=-1e300)
            forecast = posterior(ratios.clip(-1e6).round(_DIGITS), believed.rule.prior)
            forecast[chosen.choice == UNDECIDED] = 0
        truth, weights = validation.truth(rows), rows.weights_or_ones
        keys = self.stretches(rows) if self.stretches else unit_keys(rows)
        return Tested(plain, chosen, forecast, truth, weights, keys, self.slicer(rows))

    def _decisions(
        self,
        rules: list[Rule],
        batch: Batch,
        scores: Array,
        parts: list[tuple[int, Array | slice]],
        notes: Array | None,
    ) -> Decisions:
        models, count = self.validation.models, len(scores)
        amounts = checked_amounts(batch, rules[0].cost_columns)

        def decide(k: int, rows: Array | slice) -> Decisions:
            own = None if amounts is None else amounts[rows]
            decided = _within_reach(rules[k], models[k]).decide(
                scores[rows], notes, own, batch.ids[rows]
            )
            if len(undecided := np.flatnonzero(decided.choice == UNDECIDED)):
                decided.risk[undecided] = worst_losses(
                    rules[k], None if own is None else own[undecided]
                )
            return replace(decided, rule=rules[k])

        if len(models) == 1:
            return decide(0, slice(None))
        arrays = np.empty(count, np.int16), np.empty(count), np.zeros(count, np.uint8)
        every = Decisions(_typical(rules), by_class(*scores.shape), *arrays, amounts)
        for k, rows in parts:
            own = decide(k, rows)
            every.posterior[rows], every.choice[rows] = own.posterior, own.choice
            every.risk[rows] = own.risk
        return every

    def layout(self, sample: Tested, data: TrainingData) -> Layout:
        weights = data.sampled.weights
        even = weights is None or (data.whole and np.ptp(weights) == 0)
        independent = bool(data.sampled.groups is None and even and not self.stretches)
        return Layout.of(
            sample, data.whole, self.stated, independent, len(self.slicer.names), self.focus
        )

    def test(self, layout: Layout | None, data: TrainingData | None, batch: Batch) -> Findings:
        """A table that is read whole needs no `layout` beforehand: it comes from its `data`."""
        rows, unlabelled = usable(batch)
        reading = PartialFit({}, (), rows.notes, unlabelled, None, rows.unreadable)
        untimed = 0 if rows.times is None else int(np.count_nonzero(~np.isfinite(rows.times)))
        model, rows = self.validation.models[0], self.validation.tested(rows)
        found = Findings(None, reading, untimed, Novelty(model.schema, model.coverage))
        if not len(rows):
            return found
        if (strays := self.validation.truth(rows) < 0).any():
            return replace(found, strays=tuple(rows.target[strays].compact().levels))
        tested = self.decide(rows, found.novelty)
        if layout is None:
            assert data is not None
            layout = self.layout(tested, data)
        return replace(found, tally=layout.tally(tested))

    def run(self, data: TrainingData) -> Findings:
        if data.whole:
            return self.test(None, data, data.sampled)
        sample = _balanced(self.validation.tested(data.sampled))
        return data.total(partial(self.test, self.layout(self.decide(sample), data), None))


def _balanced(sample: Batch) -> Batch:
    """Fewer rows, with all those of a rare class. Their weights keep each class's total."""
    codes, weights = sample.target.codes, sample.weights_or_ones
    counts = np.bincount(codes)
    every = np.maximum(counts * np.count_nonzero(counts) // _GRID_ROWS, 1)[codes]
    rows = np.flatnonzero(np.arange(len(codes)) % every == 0)
    kept = np.bincount(codes[rows], weights[rows])[codes[rows]]
    scale = np.bincount(codes, weights)[codes[rows]] / kept
    return replace(sample.take(rows), weights=weights[rows] * scale)


def _typical(rules: list[Rule]) -> Rule:
    """The first model's rule, at the mean of all their priors."""
    return replace(rules[0], prior=np.mean([rule.prior for rule in rules], axis=0))


def _within_reach(rule: Rule, model: FittedModel) -> Rule:
    """A model never decides a class that it has not learned, however little that would cost."""
    if len(model.classes) == len(rule.classes) or rule.own_actions:
        return rule
    loss = rule.loss.copy()
    loss[:, np.flatnonzero(positions(rule.classes, model.classes) < 0)] = 1e100
    return replace(rule, loss=loss)


def _rule(validation: Validation, number: int, policy: Policy, data: TrainingData) -> Rule:
    """One model's rule, found as a user of that model would find it."""
    model, classes, splits = validation.models[number], validation.classes, validation.splits
    if splits.method == "saved" and model.classes == classes:
        return find_rule(model, policy, data.source)
    shares, places = np.zeros(len(classes)), positions(model.classes, classes)
    shares[places] = model.classifier.prior
    scores = model.held_out if policy.needs_scores else None
    held_out = scores and scores.over(places, len(classes))

    def unlabelled() -> Array:
        rows = validation.tested(data.sampled)
        if splits.method == "time":  # The mix of classes is that of one period.
            rows = rows.take(np.flatnonzero(splits.tests(rows) == number))
        return validation.log_likelihood(rows)

    try:
        return policy.rule(classes, shares, unlabelled=unlabelled, population=held_out)
    except TooFewScores as error:
        where = {
            "folds": f"Each model here learns from all but one of {plural(splits.count, 'fold')}.",
            "time": "The first model here learns from one period, which fewer `folds=` lengthen.",
        }
        raise InputError(f"{error} {where.get(splits.method, '')}".strip()) from None


def run_trial(
    validation: Validation, data: TrainingData, policy: Policy, slicer: Slicer, focus: int | None
) -> tuple[Trial, Tally, list[str]]:
    """Test every row, and say what a reader of the figures should know."""
    trial = replace(Trial.of(validation, data, policy, slicer), focus=focus)
    found = trial.run(data)
    if found.strays:  # A class so rare that the sample lacks it.
        return run_trial(validation.including(found.strays), data, policy, slicer, focus)
    assert found.tally is not None
    reading, novelty = found.reading, found.novelty
    notes = [*reading.notes.values(), *reading.unlabelled.notes]
    notes += reading.unreadable.notes(data.source.rows)
    novelty.require_known_levels(novelty.total)
    if novelty.findings():
        notes.append(str(novelty))
    if found.untimed and validation.splits.method == "time":
        notes.append(_("Left out: {rows} with no time.", rows=plural(found.untimed, "row")))
    return trial, found.tally, notes + _class_notes(trial, found.tally)


def _class_notes(trial: Trial, tally: Tally) -> list[str]:
    classes, weights = trial.validation.classes, tally.plain.class_weight
    learned, notes = tally.plain.rule.prior > 0, []

    def named(chosen: Array) -> str:
        return listing(classes[c] for c in np.flatnonzero(chosen))

    if trial.stated is not None and (needed := (weights == 0) & (trial.stated > 0)).any():
        raise InputError(
            f"No tested row is of the class {named(needed)}, so what happens at the stated prior "
            "cannot be measured. Add such rows, or leave out `prior=`."
        )
    if (new := ~learned & (weights > 0)).any():
        said = _(
            "The model never learned {classes}, so it cannot decide those rows rightly.",
            classes=named(new),
        )
        notes.append(said)
    if (absent := learned & (weights == 0)).any():
        said = _(
            "No tested row is of the class {classes}, so the figures leave it out.",
            classes=named(absent),
        )
        notes.append(said)
    return notes
