"""A few rows of plain values, as a form or JSON gives them, as a source."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from bayesrule.base.errors import InputError
from bayesrule.base.names import find, label_text
from bayesrule.base.types import Array
from bayesrule.data.batch import RowIndex
from bayesrule.data.columns import ColumnProfile, profile_columns
from bayesrule.data.memory import MemorySource
from bayesrule.data.schema import Schema
from bayesrule.data.source import Selection

Cell: TypeAlias = str | int | float | bool | None
Record: TypeAlias = Mapping[str, Cell]

_EXACT = 2**53


class RecordReader:
    """Lays rows out in a model's columns, and any `extra` ones. A column left out is a gap.

    A row may also have the model's target. Any other name is refused.
    """

    def __init__(self, schema: Schema, extra: Sequence[str] = ()) -> None:
        self.schema = schema
        added = tuple(name for name in extra if name not in schema.names)
        self.names = schema.names + added if added else schema.names
        self._known = tuple(dict.fromkeys([*self.names, *filter(None, [schema.target])]))
        self._exact = frozenset(self._known)
        self.strings = frozenset(schema.used[k] for k in schema.strings)

    def source(self, rows: Sequence[Record]) -> "RecordSource":
        spelt = [row if self._exact.issuperset(row) else self._respelt(row) for row in rows]
        return RecordSource(self, spelt)

    def _respelt(self, row: Record) -> Record:
        found: dict[str, Cell] = {}
        for written, cell in row.items():
            name = written
            if name not in self._exact:
                name = self._known[find(written, self._known, "column", " in the model")]
            if name in found:
                raise InputError(f"A row has the column {name!r} twice.")
            found[name] = cell
        return found


class RecordSource(MemorySource):
    """Builds no frame, which for one row would take longer than the decision."""

    name = "the rows"

    def __init__(self, reader: RecordReader, records: Sequence[Record]) -> None:
        self.names, self.named, self.rows = reader.names, reader.schema.named, len(records)
        self._strings, self._records = reader.strings, records

    def column(self, position: int, rows: RowIndex) -> Array:
        name = self.names[position]
        cells = [record.get(name) for record in self._records]
        if position in self._strings:  # As text, or else True and 1 would be one level.
            cells = [cell if cell is None else label_text(cell) for cell in cells]
        elif all(map(_is_float, cells)):
            return np.array(cells, float)[rows]
        else:
            cells = [cell if _is_float(cell) else str(cell) for cell in cells]
        return np.array(cells, object)[rows]

    def profile(self) -> list[ColumnProfile]:
        columns = [self.column(j, slice(0, self.rows)) for j in range(len(self.names))]
        return profile_columns(columns, self.options, trust_strings=True)

    def block(self, selection: Selection, rows: RowIndex) -> None:
        return None


def _is_float(cell: Cell) -> bool:
    return cell is None or type(cell) is float or (type(cell) is int and abs(cell) < _EXACT)
