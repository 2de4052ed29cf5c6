"""From a table to `TrainingData`: the columns' roles and kinds, and the rows' groups."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import structs

from bayesrule.base import sizes
from bayesrule.base.errors import InputError
from bayesrule.base.language import _
from bayesrule.base.names import label_text, listing
from bayesrule.data.amounts import with_amounts
from bayesrule.data.columns import profile_columns
from bayesrule.data.formats import UNRECORDED, ColumnFormat
from bayesrule.data.frames import rows_of
from bayesrule.data.memory import MemorySource
from bayesrule.data.options import ReadOptions
from bayesrule.data.recognition import is_clock
from bayesrule.data.roles import Roles, check_guesses
from bayesrule.data.sampling import sample_rows
from bayesrule.data.source import Selection, Source
from bayesrule.data.sources import in_memory, open_source
from bayesrule.models.fitted import FittedModel
from bayesrule.models.registry import MODELS, kind_notes
from bayesrule.models.settings import Settings
from bayesrule.training.groups.detection import with_groups
from bayesrule.training.labels import level_notes
from bayesrule.training.leaks import leak_notes
from bayesrule.training.overlap import without_learned
from bayesrule.training.training_data import TrainingData


def open_labelled(
    table: Any,
    target: Any,
    weight: Any,
    group: Any,
    options: ReadOptions,
    time: Any = None,
    expected: Sequence[str] = (),
    class_per_file: bool = False,
) -> Source:
    """The table as a source. `target`, `weight`, `group` and `time` are columns or vectors.

    `expected` names help to find a file's header.
    """
    vectors = [value if np.ndim(value) else None for value in (target, weight, group, time)]
    if target is not None and (
        class_per_file or (isinstance(table, Source) and table.file_classes)
    ):
        raise InputError(
            "With `class_per_file=`, the files' names are the classes. Drop `target=`."
        )
    if any(vector is not None for vector in vectors):
        if class_per_file:
            raise InputError("With `class_per_file=`, give weights, groups and times as columns.")
        return in_memory(table, vectors[0], vectors[1], vectors[2], options, vectors[3])
    named = isinstance(target, str) and not target.isdecimal()
    return open_source(table, options, [target, *expected] if named else expected, class_per_file)


def with_time(selection: Selection, source: Source, time: Any) -> Selection:
    """The selection that also reads each row's time, from a column or from the source's vector."""
    if time is None:
        return selection
    if np.ndim(time):
        assert isinstance(source, MemorySource)
        some = rows_of(source.times, sample_rows(source.rows, sizes.SAMPLE_ROWS))
        alone = in_memory(
            some[:, None] if type(some) is np.ndarray else some, options=source.options
        )
        return replace(selection, time_format=_time_format(alone, 0))
    position = source.position(time)
    if position == selection.target:
        raise InputError(
            f"{source.names[position]!r} cannot be both `target=` and `time=`. "
            "Name the column of classes, which by default is the last."
        )
    return replace(selection, time=position, time_format=_time_format(source, position))


def _time_format(source: Source, position: int) -> ColumnFormat:
    """How a column of times is written. A frame's strings are read as those of a file would be."""
    written = source.formats().get(source.names[position], UNRECORDED)
    if written.types[0] != "string":
        return written
    import polars as pl

    cells = source.sample(Selection((position,), ("string",)), sizes.SAMPLE_ROWS)[0].coded(0)
    texts = pl.Series([*map(label_text, cells.compact().levels)], dtype=pl.String)
    if texts.str.contains(r"^\d+$").all():  # Such as nanoseconds, which look like long codes.
        return ColumnFormat(("number",))
    return profile_columns([texts], source.options)[0].learned(source.options, from_file=True)


def prepare(
    source: Source,
    settings: Settings,
    target: Any = None,
    ignore: Sequence[str | int] | str = (),
    weight: Any = None,
    group: Any = None,
    inspect: bool = True,
    time: Any = None,
    costs: Sequence[str] = (),
) -> TrainingData:
    """Without `inspect`, numbers are taken as they are, and rows as independent.

    `costs` are the columns that costs come from.
    """
    model = MODELS[settings.model]
    left_out = [ignore] if isinstance(ignore, str) else list(ignore)
    roles = Roles.of(
        source,
        target,
        left_out if time is None or np.ndim(time) else [*left_out, time],
        None if np.ndim(weight) else weight,
        settings.kinds,
        settings.exact_labels,
        model.numeric_kind,
        model.sparse_counts,
        None if np.ndim(group) or group is False else group,
    )
    (schema, selection), guessing = roles.arranged(), not isinstance(settings.kinds, str)
    data = TrainingData(
        source, schema, with_amounts(with_time(selection, source, time), source, costs)
    )
    strings = guessing and "categorical" in data.schema.by_kind
    if not (inspect or strings or model.needs_sample or settings.p is not None):
        return data
    data = data.with_sample(roles.require_plausible_target if target is None else None)
    if guessing := guessing and not data.selection.sparse:
        roles = roles.recognised(data.sampled, data.selection, numbers=inspect)
        data = data.narrowed(roles)
    if isinstance(settings.p, Mapping):
        check_guesses(settings.p, data.schema, data.sampled)
    data = data.noting(*kind_notes(settings.model, data.schema))
    if not inspect:
        return data
    if time is not None and not np.ndim(time) and time not in left_out:
        data = data.noting(*_time_notes(data))
    if not guessing:  # The user has stated every kind, so no column is left out.
        roles = replace(roles, stated=set(range(len(source.names))))
    data = with_groups(data, roles, search=group is not False)
    sample, schema = data.sampled, data.schema
    return data.noting(*level_notes(sample, schema), *leak_notes(sample, schema))


def _time_notes(data: TrainingData) -> list[str]:
    """A fit leaves out the time by itself only where the rows stand in its order."""
    assert data.selection.time is not None
    if data.selection.time_format.types[0] == "date" and is_clock(np.asarray(data.sampled.times)):
        return []
    note = _(
        "{column} is no feature in this test. To fit the model that was tested, leave it out "
        "with `ignore=`.",
        column=listing([data.source.names[data.selection.time]]),
    )
    return [note]


def for_model(data: TrainingData, settings: Settings) -> TrainingData:
    """The same rows, columns and groups, with the kinds that another model gives to numbers."""
    source, schema, model = data.source, data.schema, MODELS[settings.model]
    target = None if schema.target_at is None or source.labelled else source.names[schema.target_at]
    own = Roles.of(
        source, target, (), None, settings.kinds, False, model.numeric_kind, model.sparse_counts
    )
    theirs = (kind for j, kind in enumerate(own.kinds) if j != own.target)
    numeric = set(schema.used) - {schema.used[j] for j in schema.strings}
    pairs = enumerate(zip(schema.kinds, theirs, strict=True))
    schema = structs.replace(schema, kinds=tuple(b if j in numeric else a for j, (a, b) in pairs))
    selection = replace(data.selection, sparse=schema.own_selection.sparse)
    return replace(data, schema=schema, selection=selection).noting(
        *kind_notes(settings.model, schema)
    )


def prepare_update(source: Source, old: FittedModel, inspect: bool = True) -> TrainingData:
    """More rows for a model whose schema is known."""
    data = TrainingData(source, old.schema, old.schema.labelled_selection(source))
    if not inspect:
        return data
    return with_groups(without_learned(data.with_sample(), old.learned), None, search=True)
