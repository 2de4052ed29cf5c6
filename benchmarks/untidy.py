"""Whether the stated figures hold on untidy tables, by simulation: python benchmarks/untidy.py

Each run learns from 300 independent subjects, made untidy in one way, and is judged on new ones.
"""

import warnings

import numpy as np
import pandas as pd

import bayesrule as br

RUNS, SUBJECTS, COLUMNS, REPEATS = 200, 300, 8, 5
SPREAD = 0.3
"""How far the rows of one subject lie from each other, as a share of the columns' spread."""


def subjects(rng, count, repeats=1):
    """Two even classes in correlated normal columns. A subject's rows stand together."""
    y = rng.integers(2, size=count).repeat(repeats)
    own = rng.normal(size=(count, COLUMNS)).repeat(repeats, axis=0) * np.sqrt(1 - SPREAD**2)
    values = own + SPREAD * rng.normal(size=own.shape) + 0.6 * y[:, None]
    return pd.DataFrame(values @ (np.eye(COLUMNS) + 0.3)).add_prefix("x").assign(y=y)


def shuffled(rng, table):
    return table.iloc[rng.permutation(len(table))].reset_index(drop=True)


def with_gaps(rng, table):
    cells = table.drop(columns="y")
    return cells.mask(rng.random(cells.shape) < 0.2).assign(y=table.y)


def named(rng):
    names = [f"s{k}" for k in rng.permutation(SUBJECTS).repeat(REPEATS)]
    return shuffled(rng, subjects(rng, SUBJECTS, REPEATS).assign(source=names))


def copied(rng):
    table = subjects(rng, SUBJECTS)
    return shuffled(rng, table.loc[table.index.repeat(rng.integers(1, 8, SUBJECTS))])


def weighted(rng):
    return subjects(rng, SUBJECTS).assign(w=rng.integers(1, 400, SUBJECTS))


CASES = {
    "Tidy": (lambda rng: subjects(rng, SUBJECTS), {}),
    "Copies": (copied, {}),
    "Survey weights": (weighted, {"weight": "w"}),
    "Subjects, with `--group`": (named, {"group": "source"}),
    "Subjects in a column": (named, {}),
    "Subjects in runs of rows": (lambda rng: subjects(rng, SUBJECTS, REPEATS), {}),
    "Gaps in a fifth of all cells": (lambda rng: with_gaps(rng, subjects(rng, SUBJECTS)), {}),
    "The same, in the new rows only": (lambda rng: subjects(rng, SUBJECTS), {}),
    "Updates class by class": (lambda rng: subjects(rng, SUBJECTS), {}),
}


def run(case, seed):
    """Whether the promise failed, whether the interval held, and the claimed and true error."""
    (make, options), rng = CASES[case], np.random.default_rng(seed)
    table, new = make(rng), subjects(rng, 6000)
    new = with_gaps(rng, new) if case.startswith(("Gaps", "The same")) else new
    model = br.fit(table, "y", **options)
    if case.startswith("Updates"):
        for _, rows in subjects(rng, SUBJECTS).groupby("y"):
            model = model.update(rows)
    new = new.assign(source=None)
    decisions = model.decide(new)
    error, covered = np.mean(decisions.decision != new.y), np.nan
    if not case.startswith(("The same", "Updates")):  # `evaluate` sees neither.
        low, high = br.evaluate(table, "y", **options).interval
        covered = low <= error <= high
    recall = np.mean(model.predict(new[new.y == 1], recall={1: 0.95}) == 1)
    return recall < 0.95, covered, decisions.risk.mean(), error


if __name__ == "__main__":
    warnings.simplefilter("ignore", br.BayesruleWarning)
    print("| Table | Promise fails | Interval covers | Claimed / real error |\n|---|--:|--:|--:|")
    for case in CASES:
        failed, covered, claimed, real = np.mean([run(case, seed) for seed in range(RUNS)], axis=0)
        coverage = "" if np.isnan(covered) else f"{covered:.1%}"
        print(f"| {case} | {failed:.1%} | {coverage} | {claimed / real:.2f} |", flush=True)
