"""A sheet of an xlsx workbook as CSV text, so that one reader finds the table in both."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from functools import partial
from string import ascii_uppercase, digits
from xml.etree import ElementTree

import fastexcel
import polars as pl
from xlsxwriter.utility import xl_cell_to_rowcol

from bayesrule.base import limits
from bayesrule.base.names import find, listing, normalise_name
from bayesrule.data.readers.reader import unsupported_format
from bayesrule.data.readers.text import ByteStore, Spool

_FILLED = r'<(?:\w+:)?c(?: [^>]*?)? r="[A-Z]+[0-9]+"(?:[^>]*[^/>])?>'
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+):([A-Z]+\d+)"')
_ERROR = re.compile(rb'<c r="([A-Z]+\d+)"[^>]* t="e"[^>/]*>.*?<v>(#[^<]*)')
_TOP_ROWS = 40
_DAMAGE = (fastexcel.FastExcelError, pl.exceptions.PolarsError, zipfile.BadZipFile, zlib.error)
_DAMAGE_IN_XML = (ElementTree.ParseError, LookupError, RuntimeError, ValueError)


def open_sheet(
    store: ByteStore, chosen: str | None, expected: Sequence[str]
) -> tuple[Spool, list[str]]:
    """Return the text of the chosen sheet, or else of the best one, and a note on the choice."""
    with store.damaged_if("workbook", *_DAMAGE, *_DAMAGE_IN_XML):
        book = _Workbook(store)
        sheets = list(book.xml_paths)
        if chosen is None:
            sheet = book.best_sheet(expected)
        elif chosen not in sheets and chosen.isdecimal() and 1 <= int(chosen) <= len(sheets):
            sheet = sheets[int(chosen) - 1]
        else:
            sheet = sheets[find(chosen, sheets, "sheet", f" in {store.name}")]
    others = [other for other in sheets if other != sheet]
    rest = f", and not {listing(others)}; `sheet=` chooses" if others else ""
    return Spool(store.name, partial(_as_csv, store, sheet)), [f"Read the sheet {sheet!r}{rest}."]


class _Workbook:
    def __init__(self, store: ByteStore) -> None:
        data = store.read(0, store.size)
        self.name, self.archive = store.name, zipfile.ZipFile(io.BytesIO(data))
        store.require_modest_expansion(sum(part.file_size for part in self.archive.infolist()))
        if "xl/workbook.xml" not in self.archive.namelist():
            raise unsupported_format(store.name, "a zip, ods or xlsb")
        links = ElementTree.fromstring(self.archive.read("xl/_rels/workbook.xml.rels"))
        targets = {link.get("Id"): link.get("Target", "") for link in links}
        self.xml_paths: dict[str, str] = {}
        self.visible: list[str] = []
        book = ElementTree.fromstring(self.archive.read("xl/workbook.xml"))
        for sheet in book.iterfind(".//{*}sheet"):
            target = next(targets[value] for key, value in sheet.items() if key.endswith("}id"))
            if "chartsheets" not in target:
                title = sheet.attrib["name"]
                self.xml_paths[title] = target[1:] if target.startswith("/") else f"xl/{target}"
                self.visible += [title] * (sheet.get("state", "visible") == "visible")
        self.reader = fastexcel.read_excel(data)

    def best_sheet(self, expected: Sequence[str]) -> str:
        """Choose the first sheet that is a table, has the most expected names, and is large."""
        sheets = self.visible or list(self.xml_paths)
        if len(sheets) == 1:
            return sheets[0]
        wanted = set(map(normalise_name, expected))
        is_table, matched, filled = {}, {}, {}
        for sheet in sheets:
            cells = self.cells(sheet)
            top = {normalise_name(c) for row in cells.head(_TOP_ROWS).rows() for c in row if c}
            filled[sheet] = sum(column.count() for column in cells)
            is_table[sheet] = cells.width > 1 and filled[sheet] > 3
            matched[sheet] = len(wanted & top)
        most = max(filled.values())
        return max(sheets, key=lambda s: (is_table[s], matched[s], 4 * filled[s] >= most))

    def cells(self, sheet: str) -> pl.DataFrame:
        """Read every cell as text, from the sheet's first row down."""
        xml = self.archive.read(self.xml_paths[sheet])
        load = partial(self.reader.load_sheet, sheet, header_row=None)
        if not (self._checked_height(xml, sheet) or load().width):
            return pl.DataFrame()
        texts, floats = load(skip_rows=0, dtypes="string"), load(skip_rows=0, dtypes="float")
        columns = list(map(_unrounded, texts.to_polars(), floats.to_polars()))
        left = texts.selected_columns[0].absolute_index
        for place, error in _ERROR.findall(xml):  # The library leaves these cells empty.
            i, j = xl_cell_to_rowcol(place.decode())
            if i < texts.height and 0 <= j - left < len(columns):
                columns[j - left].scatter(i, error.decode())
        for corners in _MERGED.findall(xml):
            (top, j), (bottom, _) = (xl_cell_to_rowcol(corner.decode()) for corner in corners)
            if top < bottom and 0 <= j - left < len(columns) and top < texts.height:
                column = columns[j - left]
                column.scatter(range(top, min(bottom + 1, len(column))), column[top])
        return pl.DataFrame(columns)

    def _checked_height(self, xml: bytes, sheet: str) -> int:
        """Refuse a huge range, since fastexcel allocates every cell up to the farthest."""
        tags = pl.Series([xml.decode(errors="replace")]).str.extract_all(_FILLED).explode()
        places = tags.drop_nulls().str.split(' r="').list.last().str.split('"').list.first()
        letters = places.str.strip_chars_end(digits).unique()
        bottom = int(
            places.str.strip_chars_start(ascii_uppercase).cast(int).to_numpy().max(initial=0)
        )
        width = max((xl_cell_to_rowcol(f"{letter}1")[1] for letter in letters), default=0) + 1
        # A filled cell takes some 20 bytes of XML, so only a nearly empty range passes len(xml).
        limit = max(limits.TABLE_CELLS // 50, len(xml))
        what = f"cells in the range of sheet {sheet!r} in {self.name}"
        limits.require_within(width * bottom, limit, what, "Clear the cells far from the table.")
        return bottom


def _unrounded(texts: pl.Series, floats: pl.Series) -> pl.Series:
    """Undo the library's rounding of numbers to nine places, and its padding of dates and times."""
    rounded = (texts.cast(pl.Float64, strict=False) != floats).fill_null(False)
    exact = floats.cast(pl.String).zip_with(rounded, texts).alias(texts.name)
    return exact.str.replace(r"^1899-12-3[01] (\d\d:.*)$|^(\d{4}-\d\d-\d\d) 00:00:00$", "${1}${2}")


def _as_csv(store: ByteStore, sheet: str) -> Iterator[bytes]:
    with store.damaged_if("workbook", *_DAMAGE, *_DAMAGE_IN_XML):
        cells = _Workbook(store).cells(sheet)
    # One shared string may fill many cells, and so expand far beyond the archive's own sizes.
    store.require_modest_expansion(sum(int(c.str.len_bytes().sum()) for c in cells))
    for part in cells.iter_slices():
        yield part.write_csv(include_header=False).encode()
