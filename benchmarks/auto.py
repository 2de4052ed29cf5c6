"""The default model beside LightGBM, and text beside CountVectorizer.

python benchmarks/auto.py tables FOLDER    CSV files whose column `class` is the target
python benchmarks/auto.py large FOLDER     Parquet files like those, beside tuned LightGBM
python benchmarks/auto.py catboost FOLDER  the same files, beside CatBoost
python benchmarks/auto.py text FOLDER      CSV files with the columns `text` and `class`
python benchmarks/auto.py scale            time and memory on large arrays
"""

import resource
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
import pandas as pd
from jobs import run_named
from timing import best_time, compare, heading, mean_row, row

import bayesrule as br


def tables_in(folder):
    text = partial(pd.read_csv, keep_default_na=False, na_values=[""], dtype={"class": str})
    for path in sorted([*folder.glob("*.csv"), *folder.glob("*.parquet")]):
        table = text(path) if path.suffix == ".csv" else pd.read_parquet(path)
        yield path.stem, table, pd.factorize(table.pop("class"), sort=True)[0]


def splits_in(folder):
    """Two thirds to learn from and a third to predict. Strings are categories, for LightGBM."""
    for name, table, y in tables_in(folder):
        table = table.astype(dict.fromkeys(table.select_dtypes(exclude="number"), "category"))
        table.columns = [f"c{j}" for j in range(table.shape[1])]
        held = np.arange(len(y)) % 3 == 0
        yield name, table[~held], y[~held], table[held]


def beside(folder, peer, fit_peer, least):
    heading(f"auto beside {peer}")
    fits, predictions = [], []
    for name, train, y, test in splits_in(folder):
        models, timed = [None, br.BayesClassifier()], partial(best_time, seconds=0.2, least=2)

        def theirs(train=train, y=y, models=models):
            models[0] = fit_peer(train, y)

        times = timed(theirs, least=least), timed(partial(models[1].fit, train, y))
        fits.append(row(f"{name}: fit", peer, *times))
        times = (timed(partial(model.predict_proba, test)) for model in models)
        predictions.append(row(f"{name}: predict_proba", peer, *times))
    mean_row("fit", fits)
    mean_row("predict_proba", predictions)


def tables(folder):
    from lightgbm import LGBMClassifier

    beside(folder, "LightGBM", LGBMClassifier(verbose=-1).fit, least=2)


def large(folder):
    """The peer has a low rate, 63 leaves, and early stopping on a tenth of the rows."""
    from lightgbm import LGBMClassifier, early_stopping

    def tuned(train, y):
        model = LGBMClassifier(n_estimators=3000, learning_rate=0.05, num_leaves=63)
        model.set_params(colsample_bytree=0.7, reg_lambda=1, verbose=-1)
        aside, stop = np.arange(len(y)) % 10 == 0, early_stopping(50, verbose=False)
        checked = [(train[aside], y[aside])]
        return model.fit(train[~aside], y[~aside], eval_set=checked, callbacks=[stop])

    beside(folder, "tuned LightGBM", tuned, least=0)


def catboost(folder):
    """It is too slow for tables of several classes and over 20 categorical columns."""
    from catboost import CatBoostClassifier

    heading("auto beside CatBoost")
    ratios = []
    for name, train, y, _ in splits_in(folder):
        nominal = list(train.select_dtypes("category"))
        if len(nominal) <= 20 or y.max() == 1:
            plain = train.astype(dict.fromkeys(nominal, object)).fillna(dict.fromkeys(nominal, ""))
            peer = CatBoostClassifier(verbose=0, cat_features=nominal, allow_writing_files=False)
            theirs = best_time(partial(peer.fit, plain, y), least=0)
            ours = best_time(partial(br.BayesClassifier().fit, train, y), seconds=0.2, least=2)
            ratios.append(row(f"{name}: fit", "CatBoost", theirs, ours))
    mean_row("fit", ratios)


def text(folder):
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.naive_bayes import MultinomialNB
    from sklearn.pipeline import make_pipeline

    heading("Text")
    ratios = []
    for name, table, y in tables_in(folder):
        chinese = table.text.str.contains("[\u4e00-\u9fff]").mean() > 0.5
        words = (
            CountVectorizer(analyzer="char", ngram_range=(1, 2)) if chinese else CountVectorizer()
        )
        theirs = partial(make_pipeline(words, MultinomialNB()).fit, table.text, y)
        ours = partial(br.NaiveBayes().fit, table, y)
        ratios.append(compare(f"{name}: fit", "CountVectorizer, MultinomialNB", theirs, ours))
    mean_row("fit", ratios)


def fit_once(rows, columns, classes):
    rng = np.random.default_rng(0)
    br.BayesClassifier().fit(rng.normal(size=(300, 5)), np.arange(300) % 2)
    y, centres = rng.integers(classes, size=rows), rng.normal(0, 0.3, (classes, columns))
    X = rng.standard_normal((rows, columns))
    for start in range(0, rows, 1000):
        X[start : start + 1000] += centres[y[start : start + 1000]]
    before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter()
    br.BayesClassifier().fit(X, y)
    seconds = time.perf_counter() - start
    return seconds, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024


def scale(_):
    print("\n| Shape | Fit | Memory beyond the input |\n|---|--:|--:|")
    for shape in [
        (10**4, 50, 5),
        (10**5, 50, 5),
        (10**6, 50, 5),
        (5000, 10_000, 2),
        (50_000, 50, 1000),
    ]:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            result = process.submit(fit_once, *shape).result()
        print(
            "| {:,} x {:,}, {:,} classes | {:.2f} s | {:,.0f} MB |".format(*shape, *result),
            flush=True,
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    run_named(__doc__, tables, large, catboost, text, scale)
