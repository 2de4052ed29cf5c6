import io
import signal
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from bayesrule.base import sizes

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=25,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent


@dataclass
class Outcome:
    code: int
    out: str
    err: str


@pytest.fixture
def examples():
    return ROOT / "examples"


@pytest.fixture
def public_data():
    """A folder of public data sets beside the checkout. Tests that want it skip without it."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("no folder of public data")
    return folder


@pytest.fixture
def shrunk(monkeypatch):
    """Every size so small that a table of a few hundred rows takes the paths of a huge one."""
    small = {
        "SAMPLE_ROWS": 100,
        "HELD_ROWS": 60,
        "LEAST_BOOSTED_ROWS": 80,
        "MOST_BOOSTED_ROWS": 140,
        "SAVINGS": 64,
        "HASHED_ROWS": 64,
        "BATCH_CELLS": 200,
        "BATCH_BYTES": 2048,
        "OUT_OF_BAG_ROWS": 120,
    }
    assert small.keys() == {name for name in vars(sizes) if name.isupper()}
    for name, size in small.items():
        monkeypatch.setattr(sizes, name, size)


@pytest.fixture(params=["whole", "streamed"])
def both_ways(request):
    """Runs a test with the usual sizes, and again with the shrunk ones."""
    if request.param == "streamed":
        request.getfixturevalue("shrunk")
    return request.param


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Run the command line in this process, in an empty folder."""
    from bayesrule.cli.app import main

    def run(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "argv", ["bayesrule", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        with warnings.catch_warnings(), pytest.raises(SystemExit) as ending:
            warnings.simplefilter("default")
            main()
        return Outcome(ending.value.code or 0, *capsys.readouterr())

    monkeypatch.chdir(tmp_path)
    handler = signal.getsignal(signal.SIGTERM)
    yield run
    signal.signal(signal.SIGTERM, handler)
