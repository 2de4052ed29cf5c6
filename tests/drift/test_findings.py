"""What has moved is found, named, and measured, for every kind of column and model."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import bayesrule as br

pytestmark = pytest.mark.filterwarnings("ignore::bayesrule.BayesruleWarning")


@pytest.mark.parametrize("name", ["auto", "naive", "tan", "aode", "lda", "qda", "neighbors"])
def test_every_model_from_its_file(name, draw, tmp_path):
    old, new = (draw(1500)[["size", "noise", "visits", "y"]] for _ in range(2))
    br.fit(old, model=name).save(tmp_path / "model.json")
    new = new.assign(size=new["size"] + 1, noise=new.noise + 2).drop(columns="y")
    drift = br.load(tmp_path / "model.json").monitor(new)
    assert drift.drifted == ["noise", "size"]
    assert drift.columns[1].impact > 2 * drift.columns[0].impact
    assert drift.posteriors.shifted
    assert drift.performance is None


def test_the_shift_and_the_impact_are_those_of_the_formula(draw):
    model, new = br.fit(draw(10_000), model="naive"), draw(10_000)
    moved = new.assign(size=new["size"] + 1, noise=new.noise - 0.5)
    size, noise = model.monitor(moved).columns
    assert noise.shift == pytest.approx(2 * stats.norm.cdf(0.25) - 1, abs=0.025)
    assert size.impact == pytest.approx(
        (model.predict(moved) != model.predict(new)).mean(), abs=0.03
    )
    assert (size.size, noise.size) == ("large", "moderate")


def test_levels_gaps_and_dates(draw):
    model, new = br.fit(draw(2000)), draw(1000)
    new.loc[:599, "site"], new.loc[:199, "size"] = "e", np.nan
    new["day"] += pd.Timedelta(days=1000)
    drift = model.monitor(new)
    day, site, size = drift.columns
    assert (day.name, day.change[:11], day.now) == ("day", "above 2022-", 1)
    assert (site.change, site.now) == ("a new or rare level", 0.6)
    assert (size.change, size.before, size.now) == ("missing", 0, 0.2)
    assert size.impact > 0
    assert drift.new_levels["site"] == (600, 0, "e")
    assert drift.new_gaps == {"size": 200}


def test_a_column_that_is_only_named_like_an_id_hides_nothing(draw):
    model, new = br.fit(draw(1000), model="naive"), draw(500)
    assert model.monitor(new.assign(batch_id=7, noise=new.noise + 1)).drifted == ["noise"]


def test_copies_in_a_large_training_table_cost_only_what_they_must(draw, monkeypatch):
    monkeypatch.setattr("bayesrule.base.sizes.SAMPLE_ROWS", 2000)
    old = draw(20_000)
    model = br.fit(
        pd.concat([old, old]).drop(columns="y"),
        np.tile(old.y, 2),
        model="naive",
        group=np.tile(np.arange(20_000), 2),
    )
    new = draw(300)
    assert model.monitor(new.assign(noise=new.noise + 0.8)).drifted == ["noise"]


def test_text(rng):
    def notes(rows, extra=""):
        y = rng.integers(0, 2, rows)
        texts = [" ".join(f"w{k + own}" for k in rng.zipf(1.5, 9)) + extra for own in y]
        return pd.DataFrame({"note": texts, "y": y})

    model = br.fit(notes(1000), kinds="text")
    assert not model.monitor(notes(1000)).alarm
    (column,) = model.monitor(notes(500, " w9")).columns
    assert (column.change, column.now, column.impact) == ("the word 'w9'", 1, None)
    assert model.monitor(pd.DataFrame({"note": [f"新的消息{k}" for k in range(200)]})).drifted == [
        "note"
    ]


@pytest.mark.parametrize("width", [50, 30_000])
def test_sparse_counts(rng, width):
    def counts(rows):
        places = np.arange(rows).repeat(10), rng.zipf(1.3, 10 * rows) % width
        return sparse.csr_array((np.ones(10 * rows), places), (rows, width))

    model, new = br.fit(counts(2000), rng.integers(0, 2, 2000), model="naive"), counts(1000).tolil()
    assert not model.monitor(new.tocsr()).alarm
    new[:500, 7] = 3
    drift = model.monitor(new.tocsr())
    assert drift.drifted == [list(model.columns)[7]]
    assert drift.impact > 0


def test_classes_and_cost(draw):
    model, new = br.fit(draw(3000)), draw(2000)
    new["y"] = new.y.to_numpy()[::-1]  # The columns and the classes keep their shares.
    drift = model.monitor(new, costs={1: 5})
    wrong = model.predict(new, costs={1: 5}) != new.y
    assert drift.performance.error.now == pytest.approx(wrong.mean())
    assert drift.performance.cost.now == pytest.approx(1000 * (wrong * (1 + 4 * new.y)).mean())
    assert (drift.drifted, drift.performance.worse, drift.alarm) == ([], True, True)
    assert not drift.performance.classes_shifted
    assert "The share of '1' went from" in model.monitor(draw(2000, share=0.6)).headline


def test_a_new_class_and_rows_without_one(draw):
    new = draw(1000).astype({"y": str})
    new.loc[:99, "y"], new.loc[500:, "y"] = "2", None
    with pytest.warns(br.BayesruleWarning, match="no class '2'"):
        found = br.fit(draw(1000), model="naive").monitor(new).performance
    assert (found.rows, found.unknown, found.classes_shifted) == (500, 0.2, True)


def test_a_relation_between_columns_shows_in_the_posteriors(rng):
    x, y = rng.normal(size=(2, 3000)), rng.integers(0, 2, 3000)
    model = br.fit({"a": x[0], "b": 0.95 * (2 * y - 1) * x[0] + 0.3 * x[1], "y": y}, model="qda")
    drift = model.monitor({"a": x[1], "b": 0.95 * x[1] + 0.3 * x[0]})
    assert (drift.drifted, drift.posteriors.shifted) == ([], True)


def test_batches_add_up(draw, request, tmp_path):
    model, new = br.fit(draw(1000), model="naive"), draw(600).assign(noise=9.0)
    new.to_csv(tmp_path / "new.csv", index=False)
    whole = model.monitor(new)
    request.getfixturevalue("shrunk")
    for streamed in model.monitor(new), model.monitor(tmp_path / "new.csv"):
        assert streamed.drifted == ["noise"]
        np.testing.assert_allclose(streamed.shares.now, whole.shares.now)
        assert streamed.performance.error == whole.performance.error
        assert streamed.new_levels["city"].rows == whole.new_levels["city"].rows


def test_a_dask_frame_on_worker_processes(draw):
    dd, distributed = pytest.importorskip("dask.dataframe"), pytest.importorskip("distributed")
    model, new = br.fit(draw(1000), model="naive"), draw(900).assign(site="d")
    options = {"n_workers": 1, "host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster):
        remote = model.monitor(dd.from_pandas(new, npartitions=3))
    assert remote.drifted == ["site"]
    np.testing.assert_allclose(remote.shares.now, model.monitor(new).shares.now)


@pytest.mark.parametrize("first", [200, 2000])
@pytest.mark.parametrize("how", ["update", "merge"])
def test_the_reference_follows_the_rows_learned(draw, how, first):
    def other(rows):
        table = draw(rows)
        return table.assign(noise=table.noise + 2, site="e")

    model, later = br.fit(draw(first), model="naive"), other(2000)
    if how == "update":
        model = model.update(later)
    else:
        model = br.merge([model, br.fit(later[later.columns[::-1]], "y", model="naive")])
    model = pickle.loads(pickle.dumps(model))
    assert not model.monitor(
        pd.concat([draw(first), other(2000)]).sample(frac=1, random_state=0)
    ).alarm
    assert set(model.monitor(draw(2000)).drifted) == {"noise", "site"}


def test_a_frequency_table_stands_for_its_observations(rng):
    cells = {"deck": list("aabbcc"), "y": [0, 1] * 3, "n": [500, 100, 50, 150, 120, 80]}
    table = pd.DataFrame(cells)
    model = br.fit(table, "y", weight="n", model="naive")
    people = table.sample(1000, replace=True, weights="n", random_state=rng).drop(columns="n")
    assert not model.monitor(people).alarm
    assert model.monitor(table.assign(n=table.n.to_numpy()[::-1])).drifted == ["deck"]


def test_the_economy_moved_in_the_banks_later_calls(public_data):
    table = pd.read_parquet(public_data / "dependent" / "bank-in-time.parquet")
    cut = len(table) * 4 // 5
    drift = br.fit(table[:cut], "y").monitor(table[cut:])
    assert set(drift.drifted[:4]) == {"euribor3m", "nr.employed", "emp.var.rate", "cons.price.idx"}
    assert "cons.conf.idx" in drift.drifted
    assert drift.performance.worse
