"""A sheet of an xlsx, xls or ods workbook as CSV text, so that one reader finds the table."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from functools import partial
from typing import Any

import polars as pl
import python_calamine as calamine

from bayesrule.base.errors import InputError
from bayesrule.base.language import _
from bayesrule.base.names import find, listing, normalise_name
from bayesrule.base.spelling import duration_text
from bayesrule.data.readers.sheet_ranges import SheetRanges, require_filled
from bayesrule.data.readers.text import ByteStore, Spool

_TOP_ROWS = 40


def open_sheet(store: ByteStore, chosen: str | None, expected: Sequence[str]) -> tuple[Spool, str]:
    """Return the text of the chosen sheet, or else of the best one, and a note on the choice."""
    with _opened(store) as book:
        sheets = book.sheets
        if chosen is None:
            sheet, cells = book.best_sheet(expected)
        else:
            numbered = (
                chosen not in sheets and chosen.isdecimal() and 0 < int(chosen) <= len(sheets)
            )
            where = f" in {store.name}"
            sheet = sheets[int(chosen) - 1 if numbered else find(chosen, sheets, "sheet", where)]
            cells = book.cells(sheet)
    others = [other for other in sheets if other != sheet]
    rest = _(", and not {others}; `sheet=` chooses", others=listing(others)) if others else ""
    text = Spool(store.name, partial(_sheet_as_csv, store, sheet), ready=_as_csv(cells))
    return text, _("Read the sheet {sheet!r}{rest}.", sheet=sheet, rest=rest)


class _Workbook:
    def __init__(self, store: ByteStore) -> None:
        data = store.read(0, store.size)
        self.store, self.ranges = store, SheetRanges(data, store.name)
        self.book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        found = [s for s in self.book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
        if not found:
            raise InputError(f"{store.name} has no sheet of cells. Give a file that holds a table.")
        self.sheets = [sheet.name for sheet in found]
        self.visible = [s.name for s in found if s.visible == calamine.SheetVisibleEnum.Visible]

    def best_sheet(self, expected: Sequence[str]) -> tuple[str, pl.DataFrame]:
        """Choose the first sheet that is a table, has the most expected names, and is large."""
        sheets = {sheet: self.cells(sheet) for sheet in self.visible or self.sheets}
        wanted = set(map(normalise_name, expected))
        filled = {sheet: sum(column.count() for column in sheets[sheet]) for sheet in sheets}

        def merit(sheet: str) -> tuple[bool, int, bool]:
            rows = sheets[sheet].head(_TOP_ROWS if wanted else 0).rows()
            top = {normalise_name(cell) for row in rows for cell in row if cell}
            is_table = sheets[sheet].width > 1 and filled[sheet] > 3
            return is_table, len(wanted & top), 4 * filled[sheet] >= max(filled.values())

        best = max(sheets, key=merit)
        return best, sheets[best]

    def cells(self, name: str) -> pl.DataFrame:
        """Read every cell as text, from the sheet's first row down."""
        self.ranges.check(name)
        merged = self.ranges.merged(self.book.sheet_names.index(name))
        sheet = self.book.get_sheet_by_name(name, load_merged_cells=merged is None)
        if sheet.start is None or sheet.end is None:
            return pl.DataFrame()
        area = (sheet.end[0] + 1) * (sheet.end[1] + 1)
        require_filled(area, 20 * self.store.size, f"sheet {name!r} in {self.store.name}")
        rows = sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
        for (top, j), (bottom, _right) in sheet.merged_cell_ranges if merged is None else merged:
            for row in rows[top + 1 : bottom + 1] if j < len(rows[0]) else ():
                row[j] = rows[top][j]
        columns = list(zip(*rows, strict=True))[sheet.start[1] :]
        # One shared string may fill many cells, and so expand far beyond the archive's own sizes.
        strings = (cell for column in columns for cell in column if type(cell) is str)
        self.store.require_modest_expansion(sum(map(len, strings)))
        return pl.DataFrame({str(j): _as_text(column) for j, column in enumerate(columns)})


@contextmanager
def _opened(store: ByteStore) -> Iterator[_Workbook]:
    # A damaged archive, its XML and the library raise errors of many unrelated classes.
    with store.damaged_if("workbook", Exception):
        try:
            yield _Workbook(store)
        except calamine.PasswordError:
            raise InputError(f"{store.name} has a password. Save a copy without one.") from None
        except BaseException as error:
            if type(error).__name__ == "PanicException":  # Rust's panic cannot be imported.
                raise ValueError(error) from None
            raise


def _as_text(cells: Sequence[Any]) -> pl.Series:
    """Write a column's cells. Numbers keep every digit, and whole ones have no '.0'."""
    numbers = pl.Series([cell if type(cell) is float else None for cell in cells], dtype=pl.Float64)
    whole = numbers.cast(pl.Int64, strict=False)
    texts = whole.cast(pl.String).zip_with((whole == numbers).fill_null(False), numbers.cast(str))
    places = numbers.is_null().arg_true()
    others = [cells[i] for i in places.to_list()]
    if not (types := set(map(type, others))) <= {str, type(None)}:
        others = [_cell_text(cell, among_times=time in types) for cell in others]
    return texts.scatter(places, pl.Series(others, dtype=pl.String)).replace("", None)


def _cell_text(cell: Any, among_times: bool) -> str | None:
    """Write a date or time in ISO 8601, and a duration as hours, minutes and seconds."""
    if among_times and isinstance(cell, date) and cell.year <= 1904:
        # A time of 24 hours or more, in a format that hides the days, is a date near the epoch.
        epoch = datetime(1904, 1, 1) if cell.year == 1904 else datetime(1899, 12, 31)
        elapsed = datetime.fromisoformat(str(cell)) - epoch
        return f"{elapsed // timedelta(hours=1)}:{epoch + elapsed:%M:%S}"
    if isinstance(cell, timedelta):
        return duration_text(cell)
    if isinstance(cell, calamine.CellError):
        return cell.value
    return None if cell is None else str(cell).lower() if isinstance(cell, bool) else str(cell)


def _sheet_as_csv(store: ByteStore, sheet: str) -> Iterator[bytes]:
    with _opened(store) as book:
        return _as_csv(book.cells(sheet))


def _as_csv(cells: pl.DataFrame) -> Iterator[bytes]:
    for part in cells.iter_slices():
        yield part.write_csv(include_header=False).encode()
