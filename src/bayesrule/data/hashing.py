"""64-bit hashes of a column's values, the same in every batch, process and kind of source.

Values with the same spelling hash alike. A text that is the usual way to write a number hashes
as that number, so that a column of numbers never has to be written out.
"""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from bayesrule.base.chance import splitmix64
from bayesrule.base.names import label_text
from bayesrule.base.spelling import float_text, respelled
from bayesrule.base.types import Array
from bayesrule.data.batch import Coded, factorize
from bayesrule.data.levels import exact_column

_WHOLE, _FRACTION, _TEXT, _ROW_ID = range(252, 256)
"""Streams of `splitmix64`, far from those that draw folds and samples."""

_BLANK_BITS = np.uint64(2**28 - 1)  # They are 0 in a blank's key, and hardly ever in another.
_WIDTH = 32  # The bytes of a text that is hashed in NumPy. A longer one is digested to this.
_INTEGER = re.compile(r"0|-?[1-9][0-9]*")
_NUMERAL_BYTES = np.isin(np.arange(256), list(b"0123456789.+-einf\0"))


def column_hashes(column: Array | Coded) -> Array:
    """Return a uint64 for each row, which is 0 only where the cell is missing."""
    if isinstance(column, Coded):
        return next(coded_hashes([column]))
    if column.dtype.kind in "iu":
        return np.asarray(np.maximum(splitmix64(column, _WHOLE), 1))
    if column.dtype.kind != "f":
        return column_hashes(
            exact_column(column) if column.dtype.kind != "b" else factorize(column)
        )
    if column.dtype == np.float32:  # Its 0.1 is the float64 0.1, as in its label text.
        coded = factorize(column)
        column = np.array([np.nan, *coded.levels]).take(coded.codes)
    return np.where(np.isnan(column), np.uint64(0), np.maximum(_float_hashes(column), 1))


def coded_hashes(columns: Sequence[Coded]) -> Iterator[Array]:
    """Yield the `column_hashes` of each. The levels of all are hashed at once."""
    columns = [own.compact() if len(own.levels) > len(own) else own for own in columns]
    texts = [respelled(label_text(level)) for own in columns for level in own.levels]
    hashes, end = np.maximum(_text_hashes(texts), 1), 0
    for own in columns:
        start, end = end, end + len(own.levels)
        yield np.append(np.uint64(0), hashes[start:end]).take(own.codes)


def group_keys(column: Array | Coded, ids: Array) -> Array:
    """Hash a column of groups, in any case of letters. A blank cell is a group of its own."""
    if isinstance(column, Coded):
        column = column.compact() if len(column.levels) > len(column) else column
        texts = (respelled(label_text(level)).casefold() for level in column.levels)
        column = column.renamed([*texts])
    keys = column_hashes(column)
    missing = np.flatnonzero(keys == 0)
    keys[missing] = splitmix64(ids[missing], _ROW_ID) & ~_BLANK_BITS
    return keys


def were_blank(keys: Array) -> Array:
    """Which of the `group_keys` stand for blank cells."""
    return np.asarray(keys.astype(np.uint64) & _BLANK_BITS == 0)


@np.errstate(over="ignore", invalid="ignore")
def _float_hashes(values: Array) -> Array:
    values = values.astype(float, copy=False)
    whole = (values == np.rint(values)) & (np.abs(values) < 2**63)
    widened = ~whole & (np.abs(values.astype(np.float32) - values) < 1e-10 * np.abs(values))
    if widened.any():  # They may be spelled as the float32 that they were.
        distinct, inverse = np.unique(values[widened], return_inverse=True)
        values = values.copy()
        values[widened] = np.array([float(float_text(x)) for x in distinct.tolist()])[inverse]
    hashes = splitmix64(values.view(np.uint64), _FRACTION)
    hashes[whole] = splitmix64(values[whole].astype(np.int64), _WHOLE)
    return hashes


def _text_hashes(texts: Sequence[str]) -> Array:
    encoded = (text.encode(errors="surrogatepass") for text in texts)
    short = [b if len(b) <= _WIDTH else hashlib.sha256(b).digest() for b in encoded]
    padded = np.array(short, f"S{_WIDTH}")
    hashes = np.zeros(len(texts), np.uint64)
    for word in padded.view("<u8").reshape(-1, _WIDTH // 8).T:
        hashes = splitmix64(hashes ^ word, _TEXT)

    # Plain whole numbers are the usual ids, so NumPy parses them. Python parses other numbers.
    characters = padded.view(np.uint8).reshape(-1, _WIDTH)
    plain = np.strings.isdigit(padded) & (characters[:, 0] != ord("0")) & (characters[:, 18] == 0)
    if plain.any():
        hashes[plain] = splitmix64(padded[plain].astype(np.int64), _WHOLE)
    integers, floats = {}, {}
    for k in np.flatnonzero(~plain & _NUMERAL_BYTES[characters].all(axis=1)).tolist():
        if _INTEGER.fullmatch(texts[k]) and -(2**63) <= int(texts[k]) < 2**64:
            integers[k] = int(texts[k]) % 2**64
        else:
            with suppress(ValueError):
                if repr(float(texts[k])) == texts[k]:
                    floats[k] = float(texts[k])
    if integers or floats:
        hashes[list(integers)] = splitmix64(np.fromiter(integers.values(), np.uint64), _WHOLE)
        hashes[list(floats)] = _float_hashes(np.fromiter(floats.values(), float))
    return hashes
