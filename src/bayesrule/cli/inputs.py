"""Opening the user's files for a command: notes on how they were read, and a progress bar."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console

from bayesrule.cli.console import note
from bayesrule.cli.options import ReadingFlags

if TYPE_CHECKING:
    from bayesrule.data.files import FileSource
    from bayesrule.data.schema import Schema

_SLOW_ROWS = 100_000


@contextmanager
def opened(
    paths: Sequence[Path],
    reading: ReadingFlags,
    expected: Sequence[str] = (),
    scheduler: str | None = None,
    passes: int = 1,
    schema: "Schema | None" = None,
    class_per_file: bool = False,
) -> Iterator["FileSource"]:
    """`expected`: column names that the user gave. `passes`: how often all rows are read.

    `schema`: that of the model which will read the files.
    """
    from bayesrule.data.files import FileSource

    options = reading.settings()
    if schema is not None:
        options, expected = schema.reading(options), schema.expected
    with ExitStack() as stack:
        if scheduler:
            from bayesrule.data.cluster import ClusterFiles, connected

            stack.enter_context(connected(scheduler))
            source: FileSource = ClusterFiles(
                [p.absolute() for p in paths], options, expected, class_per_file
            )
        else:
            source = FileSource(paths, options, expected, class_per_file)
        notes = source.notes if schema is None else schema.notes(source)
        note([" ".join(notes)] if notes else [])
        if source.rows > _SLOW_ROWS and sys.stderr.isatty():
            from rich.progress import Progress

            console = Console(stderr=True)
            bar = Progress(console=console, transient=True, redirect_stdout=sys.stdout.isatty())
            task = bar.add_task("Reading", total=None if scheduler else passes * source.rows)
            source.progress = lambda rows: bar.advance(task, rows)
            stack.enter_context(bar)
        yield source


def is_model(path: Path) -> bool:
    """A table may be JSON too, so a model is known by its first words. A pipe is never opened."""
    from bayesrule.persist.file import FORMAT

    if not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises on a name that is too long.
        return False
    with path.open("rb") as file:
        return re.search(rf'"format"\s*:\s*"{FORMAT}"'.encode(), file.read(100)) is not None
