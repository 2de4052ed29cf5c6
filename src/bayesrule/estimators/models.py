"""One scikit-learn classifier for each model."""

from typing import Any

from bayesrule.base.public import public
from bayesrule.estimators.base import Estimator, IncrementalEstimator
from bayesrule.models.settings import DEFAULT_MODEL, NEIGHBORS


class BayesClassifier(Estimator):
    """The default model: a calibrated stack of count tables, discriminants and a forest.

    Parameters
    ----------
    kinds : str or dict, default None
        One kind for all columns, or a kind by name or by position from 0. See `bayesrule.fit`.

    Examples
    --------
    >>> import bayesrule as br
    >>> X, y = [[k**1.5] for k in range(40)], [0] * 20 + [1] * 20
    >>> br.BayesClassifier().fit(X, y).predict([[5], [230]]).tolist()
    [0, 1]
    """

    _model = DEFAULT_MODEL

    @public()
    def __init__(self, kinds: Any = None) -> None:
        self.kinds = kinds


class _Smoothed(IncrementalEstimator):
    @public()
    def __init__(self, m: float | None = None, p: Any = None, kinds: Any = None) -> None:
        self.m, self.p, self.kinds = m, p, kinds


class NaiveBayes(IncrementalEstimator):
    """Naive Bayes over columns of mixed kinds.

    Parameters
    ----------
    m : float, default None
        The pseudo-count of the m-estimate (n_c + m p) / (n + m); by default the number of levels.
    p : float or dict, default None
        Its prior: a number, a dict by level, or such dicts by column; by default 1 / levels.
    kinds : str or dict, default None
        One kind for all columns, or a kind by name or by position from 0. See `bayesrule.fit`.
    bandwidth : float or dict, default None
        The Parzen bandwidth of the columns of the kind "kernel", or one by name or position.

    Examples
    --------
    >>> import bayesrule as br
    >>> X, y = [[k**1.5] for k in range(40)], [0] * 20 + [1] * 20
    >>> br.NaiveBayes().fit(X, y).predict([[5], [230]]).tolist()
    [0, 1]
    """

    _model = "naive"

    @public()
    def __init__(
        self, m: float | None = None, p: Any = None, kinds: Any = None, bandwidth: Any = None
    ) -> None:
        self.m, self.p, self.kinds, self.bandwidth = m, p, kinds, bandwidth


class TANClassifier(_Smoothed):
    """Tree-augmented naive Bayes: each column depends on the class and on one other column.

    Parameters
    ----------
    m, p, kinds : default None
        The pseudo-count and prior of the m-estimate, and the columns' kinds, as in `NaiveBayes`.

    Examples
    --------
    >>> import bayesrule as br
    >>> X, y = [[k**1.5] for k in range(40)], [0] * 20 + [1] * 20
    >>> br.TANClassifier().fit(X, y).predict([[5], [230]]).tolist()
    [0, 1]
    """

    _model = "tan"


class AODEClassifier(_Smoothed):
    """Averaged one-dependence estimators: each column in turn is the parent of the others.

    Parameters
    ----------
    m, p, kinds : default None
        The pseudo-count and prior of the m-estimate, and the columns' kinds, as in `NaiveBayes`.

    Examples
    --------
    >>> import bayesrule as br
    >>> X, y = [[k**1.5] for k in range(40)], [0] * 20 + [1] * 20
    >>> br.AODEClassifier().fit(X, y).predict([[5], [230]]).tolist()
    [0, 1]
    """

    _model = "aode"


class LDAClassifier(_Smoothed):
    """Multivariate normal classes with one shared covariance. Other columns are naive.

    Parameters
    ----------
    m, p, kinds : default None
        The pseudo-count and prior of the m-estimate, and the columns' kinds, as in `NaiveBayes`.

    Examples
    --------
    >>> import bayesrule as br
    >>> X, y = [[k**1.5] for k in range(40)], [0] * 20 + [1] * 20
    >>> br.LDAClassifier().fit(X, y).predict([[5], [230]]).tolist()
    [0, 1]
    """

    _model = "lda"


class QDAClassifier(_Smoothed):
    """Multivariate normal classes, each with its own covariance. Other columns are naive.

    Parameters
    ----------
    m, p, kinds : default None
        The pseudo-count and prior of the m-estimate, and the columns' kinds, as in `NaiveBayes`.

    Examples
    --------
    >>> import bayesrule as br
    >>> X, y = [[k**1.5] for k in range(40)], [0] * 20 + [1] * 20
    >>> br.QDAClassifier().fit(X, y).predict([[5], [230]]).tolist()
    [0, 1]
    """

    _model = "qda"


class NeighborsClassifier(IncrementalEstimator):
    """Likelihoods from the nearest training rows, which it stores.

    Parameters
    ----------
    k : int, default 15
        How many rows to count.
    radius : float, default None
        Count the rows within this distance instead.
    kinds : str or dict, default None
        One kind for all columns, or a kind by name or by position from 0. See `bayesrule.fit`.

    Examples
    --------
    >>> import bayesrule as br
    >>> X, y = [[k**1.5] for k in range(40)], [0] * 20 + [1] * 20
    >>> br.NeighborsClassifier().fit(X, y).predict([[5], [230]]).tolist()
    [0, 1]
    """

    _model = "neighbors"

    @public()
    def __init__(self, k: int = NEIGHBORS, radius: float | None = None, kinds: Any = None) -> None:
        self.k, self.radius, self.kinds = k, radius, kinds
