"""Given likelihoods, and how quickly commands start: python benchmarks/decisions.py"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from timing import best_time, compare, heading, row

import bayesrule as br

CARS = Path(__file__).parent.parent / "examples" / "cars.csv"


def by_formula(likelihood, prior):
    joint = likelihood * prior
    posterior = joint / joint.sum(axis=1, keepdims=True)
    return posterior, posterior.argmax(axis=1), 1 - posterior.max(axis=1)


def by_library(likelihood, prior):
    decisions = br.decide(likelihood, prior=dict(enumerate(prior)))
    return decisions.posterior, decisions.decision, decisions.risk


def python(*arguments, **variables):
    subprocess.run(
        [sys.executable, *arguments], check=True, capture_output=True, env=os.environ | variables
    )


if __name__ == "__main__":
    heading("Given likelihoods")
    for classes in (2, 5):
        given = np.random.default_rng(0).random((10**7, classes)), np.full(classes, 1 / classes)
        compare(
            f"10M rows, {classes} classes",
            "NumPy",
            partial(by_formula, *given),
            partial(by_library, *given),
        )

    heading("Whole commands on small input")
    imports = best_time(partial(python, "-c", "import pandas, sklearn.naive_bayes"))
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name, arguments in {
            "decide": ["decide", "--prior", "a=0.9,b=0.1", "--likelihood", "0.2,0.4"],
            "decide, from a file": [
                "decide",
                CARS.with_name("file1.txt"),
                "--prior",
                "a=0.8,b=0.2",
            ],
            "fit, naive": ["fit", CARS, "--model", "naive", "-o", "model.json"],
            "fit, auto": ["fit", CARS, "-o", "model.json"],
            "predict": ["predict", "model.json", CARS],
        }.items():
            seconds = best_time(partial(python, "-m", "bayesrule", *arguments))
            row(name, "importing pandas and scikit-learn", imports, seconds)
        caches = iter(range(2))
        first = best_time(
            lambda: python("-m", "bayesrule", "demo", NUMBA_CACHE_DIR=f"cache{next(caches)}"), 0, 1
        )
        print(f"\n`bayesrule demo` takes {first:.1f} s with nothing compiled.")
