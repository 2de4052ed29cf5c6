"""False alarms, power and speed of `monitor`: python benchmarks/monitor.py [FOLDER] [--runs N]

FOLDER holds CSV tables whose last column is the class. Each is split at random.
"""

import argparse
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse, stats
from timing import compare, heading

import bayesrule as br


def mixed(rng, rows, shift=0.0):
    """Numbers, ties, gaps, dates, rare levels and an id-like column."""
    y = rng.random(rows) < 0.3
    return pd.DataFrame(
        {
            "size": rng.normal(y + shift, 1),
            "skewed": rng.lognormal(y / 2, 1),
            "visits": rng.poisson(1 + y),
            "lab": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(size=rows)),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, rows), "D"),
            "site": np.array(["a", "b", "c", "d"])[rng.integers(0, 3, rows) + y],
            "city": np.char.add("c", rng.zipf(1.5, rows).astype(str)),
            "code": np.char.add("k", rng.integers(0, 20_000, rows).astype(str)),
            "y": y.astype(int),
        }
    )


def wide(rng, rows):
    y = rng.integers(0, 2, rows)
    return pd.DataFrame(rng.normal(y[:, None] / 10, 1, (rows, 1000))).add_prefix("x").assign(y=y)


def weighted(rng, rows):
    table = mixed(rng, rows)
    return table.assign(w=rng.lognormal(table["size"] / 2, 0.7))


def patients(rng, rows, each=8):
    """Several cells of each patient, in a random order."""
    count = max(int(rows / each), 1)
    own, y = rng.integers(0, count, rows), rng.integers(0, 2, count)
    values = rng.normal(y[:, None], 1, (count, 5))[own] + rng.normal(0, 0.4, (rows, 5))
    ward = np.char.add("w", rng.zipf(2, count).astype(str))[own]
    return pd.DataFrame(values).add_prefix("x").assign(ward=ward, patient=own, y=y[own])


def copies(rng, rows):
    return mixed(rng, max(rows // 5, 1)).sample(rows, replace=True, random_state=rng)


def texts(rng, rows):
    y = rng.integers(0, 2, rows)
    words = (rng.zipf(1.3, 3 + rng.poisson(12)) + own for own in y)
    return pd.DataFrame({"note": [" ".join(f"w{k}" for k in own) for own in words], "y": y})


def counts(rng, rows):
    y, columns = rng.integers(0, 2, rows), rng.zipf(1.2, (rows, 20))
    places = np.arange(rows).repeat(20), ((columns + y[:, None]) % 50_000).ravel()
    return sparse.csr_array((np.ones(20 * rows), places), (rows, 50_000)), y


def without(maker, *columns):
    return lambda rng, rows: maker(rng, rows).drop(columns=list(columns))


SIZES = [(30, 1), (30, 30), (30, 20_000), (1000, 1), (1000, 1000), (1000, 20_000), (20_000, 20_000)]
SAME = [
    *((f"mixed, {m}", mixed, mixed, *n, {"model": m}) for m in ("naive", "auto") for n in SIZES),
    ("1,000 columns", wide, wide, 200, 1000, {"model": "naive"}),
    ("weights", weighted, weighted, 1000, 2000, {"weight": "w"}),
    ("weights in training only", weighted, without(weighted, "w"), 1000, 2000, {"weight": "w"}),
    ("patients", patients, patients, 240, 2000, {"group": "patient"}),
    ("patients", patients, patients, 2000, 24, {"group": "patient"}),
    ("patients, found by the fit", patients, patients, 2000, 2000, {}),
    ("patients, unnamed later", patients, without(patients, "patient"), 2000, 200, {}),
    (
        "patients only later",
        partial(patients, each=0.01),
        patients,
        2000,
        200,
        {"ignore": "patient"},
    ),
    ("copies in training", copies, mixed, 1000, 2000, {}),
    ("copies later", mixed, copies, 2000, 30, {}),
    ("copies later", mixed, copies, 2000, 2000, {}),
    ("text", texts, texts, 100, 3000, {"kinds": "text"}),
    ("text", texts, texts, 2000, 2000, {"kinds": "text"}),
    ("sparse counts", counts, lambda *size: counts(*size)[0], 1000, 5000, {"model": "naive"}),
]
HUGE = [("mixed, naive", mixed, mixed, *n, {"model": "naive"}) for n in ((30, 10**6), (10**6,) * 2)]


def fitted(table, options):
    return br.fit(*(table if isinstance(table, tuple) else (table, "y")), **options)


def false_alarms(cases, runs):
    print("\n| Rows of one distribution | Training | New | Alarms |\n|---|--:|--:|--:|")
    for name, old, new, before, after, options in cases:
        rng = np.random.default_rng(0)
        found = (fitted(old(rng, before), options).monitor(new(rng, after)) for _ in range(runs))
        alarms = sum(drift.alarm for drift in found)
        print(f"| {name} | {before:,} | {after:,} | {alarms} of {runs} |", flush=True)


def by_scipy(old, new):
    """The columns that a Kolmogorov-Smirnov or chi-squared test finds, at 5% in all."""

    def p_value(name):
        if old[name].dtype.kind in "fiM":
            return stats.ks_2samp(
                *(
                    own[name].dropna().astype(float if old[name].dtype.kind != "M" else int)
                    for own in (old, new)
                )
            )[1]
        table = pd.concat([own[name].value_counts() for own in (old, new)], axis=1).fillna(0)
        return stats.chi2_contingency(table)[1]

    return [name for name in old if p_value(name) < 0.05 / old.shape[1]]


def power(runs):
    print("\n| Shift of one column, in SD | Rows, each | Found | By SciPy, from the rows |")
    print("|--:|--:|--:|--:|")
    for rows, shift in (100, 0.8), (1000, 0.2), (1000, 0.3), (10_000, 0.1):
        rng, ours, theirs = np.random.default_rng(0), 0, 0
        for _ in range(runs):
            old, new = mixed(rng, rows), mixed(rng, rows, shift)
            ours += "size" in fitted(old, {"model": "naive"}).monitor(new).drifted
            theirs += "size" in by_scipy(old, new)
        print(f"| {shift} | {rows:,} | {ours} of {runs} | {theirs} of {runs} |", flush=True)


def splits(folder, runs):
    print("\n| Table, split at random | Alarms |\n|---|--:|")
    for path in sorted(folder.glob("*.csv")):
        table, rng, alarms = pd.read_csv(path, low_memory=False), np.random.default_rng(0), 0
        for run in range(runs):
            first = rng.random(len(table)) < (0.8, 0.3)[run % 2]
            alarms += br.fit(table[first]).monitor(table[~first]).alarm
        print(f"| {path.stem} | {alarms} of {runs} |", flush=True)


def reference_of(fit):
    """A fit leaves this work until the model is saved or monitored."""
    return fit().fitted.reference


def speed(rows):
    rng = np.random.default_rng(0)
    old, new = mixed(rng, rows // 10), mixed(rng, rows)
    heading(f"Monitoring {rows:,} rows")
    for name in "naive", "auto":
        fit = partial(fitted, old, {"model": name})
        compare(f"{name}, a fit and its reference", "the fit", fit, partial(reference_of, fit))
        model = fit()
        monitor = partial(model.monitor, new)
        compare(name, "its own `predict`", partial(model.predict, new), monitor)
        compare(name, "SciPy's two-sample tests on pandas", partial(by_scipy, old, new), monitor)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--runs", type=int, default=100, help="runs of each simulation")
    parser.add_argument("--rows", type=int, default=10**6, help="rows to time")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", br.BayesruleWarning)
    speed(arguments.rows)
    false_alarms(SAME, arguments.runs)
    if arguments.runs >= 10:
        false_alarms(HUGE, arguments.runs // 10)
    power(arguments.runs)
    if arguments.folder:
        splits(arguments.folder, max(arguments.runs // 10, 1))
