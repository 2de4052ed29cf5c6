"""The report in Chromium: nothing is clipped or overlaps on a phone, and it prints."""

import html
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest

import bayesrule as br

BROWSER = (
    shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
)
pytestmark = pytest.mark.skipif(not BROWSER, reason="needs Chromium")
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--allow-file-access-from-files",
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
]
MEASURE = """
function measure(page) {
  const faults = [], figures = [...page.querySelectorAll('figure > svg')];
  const shared = (a, b, from, to) => Math.min(a[to], b[to]) - Math.max(a[from], b[from]);
  for (const svg of figures) {
    const frame = svg.getBoundingClientRect(), texts = [...svg.querySelectorAll('text')];
    const boxes = texts.map(text => text.getBoundingClientRect());
    boxes.forEach((a, i) => {
      if (shared(a, frame, 'left', 'right') < a.width - 3 ||
          shared(a, frame, 'top', 'bottom') < a.height - 3) faults.push(texts[i].textContent);
      boxes.slice(0, i).forEach((b, j) => {
        if (shared(a, b, 'left', 'right') > 2 && shared(a, b, 'top', 'bottom') > 5)
          faults.push([texts[i].textContent, texts[j].textContent]);
      });
    });
  }
  for (const box of [page.documentElement, ...page.querySelectorAll('.scroll')])
    if (box.scrollWidth > box.clientWidth) faults.push(box.textContent.slice(0, 80));
  const narrowest = Math.min(...figures.map(svg => svg.getBoundingClientRect().width));
  document.title = JSON.stringify([faults, narrowest, figures.length]);
}"""
NAMES = {
    "en": "invasive carcinoma of no special type, grade {}",
    "zh": "浸润性导管癌伴微乳头状分化第{}型",
}


@pytest.fixture(scope="module", params=[(2, "en"), (2, "zh"), (10, "en"), (10, "zh")], ids=str)
def page(request, tmp_path_factory):
    classes, lang = request.param
    rng, path = np.random.default_rng(0), tmp_path_factory.mktemp("report") / "report.html"
    names = np.array([NAMES[lang].format(k) for k in range(classes)])
    y = rng.integers(classes, size=600)
    first_look = names[(y + rng.integers(3, size=len(y))) % classes]
    rows = {
        "day": np.arange(len(y)) // 10,
        "size": rng.normal(y),
        "look": first_look,
        "y": names[y],
    }
    options = {"time": "day", "costs": {names[0]: 5}, "review": 0.4}
    br.report(br.evaluate(rows, model="naive", **options), path, lang=lang)
    return path


def browse(folder, *arguments):
    command = [BROWSER, *FLAGS, f"--user-data-dir={folder / 'profile'}", *arguments]
    return subprocess.run(
        command, capture_output=True, encoding="utf-8", timeout=120, check=True
    ).stdout


def test_long_labels_fit_a_phone(page, tmp_path):
    (tmp_path / "phone.html").write_text(f"""<script>{MEASURE}</script>
        <iframe src="{page.as_uri()}" width="375" height="640"
                onload="measure(this.contentDocument)"></iframe>""")
    shown = browse(tmp_path, "--dump-dom", (tmp_path / "phone.html").as_uri())
    faults, narrowest, figures = json.loads(
        html.unescape(re.search("<title>(.*)</title>", shown)[1])
    )
    assert (faults, narrowest > 280, figures) == ([], True, 7 + 2 + 2)


def test_it_prints(page, tmp_path):
    browse(tmp_path, f"--print-to-pdf={tmp_path / 'report.pdf'}", page.as_uri())
    assert 2 <= len(re.findall(rb"/Type /Page\b", (tmp_path / "report.pdf").read_bytes())) <= 9
