import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.datasets import load_iris
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import bayesrule as br

X, Y = load_iris(return_X_y=True)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [
        br.BayesClassifier(),
        br.NaiveBayes(),
        br.TANClassifier(),
        br.AODEClassifier(),
        br.LDAClassifier(),
        br.QDAClassifier(),
        br.NeighborsClassifier(),
        br.BayesOptimalClassifier([LogisticRegression(), GaussianNB()]),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_scikit_learns_checks(estimator):
    results = check_estimator(estimator, on_fail=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


def test_in_a_pipeline_and_a_parallel_search():
    grid = {"naivebayes__kinds": ["gaussian", "kernel"]}
    search = GridSearchCV(make_pipeline(StandardScaler(), br.NaiveBayes()), grid, n_jobs=2)
    assert search.fit(X, Y).best_score_ > 0.94


def test_partial_fit_needs_no_list_of_classes():
    estimator = br.NaiveBayes()
    for start in range(0, 150, 7):
        estimator.partial_fit(X[start : start + 7], Y[start : start + 7])
    expected = GaussianNB(var_smoothing=0).fit(X, Y).predict_proba(X)
    np.testing.assert_allclose(estimator.predict_proba(X), expected, atol=1e-12)
    declared = br.NaiveBayes().partial_fit(X[50:], Y[50:], classes=[0, 1, 2])
    assert declared.predict_proba(X[:1])[0, 0] == 0


def test_a_tie_goes_to_the_first_class_and_labels_keep_their_type():
    for labels in (["b", "a"], [7, -3], [True, False], [2.0, 1.0]):
        predicted = br.NaiveBayes().fit([[0], [1]], labels).predict([[0.5]])
        assert (predicted.tolist(), predicted.dtype) == ([labels[1]], np.array(labels).dtype)


def test_frames_are_matched_by_name():
    frame = pd.DataFrame(X, columns=["sepal length", "b", "c", "d"])
    estimator = br.BayesClassifier().fit(frame, Y)
    other = frame[["d", "c", "b", "sepal length"]].assign(extra="x").rename(columns=str.upper)
    np.testing.assert_array_equal(estimator.predict_proba(other), estimator.predict_proba(X))
    with pytest.raises(ValueError, match=r"'sepal length'.* nearest is 'sepal lenght'"):
        estimator.predict(frame.rename(columns={"sepal length": "sepal lenght"}))


def test_pandas_frames_need_no_pyarrow():
    code = (
        "import sys; sys.modules['pyarrow'] = None\n"
        "import pandas as pd, bayesrule as br\n"
        "frame = pd.DataFrame({'c': ['r', 'r', 'g', 'g', 'b']})\n"
        "model = br.NaiveBayes().fit(frame, pd.Series(list('AABBB')))\n"
        "print(round(model.predict_proba(frame)[0, 0] * 17, 9))"
    )
    # A: 2/5 x 3/5. B: 3/5 x 1/6.
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "12.0\n"


@pytest.mark.parametrize("store", [np.asarray, np.asfortranarray, pd.DataFrame])
@pytest.mark.parametrize("kind", ["gaussian", "categorical"])
def test_no_fit_or_prediction_copies_the_input(store, kind, monkeypatch):
    monkeypatch.setenv("BAYESRULE_THREADS", "2")
    rng = np.random.default_rng(0)
    table = store(rng.integers(5, size=(400_000, 50)).astype(float))
    y = rng.integers(2, size=400_000)
    br.NaiveBayes(kinds=kind).fit(table[:9], y[:9]).predict_proba(table[:9])
    tracemalloc.start()
    br.NaiveBayes(kinds=kind).fit(table, y).predict_proba(table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.4 * 400_000 * 50 * 8


def test_the_optimal_classifier_weighs_by_held_out_likelihood():
    folds = KFold(3, shuffle=True, random_state=0)
    hypotheses = [GaussianNB(), GaussianNB(var_smoothing=1e-3), DummyClassifier()]
    held = [cross_val_predict(h, X, Y, cv=folds, method="predict_proba") for h in hypotheses]
    posterior = softmax(
        [np.log(chances[range(150), Y]).sum() for chances in held] + np.log([1, 2, 3])
    )
    optimal = br.BayesOptimalClassifier(hypotheses, priors=[1, 2, 3], cv=folds).fit(X, Y)
    np.testing.assert_allclose(optimal.posterior_, posterior)
    expected = sum(
        p * h.fit(X, Y).predict_proba(X) for p, h in zip(posterior, hypotheses, strict=True)
    )
    np.testing.assert_allclose(optimal.predict_proba(X), expected)


def test_the_optimal_classifier_takes_one_without_probabilities():
    optimal = br.BayesOptimalClassifier([("ridge", RidgeClassifier())]).fit(X, Y)
    np.testing.assert_array_equal(optimal.predict(X), RidgeClassifier().fit(X, Y).predict(X))
    np.testing.assert_allclose(optimal.predict_proba(X).sum(axis=1), 1)
