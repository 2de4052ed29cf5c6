"""`Model`: a fitted model as its user sees it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import repeat
from operator import is_, itemgetter
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesrule.base.errors import InputError, plural, warn
from bayesrule.base.html import html_table
from bayesrule.base.names import label_text, listing
from bayesrule.base.public import gather, public
from bayesrule.base.types import Array, FilePath, Label
from bayesrule.data.batch import joined
from bayesrule.data.frames import library_of
from bayesrule.data.options import INFERRED, ReadOptions, reading_options
from bayesrule.data.source import Source
from bayesrule.data.sources import in_memory, open_source
from bayesrule.decision.given import decide
from bayesrule.decision.policy import ByLabel, Policy, Prior
from bayesrule.decision.rule import Decisions, Rule, join_decisions
from bayesrule.models.fitted import FittedModel
from bayesrule.models.gaussians import Gaussians, gaussians_of, problem_of
from bayesrule.models.novelty import Novelty
from bayesrule.models.registry import MODELS
from bayesrule.persist import file
from bayesrule.stats.summary import class_counts
from bayesrule.training import fitting, prediction
from bayesrule.training.explanation import Explanation, explain_batch
from bayesrule.training.preparation import open_labelled, prepare_update
from bayesrule.training.training_data import refuse_repeats

if TYPE_CHECKING:
    from bayesrule.evaluation.drift.result import Drift
    from bayesrule.evaluation.evaluation import Evaluation
    from bayesrule.network.network import Network
    from bayesrule.theory.problem import Problem

_READING = itemgetter(*vars(INFERRED))


class Model:
    """A fitted model, from `fit`, `load` or `merge`. It never changes: `update` returns a new one.

    Columns are matched by name where both the model and the table have names.

    Examples
    --------
    >>> import bayesrule as br
    >>> br.fit("cars.csv", model="naive")
    <naive model of 10 rows and 3 columns; classes 'No', 'Yes'>
    """

    def __init__(self, fitted: FittedModel) -> None:
        self.fitted = fitted
        _ = fitted.classifier  # Estimated now, so that bad settings are refused by the fit.

    @property
    def name(self) -> str:
        """The kind of model, such as 'naive'."""
        return self.fitted.name

    @property
    def classes(self) -> list[Label]:
        """The sorted labels: the order of every probability array."""
        return list(self.fitted.classes)

    @property
    def counts(self) -> dict[Label, float]:
        """The rows of each class, or their weight."""
        return class_counts(self.classes, self.fitted.summary.class_weight)

    @property
    def columns(self) -> dict[str, str]:
        """The kind that each column is read as."""
        return MODELS[self.name].columns(self.fitted.schema)

    @property
    def notes(self) -> tuple[str, ...]:
        """How the table was read, and what the fit found in it. The findings were also warnings."""
        return self.fitted.notes

    @public(reading_options)
    def predict_proba(
        self,
        data: Any,
        *,
        encoding: str | None = None,
        separator: str | None = None,
        has_header: bool | None = None,
        skip: int | None = None,
        decimal: str | None = None,
        dates: str | None = None,
        missing: Sequence[str] | None = None,
        sheet: str | None = None,
    ) -> Array:
        """The posterior of each class for each row, under the training prior.

        Parameters
        ----------
        data : table
            A path or paths, a pandas, Polars or Dask frame, an array, or rows as dicts.
        encoding, separator, has_header, skip, decimal, dates, missing, sheet
            As in `bayesrule.fit`.

        Returns
        -------
        array of shape (rows, classes)
            In the order of `classes`. A Dask frame gives a Dask array.

        Examples
        --------
        >>> import bayesrule as br
        >>> model = br.fit("cars.csv", model="naive")
        >>> model.predict_proba({"Color": "Red", "Type": "SUV", "Origin": "Domestic"}).round(3)
        array([[0.667, 0.333]])
        """
        options = _options(locals())
        if type(data) is not np.ndarray and library_of(data) == "dask":
            like = np.empty((0, len(self.classes)))
            each = partial(self.predict_proba, **vars(options))
            return data.map_partitions(each, meta=like)  # type: ignore[no-any-return]
        return prediction.checked_posteriors(self.fitted, self._source(data, options))

    @public(decide, reading_options)
    def predict(
        self,
        data: Any,
        *,
        prior: Prior = None,
        costs: ByLabel = None,
        review: float | str | None = None,
        recall: ByLabel = None,
        confidence: float | str = 0.95,
        minimax: bool = False,
        loss: Any = None,
        capacity: float | str | None = None,
        encoding: str | None = None,
        separator: str | None = None,
        has_header: bool | None = None,
        skip: int | None = None,
        decimal: str | None = None,
        dates: str | None = None,
        missing: Sequence[str] | None = None,
        sheet: str | None = None,
    ) -> Any:
        """The decision for each row.

        Parameters
        ----------
        data : table
            A path or paths, a pandas, Polars or Dask frame, an array, or rows as dicts.
        prior, costs, review, recall, confidence, minimax, loss, capacity
            As in `bayesrule.decide`.
        encoding, separator, has_header, skip, decimal, dates, missing, sheet
            As in `bayesrule.fit`.

        Returns
        -------
        array of shape (rows,)
            A class, "review", or None where no class can produce the row.

        Examples
        --------
        >>> import bayesrule as br
        >>> model = br.fit("cars.csv", model="naive")
        >>> model.predict({"Color": "Red", "Type": "SUV", "Origin": "Domestic"})
        array(['No'], dtype=object)
        """
        decided = self._decide(data, gather(Policy, locals()), _options(locals()))
        return decided.decision if isinstance(decided, Decisions) else decided["decision"]

    @public(decide, reading_options)
    def decide(
        self,
        data: Any,
        *,
        prior: Prior = None,
        costs: ByLabel = None,
        review: float | str | None = None,
        recall: ByLabel = None,
        confidence: float | str = 0.95,
        minimax: bool = False,
        loss: Any = None,
        capacity: float | str | None = None,
        encoding: str | None = None,
        separator: str | None = None,
        has_header: bool | None = None,
        skip: int | None = None,
        decimal: str | None = None,
        dates: str | None = None,
        missing: Sequence[str] | None = None,
        sheet: str | None = None,
    ) -> Decisions:
        """The posteriors, decision, risk and note of each row.

        Parameters
        ----------
        data : table
            A path or paths, a pandas, Polars or Dask frame, an array, or rows as dicts.
        prior, costs, review, recall, confidence, minimax, loss, capacity
            As in `bayesrule.decide`.
        encoding, separator, has_header, skip, decimal, dates, missing, sheet
            As in `bayesrule.fit`.

        Returns
        -------
        Decisions
            A Dask frame gives a Dask frame.

        Examples
        --------
        >>> import bayesrule as br
        >>> model = br.fit("cars.csv", model="naive")
        >>> car = {"Color": "Red", "Type": "SUV", "Origin": "Domestic"}
        >>> model.decide(car, costs={"Yes": 5}).decision
        array(['Yes'], dtype=object)
        """
        decided: Decisions = self._decide(data, gather(Policy, locals()), _options(locals()))
        return decided

    @public(decide, reading_options)
    def rule(
        self,
        data: Any = None,
        *,
        prior: Prior = None,
        costs: ByLabel = None,
        review: float | str | None = None,
        recall: ByLabel = None,
        confidence: float | str = 0.95,
        minimax: bool = False,
        loss: Any = None,
        capacity: float | str | None = None,
        encoding: str | None = None,
        separator: str | None = None,
        has_header: bool | None = None,
        skip: int | None = None,
        decimal: str | None = None,
        dates: str | None = None,
        missing: Sequence[str] | None = None,
        sheet: str | None = None,
    ) -> Rule:
        """The decision rule alone.

        Parameters
        ----------
        data : table, default None
            The rows from which to estimate the prior, or among which to share out a capacity.
            Without them, a capacity is a share of the model's held-out rows.
        prior, costs, review, recall, confidence, minimax, loss, capacity
            As in `bayesrule.decide`.
        encoding, separator, has_header, skip, decimal, dates, missing, sheet
            As in `bayesrule.fit`.

        Returns
        -------
        Rule
            With its `prior`, its `loss` matrix and any `remarks`.

        Examples
        --------
        >>> import bayesrule as br
        >>> model = br.fit("cars.csv", model="naive")
        >>> model.rule(prior={"Yes": "2%"}).prior
        array([0.98, 0.02])
        """
        source = None if data is None else self._source(data, _options(locals()))
        return prediction.find_rule(self.fitted, gather(Policy, locals()), source)

    @public(decide, reading_options)
    def explain(
        self,
        data: Any,
        *,
        prior: Prior = None,
        costs: ByLabel = None,
        review: float | str | None = None,
        recall: ByLabel = None,
        confidence: float | str = 0.95,
        minimax: bool = False,
        loss: Any = None,
        capacity: float | str | None = None,
        encoding: str | None = None,
        separator: str | None = None,
        has_header: bool | None = None,
        skip: int | None = None,
        decimal: str | None = None,
        dates: str | None = None,
        missing: Sequence[str] | None = None,
        sheet: str | None = None,
    ) -> Explanation:
        """How each column moves each row from the prior to the posterior.

        Parameters
        ----------
        data : table
            A path or paths, a pandas, Polars or Dask frame, an array, or rows as dicts.
        prior, costs, review, recall, confidence, minimax, loss, capacity
            As in `bayesrule.decide`.
        encoding, separator, has_header, skip, decimal, dates, missing, sheet
            As in `bayesrule.fit`.

        Returns
        -------
        Explanation

        Examples
        --------
        >>> import bayesrule as br
        >>> model = br.fit("cars.csv", model="naive")
        >>> model.explain("cars.csv").evidence.shape
        (10, 3, 2)
        """
        source = self._source(data, _options(locals()))
        rule = prediction.find_rule(self.fitted, gather(Policy, locals()), source)
        batches = prediction.each_batch(
            self.fitted, source, lambda batch: batch, costs=rule.cost_columns
        )
        return explain_batch(self.fitted, joined([batch for _, batch in batches]), rule)

    @public(decide, reading_options)
    def evaluate(
        self,
        data: Any,
        target: Any = None,
        *,
        weight: Any = None,
        group: Any = None,
        time: Any = None,
        folds: int | str | None = None,
        prior: Prior = None,
        costs: ByLabel = None,
        review: float | str | None = None,
        recall: ByLabel = None,
        confidence: float | str = 0.95,
        minimax: bool = False,
        loss: Any = None,
        capacity: float | str | None = None,
        class_per_file: bool = False,
        encoding: str | None = None,
        separator: str | None = None,
        has_header: bool | None = None,
        skip: int | None = None,
        decimal: str | None = None,
        dates: str | None = None,
        missing: Sequence[str] | None = None,
        sheet: str | None = None,
    ) -> Evaluation:
        """Test the model on labelled rows. Any that it has learned from are left out.

        Parameters
        ----------
        data : table
            A path or paths, a pandas, Polars or Dask frame, an array, or rows as dicts.
        target, weight, group : str or vector, default None
            The true classes, the rows' weights and their subjects, each as a column or as the
            values. By default they are the fit's columns. `group=False` seeks no groups.
        time : str or vector, default None
            A column of dates, times or numbers, or those values, by which to list the periods.
        folds : int, default None
            With `time`, the number of periods. None means 5.
        prior, costs, review, recall, confidence, minimax, loss, capacity
            As in `bayesrule.decide`.
        class_per_file : bool, default False
            Each file or folder holds the rows of the class that it is named after.
        encoding, separator, has_header, skip, decimal, dates, missing, sheet
            As in `bayesrule.fit`.

        Returns
        -------
        Evaluation

        Examples
        --------
        >>> import bayesrule as br
        >>> model = br.fit("study.csv", target="diagnosis", ignore="cell_id")
        >>> model.evaluate("february.csv", costs={"malignant": 5}).auc > 0.9
        True
        """
        from bayesrule.evaluation.saved import evaluate_saved

        policy, schema = gather(Policy, locals()), self.fitted.schema
        options = schema.reading(_options(locals()))
        source = open_labelled(
            data, target, weight, group, options, time, schema.expected, class_per_file
        )
        evaluation = evaluate_saved(self.fitted, source, policy, target, weight, group, time, folds)
        for note in evaluation.notes:
            warn(note)
        return evaluation

    @public(reading_options)
    def update(
        self,
        data: Any,
        labels: Any = None,
        *,
        class_per_file: bool = False,
        encoding: str | None = None,
        separator: str | None = None,
        has_header: bool | None = None,
        skip: int | None = None,
        decimal: str | None = None,
        dates: str | None = None,
        missing: Sequence[str] | None = None,
        sheet: str | None = None,
    ) -> Model:
        """Learn from more rows.

        Parameters
        ----------
        data : table
            A path or paths, a pandas, Polars or Dask frame, an array, or rows as dicts.
        labels : vector, default None
            The classes, if the table has no column with the name of the first fit's target.
        class_per_file : bool, default False
            Each file or folder holds the rows of the class that it is named after.
        encoding, separator, has_header, skip, decimal, dates, missing, sheet
            As in `bayesrule.fit`.

        Returns
        -------
        Model
            A new model of the old rows and the new.

        Examples
        --------
        >>> import bayesrule as br
        >>> model = br.fit("cars.csv", model="naive")
        >>> model.update({"Color": "Red", "Type": "SUV", "Origin": "Domestic"}, ["Yes"]).counts
        {'No': 5, 'Yes': 6}
        """
        options = _options(locals())
        if class_per_file and labels is not None:
            raise InputError("With `class_per_file=`, the files' names are the labels.")
        source = (
            self._source(data, options, class_per_file)
            if labels is None
            else in_memory(data, labels, options=options)
        )
        seen = (*self.fitted.seen, *source.fingerprints())
        refuse_repeats(seen, f"The model has already learned from {source.name}.")
        training_data = prepare_update(source, self.fitted)
        fitted = replace(fitting.update(self.fitted, training_data), seen=seen)
        return announce(fitted, fitted.schema.notes(source))

    @public(decide, reading_options)
    def monitor(
        self,
        data: Any,
        *,
        prior: Prior = None,
        costs: ByLabel = None,
        review: float | str | None = None,
        recall: ByLabel = None,
        confidence: float | str = 0.95,
        minimax: bool = False,
        loss: Any = None,
        capacity: float | str | None = None,
        class_per_file: bool = False,
        encoding: str | None = None,
        separator: str | None = None,
        has_header: bool | None = None,
        skip: int | None = None,
        decimal: str | None = None,
        dates: str | None = None,
        missing: Sequence[str] | None = None,
        sheet: str | None = None,
    ) -> Drift:
        """How new rows differ from the training rows, and how much that matters to the decisions.

        Parameters
        ----------
        data : table
            A path or paths, a pandas, Polars or Dask frame, an array, or rows as dicts. If it has
            the target column, the classes are checked too.
        prior, costs, review, recall, confidence, minimax, loss, capacity
            As in `bayesrule.decide`.
        class_per_file : bool, default False
            Each file or folder holds the rows of the class that it is named after.
        encoding, separator, has_header, skip, decimal, dates, missing, sheet
            As in `bayesrule.fit`.

        Returns
        -------
        Drift
            Its `drifted` lists the columns that have moved, worst first.

        Examples
        --------
        >>> import bayesrule as br
        >>> br.fit("cars.csv", model="naive").monitor("cars.csv").drifted
        []
        """
        from bayesrule.evaluation.drift.monitoring import monitor

        source = self._source(data, _options(locals()), class_per_file)
        return monitor(self.fitted, source, gather(Policy, locals()))

    @public()
    def save(self, path: FilePath) -> None:
        """Write the model as JSON, whole or not at all.

        Parameters
        ----------
        path : path
            The file to write, which `bayesrule.load` reads. The extension of another format,
            such as .onnx or .pkl, is refused.

        Examples
        --------
        >>> import bayesrule as br
        >>> model = br.fit("cars.csv", model="naive")
        >>> model.save("model.json")
        """
        file.save(self.fitted, path)

    def to_network(self) -> Network:
        """A `naive` or `tan` model of categorical or binned columns, as a Bayesian network.

        Returns
        -------
        Network

        Examples
        --------
        >>> import bayesrule as br
        >>> model = br.fit("cars.csv", model="naive")
        >>> model.to_network().parents("Color")
        ['Stolen']
        """
        from bayesrule.training.export import as_network

        return as_network(self.fitted)

    def gaussians(self) -> Gaussians:
        """The normal densities of a `naive`, `lda` or `qda` model, in the columns' own units.

        Returns
        -------
        Gaussians
            With `prior`, `means`, `covariances`, and the discriminant functions' `quadratic`,
            `linear` and `constant` terms. Printing it writes the functions out.

        Examples
        --------
        >>> import bayesrule as br
        >>> model = br.fit({"x": [0.0, 2.0, 4.0, 6.0], "y": ["a", "a", "b", "b"]}, model="lda")
        >>> model.gaussians().means.tolist()
        [[1.0], [5.0]]
        """
        return gaussians_of(self.fitted)

    def to_problem(self) -> Problem:
        """A `naive`, `lda` or `qda` model of Gaussian columns, as a problem of stated densities.

        Returns
        -------
        Problem
            It has the model's posteriors. Its error is the model's only if the densities are true.

        Examples
        --------
        >>> import bayesrule as br
        >>> model = br.fit({"x": [0.0, 2.0, 4.0, 6.0], "y": ["a", "a", "b", "b"]}, model="lda")
        >>> round(model.to_problem().error(), 4)
        0.0228
        """
        return problem_of(self.gaussians())

    def to_dict(self) -> dict[str, Any]:
        """What was learned from, as plain values: `model`, `rows`, `classes` and `columns`.

        Returns
        -------
        dict

        Examples
        --------
        >>> import bayesrule as br
        >>> model = br.fit("cars.csv", model="naive")
        >>> model.to_dict()["rows"]
        10
        """
        classes = {label_text(label): count for label, count in self.counts.items()}
        rows = self.fitted.summary.rows
        return {"model": self.name, "rows": rows, "classes": classes, "columns": self.columns}

    def _source(self, data: Any, options: ReadOptions, class_per_file: bool = False) -> Source:
        """Rows as a source. A row of a pandas frame is one row, not a column."""
        schema = self.fitted.schema
        if library_of(data) == "pandas" and data.ndim == 1 and schema.used_names[0] in data:
            data = data.to_dict()
        return open_source(data, schema.reading(options), schema.expected, class_per_file)

    def _decide(self, data: Any, policy: Policy, options: ReadOptions) -> Any:
        source = self._source(data, options)
        rule = prediction.find_rule(self.fitted, policy, source)
        if library_of(data) != "dask":
            return self._apply(rule, source)
        each = partial(self._partition, rule=rule, options=options)
        return data.map_partitions(each, meta=each(data._meta))

    def _apply(self, rule: Rule, source: Source) -> Decisions:
        novelty = Novelty(self.fitted.schema, self.fitted.coverage)
        parts = [own.decisions for own in prediction.decisions(self.fitted, source, rule, novelty)]
        if novelty.findings():
            warn(str(novelty))
        return join_decisions(parts)

    def _partition(self, rows: Any, rule: Rule, options: ReadOptions) -> Any:
        """The decisions have the labels' type, in its nullable form, alike in every partition."""
        import pandas as pd

        decided = self._apply(rule, in_memory(rows, options=options))
        columns = decided.to_frame().to_dict(as_series=False)
        columns["decision"] = pd.array([*rule.actions, None])[decided.choice]
        return pd.DataFrame(columns, index=rows.index).astype({"note": "string"})

    def __repr__(self) -> str:
        rows, used = self.fitted.summary.rows, len(self.fitted.schema.used)
        size = f"{plural(rows, 'row')} and {plural(used, 'column')}"
        return f"<{self.name} model of {size}; classes {listing(self.classes)}>"

    def _repr_html_(self) -> str:
        title = f"{self.name} model of {plural(self.fitted.summary.rows, 'row')}"
        classes = html_table(("class", "rows"), self.counts.items(), title)
        return classes + html_table(("column", "kind"), self.columns.items())


def _options(values: Mapping[str, Any]) -> ReadOptions:
    """The reading options among a call's `locals()`. Most calls give none, and take no time."""
    given = _READING(values)
    return INFERRED if all(map(is_, given, repeat(None))) else ReadOptions(*given)


def announce(fitted: FittedModel, read: Sequence[str] = ()) -> Model:
    """The model for a user, who is warned of its notes, but not of how its table was `read`."""
    for note in fitted.notes:
        warn(note)
    return Model(replace(fitted, notes=(*read, *fitted.notes)) if read else fitted)
