"""Adding boosted trees to a stage, if rows that they have not seen show a gain."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bayesrule.base import sizes
from bayesrule.base.chance import BOOSTING
from bayesrule.base.threads import blocks, in_parallel
from bayesrule.base.types import Array
from bayesrule.models.ensemble.boosted_trees import BoostedTrees, Inputs
from bayesrule.models.ensemble.boosting import BoostingProblem, Round, joined, scores_of
from bayesrule.models.ensemble.count_tables import CountTables
from bayesrule.models.ensemble.discretizer import MOST_CODES, Encoded
from bayesrule.models.ensemble.projections import plan_projections
from bayesrule.models.ensemble.stage import Stage
from bayesrule.models.ensemble.student_t import StudentT
from bayesrule.stats.folds import Folds, unit_keys
from bayesrule.stats.summary import Labelled
from bayesrule.stats.sums import Sums

_FOLDS = 8
_ENOUGH_SCORES = 1000
"""How many rows of each class should get held-out scores."""
_MOST_CLASSES, _MOST_CELLS = 100, 6_000_000
_MOST_VARIABLES, _MOST_PROJECTED, _LEAST_PROJECTED_CODES = 256, 32, 12


class Boosted(NamedTuple):
    """tested: the positions of the rows whose `held_out` scores can be had, trees included."""

    trees: BoostedTrees
    values: Sums
    tested: Array
    held_out: Callable[[], Array]


def rows_to_boost(stage: Stage, classes: int) -> int:
    """How many rows the stage's boosted trees can use."""
    if classes > _MOST_CLASSES or not stage.find(CountTables):
        return 0
    return min(sizes.MOST_BOOSTED_ROWS, _MOST_CELLS // (len(stage.discretizer.sizes) + classes))


def boost(stage: Stage, rows: Labelled, scores: Array) -> Boosted | None:
    """Learn what the `rows`' held-out `scores` miss. The first fold of their groups validates.

    Where that fold has too few rows of a class to promise a recall, the trees are grown again
    without each of the next folds, but only when those scores are asked for.
    """
    keys, encoded = unit_keys(rows.batch), stage.discretizer.encode(rows.batch)
    folds = Folds.stratified(rows.truth, keys, _FOLDS, BOOSTING).assign(keys)
    inputs = _plan_inputs(stage, encoded)
    problem = _problem(stage, inputs, encoded, rows, scores)
    if not (folds.any() and (rounds := problem.stop_early(folds == 0, keys))):
        return None
    counts = np.bincount(rows.truth)
    scored = min(-(-_ENOUGH_SCORES * _FOLDS // counts[counts > 0].min()), folds.max() + 1)

    def held_out() -> Array:
        def score(fold: int) -> Array:
            own = problem.refit(folds == fold, len(rounds)) if fold else rounds
            return scores_of(own, problem.codes[folds == fold])

        total = scores.copy()
        for fold, added in enumerate(in_parallel(score, list(range(scored)))):
            total[folds == fold] += added
        return total.compress(folds < scored, axis=0)

    return Boosted(*_as_learner(rounds, inputs), np.flatnonzero(folds < scored), held_out)


def _plan_inputs(stage: Stage, rows: Encoded) -> Inputs:
    """The most informative variables, and projections of the finer numbers among them."""
    (tables,) = stage.find(CountTables).values()
    ranked = list(dict.fromkeys(tables.sources.tolist()))[:_MOST_VARIABLES]
    trimmed = {
        variable: own
        for learner in stage.find(StudentT).values()
        for variable, own in zip(learner.variables.tolist(), learner.trimmed.T, strict=True)
        if stage.discretizer.sizes[variable] > _LEAST_PROJECTED_CODES
    }
    numeric = [variable for variable in ranked if variable in trimmed][:_MOST_PROJECTED]
    ranges = np.reshape([trimmed[variable] for variable in numeric], (-1, 3)).T.copy()
    return Inputs(np.array(ranked), plan_projections(rows.numbers, np.array(numeric, int), ranges))


def _problem(
    stage: Stage, inputs: Inputs, encoded: Encoded, rows: Labelled, scores: Array
) -> BoostingProblem:
    discretizer, cuts = stage.discretizer, inputs.projections.cuts
    parts = in_parallel(lambda part: inputs.codes(encoded.take(part)), blocks(len(rows), 8192))
    counts = [*discretizer.sizes[inputs.variables], *(len(own) + 2 for own in cuts)]
    ordered = np.append(inputs.variables < len(discretizer.numeric), np.ones(len(cuts), bool))
    return BoostingProblem(
        np.concatenate(list(parts)),
        np.minimum(counts, MOST_CODES),
        ordered,
        rows.truth,
        rows.weights,
        scores,
    )


def _as_learner(rounds: list[Round], inputs: Inputs) -> tuple[BoostedTrees, Sums]:
    """With only the inputs that the trees split on."""
    trees, values, weight = joined(rounds)
    used, trees.nodes[:, 0] = np.unique(trees.nodes[:, 0], return_inverse=True)
    return BoostedTrees(trees.nodes, trees.starts, inputs.only(used), weight), Sums(values)
