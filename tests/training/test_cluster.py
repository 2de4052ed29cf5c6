"""Dask workers on loopback give the model that one process gives."""

import os

import numpy as np
import pandas as pd
import pytest

import bayesrule as br

dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")

pytestmark = pytest.mark.filterwarnings("ignore:Sending large graph")


@pytest.fixture(scope="module")
def client():
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with (
        distributed.LocalCluster(**options, silence_logs=50) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def table(monkeypatch):
    """Sorted by class, and larger than the sample that the client may hold."""
    monkeypatch.setattr("bayesrule.base.sizes.SAMPLE_ROWS", 4000)
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1, 2], 8000)
    levels = np.array(list("pqrs"))[rng.binomial(3, 0.2 + 0.3 * y)]
    return pd.DataFrame({"x": rng.normal(y), "z": rng.normal(0, 1 + y), "level": levels, "y": y})


@pytest.mark.parametrize(("model", "tolerance"), [("naive", 1e-12), ("auto", 0.02)])
def test_a_dask_frame(client, table, model, tolerance):
    frame = dd.from_pandas(table, npartitions=6)
    remote, local = br.fit(frame, "y", model=model), br.fit(table, "y", model=model)
    assert remote.counts == {0: 8000, 1: 8000, 2: 8000}
    assert (
        np.abs(remote.predict_proba(frame).compute() - local.predict_proba(table)).mean()
        < tolerance
    )
    decided = remote.decide(frame, review=0.3).compute()
    assert decided.decision.tolist() == remote.decide(table, review=0.3).decision.tolist()
    errors = [br.evaluate(data, "y", model=model).error for data in (frame, table)]
    assert errors[0] == pytest.approx(errors[1], abs=0.005)


def test_files_through_the_commands(client, table, run):
    names = [f"part{k}.csv" for k in range(3)]
    for name, (_, part) in zip(names, table.groupby("y"), strict=True):
        part.to_csv(name, index=False)
    cluster = ("--scheduler", client.scheduler.address)
    assert run("fit", *names, "--model", "naive", "-o", "model.json", *cluster).code == 0
    expected = br.fit(table, model="naive").predict_proba(table)
    np.testing.assert_allclose(br.load("model.json").predict_proba(table), expected, atol=1e-10)
    assert (
        run("predict", "model.json", *names, *cluster).out
        == run("predict", "model.json", *names).out
    )


def test_a_worker_dies_in_mid_fit(client, table, tmp_path):
    def read(part):
        """The third reading of this partition is the pass that counts its rows."""
        if len(part) and part.index[0] == 12_000:
            with (tmp_path / "readings").open("a") as log:
                log.write("x")
            if (tmp_path / "readings").read_text() == "xxx":
                os._exit(1)
        return part

    frame = dd.from_pandas(table, npartitions=6)
    model = br.fit(frame.map_partitions(read, meta=frame._meta), "y", model="naive")
    assert len((tmp_path / "readings").read_text()) > 3
    expected = br.fit(table, model="naive").predict_proba(table)
    np.testing.assert_allclose(model.predict_proba(table), expected, atol=1e-10)
