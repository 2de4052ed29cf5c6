"""Delimited text as records of cells: where each record ends, and how it splits."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import polars as pl

from bayesrule.base.types import Array

SPACES = " "
_RETURN, _NEWLINE = b"\r\n"
_ESCAPE = r"""\\([\\"'%])"""


@dataclass(frozen=True)
class Dialect:
    """A cell is quoted only if quotes both open and close it. Any other quote is plain text.

    separator: one character. A space stands for any run of white space.
    multiline: whether a quoted cell may hold line breaks.
    escaped: whether a backslash in a quoted cell escapes a quote. A doubled quote always does.
    """

    separator: str
    multiline: bool = True
    quote: str = '"'
    escaped: bool = False

    def records(self, text: str) -> Iterator[list[str]]:
        """Yield the cells of each record. As in the csv module, an empty line has none."""
        start, separator = 0, None if self.separator == SPACES else self.separator
        while start < len(text):
            stop = text.find("\n", start)
            stop = len(text) if stop < 0 else stop
            line = text[start:stop]
            if self.quote in line:
                cells, stop = self._quoted_record(text, start)
            elif len(cells := line.split(separator)) == 1 and not line.strip():
                cells = []
            yield cells
            start = stop + 1

    def record_ends(self, data: bytes, last: bool) -> Array:
        """Return the offset after each complete record of `data`.

        `last` says that nothing follows `data`, so that its final record is complete too.
        """
        breaks = np.flatnonzero(np.frombuffer(data, np.uint8) == _NEWLINE)
        if self.multiline and self.quote.encode() in data:
            spans = self._quoted_spans(data if last else data[: data.rfind(b"\n") + 1], last)
            breaks = breaks[np.searchsorted(spans, breaks) % 2 == 0]
        unended = last and (breaks[-1] + 1 if len(breaks) else 0) < len(data)
        return np.append(breaks + 1, len(data)) if unended else breaks + 1

    def complete_records(self, data: bytes, last: bool) -> tuple[int, int, int]:
        """Count the bytes, records and lines of the complete records with which `data` begins."""
        feeds = np.frombuffer(data, np.uint8) == _NEWLINE
        if not last and not (self.multiline and self.quote.encode() in data):
            lines = int(np.count_nonzero(feeds))
            return data.rfind(b"\n") + 1, lines, lines
        ends = self.record_ends(data, last)
        size = int(ends.max(initial=0))
        return size, len(ends), int(np.count_nonzero(feeds[: max(size - 1, 0)])) + 1

    def parse(
        self, data: bytes, schema: Mapping[str, pl.DataType], records: int
    ) -> pl.DataFrame | None:
        """Parse `data` with Polars, or return None unless each record is a regular row."""
        if quoted := self.quote.encode() in data:
            data = self._doubled(data)
        if not self.separator.isascii() or (quoted and self._paired_quotes(data) is None):
            return None
        if self.separator == SPACES:
            if quoted or not data.isascii():
                return None
            data = b"\n".join([b" ".join(line.split()) for line in data.split(b"\n")])
        try:
            frame = pl.read_csv(
                data,
                has_header=False,
                schema=schema,
                separator=self.separator,
                quote_char=self.quote,
            )
        except (pl.exceptions.PolarsError, OSError):  # OSError: it took the text for a zlib stream.
            return None
        # Polars refuses a long row but pads a short one, which then ends in a null.
        padded = frame.to_series(-1).has_nulls() and (
            self._separators(data) != records * (len(schema) - 1)
        )
        return None if padded or frame.height != records else frame

    def has_regular_quotes(self, data: bytes) -> bool:
        """Whether every quote in whole records opens or closes a cell, or is doubled in one."""
        quotes = self._paired_quotes(data)
        return quotes is not None and len(quotes) % 2 == 0

    def _doubled(self, data: bytes) -> bytes:
        """Write escaped quotes as doubled ones, which are as long, unless other escapes occur."""
        escape = f"\\{self.quote}".encode()
        if self.escaped and set(re.findall(_ESCAPE.encode(), data)) == {escape[1:]}:
            return data.replace(escape, 2 * escape[1:])
        return data

    def _separators(self, data: bytes) -> int:
        found = np.frombuffer(data, np.uint8) == ord(self.separator)
        if self.quote.encode() in data:
            found &= ~np.logical_xor.accumulate(np.frombuffer(data, np.uint8) == ord(self.quote))
        return int(np.count_nonzero(found))

    def _paired_quotes(self, data: bytes) -> Array | None:
        """Locate the quotes, if they open and close cells in turn as RFC 4180 says."""
        if self.escaped and re.search(_ESCAPE.encode(), data):
            return None
        padded = np.frombuffer(b"\n" + data + b"\n", np.uint8)
        quotes = np.flatnonzero(padded == ord(self.quote))
        edge = np.zeros(256, bool)
        edge[list(f"{self.quote}\n{self.separator}".encode("ascii", "ignore"))] = True
        after = quotes[1::2] + 1
        returns = after[~edge[padded[after]]]
        paired = (
            edge[padded[quotes[::2] - 1]].all()
            and (padded[returns] == _RETURN).all()
            and (padded[returns + 1] == _NEWLINE).all()
        )
        return quotes - 1 if paired else None

    def _quoted_spans(self, data: bytes, last: bool) -> Array:
        """Find where quoted cells open and close. One may stay open if more data follows."""
        quotes = self._paired_quotes(self._doubled(data))
        if quotes is not None and not (last and len(quotes) % 2):
            return quotes
        separator, padding, quoted = self._patterns
        unfinished = "" if last else rf"|{self.quote}{self._inside}\Z"
        pattern = rf"(?:^|(?<={separator})){padding}(?:{quoted}{unfinished})"
        text = data.decode(errors="surrogateescape")
        edges = [i for cell in re.finditer(pattern, text, re.M) for i in cell.span()]
        pieces = (text[a:b].encode(errors="surrogateescape") for a, b in pairwise([0, *edges]))
        # Half a byte back, so that a line feed just after a cell lies outside it.
        spans: Array = np.fromiter(map(len, pieces), float).cumsum() - 0.5
        return spans

    def _quoted_record(self, text: str, start: int) -> tuple[list[str], int]:
        cells = []
        while True:
            cell = self._cell.match(text, start)
            assert cell is not None  # Every part of the pattern may be empty.
            quoted, bare, separator = cell.groups()
            if quoted is not None:
                cells.append(self._unescaped(quoted))
            elif bare or self.separator != SPACES:
                cells.append(bare)
            start = cell.end()
            if not separator:
                return cells, start

    def _unescaped(self, text: str) -> str:
        if self.escaped and "\\" in text:
            return re.sub(f"{_ESCAPE}|{self.quote}({self.quote})", r"\1\2", text)
        return text.replace(2 * self.quote, self.quote)

    @cached_property
    def _inside(self) -> str:
        """A regular expression for what stands between a cell's quotes."""
        stops = self.quote + ("" if self.multiline else r"\n")
        if self.escaped:
            return rf"(?:[^{stops}\\]++|\\.?|{2 * self.quote})*+"
        return rf"(?:[^{stops}]++|{2 * self.quote})*+"

    @cached_property
    def _cell(self) -> re.Pattern[str]:
        separator, padding, quoted = self._patterns
        return re.compile(
            rf"(?:{padding}{quoted}|((?:(?!{separator})[^\n])*+))({separator})?", re.M
        )

    @cached_property
    def _patterns(self) -> tuple[str, str, str]:
        """Regular expressions for a separator, the spaces around quotes, and a quoted cell."""
        spaces = self.separator == SPACES
        separator, padding = (r"[^\S\n]", "") if spaces else (re.escape(self.separator), " *+")
        cell = f"{self.quote}({self._inside}){self.quote}"
        return separator, padding, rf"{cell}{padding}(?:\r?$|(?={separator}))"
