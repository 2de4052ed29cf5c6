"""A decision problem whose class densities are stated, so that its error can be computed."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bayesrule.base.chance import PART_IDS
from bayesrule.base.errors import InputError, plural
from bayesrule.base.html import html_table
from bayesrule.base.limits import require_within
from bayesrule.base.names import find, label_text
from bayesrule.base.public import gather, public
from bayesrule.base.types import Array, Label
from bayesrule.decision import given
from bayesrule.decision.capacity import Savings
from bayesrule.decision.policy import ByLabel, Policy, Prior
from bayesrule.decision.priors import stated_prior
from bayesrule.decision.rule import Decisions, review_savings, warn_undecided
from bayesrule.theory.bounds import bounds, gaussian_pairs, line_exponents
from bayesrule.theory.components import Mixture, mixture
from bayesrule.theory.gaussians import Gaussian
from bayesrule.theory.line import Line
from bayesrule.theory.roc import Roc, roc_curve
from bayesrule.theory.solution import KnownDensities, Region, Solution, solve_intervals
from bayesrule.theory.space import Space

COMPONENTS = 64

Thresholds = float | Sequence[float | str]


class Problem:
    """Classes whose densities are stated, so that the Bayes rule and its error can be computed.

    Parameters
    ----------
    classes : dict
        By label, (prior, distribution). A distribution is one of SciPy's, or a mixture as a list
        of (weight, distribution).

    Attributes
    ----------
    classes : tuple of labels
    prior : array of shape (classes,)
    dimensions : int

    Examples
    --------
    >>> import bayesrule as br, scipy.stats as st
    >>> round(br.Problem({"a": (0.5, st.cauchy(3)), "b": (0.5, st.cauchy(5))}).error(), 12)
    0.25
    """

    @public()
    def __init__(self, classes: Mapping[Any, tuple[Any, Any]]) -> None:
        require_classes(len(classes) if isinstance(classes, Mapping) else 0)
        mixtures = [_class_mixture(label, entry) for label, entry in classes.items()]
        self.classes: tuple[Label, ...] = tuple(classes)
        self.prior = stated_prior({c: share for c, (share, _) in classes.items()}, self.classes)
        parts = [part for components in mixtures for _, part in components]
        require_within(len(parts), COMPONENTS, "distributions", "Use smaller mixtures.")
        sizes = sorted({len(part.mean) if isinstance(part, Gaussian) else 1 for part in parts})
        if len(sizes) > 1:
            raise InputError(f"The distributions differ in dimensions: {sizes[0]} and {sizes[-1]}.")
        self.dimensions = sizes[0]
        self.densities = Line(mixtures) if self.dimensions == 1 else Space(mixtures)

    @public(given.decide)
    def solve(
        self,
        *,
        prior: Prior = None,
        costs: ByLabel = None,
        review: float | str | None = None,
        recall: ByLabel = None,
        confidence: float | str = 0.95,
        minimax: bool = False,
        loss: Any = None,
        capacity: float | str | None = None,
    ) -> Solution:
        """Find the Bayes rule and all that it does.

        Parameters
        ----------
        prior, costs, review, recall, confidence, minimax, loss, capacity
            As in `bayesrule.decide`.

        Returns
        -------
        Solution
            With `error`, `correct`, `risk`, `reviewed`, `confusion`, `regions` and `boundaries`.
            Its `randomised` lists the regions where the decision is drawn, and with what chances.

        Examples
        --------
        >>> import bayesrule as br, scipy.stats as st
        >>> problem = br.Problem({"a": (0.5, st.norm(0)), "b": (0.5, st.norm(2))})
        >>> round(problem.solve(review=0.2).reviewed, 4)
        0.3343
        """
        return self._solve(locals())

    @public(given.decide)
    def error(
        self,
        threshold: Thresholds | None = None,
        *,
        prior: Prior = None,
        costs: ByLabel = None,
        review: float | str | None = None,
        recall: ByLabel = None,
        confidence: float | str = 0.95,
        minimax: bool = False,
        loss: Any = None,
        capacity: float | str | None = None,
    ) -> float:
        """P(e), the probability of a wrong decision.

        Parameters
        ----------
        threshold : float or sequence of float, default None
            Cuts to use in place of the Bayes rule, as in `cut_at`.
        prior, costs, review, recall, confidence, minimax, loss, capacity
            As in `bayesrule.decide`.

        Returns
        -------
        float

        Examples
        --------
        >>> import bayesrule as br, scipy.stats as st
        >>> problem = br.Problem({"a": (0.5, st.norm(0)), "b": (0.5, st.norm(2))})
        >>> round(problem.error(), 4), round(problem.error(threshold=0), 4)
        (0.1587, 0.2614)
        """
        best = self._solve(locals())
        return (best if threshold is None else self._cut(best, threshold)).error

    @public(given.decide)
    def correct(
        self,
        *,
        prior: Prior = None,
        costs: ByLabel = None,
        review: float | str | None = None,
        recall: ByLabel = None,
        confidence: float | str = 0.95,
        minimax: bool = False,
        loss: Any = None,
        capacity: float | str | None = None,
    ) -> float:
        """P(c), the probability that the Bayes rule decides rightly.

        Parameters
        ----------
        prior, costs, review, recall, confidence, minimax, loss, capacity
            As in `bayesrule.decide`.

        Returns
        -------
        float

        Examples
        --------
        >>> import bayesrule as br, scipy.stats as st
        >>> problem = br.Problem({"a": (0.5, st.norm(0)), "b": (0.5, st.norm(2))})
        >>> round(problem.correct(), 4)
        0.8413
        """
        return self._solve(locals()).correct

    @public(given.decide)
    def risk(
        self,
        *,
        prior: Prior = None,
        costs: ByLabel = None,
        review: float | str | None = None,
        recall: ByLabel = None,
        confidence: float | str = 0.95,
        minimax: bool = False,
        loss: Any = None,
        capacity: float | str | None = None,
    ) -> float:
        """The Bayes risk: the expected cost of the best rule.

        Parameters
        ----------
        prior, costs, review, recall, confidence, minimax, loss, capacity
            As in `bayesrule.decide`.

        Returns
        -------
        float

        Examples
        --------
        >>> import bayesrule as br, scipy.stats as st
        >>> problem = br.Problem({"a": (0.5, st.norm(0)), "b": (0.5, st.norm(2))})
        >>> round(problem.risk(costs={"b": 5}), 4)
        0.3002
        """
        return self._solve(locals()).risk

    @public(given.decide)
    def confusion(
        self,
        *,
        prior: Prior = None,
        costs: ByLabel = None,
        review: float | str | None = None,
        recall: ByLabel = None,
        confidence: float | str = 0.95,
        minimax: bool = False,
        loss: Any = None,
        capacity: float | str | None = None,
    ) -> Array:
        """P(decision | truth) under the Bayes rule.

        Parameters
        ----------
        prior, costs, review, recall, confidence, minimax, loss, capacity
            As in `bayesrule.decide`.

        Returns
        -------
        array of shape (classes, actions)
            The actions are the classes, then any review.

        Examples
        --------
        >>> import bayesrule as br, scipy.stats as st
        >>> problem = br.Problem({"a": (0.5, st.norm(0)), "b": (0.5, st.norm(2))})
        >>> problem.confusion().round(2).tolist()
        [[0.84, 0.16], [0.16, 0.84]]
        """
        return self._solve(locals()).confusion

    @public(given.decide)
    def boundaries(
        self,
        *,
        prior: Prior = None,
        costs: ByLabel = None,
        review: float | str | None = None,
        recall: ByLabel = None,
        confidence: float | str = 0.95,
        minimax: bool = False,
        loss: Any = None,
        capacity: float | str | None = None,
    ) -> list[float]:
        """The points of the line at which the decision changes, in rising order.

        Parameters
        ----------
        prior, costs, review, recall, confidence, minimax, loss, capacity
            As in `bayesrule.decide`.

        Returns
        -------
        list of float

        Examples
        --------
        >>> import bayesrule as br, scipy.stats as st
        >>> problem = br.Problem({"a": (0.5, st.norm(0)), "b": (0.5, st.norm(2))})
        >>> [round(x, 4) for x in problem.boundaries(prior={"b": 0.1})]
        [2.0986]
        """
        self._line("Boundaries")
        return self._solve(locals()).boundaries

    @public(given.decide)
    def regions(
        self,
        *,
        prior: Prior = None,
        costs: ByLabel = None,
        review: float | str | None = None,
        recall: ByLabel = None,
        confidence: float | str = 0.95,
        minimax: bool = False,
        loss: Any = None,
        capacity: float | str | None = None,
    ) -> list[Region]:
        """The intervals of the line that each get one decision, from left to right.

        Parameters
        ----------
        prior, costs, review, recall, confidence, minimax, loss, capacity
            As in `bayesrule.decide`.

        Returns
        -------
        list of Region
            Named tuples of `low`, `high` and `decision`.

        Examples
        --------
        >>> import bayesrule as br, scipy.stats as st
        >>> problem = br.Problem({"a": (0.5, st.norm(0)), "b": (0.5, st.norm(2))})
        >>> [region.decision for region in problem.regions(review=0.2)]
        ['a', 'review', 'b']
        """
        self._line("Regions")
        return list(self._solve(locals()).regions)

    @public(given.decide)
    def cut_at(
        self,
        threshold: Thresholds,
        decisions: Sequence[Label] | None = None,
        *,
        prior: Prior = None,
        costs: ByLabel = None,
        review: float | str | None = None,
        recall: ByLabel = None,
        confidence: float | str = 0.95,
        minimax: bool = False,
        loss: Any = None,
        capacity: float | str | None = None,
    ) -> Solution:
        """Find what your own thresholds do, as `solve` does for the Bayes rule.

        Parameters
        ----------
        threshold : float or sequence of float
            The cuts. A value equal to one belongs to its left.
        decisions : sequence of labels, default None
            From left to right. By default those of the Bayes rule if it has as many boundaries,
            or else the classes in the order of their centres.
        prior, costs, review, recall, confidence, minimax, loss, capacity
            As in `bayesrule.decide`.

        Returns
        -------
        Solution

        Examples
        --------
        >>> import bayesrule as br, scipy.stats as st
        >>> problem = br.Problem({"a": (0.5, st.norm(0)), "b": (0.5, st.norm(2))})
        >>> round(problem.cut_at(0, ["a", "b"]).error, 4)
        0.2614
        """
        return self._cut(self._solve(locals()), threshold, decisions)

    @public(given.decide)
    def decide(
        self,
        x: Any,
        *,
        seed: int = 0,
        prior: Prior = None,
        costs: ByLabel = None,
        review: float | str | None = None,
        recall: ByLabel = None,
        confidence: float | str = 0.95,
        minimax: bool = False,
        loss: Any = None,
        capacity: float | str | None = None,
    ) -> Decisions:
        """Decide at some points. Only here can `prior` be "estimate".

        Parameters
        ----------
        x : float, or array of shape (points,) or (points, dimensions)
            One point, or a row for each.
        seed : int, default 0
            A randomised rule draws from a hash of this and of the point's position, so a call can
            be repeated. To decide points in separate calls, give each call another seed.
        prior, costs, review, recall, confidence, minimax, loss, capacity
            As in `bayesrule.decide`.

        Returns
        -------
        Decisions

        Examples
        --------
        >>> import bayesrule as br, scipy.stats as st
        >>> problem = br.Problem({"a": (0.5, st.norm(0)), "b": (0.5, st.norm(2))})
        >>> problem.decide([0.5, 1.5]).decision
        array(['a', 'b'], dtype=object)
        """
        logs, population = self._log_likelihood(x), KnownDensities(self.densities)
        if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**22:
            raise InputError(f"`seed=` takes a whole number from 0 to {2**22 - 1:,}, not {seed!r}.")
        ids = np.arange(len(logs)) + int(seed) * PART_IDS
        rule = gather(Policy, locals()).rule(
            self.classes,
            self.prior,
            unlabelled=lambda: logs,
            population=population,
            savings=lambda rule: Savings.of(review_savings(rule, logs, ids=ids)),
        )
        decisions = rule.decide(logs, ids=ids)
        warn_undecided(decisions.undecided)
        return decisions

    @public()
    def roc(self, positive: Label | None = None, prior: ByLabel = None) -> Roc:
        """The ROC curve of the likelihood-ratio test. `bayesrule.plot` draws it.

        Parameters
        ----------
        positive : label, default None
            The class to catch. By default it is the last.
        prior : dict, default None
            Class shares by label. They matter only as the mix of several other classes.

        Returns
        -------
        Roc
            With `false_positive_rate`, `true_positive_rate`, `threshold` and `auc`.

        Examples
        --------
        >>> import bayesrule as br, scipy.stats as st
        >>> problem = br.Problem({"a": (0.5, st.norm(0)), "b": (0.5, st.norm(2))})
        >>> round(problem.roc().auc, 4)
        0.9214
        """
        at = len(self.classes) - 1 if positive is None else find(positive, self.classes, "class")
        shares = Policy(prior).rule(self.classes, self.prior).prior
        return roc_curve(KnownDensities(self.densities), self.classes, shares, at)

    @public()
    def bounds(self, prior: ByLabel = None) -> dict[str, float]:
        """Upper bounds on the Bayes error.

        Parameters
        ----------
        prior : dict, default None
            Class shares by label, in place of the problem's own.

        Returns
        -------
        dict
            With the keys "bhattacharyya" and "chernoff".

        Examples
        --------
        >>> import bayesrule as br, scipy.stats as st
        >>> problem = br.Problem({"a": (0.5, st.norm(0)), "b": (0.5, st.norm(2))})
        >>> round(problem.bounds()["chernoff"], 4)
        0.3033
        """
        shares = Policy(prior).rule(self.classes, self.prior).prior
        if gaussians := self.densities.gaussians:
            return bounds([pair.exponent for pair in gaussian_pairs(gaussians, shares)])
        return bounds(line_exponents(self._line("Integrals"), shares))

    def _solve(self, options: Mapping[str, Any]) -> Solution:
        known = KnownDensities(self.densities)
        return known.solve(gather(Policy, options).rule(self.classes, self.prior, population=known))

    def _cut(self, best: Solution, threshold: Thresholds, decisions: Any = None) -> Solution:
        line = self._line("Thresholds")
        cuts = np.sort(_numbers(threshold, "A threshold").ravel()) - line.origin
        if decisions is None and len(cuts) == len(best.boundaries):
            decisions = [region.decision for region in best.regions]
        elif decisions is None and len(cuts) == len(self.classes) - 1:
            order = np.argsort(line.class_centres, kind="stable")
            decisions = [best.rule.actions[action] for action in best.rule.suited[order]]
        if decisions is None or len(decisions) != len(cuts) + 1:
            raise InputError(
                f"With {plural(len(cuts), 'threshold')}, name {len(cuts) + 1} decisions, "
                "from left to right, in `decisions=`."
            )
        actions = np.array([find(name, best.rule.actions, "decision") for name in decisions])
        return solve_intervals(line, best.rule, cuts, actions)

    def _log_likelihood(self, x: Any) -> Array:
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


def require_classes(count: int) -> None:
    if count < 2:
        raise InputError("A problem needs two classes or more, each a prior and a distribution.")
    require_within(count, COMPONENTS, "classes", "Merge some.")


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
