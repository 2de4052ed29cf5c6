"""The public function `evaluate`."""

from collections.abc import Mapping, Sequence
from typing import Any

from bayesrule.api.learning import fit
from bayesrule.base.errors import InputError, warn
from bayesrule.base.public import gather, public
from bayesrule.data.options import ReadOptions
from bayesrule.decision.given import decide
from bayesrule.decision.policy import ByLabel, Policy, Prior
from bayesrule.evaluation.cross_validation import make_folds
from bayesrule.evaluation.evaluation import Evaluation, cross_validate
from bayesrule.models.registry import resolve
from bayesrule.models.settings import DEFAULT_MODEL, Settings
from bayesrule.training.preparation import open_labelled, prepare
from bayesrule.training.training_data import refuse_repeats


@public(fit, decide)
def evaluate(
    data: Any,
    target: Any = None,
    *,
    folds: int = 5,
    model: str = DEFAULT_MODEL,
    kinds: str | Mapping[Any, str] | None = None,
    ignore: Sequence[str | int] | str = (),
    weight: Any = None,
    group: Any = None,
    m: float | None = None,
    p: Any = None,
    k: int | None = None,
    radius: float | None = None,
    exact_labels: bool = False,
    encoding: str | None = None,
    separator: str | None = None,
    has_header: bool | None = None,
    skip: int | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    missing: Sequence[str] | None = None,
    sheet: str | None = None,
    prior: Prior = None,
    costs: ByLabel = None,
    review: float | str | None = None,
    recall: ByLabel = None,
    confidence: float | str = 0.95,
    minimax: bool = False,
) -> Evaluation:
    """Cross-validate a model: how often it will be wrong, and what its decisions will cost.

    Parameters
    ----------
    data, target
        As in `bayesrule.fit`.
    folds : int, default 5
        The number of stratified folds, from 2 to 100.
    model, kinds, ignore, weight, group, m, p, k, radius, exact_labels
        As in `bayesrule.fit`.
    encoding, separator, has_header, skip, decimal, dates, missing, sheet
        As in `bayesrule.fit`.
    prior, costs, review, recall, confidence, minimax
        As in `bayesrule.decide`.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> import bayesrule as br
    >>> evaluation = br.evaluate("study.csv", "diagnosis", ignore="cell_id", costs={"malignant": 5})
    >>> evaluation.error < evaluation.baseline
    True
    """
    settings, policy = resolve(gather(Settings, locals())), gather(Policy, locals())
    source = open_labelled(data, target, weight, group, gather(ReadOptions, locals()))
    refuse_repeats(source.fingerprints(), "The same file is given twice.")
    prepared = prepare(source, settings, target, ignore, weight, group)
    classes, rows = len(prepared.sampled.target.compact().levels), len(prepared.sampled)
    if classes > max(rows / 2, 20):
        raise InputError(
            f"The target has {classes:,} classes in {rows:,} rows, too few rows for each to be "
            "tested. Is it a measurement or an id? Name the target with `target=`."
        )
    evaluation = cross_validate(settings, prepared, make_folds(prepared, folds), policy)
    for note in evaluation.notes:
        warn(note)
    return evaluation
