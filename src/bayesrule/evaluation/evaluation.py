"""How often a model will be wrong, and what its decisions will cost."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Unpack

import numpy as np
from msgspec import structs

from bayesrule.base.chance import SHOWING, uniform
from bayesrule.base.errors import InputError, warn
from bayesrule.base.html import html_table
from bayesrule.base.names import label_text
from bayesrule.base.types import Array, Label
from bayesrule.decision.policy import Options, Policy
from bayesrule.decision.rule import Rule
from bayesrule.evaluation.cross_validation import Crossing, Folds
from bayesrule.evaluation.curves import Curves
from bayesrule.evaluation.floor import floor_estimate
from bayesrule.models.settings import Settings
from bayesrule.stats.summary import class_counts
from bayesrule.training.explanation import Explanation
from bayesrule.training.fitting import refuse_repeats
from bayesrule.training.inputs import FitOptions, study_of
from bayesrule.training.study import Study, observed

_Z = 1.959964
_EXPLAINED_ROWS = 3000
_EXPLAINED_CELLS = 4_000_000


@dataclass(frozen=True, eq=False)
class Outcome:
    """What one rule did with the held-out rows. `totals` is laid out by `Crossing.counts`."""

    rule: Rule
    totals: Array

    @property
    def confusion(self) -> Array:
        """The weight of each true class (rows) that got each of `rule.actions` (columns)."""
        return self.totals[:, : len(self.rule.actions)]

    @property
    def weight(self) -> Array:
        weight: Array = self.totals[:, :-3].sum(axis=1)
        return weight

    @property
    def rates(self) -> Array:
        rates: Array = self.confusion / self.weight[:, None]
        return rates

    @property
    def recall(self) -> dict[Label, float]:
        return dict(zip(self.rule.classes, self.rates.diagonal().tolist(), strict=True))

    @property
    def per_thousand(self) -> dict[Label, float]:
        """How many of 1,000 rows, drawn at the rule's prior, get each decision."""
        return dict(
            zip(self.rule.actions, (1000 * self.rule.prior @ self.rates).tolist(), strict=True)
        )

    @property
    def real_cost(self) -> float:
        """The cost of 1,000 such rows. An undecided row costs as much as the worst decision."""
        undecided = self.totals[:, -4] / self.weight * self.rule.loss.max()
        return float(
            1000 * self.rule.prior @ ((self.rates * self.rule.loss).sum(axis=1) + undecided)
        )

    @property
    def claimed_cost(self) -> float:
        """What the model's own posteriors say that they cost."""
        return float(1000 * self.rule.prior @ (self.totals[:, -3] / self.weight))


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """The result of cross-validation.

    `plain` is the outcome of the minimum-error rule at the table's own class shares, on which
    `error`, `log_loss`, `confusion` and `recall` rest. `chosen` is that of the decision options.
    """

    settings: Settings
    study: Study
    crossing: Crossing
    plain: Outcome
    chosen: Outcome

    @property
    def notes(self) -> tuple[str, ...]:
        return self.crossing.notes

    @property
    def classes(self) -> list[Label]:
        return list(self.crossing.classes)

    @property
    def rows(self) -> int:
        return self._tested + self.study.folded

    @property
    def _tested(self) -> int:
        return int(self.plain.totals[:, -1].sum())

    @property
    def counts(self) -> dict[Label, float]:
        return class_counts(self.classes, self.plain.weight)

    @property
    def columns(self) -> dict[str, str]:
        return self.crossing.models[0].columns

    @property
    def confusion(self) -> Array:
        return self.plain.confusion

    @property
    def error(self) -> float:
        weight = self.plain.weight.sum()
        return float((weight - self.confusion.trace()) / weight)

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval for the error."""
        error, share = self.error, _Z**2 / self._tested
        half = np.sqrt(share * error * (1 - error) + share**2 / 4)
        low, high = (error + share / 2 + np.array([-half, half])) / (1 + share)
        return max(float(low), 0.0), min(float(high), 1.0)

    @property
    def log_loss(self) -> float:
        return float(self.plain.totals[:, -2].sum() / self.plain.weight.sum())

    @property
    def recall(self) -> dict[Label, float]:
        return self.plain.recall

    @property
    def baseline(self) -> float:
        """The error of always answering the most frequent class."""
        return float(1 - self.plain.weight.max() / self.plain.weight.sum())

    @cached_property
    def naive_error(self) -> float:
        """The error of plain naive Bayes on the same folds of the sample."""
        if self.settings.model == "naive":
            return self.error
        schema = self.study.schema
        kinds = tuple("gaussian" if kind == "binned" else kind for kind in schema.kinds)
        study = replace(self.study, schema=structs.replace(schema, kinds=kinds), whole=True)
        return _evaluated(Settings("naive"), study, self.crossing.folds, Policy()).error

    @cached_property
    def curves(self) -> Curves:
        sample = self.study.sampled
        scores = self.crossing.log_likelihood(sample)
        return Curves(self.chosen.rule, scores, self.crossing.truth(sample), sample.weights_or_ones)

    def mistakes(self, most: int) -> Iterator[tuple[str, Label, Explanation]]:
        """The sample's most confident mistakes: where each is, its true class, and the reasons."""
        sample, truth = self.study.sampled, self.curves.truth
        joint = self.curves.log_likelihood.clip(-1e300) + np.log(self.plain.rule.prior)
        margin = joint.max(axis=1) - joint[np.arange(len(truth)), truth]
        for row in np.argsort(-margin, kind="stable")[: min(most, np.count_nonzero(margin))]:
            one = sample.take(np.array([row]))
            model = self.crossing.models[int(np.argmax(self.crossing.folds.members(one)))]
            if len(model.classes) > 1:
                explanation = Explanation.of(model.scorer, one, model.rule())
                yield sample.where(row), self.classes[truth[row]], explanation

    @cached_property
    def explained(self) -> list[Explanation]:
        """Some rows of each fold, explained by the model that has not seen them."""
        sample, crossing = self.study.sampled, self.crossing
        cells = len(self.study.schema.used) * len(self.classes)
        most = min(
            _EXPLAINED_ROWS // (1 + 5 * (self.settings.model == "neighbors")),
            _EXPLAINED_CELLS // cells + 10,
        )
        shown = uniform(sample.ids, SHOWING) < most / len(sample)
        return [
            Explanation.of(model.scorer, sample.take(np.flatnonzero(own & shown)), model.rule())
            for model, own in zip(crossing.models, crossing.folds.members(sample), strict=True)
            if len(model.classes) > 1 and (own & shown).any()
        ]

    @cached_property
    def importance(self) -> dict[str, float]:
        """Each column's share of the evidence, the largest first."""
        shares = [part.importance() for part in self.explained]
        means = {
            n: sum(s[n] for s in shares) / max(len(shares), 1) for n in self.study.schema.used_names
        }
        return dict(sorted(means.items(), key=lambda item: -item[1]))

    @cached_property
    def floor(self) -> float | None:
        """An estimate, never a bound, of the least error that these columns allow."""
        sample, schema = self.study.sampled, self.study.schema
        some = sample.take(np.flatnonzero(uniform(sample.ids, SHOWING) < 20_000 / len(sample)))
        weights = np.array([self.importance[name] for name in schema.used_names])
        estimate = floor_estimate(some, schema, self.crossing.truth(some), weights)
        return None if estimate is None else min(estimate, self.error)

    def to_dict(self) -> dict[str, Any]:
        """The figures as plain values, as `--json` prints them."""

        def keyed(values: dict[Label, Any]) -> dict[str, Any]:
            return {label_text(label): value for label, value in values.items()}

        chosen = self.chosen
        return {
            "model": self.settings.model,
            "rows": self.rows,
            "classes": keyed(self.counts),
            "columns": self.columns,
            "folds": len(self.crossing.models),
            **{
                name: getattr(self, name)
                for name in ("error", "interval", "log_loss", "baseline", "floor")
            },
            "recall": keyed(self.recall),
            "confusion": self.confusion.tolist(),
            "per_1000": {
                "prior": keyed(dict(zip(self.classes, chosen.rule.prior.tolist(), strict=True))),
                "decisions": keyed(chosen.per_thousand),
                "recall": keyed(chosen.recall),
                "real_cost": chosen.real_cost,
                "claimed_cost": chosen.claimed_cost,
            },
        }

    @property
    def headline(self) -> str:
        (low, high), usual = self.interval, self.classes[self.plain.weight.argmax()]
        return (
            f"The {self.settings.model} model is wrong on {self.error:.1%} of the rows that it has "
            f"not seen (95% interval: {low:.1%} to {high:.1%}). Always answering "
            f"{label_text(usual)} would be wrong on {self.baseline:.1%}."
        )

    def __repr__(self) -> str:
        return f"{self.headline} Log loss: {self.log_loss:.4f}."

    def _repr_html_(self) -> str:
        lines = zip(self.classes, self.confusion.tolist(), self.recall.values(), strict=True)
        rows = ((label, *counts, f"{recall:.1%}") for label, counts, recall in lines)
        return html_table(("truth", *self.classes, "recall"), rows, repr(self))


def _evaluated(settings: Settings, study: Study, folds: Folds, policy: Policy) -> Evaluation:
    crossing = Crossing.of(settings, study, folds, scored=bool(policy.recall or policy.minimax))
    policies = [Policy(), policy][: 1 + (policy != Policy())]
    rule_sets = [crossing.rules(each, study.sampled) for each in policies]
    totals = study.total(partial(crossing.counts, rule_sets))
    outcomes = [
        Outcome(replace(rules[0], prior=np.mean([rule.prior for rule in rules], axis=0)), total)
        for rules, total in zip(rule_sets, totals, strict=True)
    ]
    return Evaluation(settings, study, crossing, outcomes[0], outcomes[-1])


class EvaluateOptions(FitOptions, Options, total=False):
    """The learning options and the decision options."""


def evaluate(
    data: Any, target: Any = None, *, folds: int = 5, **options: Unpack[EvaluateOptions]
) -> Evaluation:
    """Cross-validate a model on a table. It takes the options of `fit` and of `Model.decide`."""
    given: dict[str, Any] = dict(options)
    policy = Policy(**{name: given.pop(name) for name in Options.__annotations__ if name in given})
    settings, study = study_of(data, target, given)  # type: ignore[arg-type]
    refuse_repeats(study.source.fingerprints(), "The same file is given twice.")
    if len(classes := study.sampled.target.compact().levels) > max(len(study.sampled) / 2, 20):
        raise InputError(
            f"The target has {len(classes):,} classes in {len(study.sampled):,} rows, too few rows "
            "for each to be tested. Is it a measurement or an id? Name the target with --target."
        )
    study = observed(study)  # So that no copy of a tested row is learned from.
    evaluation = _evaluated(settings, study, Folds.of(study, folds), policy)
    for note in evaluation.notes:
        warn(note)
    return evaluation
