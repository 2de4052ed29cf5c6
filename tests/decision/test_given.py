import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import bayesrule as br

CELLS = {"normal": 0.9, "abnormal": 0.1}


def test_one_cell():
    decisions = br.decide([[0.2, 0.4]], prior=CELLS)
    np.testing.assert_allclose(decisions.posterior, [[9 / 11, 2 / 11]], rtol=1e-14)
    assert decisions.decision.tolist() == ["normal"]
    assert decisions.risk[0] == pytest.approx(2 / 11)
    assert decisions.to_frame().columns == ["p_normal", "p_abnormal", "decision", "risk", "note"]


@pytest.mark.parametrize("prior", [{"a": 0.8, "b": 0.2}, {"a": 0.8, "b": 1 - 0.8}])
def test_a_tie_goes_to_the_class_listed_last(prior):
    decisions = br.decide([[0.04, 0.16]], prior=prior)
    assert (decisions.decision[0], decisions.note[0]) == ("b", "tie")


def test_a_row_that_no_class_can_produce_is_undecided():
    with pytest.warns(br.BayesruleWarning, match="1 row"):
        decisions = br.decide([[0, 0], [1, 0]], prior=CELLS)
    assert decisions.decision.tolist() == [None, "normal"]
    assert decisions.note[0] == "impossible"
    assert decisions.posterior.tolist() == [[0, 0], [1, 0]]


def test_tiny_likelihoods_and_tiny_errors_keep_their_precision():
    decisions = br.decide([[1e-300, 1e-320], [1, 1e-40]], prior={"a": 0.5, "b": 0.5})
    np.testing.assert_allclose(decisions.risk, [1e-20, 1e-40], rtol=1e-3)


def test_a_frame_is_matched_by_name_and_no_rows_give_no_decisions():
    frame = pd.DataFrame({"abnormal": [0.4], "normal": [0.2]})
    assert br.decide(frame, prior=CELLS).posterior[0, 0] == pytest.approx(9 / 11)
    assert len(br.decide([], prior=CELLS).to_frame()) == 0


def test_priors_whose_float_sum_is_below_one_are_accepted():
    decisions = br.decide([[1, 1, 1]], prior={"a": 0.7, "b": "20%", "c": "1/10"})
    np.testing.assert_allclose(decisions.posterior[0], [0.7, 0.2, 0.1])


@pytest.mark.parametrize(
    ("likelihood", "options", "cause"),
    [
        ([[1, 1]], {"prior": {"a": -0.5, "b": 1.5}}, "prior of 'a'"),
        ([[1, 1]], {"prior": {"a": 0.9, "b": 0.9}}, "add up to 1.8"),
        ([[1, -1]], {"prior": CELLS}, "Row 1 .* 'abnormal'"),
        ([[1, np.nan]], {"prior": CELLS}, "Row 1"),
        ([[1, 1, 1]], {"prior": CELLS}, "needs 2 likelihoods"),
        ([[1]], {"prior": {"a": 1}}, "one class"),
        ([[1, 1]], {"prior": CELLS, "costs": {"abnromal": 2}}, "nearest is 'abnormal'"),
        ([[1, 1]], {"prior": CELLS, "recall": {"abnormal": 0.9}}, "spread"),
        ([[1, 1]], {"classes": ["a", "b"], "minimax": True}, "spread"),
    ],
)
def test_bad_input_is_refused_by_name(likelihood, options, cause):
    with pytest.raises(br.InputError, match=cause):
        br.decide(likelihood, **options)


def test_an_unknown_option_is_refused_by_name():
    with pytest.raises(br.InputError, match="The nearest is 'costs'"):
        br.decide([[1, 1]], prior=CELLS, cost={"normal": 2})


def test_costs_and_review_on_one_cell():
    costly = br.decide([[0.2, 0.4]], prior=CELLS, costs={("abnormal", "normal"): 6})
    assert (costly.decision[0], costly.risk[0]) == ("abnormal", pytest.approx(9 / 11))
    reviewed = br.decide([[0.2, 0.4]], prior=CELLS, review=0.1)
    assert (reviewed.decision[0], reviewed.risk[0]) == ("review", pytest.approx(0.1))


def test_a_cost_for_one_decision_overrides_the_cost_for_all_and_labels_may_hold_colons():
    rule = br.decide([], classes=["a:b", "a", "c"], costs={"a:b:c": 7, "a:b": 3}).rule
    assert rule.loss.tolist() == [[0, 3, 7], [1, 0, 1], [1, 1, 0]]


@given(
    arrays(float, (20, 3), elements=st.floats(1e-6, 10)),
    arrays(float, (3, 3), elements=st.floats(0.01, 50)),
)
def test_no_action_costs_less_than_the_decision(likelihood, loss):
    prior = np.array([0.5, 0.3, 0.2])
    costs = {(truth, action): cost for (truth, action), cost in np.ndenumerate(loss)}
    decisions = br.decide(likelihood, prior=dict(enumerate(prior)), costs=costs)
    posterior = likelihood * prior / (likelihood @ prior)[:, None]
    np.testing.assert_allclose(decisions.posterior, posterior)
    np.testing.assert_allclose(
        (posterior @ loss)[range(20), decisions.choice], (posterior @ loss).min(axis=1)
    )


def test_the_prior_is_estimated_from_unlabelled_rows():
    rng = np.random.default_rng(0)
    x = rng.normal(2.0 * (rng.random(100_000) < 0.07))
    likelihood = np.exp(-((x[:, None] - [0, 2]) ** 2) / 2)
    rule = br.decide(likelihood, classes=["a", "b"], prior="estimate").rule
    assert rule.prior[1] == pytest.approx(0.07, abs=0.005)
