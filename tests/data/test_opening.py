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
from bayesrule.data import files
from bayesrule.data.cluster import ClusterFiles
from bayesrule.data.files import FileSource
from bayesrule.data.options import ReadOptions
from bayesrule.data.source import Selection

XY = Selection((0, 1), ("number", "verbatim"))
CHINESE = "x,y\n1.5,正常细胞\n2.5,异常细胞\n"


def open_file(path, options=None, expected=()):
    return FileSource([path], options, expected)


@pytest.fixture
def save(tmp_path):
    def save(content, name="t.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr("bayesrule.base.sizes.BATCH_BYTES", 100_000)
    monkeypatch.setattr(files, "_PROFILE_BYTES", 20_000)


def read(source):
    return source.sample(XY, 10**9)[0]


def numeric(source):
    return {n for n, c in zip(source.names, source.contents(), strict=True) if c != "string"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_encodings(save, encoding, pack, rows_in):
    source = open_file(save(pack(CHINESE.encode(encoding))))
    assert rows_in(read(source)) == [(1.5, "正常细胞"), (2.5, "异常细胞")]


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_news_on_the_last_line(save, small_parts, encoding, rows_in):
    text = "x,y\n" + "1,a\n" * 100_000 + "2.5,异常的细胞"
    assert rows_in(read(open_file(save(text.encode(encoding)))))[-1] == (2.5, "异常的细胞")


def test_late_bytes_of_another_encoding_are_named(save):
    data = ("x,y\n" + "1,正常\n" * 50_000).encode() + "2,异常\n".encode("gbk")
    with pytest.raises(InputError, match="line 50002 is not UTF-8"):
        read(open_file(save(data)))


def test_standard_input(monkeypatch, rows_in):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"x,y\n1,a\n")))
    source = ClusterFiles(["-"])
    assert rows_in(read(source)) == rows_in(read(source)) == [(1, "a")]
    with pytest.raises(InputError, match="standard input"):
        list(source.tasks(XY))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b" \n,,\n", "is empty"),
        (b"% about\n\n@RELATION r\n@attribute x numeric\n", "before its @data"),
        (b"%PDF-1.7", "PDF"),
        (b"<html><table>", "HTML"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "damaged workbook"),
        (bytes(range(256)) * 4, "binary"),
        (gzip.compress(b"x,y\n" * 99)[:-12], "damaged gzip"),
        (b"PK\x03\x04 cut short", "damaged workbook"),
        (b"PAR1\x15 cut short", "damaged Parquet"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_cause(save, content, cause):
    with pytest.raises(InputError, match=cause):
        open_file(save(content))


def test_folders_and_absent_files(tmp_path):
    with pytest.raises(InputError, match="no file of data"):
        open_file(tmp_path)
    with pytest.raises(InputError, match="no file"):
        open_file(tmp_path / "absent.csv")


def test_limits(save, monkeypatch):
    with pytest.raises(InputError, match="unpacks to more than"):
        open_file(save(gzip.compress(b"0" * 60_000_000)))
    with pytest.raises(InputError, match="Too many columns"):
        open_file(save("1," * limits.COLUMNS + "1\n"))
    monkeypatch.setattr(limits, "CELL_BYTES", 100_000)
    with pytest.raises(InputError, match="line 3 starts a row of over 100,000 bytes"):
        open_file(save('x,y\n1,a\n2,"b\n' + "3,c\n" * 50_000))


@pytest.mark.parametrize("form", ["plain", "gzip", "parquet"])
def test_parts_tasks_and_samples_hold_the_same_rows(save, small_parts, form, rows_in):
    rows = [(float(i), f'class {i // 5000}\n"{i}", more') for i in range(20_000)]
    frame = pl.DataFrame(rows, ["x", "y"], orient="row")
    path = save((gzip.compress if form == "gzip" else bytes)(frame.write_csv().encode()))
    if form == "parquet":
        frame.write_parquet(path)
    source = ClusterFiles([path])
    batches = [part() for part in source.parts(XY)]
    assert rows_in(*batches) == rows
    ids = np.concatenate([batch.ids for batch in batches])
    assert (np.diff(ids) > 0).all()

    jobs = pickle.dumps(list(source.tasks(XY)))
    assert len(jobs) < 10_000
    assert rows_in(*(batch for job in pickle.loads(jobs) for batch in job())) == rows

    sample, whole = source.sample(XY, 400)
    assert not whole
    assert 300 < len(sample.ids) < 450
    assert rows_in(sample) == [rows[i] for i in np.searchsorted(ids, sample.ids)]
    assert min(np.bincount(sample.cells[0].astype(int) // 5000, minlength=4)) > 50
    assert source.sample(XY, 20_000)[1]


def test_places_count_lines_not_rows(save):
    batch = read(open_file(save('Title\n\nx,y\n1,"a\nb"\n\n2,c\n3,d\nlow,e\n')))
    assert [batch.where(row).split(", ")[-1] for row in range(3)] == [
        "line 4",
        "line 7",
        "line 8",
    ]
    (note,) = batch.unreadable.notes(len(batch))
    assert "line 9, column 'x': 'low' is not a number" in note


def test_columns_are_judged_across_the_input(save, small_parts):
    source = open_file(save("x,y\n" + "1,2\n" * 30_000 + "1,a\n" * 30_000))
    assert numeric(source) == {"x"}


def test_several_files_match_by_name(save, rows_in):
    paths = [save("x,y\n1.5,a\n", "a.csv"), save(" Y ;X\nb;2,5\n", "b.csv"), save("3,c\n", "c.csv")]
    batch = read(FileSource(paths))
    assert rows_in(batch) == [(1.5, "a"), (2.5, "b"), (3, "c")]
    assert batch.where(1).endswith("b.csv, line 2")
    with pytest.raises(InputError, match=r"no column 'y' in .*d\.csv"):
        FileSource([paths[0], save("x,z\n1,a\n", "d.csv")])


def test_strings_and_verbatim_cells(save, whole, rows_in):
    path = save("y,x\nNA,007\nNone, 1\n?,01\n,-999\n")
    batch = whole(open_file(path), ["x"], ["y"], keep=(0, 1))
    assert rows_in(batch) == [(7, None), (1, "None"), (1, None), (-999, None)]
    verbatim = [("NA", "007"), ("None", "1"), ("?", "01"), (None, "-999")]
    assert batch.kept.rows() == rows_in(whole(open_file(path), verbatim=["y", "x"])) == verbatim
    batch = whole(open_file(path, ReadOptions(missing=("-999",))), ["x"], ["y"])
    assert rows_in(batch) == [(7, "NA"), (1, "None"), (1, "?"), (None, None)]


def test_rows_of_bare_separators_on_request(save, whole, rows_in):
    source = open_file(save("x,y\n1,a\n,\n2,b\n,\n"))
    assert rows_in(read(source)) == [(1, "a"), (2, "b")]
    assert "line 3, and 1 more" in next(iter(read(source).notes))
    assert len(whole(source, ["x"], empty_rows=True)) == 4


def test_parquet_types(tmp_path, whole, rows_in):
    day = pl.Series([3, None]).cast(pl.Date)
    frame = pl.DataFrame({"day": day, "x": ["1,5", "2"], "y": [1.0, float("nan")], "z": [[1], []]})
    frame.write_parquet(tmp_path / "[a].parquet")
    source = open_file(tmp_path / "[a].parquet")
    assert source.contents() == ["date", "number", "number", "string"]
    batch = whole(source, ["day", "x", "y"], verbatim=["y"])
    assert rows_in(batch) == [(3, 1.5, 1, "1"), (None, 2, None, None)]
    for form in "numbers", "strings":
        with pytest.raises(InputError, match=r"'z' holds List.*`ignore=`"):
            whole(source, **{form: ["z"]})


def test_public_files_as_they_were_published(public_data, whole, rows_in):
    for name, facts in json.loads((public_data / "raw/index.json").read_bytes()).items():
        source = open_file(public_data / "raw" / name)
        at, counts = facts["label_index"], facts["class_counts"]
        if facts["format"] == "libsvm":  # Its labels are numbers, and come last.
            at, counts = -1, {str(int(label)): count for label, count in counts.items()}
        labels = rows_in(whole(source, verbatim=[source.names[at]]))
        assert len(source.names) == facts["columns"], name
        assert Counter(label for (label,) in labels) == counts, name


def test_public_tables_read_as_pandas_reads_them(public_data, whole):
    for path in public_data.glob("t*/*.csv"):
        theirs = pd.read_csv(path, keep_default_na=False, na_values=[""]).dropna(axis=1, how="all")
        numbers, strings = theirs.select_dtypes("number"), theirs.select_dtypes(exclude="number")
        source = open_file(path)
        ours = whole(
            source,
            list(numbers),
            keep=tuple(map(source.names.index, strings)),
            verbatim=list(strings),
        )
        assert numeric(source) == set(numbers), path
        for j, name in enumerate(numbers):
            np.testing.assert_allclose(ours.cells[j], numbers[name], rtol=1e-12)
        for name in strings:
            expected = strings[name].fillna("").astype(str).str.strip().tolist()
            assert ours.kept[name].fill_null("").to_list() == expected, path
