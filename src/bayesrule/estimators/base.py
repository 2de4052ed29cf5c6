"""What the estimators share: scikit-learn's interface over a `Model`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import column_or_1d

from bayesrule.api.model import announce
from bayesrule.base.errors import InputError, plural
from bayesrule.base.public import gather, public
from bayesrule.base.types import Array
from bayesrule.data.batch import as_label
from bayesrule.data.frames import as_codes, column_of, library_of
from bayesrule.data.memory import MemorySource
from bayesrule.data.sources import in_memory
from bayesrule.decision.bayes import least, log_total
from bayesrule.decision.given import decide
from bayesrule.decision.policy import ByLabel, Policy, Prior, require_choice
from bayesrule.decision.rule import Decisions
from bayesrule.models.fitted import FittedModel
from bayesrule.models.registry import MODELS
from bayesrule.models.settings import Settings
from bayesrule.stats.summary import in_order, positions
from bayesrule.training import fitting, prediction
from bayesrule.training.explanation import Explanation
from bayesrule.training.preparation import prepare, prepare_update


def checked_labels(y: Any) -> Any:
    """The target as a vector, with the refusals that scikit-learn's users expect."""
    if y is None:
        raise InputError("A classifier requires y to be passed, but the target y is None.")
    if library_of(y) not in ("pandas", "polars") or len(y.shape) != 1:
        y = np.asarray(y)
        y = y if y.ndim == 1 else column_or_1d(y, warn=True)
    numbers = np.asarray(y) if str(y.dtype).lower().startswith(("float", "complex")) else None
    if numbers is not None and numbers.dtype.kind == "c":
        raise InputError("Complex data not supported: y must hold labels.")
    if numbers is not None and not np.isfinite(numbers).all():
        raise InputError("y contains NaN or infinity. Every row needs a class.")
    if numbers is not None and (numbers != np.rint(numbers)).any():
        raise InputError("Unknown label type: continuous. If these are classes, pass them as text.")
    return y


def _by_name(by_column: Mapping[Any, Any], names: Sequence[str], option: str) -> dict[Any, Any]:
    """A dict by column, with each position from 0 replaced by the name of its column."""

    def name(key: Any) -> Any:
        if not (isinstance(key, Integral) or (str(key).isdecimal() and key not in names)):
            return key
        if not 0 <= int(key) < len(names):
            raise InputError(
                f"`{option}=` has the position {key}, but X has {plural(len(names), 'column')}. "
                "Give a position from 0, or a column's name as a string."
            )
        return names[int(key)]

    return {name(key): value for key, value in by_column.items()}


class Estimator(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """After `fit`: `model_` is the fitted `Model`, which can be saved, updated and merged."""

    _model: ClassVar[str]

    def __sklearn_tags__(self) -> Any:
        tags, kinds = super().__sklearn_tags__(), getattr(self, "kinds", None)
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        tags.input_tags.positive_only = kinds in ("counts", "poisson")
        tags.classifier_tags.poor_score = kinds in ("counts", "poisson", "binary", "categorical")
        return tags

    @public()
    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn from labelled rows, and return the estimator.

        Parameters
        ----------
        X : array, sparse matrix or frame
            The rows. A frame may hold strings and gaps.
        y : vector
            The class of each row.
        sample_weight : vector, default None
            The weight of each row.
        groups : vector, default None
            Equal values mark the rows of one subject, which held-out scores keep together.

        Returns
        -------
        self

        Examples
        --------
        >>> import bayesrule as br
        >>> X, y = [[0.0], [2.0], [4.0], [6.0]], ["a", "a", "b", "b"]
        >>> br.NaiveBayes().fit(X, y).classes_.tolist()
        ['a', 'b']
        """
        self._fit_first(X, self._labelled(X, y, sample_weight, groups))
        require_choice(self.classes_.tolist())
        return self

    def _fit_first(self, X: Any, source: MemorySource, declared: Any = ()) -> None:
        options = vars(self) | {"model": self._model, "exact_labels": True}
        for option in "kinds", "bandwidth":
            if isinstance(by_column := options.get(option), Mapping):
                options[option] = _by_name(by_column, source.names, option)
        p = options.get("p")
        if isinstance(p, Mapping) and all(isinstance(own, Mapping) for own in p.values()):
            options["p"] = _by_name(p, source.names, "p")
        settings = gather(Settings, options)
        data = prepare(source, settings, inspect=MODELS[self._model].tuned)
        self._keep(fitting.train(settings, data, scored=False), source, declared)
        self.n_features_in_ = len(source.names)
        self.__dict__.pop("feature_names_in_", None)
        names = getattr(X, "column_names" if library_of(X) == "pyarrow" else "columns", [0])
        if source.named and all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(source.names, dtype=object)

    def _labelled(self, X: Any, y: Any, weights: Any, groups: Any = None) -> MemorySource:
        source = in_memory(X, checked_labels(y), weights, groups)
        if not source.names:
            raise InputError(
                f"Found 0 feature(s) (shape=({source.rows}, 0)) while a minimum of 1 is required."
            )
        return source

    def _keep(self, fitted: FittedModel, source: MemorySource, declared: Any) -> None:
        self.model_ = announce(fitted)
        known = [*self.model_.classes, *map(as_label, declared)]
        if source.weights is not None and not np.asarray(source.weights).all():
            known += as_codes(column_of(source.labels)).compact().levels
        labels = in_order(label for label in dict.fromkeys(known) if label is not None)
        dtype = np.asarray(source.labels[:0]).dtype
        inferred = dtype.kind in "US" or (dtype.kind == "O" and not isinstance(labels[-1], str))
        self.classes_ = np.array(labels, dtype=None if inferred else dtype)

    def _rows(self, X: Any) -> MemorySource:
        if "model_" not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call `fit` first.")
        source = in_memory(X)
        by_name = source.named and self.model_.fitted.schema.named
        if len(source.names) != self.n_features_in_ and not by_name:
            raise InputError(
                f"X has {len(source.names)} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return source

    def _over_classes(self, values: Array, absent: float) -> Array:
        """With a column for each class that has no weight, or was declared and has no rows yet."""
        if values.shape[1] == len(self.classes_):
            return values
        every = np.full((len(values), len(self.classes_)), absent, float)
        every[:, positions(self.model_.classes, self.classes_.tolist())] = values
        return every

    @public()
    def predict_proba(self, X: Any) -> Array:
        """P(class | row), in the order of `classes_`. A row that no class can produce is all 0.

        Parameters
        ----------
        X : array, sparse matrix or frame
            The rows. A frame may hold strings and gaps.

        Returns
        -------
        array of shape (rows, classes)

        Examples
        --------
        >>> import bayesrule as br
        >>> X, y = [[0.0], [2.0], [4.0], [6.0]], ["a", "a", "b", "b"]
        >>> br.NaiveBayes().fit(X, y).predict_proba([[2.5]]).round(3)
        array([[0.881, 0.119]])
        """
        source = self._rows(X)
        if len(self.model_.fitted.classes) == 1 < len(self.classes_):
            certain: Array = np.exp(self.predict_log_proba(X))
            return certain
        return self._over_classes(prediction.posteriors(self.model_.fitted, source), 0)

    @public()
    def predict_log_proba(self, X: Any) -> Array:
        """ln P(class | row), to full precision however small the probability is.

        Parameters
        ----------
        X : array, sparse matrix or frame
            The rows. A frame may hold strings and gaps.

        Returns
        -------
        array of shape (rows, classes)

        Examples
        --------
        >>> import bayesrule as br
        >>> X, y = [[0.0], [2.0], [4.0], [6.0]], ["a", "a", "b", "b"]
        >>> br.NaiveBayes().fit(X, y).predict_log_proba([[20.0]]).round()
        array([[-68.,   0.]])
        """
        source, fitted = self._rows(X), self.model_.fitted
        batches = prediction.each_batch(fitted, source, fitted.log_likelihood)
        joint = np.concatenate([logs for _, logs in batches]) + fitted.log_prior
        return self._over_classes(joint - log_total(joint).clip(-1e308)[:, None], -np.inf)

    @public()
    def predict(self, X: Any) -> Array:
        """The most probable class, and of a tie the first. None where no class is possible.

        Parameters
        ----------
        X : array, sparse matrix or frame
            The rows. A frame may hold strings and gaps.

        Returns
        -------
        array of shape (rows,)

        Examples
        --------
        >>> import bayesrule as br
        >>> X, y = [[0.0], [2.0], [4.0], [6.0]], ["a", "a", "b", "b"]
        >>> br.NaiveBayes().fit(X, y).predict([[2.5]]).tolist()
        ['a']
        """
        return most_probable(self.predict_proba(X), self.classes_)

    @public(decide)
    def decide(
        self,
        X: Any,
        *,
        prior: Prior = None,
        costs: ByLabel = None,
        review: float | str | None = None,
        recall: ByLabel = None,
        confidence: float | str = 0.95,
        minimax: bool = False,
        loss: Any = None,
        capacity: float | str | None = None,
    ) -> Decisions:
        """The posteriors, decision, risk and note of each row, under a prior and costs.

        Parameters
        ----------
        X : array, sparse matrix or frame
            The rows. A frame may hold strings and gaps.
        prior, costs, review, recall, confidence, minimax, loss, capacity
            As in `bayesrule.decide`.

        Returns
        -------
        Decisions

        Examples
        --------
        >>> import bayesrule as br
        >>> X, y = [[0.0], [2.0], [4.0], [6.0]], ["a", "a", "b", "b"]
        >>> br.NaiveBayes().fit(X, y).decide([[2.5]], costs={"b": 20}).decision
        array(['b'], dtype=object)
        """
        source = self._rows(X)
        return self.model_.decide(source, **vars(gather(Policy, locals())))

    @public(decide)
    def explain(
        self,
        X: Any,
        *,
        prior: Prior = None,
        costs: ByLabel = None,
        review: float | str | None = None,
        recall: ByLabel = None,
        confidence: float | str = 0.95,
        minimax: bool = False,
        loss: Any = None,
        capacity: float | str | None = None,
    ) -> Explanation:
        """How each column moves each row from the prior to the posterior.

        Parameters
        ----------
        X : array, sparse matrix or frame
            The rows. A frame may hold strings and gaps.
        prior, costs, review, recall, confidence, minimax, loss, capacity
            As in `bayesrule.decide`.

        Returns
        -------
        Explanation

        Examples
        --------
        >>> import bayesrule as br
        >>> X, y = [[0.0], [2.0], [4.0], [6.0]], ["a", "a", "b", "b"]
        >>> br.NaiveBayes().fit(X, y).explain([[2.5]]).story().leader
        'a'
        """
        source = self._rows(X)
        return self.model_.explain(source, **vars(gather(Policy, locals())))


def most_probable(posterior: Array, classes: Array) -> Array:
    choice, negated, _ = least(-posterior, ties_to_first=True)
    labels: Array = classes.take(choice)
    return labels if negated.all() else np.where(negated == 0, None, labels)  # type: ignore[call-overload]


class IncrementalEstimator(Estimator):
    """The models that are pure counts and moments, and so can learn in pieces."""

    @public()
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn from more rows. New classes and levels may appear at any time.

        Parameters
        ----------
        X : array, sparse matrix or frame
            The rows. A frame may hold strings and gaps.
        y : vector
            The class of each row.
        classes : vector, default None
            Classes to give a column of probabilities before they have rows.
        sample_weight : vector, default None
            The weight of each row.

        Returns
        -------
        self

        Examples
        --------
        >>> import bayesrule as br
        >>> X, y = [[0.0], [2.0], [4.0], [6.0]], ["a", "a", "b", "b"]
        >>> br.NaiveBayes().partial_fit(X[:2], y[:2]).partial_fit(X[2:], y[2:]).model_.counts
        {'a': 2, 'b': 2}
        """
        declared = [*getattr(self, "classes_", ()), *(() if classes is None else classes)]
        source = self._labelled(X, y, sample_weight)
        if "model_" not in vars(self):
            self._fit_first(X, source, declared)
        else:
            self._rows(X)
            data = prepare_update(source, self.model_.fitted, inspect=False)
            self._keep(fitting.update(self.model_.fitted, data, scored=False), source, declared)
        return self
