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
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.model_selection import cross_val_predict
from sklearn.naive_bayes import BernoulliNB, GaussianNB
from sklearn.neighbors import KernelDensity
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer
from timing import compare, heading

import bayesrule as br

PEER = """
import sys, pandas as pd, lightgbm
from functools import partial
from sklearn.model_selection import cross_val_predict
read = partial(pd.read_excel, engine="calamine") if "xlsx" in sys.argv[1] else pd.read_csv
table = read(sys.argv[1])
y, model = table.pop("y"), lightgbm.LGBMClassifier(verbose=-1)
cross_val_predict(model, table, y) if sys.argv[2] == "evaluate" else model.fit(table, y)
"""


def table(rows, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=rows)
    X = rng.standard_t(5, (rows, 12)) + np.outer(y, np.linspace(0, 0.8, 12))
    X[:, 1] *= 1 + y * (X[:, 0] > 0)
    return pd.DataFrame(X.round(3), columns=[f"x{j}" for j in range(12)]), y


def learning(X, y):
    trees, gaussian = LGBMClassifier(verbose=-1), GaussianNB()
    for model, peer, name in [("auto", trees, "LightGBM"), ("naive", gaussian, "GaussianNB")]:
        fit, evaluate = (partial(job, X, y, model=model) for job in (br.fit, br.evaluate))
        yield f"br.fit, {model}", name, partial(peer.fit, X, y), fit
        yield f"br.evaluate, {model}", name, partial(cross_val_predict, peer, X, y), evaluate
        fitted = fit()
        decide = partial(fitted.decide, X, costs={1: 5})
        yield f"decide with costs, {model}", name, partial(peer.predict, X), decide
        yield f"one row, {model}", name, *(partial(m.predict_proba, X[:1]) for m in (peer, fitted))
    yield (
        "partial_fit",
        "GaussianNB",
        *(partial(m.partial_fit, X, y) for m in (gaussian, br.NaiveBayes())),
    )


def using(X, y):
    auto, trees = br.fit(X, y), LGBMClassifier(verbose=-1).fit(X, y)
    few, more = X[:1000], table(len(y) // 10, 1)

    def through_a_file():
        auto.save("model.json")
        return br.load("model.json")

    shap, refit = (
        partial(trees.predict, few, pred_contrib=True),
        partial(trees.booster_.refit, *more),
    )
    yield "explain up to 1,000 rows", "LightGBM's SHAP", shap, partial(auto.explain, few)
    yield "update by a tenth", "LightGBM's refit", refit, partial(auto.update, *more)
    yield (
        "save and load",
        "LightGBM, pickled",
        lambda: pickle.loads(pickle.dumps(trees)),
        through_a_file,
    )


def other_models(X, y):
    def fit_and_predict(data, *models):
        return (lambda model=model: model.fit(data, y).predict_proba(data) for model in models)

    def kernel_peer():
        columns = (X[name][y == c].to_numpy()[:, None] for name in X for c in range(3))
        return [KernelDensity(rtol=1e-3).fit(c).score_samples(c[:100]) for c in columns]

    trees, both = LGBMClassifier(verbose=-1), [("a", GaussianNB()), ("b", BernoulliNB())]
    binned, binary, kernel = (br.NaiveBayes(kinds=kind) for kind in ("binned", "binary", "kernel"))
    bins, voting = (
        make_pipeline(KBinsDiscretizer(8), BernoulliNB()),
        VotingClassifier(both, voting="soft"),
    )
    yield "binary", "BernoulliNB", *fit_and_predict((X > 0).to_numpy(), BernoulliNB(), binary)
    yield "binned", "KBinsDiscretizer, BernoulliNB", *fit_and_predict(X, bins, binned)
    yield (
        "kernel, 100 rows asked",
        "KernelDensity",
        kernel_peer,
        lambda: kernel.fit(X, y).predict(X[:100]),
    )
    yield "tan", "LightGBM", *fit_and_predict(X, trees, br.TANClassifier())
    yield "aode", "LightGBM", *fit_and_predict(X, trees, br.AODEClassifier())
    optimal = br.BayesOptimalClassifier(both)
    yield "BayesOptimalClassifier", "VotingClassifier", *fit_and_predict(X, voting, optimal)
    stacking = StackingClassifier(both)  # It too cross-validates its members.
    yield "BayesOptimalClassifier", "StackingClassifier", *fit_and_predict(X, stacking, optimal)


def commands(X, y):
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
            for group in (learning, using, other_models, commands):
                for job in group(*table(count)):
                    compare(*job, seconds=0.3, least=2)
