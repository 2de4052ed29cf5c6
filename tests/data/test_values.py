"""Each value has one spelling and one meaning, whatever dtype holds it."""

from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.special import expit

import bayesrule as br
from bayesrule.base.names import matches
from bayesrule.data.files import FileSource
from bayesrule.data.hashing import column_hashes
from bayesrule.data.levels import exact_column
from bayesrule.data.sources import _is_path, open_source

Y = list("AABB")
SAME = {
    "True": [True, "true", "TRUE"],
    "7": [7, 7.0, "7.0", Decimal("7.00")],
    "10000000000000000": [10**16, 1e16, "1e+16"],
    "0.1": [0.1, np.float32(0.1), 0.10000000149011612, "0.10000000149", Decimal("0.10")],
    "2024-01-31": [date(2024, 1, 31), datetime(2024, 1, 31), "2024-01-31T00:00:00.000000"],
    "2024-01-31 18:00:00": [datetime(2024, 1, 31, 18, tzinfo=UTC), "2024-01-31T19:00+01:00"],
    "06:30:00": [time(6, 30), timedelta(hours=6.5), "6:30:00", "0 days 06:30:00", "PT6H30M"],
    "48:00:00": [timedelta(2), "2 days", "2 days, 0:00:00", "P2D"],
    "-01:00:00": [timedelta(hours=-1), "-1 days +23:00:00", "-PT1H"],
    "caf\u00e9": ["cafe\u0301"],
}


@pytest.mark.parametrize("series", [pd.Series, pl.Series])
@pytest.mark.parametrize(("text", "cell"), [(t, c) for t, cells in SAME.items() for c in cells])
def test_one_spelling_and_one_hash(series, text, cell):
    column, wanted = series([cell]), np.array([text], object)
    assert column_hashes(exact_column(column))[0] == column_hashes(wanted)[0]
    model = br.fit({"x": [text, text, "z", "z"], "y": Y}, model="naive")
    updated = model.update(column.to_frame("x"), ["A"])
    # P(x | A) = 4/5 and P(x | B) = 1/4, with priors 3/5 and 2/5.
    assert updated.predict_proba({"x": text})[0, 0] == pytest.approx(24 / 29)


@pytest.mark.parametrize(("learned", "asked"), [(bool, int), (int, bool), (bool, float)])
def test_booleans_are_one_and_zero(learned, asked):
    train = pd.DataFrame({"x": np.array([1, 1, 0, 0], learned)})
    model, rows = br.fit(train, Y, model="naive", kinds="categorical"), train[1:3].astype(asked)
    for table in rows, rows.to_numpy():
        assert model.predict_proba(table)[:, 0] == pytest.approx([3 / 4, 1 / 4])
        updated = model.update(table, ["A", "B"])
        assert updated.predict_proba(train)[0, 0] == pytest.approx(4 / 5)


def test_boolean_words_where_numbers_were_learned():
    model = br.fit({"x": [1, 1, 0, 0], "y": Y}, model="naive", kinds="binary")
    assert model.predict_proba({"x": ["true", "FALSE"]})[:, 0] == pytest.approx([3 / 4, 1 / 4])


def test_a_guess_may_name_a_level_in_any_spelling():
    table = {"x": ["true", "true", "false", "false"], "y": Y}
    model = br.fit(table, model="naive", m=2, p={"true": 0.9, "false": 0.1})
    assert model.predict_proba({"x": True})[0, 0] == pytest.approx(3.8 / (3.8 + 1.8))


@pytest.mark.parametrize(
    "codes",
    [
        ("9007199254740992001", "9007199254740992002"),
        ("1E5", "10E4"),
        (str(2**100), str(2**100 + 1)),
    ],
)
def test_codes_that_floats_would_merge(codes, tmp_path):
    cells = [codes[0]] * 2 + [codes[1]] * 2
    pd.DataFrame({"x": cells, "y": Y}).to_csv(path := tmp_path / "t.csv", index=False)
    tables = [path]
    if codes[0].isdigit():
        tables += [pl.DataFrame({"x": pl.Series(map(int, cells), dtype=pl.Int128), "y": Y})]
        tables += [pd.DataFrame({"x": list(map(int, cells)), "y": Y})]
    for train in tables:
        for table in tables:
            found = br.fit(train, model="naive").predict_proba(table)[:, 0]
            assert found == pytest.approx([0.75, 0.75, 0.25, 0.25])
    assert not matches(codes[0], [codes[1]])


@pytest.mark.parametrize(
    ("cell", "value"),
    {
        "<0.01": 0.005,
        "< 1": 0.5,
        ">100": 100.5,
        "＞50": 50.5,
        "≤5": 5,
        ">=7.5": 7.5,
        "<-2": -2.5,
    }.items(),
)
def test_a_censored_value_lies_just_beyond_its_limit(cell, value, tmp_path, whole):
    (tmp_path / "t.csv").write_text(f"x,y\n3.5,a\n{cell},a\n{cell},b\n", encoding="utf-8")
    frame = pd.read_csv(tmp_path / "t.csv")
    for source in FileSource([tmp_path / "t.csv"]), open_source(frame):
        assert source.contents()[0] == "number" or cell[0] == "＞"
        assert whole(source, ["x"]).cells[0].tolist() == [3.5, value, value]


def test_limits_alone_are_levels():
    assert br.fit({"x": ["<30", ">30", "<30", ">30"], "y": Y}).columns == {"x": "categorical"}


@pytest.mark.parametrize(
    ("cell", "day"),
    {
        "15/03/45": date(1945, 3, 15),
        "15/03/29": date(2029, 3, 15),
        "15-Mar-30": date(1930, 3, 15),
        "15/03/2045": date(2045, 3, 15),
    }.items(),
)
def test_a_year_of_two_digits_is_as_in_a_spreadsheet(cell, day, whole):
    (found,) = whole(open_source({"x": [cell]}), ["x"]).cells[0]
    assert found == (day - date(1970, 1, 1)).days


def test_parquet_labels_keep_their_type(tmp_path):
    pl.DataFrame({"x": [0, 2, 4, 6, 9], "y": [10, 10, 2, 2, None]}).write_parquet(tmp_path / "t")
    with pytest.warns(br.BayesruleWarning, match="no class"):
        assert repr(br.fit(tmp_path / "t").classes) == "[2, 10]"


def test_labels_that_may_be_one_value_are_noted():
    model = br.fit({"x": [0, 2, 4, 6], "y": [0, 0, 1, 1]}, model="naive")
    with pytest.warns(br.BayesruleWarning, match="'1', '1.0' are different classes"):
        model.update({"x": [5], "y": ["1.0"]})


@pytest.mark.parametrize("frequency", ["D", "M", "Q", "Y"])
def test_a_period_is_its_first_day(frequency, tmp_path, whole):
    periods = pd.Series(pd.period_range("2024-01-01", periods=3, freq=frequency))
    frame = pd.DataFrame({"x": periods.where([True, True, False])})
    frame.to_parquet(tmp_path / "t.parquet")
    days = (frame.x.dt.start_time - pd.Timestamp(0)).dt.days
    for table in frame, tmp_path / "t.parquet", pa.table(frame):
        np.testing.assert_array_equal(whole(open_source(table), ["x"]).cells[0], days)


X = np.array([[0.0, 1], [2, 1], [4, 1], [6, 1]])


@pytest.mark.parametrize(
    "labels", [pd.Series(Y).values, pd.Categorical(Y), pd.Index(Y), pa.array(Y)]
)
def test_labels_in_any_container(labels):
    for model in br.fit(X, labels, model="naive"), br.NaiveBayes().fit(X, labels):
        assert model.predict_proba([[2.5, 1]])[0, 0] == pytest.approx(expit(2))


@pytest.mark.parametrize("names", [list(np.array(["a", "b"])), ["^a$", "*"]])
def test_odd_column_names(names, tmp_path, run):
    frame = pd.DataFrame(X, columns=pd.Index(names, dtype=object)).assign(y=Y)
    frame[names[1]] = "same"
    frame.to_csv("t.csv", index=False)
    frame.to_parquet("t.parquet")
    for table in frame, pl.from_pandas(frame), "t.csv", "t.parquet":
        br.fit(table, model="naive").save("m.json")
        assert br.load("m.json").predict_proba(table)[1, 0] == pytest.approx(expit(4))
    assert run("predict", "m.json", "t.csv").code == 0


def test_an_arrow_table_with_a_name_twice():
    with pytest.raises(br.InputError, match="Several columns are named 'a'"):
        br.fit(pa.table(list(X.T), names=["a", "a"]), Y)


def test_a_dask_array():
    model = br.fit(da.from_array(X, chunks=2), da.from_array(np.array(Y)), model="naive")
    assert model.predict_proba(da.from_array(X))[1, 0] == pytest.approx(expit(4))


def test_columns_are_matched_as_scikit_learn_would():
    frame = pd.DataFrame(X, columns=["a", "b"])
    turned, named, unnamed = frame[["b", "a"]], *(br.NaiveBayes().fit(x, Y) for x in (frame, X))
    for table in pa.table(turned), dd.from_pandas(turned, npartitions=2):
        assert named.predict_proba(table)[1, 0] == pytest.approx(expit(4))
    assert unnamed.predict_proba(pd.DataFrame(X, columns=[1, 0]))[1, 0] == pytest.approx(expit(4))


@pytest.mark.parametrize(
    "ending", ["xls", "ods", "arff", "svm", "jsonl", "zst", "zsav", "dta", "tab"]
)
def test_a_list_of_such_names_is_a_list_of_paths(ending):
    assert _is_path(f"part.{ending}")
