import pickle
import re

import numpy as np
import polars as pl
import pytest

from bayesrule import InputError, Network

STATES = {"Rain": ["yes", "no"], "Wet": ["yes", "no"]}
PARENTS = {"Wet": ["Rain"]}
TABLES = {"Rain": [0.2, 0.8], "Wet": [[0.9, 0.1], [0.1, 0.9]]}


def test_bayes_formula():
    net = Network(STATES, PARENTS, TABLES)
    assert net.query("Rain", {"Wet": "yes"}) == pytest.approx([9 / 13, 4 / 13])
    assert net.query("Wet") == pytest.approx([0.26, 0.74])
    assert net.query("Wet", {"Wet": "no"}).tolist() == [0, 1]
    assert net.probability({"Wet": "yes"}) == pytest.approx(0.26)
    assert pickle.loads(pickle.dumps(net)).query("Wet") == pytest.approx([0.26, 0.74])


@pytest.mark.parametrize(
    ("parents", "tables", "message"),
    [
        ({"Wet": ["Rian"]}, TABLES, "The nearest is 'Rain'"),
        ({"Wet": "Rain"}, TABLES, "as a list"),
        ({"Wet": ["Rain"], "Rain": ["Wet"]}, None, "cycle: 'Rain' -> 'Wet' -> 'Rain'"),
        (PARENTS, {"Rain": [0.2, 0.8]}, "'Wet' has no table"),
        (PARENTS, TABLES | {"Wet": [0.5, 0.5]}, "shape (2,) and needs (2, 2)"),
        (PARENTS, TABLES | {"Wet": [[1, 0], [1]]}, "must be numbers in the shape (2, 2)"),
        (PARENTS, TABLES | {"Wet": [[1, 0], [0.5, 0.4]]}, "'Wet' given 'no' sum to 0.9"),
    ],
)
def test_a_faulty_definition_is_refused(parents, tables, message):
    with pytest.raises(InputError, match=re.escape(message)):
        Network(STATES, parents, tables)


def test_rounded_rows_are_taken_as_meant():
    net = Network({"A": [1, 2, 3]}, tables={"A": [0.333] * 3})
    assert net.probability({"A": 2}) == pytest.approx(1 / 3)


def test_fit_counts_each_family_where_it_is_whole():
    data = pl.DataFrame({"Rain": ["yes", "yes", "yes", "no"], "Wet": ["yes", "yes", None, None]})
    structure = Network(STATES, PARENTS)
    assert structure.fit(data).table("Rain") == pytest.approx([4 / 6, 2 / 6])
    assert np.allclose(structure.fit(data).table("Wet"), [[3 / 4, 1 / 4], [1 / 2, 1 / 2]])
    assert np.allclose(structure.fit(data, m=0).table("Wet"), [[1, 0], [1 / 2, 1 / 2]])
    with pytest.raises(InputError, match="nothing to learn 'Wet' from"):
        structure.fit(data.drop("Wet"))
    with pytest.raises(InputError, match="m must be"):
        structure.fit(data, m=-1)


def test_gaps_that_the_child_explains_give_the_maximum_likelihood_tables():
    """With the child always present, the likelihood factors as P(Wet) P(Rain | Wet)."""
    counts = {("yes", "yes"): 60, ("no", "yes"): 20, (None, "yes"): 20}
    counts |= {("yes", "no"): 10, ("no", "no"): 90, (None, "no"): 300}
    rows = [dict(zip(STATES, row, strict=True)) for row, n in counts.items() for _ in range(n)]
    net = Network(STATES, PARENTS).fit(rows, m=0)
    assert net.query("Wet") == pytest.approx([0.2, 0.8], abs=1e-3)
    assert net.query("Rain") == pytest.approx([0.2 * 0.75 + 0.8 * 0.1, 0.77], abs=1e-3)
    learned = Network.learn(rows, require=[("Rain", "Wet")], m=0)
    assert learned.probability({"Rain": "yes"}) == pytest.approx(0.23, abs=1e-3)


def test_a_chain_with_several_gaps_in_a_row_is_learned_from_a_sample(monkeypatch):
    monkeypatch.setattr("bayesrule.base.sizes.SAMPLE_ROWS", 8000)
    states = {name: ["a", "b"] for name in "ABC"}
    parents, link = {"B": ["A"], "C": ["B"]}, [[0.9, 0.1], [0.2, 0.8]]
    rows = Network(states, parents, {"A": [0.3, 0.7], "B": link, "C": link}).sample(40_000, seed=0)
    rng, hidden = np.random.default_rng(1), np.where(rows["C"] == "a", 0.7, 0.1)
    rows = rows.with_columns(
        rows[v].set(pl.Series(rng.random(40_000) < hidden), None) for v in "AB"
    )
    net = Network(states, parents).fit(rows)
    assert net.table("A") == pytest.approx([0.3, 0.7], abs=0.015)
    assert np.allclose([net.table("B"), net.table("C")], link, atol=0.015)


def test_the_stolen_car(examples):
    cars = pl.read_csv(examples / "cars.csv")
    *signs, target = cars.columns
    states = {column.name: sorted(set(column)) for column in cars}
    net = Network(states, {sign: [target] for sign in signs}).fit(examples / "cars.csv", m=3)
    case = dict(zip(signs, ["Red", "SUV", "Domestic"], strict=True))
    assert net.query(target, case) == pytest.approx([9 / 14, 5 / 14])


def test_samples_are_seeded_and_follow_the_tables(pump):
    cases = pump.sample(100_000, seed=0)
    assert pump.sample(50, seed=1).equals(pump.sample(50, seed=1))
    assert pump.sample(0).columns == pump.variables
    learned = pump.fit(cases, m=0)
    assert learned.table("Noise")[0, 0, 2] == 0
    for name in pump.variables:
        assert np.abs(learned.table(name) - pump.table(name)).max() < 0.04


def test_names_stay_text_in_a_notebook():
    net = Network({"<script>": ["<b>", "&"]})
    assert "1 variable" in repr(net)
    assert "&lt;script&gt;" in net._repr_html_()
    assert not re.search("<script|<b>", net._repr_html_())
