"""Boosted trees: they learn what the stack misses, only then, and every claim still holds."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.metrics import log_loss

import bayesrule as br
from bayesrule.models.ensemble.boosted_trees import BoostedTrees
from bayesrule.models.ensemble.gradient_tree import Penalties, grow_on_gradients


def waves(rows, seed, shift=0.0):
    """The class depends on how two close columns differ, in a way that a third one turns round."""
    rng = np.random.default_rng(seed)
    a, difference, noise = rng.normal(size=(3, rows))
    kind = rng.integers(3, size=rows)
    chance = expit(5 * np.sin(2.5 * difference + 2 * kind) + shift)
    columns = {"a": a, "b": a + difference / 20, "noise": noise, "kind": np.array([*"pqr"])[kind]}
    return pd.DataFrame(columns), (rng.random(rows) < chance).astype(int), chance


X, Y, CHANCE = waves(20_000, 1)
LEAST_LOSS = log_loss(Y, CHANCE)


def boosted(model):
    every = model.fitted.learner.committee.learners.values()
    return [learner for learner in every if isinstance(learner, BoostedTrees)]


@pytest.fixture(scope="module")
def model():
    return br.fit(*waves(4000, 0)[:2])


def test_it_nears_the_least_loss_and_its_claim_holds(model):
    decisions = model.decide(X)
    assert log_loss(Y, decisions.posterior) < LEAST_LOSS + 0.06
    assert decisions.risk.mean() == pytest.approx(np.mean(decisions.choice != Y), rel=0.2)


def test_held_out_scores_are_those_of_new_rows(model):
    held = model.fitted.held_out
    assert np.bincount(held.truth).min() > 900
    found = log_loss(held.truth, softmax(held.log_likelihood, axis=1))
    assert found == pytest.approx(log_loss(Y, model.predict_proba(X)), abs=0.03)


def test_a_rare_class_keeps_all_its_scores_for_a_promise():
    table, y, _ = waves(6000, 2, shift=-6)
    model = br.fit(table, y)
    assert boosted(model)
    assert model.fitted.held_out.truth.sum() == y.sum() < 500
    new, truth, _ = waves(40_000, 3, shift=-6)
    promise = {"recall": {1: 0.95}, "confidence": 0.999}
    assert 0.95 <= model.predict(new[truth == 1], **promise).mean() < 1


def test_no_trees_are_kept_where_the_stack_misses_nothing():
    rng = np.random.default_rng(4)
    y = rng.integers(3, size=5000)
    assert not boosted(br.fit(rng.normal(size=(5000, 6)) + y[:, None] / 2, y))


def test_the_rows_of_one_subject_show_no_false_gain():
    """Each subject's class is a coin toss, and its rows are nearly equal."""
    rng = np.random.default_rng(5)
    subject = np.arange(4000) // 8
    table = rng.normal(size=(500, 4))[subject] + rng.normal(0, 0.01, (4000, 4))
    model = br.fit(table, rng.integers(2, size=500)[subject], group=subject)
    assert model.decide(rng.normal(size=(2000, 4))).risk.mean() > 0.45


def test_gaps_are_summed_out(model):
    """Without `a`, the other columns say nothing."""
    chances = model.predict_proba(X[:1500].assign(a=np.nan))
    assert log_loss(Y[:1500], chances) < np.log(2) + 0.04


def test_the_evidence_adds_up_and_goes_to_the_columns_that_matter(model):
    why = model.explain(X[:500])
    total = np.log(why.prior) + why.evidence.sum(axis=1)
    np.testing.assert_allclose(softmax(total, axis=1), why.posterior, atol=1e-9)
    assert why.importance()["noise"] < 0.08


def test_a_saved_model_and_any_threads_give_the_same(model, tmp_path, monkeypatch):
    model.save(tmp_path / "first.json")
    expected = model.predict_proba(X[:300])
    np.testing.assert_array_equal(br.load(tmp_path / "first.json").predict_proba(X[:300]), expected)
    np.testing.assert_allclose(model.predict_proba(X[7:8]), expected[7:8], atol=1e-12)
    monkeypatch.setenv("BAYESRULE_THREADS", "1")
    br.fit(*waves(4000, 0)[:2]).save(tmp_path / "second.json")
    assert (tmp_path / "second.json").read_bytes() == (tmp_path / "first.json").read_bytes()


@pytest.mark.parametrize(("rows", "sets"), [(200, 1), (6000, 2)])
def test_an_update_keeps_the_trees_and_a_large_one_adds_more(model, rows, sets):
    updated = model.update(*waves(rows, 6)[:2])
    assert 1 <= len(boosted(updated)) <= sets
    before, after = (log_loss(Y, own.predict_proba(X)) for own in (model, updated))
    assert after < before + 0.003


def test_a_class_that_comes_later_leaves_the_trees_to_the_others(model):
    later = waves(300, 7)[0].assign(noise=lambda table: table.noise + 10)
    updated = model.update(later, np.full(300, -1))
    assert np.mean(updated.predict(X) == model.predict(X)) > 0.95


def test_a_table_past_every_size_is_boosted_on_a_sample(monkeypatch, tmp_path):
    small = {
        "SAMPLE_ROWS": 1500,
        "HELD_ROWS": 800,
        "MOST_BOOSTED_ROWS": 5000,
        "BATCH_BYTES": 50_000,
    }
    for name, size in small.items():
        monkeypatch.setattr(f"bayesrule.base.sizes.{name}", size)
    table, y, _ = waves(12_000, 8, shift=-2)
    table.assign(y=y).to_csv(tmp_path / "table.csv", index=False)
    new, truth, chance = waves(20_000, 9, shift=-2)
    chances = br.fit(tmp_path / "table.csv").predict_proba(new)[:, 1]
    assert log_loss(truth, chances) < log_loss(truth, chance) + 0.06
    assert chances.mean() == pytest.approx(truth.mean(), abs=0.015)


@pytest.mark.parametrize("seed", range(6))
def test_a_split_is_the_best_that_brute_force_finds(seed):
    """The first variable is a number with gaps, and the second has levels."""
    rng = np.random.default_rng(seed)
    codes = rng.integers(6, size=(200, 2), dtype=np.uint8)
    gradients = rng.integers(-100, 100, 200) + rng.integers(-60, 60, 6)[codes[:, seed % 2]]
    hessians = rng.integers(1, 50, 200)

    def score(right):
        return sum(gradients[s].sum() ** 2 / hessians[s].sum() for s in (right, ~right) if s.any())

    number, level = codes.T
    splits = [np.where(number, number > cut, gap) for cut in range(6) for gap in (False, True)]
    splits += [np.array(sides)[level] for sides in product([False, True], repeat=6)]
    packed, kinds = (gradients << 32) + hessians, np.array([True, False])
    nodes = grow_on_gradients(
        codes, np.array([6, 6]), kinds, packed, 2, Penalties(0.0, 1.0, 0.0, 0.0)
    )
    variable, _, mask = nodes[0]
    assert score(mask >> codes[:, variable] & 1 == 1) == pytest.approx(max(map(score, splits)))
