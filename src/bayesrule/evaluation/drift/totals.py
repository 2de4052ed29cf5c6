"""The pass over the new rows. Its totals add, and their size does not depend on the rows."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from itertools import islice
from operator import add
from typing import NamedTuple

import numpy as np

from bayesrule.base.language import _
from bayesrule.base.names import label_text, listing
from bayesrule.base.types import Array, Label
from bayesrule.base.value import ratio
from bayesrule.data.batch import Batch
from bayesrule.data.source import checked_weights
from bayesrule.data.unreadable import Unreadable
from bayesrule.decision.notes import Note
from bayesrule.decision.risks import wrong_actions
from bayesrule.decision.rule import Decisions, Rule
from bayesrule.models.fitted import FittedModel
from bayesrule.models.reference.events import TARGET, Events, strings_of
from bayesrule.stats.levels import LevelEncoder
from bayesrule.training.fit_pass import MOST_NOTES

BINS = 10


class Outputs(NamedTuple):
    """Weighted sums of what the model said about some rows.

    posterior: of each class, and last the probability that the likeliest class is wrong.
    histogram: of the rarer class's posterior, or with more classes of the highest posterior.
    actions: the weight of each, and last that of the undecided rows.
    labelled: for each class, and last any that the model lacks: the weight, errors and cost.
    """

    posterior: Array
    histogram: Array
    actions: Array
    labelled: Array

    @classmethod
    def of(cls, decided: Decisions, truth: Array, weights: Array, focus: int | None) -> Outputs:
        posterior, actions = with_doubt(decided), len(decided.rule.actions) + 1
        shown = 1 - posterior[:, -1] if focus is None else posterior[:, focus]
        known, classes = weights * (truth != 0), len(decided.classes)
        own, sums = np.where(truth > 0, truth - 1, classes), (1, *losses(decided, truth).T)
        return cls(
            weights @ posterior,
            np.bincount((shown * BINS).astype(int).clip(0, BINS - 1), weights, BINS),
            np.bincount(decided.choice % actions, weights, actions),
            np.column_stack([np.bincount(own, known * each, classes + 1) for each in sums]),
        )

    def balance(self, prior: Array | None) -> Array:
        """What the rows of each class count for: 1, or so that they mix as a stated prior says."""
        weights = self.labelled[:, 0]
        if prior is None:
            return np.ones(len(weights))
        return np.append(ratio(prior * weights[:-1].sum(), weights[:-1]), 1)

    def mean_losses(self, prior: Array | None = None) -> Array:
        """The error and the cost of a row."""
        weight, *sums = self.balance(prior) @ self.labelled
        return ratio(np.array(sums), weight)


def with_doubt(decided: Decisions) -> Array:
    """Each row's posteriors, and then 1 minus the highest."""
    return np.vstack([decided.posterior.T, 1 - decided.posterior.max(axis=1)]).T


def losses(decided: Decisions, truth: Array) -> Array:
    """Whether each decision is wrong, and its cost.

    An unknown class, or no decision, costs as much as any error. Review keeps its cost.
    """
    rule, choice, classes = decided.rule, decided.choice, len(decided.classes)
    costs = np.pad(rule.loss, (0, 1), constant_values=rule.loss.max())
    wrong = np.pad(wrong_actions(rule), (0, 1), constant_values=True)
    if rule.reviews:
        costs[classes, -2], wrong[classes, -2] = rule.loss[:, -1].max(), False
    own = np.where(truth > 0, truth - 1, classes)
    return np.array([wrong[own, choice], costs[own, choice]]).T


def truth_of(model: FittedModel, rows: Batch) -> Array:
    """Each row's class, counted from 1. It is 0 if missing, and -1 if the model lacks it."""
    labels, classes = strings_of(rows, TARGET), tuple(map(label_text, model.classes))
    return labels.recoded(LevelEncoder((classes,)).find(0, labels.levels, -1))


def focus_of(model: FittedModel) -> int | None:
    return int(model.summary.shares.argmin()) if len(model.classes) == 2 else None


@dataclass(frozen=True, eq=False)
class Totals:
    """hits: the weight of the rows with each event. unseen, gaps: cells by column."""

    rows: int
    labelled_rows: int
    weight: float
    hits: Array
    outputs: Outputs
    unseen: Counter[int]
    gaps: Counter[int]
    examples: dict[int, Label | None]
    notes: dict[str, str]
    unreadable: Unreadable

    def __add__(self, later: Totals) -> Totals:
        return Totals(
            self.rows + later.rows,
            self.labelled_rows + later.labelled_rows,
            self.weight + later.weight,
            self.hits + later.hits,
            Outputs._make(map(add, self.outputs, later.outputs)),
            self.unseen + later.unseen,
            self.gaps + later.gaps,
            later.examples | self.examples,
            dict(islice((self.notes | later.notes | self.notes).items(), MOST_NOTES)),
            self.unreadable + later.unreadable,
        )


def total(model: FittedModel, events: Events, rule: Rule, batch: Batch) -> Totals:
    rows = checked_weights(batch)
    weights, truth = rows.weights_or_ones, truth_of(model, rows)
    decided, flags = model.decide(rows, rule)
    notes = batch.notes
    if (truth < 0).any():
        label = listing([rows.target.levels[rows.target.codes[truth.argmin()] - 1]])
        note = _("The model has no class {label}, so rows with it count as errors.", label=label)
        notes = notes | {f"class {label}": note}
    return Totals(
        len(rows),
        int(np.count_nonzero(truth)),
        float(weights.sum()),
        events.count(rows, weights)[0],
        Outputs.of(decided, truth, weights, focus_of(model)),
        flags.cells[Note.UNSEEN],
        flags.cells[Note.GAP],
        flags.examples,
        notes,
        batch.unreadable,
    )
