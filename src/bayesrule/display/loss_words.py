"""A rule's losses in sentences."""

from collections import Counter
from collections.abc import Iterator

from bayesrule.base.language import _, clauses, phrases, sentences
from bayesrule.base.names import label_text
from bayesrule.decision.rule import Rule


def costs_in_words(rule: Rule) -> str:
    """Every cell of the loss matrix, in as few phrases as its pattern allows."""
    names = [label_text(label) for label in rule.classes]
    parts = list(_of_actions(rule, names) if rule.own_actions else _of_mistakes(rule, names))
    if rule.reviews:
        costs = [_cell(rule, c, -1) for c in range(len(names))]
        cost = costs[0] if len(set(costs)) == 1 else _by_class(names, costs)
        parts.append(_("a review costs {cost}", cost=cost))
    said = _("Costs: {costs}.", costs=clauses(parts))
    if not rule.own_actions:
        return said
    pairs = ((names[c], rule.actions[a]) for c, a in zip(*rule.serves.nonzero(), strict=True))
    right = phrases(_("{action} as {truth}", action=label_text(a), truth=c) for c, a in pairs)
    return sentences([said, _("The measures count {actions}.", actions=right)])


def _cell(rule: Rule, truth: int, action: int) -> str:
    """A number, or a multiple of a column."""
    for k, column in enumerate(rule.cost_columns):
        assert rule.row_costs
        if factor := rule.row_costs.per_unit[k, truth, action]:
            return f"“{column}”" if factor == 1 else f"{factor:,.10g} × “{column}”"
    return f"{rule.loss[truth, action] + 0:,.10g}"


def _by_class(names: list[str], values: list[str]) -> str:
    pairs = zip(names, values, strict=True)
    return phrases(_("{value} for {truth}", value=value, truth=name) for name, value in pairs)


def _of_actions(rule: Rule, names: list[str]) -> Iterator[str]:
    for position, action in enumerate(rule.own_actions):
        costs = _by_class(names, [_cell(rule, c, position) for c in range(len(names))])
        yield _("{action} costs {costs}", action=label_text(action), costs=costs)


def _of_mistakes(rule: Rule, names: list[str]) -> Iterator[str]:
    ordinary = other = False
    for c, truth in enumerate(names):
        row = [_cell(rule, c, d) for d in range(len(names))]
        misses = Counter(row[:c] + row[c + 1 :])
        usual = "1" if "1" in misses else misses.most_common(1)[0][0]
        special = [d for d, cost in enumerate(row) if cost != ("0" if d == c else usual)]
        ordinary, other = ordinary or usual == "1", other or bool(special) or usual != "1"
        for d in special:
            yield _(
                "deciding {decision} for {truth} costs {cost}",
                decision=names[d],
                truth=truth,
                cost=row[d],
            )
        if usual != "1" and set(special) - {c}:
            yield _("any other miss of {truth} costs {cost}", truth=truth, cost=usual)
        elif usual != "1":
            yield _("missing {truth} costs {cost}", truth=truth, cost=usual)
    if ordinary:
        yield _("any other mistake costs 1") if other else _("every mistake costs 1")
