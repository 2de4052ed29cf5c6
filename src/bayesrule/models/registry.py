"""Every model by name. To add one, write its `Learner` and give it a line here."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from bayesrule.base.errors import InputError
from bayesrule.base.language import _
from bayesrule.base.names import find, listing
from bayesrule.data.kinds import KIND_NAMES
from bayesrule.data.schema import Kind, Schema
from bayesrule.models import product
from bayesrule.models.ensemble.learner import plan_ensemble
from bayesrule.models.learner import Learner, Sample
from bayesrule.models.settings import Settings


@dataclass(frozen=True)
class ModelType:
    """What training must know about a model before there is a learner.

    plan: makes the learner.
    numeric_kind: the default kind of a numeric column.
    read_as_numeric: the kinds that it does not tell apart from `numeric_kind`.
    options: the settings that it takes, beyond those that every model takes.
    needs_sample: whether `plan` looks at rows.
    tuned: whether it has parameters that are tuned on held-out rows.
    sparse_counts: whether it reads every sparse matrix as counts.
    explain_cost: how slow an explanation is, relative to the others'.
    gaussian: whether each class is a normal density over the columns of the kind gaussian.
    """

    plan: Callable[[Settings, Schema, Sample | None], Learner]
    numeric_kind: Kind = "gaussian"
    options: tuple[str, ...] = ("p", "bandwidth")
    needs_sample: bool = False
    tuned: bool = False
    sparse_counts: bool = False
    explain_cost: int = 1
    read_as_numeric: tuple[Kind, ...] = ()
    gaussian: bool = False

    def columns(self, schema: Schema) -> dict[str, str]:
        """The kind that each column is in truth read as."""
        stated = zip(schema.names, schema.kinds, strict=True)
        return {n: self.numeric_kind if k in self.read_as_numeric else k for n, k in stated}


MODELS = {
    "auto": ModelType(
        plan_ensemble,
        "binned",
        options=(),
        needs_sample=True,
        tuned=True,
        read_as_numeric=("gaussian", "kernel", "poisson", "binary"),
    ),
    "naive": ModelType(product.plan_naive, sparse_counts=True, gaussian=True),
    "tan": ModelType(partial(product.plan_one_dependence, tree=True), "binned", needs_sample=True),
    "aode": ModelType(
        partial(product.plan_one_dependence, tree=False), "binned", needs_sample=True
    ),
    "lda": ModelType(partial(product.plan_discriminant, shared=True), gaussian=True),
    "qda": ModelType(partial(product.plan_discriminant, shared=False), gaussian=True),
    "neighbors": ModelType(
        product.plan_neighbors, options=("p", "bandwidth", "k", "radius"), explain_cost=6
    ),
}


def kind_notes(name: str, schema: Schema) -> list[str]:
    """A note for each kind that the user chose and that this model reads as another."""
    model = MODELS[name]
    return [
        _(
            "The {name} model reads columns of the kind {kind} as {read_as}: {names}. To keep "
            "that kind, use `model='naive'`.",
            name=name,
            kind=KIND_NAMES[kind],
            read_as=KIND_NAMES[model.numeric_kind],
            names=listing(schema.used_names[j] for j in schema.by_kind[kind]),
        )
        for kind in model.read_as_numeric
        if kind in schema.by_kind
    ]


def resolve(settings: Settings) -> Settings:
    """The settings under the model's registered name. One that it does not take is refused."""
    if settings.model not in MODELS:
        settings = replace(settings, model=[*MODELS][find(settings.model, [*MODELS], "model")])
    for option in ("p", "bandwidth", "k", "radius"):
        if getattr(settings, option) is not None and option not in MODELS[settings.model].options:
            takers = ", ".join(name for name, own in MODELS.items() if option in own.options)
            raise InputError(
                f"The {settings.model} model takes no `{option}=`. These do: {takers}."
            )
    return settings
