from itertools import pairwise

import mpmath as mp
import numpy as np
import pytest
from pytest import approx
from scipy import stats
from scipy.stats import cauchy, expon, laplace, norm, poisson, uniform

import bayesrule as br


def solve(first, second, prior=0.5):
    return br.Problem({"a": (prior, first), "b": (1 - prior, second)}).solve()


@mp.workdps(120)
def exact_normals(priors, means, scales):
    """The error and boundaries, from the roots of each pair's quadratic."""
    classes = [[*map(mp.mpf, row)] for row in zip(priors, means, scales, strict=True)]
    forms = [
        (-1 / (2 * s * s), m / s**2, mp.log(p / s) - m * m / (2 * s * s)) for p, m, s in classes
    ]
    roots = []
    for i, first in enumerate(forms):
        for second in forms[:i]:
            a, b, c = (u - v for u, v in zip(first, second, strict=True))
            if not a:
                roots += [-c / b] if b else []
            elif b * b > 4 * a * c:
                roots += [(-b + sign * mp.sqrt(b * b - 4 * a * c)) / (2 * a) for sign in (-1, 1)]
    spans = list(pairwise([mp.mpf(-1e40), *sorted(roots), mp.mpf(1e40)]))
    winners, error = [], 0
    for low, high in spans:
        x = (low + high) / 2
        winners.append(max(range(len(forms)), key=lambda c: mp.fdot(forms[c], [x * x, x, 1])))
        for p, m, s in classes[: winners[-1]] + classes[winners[-1] + 1 :]:
            error += p * abs(
                mp.ncdf(mp.sign(m - x) * (high - m) / s) - mp.ncdf(mp.sign(m - x) * (low - m) / s)
            )
    cuts = [float(s[1]) for s, (u, v) in zip(spans, pairwise(winners), strict=False) if u != v]
    return float(error), cuts


def check_normals(priors, means, scales, digits=1e-9):
    classes = zip(priors, map(norm, means, scales), strict=True)
    solution = br.Problem(dict(enumerate(classes))).solve()
    error, cuts = exact_normals(priors, means, scales)
    assert solution.error == approx(error, rel=1e-10, abs=1e-300)
    assert solution.boundaries == approx(cuts, rel=digits, abs=1e-12 * min(scales))


@pytest.mark.parametrize("seed", range(40))
def test_random_normals(seed):
    random = np.random.default_rng(seed)
    count, unit = random.integers(2, 6), 10 ** random.uniform(-9, 9)
    scales = unit * 10 ** (random.normal(size=count) * random.choice([0.01, 0.3, 2]))
    means = unit * (
        random.normal(size=count) * random.choice([0.1, 3, 20]) + random.choice([0, 1e9])
    )
    check_normals(random.dirichlet(np.ones(count)), means, scales)


@pytest.mark.parametrize("lead", [1e-3, 1e-6, 1e-9])
@pytest.mark.parametrize("mean", [0.37, 30])
def test_a_close_pair_of_boundaries(mean, lead):
    odds = 2 * np.exp(mean**2 / 6 - lead)  # N(mean, 1) is ahead by `lead` at its best point.
    check_normals([odds / (1 + odds), 1 / (1 + odds)], [0, mean], [2, 1], digits=1e-7)


@pytest.mark.parametrize(
    ("means", "scales"),
    [([0, 1], [1, 1.001]), ([1e15, 1e15 + 2], [1, 3]), ([0, 5], [1e3, 1e-9]), ([0, 1e4], [1, 1])],
)
def test_extreme_normals(means, scales):
    check_normals([0.6, 0.4], means, scales)


@pytest.mark.parametrize(
    ("first", "second", "prior", "error", "regions"),
    [
        (norm(), norm(), 0.5, 0.5, ["b"]),
        (norm(), norm(), 0.7, 0.3, ["a"]),
        (expon(), stats.gamma(1), 0.5, 0.5, ["b"]),
        (norm(), norm(1), 1, 0, ["a"]),
        (uniform(), uniform(2), 0, 0, ["b"]),
        (uniform(), uniform(2), 0.5, 0, ["a", 1.5, "b"]),
        (uniform(-1), uniform(), 0.5, 0, ["a", 0, "b"]),
        (uniform(0, 2), uniform(1, 2), 0.5, 0.25, ["a", 1, "b"]),
        (uniform(1, 2), uniform(0, 2), 0.5, 0.25, ["b", 2, "a"]),
        (norm(0, 2), norm(), 2 / 3, 1 / 3, ["a"]),  # They touch, and do not cross.
        (laplace(), laplace(3000), 0.5, 0, ["a", 1500, "b"]),
        (laplace(), laplace(200), 0.5, np.exp(-100) / 2, ["a", 100, "b"]),
        (laplace(), laplace(1), 1 / (1 + 1 / np.e), 1 / (1 + np.e), ["a", 1, "b"]),
        (cauchy(), cauchy(0, 1e6), 0.5, 2 * np.arctan(1e-3) / np.pi, ["b", -1e3, "a", 1e3, "b"]),
        (stats.pareto(0.02), stats.pareto(0.01), 0.5, 3 / 8, ["a", 2.0**100, "b"]),
        (stats.beta(0.01, 1), stats.beta(0.02, 1), 0.5, 3 / 8, ["a", 2.0**-100, "b"]),
        (
            stats.lognorm(10),
            stats.lognorm(10, scale=np.e**40),
            0.5,
            norm.sf(2),
            ["a", np.e**20, "b"],
        ),
        (poisson(0), poisson(2), 0.5, np.exp(-2) / 2, ["a", 0.5, "b"]),
        (stats.binom(2, 0.25), stats.binom(2, 0.75), 0.5, 0.25, ["a", 0.5, "b"]),
        (stats.binom(2, 0.75), stats.binom(2, 0.25), 0.5, 0.25, ["b", 1.5, "a"]),
    ],
)
def test_closed_forms(first, second, prior, error, regions):
    solution = solve(first, second, prior)
    assert solution.error == approx(error, rel=1e-10, abs=0)
    assert [region.decision for region in solution.regions] == regions[::2]
    assert solution.boundaries == approx(regions[1::2], rel=1e-9, abs=0)


def test_twin_classes_keep_a_region_in_the_tails():
    problem = br.Problem(
        {"a": (0.998, norm()), "b": (0.001, norm(0, 1.1)), "c": (0.001, norm(0, 1.1))}
    )
    assert [region.decision for region in problem.regions()] == ["c", "a", "c"]


@pytest.mark.parametrize("mean", [1e3, 1e5, 1.1e5, 1e8, 1e12])
@pytest.mark.parametrize("apart", [2, 12])
@mp.workdps(35)
def test_large_poisson_means(mean, apart):
    other = mean + apart * mean**0.5
    last = int((other - mean) / mp.log(mp.mpf(other) / mean))

    def gamma_density(t):
        """P(X <= last) is its integral from the mean of X upward."""
        return mp.exp(last * mp.log(t) - t - scale)

    scale, steps = mp.loggamma(last + 1), mean**0.5 * np.array([0, 1, 4, 15])
    tails = (
        mp.quad(gamma_density, ends, method="gauss-legendre")
        for ends in (mean - steps[::-1], other + steps)
    )
    solution = solve(poisson(mean), poisson(other))
    assert solution.boundaries == approx([last + 0.5], rel=1e-12)
    assert solution.error == approx(float(sum(tails)) / 2, rel=1e-10, abs=0)


def test_large_binomials():
    solution = solve(stats.binom(10**12 + 1, 0.5 - 2**-20), stats.binom(10**12 + 1, 0.5 + 2**-20))
    assert solution.boundaries == [5e11 + 0.5]
    assert solution.error == approx(norm.sf(2e6 * 2**-20), rel=1e-8)


FAMILIES = [
    (stats.gamma(0.3), lambda x: x**-0.7 * mp.exp(-x) / mp.gamma(0.3) if x > 0 else 0),
    (stats.t(2), lambda x: (2 + x * x) ** -1.5),
    (stats.logistic(1, 0.5), lambda x: mp.sech(x - 1) ** 2 / 2),
    (stats.weibull_min(3), lambda x: 3 * x * x * mp.exp(-(x**3)) if x > 0 else 0),
    (stats.triang(0.5, 0, 2), lambda x: max(1 - abs(x - 1), 0)),
    (stats.vonmises_line(1), lambda x: mp.exp(mp.cos(x)) / 7.954926521012845 * (abs(x) < mp.pi)),
]


@pytest.mark.parametrize("position", range(len(FAMILIES)))
def test_other_families_against_quadrature(position):
    (first, p), (second, q) = FAMILIES[position - 1], FAMILIES[position]
    solution = solve(first, second, 0.4)
    corners = sorted({-mp.inf, -np.pi, 0, 1, 2, np.pi, mp.inf, *solution.boundaries})
    expected = mp.quad(lambda x: min(0.4 * p(x), 0.6 * q(x)), corners)
    assert solution.error == approx(float(expected), rel=1e-9)


def test_a_family_whose_cdf_is_an_integral():
    first, second = stats.norminvgauss(1.25, 0.5), norm()
    x = np.linspace(-12, 12, 40_001)
    expected = np.trapezoid(np.minimum(first.pdf(x), second.pdf(x)), x) / 2
    assert solve(first, second).error == approx(expected)


def test_cancellation_far_out_makes_no_boundary():
    assert solve(stats.nbinom(5, 0.5), stats.nbinom(5, 0.5, loc=1), 0.6).boundaries == [11.5]
