"""Whole files: encodings, formats, parts, samples and several files at once."""

import gzip
import io
import json
import pickle
import sys
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest

from bayesrule.base import limits
from bayesrule.base.errors import InputError
from bayesrule.data.options import ReadOptions
from bayesrule.data.readers import opening
from bayesrule.data.readers.opening import Request, open_table

XY = Request(numbers=("x",), verbatim=("y",))
CHINESE = "x,y\n1.5,正常细胞\n2.5,异常细胞\n"


@pytest.fixture
def save(tmp_path):
    def save(content, name="t.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr("bayesrule.base.sizes.BATCH_BYTES", 50_000)
    monkeypatch.setattr(opening, "_SURVEY_BYTES", 20_000)


def pairs(chunk):
    return list(zip(chunk.frame["x"], chunk.verbatim["y"], strict=True))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_encodings(save, encoding, pack):
    table = open_table(save(pack(CHINESE.encode(encoding))))
    assert pairs(table.read(XY)) == [(1.5, "正常细胞"), (2.5, "异常细胞")]


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_news_on_the_last_line(save, small_parts, encoding):
    text = "x,y\n" + "1,a\n" * 100_000 + "2.5,异常的细胞"
    assert pairs(open_table(save(text.encode(encoding))).read(XY))[-1] == (2.5, "异常的细胞")


def test_late_bytes_of_another_encoding_are_named(save):
    data = ("x,y\n" + "1,正常\n" * 50_000).encode() + "2,异常\n".encode("gbk")
    with pytest.raises(InputError, match="line 50002 is not UTF-8"):
        open_table(save(data)).read(XY)


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"x,y\n1,a\n")))
    table = open_table("-")
    assert pairs(table.read(XY)) == pairs(table.read(XY)) == [(1, "a")]
    with pytest.raises(InputError, match="standard input"):
        table.tasks(XY)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b" \n,,\n", "is empty"),
        (b"% about\n\n@RELATION r\n@attribute x numeric\n", "ARFF"),
        (b"+1 1:0.5 3:1\n-1 2:1\n", "libsvm"),
        (b'[{"x": 1}]', "JSON"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", r"\.xls"),
        (bytes(range(256)) * 4, "binary"),
        (gzip.compress(b"x,y\n" * 99)[:-12], "damaged gzip"),
        (b"PK\x03\x04 cut short", "damaged workbook"),
        (b"PAR1\x15 cut short", "damaged Parquet"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_cause(save, content, cause):
    with pytest.raises(InputError, match=cause):
        open_table(save(content))


def test_folders_and_absent_files(tmp_path):
    with pytest.raises(InputError, match="folder"):
        open_table(tmp_path)
    with pytest.raises(InputError, match="no file"):
        open_table(tmp_path / "absent.csv")


def test_limits(save, monkeypatch):
    with pytest.raises(InputError, match="unpacks to more than"):
        open_table(save(gzip.compress(b"0" * 60_000_000)))
    with pytest.raises(InputError, match="Too many columns"):
        open_table(save("1," * limits.COLUMNS + "1\n"))
    monkeypatch.setattr(limits, "CELL_BYTES", 100_000)
    with pytest.raises(InputError, match="line 3 starts a row of over 100,000 bytes"):
        open_table(save('x,y\n1,a\n2,"b\n' + "3,c\n" * 50_000))


@pytest.mark.parametrize("form", ["plain", "gzip", "parquet"])
def test_parts_tasks_and_samples_hold_the_same_rows(save, small_parts, form):
    rows = [(float(i), f'class {i // 5000}\n"{i}", more') for i in range(20_000)]
    frame = pl.DataFrame(rows, ["x", "y"], orient="row")
    path = save((gzip.compress if form == "gzip" else bytes)(frame.write_csv().encode()))
    if form == "parquet":
        frame.write_parquet(path)
    table = open_table(path)
    chunks = [part() for part in table.parts(XY)]
    assert [pair for chunk in chunks for pair in pairs(chunk)] == rows
    ids = np.concatenate([chunk.ids for chunk in chunks])
    assert (np.diff(ids) > 0).all()

    jobs = pickle.dumps(table.tasks(XY))
    assert len(jobs) < 10_000
    assert [pair for job in pickle.loads(jobs) for chunk in job() for pair in pairs(chunk)] == rows

    sample, whole = table.sample(XY, 400)
    assert not whole
    assert 300 < len(sample.ids) < 450
    assert pairs(sample) == [rows[i] for i in np.searchsorted(ids, sample.ids)]
    assert min(np.bincount(sample.frame["x"].to_numpy().astype(int) // 5000, minlength=4)) > 50
    assert table.sample(XY, 20_000)[1]


def test_places_count_lines_not_rows(save):
    chunk = open_table(save('Title\n\nx,y\n1,"a\nb"\n\n2,c\n3,d\nlow,e\n')).read(XY)
    assert [chunk.locate(key).split(", ")[-1] for key in chunk.ids[:3].tolist()] == [
        "line 4",
        "line 7",
        "line 8",
    ]
    assert chunk.strays == {"x": 1}
    assert "line 9, column 'x': 'low' is not a number" in chunk.notes[0]


def test_columns_are_judged_across_the_input(save, small_parts):
    table = open_table(save("x,y\n" + "1,2\n" * 30_000 + "1,a\n" * 30_000))
    assert table.numeric == {"x"}


def test_several_files_match_by_name(save):
    paths = [save("x,y\n1.5,a\n", "a.csv"), save(" Y ;X\nb;2,5\n", "b.csv"), save("3,c\n", "c.csv")]
    chunk = open_table(paths).read(XY)
    assert pairs(chunk) == [(1.5, "a"), (2.5, "b"), (3, "c")]
    assert chunk.locate(int(chunk.ids[1])).endswith("b.csv, line 2")
    with pytest.raises(InputError, match=r"no column 'y' in .*d\.csv"):
        open_table([paths[0], save("x,z\n1,a\n", "d.csv")])


def test_strings_and_verbatim_cells(save):
    path = save("y,x\nNA,007\nNone, 1\n?,01\n,-999\n")
    chunk = open_table(path).read(Request(strings=("y",), numbers=("x",), verbatim=("y", "x")))
    assert chunk.frame.rows() == [(7, None), (1, "None"), (1, None), (-999, None)]
    assert chunk.verbatim.rows() == [("NA", "007"), ("None", "1"), ("?", "01"), (None, "-999")]
    chunk = open_table(path, ReadOptions(missing=("-999",))).read(Request(("x",), ("y",)))
    assert chunk.frame.rows() == [(7, "NA"), (1, "None"), (1, "?"), (None, None)]


def test_rows_of_bare_separators_on_request(save):
    table = open_table(save("x,y\n1,a\n,\n2,b\n,\n"))
    assert pairs(table.read(XY)) == [(1, "a"), (2, "b")]
    assert "line 3, and 1 more" in table.read(XY).notes[0]
    assert len(table.read(Request(("x",), empty_rows=True)).ids) == 4


def test_parquet_types(tmp_path):
    day = pl.Series([3, None]).cast(pl.Date)
    frame = pl.DataFrame({"day": day, "x": ["1,5", "2"], "y": [1.0, float("nan")], "z": [[1], []]})
    frame.write_parquet(tmp_path / "[a].parquet")
    table = open_table(tmp_path / "[a].parquet")
    assert (table.numeric, table.dates) == ({"day", "x", "y"}, {"day"})
    chunk = table.read(Request(("day", "x", "y"), verbatim=("y",)))
    assert chunk.frame.rows() == [(3, 1.5, 1), (None, 2, None)]
    assert chunk.verbatim["y"].to_list() == ["1", None]
    with pytest.raises(InputError, match="'z' holds List"):
        table.read(Request(strings=("z",)))


def test_public_files_as_they_were_published(public_data):
    for name, facts in json.loads((public_data / "raw/index.json").read_bytes()).items():
        if facts["format"] in ("arff", "libsvm"):
            with pytest.raises(InputError, match=f"(?i){facts['format']} file"):
                open_table(public_data / "raw" / name)
            continue
        table = open_table(public_data / "raw" / name)
        labels = table.read(Request(verbatim=(table.names[facts["label_index"]],))).verbatim
        assert len(table.names) == facts["columns"], name
        assert Counter(labels.to_series()) == facts["class_counts"], name


def test_public_tables_read_as_pandas_reads_them(public_data):
    for path in public_data.glob("t*/*.csv"):
        theirs = pd.read_csv(path, keep_default_na=False, na_values=[""]).dropna(axis=1, how="all")
        numbers, strings = theirs.select_dtypes("number"), theirs.select_dtypes(exclude="number")
        table = open_table(path)
        ours = table.read(Request(tuple(numbers), verbatim=tuple(strings)))
        assert table.numeric == set(numbers), path
        for name in numbers:
            np.testing.assert_allclose(ours.frame[name], numbers[name], rtol=1e-12)
        for name in strings:
            expected = strings[name].fillna("").astype(str).str.strip().tolist()
            assert ours.verbatim[name].fill_null("").to_list() == expected, path
