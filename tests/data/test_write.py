"""Results as files and on standard output."""

import csv

import openpyxl
import polars as pl
import pytest

from bayesrule.base.errors import InputError
from bayesrule.cli.options import OutputFlags
from bayesrule.cli.output import write_rows
from bayesrule.data.writers import with_kept, write_table

FRAME = pl.DataFrame({"p": [1 / 3, 1e-7, None], "decision": ["正常", "a,b", None]})
READERS = {
    ".csv": pl.read_csv,
    ".tsv": lambda path: pl.read_csv(path, separator="\t"),
    ".parquet": pl.read_parquet,
    ".xlsx": lambda path: pl.read_excel(path, engine="openpyxl", drop_empty_rows=False),
}


@pytest.mark.parametrize("suffix", READERS)
def test_parts_make_one_table(tmp_path, suffix):
    path = tmp_path / f"out{suffix}"
    write_table(iter([FRAME.clear(), FRAME, FRAME[:2]]), path)
    assert READERS[suffix](path).rows() == FRAME.rows() + FRAME.rows()[:2]
    assert list(tmp_path.iterdir()) == [path]


def flags(output=None, header=None):
    return OutputFlags(output, keep=None, details=False, header=header)


def test_txt_has_six_digits(tmp_path):
    write_table([FRAME], tmp_path / "out.txt")
    assert (
        tmp_path / "out.txt"
    ).read_bytes().decode() == "p\tdecision\n0.333333\t正常\n1e-07\ta,b\n\t\n"


def test_text_never_runs_as_a_formula(tmp_path):
    risky, safe = ["=1+1", "@x", "+cmd", "-2+3", "\t=1"], ["-1", "+1", "-", "-1.5e3", "<=50K"]
    frame = pl.DataFrame({"=name": pl.Series(risky + safe, dtype=pl.Enum(risky + safe))})
    write_table([frame], tmp_path / "out.csv")
    cells = [row[0] for row in csv.reader((tmp_path / "out.csv").read_text().splitlines())]
    assert cells == [f"'{cell}" for cell in ["=name", *risky]] + safe
    write_table([frame], tmp_path / "out.xlsx")
    column = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"]
    assert [(c.value, c.data_type) for c in column] == [(c, "s") for c in ["=name", *risky, *safe]]


@pytest.mark.parametrize("suffix", READERS)
def test_an_interruption_keeps_the_old_file(tmp_path, suffix):
    def frames():
        yield FRAME
        raise KeyboardInterrupt

    path = tmp_path / f"out{suffix}"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_table(frames(), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_refusals(tmp_path):
    frames = iter([FRAME])
    with pytest.raises(InputError, match=r"'\.csv'"):
        write_table(frames, tmp_path / "out.doc")
    assert next(frames) is FRAME
    with pytest.raises(InputError, match="rows for a sheet"):
        write_table([pl.DataFrame({"n": pl.zeros(2**20, eager=True)})], tmp_path / "out.xlsx")
    with pytest.raises(InputError, match="--header has 1 name, but the output has 2"):
        write_rows([FRAME], flags(header=["a"]), [])
    assert not list(tmp_path.iterdir())


def test_a_pipe_gets_csv(capsys):
    write_rows([FRAME[1:2], FRAME[1:2]], flags(header=["a,b"]), [])
    assert capsys.readouterr().out == 'a,b\n1e-7,"a,b"\n1e-7,"a,b"\n'


def test_a_terminal_gets_the_first_rows(capsys, monkeypatch):
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    write_rows([FRAME] * 20, flags(), [])
    out, err = capsys.readouterr()
    assert out.count("0.333333") == 17
    assert "10 more rows" in err


def test_a_kept_column_may_share_a_name_with_a_result():
    joined = with_kept(pl.DataFrame({"decision": [1], "input_decision": [2]}), FRAME[:1])
    assert joined.columns == ["input_input_decision", "input_decision", "p", "decision"]
    assert joined.row(0) == (1, 2, 1 / 3, "正常")
