"""Every format gives back the table that was written in it, however it is packed or cut up."""

import bz2
import gzip
import io
import json
import lzma
import pickle
import sys
import zipfile
from datetime import date, datetime, time, timedelta

import arff
import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
import xlwt
from sklearn.datasets import dump_svmlight_file
from sklearn.naive_bayes import MultinomialNB

import bayesrule as br
from bayesrule.base.errors import InputError
from bayesrule.data.batch import Sparse
from bayesrule.data.cluster import ClusterFiles
from bayesrule.data.files import FileSource

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ROWS = [(None if i % 7 == 3 else i / 8, ("it's, a", 'b "c"', "d")[i % 3]) for i in range(400)]
TABLE = pl.DataFrame(ROWS, ["x", "y"], orient="row")


def write_xls(frame, path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for i, row in enumerate([frame.columns, *frame.rows()]):
        for j, cell in enumerate(row):
            sheet.write(i, j, cell)
    book.save(path)


def write_ods(frame, path):
    with path.open("wb") as file:
        pd.DataFrame(frame.to_dict(as_series=False)).to_excel(file, engine="odf", index=False)


def write_arff(frame, path):
    attributes = [("x", "REAL"), ("y", frame["y"].unique().to_list())]
    path.write_text(arff.dumps({"relation": "t", "attributes": attributes, "data": frame.rows()}))


WRITERS = {
    "csv": pl.DataFrame.write_csv,
    "parquet": pl.DataFrame.write_parquet,
    "jsonl": pl.DataFrame.write_ndjson,
    "json": pl.DataFrame.write_json,
    "xlsx": lambda frame, path: frame.write_excel(str(path)),
    "xls": write_xls,
    "ods": write_ods,
    "arff": write_arff,
    "sav": pyreadstat.write_sav,
    "zsav": lambda frame, path: pyreadstat.write_sav(frame, path, compress=True),
    "por": pyreadstat.write_por,
    "dta": pyreadstat.write_dta,
    "xpt": pyreadstat.write_xport,
    "sas7bdat": pyreadstat.write_sas7bdat,
}


def zipped(data):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("export/table", data)
        archive.writestr("__MACOSX/export/._table", "resource fork")
    return file.getvalue()


PACKERS = [zipped, zstd.compress, bz2.compress, lzma.compress, gzip.compress]


@pytest.fixture
def save(tmp_path):
    def save(content, name="table"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.fixture
def read(select, rows_in):
    """The names, the types and the rows of a file. A worker must get the same rows."""

    def read(path, expected=()):
        source = ClusterFiles([path], None, expected)
        strings = [n for n, c in zip(source.names, source.contents(), strict=True) if c == "string"]
        numbers = [name for name in source.names if name not in strings]
        selection = select(source, numbers, strings)
        rows = rows_in(source.sample(selection, 10**9)[0])
        tasks = pickle.loads(pickle.dumps(list(source.tasks(selection))))
        assert rows_in(*(batch for task in tasks for batch in task())) == rows
        order = [(numbers + strings).index(name) for name in source.names]
        return source.names, source.contents(), [tuple(row[j] for j in order) for row in rows]

    return read


@pytest.mark.parametrize("form", WRITERS)
def test_the_content_tells_the_format(tmp_path, save, read, both_ways, form):
    WRITERS[form](TABLE, path := tmp_path / f"t.{form}")
    for pack in [bytes, *PACKERS] if both_ways == "whole" else [bytes]:
        names, contents, rows = read(save(pack(path.read_bytes())))
        assert ([name.lower() for name in names], contents) == (["x", "y"], ["number", "string"])
        assert rows == ROWS


@pytest.mark.parametrize("form", sorted(WRITERS.keys() - {"csv"}))
def test_a_cut_off_file_is_refused(tmp_path, save, read, form):
    WRITERS[form](TABLE, path := tmp_path / f"t.{form}")
    data = path.read_bytes()
    for size in 70, len(data) * 2 // 3 + 2:
        with pytest.raises(InputError, match="table"):
            read(save(data[:size]))


@pytest.mark.parametrize("pack", PACKERS)
def test_the_limits_on_unpacking(save, monkeypatch, pack):
    with pytest.raises(InputError, match="damaged"):
        FileSource([save(pack(TABLE.write_csv().encode())[:-30])])
    with pytest.raises(InputError, match="layers of packing"):
        FileSource([save(pack(pack(pack(pack(pack(b"x,y\n1,a\n"))))))])
    monkeypatch.setattr("bayesrule.data.readers.text._FREE_EXPANSION", 10_000)
    for data in pack(b"0" * 3_000_000), pack(gzip.compress(b"0" * 3_000_000, 1)):
        with pytest.raises(InputError, match="unpacks to more than"):
            FileSource([save(data)])


ARFF = """% A comment
@RELATION\tsome cells
@attribute 'the grade'\t{ 1, 2, '3' } % declared levels
@ATTRIBUTE size integer
@attribute seen date "yyyy-MM-dd"
@attribute class{'a, b',"it's"}
@data
"""


def test_arff_rows_dense_and_sparse(save, read):
    data = "2, 1.5, 1970-01-03, 'a, b'\n% more\n\n?,?,?,'it\\'s'\n{2 1970-01-05}\n"
    assert read(save("\ufeff" + (ARFF + data).replace("\n", "\r\n"))) == (
        ("the grade", "size", "seen", "class"),
        ["string", "number", "date", "string"],
        [("2", 1.5, 2, "a, b"), (None, None, None, "it's"), ("1", 0, 4, "a, b")],
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ARFF + "1,1,?,?\n4,1,?,?\n", "line 9 has a value that its attribute does not declare"),
        (ARFF + "1,big,?,?\n", "line 8 has a word"),
        (ARFF + "1,1\n", "line 8 does not have one value"),
        (ARFF + "1,1,?,'a, \n", "line 8 is not a row"),
        (ARFF.replace("integer", "relational"), "line 4 is not a numeric"),
        ("1 1:2\n" * 5 + "1 3:1 2:1\n1 1:1\n", "line 6 is not one numeric label"),
        ("1,2 1:2\n", "line 1 is not one numeric label"),
        ("1 1:2 9999999:1\n", "Too many indices"),
        ('{"x": 1}\n\n{"x": 2', "line 3 is not complete JSON"),
        ('{"x": 1}\n[2]\n', "line 2 is not a JSON object"),
        ('{"x": 1}\n{"x": [2]}\n', "several types"),
        ('{"x": {"0": 1}, "y": {"0": 2}}', "one JSON object"),
        ("[[1, 2], [3, 4]]", "row 1 is not a JSON object"),
    ],
    ids=lambda value: value[-20:],
)
def test_bad_text_is_named_by_its_line(save, text, message):
    with pytest.raises(InputError, match=message):
        FileSource([save(text)])


def test_libsvm_indices_keep_their_numbers(save, read):
    path = save("# made by hand\n-1\n+1 qid:3 1:0.5 3:2 # a remark\n1 2:-1e3\n")
    names, _, rows = read(path)
    assert names == ("feature_1", "feature_2", "feature_3", "label")
    assert rows == [(0, 0, 0, -1), (0.5, 0, 2, 1), (0, -1000, 0, 1)]
    assert read(save("1 0:5 1:6\n"))[::2] == (("feature_0", "feature_1", "label"), [(5, 6, 1)])
    assert read(save("1 1:6\n"), ["feature_0", "feature_2"])[2] == [(0, 6, 0, 1)]
    assert read(save("1 12:30\n2 9:45\n3 10:00\n"))[0] == ("column_1", "column_2")


@pytest.mark.filterwarnings("ignore::bayesrule.BayesruleWarning")
@pytest.mark.parametrize("width", [4, 300])
def test_libsvm_cases_may_have_fewer_or_more_indices(tmp_path, width):
    rng = np.random.default_rng(0)
    x, y = rng.poisson(0.6, (90, width)).astype(float), np.arange(90) % 2
    dump_svmlight_file(x, y, train := str(tmp_path / "train"), zero_based=False)
    ours = br.fit(train, model="naive", kinds="gaussian")
    theirs = br.fit(x, y, model="naive")
    cases = np.column_stack([x[:5, :2], np.zeros((5, width - 2))])
    for written in cases[:, :2], np.column_stack([cases, np.ones(5)]):
        dump_svmlight_file(written, y[:5], test := str(tmp_path / "test"), zero_based=False)
        np.testing.assert_allclose(ours.predict_proba(test), theirs.predict_proba(cases))


@pytest.mark.filterwarnings("ignore::bayesrule.BayesruleWarning")
def test_a_wide_libsvm_file_holds_counts(tmp_path):
    x, y = np.random.default_rng(0).poisson(0.2, (90, 300)).astype(float), np.arange(90) % 2
    (folder := tmp_path / "parts").mkdir()
    dump_svmlight_file(x, y, file := str(tmp_path / "train"), zero_based=False)
    for name, rows in ("1", slice(40)), ("2", slice(40, None)):
        dump_svmlight_file(x[rows], y[rows], str(folder / name), zero_based=False)
    expected = MultinomialNB().fit(x, y).predict_proba(x)
    for table in file, folder:
        np.testing.assert_allclose(br.fit(table, model="naive").predict_proba(table), expected)


def test_wide_libsvm_rows_stay_sparse(save, select):
    source = FileSource([save("1 7:2 3000:4\n0 1:1\n")])
    batch = source.sample(select(source, source.names[:-1], target=3000), 10)[0]
    assert isinstance(batch.cells, Sparse)
    assert batch.numbers([0, 6, 2999]).tolist() == [[0, 2, 4], [1, 0, 0]]
    assert batch.labels.tolist() == [1, 0]


def test_json_keys_and_types_may_come_late(save, read, both_ways):
    records = [{"n": 1, "v": [1, 2]}] * 500 + [{"late": "a", "n": 2.5}, {"n": float("nan")}]
    for text in "\n".join(map(json.dumps, records)), json.dumps(records, indent=1):
        names, _, rows = read(save(text))
        assert names == ("n", "v_0", "v_1", "late")
        assert rows == [(1, 1, 2, None)] * 500 + [(2.5, None, None, "a"), (None,) * 4]


def test_json_lines_under_comments_and_without_their_nulls(save, read):
    text = '```json\n// An export\n{"y": "a"}\n{"x": 1, "y": "b"}\n```\n'
    assert read(save(text))[::2] == (("x", "y"), [(None, "a"), (1, "b")])


@pytest.mark.parametrize("dtype", [pl.List(pl.Float32), pl.Array(pl.Int64, 2)])
def test_lists_of_one_length_are_columns(tmp_path, read, dtype):
    lists = pl.Series([None, [1, 2], [3, None]], dtype=dtype)
    pl.DataFrame({"^e$": lists, "y": ["a", "b", "c"]}).write_parquet(tmp_path / "t")
    names, _, rows = read(tmp_path / "t")
    assert names == ("^e$_0", "^e$_1", "y")
    assert rows == [(None, None, "a"), (1, 2, "b"), (3, None, "c")]


def test_a_late_list_of_another_length_is_named(tmp_path, read):
    pl.DataFrame({"e": [[1, 2]] * 1500 + [[1]]}).write_parquet(tmp_path / "t")
    with pytest.raises(InputError, match="row 1501 has 1 number in 'e'"):
        read(tmp_path / "t")


def test_spss_labels_gaps_and_dates(tmp_path, read, both_ways):
    columns = {
        "dose": [1.0, 2.0, 9.0],
        "age": [30.0, 99.0, 41.5],
        "scale": [1.0, 2.0, 3.0],
        "day": [date(1970, 1, 3), None, date(1969, 12, 31)],
        "spent": [108_000.0, 21_600.0, None],
    }
    pyreadstat.write_sav(
        pl.concat([pl.DataFrame(columns)] * 200),
        tmp_path / "t",
        variable_value_labels={
            "dose": {1: "10", 2: "20", 9: "refused"},
            "age": {99: "unknown"},
            "scale": {1: "low", 3: "high"},
        },
        missing_ranges={"dose": [9], "age": [{"lo": 98, "hi": 99}]},
        variable_format={"spent": "TIME8"},
    )
    _, contents, rows = read(tmp_path / "t")
    assert contents[:4] == ["string", "number", "string", "date"]
    three = [
        ("10", 30, "low", 2, 1.25),
        ("20", None, "2", None, 0.25),
        (None, 41.5, "high", -1, None),
    ]
    assert rows == three * 200


def test_stata_labels_gaps_and_dates(tmp_path, read):
    frame = pd.DataFrame({"y": [1, "a", 2], "day": [3653.0, 3654.0, 3655.0]})
    pyreadstat.write_dta(
        frame,
        tmp_path / "t",
        variable_value_labels={"y": {1: "no", 2: "yes", "a": "refused"}},
        missing_user_values={"y": ["a"]},
        variable_format={"day": "%tdnn/dd/CCYY"},
    )
    assert read(tmp_path / "t")[1:] == (["string", "date"], [("no", 0), (None, 1), ("yes", 2)])
    noon = datetime(1970, 1, 1) + timedelta(hours=36)
    frame = pd.DataFrame({"y": pd.Categorical(["p", "q"]), "at": [noon, noon]})
    frame.to_stata(tmp_path / "t", write_index=False, version=114)
    assert read(tmp_path / "t")[2] == [("p", 1.5), ("q", 1.5)]


@pytest.mark.parametrize("form", ["sav", "dta", "xpt", "sas7bdat"])
def test_columns_that_are_empty_in_the_first_blocks(tmp_path, read, shrunk, form):
    last = {"x": 2.5, "day": date(1970, 1, 3), "at": datetime(1970, 1, 2, 12), "clock": time(6)}
    frame = pl.DataFrame({name: [None] * 600 + [value] for name, value in last.items()})
    WRITERS[form](frame, tmp_path / "t")
    assert read(tmp_path / "t")[2] == [(None,) * 4] * 600 + [(2.5, 2, 1.5, 0.25)]


def test_a_late_value_without_a_label(tmp_path, read, shrunk):
    frame = pl.DataFrame({"y": [1.0] * 3000 + [2.0]})
    pyreadstat.write_sav(frame, tmp_path / "t", variable_value_labels={"y": {1: "a"}})
    assert read(tmp_path / "t")[2] == [("a",)] * 3000 + [("2",)]


def test_an_absent_library_gets_the_install_command(tmp_path, monkeypatch):
    pyreadstat.write_sav(TABLE, tmp_path / "t")
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(InputError, match=r'pip install "\.\[formats\]"'):
        FileSource([tmp_path / "t"])
