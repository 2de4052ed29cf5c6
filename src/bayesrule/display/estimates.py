"""Measured values and their intervals as text. What could not be measured is a dash."""

from collections.abc import Callable, Sequence
from math import isnan
from typing import NamedTuple

from bayesrule.base.language import Message, _
from bayesrule.base.numerals import percent
from bayesrule.evaluation.intervals import Estimate

_UNKNOWN = "–"


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


def share_text(share: float) -> str:
    return _UNKNOWN if isnan(share) else percent(share)


def amount_text(amount: float) -> str:
    """A cost or a count per 1,000 rows, with three significant digits at least."""
    if isnan(amount):
        return _UNKNOWN
    return f"{amount:.3g}" if 0 < abs(amount) < 10 else f"{amount:,.1f}"


def score_text(score: float) -> str:
    return _UNKNOWN if isnan(score) else f"{score:z.3f}"


def interval_text(estimate: Estimate, write: Callable[[float], str]) -> str:
    if isnan(estimate.low) or isnan(estimate.high):
        return _UNKNOWN
    return _("{low} to {high}", low=write(estimate.low), high=write(estimate.high))


def estimate_text(estimate: Estimate, write: Callable[[float], str]) -> str:
    """'0.912 (0.880 to 0.940)'."""
    value, interval = write(estimate.value), interval_text(estimate, write)
    if interval == _UNKNOWN:
        return value
    return bracketed(value, interval)


def bracketed(value: str, aside: str) -> str:
    return _("{value} ({aside})", value=value, aside=aside)


def unbracketed(text: str) -> tuple[str, str]:
    """The two parts of what `bracketed` joined, so that a page can set them differently."""
    parts = text.arguments if isinstance(text, Message) else {}
    return (parts["value"], parts["aside"]) if "aside" in parts else (text, "")
