"""Rows of results, to a file, a terminal or a pipe."""

import sys
from collections.abc import Iterable

import polars as pl

from bayesrule.base.files import protect_inputs
from bayesrule.base.types import FilePath
from bayesrule.cli.options import OutputFlags, items
from bayesrule.table.write import write_table


def write_rows(
    frames: Iterable[pl.DataFrame], flags: OutputFlags, inputs: Iterable[FilePath | None]
) -> None:
    protect_inputs(flags.output, inputs)
    frame = pl.concat(frames)
    frame.columns = items(flags.header) or frame.columns
    if flags.output:
        write_table([frame], flags.output)
    else:
        sys.stdout.write(frame.write_csv())


def with_kept(kept: pl.DataFrame, results: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame([*kept, *results])
