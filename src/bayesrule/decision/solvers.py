"""Neyman-Pearson and minimax: rules found from how each class's rows get decided."""

from dataclasses import replace
from typing import Protocol

import numpy as np

from bayesrule.base.language import _, phrases
from bayesrule.base.names import label_text
from bayesrule.base.types import Array
from bayesrule.decision.bayes import normalise
from bayesrule.decision.lottery import CLEAR, between, equalised
from bayesrule.decision.risks import wrong_actions
from bayesrule.decision.rule import Rule, Threshold


class Population(Protocol):
    """The rows that each class produces: known from stated densities, or from held-out rows."""

    @property
    def exact(self) -> bool:
        """Whether the rates are known to rounding, so that a rule may randomise."""

    def rates(self, rule: Rule) -> Array:
        """P(action | class) under `rule`, classes x actions."""

    def recall_threshold(self, rule: Rule, caught: int, recall: float, confidence: float) -> float:
        """The highest log odds, under `rule.prior`, that `recall` of the class `caught` reach."""


def neyman_pearson(
    rule: Rule, population: Population, caught: int, recall: float, confidence: float
) -> Rule:
    """The rule with the fewest false alarms among those that catch `recall` of one class.

    With review, a reviewed row is not missed. Then, or with costs by row, the rule takes the least
    expected loss among the actions that keep the promise.
    """
    # No held-out row had a new gap, so Markov's inequality stands in for them: at most a share t
    # of a class has a likelihood ratio under t.
    with_gaps = np.log((1 - recall) * rule.prior[caught] / (1 - rule.prior[caught]))
    log_odds = population.recall_threshold(rule, caught, recall, confidence)
    threshold = Threshold(caught, log_odds, float(with_gaps))
    constrained, label = replace(rule, threshold=threshold), label_text(rule.classes[caught])
    if population.exact and rule.review_price is None:
        constrained = between(
            constrained,
            {},
            {"threshold": replace(threshold, log_odds=log_odds + CLEAR * (1 + abs(log_odds)))},
            lambda trial: float(population.rates(trial)[caught] @ wrong_actions(rule)[caught]),
            1 - recall,
        )
    if not constrained.catches_only_past_threshold:
        remark = _(
            "To miss at most {share:.6g}% of {label}, no row whose chance of it is {chance:.3g}% "
            "or more is decided as another class.",
            share=100 * (1 - recall),
            label=label,
            chance=100 * np.exp(-np.logaddexp(0, -log_odds)),
        )
        return replace(constrained, remarks=(*rule.remarks, remark))
    others = np.where(np.arange(len(rule.classes)) == caught, 0, rule.prior)
    before, after = (population.rates(r)[:, caught] for r in (rule, constrained))
    alarms = [others @ flagged / (others.sum() or 1) for flagged in (before, after)]
    remark = _(
        "To catch {recall:.6g}% of {label}, the rule also flags {flagged:.2%} of the rest. "
        "Without the promise it would catch {caught_before:.2%} and flag "
        "{flagged_before:.2%}.",
        recall=100 * recall,
        label=label,
        flagged=alarms[1],
        caught_before=before[caught],
        flagged_before=alarms[0],
    )
    return replace(constrained, remarks=(*rule.remarks, remark))


def minimax(rule: Rule, population: Population) -> Rule:
    """The Bayes rule for the least favourable prior, under which the classes' risks are equal.

    Sign ascent on the log prior, toward the classes whose risk is above the average. A step halves
    when it overshoots, so for two classes this is bisection on the log odds.
    """

    def risks_of(trial: Rule) -> Array:
        return np.asarray((population.rates(trial) * rule.loss).sum(axis=1))

    count = len(rule.classes)
    log_prior, step, direction = np.zeros(count), np.full(count, 0.5), np.zeros(count)
    best, least_worst = rule, np.inf
    for _step in range(300):
        trial = replace(rule, prior=normalise(log_prior[None].copy())[0])
        risks = risks_of(trial)
        if risks.max() < least_worst:
            best, least_worst = trial, risks.max()
        previous, direction = direction, np.sign((risks[:, None] - risks) @ trial.prior)
        step = np.minimum(step * np.where(previous * direction < 0, 0.5, 1.1), 20)
        log_prior = np.clip(log_prior + step * direction, -300, 300)
        if np.abs(step * direction).max() < 1e-13:
            break
    if population.exact and (mixed := equalised(trial, risks_of)).lottery:
        best, least_worst = mixed, risks_of(mixed).max()
    remark = _(
        "Minimax: whatever the prior, the expected cost of a row is at most "
        "{least_worst:.4g}. The least favourable prior is {prior}.",
        least_worst=least_worst,
        prior=shares_in_words(best),
    )
    return replace(best, remarks=(*rule.remarks, remark))


def shares_in_words(rule: Rule) -> str:
    pairs = zip(rule.classes, rule.prior, strict=True)
    return phrases(f"{label_text(label)}={share:.4g}" for label, share in pairs)
