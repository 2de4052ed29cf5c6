"""Files as a source."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from bayesrule.base.types import FilePath
from bayesrule.data.batch import Batch
from bayesrule.data.frames import as_codes, column_of
from bayesrule.data.options import ReadOptions
from bayesrule.data.readers.opening import Chunk, Request, open_table
from bayesrule.data.source import Content, Form, Selection, Source

_DIGESTED = 2**18


@dataclass(frozen=True)
class Conversion:
    """What to ask the reader for, and how its chunks become batches."""

    names: tuple[str, ...]
    selection: Selection

    def request(self) -> Request:
        chosen = self.selection
        wanted: list[tuple[int | None, Form]] = [
            *zip(chosen.columns, chosen.forms, strict=True),
            (chosen.weight, "number"),
            *((position, "verbatim") for position in (chosen.target, *chosen.keep)),
        ]
        numbers, strings, verbatim = (
            tuple(dict.fromkeys(self.names[j] for j, f in wanted if f == form and j is not None))
            for form in ("number", "string", "verbatim")
        )
        return Request(numbers, strings, verbatim, chosen.empty_rows)

    def __call__(self, chunk: Chunk) -> Batch:
        chosen, names = self.selection, self.names
        cells = [
            column_of((chunk.verbatim if form == "verbatim" else chunk.frame)[names[position]])
            for position, form in zip(chosen.columns, chosen.forms, strict=True)
        ]
        batch = Batch(cells, chunk.ids, notes={note: note for note in chunk.notes})
        batch.place = chunk.locate
        if chosen.target is not None:
            batch.labels = as_codes(column_of(chunk.verbatim[names[chosen.target]]))
        if chosen.weight is not None:
            batch.weights = chunk.frame[names[chosen.weight]].to_numpy()
        if chosen.keep:
            batch.kept = chunk.verbatim.select(chunk.verbatim[names[j]] for j in chosen.keep)
        return batch


class FileSource(Source):
    """One or more files with the same columns. `progress` hears of each batch that is read."""

    def __init__(
        self, paths: Sequence[FilePath], reading: ReadOptions | None, expected: Sequence[str]
    ) -> None:
        self.paths = paths
        self.table = table = open_table(paths, reading or ReadOptions(), expected=expected)
        self.name, self.names, self.named = table.name, table.names, table.has_header
        self.rows, self.notes = table.rows, table.notes
        self.progress: Callable[[int], object] = lambda rows: None

    def contents(self) -> list[Content]:
        return self._contents

    @cached_property
    def _contents(self) -> list[Content]:
        dates, numeric = self.table.dates, self.table.numeric
        return [
            "date" if n in dates else "number" if n in numeric else "string" for n in self.names
        ]

    def sample(self, selection: Selection, rows: int) -> tuple[Batch, bool]:
        conversion = Conversion(self.names, selection)
        chunk, whole = self.table.sample(conversion.request(), rows)
        return conversion(chunk), whole

    def parts(self, selection: Selection) -> Iterator[Callable[[], Batch]]:
        conversion = Conversion(self.names, selection)

        def read(part: Callable[[], Chunk]) -> Batch:
            batch = conversion(part())
            self.progress(len(batch))
            return batch

        return (partial(read, part) for part in self.table.parts(conversion.request()))

    def fingerprints(self) -> list[str]:
        return [_fingerprint(Path(path)) for path in self.paths if Path(path).is_file()]


def _fingerprint(path: Path) -> str:
    """A digest of the file's size and of 16 stretches of it: all of it, up to 4 MB."""
    size = path.stat().st_size
    digest = hashlib.sha256(str(size).encode())
    with path.open("rb") as file:
        for start in np.unique(np.linspace(0, max(size - _DIGESTED, 0), 16).astype(int)):
            file.seek(start)
            digest.update(file.read(_DIGESTED))
    return digest.hexdigest()[:32]
