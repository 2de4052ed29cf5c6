"""All marginals, the most probable case, and soft evidence."""

import functools
import math
import operator

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesrule import BayesruleWarning, InputError, Network
from bayesrule.network import inference
from bayesrule.network.evidence import one_case, side_by_side

HEAT = {"high": 0.8, "normal": 0.2}


def joint_of(net, case):
    """P(world) times the likelihood of the evidence, with an axis for each variable."""
    axis, factors = net.variables.index, []
    for name in net.variables:
        factors += [net.table(name), [*map(axis, net.parents(name)), axis(name)]]
        if (cell := case.get(name)) is not None:
            own = [cell[s] if isinstance(cell, dict) else cell == s for s in net.states(name)]
            factors += [np.array(own, float), [axis(name)]]
    return np.einsum(*factors, range(len(net.variables)))


def random_cases(net, seed, count=5):
    random = np.random.default_rng(seed)

    def cell(states):
        likelihoods = random.choice([0, 1e-3, 0.4, 1, 7], len(states))
        soft = dict(zip(states, likelihoods, strict=True)) if likelihoods.any() else None
        return [None, None, str(random.choice(states)), soft][random.integers(4)]

    return [{name: cell(net.states(name)) for name in net.variables} for _ in range(count)]


@pytest.mark.filterwarnings("ignore::bayesrule.BayesruleWarning")
@pytest.mark.parametrize("room", [2**14, 1])
@given(st.integers(0, 10**6))
def test_random_networks_equal_enumeration(random_network, room, seed):
    net = random_network(seed)
    cases = random_cases(net, seed)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(inference, "_FIRST_CAPACITY", room)
        marginals, best = net.marginals(cases), net.most_probable(cases)
        probability = net.probability(cases)
    for row, case in enumerate(cases):
        joint, alone = joint_of(net, case), net.marginals(case)
        assert probability[row] == pytest.approx(joint.sum(), rel=1e-12)
        for axis, name in enumerate(net.variables):
            expected = np.einsum(joint, range(joint.ndim), [axis]) / (joint.sum() or 1)
            for found in marginals[name][row], alone[name], net.query(name, case):
                assert found == pytest.approx(expected, abs=1e-12)
        for world in {name: own[row] for name, own in best.items()}, net.most_probable(case):
            if joint.any():
                cell = tuple(net.states(name).index(world[name]) for name in net.variables)
                assert joint[cell] == pytest.approx(joint.max(), rel=1e-12)
            else:
                assert set(world.values()) == {None}


@pytest.mark.filterwarnings("ignore::bayesrule.BayesruleWarning")
@given(st.integers(0, 10**6))
def test_one_hard_case_is_found_impossible_from_any_target(random_network, seed):
    net, random = random_network(seed), np.random.default_rng(seed)
    case = {name: str(random.choice(net.states(name))) for name in net.variables[1:]}
    case = dict(list(case.items())[: random.integers(1, 7)])
    for name in net.variables:
        assert net.query(name, case).any() == joint_of(net, case).any()


@pytest.mark.parametrize("name", ["alarm", "hailfinder", "insurance", "win95pts"])
def test_public_networks_agree_with_pyagrum(public_data, name):
    gum = pytest.importorskip("pyagrum")
    path = public_data / "networks" / f"{name}.bif"
    net, bn = Network.read(path), gum.loadBN(str(path))
    case = dict(list(net.sample(1, seed=2).row(0, named=True).items())[::4])
    theirs = gum.LazyPropagation(bn)
    theirs.setEvidence({v: net.states(v).index(state) for v, state in case.items()})
    soft = net.variables[1]
    case[soft] = {state: 1 / (k + 2) for k, state in enumerate(net.states(soft))}
    theirs.addEvidence(soft, list(case[soft].values()))
    for variable, posterior in net.marginals(case).items():
        assert posterior == pytest.approx(theirs.posterior(variable).toarray(), abs=1e-6)


@pytest.mark.parametrize("name", ["asia", "sachs", "survey"])
def test_the_most_probable_case_is_the_top_of_pyagrums_joint(public_data, name):
    gum = pytest.importorskip("pyagrum")
    path = public_data / "networks" / f"{name}.bif"
    net, bn = Network.read(path), gum.loadBN(str(path))
    joint = functools.reduce(operator.mul, map(bn.cpt, net.variables))
    for case in net.sample(5, seed=2).select(net.variables[-2:]).to_dicts():
        best = joint.extract(case).max()
        assert net.probability(net.most_probable(case)) == pytest.approx(best, rel=1e-4)


def test_the_most_probable_case_is_not_each_most_probable_state():
    tables = {"a": [0.4, 0.6], "b": [[1, 0], [0.5, 0.5]]}
    net = Network({"a": ["x", "y"], "b": ["x", "y"]}, {"b": ["a"]}, tables)
    assert net.marginals()["a"].argmax() == 1
    assert net.most_probable() == {"a": "x", "b": "x"}


def test_evidence_past_the_range_of_floats():
    signs = [f"sign{i}" for i in range(1002)]
    net = Network(
        {name: ["a", "b"] for name in ["cause", *signs]},
        {name: ["cause"] for name in signs},
        {"cause": [0.5, 0.5]} | {s: [[0.9, 0.1], [0.1, 0.9]] for s in signs},
    )
    case = {sign: "b" if i <= 500 else "a" for i, sign in enumerate(signs[:-1])}
    case["cause"] = {"a": 1e300, "b": 1e300}
    assert net.marginals(case)[signs[-1]] == pytest.approx([0.18, 0.82])
    assert net.most_probable(case)[signs[-1]] == "b"


def test_marginals_too_large_for_one_pass_are_found_one_by_one(monkeypatch):
    roots = "abcdefgh"
    parents = {a + b: [a, b] for a in roots for b in roots if a < b}
    either = [[[1, 0], [1, 0]], [[1, 0], [0, 1]]]
    tables = {root: [0.5, 0.5] for root in roots} | dict.fromkeys(parents, either)
    net = Network(dict.fromkeys(tables, ("yes", "no")), parents, tables)
    monkeypatch.setattr(inference, "_FIRST_CAPACITY", 1)
    monkeypatch.setattr(inference, "TABLE_CELLS", 100)
    assert net.marginals()["ab"] == pytest.approx([0.75, 0.25])
    with pytest.raises(InputError, match="the whole case needs about"):
        net.most_probable()


@pytest.mark.parametrize(
    "table",
    [
        [{"Heat": HEAT}, {"Heat": None}],
        {"Heat": [HEAT, None]},
        pd.DataFrame({"Heat": [HEAT, None]}),
        pl.DataFrame({"Heat": [HEAT, None]}),
        pl.DataFrame({"Heat": ["high:0.8; normal:0.2", ""]}),
        pl.DataFrame({"Heat": [str(HEAT), "NA"]}),
    ],
)
def test_a_table_of_any_kind_holds_soft_evidence(pump, table):
    # P(worn, high) = 0.07 and P(sound, high) = 0.09, of the priors 0.1 and 0.9.
    joint = np.array([0.8 * 0.09 + 0.2 * 0.81, 0.8 * 0.07 + 0.2 * 0.03])
    expected = np.array([joint / joint.sum(), [0.9, 0.1]])
    assert pump.query("Bearing", table) == pytest.approx(expected)
    assert pump.decide("Bearing", table).posterior == pytest.approx(expected)


def test_cases_are_joined_and_revealed_in_part(pump):
    engine, cases = pump._engine, [{"Heat": "high", "Age": "old"}, {"Heat": HEAT, "Oil": "clean"}]
    joined = side_by_side(engine.graph, [one_case(engine.graph, case) for case in cases])
    heat = np.array([[name == "Heat"] * 2 for name in pump.variables])
    for shown, expected in (heat, [0.16, 0.8 * 0.16 + 0.2 * 0.84]), (~heat, [0.4, 0.902]):
        assert np.exp(engine.log_evidence(engine.revealed(joined, shown))) == pytest.approx(
            expected
        )


def test_a_soft_finding_can_still_be_tested(pump):
    # Only high heat turns the decision to worn, which then saves 5 * 0.07 - 0.09 of its weight.
    tests = pump.next_test(
        "Bearing", {"Heat": {"high": 1, "normal": 2}}, among=["Heat"], costs={"worn": 5}
    )
    assert tests.saving == pytest.approx([(5 * 0.07 - 0.09) / (0.16 + 2 * 0.84)])


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ({"high": 0.8}, "no likelihood for 'normal'"),
        ({"high": 0, "normal": 0}, "not all 0"),
        ({"high": -1, "normal": 2}, "0 or more"),
        ({"high": math.nan, "normal": 2}, "must be numbers"),
        ({"hihg": 1, "normal": 2}, "nearest is 'high'"),
        ({"high": 1, "HIGH": 2}, "a state twice"),
    ],
)
def test_bad_likelihoods_are_refused(pump, cell, message):
    with pytest.raises(InputError, match=message):
        pump.marginals({"Heat": cell})


def test_soft_evidence_is_not_learned_from(pump):
    with pytest.raises(InputError, match="not from soft evidence"):
        pump.fit([{"Heat": HEAT}])


def test_impossible_and_empty_tables(pump):
    with pytest.warns(BayesruleWarning, match="1 case is impossible"):
        found = pump.marginals({"Bearing": "sound", "Inlet": "clear", "Noise": "rattle"})
    assert not np.concatenate(list(found.values())).any()
    empty = pump.sample(0)
    assert pump.marginals(empty)["Heat"].shape == (0, 2)
    assert pump.most_probable(empty)["Heat"].shape == (0,)
