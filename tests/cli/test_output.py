"""Output loses nothing, has the format that its name promises, and suits any encoding."""

import json
import os
import subprocess
import sys

import pytest

import bayesrule as br

posix = pytest.mark.skipif(os.name != "posix", reason="needs /dev/stdout")


def process(*arguments, encoding="utf-8", **options):
    return subprocess.run(
        [sys.executable, "-m", "bayesrule", *map(str, arguments)],
        env=os.environ | {"PYTHONIOENCODING": encoding},
        timeout=300,
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options,
    )


@pytest.fixture
def model(examples, tmp_path):
    br.fit(examples / "cars.csv", model="naive").save(tmp_path / "cars.json")
    return tmp_path / "cars.json"


def test_what_an_encoding_lacks_is_written_in_ascii(tmp_path):
    table, model = tmp_path / "t.csv", tmp_path / "m.json"
    table.write_text("café,y\n" + "a,正\nb,异\n" * 9, "utf-8")
    fit = process(
        "fit", table, "--encoding", "utf-8", "--model", "naive", "-o", model, encoding="cp1252"
    )
    assert rb"\u6b63 (9)" in fit.stdout and "café".encode("cp1252") in fit.stdout
    explain = process("explain", model, table, "--encoding", "utf-8", encoding="cp1252")
    assert b"#" * 20 in explain.stdout
    refusal = process("explain", model, "café=a", "--cost", "常=2", encoding="cp1252")
    assert (refusal.returncode, rb"\u5e38" in refusal.stderr) == (2, True)


@posix
@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1", "log.json"])
def test_a_model_is_appended_to_a_log(name, examples, tmp_path):
    log = tmp_path / "log.json"
    log.write_text("earlier\n")
    with log.open("ab") as stream:
        arguments = "fit", examples / "cars.csv", "--model", "naive", "-o", name
        assert b"learned Stolen" in process(*arguments, stdout=stream, cwd=tmp_path).stderr
    earlier, saved = log.read_text().splitlines()
    assert (earlier, json.loads(saved)["format"]) == ("earlier", "bayesrule model")


@posix
def test_rows_are_appended_through_any_descriptor(run, model, examples, tmp_path):
    log = tmp_path / "log"
    log.write_text("earlier\n")
    with log.open("ab") as stream:
        run("predict", model, examples / "cars.csv", "-o", f"/dev/fd/{stream.fileno()}")
    lines = log.read_text().splitlines()
    assert (lines[:2], len(lines)) == (["earlier", "p_No,p_Yes,decision"], 12)


def test_the_file_behind_standard_input_is_not_replaced(model, examples, tmp_path):
    table, content = tmp_path / "t.csv", (examples / "cars.csv").read_bytes()
    table.write_bytes(content)
    with table.open("rb") as stream:
        assert b"also an input" in process("predict", model, "-", "-o", table, stdin=stream).stderr
    assert table.read_bytes() == content


@pytest.mark.parametrize(
    "command",
    [
        "fit absent.csv -o m.onnx",
        "fit absent.csv -o m.json.gz",
        "update absent.json absent.csv -o m.SQL",
        "merge absent.json absent.json -o m.whatever",
        "predict absent.json absent.csv -o p.json",
        "query absent.bif A -o p.xls",
        "evaluate absent.csv --report r.pdf",
        "demo --report r.docx",
        "error absent.toml --plot p.gif",
    ],
)
def test_another_format_is_refused_before_any_input_is_opened(run, command):
    outcome = run(*command.split())
    assert (outcome.code, "End the name in" in outcome.err) == (2, True)


def test_python_refuses_only_the_names_of_known_formats(model, tmp_path):
    fitted = br.load(model)
    for name in "m.onnx", "m.PKL", "m.sql", "m.bif":
        with pytest.raises(br.InputError, match=r"End the name in \.json"):
            fitted.save(tmp_path / name)
    with pytest.raises(br.InputError, match=r"End the name in \.bif"):
        fitted.to_network().write(tmp_path / "m.xdsl")
    assert list(tmp_path.iterdir()) == [model]
    for name in "m", "m.v2", "m.JSON":
        fitted.save(tmp_path / name)


@pytest.mark.parametrize("kind", ["kernel", "gaussian", "poisson", "binary"])
def test_the_default_model_says_that_it_bins(run, examples, kind):
    arguments = examples / "study.csv", "--target", "diagnosis", "--kind", f"radius={kind}"
    for command in "fit", "evaluate":
        outcome = run(command, *arguments, "--json")
        assert json.loads(outcome.out)["columns"]["radius"] == "binned"
        assert f"kind {kind} as binned: 'radius'. To keep that kind, use --model" in outcome.err
    assert kind not in run("fit", *arguments).out
    assert kind in run("fit", *arguments, "--model", "naive").out


def test_a_misspelt_option_of_a_prediction_gets_the_nearest_name(model, examples):
    with pytest.raises(br.InputError, match=r"Model\.predict has no option 'cost'.* 'costs'"):
        br.load(model).predict(examples / "cars.csv", cost={"Yes": 2})
