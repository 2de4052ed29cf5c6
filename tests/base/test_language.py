"""Marked sentences: English everywhere, and translated on request."""

import ast
import copy
import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from bayesrule.base.errors import InputError, plural
from bayesrule.base.language import _, phrases, sentences
from bayesrule.base.names import listing
from bayesrule.base.translation import LOCALE, language_code, translate, translating


def test_a_marked_sentence_is_its_english_text():
    note = _("Left out {rows}: {starts}.", rows=plural(2, "title row"), starts=listing("abc", 2))
    assert note == "Left out 2 title rows: 'a', 'b' and 1 more."
    assert json.loads(json.dumps(note)) == translate(note) == note
    assert sentences(["One.", "", "Two."]) == "One. Two."


@pytest.mark.parametrize("carry", [copy.deepcopy, lambda text: pickle.loads(pickle.dumps(text))])
def test_it_is_translated_after_a_journey_but_a_users_words_are_not(carry):
    marked = carry(phrases([plural(1200, "row"), _("Calibration"), "Calibration", "{0} %s"]))
    with translating("zh"):
        assert translate(marked) == "1,200 行、校准曲线、Calibration、{0} %s"
        with ThreadPoolExecutor(1) as other:
            assert other.submit(translate, marked).result() == marked
    assert translate(marked) == "1,200 rows, Calibration, Calibration, {0} %s"


def test_language_codes():
    assert [*map(language_code, ["zh-CN", "zh_CN.UTF-8", "EN"])] == ["zh", "zh", "en"]
    with pytest.raises(InputError, match=r"no language 'fr'.*'en', 'zh'"):
        language_code("fr")


def test_english_reads_no_catalogue():
    program = (
        "import sys; from bayesrule.base.errors import plural;"
        "from bayesrule.base.translation import translate;"
        "print(translate(plural(2, 'row')), 'babel' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program]).strip() == b"2 rows False"


def test_no_function_that_marks_text_also_throws_a_value_away_as_underscore():
    def uses(node):
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.Name) and child.id == "_":
                yield type(child.ctx)
            elif not isinstance(child, ast.comprehension):
                yield from uses(child)

    clashes = [
        f"{path.name}: {node.name}"
        for path in LOCALE.parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.FunctionDef) and {ast.Load, ast.Store} <= set(uses(node))
    ]
    assert clashes == []
