"""Recall and minimax from held-out scores, and what an update keeps, by simulation."""

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import log_loss

import bayesrule as br


def draw(rows, seed):
    y = np.arange(rows) % 2
    return np.random.default_rng(seed).normal(size=(rows, 4)) * (1 + y[:, None] / 2) + 0.8 * y[
        :, None
    ], y


X, Y = draw(20_000, 10**6)


@pytest.mark.parametrize(("model", "updated"), [("naive", False), ("auto", False), ("auto", True)])
def test_a_recall_holds_at_its_confidence(model, updated):
    runs, recalls = 60, []
    for seed in range(runs):
        fitted = br.fit(*draw(400, seed), model=model)
        fitted = fitted.update(*draw(300, seed + runs)) if updated else fitted
        recalls.append(np.mean(fitted.predict(X[Y == 1], recall={1: 0.9}, confidence=0.9) == 1))
    assert np.sum(np.array(recalls) < 0.9) <= stats.binom.ppf(0.99, runs, 0.1)
    assert np.median(recalls) < 0.98


def test_too_few_rows_are_refused_with_what_can_be_promised():
    with pytest.raises(br.InputError, match=r"needs 149 rows of '1'.* 148.* promise 97.9%"):
        br.fit(*draw(296, 0), model="naive").decide(X, recall={1: 0.98})
    rule = br.fit(*draw(298, 0), model="naive").rule(recall={1: "98%"})
    assert "also flags" in rule.remarks[0]


def test_rows_whose_score_equals_the_threshold_are_caught():
    levels, y = np.array(list("aaab" * 100 + "abbb" * 100))[:, None], np.repeat([0, 1], 400)
    model = br.fit(levels, y, model="naive")
    assert (model.predict(levels[y == 1], recall={1: 0.9}) == 1).all()
    assert model.predict([["a"], ["b"]], recall={1: 0.6}).tolist() == [0, 1]


def test_minimax_evens_the_risks():
    decisions = br.fit(*draw(10_000, 0), model="qda").decide(X, minimax=True, costs={1: 4})
    losses = decisions.rule.loss[Y, decisions.choice]
    assert losses[Y == 0].mean() == pytest.approx(losses[Y == 1].mean(), rel=0.12)


def test_a_model_estimates_the_prior_of_unlabelled_rows():
    rows = np.vstack([X[Y == 0][:9000], X[Y == 1][:1000]])
    assert br.fit(*draw(4000, 0)).rule(rows, prior="estimate").prior[1] == pytest.approx(
        0.1, abs=0.02
    )


@pytest.mark.parametrize("first", [200, 1500, 2900])
def test_an_update_of_auto_ends_near_a_refit(first):
    rows, y = draw(3000, 0)
    updated = br.fit(rows[:first], y[:first]).update(rows[first:], y[first:])
    refit = log_loss(Y, br.fit(rows, y).predict_proba(X))
    assert log_loss(Y, updated.predict_proba(X)) < 1.05 * refit


def test_an_update_of_auto_takes_in_new_levels_and_classes():
    def month(seed, sites):
        rng = np.random.default_rng(seed)
        site = rng.choice(list(sites), 600)
        return {"x": rng.normal(size=600), "site": site.tolist(), "y": [sites[s] for s in site]}

    old = br.fit(month(0, {"north": "a", "south": "b"}))
    new = old.update(month(1, {"north": "a", "east": "b", "west": "c"}))
    assert new.predict({"x": [0] * 4, "site": ["north", "south", "east", "west"]}).tolist() == list(
        "abbc"
    )
    assert old.classes == ["a", "b"]


def test_auto_grows_from_one_class_only_when_it_sees_classes_together():
    rows, y = draw(2000, 0)
    shard = br.fit(rows[y == 0][:300], y[y == 0][:300])
    with pytest.raises(br.InputError, match="rows that hold several"):
        shard.update(rows[y == 1], y[y == 1])
    refit = br.fit(rows, y).predict(X)
    assert np.mean(shard.update(rows[600:], y[600:]).predict(X, prior={0: 0.5}) == refit) > 0.9


def test_autos_held_out_scores_are_no_better_than_those_of_fresh_rows():
    """Many correlated columns give any use of a row's own label many chances to show."""

    def correlated(y, seed):
        white = np.random.default_rng(seed).normal(size=(len(y), 10)) + 0.8 * y[:, None]
        return white @ (np.eye(10) + 0.5)

    y, fresh, missed = np.arange(1000) % 2, correlated(np.ones(5000), 10**6), []
    for seed in range(80):
        model = br.fit(correlated(y, seed), y)
        held, chances = model.fitted.held_out, model.decide(fresh, prior={0: 0.5}).posterior
        threshold = np.sort(held.log_likelihood[held.truth == 1] @ [-1, 1])[24]
        missed.append(np.mean(np.log(chances) @ [-1, 1] < threshold))
    # The 25th lowest of 500 scores lies above 25 / 501 of the class, give or take 0.01.
    assert np.mean(missed) < 25 / 501 + 0.005
