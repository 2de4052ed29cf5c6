"""The one error and the one warning that bayesrule raises about its input."""

import warnings

from bayesrule.base.language import Message, _


class InputError(ValueError):
    """Input that cannot be used. The message names the place, the cause and the remedy."""


class BayesruleWarning(UserWarning):
    """A result that stands, but that its reader should know more about."""


def warn(message: str) -> None:
    warnings.warn(message, BayesruleWarning, stacklevel=3)


def plural(count: float, noun: str) -> str:
    """'1 row', '2 rows', '3 classes'."""
    ending = "" if count == 1 else "es" if noun.endswith("s") else "s"
    counted = Message(noun + ending, noun, {}, context="counted")
    return _("{count:,.0f} {noun}", count=count, noun=counted)
