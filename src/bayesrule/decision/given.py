"""Decisions from likelihoods that the user gives."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bayesrule.base.errors import InputError
from bayesrule.base.names import find, listing
from bayesrule.base.public import gather, public
from bayesrule.base.types import Array, Label
from bayesrule.decision.bayes import log
from bayesrule.decision.policy import ByLabel, Policy, Prior
from bayesrule.decision.rule import Decisions, decide_blocks, warn_undecided


@public()
def decide(
    likelihood: Any,
    *,
    classes: Sequence[Label] | None = None,
    prior: Prior = None,
    costs: ByLabel = None,
    review: float | str | None = None,
    recall: ByLabel = None,
    confidence: float | str = 0.95,
    minimax: bool = False,
) -> Decisions:
    """Decide each row from its likelihoods p(x | class).

    Parameters
    ----------
    likelihood : array of shape (rows, classes), frame or dict of columns
        Densities, which need not add up to 1. Named columns are matched to the classes by name.
    classes : sequence of labels, default None
        The class of each column. By default, the labels of `prior` or the columns' names.
    prior : dict or "estimate", default None
        Class shares by label, such as 0.02, "2%" or "1/50". Unnamed classes divide the rest.
        "estimate" finds the shares in the rows being decided. None keeps the source's own
        shares, which are equal for given likelihoods.
    costs : dict, default None
        Keyed by (truth, decision), or by truth for any wrong decision. Other errors cost 1.
    review : float, default None
        The cost of handing a row to a person. It adds the decision "review".
    recall : dict, default None
        One class and the share of it to catch with the fewest false alarms, as {"a": 0.98}.
        Only a fitted model or a `Problem` can do this.
    confidence : float, default 0.95
        The probability with which a recall that was learned from data must hold.
    minimax : bool, default False
        Decide under the least favourable prior. Only a fitted model or a `Problem` can do this.

    Returns
    -------
    Decisions
        The posterior, decision and risk of each row.

    Examples
    --------
    >>> import bayesrule as br
    >>> br.decide([[0.2, 0.4]], prior={"normal": 0.9, "abnormal": 0.1}).decision
    array(['normal'], dtype=object)
    """
    policy = gather(Policy, locals())
    classes, values = likelihood_table(likelihood, classes, policy)

    def fill(rows: slice, out: Array) -> Array:
        out[:] = values[rows]
        if out.size and not (out.min() >= 0 and out.max() < np.inf):
            row, column = np.argwhere(~np.isfinite(out) | (out < 0))[0]
            raise InputError(
                f"Row {rows.start + row + 1} has the likelihood {out[row, column]:g} for "
                f"{classes[column]!r}. A likelihood is a finite number, 0 or more."
            )
        return log(out, out=out)

    rule = policy.rule(classes, unlabelled=lambda: fill(slice(0, None), np.empty(values.shape)))
    decisions = decide_blocks(rule, len(values), fill)
    warn_undecided(decisions.undecided)
    return decisions


def likelihood_table(
    likelihood: Any, classes: Sequence[Label] | None, policy: Policy
) -> tuple[tuple[Label, ...], Array]:
    """The classes, and their likelihoods as rows x classes."""
    columns = likelihood if isinstance(likelihood, Mapping) else getattr(likelihood, "columns", [])
    names = list(columns)
    labels = max(policy.labels, names, key=len) if classes is None else list(classes)
    if not labels:
        raise InputError("Name the classes, as in `prior={'normal': 0.9, 'abnormal': 0.1}`.")
    try:
        if names and (names != list(range(len(names))) or set(names) == set(labels)):
            columns = [names[find(label, names, "column of likelihoods")] for label in labels]
            likelihood = np.column_stack([np.asarray(likelihood[name]) for name in columns])
        values = np.atleast_2d(likelihood)
        if values.dtype.kind not in "fiu":
            values = values.astype(float)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"Likelihoods must be a table of numbers: {error}.") from None
    if not values.size:
        values = values.reshape(0, len(labels))
    if values.ndim != 2 or values.shape[1] != len(labels):
        raise InputError(
            f"Each row needs {len(labels)} likelihoods, one for each of {listing(labels)}, "
            f"but has {values.shape[-1]}."
        )
    return tuple(labels), values
