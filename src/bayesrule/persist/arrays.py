"""Arrays in the model file. A small one is a list of numbers, and a large one is packed bytes."""

import math
from typing import Any, Literal

import msgspec
import numpy as np

from bayesrule.base.types import Array
from bayesrule.base.value import require

_LEAST_PACKED = 512
_FEW_COLUMNS = 3
_INTEGER_TYPES = ("u1", "i2", "i4", "i8")


class Packed(msgspec.Struct, forbid_unknown_fields=True):
    """Little-endian values of one of NumPy's types. JSON holds the bytes as Base64."""

    type: Literal["u1", "i2", "i4", "i8", "f8"]
    data: bytes


class Stored(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """It has `integers` if it holds indices, and otherwise `numbers`."""

    shape: tuple[int, ...]
    integers: list[int] | dict[Literal["packed"], list[Packed]] | None = None
    numbers: list[float] | dict[Literal["packed"], list[Packed]] | None = None


def encode_array(array: Array) -> Stored:
    """An array of few columns is packed column by column, since each may need another type."""
    values: Any
    if array.size < _LEAST_PACKED:
        values = _narrowest(array.ravel()).tolist()
    else:
        apart = array.ndim == 2 and array.shape[1] <= _FEW_COLUMNS
        columns = (_narrowest(column.ravel()) for column in (array.T if apart else [array]))
        values = {"packed": [Packed(own.dtype.str[1:], own.tobytes()) for own in columns]}  # type: ignore[arg-type]
    if array.dtype.kind in "iu":
        return Stored(array.shape, integers=values)
    return Stored(array.shape, numbers=values)


def _narrowest(values: Array) -> Array:
    """The same values in the smallest type that holds them exactly."""
    low, high = values.min(initial=0), values.max(initial=0)
    if values.dtype.kind in "iu" or (max(-low, high) < 2**53 and (values == np.rint(values)).all()):
        for name in _INTEGER_TYPES:
            if np.iinfo(name).min <= low and high <= np.iinfo(name).max:
                return values.astype(f"<{name}")
    return values.astype("<f8", copy=False)


def decode_array(_: type, content: Any) -> Array:
    stored = msgspec.convert(content, Stored)
    require((stored.integers is None) != (stored.numbers is None), "An array's keys")
    dtype = float if stored.integers is None else np.int64
    values = stored.numbers if stored.integers is None else stored.integers
    if isinstance(values, dict):
        columns = [np.frombuffer(own.data, f"<{own.type}") for own in values["packed"]]
        array = np.stack(columns, axis=1, dtype=dtype, casting="safe")
    else:
        array = np.array(values, dtype)
    require(
        min(stored.shape, default=0) >= 0 and math.prod(stored.shape) == array.size,
        "Shape and values",
    )
    require(dtype is not float or np.abs(array).max(initial=0) < 1e305, "The numbers")
    return array.reshape(stored.shape)
