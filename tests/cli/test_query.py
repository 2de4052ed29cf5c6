import io
import math
import subprocess
import sys

import polars as pl
import pytest

from bayesrule import Network


@pytest.fixture
def ask(run, examples):
    return lambda *more, **keywords: run(
        "query", examples / "pump.bif", "Bearing", *more, **keywords
    )


def rows(outcome):
    assert outcome.code == 0, outcome.err
    return pl.read_csv(io.StringIO(outcome.out)).to_dicts()


def test_one_case_with_details(ask):
    (row,) = rows(ask("--given", "Heat=high", "--details"))
    assert list(row) == [
        "p_sound",
        "p_worn",
        "decision",
        "risk",
        "note",
        "evidence",
        "log_evidence",
    ]
    expected = [9 / 16, 7 / 16, "sound", 7 / 16, None, 0.16, math.log(0.16)]
    assert list(row.values()) == pytest.approx(expected)


def test_a_table_with_kept_columns_and_costs(ask):
    cases = b"id,Heat\n007,high\n008,\n009,normal\n"
    outcome = ask("--evidence", "-", "--keep", "id", "--cost", "worn=2", stdin=cases)
    assert outcome.out.splitlines()[1].startswith("007,")
    assert [row["p_worn"] for row in rows(outcome)] == pytest.approx([7 / 16, 0.1, 3 / 84])
    assert [row["decision"] for row in rows(outcome)] == ["worn", "sound", "sound"]


def test_a_case_with_nothing_observed_keeps_its_row(ask):
    outcome = ask("--evidence", "-", stdin=b"Heat,Flow\n,\nhigh,\n,\n")
    assert [row["p_worn"] for row in rows(outcome)] == pytest.approx([0.1, 7 / 16, 0.1])
    assert "Nothing is observed in 2 rows" in outcome.err


def test_a_column_of_truth_can_be_kept_and_ignored(ask):
    cases = b"Bearing,Heat\nsound,high\n"
    settled = ask("--evidence", "-", stdin=cases)
    assert rows(settled)[0]["p_worn"] == 0
    assert "--ignore" in settled.err
    (row,) = rows(ask("--evidence", "-", "--keep", "Bearing", "--ignore", "Bearing", stdin=cases))
    assert (row["Bearing"], row["p_worn"]) == ("sound", pytest.approx(7 / 16))


def test_an_estimated_prior(ask):
    cases = b"Heat\n" + b"high\n" * 4000 + b"normal\n" * 6000
    outcome = ask("--evidence", "-", "--prior", "estimate", stdin=cases)
    assert rows(outcome)[0]["p_worn"] == pytest.approx(7 / 8, abs=1e-3)
    assert "worn=0.5" in outcome.err


def test_the_next_test(ask):
    (row,) = rows(ask("--next-test"))
    assert (row["next_test"], row["saving"]) == ("Oil", pytest.approx(0.062))
    assert rows(ask("--among", "Heat,Flow"))[0]["next_test"] is None


def test_impossible_evidence_is_marked(ask):
    outcome = ask("--given", "Bearing=sound,Inlet=clear", "--given", "Noise=rattle", "--details")
    (row,) = rows(outcome)
    assert (row["decision"], row["note"], row["evidence"]) == (None, "impossible", 0)
    assert "impossible" in outcome.err


@pytest.mark.parametrize("given", ["a=b=>=7.5", "a=b=(0, 5]", "c=x,a=b=>=7.5"])
def test_names_that_hold_equals_signs_and_commas(run, given):
    Network({"a=b": ["<7.5", ">=7.5", "(0, 5]"], "c": ["x", "y"]}).write("net.bif")
    (row,) = rows(run("query", "net.bif", "a=b", "--given", given))
    assert given.endswith(f"a=b={row['decision']}")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--given", "Heet=high"], "The nearest is 'Heat'"),
        (["--given", "Heat=hihg"], "The nearest is 'high'"),
        (["--given", "Heat"], "NAME=VALUE"),
        (["--given", "Heat=high", "--given", "Heat=normal"], "twice"),
        (["--given", "Heat=high", "--evidence", "-"], "not both"),
        (["--keep", "id"], "--evidence"),
        (["--minimax"], "Minimax needs"),
        (["--evidence", "-"], "line 3: There is no state 'warm' of 'Heat'"),
    ],
)
def test_bad_input(ask, arguments, message):
    outcome = ask(*arguments, stdin=b"Heat,Flow\nhigh,low\nwarm,low\n")
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err


def test_a_small_query_does_not_load_numba(examples):
    command = ["-X", "importtime", "-m", "bayesrule", "query", examples / "pump.bif", "Bearing"]
    done = subprocess.run([sys.executable, *command], capture_output=True, text=True, check=True)
    assert "numpy" in done.stderr
    assert "numba" not in done.stderr


@pytest.fixture
def ask_all(run, examples):
    return lambda *more: run("query", examples / "pump.bif", *more)


def test_all_marginals_of_one_case_and_of_a_table(ask_all, examples):
    found = rows(ask_all("--given", "Heat=high", "--details"))
    (worn,) = (row for row in found if (row["variable"], row["state"]) == ("Bearing", "worn"))
    assert (worn["probability"], worn["evidence"]) == pytest.approx((7 / 16, 0.16))
    table = rows(ask_all("--evidence", examples / "pumps.csv", "--keep", "pump"))
    assert (table[4]["pump"], table[4]["Bearing=worn"]) == ("P5", pytest.approx(0.125))


def test_the_most_probable_case(ask_all, examples):
    found = rows(ask_all("--most-probable", "--given", "Noise=rattle,Flow=normal"))
    assert {"variable": "Bearing", "state": "worn"} in found
    table = rows(ask_all("--most-probable", "--evidence", examples / "pumps.csv"))
    assert [row["Bearing"] for row in table[:2]] == ["sound", "worn"]


@pytest.mark.parametrize("given", ["Heat=high:0.8,normal:0.2", "Heat=high:4,normal:1,Age=?"])
def test_soft_evidence(ask, given):
    sound, worn = 0.8 * 0.09 + 0.2 * 0.81, 0.8 * 0.07 + 0.2 * 0.03
    assert rows(ask("--given", given))[0]["p_worn"] == pytest.approx(worn / (sound + worn), 1e-5)


def test_options_that_need_a_variable_or_none(ask, ask_all):
    assert "about one variable" in ask_all("--cost", "worn=5").err
    assert "all variables together" in ask("--most-probable").err


def test_a_figure(ask, tmp_path):
    assert ask("--given", "Heat=high", "--plot", "a.svg").code == 0
    assert "Heat (given)" in (tmp_path / "a.svg").read_text()


def test_an_exported_model_answers_its_training_file(run, examples):
    data = examples / "study.csv"
    target = pl.read_csv(data).columns[-1]
    for saved in "a.bif", "a.json":
        assert run("fit", data, "--model", "tan", "-o", saved).code == 0
    queried = rows(run("query", "a.bif", target, "--evidence", data, "--ignore", target))
    for ours, theirs in zip(queried, rows(run("predict", "a.json", data)), strict=True):
        assert ours == pytest.approx({name: theirs[name] for name in ours}, abs=1e-6)
