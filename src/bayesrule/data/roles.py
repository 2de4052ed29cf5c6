"""What each column of a training table is for: as the user says, or else by what it holds."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayesrule.base.errors import InputError, warn
from bayesrule.base.names import find, label_text, listing
from bayesrule.base.spelling import respelled
from bayesrule.data.batch import Batch, Coded
from bayesrule.data.formats import ColumnFormat, ColumnType
from bayesrule.data.recognition import (
    implausible_target,
    is_nameless,
    is_stored_index,
    is_written_index,
    row_counters,
    string_kind,
)
from bayesrule.data.schema import KINDS, Kind, Schema
from bayesrule.data.source import Selection, Source

_NARROW = 2000
_MANY_CLASSES = 12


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
        for name in source.index_columns:
            kinds[source.names.index(name)] = "ignore"
        weight_at, group_at = (None if c is None else source.position(c) for c in (weight, group))
        target_at = None
        if len(set(source.file_classes)) == 1:
            raise InputError(
                f"The files give only one class, {listing(source.file_classes[:1])}. "
                "Give a file or a folder for each class, each with a name of its own."
            )
        if not source.labelled:
            target_at = _last_column(source) if target is None else source.position(target)
            if target_at in (weight_at, group_at):
                name, role = (
                    source.names[target_at],
                    "weight" if target_at == weight_at else "group",
                )
                raise InputError(f"{name!r} cannot be both `target=` and `{role}=`.")
        by_column = given if isinstance(given, Mapping) else {}
        by_column = {**source.stated_kinds, **by_column}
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
        # A labelled table for a model of one file for each class has its classes last.
        schema = Schema(
            *columns,
            source.named,
            "class" if source.file_classes and "class" not in source.names else target,
            len(source.names) if source.file_classes else at,
            weight,
            self.exact_labels,
            self._formats(),
            group,
            source.options.missing,
        )
        if not schema.used:
            raise InputError(
                f"There is no column to learn from in {source.name}, besides the target."
                f"{_per_file_hint(source)}"
            )
        used = schema.used if at is None else tuple(j + (j >= at) for j in schema.used)
        selection = replace(schema.own_selection, columns=used, empty_rows=False)
        return schema, replace(selection, target=at, weight=self.weight, group=self.group)

    def _formats(self) -> dict[str, ColumnFormat]:
        """Return the formats of the columns that are used, with what their kinds make of them."""
        found, formats = self.source.formats(), {}
        for j, name in enumerate(self.source.names if found else ()):
            own, kind = found[name], self.kinds[j]
            if kind == "ignore" or j == self.target:
                continue
            if kind in ("categorical", "text"):
                formats[name] = ColumnFormat(own.types, missing=own.missing)
            elif own.types[0] in ("string", "boolean"):  # The user says that they are numbers.
                types: tuple[ColumnType, ...] = ("number", "date", "time")
                formats[name] = ColumnFormat(types, own.decimal, own.date_order, own.unit)
            else:
                formats[name] = ColumnFormat(own.types, own.decimal, own.date_order, own.unit)
        return formats

    def require_plausible_target(self, sample: Batch) -> None:
        """Refuse a target that the user did not choose, and that is unlikely to hold classes."""
        source = self.source
        if self.target is None:
            return
        name = source.names[self.target]
        if cause := implausible_target(sample.target, is_nameless(name)):
            raise InputError(
                f"The last column of {source.name}, {name!r}, {cause}. Which column holds the "
                f"classes? Name it with `target=`. The columns are {listing(source.names)}."
                f"{_per_file_hint(source)}"
            )
        classes = np.count_nonzero(sample.target.counts())
        numbers = source.file_count > 1 and source.contents()[self.target] == "number"
        if numbers and classes > _MANY_CLASSES:
            warn(f"The last column's {classes} numbers are the classes.{_per_file_hint(source)}")

    def recognised(self, sample: Batch, selection: Selection, numbers: bool) -> Roles:
        """Recognise prose and ids among the strings, and with `numbers` row counters too."""
        source, columns = self.source, selection.columns
        free = [k for k, j in enumerate(columns) if j not in self.stated]
        share = min(len(sample) / max(source.rows, 1), 1)
        found = {
            k: string_kind(sample.coded(k), share) for k in free if selection.forms[k] == "string"
        }
        if 0 in found and columns[0] == 0 and _has_row_names(source, sample.coded(0)):
            found[0] = "ignore"
        if numbers:
            others, contents = [k for k in free if k not in found], source.contents()
            dates = np.array([contents[columns[k]] == "date" for k in others], bool)
            names = [source.names[j] for j in columns]
            counters = row_counters(sample, others, names, dates, max(source.rows, len(sample)))
            nameless = others[:1] == [0] == list(columns[:1]) and is_nameless(names[0])
            if nameless and source.named and is_written_index(sample.numbers([0])[:, 0]):
                counters.append(0)
            found |= dict.fromkeys(counters, "ignore")
        found |= {k: "ignore" for k in free if is_stored_index(source.names[columns[k]])}
        if list(found.values()).count("ignore") == len(columns):
            return self  # With nothing else to learn from, they are meant.
        chosen = {columns[k]: kind for k, kind in found.items()}
        return replace(self, kinds=[chosen.get(j, kind) for j, kind in enumerate(self.kinds)])


def _per_file_hint(source: Source) -> str:
    several = source.file_count > 1 and not source.labelled
    return " If each file holds the rows of one class, add `class_per_file=True`." * several


def _has_row_names(source: Source, first: Coded) -> bool:
    """Whether the header names all but a first column of strings that all differ, as R's does."""
    lone = is_nameless(source.names[0]) and not all(map(is_nameless, source.names))
    return source.named and lone and np.count_nonzero(first.counts()) == len(first) > 1


def _last_column(source: Source) -> int:
    """Return the default target. A frame's index, which Parquet stores last, is not it."""
    for j in range(len(source.names) - 1, 0, -1):
        if not (source.names[j] in source.index_columns or is_stored_index(source.names[j])):
            return j
    return 0


def _kind_named(name: str) -> Kind:
    return name if name in KINDS else KINDS[find(name, KINDS, "kind")]


def _default_kinds(source: Source, given: object, number: Kind, sparse_counts: bool) -> list[Kind]:
    """Choose a kind for every column of the source, before any look at its values."""
    width = len(source.names)
    if isinstance(given, str):
        return [_kind_named(given)] * width
    features = width if source.labelled else width - 1
    if source.sparse and (sparse_counts or features > _NARROW):
        return ["counts"] * width
    return ["categorical" if content == "string" else number for content in source.contents()]


def respelled_guesses(p: Any) -> Any:
    """Return `p` with its levels spelled as those of a column are."""
    if not isinstance(p, Mapping):
        return p
    return {
        key if isinstance(own, Mapping) else respelled(label_text(key)): respelled_guesses(own)
        for key, own in p.items()
    }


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
        if unknown := [n for n in named if respelled(label_text(n)) not in known]:
            raise InputError(
                f"`p=` names {listing(unknown)}. The levels are {listing(sorted(known))}."
            )
