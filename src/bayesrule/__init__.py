"""Bayes decisions from given or learned likelihoods.

The public names are listed in `__init__.pyi`. Each loads on first use, so a program pays only for
the libraries that it needs.
"""

import ast
from importlib import import_module
from pathlib import Path

import_module("bayesrule.base.forking")  # It must see every fork, even one before the first use.

_STUB = ast.parse(Path(__file__).with_suffix(".pyi").read_bytes())
_MODULES = {alias.name: line.module for line in _STUB.body for alias in line.names}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'bayesrule' has no attribute {name!r}")
    globals()[name] = getattr(import_module(_MODULES[name]), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
