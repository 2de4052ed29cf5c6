"""The four equivalent forms of the minimum-error rule, with one row's numbers filled in."""

import numpy as np

from bayesrule.base.names import label_text
from bayesrule.base.types import Array
from bayesrule.decision.bayes import least, log
from bayesrule.decision.risks import counts_errors, expected_losses
from bayesrule.decision.rule import Decisions


def four_forms(likelihood: Array, decisions: Decisions, row: int) -> list[str]:
    """Forms 3 and 4 exist for two classes. With costs, the expected cost of each action follows."""
    rule, posterior = decisions.rule, decisions.posterior[row]
    names, joint = [label_text(label) for label in rule.classes], likelihood * rule.prior
    if not posterior.any():
        return ["Every p(x | class) P(class) is 0: no class can produce this row."]
    (best,), _, (tied,) = least(-posterior[None])
    so = f"so {names[best]}" + (", which is listed last" if tied else "")
    products = zip(names, likelihood, rule.prior, joint, strict=True)
    lines = [
        "1. The largest posterior: "
        + ", ".join(f"P({name} | x) = {p:.6g}" for name, p in zip(names, posterior, strict=True))
        + f", {so}.",
        "2. The largest p(x | class) P(class): "
        + ", ".join(f"{name} {a:.6g} × {b:.6g} = {c:.6g}" for name, a, b, c in products)
        + f", {so}.",
    ]
    if len(names) == 2:
        above, below = ("=", "=") if tied else (">", "<") if best == 0 else ("<", ">")
        with np.errstate(divide="ignore", over="ignore"):
            ratio, threshold = likelihood[0] / likelihood[1], rule.prior[1] / rule.prior[0]
        lines += [
            f"3. The likelihood ratio: l(x) = {likelihood[0]:.6g} / {likelihood[1]:.6g} = "
            f"{ratio:.6g} {above} P({names[1]}) / P({names[0]}) = {threshold:.6g}, {so}.",
            f"4. Its negative logarithm: h(x) = -ln l(x) = {0 - log(ratio):.6g} {below} "
            f"ln(P({names[0]}) / P({names[1]})) = {0 - log(threshold):.6g}, {so}.",
        ]
    if counts_errors(rule):
        return [*lines, f"The chance of error is {decisions.risk[row]:.6g}."]
    amounts = None if decisions.amounts is None else decisions.amounts[row : row + 1]
    risks = zip(rule.actions, expected_losses(rule, posterior[None], amounts)[0], strict=True)
    costs = ", ".join(f"{label_text(action)} {risk:.6g}" for action, risk in risks)
    return [*lines, f"The least expected cost: {costs}, so {label_text(decisions.decision[row])}."]
