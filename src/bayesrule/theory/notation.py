"""Problems written as text: 'normal=0.9*norm(-2,0.5)' on a command line, or a TOML file."""

import math
import unicodedata
from collections.abc import Iterable
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple, cast

import lark
import msgspec
import numpy as np
from scipy import stats

from bayesrule.base.errors import InputError
from bayesrule.base.limits import require_within
from bayesrule.base.names import find, listing
from bayesrule.base.types import FilePath
from bayesrule.decision.priors import amount, stated_prior
from bayesrule.theory.components import parameter_names
from bayesrule.theory.gaussians import Gaussian
from bayesrule.theory.problem import COMPONENTS, Problem, require_classes

CHARACTERS = 20_000
FILE_BYTES = 20_000_000

_EXAMPLE = "normal=0.9*norm(-2,0.5)"
_GRAMMAR = r"""
sum: term ("+" term)*
term: [NUMBER "*"] (call | "(" sum ")")
call: NAME "(" (argument ("," argument)*)? ")"
argument: [NAME "="] value
?value: NUMBER -> number | "sqrt(" NUMBER ")" -> root | "[" value ("," value)* "]" -> array
NUMBER.2: /[-+]?(inf\b|([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?( *%| *\/ *[0-9.]+)?)/
NAME: /(?!sqrt\()[A-Za-z_][A-Za-z0-9_]*/
%ignore /\s+/
"""
_FAMILIES = {
    name: family
    for name, family in vars(stats).items()
    if isinstance(family, stats.rv_continuous | stats.rv_discrete)
}


class Weighted(NamedTuple):
    """A distribution with its weight, or with None where no weight was written."""

    weight: Any
    distribution: Any


class _Class(msgspec.Struct, forbid_unknown_fields=True):
    """One table of a TOML file."""

    prior: float | str | None = None
    distribution: str | None = None
    mean: list[float] | None = None
    cov: list[list[float]] | None = None


def parse_problem(statements: Iterable[str]) -> Problem:
    """A problem from one LABEL=PRIOR*DISTRIBUTION for each class."""
    classes: dict[str, _Class] = {}
    for statement in statements:
        require_within(len(statement), CHARACTERS, "characters in a class", "Use a TOML file.")
        label, expression = _split(statement)
        if label in classes:
            raise InputError(f"The class {label!r} is given twice.")
        classes[label] = _Class(distribution=expression)
    return _problem(classes)


def read_problem(path: FilePath) -> Problem:
    """A problem from a TOML file with one table for each class."""
    with Path(path).open("rb") as file:
        content = file.read(FILE_BYTES + 1)
    require_within(len(content), FILE_BYTES, f"bytes in {path}", "State a smaller problem.")
    try:
        return _problem(msgspec.toml.decode(content.decode("utf-8-sig")))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}.") from None


def _problem(tables: dict[str, Any]) -> Problem:
    """Classes with no prior share what the others leave."""
    require_classes(len(tables))
    classes = {label: _read_class(label, table) for label, table in tables.items()}
    stated = {label: c.weight for label, c in classes.items() if c.weight is not None}
    shares = zip(classes, stated_prior(stated, list(classes)), strict=True)
    return Problem({label: (share, classes[label].distribution) for label, share in shares})


def _split(statement: str) -> tuple[str, str]:
    """At the last '=' outside the brackets, since a label and a keyword may both hold one."""
    depths = accumulate((mark in ")）") - (mark in "(（") for mark in reversed(statement))
    signs = [(depth, i) for i, depth in enumerate(depths, 1) if statement[-i] in "=＝"]
    at = len(statement) - min(signs, default=(0, len(statement)))[1]
    if not statement[:at].strip():
        raise InputError(f"Write each class as in {_EXAMPLE}, not as {listing([statement])}.")
    return statement[:at].strip(), statement[at + 1 :]


def _read_class(label: str, table: Any) -> Weighted:
    try:
        given = table if isinstance(table, _Class) else msgspec.convert(table, _Class)
        if (given.distribution is None) == (given.mean is None and given.cov is None):
            raise InputError("Give either a distribution, or a mean and a cov.")
        if given.distribution is None:
            return Weighted(given.prior, _gaussian(given.mean, given.cov))
        weight, distribution = _parse(given.distribution)
        if given.prior is not None and weight is not None and abs(weight - 1) > 1e-6:
            raise InputError(f"Beside a prior, the weights must add up to 1, not {weight:.7g}.")
        return Weighted(weight if given.prior is None else given.prior, distribution)
    except (InputError, msgspec.ValidationError) as error:
        raise InputError(f"Class {label!r}: {error}") from None


def _parse(expression: str) -> Weighted:
    text = unicodedata.normalize("NFKC", expression).replace("−", "-").replace("×", "*")
    require_within(len(text), CHARACTERS, "characters in a distribution", "Use mean and cov.")
    require_within(text.count("("), 3 * COMPONENTS, "brackets", "Use a smaller mixture.")
    try:
        return cast(Weighted, _parser().parse(text))
    except lark.UnexpectedInput as error:
        ended = isinstance(error, lark.UnexpectedToken) and error.token.type == "$END"
        place = "its end" if ended else repr(text[error.pos_in_stream :][:20])
        raise InputError(
            f"Cannot read {listing([text])} at {place}. Write it as 0.9*norm(-2,0.5), "
            "or a mixture as 0.5*(0.3*norm(0,1)+0.7*norm(4,1))."
        ) from None


@cache
def _parser() -> lark.Lark:
    return lark.Lark(_GRAMMAR, start="sum", parser="lalr", transformer=_Builder())


@lark.v_args(inline=True)
class _Builder(lark.Transformer[lark.Token, Any]):
    """One method for each rule of the grammar."""

    def number(self, text: str) -> float:
        sign, size = -1 if text.startswith("-") else 1, text.lstrip("+-")
        return sign * (math.inf if size == "inf" else amount(size, "A parameter"))

    def root(self, text: str) -> float:
        return math.sqrt(amount(str(text), "The number under sqrt"))

    def array(self, *values: Any) -> list[Any]:
        return list(values)

    def argument(self, name: str | None, value: Any) -> tuple[str | None, Any]:
        return name and str(name), value

    def call(self, name: str, *arguments: tuple[str | None, Any]) -> Weighted:
        known = [*_FAMILIES, "multivariate_normal"]
        name = known[find(str(name), known, "SciPy distribution")]
        family = _FAMILIES.get(name)
        names = parameter_names(family) if family else ["mean", "cov"]
        keys = [key or (names[i] if i < len(names) else "") for i, (key, _) in enumerate(arguments)]
        required = set(names) - {"loc", "scale"}
        if len(set(keys)) < len(keys) or not required <= set(keys) <= set(names):
            raise InputError(f"{name} takes the parameters ({', '.join(names)}), each once.")
        values = {key: value for key, (_, value) in zip(keys, arguments, strict=True)}
        if not family:
            return Weighted(None, _gaussian(**values))
        if any(isinstance(value, list) for value in values.values()):
            raise InputError(f"Each parameter of {name} must be one number, not a list.")
        try:
            with np.errstate(all="ignore"):
                return Weighted(None, family(**values))
        except (ArithmeticError, TypeError, ValueError) as error:
            raise InputError(f"SciPy refuses these parameters of {name}: {error}") from None

    def term(self, weight: str | None, inner: Weighted) -> Weighted:
        if weight is None:
            return inner
        share = amount(str(weight), "A prior or weight", most=1)
        return Weighted(share * (1 if inner.weight is None else inner.weight), inner.distribution)

    def sum(self, *terms: Weighted) -> Weighted:
        if len(terms) == 1:
            return terms[0]
        if any(weight is None for weight, _ in terms):
            raise InputError("Give each part of a mixture a weight, as in 0.3*norm(0,1).")
        total = math.fsum(weight for weight, _ in terms)
        return Weighted(total, [(w / total if total else 1 / len(terms), d) for w, d in terms])


def _gaussian(mean: Any, cov: Any) -> Gaussian:
    problem = InputError("A mean is a list of n numbers, and its cov is n lists of n numbers.")
    try:
        mean, cov = np.array(mean, dtype=float), np.array(cov, dtype=float)
    except ValueError:
        raise problem from None
    if mean.ndim != 1 or cov.shape != mean.shape * 2:
        raise problem
    return Gaussian.of(mean, cov)
