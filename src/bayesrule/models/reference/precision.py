"""How many independent rows a sample is worth for each event's share."""

import numpy as np

from bayesrule.base.chance import SAMPLING, splitmix64
from bayesrule.base.types import Array
from bayesrule.base.value import ratio
from bayesrule.data.batch import Batch
from bayesrule.models.reference.events import Events
from bayesrule.stats.folds import unit_keys

_BUCKETS = 256
_COMMON = 10
"""Over how many groups an event and its opposite must spread for its variance to be trusted."""
_WIDENING = 16
"""1 + this / degrees of freedom is about (Student's quantile / the normal one)² at 1e-8."""


def _kish(weights: Array) -> Array:
    """The effective number of independent units with these weights, along the first axis."""
    return ratio(weights.sum(axis=0) ** 2, (weights**2).sum(axis=0))


def measure(events: Events, rows: Batch) -> tuple[Array, Array]:
    """Each event's share, and the number of rows at which a binomial share would vary as much."""
    weights = rows.weights_or_ones / rows.weights_or_ones.mean()
    if rows.groups is None and rows.weights is None:
        hits = events.count(rows, weights)[0]
        return events.shares(hits, len(rows)), events.bases(hits, len(rows))
    group = _numbered(unit_keys(rows))
    hits = events.count(rows, weights, group % _BUCKETS)
    return _between(
        hits, events.bases(hits, np.bincount(group % _BUCKETS, weights)), weights, group
    )


def effective_rows(values: Array, weights: Array, groups: Array | None) -> Array:
    """The same number for the mean of each column of `values`, which lie from 0 to 1."""
    group = _numbered(np.arange(len(weights)) if groups is None else groups)
    weights, buckets = weights / weights.mean(), group % _BUCKETS
    hits = np.column_stack([np.bincount(buckets, weights * own) for own in values.T])
    return _between(hits, np.bincount(buckets, weights)[:, None], weights, group)[1]


def _numbered(keys: Array) -> Array:
    """The groups from 0, in a random order."""
    return np.unique(splitmix64(keys, SAMPLING), return_inverse=True)[1]


def _between(hits: Array, bases: Array, weights: Array, group: Array) -> tuple[Array, Array]:
    """From the variance between buckets of whole groups: the method of random groups.

    An event of few groups cannot show its variance. There each group counts as one row, and the
    event is taken to fall on the heaviest rows.
    """
    base = bases.sum(axis=0)
    shares = ratio(hits.sum(axis=0), base).clip(0, 1)
    variance = ratio(((hits - shares * bases) ** 2).sum(axis=0), base**2)
    present, most = base / len(group), _kish(weights)
    found = np.where(variance > 1e-20, ratio(shares * (1 - shares), variance), np.inf)
    found = np.minimum(found, most * present)
    least = np.minimum(found, _kish(np.bincount(group, weights)) * present)
    spread = np.minimum(_kish(hits.round(9)), _kish((bases - hits).round(9)))
    common = found / (1 + _WIDENING / spread.clip(1))
    rare = least * len(group) / weights.max() / most
    return shares, np.maximum(common * (spread >= _COMMON), rare)
