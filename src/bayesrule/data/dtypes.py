"""The many dtypes of dates, times and decimals, as the few that NumPy has."""

from __future__ import annotations

import json
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesrule.base.errors import InputError
from bayesrule.base.types import Array
from bayesrule.data.batch import as_label

if TYPE_CHECKING:
    import polars as pl

_PERIODS = {"Y-DEC": "Y", "Q-DEC": "3M", "M": "M", "D": "D", "h": "h", "min": "m", "s": "s"}
_OBJECTS = {date: "M8[us]", time: "m8[us]", timedelta: "m8[us]", Decimal: "f8"}


def native(column: Any) -> Any:
    """Return dates as datetime64 in UTC, times and durations as timedelta64, decimals as floats.

    A period is its first moment. Any other column is returned as it is.
    """
    dtype = column.dtype
    if not hasattr(dtype, "kind"):
        return _native_polars(column)
    if isinstance(dtype, np.dtype):
        if dtype.kind == "O":
            found = _native_objects(getattr(column, "values", column))
            return column if found is None else found
        return np.asarray(column) if dtype.kind in "Mm" else column
    if dtype.kind in "fiubUS" or dtype.name in ("str", "string", "category"):
        return column
    if dtype.name.startswith("period"):
        return column.array.to_timestamp().to_numpy()
    if dtype.kind in "Mm":
        unit = f"{dtype.kind}8[us]"
        if hasattr(dtype, "pyarrow_dtype"):
            return column.array.__arrow_array__().to_numpy().astype(unit)
        return np.asarray(column.array, dtype=unit)
    found = _native_objects(np.asarray(column))
    return column if found is None else found


def _native_objects(cells: Array) -> Array | None:
    """Convert Python objects, if all that are not missing have one of the types in `_OBJECTS`."""
    first = next((cell for cell in cells if as_label(cell) is not None), None)
    if not isinstance(first, tuple(_OBJECTS)):
        return None
    kind = next(kind for kind in _OBJECTS if isinstance(first, kind))
    present = [None if as_label(cell) is None else cell for cell in cells]
    if not all(cell is None or isinstance(cell, kind) for cell in present):
        return None
    return np.array([_naive(cell) for cell in present], _OBJECTS[kind])


def _naive(cell: Any) -> Any:
    if isinstance(cell, time):
        return datetime.combine(date.min, cell, None) - datetime.min
    if isinstance(cell, datetime) and cell.tzinfo is not None:
        return cell.astimezone(UTC).replace(tzinfo=None)
    return cell


def _native_polars(series: pl.Series) -> Any:
    import polars as pl

    dtype = series.dtype
    if type(dtype) in (pl.String, pl.Float64, pl.Boolean):
        return series
    if dtype.is_temporal():
        return (series.cast(pl.Duration("ns")) if dtype == pl.Time else series).to_numpy()
    if dtype.is_decimal():
        return series.cast(pl.String).cast(pl.Float64)  # The nearest float, as its text gives.
    if not hasattr(dtype, "ext_name"):
        return series
    if dtype.ext_name() != "pandas.period":
        return _native_polars(series.ext.storage())
    frequency = json.loads(dtype.ext_metadata())["freq"]  # type: ignore[attr-defined]
    if frequency not in _PERIODS:
        raise InputError(
            f"Column {series.name!r} holds periods of {frequency}. Convert them to dates, "
            "as `to_timestamp` does in pandas."
        )
    ordinals = series.ext.storage().fill_null(np.iinfo(np.int64).min).to_numpy()  # That is NaT.
    return ordinals.view(f"M8[{_PERIODS[frequency]}]").astype("M8[us]")


def dtype_kind(column: Any) -> str:
    """Return NumPy's letter for the dtype of a `native` column. Strings and objects are 'O'."""
    dtype = column.dtype
    if hasattr(dtype, "kind"):
        return str(dtype.kind) if dtype.kind in "fiubMm" else "O"
    if dtype.is_numeric():
        return "i" if dtype.is_integer() else "f"
    return "b" if dtype.to_python() is bool else "O"
