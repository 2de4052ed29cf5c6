"""Opening delimited text: finding its table, and indexing that by row ranges."""

import codecs
import re
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise

from bayesrule.base import limits, sizes
from bayesrule.base.errors import InputError
from bayesrule.base.language import _
from bayesrule.data.options import ReadOptions
from bayesrule.data.readers.delimited import DelimitedReader, shortened
from bayesrule.data.readers.dialect import Dialect
from bayesrule.data.readers.layout import find_footer, find_layout, trimmed
from bayesrule.data.readers.quoting import find_quoting
from bayesrule.data.readers.reader import Reader, RowRange
from bayesrule.data.readers.separator import NAMES, NO_SEPARATOR, find_dialect
from bayesrule.data.readers.text import ByteStore

_HEAD_BYTES = 1 << 17
_HEAD_RECORDS = 1000
_HEAD_LINES = 8  # However wide they are.


def open_delimited(
    store: ByteStore, options: ReadOptions, expected: Sequence[str], spreadsheet: bool
) -> Reader:
    """Find the dialect and the layout of UTF-8 text, and index its rows by ranges."""
    at = RowRange(start=len(codecs.BOM_UTF8) * (store.read(0, 3) == codecs.BOM_UTF8))
    declared = re.match(r'"?sep=(.)"?\r?\n', store.read(at.start, 20).decode(errors="replace"))
    separator = (options.separator or declared[1]) if declared else options.separator
    skipped = max(options.skip or 0, bool(declared))
    at = _skip(at, skipped, store, Dialect(",", multiline=spreadsheet))

    head = _head(store, at.start)
    dialect = Dialect(",") if spreadsheet else find_dialect(head, separator, expected)
    reader = _indexed(store, at, head, dialect, options, expected, spreadsheet)
    if spreadsheet:
        return reader
    cuts = pairwise([at.start, *(each.start for each in reader.ranges[1:]), store.size])
    quoting = find_quoting((store.read(start, stop - start) for start, stop in cuts), dialect)
    if quoting == dialect:
        return reader
    return _indexed(store, at, head, quoting, options, expected, spreadsheet)


def _indexed(
    store: ByteStore,
    at: RowRange,
    head: str,
    dialect: Dialect,
    options: ReadOptions,
    expected: Sequence[str],
    spreadsheet: bool,
) -> Reader:
    """Find the table in the text from `at` on, which begins with `head`."""
    first = list(map(trimmed, islice(dialect.records(head), _HEAD_RECORDS)))
    if not any(map(any, first)):
        below = f" below line {at.line - 1}" if at.line > 1 else ""
        raise InputError(f"{store.name} is empty{below}. Give a file that holds a table.")
    quoted = re.match(r'".*\n"', head) is not None and not spreadsheet
    titles = options.skip is None
    layout = find_layout(first, options.has_header, titles, expected, store.name, quoted)
    notes = list(layout.notes)
    if not spreadsheet and dialect.separator != NO_SEPARATOR:
        marks = NAMES.get(dialect.separator, repr(dialect.separator))
        notes.insert(0, _("Cells are separated by {marks}.", marks=marks))
    if dialect.escaped:
        notes.append(
            _(
                "Cells are quoted with {quote}, and a backslash escapes a quote.",
                quote=dialect.quote,
            )
        )

    if ranges := list(_row_ranges(_skip(at, layout.start, store, dialect), store, dialect)):
        tail = ranges[-2:][0]._replace(size=sum(each.size for each in ranges[-2:]))
        last = _records(tail, store, dialect)
        count, footer = find_footer([*map(trimmed, last[-_HEAD_RECORDS:])], first[layout.start :])
        kept = next((i for i in range(len(last) - count, 0, -1) if last[i - 1]), 0)
        ranges[-2:] = [shortened(tail, kept, store, dialect)] if kept else []
        notes += footer
    if not spreadsheet and (spanning := next((r for r in ranges if r.lines > r.rows), None)):
        multiline = ["\n" in "".join(row) for row in _records(spanning, store, dialect)]
        line = spanning.line + multiline.index(True)
        notes.append(_("Quoted cells span several lines, first at line {line}.", line=line))
    return DelimitedReader(
        store=store,
        names=layout.names,
        ranges=tuple(ranges),
        has_header=bool(layout.header),
        spreadsheet=spreadsheet,
        notes=tuple(notes),
        dialect=dialect,
        layout=layout,
    )


def _head(store: ByteStore, start: int) -> str:
    size = _HEAD_BYTES
    while (data := store.read(start, size)).count(b"\n") < _HEAD_LINES:
        if start + size >= store.size or size > limits.CELL_BYTES:
            break
        size *= 4
    if start + size < store.size and not (data := data[: data.rfind(b"\n") + 1]):
        raise _too_long(store.name, 1)
    return data.decode(errors="replace")


def _row_ranges(at: RowRange, store: ByteStore, dialect: Dialect) -> Iterator[RowRange]:
    """Cut the text from `at` on at the ends of records, in one pass that parses no cell."""
    step = size = min(max(store.size // 1000, 1 << 15), sizes.BATCH_BYTES // 32)
    while at.start < store.size:
        data = store.read(at.start, size)
        length, rows, lines = dialect.complete_records(data, last=at.start + size >= store.size)
        if length:
            yield (at := at._replace(size=length, rows=rows, lines=lines))
            at, size = at.next(), step
        elif size > limits.CELL_BYTES:
            raise _too_long(store.name, at.line)
        else:
            size = min(2 * size, limits.CELL_BYTES + 1)


def _records(each: RowRange, store: ByteStore, dialect: Dialect) -> list[list[str]]:
    return list(dialect.records(store.read(each.start, each.size).decode(errors="surrogateescape")))


def _skip(at: RowRange, count: int, store: ByteStore, dialect: Dialect) -> RowRange:
    """Return the position that lies `count` records after `at`."""
    goal = at.first + count
    for each in _row_ranges(at, store, dialect) if count else ():
        if (at := each.next()).first >= goal:
            return shortened(each, goal - each.first, store, dialect).next()
    return at


def _too_long(name: str, line: int) -> InputError:
    return InputError(
        f"{name}, line {line} starts a row of over {limits.CELL_BYTES:,} bytes, which is the "
        "limit. Shorten it, or look for a quote that is never closed."
    )
