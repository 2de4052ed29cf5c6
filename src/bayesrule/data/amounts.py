"""The columns that costs come from, read beside a table's other cells."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayesrule.base.errors import InputError
from bayesrule.base.names import find
from bayesrule.base.types import Array
from bayesrule.data.batch import Batch
from bayesrule.data.source import Selection, Source


def with_amounts(selection: Selection, source: Source, columns: Sequence[str]) -> Selection:
    if not columns:
        return selection
    where = f" in {source.name} to take a cost from, and it is no number"
    positions = tuple(find(name, source.names, "column", where) for name in columns)
    if selection.target in positions:
        raise InputError("A cost cannot come from the column of classes.")
    return replace(selection, amounts=positions)


def checked_amounts(batch: Batch, columns: Sequence[str]) -> Array | None:
    """Rows x columns. No decision is safe without its cost, so a gap is refused."""
    if not columns or (amounts := batch.amounts) is None:
        return None
    for row, k in np.argwhere(~(np.isfinite(amounts) & (amounts >= 0)))[:1].tolist():
        found = "no number" if np.isnan(amounts[row, k]) else f"{amounts[row, k]:g}"
        raise InputError(
            f"{batch.where(row)} has {found} in {columns[k]!r}, which a cost comes from. "
            "Give every row a number there, 0 or more."
        )
    return amounts
