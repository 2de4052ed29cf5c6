"""What a person must know to fill in each column of a model: its levels, or its usual range."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

from bayesrule.base.names import label_text
from bayesrule.data.formats import ColumnFormat
from bayesrule.data.times import time_text
from bayesrule.models.ensemble.likelihood import EnsembleLikelihood
from bayesrule.models.families.discrete import TableLikelihood
from bayesrule.models.fitted import FittedModel
from bayesrule.models.reference.events import Event

_TAIL = 0.01
_SLACK = 0.005  # A sample's percentile has a little more or less than its share beyond it.


@dataclass(frozen=True)
class Field:
    """levels: those that training showed. open_ended: whether others are to be expected.

    usual: about the 1st and the 99th percentile, written as the column is read.
    """

    name: str
    type: Literal["number", "date", "moment", "time", "level", "text"]
    levels: tuple[str, ...] = ()
    open_ended: bool = False
    usual: tuple[str, str] | None = None
    unit: str = ""


def model_fields(model: FittedModel, most: int) -> list[Field]:
    """The first `most` columns that the model reads."""
    schema, levels = model.schema, _levels(model)
    open_ended = model.coverage.open_ended if model.coverage else ()
    fields = []
    for j, (name, kind) in enumerate(zip(schema.used_names[:most], schema.used_kinds)):  # noqa: B905
        written = schema.own_selection.format(j)
        if kind == "text":
            fields.append(Field(name, "text"))
        elif kind == "categorical":
            known = tuple(sorted(levels[j] - {""}, key=_natural))
            fields.append(Field(name, "level", known, j in open_ended))
        elif written.types[0] == "boolean":
            fields.append(Field(name, "level", ("False", "True")))
        else:
            fields.append(_measurement(name, written, _usual_range(model, j)))
    return fields


def _levels(model: FittedModel) -> dict[int, set[str]]:
    found: dict[int, set[str]] = defaultdict(set)
    for part in model.classifier.parts:
        if isinstance(part, EnsembleLikelihood):
            coder = part.first.discretizer
            pairs = list(zip(coder.nominal, coder.levels, strict=True))
        elif isinstance(table := getattr(part, "alone", part), TableLikelihood):
            pairs = list(zip(map(int, table.columns), table.tables.levels, strict=True))
        else:
            continue
        for column, levels in pairs:
            found[column].update(map(label_text, levels))
    if model.reference:
        events = model.reference.events
        for column in model.schema.by_kind.get("categorical", ()):
            found[column].update(events.names[events.span(column, Event.LEVEL)])
    return found


def _natural(level: str) -> tuple[float, str, str]:
    """Numbers by their value, and then words."""
    try:
        number = float(level)
    except ValueError:
        number = math.inf
    return number if number == number else math.inf, level.casefold(), level


def _usual_range(model: FittedModel, column: int) -> tuple[float, float] | None:
    """From the reference, or from the extremes in a model that has none."""
    if column not in model.schema.numeric:
        return None
    if reference := model.reference:
        span = reference.events.span(column, Event.ABOVE)
        cuts, above = reference.events.cuts[span], reference.shares[span]
        low, high = cuts[above <= 1 - _TAIL + _SLACK], cuts[above <= _TAIL + _SLACK]
        if len(high) and len(cuts) > 1:
            return float(low[0]), float(high[0])
    if model.coverage is None:
        return None
    k = model.schema.numeric.index(column)
    return float(model.coverage.low[k]), float(model.coverage.high[k])


def _measurement(name: str, written: ColumnFormat, ends: tuple[float, float] | None) -> Field:
    if ends is not None and not -1e300 < ends[0] <= ends[1] < 1e300:
        ends = None
    if written.types[0] == "date":
        whole = all(abs(end - round(end)) < 0.01 for end in ends or ())
        days = ends and (time_text(round(ends[0]), written), time_text(round(ends[1]), written))
        return Field(name, "date" if whole else "moment", usual=days)
    if written.types == ("time",):
        spans = ends and (time_text(ends[0], written), time_text(ends[1], written))
        return Field(name, "time", usual=spans)
    return Field(name, "number", usual=ends and _rounded(ends, written), unit=written.unit)


def _rounded(ends: tuple[float, float], written: ColumnFormat) -> tuple[str, str]:
    """To three digits of their distance."""
    scale, sign = (100, "%") if written.unit == "%" else (1, "")
    distance = scale * (ends[1] - ends[0] or abs(ends[0]))
    digits = 2 - math.floor(math.log10(distance)) if distance > 1e-200 else 0
    low, high = (f"{round(scale * end, digits) + 0.0:.12g}{sign}" for end in ends)
    mark = "," if written.decimal == "," else "."
    return low.replace(".", mark), high.replace(".", mark)
