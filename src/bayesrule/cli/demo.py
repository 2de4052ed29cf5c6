"""`bayesrule demo`: a lab's whole job on real cell data."""

from pathlib import Path
from typing import Any

import numpy as np

import bayesrule as br
from bayesrule.base.errors import InputError
from bayesrule.base.saving import PAGE_ENDINGS
from bayesrule.cli.console import show
from bayesrule.cli.flags import flag
from bayesrule.display.terminal import plain

_PREVALENCE, _MISS = 0.02, 20


def demo(
    report: Path = flag(
        "The page; report.html by default.", "FILE", default="report.html", endings=PAGE_ENDINGS
    ),
) -> None:
    """Learn from the Wisconsin cell data, decide at 2% prevalence, and explain one sample."""
    import polars as pl
    from sklearn.datasets import load_breast_cancer

    from bayesrule.display.evaluation_words import INTERVALS, fates_in_words
    from bayesrule.display.measure_tables import class_measures
    from bayesrule.display.model_text import story_text
    from bayesrule.display.templates import is_report

    if report.exists() and not is_report(report):
        raise InputError(f"{report} exists and is no report of ours. Name another with --report.")
    data = load_breast_cancer()
    cells = pl.DataFrame(data.data, list(map(str, data.feature_names)))
    cells = cells.with_columns(diagnosis=data.target_names[data.target])
    screening: Any = {"prior": {"malignant": _PREVALENCE}, "costs": {"malignant": _MISS}}

    evaluation = br.evaluate(cells, "diagnosis", **screening)
    outcome = evaluation.chosen
    (false_alarms, caught) = 1000 * outcome.shares * outcome.rates[:, 1]
    ill = 1000 * _PREVALENCE
    sensitivity, specificity, ppv = class_measures(evaluation).rows[1][1:4]
    show(
        plain(f"1. Learn from {evaluation.rows} samples of breast cells (Wisconsin)", "bold"),
        f"On samples that it has not seen, the model is wrong {evaluation.error:.1%} of the time.",
        f"Naive Bayes is wrong {evaluation.naive_error:.1%} of the time, "
        f"and always saying benign {evaluation.baseline:.1%}.",
        "",
        plain(f"2. Screen where {_PREVALENCE:.0%} are malignant, and a miss costs {_MISS}", "bold"),
        fates_in_words(evaluation),
        f"Sensitivity {sensitivity}, specificity {specificity}, PPV {ppv}. {INTERVALS}",
        f"Of {ill:.0f} malignant in 1,000 it catches {caught:.1f}, "
        f"with {false_alarms:.1f} false alarms.",
        f"That costs {outcome.real_cost:.0f}, and the model expected {outcome.claimed_cost:.0f}. "
        f"Flagging none would cost {ill * _MISS:.0f}.",
        "",
    )
    # A sample near the threshold, explained by a model that has not seen it.
    odds = evaluation.validation.log_likelihood(evaluation.tested) @ [-1, 1]
    row = int(np.abs(odds + np.log(_PREVALENCE / (1 - _PREVALENCE)) + 2).argmin())
    model = br.fit(cells.filter(np.arange(len(cells)) != row), "diagnosis")
    story = model.explain(cells[row], **screening).story(most=3)
    show(
        plain(f"3. Explain sample {row + 1}, which is in truth {cells[row, -1]}", "bold"),
        *story_text(story),
        "",
    )
    br.report(evaluation, report, title="Screening breast-cell samples")
    show(f"Wrote {report}. Next: bayesrule evaluate YOUR_FILE --target COLUMN")
