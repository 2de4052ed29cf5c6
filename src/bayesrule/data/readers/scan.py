"""Opening delimited text: finding its table, and cutting that into stretches."""

import codecs
import re
from collections.abc import Iterator, Sequence
from itertools import islice

from bayesrule.base import limits, sizes
from bayesrule.base.errors import InputError
from bayesrule.data.options import ReadOptions
from bayesrule.data.readers.delimited import Delimited
from bayesrule.data.readers.layout import find_footer, find_layout, trimmed
from bayesrule.data.readers.records import Dialect, Record
from bayesrule.data.readers.separator import NAMES, NO_SEPARATOR, find_dialect
from bayesrule.data.readers.stretches import Stretch, unread_format
from bayesrule.data.readers.text import Bytes

_HEAD_BYTES = 1 << 17
_HEAD_RECORDS = 1000
_HEAD_LINES = 8  # However wide they are.


def open_delimited(
    name: str, text: Bytes, reading: ReadOptions, expected: Sequence[str], sheet: bool = False
) -> Delimited:
    at = Stretch(start=len(codecs.BOM_UTF8) * (text.read(0, 3) == codecs.BOM_UTF8))
    separator = reading.separator
    if declared := re.match(r'"?sep=(.)"?\r?\n', text.read(at.start, 20).decode(errors="replace")):
        separator = separator or declared[1]
    skipped = max(reading.skip or 0, bool(declared))
    at = _after(at, text, Dialect(",", multiline=sheet), skipped, name)

    head = _head(text, at.start, name)
    if not sheet:
        _refuse_other_formats(head, name)
    dialect = Dialect(",") if sheet else find_dialect(head, separator, expected)
    first = [trimmed(record.cells) for record in islice(dialect.records(head), _HEAD_RECORDS)]
    if not any(map(any, first)):
        below = f" below line {skipped}" if skipped else ""
        raise InputError(f"{name} is empty{below}. Give a file that holds a table.")
    layout = find_layout(first, reading.has_header, reading.skip is None, expected, name)
    stretches = list(_stretches(_after(at, text, dialect, layout.start, name), text, dialect, name))
    stretches, footer = _without_footer(stretches, text, dialect, first[layout.start :])

    notes = [*layout.notes, *footer]
    if not sheet and dialect.separator != NO_SEPARATOR:
        marks = NAMES.get(dialect.separator, repr(dialect.separator))
        notes.insert(0, f"Cells are separated by {marks}.")
    if not sheet and (spanning := next((s for s in stretches if s.lines > s.rows), None)):
        lines = [record.lines for record in _records(spanning, text, dialect)]
        line = spanning.line + next(i for i, count in enumerate(lines) if count > 1)
        notes.append(f"Quoted cells span several lines, first at line {line}.")
    return Delimited(name, text, dialect, layout, tuple(stretches), tuple(notes), sheet)


def _head(text: Bytes, start: int, name: str) -> str:
    size = _HEAD_BYTES
    while (data := text.read(start, start + size)).count(b"\n") < _HEAD_LINES:
        if start + size >= text.size or size > limits.CELL_BYTES:
            break
        size *= 4
    if start + size < text.size:
        data = data[: data.rfind(b"\n") + 1]
        if not data:
            raise _too_long(name, 1)
    return data.decode(errors="replace")


def _refuse_other_formats(head: str, name: str) -> None:
    formats = {
        "an ARFF": r"(?is)\s*(%[^\n]*+\s*+)*+@relation\s",
        "a libsvm": r"(#.*\n)*([-+]?[\d.,]+( +(qid|\d+):[-+\d.eE]+)+ *(#.*)?\r?(\n|\Z))",
        "a JSON": r'\s*(\{\s*"[^"\n]*"\s*:|\[\s*[\[{])',
        "an HTML or XML": r"(?i)\s*<(\?xml|!doctype|html|table)",
    }
    for kind, pattern in formats.items():
        if re.match(pattern, head):
            raise unread_format(name, kind)


def _stretches(at: Stretch, text: Bytes, dialect: Dialect, name: str) -> Iterator[Stretch]:
    """Cut the text from `at` on at the ends of records, in one pass that parses no cell."""
    step = size = min(max(text.size // 1000, 1 << 15), sizes.BATCH_BYTES // 32)
    while at.start < text.size:
        data = text.read(at.start, at.start + size)
        length, rows, lines = dialect.whole_records(data, last=at.start + size >= text.size)
        if length:
            yield at._replace(size=length, rows=rows, lines=lines)
            at, size = Stretch(at.start + length, first=at.first + rows, line=at.line + lines), step
        elif size > limits.CELL_BYTES:
            raise _too_long(name, at.line)
        else:
            size = min(2 * size, limits.CELL_BYTES + 1)


def _records(stretch: Stretch, text: Bytes, dialect: Dialect) -> Iterator[Record]:
    data = text.read(stretch.start, stretch.start + stretch.size)
    return dialect.records(data.decode(errors="surrogateescape"))


def _length(records: Sequence[Record]) -> int:
    return sum(len(record.text.encode(errors="surrogateescape")) + 1 for record in records)


def _after(at: Stretch, text: Bytes, dialect: Dialect, count: int, name: str) -> Stretch:
    """The place `count` records on from `at`."""
    goal = at.first + count
    for stretch in _stretches(at, text, dialect, name) if count else ():
        passed = list(islice(_records(stretch, text, dialect), goal - stretch.first))
        lines = sum(record.lines for record in passed)
        at = Stretch(at.start + _length(passed), first=at.first + len(passed), line=at.line + lines)
        if at.first == goal:
            break
    return at


def _without_footer(
    stretches: list[Stretch], text: Bytes, dialect: Dialect, first: Sequence[list[str]]
) -> tuple[list[Stretch], list[str]]:
    if not stretches:
        return [], []
    ending = stretches[-2:]
    tail = ending[0]._replace(size=sum(stretch.size for stretch in ending))
    records = list(_records(tail, text, dialect))
    last = [trimmed(record.cells) for record in records[-_HEAD_RECORDS:]]
    count, notes = find_footer(last, first)
    del records[len(records) - count :]
    while records and records[-1].blank:
        records.pop()
    size = min(tail.size, _length(records))
    tail = tail._replace(size=size, rows=len(records), lines=sum(r.lines for r in records))
    return stretches[:-2] + [tail] * bool(records), notes


def _too_long(name: str, line: int) -> InputError:
    return InputError(
        f"{name}, line {line} starts a row of over {limits.CELL_BYTES:,} bytes, which is the "
        "limit. Shorten it, or look for a quote that is never closed."
    )
