"""Exact error rates against quadrature. Run with --quick to see only that it works."""

import json
import sys
import warnings
from pathlib import Path

import numpy as np
from scipy import integrate, stats
from timing import best_time, compare, duration, heading, mean_row

import bayesrule as br

CASES = json.loads((Path(__file__).parent.parent / "tests/theory/bayes_error.json").read_text())


def classes_of(case):
    frozen = [getattr(stats, entry["dist"])(**entry["params"]) for entry in case["classes"]]
    return list(zip(case["priors"], frozen, strict=True))


def by_quadrature(classes):
    def losing(x):
        return sum(sorted(prior * density.pdf(x) for prior, density in classes)[:-1])

    ends = np.array([density.support() for _, density in classes])
    return integrate.quad(losing, ends.min(), ends.max())[0]


def by_boundaries(classes):
    return br.Problem(dict(enumerate(classes))).error()


def main(quick):
    effort = {"seconds": 0, "least": 1} if quick else {}
    warnings.simplefilter("ignore", integrate.IntegrationWarning)
    heading("The error on a line")
    ratios = []
    for case in [case for case in CASES if "boundaries" in case][: 1 if quick else None]:
        classes = classes_of(case)
        right = np.isclose(by_quadrature(classes), case["error"], rtol=1e-4, atol=0)
        ratios.append(
            compare(
                case["name"],
                "quad" if right else "quad (wrong answer)",
                lambda classes=classes: by_quadrature(classes),
                lambda classes=classes: by_boundaries(classes),
                **effort,
            )
        )
    mean_row("One dimension", ratios)
    classes = classes_of(next(case for case in CASES if case["name"] == "mvn_50d"))
    seconds = best_time(lambda: by_boundaries(classes), **effort)
    print(f"\nTwo Gaussians in 50 dimensions: {duration(seconds)}")
    counts = br.Problem({"a": (0.5, stats.poisson(3)), "b": (0.5, stats.poisson(8))})
    normals = br.Problem({"a": (0.5, stats.norm(0)), "b": (0.5, stats.norm(2, 2))})
    for name, work in {
        "A randomised minimax rule for counts": lambda: counts.solve(minimax=True),
        "The ROC curve of two normal densities": normals.roc,
    }.items():
        print(f"{name}: {duration(best_time(work, **effort))}")


if __name__ == "__main__":
    main("--quick" in sys.argv)
