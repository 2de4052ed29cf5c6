"""How much each observation of a case says about the variable that is decided."""

from collections.abc import Callable

import numpy as np

from bayesrule.base.threads import blocks
from bayesrule.base.types import Array
from bayesrule.network.inference import UNOBSERVED

_TRIAL_CELLS = 2**22


def evidence(log_likelihood: Callable[[Array], Array], cases: Array, states: int) -> Array:
    """Rows x variables x states, in logarithms, which add up to each case's `log_likelihood`.

    By the chain rule, the observations are revealed one by one, and each is credited with
    ln P(it | those before it, state). That is averaged over the network's order and its reverse,
    so that two observations which tell the same thing share the credit. One that rules a state
    out has -inf for it.
    """
    width, count = cases.shape
    found = np.zeros((count, width, states))
    most = int((cases >= 0).sum(axis=0).max(initial=0))
    for rows in blocks(count, _TRIAL_CELLS // (width * most)) if most else ():
        for order in slice(None), slice(None, None, -1):
            own = cases[order, rows]
            row, variable = np.nonzero(own.T >= 0)
            trials = np.where(np.arange(width)[:, None] <= variable, own[:, row], UNOBSERVED)
            after = log_likelihood(np.ascontiguousarray(trials[order], cases.dtype))
            before = np.roll(after, 1, axis=0)
            before[np.diff(row, prepend=-1) > 0] = 0
            step = np.subtract(after, before, out=np.zeros(after.shape), where=before > -np.inf)
            found[rows, order][row, variable] += step / 2
    return found
