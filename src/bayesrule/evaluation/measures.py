"""The measures that papers and model reviews ask for, each with its 95% interval."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from bayesrule.base.blas import serial_blas
from bayesrule.base.types import Label
from bayesrule.evaluation.intervals import Estimate, Linearised
from bayesrule.evaluation.outcome import BRIER
from bayesrule.evaluation.tally import Tally


@dataclass(frozen=True, eq=False)
class Measures:
    """How good the probabilities and the chosen rule are. Each measure has `value`, `low`, `high`.

    They are stated at the prior if one was given, and otherwise at the tested rows' own shares.

    Attributes
    ----------
    auc : Estimate
        The area under the ROC curve. With over two classes, the mean of each against the rest.
    brier : Estimate
        The mean squared error of the probability. With over two classes, the sum over them.
    average_precision, calibration_slope, calibration_intercept : Estimate
        Of the class `focus` against the rest.
    focus : label
        The class that was promised, or is dearest to miss; else the rarer of two, or the most
        missed of several.
    sensitivity, specificity, ppv, npv : dict of Estimate
        For each class against the rest. A row that goes to review is not decided as the class.
    """

    auc: Estimate
    brier: Estimate
    average_precision: Estimate
    calibration_slope: Estimate
    calibration_intercept: Estimate
    focus: Label
    sensitivity: dict[Label, Estimate]
    specificity: dict[Label, Estimate]
    ppv: dict[Label, Estimate]
    npv: dict[Label, Estimate]


@serial_blas()  # The products are small, and would only keep its threads spinning.
def measure(tally: Tally) -> Measures:
    outcome, focus, curves = tally.chosen, tally.focus, tally.curves
    classes, ranking, stated = (
        outcome.rule.classes,
        tally.rankings[focus],
        outcome.stated is not None,
    )
    slope, intercept = ranking.calibration(curves.offset(focus), stated)
    by_class = zip(*map(outcome.accuracy, range(len(classes))), strict=True)
    fewest = min(outcome.units(c) for c in np.flatnonzero(outcome.class_weight).tolist())
    precision = ranking.average_precision(curves.share, stated).bounded(outcome.units(focus))
    rest = max(outcome.rows - outcome.class_rows[focus], 1)
    return Measures(
        mean_auc(tally).bounded(fewest if len(classes) == 2 else outcome.units() / len(classes)),
        outcome.interval(brier(tally), 0, np.full(len(classes), _worst_brier(tally))),
        precision.allowing(-ranking.precision_at_stake(curves.share, rest), 0, 1),
        slope.estimate(),
        intercept.estimate(),
        classes[focus],
        *(dict(zip(classes, own, strict=True)) for own in by_class),
    )


def _ranked(tally: Tally) -> list[int]:
    """The classes over which the AUC is a mean. Two have one AUC between them.

    One that no model had learned is left out, or a single stray label would count as much as a
    whole class. Its rows are still among the rest of every other.
    """
    if len(tally.chosen.rule.classes) == 2:
        return [1]
    return [c for c, own in tally.rankings.items() if not own.is_unlearned] or list(tally.rankings)


def mean_auc(tally: Tally) -> Linearised:
    """Over the classes that the test rows have."""
    each = [tally.rankings[c].auc() for c in _ranked(tally)]
    values, influences = zip(*([a for a in each if not math.isnan(a.value)] or each), strict=True)
    return Linearised(float(np.mean(values)), np.mean(influences, axis=0))


def auc_by_slice(tally: Tally) -> list[float]:
    each = np.ma.masked_invalid([tally.rankings[c].auc_by_slice() for c in _ranked(tally)])
    return list(each.mean(axis=0).filled(np.nan).tolist())


def brier(tally: Tally) -> Linearised:
    return tally.chosen.mean(tally.chosen.totals.sums[BRIER] * (_worst_brier(tally) / 2))


def _worst_brier(tally: Tally) -> float:
    """By custom the squared errors are summed over the classes, but two count as one."""
    return 2.0 if len(_ranked(tally)) > 2 else 1.0
