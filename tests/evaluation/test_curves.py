"""The curves' values against scikit-learn's."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_curve

from bayesrule.decision.policy import Policy
from bayesrule.evaluation.curves import Curves


def curves(rows):
    rng = np.random.default_rng(0)
    truth = (rng.random(rows) < 0.3).astype(int)
    log_ratio = 2 * (rng.normal(1.5 * truth) - 0.75)  # Overconfident, so off the diagonal.
    rule = Policy().rule([0, 1], np.array([0.98, 0.02]))
    found = Curves(rule, np.c_[np.zeros(rows), log_ratio], truth, np.ones(rows))
    return found, truth, expit(log_ratio + np.log(truth.sum() / (rows - truth.sum())))


@pytest.mark.parametrize(("rows", "bins"), [(400, 5), (4000, 10)])
def test_the_calibration_curve(rows, bins):
    found, truth, probability = curves(rows)
    claimed, seen, counts = found.calibration()
    np.testing.assert_allclose([seen, claimed], calibration_curve(truth, probability, n_bins=bins))
    assert counts.tolist() == np.histogram(probability, bins, (0, 1))[0].tolist()


def test_the_roc_curve():
    found, truth, probability = curves(200)
    false_alarms, recall, _ = roc_curve(truth, probability, drop_intermediate=False)
    np.testing.assert_allclose(found.threshold_sweep()[1:3], [false_alarms[1:], recall[1:]])
