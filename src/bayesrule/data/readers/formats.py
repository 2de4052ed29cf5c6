"""Choosing the reader for a file by its first bytes."""

from collections.abc import Sequence
from dataclasses import replace

from bayesrule.data.options import ReadOptions
from bayesrule.data.readers.parquet import open_parquet
from bayesrule.data.readers.reader import Reader, unsupported_format
from bayesrule.data.readers.scan import open_delimited
from bayesrule.data.readers.text import as_utf8, open_bytes

_UNSUPPORTED = {
    b"\xd0\xcf\x11\xe0": "an old .xls or a password-protected Excel",
    b"%PDF-": "a PDF",
    b"\x93NUMPY": "a NumPy",
    b"SQLite format": "an SQLite",
    b"\xfd7zXZ": "an xz",
    b"\x28\xb5\x2f\xfd": "a zstd",
}


def open_reader(path: str, options: ReadOptions, expected: Sequence[str]) -> Reader:
    """Open a file, or standard input for '-'. `expected` names help to find the header."""
    store = open_bytes(path)
    magic = store.read(0, 16)
    for start, kind in _UNSUPPORTED.items():
        if magic.startswith(start):
            raise unsupported_format(store.name, kind)
    if magic.startswith((b"PAR1\x15", b"PAR1\x19")):
        return open_parquet(store)
    if spreadsheet := magic.startswith(b"PK\x03\x04"):
        from bayesrule.data.readers.workbook import open_sheet

        store, notes = open_sheet(store, options.sheet, expected)
    else:
        store, encoding = as_utf8(store, options.encoding)
        notes = [] if encoding == "utf-8" else [f"The encoding is {encoding}."]
    reader = open_delimited(store, options, expected, spreadsheet)
    return replace(reader, notes=(*notes, *reader.notes))
