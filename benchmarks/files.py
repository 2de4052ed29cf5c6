"""Whole processes on a large mixed CSV file, beside pandas with scikit-learn.

python benchmarks/files.py [--rows 10000000] [--dask]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PEER = """
import pickle, sys
import numpy as np, pandas as pd
from scipy.special import softmax
from sklearn.naive_bayes import CategoricalNB, GaussianNB
table = pd.read_csv("rows.csv")
y = table.pop("class")
numbers, words = table.select_dtypes("number"), table.select_dtypes(exclude="number")
codes = np.column_stack([pd.factorize(words[name], sort=True)[0] for name in words])
if sys.argv[1] == "fit":
    y = pd.factorize(y, sort=True)[0]
    pickle.dump((GaussianNB().fit(numbers, y), CategoricalNB().fit(codes, y)), open("peer", "wb"))
else:
    a, b = pickle.load(open("peer", "rb"))
    joint = a.predict_joint_log_proba(numbers) + b.predict_joint_log_proba(codes)
    out = pd.DataFrame(softmax(joint - b.class_log_prior_, axis=1))
    out.assign(decision=out.to_numpy().argmax(axis=1)).to_csv("out.csv", index=False)
"""

MAKE = """
import sys
import numpy as np, polars as pl
rng, rows = np.random.default_rng(int(sys.argv[3])), int(sys.argv[1])
words = pl.Series("north south east west centre coast hills plain".split())
with open(sys.argv[2], "wb") as file:
    for start in range(0, rows, 500_000):
        n = min(500_000, rows - start)
        y = rng.integers(3, size=n)
        columns = {f"x{j}": (rng.normal(size=n) + 0.1 * j * y).round(4) for j in range(7)}
        columns |= {f"w{j}": words.gather(rng.integers(6, size=n) + y * (j % 2)) for j in range(4)}
        columns["class"] = pl.Series(["low", "middle", "high"]).gather(y)
        pl.DataFrame(columns).write_csv(file, include_header=start == 0)
"""


def run(*arguments):
    """The seconds and the peak megabytes of one Python process."""
    start = time.perf_counter()
    quiet = subprocess.DEVNULL
    process = subprocess.Popen([sys.executable, *arguments], stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 3):  # `monitor` ends with 3 on an alarm.
        sys.exit(f"This failed: {arguments}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def ours(line):
    return ("-m", "bayesrule", *line.split())


def measure(rows, peers):
    for seed, name in enumerate(["rows.csv", "new.csv"]):
        run("-c", MAKE, str(rows), name, str(seed))
    jobs = {
        "fit, naive": ours("fit rows.csv --model naive -o naive.json"),
        "fit, auto": ours("fit rows.csv -o auto.json"),
        "predict to CSV, naive": ours("predict naive.json rows.csv -o out.csv"),
        "predict to CSV, auto": ours("predict auto.json rows.csv -o out.csv"),
        "predict with three reasons, auto": ours(
            "predict auto.json rows.csv --reasons 3 -o out.csv"
        ),
        "evaluate a saved model, naive": ours("evaluate naive.json new.csv"),
        "evaluate a saved model, auto": ours("evaluate auto.json new.csv"),
        "monitor, auto": ours("monitor auto.json new.csv"),
        "evaluate, naive": ours("evaluate rows.csv --model naive"),
        "evaluate, auto": ours("evaluate rows.csv"),
    }
    if peers:
        jobs["fit, pandas and scikit-learn"] = ("-c", PEER, "fit")
        jobs["predict to CSV, pandas and scikit-learn"] = ("-c", PEER, "predict")
    return {name: run(*job) for name, job in jobs.items()}


def on_dask():
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        jobs = {
            m: ours(f"fit rows.csv --model {m} --scheduler {cluster.scheduler_address}")
            for m in ("naive", "auto")
        }
        return {
            f"fit, {m}, on two Dask workers (the client's memory)": min(run(*job), run(*job))
            for m, job in jobs.items()
        }


def show(rows, results):
    size = Path("rows.csv").stat().st_size / 1e6
    for name, (seconds, megabytes) in results.items():
        print(
            f"| {rows:,} ({size:,.0f} MB) | {name} | {seconds:.1f} s | {megabytes:,.0f} MB |",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--dask", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        measure(100_000, peers=False)  # Compiles the kernels.
        print("| Rows | Job | Time | Peak memory |\n|---|---|--:|--:|")
        for rows in (arguments.rows // 10, arguments.rows):
            show(rows, measure(rows, peers=True))
        if arguments.dask:
            show(rows, on_dask())
