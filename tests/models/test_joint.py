"""The models in which columns depend on each other, against direct formulas."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, softmax
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

import bayesrule as br


def test_lda_and_qda_on_one_number():
    lda = br.LDAClassifier().fit([[0], [2], [2], [8]], list("AABB"))
    found = lda.decide([[4]], prior={"A": 0.9, "B": 0.1}).posterior[0, 0]
    assert found == pytest.approx(expit(np.log(9) - 0.8))
    qda = br.QDAClassifier().fit([[0], [2e-3], [4e-3], [6e-3]], list("AABB"))
    assert qda.predict_proba([[2.5e-3]])[0, 0] == pytest.approx(expit(2))


@pytest.mark.parametrize("estimator", [br.LDAClassifier(), br.QDAClassifier()])
def test_ample_rows_give_the_plain_normal_densities_with_gaps_integrated_out(estimator):
    rng = np.random.default_rng(0)
    y = np.arange(600) % 3
    X = rng.normal(size=(600, 4)) @ rng.normal(size=(4, 4)) * (1 + y[:, None] / 3) + y[:, None]
    covariances = np.array([np.cov(X[y == c].T, bias=True) for c in range(3)])
    if isinstance(estimator, br.LDAClassifier):
        covariances[:] = covariances.mean(axis=0)
    estimator.fit(X, y)
    for present in ([0, 1, 2, 3], [0, 2, 3], [1]):
        query = np.full((20, 4), np.nan)
        query[:, present] = X[:20, present]
        logs = [
            stats.multivariate_normal(
                X[y == c][:, present].mean(axis=0), s[present][:, present]
            ).logpdf(query[:, present])
            for c, s in enumerate(covariances)
        ]
        np.testing.assert_allclose(
            estimator.predict_proba(query), softmax(np.transpose(logs), axis=1), atol=1e-9
        )


@pytest.mark.parametrize(
    "estimator", [br.LDAClassifier(), br.QDAClassifier(), br.NeighborsClassifier(5)]
)
def test_more_columns_than_rows_with_gaps_and_copies(estimator):
    rng = np.random.default_rng(1)
    y = np.arange(240) % 2
    X = np.tile(rng.normal(size=(240, 40)) + 0.8 * y[:, None], 2)
    X[rng.random(X.shape) < 0.1] = np.nan
    assert estimator.fit(X[:40], y[:40]).score(X[40:], y[40:]) > 0.85


def chain(rows):
    """The class sways a; b mostly copies a, and c mostly copies b or its opposite."""
    rng = np.random.default_rng(2)
    y = rng.integers(2, size=rows)
    a = (rng.random(rows) < 0.1 + 0.6 * y).astype(int)
    b = a ^ (rng.random(rows) < 0.3)
    return pd.DataFrame({"a": a, "b": b, "c": b ^ y ^ (rng.random(rows) < 0.1)}), y


def add_one(frame, child, value, **given):
    rows = frame[(frame[list(given)] == pd.Series(given)).all(axis=1)]
    return ((rows[child] == value).sum() + 1) / (len(rows) + 2)


def test_tan_is_the_product_along_the_chain_and_sums_out_gaps():
    X, y = chain(2000)
    table, model = X.assign(y=y), br.TANClassifier(kinds="categorical").fit(X, y)
    joint = np.zeros((2, 2, 2, 2))
    for a, b, c, k in product((0, 1), repeat=4):
        links = add_one(table, "b", b, a=a, y=k) * add_one(table, "c", c, b=b, y=k)
        joint[a, b, c, k] = np.mean(y == k) * add_one(table, "a", a, y=k) * links
    for query, mass in [
        ([1, 0, 1], joint[1, 0, 1]),
        ([1, np.nan, 1], joint[1, :, 1].sum(axis=0)),
        ([np.nan, np.nan, 0], joint[:, :, 0].sum(axis=(0, 1))),
    ]:
        np.testing.assert_allclose(model.predict_proba([query])[0], mass / mass.sum())


def test_aode_averages_over_the_parents_that_are_present():
    X, y = chain(500)
    table, model = X.assign(y=y), br.AODEClassifier(kinds="categorical").fit(X, y)
    for case in ({"a": 1, "b": 0, "c": 1}, {"b": 1, "c": 1}):
        mass = np.zeros(2)
        for k, (parent, state) in product((0, 1), case.items()):
            others = [
                add_one(table, n, v, y=k, **{parent: state}) for n, v in case.items() if n != parent
            ]
            mass[k] += np.mean(y == k) * add_one(table, parent, state, y=k) * np.prod(others)
        found = model.predict_proba([[case.get(name, np.nan) for name in "abc"]])[0]
        np.testing.assert_allclose(found, mass / mass.sum())


@pytest.mark.parametrize("model", ["naive", "tan"])
def test_an_exported_network_has_the_same_posteriors(model, tmp_path):
    X, y = chain(300)
    X = X.map(["no", "yes"].__getitem__)
    fitted = br.fit(X.assign(y=y), model=model)
    fitted.to_network().write(tmp_path / "net.bif")
    cases = X.mask(np.random.default_rng(0).random(X.shape) < 0.3)
    np.testing.assert_allclose(
        br.Network.read(tmp_path / "net.bif").query("y", cases), fitted.predict_proba(cases)
    )


def test_only_a_discrete_model_is_a_network():
    with pytest.raises(br.InputError, match="categorical or binned"):
        br.fit(np.array([[0.5], [1], [2], [4]]), list("AABB"), model="naive").to_network()


@pytest.mark.parametrize("neighbourhood", [{"radius": 1}, {"k": 4}])
def test_sixty_red_and_green_points(examples, neighbourhood):
    model = br.fit(examples / "points.csv", model="neighbors", **neighbourhood)
    assert model.counts == {"green": 40, "red": 20}
    explanation = model.explain({"x": 0, "y": 0})
    np.testing.assert_allclose(explanation.steps()[0].likelihood, [1 / 40, 3 / 20])
    np.testing.assert_allclose(explanation.posterior, [[1 / 4, 3 / 4]])


@pytest.mark.parametrize("columns", [2, 25])
def test_the_tree_and_the_exhaustive_search_find_scikit_learns_neighbours(columns):
    rng = np.random.default_rng(3)
    X, y = rng.normal(size=(2500, columns)) * np.arange(1, columns + 1), rng.integers(2, size=2500)
    scaled = StandardScaler().fit(X[:2300]).transform(X)
    theirs = KNeighborsClassifier(25).fit(scaled[:2300], y[:2300]).predict_proba(scaled[2300:])
    ours = br.NeighborsClassifier(25).fit(X[:2300], y[:2300]).predict_proba(X[2300:])
    np.testing.assert_allclose(ours, theirs)
