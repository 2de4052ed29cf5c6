"""Common SciPy families, restated where SciPy's own formulas underflow or cancel."""

from typing import Any

import numpy as np
from numpy.polynomial import Polynomial
from scipy import special, stats

from bayesrule.base.types import Array

_LARGE = 1e5
_TEMME = (
    Polynomial([-1 / 3, 1 / 12, -2 / 135, 1 / 864, 1 / 2835, -139 / 777600]),
    Polynomial([-1 / 540, -1 / 288, 1 / 378]),
)


class _Laplace(type(stats.laplace)):  # type: ignore[misc]
    def _logpdf(self, x: Array) -> Any:
        return -np.abs(x) - np.log(2)


class _Binomial(type(stats.binom)):  # type: ignore[misc]
    def _logpmf(self, k: Array, n: Array, p: Array) -> Any:
        mass = self._pmf(k, n, p)
        return np.where(mass > 1e-290, np.log(mass), super()._logpmf(k, n, p))


class _LargePoisson(type(stats.poisson)):  # type: ignore[misc]
    def _logpmf(self, k: Array, mu: Array) -> Any:
        """By Stirling's series, in which nothing as large as k ln k is subtracted."""
        stirling = -_deviance(k, mu) - np.log(2 * np.pi * k) / 2 - 1 / (12 * k)
        return np.where(k > _LARGE / 10, stirling, super()._logpmf(k, mu))

    def _cdf(self, k: Array, mu: Array) -> Any:
        return _poisson_tail(k + 1, mu, 1)

    def _sf(self, k: Array, mu: Array) -> Any:
        return _poisson_tail(k + 1, mu, -1)


def _deviance(k: Array, mu: Array) -> Any:
    """k ln(k / mu) - (k - mu), by the series of artanh where the two terms would cancel."""
    v = (k - mu) / (k + mu)
    series = (k - mu) * v + 2 * k * sum(v**n / n for n in range(3, 17, 2))
    return np.where(np.abs(v) < 0.1, series, special.kl_div(k, mu))


def _poisson_tail(k: Array, mu: Array, side: int) -> Any:
    """P(X < k) on side 1 and P(X >= k) on side -1, by Temme's expansion of the incomplete gamma."""
    z = np.sign(mu - k) * np.sqrt(2 * _deviance(k, mu))
    eta = z / np.sqrt(k)
    correction = np.exp(-z * z / 2) / np.sqrt(2 * np.pi * k) * (_TEMME[0](eta) + _TEMME[1](eta) / k)
    return special.ndtr(-side * z) + side * correction


_RESTATED = {
    type(stats.laplace): _Laplace(name="laplace"),
    type(stats.binom): _Binomial(name="binom"),
}
_LARGE_POISSON = _LargePoisson(name="poisson")


def precise(family: Any, arguments: dict[str, Any]) -> Any:
    """The family itself, or its restatement."""
    if type(family) is type(stats.poisson) and np.all(np.greater(arguments["mu"], _LARGE)):
        return _LARGE_POISSON
    return _RESTATED.get(type(family), family)
