"""What one cell of evidence says: a state, a number to put in a bin, likelihoods, or nothing."""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from bayesrule.base.errors import InputError
from bayesrule.base.names import label_text, listing, matches
from bayesrule.base.types import Array
from bayesrule.data.batch import as_label
from bayesrule.data.frames import library_of
from bayesrule.data.options import MISSING, ReadOptions
from bayesrule.data.source import Selection
from bayesrule.data.sources import in_memory
from bayesrule.network.graph import Node
from bayesrule.network.inference import UNOBSERVED

_LIKELIHOOD = r"[:：]\s*(-?[\d.]+(?:[eE][-+]?\d+)?)"
_PAIR = re.compile(rf"([^\n]{{1,200}}?){_LIKELIHOOD}(?:\s*[,;/|，；]\s*|\s+|$)")
_PLAIN = re.compile(r"[-+.,\d]+")


def read_cell(node: Node, cell: Any, reading: ReadOptions) -> int | Array:
    """A state's position or `UNOBSERVED`, or for soft evidence the likelihood of each state.

    A marker such as NA is a gap unless it is a state.
    """
    if isinstance(cell, Mapping):
        return _likelihoods(node, cell)
    states, label = node.states, as_label(cell)
    markers = node.coding.missing if reading.missing is None else reading.missing
    if label is None or (markers and label_text(label) in markers):
        return UNOBSERVED
    if (exact := states.exact.get(text := label_text(label))) is not None:
        return exact
    if not matches(label, states):
        if text.strip() in ("", *(MISSING if markers is None else ())):
            return UNOBSERVED
        if (soft := _as_mapping(text.strip())) is not None:
            return _likelihoods(node, soft)
        if node.coding.cuts is not None:
            return int(node.coding.bins(_number(node, label, reading))[0])
    return states.find(label)


def is_no_number(node: Node, cell: Any) -> bool:
    """Whether a cell of a binned variable names a bin, or gives likelihoods."""
    text = label_text(cell)
    return not _PLAIN.fullmatch(text) and bool(matches(text, node.states) or _as_mapping(text))


def selection_of(
    nodes: Sequence[Node], columns: Sequence[int], numeric: Sequence[bool]
) -> Selection:
    """Read the `numeric` columns as their variables' were read, and the others as they stand."""
    forms: Any = tuple("number" if own else "verbatim" for own in numeric)
    formats = {k: node.coding.written for k, node in enumerate(nodes) if numeric[k]}
    return Selection(
        tuple(columns),
        forms,
        empty_rows=True,
        formats=formats or None,
        missing=nodes[min(formats)].coding.missing if formats else None,
        by_column=bool(formats),
    )


def _number(node: Node, label: Any, reading: ReadOptions) -> Array:
    """One cell as an array of one number, read as a table's would be."""
    written = node.coding.written
    if not isinstance(label, str) and written.types[0] == "number" and written.unit != "%":
        return np.array([label], float)
    source = in_memory({node.name: [label]}, options=reading)
    batch, _ = source.sample(selection_of([node], [0], [True]), 1)
    if batch.unreadable.columns:
        raise InputError(
            f"{node.name!r} takes a number or one of its bins, {listing(node.states)}, "
            f"and {label!r} is neither."
        )
    return batch.numbers([0])[:, 0]


def _as_mapping(text: str) -> Mapping[Any, Any] | None:
    """Likelihoods written as `high:0.8,low:0.2`, or as JSON or Python writes a dict."""
    if text.startswith("{"):
        for parse in json.loads, ast.literal_eval:
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return found if isinstance(found := parse(text), dict) else None
    pairs, end = {}, 0
    while (pair := _PAIR.match(text, end)) and pair[1] not in pairs:
        pairs[pair[1]], end = pair[2], pair.end()
    return pairs if end == len(text) and len(pairs) > 1 else None


def _likelihoods(node: Node, given: Mapping[Any, Any]) -> int | Array:
    if given and all(value is None for value in given.values()):
        return UNOBSERVED  # A gap in a column of structs.
    found = {node.states.find(state): value for state, value in given.items()}
    if len(found) < len(given):
        raise InputError(f"The soft evidence on {node.name!r} names a state twice.")
    if absent := [state for k, state in enumerate(node.states) if found.get(k) is None]:
        raise InputError(
            f"The soft evidence on {node.name!r} has no likelihood for {listing(absent)}. "
            "Give one for each state. 0 rules a state out."
        )
    with suppress(TypeError, ValueError, OverflowError):
        values = np.array([float(found[k]) for k in range(len(found))])
        if np.isfinite(values).all() and values.min() >= 0 and values.any():
            return values
    raise InputError(
        f"The likelihoods of {node.name!r} are {listing(given.values())}. They must be numbers, "
        "0 or more, and not all 0."
    )


def with_dicts_as_text(table: Any) -> Any:
    """A table in memory, with its cells of soft evidence written as a file would hold them."""

    def text(cell: Any) -> Any:
        if not isinstance(cell, Mapping):
            return cell
        return json.dumps({label_text(state): p for state, p in cell.items()}, default=str)

    library = library_of(table)
    if library == "polars":
        import polars as pl

        structs = isinstance(table, pl.DataFrame) and [c for c in table if c.dtype == pl.Struct]
        return (
            table.with_columns(c.struct.json_encode().replace("null", None) for c in structs)
            if structs
            else table
        )
    if library == "pandas" and table.ndim == 2:
        from pandas.api.types import infer_dtype

        mixed = [name for name, column in table.items() if infer_dtype(column).startswith("mixed")]
        return table.apply(lambda c: c.map(text) if c.name in mixed else c) if mixed else table
    if isinstance(table, list) and table and isinstance(table[0], Mapping):
        return [{name: text(cell) for name, cell in row.items()} for row in table]
    if isinstance(table, Mapping) and not library:
        return {name: [*map(text, c)] if isinstance(c, list) else c for name, c in table.items()}
    return table
