"""The report, and the figures of models, evaluations and explanations."""

import io
import os
import re
import shutil
import subprocess
from html import escape

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import bayesrule as br

LABELS = ["<i>x</i>", "[b]$_$", "=1+1", "恶性", *(f"class {k}" for k in range(22))]
COLUMNS = ["<script>alert(1)</script>", "细胞半径", "_remark"]
BROWSER = (
    shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
)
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
    assert text.index(f"{evaluation.error:.1%}") < text.index("naive Bayes") < text.index("<table")
    assert text.count("<svg") == 4 + len(COLUMNS)
    assert not re.search(r"<script|<i>|(src|href)=\"(?!#)|url\((?!#)|@import", text)
    assert all(escape(name) in text for name in [*evaluation.classes, *COLUMNS])


@pytest.mark.skipif(not BROWSER, reason="needs Chromium")
def test_it_fits_a_phone_and_prints(page, tmp_path):
    def browse(*arguments):
        flags = [
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--allow-file-access-from-files",
        ]
        flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
        command = [BROWSER, *flags, f"--user-data-dir={tmp_path / 'profile'}", *arguments]
        return subprocess.run(
            command, capture_output=True, text=True, timeout=120, check=True
        ).stdout

    (tmp_path / "phone.html").write_text(f"""
        <iframe src="{page.as_uri()}" width="360" height="640" onload="
          const page = this.contentDocument, figures = [...page.querySelectorAll('figure > svg')];
          const narrowest = Math.min(...figures.map(svg => svg.getBoundingClientRect().width));
          document.title = [page.documentElement.scrollWidth, narrowest, figures.length];
        "></iframe>""")
    title = re.search(
        "<title>(.*)</title>", browse("--dump-dom", (tmp_path / "phone.html").as_uri())
    )
    width, narrowest, figures = map(float, title[1].split(","))
    assert (width <= 360, narrowest > 280, figures) == (True, True, 7)
    browse(f"--print-to-pdf={tmp_path / 'report.pdf'}", page.as_uri())
    assert 2 <= len(re.findall(rb"/Type /Page\b", (tmp_path / "report.pdf").read_bytes())) <= 8


def test_the_curves_match_their_definitions():
    curves = br.evaluate(table(2), model="naive", ignore="_remark").curves
    own, chance = curves.truth == curves.focus, curves.posterior[:, curves.focus]
    _, alarms, caught, cost = curves.threshold_sweep()
    assert np.trapezoid(np.r_[0, caught], np.r_[0, alarms]) == pytest.approx(
        roc_auc_score(own, chance)
    )
    np.testing.assert_allclose(cost, 500 * (alarms + 1 - caught))
    reviewed, error = curves.review()
    assert (reviewed[-1], error[-1]) == pytest.approx((0, np.mean((chance > 0.5) != own)))


def test_figures_and_notebook_views(evaluation):
    rows = table(len(evaluation.classes))
    model = br.fit(rows, model="naive")
    explanation = model.explain(rows)
    for subject, panels in [
        ((model,), 2),
        ((model, rows), 3),
        ((evaluation,), 4),
        ((explanation,), 1),
    ]:
        figure = br.plot(*subject)
        figure.savefig(io.BytesIO(), format="svg")
        assert len(figure.axes) == panels
    for value in (model, evaluation, explanation, explanation.decisions):
        assert "<table" in value._repr_html_()
        assert "<i>" not in value._repr_html_()
