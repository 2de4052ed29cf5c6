"""Columns of pandas frames, Polars frames and arrays, as numbers or as codes."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesrule.base.errors import InputError
from bayesrule.base.forking import require_polars
from bayesrule.base.language import _
from bayesrule.base.names import listing
from bayesrule.base.types import Array
from bayesrule.data.batch import Coded, RowIndex, as_label, factorize

if TYPE_CHECKING:
    import polars as pl

_LIBRARIES = ("pandas", "polars", "pyarrow", "scipy", "dask")


def library_of(data: object) -> str:
    """Name the package that defines the type of `data` or a base of it, without importing any."""
    return _library(type(data))  # type: ignore[arg-type]


@lru_cache(maxsize=64)
def _library(own: type) -> str:
    for kind in own.__mro__:
        if kind.__module__.startswith("dask.array"):
            break  # It is read as any other array is.
        if (package := kind.__module__.partition(".")[0]) in _LIBRARIES:
            return package
    return ""


def require_distinct(names: Sequence[str]) -> None:
    if len(set(names)) < len(names):
        twice = [name for name, count in Counter(names).items() if count > 1]
        raise InputError(f"Several columns are named {listing(twice)}. Rename them.")


def declared_index(metadata: str | bytes | None, names: Sequence[str]) -> tuple[str, ...]:
    """Return the `names` that pandas' metadata in Parquet or Arrow lists as a frame's index."""
    try:
        return tuple(name for name in json.loads(metadata or "")["index_columns"] if name in names)
    except (ValueError, KeyError, TypeError):  # Another program wrote the table.
        return ()


def index_notes(index: Sequence[str]) -> tuple[str, ...]:
    note = _(
        "The index of a pandas frame is no feature unless you give its kind: {names}.",
        names=listing(index),
    )
    return (note,) if index else ()


def literal_name(name: str) -> str:
    """Return a name that Polars does not take for a pattern, as it does * and ^a$."""
    return f"{name}\0" if name == "*" or (name[:1] == "^" and name[-1] == "$") else name


def column_of(values: Any) -> Array | Coded:
    """Convert a column to numbers, with dates as days since 1970, or else to codes."""
    library = library_of(values)
    if library == "polars":
        return _polars_column(values)
    if library == "pandas":
        if values.dtype.kind == "M" and values.dtype.name.startswith("date32"):
            values = values.array.__arrow_array__().to_numpy()
        elif values.dtype.kind == "M":
            values = values.to_numpy("datetime64[us]")
        elif isinstance(values.dtype, np.dtype):
            values = values.to_numpy()
        elif values.dtype.kind in "fiu" and values.hasnans:
            values = values.to_numpy(float, na_value=np.nan)
        elif values.dtype.name == "category" and len(values.dtype.categories) <= len(values):
            levels, codes = values.dtype.categories.tolist(), values.array.codes
            coded = Coded(codes.astype(np.int32) + 1, levels).compact()
            return coded.renamed([*map(as_label, coded.levels)])
        else:
            codes, levels = values.array.factorize()
            levels = levels.tolist()
            return Coded(codes.astype(np.int32) + 1, levels).renamed([*map(as_label, levels)])
    array = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
    if array.dtype.kind in "Mm":
        days: Array = (array - np.zeros(1, array.dtype)) / np.timedelta64(1, "D")
        return days
    return array if array.dtype.kind in "fiub" else factorize(array)


def _polars_column(series: pl.Series) -> Array | Coded:
    import polars as pl

    from bayesrule.data.dates import to_days

    require_polars()
    series = to_days(series).cast(pl.Float64) if series.dtype.is_temporal() else series
    if series.dtype.is_numeric():
        wide = series.dtype.is_decimal() or series.dtype in (pl.Int128, pl.UInt128)
        return (series.cast(pl.Float64) if wide else series).to_numpy()
    if series.dtype == pl.Boolean:
        return Coded((series.cast(pl.Int32) + 1).fill_null(0).to_numpy(), [False, True])
    if series.dtype not in (pl.String, pl.Categorical, pl.Enum, pl.Null):
        return factorize(np.fromiter(series.to_list(), object, len(series)))
    # With categories of its own, the codes run from 0 and nothing outlives the batch.
    strings = series.cast(pl.String)
    physical = strings.cast(pl.Categorical(pl.Categories.random())).to_physical()
    codes = (physical + 1).fill_null(0).to_numpy().astype(np.int32)
    example = np.zeros(codes.max(initial=0) + 1, np.int64)
    example[codes] = np.arange(len(codes))
    levels = strings.gather(example[1:]).to_list()
    column = Coded(codes, levels)
    return column.renamed([level or None for level in levels]) if "" in levels else column


def as_codes(column: Array | Coded) -> Coded:
    return column if isinstance(column, Coded) else factorize(column)


def as_vector(values: Any, rows: int, what: str) -> Any:
    """Check the length of labels, weights or groups that were passed apart from the table."""
    library = library_of(values)
    if library == "pyarrow":
        import polars as pl

        values = pl.Series(values)
    elif library == "pandas" and not hasattr(values, "iloc"):  # An index or an extension array.
        import pandas as pd

        values = pd.Series(values)
    elif library not in ("pandas", "polars"):
        mixed = isinstance(values, list | tuple) and len(set(map(type, values))) > 1
        values = np.asarray(values, dtype=object if mixed else None)
    if values.shape != (rows,):
        raise InputError(
            f"The table has {rows:,} rows, but the {what} have the shape {values.shape}."
        )
    return values


def rows_of(values: Any, rows: RowIndex) -> Any:
    """Take some rows of a frame, series or array, by position."""
    if isinstance(rows, slice) and rows.stop - rows.start == len(values) and rows.step in (None, 1):
        return values
    return values.iloc[rows] if library_of(values) == "pandas" else values[rows]
