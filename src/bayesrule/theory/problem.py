"""A decision problem whose class densities are stated, so that its error can be computed."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import numpy as np

from bayesrule.base.errors import InputError, plural
from bayesrule.base.html import html_table
from bayesrule.base.limits import require_within
from bayesrule.base.names import find, label_text
from bayesrule.base.types import Array, Label
from bayesrule.decision.policy import Options, Policy
from bayesrule.decision.priors import stated_prior
from bayesrule.decision.rule import Decisions, warn_undecided
from bayesrule.theory.bounds import bounds, gaussian_exponent, line_exponents, rivals
from bayesrule.theory.components import Mixture, mixture
from bayesrule.theory.gaussians import Gaussian
from bayesrule.theory.line import Line
from bayesrule.theory.population import Stated, divided
from bayesrule.theory.solution import Region, Solution
from bayesrule.theory.space import Space

COMPONENTS = 64

Thresholds = float | Sequence[float | str]


class Problem:
    """Classes given as {label: (prior, distribution)}.

    A distribution is one of SciPy's, or a mixture as a list of (weight, distribution). The
    methods take the decision options: prior, costs, review, recall and minimax.

    >>> from scipy import stats
    >>> problem = Problem({"a": (0.5, stats.cauchy(3)), "b": (0.5, stats.cauchy(5))})
    >>> round(problem.error(), 12)
    0.25
    """

    def __init__(self, classes: Mapping[Any, tuple[Any, Any]]) -> None:
        if not isinstance(classes, Mapping) or len(classes) < 2:
            raise InputError(
                "A problem needs two classes or more, each a prior and a distribution."
            )
        require_within(len(classes), COMPONENTS, "classes", "Merge some.")
        mixtures = [_class_mixture(label, entry) for label, entry in classes.items()]
        self.classes: tuple[Label, ...] = tuple(classes)
        self.prior = stated_prior({c: entry[0] for c, entry in classes.items()}, self.classes)
        parts = [part for components in mixtures for _, part in components]
        require_within(len(parts), COMPONENTS, "distributions", "Use smaller mixtures.")
        sizes = sorted({len(part.mean) if isinstance(part, Gaussian) else 1 for part in parts})
        if len(sizes) > 1:
            raise InputError(f"The distributions differ in dimensions: {sizes[0]} and {sizes[-1]}.")
        self.dimensions = sizes[0]
        self.densities = Line(mixtures) if self.dimensions == 1 else Space(mixtures)

    def solve(self, **options: Unpack[Options]) -> Solution:
        """The best rule, with its regions, confusion matrix, error and risk."""
        stated = Stated(self.densities)
        return stated.solve(Policy(**options).rule(self.classes, self.prior, population=stated))

    def error(self, threshold: Thresholds | None = None, **options: Unpack[Options]) -> float:
        """P(e) of the best rule, or of cutting the line at `threshold`."""
        if threshold is None:
            return self.solve(**options).error
        return self.cut_at(threshold, **options).error

    def correct(self, **options: Unpack[Options]) -> float:
        """P(c), the chance of a right decision."""
        return self.solve(**options).correct

    def risk(self, **options: Unpack[Options]) -> float:
        """The expected cost of the best rule."""
        return self.solve(**options).risk

    def confusion(self, **options: Unpack[Options]) -> Array:
        """P(decision | truth). Rows are the classes; columns are the classes, then any review."""
        return self.solve(**options).confusion

    def boundaries(self, **options: Unpack[Options]) -> list[float]:
        """The points at which the decision changes, in rising order."""
        self._line("Boundaries")
        return self.solve(**options).boundaries

    def regions(self, **options: Unpack[Options]) -> list[Region]:
        """(low, high, decision), from left to right."""
        self._line("Regions")
        return list(self.solve(**options).regions)

    def cut_at(
        self,
        threshold: Thresholds,
        decisions: Sequence[Label] | None = None,
        **options: Unpack[Options],
    ) -> Solution:
        """The outcome of your own thresholds. A value equal to one belongs to its left.

        `decisions` go from left to right. They default to those of the best rule if it has as
        many boundaries, or else to the classes in the order of their centres.
        """
        line, best = self._line("Thresholds"), self.solve(**options)
        cuts = np.sort(_numbers(threshold, "A threshold").ravel()) - line.origin
        if decisions is None and len(cuts) == len(best.boundaries):
            decisions = [region.decision for region in best.regions]
        elif decisions is None and len(cuts) == len(self.classes) - 1:
            decisions = [self.classes[i] for i in np.argsort(line.centres, kind="stable")]
        if decisions is None or len(decisions) != len(cuts) + 1:
            raise InputError(
                f"With {plural(len(cuts), 'threshold')}, name {len(cuts) + 1} decisions, "
                "from left to right."
            )
        actions = np.array([find(name, best.rule.actions, "decision") for name in decisions])
        return divided(line, best.rule, cuts, actions)

    def bounds(self, prior: Mapping[Any, Any] | None = None) -> dict[str, float]:
        """The 'bhattacharyya' and 'chernoff' upper bounds on the least error."""
        shares = Policy(prior).rule(self.classes, self.prior).prior
        if gaussians := self.gaussians:
            return bounds([gaussian_exponent(*pair) for pair in rivals(gaussians, shares)])
        return bounds(line_exponents(self._line("Integrals"), shares))

    @property
    def gaussians(self) -> list[Mixture] | None:
        """Each class's Gaussians, or None on a line where some class is not a single one."""
        if isinstance(self.densities, Space):
            return self.densities.mixtures
        normals = [part.as_gaussian() for part in self.densities.parts]
        if None in normals or len(normals) > len(self.classes):
            return None
        return [[(1.0, normal)] for normal in normals]

    def log_likelihood(self, x: Any) -> Array:
        """ln p(x | class), rows x classes. `x` is one point or a row for each."""
        points = _numbers(x, "x")
        if points.ndim < 2 and (self.dimensions == 1 or not points.size):
            points = points.reshape(-1, self.dimensions)
        points = np.atleast_2d(points)
        if points.shape[1:] != (self.dimensions,):
            raise InputError(
                f"Each point needs {plural(self.dimensions, 'number')}, "
                f"but x has the shape {np.shape(x)}."
            )
        if isinstance(self.densities, Space):
            return self.densities.log_likelihood(points)
        return self.densities.log_likelihood(points[:, 0] - self.densities.origin)

    def decide(self, x: Any, **options: Unpack[Options]) -> Decisions:
        """Posteriors and decisions at `x`."""
        logs = self.log_likelihood(x)
        rule = Policy(**options).rule(
            self.classes, self.prior, unlabelled=lambda: logs, population=Stated(self.densities)
        )
        decisions = rule.decide(logs)
        warn_undecided(decisions.undecided)
        return decisions

    def _line(self, what: str) -> Line:
        if isinstance(self.densities, Space):
            raise InputError(
                f"{what} lie on a line, and this problem has {self.dimensions} dimensions. "
                "Decide points instead, or in two dimensions plot the regions."
            )
        return self.densities

    def __repr__(self) -> str:
        priors = {c: float(f"{p:.6g}") for c, p in zip(self.classes, self.prior, strict=True)}
        return f"<Problem in {plural(self.dimensions, 'dimension')}, with priors {priors}>"

    def _repr_html_(self) -> str:
        solution = self.solve()
        rows = zip(self.classes, self.prior, solution.confusion.diagonal(), strict=True)
        spread = f" ± {solution.standard_error:.1g}" if solution.standard_error else ""
        caption = f"P(e) = {solution.error:.6g}{spread}"
        return html_table(("class", "prior", "decided rightly"), rows, caption)


def _class_mixture(label: Label, entry: Any) -> Mixture:
    if not isinstance(entry, tuple | list) or len(entry) != 2:
        raise InputError(f"Give the class {label_text(label)!r} as (prior, distribution).")
    try:
        return mixture(entry[1])
    except InputError as error:
        raise InputError(f"Class {label_text(label)!r}: {error}") from None


def _numbers(values: Any, what: str) -> Array:
    try:
        numbers = np.atleast_1d(np.asarray(values, dtype=float))
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must be made of numbers: {error}.") from None
    if not np.isfinite(numbers).all():
        place = tuple(np.argwhere(~np.isfinite(numbers))[0])
        raise InputError(f"{what} must be finite, but row {place[0] + 1} has {numbers[place]}.")
    return numbers
