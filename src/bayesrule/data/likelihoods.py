"""Files of likelihoods: one line for each class, or a table whose header names the classes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from bayesrule.base.errors import InputError, plural
from bayesrule.base.names import find, listing, matches
from bayesrule.base.types import Array
from bayesrule.data.amounts import checked_amounts, with_amounts
from bayesrule.data.batch import Batch
from bayesrule.data.source import Form, Selection, Source

if TYPE_CHECKING:
    import polars as pl


class LikelihoodTable:
    """`named` are the classes of the prior. Unless they are `complete`, the header adds others.

    `costs` are the columns that costs come from.
    """

    def __init__(
        self,
        source: Source,
        named: Sequence[str],
        complete: bool,
        keep: Sequence[str],
        costs: Sequence[str],
    ) -> None:
        self.source, self.keep = source, tuple(map(source.position, keep))
        self.costs, self.amounts = costs, with_amounts(Selection((), ()), source, costs).amounts
        contents, beside = source.contents(), {*self.keep, *self.amounts}
        numeric = [j for j, c in enumerate(contents) if c == "number" and j not in beside]
        self.lines: Array | None = None
        if source.named and (not named or any(matches(label, source.names) for label in named)):
            self.columns = [find(n, source.names, "column", f" in {source.name}") for n in named]
            self.classes = list(named)
            if not complete:
                self.columns = sorted({*self.columns, *numeric})
                self.classes = [source.names[j] for j in self.columns]
        else:
            labelled = contents[0] == "string"
            self.columns = list(range(labelled, len(contents)))
            self.classes, self.lines = self._by_line(named, labelled)

    def _selection(self, target: int | None = None) -> Selection:
        forms: tuple[Form, ...] = tuple("number" for _ in self.columns)
        return Selection(tuple(self.columns), forms, target, keep=self.keep, amounts=self.amounts)

    def _by_line(self, named: Sequence[str], labelled: bool) -> tuple[list[str], Array]:
        """Each line may begin with the name of its class."""
        batch, whole = self.source.sample(self._selection(0 if labelled else None), 10_000)
        classes = list(named)
        if labelled and whole:
            labels = [label or "" for label in batch.target.tolist()]
            classes = classes if len(classes) >= len(labels) else labels
            batch = batch.take(
                np.array([find(label, labels, "line for") for label in classes], int)
            )
        if len(batch) != len(classes) or not whole or self.keep or self.costs:
            raise InputError(
                f"{self.source.name} has {plural(self.source.rows, 'line')} of numbers, and "
                f"--prior names {plural(len(named), 'class')} ({listing(named)}). Give one line "
                "for each class, in that order, or a table whose header names the classes. "
                "--keep and a cost from a column need such a table."
            )
        return classes, self._checked(batch).T

    def _checked(self, batch: Batch) -> Array:
        values = batch.numbers(range(len(self.columns)))
        for row, j in np.argwhere(~np.isfinite(values) | (values < 0))[:1]:
            found = "no number" if np.isnan(values[row, j]) else f"{values[row, j]:g}"
            raise InputError(
                f"{batch.where(row)}, {self.source.names[self.columns[j]]} has {found}. "
                "A likelihood is a finite number, 0 or more."
            )
        return values

    def parts(self) -> Iterator[tuple[Array, Array | None, pl.DataFrame | None]]:
        """Yield likelihoods as cases x classes, with any amounts and the columns to keep."""
        if self.lines is not None:
            return iter([(self.lines, None, None)])
        return self.source.map(
            lambda batch: (self._checked(batch), checked_amounts(batch, self.costs), batch.kept),
            self._selection(),
        )
