"""Choosing the reader for a file by its first bytes. A format's library is imported when met."""

import re
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import AnyStr

from bayesrule.base.language import _
from bayesrule.data.options import ReadOptions
from bayesrule.data.readers import json_records
from bayesrule.data.readers.decoded import open_decoded
from bayesrule.data.readers.folder import open_parts, parts_in_zip, parts_on_disk
from bayesrule.data.readers.parquet import open_parquet
from bayesrule.data.readers.reader import Reader, unsupported_format
from bayesrule.data.readers.scan import open_delimited
from bayesrule.data.readers.statistical import decode_statistical
from bayesrule.data.readers.text import ByteStore, OnDisk, as_utf8, is_pipe, open_bytes

_MAGIC_BYTES = 512
_HEAD_BYTES = 1 << 17
_PARQUET = rb"PAR1[\x15\x19]"
_BINARY = {"Parquet": _PARQUET, "zip": rb"PK(\x03\x04|\x05\x06)", "xls": rb"\xd0\xcf\x11\xe0"}
_STATISTICAL = {
    "SPSS": rb"\$FL[23]@\(#\)",
    "SPSS portable": rb"(?s).{40}ASCII SPSS PORT FILE",
    "Stata": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
    "SAS": rb"\0{12}\xc2\xea\x81\x60",
    "SAS transport": rb"HEADER RECORD\*{7}LIB",
}
_UNSUPPORTED = {
    "a PDF": rb"%PDF-",
    "a NumPy": rb"\x93NUMPY",
    "an SQLite": rb"SQLite format",
    "a tar": rb"(?s).{257}ustar(\x0000|  \0)",
    "an HTML or XML": rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table)",
}
_LABEL, _PAIR = r"[-+]?[\d.,]++([eE][-+]?\d++)?", r"[ \t]++(qid|\d++):[-+\w.]++"
_LINE_END = r"[ \t\r]*+(#|\n|\d*+:?\Z)"  # The head may end inside a long line.
_COMMENTS = r"(\s*+(//|#|```).*+)*+\s*+"
_TEXT = {
    "ARFF": r"(?i)\s*+(%[^\n]*+\s*+)*+@relation\s",
    # A row of zeros is a bare label.
    "libsvm": rf"(\s*+(#.*+|{_LABEL}[ \t\r]*+(?=\n)))*+\s*+{_LABEL}({_PAIR})++{_LINE_END}",
    "JSON lines": rf'{_COMMENTS}\{{\s*"[^"\n]*"\s*:',
    "JSON": rf"{_COMMENTS}\[\s*[\[{{]",
}
_CLOCK_TIMES = re.compile(r"(\S++[ \t]++\d\d?:[0-5]\d[ \t\r]*+(\n|\Z)){3}")  # 12:30 is no pair.


def open_reader(path: str, options: ReadOptions, expected: Sequence[str]) -> Reader:
    """Open a file, a folder, or standard input for '-'. `expected` names help to find columns."""
    if path != "-" and Path(path).is_dir():
        return open_parts(OnDisk(path), parts_on_disk(path), _open, options, expected)
    store = open_bytes(path)
    partitioned = not is_pipe(path) and "=" in Path(path).absolute().parent.name
    if partitioned and re.match(_PARQUET, store.read(0, 8)):
        return open_parts(store, parts_on_disk(path), _open, options, expected)
    return _open(store, options, expected)


def _open(store: ByteStore, options: ReadOptions, expected: Sequence[str]) -> Reader:
    magic = store.read(0, _MAGIC_BYTES)
    if kind := _matching(_STATISTICAL, magic):
        decode = partial(decode_statistical, kind=kind, encoding=options.encoding)
        return open_decoded(store, decode)
    match _matching(_BINARY, magic):
        case "Parquet":
            return open_parquet(store)
        case "zip":
            return _open_zip(store, options, expected)
        case "xls":
            return _open_workbook(store, options, expected)
    if kind := _matching(_UNSUPPORTED, magic):
        raise unsupported_format(store.name, kind)
    store, encoding = as_utf8(store, options.encoding)
    reader = _open_text(store, options, expected)
    return (
        reader
        if encoding == "utf-8"
        else _noted(reader, _("The encoding is {encoding}.", encoding=encoding))
    )


def _open_text(store: ByteStore, options: ReadOptions, expected: Sequence[str]) -> Reader:
    head = store.read(0, _HEAD_BYTES).decode("utf-8-sig", errors="replace")
    match None if options.separator else _matching(_TEXT, head):
        case "ARFF":
            from bayesrule.data.readers.weka import decode_arff

            return open_decoded(store, decode_arff)
        case "libsvm" if not _CLOCK_TIMES.match(head):
            from bayesrule.data.readers.libsvm import open_libsvm

            return open_libsvm(store, expected)
        case "JSON lines":
            return open_decoded(store, json_records.decode_lines)
        case "JSON":
            return open_decoded(store, json_records.decode_array)
    return open_delimited(store, options, expected, spreadsheet=False)


def _open_zip(store: ByteStore, options: ReadOptions, expected: Sequence[str]) -> Reader:
    errors = zipfile.BadZipFile, NotImplementedError, OSError, ValueError
    with store.damaged_if("workbook or zip file", *errors), store.open() as file:
        members = zipfile.ZipFile(file).infolist()
    store.require_modest_expansion(sum(member.file_size for member in members))
    names = {member.filename for member in members}
    if "xl/workbook.xml" in names or {"mimetype", "content.xml"} <= names:
        return _open_workbook(store, options, expected)
    if "[Content_Types].xml" in names:
        raise unsupported_format(store.name, "an xlsb, Word or PowerPoint")
    return open_parts(store, parts_in_zip(store, members), _open, options, expected)


def _open_workbook(store: ByteStore, options: ReadOptions, expected: Sequence[str]) -> Reader:
    from bayesrule.data.readers.workbook import open_sheet

    text, note = open_sheet(store, options.sheet, expected)
    return _noted(open_delimited(text, options, expected, spreadsheet=True), note)


def _matching(patterns: Mapping[str, AnyStr], start: AnyStr) -> str | None:
    return next((kind for kind, pattern in patterns.items() if re.match(pattern, start)), None)


def _noted(reader: Reader, note: str) -> Reader:
    return replace(reader, notes=(note, *reader.notes))
