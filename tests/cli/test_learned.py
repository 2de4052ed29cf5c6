"""The commands that learn from a table, and that use what was learned."""

import io
import json
import shutil
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import bayesrule as br

HOSTILE = ["<i>x</i>", "[b]$_$", "=1+1", "-1", "\x1b[31m"]


@pytest.fixture
def cars(run, examples):
    shutil.copy(examples / "cars.csv", "cars.csv")
    assert run("fit", "cars.csv", "--model", "naive", "--m", 3, "-o", "cars.json").code == 0


def test_fit_and_evaluate_print_one_object(run, cars):
    fitted = json.loads(run("fit", "cars.csv", "--target", 4, "--ignore", "origin", "--json").out)
    assert (fitted["rows"], fitted["classes"]) == (10, {"No": 5, "Yes": 5})
    assert fitted["columns"] == {"Color": "categorical", "Type": "categorical", "Origin": "ignore"}
    evaluated = json.loads(run("evaluate", "cars.csv", "--json").out)
    assert evaluated.keys() >= {"rows", "classes", "columns", "error", "log_loss"}


def test_the_stolen_car_step_by_step(run, cars):
    out = run("explain", "cars.json", "Color=Red", "type=SUV", "Origin=Domestic", "--steps").out
    for piece in ("(3 + 3 × 1/2) / (5 + 3) = 9/16", "5/16", "315/8192", "567/8192", "5/14", "9/14"):
        assert piece in out


def test_explaining_a_row_of_a_file_and_the_whole_file(run, cars):
    row = json.loads(run("explain", "cars.json", "cars.csv", "--row", 8, "--json").out)
    assert row["posterior"]["No"] == pytest.approx(9 * 9 * 9 / (9 * 9 * 9 + 7 * 5 * 7))
    assert run("explain", "cars.json", "cars.csv").out.split("\n")[3].startswith("Type")


def test_predict_keeps_columns_and_notes_the_unseen(run, cars):
    text = b"id,Origin,Type,Color\n007,Domestic,SUV,Red\n008,Domestic,SUV,Teal\n"
    out = run(
        "predict", "cars.json", "-", "--keep", "id", "--cost", "Yes=2", "--details", stdin=text
    ).out
    frame = pd.read_csv(io.StringIO(out), dtype={"id": str}, keep_default_na=False)
    assert list(frame) == ["id", "p_No", "p_Yes", "decision", "risk", "note"]
    assert frame.p_Yes.tolist() == pytest.approx([5 / 14, 35 / 116])
    assert frame[["id", "decision", "note"]].to_numpy().tolist() == [
        ["007", "Yes", ""],
        ["008", "No", "unseen value"],
    ]
    assert (
        run("predict", "cars.json", "-", stdin=b"Color,Type,Origin\n").out
        == "p_No,p_Yes,decision\n"
    )


def test_update_and_merge_give_one_fit(run, cars):
    header, *rows = Path("cars.csv").read_text().splitlines(keepends=True)
    for name, part in {"a": rows[:3], "b": rows[3:]}.items():
        Path(f"{name}.csv").write_text(header + "".join(part))
        run("fit", f"{name}.csv", "--model", "naive", "--m", 3, "-o", f"{name}.json")
    assert run("merge", "a.json", "b.json", "-o", "merged.json").code == 0
    assert run("update", "a.json", "b.csv", "-o", "a.json").code == 0
    car = {"Color": "Red", "Type": "SUV", "Origin": "Domestic"}
    assert [
        br.load(f).predict_proba(car)[0, 1] for f in ("a.json", "merged.json")
    ] == pytest.approx([5 / 14] * 2)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fit cars.csv -o cars.csv", "End the name in .json or .bif"),
        ("fit cars -o cars", "also an input"),
        ("predict cars.json cars.csv -o ./cars.csv", "also an input"),
        ("evaluate cars --report cars", "also an input"),
        ("demo --report cars", "no report of ours"),
        ("fit cars.csv --target Stollen", "nearest is 'Stolen'"),
        ("fit cars.csv --model forest", "no model 'forest'"),
        ("fit cars.csv --p 0.5", "takes no --p"),
        ("fit cars.csv -o nowhere/model.json", "folder does not exist"),
        ("fit absent.csv", "no file absent.csv"),
        ("predict cars.csv cars.csv", "not a bayesrule model"),
        ("predict absent.json cars.csv", "absent.json"),
        ("predict cars.json cars.csv --recall Yes=98%", "needs 149 rows"),
        ("update cars.json cars.csv -o cars.json", "count twice"),
        ("explain cars.json cars.csv --row 11", "10 rows"),
        ("explain cars.json Colour=Red", "nearest is 'Color'"),
    ],
)
def test_bad_input_gets_one_message_and_loses_nothing(run, cars, line, cause):
    Path("cars").write_bytes(Path("cars.csv").read_bytes())
    before = {path: path.read_bytes() for path in Path().iterdir()}
    outcome = run(*line.split())
    assert (outcome.code, outcome.err.count("Error:")) == (2, 1)
    assert cause in outcome.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_users_text_stays_text(run):
    pd.DataFrame(
        {"[red]x": [k + r / 9 for k in range(5) for r in range(4)], "y": sorted(HOSTILE * 4)}
    ).to_csv("t.csv", index=False)
    shown = (
        run("fit", "t.csv", "-o", "m.json").out
        + run("evaluate", "t.csv").out
        + run("explain", "m.json", "t.csv", "--row", 1).out
    )
    assert all(label in shown for label in [*HOSTILE[:4], "[red]x"])
    assert "\x1b" not in shown
    decisions = {
        line.rsplit(",", 1)[1] for line in run("predict", "m.json", "t.csv").out.splitlines()
    }
    assert {"'=1+1", "-1"} <= decisions
    run("predict", "m.json", "t.csv", "-o", "out.xlsx")
    cells = [row[-1] for row in openpyxl.load_workbook("out.xlsx").active.rows]
    assert {cell.data_type for cell in cells} == {"s"}
    assert "=1+1" in [cell.value for cell in cells]


def test_the_demo_fits_one_screen_and_writes_its_report(run):
    outcome = run("demo")
    assert outcome.code == 0
    assert sum(len(line) // 81 + 1 for line in outcome.out.splitlines()) <= 24
    assert "<svg" in Path("report.html").read_text()


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("ending", ["closed pipe", "Ctrl-C"])
def test_a_process_that_is_cut_short_ends_quietly(run, cars, ending):
    Path("many.csv").write_text("Color,Type,Origin\n" + "Red,SUV,Domestic\n" * 100_000)
    command = [sys.executable, "-m", "bayesrule", "predict", "cars.json", "many.csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        if ending == "Ctrl-C":
            process.send_signal(signal.SIGINT)
            process.stdout.read()
        process.stdout.close()
        assert b"Traceback" not in process.stderr.read()


def test_dates_that_are_levels_are_not_said_to_count_as_days(run):
    Path("t.csv").write_text("day,y\n" + "2024-01-30,a\n2024-01-31,b\n" * 3)
    fitted = run("fit", "t.csv", "--model", "naive", "--kind", "day=categorical")
    assert "There are dates in 'day'. As numbers, they" in " ".join(fitted.err.split())


@pytest.mark.parametrize("output", ["out.csv", "out.txt", "out.parquet", "out.xlsx"])
@pytest.mark.parametrize("name", ["^a$", "*"])
def test_a_kept_column_may_be_named_like_a_pattern(run, name, output):
    Path("t.csv").write_text(f"{name},a,y\np,1,u\nq,2,u\nr,8,v\ns,9,v\n")
    assert run("fit", "t.csv", "--model", "naive", "-o", "m.json").code == 0
    assert run("predict", "m.json", "t.csv", "--keep", name, "-o", output).code == 0
    readers = {".csv": pd.read_csv, ".txt": pd.read_table, ".parquet": pd.read_parquet}
    written = readers.get(Path(output).suffix, partial(pd.read_excel, engine="openpyxl"))(output)
    assert written[name].tolist() == ["p", "q", "r", "s"]
    assert written["decision"].tolist() == ["u", "u", "v", "v"]
