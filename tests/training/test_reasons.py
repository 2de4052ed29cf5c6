"""The strongest reasons for each row, in words."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import bayesrule as br

pytestmark = pytest.mark.filterwarnings("ignore::bayesrule.BayesruleWarning")


def loans(rows, seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=rows)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.poisson(20 + 10 * y), "D")
    return pd.DataFrame(
        {
            "debt": rng.normal(2.0 * y).round(2),
            "home": np.array(["own", "rent"])[rng.binomial(1, 0.3 + 0.4 * y)],
            "opened": days.strftime("%Y-%m-%d"),
            "rate": [f"{k}%" for k in rng.poisson(5 + 3 * y)],
            "y": np.array(["good", "bad"])[y],
        }
    )


@pytest.mark.parametrize("model", ["auto", "naive"])
def test_reasons_are_the_cells_that_favour_the_decision_most(model):
    table = loans(300, 0)
    why = br.fit(table, model=model).explain(table[:40], costs={"bad": 3})
    for row, found in enumerate(why.reasons(5).rows()):
        own = why.decisions.choice[row]
        odds = why.evidence[row, :, own] - why.evidence[row, :, 1 - own]
        columns = [why.columns[j] for j in np.argsort(-odds) if odds[j] >= 0.005]
        expected = [f"{name} = {table[name][row]}".removesuffix(".0") for name in columns]
        assert list(found) == expected + [None] * (5 - len(expected))


def test_a_reviewed_row_gets_both_sides():
    cells = {"a": [*"xxxyyyyx"], "b": [*"uuvvvvuu"], "y": [*"ppppqqqq"]}
    model = br.fit(cells | {"b": [*"uuuvvvvu"]}, model="naive", group=False)
    why = model.explain({"a": "x", "b": "v"}, review=0.1)
    assert set(why.reasons(2).row(0)) == {"a = x (for p)", "b = v (for q)"}


@pytest.mark.parametrize("model", ["auto", "naive"])
def test_a_text_is_shown_by_its_most_telling_word(model):
    rng = np.random.default_rng(1)
    y, plain = rng.integers(2, size=200), ["the", "food", "was", "here", "we", "ate", "soup"]
    texts = [" ".join([*rng.choice(plain, 6), ["tasty", "awful"][c], "!"]) for c in y]
    fitted = br.fit({"review": texts, "y": y}, model=model, kinds="text")
    found = fitted.explain({"review": ["we ate awful soup!", "the food was tasty"]}).reasons(1)
    assert found["reason_1"].to_list() == ["review has “awful”", "review has “tasty”"]


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.xlsx"])
def test_predict_streams_them_to_every_format(run, shrunk, name):
    table = loans(300, 0)
    table.to_csv("table.csv", index=False)
    run("fit", "table.csv", "-o", "model.json")
    assert run("predict", "model.json", "table.csv", "--reasons", 3, "-o", name).code == 0
    read = {"csv": pd.read_csv, "parquet": pd.read_parquet, "xlsx": pd.read_excel}[name[4:]]
    found, expected = read(name), br.load("model.json").explain("table.csv").reasons(3)
    for column in expected.columns:
        assert found[column].fillna("").tolist() == expected[column].fill_null("").to_list()
    assert expected.schema["reason_3"] == pl.String
    assert run("predict", "model.json", "table.csv", "--reasons", 0).code == 2


def test_a_bound_and_an_amount_are_quoted_as_written(tmp_path):
    rng = np.random.default_rng(2)
    y = np.arange(200) % 2
    crp, fee = rng.poisson(2 + 9 * y), rng.poisson(20 + 30 * y)
    cells = {"crp": np.where(crp < 3, "<3", crp.astype(str)), "fee": [f"${k}" for k in fee], "y": y}
    pd.DataFrame(cells).to_csv(tmp_path / "lab.csv", index=False)
    found = br.fit(tmp_path / "lab.csv", model="naive").explain(tmp_path / "lab.csv").reasons(2)
    row = int(np.argmax((crp < 3) & (y == 0)))
    assert set(found.row(row)) == {"crp = <3", f"fee = ${fee[row]}"}
