"""Choosing the kind of each column: as the user says, or else from what it holds."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bayesrule.base.errors import InputError
from bayesrule.base.names import find, listing, spell
from bayesrule.base.types import Array
from bayesrule.learning.schema import Schema
from bayesrule.models.settings import KINDS, Kind, Settings
from bayesrule.table.batch import Batch, Coded
from bayesrule.table.memory import SparseSource
from bayesrule.table.source import Source

_WORD = re.compile(
    r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]{1,2}|(?<!\S)\S*?[^\W\d_][^\s\u3040-\u9fff]*"
)
_ID_NAME = re.compile(
    r"(?i:^|.*[\W_])(?i:id|no\.?|index|key)|.*[a-z]I[dD]|.*(编号|序号|学号|工号|单号)"
)
_LEAST_ROWS = 15
_NARROW = 2000
_GLANCE = 5000


def stated_kinds(
    settings: Settings, source: Source, ignore: Sequence[str | int]
) -> dict[int, Kind]:
    """The kinds that the user gave by column, keyed by position in the source."""
    if not isinstance(settings.kinds, Mapping | str | None):
        raise InputError("Give kinds as one kind for all columns, or as a dict by column.")
    by_column = settings.kinds if isinstance(settings.kinds, Mapping) else {}
    stated = {source.position(column): kind_named(kind) for column, kind in by_column.items()}
    return stated | {source.position(column): "ignore" for column in ignore}


def kind_named(name: str) -> Kind:
    return name if name in KINDS else KINDS[find(name, KINDS, "kind")]


def default_kinds(settings: Settings, source: Source) -> list[Kind]:
    """A kind for every column of the source, before any look at its values."""
    width = len(source.names)
    if isinstance(settings.kinds, str):
        return [kind_named(settings.kinds)] * width
    if isinstance(source, SparseSource) and (settings.model == "naive" or width > _NARROW):
        return ["counts"] * width
    number: Kind = "binned" if settings.model in ("auto", "tan", "aode") else "gaussian"
    return ["categorical" if content == "string" else number for content in source.contents()]


def strings_are(column: Coded, share: float) -> Kind:
    """Prose, an id, or levels. `share` is how much of the table `column` is."""
    counts = column.counts()
    present, distinct = int(counts.sum()), int(np.count_nonzero(counts))
    if distinct < 2:
        return "categorical"
    some = np.flatnonzero(counts)[:: distinct // 50 + 1].tolist()
    texts = [spell(column.levels[k])[:200] for k in some]
    needed = 2 if distinct > max(present / 2, 3) else 3 if distinct > 50 else 8
    if sum(map(len, texts)) >= 2 * needed * len(texts):
        spaced = sum(text.count(" ") + 1 if text.isascii() else len(text) for text in texts)
        if spaced >= needed * len(texts) <= sum(len(_WORD.findall(text)) for text in texts):
            return "text"
    unique = present >= _LEAST_ROWS and present - distinct <= 0.1 * share * present
    return "ignore" if unique else "categorical"


def counters(
    sample: Batch, columns: Sequence[int], names: Sequence[str], dates: Array
) -> list[int]:
    """The numeric columns that only number the rows, and so would leak the order of the file."""
    if len(sample) < _LEAST_ROWS or not columns:
        return []
    head = sample.take(slice(0, min(len(sample), 100))).numbers(columns).astype(float)
    varied = np.count_nonzero(np.diff(head, axis=0), axis=0) >= 0.9 * (len(head) - 1)
    suspects = np.flatnonzero(varied & (dates | (head == np.rint(head)).all(axis=0)))
    if not len(suspects):
        return []
    step = len(sample) // _GLANCE + 1
    values = sample.numbers(np.take(columns, suspects))[::step].T.astype(float)
    rows, ordered, steps = values.shape[1], np.sort(values, axis=1), np.diff(values, axis=1)
    distinct = 1 + np.count_nonzero(np.diff(ordered, axis=1) > 0, axis=1)
    span = ordered[:, -1] - ordered[:, 0]
    line = np.linspace(values[:, 0], values[:, -1], rows).T
    with np.errstate(invalid="ignore", over="ignore"):
        even = np.abs(values - line).max(axis=1) < 0.05 * span
        rising = even & ((steps > 0).all(axis=1) | (steps < 0).all(axis=1))
        restarting = (steps == step).mean(axis=1) > 0.9
        # So many different values in so short a range would have met by chance.
        crowded = (distinct == rows) & (rows**2 > 20 * span) & ~dates[suspects]
    called = [bool(_ID_NAME.fullmatch(names[columns[j]])) for j in suspects]
    found = rising | restarting | crowded | (called & (distinct > 0.9 * rows))
    return [columns[j] for j in suspects[found]]


def check_guesses(p: Mapping[Any, Any], schema: Schema, sample: Batch) -> None:
    """Refuse a p for a column, or for a level of the sample, that does not exist."""
    columns = schema.by_kind.get("categorical", ())
    levels = {schema.used_names[j]: set(map(spell, sample.coded(j).levels)) for j in columns}
    for key, value in p.items():
        if not isinstance(value, Mapping):
            named, known = [key], set[str]().union(*levels.values())
        elif spell(key) in levels:
            named, known = list(value), levels[spell(key)]
        else:
            raise InputError(f"p names {key!r}, which is no categorical column: {listing(levels)}.")
        if unknown := [level for level in named if spell(level) not in known]:
            raise InputError(
                f"p names {listing(unknown)}. The levels are {listing(sorted(known))}."
            )
