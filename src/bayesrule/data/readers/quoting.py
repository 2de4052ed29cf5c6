"""Finding quotes that are not those of RFC 4180: single ones, or ones escaped by a backslash."""

import re
from collections.abc import Iterable
from dataclasses import replace

from bayesrule.data.readers.dialect import Dialect

_SAMPLE_BYTES = 4000


def find_quoting(pieces: Iterable[bytes], dialect: Dialect) -> Dialect:
    """Return the dialect with the quoting of a text, which comes in pieces of whole records.

    CleverCSV judges the first place that shows other quoting and does not follow RFC 4180.
    """
    mark = re.escape(dialect.separator.encode())
    # The pattern begins with the quote and looks back, which makes the search fast.
    opening = rb"'(?:(?<![^\n]')|(?<=%b')|(?<=%b '))" % (mark, mark)
    single = re.compile(opening + rb"(?:[^'\\\n]|\\.|'')*+' *(?:%b|\r?$)" % mark, re.M)
    double_quoted = False
    for data in pieces:
        at = data.find(b'\\"') if b"\\" in data else -1
        if at < 0 and not double_quoted and b"'" in data and (found := single.search(data)):
            at = found.start()
        if (at >= 0 or not double_quoted) and b'"' in data and dialect.has_regular_quotes(data):
            double_quoted = True
        elif at >= 0:
            start = data.rfind(b"\n", 0, max(at - _SAMPLE_BYTES, 0)) + 1
            stop = data.find(b"\n", at + _SAMPLE_BYTES) + 1 or len(data)
            return _judged(data[start:stop].decode(errors="replace"), dialect)
    return dialect


def _judged(sample: str, dialect: Dialect) -> Dialect:
    import clevercsv

    try:
        found = clevercsv.Detector().detect(sample, [dialect.separator], method="consistency")
    except clevercsv.Error:
        return dialect
    if found is not None and found.quotechar == "'":
        return replace(dialect, quote="'", escaped=True)
    escaped = found is not None and found.quotechar == '"' and found.escapechar == "\\"
    return replace(dialect, escaped=escaped)
