"""The solution of a stated problem, for a terminal and as JSON."""

import math
from itertools import pairwise
from typing import Any

from rich.console import RenderableType

from bayesrule.base.names import label_text
from bayesrule.display.terminal import grid
from bayesrule.theory.roc import Roc, roc_columns
from bayesrule.theory.solution import Solution


def solution_record(solution: Solution) -> dict[str, Any]:
    """Plain values, keyed by label. An endless side of a region is None."""
    classes, actions = (
        [*map(label_text, names)] for names in (solution.rule.classes, solution.rule.actions)
    )
    record = {
        "error": solution.error,
        "standard_error": solution.standard_error,
        "correct": solution.correct,
        "review": solution.reviewed,
        "risk": solution.risk,
        "prior": dict(zip(classes, solution.rule.prior.tolist(), strict=True)),
        "confusion": {
            truth: dict(zip(actions, row, strict=True))
            for truth, row in zip(classes, solution.confusion.tolist(), strict=True)
        },
    }
    if solution.regions:
        drawn = _chances(solution)
        record["boundaries"] = solution.boundaries
        record["regions"] = [
            {
                "low": low if math.isfinite(low) else None,
                "high": high if math.isfinite(high) else None,
                "decision": label_text(decision),
            }
            | ({"chances": drawn[low]} if low in drawn else {})
            for low, high, decision in solution.regions
        ]
    return record


def _chances(solution: Solution) -> dict[float, dict[str, float]]:
    """By the low end of each randomised region, the probability of each decision."""
    return {
        low: {label_text(decision): p for decision, p in chances.items()}
        for low, _, chances in solution.randomised
    }


def roc_record(roc: Roc) -> dict[str, Any]:
    """The endless first threshold is None."""
    points = {name: values.tolist() for name, values in roc_columns(roc).items()}
    points["threshold"][0] = None
    return {"positive": label_text(roc.positive), "auc": roc.auc, **points}


def solution_text(
    best: Solution, chosen: Solution | None, bounds: dict[str, float] | None
) -> list[RenderableType]:
    """The totals of the best rule, beside those of any chosen threshold; then the details."""
    shown = {"best rule": best} | ({"your threshold": chosen} if chosen else {})
    totals = {"P(e), error": "error", "P(c), correct": "correct"}
    if best.standard_error:
        totals["standard error"] = "standard_error"
    if best.rule.reviews:
        totals["sent to review"] = "reviewed"
    if any(solution.risk != solution.error for solution in shown.values()):
        totals["expected cost"] = "risk"
    rows = [[name, *(getattr(s, key) for s in shown.values())] for name, key in totals.items()]
    rows += [[f"{name.title()} bound", value] for name, value in (bounds or {}).items()]
    parts: list[RenderableType] = [grid(["", *shown], rows)]
    for title, solution in shown.items():
        parts += ["", f"Under {'the ' * (solution is best)}{title}:"] if chosen else []
        parts += _details(solution)
    return parts


def _details(solution: Solution) -> list[RenderableType]:
    rule = solution.rule
    confusion = grid(
        ["truth", "prior", *(f"decided {label_text(action)}" for action in rule.actions)],
        zip(rule.classes, rule.prior, *solution.confusion.T, strict=True),
    )
    if not solution.regions:
        return ["", confusion]
    digits = _digits(solution.boundaries)
    drawn = {
        low: ", ".join(f"{decision} with probability {p:.6g}" for decision, p in chances.items())
        for low, chances in _chances(solution).items()
    }
    regions = [
        (drawn.get(low, d), f"{low:.{digits}g}", f"{high:.{digits}g}")
        for low, high, d in solution.regions
    ]
    return ["", grid(["decide", "from", "to"], regions), "", confusion]


def _digits(boundaries: list[float]) -> int:
    """Six significant digits, and more to show fractions and tell neighbours apart."""
    size = max(map(abs, boundaries), default=1.0)
    gap = min([1.0, *(b - a for a, b in pairwise(boundaries) if b > a)])
    return min(max(6, math.ceil(math.log10(size or 1) - math.log10(gap)) + 3), 16)
