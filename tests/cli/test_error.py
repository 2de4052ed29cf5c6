import json

import pytest
from pytest import approx
from scipy.stats import norm

APART = "正常=0.5*norm(0,1)", "[b]<=1=0.5*norm(2,1)"


def test_text(run):
    outcome = run("error", *APART, "--threshold", "-0.5")
    assert outcome.code == 0
    for number in norm.sf(1), norm.cdf(1), (norm.sf(-0.5) + norm.cdf(-2.5)) / 2:
        assert f"{number:.6g}" in outcome.out
    assert "decided [b]<=1" in outcome.out and "Chernoff" in outcome.out


def test_json(run):
    flags = "--threshold", "0,1", "--regions", "正常,review,[b]<=1", "--review", "0.2", "--json"
    record = json.loads(run("error", *APART, *flags).out)
    assert [region["decision"] for region in record["regions"]] == ["正常", "review", "[b]<=1"]
    assert record["regions"][0]["low"] is None
    assert record["threshold"]["confusion"]["正常"]["review"] == approx(norm.cdf(1) - 0.5)


def test_close_boundaries_are_told_apart(run):
    out = run("error", "a=norm(0,100)", "b=norm(37.3,1e-6)").out
    assert "37.29999392" in out and "37.30000608" in out


def test_a_file(run, examples):
    record = json.loads(run("error", examples / "two-gaussians.toml", "--json").out)
    assert record["error"] == approx(0.002073162281186309)  # By mpmath.
    assert record["bounds"]["bhattacharyya"] == approx(0.008191, rel=1e-4)


@pytest.mark.parametrize(
    ("name", "start"), [("a.svg", b"<?xml"), ("a.png", b"\x89PNG"), ("a.pdf", b"%PDF")]
)
def test_plot(run, tmp_path, name, start):
    assert run("error", "a=norm()", "b=norm(2)", "--plot", name).code == 0
    assert (tmp_path / name).read_bytes().startswith(start)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a=norm()"], "two classes"),
        (["absent.toml"], "absent.toml"),
        ([*APART, "--threshold", "high"], "numbers"),
        ([*APART, "--regions", "a,b"], "Add --threshold"),
        ([*APART, "--plot", "a.txt"], ".svg, .png or .pdf"),
        ([*APART, "--prior", "estimate"], "State it"),
    ],
)
def test_bad_input(run, arguments, message):
    outcome = run("error", *arguments)
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err
