"""Testing a saved model on labelled rows, tidy or not."""

import json

import numpy as np
import pandas as pd
import pytest

import bayesrule as br

pytestmark = pytest.mark.filterwarnings("ignore::bayesrule.BayesruleWarning")


@pytest.fixture
def named(cases):
    def named(rows, seed=0):
        table = cases(rows, seed=seed)
        return table.assign(y=np.array(["well", "ill"])[table.y])

    return named


def test_the_cost_is_what_those_rows_cost_under_the_models_own_decisions(named, both_ways):
    model, rows = br.fit(named(400)), named(900, 1)
    rows = rows[(rows.y == "ill") | (rows.index % 5 == 0)]  # Far more ill than in training.
    rows = rows.assign(x=rows.x.where(rows.index % 7 > 0))
    for options in {"costs": {"ill": 6}, "review": 0.7}, {"recall": {"ill": 0.8}}:
        found, decided = model.evaluate(rows, **options), model.decide(rows, **options)
        losses = decided.rule.loss[(rows.y == "well").to_numpy(int), decided.choice]
        assert found.chosen.real_cost == pytest.approx(1000 * losses.mean())
        assert found.chosen.claimed_cost == pytest.approx(1000 * decided.risk.mean())
        assert found.to_dict()["per_1000"]["prior"]["ill"] == pytest.approx(
            (rows.y == "ill").mean()
        )
    assert (found.method, found.rows, found.folds) == ("saved", len(rows), None)


def test_a_class_that_the_model_never_saw_is_an_error(named, both_ways):
    model, rows = br.fit(named(90), model="naive"), named(3000, 1)
    rows.loc[1501, "y"] = "rare"
    costs = {("ill", "well"): 20, ("well", "ill"): 20}  # Deciding "rare" would be cheap.
    with pytest.warns(br.BayesruleWarning, match="never learned 'rare'"):
        found = model.evaluate(rows, costs=costs)
    assert found.error == pytest.approx((model.predict(rows) != rows.y).mean())
    assert found.recall["rare"] == found.chosen.per_thousand["rare"] == 0
    clean = model.evaluate(rows.drop(index=1501))
    assert (found.auc, found.brier) == pytest.approx((clean.auc, clean.brier), abs=1e-3)


def test_a_class_that_the_rows_lack_has_no_figures(named):
    model, rows = br.fit(named(90), model="naive"), named(200, 1).query("y == 'well'")
    with pytest.warns(br.BayesruleWarning, match="No tested row is of the class 'ill'"):
        record = json.loads(json.dumps(model.evaluate(rows).to_dict(), allow_nan=False))
    assert record["auc"] is record["recall"]["ill"] is None
    assert record["per_1000"]["real_cost"] == pytest.approx(1000 * record["error"])
    with pytest.raises(br.InputError, match="stated prior cannot be measured"):
        model.evaluate(rows, prior={"ill": 0.1})


def test_labels_written_otherwise(named, both_ways):
    model, rows = br.fit(named(90), model="naive"), named(300, 1)
    error = pytest.approx((model.predict(rows) != rows.y).mean())
    assert model.evaluate(rows.assign(y=rows.y.str.upper())).error == error
    assert model.evaluate(rows.rename(columns={"y": "truth"}), "truth").error == error
    assert model.evaluate(rows[["x", "z"]], rows.y).error == error
    with pytest.raises(br.InputError, match="as it learned them: 'ill', 'well'"):
        model.evaluate(rows.assign(y=(rows.y == "ill") * 1))
    with pytest.raises(br.InputError, match="does not know: 'positive'"):
        model.evaluate(rows.replace("ill", "positive"))
    with pytest.raises(br.InputError, match="true class"):
        model.evaluate(rows[["x", "z"]])
    with pytest.warns(br.BayesruleWarning, match="100 rows with no class"):
        assert model.evaluate(rows.assign(y=rows.y.where(rows.index % 3 > 0))).rows == 200


def test_rows_that_were_learned_are_never_tested(named, both_ways):
    old, new = named(300), named(200, 1)
    model = br.fit(old, model="naive")
    with pytest.warns(br.BayesruleWarning, match="Left out 300 rows"):
        found = model.evaluate(pd.concat([old, new]))
    assert (found.rows, found.error) == (200, pytest.approx((model.predict(new) != new.y).mean()))
    for rows in old, old.sample(frac=1, random_state=0), old[:150], old.assign(y=old.y.str.upper()):
        with pytest.raises(br.InputError, match="falsely low"):
            model.evaluate(rows)


def test_the_fits_weights_groups_and_reading_options_hold(named, tmp_path, both_ways):
    def table(seed):
        rows = named(240, seed).assign(w=np.linspace(0.5, 3, 240), site=np.arange(240) % 4 + seed)
        return rows.assign(x=rows.x.where(rows.index % 9 > 0, -999))

    model = br.fit(table(0), "y", model="naive", weight="w", group="site", missing=["-999"])
    (rows := table(1)).to_csv(tmp_path / "new.csv", index=False)
    found = model.evaluate(tmp_path / "new.csv")
    wrong = model.predict(rows.replace(-999, np.nan)) != rows.y
    assert found.error == pytest.approx(np.average(wrong, weights=rows.w))
    by_site = {str(k): np.average(wrong[r.index], weights=r.w) for k, r in rows.groupby("site")}
    for own in found, model.evaluate(rows, group=rows.site):
        assert {site.name: site.error.value for site in own.slices} == pytest.approx(by_site)
    with pytest.warns(br.BayesruleWarning, match="Each counts once"):
        assert model.evaluate(rows.drop(columns="w")).error == pytest.approx(wrong.mean())
    with pytest.warns(br.BayesruleWarning, match="one group"):
        assert np.ptp(model.evaluate(rows.assign(site=9)).interval) < 0.2


def test_copies_among_the_test_rows_do_not_narrow_the_intervals(named):
    model, rows = br.fit(named(90), model="naive"), named(200, 1)
    once, often = model.evaluate(rows), model.evaluate(pd.concat([rows] * 4))
    assert often.measures.auc == pytest.approx(once.measures.auc)
    assert often.interval == pytest.approx(once.interval, abs=0.005)


def test_a_subject_column_is_found_among_the_test_rows(named):
    model, rows = br.fit(named(90), model="naive"), named(80, 1).assign(patient=range(100, 180))
    visits = pd.concat([rows] * 5).sample(frac=1, random_state=0)
    visits[["x", "z"]] += np.random.default_rng(0).normal(0, 0.3, (400, 2))
    with pytest.warns(br.BayesruleWarning, match="'patient'"):
        found = model.evaluate(visits)
    assert found.interval == pytest.approx(model.evaluate(visits, group="patient").interval)


def test_unusual_rows_are_warned_of(named, both_ways):
    model, rows = br.fit(named(90), model="naive"), named(300, 1)
    with pytest.warns(br.BayesruleWarning, match="Of 300 rows, 300 have far values, in 'x'"):
        model.evaluate(rows.assign(x=rows.x + 100))


def test_the_command(run, examples):
    study, later = examples / "study.csv", examples / "february.csv"
    run("fit", study, "--model", "naive", "-o", "m.json")
    record = json.loads(run("evaluate", "m.json", later, "--cost", "malignant=5", "--json").out)
    assert record["auc"] == br.load("m.json").evaluate(later).auc
    assert record["metrics"]["malignant"].keys() == {"sensitivity", "specificity", "ppv", "npv"}
    assert run("evaluate", "m.json", later, "--report", "r.html").code == 0
    for arguments, words in [
        (["m.json"], "name a file of labelled rows"),
        ([later, "m.json"], "Name it first"),
        (["m.json", study], "falsely low"),
        (["m.json", later, "--model", "lda"], "takes no --model"),
        (["m.json", later, "--folds", "3"], "--folds needs --time"),
    ]:
        outcome = run("evaluate", *arguments)
        assert outcome.code
        assert words in outcome.err
