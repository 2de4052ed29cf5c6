"""Whatever a user passes as a table, as a source."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bayesrule.base.errors import InputError
from bayesrule.base.forking import require_polars
from bayesrule.data.frames import (
    as_vector,
    declared_index,
    index_notes,
    library_of,
    require_distinct,
)
from bayesrule.data.memory import FrameSource, MatrixSource, MemorySource, SparseSource
from bayesrule.data.options import INFERRED, ReadOptions
from bayesrule.data.source import Source

_PATH = re.compile(
    r"(?i).*\.(csv|tsv|tab|txt|data?|xlsx?|ods|parquet|arff|libsvm|svm|json|jsonl|ndjson"
    r"|gz|zip|zst|bz2|z?sav|dta|sas7bdat|xpt)|-|[./~]\S*/\S*"
)


def open_source(
    data: Any,
    options: ReadOptions | None = None,
    expected: Sequence[str] = (),
    class_per_file: bool = False,
) -> Source:
    """Make a source from a path or paths, a frame, an array, a sparse matrix, or rows as dicts.

    `expected` are column names that help to recognise a file's header.
    """
    if isinstance(data, np.ndarray) and not class_per_file:
        return in_memory(data, options=options)
    if isinstance(data, Source):
        return data
    paths = data if isinstance(data, list | tuple) else [data]
    if class_per_file and not all(isinstance(path, str | os.PathLike) for path in paths):
        raise InputError("`class_per_file=` takes the paths of files or folders, not a table.")
    if class_per_file or isinstance(data, str) or (paths and all(map(_is_path, paths))):
        from bayesrule.data.files import FileSource

        return FileSource(paths, options, expected, class_per_file)
    if library_of(data) == "dask":
        from bayesrule.data.cluster import DaskSource

        return DaskSource(data, options or INFERRED)
    return in_memory(data, options=options)


def _is_path(item: Any) -> bool:
    """A list of strings is a list of paths, unless it is a column of text."""
    return isinstance(item, os.PathLike) or (
        isinstance(item, str) and _PATH.fullmatch(item) is not None
    )


def in_memory(
    data: Any,
    labels: Any = None,
    weights: Any = None,
    groups: Any = None,
    options: ReadOptions | None = None,
    times: Any = None,
) -> MemorySource:
    """Make a source of a table in memory, with any vectors that are passed apart from it."""
    source = _table(data)
    if options is not None:
        source.options = options
    if labels is not None:
        source.labels, source.labelled = as_vector(labels, source.rows, "labels"), True
    if weights is not None:
        source.weights = as_vector(weights, source.rows, "weights")
    if groups is not None:
        source.groups = as_vector(groups, source.rows, "groups")
    if times is not None:
        source.times = as_vector(times, source.rows, "times")
    return source


def _table(data: Any) -> MemorySource:
    library = "" if type(data) is np.ndarray else library_of(data)
    if library in ("polars", "pyarrow"):
        require_polars()
    if library == "dask":
        return _table(data.compute())
    if library == "pyarrow":
        import polars as pl

        require_distinct(getattr(data, "column_names", ()))
        source = _table(pl.from_arrow(data, rechunk=False))
        metadata = data.schema.metadata if hasattr(data, "schema") else None
        source.index_columns = declared_index((metadata or {}).get(b"pandas"), source.names)
        source.notes = index_notes(source.index_columns)
        return source
    if library in ("pandas", "polars"):
        data = data.collect() if hasattr(type(data), "collect") else data
        return FrameSource(data if len(data.shape) == 2 else data.to_frame())
    if (isinstance(data, Mapping) and not library) or (
        isinstance(data, list) and data and isinstance(data[0], Mapping)
    ):
        return FrameSource(_frame_of_dicts(data))
    matrix = data if library == "scipy" else _array(data)
    if matrix.dtype.kind == "c":
        raise InputError(
            "Complex data not supported. Give the real and imaginary parts as columns."
        )
    if matrix.ndim == 1 and matrix.size and isinstance(matrix[0], str):
        matrix = matrix[:, None]
    if matrix.ndim != 2:
        raise InputError(
            f"A table has rows and columns, but this has the shape {matrix.shape}. Reshape your "
            "data: reshape(-1, 1) makes one column, and reshape(1, -1) one row."
        )
    return SparseSource(matrix) if library == "scipy" else MatrixSource(matrix)


def _array(data: Any) -> Any:
    if isinstance(data, np.ma.MaskedArray):
        return np.ma.filled(data.astype(float), np.nan)
    if not isinstance(data, list | tuple):
        return np.asarray(data)
    cells = np.array(data, dtype=object)  # NumPy would turn numbers beside strings into strings.
    return np.array(data) if set(map(type, cells.flat)) <= {int, float, np.float64} else cells


def _frame_of_dicts(data: Any) -> Any:
    """Make a frame of one row as a dict, a list of such rows, or a dict of columns."""
    import polars as pl

    require_polars()
    if isinstance(data, Mapping) and all(np.ndim(value) == 0 for value in data.values()):
        data = [data]
    if isinstance(data, list):
        names = dict.fromkeys(name for row in data for name in row)
        data = {name: [row.get(name) for row in data] for name in names}
    return pl.DataFrame({str(name): values for name, values in data.items()}, strict=False)
