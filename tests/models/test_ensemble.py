"""The default model on problems whose best answer is known."""

import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from scipy.special import softmax
from sklearn.metrics import log_loss

import bayesrule as br

BAYES_ERROR = stats.norm.cdf(-1.25)


def cells(rows, seed, share=0.5):
    """Six correlated columns. The class means are 2.5 standard deviations apart."""
    rng = np.random.default_rng(seed)
    y = (rng.random(rows) < share).astype(int)
    white = rng.normal(size=(rows, 6)) + 2.5 / np.sqrt(6) * y[:, None]
    return pd.DataFrame(white @ (np.eye(6) + 0.5), columns=list("abcdef")), y


TRAIN, TEST = cells(2000, 0), cells(10_000, 1)


def scores(train=TRAIN[0], test=TEST[0], labels=TRAIN[1], **fit):
    with warnings.catch_warnings(action="ignore", category=br.BayesruleWarning):
        chances = br.BayesClassifier().fit(train, labels, **fit).predict_proba(test)
    return np.mean(chances.argmax(axis=1) != TEST[1]), log_loss(TEST[1], chances)


def test_it_nears_the_bayes_error():
    assert scores()[0] < BAYES_ERROR + 0.012


def test_columns_entered_five_times_count_once():
    five = scores(np.tile(TRAIN[0], 5), np.tile(TEST[0], 5))
    assert five[1] == pytest.approx(scores()[1], rel=0.03)


def test_rows_entered_three_times_do_not_make_it_sure():
    assert scores(pd.concat([TRAIN[0]] * 3), labels=np.tile(TRAIN[1], 3))[1] == pytest.approx(
        scores()[1], rel=0.01
    )


def test_a_timestamp_or_an_id_changes_little():
    def stamped(frame, start):
        stamps = 1.7e9 + start + np.random.default_rng(start + 99).random(len(frame)) * 1e6
        return frame.assign(time=stamps, code=[f"c{start + k}" for k in range(len(frame))])

    assert scores(stamped(TRAIN[0], 0), stamped(TEST[0], 10**7))[0] < BAYES_ERROR + 0.012


@pytest.mark.parametrize("outlier", [1e9, 1e200, np.inf])
def test_one_huge_training_value_changes_little(outlier):
    train = TRAIN[0].copy()
    train.iloc[5, 0] = outlier
    assert scores(train)[0] < BAYES_ERROR + 0.012


@pytest.mark.parametrize("value", [1e200, -999, -np.inf])
def test_a_far_query_is_finite_and_noted(value):
    decisions = br.BayesClassifier().fit(*TRAIN).decide(TEST[0][:2].assign(a=[value, 0]))
    np.testing.assert_allclose(decisions.posterior.sum(axis=1), 1)
    assert decisions.note.tolist() == ["far from the training data", ""]


@pytest.mark.parametrize("shuffled", [False, True])
def test_a_row_counter_in_a_file_sorted_by_class_is_left_out(shuffled):
    table = TRAIN[0].assign(y=TRAIN[1]).sort_values("y").assign(n=range(2000))
    with pytest.warns(br.BayesruleWarning, match="row counter: 'n'"):
        evaluation = br.evaluate(table.sample(frac=1, random_state=0) if shuffled else table, "y")
    assert evaluation.columns["n"] == "ignore"
    assert evaluation.error > BAYES_ERROR - 0.02


def test_ten_thousand_columns_of_noise_give_about_the_prior():
    rng = np.random.default_rng(2)
    X, y = rng.normal(size=(500, 10_000)), rng.random(500) < 0.3
    chances = br.BayesClassifier().fit(X[:300], y[:300]).predict_proba(X[300:])[:, 1]
    assert np.abs(chances - y[:300].mean()).mean() < 0.07


@pytest.mark.parametrize("plenty", [10**9, 1000])
def test_columns_that_matter_only_together_are_found(plenty, monkeypatch):
    monkeypatch.setattr("bayesrule.base.sizes.OUT_OF_BAG_ROWS", plenty)
    rng = np.random.default_rng(3)
    X = rng.integers(2, size=(3000, 8))
    y = X[:, 0] ^ X[:, 1] ^ X[:, 2]
    why = br.BayesClassifier().fit(X[:2000], y[:2000]).explain(X[2000:])
    assert np.mean(why.decisions.decision == y[2000:]) > 0.99
    total = np.log(why.prior) + why.baseline + why.evidence.sum(axis=1)
    np.testing.assert_allclose(softmax(total, axis=1), why.posterior, atol=1e-9)
    assert set(list(why.importance())[:3]) == {"0", "1", "2"}


def test_a_contingency_table_gives_its_frequencies():
    table = pd.DataFrame({"a": list("xxyy"), "y": list("pqpq"), "n": [900, 100, 300, 700]})
    chances = br.fit(table, "y", weight="n").predict_proba({"a": ["x", "y"]})[:, 0]
    np.testing.assert_allclose(chances, [0.9, 0.3], atol=0.02)


def test_trained_balanced_and_used_at_two_percent_its_claim_holds():
    X, y = cells(200_000, 4, share=0.02)
    decisions = br.fit(*cells(4000, 5)).decide(X, prior={1: 0.02}, costs={1: 20})
    real = decisions.rule.loss[y, decisions.choice].mean()
    assert decisions.risk.mean() == pytest.approx(real, rel=0.15)
    threshold = np.log(0.98 / 0.02 / 20) / 2.5
    least = 0.4 * stats.norm.cdf(threshold - 1.25) + 0.98 * stats.norm.sf(threshold + 1.25)
    assert real < 1.1 * least


def test_many_classes_and_levels_fit_in_little_memory():
    rng = np.random.default_rng(6)
    y = np.append(np.arange(4000) % 400, 400)
    table = pd.DataFrame(
        {"x": y + rng.normal(0, 0.1, len(y)), "level": rng.integers(10**5, size=len(y)) + 10**9}
    )
    br.BayesClassifier().fit(*cells(50, 0))  # Compiles outside the measurement.
    tracemalloc.start()
    estimator = br.BayesClassifier(kinds={"level": "categorical"}).fit(table, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 600e6
    assert estimator.score(table.assign(x=y), y) > 0.9


def reviews(rows, seed, good, bad, plain, joint):
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=rows)
    texts = [
        joint.join([*rng.choice(plain, 3), rng.choice([bad, good][c]), *rng.choice(plain, 3)])
        for c in y
    ]
    return pd.DataFrame({"review": texts, "stars": rng.normal(size=rows)}), y


@pytest.mark.parametrize("model", ["auto", "naive"])
@pytest.mark.parametrize(
    "language",
    [
        (
            ["great", "tasty"],
            ["awful", "cold"],
            ["the", "food", "was", "here", "today", "we", "ate", "soup", "rice"],
            " ",
        ),
        (["好吃", "很快"], ["难吃", "太慢"], list("今天的米饭面条送到了我们"), ""),
    ],
)
def test_text_is_recognised_beside_other_columns(model, language):
    fitted = br.fit(*reviews(300, 0, *language), model=model)
    X, y = reviews(200, 1, *language)
    assert fitted.columns["review"] == "text"
    assert (fitted.predict(X) == y).mean() > 0.97
    value = fitted.explain(X[:1]).story().reasons[1].value
    assert any(word[0] in value for word in language[1 - y[0]])


def test_a_wide_sparse_matrix_is_read_as_words():
    rng = np.random.default_rng(7)
    y = rng.integers(2, size=600)
    columns = np.c_[rng.integers(50_000, size=(600, 10)), rng.integers(10, size=600) + 10 * y]
    X = sparse.csr_array(
        (np.ones(columns.size), columns.ravel(), np.arange(601) * 11), (600, 50_000)
    )
    assert br.BayesClassifier().fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.97


def test_the_model_file_for_adult_is_small(public_data, tmp_path):
    br.fit(public_data / "tables/adult.csv").save(tmp_path / "model.json")
    assert (tmp_path / "model.json").stat().st_size < 2e6


def test_levels_that_the_sample_lacks_are_still_counted(monkeypatch):
    monkeypatch.setattr("bayesrule.base.sizes.SAMPLE_ROWS", 3000)
    level = np.random.default_rng(8).integers(10_000, size=70_000)
    table, y = pd.DataFrame({"account": level.astype(str)}), level % 2
    estimator = br.BayesClassifier().fit(table[:60_000], y[:60_000])
    assert estimator.model_.columns == {"account": "categorical"}
    assert estimator.score(table[60_000:], y[60_000:]) > 0.9
