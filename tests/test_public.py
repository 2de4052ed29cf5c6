"""`help()` and an editor tell a user all about every public function, class and method."""

import doctest
import inspect
import re
import shutil
from dataclasses import asdict, is_dataclass

import pytest

import bayesrule as br
from bayesrule.decision.policy import Policy
from bayesrule.decision.rule import Rule
from bayesrule.decision.vote import Vote
from bayesrule.evaluation.measures import Measures
from bayesrule.models.gaussians import Gaussians
from bayesrule.network.question import NextTests
from bayesrule.theory.roc import Roc
from bayesrule.theory.solution import Solution

EXPORTED = [getattr(br, name) for name in br.__all__]
CLASSES = [c for c in EXPORTED if inspect.isclass(c) and not issubclass(c, Exception)]
RETURNED = [
    br.Comparison,
    Measures,
    br.Decisions,
    br.Drift,
    br.Evaluation,
    br.Explanation,
    br.Model,
    Gaussians,
    NextTests,
    Roc,
    Rule,
    Solution,
    Vote,
]
"""The classes that a user gets from a call, and does not construct."""


def members(kind):
    """The public methods and properties that this package defines on a class."""
    for owner in kind.__mro__:
        for name, member in vars(owner).items():
            ours = owner.__module__.startswith("bayesrule") and not name.startswith("_")
            if ours and not inspect.ismemberdescriptor(member) and hasattr(member, "__get__"):
                yield getattr(owner, name)


MEMBERS = list(dict.fromkeys(m for kind in CLASSES + RETURNED for m in members(kind)))
METHODS = [
    member
    for member in MEMBERS
    if callable(member) and not inspect.unwrap(member).__module__.startswith("sklearn")
]
FUNCTIONS = [*filter(inspect.isfunction, EXPORTED), *METHODS]
CALLABLES = FUNCTIONS + [kind for kind in CLASSES if kind not in RETURNED]


def each(callables):
    return pytest.mark.parametrize("function", callables, ids=lambda f: f.__qualname__)


def parameters(function):
    return {n: p for n, p in inspect.signature(function).parameters.items() if n != "self"}


@each(CALLABLES)
def test_every_parameter_is_explicit_typed_and_described(function):
    text = inspect.getdoc(function)
    entries = re.findall(r"(?m)^(\w[\w, ]*) : .+\n    \S", text)
    described = {name for entry in entries for name in entry.split(", ")}
    for name, parameter in parameters(function).items():
        assert parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
        assert parameter.annotation is not parameter.empty, name
        assert name in described
    assert "Examples\n--------\n>>> " in text


@each(FUNCTIONS)
def test_every_result_is_typed_and_described(function):
    result = inspect.signature(function).return_annotation
    assert result is not inspect.Signature.empty
    assert result in (None, "None") or "Returns\n-------\n" in inspect.getdoc(function)


def test_every_property_and_returned_value_is_described():
    bare = [m for m in MEMBERS if not callable(m) and not m.__doc__]
    assert [getattr(m, "fget", None) or m.func for m in bare] == []
    for kind in RETURNED:
        assert kind.__doc__
        assert not (is_dataclass(kind) and kind.__doc__.startswith(f"{kind.__name__}("))


@pytest.mark.filterwarnings("ignore::bayesrule.BayesruleWarning")
@each(CALLABLES + RETURNED)
def test_the_example_runs(function, examples, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(examples, tmp_path / "examples"))
    monkeypatch.setenv("BAYESRULE_THREADS", "2")  # So that an example's choice is undone.
    text, name = inspect.getdoc(function), function.__qualname__
    example = doctest.DocTestParser().get_doctest(text, {}, name, None, 0)
    assert not doctest.DocTestRunner(verbose=False).run(example).failed


@each([f for f in CALLABLES if "minimax" in parameters(f)])
def test_the_decision_options_agree(function):
    defaults, own = asdict(Policy()), parameters(function)
    assert {name: own[name].default for name in defaults} == defaults
    assert all(own[name].kind is own[name].KEYWORD_ONLY for name in defaults)


@each([f for f in FUNCTIONS if parameters(f)] + [br.Network, br.Problem])
def test_a_misspelt_option_gets_the_nearest_name(function):
    name = max(parameters(function), key=len)
    with pytest.raises(br.InputError, match=f"no option '{name}x'. The nearest is '{name}'"):
        function(**{f"{name}x": None})
