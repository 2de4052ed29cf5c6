"""A subject column: it has many values with few rows each, and those rows are very alike."""

import re
from typing import NamedTuple

import numpy as np

from bayesrule.base.types import Array
from bayesrule.data.batch import Batch, Coded
from bayesrule.data.recognition import named_like_id
from bayesrule.data.schema import Schema
from bayesrule.stats.classes import gini_impurity
from bayesrule.training.groups.similarity import Cells, gathered, thinned

_SUBJECT = re.compile(
    r"(?i)patient|subject|participant|person|donor|speaker|customer|client|user|animal|mouse|mrn"
    r"|^name$|患者|病人|病历|受试|被试|姓名|客户|用户"
)
_GLANCE_ROWS = 600
_LEAST_PAIRS = 20
_LEAST_SUBJECTS, _LEAST_UNNAMED = 8, 12
_ALIKE, _ALIKE_IF_NAMED = 0.3, 0.12
"""The concordance that shows subjects. These are correlations of about 0.6 and 0.3."""
_PURE, _ALIKE_IF_PURE = 0.02, 0.03
"""Where each value has one class, any likeness beyond chance shows subjects."""


class Subject(NamedTuple):
    """`is_id` says that the column is no measurement: it holds names, or numbers its values."""

    column: int
    is_id: bool


def named_like_subject(name: str) -> bool:
    return named_like_id(name) or _SUBJECT.search(name) is not None


def find_subject(sample: Batch, schema: Schema, candidates: set[int]) -> Subject | None:
    """Among some columns of the batch, the one whose rows are most alike. An id comes first."""
    rows = np.arange(0, len(sample), len(sample) // _GLANCE_ROWS + 1)
    glance, found = sample.take(rows) if len(rows) < len(sample) else sample, []
    cells = None
    for column, values in _discrete_columns(glance, schema, candidates):
        name, classes = schema.used_names[column], glance.target.codes
        # A glance rules most columns out, unless their values are so many that few meet in it.
        if not named_like_subject(name):
            few = len(np.unique(values)) < _LEAST_UNNAMED
            if few or (disagreement := _disagreement(values, classes)) > 0.7:
                continue
            cells, triples = cells or Cells.of(glance, schema), _triples(values, classes)
            measurable = disagreement > _PURE and triples.shape[1] > 5 * _LEAST_PAIRS
            if measurable and cells.concordance(triples, cells.columns != column) < _ALIKE / 2:
                continue
        nominal = schema.used_kinds[column] == "categorical"
        every = sample.coded(column)
        if concordance := likeness(sample, schema, every, name, column):
            levels = every.compact().levels
            counts_up = (
                not nominal
                and float(levels[-1]) - float(levels[0]) < 2 * len(levels)
                and float(levels[0]) <= 1
            )
            found.append((nominal or named_like_id(name) or counts_up, concordance, column))
    return Subject(max(found)[2], max(found)[0]) if found else None


def likeness(sample: Batch, schema: Schema, cells: Coded, name: str, column: int = -1) -> float:
    """How alike the rows with equal `cells` are, or 0 if the column is not one of subjects."""
    values, classes = cells.float_codes(), sample.target.codes
    count, named = np.count_nonzero(cells.counts()), named_like_subject(name)
    if count < _LEAST_SUBJECTS or (not named and np.count_nonzero(cells.codes) < 0.9 * len(sample)):
        return 0.0
    disagreement = _disagreement(values, classes)
    class_count = int(np.count_nonzero(np.bincount(classes)))
    pure = disagreement <= _PURE and count >= max(_LEAST_UNNAMED, 4 * class_count)
    telling = disagreement < 0.5 and count >= max(_LEAST_UNNAMED, len(sample) ** 0.5 / 2)
    if not (named or pure or telling):
        return 0.0
    concordance = group_concordance(sample, schema, values, column)
    if named and pure:  # An id that fixes the class says nothing of a new subject.
        return max(concordance, _ALIKE_IF_PURE)
    needed = _ALIKE_IF_PURE if pure else _ALIKE_IF_NAMED if named else _ALIKE
    return concordance if concordance > needed else 0.0


def _disagreement(values: Array, classes: Array) -> float:
    """How often two rows with one value differ in class, as a share of chance: 1 - kappa.

    It is NaN if too few rows share a value.
    """
    order = values.argsort()[: np.count_nonzero(values == values)]
    ordered, class_count = values[order], int(classes.max()) + 1
    value = np.append(0, np.cumsum(ordered[1:] != ordered[:-1]))[: len(order)]
    by_chance = (len(order) - 1 - value.max(initial=0)) * gini_impurity(classes)
    if by_chance < _LEAST_PAIRS / 2:
        return np.nan
    cell, in_cell = np.unique(value * class_count + classes[order], return_counts=True)
    in_value = np.bincount(value)[cell // class_count]
    return float(in_cell @ (1 - in_cell / in_value) / by_chance)


def group_concordance(sample: Batch, schema: Schema, values: Array, column: int = -1) -> float:
    triples = _triples(values, sample.target.codes)
    if triples.shape[1] < _LEAST_PAIRS:
        return 0.0
    cells, places = gathered(sample, schema, triples)
    return cells.concordance(places, cells.columns != column)


def _discrete_columns(glance: Batch, schema: Schema, among: set[int]) -> list[tuple[int, Array]]:
    """The columns of levels or whole numbers that have enough values to be subjects."""
    numbers = glance.numbers(schema.numeric)
    whole = np.flatnonzero(~(numbers[:20] % 1 > 0).any(axis=0))
    # A wide table's id stands at one end.
    found = [(schema.numeric[k], numbers[:, k]) for k in np.union1d(whole[:24], whole[-8:])]
    for column in schema.by_kind.get("categorical", ()):
        if len((own := glance.coded(column)).levels) >= _LEAST_SUBJECTS:
            found.append((column, own.float_codes()))
    return [(j, v) for j, v in found if j in among and len(set(v[::4].tolist())) >= _LEAST_SUBJECTS]


def _triples(values: Array, classes: Array) -> Array:
    """Three rows of a class: two with one value, and one with the next.

    The third tells an id from a measurement, whose neighbouring values also have similar rows.
    """
    order = np.lexsort((values, classes))
    values, classes = values[order], classes[order]
    same = (values[1:] == values[:-1]) & (classes[1:] == classes[:-1])
    pairs, starts = np.flatnonzero(same), np.append(np.flatnonzero(~same) + 1, len(values))
    following = starts.searchsorted(pairs + 1, "right")
    pairs, following = pairs[following < len(starts) - 1], following[following < len(starts) - 1]
    # Each pair meets a different row of the next value, so that no one row sways the result.
    third = starts[following] + pairs % (starts[following + 1] - starts[following])
    kept = classes[third] == classes[pairs]
    return thinned(order[np.array([pairs, pairs + 1, third])[:, kept]])
