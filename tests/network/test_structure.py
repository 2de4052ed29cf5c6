import itertools
import math
from collections import Counter

import numpy as np
import polars as pl
import pytest

from bayesrule import InputError, Network
from bayesrule.network.structure.scores import Columns, family_scores


def arcs(net):
    return {(parent, v) for v in net.variables for parent in net.parents(v)}


def skeleton(net):
    return set(map(frozenset, arcs(net)))


@pytest.fixture(scope="module")
def truth():
    """a -> c <- b, c -> d -> e, and f apart."""
    copy = [[0.85, 0.15], [0.2, 0.8]]
    tables = {name: [0.5, 0.5] for name in "abf"} | {"d": copy, "e": copy}
    tables["c"] = [[[0.95, 0.05], [0.4, 0.6]], [[0.4, 0.6], [0.05, 0.95]]]
    parents = {"c": ["a", "b"], "d": ["c"], "e": ["d"]}
    return Network(dict.fromkeys("abcdef", ("no", "yes")), parents, tables)


@pytest.fixture(scope="module")
def cases(truth):
    return truth.sample(4000, seed=0)


def test_arcs_and_the_directions_that_a_collider_compels(truth, cases):
    net = Network.learn(cases)
    assert arcs(net) == arcs(truth)
    counts = np.array(
        [
            [((cases["d"] == d) & (cases["e"] == e)).sum() + 1 for e in ("no", "yes")]
            for d in ("no", "yes")
        ]
    )
    assert net.table("e") == pytest.approx(counts / counts.sum(axis=1, keepdims=True))


@pytest.mark.parametrize("sparse", [False, True])
def test_the_score_is_the_chance_of_drawing_the_column_row_by_row(sparse):
    rows = np.random.default_rng(0).integers(0, [3, 3, 4], (60, 3))
    if sparse:
        rows[:, 1] = rows[:, 0]

    def chance(pseudo_count):
        cells, totals, product = Counter(), Counter(), 1.0
        for a, b, c in rows:
            product *= (cells[a, b, c] + pseudo_count) / (totals[a, b] + 4 * pseudo_count)
            cells[a, b, c] += 1
            totals[a, b] += 1
        return product

    expected = math.log((chance(1 / 36) + chance(1)) / 3**2)
    columns = Columns.of(rows.T, np.ones(60), 3)
    for parents, extra in ([0, 1], -1), ([0], 1), ([1], 0):
        found = family_scores(columns, 2, np.array(parents), np.array([extra]))
        assert found == pytest.approx([expected])


def test_a_copy_of_a_column_hangs_from_it(truth, cases):
    net = Network.learn(cases.with_columns(z=pl.col("d").replace({"no": "0", "yes": "1"})))
    assert skeleton(net) == skeleton(truth) | {frozenset("dz")}


def test_the_order_of_rows_and_columns_is_of_no_account(pump):
    cases = pump.sample(300, seed=1)
    assert arcs(Network.learn(cases)) == arcs(Network.learn(cases[::-1, ::-1]))


def test_noise_gets_almost_no_arcs():
    assert len(arcs(Network.learn(np.random.default_rng(0).integers(0, 3, (500, 20))))) <= 1


@pytest.mark.parametrize("share", [0.05, 0.3])
def test_gaps_neither_add_nor_hide_arcs(truth, cases, share):
    random = np.random.default_rng(0)
    holed = pl.DataFrame([c.set(pl.Series(random.random(len(c)) < share), None) for c in cases])
    assert skeleton(Network.learn(holed)) == skeleton(truth)


def test_states_that_differ_only_in_case_are_noted():
    assert "'YES', 'yes' of 'a'" in Network.learn({"a": ["yes", "no", "YES"]}).notes[0]


def test_columns_that_never_meet_get_no_arc():
    half = ["x", "y"] * 50
    assert not arcs(Network.learn({"a": half + [None] * 100, "b": [None] * 100 + half}))


def test_counts_are_rows_and_survey_weights_are_shares(truth, cases):
    plain = Network.learn(cases)
    counted = Network.learn(cases.group_by(cases.columns).len(), weight="len")
    assert all(counted.table(v) == pytest.approx(plain.table(v)) for v in plain.variables)
    weights = np.random.default_rng(0).integers(20_000, 300_000, len(cases))
    surveyed = Network.learn(cases.with_columns(w=weights), weight="w")
    assert arcs(surveyed) == arcs(truth)
    assert "do not look like counts" in surveyed.notes[0]


def test_required_and_forbidden_arcs_and_the_limit_on_parents(cases):
    net = Network.learn(cases, require=[("e", "d"), ("f", "a")], forbid=[("b", "*")])
    assert {("e", "d"), ("f", "a")} <= arcs(net)
    assert all(parent != "b" for parent, _ in arcs(net))
    tree = Network.learn(cases, max_parents=1)
    assert max(len(tree.parents(v)) for v in tree.variables) == 1
    assert not arcs(Network.learn(cases, max_parents=0))
    assert {("f", v) for v in "abcde"} <= arcs(Network.learn(cases, require=[("f", "*")]))


def test_any_required_chain_is_kept(cases):
    for chain in itertools.islice(itertools.permutations("abcde", 3), 0, None, 7):
        wanted = set(itertools.pairwise(chain))
        assert wanted <= arcs(Network.learn(cases, require=wanted))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"require": [("a", "b"), ("b", "a")]}, "form a cycle"),
        ({"require": [("a", "b")], "forbid": [("*", "b")]}, "both required and forbidden"),
        ({"require": [("a", "c"), ("b", "c")], "max_parents": 1}, "required to have 2"),
        ({"require": [("a", "a")]}, "its own parent"),
        ({"require": ("a", "b")}, "pairs"),
        ({"forbid": [("a", "zz")]}, "no variable 'zz'"),
        ({"bins": 1}, "2 or more"),
        ({"kinds": {"a": "gaussian"}}, "no kind 'gaussian'"),
        ({"ignore": list("abcdef")}, "no column to learn from"),
    ],
)
def test_bad_options_are_refused(cases, options, message):
    with pytest.raises(InputError, match=message):
        Network.learn(cases, **options)


@pytest.mark.parametrize("saved", [False, True])
def test_an_untidy_table(both_ways, saved, tmp_path):
    random, rows = np.random.default_rng(0), 1200
    x = random.normal(size=rows)
    table = pl.DataFrame(
        {
            "id": np.arange(rows),
            "code": [f"c{k}" for k in random.permutation(rows)],
            "x": x,
            "sign": np.where(x > 0, "plus", "minus"),
            "grade": random.choice([10, 2, 1], rows),
            "same": ["one"] * (rows - 1) + ["rare"],
            "blank": pl.Series([None] * rows, dtype=pl.Float64),
        }
    )
    table.write_csv(tmp_path / "a.csv")
    net = Network.learn(tmp_path / "a.csv" if saved else table, bins=4)
    assert net.variables == ["x", "sign", "grade", "same"]
    assert skeleton(net) == {frozenset(["x", "sign"])}
    assert net.states("grade") == ["1", "2", "10"]
    assert net.table("same") == pytest.approx(np.array([rows, 2]) / (rows + 2))
    assert net.cuts("x") == pytest.approx([-0.674, 0, 0.674], abs=0.2)
    assert net.query("sign", {"x": 2.5})[1] > 0.98
    assert "'id', 'code'" in " ".join(net.notes)


@pytest.mark.parametrize(("name", "miic"), [("child", 1), ("alarm", 11), ("insurance", 19)])
def test_public_networks_with_no_more_wrong_edges_than_miic(public_data, name, miic):
    net = Network.read(public_data / "networks" / f"{name}.bif")
    assert len(skeleton(Network.learn(net.sample(20_000, seed=0))) ^ skeleton(net)) <= miic


def test_a_column_whose_strings_mostly_differ_is_left_out():
    net = Network.learn({"ticket": [f"T{k % 70}" for k in range(100)], "deck": ["a", "b"] * 50})
    assert list(net.variables) == ["deck"]
    assert "nearly an id: 'ticket'" in net.notes[0]
