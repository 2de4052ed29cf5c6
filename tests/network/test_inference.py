import itertools
import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesrule import BayesruleWarning, InputError, Network
from bayesrule.network import inference

NETWORKS = [
    *("alarm", "andes", "asia", "cancer", "child", "earthquake", "hailfinder"),
    *("hepar2", "insurance", "pigs", "sachs", "survey", "water", "win95pts"),
]


def with_gaps(frame, share, seed=0):
    random = np.random.default_rng(seed)
    return pl.DataFrame([c.set(pl.Series(random.random(len(c)) < share), None) for c in frame])


def grid(side):
    """Each cell depends on the one above and the one to its left."""
    cells = list(itertools.product(range(side), repeat=2))
    parents = {
        f"{i}_{j}": [f"{a}_{b}" for a, b in [(i - 1, j), (i, j - 1)] if min(a, b) >= 0]
        for i, j in cells
    }
    tables = [[0.5, 0.5], [[0.8, 0.2], [0.3, 0.7]], [[[0.9, 0.1], [0.6, 0.4]], [[0.3, 0.7]] * 2]]
    return Network(
        dict.fromkeys(parents, ("a", "b")),
        parents,
        {name: tables[len(above)] for name, above in parents.items()},
    )


@pytest.mark.filterwarnings("ignore::bayesrule.BayesruleWarning")
@given(st.integers(0, 10**6))
def test_random_networks_equal_enumeration(random_network, enumerated, seed):
    net, random = random_network(seed), np.random.default_rng(seed)
    drawn = pl.DataFrame({name: random.choice(net.states(name), 6) for name in net.variables})
    cases = with_gaps(drawn, 0.6, seed)
    for variable in net.variables[:3]:
        joint = np.array([enumerated(net, variable, case) for case in cases.to_dicts()])
        total = joint.sum(axis=1)
        posterior = joint / np.where(total > 0, total, 1)[:, None]
        assert net.query(variable, cases) == pytest.approx(posterior, abs=1e-12)
        assert net.query(variable, cases.row(0, named=True)) == pytest.approx(posterior[0])
        assert net.probability(cases) == pytest.approx(total, rel=1e-12)


@given(st.integers(0, 10**6))
def test_the_interpreter_gives_the_joint_too(random_network, enumerated, seed):
    net = random_network(seed)
    engine = inference.Engine(net._graph, interpret=True)
    cases = engine.blank(1)
    cases[-1] = 0
    expected = enumerated(net, net.variables[0], {net.variables[-1]: "a"})
    assert np.exp(engine.log_joint(0, cases)[0]) == pytest.approx(expected)


@pytest.mark.parametrize("name", NETWORKS)
def test_public_networks_round_trip_and_agree_with_pyagrum(public_data, tmp_path, name):
    gum = pytest.importorskip("pyagrum")
    net = Network.read(public_data / "networks" / f"{name}.bif")
    net.write(tmp_path / "out.bif")
    back, theirs = Network.read(tmp_path / "out.bif"), gum.loadBN(str(tmp_path / "out.bif"))
    assert back.variables == net.variables
    for v in net.variables:
        assert (back.states(v), back.parents(v)) == (net.states(v), net.parents(v))
        assert np.array_equal(back.table(v), net.table(v))
    if name != "child":  # Its state names, such as '<5', are more than pyAgrum reads.
        theirs = gum.loadBN(str(public_data / "networks" / f"{name}.bif"))
    for share, target in zip([0.3, 0.8], net.variables[1 :: len(net.variables) // 2], strict=False):
        cases = with_gaps(net.sample(3, seed=1).drop(target), share)
        for ours, case in zip(net.query(target, cases), cases.to_dicts(), strict=True):
            engine = gum.LazyPropagation(theirs)
            engine.setEvidence({v: net.states(v).index(s) for v, s in case.items() if s})
            engine.addTarget(target)
            assert ours == pytest.approx(engine.posterior(target).toarray(), abs=1e-6)


@pytest.mark.parametrize("target", ["cause", "copy"])
def test_evidence_that_swings_past_the_range_of_floats_and_back(target):
    signs = [f"sign{i}" for i in range(1001)]
    net = Network(
        {name: ["a", "b"] for name in ["cause", "copy", *signs]},
        {name: ["cause"] for name in ["copy", *signs]},
        {"cause": [0.5, 0.5], "copy": np.eye(2)} | {s: [[0.9, 0.1], [0.1, 0.9]] for s in signs},
    )
    case = {sign: "a" if i <= 500 else "b" for i, sign in enumerate(signs)}
    assert net.query(target, case) == pytest.approx([0.9, 0.1])
    assert net.log_probability(case) == pytest.approx(500 * math.log(0.09) + math.log(0.5))


def test_a_long_hidden_chain_equals_the_forward_algorithm():
    move, emit = np.array([[0.7, 0.3], [0.2, 0.8]]), np.array([[0.99, 0.01], [0.95, 0.05]])
    steps = range(1500)
    net = Network(
        {f"{kind}{t}": ["a", "b"] for kind in "hx" for t in steps},
        {f"x{t}": [f"h{t}"] for t in steps} | {f"h{t}": [f"h{t - 1}"] for t in steps[1:]},
        {f"x{t}": emit for t in steps} | {f"h{t}": move if t else move[0] for t in steps},
    )
    belief, log_evidence = np.array([1.0, 0]), 0
    for _ in steps:
        belief = belief @ move * emit[:, 1]
        log_evidence += math.log(belief.sum())
        belief /= belief.sum()
    case = {f"x{t}": "b" for t in steps}
    assert net.query("h1499", case) == pytest.approx(belief)
    assert net.log_probability(case) == pytest.approx(log_evidence)


def test_impossible_evidence_is_zeros_even_far_from_the_target(pump):
    case = {"Bearing": "sound", "Inlet": "clear", "Noise": "rattle"}
    with pytest.warns(BayesruleWarning, match="1 case is impossible"):
        assert pump.query("Flow", case).tolist() == [0, 0]
    assert pump.log_probability(case) == -math.inf


@given(st.integers(0, 10**6))
def test_cases_that_outgrow_their_first_room_equal_enumeration(random_network, enumerated, seed):
    net = random_network(seed)
    case = net.sample(1, seed=seed).select(max(net.variables)).row(0, named=True)
    joint = enumerated(net, "v0", case)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(inference, "_FIRST_CAPACITY", 1)
        assert net.query("v0", case) == pytest.approx(joint / joint.sum())


def test_a_query_too_large_is_refused_with_its_size():
    with pytest.raises(InputError, match=r"'31_31' needs about [\d.e+]+ GB"):
        grid(32).query("31_31")


def test_a_table_is_answered_if_each_of_its_cases_fits():
    net = grid(32)
    cases = with_gaps(net.sample(30, seed=0), 0.3).drop("31_31")
    answers = net.query("31_31", cases.with_columns(**{"30_31": pl.lit("a"), "31_30": pl.lit("b")}))
    assert answers == pytest.approx(np.tile([0.6, 0.4], (30, 1)))
    case = cases.row(0, named=True) | {"30_31": "a", "31_30": "b"}
    assert net.decide("31_31", case).posterior[0] == pytest.approx([0.6, 0.4])


@pytest.mark.parametrize("shared_room", [2**25, 2**8])
def test_large_cases_repeated_or_planned_alone_get_their_own_answers(monkeypatch, shared_room):
    monkeypatch.setattr(inference, "_SHARED_CAPACITY", shared_room)
    monkeypatch.setattr(inference, "_FIRST_CAPACITY", 2**8)
    net = grid(10)
    cases = pl.DataFrame({"9_9": ["a", "b", None, "a", "b"]})
    joint = [net.probability({"9_9": last, "8_8": "a"}) for last in cases["9_9"]]
    expected = joint / net.probability(cases)
    assert net.query("8_8", cases)[:, 0] == pytest.approx(expected)
