"""An evaluation in sentences and tables, which the terminal and the page both show."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from bayesrule.base.errors import plural
from bayesrule.base.language import _, phrases, sentences
from bayesrule.base.names import first_few, label_text
from bayesrule.base.numerals import count_text
from bayesrule.base.types import Array
from bayesrule.decision.risks import counts_errors, wrong_actions
from bayesrule.decision.rule import Rule
from bayesrule.display.estimates import amount_text, estimate_text, share_text
from bayesrule.display.loss_words import costs_in_words
from bayesrule.evaluation.evaluation import Evaluation
from bayesrule.evaluation.outcome import Outcome

_LISTED = 40
INTERVALS = _("Brackets hold 95% intervals.")
POOLED = _(
    "The overall AUC also gains from differences between these sets of rows, so it can be higher "
    "than the AUC within any one."
)


def action_names(rule: Rule) -> list[str]:
    """The users' labels as text, and then the word for review."""
    return [*map(label_text, rule.choices), _("review")][: len(rule.actions)]


def how_tested(e: Evaluation) -> str:
    rows = plural(e.rows, "row")
    if e.method == "saved":
        how = _("A saved model was tested on {rows}.", rows=rows)
    elif e.method == "time":
        how = _(
            "Tested forward in {time} on {rows}: each of {periods} was decided by a model that "
            "had learned only from earlier rows.",
            time=e.time,
            rows=rows,
            periods=plural(e.folds or 0, "period"),
        )
    elif e.leave_one_out:
        how = _("Tested on {rows} by leave-one-out cross-validation.", rows=rows)
    else:
        how = _("Tested on {rows} by {folds}-fold cross-validation.", rows=rows, folds=e.folds)
    grouped = _("The intervals allow for rows that belong together.") if e.grouped else ""
    weighted = _("Counts are sums of the rows' weights.") if e.weighted else ""
    return sentences([how, grouped, weighted])


def _by_name(names: Sequence[str], values: Array, write: Callable[[float], str]) -> str:
    pairs = zip(names, values.tolist(), strict=True)
    return first_few([_("{name} = {value}", name=n, value=write(v)) for n, v in pairs], _LISTED)


def rule_in_words(e: Evaluation) -> list[str]:
    """What the user chose: how to decide, the prior, and the costs."""
    rule = e.chosen.rule
    label = label_text(rule.classes[rule.threshold.caught]) if rule.threshold else ""
    if rule.catches_only_past_threshold:
        aim = _(
            "The rule catches a promised share of {label} with the fewest false alarms.",
            label=label,
        )
    elif rule.threshold:
        aim = _(
            "The rule misses at most a promised share of {label}, at the least expected cost.",
            label=label,
        )
    elif e.policy.minimax:
        aim = _("The rule is minimax: it keeps the cost low under the least favourable prior.")
    elif counts_errors(rule):
        aim = _("The rule decides for the most probable class.")
    else:
        aim = _("The rule takes the decision of least expected cost.")
    if (share := e.policy.share_to_review) is not None:
        aim = sentences(
            [aim, _("At most {share} of the rows go to review.", share=share_text(share))]
        )
    return [aim, _prior_in_words(e), costs_in_words(rule), *_remarks(e)]


def _prior_in_words(e: Evaluation) -> str:
    outcome, names = e.chosen, [label_text(label) for label in e.classes]
    shares = _by_name(names, outcome.shares, share_text)
    if outcome.stated is not None:
        return _("Prior, as stated: {shares}.", shares=shares)
    if e.method == "folds" and e.policy.prior is None and not e.policy.minimax:
        return _("Prior, from the table's own class shares: {shares}.", shares=shares)
    assumed = ""
    if e.method == "saved":
        assumed = _("Prior: {shares}.", shares=_by_name(names, outcome.rule.prior, share_text))
    elif e.policy.prior is None and not e.policy.minimax:
        assumed = _("Prior: the class shares of the earlier rows.")
    tested = _(
        "Costs and predictive values are at the shares of the tested rows: {shares}.", shares=shares
    )
    return sentences([assumed, tested])


def _remarks(e: Evaluation) -> Iterator[str]:
    remarks = e.chosen.rule.remarks
    for remark in remarks:
        pooled = e.policy.capacity is not None and remark is remarks[-1]
        if e.method == "folds" and not pooled:
            yield _("In the first fold: {remark}", remark=remark)
        elif e.method == "time":
            yield _("In the first period: {remark}", remark=remark)
        else:
            yield remark


def fates(outcome: Outcome) -> dict[str, Array]:
    """What became of each class's rows. A fate that cannot occur is left out."""
    rule, confusion = outcome.rule, outcome.confusion
    if rule.own_actions:
        each = enumerate(map(label_text, rule.own_actions))
        found = {_("given “{action}”", action=name): confusion[:, a] for a, name in each}
    else:
        missed = (confusion * wrong_actions(rule)).sum(axis=1)
        found = {_("caught"): confusion.diagonal(), _("missed"): missed}
    if rule.reviews:
        found[_("sent to review")] = confusion[:, -1]
    if outcome.undecided.any():
        found[_("left undecided")] = outcome.undecided
    return found


def fates_in_words(e: Evaluation) -> str:
    """What became of the rows of the class that matters most."""
    focus = e.classes.index(e.measures.focus)
    counts = (
        _("{count} {fate}", count=count_text(own[focus]), fate=fate)
        for fate, own in fates(e.chosen).items()
    )
    return _(
        "Of the {count} rows that are in truth {label}: {fates}.",
        count=count_text(e.chosen.class_weight[focus]),
        label=label_text(e.classes[focus]),
        fates=phrases(counts),
    )


def cost_in_words(outcome: Outcome) -> str:
    counts = np.array(list(outcome.per_thousand.values()))
    return _(
        "Per 1,000 rows at these class shares, the decisions are: {decisions}. They really cost "
        "{cost}, and the model claims {claimed}.",
        decisions=_by_name(action_names(outcome.rule), counts, amount_text),
        cost=estimate_text(outcome.cost, amount_text),
        claimed=amount_text(outcome.claimed_cost),
    )


def plain_rule_in_words(e: Evaluation) -> str:
    """The error with no decision options, which is about another rule if any was chosen."""
    other = "" if e.chosen is e.plain else _("The next figures leave out your decision options.")
    return sentences([other, e.headline, _("Log loss: {loss:.4f}.", loss=e.log_loss)])


def fitted_error_in_words(e: Evaluation) -> str:
    """Empty unless the model has normal densities whose error is quickly found."""
    if (fitted := e.fitted_error) is None:
        return ""
    both = _(
        "If the fitted normal densities were the truth, the error would be {fitted:.1%}, against "
        "{error:.1%} in the test.",
        fitted=fitted,
        error=e.error,
    )
    gap = _("That gap is within the test's interval, so it may be chance.")
    if fitted < e.interval[0]:
        gap = _(
            "The densities promise too much: the rows do not follow them, or were too few to fit "
            "them. Trust the test."
        )
    elif fitted > e.interval[1]:
        gap = _(
            "The rows overlap less than the densities do, so they do not follow them. "
            "Trust the test."
        )
    return sentences([both, gap])


def floor_in_words(e: Evaluation) -> str:
    """Empty unless the model was cross-validated: no other test estimates the floor."""
    if e.method != "folds":
        return ""
    reached = _("How low could the error go? This model reaches {error:.1%}.", error=e.error)
    if e.floor is None:
        return sentences([reached, _("There is no estimate of the floor for these columns.")])
    found = _("Nearest neighbours find no room below that.")
    if e.floor < e.error:
        found = _("Nearest neighbours put the floor near {floor:.1%}.", floor=e.floor)
    return sentences([reached, found, _("That is an estimate: the true floor may be lower.")])
