"""The options of `fit` and `evaluate`, and the study that they describe."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any, TypedDict

import numpy as np

from bayesrule.base.errors import InputError
from bayesrule.base.names import find
from bayesrule.data.options import ReadOptions
from bayesrule.data.sources import in_memory, open_source
from bayesrule.models.settings import Settings
from bayesrule.training.study import Study, begun


class FitOptions(TypedDict, total=False):
    """model: auto, naive, tan, aode, lda, qda or neighbors.

    ignore: columns to leave out. weight: a column of row weights, or the weights themselves.
    `Settings` describes the next six, and `ReadOptions` the rest, which apply to files.
    """

    model: str
    ignore: Sequence[str | int] | str
    weight: Any
    m: float | None
    p: Any
    kinds: str | Mapping[Any, str] | None
    k: int | None
    radius: float | None
    exact_labels: bool
    encoding: str | None
    separator: str | None
    has_header: bool | None
    skip: int | None
    decimal: str | None
    dates: str | None
    missing: tuple[str, ...] | None
    sheet: str | None


def _those_of(group: Any, options: Mapping[str, Any]) -> Any:
    return group(**{f.name: options[f.name] for f in fields(group) if f.name in options})


def study_of(data: Any, target: Any, options: FitOptions) -> tuple[Settings, Study]:
    for name in options.keys() - FitOptions.__annotations__.keys():
        known = list(FitOptions.__annotations__)
        raise InputError(f"The option {name!r} is spelled {known[find(name, known, 'option')]!r}.")
    settings = _those_of(Settings, options)
    weight = options.get("weight")
    ignore = options.get("ignore", ())
    labels, weights = (value if np.ndim(value) else None for value in list[Any]([target, weight]))
    if labels is None and weights is None:
        expected = [target] if isinstance(target, str) and not target.isdecimal() else []
        source = open_source(data, _those_of(ReadOptions, options), expected)
    else:
        source = in_memory(data, labels, weights)
    ignore = [ignore] if isinstance(ignore, str) else ignore
    return settings, begun(source, settings, target, ignore, weight if weights is None else None)
