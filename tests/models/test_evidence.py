"""Each column's evidence is what a reader takes it for."""

import numpy as np
import pytest
from scipy import stats
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import roc_auc_score

import bayesrule as br
from bayesrule.stats.normal_evidence import NormalEvidence


def log_odds(model, X):
    evidence = model.explain(X).evidence
    return evidence[:, :, 1] - evidence[:, :, 0]


@pytest.mark.parametrize("model", ["auto", "lda", "qda", "tan", "aode"])
def test_a_value_that_marks_malignancy_is_evidence_for_it(model):
    """The Wisconsin cells, which scikit-learn ships."""
    X, benign = load_breast_cancer(return_X_y=True)
    odds, top = log_odds(br.fit(X, 1 - benign, model=model), X), np.quantile(X, 0.8, axis=0) <= X
    marking = [j for j in range(30) if roc_auc_score(1 - benign, X[:, j]) > 0.85]
    agreeing = [np.mean(odds[top[:, j], j] > 0) for j in marking]
    assert np.mean(agreeing) >= 0.97
    assert min(agreeing) >= (0.75 if model == "tan" else 0.85)


def test_independent_columns_get_their_own_likelihood_ratios():
    means, deviations = np.array([[0, 0, 0], [1, 2, 0.0]]), np.array([[1, 1, 1], [1, 3, 2.0]])
    values = np.random.default_rng(0).normal(size=(20, 3))
    values[0, 1] = np.nan
    logs = np.nan_to_num(stats.norm.logpdf(values[:, :, None], means.T, deviations.T))
    splitter = NormalEvidence(means, np.array([np.diag(own**2) for own in deviations]))
    found = splitter.split(values, logs.sum(axis=1))
    np.testing.assert_allclose(np.diff(found), np.diff(logs), atol=1e-9)


@pytest.mark.parametrize("model", ["auto", "lda", "qda"])
def test_copies_share_their_evidence_and_noise_gets_little(model):
    rng = np.random.default_rng(1)
    y = rng.integers(2, size=1900)
    X = rng.normal(size=(len(y), 3)) + np.outer(y, [1.5, 1.5, 0])
    copies = X[:, [0, 0, 0]] + rng.normal(0, 0.02, (len(y), 3))
    table = np.column_stack([copies, X[:, 1:]])
    odds = log_odds(br.fit(table, y, model=model), table)
    slopes = [np.polyfit(table[:, j], odds[:, j], 1)[0] for j in range(5)]
    # The true log likelihood ratio of each informative column has the slope 1.5.
    assert sum(slopes[:3]) == pytest.approx(1.5, abs=0.3)
    assert max(slopes[:3]) < 2 * min(slopes[:3])
    assert slopes[3] == pytest.approx(1.5, abs=0.3)
    assert np.abs(odds[:, 4]).mean() < 0.15


@pytest.mark.parametrize("model", ["auto", "qda"])
def test_columns_that_tell_only_together_share_the_credit(model):
    rng = np.random.default_rng(2)
    X, y = rng.normal(size=(1500, 4)), rng.integers(2, size=1500)
    X[:, 1] = 0.95 * (2 * y - 1) * X[:, 0] + 0.31 * X[:, 1]
    importance = br.fit(X, y, model=model).explain(X).importance()
    assert min(importance["0"], importance["1"]) > 0.4
