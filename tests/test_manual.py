"""The manual's examples run, and the worked examples print what their pages show."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def squeezed(text):
    return [" ".join(line.split()) for line in text.splitlines()]


@pytest.mark.filterwarnings("ignore::bayesrule.BayesruleWarning")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page(page, run, examples, capsys):
    text, names, printed = page.read_text(encoding="utf-8"), {}, ""
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).exists()
    shutil.copytree(examples, ".", dirs_exist_ok=True)
    for language, code in BLOCK.findall(text):
        if language == "python":
            exec(code, names)
            printed = capsys.readouterr().out
        for line in code.splitlines() if language == "sh" else ():
            if line.startswith("bayesrule "):
                outcome = run(*shlex.split(line, comments=True)[1:])
                assert outcome.code == 0, outcome.err
                printed = outcome.out
        if language == "text" and page.name.startswith("worked-examples"):
            assert set(squeezed(code)) <= set(squeezed(printed))
