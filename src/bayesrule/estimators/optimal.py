"""The Bayes optimal classifier over any scikit-learn classifiers."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.model_selection import check_cv
from sklearn.utils import _safe_indexing, get_tags, indexable
from sklearn.utils.validation import check_is_fitted

from bayesrule.base.errors import InputError
from bayesrule.base.types import Array
from bayesrule.data.batch import Batch
from bayesrule.data.frames import as_vector, library_of
from bayesrule.data.source import checked_weights
from bayesrule.decision.priors import amount
from bayesrule.decision.vote import hypothesis_posterior, pooled
from bayesrule.estimators.models import checked_labels, most_probable

_LEAST_CHANCE = 1e-15


class BayesOptimalClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """P(class | x) = the sum over the classifiers h of P(class | x, h) P(h | D).

    P(h | D) is the prior of h times its likelihood of the labels of rows that it had not seen.
    A classifier without `predict_proba` is taken to err at random, as often as it did on those.

    estimators: classifiers, or (name, classifier) pairs. priors: of each; equal by default.
    cv: a number of folds, or a scikit-learn splitter.
    After `fit`: `estimators_`, `posterior_` and `log_likelihood_`, in the same order.
    """

    def __init__(self, estimators: Any, priors: Any = None, cv: Any = 5) -> None:
        self.estimators, self.priors, self.cv = estimators, priors, cv

    def _hypotheses(self) -> list[Any]:
        return [item[1] if isinstance(item, tuple) else item for item in self.estimators]

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), [get_tags(h) for h in self._hypotheses()]
        for name in ("allow_nan", "sparse", "string"):
            setattr(tags.input_tags, name, all(getattr(each.input_tags, name) for each in inner))
        tags.input_tags.positive_only = any(each.input_tags.positive_only for each in inner)
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        hypotheses, y = self._hypotheses(), np.asarray(checked_labels(y))
        priors = np.ones(len(hypotheses)) if self.priors is None else self.priors
        if not hypotheses or len(priors) != len(hypotheses):
            raise InputError("Give one classifier or more, and if priors then one for each.")
        weights = np.ones(len(y))
        if sample_weight is not None:
            weights = np.asarray(as_vector(sample_weight, len(y), "weights"), float)
            if not len(checked_weights(Batch([], np.arange(len(y)), weights=weights))):
                raise InputError("Every weight is zero.")

        def learn(hypothesis: Any, table: Any, rows: slice | Array) -> Any:
            weighted = {} if sample_weight is None else {"sample_weight": weights[rows]}
            return clone(hypothesis).fit(table, y[rows], **weighted)

        self.estimators_ = [learn(hypothesis, X, slice(None)) for hypothesis in hypotheses]
        self.classes_ = np.unique(np.concatenate([fit.classes_ for fit in self.estimators_]))
        for name in ("n_features_in_", "feature_names_in_"):
            if hasattr(self.estimators_[0], name):
                setattr(self, name, getattr(self.estimators_[0], name))
        (X,) = indexable(X if library_of(X) or isinstance(X, list) else np.asarray(X))
        chances = np.ones((len(hypotheses), len(y)))
        for train, test in self._splits(X, y):
            for h, hypothesis in enumerate(hypotheses):
                fit = learn(hypothesis, _safe_indexing(X, train), train)
                own = y[test, None] == self.classes_
                chances[h, test] = (self._chances(fit, _safe_indexing(X, test), 0) * own).sum(
                    axis=1
                )
        self.error_rates_ = ((1 - chances) @ weights + 1) / (weights.sum() + 2)
        for h, fit in enumerate(self.estimators_):
            if not hasattr(fit, "predict_proba"):
                chances[h] = self._softened(chances[h], self.error_rates_[h])
        self.log_likelihood_ = np.log(chances.clip(_LEAST_CHANCE)) @ weights
        priors = np.array([amount(prior, "A prior") for prior in priors])
        self.posterior_ = hypothesis_posterior(priors, self.log_likelihood_)
        return self

    def _splits(self, X: Any, y: Array) -> Any:
        """Stratified folds that allow classes with fewer rows than folds."""
        if not isinstance(self.cv, int):
            return check_cv(self.cv, y, classifier=True).split(X, y)
        if min(self.cv, len(self.classes_)) < 2:
            raise InputError("This needs two folds or more, and more than one class.")
        fold = y.argsort(kind="stable").argsort() % self.cv
        return [(np.flatnonzero(fold != f), np.flatnonzero(fold == f)) for f in np.unique(fold)]

    def _softened(self, marks: Array, error: float) -> Array:
        return np.where(marks > 0, 1 - error, error / max(len(self.classes_) - 1, 1))

    def _chances(self, fit: Any, X: Any, error: float) -> Array:
        if not hasattr(fit, "predict_proba"):
            return self._softened(np.asarray(fit.predict(X))[:, None] == self.classes_, error)
        own = fit.predict_proba(X)
        chances = np.zeros((len(own), len(self.classes_)))
        chances[:, np.searchsorted(self.classes_, fit.classes_)] = own
        return chances

    def predict_proba(self, X: Any) -> Array:
        check_is_fitted(self)
        pairs = zip(self.estimators_, self.error_rates_, strict=True)
        return pooled(
            self.posterior_, np.array([self._chances(fit, X, error) for fit, error in pairs])
        )

    def predict(self, X: Any) -> Array:
        return most_probable(self.predict_proba(X), self.classes_)
