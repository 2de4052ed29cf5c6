"""Counts of the cells that should be numbers or dates and are not. They add over batches."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from bayesrule.base.errors import InputError
from bayesrule.base.language import _, sentences

_NOTED_COLUMNS = 10


class UnreadableCells(NamedTuple):
    """Those of one column. `first` is one of them, at `place`, and is not a `wanted`."""

    cells: int
    first: str
    place: str
    wanted: str


@dataclass(frozen=True, eq=False)
class Unreadable:
    columns: dict[str, UnreadableCells] = field(default_factory=dict)

    def __add__(self, later: Unreadable) -> Unreadable:
        if not later.columns:
            return self
        columns = later.columns | self.columns
        for name in self.columns.keys() & later.columns.keys():
            total = self.columns[name].cells + later.columns[name].cells
            columns[name] = columns[name]._replace(cells=total)
        return Unreadable(self.columns | columns)

    def refuse_most(self, rows: int) -> None:
        """Refuse a column that is unreadable in over half of a table's `rows`."""
        for count, first, place, wanted in self.columns.values():
            if 2 * count > rows:
                raise InputError(
                    _(
                        "{place}: {first!r} is not a {wanted}, and the column is unreadable in "
                        "{count:,} of {rows:,} rows. Correct the cells, or say how they are "
                        "written with `missing=`, `decimal=` or `dates=`.",
                        place=place,
                        first=first,
                        wanted=wanted,
                        count=count,
                        rows=rows,
                    )
                )

    def notes(self, rows: int) -> list[str]:
        """Return a note on each column, unless one must be refused."""
        self.refuse_most(rows)
        notes = [
            sentences(
                [
                    _(
                        "{place}: {first!r} is not a {wanted}, and counts as missing.",
                        place=place,
                        first=first,
                        wanted=wanted,
                    ),
                    _("The column has {count:,} such cells.", count=count) if count > 1 else "",
                ]
            )
            for count, first, place, wanted in self.columns.values()
        ]
        if (more := len(notes) - _NOTED_COLUMNS) > 1:
            notes[_NOTED_COLUMNS:] = [_("{more:,} more columns have unreadable cells.", more=more)]
        return notes


ALL_READABLE = Unreadable()
