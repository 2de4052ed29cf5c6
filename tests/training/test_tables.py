"""Learning from the tables that users bring."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayesrule as br


def write(tmp_path, text, name="table.csv"):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return tmp_path / name


def test_labels_are_kept_as_written(tmp_path):
    labels = ["NA", "None", "01", "1", "1.5"]
    path = write(
        tmp_path,
        "x,y\n" + "".join(f"{k}.{r},{label}\n" for r in (1, 5) for k, label in enumerate(labels)),
    )
    with pytest.warns(br.BayesruleWarning, match="'NA'|'None'"):
        model = br.fit(path, model="naive")
    assert model.counts == dict.fromkeys(sorted(labels), 2)
    assert model.rule(prior={"01": 0.6}).prior[0] == pytest.approx(0.6)


def test_labels_that_differ_in_case_are_refused_unless_meant():
    table = {"x": [1.5, 2, 3, 4], "y": ["yes", "Yes", "yes ", "no"]}
    with pytest.raises(br.InputError, match="'Yes', 'yes', 'yes '"):
        br.fit(table)
    assert len(br.fit(table, exact_labels=True).classes) == 4


def test_two_unicode_forms_of_a_label_are_one_class():
    table = {"x": [1.5, 2, 3, 4], "y": ["cafe\u0301", "caf\u00e9", "tea", "tea"]}
    assert br.fit(table).counts == {"caf\u00e9": 2, "tea": 2}


def test_near_twins_among_labels_are_refused_and_among_levels_noted():
    for twin in ("yes.", "ｙｅｓ"):
        with pytest.raises(br.InputError, match="Spell them alike"):
            br.fit({"x": [1.5, 2, 3], "y": ["yes", twin, "no"]})
        with pytest.raises(br.InputError, match="Spell them alike"):
            br.vote([0.2, 0.4, 0.4], ["yes", twin, "no"])
    with pytest.warns(br.BayesruleWarning, match="In 'x', 'Aa', 'aa' are different levels"):
        br.fit({"x": ["Aa", "aa", "aa"], "y": ["p", "q", "q"]})


def test_rows_without_a_class_are_left_out_and_named(tmp_path):
    with pytest.warns(br.BayesruleWarning, match=r"2 rows with no class.*line 3"):
        model = br.fit(write(tmp_path, "x,y\n1,a\n2,\n3,b\n4,\n"), model="naive")
    assert model.counts == {"a": 1, "b": 1}


@pytest.mark.parametrize("model", ["auto", "naive"])
def test_one_class_can_be_learned_but_not_decided(model):
    fitted = br.fit({"x": [1.5, 2, 3], "y": ["a"] * 3}, model=model)
    for method in (fitted.predict_proba, fitted.decide):
        with pytest.raises(br.InputError, match="one class"):
            method({"x": 1})


def test_ids_prose_and_measurements_are_told_apart():
    rng = np.random.default_rng(0)
    table = {
        "row": np.arange(200),
        "patient_id": rng.integers(10**9, size=200),
        "code": [f"S-{k}" for k in rng.permutation(200)],
        "income": rng.integers(10**6, size=200),
        "hour": np.arange(200) % 24,
        "age": np.sort(rng.integers(18, 90, size=200)),
        "answer": rng.choice(["strongly agree", "neither agree nor disagree"], 200),
        "remark": [
            " ".join(rng.choice(["late", "cold", "fine", "very", "not"], 6)) for _ in range(200)
        ],
        "y": rng.integers(2, size=200),
    }
    with pytest.warns(br.BayesruleWarning, match="'row', 'patient_id', 'code'"):
        kinds = list(br.fit(table, model="naive").columns.values())
    assert kinds == ["ignore"] * 3 + ["gaussian"] * 3 + ["categorical", "text"]


def test_levels_and_dates_match_between_a_file_and_a_frame(tmp_path):
    path = write(
        tmp_path,
        "day,paid,grade,y\n2024-01-03,TRUE,1,a\n2024-01-01,TRUE,1,a\n2024-03-01,FALSE,2,b\n2024-02-01,TRUE,2,b\n",
    )
    model = br.fit(path, model="naive", kinds={"grade": "categorical"})
    frame = pd.read_csv(path, parse_dates=["day"]).astype({"grade": float})
    np.testing.assert_allclose(model.predict_proba(frame), model.predict_proba(path))
    with pytest.raises(br.InputError, match="serial dates"):
        model.predict(write(tmp_path, "day,paid,grade\n45306,TRUE,1\n", "serial.csv"))


def test_an_empty_row_is_a_case_unless_it_pads_the_end(examples, tmp_path):
    model = br.fit(examples / "cars.csv", model="naive")
    path = write(tmp_path, "Color,Type,Origin\nRed,SUV,Domestic\n,,\nRed,SUV,Domestic\n,,\n,,\n")
    with pytest.warns(br.BayesruleWarning, match="Kept .* line 3|Left out .* line 5"):
        assert model.decide(path).note.tolist() == ["", "tie; new gap", ""]


@pytest.mark.parametrize("model", ["naive", "auto"])
def test_a_streamed_file_sorted_by_class_with_surprises_on_its_last_line(
    model, tmp_path, monkeypatch
):
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1, 2], 20_000)
    frame = pd.DataFrame(
        {
            "x": rng.integers(100, size=len(y)) + 80 * y,
            "level": rng.choice(["p", "q"], len(y)),
            "y": y,
        }
    )
    path = write(tmp_path, frame.to_csv(index=False) + "2.5,新,3\n")
    whole = br.fit(path, model=model)
    monkeypatch.setattr("bayesrule.base.sizes.SAMPLE_ROWS", 3000)
    monkeypatch.setattr("bayesrule.base.sizes.BATCH_BYTES", 50_000)
    streamed = br.fit(path, model=model)
    assert streamed.counts == {"0": 20_000, "1": 20_000, "2": 20_000, "3": 1}
    difference = np.abs(streamed.predict_proba(path) - whole.predict_proba(path)).mean()
    assert difference < (1e-12 if model == "naive" else 0.01)
    assert br.evaluate(path, model=model).error == pytest.approx(0.4 / 3, abs=0.01)


def test_the_same_data_is_not_added_twice(examples, tmp_path):
    cars = examples / "cars.csv"
    model = br.fit(cars, model="naive")
    copy = write(tmp_path, cars.read_text())
    for again in (
        lambda: model.update(copy),
        lambda: br.merge([model, model]),
        lambda: br.fit([cars, copy]),
    ):
        with pytest.raises(br.InputError, match="count twice"):
            again()


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ({}, {}, "bins, trees and weights"),
        ({"model": "naive"}, {"model": "lda"}, "one is naive"),
        ({"model": "tan"}, {"model": "tan"}, "different bins"),
        ({"model": "naive"}, {"model": "naive", "kinds": {"x": "kernel"}}, r"x \(kernel\)"),
        (
            {"model": "naive", "kinds": "binned"},
            {"model": "naive", "kinds": "binned", "m": 5},
            "settings",
        ),
    ],
)
def test_an_unsound_merge_is_refused_with_the_reason(examples, first, second, cause):
    points = pd.read_csv(examples / "points.csv")
    with pytest.raises(br.InputError, match=cause):
        br.merge([br.fit(points[:30], **first), br.fit(points[30:], **second)])


def test_an_evaluation_of_two_normal_classes():
    rng = np.random.default_rng(0)
    y = (rng.random(20_000) < 0.5).astype(int)
    table = {"x": rng.normal(2.0 * y), "noise": rng.normal(size=len(y)), "y": y}
    evaluation = br.evaluate(table, model="naive", prior={1: 0.1}, costs={1: 9})
    bayes, wrong = stats.norm.cdf(-1), round(evaluation.error * len(y))
    assert evaluation.error == pytest.approx(bayes, abs=0.008)
    assert evaluation.interval == pytest.approx(
        stats.binomtest(wrong, len(y)).proportion_ci(method="wilson")
    )
    assert evaluation.confusion.sum(axis=1).tolist() == np.bincount(y).tolist()
    assert evaluation.baseline == pytest.approx(min(y.mean(), 1 - y.mean()))
    assert bayes / 2 < evaluation.floor <= evaluation.error
    assert next(iter(evaluation.importance)) == "x"
    # At this prior and cost the threshold stays half way between the means.
    outcome = evaluation.chosen
    assert (outcome.real_cost, outcome.claimed_cost) == pytest.approx((1800 * bayes,) * 2, rel=0.05)
    assert outcome.per_thousand[1] == pytest.approx(900 * bayes + 100 * (1 - bayes), rel=0.05)


def test_too_many_classes_or_an_unknown_option_is_refused():
    with pytest.raises(br.InputError, match="Too many classes"):
        br.fit({"x": np.zeros(10_001), "y": np.arange(10_001) / 7}, "y")
    with pytest.raises(br.InputError, match="nearest is 'kinds'"):
        br.fit({"x": [1], "y": [1]}, kind="binned")


@pytest.mark.filterwarnings("ignore::bayesrule.BayesruleWarning")
def test_files_as_their_publishers_saved_them(public_data):
    for name, facts in json.loads((public_data / "raw/index.json").read_text()).items():
        path, target = public_data / "raw" / name, facts["label_column"] or facts["label_index"] + 1
        if facts["format"] == "libsvm":
            counts = {int(label): count for label, count in br.fit(path).counts.items()}
            assert counts == {int(label): n for label, n in facts["class_counts"].items()}
        else:
            assert br.fit(path, target).counts == facts["class_counts"]
