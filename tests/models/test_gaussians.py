"""Fitted normal densities written out, and Parzen windows of a stated width."""

import json

import numpy as np
import pytest
from pytest import approx
from scipy.special import softmax
from scipy.stats import norm

import bayesrule as br

pytestmark = pytest.mark.filterwarnings("ignore::bayesrule.BayesruleWarning")


def rows(count=300, classes=2):
    rng = np.random.default_rng(0)
    y = np.arange(count) % classes
    x = rng.normal(size=(count, 2)) @ [[1, 0.6], [0, 1]] * (1 + y[:, None] / 3) + y[:, None]
    return x * [6, 0.01] + [170, 3], y


@pytest.mark.parametrize("name", ["naive", "lda", "qda"])
@pytest.mark.parametrize(("count", "classes"), [(300, 2), (10, 3)])
def test_the_problem_and_the_discriminants_give_the_posteriors(name, count, classes):
    x, y = rows(count, classes)
    x = np.column_stack([x, np.full(count, 7.0)])
    model, new = br.fit(x, y, model=name), x + np.array([1, 0.002, 2])
    expected, own = model.predict_proba(new), model.gaussians()
    assert model.to_problem().decide(new).posterior == approx(expected, abs=1e-10)
    g = np.einsum("ni,cij,nj->nc", new, own.quadratic, new) + new @ own.linear.T + own.constant
    assert softmax(g, axis=1) == approx(expected, abs=1e-8)


def test_the_estimates_are_those_of_maximum_likelihood():
    x, y = rows()
    each = np.array([np.cov(x[y == c].T, bias=True) for c in (0, 1)])
    qda, lda, naive = (br.fit(x, y, model=name).gaussians() for name in ("qda", "lda", "naive"))
    assert qda.means == approx(np.array([x[y == c].mean(axis=0) for c in (0, 1)]))
    assert qda.covariances == approx(each)
    assert lda.covariances[1] == approx(each.mean(axis=0))
    assert naive.covariances == approx(each * np.eye(2))


def test_the_functions_are_written_out():
    """Means 1 and 5 with the variance 1: g = mean x - mean^2 / 2 + ln 1/2."""
    model = br.fit({"x": [0.0, 2.0, 4.0, 6.0], "y": ["a", "a", "b", "b"]}, model="lda")
    assert repr(model.gaussians()).endswith("g(a) - g(b) = -4 x1 + 12")
    assert model.to_problem().error() == approx(norm.sf(2))


def test_other_models_are_refused_with_the_cause(examples):
    with pytest.raises(br.InputError, match="auto model has no normal densities"):
        br.fit(*rows()).to_problem()
    with pytest.raises(br.InputError, match=r"reads 'Color'.* as categorical"):
        br.fit(examples / "cars.csv", model="naive").gaussians()


def test_the_fitted_error_stands_beside_the_tested_one(both_ways):
    x, y = rows(600)
    evaluation = br.evaluate(x, y, model="qda")
    assert evaluation.fitted_error == approx(br.fit(x, y, model="qda").to_problem().error())
    assert evaluation.to_dict()["fitted_error"] == evaluation.fitted_error
    wide = np.random.default_rng(1).normal(size=(600, 60))
    assert br.evaluate(wide, y, model="naive").fitted_error is None


def test_densities_that_promise_too_much_are_called_so(run):
    """Naive Bayes counts four near copies of one column as four pieces of evidence."""
    rng, y = np.random.default_rng(2), np.arange(400) % 2
    x = (y + rng.normal(size=400))[:, None] + rng.normal(size=(400, 4)) / 20
    np.savetxt("t.csv", np.column_stack([x, y]), "%g", ",")
    assert "promise too much" in run("evaluate", "t.csv", "--model", "naive").out
    run("fit", "t.csv", "--model", "naive", "-o", "m.json")
    record = json.loads(run("error", "m.json", "--json").out)
    assert record["gaussians"]["means"]["1"] == approx(x[y == 1].mean(axis=0), abs=1e-5)
    assert record["error"] == approx(norm.sf(1), abs=0.05)


@pytest.mark.parametrize("width", [0.3, 2.0, 40.0])
def test_a_bandwidth_gives_the_parzen_estimate_and_is_saved(width, tmp_path):
    x, y = rows(60)
    x, new = x[:, :1], np.linspace(160, 185, 30)[:, None]
    windows = np.column_stack([norm.pdf(new, x[y == c, 0], width).mean(axis=1) for c in (0, 1)])
    expected = windows / windows.sum(axis=1, keepdims=True)
    br.fit(x, y, model="naive", kinds="kernel", bandwidth=width).save(tmp_path / "m.json")
    assert br.load(tmp_path / "m.json").predict_proba(new) == approx(expected, abs=5e-3)
    estimator = br.NaiveBayes(kinds="kernel", bandwidth={0: width}).fit(x, y)
    assert estimator.predict_proba(new) == approx(expected, abs=5e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "auto", "bandwidth": 1}, "takes no `bandwidth=`"),
        ({"model": "naive", "bandwidth": 1}, "no column has one"),
        ({"model": "naive", "kinds": "kernel", "bandwidth": 0}, "above 0"),
        ({"model": "naive", "kinds": "kernel", "bandwidth": {"z": 1}}, "'z'"),
    ],
)
def test_a_bad_bandwidth_is_refused(options, message):
    with pytest.raises(br.InputError, match=message):
        br.fit(*rows(), **options)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_discriminants_under_a_rule_give_its_decisions(classes):
    x, y = rows(300, classes)
    model, options = br.fit(x, y, model="qda"), {"prior": {0: 0.7}, "costs": {1: 5}}
    own = model.gaussians().under(model.rule(**options))
    g = np.einsum("ri,cij,rj->rc", x, own.quadratic, x) + x @ own.linear.T + own.constant
    assert g.argmax(axis=1).tolist() == model.predict(x, **options).tolist()
    assert "may decide otherwise" in repr(model.gaussians().under(model.rule(review=0.2)))


def test_shrunk_covariances_are_marked():
    assert br.fit(*rows(20), model="qda").gaussians().shrunk
    assert not br.fit(*rows(60), model="qda").gaussians().shrunk
