"""Multivariate Gaussians, and the exact distribution of the likelihood ratio between two."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import cholesky, solve_triangular, svd
from scipy.optimize import brentq

from bayesrule.base.errors import InputError
from bayesrule.base.limits import DIMENSIONS, require_within
from bayesrule.base.types import Array

_TILTS = np.exp(1j * np.pi * np.array([3 / 8, 5 / 8]))  # 22.5 degrees to each side of upright
_STEP = 1 / 32
_NEGLIGIBLE = -42.0


@dataclass(frozen=True, eq=False)
class Gaussian:
    """The distribution of mean + factor z, for a standard normal z and a lower triangle."""

    mean: Array
    factor: Array

    @classmethod
    def of(cls, mean: Array, covariance: Array) -> "Gaussian":
        require_within(len(mean), DIMENSIONS, "dimensions", "Project onto fewer.")
        if not (np.isfinite(mean).all() and np.isfinite(covariance).all()):
            raise InputError("A mean and a covariance must hold finite numbers.")
        deviations = np.sqrt(np.abs(np.diag(covariance)))
        if (np.abs(covariance - covariance.T) > 1e-6 * np.outer(deviations, deviations)).any():
            raise InputError("The covariance is not symmetric.")
        try:
            return cls(mean, cholesky(covariance, lower=True))
        except np.linalg.LinAlgError:
            raise InputError(
                "The covariance is not positive definite, so there is no density. "
                "Leave out any coordinate that the others determine."
            ) from None

    @property
    def log_scale(self) -> float:
        return float(np.log(np.diag(self.factor)).sum())

    def whiten(self, columns: Array) -> Array:
        return np.asarray(solve_triangular(self.factor, columns, lower=True, check_finite=False))

    def log_density(self, x: Array) -> Array:
        """Of rows x dimensions."""
        z = self.whiten((x - self.mean).T)
        squares: Array = np.einsum("ij,ij->j", z, z)
        return -(squares + len(z) * float(np.log(2 * np.pi))) / 2 - self.log_scale

    def tilted(self, other: "Gaussian", s: float) -> "Gaussian":
        """The Gaussian proportional to self^(1-s) other^s."""
        relative, shift = other.whiten(self.factor), other.whiten(other.mean - self.mean)
        stacked = np.vstack([np.sqrt(1 - s) * np.eye(len(shift)), np.sqrt(s) * relative])
        root = np.linalg.inv(np.linalg.qr(stacked, mode="r"))  # Covariance, in self's units.
        mean = self.mean + self.factor @ root @ root.T @ relative.T @ (s * shift)
        lower = np.transpose(np.linalg.qr((self.factor @ root).T, mode="r"))
        return Gaussian(mean, lower * np.sign(np.diag(lower)))


@dataclass(frozen=True, eq=False)
class LogRatio:
    """The distribution of L = ln q(X) / p(X), for X drawn from p.

    On axes that diagonalise both, L = offset + sum of (z^2 - (shift + stretch z)^2) / 2.
    `excess` is stretch^2 - 1, and `distance` is shift^2.
    """

    offset: float
    excess: Array
    distance: Array

    @classmethod
    def between(cls, p: Gaussian, q: Gaussian) -> "LogRatio":
        shift, relative = q.whiten(p.mean - q.mean), q.whiten(p.factor)
        same = np.array_equal(p.factor, q.factor)
        if same or np.abs(relative - np.eye(len(shift))).max() < 1e-14:
            return cls(0.0, np.zeros(1), np.array([shift @ shift]))
        axes, stretch, _ = svd(relative)
        # The two are equal. The first rounds as `excess` does; the second survives a flat axis.
        offset = np.log(stretch).sum() if stretch.min() > 0.5 else p.log_scale - q.log_scale
        return cls(offset, (stretch - 1) * (stretch + 1), (axes.T @ shift) ** 2)

    @property
    def constant(self) -> bool:
        """Whether p and q are the same, within rounding."""
        return bool(self.excess @ self.excess + self.distance.sum() < 1e-26)

    def cumulant(self, s: Any) -> Array:
        """K(s) = ln E exp(s L), the log of the Chernoff coefficient. `s` may be complex."""
        s = np.asarray(s)
        spread = 1 + s[..., None] * self.excess
        logs = np.log(np.abs(spread)).sum(axis=-1)
        if np.iscomplexobj(s):  # In two real steps, which vectorise where a complex log does not.
            logs = logs + 1j * np.angle(spread).sum(axis=-1)
        terms = logs + s * (1 - s) * (self.distance / spread).sum(axis=-1)
        return np.asarray(s * self.offset - terms / 2)

    def _slope(self, s: float) -> float:
        spread = 1 + s * self.excess
        pull = self.distance * (1 - 2 * s - s * s * self.excess) / spread
        return float(self.offset - ((self.excess + pull) / spread).sum() / 2)

    def _curvature(self, s: float) -> float:
        spread = 1 + s * self.excess
        terms = self.excess**2 / 2 + self.distance * (1 + self.excess) / spread
        return float((terms / spread**2).sum())

    def tails(self, t: float) -> tuple[float, float]:
        """P(L <= t) and P(L > t). The one away from the mean has full relative precision."""
        side = 1 if t > self._slope(0) else -1
        far = self._tail(t, side) if np.isfinite(t) else 0.0
        return (1 - far, far) if side > 0 else (far, 1 - far)

    def _tail(self, t: float, side: int) -> float:
        """(1 / 2 pi i) times the integral of exp(K(s) - s t) / s, upward through its saddle."""

        def gradient(log_size: float) -> float:
            s = side * np.exp(log_size)
            return float(np.arcsinh(s * (self._slope(s) - t) - 1))

        pole = -np.log(max((-side * self.excess).max(), 1e-40)) - 1e-13
        if gradient(pole) <= 0:
            return 0.0  # L is bounded, and t is past the bound.
        saddle = side * np.exp(brentq(gradient, min(pole, 0) - 200, pole, xtol=1e-14, maxiter=500))
        width = (self._curvature(saddle) + saddle**-2) ** -0.5
        peak = float(self.cumulant(saddle)) - saddle * t
        if peak < -750:
            return 0.0

        def log_integrand(step: Array) -> Array:
            """Per unit of ln |step|, at saddle + step."""
            s = saddle + step
            return np.asarray(self.cumulant(s) - s * t - peak + np.log(side * step / s))

        # An upright path only oscillates. Take the tilt that decays, and stop where it has.
        probes = log_integrand(width * np.outer(_TILTS, np.exp(np.arange(85)))).real
        growth = np.maximum.accumulate(probes, axis=1)
        loss = np.maximum(probes - probes[:, :1], growth - probes[:, :1] + _NEGLIGIBLE)
        tilt, end = np.unravel_index((loss + 1e-3 * np.arange(85)).argmin(), loss.shape)
        # The trapezoid rule in u, where |step| = width exp(u - exp(-u)).
        u = np.arange(-3.75, end + 0.5, _STEP)
        terms = np.exp(log_integrand(width * _TILTS[tilt] * np.exp(u - np.exp(-u))))
        return float(np.clip(np.exp(peak) * _STEP / np.pi * (terms.imag @ (1 + np.exp(-u))), 0, 1))
