"""What the readers of typed columns share. Lists of numbers of one length become columns."""

from abc import abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from bayesrule.base.errors import InputError, plural
from bayesrule.base.language import _
from bayesrule.base.types import Array
from bayesrule.data.readers.layout import unique_names
from bayesrule.data.readers.reader import Reader, require_width

POLARS_ERRORS = pl.exceptions.PolarsError, pl.exceptions.PanicException
_EXAMINED_LISTS = 1000


@dataclass(frozen=True, kw_only=True)
class TypedReader(Reader):
    """`embeddings` has the length of each stored column that is spread over several."""

    embeddings: Mapping[str, int]

    @abstractmethod
    def stored(self, rows: Array) -> pl.DataFrame:
        """Return the rising `rows`, with the columns as the file has them."""

    def read(
        self, rows: Array, floats: Collection[str], empty_rows: bool
    ) -> tuple[pl.DataFrame, Array, list[str]]:
        frame = self.stored(rows)
        if self.embeddings:
            columns = [part for column in frame for part in self._spread(column, rows)]
            return pl.DataFrame(dict(zip(self.names, columns, strict=True))), rows, []
        frame.columns = list(self.names)
        return frame, rows, []

    def _spread(self, column: pl.Series, rows: Array) -> list[pl.Series]:
        if not (length := self.embeddings.get(column.name)):
            return [column]
        name, column = column.name, column.alias("lists")  # Polars takes ^a$ for a pattern.
        if column.dtype == pl.List:
            for row in (column.list.len() != length).arg_true().head(1):
                raise InputError(
                    f"{self.place(int(rows[row]))} has {plural(len(column[row]), 'number')} in "
                    f"{name!r}, and the first rows have {length:,}. Give them one length."
                )
            column = column.list.to_array(length)
        return column.arr.to_struct().struct.unnest().get_columns()


def describe_columns(table: pl.LazyFrame, name: str) -> dict[str, Any]:
    """Return the `names`, `embeddings` and `notes` of a reader of `table`."""
    schema = table.collect_schema()
    embeddings = {
        column: length
        for j, (column, dtype) in enumerate(schema.items())
        if (length := _embedding_length(table, j, dtype))
    }
    require_width(len(schema) - len(embeddings) + sum(embeddings.values()), name)
    names, notes = [], []
    for column in schema:
        if column in embeddings:
            names += [f"{column}_{k}" for k in range(embeddings[column])]
            notes.append(
                _(
                    "The lists in {column!r} are the columns {column}_0 to {last}.",
                    column=column,
                    last=names[-1],
                )
            )
        else:
            names.append(column)
    return {"names": unique_names(names), "embeddings": embeddings, "notes": tuple(notes)}


def _embedding_length(table: pl.LazyFrame, position: int, dtype: pl.DataType) -> int:
    """Return the one length of a column's lists of numbers, or else 0."""
    if not (isinstance(dtype, pl.List | pl.Array) and dtype.inner.is_numeric()):
        return 0
    if isinstance(dtype, pl.Array):
        return dtype.size
    lists = table.select(pl.nth(position).alias("lists"))
    for some in lists, lists.drop_nulls():  # The first is quicker, and nearly always enough.
        lengths = some.head(_EXAMINED_LISTS).collect().to_series().list.len().drop_nulls().unique()
        if len(lengths):
            break
    return int(lengths[0]) if len(lengths) == 1 else 0
