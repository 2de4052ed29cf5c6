"""A fitted model, and the functions that make one: `fit`, `load` and `merge`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from msgspec.structs import replace

from bayesrule.base.errors import InputError, plural, warn
from bayesrule.base.html import html_table
from bayesrule.base.names import label_text, listing
from bayesrule.base.types import Array, FilePath, Label
from bayesrule.data.batch import Batch
from bayesrule.data.frames import library_of
from bayesrule.data.source import Source
from bayesrule.data.sources import in_memory, open_source
from bayesrule.decision.policy import Options, Policy
from bayesrule.decision.rule import Decisions, Rule, warn_undecided
from bayesrule.persist import file as files
from bayesrule.persist.file import Record
from bayesrule.stats.summary import class_counts
from bayesrule.training.explanation import Explanation, explain
from bayesrule.training.fitting import Fitted, fitted, refuse_repeats, updated
from bayesrule.training.inputs import FitOptions, study_of
from bayesrule.training.merging import merged
from bayesrule.training.scoring import Scorer
from bayesrule.training.study import resumed

if TYPE_CHECKING:
    from bayesrule.data.options import ReadOptions
    from bayesrule.network.network import Network

_ESTIMATE_CELLS = 2_000_000


class Model:
    """A fitted model. It never changes: `update` and `merge` return new ones.

    Every method takes rows as a path, a pandas, Polars or Dask frame, an array, or dicts.
    Columns are matched by name where both sides have names.
    """

    def __init__(self, fit: Fitted) -> None:
        self._fit = fit
        self.notes = fit.notes
        self.schema, self.summary = fit.record.schema, fit.record.summary
        self.scorer = Scorer(self.schema, fit.record.learner.estimate(self.summary), self.summary)

    @cached_property
    def record(self) -> Record:
        """All that the model's file holds."""
        record, scores = self._fit.record, self._fit.scores
        if scores:
            record = replace(record, held_out=scores.held_out(self.scorer.classifier))
        self._fit = Fitted(record)
        return record

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (Fitted(self.record, None, self.notes),)

    @property
    def name(self) -> str:
        return self._fit.record.model

    @property
    def classes(self) -> list[Label]:
        """The sorted labels: the order of every probability array."""
        return list(self.summary.classes)

    @property
    def counts(self) -> dict[Label, float]:
        """The rows of each class, or their weight."""
        return class_counts(self.classes, self.summary.weight)

    @property
    def columns(self) -> dict[str, str]:
        """The kind of each column."""
        return dict(zip(self.schema.names, self.schema.kinds, strict=True))

    def to_dict(self) -> dict[str, Any]:
        """What was learned from, as `fit --json` prints it."""
        classes = {label_text(label): count for label, count in self.counts.items()}
        return {
            "model": self.name,
            "rows": self.summary.rows,
            "classes": classes,
            "columns": self.columns,
        }

    def source(self, data: Any, reading: ReadOptions | None = None) -> Source:
        """Rows as a source. A row of a pandas frame is one row, not a column."""
        if library_of(data) == "pandas" and data.ndim == 1 and self.schema.used_names[0] in data:
            data = data.to_dict()
        return open_source(data, reading, self.schema.expected)

    def predict_proba(self, data: Any) -> Array:
        """P(class | row) under the training prior. A Dask frame gives a Dask array."""
        if type(data) is not np.ndarray and library_of(data) == "dask":
            like = np.empty((0, len(self.classes)))
            return data.map_partitions(self.predict_proba, meta=like)  # type: ignore[no-any-return]
        return self.scorer.posterior(self.source(data))

    def predict(self, data: Any, **options: Unpack[Options]) -> Any:
        """The decision for each row."""
        decisions = self.decide(data, **options)
        return decisions.decision if isinstance(decisions, Decisions) else decisions["decision"]

    def rule(self, data: Any = None, **options: Unpack[Options]) -> Rule:
        """The rule that the options ask for. `prior="estimate"` looks at `data`."""
        policy, held_out = Policy(**options), None
        if (policy.recall or policy.minimax) and not (held_out := self.record.held_out):
            raise InputError(
                "A recall or minimax rests on held-out scores, which a merged model or an "
                "estimator's does not have. Update it with labelled rows, or use br.fit."
            )

        def unlabelled() -> Array:
            source, rows = self.source(data), _ESTIMATE_CELLS // len(self.classes)
            return self.scorer.log_likelihood(source.sample(self.schema.selection(source), rows)[0])

        return policy.rule(
            self.classes,
            self.summary.shares,
            unlabelled=None if data is None else unlabelled,
            population=held_out,
        )

    def decide(self, data: Any, **options: Unpack[Options]) -> Decisions:
        """Posteriors and decisions under the decision options. A Dask frame gives a Dask frame."""
        source = self.source(data)
        rule = self.rule(source, **options)
        if library_of(data) == "dask":
            return data.map_partitions(self._frame, rule, meta=self._frame(data._meta, rule))  # type: ignore[no-any-return]
        return self._decided(source, rule)

    def _decided(self, source: Source, rule: Rule) -> Decisions:
        return Decisions.joined([part for _, part in self.stream(source, rule)])

    def _frame(self, partition: Any, rule: Rule) -> Any:
        decisions = self._decided(in_memory(partition), rule)
        frame = type(partition)(
            decisions.to_frame().to_dict(as_series=False), index=partition.index
        )
        return frame.astype({"decision": "string", "note": "string"})

    def stream(
        self,
        source: Source,
        rule: Rule,
        keep: Sequence[str] = (),
        details: bool = True,
    ) -> Iterator[tuple[Batch, Decisions]]:
        """Each batch with its decisions, in order. Only `details` notes unusual values."""
        undecided, decide = 0, partial(self.scorer.decide, rule=rule, details=details)
        for batch, decisions in self.scorer.each(source, decide, keep):
            undecided += decisions.undecided
            yield batch, decisions
        warn_undecided(undecided)

    def explain(self, data: Any, **options: Unpack[Options]) -> Explanation:
        """How each column moves each row from the prior to the posterior."""
        source = self.source(data)
        return explain(self.scorer, source, self.rule(source, **options))

    def update(self, data: Any, labels: Any = None, reading: ReadOptions | None = None) -> Model:
        """A new model that has also learned from `data`, whose target column has the same name."""
        source = self.source(data, reading) if labels is None else in_memory(data, labels)
        seen = (*self.record.seen, *source.fingerprints())
        refuse_repeats(seen, f"The model has already learned from {source.name}.")
        return _announced(updated(self.record, resumed(source, self.schema)), seen)

    def save(self, path: FilePath) -> None:
        files.save(self.record, path)

    def to_network(self) -> Network:
        """A `naive` or `tan` model of categorical or binned columns, as a Bayesian network."""
        from bayesrule.training.export import as_network

        return as_network(self.scorer, self.summary)

    def __repr__(self) -> str:
        return (
            f"<{self.name} model of {plural(self.summary.rows, 'row')} and "
            f"{plural(len(self.schema.used), 'column')}; classes {listing(self.classes)}>"
        )

    def _repr_html_(self) -> str:
        title = f"{self.name} model of {plural(self.summary.rows, 'row')}"
        classes = html_table(("class", "rows"), self.counts.items(), title)
        return classes + html_table(("column", "kind"), self.columns.items())


def _announced(fit: Fitted, seen: Sequence[str]) -> Model:
    for note in fit.notes:
        warn(note)
    return Model(Fitted(replace(fit.record, seen=tuple(seen)), fit.scores, fit.notes))


def fit(data: Any, target: Any = None, **options: Unpack[FitOptions]) -> Model:
    """Learn a model from a table: a path or paths, a pandas, Polars or Dask frame, or an array.

    `target` is a column's name, its number from 1, or the labels themselves. By default it is
    the last column. `FitOptions` lists the rest.
    """
    settings, study = study_of(data, target, options)
    seen = study.source.fingerprints()
    refuse_repeats(seen, "The same file is given twice.")
    return _announced(fitted(settings, study), seen)


def load(path: FilePath) -> Model:
    """A model from the file that `Model.save` wrote."""
    record = files.read(path)
    try:
        with np.errstate(invalid="raise"):
            return Model(Fitted(record))
    except (ValueError, TypeError, LookupError, ArithmeticError, AttributeError) as error:
        raise files.damaged(path, error) from None


def merge(models: Iterable[Model | FilePath]) -> Model:
    """The model that one fit on all the models' rows would give."""
    opened = [load(m) if isinstance(m, str | os.PathLike) else m for m in models]
    fit = merged([model._fit.record for model in opened])
    return _announced(fit, fit.record.seen)
