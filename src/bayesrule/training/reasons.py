"""The strongest reasons for each row's decision, as a column and its value in plain words."""

from __future__ import annotations

import unicodedata
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesrule.base.errors import InputError
from bayesrule.base.forking import require_polars
from bayesrule.base.language import _
from bayesrule.base.names import label_text
from bayesrule.base.threads import blocks
from bayesrule.base.types import Array, Label
from bayesrule.data.batch import Batch
from bayesrule.data.formats import ColumnFormat
from bayesrule.data.times import time_text
from bayesrule.decision.bayes import log
from bayesrule.decision.rule import UNDECIDED, Decisions, Rule
from bayesrule.models.fitted import FittedModel

if TYPE_CHECKING:
    import polars as pl

_MOST_REASONS = 1000
_LEAST_EVIDENCE = 0.005
_LONGEST_VALUE = 80


def value_text(value: Label | None, written: ColumnFormat, bounds: Mapping[Any, str]) -> str:
    """A cell as it was written: a date, a percentage, a bound, or a number with its unit."""
    if value is None:
        return _("missing")
    if value in bounds:
        return bounds[value]
    if isinstance(value, str | bool) or not np.isfinite(value):
        return label_text(value)
    if written.types[0] in ("date", "time") and abs(value) < 700_000:
        return time_text(value, written)
    if written.unit == "%":
        return f"{100 * value:.10g}%"
    number = (
        f"{value:.10g}" if isinstance(value, float) and abs(value) < 1e10 else label_text(value)
    )
    if written.unit and unicodedata.category(written.unit[-1]) == "Sc":  # A currency sign leads.
        return f"{written.unit}{number}".replace(f"{written.unit}-", f"-{written.unit}")
    return f"{number} {written.unit}" if written.unit else number


def contrasts(rule: Rule, choice: Array, log_joint: Array) -> tuple[Array, Array, Array]:
    """For each row, the class that its action suits, the likeliest other, and if it suits any.

    Review, or an action such as a further test, suits none. It sets the two likeliest side by side.
    """
    suits = rule.suited == choice[:, None]
    one_sided, joint = suits.any(axis=1) & ~suits.all(axis=1), log_joint.clip(-1e300)
    leader = np.where(suits | ~one_sided[:, None], joint, -np.inf).argmax(axis=1)
    suits[~one_sided] = False
    suits[np.arange(len(leader)), leader] = True
    return leader, np.where(suits, -np.inf, joint).argmax(axis=1), one_sided


def require_count(count: int) -> None:
    if not (isinstance(count, int | np.integer) and 1 <= count <= _MOST_REASONS):
        raise InputError(
            f"The number of reasons must be from 1 to {_MOST_REASONS:,}, not {count!r}."
        )


def reasons_frame(
    model: FittedModel,
    batch: Batch,
    decisions: Decisions,
    count: int,
    evidence: Array | None = None,
) -> pl.DataFrame:
    """`reason_1` and so on. A row with fewer has nulls. `evidence` is found if not given."""
    import polars as pl

    require_count(count)
    require_polars()
    width, texts = len(model.schema.used), np.full((count, len(batch)), None, object)
    for rows in blocks(len(batch), 2**18 // (width * len(model.classes)) + 1):
        some = batch.take(rows)
        own = model.classifier.evidence(some, width) if evidence is None else evidence[rows]
        texts[: min(count, width), rows] = _reasons(
            model, some, decisions.rule, decisions.choice[rows], own, count
        )
    return pl.DataFrame(
        [pl.Series(f"reason_{k}", own.tolist(), pl.String) for k, own in enumerate(texts, 1)]
    )


def _reasons(
    model: FittedModel, batch: Batch, rule: Rule, choice: Array, evidence: Array, count: int
) -> Array:
    """Reasons x rows. Only what favours the decision is a reason for it."""
    evidence, rows = np.maximum(evidence, -1e300), np.arange(len(batch))
    leader, rival, one_sided = contrasts(rule, choice, evidence.sum(axis=1) + log(rule.prior))
    factors = evidence[rows, :, leader] - evidence[rows, :, rival]
    strengths = np.where(one_sided[:, None], factors, np.abs(factors))
    strengths[choice == UNDECIDED] = 0
    columns = np.argsort(-strengths, axis=1, kind="stable")[:, :count]
    row, place = np.nonzero(np.take_along_axis(strengths, columns, axis=1) >= _LEAST_EVIDENCE)
    column = columns[row, place]
    favours = factors[row, column] > 0
    favoured, other = (
        np.where(favours, a[row], b[row]) for a, b in ((leader, rival), (rival, leader))
    )
    texts = np.empty(len(row), object)
    for j in np.unique(column).tolist():
        own = np.flatnonzero(column == j)
        texts[own] = _cells(model, batch, j, row[own], favoured[own], other[own])
    sides = np.array([f" (for {label_text(label)})" for label in model.classes], object)
    texts[~one_sided[row]] += sides[favoured[~one_sided[row]]]
    found = np.full(columns.shape[::-1], None, object)
    found[place, row] = texts
    return found


def _cells(
    model: FittedModel, batch: Batch, column: int, rows: Array, favoured: Array, other: Array
) -> Array:
    """One column's cells in words. A text is shown by its most telling word."""
    name, written = model.schema.used_names[column], model.schema.own_selection.format(column)
    cells = batch.only([column]).take(rows).coded(0).compact()
    values = (
        value_text(level, written, batch.bounds.get(column, {}))[:_LONGEST_VALUE]
        for level in cells.levels
    )
    texts: Array = np.array([f"{name} is missing", *(f"{name} = {v}" for v in values)], object)[
        cells.codes
    ]
    if model.schema.used_kinds[column] == "text":
        for part in model.classifier.parts:
            if (
                words := part.strongest_words(batch.take(rows), column, favoured, other)
            ) is not None:
                texts[words != ""] = f"{name} has “" + words[words != ""] + "”"
    return texts
