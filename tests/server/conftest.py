import threading
import time
import warnings
from contextlib import ExitStack
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from starlette.testclient import TestClient

import bayesrule as br
from bayesrule.decision.policy import Policy
from bayesrule.server.app import create_app
from bayesrule.server.guards import Access
from bayesrule.server.running import address_of, listen, server_for
from bayesrule.server.work import open_service


@pytest.fixture(scope="session")
def fit_file(tmp_path_factory):
    """Fit a model to a CSV file of some columns, and return the path of the model."""

    def fit(name, columns, **options):
        path = tmp_path_factory.mktemp("model") / f"{name}.json"
        pl.DataFrame(columns).write_csv(path.with_suffix(".csv"))
        with warnings.catch_warnings(action="ignore"):
            br.fit(path.with_suffix(".csv"), **options).save(path)
        return path

    return fit


@pytest.fixture(scope="session")
def clinic(fit_file):
    """A model with a column of each type."""
    rng, rows = np.random.default_rng(0), 400
    ill = rng.random(rows) < 0.35
    words = np.array(["tired", "fine", "cough", "sleeps", "well", "pain", "fever", "walks"])
    columns = {
        "id": [f"P{k:04}" for k in range(rows)],
        "age": rng.normal(50 + 10 * ill, 10).round().astype(int),
        "weight": [f"{x:.1f} kg" for x in rng.normal(72 + 8 * ill, 10)],
        "oxygen": [f"{x:.1f}%" for x in rng.normal(95 - 2 * ill, 1.5)],
        "smoker": rng.random(rows) < 0.2 + 0.4 * ill,
        "ward": np.where(rng.random(rows) < 0.3 + 0.3 * ill, "east", "west"),
        "seen": [date(2024, 1, 1) + timedelta(int(d)) for d in rng.normal(150 + 40 * ill, 60)],
        "remarks": [" ".join(rng.choice(words[own:][:7], 6)) for own in ill.astype(int)],
        "outcome": np.where(ill, "ill", "well"),
    }
    return fit_file("clinic", columns, ignore="id", kinds={"remarks": "text"})


@pytest.fixture(scope="session")
def pump():
    return Path(__file__).parents[2] / "examples" / "pump.bif"


def app_of(path, *, access=None, lang="en", variable=None, file_bytes=10**6, **policy):
    service = open_service(path, Policy(**policy), variable=variable)
    return create_app(service, access or Access(), lang, file_bytes)


@pytest.fixture
def client_of():
    """Serve in this process, with no socket."""
    with ExitStack() as stack:
        yield lambda path, **options: stack.enter_context(
            TestClient(app_of(path, **options), base_url="http://127.0.0.1:8000")
        )


@pytest.fixture
def served():
    """Serve on a free loopback port, and return its address."""

    def serve(path, **options):
        server = server_for(app_of(path, **options))
        listener = stack.enter_context(listen("127.0.0.1", 0))
        address, thread = (
            address_of(listener),
            threading.Thread(target=server.run, args=[[listener]]),
        )
        thread.start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        while thread.is_alive() and not server.started:
            time.sleep(0.01)
        return address

    with ExitStack() as stack:
        yield serve
