"""What a model says about leaks, unusual rows, and rows from which to estimate a prior."""

import numpy as np
import pandas as pd
import pytest

import bayesrule as br

pytestmark = pytest.mark.filterwarnings("ignore::bayesrule.BayesruleWarning")


def draw(rows, seed, share=0.3):
    rng = np.random.default_rng(seed)
    y = (rng.random(rows) < share).astype(int)
    table = pd.DataFrame(rng.normal(size=(rows, 3)) + y[:, None], columns=list("abc"))
    return table.assign(site=rng.choice(["north", "south"], rows), y=y)


LEAKS = {
    "a copy": lambda y, rng: np.array(["no", "yes"])[y],
    "a copy with slips": lambda y, rng: np.where(rng.random(len(y)) < 0.003, 1 - y, y),
    "filled for one class": lambda y, rng: np.where(y, rng.normal(size=len(y)), np.nan),
    "a later measurement": lambda y, rng: y * 10 + rng.random(len(y)),
}


@pytest.mark.parametrize("share", [0.3, 0.02])
@pytest.mark.parametrize("leak", LEAKS)
def test_a_column_that_gives_the_class_away_is_named(leak, share):
    table = draw(3000, 0, share)
    assert br.fit(table, model="naive").notes == ()
    table = table.assign(after=LEAKS[leak](table.y.to_numpy(), np.random.default_rng(1)))
    for learn in (br.fit, br.evaluate):
        with pytest.warns(br.BayesruleWarning, match="likely leak: 'after' alone"):
            learn(table, "y", model="naive")


def test_a_column_that_is_filled_for_one_class_of_several_is_named():
    table = draw(600, 0).assign(y=np.arange(600) % 4)
    assert "'c' alone" in br.fit(table.assign(c=table.c.where(table.y == 2))).notes[0]


@pytest.mark.parametrize("model", ["auto", "naive", "tan", "qda"])
def test_predict_ends_with_one_line_on_unusual_rows(model, run, both_ways):
    draw(1000, 0).to_csv("train.csv", index=False)
    run("fit", "train.csv", "--model", model, "-o", "model.json")
    rows = draw(300, 1)
    rows[list("abc")] = rows[list("abc")].clip(-1, 1.5)
    rows.to_csv("usual.csv", index=False)
    last = run("predict", "model.json", "usual.csv").err.splitlines()[-1]
    assert last == "Of 300 rows, none has an unseen level, a new gap or a far value."
    rows.loc[:2, "site"], rows.loc[10:16, "b"], rows.loc[100:, "a"] = "west", np.nan, -5
    rows.to_csv("odd.csv", index=False)
    last = run("predict", "model.json", "odd.csv").err.splitlines()[-1]
    assert last.startswith(
        "Of 300 rows, 3 have unseen levels, in 'site'; 7 have new gaps, in 'b'; "
        "200 have far values, in 'a'."
    )
    with pytest.warns(br.BayesruleWarning, match="200 have far values"):
        br.load("model.json").predict(rows)


@pytest.mark.parametrize("model", ["auto", "naive"])
def test_a_column_whose_levels_are_mostly_unseen_is_refused(model):
    table = draw(500, 0)
    fitted = br.fit(table, model=model)
    for method in (fitted.predict_proba, fitted.decide):
        with pytest.raises(br.InputError, match=r"column 'site' .* such as '[NS]'"):
            method(table.assign(site=table.site.str[0].str.upper()))
    names = [f"n{k}" for k in np.random.default_rng(0).integers(600, size=500)]
    fitted = br.fit(table.assign(site=names), model=model)
    assert len(fitted.predict(table)) == 500  # New levels are usual in such a column.


@pytest.mark.parametrize("model", ["auto", "naive"])
def test_the_interval_of_an_estimated_prior_covers_the_truth(model):
    def interval(seed):
        table = draw(600, seed).assign(d=lambda t: t.a, e=lambda t: t.a)  # `naive` is too sure.
        rows = draw(2000, seed + 100, 0.7).assign(d=lambda t: t.a, e=lambda t: t.a)
        return br.fit(table, "y", model=model).rule(rows, prior="estimate").prior_interval[1]

    low, high = np.transpose([interval(seed) for seed in range(30)])
    assert np.mean((low < 0.7) & (high > 0.7)) >= 0.85
    assert np.mean(high - low) < 0.25


def test_one_row_hardly_moves_an_estimated_prior():
    model, row = br.fit(draw(2000, 0)), {"a": 2, "b": 2, "c": 1, "site": "north"}
    decisions = model.decide(row, prior="estimate")
    np.testing.assert_allclose(decisions.posterior, model.predict_proba(row), atol=0.01)
    assert "(0 to 1)" in decisions.rule.remarks[0]
    given = br.decide([[0.1, 5]], classes=["a", "b"], prior="estimate")
    assert given.rule.prior[0] == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda t: t.assign(a=t.a - 9), "'a' is outside its training range"),
        (lambda t: t.assign(c=t.c / 10), "'c' is above .* in 0% of them"),
    ],
)
def test_rows_that_are_no_mix_of_the_classes_get_no_estimate(change, cause):
    with pytest.raises(br.InputError, match=f"not a mix.*{cause}"):
        br.fit(draw(2000, 0)).decide(change(draw(1000, 1)), prior="estimate")


def test_rows_whose_scores_no_mix_gives_get_no_estimate():
    """The classes lie far apart, and these rows lie between them."""
    rng, y = np.random.default_rng(0), np.arange(2000) % 2
    model = br.fit(rng.normal(5 * y)[:, None], y, model="naive")
    with pytest.raises(br.InputError, match="would have other scores"):
        model.decide(rng.normal(2.5, 0.1, (1000, 1)), prior="estimate")


def test_a_subpopulation_is_no_mix_of_the_classes():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=2000)
    sex = np.where(rng.random(2000) < 0.4 + 0.3 * y, "m", "f")
    table = pd.DataFrame({"x": rng.normal(y), "sex": sex, "y": y})
    model, women = br.fit(table), table[table.sex == "f"]
    with pytest.raises(br.InputError, match="'sex' is 'm' in 0% of them"):
        model.decide(women, prior="estimate")
    assert model.decide(table[table.y == 1], prior="estimate").rule.prior[1] > 0.9


@pytest.mark.parametrize("seed", range(4))
def test_an_estimated_prior_keeps_a_rare_class(seed):
    rng = np.random.default_rng(seed)
    y = np.arange(60_000) % 500 == 0
    x = rng.normal(size=(60_000, 2)) + 1.5 * y[:, None]
    rule = br.fit(x, y, model="naive").decide(x, prior="estimate").rule
    assert rule.prior[1] > 0.002 / 3
    assert rule.prior_interval[1, 0] <= 0.002 <= rule.prior_interval[1, 1]
