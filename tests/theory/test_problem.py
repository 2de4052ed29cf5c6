import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats
from scipy.stats import multivariate_normal, norm, poisson, uniform

import bayesrule as br

CASES = json.loads(Path(__file__).with_name("bayes_error.json").read_text())


def two(first, second, prior=0.5):
    return br.Problem({"a": (prior, first), "b": (1 - prior, second)})


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_reference_case(case):
    frozen = [getattr(stats, entry["dist"])(**entry["params"]) for entry in case["classes"]]
    solution = br.Problem(dict(enumerate(zip(case["priors"], frozen, strict=True)))).solve()
    tolerance = 1e-3 if solution.standard_error else case["rel_tol"]
    assert solution.error == approx(case["error"], rel=tolerance, abs=0)
    assert solution.correct + solution.error == approx(1, abs=1e-14)
    if "boundaries" in case:
        assert solution.boundaries == approx(case["boundaries"], rel=1e-13, abs=1e-13)
    if solution.standard_error:
        assert abs(solution.error - case["error"]) < 4 * solution.standard_error


@given(st.floats(0.02, 0.98), st.floats(-4, 4), st.floats(0.2, 5), st.floats(-6, 6))
def test_no_threshold_beats_the_rule(prior, centre, scale, threshold):
    problem = two(stats.logistic(), stats.t(4, centre, scale), prior)
    best = problem.solve()
    for decisions in "ab", "ba":
        assert problem.cut_at(threshold, decisions).error >= best.error * (1 - 1e-12)
    if best.boundaries:
        moved = np.add(best.boundaries, threshold / 1000)
        assert problem.error(moved) >= best.error * (1 - 1e-12)


def test_a_threshold_of_ones_own():
    problem = two(norm(2, 2), norm(-2, 0.5), 0.1)
    assert problem.error(threshold=0) == approx(0.1 * norm.cdf(-1) + 0.9 * norm.sf(4))
    counts = two(poisson(3), poisson(8))
    assert counts.error(4) == approx((poisson.sf(4, 3) + poisson.cdf(4, 8)) / 2)


def test_costs_move_the_boundary_as_a_prior_does():
    problem, cut = two(norm(), norm(2)), 1 - np.log(20) / 2
    assert problem.boundaries(costs={"b": 20}) == approx([cut])
    assert problem.boundaries(prior={"a": "1/21"}) == approx([cut])
    assert problem.risk(costs={"b": 20}) == approx((norm.sf(cut) + 20 * norm.cdf(cut - 2)) / 2)


# Two unit Gaussians at a distance of 2, on a line and in a plane.
APART = [(norm(), norm(2)), (multivariate_normal([0, 0]), multivariate_normal([1.2, 1.6]))]


@pytest.mark.parametrize("pair", APART)
def test_review(pair):
    low, high = 1 - np.log(4) / 2, 1 + np.log(4) / 2
    right, wrong = norm.cdf(low), norm.sf(high)
    handed = 1 - right - wrong
    solution = two(*pair).solve(review=0.2)
    assert solution.confusion == approx(np.array([[right, wrong, handed], [wrong, right, handed]]))
    assert (solution.error, solution.reviewed) == approx((wrong, handed))
    assert solution.risk == approx(wrong + 0.2 * handed)


@pytest.mark.parametrize("pair", APART)
@pytest.mark.parametrize("caught", [0, 1])
def test_neyman_pearson(pair, caught):
    flagged = two(*pair, 0.9).confusion(recall={"ab"[caught]: "98%"})[:, caught]
    assert 0.98 <= flagged[caught] < 0.98 + 1e-9
    assert flagged[1 - caught] == approx(norm.sf(2 + norm.ppf(0.02)))


@pytest.mark.parametrize(
    ("first", "second", "recall", "caught"),
    [
        (poisson(3), poisson(8), 0.9, 0.9),
        (uniform(0, 2), uniform(1, 4), 0.9, 0.9),
        (uniform(0, 2), uniform(1, 4), 0.5, 0.75),
        (uniform(0, 2), uniform(1, 4), 0.75, 0.75),
        (norm(), norm(), 0.3, 0.3),
    ],
)
def test_a_recall_is_exceeded_only_where_that_costs_no_false_alarm(first, second, recall, caught):
    assert two(first, second).confusion(recall={"b": recall})[1, 1] == approx(caught)


def test_minimax_equalises_the_errors():
    confusion = two(stats.expon(), stats.expon(scale=2), 0.9).confusion(minimax=True)
    # exp(-t) = 1 - exp(-t / 2) makes exp(-t / 2) the golden section.
    assert [confusion[0, 1], confusion[1, 0]] == approx([(3 - 5**0.5) / 2] * 2)


def test_decide():
    problem = two(norm(), norm(2))
    decisions = problem.decide([0, 1, 3])
    assert list(decisions.decision) == ["a", "b", "b"]
    assert decisions.posterior[0, 0] == approx(1 / (1 + np.exp(-2)))
    assert len(problem.decide([])) == 0
    assert list(two(*APART[1]).decide([0, 0]).decision) == ["a"]
    assert list(two(stats.gamma(0.5), stats.expon()).decide(0).decision) == ["a"]
    with pytest.warns(br.BayesruleWarning, match="No class can produce 1 row"):
        assert list(two(uniform(), uniform(2)).decide(1.5).decision) == [None]


def test_the_prior_is_estimated_from_the_points():
    x = np.r_[norm.ppf(np.arange(0.5, 900) / 900), norm.ppf(np.arange(0.5, 100) / 100, 2)]
    rule = two(norm(), norm(2)).decide(x, prior="estimate").rule
    assert rule.prior == approx([0.9, 0.1], abs=2e-3)


@pytest.mark.parametrize(
    ("first", "second", "coefficient"),
    [
        (*APART[0], np.exp(-0.5)),
        (*APART[1], np.exp(-0.5)),
        (stats.expon(), stats.expon(scale=3), 3**0.5 / 2),
        (poisson(1), poisson(4), np.exp(-0.5)),
    ],
)
def test_bounds(first, second, coefficient):
    problem = two(first, second, 0.3)
    bounds = problem.bounds()
    assert bounds["bhattacharyya"] == approx(0.21**0.5 * coefficient)
    assert problem.error() < bounds["chernoff"] < bounds["bhattacharyya"]


def test_every_way_to_state_a_distribution():
    expected = two([(0.3, norm()), (0.7, norm(4, 2))], stats.gamma(2)).error()
    x = np.linspace(-10, 60, 200_001)
    smaller = np.minimum(0.3 * norm.pdf(x) + 0.7 * norm.pdf(x, 4, 2), stats.gamma.pdf(x, 2))
    assert expected == approx(np.trapezoid(smaller, x) / 2)
    newer = stats.Mixture([stats.Normal(), stats.Normal(mu=4, sigma=2)], weights=[0.3, 0.7])
    assert two(newer, stats.make_distribution(stats.gamma)(a=2)).error() == approx(expected)
    assert two(multivariate_normal(0, 4), norm(2, 2)).error() == approx(norm.sf(0.5))
    assert two(stats.Binomial(n=2, p=0.25), stats.binom(2, 0.75)).error() == approx(0.25)
    table = stats.rv_discrete(values=([0.5, 0.75, 3], [0.2, 0.3, 0.5]))
    assert two(table, stats.rv_discrete(values=([0.5, 3], [0.9, 0.1]))).error() == approx(0.15)
    histogram = stats.rv_histogram(([1, 0, 3], [0, 1, 2, 3]))
    assert two(histogram, uniform(0, 3)).error() == approx((1 / 4 + 1 / 3) / 2)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: br.Problem({"a": (1, norm())}), "two classes"),
        (lambda: br.Problem({"a": norm(), "b": norm()}), "as .prior, distribution"),
        (lambda: br.Problem({"a": (0.9, norm()), "b": (0.9, norm())}), "add up to 1.8"),
        (lambda: br.Problem(dict.fromkeys(range(100), (0.01, norm))), "Too many classes"),
        (lambda: two(norm(), norm(0, -1)), "'b'.*out of range"),
        (lambda: two(norm(), norm(np.inf)), "out of range"),
        (lambda: two(norm(), norm([0, 1])), "one number"),
        (lambda: two(norm(), stats.gamma), "with its parameters"),
        (lambda: two(norm(), stats.vonmises(1)), "vonmises_line"),
        (lambda: two(norm(), stats.expon(0, 1e-295)), "too narrow"),
        (lambda: two(stats.zipf(1.01), stats.zipf(1.02)).error(), "reach past"),
        (lambda: two(norm(), poisson(1)), "cannot be compared"),
        (lambda: two(norm(), [(0.5, norm())]), "add up to 0.5"),
        (lambda: two(norm(), APART[1][0]), "differ in dimensions"),
        (lambda: two(*APART[1]).boundaries(), "lie on a line"),
        (lambda: two(*APART[1]).decide([1, 2, 3]), "needs 2 numbers"),
        (lambda: two(*APART[0]).decide([1, np.nan]), "row 2"),
        (lambda: two(*APART[0]).error(prior="estimate"), "only from rows"),
        (lambda: two(*APART[0]).error([1, 2]), "name 3 decisions"),
    ],
)
def test_refusals(attempt, message):
    with pytest.raises(br.InputError, match=message):
        attempt()


def test_a_notebook_shows_labels_as_text():
    problem = br.Problem({"<b>": (0.5, norm()), "正常": (0.5, norm(2))})
    assert "&lt;b&gt;" in problem._repr_html_() and f"{norm.sf(1):.6g}" in problem._repr_html_()
    assert "'正常': 0.5" in repr(problem)
