"""Opening the files of one table, so that what one shows helps to read the others."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from bayesrule.data.options import ReadOptions
from bayesrule.data.parsing import numbers_among
from bayesrule.data.readers import documents
from bayesrule.data.readers.delimited import DelimitedReader
from bayesrule.data.readers.formats import open_reader
from bayesrule.data.readers.reader import Reader


def open_all(
    paths: Sequence[str], options: ReadOptions, expected: Sequence[str], by_class: bool
) -> list[Reader]:
    """Text files are documents if they fill the folders of classes, or the model is of those."""
    prose = by_class and any(documents.holds_documents(path, options) for path in paths)
    prose = prose or tuple(expected) == documents.NAMES
    readers: list[Reader] = []
    for path in paths:
        if prose and documents.may_be_documents(path, options):
            readers.append(documents.open_documents(path, options))
            continue
        known = next((reader for reader in readers if reader.has_header), None)
        names = (known or readers[0]).names if readers else expected
        reader = open_reader(path, options, names)
        if by_class and readers and not (known or reader.has_header) and len(names) > 1:
            alone = open_reader(path, options, expected)  # Made-up names hide a header of words.
            reader = (
                alone if alone.has_header and not _are_cells(alone.names, readers[0]) else reader
            )
        readers.append(reader)
    if by_class and not all(reader.has_header for reader in readers):
        # Beside a file with no header, a first row that holds a number is a row with a bad cell.
        for k, reader in enumerate(readers):
            if (
                reader.has_header
                and isinstance(reader, DelimitedReader)
                and numbers_among(set(reader.names))
            ):
                readers[k] = open_reader(paths[k], replace(options, has_header=False), ())
    return readers


def _are_cells(names: Sequence[str], other: Reader) -> bool:
    """Whether any of these words is a value among another file's first rows."""
    rows = np.arange(min(sum(each.rows for each in other.ranges), 1000))
    columns = (own for own in other.read(rows, (), True)[0] if own.dtype == pl.String)
    return any(own.is_in(list(names)).any() for own in columns)
