"""Cells as numbers."""

import polars as pl


def to_numbers(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    values = cells.cast(pl.Float64, strict=False)
    return values, values.is_null() & cells.is_not_null()


def holds_numbers(cells: pl.Series) -> bool:
    return to_numbers(cells)[1].sum() < 0.2 * cells.count()
