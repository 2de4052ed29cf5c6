"""Every marked sentence has a translation that fits it, and no translation is left over."""

import ast
from collections import defaultdict
from string import Formatter

import pytest
from babel.messages.pofile import read_po
from jinja2 import Environment
from jinja2.ext import extract_from_ast

from bayesrule.base.translation import LANGUAGES, LOCALE

pytestmark = pytest.mark.parametrize("lang", [lang for lang in LANGUAGES if lang != "en"])


def in_python(path):
    """Read from the syntax tree, which unlike the tokens is the same in every Python."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        match node:
            case ast.Call(ast.Name("_"), [template]):
                yield None, ast.literal_eval(template)
            case ast.Call(ast.Name("pgettext"), [context, template]):
                yield ast.literal_eval(context), ast.literal_eval(template)
            case ast.Call(ast.Name("plural"), [_, ast.Constant(noun)]):
                yield "counted", noun


def in_template(path):
    tree = Environment().parse(path.read_text(encoding="utf-8"))
    for _, function, texts in extract_from_ast(tree, ("_", "pgettext", "plural")):
        first, second, *_ = (texts, None) if isinstance(texts, str) else texts
        yield {"_": (None, first), "plural": ("counted", second)}.get(function, (first, second))


@pytest.fixture(scope="module")
def marked():
    readers = {"*.py": in_python, "*.html": in_template}
    return {
        key: path.name
        for pattern, read in readers.items()
        for path in LOCALE.parent.rglob(pattern)
        for key in read(path)
    }


def translations(lang):
    found = defaultdict(set)
    for path in (LOCALE / lang / "LC_MESSAGES").glob("*.po"):
        with path.open("rb") as file:
            for entry in read_po(file, abort_invalid=True):
                if entry.id and entry.string and not entry.fuzzy:
                    found[entry.context, entry.id].add(entry.string)
    return found


def placeholders(template):
    return {tuple(field) for _, *field in Formatter().parse(template) if field[0] is not None}


def test_every_marked_sentence_is_translated(lang, marked):
    known = translations(lang)
    assert len(marked) > 100
    assert [(at, key) for key, at in marked.items() if key not in known] == []


def test_no_translation_is_stale(lang, marked):
    assert [key for key in translations(lang) if key not in marked] == []


def test_translations_keep_their_placeholders_and_the_domains_agree(lang):
    for (_, template), (text, *others) in translations(lang).items():
        assert placeholders(text) == placeholders(template), template
        assert not others, template
