"""Rows of the training distribution raise an alarm in at most 5% of runs."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import bayesrule as br
from bayesrule.evaluation.drift.significance import holm, p_above

pytestmark = pytest.mark.filterwarnings("ignore::bayesrule.BayesruleWarning")


def alarms(old, new, runs=20, **options):
    """At a rate of 5%, over 3 alarms in 20 runs have a chance of 1.6%."""
    return sum(
        br.fit(old(), "y", model="naive", **options).monitor(new()).alarm for _ in range(runs)
    )


@pytest.mark.parametrize(
    "table",
    [(1, 1, 0, 1000), (9, 10, 1, 30), (12, 1000, 0, 1000), (600, 1000, 250, 500), (5, 20, 3, 9000)],
)
def test_the_p_value_is_near_fishers(table):
    hits, rows, other, others = table
    exact = stats.fisher_exact([[hits, rows - hits], [other, others - other]], "greater")[1]
    assert 0.8 * exact < p_above(hits / rows, rows, other / others, others) < 10 * exact


def test_holms_adjustment():
    """Sorted, they are multiplied by 4, 3, 2 and 1, and may not fall."""
    found = holm(np.array([0.01, 0.04, 0.03, 0.005]))
    np.testing.assert_allclose(found, [0.03, 0.06, 0.06, 0.02])


@pytest.mark.parametrize(("before", "after"), [(30, 1), (30, 3000), (1000, 5), (1000, 1000)])
def test_at_any_size(draw, before, after):
    assert alarms(lambda: draw(before), lambda: draw(after)) <= 3


def test_with_sampled_and_streamed_rows(draw, shrunk):
    assert alarms(lambda: draw(300), lambda: draw(300)) <= 3


@pytest.mark.parametrize("kept", [True, False])
def test_with_weights_that_new_rows_may_lack(draw, rng, kept):
    def weighted():
        table = draw(1000)
        return table.assign(w=rng.lognormal(table["size"] / 3, 0.5))

    assert alarms(weighted, weighted if kept else lambda: draw(1000), weight="w") <= 3


@pytest.mark.parametrize(("count", "named"), [(3, True), (100, True), (30, False)])
def test_with_several_cells_of_each_patient(rng, count, named):
    def cells(patients):
        own, y = rng.permutation(patients * 10) % patients, rng.integers(0, 2, patients)
        values = rng.normal(y[:, None], 1, (patients, 4))[own] + rng.normal(0, 0.3, (len(own), 4))
        return pd.DataFrame(values).add_prefix("x").assign(patient=own, y=y[own])

    dropped = [] if named else ["patient"]
    assert (
        alarms(lambda: cells(60), lambda: cells(count).drop(columns=dropped), group="patient") <= 3
    )


@pytest.mark.parametrize("distinct", [2, 200])
def test_with_copies_in_the_new_rows(draw, distinct):
    assert alarms(lambda: draw(1000), lambda: pd.concat([draw(distinct)] * 10)) <= 3


def test_new_levels_are_expected_at_the_good_turing_rate(draw):
    old = draw(2000)
    drift = br.fit(old, "y", model="naive").monitor(draw(2000))
    rows, expected, _ = drift.new_levels["city"]
    assert (old.city.value_counts() == 1).sum() <= expected
    assert 50 < rows < 1.3 * expected
    assert not drift.alarm


def test_a_model_that_knows_its_rows_by_heart_is_judged_on_held_out_scores(draw):
    numbers = ["size", "noise", "y"]
    drift = br.fit(draw(1000)[numbers], model="neighbors", k=1).monitor(draw(3000)[numbers])
    assert drift.performance.error.before > 0.1
    assert not drift.alarm


def test_subjects_that_only_the_new_rows_have(rng):
    def cells(patients, each):
        own = rng.permutation(patients * each) % patients
        values = rng.normal(size=(patients, 4))[own] + rng.normal(0, 0.3, (len(own), 4))
        return pd.DataFrame(values).add_prefix("x").assign(patient=own, y=own % 2)

    assert alarms(lambda: cells(1000, 1).drop(columns="patient"), lambda: cells(20, 20)) <= 3


def test_sparse_rows_for_a_dense_model(rng):
    values = rng.normal(size=(2, 500, 3)).clip(max=0)
    model = br.fit(values[0], rng.integers(0, 2, 500), model="naive")
    dense, stored = model.monitor(values[1]), model.monitor(sparse.csr_array(values[1]))
    np.testing.assert_allclose(stored.shares.now, dense.shares.now)


def test_single_precision_is_no_drift(rng):
    table = pd.DataFrame({"dose": rng.choice([0.1, 0.3, 0.7], 2000), "y": rng.integers(0, 2, 2000)})
    model = br.fit(table, model="naive", kinds="gaussian")
    assert not model.monitor(table.astype({"dose": np.float32})).alarm
