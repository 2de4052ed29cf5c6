"""A forked worker answers, or says at once how to start it."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")

WORKERS = """
import multiprocessing

def attempt(name):
    try:
        return JOBS[name]()
    except br.InputError as error:
        return "spawn" if "get_context('spawn')" in str(error) else error

with multiprocessing.get_context("fork").Pool(1) as pool:
    for name in JOBS:
        print(name, pool.apply_async(attempt, [name]).get(60))
"""


def outcomes(parent, folder):
    command = [sys.executable, "-c", parent + WORKERS]
    lines = subprocess.check_output(command, cwd=folder, text=True, timeout=300).splitlines()
    return dict(line.split(" ", 1) for line in lines)


def test_after_polars_has_run_only_what_needs_it_is_refused(examples):
    parent = """
import pandas as pd, polars as pl, bayesrule as br
model, cars = br.fit("cars.csv", model="naive"), pl.read_csv("cars.csv")
car = {"Color": "Red", "Type": "SUV", "Origin": "Domestic"}
texts, y = pd.DataFrame({"text": ["good day", "bad day"] * 20}), [0, 1] * 20
reader, labels = br.NaiveBayes(kinds="text").fit(texts, y), pl.Series(["a", "b"] * 20)
numerals = pd.DataFrame({"x": [f"{k}.5" for k in range(40)]})
JOBS = {
    "path": lambda: model.predict("cars.csv"),
    "dict": lambda: model.predict(car),
    "polars": lambda: model.predict(cars),
    "lazy": lambda: model.predict(cars.lazy()),
    "text": lambda: reader.predict(texts),
    "words": lambda: br.NaiveBayes(kinds="text").fit(texts, y),
    "labels": lambda: br.NaiveBayes().fit(texts, labels),
    "numerals": lambda: br.NaiveBayes().fit(numerals, y),
    "gaussian": lambda: br.NaiveBayes(kinds="gaussian").fit(numerals, y),
    "to_frame": lambda: model.decide(pd.DataFrame([car])).to_frame(),
    "cases": lambda: br.Network.read("pump.bif").query("Bearing", "pumps.csv"),
    "pandas": lambda: model.predict(pd.DataFrame([car]))[0],
    "array": lambda: br.NaiveBayes().fit([[0], [1], [8], [9]], list("aabb")).predict([[7]])[0],
}
"""
    found = outcomes(parent, examples)
    assert (found.pop("pandas"), found.pop("array")) == ("No", "b")
    assert list(found.values()) == ["spawn"] * 11


def test_a_fork_before_our_first_use_is_seen(examples):
    parent = """
import polars as pl, bayesrule as br
pl.read_csv("cars.csv")
JOBS = {"fit": lambda: br.fit("cars.csv", model="naive")}
"""
    assert outcomes(parent, examples) == {"fit": "spawn"}


@pytest.mark.skipif(sys.platform != "linux", reason="needs a list of threads")
def test_polars_that_was_only_imported_works(examples):
    parent = """
import polars, bayesrule as br
JOBS = {"fit": lambda: br.fit("cars.csv", model="naive").counts}
"""
    assert outcomes(parent, examples) == {"fit": "{'No': 5, 'Yes': 5}"}
