"""The measures against scikit-learn, statsmodels and the textbook formulas."""

import json

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import logit
from scipy.stats import norm
from sklearn import metrics
from statsmodels.stats.proportion import proportion_confint

import bayesrule as br
from bayesrule.decision.policy import Policy
from bayesrule.evaluation import tally
from bayesrule.evaluation.measures import mean_auc, measure

pytestmark = pytest.mark.filterwarnings("ignore::bayesrule.BayesruleWarning")


@pytest.mark.parametrize("decimals", [0, 6], ids=["ties", "distinct"])
@pytest.mark.parametrize("weighted", [False, True])
def test_two_classes(cases, both_ways, decimals, weighted):
    model, rows = br.fit(cases(90), model="naive"), cases(900, seed=1, decimals=decimals)
    weights = np.random.default_rng(0).lognormal(size=900) if weighted else None
    found = model.evaluate(rows, weight=weights, costs={1: 3}, group=False).measures
    p, y, called = model.predict_proba(rows)[:, 1], rows.y, model.predict(rows, costs={1: 3}) == 1
    tolerance, given = 1e-12 if both_ways == "whole" else 2e-4, {"sample_weight": weights}
    for ours, theirs in [
        (found.auc, metrics.roc_auc_score(y, p, **given)),
        (found.average_precision, metrics.average_precision_score(y, p, **given)),
        (found.brier, metrics.brier_score_loss(y, p, **given)),
        (found.sensitivity[1], metrics.recall_score(y, called, **given)),
        (found.specificity[1], metrics.recall_score(y, called, pos_label=0, **given)),
        (found.ppv[1], metrics.precision_score(y, called, **given)),
        (found.npv[1], metrics.precision_score(y, called, pos_label=0, **given)),
    ]:
        assert ours.value == pytest.approx(theirs, abs=tolerance)
        assert ours.low < ours.value < ours.high


def test_several_classes(cases, both_ways):
    model, rows = br.fit(cases(90, 4), model="lda"), cases(900, 4, seed=1)
    found, p = model.evaluate(rows), model.predict_proba(rows)
    auc = metrics.roc_auc_score(rows.y, p, multi_class="ovr")
    assert found.auc == pytest.approx(auc, abs=1e-12 if both_ways == "whole" else 1e-4)
    assert found.brier == pytest.approx(metrics.brier_score_loss(rows.y, p))
    assert found.log_loss == pytest.approx(metrics.log_loss(rows.y, p))
    precision = metrics.precision_score(rows.y, p.argmax(axis=1), average=None)
    assert [own.value for own in found.measures.ppv.values()] == pytest.approx(precision)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_stated_prior_reweights_the_rows(cases, classes):
    model, rows = br.fit(cases(300, classes), model="naive"), cases(900, classes, seed=1)
    prior = np.array([0.9, 0.04, 0.06] if classes == 3 else [0.96, 0.04])
    options = {"prior": dict(enumerate(prior)), "costs": {1: 20}}
    found, decided = model.evaluate(rows, **options).measures, model.decide(rows, **options)
    given = {"sample_weight": (prior / np.bincount(rows.y))[rows.y]}
    y, p, called = rows.y == 1, decided.posterior[:, 1], decided.choice == 1
    assert found.ppv[1].value == pytest.approx(metrics.precision_score(y, called, **given))
    assert found.npv[1].value == pytest.approx(metrics.precision_score(~y, ~called, **given))
    precision = metrics.average_precision_score(y, p, **given)
    assert found.average_precision.value == pytest.approx(precision)
    brier = metrics.brier_score_loss(rows.y, decided.posterior, **given)
    assert found.brier.value == pytest.approx(brier)


def test_independent_rows_get_wilsons_and_delongs_intervals(cases):
    model, rows = br.fit(cases(90), model="naive"), cases(2000, seed=1)
    found, p, y = model.evaluate(rows).measures, model.predict_proba(rows)[:, 1], rows.y == 1
    hits = (y & (p > 0.5)).sum()
    for ours, among in (found.sensitivity[1], y.sum()), (found.ppv[1], (p > 0.5).sum()):
        assert ours[1:] == pytest.approx(proportion_confint(hits, among, method="wilson"))
    wins = p[y][:, None] > p[~y]
    variance = sum(own.var(ddof=1) / len(own) for own in (wins.mean(axis=0), wins.mean(axis=1)))
    half = norm.ppf(0.975) * np.sqrt(variance) / (wins.mean() * (1 - wins.mean()))
    expected = logit(wins.mean()) + np.array([-half, half])
    assert logit(found.auc[1:]) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("size", [1, 5])
def test_calibration_is_a_logistic_regression_with_sandwich_errors(cases, size):
    model, rows = br.fit(cases(60), model="naive"), cases(3000, seed=1, gap=0.7).sort_values("x")
    groups = np.arange(3000) // size
    found = model.evaluate(rows, group=groups).measures
    odds, family = logit(model.predict_proba(rows)[:, 1]), sm.families.Binomial()
    robust = {"cov_type": "cluster", "cov_kwds": {"groups": groups}}
    slope = sm.GLM(rows.y.values, sm.add_constant(odds), family).fit(**robust)
    intercept = sm.GLM(rows.y.values, np.ones(3000), family, offset=odds).fit(**robust)
    for ours, theirs in (found.calibration_slope, slope), (found.calibration_intercept, intercept):
        assert ours.value == pytest.approx(theirs.params[-1], abs=1e-6)
        # Student's quantile makes ours a little wider.
        assert 0.999 < (ours.high - ours.low) / np.ptp(theirs.conf_int()[-1]) < 1.06


def scored(rng, groups, size, weighted, prior=None, whole=True):
    """Subjects with one class and several alike rows each, scored by the true likelihood ratio."""
    group = np.arange(groups).repeat(size)
    truth = (rng.random(groups) < 0.4).astype(int)[group]
    x = 1.5 * truth + 0.8 * rng.normal(size=groups)[group] + 0.6 * rng.normal(size=len(group))
    weights = rng.lognormal(0, 0.7 * weighted, len(group))
    rule = Policy(costs={1: 5}).rule([0, 1], np.array([0.95, 0.05] if prior else [0.6, 0.4]))
    decided = rule.decide(np.c_[0 * x, 1.5 * (x - 0.75)])
    rows = tally.Tested(decided, decided, decided.posterior, truth, weights, group, 0 * group)
    stated, independent = rule.prior if prior else None, size == 1 and not weighted
    return tally.Layout.of(rows, whole, stated, independent).tally(rows)


@pytest.mark.parametrize(("size", "weighted", "prior"), [(6, 0, 0), (1, 1, 0), (3, 1, 1)])
def test_the_intervals_cover_the_true_values(size, weighted, prior):
    share, rng = 0.05 if prior else 0.4, np.random.default_rng(0)
    cut = 0.75 + np.log((1 - share) / (5 * share)) / 1.5
    caught, passed = norm.sf(cut - 1.5), norm.cdf(cut)
    ppv = share * caught / (share * caught + (1 - share) * (1 - passed))
    cost = 1000 * (5 * share * (1 - caught) + (1 - share) * (1 - passed))
    truths, covered = [norm.cdf(1.5 / np.sqrt(2)), 1, 0, caught, passed, ppv, cost], []
    for _ in range(150):
        found = measure(totals := scored(rng, 100, size, weighted, prior))
        estimates = found.auc, found.calibration_slope, found.calibration_intercept
        estimates += found.sensitivity[1], found.specificity[1], found.ppv[1], totals.chosen.cost
        covered.append([e.low <= t <= e.high for e, t in zip(estimates, truths, strict=True)])
    assert np.mean(covered, axis=0).min() > 0.88
    assert 0.92 < np.mean(covered) < 0.98


def test_binned_scores_keep_the_auc_and_its_interval():
    exact, binned = (
        mean_auc(scored(np.random.default_rng(0), 20_000, 5, True, whole=whole))
        for whole in (True, False)
    )
    assert binned.value == pytest.approx(exact.value, abs=1e-6)
    assert binned.margin() == pytest.approx(exact.margin(), rel=0.15)


def test_perfect_separation_has_no_slope_but_honest_intervals(cases):
    model = br.fit(cases(60, gap=30), model="naive")
    found = model.evaluate(cases(40, seed=1, gap=30), prior={1: 0.01})
    record = json.loads(json.dumps(found.to_dict(), allow_nan=False))
    assert record["measures"]["calibration_slope"] == {"value": None, "low": None, "high": None}
    assert record["auc"] == 1
    assert found.measures.auc.low < 0.95
    # No false alarm in some 27 rows cannot show that they are rare among 99% of all.
    assert record["metrics"]["1"]["ppv"]["value"] == 1
    assert record["metrics"]["1"]["ppv"]["low"] < 0.15
