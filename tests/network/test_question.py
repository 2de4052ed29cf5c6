import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesrule import BayesruleWarning, InputError, Network


def test_costs_review_and_prior_apply_to_the_queried_variable(pump):
    hot = {"Heat": "high"}  # Joints: 0.9 * 0.1 for sound, 0.1 * 0.7 for worn.
    assert pump.decide("Bearing", hot).posterior[0] == pytest.approx([9 / 16, 7 / 16])
    assert pump.decide("Bearing", hot).decision.tolist() == ["sound"]
    assert pump.decide("Bearing", hot, costs={"worn": 2}).decision.tolist() == ["worn"]
    assert pump.decide("Bearing", hot, review=0.2).decision.tolist() == ["review"]
    even = pump.decide("Bearing", hot, prior={"worn": 0.5})
    assert even.posterior[0] == pytest.approx([1 / 8, 7 / 8])


def test_an_estimated_prior_explains_the_rows(pump):
    cases = pl.DataFrame({"Heat": ["high"] * 4000 + ["normal"] * 6000})  # 0.1 + 0.6 share = 0.4
    assert pump.decide("Bearing", cases, prior="estimate").rule.prior == pytest.approx(
        [0.5, 0.5], abs=1e-3
    )


@pytest.mark.parametrize("options", [{"minimax": True}, {"recall": {"worn": 0.9}}])
def test_options_that_need_a_population_are_refused(pump, options):
    with pytest.raises(InputError, match="needs to know how the rows"):
        pump.decide("Bearing", {}, **options)


def test_a_state_that_never_occurs_takes_no_prior():
    net = Network({"A": ["x", "y", "z"]}, tables={"A": [0.3, 0.7, 0]})
    assert net.decide("A").posterior[0] == pytest.approx([0.3, 0.7, 0])
    with pytest.raises(InputError, match="never 'z'"):
        net.decide("A", prior={"z": 0.5})


def test_impossible_evidence_gets_no_decision_and_no_test(pump):
    case = {"Bearing": "sound", "Inlet": "clear", "Noise": "rattle"}
    with pytest.warns(BayesruleWarning, match="impossible"):
        decisions = pump.decide("Flow", case)
    assert (decisions.decision[0], decisions.note[0]) == (None, "impossible")
    with pytest.warns(BayesruleWarning, match="impossible"):
        assert pump.next_test("Flow", case).best.tolist() == [None]


def test_the_next_test_is_the_one_that_saves_most(pump):
    tests = pump.next_test("Bearing", among=["Heat", "Oil", "Flow"])
    # The risk is 0.1 now, and 0.9 * 0.02 + 0.1 * 0.2 once the oil is known.
    assert tests.savings[0] == pytest.approx([0, 0.062, 0])
    assert tests.to_frame().row(0) == ("Oil", pytest.approx(0.062))
    assert pump.next_test("Bearing", among=["Heat"]).best.tolist() == [None]
    assert pump.next_test("Bearing", among=[]).best.tolist() == [None]


@given(st.integers(0, 10**6))
def test_savings_equal_enumeration(random_network, enumerated, seed):
    net = random_network(seed)
    marginal = enumerated(net, "v0", {})
    prior = (marginal > 0) / np.count_nonzero(marginal)
    loss = np.array([[0, 5, 5, 0.6], [1, 0, 1, 0.6], [1, 1, 0, 0.6]])
    cases = net.sample(2, seed=seed).select("v1")

    def weighed(case):
        return enumerated(net, "v0", case) * prior / np.where(marginal > 0, marginal, 1)

    tests = net.next_test(
        "v0", cases, prior=dict(zip("abc", prior, strict=True)), costs={"a": 5}, review=0.6
    )
    for case, savings in zip(cases.to_dicts(), tests.savings, strict=True):
        now = weighed(case)
        for test, saving in zip(tests.variables, savings, strict=True):
            results = [case] if test in case else [case | {test: s} for s in net.states(test)]
            then = sum((weighed(result) @ loss).min() for result in results)
            assert saving == pytest.approx(((now @ loss).min() - then) / now.sum(), abs=1e-9)
