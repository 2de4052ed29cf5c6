"""A sheet of an xlsx workbook as CSV text, so that one reader finds the table in both."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from string import ascii_uppercase, digits
from xml.etree import ElementTree

import fastexcel
import polars as pl
from xlsxwriter.utility import xl_cell_to_rowcol

from bayesrule.base import limits
from bayesrule.base.errors import InputError
from bayesrule.base.names import find, listing, normalise_name
from bayesrule.data.readers.stretches import unread_format
from bayesrule.data.readers.text import Bytes, Spool, require_modest_expansion

_FILLED = r'<(?:\w+:)?c(?: [^>]*?)? r="[A-Z]+[0-9]+"(?:[^>]*[^/>])?>'
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+):([A-Z]+\d+)"')
_ERROR = re.compile(rb'<c r="([A-Z]+\d+)"[^>]* t="e"[^>/]*>.*?<v>(#[^<]*)')
_TOP_ROWS = 40


def open_sheet(
    name: str, source: Bytes, chosen: str | None, expected: Sequence[str]
) -> tuple[Spool, list[str]]:
    """The text of the chosen sheet, or else of the likeliest, and a note on the choice."""
    with _readable(name):
        book = _Book(name, source)
        sheets = list(book.parts)
        if chosen is None:
            sheet = book.likeliest(expected)
        elif chosen not in sheets and chosen.isdecimal() and 1 <= int(chosen) <= len(sheets):
            sheet = sheets[int(chosen) - 1]
        else:
            sheet = sheets[find(chosen, sheets, "sheet", f" in {name}")]
    others = [other for other in sheets if other != sheet]
    rest = f", and not {listing(others)}; --sheet chooses" if others else ""
    return Spool(partial(_as_csv, name, source, sheet)), [f"Read the sheet {sheet!r}{rest}."]


class _Book:
    def __init__(self, name: str, source: Bytes) -> None:
        data = source.read(0, source.size)
        self.name, self.archive = name, zipfile.ZipFile(io.BytesIO(data))
        unpacked = sum(member.file_size for member in self.archive.infolist())
        require_modest_expansion(source.size, unpacked, name)
        if "xl/workbook.xml" not in self.archive.namelist():
            raise unread_format(name, "a zip, ods or xlsb")
        links = ElementTree.fromstring(self.archive.read("xl/_rels/workbook.xml.rels"))
        targets = {link.get("Id"): link.get("Target", "") for link in links}
        self.parts: dict[str, str] = {}
        self.visible: list[str] = []
        for sheet in ElementTree.fromstring(self.archive.read("xl/workbook.xml")).iterfind(
            ".//{*}sheet"
        ):
            target = next(targets[value] for key, value in sheet.items() if key.endswith("}id"))
            if "chartsheets" not in target:
                title = sheet.attrib["name"]
                self.parts[title] = target[1:] if target.startswith("/") else f"xl/{target}"
                self.visible += [title] * (sheet.get("state", "visible") == "visible")
        self.reader = fastexcel.read_excel(data)

    def likeliest(self, expected: Sequence[str]) -> str:
        """The first of the sheets that best match the expected names, are tables, and are large."""
        sheets = self.visible or list(self.parts)
        if len(sheets) == 1:
            return sheets[0]
        wanted = set(map(normalise_name, expected))
        traits = {}
        for sheet in sheets:
            cells = self.cells(sheet)
            top = {
                normalise_name(cell) for row in cells.head(_TOP_ROWS).rows() for cell in row if cell
            }
            filled = sum(column.count() for column in cells)
            traits[sheet] = (cells.width > 1 and filled > 3, len(wanted & top), filled)
        most = max(filled for *_, filled in traits.values())
        return max(sheets, key=lambda sheet: (*traits[sheet][:2], 4 * traits[sheet][2] >= most))

    def cells(self, sheet: str) -> pl.DataFrame:
        """Every cell as text, from the sheet's first row down."""
        xml = self.archive.read(self.parts[sheet])
        load = partial(self.reader.load_sheet, sheet, header_row=None)
        if not (self._checked_height(xml, sheet) or load().width):
            return pl.DataFrame()
        texts, floats = load(skip_rows=0, dtypes="string"), load(skip_rows=0, dtypes="float")
        columns = list(map(_exact, texts.to_polars(), floats.to_polars()))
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
        """The library holds every cell up to the farthest, whether it is filled or not."""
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


def _exact(texts: pl.Series, floats: pl.Series) -> pl.Series:
    """Undo the library's rounding of numbers to nine places, and its padding of dates and times."""
    rounded = (texts.cast(pl.Float64, strict=False) != floats).fill_null(False)
    exact = floats.cast(pl.String).zip_with(rounded, texts).alias(texts.name)
    return exact.str.replace(r"^1899-12-3[01] (\d\d:.*)$|^(\d{4}-\d\d-\d\d) 00:00:00$", "${1}${2}")


def _as_csv(name: str, source: Bytes, sheet: str) -> Iterator[bytes]:
    with _readable(name):
        cells = _Book(name, source).cells(sheet)
    # One shared string may fill many cells, and so expand far beyond the archive's own sizes.
    require_modest_expansion(source.size, sum(int(c.str.len_bytes().sum()) for c in cells), name)
    for part in cells.iter_slices():
        yield part.write_csv(include_header=False).encode()


@contextmanager
def _readable(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (
        fastexcel.FastExcelError,
        pl.exceptions.PolarsError,
        zipfile.BadZipFile,
        zlib.error,
        ElementTree.ParseError,
        LookupError,
        RuntimeError,
        ValueError,
    ) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{name} is a damaged workbook ({cause}). Save it again.") from None
