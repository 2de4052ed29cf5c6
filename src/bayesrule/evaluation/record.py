"""An evaluation as plain values for JSON, in which what could not be measured is null."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from bayesrule.base.names import label_text
from bayesrule.evaluation.intervals import plain

if TYPE_CHECKING:
    from bayesrule.evaluation.evaluation import Evaluation

_FIGURES = ("log_loss", "baseline", "floor", "fitted_error", "auc", "brier")
_OVERALL = ("auc", "average_precision", "brier", "calibration_slope", "calibration_intercept")
_BY_CLASS = ("sensitivity", "specificity", "ppv", "npv")


def as_record(evaluation: Evaluation) -> dict[str, Any]:
    chosen, measures = evaluation.chosen, evaluation.measures

    def keyed(values: Iterable[float]) -> dict[str, float | None]:
        """By class, and then by any further action."""
        return dict(zip(map(label_text, chosen.rule.actions), map(plain, values), strict=False))

    return {
        "model": evaluation.model,
        "rows": evaluation.rows,
        "classes": {label_text(label): count for label, count in evaluation.counts.items()},
        "columns": evaluation.columns,
        "method": evaluation.method,
        "folds": evaluation.folds,
        "error": evaluation.error,
        "interval": evaluation.interval,
        **{name: plain(getattr(evaluation, name)) for name in _FIGURES},
        "recall": keyed(evaluation.recall.values()),
        "confusion": evaluation.confusion.tolist(),
        "focus": label_text(measures.focus),
        "measures": {name: getattr(measures, name).to_dict() for name in _OVERALL},
        "metrics": {
            label_text(c): {name: getattr(measures, name)[c].to_dict() for name in _BY_CLASS}
            for c in evaluation.classes
        },
        "per_1000": {
            "prior": keyed(chosen.shares),
            "rule_prior": keyed(chosen.rule.prior),
            "decisions": keyed(chosen.per_thousand.values()),
            "recall": keyed(chosen.recall.values()),
            "real_cost": chosen.real_cost,
            "interval": chosen.cost[1:],
            "claimed_cost": chosen.claimed_cost,
        },
        "sliced_by": evaluation.sliced_by,
        "slices": [
            {
                "name": str(own.name),
                "rows": own.rows,
                "prior": keyed(own.outcome.shares),
                "error": own.error.to_dict(),
                "auc": plain(own.auc),
                "real_cost": own.cost.to_dict(),
                "claimed_cost": own.outcome.claimed_cost,
            }
            for own in evaluation.slices
        ],
    }
