"""The strongest reasons for each row's decision, as a column and its value in plain words."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from bayesrule.base.errors import InputError
from bayesrule.base.forking import require_polars
from bayesrule.base.kernel import kernel
from bayesrule.base.names import label_text
from bayesrule.base.threads import blocks
from bayesrule.base.types import Array
from bayesrule.data.batch import Batch
from bayesrule.decision.bayes import log
from bayesrule.decision.rule import UNDECIDED, Decisions, Rule
from bayesrule.models.fitted import FittedModel
from bayesrule.training.cell_texts import cell_texts

if TYPE_CHECKING:
    import polars as pl

_MOST_REASONS = 1000
_LEAST_EVIDENCE = 0.005
_BLOCK_CELLS = 2**18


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


def reasons_frame(texts: Array) -> pl.DataFrame:
    """`reason_1` and so on, from `reason_texts`."""
    import polars as pl

    require_polars()
    columns = enumerate(texts.T.tolist(), 1)
    return pl.DataFrame([pl.Series(f"reason_{k}", own, pl.String) for k, own in columns])


def reason_texts(
    model: FittedModel,
    batch: Batch,
    decisions: Decisions,
    count: int,
    evidence: Callable[[slice], Array],
) -> Array:
    """Rows x `count`, with None where a row has no more. `evidence` gives that of some rows."""
    if not (isinstance(count, int | np.integer) and 1 <= count <= _MOST_REASONS):
        raise InputError(
            f"The number of reasons must be from 1 to {_MOST_REASONS:,}, not {count!r}."
        )
    cells, texts = len(model.schema.used) * len(model.classes), np.full((len(batch), count), None)
    for rows in blocks(len(batch), _BLOCK_CELLS // cells + 1):
        some, choice = batch.take(rows), decisions.choice[rows]
        _write(model, some, decisions.rule, choice, evidence(rows), texts[rows])
    return texts


def _write(
    model: FittedModel, batch: Batch, rule: Rule, choice: Array, evidence: Array, out: Array
) -> None:
    """Only what favours the decision is a reason for it."""
    evidence, rows = np.maximum(evidence, -1e300), np.arange(len(batch))
    leader, rival, one_sided = contrasts(
        rule, choice, np.einsum("ijc->ic", evidence) + log(rule.prior)
    )
    factors = evidence[rows, :, leader] - evidence[rows, :, rival]
    strengths = np.where(one_sided[:, None], factors, np.abs(factors))
    strengths[choice == UNDECIDED] = 0
    row, place, column = _strongest(strengths, out.shape[1])
    favours = factors[row, column] > 0
    favoured, other = (
        np.where(favours, leader[row], rival[row]),
        np.where(favours, rival[row], leader[row]),
    )
    texts = np.empty(len(row), object)
    for j in np.flatnonzero(np.bincount(column)).tolist():
        own = np.flatnonzero(column == j)
        texts[own] = _cells(model, batch, j, row[own], favoured[own], other[own])
    if len(both := np.flatnonzero(~one_sided[row])):
        sides = np.array([f" (for {label_text(label)})" for label in model.classes], object)
        texts[both] += sides[favoured[both]]
    out[row, place] = texts


@kernel
def _strongest(strengths: Array, count: int) -> tuple[Array, Array, Array]:
    """The row, rank and column of each row's greatest strengths, which are used up."""
    found, used = np.empty((3, len(strengths) * min(count, strengths.shape[1])), np.int64), 0
    for i in range(len(strengths)):
        for rank in range(count):
            column, best = -1, _LEAST_EVIDENCE
            for j in range(strengths.shape[1]):
                if strengths[i, j] > best:
                    column, best = j, strengths[i, j]
            if column < 0:
                break
            found[0, used], found[1, used], found[2, used] = i, rank, column
            strengths[i, column], used = 0, used + 1
    return found[0, :used], found[1, :used], found[2, :used]


def _cells(
    model: FittedModel, batch: Batch, column: int, rows: Array, favoured: Array, other: Array
) -> Array:
    """One column's cells in words. A text is shown by its most telling word."""
    name = model.schema.used_names[column]
    texts = cell_texts(batch, model.schema, column, rows, f"{name} = ")
    texts[np.equal(texts, None)] = f"{name} is missing"  # type: ignore[call-overload]
    for part in model.classifier.parts if model.schema.used_kinds[column] == "text" else ():
        words = part.strongest_words(batch.take(rows), column, favoured, other)
        if words is not None:
            texts[words != ""] = f"{name} has “" + words[words != ""] + "”"
    return texts
