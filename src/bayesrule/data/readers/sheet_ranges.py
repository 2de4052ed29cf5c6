"""How far the sheets of a workbook reach, from their XML.

The library allocates every cell up to the farthest, so a huge range must be refused before it runs.
"""

import io
import re
import zipfile
from string import ascii_uppercase, digits
from xml.etree import ElementTree

import polars as pl

from bayesrule.base import limits

Merged = list[tuple[tuple[int, int], tuple[int, int]]]

_FILLED = r'<(?:\w+:)?c(?: [^>]*?)? r="[A-Z]+[0-9]+"(?:[^>]*[^/>])?>'
_ODS_CELL = re.compile(rb"<table:(?:covered-)?table-cell\b([^>]*)>")
_ODS_COUNT = re.compile(rb'number-(rows-repeated|columns-repeated|rows-spanned)="(\d+)"')
_ODS_VALUE = b"office:value-type"


class SheetRanges:
    """An ods workbook is loaded whole, so it is checked at once. An xls sheet is never huge."""

    def __init__(self, data: bytes, name: str) -> None:
        self._name = name
        self._xlsx_paths: dict[str, str] = {}
        self._ods_merged: list[Merged] = []
        if not data.startswith(b"PK"):
            return
        self._archive = zipfile.ZipFile(io.BytesIO(data))
        if "xl/workbook.xml" in self._archive.namelist():
            self._xlsx_paths = _xlsx_paths(self._archive)
            return
        xml, total = self._archive.read("content.xml"), 0
        for table in re.split(rb"<table:table[\s>]", xml)[1:]:
            area, merged = _ods_range(table)
            require_filled(total := total + area, len(xml), f"the sheets in {name}")
            self._ods_merged.append(merged)

    def check(self, sheet: str) -> None:
        if path := self._xlsx_paths.get(sheet):
            xml = self._archive.read(path)
            require_filled(_xlsx_area(xml), len(xml), f"sheet {sheet!r} in {self._name}")

    def merged(self, sheet: int) -> Merged | None:
        """Return the corners of an ods sheet's merged cells. The library knows the others'."""
        return self._ods_merged[sheet] if self._ods_merged else None


def require_filled(area: int, size: int, where: str) -> None:
    """A filled cell takes some 20 bytes, so only a nearly empty range has more cells than bytes."""
    limit, remedy = max(limits.TABLE_CELLS // 50, size), "Clear the cells far from the table."
    limits.require_within(area, limit, f"cells in the range of {where}", remedy)


def _xlsx_paths(archive: zipfile.ZipFile) -> dict[str, str]:
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    paths = {}
    for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
        target = next(targets[value] for key, value in sheet.items() if key.endswith("}id"))
        paths[sheet.attrib["name"]] = target[1:] if target.startswith("/") else f"xl/{target}"
    return paths


def _xlsx_area(xml: bytes) -> int:
    """Count the cells up to the farthest filled one, or give a bound if that is small."""
    last = re.match(rb' r="[A-Z]*(\d+)"', xml[xml.rfind(b' r="') :][:30])
    if last and (bound := 26 * int(last[1])) < len(xml) and not re.search(rb' r="[A-Z]{2}', xml):
        return bound
    tags = pl.Series([xml.decode(errors="replace")]).str.extract_all(_FILLED).explode()
    places = tags.drop_nulls().str.split(' r="').list.last().str.split('"').list.first()
    bottom = places.str.strip_chars_start(ascii_uppercase).cast(int).to_numpy().max(initial=0)
    widths = (
        sum(26**k * (ord(letter) - ord("A") + 1) for k, letter in enumerate(reversed(letters)))
        for letters in places.str.strip_chars_end(digits).unique()
    )
    return int(bottom) * max(widths, default=0)


def _ods_range(table: bytes) -> tuple[int, Merged]:
    """Count the cells up to the farthest filled one, and find those merged over several rows."""
    top = height = width = 0
    merged: Merged = []
    for row in re.split(rb"<table:table-row(?=[\s>/])", table)[1:]:
        repeats, left = 1, 0
        if b"table:number-" not in row:
            width = max(width, row.count(b"<table:table-cell", 0, row.rfind(_ODS_VALUE) + 1))
        else:
            repeats = int(dict(_ODS_COUNT.findall(row)).get(b"rows-repeated", 1))
            for attributes in _ODS_CELL.findall(row):
                counts = dict(_ODS_COUNT.findall(attributes))
                if (span := int(counts.get(b"rows-spanned", 1))) > 1:
                    merged.append(((top, left), (top + span - 1, left)))
                left += int(counts.get(b"columns-repeated", 1))
                width = max(width, left) if _ODS_VALUE in attributes else width
        top += repeats
        height = top if _ODS_VALUE in row else height
    return height * width, merged
