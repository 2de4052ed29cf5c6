"""A model of Gaussian columns as the textbook writes it: means, covariances and discriminants."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from bayesrule.base.errors import InputError
from bayesrule.base.limits import DIMENSIONS, require_within
from bayesrule.base.names import label_text, listing
from bayesrule.base.public import public
from bayesrule.base.types import Array, Label
from bayesrule.data.kinds import KIND_NAMES
from bayesrule.decision.bayes import log
from bayesrule.decision.risks import regrets
from bayesrule.decision.rule import Rule
from bayesrule.models.families.discriminant import DiscriminantLikelihood
from bayesrule.models.families.gaussian import NormalLikelihood
from bayesrule.models.fitted import FittedModel
from bayesrule.models.registry import MODELS

if TYPE_CHECKING:
    from bayesrule.theory.problem import Problem


@dataclass(frozen=True, eq=False, repr=False)
class Gaussians:
    """Normal classes in the columns' own units, with g(x) = x' W x + w' x + w0 for each.

    g is ln p(x | class) P(class) without the terms that all classes share, so the largest wins.
    Printing it writes the functions out.

    Attributes
    ----------
    classes : tuple of labels
    columns : tuple of str
    prior : array of shape (classes,)
    means : array of shape (classes, columns)
    covariances : array of shape (classes, columns, columns)
        Those that the model uses: by maximum likelihood, and `shrunk` if the rows are few.
    shrunk : bool
    costs : array of shape (classes,), or None
        The cost of missing each class, whose logarithm is part of g. None under a rule that no
        such costs describe: g then gives only the most probable class.
    """

    classes: tuple[Label, ...]
    columns: tuple[str, ...]
    prior: Array
    means: Array
    covariances: Array
    shrunk: bool
    costs: Array | None

    @public()
    def under(self, rule: Rule) -> Gaussians:
        """The same densities with the prior and the costs of a rule.

        Parameters
        ----------
        rule : Rule
            Such as `model.rule(costs=...)`.

        Returns
        -------
        Gaussians

        Examples
        --------
        >>> import bayesrule as br
        >>> model = br.fit({"x": [0.0, 2.0, 4.0, 6.0], "y": ["a", "a", "b", "b"]}, model="lda")
        >>> model.gaussians().under(model.rule(costs={"b": 5})).costs.tolist()
        [1.0, 5.0]
        """
        regret = regrets(rule)
        costs = regret.max(axis=1)
        special = rule.threshold or rule.lottery or rule.own_actions or rule.reviews
        plain = not special and np.allclose(regret, costs[:, None] * (1 - np.eye(len(costs))))
        return replace(self, prior=rule.prior, costs=costs if plain else None)

    @cached_property
    def _precisions(self) -> Array:
        return np.asarray(np.linalg.inv(self.covariances))

    @property
    def shared(self) -> bool:
        """Whether the classes have one covariance, so that the discriminants are linear."""
        return bool((self.covariances == self.covariances[0]).all())

    @property
    def quadratic(self) -> Array:
        """W = -inv(S) / 2, classes x columns x columns. It is 0 if the covariance is shared."""
        return np.zeros_like(self.covariances) if self.shared else -self._precisions / 2

    @property
    def linear(self) -> Array:
        """w = inv(S) mean, classes x columns."""
        return np.asarray(np.einsum("cij,cj->ci", self._precisions, self.means))

    @property
    def constant(self) -> Array:
        """w0 = ln cost P(class) - mean' inv(S) mean / 2, less ln det(S) / 2 unless S is shared."""
        volume = 0 if self.shared else np.linalg.slogdet(self.covariances)[1]
        stakes = self.prior if self.costs is None else self.prior * self.costs
        return np.asarray(log(stakes) - ((self.linear * self.means).sum(axis=1) + volume) / 2)

    def __repr__(self) -> str:
        names = [f"g({label_text(label)})" for label in self.classes]
        parts = self.quadratic, self.linear, self.constant
        functions = list(zip(names, *parts, strict=True))
        if len(names) == 2:
            square, slope, offset = (own[0] - own[1] for own in parts)
            functions.append((" - ".join(names), square, slope, offset))
        legend = ", ".join(f"x{j} = {name}" for j, name in enumerate(self.columns, 1))
        lines = [f"{name} = {_polynomial(*own)}" for name, *own in functions]
        use = "decide the class with the largest g"
        if self.costs is None:
            use = "the most probable class has the largest g, though this rule may decide otherwise"
        elif (self.costs != 1).any():
            use += ", which includes the logarithm of the cost of missing it"
        return "\n".join([f"With {legend}, {use}:", *lines])


def _polynomial(quadratic: Array, linear: Array, constant: float) -> str:
    """Eight digits, since the terms are large beside their sum."""
    terms = [
        (quadratic[i, j], f" x{i + 1}^2")
        if i == j
        else (2 * quadratic[i, j], f" x{i + 1} x{j + 1}")
        for i, j in np.argwhere(np.triu(quadratic))
    ]
    terms += [*((w, f" x{j}") for j, w in enumerate(linear, 1)), (constant, "")]
    text = " ".join(f"{'-' if w < 0 else '+'} {abs(w):.8g}{name}" for w, name in terms if w)
    return (f"-{text[2:]}" if text.startswith("-") else text[2:]) or "0"


def why_not_gaussian(model: FittedModel) -> str:
    """The reason that a model's classes are no normal densities, or nothing if they are."""
    if not MODELS[model.name].gaussian:
        takers = ", ".join(name for name, own in MODELS.items() if own.gaussian)
        return f"The {model.name} model has no normal densities. These have: {takers}."
    schema = model.schema
    for kind in sorted(schema.by_kind.keys() - {"gaussian"}):
        names = listing(schema.used_names[j] for j in schema.by_kind[kind])
        return (
            f"The model's densities are not normal, since it reads {names} as {KIND_NAMES[kind]}. "
            "Fit it to columns of the kind gaussian only."
        )
    return ""


def gaussians_of(model: FittedModel) -> Gaussians:
    """A constant column gets one density for all classes, so that it is no evidence here either."""
    if cause := why_not_gaussian(model):
        raise InputError(cause)
    columns, count = model.schema.used_names, len(model.classes)
    require_within(len(columns), DIMENSIONS, "columns to write out", "Fit a model to fewer.")
    (part,) = model.classifier.parts
    assert isinstance(part, NormalLikelihood | DiscriminantLikelihood)
    normal, identity = part.normal, np.eye(len(columns))
    if isinstance(part, NormalLikelihood):
        covariances = normal.variance[:, None] * identity
    else:
        covariances = part.covariances * np.outer(normal.deviation, normal.deviation)
    covariances = np.where(np.outer(normal.informative, normal.informative), covariances, identity)
    means = np.where(normal.informative, normal.mean, normal.centre)
    each = np.broadcast_to(covariances, (count, *identity.shape)).copy()
    shrunk, prior = isinstance(part, DiscriminantLikelihood) and part.shrunk, model.classifier.prior
    return Gaussians(model.classes, columns, prior.copy(), means, each, shrunk, np.ones(count))


def problem_of(gaussians: Gaussians) -> Problem:
    from bayesrule.theory.gaussians import Gaussian
    from bayesrule.theory.problem import Problem

    densities = map(Gaussian.of, gaussians.means, gaussians.covariances)
    entries = zip(gaussians.prior.tolist(), densities, strict=True)
    return Problem(dict(zip(gaussians.classes, entries, strict=True)))
