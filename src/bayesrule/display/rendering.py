"""Filling an HTML template, for the reports and the served page. It needs no matplotlib."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from bayesrule.base.errors import plural
from bayesrule.base.language import _, pgettext
from bayesrule.base.translation import current_language, translate

_HTML_LANGUAGE = {"zh": "zh-Hans"}


def templates(package: str, folder: str) -> Environment:
    """Marked text is translated, and then escaped."""
    environment = Environment(
        loader=PackageLoader(package, folder),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=translate,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(_=_, pgettext=pgettext, plural=plural)
    return environment


def render(environment: Environment, template: str, **values: Any) -> str:
    lang = _HTML_LANGUAGE.get(current_language(), current_language())
    return environment.get_template(template).render(lang=lang, **values)
