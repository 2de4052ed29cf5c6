"""Results as files."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from bayesrule.base.files import whole_file
from bayesrule.base.types import FilePath


def write_table(frames: Iterable[pl.DataFrame], path: FilePath) -> None:
    frame = pl.concat(frames)
    if Path(path).suffix == ".txt":
        frame = frame.with_columns(pl.col(pl.Float64).map_elements("{:g}".format, pl.String))
    with whole_file(path) as draft:
        frame.write_csv(draft, separator="," if draft.suffix == ".csv" else "\t")
