"""Saving and loading: versioned JSON that is checked before it is used."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from bayesrule.base import limits
from bayesrule.base.errors import InputError
from bayesrule.base.saving import atomic_write, require_ending
from bayesrule.base.types import FilePath
from bayesrule.base.value import require
from bayesrule.data.schema import KINDS
from bayesrule.models.fitted import FittedModel
from bayesrule.models.product import Product
from bayesrule.models.registry import MODELS
from bayesrule.persist.arrays import decode_array, encode_array
from bayesrule.persist.conversion import LIVE, SAVED, convert
from bayesrule.persist.migrations import MIGRATIONS
from bayesrule.persist.structs import Model
from bayesrule.stats.summary import in_order

FORMAT = "bayesrule model"
VERSION = 2

_DAMAGE = (ValueError, TypeError, LookupError, ArithmeticError, AttributeError, RecursionError)


class _Envelope(msgspec.Struct):
    """What every version has. The `record` is decoded once its version is known."""

    format: str
    version: int
    record: msgspec.Raw = msgspec.Raw(b"null")


def save(model: FittedModel, path: FilePath) -> None:
    require_ending(path, [".json"])
    whole = replace(model, scores=model.held_out, reference_shares=model.reference)
    record = msgspec.json.encode(convert(whole, SAVED), enc_hook=encode_array)
    limits.require_within(len(record), limits.MODEL_BYTES, "bytes in a model", "Use fewer columns.")
    with atomic_write(path) as draft:
        draft.write_bytes(
            msgspec.json.encode(_Envelope(FORMAT, VERSION, msgspec.Raw(record))) + b"\n"
        )


def load(path: FilePath) -> FittedModel:
    envelope = _open(path)
    try:
        record: Any = envelope.record
        require(envelope.version >= 1, "Format and version")
        for version in range(envelope.version, VERSION):
            record = msgspec.json.encode(MIGRATIONS[version](msgspec.json.decode(record)))
        saved = msgspec.json.decode(record, type=Model, dec_hook=decode_array)
        model: FittedModel = convert(saved, LIVE)
        _check(model)
    except (*_DAMAGE, msgspec.MsgspecError) as error:
        raise _damaged(path, error) from None
    return model


def _open(path: FilePath) -> _Envelope:
    size, remedy = Path(path).stat().st_size, "Is it a model file?"
    limits.require_within(size, limits.MODEL_BYTES, f"bytes in {path}", remedy)
    with Path(path).open("rb") as file:
        content = file.read(limits.MODEL_BYTES).removeprefix(b"\xef\xbb\xbf")
    try:
        envelope = msgspec.json.decode(content, type=_Envelope)
    except (*_DAMAGE, msgspec.MsgspecError) as error:
        if FORMAT.encode() in content[:100]:
            raise _damaged(path, f"it may be cut off: {error}") from None
        envelope = _Envelope("", 0)
    if envelope.format != FORMAT:
        raise InputError(f"{path} is not a bayesrule model file. `bayesrule fit -o` writes one.")
    if envelope.version > VERSION:
        raise InputError(
            f"{path} has the format version {envelope.version}, from a newer bayesrule. "
            f"This one reads up to version {VERSION}: upgrade bayesrule."
        )
    return envelope


def _damaged(path: FilePath, cause: object) -> InputError:
    return InputError(f"{path} is a damaged model file ({cause}). Restore it, or fit it again.")


def _check(model: FittedModel) -> None:
    """What no single value can check for itself."""
    summary, schema, count = model.summary, model.schema, len(model.classes)
    require(count and summary.classes == in_order(summary.classes), "The classes")
    require((summary.class_weight > 0).all() and summary.rows > 0, "Classes and their weights")
    require(
        MODELS[model.name].tuned != isinstance(model.learner, Product), "The model and its name"
    )
    require(set(schema.kinds) <= set(KINDS), "Columns and kinds")
    for columns, numeric in model.learner.columns_read():
        inside = all(0 <= j < len(schema.used) for j in columns)
        require(inside and list(columns) == sorted(set(columns)), "The model's columns")
        strings = {schema.used_kinds[j] in ("categorical", "text") for j in columns}
        require(strings <= {not numeric}, "Columns and kinds")
    if held := model.held_out:
        require(held.log_likelihood.shape == (*held.truth.shape, count), "The held-out scores")
        require(held.truth.dtype.kind == "i" and np.isin(held.truth, range(count)).all(), "Scores")
        extras = (own.shape for own in (held.groups, held.allowance) if own is not None)
        require(set(extras) <= {held.truth.shape}, "The held-out scores")
    if model.coverage:
        model.coverage.check(schema)
    if model.marginals:
        model.marginals.check(schema)
    if model.reference:
        model.reference.events.check(schema)
    with np.errstate(invalid="raise"):  # Estimating checks each statistic against its learner.
        require(model.classifier, "Learner and statistics")
