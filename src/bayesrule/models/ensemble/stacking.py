"""Stacking: a multinomial logistic regression on the base learners' held-out terms.

A solution is a coefficient of 0 or more for each term, followed by an intercept for each class.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bayesrule.base.kernel import summing_kernel
from bayesrule.base.threads import blocks, in_parallel
from bayesrule.base.types import Array

_GROUP_RIDGE = 10.0
_TERM_RIDGE = 50.0
_INTERCEPT_RIDGE = 1.0
_LUCK = 1.5
"""A held-out gain in nats that noise can reach."""
_LEAST_FACTOR = 1e-9
"""Scores that are not believed still rank the classes, and so break a tie of the prior."""
_TOLERANCE = 0.3
"""Newton's method stops at a decrement below this, in nats over all the rows."""


def combine(terms: Array, solution: Array) -> Array:
    """Log-likelihoods, classes x rows, from terms x classes x rows."""
    count, classes, rows = terms.shape
    total = solution[:count].astype(np.float32) @ terms.reshape(count, classes * rows)
    scores: Array = total.reshape(classes, rows) + solution[count:, None]
    return scores


@dataclass(frozen=True, eq=False)
class StackingProblem:
    """terms: terms x classes x rows. log_prior: the log share of each class among these rows.

    groups: a key for each row, if the rows depend on each other.
    """

    terms: Array
    truth: Array
    weights: Array
    log_prior: Array
    groups: Array | None = None

    def scores(self, solution: Array) -> Array:
        return combine(self.terms, solution)

    def loss(self, solution: Array) -> tuple[float, Array]:
        """The log loss, and the posteriors."""
        logs = self.scores(solution) + self.log_prior[:, None]
        logs -= logs.max(axis=0)
        probabilities = np.exp(logs)
        total = probabilities.sum(axis=0)
        own = logs[self.truth, np.arange(len(total))]
        return float(self.weights @ (np.log(total) - own)), (probabilities / total).astype(
            np.float32
        )

    def derivatives(self, probabilities: Array) -> tuple[Array, Array]:
        """The gradient and the Hessian of the log loss."""
        count, classes, rows = self.terms.shape

        def part(some: slice) -> tuple[Array, Array, Array]:
            gradient, cross, root = _term_derivatives(
                self.terms, probabilities, self.truth, self.weights, some.start, some.stop
            )
            return gradient, cross, root @ root.T

        size = max(2**20 // (count * classes + 1), 64)
        gradient, cross, square = map(sum, zip(*in_parallel(part, blocks(rows, size)), strict=True))
        weighted = probabilities * self.weights.astype(np.float32)
        mass = weighted.sum(axis=1, dtype=float)
        hessian = np.empty((count + classes,) * 2)
        hessian[:count, :count] = square
        hessian[count:, count:] = np.diag(mass) - weighted @ probabilities.T
        hessian[:count, count:], hessian[count:, :count] = cross, np.transpose(cross)
        return np.append(gradient, mass - np.bincount(self.truth, self.weights, classes)), hessian

    def leave_one_out_scores(self, solution: Array, term_groups: Array) -> Array:
        """Approximate leave-one-out `scores`: one Newton step away from each row's group."""
        count, probabilities = len(self.terms), self.loss(solution)[1]
        free = np.flatnonzero(solution[:count] > 0)
        alike = term_groups[free, None] == term_groups[free]
        means = alike / alike.sum(axis=1)  # The two ridges of `stack`, as one matrix.
        ridge = _TERM_RIDGE * (np.eye(len(free)) - means) + _GROUP_RIDGE * means**2
        inverse = np.zeros((count, count), np.float32)
        inverse[np.ix_(free, free)] = np.linalg.inv(
            self.derivatives(probabilities)[1][np.ix_(free, free)] + ridge
        )
        probabilities[self.truth, np.arange(len(self.truth))] -= 1
        gradients = np.einsum(
            "tcr,cr->tr", self.terms, probabilities * self.weights.astype(np.float32)
        )
        if self.groups is not None:
            group = np.unique(self.groups, return_inverse=True)[1]
            sums = np.zeros((group.max() + 1, count), np.float32)
            np.add.at(sums, group, gradients.T)
            gradients = sums[group].T
        # A row's label enters the gradient twice: by its own loss, and by the others' terms.
        steps = 2 * inverse @ gradients
        moved: Array = self.scores(solution) + np.einsum("tcr,tr->cr", self.terms, steps)
        return moved


@summing_kernel
def _term_derivatives(
    terms: Array, probabilities: Array, truth: Array, weights: Array, start: int, stop: int
) -> tuple[Array, Array, Array]:
    """The coefficients' gradient, their Hessian with the intercepts, and a root of their own."""
    count, classes, rows = len(terms), terms.shape[1], stop - start
    gradient, cross = np.zeros(count), np.zeros((count, classes))
    root = np.empty((count, classes * rows), np.float32)
    scale = np.empty((classes, rows), np.float32)
    mean = np.empty(rows, np.float32)
    for c in range(classes):
        for i in range(rows):
            scale[c, i] = (
                np.sqrt(weights[start + i] * probabilities[c, start + i])
                if probabilities[c, start + i] > 1e-12
                else 0
            )
    for t in range(count):
        mean[:] = 0
        for c in range(classes):
            term, probability = terms[t, c, start:stop], probabilities[c, start:stop]
            for i in range(rows):
                mean[i] += probability[i] * term[i]
        slope = 0.0
        for i in range(rows):
            slope += weights[start + i] * (
                mean[i] - terms[t, np.uint32(truth[start + i]), np.uint64(start + i)]
            )
        gradient[t] = slope
        for c in range(classes):
            term, out, total = terms[t, c, start:stop], root[t, c * rows :], np.float32(0)
            for i in range(rows):
                out[i] = scale[c, i] * (term[i] - mean[i])
                total += scale[c, i] * out[i]
            cross[t, c] = total
    return gradient, cross, root


def newton(problem: StackingProblem, centre: Array, ridge: Array) -> Array:
    """Newton's method from `centre`, with a ridge toward it. No coefficient goes below 0."""
    bounded = np.arange(len(centre)) < len(problem.terms)
    solution, (loss, probabilities) = centre, problem.loss(centre)
    for _ in range(30):
        gradient, hessian = problem.derivatives(probabilities)
        gradient += ridge * (solution - centre)
        hessian[np.diag_indices_from(hessian)] = hessian.diagonal() * (1 + 1e-5) + ridge
        step = _bounded_step(gradient, hessian, np.where(bounded, -solution, -np.inf))
        decrement = -gradient @ step / 2
        for _ in range(20):
            moved = solution + step
            new_loss, probabilities = problem.loss(moved)
            new_loss += ridge @ (moved - centre) ** 2 / 2
            if new_loss <= loss:
                solution, loss = moved, new_loss
                break
            step /= 3
        if decrement < _TOLERANCE + 1e-3 * loss or solution is not moved:
            break
    return solution


def _bounded_step(gradient: Array, hessian: Array, lowest: Array) -> Array:
    """The Newton step, with each part that would pass its bound held there instead."""
    active = (lowest >= 0) & (gradient > 0)
    for _ in range(12):
        step, free = np.where(active, lowest, 0), np.flatnonzero(~active)
        step[free] = np.linalg.solve(hessian[free][:, free], -(gradient + hessian @ step)[free])
        wanted = np.where(active, gradient + hessian @ step > 0, step < lowest)
        if (wanted == active).all():
            break
        active = wanted
    bounded: Array = np.maximum(step, lowest)
    return bounded


class Stacked(NamedTuple):
    """A solution, and the rows' log-likelihoods as if they had had no say in it: classes x rows."""

    solution: Array
    scores: Array


def stack(problem: StackingProblem, term_groups: Array) -> Stacked:
    """First one coefficient for each group of terms, then one for each term, near its group's."""
    count, classes, rows = problem.terms.shape
    member = (np.unique(term_groups)[:, None] == term_groups).astype(np.float32)
    sums = (member @ problem.terms.reshape(count, classes * rows)).reshape(-1, classes, rows)
    ridge = np.repeat([_GROUP_RIDGE, _INTERCEPT_RIDGE], [len(member), classes])
    shared = newton(replace(problem, terms=sums), np.zeros(len(ridge)), ridge)
    solution = refine(problem, np.append(shared[: len(member)] @ member, shared[len(member) :]))
    scores = problem.leave_one_out_scores(solution, term_groups)
    factor = _shrinkage(replace(problem, terms=scores[None].astype(np.float32)))
    return Stacked(solution * factor, scores * factor)


def _shrinkage(problem: StackingProblem) -> float:
    """The factor by which the problem's one term, the stack's own score, can be believed.

    It is found by temperature scaling. Few rows may show a gain over the prior by luck, so a gain
    of few nats is shrunk further, in the manner of James and Stein.
    """
    one = np.append(1.0, np.zeros(len(problem.log_prior)))
    best = newton(problem, one, np.where(one, _INTERCEPT_RIDGE, 1e9))
    best[0] = min(best[0], 1)
    gain = problem.loss(0 * one)[0] - problem.loss(best)[0]
    return max(float(best[0] * (1 - (_LUCK / max(gain, _LUCK)) ** 2)), _LEAST_FACTOR)


def refine(problem: StackingProblem, solution: Array) -> Array:
    return newton(problem, solution, np.full(len(solution), _TERM_RIDGE))
