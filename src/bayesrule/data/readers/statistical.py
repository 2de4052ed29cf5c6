"""Decoding the data files of SPSS, Stata and SAS."""

import re
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from typing import Any

import polars as pl

from bayesrule.base.errors import InputError
from bayesrule.base.names import label_text
from bayesrule.data.readers.reader import require_width
from bayesrule.data.readers.text import ByteStore, OnDisk

_FUNCTIONS = {
    "SPSS": "read_sav",
    "SPSS portable": "read_por",
    "Stata": "read_dta",
    "SAS": "read_sas7bdat",
    "SAS transport": "read_xport",
}
# Stata has any number of ways to show a date, and the library knows only a few.
_STATA_FORMATS = {
    "extra_date_formats": r"%-?t?d",
    "extra_datetime_formats": r"%-?t[cC]($|.*[YyDd])",
    "extra_time_formats": r"%-?t[cC][^YyDd]+$",
}
_TRANSPORT_RECORD = 80


def decode_statistical(
    store: ByteStore, kind: str, encoding: str | None, size: int
) -> Iterator[pl.DataFrame]:
    try:
        import pyreadstat
    except ImportError:
        raise InputError(
            f"{store.name} is a file of {kind.split()[0]}, which needs the library pyreadstat. "
            'Install it with: pip install ".[formats]"'
        ) from None

    def load(**options: Any) -> tuple[pl.DataFrame, Any]:
        if encoding and kind != "SPSS portable":
            options["encoding"] = encoding
        errors = pyreadstat.ReadstatError, pyreadstat.PyreadstatError, OverflowError, ValueError
        opened = nullcontext(store.path) if isinstance(store, OnDisk) else store.open()
        try:
            with opened as file:
                frame, meta = getattr(pyreadstat, _FUNCTIONS[kind])(
                    file, output_format="polars", **options
                )
        except errors as error:
            raise _damaged(store, kind, str(error).partition("\n")[0]) from None
        return frame, meta

    meta = load(metadataonly=True, **({"user_missing": True} if kind == "SPSS" else {}))[1]
    require_width(len(meta.column_names), store.name)
    written = set(filter(None, meta.original_variable_types.values()))
    formats = {
        option: [form for form in written if re.match(pattern, form)]
        for option, pattern in _STATA_FORMATS.items()
    }
    labels = _value_labels(meta)
    # The library may have to pass over all earlier rows to reach a block, so blocks are large.
    done, step = 0, max(size // (2 * len(meta.column_names)), 1)
    while True:
        rows = {"row_offset": done, "row_limit": step}
        frame = load(**rows, **formats)[0]
        if kind != "Stata" and (times := [c.name for c in frame if c.dtype == pl.Time]):
            # They are seconds, which the library would wrap around at 24 hours.
            seconds = load(**rows, usecols=times, disable_datetime_conversion=True)[0]
            frame = frame.with_columns((c * 1e6).round().cast(pl.Duration("us")) for c in seconds)
        singles = [c for c in frame if meta.readstat_variable_types[c.name] == "float"]
        frame = frame.with_columns(c.cast(pl.Float32) for c in singles if c.dtype.is_float())
        yield frame.with_columns(_labelled(frame[name], own) for name, own in labels.items())
        done += frame.height
        if frame.height < step or done == meta.number_rows:
            break
    cut_off = kind == "SAS transport" and store.size % _TRANSPORT_RECORD
    if cut_off or done < (meta.number_rows or 0):
        raise _damaged(store, kind, f"it breaks off after row {done:,}")


def _value_labels(meta: Any) -> dict[str, dict[Any, str]]:
    """Return each column's value labels, without those of the values that mean 'missing'."""
    found = {}
    for name, labels in meta.variable_value_labels.items():
        strings = meta.readstat_variable_types[name] == "string"
        found[name] = {
            value: label
            for value, label in labels.items()
            if label.strip()
            and isinstance(value, str) == strings
            and not any(
                gap["lo"] <= value <= gap["hi"] for gap in meta.missing_ranges.get(name, ())
            )
        }
    return {name: labels for name, labels in found.items() if labels}


def _labelled(column: pl.Series, labels: Mapping[Any, str]) -> pl.Series:
    """Replace values by their labels. If some have none, the column is typed as text would be."""
    if column.dtype.is_temporal():
        return column
    values = column.drop_nulls().unique()
    texts = [labels.get(value, label_text(value)) for value in values]
    if not texts:
        return column.cast(pl.String).cast(pl.Categorical)
    column = column.replace_strict(values, texts, return_dtype=pl.String)
    return column.cast(pl.Categorical) if set(values) <= {*labels, ""} else column


def _damaged(store: ByteStore, kind: str, cause: str) -> InputError:
    return InputError(
        f"{store.name} is a damaged {kind} file ({cause}). Get a new copy, or if its text is in "
        "another encoding than it declares, set `encoding=`."
    )
