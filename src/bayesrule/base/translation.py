"""Translating marked sentences with the gettext catalogues in `locale/`.

The .po files are read as they are, so a checkout needs no build step. English reads none.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

from bayesrule.base.errors import InputError
from bayesrule.base.language import Message
from bayesrule.base.names import listing

LANGUAGES = ("en", "zh")
LOCALE = Path(__file__).parents[1] / "locale"

_current = ContextVar("language", default="en")


def language_code(lang: object) -> str:
    """'zh' for 'zh', 'zh-CN' or 'zh_CN.UTF-8', or an error that lists the languages."""
    code = re.split("[-_.]", str(lang).lower())[0]
    if code not in LANGUAGES:
        raise InputError(
            f"There is no language {lang!r}. Choose `lang=` from {listing(LANGUAGES)}."
        )
    return code


@contextmanager
def translating(lang: str) -> Iterator[None]:
    """Inside this block, `translate` gives that language. Other threads are not affected."""
    token = _current.set(language_code(lang))
    try:
        yield
    finally:
        _current.reset(token)


def current_language() -> str:
    return _current.get()


def translate(text: Any) -> Any:
    """A marked sentence in the current language. Anything else is returned as it is."""
    if not isinstance(text, Message) or (lang := _current.get()) == "en":
        return text
    template = _catalogue(lang).get((text.context, text.template), text.template)
    return template.format(**{name: translate(value) for name, value in text.arguments.items()})


@cache
def _catalogue(lang: str) -> dict[tuple[str | None, str], str]:
    """Every domain of a language, by context and template."""
    from babel.messages.pofile import read_po

    entries: dict[tuple[str | None, str], str] = {}
    for path in sorted((LOCALE / lang / "LC_MESSAGES").glob("*.po")):
        with path.open("rb") as file:
            entries |= {(m.context, str(m.id)): str(m.string) for m in read_po(file) if m.id}
    return entries
