"""The models as scikit-learn estimators."""

from __future__ import annotations

from typing import Any, ClassVar, Self, Unpack

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import column_or_1d

from bayesrule.base.errors import InputError, warn
from bayesrule.base.types import Array
from bayesrule.data.frames import library_of
from bayesrule.data.memory import MemorySource
from bayesrule.data.sources import in_memory
from bayesrule.decision.bayes import least, log_total
from bayesrule.decision.policy import Options, require_choice
from bayesrule.decision.rule import Decisions
from bayesrule.models.settings import NEIGHBORS, ModelName, Settings
from bayesrule.stats.summary import in_order, positions
from bayesrule.training.explanation import Explanation
from bayesrule.training.fitting import Fitted, fitted, updated
from bayesrule.training.model import Model
from bayesrule.training.study import begun, resumed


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


class _Estimator(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """After `fit`: `model_` is the fitted `Model`, which can be saved, updated and merged."""

    _model: ClassVar[ModelName]

    def __sklearn_tags__(self) -> Any:
        tags, kinds = super().__sklearn_tags__(), getattr(self, "kinds", None)
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        tags.input_tags.positive_only = kinds in ("counts", "poisson")
        tags.classifier_tags.poor_score = kinds in ("counts", "poisson", "binary", "categorical")
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from an array, a sparse matrix, or a frame with strings and gaps."""
        self._begin(X, self._labelled(X, y, sample_weight))
        require_choice(self.model_.classes)
        return self

    def _begin(self, X: Any, source: MemorySource, declared: Any = ()) -> None:
        chosen = {name: v for name, v in vars(self).items() if name in Settings.__annotations__}
        settings, auto = Settings(self._model, **chosen), self._model == "auto"
        study = begun(source, settings, literal=not auto)
        self._keep(fitted(settings, study, scored=auto), source, declared)
        self.n_features_in_ = len(source.names)
        self.__dict__.pop("feature_names_in_", None)
        if source.named and all(isinstance(name, str) for name in getattr(X, "columns", [0])):
            self.feature_names_in_ = np.array(source.names, dtype=object)

    def _labelled(self, X: Any, y: Any, weights: Any) -> MemorySource:
        source = in_memory(X, checked_labels(y), weights)
        if not source.names:
            raise InputError(
                f"Found 0 feature(s) (shape=({source.rows}, 0)) while a minimum of 1 is required."
            )
        return source

    def _keep(self, fit: Fitted, source: MemorySource, declared: Any) -> None:
        for note in fit.notes:
            warn(note)
        self.model_ = Model(fit)
        labels = in_order([*self.model_.classes, *np.asarray(declared, dtype=object).tolist()])
        dtype = np.asarray(source.labels[:0]).dtype
        inferred = dtype.kind in "US" or (dtype.kind == "O" and not isinstance(labels[-1], str))
        self.classes_ = np.array(labels, dtype=None if inferred else dtype)

    def _rows(self, X: Any) -> MemorySource:
        if "model_" not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call `fit` first.")
        source = in_memory(X)
        by_name = source.named and self.model_.schema.named
        if len(source.names) != self.n_features_in_ and not by_name:
            raise InputError(
                f"X has {len(source.names)} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return source

    def _over_classes(self, values: Array, absent: float) -> Array:
        """With a column for each class that was declared to `partial_fit` but has no rows yet."""
        if values.shape[1] == len(self.classes_):
            return values
        every = np.full((len(values), len(self.classes_)), absent)
        every[:, positions(self.model_.classes, self.classes_.tolist())] = values
        return every

    def predict_proba(self, X: Any) -> Array:
        """P(class | row), in the order of `classes_`. A row that no class can produce is all 0."""
        source = self._rows(X)
        return self._over_classes(self.model_.scorer.posterior(source), 0)

    def predict_log_proba(self, X: Any) -> Array:
        source, scorer = self._rows(X), self.model_.scorer
        joint = np.concatenate([logs for _, logs in scorer.each(source, scorer.log_likelihood)])
        joint += scorer.log_prior
        return self._over_classes(joint - log_total(joint).clip(-1e308)[:, None], -np.inf)

    def predict(self, X: Any) -> Array:
        """The most probable class, and of a tie the first. None where no class is possible."""
        return most_probable(self.predict_proba(X), self.classes_)

    def decide(self, X: Any, **options: Unpack[Options]) -> Decisions:
        """Decisions under a prior, costs or review: see `Model.decide`."""
        source = self._rows(X)
        return self.model_.decide(source, **options)

    def explain(self, X: Any, **options: Unpack[Options]) -> Explanation:
        source = self._rows(X)
        return self.model_.explain(source, **options)


def most_probable(posterior: Array, classes: Array) -> Array:
    choice, negated, _ = least(-posterior, ties_to_first=True)
    labels: Array = classes.take(choice)
    return labels if negated.all() else np.where(negated == 0, None, labels)  # type: ignore[call-overload]


class _Counting(_Estimator):
    """The models that are pure counts and moments, and so can learn in pieces."""

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn from more rows. New classes and levels may appear at any time."""
        declared = [*getattr(self, "classes_", ()), *(() if classes is None else classes)]
        source = self._labelled(X, y, sample_weight)
        if "model_" not in vars(self):
            self._begin(X, source, declared)
        else:
            self._rows(X)
            study = resumed(source, self.model_.schema, sampled=False)
            self._keep(updated(self.model_.record, study, scored=False), source, declared)
        return self


class _Smoothed(_Counting):
    def __init__(self, m: float | None = None, p: Any = None, kinds: Any = None) -> None:
        self.m, self.p, self.kinds = m, p, kinds


class BayesClassifier(_Estimator):
    """The `auto` model: counting models, weighed by how well each predicts unseen rows."""

    _model = "auto"

    def __init__(self, kinds: Any = None) -> None:
        self.kinds = kinds


class NaiveBayes(_Smoothed):
    """Naive Bayes over mixed columns, with the m-estimate (n_c + m p) / (n + m).

    m: the number of levels by default, which with the default p is add-one smoothing.
    p: 1 / levels by default; a number, a dict by level, or a dict of such dicts by column.
    kinds: one kind for all columns, or a dict by column name or by position from 0.
    """

    _model = "naive"


class TANClassifier(_Smoothed):
    """Tree-augmented naive Bayes: each column depends on the class and on one other column."""

    _model = "tan"


class AODEClassifier(_Smoothed):
    """Averaged one-dependence estimators: each column in turn is the parent of the others."""

    _model = "aode"


class LDAClassifier(_Smoothed):
    """Multivariate normal classes with one shared covariance. Other columns are naive."""

    _model = "lda"


class QDAClassifier(_Smoothed):
    """Multivariate normal classes, each with its own covariance. Other columns are naive."""

    _model = "qda"


class NeighborsClassifier(_Counting):
    """Likelihoods from the `k` nearest training rows, or those within `radius`. It stores them."""

    _model = "neighbors"

    def __init__(self, k: int = NEIGHBORS, radius: float | None = None, kinds: Any = None) -> None:
        self.k, self.radius, self.kinds = k, radius, kinds
