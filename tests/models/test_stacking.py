"""Held-out terms against refits without the row, and the stack's derivatives and solution."""

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace
from scipy import optimize
from scipy.special import log_softmax

from bayesrule.data.sources import in_memory
from bayesrule.models.ensemble.forest import _out_of_bag
from bayesrule.models.ensemble.stacking import StackingProblem, newton
from bayesrule.models.ensemble.stage import plan_stage
from bayesrule.models.settings import Settings
from bayesrule.stats.summary import Labelled
from bayesrule.training.preparation import prepare

ROWS = 240


@pytest.fixture(scope="module")
def planned():
    rng = np.random.default_rng(0)
    y = np.arange(ROWS) % 3
    common, words = rng.normal(size=ROWS), np.array([f"w{k}" for k in range(200)])
    table = pd.DataFrame(
        {
            **{name: common + rng.normal(y, 0.5) for name in "abc"},
            "level": np.array(list("pqrs"))[rng.binomial(3, 0.2 + 0.3 * y)],
            "text": [" ".join(words[rng.integers(100, size=4) + 50 * c]) for c in y],
        }
    )
    source = in_memory(table, y, rng.uniform(0.5, 1.5, ROWS))
    data = prepare(source, Settings(kinds={"text": "text"}))
    rows = Labelled.of(data.sampled)
    rows = Labelled(rows.batch, rows.labels, rows.truth, rows.weights, rng.random(ROWS))
    return plan_stage(0, data.schema, rows, ROWS, None), rows


def refit_terms(stage, learner, rows, row, weight):
    """One row's terms from a fit in which that row has `weight`, centred over the classes."""
    rows = rows.scaled(np.where(np.arange(ROWS) == row, weight, 1))
    statistic = learner.summarize(learner.features(stage.discretizer.encode(rows.batch)), rows)
    one, terms = stage.discretizer.encode(rows.batch.take(np.array([row]))), []
    for coefficients in np.eye(len(learner.term_groups)):
        fitted = learner.estimate(
            statistic, rows.summary({}).class_weight, coefficients, stage.discretizer
        )
        fitted.add(one, total := np.zeros((1, 3), order="F"))
        terms.append(total[0] - total.mean())
    return np.array(terms)


def trees_without(forest, row_id):
    """The forest of the trees whose bag left a row out."""
    trees = np.split(forest.nodes, forest.starts[1:-1])
    kept = [trees[t] for t in _out_of_bag(np.array([row_id]), len(trees))[:, 0]]
    return replace(forest, nodes=np.concatenate(kept), starts=np.cumsum([0, *map(len, kept)]))


@pytest.mark.parametrize(
    ("name", "tolerance"),
    # The last three keep the row in the class totals and shrinkage targets, one part in 240.
    [("tables 0", 1e-4), ("forest 0", 0.05), ("student-t 0", 0.2), ("text-4 0", 0.1)],
)
def test_held_out_terms_are_those_of_a_refit_without_the_row(planned, name, tolerance):
    """The error is measured against the optimism that leaving the row in would give."""
    stage, rows = planned
    learner, features = stage.learners[name], stage.features(rows.batch)[name]
    found = np.empty((len(learner.term_groups), 3, ROWS), np.float32)
    statistic, class_weight = learner.summarize(features, rows), rows.summary({}).class_weight
    learner.held_out_terms(statistic, class_weight, features, rows, found)
    found -= found.mean(axis=1, keepdims=True)
    error = optimism = 0
    for row in range(0, ROWS, 17):
        own = trees_without(learner, rows.batch.ids[row]) if "forest" in name else learner
        without, within = (refit_terms(stage, own, rows, row, weight) for weight in (0, 1))
        error += np.abs(found[:, :, row] - without).sum(axis=1)
        optimism += np.abs(within - without).sum(axis=1)
    assert (error <= tolerance * optimism).all()


@pytest.fixture
def problem():
    rng = np.random.default_rng(1)
    truth = rng.integers(3, size=300)
    signal = np.array([1, 0.5, -0.5, 0])[:, None, None] * (np.arange(3)[:, None] == truth)
    terms = (signal + rng.normal(size=(4, 3, 300))).astype(np.float32)
    return StackingProblem(terms, truth, rng.uniform(0.5, 2, 300), np.log([0.2, 0.3, 0.5]))


def log_loss(problem, solution):
    scores = np.tensordot(solution[:4], problem.terms.astype(float), 1)
    logs = log_softmax(scores + (solution[4:] + problem.log_prior)[:, None], axis=0)
    return -problem.weights @ logs[problem.truth, np.arange(300)]


def test_the_gradient_and_hessian_match_finite_differences(problem):
    at, steps = np.array([0.7, 0.2, 0.1, 0.4, 0.3, -0.2, 0]), 1e-3 * np.eye(7)

    def slope(point):
        return np.array(
            [log_loss(problem, point + h) - log_loss(problem, point - h) for h in steps]
        )

    loss, probabilities = problem.loss(at)
    gradient, hessian = problem.derivatives(probabilities)
    assert loss == pytest.approx(log_loss(problem, at), rel=1e-6)
    np.testing.assert_allclose(gradient, slope(at) / 2e-3, atol=1e-3)
    curvature = [(slope(at + h) - slope(at - h)) / 4e-6 for h in steps]
    np.testing.assert_allclose(hessian, curvature, atol=1e-2)


def test_newton_finds_the_bounded_minimum(problem):
    def penalised(solution):
        return log_loss(problem, solution) + solution @ solution

    best = optimize.minimize(penalised, np.zeros(7), bounds=[(0, None)] * 4 + [(None, None)] * 3)
    found = newton(problem, np.zeros(7), np.full(7, 2.0))
    assert found[2] == best.x[2] == 0
    np.testing.assert_allclose(found, best.x, atol=0.01)
