"""What scikit-learn's users take for granted about classes, positions, types and parameters."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.naive_bayes import GaussianNB

import bayesrule as br

X, Y = load_iris(return_X_y=True)
INCREMENTAL = [
    br.NaiveBayes,
    br.TANClassifier,
    br.AODEClassifier,
    br.LDAClassifier,
    br.QDAClassifier,
    br.NeighborsClassifier,
]
EVERY = [*INCREMENTAL, br.BayesClassifier]


@pytest.mark.parametrize("labels", [np.arange(3), np.array(["a", "bb", "ccc"])])
def test_a_declared_class_has_probability_0_until_it_arrives(labels):
    ours = br.NaiveBayes().partial_fit(X[50:], labels[Y[50:]], classes=labels)
    theirs = GaussianNB(var_smoothing=0).fit(X[50:], labels[Y[50:]])
    expected = np.column_stack([np.zeros(100), theirs.predict_proba(X[50:])])
    np.testing.assert_allclose(ours.predict_proba(X[50:]), expected, atol=1e-12)
    np.testing.assert_array_equal(ours.predict(X[50:]), theirs.predict(X[50:]), strict=True)


@pytest.mark.parametrize("rows", [slice(50, 100), slice(50, 51)])
@pytest.mark.parametrize("make", INCREMENTAL)
def test_the_only_class_that_has_arrived_is_certain(make, rows):
    estimator = make().partial_fit(X[rows], Y[rows], classes=[0, 1, 2])
    assert estimator.predict_proba(X).tolist() == [[0, 1, 0]] * 150
    assert estimator.predict(X).tolist() == [1] * 150


@pytest.mark.parametrize("weighted", [[0, 2], [1]])
@pytest.mark.parametrize("make", EVERY)
def test_a_class_of_weight_0_keeps_its_column(make, weighted):
    kept = np.isin(Y, weighted)
    estimator = make().fit(X, pd.Series(Y), sample_weight=kept.astype(float))
    assert estimator.classes_.tolist() == [0, 1, 2]
    np.testing.assert_allclose(estimator.predict_proba(X)[:, weighted].sum(axis=1), 1)
    assert estimator.predict(X[kept]).tolist() == Y[kept].tolist()


@pytest.mark.parametrize("names", [list("abcd"), [0, 1, 2, 3], [3, 2, 0, 1], None])
def test_a_number_in_kinds_is_a_position_from_0(names):
    table = X if names is None else pd.DataFrame(X, columns=names)
    estimator = br.NaiveBayes(kinds={np.int64(1): "ignore"}).fit(table, Y)
    expected = GaussianNB(var_smoothing=0).fit(X[:, [0, 2, 3]], Y).predict_proba(X[:, [0, 2, 3]])
    np.testing.assert_allclose(estimator.predict_proba(table), expected, atol=1e-12)
    for position in 4, "4", -1:
        with pytest.raises(br.InputError, match=f"position {position}, but X has 4 columns"):
            br.NaiveBayes(kinds={position: "ignore"}).fit(table, Y)


def test_a_number_in_p_is_a_position_from_0():
    frame = pd.DataFrame({"color": ["r", "g"]})
    estimator = br.NaiveBayes(m=1, p={0: {"r": 0.25, "g": 0.75}}).fit(frame, [0, 1])
    # (1 + 1/4) / 2 against (0 + 1/4) / 2.
    np.testing.assert_allclose(estimator.predict_proba(frame[:1]), [[5 / 6, 1 / 6]])


@pytest.mark.parametrize("make", EVERY)
def test_labels_that_differ_in_case_are_classes(make):
    labels = np.array(["a", "A", "a."])[Y]
    estimator = make().fit(X, labels)
    assert estimator.classes_.tolist() == ["A", "a", "a."]
    assert estimator.score(X, labels) > 0.9


@pytest.mark.filterwarnings("ignore::bayesrule.BayesruleWarning", "error::RuntimeWarning")
@pytest.mark.parametrize("kind", ["gaussian", "binned", "kernel", "poisson", "counts", "binary"])
@pytest.mark.parametrize("make", EVERY)
def test_float32_gives_no_warning(make, kind):
    narrow = (X * 1e30).astype(np.float32)
    narrow[3, 1] = np.nan
    for table in X.astype(np.float32), narrow, sparse.csr_array(narrow):
        np.testing.assert_allclose(make(kinds=kind).fit(table, Y).predict_proba(table).sum(1), 1)


@pytest.mark.parametrize("labels", [[2, 10], [False, True], [0.5, 2.0], ["2", "10"]])
def test_predictions_on_a_dask_frame_keep_the_labels_type(labels):
    dd = pytest.importorskip("dask.dataframe")
    frame, y = pd.DataFrame(X[:100], columns=list("abcd")), np.take(labels, Y[:100])
    model, parts = br.fit(frame, y, model="naive"), dd.from_pandas(frame, npartitions=3)
    predicted = model.predict(parts).compute(scheduler="sync")
    assert list(map(repr, predicted.tolist())) == list(map(repr, y.tolist()))
    assert model.predict(parts, review=0.4).compute(scheduler="sync").tolist() == y.tolist()


def test_a_search_reaches_the_parameters_of_a_hypothesis():
    smoothing = [1e-9, 100]
    optimal = br.BayesOptimalClassifier([GaussianNB()], cv=2)
    search = GridSearchCV(optimal, {"gaussiannb__var_smoothing": smoothing}).fit(X, Y)
    expected = [cross_val_score(GaussianNB(var_smoothing=s), X, Y).mean() for s in smoothing]
    np.testing.assert_allclose(search.cv_results_["mean_test_score"], expected)


def test_a_hypothesis_is_set_or_replaced_by_its_name():
    given = br.BayesOptimalClassifier([br.NaiveBayes(), br.NaiveBayes(), ("own", GaussianNB())])
    changes = {"naivebayes-2__m": 3, "own": DummyClassifier(), "own__strategy": "uniform", "cv": 2}
    first, second, third = clone(given).set_params(**changes).fit(X, Y).estimators_
    assert (first.m, second.m, third.strategy) == (None, 3, "uniform")
    with pytest.raises(ValueError, match="Invalid parameter 'other'"):
        given.set_params(other__m=1)
