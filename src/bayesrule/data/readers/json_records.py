"""Decoding JSON lines, and a JSON array of records."""

import io
import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import polars as pl

from bayesrule.base import limits
from bayesrule.base.errors import InputError
from bayesrule.data.readers.decoded import whole_lines
from bayesrule.data.readers.text import ByteStore
from bayesrule.data.readers.typed import POLARS_ERRORS

_REMEDY = "Write one object on each line, or one array of objects, with a key for each column."
_COMMENT = re.compile(rb"(?m)^[ \t]*(//|#|```).*")
_EXAMINED_LINES = 50
_CONSTANTS = {"NaN": None, "Infinity": "inf", "-Infinity": "-inf"}


def decode_lines(store: ByteStore, size: int) -> Iterator[pl.DataFrame]:
    for first, data in whole_lines(store, size):
        if data.isspace():
            continue
        try:
            frame = _parsed(data, store.name)
        except POLARS_ERRORS:
            lines = enumerate(_COMMENT.sub(b"", data).split(b"\n"), first)
            records = [(k, _loaded(line, store.name, k)) for k, line in lines if line.strip()]
            frame = _from_records([(f"line {k}", record) for k, record in records], store.name)
        if len(data) == store.size and frame.height == 1 and _all_nested(frame):
            raise InputError(f"{store.name} is one JSON object, and no table. {_REMEDY}")
        yield _in_written_order(frame, data) if first == 1 else frame


def decode_array(store: ByteStore, size: int) -> Iterator[pl.DataFrame]:
    data = store.read(0, store.size).removeprefix(b"\xef\xbb\xbf")
    try:
        frame = pl.read_json(data, infer_schema_length=None)
    except POLARS_ERRORS:
        records = enumerate(_loaded(_COMMENT.sub(b"", data), store.name, 1), 1)
        frame = _from_records([(f"row {k}", record) for k, record in records], store.name)
    yield frame


def _parsed(data: bytes, name: str) -> pl.DataFrame:
    """Parse lines with the keys of every one of them, since a key may first appear late."""
    schema = pl.scan_ndjson(data, infer_schema_length=None).collect_schema()
    if len(schema) * len(data) > limits.TABLE_CELLS:
        cells, remedy = len(schema) * data.count(b"\n"), "Give the records the same keys."
        limits.require_within(cells, limits.TABLE_CELLS, f"cells in a batch of {name}", remedy)
    return pl.read_ndjson(data, schema=schema)


def _in_written_order(frame: pl.DataFrame, data: bytes) -> pl.DataFrame:
    """Order the columns as the fullest early record does, since some writers leave out nulls."""
    lines = islice(
        io.BytesIO(data), _EXAMINED_LINES if frame.height and None in frame.row(0) else 0
    )
    records = [json.loads(line) for line in lines if line.lstrip().startswith(b"{")]
    names = dict.fromkeys([*max(records, key=len, default=()), *frame.columns])
    return pl.DataFrame([frame.get_column(name) for name in names])


def _loaded(text: bytes, name: str, line: int) -> Any:
    """Parse with Python's parser, which knows NaN and says where an error is."""
    try:
        return json.loads(text.decode(), parse_constant=_CONSTANTS.get)
    except json.JSONDecodeError as error:
        line, problem = line + error.lineno - 1, f"is not complete JSON ({error.msg}). {_REMEDY}"
    except UnicodeDecodeError:
        problem = "is not UTF-8 text. Set `encoding=`."
    except (RecursionError, ValueError):
        problem = f"is nested too deeply, or has too long a number. {_REMEDY}"
    raise InputError(f"{name}, line {line} {problem}")


def _from_records(records: list[tuple[str, Any]], name: str) -> pl.DataFrame:
    for place, record in records:
        if not isinstance(record, dict):
            raise InputError(f"{name}, {place} is not a JSON object. {_REMEDY}")
    if not records:
        return pl.DataFrame()
    try:
        return _parsed("\n".join(json.dumps(record) for _, record in records).encode(), name)
    except POLARS_ERRORS as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"{name}, from {records[0][0]} on, has values of several types under one key "
            f"({cause}). Give each key one type."
        ) from None


def _all_nested(frame: pl.DataFrame) -> bool:
    """Whether it is an object of columns or of rows. One list of numbers is an embedding."""
    embedding = frame.dtypes in ([pl.List(pl.Float64)], [pl.List(pl.Int64)])
    return not embedding and all(dtype.is_nested() for dtype in frame.dtypes)
