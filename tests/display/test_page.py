"""The report, and the figures of models, evaluations and explanations."""

import io
import re
from html import escape

import numpy as np
import pytest

import bayesrule as br

LABELS = ["<i>x</i>", "[b]$_$", "=1+1", "恶性", *(f"class {k}" for k in range(22))]
COLUMNS = ["<script>alert(1)</script>", "细胞半径", "_remark"]
CURVES = 7
pytestmark = pytest.mark.filterwarnings("ignore:No font")


def table(classes):
    rng = np.random.default_rng(0)
    y = np.arange(40 * classes) % classes
    remarks = [
        f"{'很好很差一般'[k % 3 * 2 :][:2]}，{'今天到了'[: rng.integers(5)]} <b>{rng.integers(99)}"
        for k in y + rng.integers(2, size=len(y))
    ]
    cells = rng.choice(["<b>", "$x$", ""], len(y)), rng.normal(y), remarks
    return dict(zip(COLUMNS, cells, strict=True)) | {"诊断": np.array(LABELS)[y]}


@pytest.fixture(scope="module", params=[2, 26])
def evaluation(request):
    return br.evaluate(
        table(request.param), kinds={"_remark": "text"}, costs={"<i>x</i>": 5}, review=0.4
    )


@pytest.fixture(scope="module")
def page(evaluation, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    br.report(evaluation, path)
    return path


def test_the_page_is_small_offline_and_escaped(evaluation, page):
    text = page.read_text(encoding="utf-8")
    assert page.stat().st_size < 2e6
    assert text.count("<svg") == CURVES + len(COLUMNS)
    assert not re.search(r"<script|<i>x|(src|href)=\"(?!#)|url\((?!#)|@import|\bnats?\b", text)
    assert all(escape(name) in text for name in [*evaluation.classes, *COLUMNS])


def test_figures_and_notebook_views(evaluation):
    rows = table(len(evaluation.classes))
    model = br.fit(rows, model="naive")
    explanation = model.explain(rows)
    for subject, panels in [
        ((model,), 2),
        ((model, rows), 3),
        ((evaluation,), CURVES),
        ((explanation,), 1),
    ]:
        figure = br.plot(*subject)
        figure.savefig(io.BytesIO(), format="svg")
        assert len(figure.axes) == panels
    for value in (model, evaluation, explanation, explanation.decisions):
        assert "<table" in value._repr_html_()
        assert "<i>" not in value._repr_html_()


def test_each_dot_is_a_point_of_its_curve_and_inside_its_axes(evaluation):
    for axes in br.plot(evaluation).axes[1:]:
        curve, dot = axes.lines[-2:]
        ((x, y),) = dot.get_xydata()
        assert [x, y] in curve.get_xydata().tolist()
        assert axes.viewLim.contains(x, y)


def test_evidence_is_drawn_at_its_odds():
    """A level that 30 of 40 ill and 10 of 80 well rows have is 6 to 1 for ill."""
    rows = {
        "test": np.repeat(["high", "low"] * 2, [30, 10, 10, 70]),
        "y": ["ill"] * 40 + ["well"] * 80,
    }
    (axes,) = br.plot(br.fit(rows, model="naive", m=0), rows, regions=False).axes
    names = [label.get_text() for label in axes.get_yticklabels()]
    drawn = dict(zip(names, np.exp(axes.lines[0].get_xdata()), strict=True))
    assert drawn == pytest.approx({"high": 6, "low": 2 / 7})
    assert (axes.get_xlabel(), axes.get_legend()) == ("odds of “ill” to “well”", None)
    for tick in axes.get_xticklabels():
        above, below = map(float, tick.get_text().split(":"))
        assert np.exp(tick.get_position()[0]) == pytest.approx(above / below)


def test_text_is_shown_by_its_words():
    texts = ["win cash!!! £100 :)", "see you at home, it's late...", "很好吃！！", "太难吃了。"]
    rows = {"text": texts * 20, "y": ["a", "b"] * 40}
    model = br.fit(rows, kinds="text")
    (axes,) = br.plot(model, rows).axes
    drawn = [label.get_text() for label in axes.get_yticklabels()]
    quoted = re.findall("“(.*?)”", model.explain(rows).story(0).reasons[1].value)
    assert drawn and quoted
    assert all(word.replace(" ", "").isalpha() for word in drawn + quoted)
    assert "s" not in drawn


def test_chinese_characters_that_straddle_two_words_are_not_drawn():
    rows = {"text": ["非常好", "非常快", "难吃", "难吃"] * 10, "y": [1, 1, 0, 0] * 10}
    (axes,) = br.plot(br.fit(rows, model="naive", kinds="text"), rows).axes
    assert {label.get_text() for label in axes.get_yticklabels()} == {"非常", "好", "快", "难吃"}


def test_a_bad_request_leaves_no_file(evaluation, tmp_path):
    with pytest.raises(br.InputError, match="no language 'fr'"):
        br.report(evaluation, tmp_path / "page.html", lang="fr")
    with pytest.raises(br.InputError, match="shows an evaluation"):
        br.report("study.csv", tmp_path / "page.html")
    assert not list(tmp_path.iterdir())
