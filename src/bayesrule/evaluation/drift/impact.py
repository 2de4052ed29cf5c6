"""How much drift matters: the decisions that change when a column is moved back.

A sample's column is given the training distribution again, with as little change as that takes:
numbers keep their ranks, and only the surplus of a level or of gaps is dealt out anew.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayesrule.base.types import Array
from bayesrule.data.batch import Batch, Coded, Sparse
from bayesrule.decision.rule import Rule
from bayesrule.models.fitted import FittedModel
from bayesrule.models.reference.events import Event, strings_of
from bayesrule.models.reference.reference import Reference

_ROWS, _COLUMNS = 2000, 30


def impacts(
    model: FittedModel, reference: Reference, rule: Rule, rows: Batch, columns: Sequence[int]
) -> tuple[dict[int, float], float | None]:
    """The share of changed decisions for each of the first columns, and for those together.

    A text cannot be moved back, so it gets no figure.
    """
    columns = [j for j in columns if model.schema.used_kinds[j] != "text"][:_COLUMNS]
    if not columns:
        return {}, None
    chance = np.random.default_rng(0)
    rows = rows.take(np.sort(chance.permutation(len(rows))[:_ROWS]))
    choice = model.decide(rows, rule)[0].choice

    def changed(cells: dict[int, Array | Coded]) -> float:
        other = model.decide(_with_columns(rows, cells), rule)[0].choice
        return float(np.average(other != choice, weights=rows.weights))

    strings = set(model.schema.strings)
    restored = {
        j: (_levels if j in strings else _numbers)(reference, rows, j, chance) for j in columns
    }
    return {j: changed({j: cells}) for j, cells in restored.items()}, changed(restored)


def _redeal(codes: Array, wanted: Array, chance: np.random.Generator) -> Array:
    """The maximal coupling: codes that are too common give their surplus to those too rare."""
    found = np.bincount(codes, minlength=len(wanted)) / len(codes)
    if (lacking := (wanted - found).clip(0)).sum() < 1e-9:
        return codes
    dealt = chance.choice(len(wanted), len(codes), p=lacking / lacking.sum())
    return np.where(chance.random(len(codes)) * found[codes] < wanted[codes], codes, dealt)


def _gap_share(reference: Reference, column: int) -> float:
    return float(reference.shares[reference.events.span(column, Event.GAP)].sum())


def _levels(
    reference: Reference, rows: Batch, column: int, chance: np.random.Generator
) -> Array | Coded:
    events, cells, gaps = reference.events, strings_of(rows, column), _gap_share(reference, column)
    levels, other = events.span(column, Event.LEVEL), events.span(column, Event.OTHER)
    wanted = np.concatenate([reference.shares[levels], reference.shares[other]]) * (1 - gaps)
    codes = events.level_codes(cells, column) % (len(wanted) + 1)  # Any other level comes last.
    dealt = _redeal(codes, np.append(gaps, wanted), chance)
    kept = (dealt == codes) | (dealt == len(wanted))
    names = [*cells.levels, *events.names[levels]]
    codes = np.where(kept, cells.codes, np.where(dealt, dealt + len(cells.levels), 0))
    return Coded(codes.astype(np.int32), names).renamed(names)


def _numbers(
    reference: Reference, rows: Batch, column: int, chance: np.random.Generator
) -> Array | Coded:
    values, gaps = rows.numbers([column])[:, 0].astype(float), _gap_share(reference, column)
    own = reference.events.span(column, Event.ABOVE)
    cuts, below = reference.events.cuts[own], np.maximum.accumulate(1 - reference.shares[own])
    if not (reached := below > 0).any():
        return np.full(len(rows), np.nan) if gaps == 1 else values
    ranks, present = chance.random(len(rows)), np.flatnonzero(values == values)
    order = present[np.lexsort((ranks[present], values[present]))]
    ranks[order] = (np.arange(len(order)) + 0.5) / max(len(order), 1)
    moved = np.interp(ranks, below[reached], cuts[reached])
    moved[ranks > below[-1]] = np.floor(cuts[-1]) + 1
    if np.allclose(cuts, cuts.round(), rtol=1e-6, atol=1e-9):
        moved = np.ceil(moved - 1e-6 * np.abs(moved))
    stays = (below.searchsorted(ranks) == cuts.searchsorted(values)) & (values == values)
    missing = _redeal(np.isnan(values).astype(int), np.array([1 - gaps, gaps]), chance)
    return np.where(missing, np.nan, np.where(stays, values, moved))


def _with_columns(rows: Batch, columns: dict[int, Array | Coded]) -> Batch:
    if isinstance(cells := rows.cells, Sparse):
        matrix = cells.matrix().astype(float).tolil()
        for column, values in columns.items():
            matrix[:, [column]] = np.asarray(values)[:, None]
        return replace(rows, cells=Sparse.of(matrix.tocsr()))
    each = cells if isinstance(cells, list) else cells.T
    return replace(rows, cells=[columns.get(j, own) for j, own in enumerate(each)])
