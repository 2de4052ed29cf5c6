"""Marking sentences for translation.

A marked sentence is an ordinary English string that remembers its template and arguments, so a
note can be worded deep in the library and translated only when a page shows it.
"""

from collections.abc import Iterable, Mapping
from typing import Any, Self


class Message(str):
    """English text with its gettext id. String methods and f-strings return plain English."""

    template: str
    arguments: Mapping[str, Any]
    context: str | None

    def __new__(
        cls, text: str, template: str, arguments: Mapping[str, Any], context: str | None = None
    ) -> Self:
        message = super().__new__(cls, text)
        message.template, message.arguments, message.context = template, arguments, context
        return message

    def __reduce__(self) -> tuple[Any, ...]:
        return Message, (str(self), self.template, self.arguments, self.context)


def _(template: str, /, **arguments: Any) -> str:
    """Mark a literal template for `str.format`. Only arguments that are marked get translated."""
    return Message(template.format(**arguments), template, arguments)


def pgettext(context: str, template: str, /, **arguments: Any) -> str:
    """Mark a template whose translation depends on where it stands."""
    return Message(template.format(**arguments), template, arguments, context)


def phrases(parts: Iterable[str]) -> str:
    """'a, b, c', with the comma of the reader's language."""
    return _join(parts, _(", "))


def clauses(parts: Iterable[str]) -> str:
    """'a; b; c'."""
    return _join(parts, _("; "))


def sentences(parts: Iterable[str]) -> str:
    """Sentences in a row. Empty ones are left out."""
    return _join(filter(None, parts), _("{first} {second}", first="", second=""))


def _join(parts: Iterable[str], separator: str) -> Message:
    named = {f"p{position}": part for position, part in enumerate(parts)}
    template = "{separator}".join(f"{{{name}}}" for name in named)
    return Message(separator.join(named.values()), template, named | {"separator": separator})
