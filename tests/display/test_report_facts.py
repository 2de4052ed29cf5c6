"""What the page and the terminal say about the chosen rule, against counts made by hand."""

import html
import re

import numpy as np
import pytest
from rich.console import Console

import bayesrule as br
from bayesrule.display.evaluation_text import evaluation_text
from bayesrule.display.evaluation_words import rule_in_words

pytestmark = pytest.mark.filterwarnings("ignore::bayesrule.BayesruleWarning")
RULE = {"prior": {"ill": 0.1}, "costs": {"ill": 20}, "review": 0.3}


def results(ill, well):
    """How many of each class test high, unclear and low."""
    levels = np.repeat(["high", "unclear", "low"] * 2, [*ill, *well])
    return {"result": levels, "state": np.repeat(["ill", "well"], [sum(ill), sum(well)])}


@pytest.fixture(scope="module")
def tested():
    """At a prior of 10%, P(ill) is 90%, 10% and 0.1%: decide ill, review, and decide well."""
    model = br.fit(results((81, 18, 1), (1, 18, 81)), model="naive", m=0)
    return model.evaluate(results((154, 52, 6), (3, 40, 457)), **RULE)


def page_text(subject, path, **options):
    br.report(subject, path, **options)
    body = path.read_text(encoding="utf-8").partition("<body>")[2]
    return " ".join(html.unescape(re.sub(r"(?s)<style.*?</style>|<[^>]*>", " ", body)).split())


def terminal_text(evaluation):
    console = Console(width=300)
    with console.capture() as printed:
        for part in evaluation_text(evaluation):
            console.print(part)
    return " ".join(printed.get().replace("─", "").split())


def test_both_lead_with_the_rule_then_each_class_then_the_measures(tested, tmp_path):
    ppv = 0.1 * 154 / 212 / (0.1 * 154 / 212 + 0.9 * 3 / 500)
    cost = 100 * (20 * 6 + 0.3 * 52) / 212 + 900 * (3 + 0.3 * 40) / 500
    facts = [
        "A saved model was tested on 712 rows",
        "Prior, as stated: ill = 10.0%, well = 90.0%.",
        "Costs: missing ill costs 20; any other mistake costs 1; a review costs 0.3.",
        "Of the 212 rows that are in truth ill: 154 caught, 6 missed, 52 sent to review.",
        "ill 212 154 (72.6%) 6 (2.8%) 52 (24.5%) well 500 457 (91.4%) 3 (0.6%) 40 (8.0%)",
        "ill well review ill 154 6 52 well 3 457 40",
        f"They really cost {cost:.1f} (",
        "sensitivity specificity PPV NPV ill 72.6% (",
        f" {ppv:.1%} (",
        "Brier score",
    ]
    for text in terminal_text(tested), page_text(tested, tmp_path / "page.html"):
        places = [text.index(fact) for fact in facts]
        assert places == sorted(places)


def test_the_terminal_explains_nothing_for_a_saved_model(tested, monkeypatch):
    for costly in ("explained", "importance", "floor", "naive_error"):
        monkeypatch.setattr(br.Evaluation, costly, property(lambda _: pytest.fail("Too slow.")))
    assert "Log loss" in terminal_text(tested)


@pytest.mark.parametrize(
    ("costs", "words"),
    [
        (None, "every mistake costs 1"),
        (
            {"a": 2, "b": 0.5, "c": 1e6},
            "missing a costs 2; missing b costs 0.5; missing c costs 1,000,000",
        ),
        ({("a", "c"): 7}, "deciding c for a costs 7; any other mistake costs 1"),
        (
            {"a": 5, ("a", "c"): 9, ("b", "b"): 0.25},
            "deciding c for a costs 9; any other miss of a costs 5; deciding b for b costs 0.25; "
            "any other mistake costs 1",
        ),
    ],
)
def test_every_cost_is_stated(costs, words):
    rows = {"x": np.random.default_rng(0).normal(size=60), "y": [*"abc"] * 20}
    assert f"Costs: {words}." in rule_in_words(br.evaluate(rows, model="naive", costs=costs))


def test_a_class_that_no_tested_row_has_gets_dashes(tmp_path):
    model = br.fit(results((81, 18, 1), (1, 18, 81)), model="naive")
    evaluation = model.evaluate(results((0, 0, 0), (3, 40, 457)))
    for text in terminal_text(evaluation), page_text(evaluation, tmp_path / "page.html"):
        assert "AUC – –" in text
        assert not re.search(r"\bnan\b", text)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A file with much to note: a title, units, gaps, an id, a leak and a row with no class."""
    rng, path = np.random.default_rng(1), tmp_path_factory.mktemp("study") / "研究.csv"
    lines = ["随访记录", "编号;月份;医院;体重;指标;主诉;诊断"]
    for k in range(360):
        c = rng.integers(3)
        level = "" if k % 7 == 0 else f"{rng.normal(c):.2f}"
        said = ["头痛", "发热", "咳嗽"][(c + (k % 5 == 0)) % 3] + "很久了"[: k % 4]
        cells = (
            k + 1,
            k // 30,
            "甲乙丙丁"[rng.integers(4)],
            f"{rng.normal(60, 9):.1f} 千克",
            level,
            said,
        )
        lines.append(";".join(map(str, [*cells, ["良性", "恶性", "交界"][c] if k != 5 else ""])))
    path.write_text("\n".join(lines), encoding="utf-8")
    return path


SUBJECTS = {
    "folds": lambda path, **o: br.evaluate(path, recall={"恶性": 0.8}, review=0.4, **o),
    "time": lambda path, **o: br.evaluate(path, time="月份", minimax=True, **o),
    "groups": lambda path, **o: br.evaluate(path, group="医院", folds=4, prior={"恶性": 0.1}, **o),
    "comparison": lambda path, model, **o: br.compare(
        path, models=[model, "tan"], time="月份", costs={"恶性": 4}, **o
    ),
    "drift": lambda path, **o: br.fit(path, **o).monitor(path),
}


@pytest.mark.parametrize("subject", SUBJECTS)
def test_the_chinese_page_has_no_english(subject, study, tmp_path):
    result = SUBJECTS[subject](study, model="naive", kinds={"主诉": "text"})
    text = page_text(result, tmp_path / "page.html", lang="zh")
    names = {"AUC", "ROC", "Brier", "csv", "naive", "tan"}
    assert set(re.findall("[A-Za-z]{2,}", re.sub("`.*?`", "", text))) <= names
    assert 'lang="zh-Hans"' in (tmp_path / "page.html").read_text(encoding="utf-8")
    if subject != "drift":
        assert all(word in text for word in ("灵敏度", "特异度", "阳性预测值", "净获益", "分号"))


def test_a_label_that_is_one_of_our_words_is_not_translated(tmp_path):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=80)
    rows = {"sensitivity": rng.normal(y), "class": np.array(["review", "missing"])[y]}
    text = page_text(br.evaluate(rows, model="naive"), tmp_path / "page.html", lang="zh")
    assert all(word in text for word in ("“class”", "missing review missing", "sensitivity"))
