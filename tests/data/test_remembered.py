"""A model reads a new table as it read its own, and refuses one that contradicts it."""

import json
import subprocess
import sys
import warnings
from datetime import date, timedelta

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.special import expit

import bayesrule as br

# For A = {0, 2} and B = {4, 6}, P(A | 2.5) is s(2), whatever the origin and the unit.
AT_TWO_AND_A_HALF = expit(2)


@pytest.fixture
def save(tmp_path):
    def save(*lines):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.csv"
        path.write_text("\n".join(lines) + "\n", encoding="utf-8")
        return path

    return save


@pytest.fixture
def learn(save, tmp_path):
    """Fit two cells of A and two of B, and pass the model through its file."""

    def learn(*cells, **options):
        rows = (f"{cell};{label}" for cell, label in zip(cells, "AABBAB", strict=False))
        br.fit(save("x;y", *rows), "y", model="naive", **options).save(tmp_path / "model.json")
        return br.load(tmp_path / "model.json")

    return learn


@pytest.fixture(params=["file", "dict", "pandas", "polars", "dask"])
def ask(request, save):
    """P(A) for some cells, given in each kind of table."""

    def ask(model, *cells, **options):
        columns = {"x": list(cells), "other": ["p"] * len(cells)}
        table = {
            "file": lambda: save("x;other", *(f"{'' if c is None else c};p" for c in cells)),
            "dict": lambda: columns,
            "pandas": lambda: pd.DataFrame(columns),
            "polars": lambda: pl.DataFrame(columns),
            "dask": lambda: dd.from_pandas(pd.DataFrame(columns), npartitions=1),
        }[request.param]()
        return np.asarray(model.predict_proba(table, **options))[:, 0].tolist()

    return ask


def test_missing_markers(learn, ask):
    model = learn(0, 2, 4, 6, -999, -999, missing=["-999"])
    assert ask(model, 2.5, -999.0) == pytest.approx([AT_TWO_AND_A_HALF, 0.5])
    assert ask(model, 2.5, -999.0, missing=2.5) == pytest.approx([0.5, 1])


@pytest.mark.parametrize("form", [np.array, pd.DataFrame, sparse.csr_array])
def test_missing_markers_in_a_matrix(form):
    x = np.array([[0], [2], [4], [6], [-999], [-999]])
    model = br.fit(form(x), list("AABBAB"), model="naive", kinds="gaussian", missing="-999")
    found = model.predict_proba(form(np.array([[2.5], [-999]])))[:, 0]
    assert found == pytest.approx([AT_TWO_AND_A_HALF, 0.5])
    assert x[-1] == -999


def test_no_markers_keeps_na_as_a_level(learn, ask):
    assert ask(learn("NA", "NA", "EU", "EU", missing=[]), "NA") == pytest.approx([3 / 4])
    frame = br.fit({"x": ["NA", "NA", "EU", "EU"], "y": list("AABB")}, model="naive")
    assert ask(frame, "NA") == pytest.approx([3 / 4])


def test_the_usual_markers_of_a_file_hold_in_a_frame(learn, ask):
    model = learn("r", "r", "g", "g", "?", "?")
    assert ask(model, "?", "r") == pytest.approx([0.5, 3 / 4])
    assert model.decide({"x": "?"}).note.tolist() == ["tie"]


def test_the_decimal_mark(learn, ask):
    model = learn("1.000", "3.000", "5.000", "7.000", decimal=",")
    assert ask(model, "3.500") == pytest.approx([AT_TWO_AND_A_HALF])
    assert ask(model, "3500.0") == pytest.approx([AT_TWO_AND_A_HALF])  # It proves another mark.
    assert ask(learn("0,5", "2,5", "4,5", "6,5"), "3,000") == pytest.approx([AT_TWO_AND_A_HALF])


def test_the_date_order(learn, ask):
    model = learn(*(f"0{day}/02/2024" for day in (1, 5, 9)), "13/02/2024")
    assert ask(model, "06/02/2024") == pytest.approx([AT_TWO_AND_A_HALF])
    assert ask(model, date(2024, 2, 6)) == pytest.approx([AT_TWO_AND_A_HALF])
    with pytest.raises(br.InputError, match=r"'x': '02/.* learned them day-first"):
        ask(model, "02/06/2024", "02/20/2024")
    assert ask(model, "02/06/2024", dates="month-first") == pytest.approx([AT_TWO_AND_A_HALF])


@pytest.mark.parametrize(("form", "other"), [("{} kg", "120 lb"), ("${}", "€120")])
def test_the_unit(learn, ask, form, other):
    model = learn(*map(form.format, (0, 2, 4, 6)))
    assert ask(model, form.format(2.5)) == ask(model, 2.5) == pytest.approx([AT_TWO_AND_A_HALF])
    with pytest.raises(br.InputError, match=f"'x': '{other}' is in '(lb|€)'.* in '(kg|\\$)'"):
        ask(model, form.format(1), form.format(2), other)


def test_days_are_a_unit_and_a_duration(learn, ask):
    model = learn("0 days", "2.0 days", "4 days", "6 days")
    for cell in 2.5, "2.5 days", "60:00:00":
        assert ask(model, cell) == pytest.approx([AT_TWO_AND_A_HALF])
    found = model.predict_proba({"x": timedelta(2.5)})
    assert found[0, 0] == pytest.approx(AT_TWO_AND_A_HALF)


def test_units_must_agree_between_files_and_shards(save, learn):
    paths = [save("x,y", f"1 {unit},A", f"2 {unit},B") for unit in ("kg", "lb")]
    with pytest.raises(br.InputError, match=r"'lb'.*'kg'"):
        br.fit(paths)
    with pytest.raises(br.InputError, match=r"'kg'.*'lb'"):
        br.merge(br.fit(path, model="naive") for path in paths)
    with pytest.warns(br.BayesruleWarning, match="'x' is in 'lb'"):
        learn(0, 2, 4, 6).predict(paths[1])


@pytest.mark.parametrize(
    ("learned", "cell", "cause"),
    [
        ("2024-01-0{}", 45306, "numbers such as '45306'.* as dates"),
        ("2024-01-0{}", "12:30:00", "times or durations such as '12:30:00'"),
        ("{}", date(2024, 1, 31), "dates such as '2024-01-31'.* as numbers"),
        ("0{}:30:00", 0.25, "numbers such as '0.25'"),
        ("{}", "high", "'high' is not a number"),
        ("2024-01-0{}", "true", "'true' is not a date"),
    ],
)
def test_another_type_is_refused_and_a_blank_column_is_a_gap(learn, ask, learned, cell, cause):
    model = learn(*map(learned.format, (1, 3, 5, 7)))
    with pytest.raises(br.InputError, match=f"column 'x'.*{cause}"):
        ask(model, cell, cell)
    assert ask(model, None) == ask(model, np.nan) == pytest.approx([0.5])


def test_unreadable_cells_are_counted_over_all_batches(save, both_ways):
    rows = [f"{'oops' if k < 247 else k % 97},{k % 2}" for k in range(3000)]
    with pytest.warns(br.BayesruleWarning, match="line 2, column 'x': 'oops'.* has 247 such"):
        model = br.fit(save("x,y", *rows), model="naive")
    with pytest.warns(br.BayesruleWarning, match="has 247 such"):
        model.predict(save("x,y", *rows[:600]))
    for method in model.predict, model.explain, model.update:
        with pytest.raises(br.InputError, match="'x': 'oops' is not a number"):
            method(save("x,y", *rows[:400]))


def test_the_readers_notes_are_kept_and_are_no_warnings(save, run):
    path = save("x;y", "1 kg;A", "2 kg;A", "4 kg;B", "6 kg;B", "Total;")
    with warnings.catch_warnings(action="error"):
        notes = " ".join(br.fit(path, model="naive").notes)
    assert all(words in notes for words in ("row of totals", "unit", "separated by"))
    assert run("fit", path, "--model", "naive").err.count("row of totals") == 1


@pytest.mark.parametrize(("marker", "cell", "chance"), [("-999", "-999", 0.5), ("", "NA", 0.75)])
def test_the_commands_remember_the_markers(save, run, marker, cell, chance):
    path = save("x,y", f"{cell},A", f"{cell},A", "7,B", "7,B")
    options = ("--model", "naive", "--kind", "categorical", "--missing", marker)
    assert run("fit", path, *options, "-o", "m.json").code == 0
    outcome = run("predict", "m.json", path)
    assert float(outcome.out.splitlines()[1].split(",")[0]) == pytest.approx(chance)
    assert "marked 'NA'" not in outcome.err


def test_a_learned_comma_is_not_reported_as_an_assumed_point(save, run):
    path = save("x;y", "1.000;A", "3.000;A", "5.000;B", "7.000;B")
    assert "is a decimal" in run("fit", path).err
    run("fit", path, "--decimal", ",", "-o", "m.json")
    assert "is a decimal" not in run("predict", "m.json", path).err


@pytest.mark.parametrize(
    ("old", "dated", "cells"),
    [
        (["True", "False"], False, [True, False]),
        (["true", "false"], False, [1, 0]),
        (["TRUE", "FALSE"], False, ["true", "false"]),
        (["1.0", "2.0"], False, [1, 2]),
        (["0.10000000149011612", "0.5"], False, np.float32([0.1, 0.5])),
        (["0.10000000149", "0.5"], False, [0.1, 0.5]),
        (["cafe\u0301", "tea"], False, ["caf\u00e9", "tea"]),
        (["19753", "19754"], True, [date(2024, 1, 31), date(2024, 2, 1)]),
        (["2024-01-31 00:00:00.000000", "x"], True, ["2024-01-31", "x"]),
        (["0.25", "1.5"], False, [timedelta(hours=6), timedelta(hours=36)]),
        (["PT6H", "P2D"], True, [timedelta(hours=6), timedelta(hours=48)]),
    ],
)
def test_levels_as_format_1_spelled_them_still_match(old, dated, cells, tmp_path):
    """The first level has 2 of 2 rows in A and none in B, and after the update 3 of 3."""
    tables = {"type": "tables", "levels": [old], "groups": [[0]]}
    tables["counts"] = {"shape": [3, 2], "numbers": [0, 0, 2, 0, 0, 2]}
    family = {"type": "categorical", "columns": [0], "smoothing": [{"m": None, "p": None}]}
    schema = {"names": ["x"], "kinds": ["categorical"], "named": True, "target": "y"}
    schema |= {"target_at": 1, "weight": None, "exact_labels": False, "dates": ["x"] * dated}
    summary = {"classes": ["A", "B"], "weight": {"shape": [2], "numbers": [2, 2]}, "rows": 4}
    record = {"model": "naive", "schema": schema, "held_out": None, "seen": []}
    record |= {"learner": {"type": "product", "families": [family]}}
    record |= {"summary": summary | {"parts": [tables]}}
    path = tmp_path / "old.json"
    path.write_text(json.dumps({"format": "bayesrule model", "version": 1, "record": record}))
    model, frame = br.load(path), pd.DataFrame({"x": cells})
    assert model.predict_proba(frame)[:, 0] == pytest.approx([3 / 4, 1 / 4])
    updated = model.update(frame, ["A", "B"])
    assert updated.predict_proba(frame)[:, 0] == pytest.approx([4 / 5, 1 / 5])


def test_arrays_and_plain_pandas_frames_need_no_polars():
    code = """
import sys, numpy as np, pandas as pd, bayesrule as br
frame = pd.DataFrame({"x": [0.5, 2, 4, 6], "n": [1, 2, 2, 1], "s": list("ppqq"), "b": [True] * 4})
frame["day"] = pd.to_datetime(["2024-01-01", "2024-01-05", "2024-01-02", "2024-01-09"])
for table in frame, frame[["x", "n"]].to_numpy():
    br.fit(table, list("AABB"), model="naive", missing=[-999]).predict(table)
print("polars" in sys.modules)
"""
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert printed.stdout == "False\n", printed.stderr


def _shares(path, cells):
    path.write_text("x,y\n" + "".join(f"{x},{'ab'[k % 2]}\n" for k, x in enumerate(cells)))
    return path


@pytest.mark.filterwarnings("ignore:.*far value")
@pytest.mark.filterwarnings("error:Column 'x' is learned")
def test_percentages_that_lose_or_gain_their_sign_are_refused_or_noted(tmp_path):
    signed = _shares(tmp_path / "signed.csv", ["10%", "80%", "14%", "85%"])
    plain = _shares(tmp_path / "plain.csv", [10, 80, 14, 85])
    model = br.fit(signed, model="naive")
    for table in signed, pd.DataFrame({"x": [0.1, 0.8, 0.14, 0.85]}):
        assert list(model.predict(table)) == ["a", "b", "a", "b"]
    for table in plain, pd.DataFrame({"x": [10, 80]}), {"x": 10}:
        with pytest.raises(br.InputError, match="plain number 10 counts as 1000%"):
            model.predict(table)
    with pytest.warns(br.BayesruleWarning, match=r"plain number 1\.5 counts as 150%"):
        model.predict({"x": [0.1, 1.5]})
    with pytest.warns(br.BayesruleWarning, match="its 10% counts as 0.1"):
        br.fit(plain, model="naive").predict(signed)
    with pytest.warns(br.BayesruleWarning, match="its 85% counts as 0.85"):
        br.fit(_shares(tmp_path / "mixed.csv", [10, 80, 14, "85%"]), model="naive")


def test_two_currencies_in_one_column_are_refused(tmp_path):
    with pytest.raises(br.InputError, match=r"is in '[$€]', but .* in '[$€]'"):
        br.fit(_shares(tmp_path / "t.csv", ["$10", "$80", "€14", "$85"]), model="naive")


@pytest.mark.parametrize(
    ("learned", "given"), [("{} kg", "$10"), ("{} kg", "10%"), ("${}", "10%"), ("{}%", "$10")]
)
def test_a_sign_is_refused_where_the_model_has_another_unit(learned, given, tmp_path):
    model = br.fit(_shares(tmp_path / "t.csv", map(learned.format, [10, 80, 14, 85])))
    with pytest.raises(br.InputError, match="but the column was learned in"):
        model.predict({"x": given})
