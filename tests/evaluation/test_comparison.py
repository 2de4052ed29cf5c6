"""Comparing models on the same folds."""

import json

import numpy as np
import pytest

import bayesrule as br

pytestmark = pytest.mark.filterwarnings("ignore::bayesrule.BayesruleWarning")


@pytest.fixture
def spreads():
    """The classes differ only in spread, which LDA cannot see."""
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 600)
    return {"x": rng.normal(0, 1 + 3 * y), "z": rng.normal(0, 1 + 3 * y), "y": y}


@pytest.mark.parametrize("options", [{}, {"time": np.arange(600)}, {"costs": {1: 2}}])
def test_each_model_gets_what_it_would_get_alone(spreads, both_ways, options):
    found = br.compare(spreads, "y", models=["lda", "auto", "qda"], **options)
    for name, own in found.evaluations.items():
        alone = br.evaluate(spreads, "y", model=name, **options)
        assert (own.columns, own.chosen.real_cost) == (alone.columns, alone.chosen.real_cost)
    assert found.differ
    assert found.ranking[-1] == "lda"
    assert f"The {found.best} model is better than lda" in found.verdict
    assert "no clear difference" in found.verdict
    first = found.differences[0]
    assert first.auc.value == pytest.approx(found[first.first].auc - found[first.second].auc)


def test_pairing_narrows_the_interval(cases):
    found = br.compare(cases(2000), models="naive,qda")
    assert np.ptp(found.differences[0].auc[1:]) < np.ptp(found["qda"].measures.auc[1:]) / 3


@pytest.mark.parametrize("gap", [0, 0.8])
def test_equal_models_are_rarely_called_different(gap):
    """Each model has two columns of its own, which are equally good."""
    rng, differing = np.random.default_rng(0), 0
    for _ in range(60):
        y = rng.integers(0, 2, 100)
        tables = rng.normal(gap * y[:, None], size=(2, 100, 2))
        first, second = (br.evaluate(own, y, model="lda", group=False) for own in tables)
        differing += br.Comparison({"first": first, "second": second}).differ
    assert differing <= 4


def test_options_go_to_the_models_that_take_them(spreads):
    found = br.compare(spreads, models=["naive", "neighbors"], k=1)
    assert found["neighbors"].error == br.evaluate(spreads, model="neighbors", k=1).error
    for options, words in [
        ({"models": ["naive", "lda"], "k": 1}, "takes no `k=`"),
        ({"models": ["naive", "Naive"]}, "two or more different"),
        ({"models": ["naive", "ldaa"]}, "The nearest is 'lda'"),
    ]:
        with pytest.raises(br.InputError, match=words):
            br.compare(spreads, **options)


def test_the_command(run, examples):
    arguments = "evaluate", examples / "study.csv", "--model", "naive,lda"
    record = json.loads(run(*arguments, "--json").out)
    assert list(record["models"]) == ["naive", "lda"]
    shown = run(*arguments, "--report", "r.html")
    assert shown.code == 0
    assert shown.out.startswith(record["verdict"][:60])
