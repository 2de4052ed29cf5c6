"""The page in Chromium. With BAYESRULE_SHOTS set to a folder, screenshots are left there."""

import os
import re
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect, sync_playwright

import bayesrule as br
from bayesrule.server.guards import Access

BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
PHONE, DESK = {"width": 360, "height": 740}, {"width": 1280, "height": 900}
MARKUP = "<img src=x onerror=alert(1)>\"'"

pytestmark = [
    pytest.mark.skipif(not BROWSER, reason="needs Chromium"),
    pytest.mark.filterwarnings("ignore::bayesrule.BayesruleWarning"),
]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER, args=FLAGS)


@pytest.fixture
def page(served, browser):
    """No script may fail, break the security policy or ask another host for anything."""
    page, faults = browser.new_page(viewport=DESK, locale="en-US"), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog))
    page.on("console", lambda said: "Security" in said.text and faults.append(said.text))
    page.on("request", lambda own: "//127.0.0.1:" in own.url or faults.append(own.url))
    yield page
    page.close()
    assert not faults


def settled(page, shot=None):
    expect(page.locator("#answer")).to_have_attribute("aria-busy", "false")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    if shot and (folder := os.environ.get("BAYESRULE_SHOTS")):
        page.screenshot(path=Path(folder, f"{shot}.png"), full_page=True, animations="disabled")
    return page


def chance(page, label):
    return settled(page).locator("#chances li", has_text=label).locator(".figure").inner_text()


def test_a_case_by_keyboard_alone(clinic, served, page):
    page.goto(served(clinic))
    expect(settled(page, "blank").locator("#blank")).to_be_visible()
    page.keyboard.press("Tab")
    for keys in "６１", "80.5", "94.5%", "F", "e", "07012024":
        page.keyboard.press("Tab")
        page.keyboard.type(keys)
    while page.evaluate("document.activeElement.tagName") != "TEXTAREA":
        page.keyboard.press("Tab")
    page.keyboard.type("cough fever")
    case = {"age": 61, "weight": 80.5, "oxygen": 0.945, "smoker": False, "ward": "east"}
    case |= {"seen": "2024-07-01", "remarks": "cough fever"}
    ill = br.load(clinic).decide(case).posterior[0, 0]
    assert chance(page, "ill") == f"{ill:.1%}"
    expect(settled(page, "case").locator("#steps")).to_contain_text("80.5 kg")

    while page.evaluate("document.activeElement.type") != "range":
        page.keyboard.press("Tab")
    for key in "Home", "ArrowRight", "ArrowRight":
        page.keyboard.press(key)
    ill = br.load(clinic).decide(case, prior={"ill": 0.02}).posterior[0, 0]
    assert chance(page, "ill") == f"{ill:.1%}"
    expect(page.locator("#p2")).to_have_value("98")
    expect(page.locator("#decision")).to_have_text("well")
    page.fill("#c1", "500")
    expect(settled(page, "costs").locator("#decision")).to_have_text("ill")
    expect(page.locator("#risk")).to_have_text(f"Expected cost: {1 - ill:.4g}")
    page.fill("#review", "0.01")
    expect(page.locator("#decision")).to_have_text("review")
    page.get_by_text("Restore the defaults").press("Enter")
    expect(page.locator("#decision")).not_to_have_text("review")
    assert chance(page, "ill") == f"{br.load(clinic).decide(case).posterior[0, 0]:.1%}"


def test_a_value_that_cannot_be_read_hides_the_result(clinic, served, page):
    page.goto(served(clinic))
    page.get_by_label("age").fill("6l.5.x")
    expect(settled(page, "unreadable").locator("#error")).to_contain_text("is not a number")
    expect(page.get_by_label("age")).to_have_attribute("aria-invalid", "true")
    expect(page.locator("#result")).to_be_hidden()
    page.get_by_text("Clear the case").click()
    expect(page.locator("#result")).to_be_visible()
    page.get_by_label("seen").press_sequentially("07")
    expect(page.locator("#error")).to_contain_text("Finish the date")


def test_a_late_answer_is_not_shown(pump, served, page):
    page.goto(served(pump, variable="Bearing"))
    held = []
    settled(page).route("**/decide", lambda route: held.append((route, route.fetch())), times=1)
    page.get_by_label("Heat").select_option("normal")
    while not held:
        page.wait_for_timeout(20)
    expect(page.locator("#answer")).to_have_attribute("aria-busy", "true")
    page.get_by_label("Heat").select_option("high")
    assert chance(page, "worn") in ("43.7%", "43.8%")
    held[0][0].fulfill(response=held[0][1])
    page.wait_for_timeout(300)
    assert chance(page, "worn") in ("43.7%", "43.8%")


def test_a_network_behind_a_token(pump, served, page):
    page.goto(served(pump, variable="Bearing", access=Access(token="open-sesame")))
    for token in "错", "open-sesame":
        page.fill("#token", token)
        page.keyboard.press("Enter")
        expect(page.locator("#error")).to_have_text("That is not the token." * (token == "错"))
    seen = {"Heat": "high", "Noise": "rattle"}
    for name, state in seen.items():
        page.get_by_label(name).select_option(state)
    settled(page, "network").get_by_label("What to decide").select_option("Age")
    expect(page.locator("h1")).to_have_text("Age")
    assert chance(page, "old") == f"{br.Network.read(pump).query('Age', seen)[1]:.1%}"
    expect(page.locator("#steps")).to_contain_text("rattle")
    assert "sesame" not in page.url


def test_a_dropped_file_comes_back_decided(clinic, served, page):
    page.goto(served(clinic, costs={"ILL": 3}))
    expect(settled(page).locator("#c1")).to_have_value("3")
    text = clinic.with_suffix(".csv").read_text().replace("east", "north", 1)
    carrying = """text => {
        const carried = new DataTransfer();
        carried.items.add(new File([text], "ward.csv"));
        return carried;
    }"""
    with page.expect_download() as download:
        page.dispatch_event(".drop", "drop", {"dataTransfer": page.evaluate_handle(carrying, text)})
    assert download.value.suggested_filename == "ward-decisions.csv"
    result = pl.read_csv(download.value.path())
    assert len(result) == 400
    assert ((result["decision"] == "ill") == (result["p_ill"] > 1 / 4)).all()
    expect(settled(page, "file").locator("#file-warnings")).to_contain_text("unseen levels")
    page.set_input_files("#file", {"name": "a.pdf", "mimeType": "text/csv", "buffer": b"%PDF-1"})
    expect(page.locator("#file-error")).to_contain_text("a.pdf")
    expect(page.locator("#file-status")).to_be_hidden()


def test_chinese_on_a_phone(examples, fit_file, served, page):
    names = {"radius": "半径", "area": "面积", "texture": "纹理", "concavity": "凹度"}
    words = {"smooth": "光滑", "uneven": "不规则", "spiky": "毛刺", "benign": "良性"}
    study = pl.read_csv(examples / "study.csv").drop("cell_id")
    study = study.rename(names | {"border": "边缘", "diagnosis": "诊断"})
    study = study.with_columns(pl.col(pl.String).replace(words | {"malignant": "恶性"}))
    page.set_viewport_size(PHONE)
    page.goto(served(fit_file("细胞", study), lang="zh"))
    page.get_by_label("半径").fill("十五")
    expect(page.locator("#glance")).to_contain_text("请更正或留空")
    for name, value in ("半径", "１５.５"), ("面积", "700"), ("纹理", "21"):
        page.get_by_label(name).fill(value)
    page.get_by_label("边缘").select_option("毛刺")
    shown = settled(page, "phone-zh").locator("body").inner_text()
    formats = {"json", "CSV", "Excel", "Parquet", "csv", "xlsx", "tsv", "parquet"}
    assert set(re.findall("[A-Za-z]+", shown)) <= formats
    expect(page.locator("#glance")).to_be_in_viewport()
    page.set_viewport_size(DESK)
    settled(page, "desk-zh")


def test_a_hundred_columns_and_thousands_of_levels_that_look_like_markup(fit_file, served, page):
    rng, rows = np.random.default_rng(0), 6000
    columns = {f"assay_{j}": rng.normal(size=rows).round(2) for j in range(100)}
    columns = {MARKUP: [f"{MARKUP} town {k % 3000}" for k in range(rows)], **columns}
    columns["<b>y</b>"] = rng.choice([MARKUP, "__proto__", "3"], rows)
    model = fit_file("wide", columns, model="naive", kinds={MARKUP: "categorical"}, group=False)
    page.goto(served(model))
    page.fill("#f1", "town 299")
    expect(page.locator("#f1-levels option")).to_have_count(11)
    page.fill("#f1", f"{MARKUP} town 2999")
    page.fill("#p3", "90")
    page.fill("#find", "assay_7")
    expect(page.locator("[data-column]:visible")).to_have_count(11)
    expect(settled(page).locator("#decision")).to_have_text("__proto__")
    expect(page.locator("#steps")).to_contain_text(f"{MARKUP} town 2999")
    expect(page.locator("h1")).to_have_text("<b>y</b>")
    assert page.locator("img, h1 b").count() == 0
    page.fill("#find", "")
    settled(page, "wide").set_viewport_size(PHONE)
    settled(page)
