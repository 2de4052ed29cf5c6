"""Figures stay true with weights, times in any order, blank columns and a stated prior."""

import numpy as np
import pandas as pd
import pytest

import bayesrule as br

pytestmark = pytest.mark.filterwarnings("ignore::bayesrule.BayesruleWarning")


def table(rows, seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=rows)
    return pd.DataFrame(rng.normal(size=(rows, 6)) + 0.6 * y[:, None], columns=[*"abcdef"]).assign(
        y=y
    )


WEIGHTS = np.random.default_rng(0).lognormal(size=300)


@pytest.mark.parametrize(
    ("learned", "tested", "dtype"),
    [
        (None, WEIGHTS, float),
        (None, np.ceil(WEIGHTS), float),
        (WEIGHTS, None, float),
        (None, None, "f4"),
    ],
)
def test_learned_rows_are_known_under_other_weights_and_precision(learned, tested, dtype):
    rows = table(300, 0)
    model = br.fit(rows, model="naive", weight=learned)
    with pytest.raises(br.InputError, match="falsely low"):
        model.evaluate(rows[::-1].astype(dict.fromkeys("abcdef", dtype)), weight=tested)


def test_uneven_weights_count_as_few_rows():
    new, gaps = table(5000, 9), []
    for seed in range(6):
        weights = np.random.default_rng(seed).lognormal(0, 2, 1500)
        decided = br.fit(table(1500, seed), weight=weights).decide(new)
        gaps.append(np.mean(decided.choice != new.y) - decided.risk.mean())
    assert np.mean(gaps) < 0.02


def drifting(rows):
    """Every column wanders slowly, and so does the class that the first one points to."""
    rng, time = np.random.default_rng(1), np.arange(rows)
    levels = rng.normal(size=(40, 7))[time * 40 // rows]
    cells = table(rows, 2)
    cells[[*"abcdef"]] += 2 * levels[:, :6]
    return cells.assign(time=time)


def test_forward_validation_finds_runs_in_any_order_of_the_rows():
    rows = drifting(2000)
    found = [
        br.evaluate(own, "y", model="naive", time="time")
        for own in (rows, rows.sample(frac=1, random_state=0))
    ]
    assert all(own.grouped for own in found)
    assert np.ptp(found[1].interval) == pytest.approx(np.ptp(found[0].interval), rel=0.3)


def test_a_long_shuffled_table_has_the_intervals_of_its_stretches_of_time(monkeypatch):
    monkeypatch.setattr("bayesrule.base.sizes.SAMPLE_ROWS", 2000)
    found = br.evaluate(
        drifting(20_000).sample(frac=1, random_state=0),
        "y",
        model="naive",
        time="time",
        group=False,
    )
    binomial = 2 * 1.96 * np.sqrt(found.error * (1 - found.error) / found.rows)
    assert np.ptp(found.interval) > 2 * binomial


@pytest.mark.parametrize("form", ["%m.%Y", "%Y.{month}", "%d%m%Y", "%y/%m/%d"])
def test_times_that_would_be_misordered_are_refused(form, tmp_path):
    days = pd.date_range("2023-01-01", periods=600)
    times = [day.strftime(form).format(month=day.month) for day in days]
    table(600, 3).assign(time=times).to_csv(tmp_path / "table.csv", index=False)
    with pytest.raises(br.InputError, match="Write the year first"):
        br.evaluate(tmp_path / "table.csv", "y", model="naive", time="time")


def test_a_column_that_seldom_had_gaps_and_is_now_blank_is_noted():
    rows = table(1000, 4)
    model = br.fit(rows.assign(a=rows.a.mask(rows.index % 60 == 0)))
    assert set(model.decide(table(50, 5).assign(a=np.nan)).note) == {"new gap"}


def test_monitoring_states_both_costs_at_the_stated_prior():
    model, new = br.fit(table(1900, 6)), table(6000, 7)
    options = {"prior": {1: 0.02}, "costs": {1: 20}}
    found = model.monitor(new, **options).performance
    assert found.cost.now == pytest.approx(model.evaluate(new, **options).chosen.real_cost)
    assert not found.worse
    assert model.monitor(new.assign(y=1 - new.y), **options).performance.worse


def test_the_time_of_writing_is_no_feature_despite_ties_and_growth():
    days = (100 * np.linspace(0, 1, 2000) ** 0.8).astype(int)
    rows = table(2000, 8).assign(when=pd.Timestamp("2025-01-01") + pd.to_timedelta(days, "D"))
    assert br.fit(rows, "y", model="naive").columns.get("when", "ignore") == "ignore"
    with pytest.warns(br.BayesruleWarning, match="'when' is no feature in this test"):
        br.evaluate(rows.sample(frac=1, random_state=0), "y", model="naive", time="when")


def test_a_serial_number_with_many_skipped_is_no_feature():
    rows = table(2000, 9).assign(txn=np.random.default_rng(0).integers(1, 50, 2000).cumsum())
    assert br.fit(rows, "y", model="naive").columns.get("txn", "ignore") == "ignore"


def test_a_test_of_a_grouped_model_says_that_subjects_may_come_back():
    first, later = (table(200, seed).assign(who=np.arange(200) // 2) for seed in (0, 1))
    with pytest.warns(br.BayesruleWarning, match="come back in these rows"):
        br.fit(first, "y", group="who").evaluate(later)


def test_a_class_that_is_also_a_missing_marker_is_noted():
    rows = table(90, 0).assign(y=["a", "b", "-999"] * 30)
    assert "'-999' is kept as a class" in " ".join(br.fit(rows, "y", missing=["-999"]).notes)
