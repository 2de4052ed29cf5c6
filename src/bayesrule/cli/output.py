"""Rows of results, to a file, a terminal or a pipe."""

import sys
from collections.abc import Iterable
from typing import Any

import polars as pl

from bayesrule.base.errors import InputError, plural
from bayesrule.base.names import listing
from bayesrule.base.saving import protect_inputs
from bayesrule.base.types import FilePath
from bayesrule.cli.console import note, show
from bayesrule.cli.flags import comma_list
from bayesrule.cli.options import OutputFlags
from bayesrule.data.writers import as_text, write_table
from bayesrule.display.terminal import grid

_SHOWN_ROWS = 50


def write_rows(
    frames: Iterable[pl.DataFrame], flags: OutputFlags, inputs: Iterable[FilePath | None]
) -> None:
    """Write one or more frames to -o, or else as a table on a terminal, or as CSV on a pipe."""
    protect_inputs(flags.output, inputs)
    if flags.header:
        frames = (_renamed(frame, comma_list(flags.header)) for frame in frames)
    if flags.output:
        write_table(frames, flags.output)
    elif sys.stdout.isatty():
        _show_first(frames)
    else:
        sys.stdout.flush()
        sys.stdout.buffer.writelines(as_text(frames))
        sys.stdout.buffer.flush()


def _renamed(frame: pl.DataFrame, names: tuple[str, ...]) -> pl.DataFrame:
    if len(names) != frame.width:
        raise InputError(
            f"--header has {plural(len(names), 'name')}, but the output has "
            f"{plural(frame.width, 'column')}: {listing(frame.columns)}. Give one name for each."
        )
    if len(set(names)) < len(names):
        raise InputError(f"--header has {max(names, key=names.count)!r} twice. Change one.")
    return pl.DataFrame(dict(zip(names, frame, strict=True)))


def _show_first(frames: Iterable[pl.DataFrame]) -> None:
    rows: list[tuple[Any, ...]] = []
    total = 0
    for frame in frames:
        rows += frame.head(_SHOWN_ROWS - len(rows)).rows()
        total += frame.height
    show(grid(frame.columns, rows, left=0))
    if total > len(rows):
        note(f"And {plural(total - len(rows), 'more row')}. To get them all, add -o FILE.")
