"""All that a fitted model is, and its file: versioned JSON that is checked before it is used."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from bayesrule.base import limits
from bayesrule.base.errors import InputError
from bayesrule.base.saving import whole_file
from bayesrule.base.types import FilePath
from bayesrule.base.value import Value, require
from bayesrule.data.schema import Schema
from bayesrule.decision.held_out import HeldOut
from bayesrule.models.ensemble.blend import Blend
from bayesrule.models.settings import ModelName
from bayesrule.stats.summary import Summary, in_order
from bayesrule.training.tally import Learner

FORMAT = "bayesrule model"
VERSION = 1


class Record(Value, frozen=True):
    """seen: digests of the data that the model has learned from."""

    model: ModelName
    schema: Schema
    learner: Learner
    summary: Summary
    held_out: HeldOut | None = None
    seen: tuple[str, ...] = ()


class _Head(msgspec.Struct):
    format: str
    version: int


class _File(_Head, forbid_unknown_fields=True):
    record: Record


def _from_array(array: Any) -> dict[str, Any]:
    flat = np.ravel(array)
    if flat.dtype.kind in "iu":
        return {"shape": array.shape, "integers": flat.tolist()}
    whole = (np.abs(flat) < 2**53).all() and (flat == np.rint(flat)).all()
    return {"shape": array.shape, "numbers": (flat.astype(np.int64) if whole else flat).tolist()}


def _to_array(_: type, stored: Any) -> Any:
    whole = isinstance(stored, dict) and "integers" in stored
    key = "integers" if whole else "numbers"
    require(isinstance(stored, dict) and stored.keys() == {"shape", key}, "An array's keys")
    shape = msgspec.convert(stored["shape"], list[int])
    values: Any = msgspec.convert(stored[key], list[int] if whole else list[float])
    require(min(shape, default=0) >= 0 and math.prod(shape) == len(values), "Shape and values")
    array = np.array(values, np.int64 if whole else float).reshape(shape)
    require(np.abs(array).max(initial=0) < 1e305, "The numbers")
    return array


def save(record: Record, path: FilePath) -> None:
    content = msgspec.json.encode(_File(FORMAT, VERSION, record), enc_hook=_from_array)
    limits.require_within(
        len(content), limits.MODEL_BYTES, "bytes in a model", "Use fewer columns."
    )
    with whole_file(path) as draft:
        draft.write_bytes(content + b"\n")


def damaged(path: FilePath, cause: object) -> InputError:
    return InputError(
        f"{path} is a damaged model file ({cause}). Restore it, or fit the model again."
    )


def read(path: FilePath) -> Record:
    limits.require_within(
        Path(path).stat().st_size, limits.MODEL_BYTES, f"bytes in {path}", "Is it a model file?"
    )
    with Path(path).open("rb") as file:
        content = file.read(limits.MODEL_BYTES).removeprefix(b"\xef\xbb\xbf")
    try:
        head = msgspec.json.decode(content, type=_Head)
    except (ValueError, msgspec.MsgspecError, RecursionError) as error:
        if FORMAT.encode() in content[:100]:
            raise damaged(path, f"it may be cut off: {error}") from None
        head = _Head("", 0)
    if head.format != FORMAT:
        raise InputError(f"{path} is not a bayesrule model file. `bayesrule fit -o` writes one.")
    if head.version > VERSION:
        raise InputError(
            f"{path} has the format version {head.version}, from a newer bayesrule. "
            f"This one reads up to version {VERSION}: upgrade bayesrule."
        )
    try:
        require(head.version >= 1, "Format and version")
        record = msgspec.json.decode(content, type=_File, dec_hook=_to_array).record
        _check(record)
    except (ValueError, TypeError, LookupError, ArithmeticError, msgspec.MsgspecError) as error:
        raise damaged(path, error) from None
    return record


def _check(record: Record) -> None:
    """What no single value can check for itself."""
    summary, learner, width = record.summary, record.learner, len(record.schema.used)
    count = len(summary.classes)
    require(count and summary.classes == in_order(summary.classes), "The classes")
    require((summary.weight > 0).all() and summary.rows > 0, "Classes and their weights")
    require(isinstance(learner, Blend) == (record.model == "auto"), "The model and its name")
    for columns, numeric in learner.reads():
        inside = all(0 <= j < width for j in columns) and list(columns) == sorted(set(columns))
        require(inside, "The model's columns")
        strings = {record.schema.used_kinds[j] in ("categorical", "text") for j in columns}
        require(strings <= {not numeric}, "Columns and kinds")
    if held := record.held_out:
        require(held.log_likelihood.shape == (*held.truth.shape, count), "The held-out scores")
        require(held.truth.dtype.kind == "i" and np.isin(held.truth, range(count)).all(), "Scores")
