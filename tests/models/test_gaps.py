"""The default model on rows that lack cells, against marginals that are known exactly."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, softmax
from sklearn.datasets import load_breast_cancer, load_iris

import bayesrule as br

pytestmark = pytest.mark.filterwarnings("ignore::bayesrule.BayesruleWarning")

COVARIANCE, SHIFT = np.eye(4) * 0.4 + 0.6, np.array([2, 1.5, 1, 0.2])


def normal(rows, seed, share=0.3):
    rng = np.random.default_rng(seed)
    y = (rng.random(rows) < share).astype(int)
    values = rng.multivariate_normal(np.zeros(4), COVARIANCE, rows) + y[:, None] * SHIFT
    return pd.DataFrame(values, columns=list("abcd")), y


def exact(table, present, share=0.3):
    at = [table.columns.get_loc(name) for name in present]
    own = stats.multivariate_normal(cov=COVARIANCE[np.ix_(at, at)])
    values = table[list(present)].to_numpy()
    return expit(own.logpdf(values - SHIFT[at]) - own.logpdf(values) + np.log(share / (1 - share)))


def without(table, present):
    return table.assign(**dict.fromkeys(table.columns.difference(list(present)), np.nan))


@pytest.mark.parametrize("present", ["bcd", "ad", "c", "d"])
@pytest.mark.parametrize("training_gaps", [0, 3])
def test_missing_numbers_are_integrated_out(present, training_gaps):
    (table, y), test = normal(4000, 0), normal(500, 1)[0]
    table.iloc[:training_gaps, 0] = np.nan
    decisions = br.fit(table, y).decide(without(test, present))
    assert np.abs(decisions.posterior[:, 1] - exact(test, present)).mean() < 0.04
    assert set(decisions.note) == {"new gap"}


def test_a_rare_class_keeps_its_odds_in_a_row_that_says_little():
    test = normal(300, 1)[0]
    found = br.fit(*normal(30_000, 0, 0.01)).predict_proba(without(test, "d"))[:, 1]
    assert np.abs(np.log(found / exact(test, "d", 0.01))).mean() < 0.35


def test_missing_levels_are_summed_out():
    """The class is the majority of three fair coins, so two that differ leave it even."""
    coins = np.random.default_rng(0).integers(2, size=(3000, 3))
    model = br.fit(pd.DataFrame(np.array(["tail", "head"])[coins]), coins.sum(axis=1) > 1)
    cases = [{"0": a, "1": b, "2": None} for a, b in product(["tail", "head"], repeat=2)]
    np.testing.assert_allclose(model.predict_proba(cases)[:, 1], [0, 0.5, 0.5, 1], atol=0.12)


@pytest.mark.parametrize("training_gaps", [0, 0.1])
def test_a_blank_row_gets_the_prior(training_gaps):
    table, y = load_breast_cancer(return_X_y=True, as_frame=True)
    table = table.mask(np.random.default_rng(0).random(table.shape) < training_gaps)
    why = br.fit(table, y).explain(table[:1] * np.nan, costs={0: 20})
    np.testing.assert_allclose(why.posterior, [[212 / 569, 357 / 569]])
    np.testing.assert_allclose(why.evidence, 0, atol=1e-12)
    assert (why.decisions.decision[0], why.decisions.note[0]) == (0, "new gap")


def test_a_blank_text_gets_the_prior():
    texts = [f"{'win cash' if k % 5 == 0 else 'see you'} at {k} today" for k in range(200)]
    model = br.fit({"text": texts, "y": [k % 5 == 0 for k in range(200)]})
    np.testing.assert_allclose(model.predict_proba({"text": None}), [[0.8, 0.2]])


@pytest.mark.parametrize("path", (Path(__file__).parents[1] / "persist/saved/1").glob("auto*"))
def test_a_model_of_format_1_sums_gaps_out(path):
    model, blank = br.load(path), dict.fromkeys(br.load(path).columns)
    found = model.predict_proba([blank, blank | {"a": -1.0}, blank | {"a": 5.0}])[:, 0]
    assert found[0] == pytest.approx(0.5)
    assert found[1] < 0.2
    assert found[2] > 0.8


def test_iris_without_its_best_column():
    table, y = load_iris(return_X_y=True, as_frame=True)
    model = br.fit(table[::2], y[::2])
    assert np.mean(model.predict(table[1::2].assign(**{table.columns[2]: np.nan})) != y[1::2]) < 0.1
    # Of the 12 flowers with sepals 3.7 cm wide or more, 10 are setosa and none is versicolor.
    wide = model.explain(dict.fromkeys(table) | {table.columns[1]: 3.8})
    assert wide.posterior[0, 0] > 0.65
    assert not wide.evidence[0, [0, 2, 3]].any()


@pytest.mark.parametrize(("rows", "odds"), [(200, 20), (8, 2)])
def test_a_gap_is_evidence_as_far_as_training_showed_it(rows, odds):
    (table, y), test = normal(2000, 0), normal(200, 1)[0]
    table.loc[np.flatnonzero(y)[:rows], "d"] = np.nan
    found = br.fit(table, y).predict_proba(without(test, "abc"))[:, 1]
    expected = exact(test, "abc")
    assert np.median(found / (1 - found) / (expected / (1 - expected))) > odds


def test_a_row_with_gaps_does_not_depend_on_the_rows_around_it():
    table, y = normal(1500, 0)
    table["level"] = np.array(list("pqr"))[np.digitize(table.a + table.b, [0, 2])]
    model = br.fit(table[:600], y[:600]).update(table[600:], y[600:])
    test = table[:40].mask(np.random.default_rng(0).random((40, 5)) < 0.3)
    why = model.explain(test)
    alone = np.vstack([model.predict_proba(test[k : k + 1]) for k in range(40)])
    np.testing.assert_allclose(alone, why.posterior, atol=1e-9)
    total = np.log(why.prior) + why.evidence.sum(axis=1)
    np.testing.assert_allclose(softmax(total, axis=1), why.posterior, atol=1e-9)


@pytest.mark.parametrize(("rows", "columns"), [(20, 20), (20, 3), (100, 50)])
def test_few_rows_of_noise_claim_an_error_near_a_half(rows, columns):
    def claim(seed):
        values = np.random.default_rng(seed).normal(size=(rows + 100, columns))
        return br.fit(values[:rows], np.arange(rows) % 2).decide(values[rows:]).risk.mean()

    assert np.mean([claim(seed) for seed in range(20)]) > 0.45


def test_a_promised_recall_holds_for_rows_with_new_gaps():
    (table, y), ill = normal(3000, 0), normal(2000, 1, share=1)[0]
    table["a"] += 5 * y  # Complete rows are told apart with certainty.
    decided = br.fit(table, y).predict(without(ill, "bcd"), recall={1: 0.95})
    assert np.mean(decided == 1) >= 0.95


def test_a_rare_gap_that_training_showed_is_not_new():
    table, y = normal(4000, 0)
    table.loc[:39, "a"] = np.nan
    assert not any(br.fit(table, y).decide(table[:1000]).note)


def test_an_update_can_teach_that_gaps_tell_the_class():
    (table, y), test = normal(3000, 0), normal(200, 1, share=0)[0]
    table.loc[(y == 1) & (table.index >= 500), ["c", "d"]] = np.nan
    model = br.fit(table[:500], y[:500]).update(table[500:], y[500:])
    assert np.median(model.predict_proba(without(test, "ab"))[:, 1]) > 0.8
