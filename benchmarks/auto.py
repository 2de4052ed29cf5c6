"""The default model beside LightGBM, and text beside CountVectorizer.

python benchmarks/auto.py tables FOLDER    CSV files whose column `class` is the target
python benchmarks/auto.py text FOLDER      CSV files with the columns `text` and `class`
python benchmarks/auto.py scale            time and memory on large arrays
"""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
import pandas as pd
from jobs import run_named
from timing import compare, heading, mean_row

import bayesrule as br


def tables_in(folder):
    for path in sorted(folder.glob("*.csv")):
        table = pd.read_csv(path, keep_default_na=False, na_values=[""], dtype={"class": str})
        yield path.stem, table, pd.factorize(table.pop("class"), sort=True)[0]


def tables(folder):
    """Both get the same frame, with its strings as categories, which LightGBM needs."""
    from lightgbm import LGBMClassifier

    heading("auto")
    fits, predictions = [], []
    for name, table, y in tables_in(folder):
        table = table.astype(dict.fromkeys(table.select_dtypes(exclude="number"), "category"))
        table.columns = [f"c{j}" for j in range(table.shape[1])]
        held = np.arange(len(y)) % 3 == 0
        train, test = table[~held], table[held]
        models = LGBMClassifier(verbose=-1), br.BayesClassifier()
        timed = partial(compare, peer="LightGBM", seconds=0.2, least=2)
        theirs, ours = (partial(model.fit, train, y[~held]) for model in models)
        fits.append(timed(f"{name}: fit", theirs=theirs, ours=ours))
        theirs, ours = (partial(model.predict_proba, test) for model in models)
        predictions.append(timed(f"{name}: predict_proba", theirs=theirs, ours=ours))
    mean_row("fit", fits)
    mean_row("predict_proba", predictions)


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
    run_named(__doc__, tables, text, scale)
