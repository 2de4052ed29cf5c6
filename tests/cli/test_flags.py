"""A message names the keyword in Python, and the flag on the command line."""

from pathlib import Path

import pytest

import bayesrule as br
import bayesrule.cli.app
from bayesrule.base.errors import warn
from bayesrule.cli.flags import with_flags


@pytest.mark.parametrize(
    ("keyword", "flag"),
    [
        ("`target=`", "--target"),
        ("`costs=` or `kinds=`", "--cost or --kind"),
        ("`exact_labels=True`", "--exact-labels"),
        ('`decimal=","`', "--decimal ,"),
        ('`dates="day-first"`', "--dates day-first"),
        ("`has_header=True`, `has_header=False`", "--has-header, --no-header"),
        ("`prior={'a': 0.9, 'b': '10%'}`", "--prior a=0.9,b=10%"),
        ("`ignore=['a', 'b']`", "--ignore a,b"),
        ("`skip=N`", "--skip N"),
        ("`no_such_flag=` and target=", "`no_such_flag=` and target="),
    ],
)
def test_a_keyword_becomes_its_flag(keyword, flag):
    assert with_flags(f"Set {keyword}.") == f"Set {flag}."


def test_one_error_in_both_places(run):
    with pytest.raises(br.InputError, match="`prior="):
        br.decide([[0.2, 0.4]])
    assert "--prior normal=0.9,abnormal=0.1" in run("decide", "--likelihood", "0.2,0.4").err


def test_warnings_and_the_notes_of_a_report_name_flags(run, examples, monkeypatch):
    evaluate = br.evaluate

    def noted(source, **options):
        warn("Try `exact_labels=True`.")
        source.notes = ["Try `sheet=`."]
        return evaluate(source, **options)

    monkeypatch.setattr(br, "evaluate", noted)
    outcome = run("evaluate", examples / "cars.csv", "--model", "naive", "--report", "cars.html")
    assert "Warning: Try --exact-labels." in outcome.err
    assert "Try --sheet." in Path("cars.html").read_text(encoding="utf-8")
