"""Dependent rows. The classes are coin tosses, so any honest error is near a half."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.ensemble import ExtraTreesClassifier

import bayesrule as br

pytestmark = pytest.mark.filterwarnings("ignore::bayesrule.BayesruleWarning")


def visits(subjects=150, each=5, noise=0.05, seed=0, shift=0.0):
    rng = np.random.default_rng(seed)
    y = np.arange(subjects) % 2
    centres = rng.normal(size=(subjects, 8)) + shift * y[:, None]
    who = rng.permutation(subjects).repeat(each)
    table = pd.DataFrame(centres[who] + noise * rng.normal(size=(len(who), 8))).add_prefix("x")
    return table.assign(who=[f"s{k}" for k in who], y=y[who])


def shuffled(table):
    return table.sample(frac=1, random_state=0)


def numbered(table):
    return table.assign(who=pd.factorize(table.who)[0])


CASES = {
    "given": (shuffled, {"group": "who"}, None),
    "given as a vector": (lambda t: t.drop(columns="who"), {"group": visits(600).who}, None),
    "names": (shuffled, {}, "share a value of 'who'"),
    "numbers": (lambda t: shuffled(numbered(t)), {}, "share a value of 'who'"),
    "ignored": (
        lambda t: shuffled(t).rename(columns={"who": "patient"}),
        {"ignore": "patient"},
        "share a value of 'patient'",
    ),
    "runs": (lambda t: t.drop(columns="who"), {}, "in runs"),
    "copies": (lambda t: shuffled(pd.concat([t[::5].drop(columns="who")] * 5)), {}, "copies"),
    "copies with their ids": (lambda t: shuffled(pd.concat([t[::5]] * 5)), {}, "copies"),
}


@pytest.fixture(params=["whole", "streamed"])
def at_every_size(request, monkeypatch):
    small = {"SAMPLE_ROWS": 1500, "HELD_ROWS": 800, "BATCH_CELLS": 4000, "OUT_OF_BAG_ROWS": 2000}
    for name, size in small.items() if request.param == "streamed" else ():
        monkeypatch.setattr(f"bayesrule.base.sizes.{name}", size)


@pytest.mark.usefixtures("at_every_size")
@pytest.mark.parametrize("model", ["auto", "neighbors"])
@pytest.mark.parametrize("case", CASES)
def test_no_row_is_tested_on_its_own_group(case, model):
    change, options, note = CASES[case]
    table = change(visits(600))
    evaluation = br.evaluate(table, "y", model=model, **options)
    low, high = evaluation.interval
    assert evaluation.error > 0.42
    assert high - low > 0.045  # 600 subjects give 0.08, and 3,000 independent rows 0.036.
    assert evaluation.rows == 3000
    assert set(evaluation.columns.items()) & {("who", "binned"), ("who", "categorical")} == set()
    assert [n for n in evaluation.notes if "kept together" in n and note not in n] == []
    assert note is None or any(note in n for n in evaluation.notes)
    fitted = br.fit(table, "y", model=model, **options)
    held, fresh = fitted.fitted.held_out, visits(seed=1).drop(columns="who")
    assert np.mean(held.log_likelihood.argmax(axis=1) != held.truth) > 0.4
    assert model != "auto" or fitted.decide(fresh).risk.mean() > 0.42


def test_overlapping_files(tmp_path):
    table = visits(600, each=1).drop(columns="who")
    paths = [tmp_path / "a.csv", tmp_path / "b.csv"]
    table[:500].to_csv(paths[0], index=False)
    table[100:].to_csv(paths[1], index=False)
    assert br.evaluate(paths).error > 0.42


def test_an_oversampled_class():
    table = visits(800, each=1).drop(columns="who")
    rare = table[table.y == 1][:50]
    evaluation = br.evaluate(shuffled(pd.concat([table[table.y == 0], *[rare] * 8])))
    assert np.mean(list(evaluation.recall.values())) < 0.62


def test_survey_weights_are_not_frequencies():
    table = visits(600, each=1).drop(columns="who")
    weights = np.random.default_rng(0).integers(100, 5000, 600)
    evaluation = br.evaluate(table.assign(w=weights), "y", weight="w")
    assert evaluation.error > 0.42
    kish = weights.sum() ** 2 / (weights @ weights)
    assert np.ptp(evaluation.interval) == pytest.approx(1.96 / np.sqrt(kish), rel=0.1)


@pytest.mark.parametrize("form", ["rows", "dummies", "counts", "surveyed"])
def test_a_table_of_few_possible_rows_keeps_its_equal_rows_apart(form):
    """The class is the parity of three levels, with 10% flipped: only equal rows can tell it."""
    rng = np.random.default_rng(0)
    codes = rng.integers(3, size=(2000, 3))
    table = pd.DataFrame(np.array(list("pqr"))[codes], columns=list("abc"))
    table = pd.get_dummies(table) if form == "dummies" else table
    table["y"], options = (codes.sum(axis=1) + (rng.random(2000) < 0.1)) % 2, {}
    if form == "counts":
        table, options = table.value_counts().reset_index(name="w"), {"weight": "w"}
    if form == "surveyed":
        table, options = table.assign(w=rng.integers(500, 1500, 2000)), {"weight": "w"}
    evaluation = br.evaluate(table, "y", **options)
    assert evaluation.error == pytest.approx(0.1, abs=0.02)
    assert np.ptp(evaluation.interval) == pytest.approx(2 * 1.96 * np.sqrt(0.09 / 2000), rel=0.2)
    assert (evaluation.notes, evaluation.rows) == ((), len(table))


@pytest.mark.parametrize("order", [None, "y", "x0", ["y", "size"]])
def test_independent_rows_get_no_groups_however_they_are_sorted(order):
    table = visits(2000, each=1, shift=1).drop(columns="who")
    size = np.random.default_rng(1).normal(size=2000)
    table = table.assign(
        size=(30 * size).round(), **{f"x{k}": table[f"x{k}"] + 3 * size for k in range(6)}
    )
    assert br.fit(table if order is None else table.sort_values(order), "y").notes == ()


def test_near_twins_that_cannot_be_grouped_are_named():
    (note,) = br.fit(shuffled(visits()).drop(columns="who")).notes
    assert "near twins" in note
    assert "`group=`" in note


def test_the_user_has_the_last_word(run):
    table = visits()
    assert br.evaluate(table, group=False).error < 0.1
    assert br.fit(table, kinds={"who": "categorical"}).columns["who"] == "categorical"
    with pytest.raises(br.InputError, match="one group"):
        br.fit(table.assign(who="same"), group="who")
    table.to_csv("visits.csv", index=False)
    table.drop(columns=["who", "y"]).to_csv("new.csv", index=False)
    assert "--group none" in run("fit", "visits.csv", "--ignore", "who").err
    assert "Warning" not in run("fit", "visits.csv", "--group", "none").err
    assert run("fit", "visits.csv", "--group", "who", "-o", "model.json").code == 0
    assert run("predict", "model.json", "new.csv").code == 0


def test_estimators_take_groups():
    table = shuffled(visits())
    X, fresh = table.filter(like="x"), visits(seed=1).filter(like="x")
    assert br.BayesClassifier().fit(X, table.y, groups=table.who).decide(fresh).risk.mean() > 0.4
    hypotheses = [ExtraTreesClassifier(10, random_state=0), br.LDAClassifier()]
    assert (
        br.BayesOptimalClassifier(hypotheses).fit(X, table.y, groups=table.who).posterior_[1] > 0.9
    )


@pytest.mark.parametrize("model", ["auto", "naive"])
def test_a_recall_holds_for_new_subjects(model):
    fresh, runs = visits(8000, each=1, seed=10**6, shift=0.5).query("y == 1"), 40

    def recall(seed):
        fitted = br.fit(visits(200, seed=seed, shift=0.5), model=model)
        return np.mean(fitted.predict(fresh, recall={1: 0.9}, confidence=0.9) == 1)

    assert sum(recall(seed) < 0.9 for seed in range(runs)) <= stats.binom.ppf(0.99, runs, 0.1)


def test_a_promise_counts_subjects_and_not_rows():
    with pytest.raises(br.InputError, match=r"needs 59 rows.* 200, worth \d\d independent"):
        br.fit(visits(40, each=10, shift=1)).rule(recall={1: 0.95})


def repeated(subjects, rows, spread, seed=0):
    """Shuffled rows of subjects whose class is a coin toss, so no model can beat 50%."""
    rng = np.random.default_rng(seed)
    own = np.arange(subjects).repeat(rows)
    values = rng.normal(size=(subjects, 8))[own] + spread * rng.normal(size=(len(own), 8))
    table = pd.DataFrame(values).add_prefix("x").assign(source=[f"s{k}" for k in own], y=own % 2)
    return table.sample(frac=1, random_state=0).reset_index(drop=True)


@pytest.mark.parametrize("ignore", [(), "source"])
@pytest.mark.parametrize("shape", [(100, 20, 1.0), (16, 100, 0.3)])
def test_a_column_that_fixes_the_class_of_alike_rows_is_a_subject(shape, ignore):
    evaluation = br.evaluate(repeated(*shape), "y", ignore=ignore)
    assert evaluation.error > 0.3
    assert "'source'" in evaluation.notes[0]


def test_loose_twins_with_no_column_are_reported():
    notes = br.fit(repeated(100, 10, 0.3).drop(columns="source"), "y").notes
    assert "near twins" in notes[0]


def hidden_copies():
    rng, table = np.random.default_rng(1), repeated(400, 1, 0).drop(columns="source")
    twice = pd.concat([table.assign(export="jan"), table.assign(export="feb")])
    levels = rng.integers(10, size=(200, 8)).astype(str).repeat(6, axis=0)
    visits = pd.DataFrame(levels).assign(lab=rng.normal(size=1200), y=np.arange(1200) // 6 % 2)
    return {
        "a column differs": (twice, {}),
        "in other named groups": (twice.assign(export=range(800)), {"group": "export"}),
        "few rows, many times": (pd.concat([table] + [table[:30]] * 15), {}),
        "only the measurement differs": (visits, {"kinds": {"lab": "binned"}}),
    }


@pytest.mark.parametrize("case", hidden_copies())
def test_copies_are_found_however_they_hide(case):
    table, options = hidden_copies()[case]
    assert br.evaluate(table.sample(frac=1, random_state=0), "y", **options).error > 0.36


def test_copies_of_rows_of_whole_numbers_are_no_table_of_few_possible_rows():
    table = (repeated(200, 1, 0).drop(columns="source") * ([10] * 8 + [1])).round()
    assert br.evaluate(pd.concat([table] * 12), "y").error > 0.36


@pytest.mark.parametrize("rows", [100, 1000])
@pytest.mark.parametrize("seed", range(3))
def test_rounded_correlated_measurements_that_coincide_are_no_copies(rows, seed):
    rng, classes = np.random.default_rng(seed), np.arange(2 * rows) % 2
    body = rng.multivariate_normal([162, 52], [[30, 35], [35, 64]], 2 * rows)
    table = (body + classes[:, None] * [12, 14]).round()
    assert not br.fit(table, classes, model="naive").notes


def test_copies_of_rounded_correlated_measurements_are_still_found():
    rng, classes = np.random.default_rng(0), np.arange(150) % 2
    table = rng.multivariate_normal([162, 52], [[30, 35], [35, 64]], 150).round()
    order = rng.permutation(450) % 150
    assert "cop" in " ".join(br.fit(table[order], classes[order], model="naive").notes)


def test_ids_that_differ_in_case_are_one_subject():
    table = shuffled(visits())
    mixed = table.assign(who=table.who.where(table.index % 3 > 0, table.who.str.upper()))
    assert br.evaluate(mixed, "y", group="who").error == br.evaluate(table, "y", group="who").error


def test_an_id_on_each_subjects_first_row_only_is_filled_down(tmp_path):
    table = visits()
    merged = table.assign(who=table.who.mask(table.who.duplicated()))
    merged.to_csv(tmp_path / "merged.csv", index=False)
    assert br.evaluate(merged, "y", group="who").error == br.evaluate(table, "y", group="who").error
    assert br.evaluate(tmp_path / "merged.csv", "y", group="who").error > 0.36


def test_blank_ids_among_shuffled_rows_are_refused_if_named_and_noted_if_found():
    table = shuffled(visits())
    table = table.assign(who=table.who.mask(table.index % 10 == 0))
    with pytest.raises(br.InputError, match="blank in 10% of the rows"):
        br.evaluate(table, "y", group="who")
    assert "too low" in " ".join(br.fit(table, "y").notes)
