"""What each column of a training table is for: as the user says, or else by what it holds."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayesrule.base.errors import InputError
from bayesrule.base.names import find, label_text, listing
from bayesrule.data.batch import Batch
from bayesrule.data.memory import SparseSource
from bayesrule.data.recognition import row_counters, string_kind
from bayesrule.data.schema import KINDS, Kind, Schema
from bayesrule.data.source import Selection, Source

_NARROW = 2000


@dataclass(frozen=True, eq=False)
class Roles:
    """The kind of every column of a source. The user chose those at the positions `stated`."""

    source: Source
    kinds: list[Kind]
    stated: set[int]
    target: int | None
    weight: int | None
    exact_labels: bool
    group: int | None = None

    @classmethod
    def of(
        cls,
        source: Source,
        target: str | int | None,
        ignore: Sequence[str | int],
        weight: str | int | None,
        given: str | Mapping[Any, str] | None,
        exact_labels: bool,
        numeric_kind: Kind,
        sparse_counts: bool,
        group: str | int | None = None,
    ) -> Roles:
        """`given` are the user's kinds. The model chooses `numeric_kind` and `sparse_counts`."""
        if not isinstance(given, Mapping | str | None):
            raise InputError("Give `kinds=` as one kind for all columns, or as a dict by column.")
        kinds = _default_kinds(source, given, numeric_kind, sparse_counts)
        weight_at, group_at = (None if c is None else source.position(c) for c in (weight, group))
        target_at = None
        if not source.labelled:
            target_at = len(kinds) - 1 if target is None else source.position(target)
            if target_at in (weight_at, group_at):
                name, role = (
                    source.names[target_at],
                    "weight" if target_at == weight_at else "group",
                )
                raise InputError(f"{name!r} cannot be both `target=` and `{role}=`.")
        by_column = given if isinstance(given, Mapping) else {}
        stated = {source.position(column): _kind_named(kind) for column, kind in by_column.items()}
        for position in (*map(source.position, ignore), weight_at, group_at):
            if position is not None:
                stated[position] = "ignore"
        for position, kind in stated.items():
            kinds[position] = kind
        return cls(source, kinds, set(stated), target_at, weight_at, exact_labels, group_at)

    def arranged(self) -> tuple[Schema, Selection]:
        """Return the model's schema, and the selection that reads the source for it."""
        source, at = self.source, self.target

        def without_target(values: Sequence[Any]) -> tuple[Any, ...]:
            return tuple(values) if at is None else (*values[:at], *values[at + 1 :])

        roles = at, self.weight, self.group
        target, weight, group = (None if j is None else source.names[j] for j in roles)
        columns = without_target(source.names), without_target(self.kinds)
        schema = Schema(
            *columns, source.named, target, at, weight, self.exact_labels, source.dates(), group
        )
        if not schema.used:
            raise InputError(
                f"There is no column to learn from in {source.name}, besides the target."
            )
        used = schema.used if at is None else tuple(j + (j >= at) for j in schema.used)
        selection = replace(schema.own_selection, columns=used, empty_rows=False)
        return schema, replace(selection, target=at, weight=self.weight, group=self.group)

    def recognised(self, sample: Batch, selection: Selection, numbers: bool) -> Roles:
        """Recognise prose and ids among the strings, and with `numbers` row counters too."""
        source, columns = self.source, selection.columns
        free = [k for k, j in enumerate(columns) if j not in self.stated]
        share = min(len(sample) / max(source.rows, 1), 1)
        found = {
            k: string_kind(sample.coded(k), share) for k in free if selection.forms[k] == "string"
        }
        if numbers:
            others, contents = [k for k in free if k not in found], source.contents()
            dates = np.array([contents[columns[k]] == "date" for k in others], bool)
            names = [source.names[j] for j in columns]
            found |= dict.fromkeys(row_counters(sample, others, names, dates), "ignore")
        if list(found.values()).count("ignore") == len(columns):
            return self  # With nothing else to learn from, they are meant.
        chosen = {columns[k]: kind for k, kind in found.items()}
        return replace(self, kinds=[chosen.get(j, kind) for j, kind in enumerate(self.kinds)])


def _kind_named(name: str) -> Kind:
    return name if name in KINDS else KINDS[find(name, KINDS, "kind")]


def _default_kinds(source: Source, given: object, number: Kind, sparse_counts: bool) -> list[Kind]:
    """Choose a kind for every column of the source, before any look at its values."""
    width = len(source.names)
    if isinstance(given, str):
        return [_kind_named(given)] * width
    if isinstance(source, SparseSource) and (sparse_counts or width > _NARROW):
        return ["counts"] * width
    return ["categorical" if content == "string" else number for content in source.contents()]


def check_guesses(p: Mapping[Any, Any], schema: Schema, sample: Batch) -> None:
    """Refuse a p for a column, or for a level of the sample, that does not exist."""
    columns = schema.by_kind.get("categorical", ())
    levels = {schema.used_names[j]: set(map(label_text, sample.coded(j).levels)) for j in columns}
    for key, value in p.items():
        if not isinstance(value, Mapping):
            named, known = [key], set[str]().union(*levels.values())
        elif label_text(key) in levels:
            named, known = list(value), levels[label_text(key)]
        else:
            raise InputError(
                f"`p=` names {key!r}, which is no categorical column: {listing(levels)}."
            )
        if unknown := [level for level in named if label_text(level) not in known]:
            raise InputError(
                f"`p=` names {listing(unknown)}. The levels are {listing(sorted(known))}."
            )
