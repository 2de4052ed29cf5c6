"""Forward validation and leave-one-out, against refits by hand."""

import json
from functools import partial

import numpy as np
import pandas as pd
import pytest

import bayesrule as br

pytestmark = pytest.mark.filterwarnings("ignore::bayesrule.BayesruleWarning")


@pytest.fixture
def drifting(cases):
    """Six days of 100 rows, shuffled. On the last two the classes change places."""
    table = cases(600, gap=2).assign(day=np.arange(600) // 100)
    table.loc[table.day > 3, "y"] = 1 - table.y
    return table.sample(frac=1, random_state=0, ignore_index=True)


def errors_by_refitting(table):
    errors = []
    for day in range(1, 6):
        model = br.fit(table[table.day < day], "y", model="naive", ignore="day", group=False)
        later = table[table.day == day]
        errors.append((model.predict(later) != later.y).mean())
    return errors


def test_each_period_tests_a_model_of_the_earlier_rows(drifting, both_ways):
    found = br.evaluate(drifting, "y", model="naive", time="day", group=False)
    expected = errors_by_refitting(drifting)
    assert [own.error.value for own in found.slices] == pytest.approx(expected)
    assert (found.rows, found.error) == (500, pytest.approx(np.mean(expected)))
    assert (found.method, found.folds, found.columns["day"]) == ("time", 5, "ignore")


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%d/%m/%Y", "%Y-%m-%dT%H:%M:%S", "%Y-%m", "%b %d, %Y", None]
)
def test_times_in_any_form(drifting, tmp_path, form):
    dates = pd.Timestamp("2023-10-25") + pd.to_timedelta(31 * drifting.day, "D")
    table = drifting.assign(day=dates.dt.strftime(form) if form else dates)
    table.to_csv(tmp_path / "t.csv", index=False)
    expected = errors_by_refitting(drifting)
    for data, time in (table, "day"), (tmp_path / "t.csv", "day"), (table.iloc[:, :3], table.day):
        found = br.evaluate(data, "y", model="naive", time=time)
        assert [own.error.value for own in found.slices] == pytest.approx(expected)
        assert found.slices[0].name == ("2023-11-01" if form == "%Y-%m" else "2023-11-25")


def test_times_as_minutes_or_nanoseconds(drifting, tmp_path):
    minutes = np.datetime64("2024-01-01T09:00") + drifting.day.to_numpy()
    table = drifting.assign(day=minutes.astype("M8[ns]").astype(int))
    table.to_csv(tmp_path / "t.csv", index=False)
    for data, time in (table.iloc[:, :3], minutes), (table, "day"), (tmp_path / "t.csv", "day"):
        found = br.evaluate(data, "y", model="naive", time=time)
        assert found.error == pytest.approx(np.mean(errors_by_refitting(drifting)))


def test_equal_times_are_never_parted(drifting, both_ways):
    found = br.evaluate(drifting, "y", model="naive", time="day", folds=3, group=False)
    assert len(found.slices) == 3
    assert {own.rows for own in found.slices} <= {100, 200}


def test_rows_with_no_time_are_left_out(drifting, both_ways):
    table = drifting.assign(day=drifting.day.where(drifting.index % 10 > 0))
    with pytest.warns(br.BayesruleWarning, match="60 rows with no time"):
        found = br.evaluate(table, "y", model="naive", time="day", group=False)
    assert [own.error.value for own in found.slices] == pytest.approx(errors_by_refitting(table))


@pytest.mark.parametrize("days", [1, 6], ids=["one stay", "visits throughout"])
def test_no_subject_leaks_from_the_past(both_ways, days):
    """The class is noise, which a neighbour can get right only by knowing the subject."""
    rng, subject = np.random.default_rng(0), np.arange(150).repeat(6)
    table = rng.normal(size=(150, 4))[subject] + rng.normal(0, 0.01, (900, 4))
    day = np.tile(np.arange(6), 150) if days > 1 else np.arange(900) + rng.normal(0, 9, 900)
    y = rng.integers(0, 2, 150)[subject]
    found = br.evaluate(table, y, group=subject, model="neighbors", k=1, time=day)
    assert found.error > 0.35
    assert found.rows > 650
    splits, rows = found.validation.splits, found.data.sampled
    for k in range(splits.count):
        learned, tested = splits.learns(k, rows), splits.tests(rows) == k
        assert not set(rows.groups[learned]) & set(rows.groups[tested])
        assert rows.times[learned].max() < rows.times[tested].min(initial=np.inf)


def test_a_saved_model_is_listed_by_period(drifting, cases):
    model = br.fit(cases(200, seed=1, gap=2), model="naive")
    found = model.evaluate(drifting, time="day", folds=6)
    wrong = (model.predict(drifting) != drifting.y).groupby(drifting.day).mean().rename(str)
    assert {own.name: own.error.value for own in found.slices} == pytest.approx(wrong.to_dict())


@pytest.mark.parametrize(
    ("day", "options", "words"),
    [
        ("spring", {}, "'spring', which cannot be put in order"),
        (3, {}, "same time"),
        (np.nan, {}, "No row has a time"),
        (range(50), {"folds": "loo"}, "whole number from 1"),
        (range(50), {"time": "y"}, "both `target=` and `time=`"),
        (range(50), {"time": "days"}, "The nearest is 'day'"),
        (range(50), {"time": None, "folds": 1}, "whole number from 2"),
    ],
)
def test_bad_times_and_folds(cases, day, options, words):
    with pytest.raises(br.InputError, match=words):
        br.evaluate(cases(50).assign(day=day), "y", model="naive", **{"time": "day"} | options)


@pytest.mark.parametrize("size", [1, 4])
def test_leave_one_out(cases, size):
    table, groups = cases(120), np.arange(120) // size
    wrong = 0
    for left in (groups == k for k in range(120 // size)):
        model = br.fit(table[~left], model="lda", group=False)
        wrong += (model.predict(table[left]) != table.y[left]).sum()
    for folds in "loo", 120 // size:
        found = br.evaluate(table, model="lda", folds=folds, group=size > 1 and groups)
        assert (found.folds, found.leave_one_out) == (120 // size, True)
        assert found.error == pytest.approx(wrong / 120)


@pytest.mark.parametrize("model", ["naive", "auto"])
def test_the_folds_priors_do_not_rank_the_rows(model):
    """Pooled as they are, leave-one-out posteriors of a blank column would have an AUC of 0."""
    table = {"same": ["a"] * 40, "y": [0, 0, 0, 1] * 10}
    assert br.evaluate(table, model=model, folds="loo").auc == pytest.approx(0.5, abs=1e-9)


def test_one_stray_label_hardly_moves_the_measures(cases):
    table = cases(1000)
    clean = br.evaluate(table, model="lda")
    table.loc[500, "y"] = 7
    found = br.evaluate(table, model="lda")
    assert (found.auc, found.brier) == pytest.approx((clean.auc, clean.brier), abs=0.01)


def test_too_many_fits_are_refused(cases):
    with pytest.raises(br.InputError, match=r"20,000 times.*`folds=10`"):
        br.evaluate(cases(20_000), folds="loo")


def test_dask_gives_what_one_process_gives(drifting, cases, shrunk):
    frame = pytest.importorskip("dask.dataframe").from_pandas(drifting, npartitions=4)
    model, options = br.fit(cases(90, seed=1), model="naive"), {"time": "day", "group": False}
    for test in model.evaluate, partial(br.evaluate, model="naive"):
        remote, local = (test(own, "y", folds=6, **options) for own in (frame, drifting))
        assert remote.confusion.tolist() == local.confusion.tolist()
        assert remote.auc == pytest.approx(local.auc, abs=1e-4)


def test_a_cluster_reads_the_files_itself(drifting, cases, shrunk, run):
    distributed = pytest.importorskip("distributed")
    drifting.assign(site=drifting.index % 7).to_csv("t.csv", index=False)
    br.fit(cases(90, seed=1), model="naive").save("m.json")
    options = ["t.csv", "--target", "y", "--time", "day", "--group", "site", "--json"]
    workers = {"n_workers": 1, "host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with distributed.LocalCluster(**workers) as cluster:
        for first in ["m.json"], ["--model", "lda"]:
            remote, local = (
                json.loads(run("evaluate", *first, *options, *where).out)
                for where in (["--scheduler", cluster.scheduler_address], [])
            )
            assert remote["confusion"] == local["confusion"]
            assert remote["measures"]["auc"] == pytest.approx(local["measures"]["auc"])


def test_the_banks_last_period_shows_its_true_cost(public_data):
    path, costs = public_data / "dependent" / "bank-in-time.parquet", {1: 10}
    options = {"model": "naive", "group": False}
    last = br.evaluate(path, time="call", folds=4, costs=costs, **options).slices[-1]
    table = pd.read_parquet(path)
    model, later = br.fit(table[: -last.rows], ignore="call", **options), table[-last.rows :]
    wrong = model.predict(later, costs=costs) != later.y
    assert last.cost.value == pytest.approx(1000 * (wrong * (1 + 9 * later.y)).mean())
