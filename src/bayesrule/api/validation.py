"""The public functions that test models on one table: `evaluate` and `compare`."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from bayesrule.api.learning import fit
from bayesrule.base.errors import InputError, warn
from bayesrule.base.names import listing
from bayesrule.base.public import gather, public
from bayesrule.data.options import ReadOptions
from bayesrule.decision.given import decide
from bayesrule.decision.policy import ByLabel, Policy, Prior
from bayesrule.evaluation.comparison import Comparison
from bayesrule.evaluation.cross_validation import require_affordable
from bayesrule.evaluation.evaluation import Evaluation, cross_validate
from bayesrule.evaluation.splits import DEFAULT_FOLDS, make_splits
from bayesrule.models.registry import MODELS, resolve
from bayesrule.models.settings import DEFAULT_MODEL, Settings
from bayesrule.training.preparation import for_model, open_labelled, prepare
from bayesrule.training.training_data import refuse_repeats


@public(fit, decide)
def evaluate(
    data: Any,
    target: Any = None,
    *,
    folds: int | str = DEFAULT_FOLDS,
    time: Any = None,
    model: str = DEFAULT_MODEL,
    kinds: str | Mapping[Any, str] | None = None,
    ignore: Sequence[str | int] | str = (),
    weight: Any = None,
    group: Any = None,
    m: float | None = None,
    p: Any = None,
    k: int | None = None,
    radius: float | None = None,
    bandwidth: float | str | Mapping[Any, float | str] | None = None,
    exact_labels: bool = False,
    class_per_file: bool = False,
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
    loss: Any = None,
    capacity: float | str | None = None,
) -> Evaluation:
    """Cross-validate a model: how often it will be wrong, and what its decisions will cost.

    Parameters
    ----------
    data, target
        As in `bayesrule.fit`.
    folds : int or "loo", default 5
        The number of stratified folds. "loo" leaves out one row, or one group, at a time. With
        `time` it is the number of periods that are tested.
    time : str or vector, default None
        A column of dates, times or numbers, or those values. The rows are cut into `folds` + 1
        periods, and each but the first tests a model of the earlier rows. It is no feature.
    model, kinds, ignore, weight, group, m, p, k, radius, bandwidth, exact_labels, class_per_file
        As in `bayesrule.fit`.
    encoding, separator, has_header, skip, decimal, dates, missing, sheet
        As in `bayesrule.fit`.
    prior, costs, review, recall, confidence, minimax, loss, capacity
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
    options = dict(locals())
    settings = resolve(gather(Settings, options))
    (evaluation,) = _on_same_splits([settings], options)
    for note in evaluation.notes:
        warn(note)
    return evaluation


@public(fit, decide, evaluate)
def compare(
    data: Any,
    target: Any = None,
    *,
    models: Sequence[str] | str = (DEFAULT_MODEL, "naive"),
    folds: int | str = DEFAULT_FOLDS,
    time: Any = None,
    kinds: str | Mapping[Any, str] | None = None,
    ignore: Sequence[str | int] | str = (),
    weight: Any = None,
    group: Any = None,
    m: float | None = None,
    p: Any = None,
    k: int | None = None,
    radius: float | None = None,
    bandwidth: float | str | Mapping[Any, float | str] | None = None,
    exact_labels: bool = False,
    class_per_file: bool = False,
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
    loss: Any = None,
    capacity: float | str | None = None,
) -> Comparison:
    """Test several models on the same folds or periods, and say whether they differ.

    Parameters
    ----------
    data, target
        As in `bayesrule.fit`.
    models : sequence of str, default ("auto", "naive")
        Two or more names of models. An option such as `k` goes to those that take it.
    folds, time
        As in `bayesrule.evaluate`.
    kinds, ignore, weight, group, m, p, k, radius, bandwidth, exact_labels, class_per_file
        As in `bayesrule.fit`.
    encoding, separator, has_header, skip, decimal, dates, missing, sheet
        As in `bayesrule.fit`.
    prior, costs, review, recall, confidence, minimax, loss, capacity
        As in `bayesrule.decide`.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> import bayesrule as br
    >>> comparison = br.compare("study.csv", "diagnosis", ignore="cell_id", models=["naive", "lda"])
    >>> sorted(comparison.evaluations)
    ['lda', 'naive']
    """
    options = dict(locals())
    names = re.split(r"\s*[,，]\s*", models.strip(" ,，")) if isinstance(models, str) else models
    evaluations = _on_same_splits(_each_model(names, gather(Settings, options)), options)
    for note in dict.fromkeys(note for own in evaluations for note in own.notes):
        warn(note)
    return Comparison({own.model: own for own in evaluations})


def _each_model(names: Sequence[str], shared: Settings) -> list[Settings]:
    """An option that none of the models takes is refused."""
    names = [resolve(Settings(str(name))).model for name in names]
    if len(set(names)) < max(len(names), 2):
        raise InputError(f"A comparison needs two or more different models, not {listing(names)}.")
    special = {option for own in MODELS.values() for option in own.options}
    taken = {option for name in names for option in MODELS[name].options}
    unset = (dict.fromkeys((special & taken) - set(MODELS[name].options)) for name in names)
    pairs: Iterable[tuple[str, dict[str, Any]]] = zip(names, unset, strict=True)
    return [resolve(replace(shared, model=name, **own)) for name, own in pairs]


def _on_same_splits(models: Sequence[Settings], options: Mapping[str, Any]) -> list[Evaluation]:
    """`options` are the arguments of `evaluate`. All share the first model's groups and focus."""
    target, weight, group, time = (options[name] for name in ("target", "weight", "group", "time"))
    policy, reading = gather(Policy, options), gather(ReadOptions, options)
    source = open_labelled(
        options["data"], target, weight, group, reading, time, (), options["class_per_file"]
    )
    refuse_repeats(source.fingerprints(), "The same file is given twice.")
    data = prepare(
        source,
        models[0],
        target,
        options["ignore"],
        weight,
        group,
        time=time,
        costs=policy.cost_columns,
    )
    classes, rows = len(data.sampled.target.compact().levels), len(data.sampled)
    if classes > max(rows / 2, 20):
        raise InputError(
            f"The target has {classes:,} classes in {rows:,} rows, too few rows for each to be "
            "tested. Is it a measurement or an id? Name the target with `target=`."
        )
    splits = make_splits(data, options["folds"])
    tables = [data, *(for_model(data, own) for own in models[1:])]
    for settings, table in zip(models, tables, strict=True):
        require_affordable(settings, table, splits)
    first = cross_validate(models[0], data, splits, policy)
    others = zip(models[1:], tables[1:], strict=True)
    return [first, *(cross_validate(*own, splits, policy, first.tally.focus) for own in others)]
