"""The curves' values against scikit-learn's and dcurves', and the chosen rule's place on them."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.calibration import calibration_curve
from sklearn.metrics import precision_recall_curve, roc_curve

import bayesrule as br
from bayesrule.decision.policy import Policy
from bayesrule.evaluation.tally import curves_of

pytestmark = pytest.mark.filterwarnings("ignore::bayesrule.BayesruleWarning")


def curves(rows, share=None):
    rng = np.random.default_rng(0)
    truth = (rng.random(rows) < 0.3).astype(int)
    log_ratio = 2 * (rng.normal(1.5 * truth) - 0.75)  # Overconfident, so off the diagonal.
    share = share or truth.mean()
    rule = Policy().rule([0, 1], np.array([1 - share, share]))
    found = curves_of(rule, np.c_[np.zeros(rows), log_ratio], truth)
    return found, truth, expit(log_ratio + np.log(truth.sum() / (rows - truth.sum())))


@pytest.mark.parametrize(("rows", "bins"), [(400, 5), (4000, 10)])
def test_the_calibration_curve(rows, bins):
    found, truth, probability = curves(rows, share=0.02)
    claimed, seen, counts = found.calibration()
    np.testing.assert_allclose([seen, claimed], calibration_curve(truth, probability, n_bins=bins))
    assert counts.tolist() == np.histogram(probability, bins, (0, 1))[0].tolist()


def test_the_roc_and_precision_recall_curves():
    found, truth, probability = curves(200)
    expected = roc_curve(truth, probability, drop_intermediate=False)[:2]
    np.testing.assert_allclose(found.roc()[:2], expected)
    precision, recall, _ = precision_recall_curve(truth, probability)
    x, y, _ = found.precision_recall()
    np.testing.assert_allclose([x[1:], y[1:]], [recall[-2::-1], precision[-2::-1]])


def test_the_other_curves_follow_their_definitions():
    found, truth, probability = curves(200)
    own, order = truth == 1, np.argsort(-probability)
    gains = np.arange(201) / 200, np.append(0, own[order].cumsum()) / own.sum()
    np.testing.assert_allclose(found.gains()[:2], gains)
    x, y, _ = found.net_benefit()
    flagged = probability >= x[:, None]
    benefit = (flagged & own).mean(axis=1) - (flagged & ~own).mean(axis=1) * x / (1 - x)
    np.testing.assert_allclose(y, benefit, atol=1e-12)
    x, y, _ = found.cost()
    np.testing.assert_allclose(y, 1000 * ((probability >= expit(x)[:, None]) != own).mean(axis=1))
    wrong = ((probability > 0.5) != own)[np.argsort(np.abs(probability - 0.5))]
    errors = [wrong[k:].mean() for k in range(200)]
    np.testing.assert_allclose(found.error_by_review().y[:-1], errors, atol=1e-12)


def test_the_decision_curve_is_that_of_dcurves():
    """dcurves is no test dependency, since it would hold pandas back at version 2."""
    dcurves = pytest.importorskip("dcurves")
    found, truth, probability = curves(500)
    x, y, _ = found.net_benefit()
    table = pd.DataFrame({"ill": truth, "risk": probability})
    theirs = dcurves.dca(table, "ill", ["risk"], thresholds=x.tolist()).groupby("model")
    np.testing.assert_allclose(y, theirs.get_group("risk").net_benefit, atol=1e-12)
    np.testing.assert_allclose(found.treat_all(x), theirs.get_group("all").net_benefit, atol=1e-9)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"costs": {1: 8}, "review": 0.4},
        {"recall": {1: 0.6}},
        {"minimax": True},
        {"prior": {1: 0.1}},
    ],
    ids=str,
)
def test_the_chosen_rule_lies_on_every_curve(cases, both_ways, classes, options):
    found = br.evaluate(cases(900, classes), model="naive", group=False, **options)
    curves, outcome, measures = found.curves, found.chosen, found.measures
    caught, passed, ppv = (
        own[measures.focus].value
        for own in (measures.sensitivity, measures.specificity, measures.ppv)
    )
    joint, share = outcome.shares[:, None] * outcome.rates, curves.share
    decided, odds = joint[:, :classes].sum(), curves.threshold / (1 - curves.threshold)
    benefit = share * caught - (1 - share) * (1 - passed) * odds
    # A long table's sample tells how to mix several other classes at a stated prior.
    loose = both_ways == "streamed" and classes > 2 and "prior" in options
    for curve, point in [
        (curves.roc(), (1 - passed, caught)),
        (curves.precision_recall(), (caught, ppv)),
        (curves.gains(), (joint[:, curves.focus].sum(), caught)),
        (curves.net_benefit(), (curves.threshold, benefit)),
        (curves.cost(), (np.log(odds), outcome.real_cost)),
        (curves.error_by_review(), (1 - decided, 1 - joint.trace() / decided)),
    ]:
        assert curve.chosen in zip(curve.x, curve.y, strict=True)
        assert curve.chosen == pytest.approx(point, rel=0.1 * loose, abs=0.02 if loose else 1e-9)
        assert (np.diff(curve.x) >= 0).all()
