"""The page: a form made from the service's fields. Its script only sends and shows."""

from heapq import nsmallest
from typing import Any

from bayesrule.base.language import _
from bayesrule.base.names import find, label_text, matches
from bayesrule.decision.policy import Policy
from bayesrule.display.rendering import render, templates
from bayesrule.server.guards import too_large
from bayesrule.server.messages import Lookup
from bayesrule.server.service import Service
from bayesrule.server.work import FORMATS

_CHOICES = 40
"""A column with more levels is typed in, and the server offers this many that match."""


_TEMPLATES = templates("bayesrule.server", "templates")


def token_page() -> str:
    """Tells nothing about the model."""
    return render(_TEMPLATES, "token.html", title="bayesrule")


def form_page(service: Service, variable: str | None, file_bytes: int) -> str:
    target, policy = service.target(variable), service.default_policy(variable)
    rule = service.rule(policy, variable)
    classes = [label_text(label) for label in rule.classes]
    costs = _by_exact_name(policy.costs, classes)
    fields = [field for field in service.fields(policy) if field.name != target]
    return render(
        _TEMPLATES,
        "form.html",
        title=target or service.name,
        service=service,
        target=target,
        fields=fields,
        choices=_CHOICES,
        classes=classes,
        prior=rule.prior.tolist(),
        costs=costs,
        policy=policy,
        remarks=_fixed_costs(policy, costs.keys() - set(classes)),
        formats=FORMATS,
        file_bytes=file_bytes,
        too_large=too_large(file_bytes),
    )


def _by_exact_name(stated: Any, classes: list[str]) -> dict[str, Any]:
    """The server's own costs, under the names that the page's controls have."""
    found = {name: matches(name, classes) for name in stated or {}}
    return {classes[at[0]] if at else name: stated[name] for name, at in found.items()}


def _fixed_costs(policy: Policy, pairs: set[str]) -> list[str]:
    """What goes into the decision and has no control."""
    said = [
        _("The cost of {pair} is fixed at {cost}.", pair=pair, cost=(policy.costs or {})[pair])
        for pair in sorted(pairs)
    ]
    if policy.loss is not None:
        said.append(_("The actions and their losses come from the server's loss table."))
    return said


def matching_levels(service: Service, lookup: Lookup) -> list[str]:
    """The levels that hold the text, with those that start with it first."""
    fields, text = service.fields(service.policy), lookup.text.strip().casefold()
    levels = fields[find(lookup.column, [field.name for field in fields], "column")].levels
    found = (level for level in levels if text in level.casefold())
    return nsmallest(_CHOICES, found, key=lambda level: not level.casefold().startswith(text))
