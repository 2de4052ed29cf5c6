"""Bayes decisions from given or learned likelihoods.

Names load on first use, so a program pays only for the libraries that it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

_HOMES = {
    "base.errors": ("BayesruleWarning", "InputError"),
    "base.threads": ("set_threads",),
    "decision.given": ("decide",),
    "decision.rule": ("Decisions",),
    "decision.vote": ("vote",),
    "network.network": ("Network",),
    "theory.problem": ("Problem",),
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module 'bayesrule' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"bayesrule.{_HOME_OF[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted(_HOME_OF)
