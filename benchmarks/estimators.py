"""The estimators beside scikit-learn's, validation included: python benchmarks/estimators.py"""

import argparse
from functools import partial

import numpy as np
from scipy import sparse
from sklearn import discriminant_analysis, naive_bayes, neighbors
from timing import compare, heading

import bayesrule as br

rng = np.random.default_rng(0)


def normal(rows, columns, classes):
    y = rng.integers(classes, size=rows)
    X = rng.standard_normal((rows, columns))
    X += rng.normal(0, 0.5, (classes, columns))[y]
    return X, y


def levels(rows, columns, classes):
    y = rng.integers(classes, size=rows)
    return (rng.integers(8, size=(rows, columns)) + y[:, None] % 3), y


def counts(rows, columns, classes):
    places = (rng.random(50 * rows) ** 3 * columns).astype(np.int32)
    values = rng.integers(1, 4, len(places)).astype(float)
    X = sparse.csr_array(
        (values, places, np.arange(0, len(places) + 1, 50, np.int32)), (rows, columns)
    )
    X.sum_duplicates()
    return X, rng.integers(classes, size=rows)


def side_by_side(ours, theirs, make, shapes, one_row=False, asked=None):
    peer = type(theirs).__name__
    for shape in shapes:
        X, y = make(*shape)
        name = "{:,} x {:,}, {} classes".format(*shape)
        jobs = {"fit": ("fit", X, y), "predict_proba": ("predict_proba", X[:asked] if asked else X)}
        if one_row and shape == shapes[0]:
            jobs["predict_proba of one row"] = ("predict_proba", X[:1])
        for job, (method, *data) in jobs.items():
            both = (partial(getattr(model, method), *data) for model in (theirs, ours))
            compare(f"{name}: {job}", peer, *both, seconds=0.5, least=2)


def gaussian():
    shapes = [
        (10**6, 50, 10),
        (2 * 10**6, 10, 2),
        (20_000, 2000, 5),
        (200_000, 30, 100),
        (100, 10, 3),
    ]
    side_by_side(br.NaiveBayes(), naive_bayes.GaussianNB(), normal, shapes, one_row=True)
    import mlpack

    X, y = normal(*shapes[0])
    compare(
        "1,000,000 x 50, 10 classes: fit",
        "mlpack nbc",
        lambda: mlpack.nbc(training=X, labels=y),
        lambda: br.NaiveBayes().fit(X, y),
    )


def categorical():
    shapes = [(10**6, 30, 5), (10**6, 30, 2), (20_000, 1000, 5), (200_000, 30, 50), (100, 10, 3)]
    side_by_side(
        br.NaiveBayes(kinds="categorical"),
        naive_bayes.CategoricalNB(),
        levels,
        shapes,
        one_row=True,
    )


def sparse_counts():
    shapes = [(200_000, 100_000, 20), (200_000, 100_000, 2), (10**6, 5000, 5), (100, 1000, 3)]
    side_by_side(br.NaiveBayes(), naive_bayes.MultinomialNB(), counts, shapes, one_row=True)


def others():
    shapes = [(10**6, 20, 5), (200_000, 100, 2)]
    side_by_side(
        br.LDAClassifier(), discriminant_analysis.LinearDiscriminantAnalysis(), normal, shapes
    )
    side_by_side(
        br.QDAClassifier(), discriminant_analysis.QuadraticDiscriminantAnalysis(), normal, shapes
    )
    shapes = [(200_000, 3, 3), (100_000, 8, 5), (50_000, 30, 5)]
    side_by_side(
        br.NeighborsClassifier(15), neighbors.KNeighborsClassifier(15), normal, shapes, asked=20_000
    )


JOBS = {job.__name__: job for job in (gaussian, categorical, sparse_counts, others)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"some of {', '.join(JOBS)}")
    for name in parser.parse_args().jobs or JOBS:
        heading(name.replace("_", " ").capitalize())
        JOBS[name]()
