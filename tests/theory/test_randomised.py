"""Randomised rules and ROC curves, against fractions and closed forms."""

import json
from fractions import Fraction as F

import numpy as np
import pytest
from pytest import approx
from scipy.stats import binom, expon, multivariate_normal, norm, poisson, uniform

import bayesrule as br


def problem(*densities):
    return br.Problem({c: (1 / len(densities), d) for c, d in zip("abc", densities, strict=False)})


def coins():
    """The counts 0, 1 and 2 have the chances 9, 6, 1 in 16 under a, and 4, 8, 4 under b."""
    return problem(binom(2, 1 / 4), binom(2, 1 / 2))


def test_a_recall_of_counts_is_exact():
    """Catching 1/2 takes all of x = 2, which is 1/4, and half of x = 1."""
    solution = coins().solve(recall={"b": 0.5})
    assert solution.confusion[:, 1] == approx([1 / 16 + 3 / 16, 1 / 2], abs=1e-13)
    assert solution.randomised == ((0.5, 1.5, approx({"a": 0.5, "b": 0.5})),)


def test_the_poisson_test_of_the_textbook():
    chance = (0.95 - poisson.sf(4, 8)) / poisson.pmf(4, 8)
    solution = problem(poisson(3), poisson(8)).solve(recall={"b": 0.95})
    assert solution.randomised[0].chances["b"] == approx(chance, abs=1e-12)
    assert solution.confusion[0, 1] == approx(poisson.sf(4, 3) + chance * poisson.pmf(4, 3))


def test_minimax_of_counts_has_equal_risks():
    """1/16 + 6 g/16 = 4/16 + 8 (1 - g)/16 gives g = 11/14. The prior ties x = 1."""
    solution = coins().solve(minimax=True)
    assert 1 - solution.confusion.diagonal() == approx([float(F(5, 14))] * 2, abs=1e-12)
    assert solution.randomised[0].chances["b"] == approx(11 / 14)
    assert solution.rule.prior == approx([4 / 7, 3 / 7])


@pytest.mark.parametrize("rates", [(2, 5, 9), (1, 1.5, 30)])
def test_minimax_of_three_classes_is_the_linear_programme_over_all_rules(rates):
    from scipy.optimize import linprog

    p = poisson.pmf(np.arange(90), np.array(rates)[:, None])
    right = np.hstack([-np.kron(np.eye(3), np.ones(90)) * p.ravel(), np.ones((3, 1))])
    whole = np.hstack([np.tile(np.eye(90), 3), np.zeros((90, 1))])
    best = linprog(np.r_[np.zeros(270), -1], right, np.zeros(3), whole, np.ones(90))
    confusion = problem(*map(poisson, rates)).confusion(minimax=True)
    assert confusion.diagonal().min() == approx(-best.fun, abs=1e-6)


def test_a_capacity_of_counts_is_filled():
    """Review saves most at x = 1, which has 7/16 of the cases."""
    solution = coins().solve(capacity=0.25)
    assert solution.reviewed == approx(0.25, abs=1e-13)
    assert solution.randomised[0].chances["review"] == approx(4 / 7)


def test_a_capacity_does_not_break_a_recall():
    solution = problem(norm(), norm(1)).solve(recall={"b": 0.95}, capacity=0.05)
    assert solution.confusion[1, 0] <= 0.05 + 1e-9
    assert solution.reviewed == approx(0.05)


def test_continuous_ratios_are_not_randomised():
    for options in {"recall": {"b": 0.9}}, {"minimax": True}, {"capacity": 0.1}:
        assert not problem(norm(), norm(1, 2)).solve(**options).rule.lottery


def test_equal_gaussians_are_a_coin_toss():
    same = problem(multivariate_normal([0, 0]), multivariate_normal([0, 0]))
    assert same.confusion(minimax=True) == approx(np.full((2, 2), 0.5))


def test_decisions_are_drawn_at_that_chance_and_repeat():
    x = np.tile([0, 1, 2], 7000)
    first, again, other = (coins().decide(x, minimax=True, seed=seed) for seed in (0, 0, 1))
    assert first.choice.reshape(-1, 3).mean(axis=0) == approx([0, 11 / 14, 1], abs=0.015)
    assert (first.choice == again.choice).all()
    assert (first.choice != other.choice).any()
    assert first.note[:3].tolist() == ["", "tie", ""]
    assert (coins().decide(np.ones(100), capacity=0.25).decision == "review").sum() == 25


def test_the_roc_curve_of_counts_is_its_polygon():
    roc = coins().roc()
    assert roc.false_positive_rate == approx([0, 1 / 16, 7 / 16, 1])
    assert roc.true_positive_rate == approx([0, 1 / 4, 3 / 4, 1])
    assert (roc.auc, roc.auc_error) == approx((11 / 16, 0), abs=1e-13)


@pytest.mark.parametrize(
    ("first", "second", "auc"),
    [
        (norm(), norm(1.5), norm.cdf(1.5 / 2**0.5)),
        (expon(), expon(scale=3), 3 / 4),
        (uniform(0, 2), uniform(1, 2), 7 / 8),
        (norm(), norm(), 1 / 2),
        (uniform(0, 1), uniform(2, 1), 1),
        (multivariate_normal([0, 0]), multivariate_normal([1, 1]), norm.cdf(1)),
    ],
)
def test_the_area_under_the_roc_curve(first, second, auc):
    roc = problem(first, second).roc()
    assert roc.auc == approx(auc, abs=min(roc.auc_error + 1e-12, 1e-6))


def test_each_point_is_on_the_binormal_curve():
    roc = problem(norm(), norm(2)).roc("a")
    assert roc.true_positive_rate == approx(norm.sf(norm.isf(roc.false_positive_rate) - 2))
    (axes,) = br.plot(roc).axes
    assert axes.lines[1].get_ydata() == approx(roc.true_positive_rate)


def test_the_command_shows_the_chance_and_the_curve(run):
    stated = "error", "a=binom(2,1/4)", "b=binom(2,1/2)", "--recall", "b=50%"
    assert "b with probability 0.5" in run(*stated, "--plot", "f.svg", "--roc", "r.svg").out
    record = json.loads(run(*stated, "--roc", "r.csv", "--json").out)
    assert record["regions"][1]["chances"] == approx({"a": 0.5, "b": 0.5})
    assert record["roc"]["auc"] == approx(11 / 16)
