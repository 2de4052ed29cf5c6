"""SciPy's several kinds of distribution, read as weighted components with one set of names."""

from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from scipy import stats

from bayesrule.base.errors import InputError
from bayesrule.base.types import Array
from bayesrule.decision.priors import amount
from bayesrule.theory.gaussians import Gaussian
from bayesrule.theory.precise import precise

_QUANTILES = np.array([0.001, 0.01, 0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95, 0.99, 0.999])
_DEVIATIONS = np.array([-8, -5, -3, -2, -1, 0, 1, 2, 3, 5, 8])
_RENAMED = {"sf": "ccdf", "ppf": "icdf", "std": "standard_deviation"}  # In the newer objects.
_LONGEST_SUM = 10_000_000


@dataclass(frozen=True, eq=False)
class Univariate:
    """One distribution on the line.

    source: SciPy's object. With `arguments` it is an unfrozen family, such as `stats.norm`.
    atoms: the values of a discrete distribution that was given as a table.
    """

    source: Any
    arguments: dict[str, Any]
    discrete: bool
    atoms: Array | None = None

    @property
    def name(self) -> str:
        return str(getattr(self.source, "name", type(self.source).__name__))

    def _call(self, method: str, *x: Array) -> Array:
        """Call one of SciPy's methods, which is asked for extreme values on purpose."""
        function = getattr(self.source, method, None) or getattr(self.source, _RENAMED[method])
        try:
            with np.errstate(all="ignore"):
                return np.asarray(function(*x, **self.arguments), dtype=float)
        except (ArithmeticError, MemoryError, RuntimeError, TypeError, ValueError) as error:
            cause = f"SciPy cannot compute {self.name} with these parameters: {error}"
            raise InputError(cause) from None

    def log_density(self, x: Array) -> Array:
        return self._call("logpmf" if self.discrete else "logpdf", x)

    def tails(self, x: Array) -> tuple[Array, Array]:
        """P(X <= x) and P(X > x)."""
        if self.discrete and self.atoms is None:
            x = np.floor(x)
            summed = getattr(type(self.source), "_cdf", None) is stats.rv_discrete._cdf
            if summed and np.abs(x[x < self.support()[1]][1:]).max(initial=0) > _LONGEST_SUM:
                raise InputError(
                    f"SciPy adds up {self.name} term by term, and a boundary lies past "
                    f"{_LONGEST_SUM:,} terms. Use a continuous distribution in its place."
                )
        below, above = self._call("cdf", x), self._call("sf", x)
        # Given an array, the sf of norminvgauss repeats its first value.
        return below, np.where(np.abs(below + above - 1) < 1e-6, above, 1 - below)

    def support(self) -> Array:
        return self._call("support")

    def quantiles(self) -> Array:
        """The points at `_QUANTILES`. For a discrete distribution, moments stand in for them."""
        if not self.discrete:
            return self._call("ppf", _QUANTILES)
        # A discrete quantile can cost a sum over every value below it, and a moment does not.
        mean, deviation = self._call("mean"), self._call("std")
        if not np.isfinite(deviation):
            mean, deviation = self.support()[0], np.array(1.0)
        return np.asarray(mean + max(float(deviation), 1.0) * _DEVIATIONS)

    def moved(self, by: float) -> "Univariate":
        return replace(self, arguments=self.arguments | {"loc": self.arguments["loc"] + by})

    def as_gaussian(self) -> Gaussian | None:
        if type(self.source) is not type(stats.norm):
            return None
        return Gaussian(np.array([self.arguments["loc"]]), np.array([[self.arguments["scale"]]]))


Mixture: TypeAlias = list[tuple[float, Any]]
"""Weights that add up to 1, each with a `Univariate` or a `Gaussian`."""


def mixture(distribution: Any) -> Mixture:
    """The components of a SciPy distribution, or of a list of (weight, distribution)."""
    if isinstance(distribution, stats.Mixture):
        distribution = list(zip(distribution.weights, distribution.components, strict=True))
    if not isinstance(distribution, list | tuple):
        return [(1.0, _component(distribution))]
    if not all(isinstance(entry, list | tuple) and len(entry) == 2 for entry in distribution):
        raise InputError("A mixture is a list of (weight, distribution).")
    weights = [amount(weight, "A mixture's weight", most=1) for weight, _ in distribution]
    if abs(sum(weights) - 1) > 1e-6:
        raise InputError(f"A mixture's weights add up to {sum(weights):.7g}, and must add up to 1.")
    return [
        (weight / sum(weights) * share, component)
        for weight, (_, inner) in zip(weights, distribution, strict=True)
        for share, component in mixture(inner)
        if weight
    ]


def _component(given: Any) -> Univariate | Gaussian:
    kinds = {kind.__name__ for kind in type(given).__mro__}
    if "multivariate_normal_frozen" in kinds:
        return _component(Gaussian.of(given.mean, given.cov))
    if isinstance(given, Gaussian):
        single = len(given.mean) == 1
        return _of_family(stats.norm, (given.mean[0], given.factor[0, 0]), {}) if single else given
    if isinstance(given, stats.Normal):
        return _of_family(stats.norm, (given.mu, given.sigma), {})
    if "rv_frozen" in kinds:
        return _of_family(given.dist, given.args, given.kwds)
    if "rv_generic" in kinds and not given.shapes:  # A histogram or a table needs no freezing.
        return _of_family(given, (), {})
    if kinds & {"ContinuousDistribution", "DiscreteDistribution"}:
        return _checked(Univariate(given, {}, "DiscreteDistribution" in kinds))
    raise InputError(
        "Give a SciPy distribution with its parameters, such as stats.norm(0, 1), "
        f"stats.poisson(3) or stats.multivariate_normal(mean, cov), not a {type(given).__name__}."
    )


def parameter_names(family: Any) -> list[str]:
    """A SciPy family's parameters, in their order."""
    placing = ["loc"] if isinstance(family, stats.rv_discrete) else ["loc", "scale"]
    return [*(family.shapes or "").replace(",", " ").split(), *placing]


def _of_family(family: Any, values: tuple[Any, ...], named: dict[str, Any]) -> Univariate:
    if family.name == "vonmises":
        raise InputError("vonmises repeats along the whole line. Use vonmises_line.")
    discrete = isinstance(family, stats.rv_discrete)
    arguments = {"loc": 0.0} if discrete else {"loc": 0.0, "scale": 1.0}
    arguments |= dict(zip(parameter_names(family), values, strict=False)) | named
    atoms = family.xk + arguments["loc"] if hasattr(family, "xk") else None
    component = _checked(Univariate(precise(family, arguments), arguments, discrete, atoms))
    if discrete and atoms is None and arguments["loc"] % 1:
        raise InputError(f"The loc of {family.name} must be a whole number.")
    return component


def _checked(component: Univariate) -> Univariate:
    name, ends = component.name, component.support()
    if ends.shape != (2,):
        raise InputError(f"Each parameter of {name} must be one number, not an array.")
    placed = all(np.isfinite(component.arguments.get(key, 0)) for key in ("loc", "scale"))
    if not (placed and ends[0] <= ends[1]):
        stated = ", ".join(f"{key}={value}" for key, value in component.arguments.items())
        raise InputError(f"{name}({stated}) has a parameter out of range. See scipy.stats.{name}.")
    return component
