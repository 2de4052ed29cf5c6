"""Gradient boosting (Friedman, 2001) from the stack's held-out scores, for as long as it pays.

Each tree is grown to tell one random half of the classes from the other, on the rows that matter
most to that, and then takes a Newton step for every class in each leaf, over all the rows.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from bayesrule.base.chance import BOOSTING, uniform
from bayesrule.base.kernel import kernel, summing_kernel
from bayesrule.base.types import Array
from bayesrule.decision.bayes import by_class, posterior
from bayesrule.models.ensemble.gradient_tree import Penalties, grow_on_gradients
from bayesrule.models.ensemble.trees import Trees
from bayesrule.stats import cells

_RATE = 0.15
_LEAVES = 63
_MOST_ROUNDS = 300
_PATIENCE = 12
"""Rounds without a gain before boosting stops, and a quarter as many again as have gained."""
_ROW_SHARE, _INPUT_SHARE, _MOST_INPUTS = 0.3, 0.7, 48
_PENALTIES = Penalties(ridge=5.0, least_hessian=0.5, level_ridge=10.0, level_cost=0.5)
_LONGEST_STEP = 1.0
_LEAST_GAIN = 1e-3
"""The share of the log loss that more trees must save, to be worth their time."""
_LEAST_Z = 1.5
"""The standard errors by which the validation rows must gain."""


class Round(NamedTuple):
    """One tree, with its leaves' values by class, and their weight."""

    nodes: Array
    values: Array
    weight: Array


def joined(rounds: list[Round]) -> tuple[Trees, Array, Array]:
    """The trees, values and weights of several rounds."""
    nodes, values, weight = map(np.concatenate, zip(*rounds, strict=True))
    return Trees(nodes, cells.offsets_of(len(own.nodes) for own in rounds)), values, weight


def scores_of(rounds: list[Round], codes: Array) -> Array:
    """Rows x classes."""
    trees, values, _ = joined(rounds)
    total = by_class(len(codes), values.shape[1])
    cells.Lookup(values, trees.offsets).add(trees.leaves(codes), total)
    return total


@dataclass(frozen=True, eq=False)
class BoostingProblem:
    """codes: rows x inputs. sizes, ordered: each input's count of codes, and if it is a number.

    scores: the log-likelihoods to start from, rows x classes.
    """

    codes: Array
    sizes: Array
    ordered: Array
    truth: Array
    weights: Array
    scores: Array

    @cached_property
    def _start(self) -> Array:
        """The posteriors at these rows' own class shares. A likelihood ratio holds at any."""
        shares = np.bincount(self.truth, self.weights, self.scores.shape[1]) + 1e-9
        start = posterior(self.scores, shares / shares.sum()).clip(1e-12)
        return np.ascontiguousarray(start, np.float32)

    def rounds(self, aside: Array) -> Iterator[tuple[Round, Array]]:
        """Endless rounds on the other rows, each with the log loss of every row that is `aside`."""
        order, trained = np.argsort(aside, kind="stable"), np.count_nonzero(~aside)
        codes, truth, probabilities = (a[order] for a in (self.codes, self.truth, self._start))
        weights, classes = self.weights[order].astype(np.float32), probabilities.shape[1]
        training = probabilities[:trained], truth[:trained], weights[:trained]
        tested = np.arange(trained, len(order)) * classes + truth[trained:]
        by_size = np.argsort(np.bincount(truth, minlength=classes), kind="stable")
        for number in count():
            draws = uniform(np.arange(classes + len(self.sizes) + 1) + (number << 24), BOOSTING)
            side = np.zeros(classes, np.float32)
            side[by_size[draws[:classes].argsort()[: classes // 2]]] = 1
            nodes = self._grow(codes, *_derivatives(*training, side), draws[classes:])
            tree = Trees(nodes, np.array([0, len(nodes)]))
            leaves = tree.leaves(codes)[:, 0]
            gradient, hessian, weight = _leaf_sums(*training, leaves, tree.offsets[-1])
            step = _RATE * (classes - 1) / classes * gradient / (hessian + _PENALTIES.ridge)
            values = step.clip(-_LONGEST_STEP, _LONGEST_STEP).round(4)
            _multiply(probabilities, leaves, np.exp(values, dtype=np.float32))
            yield Round(nodes, values, weight.round(2)), -np.log(probabilities.take(tested))

    def _grow(self, codes: Array, gradients: Array, hessians: Array, draws: Array) -> Array:
        """One tree on a sample of the inputs and of the rows."""
        wanted = min(int(np.ceil(_INPUT_SHARE * len(self.sizes))), _MOST_INPUTS)
        inputs = np.sort(draws[1:].argsort()[:wanted]).astype(np.uint32)
        rows, packed, scale, dispersion = _sample(gradients, hessians, _ROW_SHARE, draws[0])
        penalties = Penalties(*(scale * own for own in _PENALTIES))
        nodes = grow_on_gradients(
            _gather(codes, rows, inputs),
            self.sizes[inputs],
            self.ordered[inputs],
            packed,
            _LEAVES,
            penalties._replace(level_cost=penalties.level_cost * dispersion),
        )
        nodes[:, 0] = inputs[nodes[:, 0]]
        return nodes

    def stop_early(self, aside: Array, groups: Array) -> list[Round]:
        """The rounds that suit the rows `aside` best, or none if their gain may be luck."""
        weights, rounds, best = self.weights[aside], list[Round](), 0
        start = least = -np.log(self._start[np.flatnonzero(aside), self.truth[aside]])
        for tree, losses in islice(self.rounds(aside), _MOST_ROUNDS):
            rounds.append(tree)
            if (weights * (least - losses - _LEAST_GAIN * (least + 0.01))).sum() > 0:
                best, least = len(rounds), losses
            elif len(rounds) - best >= _PATIENCE + best // 4:
                break
        gains = np.bincount(
            np.unique(groups[aside], return_inverse=True)[1], weights * (start - least)
        )
        return rounds[:best] if gains.sum() > _LEAST_Z * np.sqrt((gains**2).sum()) else []

    def refit(self, aside: Array, length: int) -> list[Round]:
        return [tree for tree, _ in islice(self.rounds(aside), length)]


@kernel
def _derivatives(
    probabilities: Array, truth: Array, weights: Array, side: Array
) -> tuple[Array, Array]:
    """Each row's negative gradient and Hessian, in a score added to the classes of one `side`."""
    gradients, hessians = np.empty(len(truth), np.float32), np.empty(len(truth), np.float32)
    for i in range(len(truth)):
        p = np.float32(0)
        for c in range(len(side)):
            p += side[c] * probabilities[i, c]
        gradients[i] = weights[i] * (side[np.uint32(truth[i])] - p)
        hessians[i] = weights[i] * max(p * (np.float32(1) - p), np.float32(0))
    return gradients, hessians


@summing_kernel
def _sample(
    gradients: Array, hessians: Array, share: float, start: float
) -> tuple[Array, Array, float, float]:
    """Minimal variance sampling (Ibragimov and Gusev, 2019): hard rows are taken more often.

    Returns the rows, their reweighted and packed derivatives, the integer that stands for 1, and
    the squared gradients as a multiple of the Hessians, which is 1 without sampling or weights.
    """
    chances, total = np.empty(len(gradients), np.float32), 0.0
    for i in range(len(chances)):
        chances[i] = np.sqrt(gradients[i] * gradients[i] + hessians[i])
        total += chances[i]
    factor = np.float32(share * len(chances) / (total + 1e-30))
    rows, taken, running = np.empty(len(chances) + 1, np.uint32), 0, np.int64(start * 2**30)
    for i in range(len(chances)):  # Systematic sampling, in fixed point.
        chances[i] = min(chances[i] * factor, np.float32(1))
        rows[np.uint64(taken)] = i
        running += np.int64(chances[i] * np.float32(2**30))
        taken = int(running >> 30)
    rows, largest, squares, curvature = rows[:taken], 1e-9, 0.0, 1e-30
    for row in rows:
        g, h = gradients[row] / chances[row], hessians[row] / chances[row]
        largest, squares, curvature = largest + max(abs(g), h), squares + g * g, curvature + h
    packed, scale = np.empty(taken, np.int64), 2**30 / largest
    for k, row in enumerate(rows):
        own = scale / chances[row]
        packed[k] = (np.int64(gradients[row] * own) << 32) + np.int64(hessians[row] * own) + 1
    return rows, packed, scale, squares / curvature


@kernel
def _gather(codes: Array, rows: Array, inputs: Array) -> Array:
    chosen = np.empty((len(rows), len(inputs)), np.uint8)
    for i in range(len(rows)):
        own = codes[rows[i]]
        for k in range(len(inputs)):
            chosen[i, k] = own[inputs[k]]
    return chosen


@kernel
def _leaf_sums(
    probabilities: Array, truth: Array, weights: Array, leaves: Array, leaf_count: int
) -> tuple[Array, Array, Array]:
    """For each leaf, the negative gradient and the Hessian's diagonal by class, and the weight."""
    shape = (leaf_count, probabilities.shape[1])
    observed, expected, hessian = np.zeros(shape), np.zeros(shape), np.zeros(shape)
    for i in range(len(truth)):
        leaf, weight = np.uint32(leaves[i]), weights[i]
        observed[leaf, np.uint32(truth[i])] += weight
        for c in range(shape[1]):
            expected[leaf, c] += weight * probabilities[i, c]
            hessian[leaf, c] += weight * probabilities[i, c] * (np.float32(1) - probabilities[i, c])
    return observed - expected, hessian, observed.sum(axis=1)


@kernel
def _multiply(probabilities: Array, leaves: Array, factors: Array) -> None:
    """Bayes' formula with each leaf's likelihoods, which spares an exponential for every row."""
    for i in range(len(leaves)):
        leaf, total = np.uint32(leaves[i]), np.float32(0)
        for c in range(probabilities.shape[1]):
            total += probabilities[i, c] * factors[leaf, c]
        scale = np.float32(1) / total
        for c in range(probabilities.shape[1]):
            probabilities[i, c] = max(
                probabilities[i, c] * factors[leaf, c] * scale, np.float32(1e-15)
            )
