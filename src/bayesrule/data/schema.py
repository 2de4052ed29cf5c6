"""The columns that a model reads, and finding them again in another table."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import Literal, TypeAlias, get_args

from bayesrule.base.errors import InputError, plural
from bayesrule.base.language import _, sentences
from bayesrule.base.names import find, listing, matches, suggestion
from bayesrule.base.value import Value, require
from bayesrule.data.formats import ASSUMED_POINT, ColumnFormat
from bayesrule.data.options import ReadOptions
from bayesrule.data.source import Form, Selection, Source

Kind: TypeAlias = Literal[
    "gaussian", "categorical", "binned", "kernel", "poisson", "counts", "binary", "text", "ignore"
]
KINDS: tuple[Kind, ...] = get_args(Kind)
_STRINGS = ("categorical", "text")


class CellError(InputError):
    """A cell that its column's kind cannot hold. `Schema.worded` gives its message."""

    def __init__(self, place: str, column: int, value: float) -> None:
        super().__init__(place, column, value)
        self.place, self.column, self.value = place, column, value


@cache
def _range(count: int) -> tuple[int, ...]:
    return tuple(range(count))


class Schema(Value, frozen=True):
    """The columns of the training table.

    names, kinds: every column but the target.
    named: whether the names were the table's own. If not, columns are matched by position.
    target_at: where the target stood among the columns.
    weight, group: the ignored columns that held the rows' weights and groups.
    formats: how the columns were read, by name. missing: the markers that the user gave.
    A batch holds the columns that are not ignored, and the models number them from 0.
    """

    names: tuple[str, ...]
    kinds: tuple[Kind, ...]
    named: bool
    target: str | None = None
    target_at: int | None = None
    weight: str | None = None
    exact_labels: bool = False
    formats: dict[str, ColumnFormat] = {}  # noqa: RUF012 - msgspec copies it.
    group: str | None = None
    missing: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        require(len(self.names) == len(self.kinds), "Columns and kinds")
        require(self.weight is None or self.weight in self.names, "Columns and weights")
        require(self.group is None or self.group in self.names, "Columns and groups")
        require(all(own.types for own in self.formats.values()), "Columns and types")

    @cached_property
    def _distinct(self) -> set[Kind]:
        return set(self.kinds)

    @cached_property
    def used(self) -> tuple[int, ...]:
        if "ignore" not in self._distinct:
            return _range(len(self.kinds))
        return tuple(j for j, kind in enumerate(self.kinds) if kind != "ignore")

    @cached_property
    def used_names(self) -> tuple[str, ...]:
        return tuple(self.names[j] for j in self.used) if "ignore" in self._distinct else self.names

    @cached_property
    def used_kinds(self) -> tuple[Kind, ...]:
        return tuple(self.kinds[j] for j in self.used) if "ignore" in self._distinct else self.kinds

    @cached_property
    def by_kind(self) -> dict[str, tuple[int, ...]]:
        """The positions in a batch of the columns of each kind."""
        kinds = sorted(self._distinct - {"ignore"})
        if len(kinds) == 1:
            return {kinds[0]: _range(len(self.used))}
        return {k: tuple(j for j, own in enumerate(self.used_kinds) if own == k) for k in kinds}

    @cached_property
    def numeric(self) -> tuple[int, ...]:
        """The positions in a batch of the measurements: not levels, text or a bag of counts."""
        return self._of_kinds(self.by_kind.keys() - {*_STRINGS, "counts"})

    @cached_property
    def strings(self) -> tuple[int, ...]:
        return self._of_kinds(self.by_kind.keys() & _STRINGS)

    def _of_kinds(self, kinds: set[str]) -> tuple[int, ...]:
        return tuple(sorted(column for kind in kinds for column in self.by_kind[kind]))

    @property
    def expected(self) -> tuple[str, ...]:
        """The names to look for in a file's header."""
        return self.names if self.named else ()

    @cached_property
    def own_selection(self) -> Selection:
        """The selection of cases to decide, from a table with exactly these columns."""
        sparse = self.by_kind.keys() <= {"counts", "binary"}
        kinds = self.used_kinds if len(self.by_kind) > 1 else self.used_kinds[:1]
        forms: tuple[Form, ...] = tuple("string" if k in _STRINGS else "number" for k in kinds)
        forms = forms if len(kinds) > 1 else forms * len(self.used)
        names = enumerate(self.used_names if self.formats else ())
        formats = {k: self.formats[name] for k, name in names if name in self.formats}
        temporal = any(
            forms[k] == "number" and own.types[0] in ("date", "time") for k, own in formats.items()
        )
        percent = any(own.unit == "%" for own in formats.values())
        selection = Selection(self.used, forms, sparse=sparse, empty_rows=True, by_column=percent)
        return replace(selection, formats=formats, missing=self.missing, temporal=temporal)

    def reading(self, given: ReadOptions) -> ReadOptions:
        """Return the options with which to open a table: those `given`, or else the fit's."""
        unsaid = given.missing is None and self.missing is not None
        return replace(given, missing=self.missing) if unsaid else given

    def notes(self, source: Source) -> list[str]:
        """Return the source's notes, without an assumption that the model makes needless."""
        knows_mark = any(own.decimal for own in self.formats.values())
        return [note for note in source.notes if not (knows_mark and ASSUMED_POINT in note)]

    def selection(self, source: Source, keep: Sequence[str] = ()) -> Selection:
        """Return the selection that reads cases to decide from `source`."""
        same = source.names is self.names or source.names == self.names
        if same and not keep:
            return self.own_selection
        columns = self.used if same else self._locate(source, self.used)
        kept = tuple(dict.fromkeys(map(source.position, keep)))
        return replace(self.own_selection, columns=columns, keep=kept)

    def labelled_selection(self, source: Source) -> Selection:
        """Return the selection that reads more training rows from `source`."""
        target = weight = group = None
        if self.weight is not None:
            (weight,) = self._locate(source, [self.names.index(self.weight)])
        if self.group is not None and (
            not self._by_name(source) or matches(self.group, source.names)
        ):
            (group,) = self._locate(source, [self.names.index(self.group)])
        if not source.labelled:
            by_name = self._by_name(source) and self.target is not None
            target = (
                self._find(str(self.target), source) if by_name else self._by_position(source)[1]
            )
            if target is None:
                raise InputError(
                    f"There is no column of classes in {source.name}. Give the labels."
                )
        selection = replace(self.selection(source), target=target, weight=weight, group=group)
        # A prediction matches levels loosely, but counts add only under one spelling.
        respelled = any(selection.format(k).respells_numbers for k in self.strings)
        return replace(selection, empty_rows=False, by_column=selection.by_column or respelled)

    def _by_name(self, source: Source) -> bool:
        if self.named or not source.named:
            return source.named
        # As in scikit-learn, integers do not name the columns of a model of an array.
        positional = source.numbered and len(source.names) == len(self.names)
        return not positional and set(self.used_names) <= set(source.names)

    def _locate(self, source: Source, positions: Sequence[int]) -> tuple[int, ...]:
        if not self._by_name(source):
            found = self._by_position(source)[0]
            return tuple(found[j] for j in positions)
        exact = {name: j for j, name in enumerate(source.names)}
        names = [self.names[j] for j in positions]
        return tuple(exact[name] if name in exact else self._find(name, source) for name in names)

    def _find(self, name: str, source: Source) -> int:
        if not matches(name, source.names):
            cause = _(
                "There is no column {name!r} in {table}, which the model needs.",
                name=name,
                table=source.name,
            )
            raise InputError(sentences([cause, suggestion(name, source.names)]))
        return find(name, source.names, "column", f" in {source.name}, which the model needs")

    def _by_position(self, source: Source) -> tuple[list[int], int | None]:
        """Locate the columns and the target in a table that does not name them."""
        width = len(source.names)
        if width == len(self.names):
            return list(range(width)), None
        if width == len(self.names) + 1 and self.target_at is not None:
            return [j for j in range(width) if j != self.target_at], self.target_at
        raise InputError(
            f"The {plural(width, 'column')} of {source.name} cannot be matched by name, and the "
            f"model has {len(self.names):,}: {listing(self.names)}. Give the table that header."
        )

    def filled(self, cells: Mapping[str, str]) -> dict[str, str | None]:
        """Make a row with the given cells, in which all the others are missing."""
        known = {
            self.names[find(n, self.names, "column", " in the model")]: v for n, v in cells.items()
        }
        return {name: known.get(name) for name in self.names}

    def worded(self, error: CellError) -> InputError:
        name, kind = self.used_names[error.column], self.used_kinds[error.column]
        return InputError(
            f"Negative values in data: {error.place}, column {name!r} has {error.value:g}, and "
            f"its kind, {kind}, takes none. Correct the cell, or choose the kind gaussian."
        )
