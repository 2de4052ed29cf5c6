"""What the server asks of a model or a network, and the library calls that answer for a model."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import polars as pl

from bayesrule.base import limits
from bayesrule.base.errors import InputError, plural, warn
from bayesrule.base.language import _
from bayesrule.base.names import listing, matches
from bayesrule.base.types import Array
from bayesrule.data.amounts import with_amounts
from bayesrule.data.batch import Batch, joined
from bayesrule.data.files import FileSource
from bayesrule.data.options import ReadOptions
from bayesrule.data.records import Record, RecordReader
from bayesrule.data.source import Selection, Source
from bayesrule.data.writers import with_kept
from bayesrule.decision.notes import Note
from bayesrule.decision.policy import Policy
from bayesrule.decision.rule import Rule
from bayesrule.models.fitted import FittedModel
from bayesrule.models.novelty import Novelty
from bayesrule.server.messages import Refusal
from bayesrule.training import prediction
from bayesrule.training.explanation import Explanation, explain_batch
from bayesrule.training.fields import Field, model_fields

MOST_CELLS = 4_000_000
"""Rows x columns x classes in one JSON request."""
CACHED_RULES = 64
_MOST_FIELDS = 1000
_MOST_COPIED = 1000


class Service(ABC):
    """`policy` and `reading` are the server's defaults. Only a network has `variables`.

    unlisted: how many columns the form has no room for.
    """

    name: str
    summary: str
    policy: Policy
    reading: ReadOptions
    variables: Sequence[str] = ()
    unlisted: int = 0

    @abstractmethod
    def target(self, variable: str | None) -> str | None:
        """The name of what is decided."""

    def default_policy(self, variable: str | None) -> Policy:
        return self.policy

    @abstractmethod
    def fields(self, policy: Policy) -> list[Field]: ...

    @abstractmethod
    def rule(self, policy: Policy, variable: str | None) -> Rule:
        """The rule for rows that come one by one, which no other row has a part in."""

    @abstractmethod
    def read(self, rows: Sequence[Record], policy: Policy) -> Any:
        """The rows of one request, as a part. A value that cannot be read is refused."""

    @abstractmethod
    def explain(self, parts: Sequence[Any], policy: Policy, variable: str | None) -> Explanation:
        """Decide the rows of some parts, none of which affects another's answer."""

    @abstractmethod
    def warn_of(self, part: Any, notes: Array) -> None:
        """Say what lies behind the `Note` bits of a part's rows."""

    @abstractmethod
    def frames(
        self, path: Path, policy: Policy, variable: str | None, reasons: int
    ) -> Iterator[pl.DataFrame]:
        """A file's own columns, with its decisions."""


class Keyed:
    """A policy as the key of a cache."""

    def __init__(self, policy: Policy) -> None:
        self.policy, self._text = policy, repr(policy)

    def __hash__(self) -> int:
        return hash(self._text)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Keyed) and self._text == other._text


def require_few(rows: int, columns: int, classes: int) -> None:
    most = max(MOST_CELLS // (columns * classes), 1)
    limits.require_within(rows, most, "rows in one request", "Send them in parts, or as a file.")


def copied_columns(source: Source) -> list[str]:
    """The columns to copy to the output, by which a reader finds each row again."""
    if len(source.names) > _MOST_COPIED:
        return []

    def writable(*positions: int) -> bool:
        try:
            source.sample(Selection((), (), keep=positions), 1)
        except InputError:  # It holds lists or bytes.
            return False
        return True

    every = writable(*range(len(source.names)))
    return [name for j, name in enumerate(source.names) if every or writable(j)]


def _novel(note: Note, columns: str) -> str:
    if note == Note.UNSEEN:
        return _("Training never showed the value in {columns}.", columns=columns)
    if note == Note.FAR:
        return _("Far from the training data: {columns}.", columns=columns)
    return _("Decided without {columns}, which training seldom or never lacked.", columns=columns)


class ModelService(Service):
    def __init__(self, model: FittedModel, name: str, policy: Policy, reading: ReadOptions) -> None:
        self.model, self.name, self.policy, schema = model, name, policy, model.schema
        self.reading = schema.reading(reading)
        self.summary = _("learned from {rows}", rows=plural(model.summary.rows, "row"))
        self.unlisted = max(len(schema.used) - _MOST_FIELDS, 0)
        self._fields = model_fields(model, _MOST_FIELDS)
        self._prepared = lru_cache(CACHED_RULES)(self._prepare)

    def target(self, variable: str | None) -> str | None:
        target = self.model.schema.target
        if variable is not None and not matches(variable, [target]):
            raise InputError("Only a network lets you choose the variable to decide.")
        return target

    def fields(self, policy: Policy) -> list[Field]:
        names = [field.name for field in self._fields]
        costs = [Field(name, "number") for name in policy.cost_columns if not matches(name, names)]
        return self._fields + costs

    def _prepare(self, key: Keyed) -> tuple[Rule, RecordReader]:
        rule, schema = prediction.find_rule(self.model, key.policy, None), self.model.schema
        extra = [name for name in rule.cost_columns if not matches(name, schema.names)]
        return rule, RecordReader(schema, extra)

    def rule(self, policy: Policy, variable: str | None) -> Rule:
        return self._prepared(Keyed(policy))[0]

    def read(self, rows: Sequence[Record], policy: Policy) -> Batch:
        rule, reader = self._prepared(Keyed(policy))
        require_few(len(rows), len(self.model.schema.used), len(rule.classes))
        source = reader.source(rows)
        source.options = self.reading
        selection = with_amounts(self.model.schema.selection(source), source, rule.cost_columns)
        batch = source.batch(selection, slice(0, len(rows)))
        for column, cells in batch.unreadable.columns.items():
            cause = _(
                "{place}: {cell!r} is not a {wanted}. Correct it, or leave it blank.",
                place=cells.place if len(rows) > 1 else column,
                cell=cells.first,
                wanted=cells.wanted,
            )
            raise Refusal(cause, column=column)
        for note in batch.notes.values():
            warn(note)
        return batch

    def explain(self, parts: Sequence[Batch], policy: Policy, variable: str | None) -> Explanation:
        return explain_batch(self.model, joined(parts), self.rule(policy, variable))

    def warn_of(self, part: Batch, notes: Array) -> None:
        novelty = Novelty(self.model.schema, self.model.coverage)
        novelty.add(self.model.flags(part))
        novelty.require_known_levels(len(part))
        if len(part) > 1 and novelty.findings():
            warn(str(novelty))
        for note, cells in novelty.cells.items():
            if cells and len(part) == 1:
                names = [self.model.schema.used_names[j] for j in sorted(cells)]
                warn(_novel(note, listing(names, 4)))

    def frames(
        self, path: Path, policy: Policy, variable: str | None, reasons: int
    ) -> Iterator[pl.DataFrame]:
        model, schema = self.model, self.model.schema
        source = FileSource([path], self.reading, schema.expected)
        rule = prediction.find_rule(model, policy, source)
        for note in (*schema.notes(source), *rule.remarks):
            warn(note)
        novelty, keep = Novelty(schema, model.coverage), copied_columns(source)
        for part in prediction.decisions(model, source, rule, novelty, keep, reasons or None):
            yield with_kept(part.batch.kept, part.to_frame(True))
        if novelty.findings():
            warn(str(novelty))
