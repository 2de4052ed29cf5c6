"""The Bayes optimal classifier over any scikit-learn classifiers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from functools import wraps
from typing import Any, Self

import numpy as np
from sklearn import config_context, get_config
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.model_selection import check_cv
from sklearn.utils import _safe_indexing, get_tags, indexable
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from bayesrule.base.errors import InputError
from bayesrule.base.public import public
from bayesrule.base.threads import in_parallel
from bayesrule.base.types import Array
from bayesrule.data.batch import Batch
from bayesrule.data.frames import as_vector, column_of, library_of
from bayesrule.data.hashing import group_keys
from bayesrule.data.source import checked_weights
from bayesrule.decision.priors import amount
from bayesrule.decision.vote import hypothesis_posterior, pooled
from bayesrule.estimators.base import checked_labels, most_probable
from bayesrule.stats.folds import Folds

_LEAST_PROBABILITY = 1e-15
_LEAST_THREADED_ROWS = 5000


class BayesOptimalClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """P(class | x) = the sum over the classifiers h of P(class | x, h) P(h | D).

    P(h | D) is the prior of h times its likelihood of the labels of rows that it had not seen.
    A classifier without `predict_proba` is taken to err at random, as often as it did on those.

    Parameters
    ----------
    estimators : sequence
        The hypotheses: classifiers, or (name, classifier) pairs. A search reaches their parameters
        as name__parameter. The default name is that which `make_pipeline` would give.
    priors : sequence of float, default None
        The prior of each. By default they are equal.
    cv : int or splitter, default 5
        The number of stratified folds, or a scikit-learn splitter.

    Attributes
    ----------
    estimators_, posterior_, log_likelihood_
        For each hypothesis: its fit on all the rows, P(h | D), and ln P(D | h).

    Examples
    --------
    >>> import bayesrule as br
    >>> X, y = [[k**1.5] for k in range(40)], [0] * 20 + [1] * 20
    >>> optimal = br.BayesOptimalClassifier([br.NaiveBayes(), br.LDAClassifier()]).fit(X, y)
    >>> optimal.predict([[5], [230]]).tolist()
    [0, 1]
    """

    @public()
    def __init__(self, estimators: Any, priors: Any = None, cv: Any = 5) -> None:
        self.estimators, self.priors, self.cv = estimators, priors, cv

    def _hypotheses(self) -> list[Any]:
        return [item[1] if isinstance(item, tuple) else item for item in self.estimators]

    def _named(self) -> dict[str, Any]:
        """The hypotheses by name. A name that several have is numbered, as in 'naivebayes-2'."""
        if not isinstance(self.estimators, list | tuple):
            return {}  # Only `fit` may refuse a parameter.
        names = [
            item[0] if isinstance(item, tuple) else type(item).__name__.lower()
            for item in self.estimators
        ]
        uses = Counter([*names, *super().get_params(deep=False)])
        return {
            f"{name}-{names[: h + 1].count(name)}" if uses[name] > 1 else name: hypothesis
            for h, (name, hypothesis) in enumerate(zip(names, self._hypotheses(), strict=True))
        }

    @wraps(BaseEstimator.get_params)
    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params: dict[str, Any] = super().get_params(deep)
        for name, hypothesis in self._named().items() if deep else ():
            own = hypothesis.get_params() if hasattr(hypothesis, "get_params") else {}
            params |= {name: hypothesis} | {f"{name}__{key}": value for key, value in own.items()}
        return params

    @wraps(BaseEstimator.set_params)
    def set_params(self, **params: Any) -> Self:
        self.estimators = params.pop("estimators", self.estimators)
        named = self._named()
        if replaced := {name: params.pop(name) for name in named if name in params}:
            self.estimators = list((named | replaced).items())
        super().set_params(**params)
        return self

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), [get_tags(h) for h in self._hypotheses()]
        for name in ("allow_nan", "sparse", "string"):
            setattr(tags.input_tags, name, all(getattr(each.input_tags, name) for each in inner))
        tags.input_tags.positive_only = any(each.input_tags.positive_only for each in inner)
        return tags

    @public()
    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit each hypothesis, and find its posterior by cross-validation.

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
        >>> br.BayesOptimalClassifier([br.NaiveBayes()], cv=2).fit(X, y).posterior_
        array([1.])
        """
        hypotheses, y = self._hypotheses(), np.asarray(checked_labels(y))
        priors = np.ones(len(hypotheses)) if self.priors is None else self.priors
        if not hypotheses or len(priors) != len(hypotheses):
            raise InputError("Give one classifier or more, and if priors then one for each.")
        weights = np.ones(len(y))
        if sample_weight is not None:
            weights = np.asarray(as_vector(sample_weight, len(y), "weights"), float)
            if not len(checked_weights(Batch([], np.arange(len(y)), weights=weights))):
                raise InputError("Every weight is zero.")

        if groups is not None:
            groups = group_keys(column_of(as_vector(groups, len(y), "groups")), np.arange(len(y)))

        def learn(hypothesis: Any, table: Any, rows: slice | Array) -> Any:
            extras = {} if sample_weight is None else {"sample_weight": weights[rows]}
            if groups is not None and has_fit_parameter(hypothesis, "groups"):
                extras["groups"] = groups[rows]
            return clone(hypothesis).fit(table, y[rows], **extras)

        self.estimators_ = self._each(lambda h: learn(h, X, slice(None)), hypotheses, len(y))
        self.classes_ = np.unique(np.concatenate([fit.classes_ for fit in self.estimators_]))
        for name in ("n_features_in_", "feature_names_in_"):
            if hasattr(self.estimators_[0], name):
                setattr(self, name, getattr(self.estimators_[0], name))
        (X,) = indexable(X if library_of(X) or isinstance(X, list) else np.asarray(X))
        probabilities, truth = np.ones((len(hypotheses), len(y))), self.classes_.searchsorted(y)

        def hold_out(split: tuple[Array, Array]) -> None:
            (train, test), (seen, unseen) = split, (_safe_indexing(X, rows) for rows in split)
            # The fits on all the rows have checked the parameters.
            with config_context(skip_parameter_validation=True):
                for h, hypothesis in enumerate(hypotheses):
                    own = self._probabilities(learn(hypothesis, seen, train), unseen, 0)
                    probabilities[h, test] = own[np.arange(len(test)), truth[test]]

        self._each(hold_out, list(self._splits(X, y, groups)), len(y))
        self.error_rates_ = ((1 - probabilities) @ weights + 1) / (weights.sum() + 2)
        for h, fit in enumerate(self.estimators_):
            if not hasattr(fit, "predict_proba"):
                probabilities[h] = self._with_error_rate(probabilities[h], self.error_rates_[h])
        self.log_likelihood_ = np.log(probabilities.clip(_LEAST_PROBABILITY)) @ weights
        priors = np.array([amount(prior, "A prior") for prior in priors])
        self.posterior_ = hypothesis_posterior(priors, self.log_likelihood_)
        return self

    def _each(self, work: Callable[[Any], Any], items: list[Any], rows: int) -> list[Any]:
        """On threads, unless the rows are few or the order would change unseeded random draws."""
        seeds = (own for name, own in self.get_params().items() if name.endswith("random_state"))
        if rows < _LEAST_THREADED_ROWS or not all(isinstance(seed, int) for seed in seeds):
            return [work(item) for item in items]
        config = get_config()

        def configured(item: Any) -> Any:
            with config_context(**config):
                return work(item)

        return list(in_parallel(configured, items))

    def _splits(self, X: Any, y: Array, groups: Array | None) -> Any:
        """Stratified folds that allow classes with fewer rows than folds."""
        if not isinstance(self.cv, int):
            return check_cv(self.cv, y, classifier=True).split(X, y, groups)
        if min(self.cv, len(self.classes_)) < 2:
            raise InputError("This needs two folds or more, and more than one class.")
        keys = np.arange(len(y)) if groups is None else groups
        fold = Folds.stratified(np.unique(y, return_inverse=True)[1], keys, self.cv).assign(keys)
        return [(np.flatnonzero(fold != f), np.flatnonzero(fold == f)) for f in np.unique(fold)]

    def _with_error_rate(self, predicted: Array, error: float) -> Array:
        return np.where(predicted > 0, 1 - error, error / max(len(self.classes_) - 1, 1))

    def _probabilities(self, fit: Any, X: Any, error: float) -> Array:
        if not hasattr(fit, "predict_proba"):
            return self._with_error_rate(
                np.asarray(fit.predict(X))[:, None] == self.classes_, error
            )
        own = fit.predict_proba(X)
        probabilities = np.zeros((len(own), len(self.classes_)))
        probabilities[:, np.searchsorted(self.classes_, fit.classes_)] = own
        return probabilities

    @public()
    def predict_proba(self, X: Any) -> Array:
        """P(class | row): the hypotheses' probabilities, weighted by their posteriors.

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
        >>> optimal = br.BayesOptimalClassifier([br.NaiveBayes()], cv=2).fit(X, y)
        >>> optimal.predict_proba([[2.5]]).round(3)
        array([[0.881, 0.119]])
        """
        check_is_fitted(self)
        kept = np.flatnonzero(self.posterior_)  # With many rows, most hypotheses are ruled out.
        each = [self._probabilities(self.estimators_[h], X, self.error_rates_[h]) for h in kept]
        return pooled(self.posterior_[kept], np.array(each))

    @public()
    def predict(self, X: Any) -> Array:
        """The most probable class of each row.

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
        >>> br.BayesOptimalClassifier([br.NaiveBayes()], cv=2).fit(X, y).predict([[1]]).tolist()
        ['a']
        """
        return most_probable(self.predict_proba(X), self.classes_)
