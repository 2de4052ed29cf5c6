"""The command, its exit codes and its page."""

import json
from pathlib import Path

import pytest

import bayesrule as br

pytestmark = pytest.mark.filterwarnings("ignore::bayesrule.BayesruleWarning")

MARKUP = "<b>[red]$x$"


@pytest.fixture(autouse=True)
def files(run, draw):
    br.fit(draw(800).rename(columns={"site": MARKUP}), model="naive").save("model.json")
    new = draw(500).rename(columns={"site": MARKUP})
    new.to_csv("same.csv", index=False)
    new.assign(**{MARKUP: "<script>", "size": new["size"] + 1}).to_csv("moved.csv", index=False)


def test_the_exit_code_tells_drift_from_errors(run):
    Path("empty.csv").write_text(Path("same.csv").read_text().splitlines()[0] + "\n")
    Path("other.csv").write_text("size,weight\n1,2\n")
    names = "same.csv", "moved.csv", "empty.csv", "other.csv"
    same, moved, empty, other = (run("monitor", "model.json", name) for name in names)
    assert (same.code, moved.code, empty.code, other.code) == (0, 3, 2, 2)
    assert same.out.startswith("No drift was found in 500 rows.")
    assert moved.out.startswith(f"Drift in 2 of 6 columns: '{MARKUP}', 'size'.")
    assert "no column 'noise'" in other.err


def test_json_is_the_librarys_dict(run):
    record = json.loads(run("monitor", "model.json", "moved.csv", "--json", "--review", 0.2).out)
    assert record == br.load("model.json").monitor("moved.csv", review=0.2).to_dict()
    assert (record["alarm"], record["drifted"]) == (True, [MARKUP, "size"])
    assert sum(own["now"] for own in record["posteriors"]["decisions"].values()) == pytest.approx(1)


@pytest.mark.parametrize(
    ("lang", "words"), [("en", "Columns that have moved"), ("zh", "发生漂移的列")]
)
def test_the_page_keeps_text_as_text(run, lang, words):
    assert run("monitor", "model.json", "moved.csv", "--report", "a.html", "--lang", lang).code == 3
    page = Path("a.html").read_text(encoding="utf-8")
    assert words in page
    assert page.count("<svg") == 3
    for text in page, br.load("model.json").monitor("moved.csv")._repr_html_():
        assert "&lt;b&gt;[red]$x$" in text
        assert MARKUP not in text
        assert "<script" not in text


def test_the_library_writes_the_page_too():
    br.report(br.load("model.json").monitor("same.csv"), "b.html", title="March")
    assert "No drift was found in 500 rows." in Path("b.html").read_text(encoding="utf-8")


def test_a_model_without_a_reference_says_to_fit_again(run):
    saved = Path(__file__).parents[1] / "persist" / "saved"
    outcome = run("monitor", saved / "1" / "naive.json", saved / "cases.csv")
    assert outcome.code == 2
    assert "Fit it again" in outcome.err
