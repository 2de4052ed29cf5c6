"""Decoding Weka's ARFF files, dense or sparse."""

import re
from collections.abc import Iterator
from itertools import chain, islice

import arff
import polars as pl

from bayesrule.base.errors import InputError
from bayesrule.data.readers.decoded import whole_lines
from bayesrule.data.readers.layout import unique_names
from bayesrule.data.readers.reader import require_width
from bayesrule.data.readers.text import ByteStore

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_LEVEL = rf"""\s*+(?:{_QUOTED}|[^\s,'"{{}}]++)\s*+"""
_ATTRIBUTE = re.compile(
    rf"@attribute\s+(?:({_QUOTED})|([^\s{{]++))\s*"
    rf"(?:(numeric|real|integer)\b|(?:string|date)\b|(\{{{_LEVEL}(?:,{_LEVEL})*+\}}))",
    re.IGNORECASE,
)
_CAUSES = {
    arff.BadNominalValue: "has a value that its attribute does not declare",
    arff.BadNumericalValue: "has a word in a numeric attribute",
    arff.BadDataFormat: "does not have one value for each attribute",
    arff.BadAttributeType: "ends a header in which a list of values is malformed",
}


class _Lines:
    """The lines of a text. `place` names the latest."""

    def __init__(self, store: ByteStore, size: int) -> None:
        self.store, self.size, self.number = store, size, 0

    def __iter__(self) -> Iterator[str]:
        for first, data in whole_lines(self.store, self.size):
            for self.number, line in enumerate(data.removesuffix(b"\n").split(b"\n"), first):
                yield line.decode()

    @property
    def place(self) -> str:
        return f"{self.store.name}, line {self.number}"


def decode_arff(store: ByteStore, size: int) -> Iterator[pl.DataFrame]:
    lines = _Lines(store, size)
    text = iter(lines)
    try:
        schema, header = _header(text, lines)
        rows = arff.load(chain(header, text), return_type=arff.DENSE_GEN)["data"]
        yield pl.DataFrame(schema=schema)
        # A cell takes some 32 bytes as a Python object.
        while block := list(islice(rows, max(size // (32 * len(schema)), 100))):
            yield pl.DataFrame(list(zip(*block, strict=True)), schema, orient="col")
    except InputError:
        raise
    except UnicodeDecodeError:
        raise InputError(f"{lines.place} is not UTF-8 text. Set `encoding=`.") from None
    except (arff.ArffException, ValueError) as error:
        cause = _CAUSES.get(type(error), "is not a row of values with commas between them")
        raise InputError(f"{lines.place} {cause}. Correct it, or get a new copy.") from None


def _header(text: Iterator[str], lines: _Lines) -> tuple[pl.Schema, list[str]]:
    """Read up to @data. Return the columns, and the header in the form that the library takes.

    The library knows no dates, tabs or trailing comments there, and truncates `integer` values.
    """
    names, dtypes, header = list[str](), list[pl.DataType](), ["@relation table"]
    for line in map(str.strip, text):
        if line.lower().startswith("@data"):
            require_width(len(names), lines.store.name)
            return pl.Schema(zip(unique_names(names), dtypes, strict=True)), [*header, "@data"]
        if found := _ATTRIBUTE.match(line):
            quoted, bare, numeric, levels = found.groups()
            names.append(bare or re.sub(r"\\(.)", r"\1", quoted[1:-1]))
            dtypes.append(pl.Float64() if numeric else pl.Categorical() if levels else pl.String())
            declared = "numeric" if numeric else (levels or "string").expandtabs(1)
            header.append(f"@attribute a{len(names)} {declared}")
        elif line and not line.lower().startswith(("%", "@relation")):
            raise InputError(
                f"{lines.place} is not a numeric, nominal, string or date attribute. "
                "Put quotes around a name or level with spaces, or save the table as CSV."
            )
    raise InputError(f"{lines.store.name} ends before its @data line. Get a new copy.")
