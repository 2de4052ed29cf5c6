"""Drawing cases from a network."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from bayesrule.base.errors import InputError
from bayesrule.base.limits import TABLE_CELLS, require_within
from bayesrule.network.nodes import Node


def sample(
    nodes: Sequence[Node], descent: Sequence[int], count: int, seed: int | None
) -> pl.DataFrame:
    """Ancestral sampling: each variable is drawn from the row that its parents' draws select."""
    if not isinstance(count, int | np.integer) or count < 0:
        raise InputError(f"The number of cases must be a whole number, 0 or more, not {count!r}.")
    require_within(int(count) * len(nodes), TABLE_CELLS, "cells to draw", "Draw them in parts.")
    random = np.random.default_rng(seed)
    cases = np.zeros((len(nodes), count), np.int32)
    for variable in descent:
        node = nodes[variable]
        bounds = node.table.reshape(-1, len(node.states)).cumsum(axis=1)
        row = np.ravel_multi_index(tuple(cases[list(node.parents)]), node.table.shape[:-1])
        draw = random.random(count) * bounds[row, -1]
        for bound in bounds.T[:-1]:
            cases[variable] += draw >= bound[row]
    return pl.DataFrame(
        {
            node.name: pl.Series(node.states).gather(drawn)
            for node, drawn in zip(nodes, cases, strict=True)
        }
    )
