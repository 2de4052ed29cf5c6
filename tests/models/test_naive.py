"""Naive Bayes against values worked by hand, and against scikit-learn and SciPy."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from scipy.special import expit, softmax
from sklearn import naive_bayes

import bayesrule as br

AB = list("AABB")
G = [[0], [2], [4], [6]]
C, C_CLASSES = [["r"], ["r"], ["g"], ["g"], ["b"]], list("AAABB")
T = [[2, 0], [0, 2]]


def chance_of_a(rows, labels, query, weight=None, **settings):
    return br.NaiveBayes(**settings).fit(rows, labels, weight).predict_proba([query])[0, 0]


@pytest.mark.parametrize(
    ("rows", "labels", "query", "settings", "expected"),
    [
        (G, AB, [2.5], {}, expit(2)),
        (G, AB, [20], {}, expit(-68)),
        (np.multiply(G, 1e-8), AB, [2.5e-8], {}, expit(2)),
        (np.multiply(G, 1e10), AB, [2.5e10], {}, expit(2)),
        (np.add(G, 1e9), AB, [2.5 + 1e9], {}, expit(2)),
        (np.hstack([G, G]), AB, [2.5, np.nan], {}, expit(2)),
        ([[0, 0], [2, 1e6], [4, 0], [6, 1e6]], AB, [1, 5e5], {}, expit(8)),
        ([[0, "r"], [2, "r"], [4, "g"], [6, "g"]], AB, [2.5, "r"], {}, expit(2 + np.log(3))),
        ([*G, [1e7]], [*AB, "A"], [2.5], {"weight": [1, 1, 1, 1, 0]}, expit(2)),
        ([[7]] * 4, list("ABBB"), [7], {}, 1 / 4),
        ([[0.1]] * 4, list("ABBB"), [9], {}, 1 / 4),
        (C, C_CLASSES, ["r"], {}, 15 / 19),
        (C, C_CLASSES, ["g"], {}, 5 / 9),
        (C, C_CLASSES, ["b"], {}, 5 / 13),
        (C, C_CLASSES, ["never seen"], {}, 3 / 5),
        (C, C_CLASSES, [None], {}, 3 / 5),
        ([[0.1], [0.1], [0.5], [0.5], [0.9]], C_CLASSES, [0.1], {"kinds": "categorical"}, 15 / 19),
        ([[10**9], [10**9], [5], [5], [-3]], C_CLASSES, [-3], {"kinds": "categorical"}, 5 / 13),
        ([[7], [7], [2], [2], [4]], C_CLASSES, [3], {"kinds": "categorical"}, 3 / 5),
        # A: (2 + 2 x 0.8) / 5 = 0.72. B: (0 + 2 x 0.8) / 4 = 0.4.
        (C, C_CLASSES, ["r"], {"m": 2, "p": {"r": 0.8}}, 3 * 0.72 / (3 * 0.72 + 2 * 0.4)),
        (T, ["A", "B"], [1, 0], {"kinds": "counts"}, 3 / 4),
        (T, ["A", "B"], [1001, 1000], {"kinds": "counts"}, 3 / 4),
        (T, ["A", "B"], [0, 0], {"kinds": "counts"}, 1 / 2),
        (T, ["A", "B"], [1, np.nan], {"kinds": "binary"}, 2 / 3),
        (T, ["A", "B"], [1, 0], {"kinds": "binary", "m": 0}, 1),
    ],
)
def test_exact_values(rows, labels, query, settings, expected):
    assert chance_of_a(rows, labels, query, **settings) == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize("kind", ["gaussian", "kernel"])
def test_a_constant_class_can_win_and_lose(kind):
    rows = [[1], [1], [4], [6]]
    assert 0.5 < chance_of_a(rows, AB, [1], kinds=kind) < 1
    assert 0 < chance_of_a(rows, AB, [5], kinds=kind) < 0.5


def test_float32_sums_keep_their_accuracy():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=10**6)
    X = (rng.normal(size=(10**6, 2)) + 1000 + 2 * y[:, None]).astype(np.float32)
    assert br.NaiveBayes().fit(X, y).score(X, y) == pytest.approx(stats.norm.cdf(2**0.5), abs=0.002)


def test_with_m_zero_a_row_can_be_impossible():
    estimator = br.NaiveBayes(m=0, kinds="categorical").fit([[0, 0], [1, 1]], ["A", "B"])
    with pytest.warns(br.BayesruleWarning, match="No class"):
        decisions = estimator.decide([[0, 1]])
    assert (decisions.decision[0], decisions.note[0]) == (None, "impossible")
    with pytest.warns(br.BayesruleWarning, match="No class"):
        assert estimator.predict([[0, 1], [1, 1]]).tolist() == [None, "B"]


def test_a_prior_is_attached_by_label():
    decisions = br.NaiveBayes().fit(C, C_CLASSES).decide([["g"]], prior={"B": 0.9, "A": 0.1})
    assert decisions.posterior[0, 0] == pytest.approx(5 / 59)


@pytest.mark.parametrize(("m", "yes"), [(3, 5 / 14), (0, 1 / 4)])
def test_the_stolen_car(examples, m, yes):
    model = br.fit(examples / "cars.csv", target="Stolen", model="naive", m=m)
    car = {"Color": "Red", "Type": "SUV", "Origin": "Domestic"}
    np.testing.assert_allclose(model.predict_proba(car), [[1 - yes, yes]])


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array, pd.DataFrame])
@pytest.mark.parametrize(
    ("kind", "peer"),
    [
        ("gaussian", naive_bayes.GaussianNB(var_smoothing=0)),
        ("categorical", naive_bayes.CategoricalNB()),
        ("counts", naive_bayes.MultinomialNB()),
        ("binary", naive_bayes.BernoulliNB()),
    ],
)
def test_agreement_with_scikit_learn(kind, peer, store):
    rng = np.random.default_rng(1)
    y, weights = rng.integers(5, size=3000), rng.random(3000) + 0.1
    X = rng.binomial(3, rng.uniform(0.2, 0.8, (5, 37))[y])
    ours = br.NaiveBayes(kinds=kind).fit(store(X), y, weights)
    peer.fit(X, y, weights)
    np.testing.assert_allclose(ours.predict_proba(store(X)), peer.predict_proba(X), rtol=1e-9)
    np.testing.assert_allclose(
        ours.predict_log_proba(store(X)), peer.predict_log_proba(X), atol=1e-9
    )


def test_poisson_columns_follow_the_formula():
    X, y = np.array([[1, 4], [3, 6], [6, 1], [8, 1]]), AB
    expected = softmax(stats.poisson.logpmf([4, 2], [[2, 5], [7, 1]]).sum(axis=1))[0]
    assert chance_of_a(X, y, [4, 2], kinds="poisson") == pytest.approx(expected)


def test_kernel_columns_follow_a_direct_sum_of_bumps():
    rng = np.random.default_rng(2)
    samples = [np.r_[rng.normal(-3, 1, 200), rng.normal(3, 1, 201)], rng.exponential(2, 401)]
    query = np.linspace(-9, 30, 80)
    logs = []
    for values in samples:
        spread = min(values.std(), stats.iqr(values) / 1.34)
        bumps = stats.norm.logpdf(query[:, None], values, 0.9 * spread * len(values) ** -0.2)
        logs.append(np.logaddexp.reduce(bumps, axis=1))
    model = br.NaiveBayes(kinds="kernel").fit(
        np.concatenate(samples)[:, None], [0] * 401 + [1] * 401
    )
    found = model.predict_proba(query[:, None])
    np.testing.assert_allclose(found, softmax(np.transpose(logs), axis=1), atol=0.02)


def test_mdl_bins_find_the_one_true_cut():
    x = np.arange(40.0)
    model = br.NaiveBayes(kinds="binned").fit(x[:, None], x >= 10)
    below, above = 10 * 11 / 12 / (10 * 11 / 12 + 30 / 32), 10 / 12 / (10 / 12 + 30 * 31 / 32)
    found = model.predict_proba([[-5], [9.2], [9.8], [99]])[:, 0]
    np.testing.assert_allclose(found, [below, below, above, above])


def test_text_is_multinomial_over_its_words():
    from sklearn.feature_extraction.text import CountVectorizer

    texts = [
        "Cheap pills, buy now",
        "buy cheap CHEAP watches",
        "see you at lunch",
        "lunch is at noon",
    ]
    words = CountVectorizer().fit(texts)
    peer = naive_bayes.MultinomialNB().fit(words.transform(texts), AB)
    query = ["cheap lunch, cheap unheard", ""]
    ours = br.NaiveBayes().fit(pd.DataFrame({"message": texts}), AB)
    assert ours.model_.columns == {"message": "text"}
    found = ours.predict_proba(pd.DataFrame({"message": query}))
    np.testing.assert_allclose(found, peer.predict_proba(words.transform(query)))


def test_chinese_characters_and_their_pairs_are_evidence():
    model = br.NaiveBayes(kinds="text").fit(["上海", "海上"], ["A", "B"])
    # The vocabulary is 上, 海, 上海 and 海上. Only the pair differs: 2/7 against 1/7.
    assert model.predict_proba(["去上海"])[0, 0] == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("settings", "rows", "weight", "cause"),
    [
        ({}, G, [1, -1, 1, 1], "row 2 has the weight -1"),
        ({"kinds": "gausian"}, G, None, "nearest is 'gaussian'"),
        ({"kinds": {5: "binned"}}, G, None, "1 column"),
        ({"m": -1}, G, None, "`m=` must be"),
        ({"kinds": "counts"}, [[1], [2], [-3], [4]], None, "row 3, column '0' has -3"),
        ({"p": {"purple": 0.5}}, [["r"], ["r"], ["g"], ["g"]], None, "'purple'"),
    ],
)
def test_refusals(settings, rows, weight, cause):
    with pytest.raises(br.InputError, match=cause):
        br.NaiveBayes(**settings).fit(rows, AB, weight)


def test_accuracy_on_optdigits(public_data):
    assert br.evaluate(public_data / "tables/optdigits.csv", model="naive").error <= 0.12
