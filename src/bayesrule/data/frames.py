"""Columns of pandas frames, Polars frames and arrays, as numbers or as codes."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesrule.base.errors import InputError
from bayesrule.base.names import label_text
from bayesrule.base.types import Array, Label
from bayesrule.data.batch import Coded, as_label, factorize
from bayesrule.data.source import Content

if TYPE_CHECKING:
    import polars as pl

_FEW_LEVELS = 20
_CODE = re.compile(r"\w+")
_NUMERAL = re.compile(r".{0,4}\d.{0,40}$")


def library_of(data: object) -> str:
    """The package that defines the type of `data`, or a base of it, without importing any."""
    for kind in type(data).__mro__:
        if (package := kind.__module__.partition(".")[0]) in ("pandas", "polars", "scipy", "dask"):
            return package
    return ""


def column_of(values: Any) -> Array | Coded:
    """One column in its natural form: numbers (dates as days since 1970), or codes."""
    library = library_of(values)
    if library == "polars":
        return _polars_column(values)
    if library == "pandas":
        if values.dtype.kind == "M":
            values = values.to_numpy("datetime64[us]")
        elif isinstance(values.dtype, np.dtype):
            values = values.to_numpy()
        elif values.dtype.kind in "fiu" and values.hasnans:
            values = values.to_numpy(float, na_value=np.nan)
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

    from bayesrule.data.readers.numbers import to_numbers

    if series.dtype.is_temporal() or series.dtype.is_decimal():
        return to_numbers(series)[0].to_numpy()
    if series.dtype.is_numeric():
        return series.to_numpy()
    if series.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return factorize(np.fromiter(series.to_list(), object, len(series)))
    # Categories of its own, so that the codes run from 0 and nothing outlives the batch.
    strings = series.cast(pl.String)
    physical = strings.cast(pl.Categorical(pl.Categories.random())).to_physical()
    codes = (physical + 1).fill_null(0).to_numpy().astype(np.int32)
    example = np.zeros(codes.max(initial=0) + 1, np.int64)
    example[codes] = np.arange(len(codes))
    levels = strings.gather(example[1:]).to_list()
    column = Coded(codes, levels)
    return column.renamed([level or None for level in levels]) if "" in levels else column


def is_date(dtype: Any) -> bool:
    return bool(dtype.kind == "M" if hasattr(dtype, "kind") else dtype.is_temporal())


def content_of(values: Any) -> Content:
    """What a column holds. Strings are numbers only if they spell many, and are not all codes."""
    dtype = values.dtype
    if is_date(dtype):
        return "date"
    kind = getattr(dtype, "kind", None) or ("f" if dtype.is_numeric() else "O")
    if kind in "fium":
        return "number"
    if kind == "b" or str(dtype).lower().startswith(("categor", "enum", "bool")):
        return "string"
    cells = values.array if library_of(values) == "pandas" else values
    glance = _distinct(cells, 40)
    if sum(not _NUMERAL.match(label_text(level)) for level in glance) > len(glance) / 2:
        return "string"
    levels = _distinct(cells, 2000)
    if not any(isinstance(level, str | bool) for level in levels):
        return "number" if levels else "string"
    if len(levels) <= _FEW_LEVELS or all(_CODE.fullmatch(label_text(level)) for level in levels):
        return "string"
    import polars as pl

    from bayesrule.data.readers.numbers import holds_numbers

    return (
        "number" if holds_numbers(pl.Series([label_text(level) for level in levels])) else "string"
    )


def _distinct(cells: Any, most: int) -> Sequence[Label]:
    return factorize(np.asarray(cells[:: len(cells) // most + 1], dtype=object)).levels


def as_numbers(column: Array | Coded) -> tuple[Array, int | None]:
    """A column as numbers, and the first row whose cell is a word instead."""
    if not isinstance(column, Coded):
        return column, None
    stray = np.zeros(len(column.levels), bool)
    numbers = np.array([np.nan, *(np.nan if isinstance(v, str) else v for v in column.levels)])
    if words := [k for k, level in enumerate(column.levels) if isinstance(level, str)]:
        import polars as pl

        from bayesrule.data.readers.numbers import to_numbers

        parsed, failed = to_numbers(pl.Series([column.levels[k] for k in words]))
        numbers[1:][words], stray[words] = parsed.to_numpy(), failed.fill_null(False).to_numpy()
    first = int(column.recoded(stray).argmax()) if stray.any() else None
    return numbers.take(column.codes), first


def as_codes(column: Array | Coded) -> Coded:
    return column if isinstance(column, Coded) else factorize(column)


def as_vector(values: Any, rows: int, what: str) -> Any:
    """Labels or weights that came apart from the table, checked for their length."""
    if library_of(values) not in ("pandas", "polars"):
        mixed = isinstance(values, list | tuple) and len(set(map(type, values))) > 1
        values = np.asarray(values, dtype=object if mixed else None)
    if values.shape != (rows,):
        raise InputError(
            f"The table has {rows:,} rows, but the {what} have the shape {values.shape}."
        )
    return values


def rows_of(values: Any, rows: slice | Array) -> Any:
    """Some rows of a frame, series or array, by position."""
    if isinstance(rows, slice) and rows.stop - rows.start == len(values):
        return values
    return values.iloc[rows] if library_of(values) == "pandas" else values[rows]
