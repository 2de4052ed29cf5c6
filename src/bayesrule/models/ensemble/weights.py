"""Weights for the terms, and an offset for each class, that give the least held-out log loss."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bayesrule.base.kernel import summing_kernel
from bayesrule.base.threads import blocks, in_parallel
from bayesrule.base.types import Array

FAMILY_RIDGE = 10.0
TERM_RIDGE = 50.0
OFFSET_RIDGE = 1.0
_SETTLED = 0.3
"""A step that promises to gain less than this, in nats over all the rows, is the last."""


@dataclass(frozen=True, eq=False)
class Trial:
    """terms: terms x classes x rows. log_prior: the log share of each class among these rows."""

    terms: Array
    truth: Array
    weights: Array
    log_prior: Array

    def scores(self, solution: Array) -> Array:
        """Classes x rows, from the terms' weights followed by the classes' offsets."""
        count, classes, rows = self.terms.shape
        total = solution[:count].astype(np.float32) @ self.terms.reshape(count, classes * rows)
        scores: Array = total.reshape(classes, rows) + solution[count:, None]
        return scores

    def loss(self, solution: Array) -> tuple[float, Array]:
        """The log loss, and the posteriors."""
        logs = self.scores(solution) + self.log_prior[:, None]
        logs -= logs.max(axis=0)
        chances = np.exp(logs)
        total = chances.sum(axis=0)
        own = logs[self.truth, np.arange(len(total))]
        return float(self.weights @ (np.log(total) - own)), (chances / total).astype(np.float32)

    def slopes(self, chances: Array) -> tuple[Array, Array]:
        """The gradient and the Hessian of the log loss."""
        count, classes, rows = self.terms.shape

        def part(some: slice) -> tuple[Array, Array, Array]:
            gradient, across, root = _spread(
                self.terms, chances, self.truth, self.weights, some.start, some.stop
            )
            return gradient, across, root @ root.T

        size = max(2**20 // (count * classes + 1), 64)
        gradient, across, square = map(
            sum, zip(*in_parallel(part, blocks(rows, size)), strict=True)
        )
        weighted = chances * self.weights.astype(np.float32)
        mass = weighted.sum(axis=1, dtype=float)
        hessian = np.empty((count + classes,) * 2)
        hessian[:count, :count] = square
        hessian[count:, count:] = np.diag(mass) - weighted @ chances.T
        hessian[:count, count:], hessian[count:, :count] = across, np.transpose(across)
        return np.append(gradient, mass - np.bincount(self.truth, self.weights, classes)), hessian

    def left_out(self, solution: Array, families: Array) -> Array:
        """`scores` as if each row had had no say in the weights: one Newton step without it."""
        count, chances = len(self.terms), self.loss(solution)[1]
        free = np.flatnonzero(solution[:count] > 0)
        alike = families[free, None] == families[free]
        means = alike / alike.sum(axis=1)  # The two ridges of `tune`, as one matrix.
        ridge = TERM_RIDGE * (np.eye(len(free)) - means) + FAMILY_RIDGE * means**2
        inverse = np.zeros((count, count), np.float32)
        inverse[np.ix_(free, free)] = np.linalg.inv(
            self.slopes(chances)[1][np.ix_(free, free)] + ridge
        )
        chances[self.truth, np.arange(len(self.truth))] -= 1
        steps = inverse @ np.einsum(
            "tcr,cr->tr", self.terms, chances * self.weights.astype(np.float32)
        )
        moved: Array = self.scores(solution) + np.einsum("tcr,tr->cr", self.terms, steps)
        return moved


@summing_kernel
def _spread(
    terms: Array, chances: Array, truth: Array, weights: Array, start: int, stop: int
) -> tuple[Array, Array, Array]:
    """The terms' gradient, their covariance with the classes, and a root of their own."""
    count, classes, rows = len(terms), terms.shape[1], stop - start
    gradient, across = np.zeros(count), np.zeros((count, classes))
    root = np.empty((count, classes * rows), np.float32)
    scale = np.empty((classes, rows), np.float32)
    mean = np.empty(rows, np.float32)
    for c in range(classes):
        for i in range(rows):
            scale[c, i] = (
                np.sqrt(weights[start + i] * chances[c, start + i])
                if chances[c, start + i] > 1e-12
                else 0
            )
    for t in range(count):
        mean[:] = 0
        for c in range(classes):
            term, chance = terms[t, c, start:stop], chances[c, start:stop]
            for i in range(rows):
                mean[i] += chance[i] * term[i]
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
            across[t, c] = total
    return gradient, across, root


def least_loss(trial: Trial, centre: Array, ridge: Array) -> Array:
    """Newton's method from `centre`, with a ridge toward it. No term's weight goes below 0."""
    bounded = np.arange(len(centre)) < len(trial.terms)
    solution, (loss, chances) = centre, trial.loss(centre)
    for _ in range(30):
        gradient, hessian = trial.slopes(chances)
        gradient += ridge * (solution - centre)
        hessian[np.diag_indices_from(hessian)] = hessian.diagonal() * (1 + 1e-5) + ridge
        step = _bounded_step(gradient, hessian, np.where(bounded, -solution, -np.inf))
        promised = -gradient @ step / 2
        for _ in range(20):
            moved = solution + step
            new_loss, chances = trial.loss(moved)
            new_loss += ridge @ (moved - centre) ** 2 / 2
            if new_loss <= loss:
                solution, loss = moved, new_loss
                break
            step /= 3
        if promised < _SETTLED + 1e-3 * loss or solution is not moved:
            break
    return solution


def _bounded_step(gradient: Array, hessian: Array, lowest: Array) -> Array:
    """The Newton step, with each part that would pass its bound held there instead."""
    held = (lowest >= 0) & (gradient > 0)
    for _ in range(12):
        step, free = np.where(held, lowest, 0), np.flatnonzero(~held)
        step[free] = np.linalg.solve(hessian[free][:, free], -(gradient + hessian @ step)[free])
        wanted = np.where(held, gradient + hessian @ step > 0, step < lowest)
        if (wanted == held).all():
            break
        held = wanted
    bounded: Array = np.maximum(step, lowest)
    return bounded


def tune(trial: Trial, families: Array) -> Array:
    """First one weight for each family, then one for each term, held near its family's."""
    count, classes, rows = trial.terms.shape
    member = (np.unique(families)[:, None] == families).astype(np.float32)
    sums = (member @ trial.terms.reshape(count, classes * rows)).reshape(-1, classes, rows)
    pooled = Trial(sums, trial.truth, trial.weights, trial.log_prior)
    ridge = np.repeat([FAMILY_RIDGE, OFFSET_RIDGE], [len(member), classes])
    shared = least_loss(pooled, np.zeros(len(ridge)), ridge)
    return refine(trial, np.append(shared[: len(member)] @ member, shared[len(member) :]))


def refine(trial: Trial, solution: Array) -> Array:
    return least_loss(trial, solution, np.full(len(solution), TERM_RIDGE))
