"""The other features, through the library and the command, each beside its fastest peer.

python benchmarks/features.py [--rows 500 100000]
"""

import argparse
import os
import pickle
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.ensemble import VotingClassifier
from sklearn.model_selection import cross_val_predict
from sklearn.naive_bayes import BernoulliNB, GaussianNB
from sklearn.neighbors import KernelDensity
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer
from timing import compare, heading

import bayesrule as br

PEER = """
import sys, pandas as pd, lightgbm
from sklearn.model_selection import cross_val_predict
table = pd.read_excel(sys.argv[1], engine="calamine") if "xlsx" in sys.argv[1] else pd.read_csv(sys.argv[1])
y, model = table.pop("y"), lightgbm.LGBMClassifier(verbose=-1)
cross_val_predict(model, table, y) if sys.argv[2] == "evaluate" else model.fit(table, y)
"""  # noqa: E501


def table(rows, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=rows)
    X = rng.standard_t(5, (rows, 12)) + np.outer(y, np.linspace(0, 0.8, 12))
    X[:, 1] *= 1 + y * (X[:, 0] > 0)
    return pd.DataFrame(X.round(3), columns=[f"x{j}" for j in range(12)]), y


def library(rows):
    (X, y), (more, more_y) = table(rows), table(rows // 10, 1)
    lightgbm, few = LGBMClassifier(verbose=-1), X[:1000]
    auto, naive, trees, gaussian = (
        br.fit(X, y),
        br.fit(X, y, model="naive"),
        lightgbm.fit(X, y),
        GaussianNB().fit(X, y),
    )
    marks, kernel = (X > 0).to_numpy(), br.NaiveBayes(kinds="kernel")
    both, some = [("a", GaussianNB()), ("b", BernoulliNB())], X[:100]

    def kernel_peer():
        columns = (X[name][y == c].to_numpy()[:, None] for name in X for c in range(3))
        return [
            KernelDensity(rtol=1e-3).fit(c).score_samples(some[["x0"]].to_numpy()) for c in columns
        ]

    def file_of_ours():
        auto.save("model.json")
        return br.load("model.json")

    def fit_and_predict(model, data):
        return lambda: model.fit(data, y).predict_proba(data)

    binned = make_pipeline(KBinsDiscretizer(8), BernoulliNB())
    voting = VotingClassifier(both, voting="soft")
    yield from [
        ("br.fit, auto", "LightGBM", partial(lightgbm.fit, X, y), partial(br.fit, X, y)),
        ("br.fit, naive", "GaussianNB", partial(gaussian.fit, X, y), partial(br.fit, X, y, model="naive")),
        ("decide with costs, auto", "LightGBM", partial(trees.predict, X), partial(auto.decide, X, costs={1: 5})),
        ("decide with costs, naive", "GaussianNB", partial(gaussian.predict, X), partial(naive.decide, X, costs={1: 5})),
        ("one row, auto", "LightGBM", partial(trees.predict_proba, X[:1]), partial(auto.predict_proba, X[:1])),
        ("br.evaluate, auto", "LightGBM", partial(cross_val_predict, lightgbm, X, y), partial(br.evaluate, X, y)),
        ("br.evaluate, naive", "GaussianNB", partial(cross_val_predict, gaussian, X, y), partial(br.evaluate, X, y, model="naive")),
        ("explain up to 1,000 rows", "LightGBM's SHAP", partial(trees.predict, few, pred_contrib=True), partial(auto.explain, few)),
        ("update by a tenth, auto", "LightGBM's refit", partial(trees.booster_.refit, more, more_y), partial(auto.update, more, more_y)),
        ("partial_fit", "GaussianNB", partial(gaussian.partial_fit, X, y), partial(br.NaiveBayes().partial_fit, X, y)),
        ("save and load, auto", "LightGBM, pickled", lambda: pickle.loads(pickle.dumps(trees)), file_of_ours),
        ("binary: fit, predict", "BernoulliNB", fit_and_predict(BernoulliNB(), marks), fit_and_predict(br.NaiveBayes(kinds="binary"), marks)),
        ("binned: fit, predict", "KBinsDiscretizer, BernoulliNB", fit_and_predict(binned, X), fit_and_predict(br.NaiveBayes(kinds="binned"), X)),
        ("kernel: fit, predict 100", "KernelDensity", kernel_peer, lambda: kernel.fit(X, y).predict_proba(some)),
        ("tan: fit, predict", "LightGBM", fit_and_predict(lightgbm, X), fit_and_predict(br.TANClassifier(), X)),
        ("aode: fit, predict", "LightGBM", fit_and_predict(lightgbm, X), fit_and_predict(br.AODEClassifier(), X)),
        ("BayesOptimalClassifier: fit, predict", "VotingClassifier, with no held-out fits", fit_and_predict(voting, X), fit_and_predict(br.BayesOptimalClassifier(both), X)),
    ]  # fmt: skip


def commands(rows):
    X, y = table(rows)
    X.assign(y=y).to_csv("table.csv", index=False)
    X.assign(y=y).to_excel("table.xlsx", index=False)
    for job, name, *more in [
        ("fit", "table.csv"),
        ("fit", "table.xlsx"),
        ("evaluate", "table.csv"),
        ("evaluate", "table.csv", "--report", "r.html"),
    ]:
        theirs, ours = (
            partial(subprocess.run, [sys.executable, *line], check=True, capture_output=True)
            for line in (["-c", PEER, name, job], ["-m", "bayesrule", job, name, *more])
        )
        yield f"`{' '.join([job, name, *more[:1]])}`", "pandas, LightGBM", theirs, ours


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[500, 100_000])
    warnings.simplefilter("ignore")
    for count in parser.parse_args().rows:
        heading(f"{count:,} rows of 12 numbers, 3 classes")
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(Path(folder))
            for job in (*library(count), *commands(count)):
                compare(*job, seconds=0.3, least=2)
