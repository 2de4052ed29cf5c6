"""Bayes decisions from given or learned likelihoods.

Names load on first use, so a program pays only for the libraries that it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bayesrule.base.errors import BayesruleWarning, InputError
    from bayesrule.base.threads import set_threads
    from bayesrule.decision.given import decide
    from bayesrule.decision.rule import Decisions
    from bayesrule.decision.vote import vote
    from bayesrule.display.page import report
    from bayesrule.display.plot import plot
    from bayesrule.estimators.models import (
        AODEClassifier,
        BayesClassifier,
        LDAClassifier,
        NaiveBayes,
        NeighborsClassifier,
        QDAClassifier,
        TANClassifier,
    )
    from bayesrule.estimators.optimal import BayesOptimalClassifier
    from bayesrule.evaluation.evaluation import Evaluation
    from bayesrule.evaluation.functions import evaluate
    from bayesrule.network.network import Network
    from bayesrule.theory.problem import Problem
    from bayesrule.training.explanation import Explanation
    from bayesrule.training.functions import fit, load, merge
    from bayesrule.training.model import Model

__all__ = [
    "AODEClassifier",
    "BayesClassifier",
    "BayesOptimalClassifier",
    "BayesruleWarning",
    "Decisions",
    "Evaluation",
    "Explanation",
    "InputError",
    "LDAClassifier",
    "Model",
    "NaiveBayes",
    "NeighborsClassifier",
    "Network",
    "Problem",
    "QDAClassifier",
    "TANClassifier",
    "decide",
    "evaluate",
    "fit",
    "load",
    "merge",
    "plot",
    "report",
    "set_threads",
    "vote",
]

_HOMES = {
    "base.errors": "BayesruleWarning InputError",
    "base.threads": "set_threads",
    "decision.given": "decide",
    "decision.rule": "Decisions",
    "decision.vote": "vote",
    "display.page": "report",
    "display.plot": "plot",
    "estimators.models": "AODEClassifier BayesClassifier LDAClassifier NaiveBayes "
    "NeighborsClassifier QDAClassifier TANClassifier",
    "estimators.optimal": "BayesOptimalClassifier",
    "evaluation.evaluation": "Evaluation",
    "evaluation.functions": "evaluate",
    "training.explanation": "Explanation",
    "training.model": "Model",
    "training.functions": "fit load merge",
    "network.network": "Network",
    "theory.problem": "Problem",
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names.split()}


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module 'bayesrule' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"bayesrule.{_HOME_OF[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
