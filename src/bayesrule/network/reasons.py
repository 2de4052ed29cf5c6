"""How much each observation of a case says about the variable that is decided."""

import numpy as np

from bayesrule.base.threads import blocks
from bayesrule.base.types import Array
from bayesrule.network.question import Question

_TRIAL_CELLS = 2**22


def evidence(question: Question, cases: Array) -> Array:
    """Rows x variables x states, in logarithms, which add up to each case's log-likelihood.

    By the chain rule, the observations are revealed one by one, and each is credited with
    ln P(it | those before it, state). That is averaged over the network's order and its reverse,
    so that two observations which tell the same thing share the credit. One that rules a state
    out has -inf for it.
    """
    seen = question.engine.informed(cases)
    variables = np.arange(len(seen))[:, None]
    found = np.zeros((cases.shape[1], len(seen), len(question.rule.classes)))
    most = int(seen.sum(axis=0).max(initial=0))
    for rows in blocks(len(found), _TRIAL_CELLS // (len(cases) * most)) if most else ():
        for way in 1, -1:
            row, variable = (own[::way] for own in np.nonzero(seen[:, rows].T))
            shown = way * variables <= way * variable
            after = question.log_likelihood(question.engine.revealed(cases[:, rows][:, row], shown))
            before = np.roll(after, 1, axis=0)
            before[np.diff(row, prepend=-1) != 0] = 0
            step = np.subtract(after, before, out=np.zeros(after.shape), where=before > -np.inf)
            found[rows][row, variable] += step / 2
    return found
