"""Decisions from likelihoods that the user gives."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bayesrule.base.errors import InputError
from bayesrule.base.names import find, listing, matches
from bayesrule.base.public import gather, public
from bayesrule.base.types import Array, Label
from bayesrule.decision.bayes import log
from bayesrule.decision.capacity import Savings
from bayesrule.decision.policy import ByLabel, Policy, Prior
from bayesrule.decision.rule import Decisions, Rule, decide_blocks, review_savings, warn_undecided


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
    loss: Any = None,
    capacity: float | str | None = None,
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
        A cost may name a column, as "amount" or "0.8*amount", and so differ by row.
    review : float, default None
        The cost of handing a row to a person. It adds the decision "review".
    recall : dict, default None
        One class and the share of it to catch with the fewest false alarms, as {"a": 0.98}.
        A row that goes to review is not missed. Only a fitted model or a `Problem` can do this.
    confidence : float, default 0.95
        The probability with which a recall that was learned from data must hold.
    minimax : bool, default False
        Decide under the least favourable prior. Only a fitted model or a `Problem` can do this.
    loss : dict, path or frame, default None
        Actions of one's own in place of the classes, with the loss of each under each class:
        {"treat": {"ill": 1, "well": 3}, "wait": {"ill": 20, "well": 0}}. A gain is negative, and a
        loss may name a column. A table has a row for each action and a column for each class.
    capacity : float or str, default None
        The largest share of the rows to send to review, such as 0.05 or "5%". They are the rows
        where review saves most. A review is free unless `review` gives its cost.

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
    amounts = _amounts(likelihood, policy.cost_columns)
    ids = None if capacity is None else np.arange(len(values))

    def fill(rows: slice, out: Array) -> Array:
        out[:] = values[rows]
        if out.size and not (out.min() >= 0 and out.max() < np.inf):
            row, column = np.argwhere(~np.isfinite(out) | (out < 0))[0]
            raise InputError(
                f"Row {rows.start + row + 1} has the likelihood {out[row, column]:g} for "
                f"{classes[column]!r}. A likelihood is a finite number, 0 or more."
            )
        return log(out, out=out)

    def logs() -> Array:
        return fill(slice(0, None), np.empty(values.shape))

    def savings(rule: Rule) -> Savings:
        return Savings.of(review_savings(rule, logs(), amounts=amounts, ids=ids))

    rule = policy.rule(classes, unlabelled=logs, savings=savings)
    decisions = decide_blocks(rule, len(values), fill, amounts=amounts, ids=ids)
    warn_undecided(decisions.undecided)
    return decisions


def _names(likelihood: Any) -> list[Any]:
    return list(
        likelihood if isinstance(likelihood, Mapping) else getattr(likelihood, "columns", [])
    )


def _amounts(likelihood: Any, columns: tuple[str, ...]) -> Array | None:
    """The columns that costs come from, which stand beside the likelihoods."""
    if not (columns and (names := _names(likelihood))):
        return None
    from bayesrule.data.amounts import checked_amounts, with_amounts
    from bayesrule.data.source import Selection
    from bayesrule.data.sources import in_memory

    own = (names[find(column, names, "column", " to take a cost from")] for column in columns)
    source = in_memory({name: likelihood[name] for name in own})
    batch = source.batch(with_amounts(Selection((), ()), source, columns), slice(0, source.rows))
    return checked_amounts(batch, columns)


def likelihood_table(
    likelihood: Any, classes: Sequence[Label] | None, policy: Policy
) -> tuple[tuple[Label, ...], Array]:
    """The classes, and their likelihoods as rows x classes."""
    names = [name for name in _names(likelihood) if not matches(name, policy.cost_columns)]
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
