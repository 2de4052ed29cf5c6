"""Classes on a line: their densities, their masses, and a grid that resolves them."""

from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.polynomial.legendre import leggauss

from bayesrule.base.errors import InputError
from bayesrule.base.limits import require_within
from bayesrule.base.types import Array
from bayesrule.decision.bayes import by_class, log
from bayesrule.theory.components import Mixture, Univariate

_OCTAVES = np.r_[0:6:0.125, 6:14:0.5, 14:64:2, 64:321:8]
_OUTWARD = 2.0 ** np.r_[-40:-4:4, -4:0:0.5, _OCTAVES]
_INWARD = 2.0 ** -np.r_[_OCTAVES, 340:1000:20]
_NODES, _WEIGHTS = leggauss(8)
_UNDERFLOW = -700.0
_SINGULAR = 1e4  # Stands for the log of an infinite density, and is above every finite one.
_MOST_SPREADS = 2.0**30
_WHOLE = 2.0**53


def subdivide(low: Array, high: Array, parts: int) -> Array:
    """cells x (parts + 1) evenly spaced points, from each `low` to its `high` exactly."""
    points: Array = low[:, None] + (high - low)[:, None] * np.linspace(0, 1, parts + 1)
    points[:, -1] = high
    return points


def interval_masses(below: Array, above: Array) -> Array:
    """The mass between cuts, from P(X <= cut) and P(X > cut). The smaller tail keeps its digits."""
    return np.maximum(np.where(below[1:] <= above[:-1], np.diff(below), -np.diff(above)), 0)


class Line:
    """One mixture for each class. Positions are measured from `origin`.

    The origin is 0, unless every class sits at one large offset that would use up the digits.
    """

    def __init__(self, mixtures: list[Mixture]) -> None:
        given = [part for mixture in mixtures for _, part in mixture]
        if len({part.discrete for part in given}) > 1:
            raise InputError(
                "A probability cannot be compared with a density. "
                "Make every distribution discrete, or every one continuous."
            )
        self.discrete: bool = given[0].discrete
        self.origin = _origin(given)
        self.parts: list[Univariate] = [p.moved(-self.origin) if self.origin else p for p in given]
        self._owners = [c for c, mixture in enumerate(mixtures) for _ in mixture]
        self._weights = np.array([weight for mixture in mixtures for weight, _ in mixture])
        self.count = len(mixtures)
        self.supports = np.array([part.support() for part in self.parts])
        self.quantiles = np.array([part.quantiles() for part in self.parts])
        # For each component: its quantiles from 15% to 85%, and its median.
        self.bulk, self.centres = self.quantiles[:, 3:-3], self.quantiles[:, 5]
        if not (np.abs(self.bulk) < (_WHOLE if self.discrete else 1e200)).all():
            raise InputError("A distribution lies too far out for floating point. Rescale x.")
        self.spreads = np.ptp(self.bulk, axis=1)
        if (self.quantiles[:, -1] - self.quantiles[:, 0] < 1e-200).any():
            raise InputError("A distribution is too narrow for floating point. Rescale x.")

    @property
    def class_centres(self) -> Array:
        """A middle value of each class."""
        return np.bincount(self._owners, self._weights * self.centres)

    @property
    def gaussians(self) -> list[Mixture] | None:
        """Each class as a Gaussian, or None unless every class is a single one."""
        normals = [part.as_gaussian() for part in self.parts]
        single = None not in normals and len(normals) == self.count
        return [[(1.0, normal)] for normal in normals] if single else None

    def log_likelihood(self, x: Array) -> Array:
        """points x classes. A point is impossible if underflow hides which class is ahead."""
        logs, lost = by_class(len(x), self.count) - np.inf, np.zeros(len(x), bool)
        for i, (part, owner) in enumerate(zip(self.parts, self._owners, strict=True)):
            low, high = self.supports[i]
            own = np.minimum(np.fmax(part.log_density(x), -np.inf), _SINGULAR)
            lost |= (own == -np.inf) & (low < x) & (x < high)
            logs[:, owner] = np.logaddexp(logs[:, owner], own + np.log(self._weights[i]))
        logs[lost & (logs.max(axis=1) < _UNDERFLOW)] = -np.inf
        return logs

    def masses(self, cuts: Array) -> Array:
        """classes x intervals: the mass up to the first cut, between cuts, and past the last."""
        masses, ends = np.zeros((self.count, len(cuts) + 1)), np.r_[-np.inf, cuts, np.inf]
        for i, part in enumerate(self.parts):
            below, above = part.tails(ends)
            if not self.discrete:  # A CDF that SciPy integrates can miss a bulk that is far away.
                missed = (ends > self.quantiles[i, -1]) & (below < 0.5)
                below[missed], above[missed] = 1, 0
            mass, tail = interval_masses(below, above), np.minimum(below[1:], above[:-1])
            # A thin interval cancels in the difference. Integrate, within that rounding.
            if not self.discrete and (thin := np.flatnonzero(mass < 1e-4 * tail)).size:
                x, weights = _gauss(ends[thin], ends[thin + 1])
                summed = (np.exp(part.log_density(x)) * weights).sum(axis=1)
                agrees = np.abs(summed - mass[thin]) < 1e-12 * tail[thin]
                mass[thin] = np.where(agrees, summed, mass[thin])
            if not np.isfinite(mass).all():
                raise InputError(f"SciPy cannot compute the CDF of {part.name} at a boundary.")
            masses[self._owners[i]] += self._weights[i] * mass
        return masses

    def usable(self, x: Array) -> Array:
        """The distinct points of `x`, in order, at which densities can be compared."""
        if self.discrete:
            return np.unique(np.round(x[np.abs(x) < _WHOLE]))
        x = np.unique(x[np.abs(x) < 1e300])
        for end, margin in self.edges:
            x = x[np.abs(x - end) > margin]
        return x

    @cached_property
    def edges(self) -> set[tuple[float, float]]:
        """Each finite end of a support, and the distance within which SciPy may misplace it."""
        finite = np.isfinite(self.supports)
        sizes = np.maximum.accumulate(np.where(finite, np.abs(self.supports), 0), axis=1)
        return set(zip(self.supports[finite], 1e-15 * sizes[finite] + 1e-290, strict=True))

    @cached_property
    def grid_points(self) -> tuple[Array, Array]:
        """Points that resolve each component's bulk, tails and ends, and their log-likelihoods."""
        points = []
        for i, (marks, support) in enumerate(zip(self.quantiles, self.supports, strict=True)):
            ends = support[np.isfinite(support)]
            known = np.unique(np.r_[marks[np.isfinite(marks)], ends])
            points.append(subdivide(known[:-1], known[1:], 32).ravel())
            points += [self.centres[i] + side * self.spreads[i] * _OUTWARD for side in (-1, 1)]
            for end in ends:
                steps = np.arange(512) if self.discrete else (known[-1] - known[0]) * _INWARD
                points += [end - steps, end + steps]
        x = self.usable(np.concatenate(points))
        x = np.unique(np.concatenate([x, *(p.atoms for p in self.parts if p.atoms is not None)]))
        x = x[(self.supports.min() <= x) & (x <= self.supports.max())]
        logs = self.log_likelihood(x)
        if self.discrete and x[-1] > _WHOLE / 1e3 and np.sort(logs[-1])[-2] > log(1e-4 / x[-1]):
            raise InputError("Two classes reach past 2^53, where floats skip whole numbers.")
        # Very far out SciPy's formulas cancel, so only a tail that still holds mass is followed.
        near = (np.abs(x[:, None] - self.centres) <= _MOST_SPREADS * self.spreads).any(axis=1)
        near |= logs.max(axis=1) + log(np.abs(x)) > -60
        return x[near], logs[near]

    def quadrature(self) -> tuple[Array, Array]:
        """Log-likelihoods at nodes, and the nodes' weights, for integrals over the whole line."""
        x, logs = self.grid_points
        if not self.discrete:
            nodes, weights = _gauss(x[:-1], x[1:])
            return self.log_likelihood(nodes.ravel()), weights.ravel()
        overlap = np.sort(logs, axis=1)[:, -2:].mean(axis=1)
        x = x[overlap >= overlap.max() - 50]
        require_within(
            int(x[-1] - x[0]), 2_000_000, "values to add up for a bound", "Use the exact error."
        )
        x = np.concatenate([*(np.r_[a, np.floor(a) + 1 : b] for a, b in pairwise(x)), x[-1:]])
        return self.log_likelihood(x), np.ones(len(x))


def _gauss(low: Array, high: Array) -> tuple[Array, Array]:
    """Gauss-Legendre nodes and weights, cells x 8."""
    half = (high - low)[:, None] / 2
    return low[:, None] + half * (1 + _NODES), half * _WEIGHTS


def _origin(parts: list[Univariate]) -> float:
    if not all("scale" in part.arguments for part in parts):
        return 0.0
    scale, origin = min((float(p.arguments["scale"]), float(p.arguments["loc"])) for p in parts)
    # Numbers within a factor of two subtract exactly.
    shared = all(abs(part.arguments["loc"] - origin) <= abs(origin) / 2 for part in parts)
    return origin if shared and abs(origin) > 1e3 * scale else 0.0
