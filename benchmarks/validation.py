"""Testing a saved model, and its measures: python benchmarks/validation.py [ROWS]"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import logit
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from timing import compare, heading

import bayesrule as br

COLUMNS = 20
TRAINING_ROWS = 50_000


def table(rows, seed):
    rng = np.random.default_rng(seed)
    y = (rng.random(rows) < 0.3).astype(int)
    cells = rng.normal(0.3 * y[:, None], size=(rows, COLUMNS)).round(4)
    return pl.DataFrame(cells).with_columns(y=y)


def by_scikit_learn(y, p):
    """The figures that an evaluation has, less its intervals, curves and calibration intercept."""
    slope = LogisticRegression(C=np.inf).fit(logit(p.clip(1e-15, 1 - 1e-15))[:, None], y)
    return (
        metrics.roc_auc_score(y, p),
        metrics.average_precision_score(y, p),
        metrics.brier_score_loss(y, p),
        slope.coef_[0, 0],
        metrics.log_loss(y, p),
        metrics.confusion_matrix(y, p > 0.5),
    )


def figures(model, *rows):
    return model.evaluate(*rows).to_dict()


def command(*arguments):
    subprocess.run([sys.executable, "-m", "bayesrule", *arguments], check=True, capture_output=True)


def against_predict(rows, folder):
    """A ratio of 0.67x is an evaluation that takes 1.5 times as long as the predictions."""
    heading(f"A saved model on {rows:,} rows of {COLUMNS} numbers")
    later, path, saved = table(rows, 1), folder / "later.csv", folder / "model.json"
    later.write_csv(path)
    for name in "auto", "naive":
        model = br.fit(table(min(rows, TRAINING_ROWS), 0), model=name)
        model.save(saved)
        predict = partial(command, "predict", saved, path, "-o", folder / "decisions.csv")
        compare(f"{name}, command", "predict", predict, partial(command, "evaluate", saved, path))
        for kind, data in ("file", path), ("frame", later):
            jobs = partial(model.predict, data), partial(figures, model, data)
            compare(f"{name}, Python on a {kind}", "predict", *jobs)


def against_scikit_learn(rows):
    """Ours includes scoring one column with a model. scikit-learn is handed the probabilities."""
    heading(f"All the measures of {rows:,} rows")
    rng = np.random.default_rng(0)
    y = (rng.random(2 * rows) < 0.3).astype(int)
    x = rng.normal(1.5 * y)[:, None]
    model = br.fit(x[rows:], y[rows:], model="lda")
    x, y = x[:rows], y[:rows]
    p = model.predict_proba(x)[:, 1]
    jobs = partial(by_scikit_learn, y, p), partial(figures, model, x, y)
    compare("Measures with intervals", "scikit-learn, without intervals", *jobs)
    ours = figures(model, x, y)["measures"]
    names = "auc", "average_precision", "brier", "calibration_slope"
    pairs = zip(names, by_scikit_learn(y, p), strict=False)
    gaps = (f"{name} {abs(ours[name]['value'] - theirs):.0e}" for name, theirs in pairs)
    print(f"\nDifferences from scikit-learn: {', '.join(gaps)}.")


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    with tempfile.TemporaryDirectory() as scratch:
        against_predict(count, Path(scratch))
    against_scikit_learn(count)
