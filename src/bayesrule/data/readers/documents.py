"""Text files as a table, with a row for each whole file."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from bayesrule.base.language import _
from bayesrule.base.types import Array
from bayesrule.data.options import ReadOptions
from bayesrule.data.readers.folder import files_in
from bayesrule.data.readers.reader import Reader, even_ranges
from bayesrule.data.readers.text import OnDisk, as_utf8, open_bytes

NAMES = ("file_name", "document")

_ENDING = re.compile(r"(?i)|\.(txt|text|md|rst|eml|log|\d+|[0-9a-f]{16,})")
_SNIFFED_FILES, _SNIFFED_BYTES = 20, 4096


@dataclass(frozen=True, kw_only=True)
class DocumentReader(Reader):
    paths: tuple[Path, ...]
    encoding: str | None

    def read(
        self, rows: Array, floats: Collection[str], empty_rows: bool
    ) -> tuple[pl.DataFrame, Array, list[str]]:
        paths = [self.paths[row] for row in rows.tolist()]
        columns = [*map(str, paths)], [_text(path, self.encoding) for path in paths]
        schema = dict.fromkeys(self.names, pl.String)
        return pl.DataFrame(columns, schema, orient="col"), rows, []

    def place(self, row: int) -> str:
        return str(self.paths[row])


def _text(path: Path, encoding: str | None, most: int | None = None) -> str:
    store = as_utf8(open_bytes(str(path)), encoding)[0]
    return store.read(0, most or store.size).decode("utf-8-sig", errors="replace")


def may_be_documents(path: str, options: ReadOptions) -> bool:
    """Whether no file here is named like a table, and the user has not described a table."""
    if options.separator or options.has_header is not None:
        return False
    files = files_in(path)
    return bool(files) and all(f.is_file() and _ENDING.fullmatch(f.suffix) for f in files)


def holds_documents(folder: str, options: ReadOptions) -> bool:
    """Whether a folder's text files hold prose, with more letters than digits, and not tables."""
    if not (Path(folder).is_dir() and may_be_documents(folder, options)):
        return False
    files = files_in(folder)
    some = files[:: len(files) // _SNIFFED_FILES + 1]
    texts = [_text(file, options.encoding, _SNIFFED_BYTES).strip() for file in some]
    # The first of several lines may be a table's header.
    rest = "".join(text.partition("\n")[2] or text for text in texts)
    return sum(map(str.isalpha, rest)) > sum(map(str.isdigit, rest))


def open_documents(path: str, options: ReadOptions) -> Reader:
    files = files_in(path)
    size = sum(file.stat().st_size for file in files)
    return DocumentReader(
        store=OnDisk(path),
        names=NAMES,
        ranges=even_ranges([len(files)], size // len(files) + 1),
        notes=(_("Each text file is one document."),),
        paths=tuple(files),
        encoding=options.encoding,
    )
