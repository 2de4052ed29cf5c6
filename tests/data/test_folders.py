"""Folders and archives of parts, with hive columns."""

import gzip
import pickle
import shutil

import polars as pl
import pytest

import bayesrule as br
from bayesrule.base.errors import InputError
from bayesrule.data.cluster import ClusterFiles
from bayesrule.data.files import FileSource
from bayesrule.data.readers import folder


@pytest.fixture
def save(tmp_path):
    def save(files):
        for name, content in files.items():
            (path := tmp_path / "table" / name).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, dict):
                pl.DataFrame(content).write_parquet(path)
            else:
                path.write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / "table"

    return save


@pytest.mark.parametrize("archived", [False, True])
def test_parts_are_one_table(save, select, rows_in, monkeypatch, archived):
    monkeypatch.setattr(folder, "_KEPT_BYTES", 0)
    path = save(
        {
            "year=2023/site=a%2Fb/part-2": {"x": [1, 2], "y": ["p", "q"]},
            "year=2023/site=a%2Fb/part-10": {"y": ["q"], "x": [2.5]},
            "year=2023/site=a%2Fb/.part-2.crc": b"\0crc",
            "year=2024/site=__HIVE_DEFAULT_PARTITION__/part": gzip.compress(b"x,y\n3,p\n"),
            "year=2024/site=c/empty": "",
            "year=2024/site=c/header": "x,y\n",
            "year=2024/site=c/part": "X;Y\n4;q\n",
            "_SUCCESS": "done",
            "_temporary/0/part": "x,y\n9,p\n",
        }
    )
    source = ClusterFiles([shutil.make_archive(path, "zip", path) if archived else path])
    assert source.names == ("year", "site", "x", "y")
    assert source.contents() == ["number", "string", "number", "string"]
    selection = select(source, ["year", "x"], ["site", "y"])
    batch = source.sample(selection, 100)[0]
    (task,) = pickle.loads(pickle.dumps(list(source.tasks(selection))))
    expected = [(2023, 1, "a/b", "p"), (2023, 2, "a/b", "q"), (2023, 2.5, "a/b", "q")]
    expected += [(2024, 3, None, "p"), (2024, 4, "c", "q")]
    assert rows_in(batch) == rows_in(*task()) == expected
    assert batch.where(4).endswith("site=c/part, line 2")


@pytest.mark.parametrize("header", ["", "x,y\n", "Export\n\nx,y\n"])
def test_batches_and_samples_cross_the_parts(save, shrunk, select, rows_in, header):
    lines = [f"{i},c{i % 3}\n" for i in range(3000)]
    parts = {f"part-{k}": header + "".join(lines[250 * k : 250 * (k + 1)]) for k in range(12)}
    source = FileSource([save(parts)])
    selection, expected = select(source, source.names[:1], source.names[1:]), range(3000)
    batches = [part() for part in source.parts(selection)]
    assert rows_in(*batches) == [(i, f"c{i % 3}") for i in expected]
    sample = source.sample(selection, 300)[0]
    assert rows_in(sample) == [(i, f"c{i % 3}") for i in sample.ids]


def test_a_hive_column_that_the_parts_hold_keeps_its_place(tmp_path, whole, rows_in):
    frame = pl.DataFrame({"x": [1.5, 2.5], "y": ["01", "b"]})
    frame.write_parquet(tmp_path / "table", partition_by="y")
    source = FileSource([tmp_path / "table"])
    assert source.names == ("x", "y")
    assert rows_in(whole(source, ["x"], ["y"])) == frame.rows()


def test_parquet_parts_named_one_by_one_have_their_hive_columns(save, whole, rows_in):
    path = save({"y=a/part": {"x": [1]}, "y=b/part": {"x": [2]}})
    source = FileSource(sorted(path.glob("*/part")))
    assert rows_in(whole(source, ["x"], ["y"])) == [(1, "a"), (2, "b")]


def test_sparse_parts_have_the_columns_of_the_widest(save, whole, rows_in):
    source = FileSource([save({"a": "1 1:5\n", "b": "0 2:6\n"})])
    assert rows_in(whole(source, source.names)) == [(5, 0, 1), (0, 6, 0)]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a": "x,y\n1,p\n", "b": "x,y,z\n1,p,2\n"}, "different columns: only one has 'z'"),
        ({"a": {"x": [1]}, "b": {"z": [1]}}, "different columns"),
        ({"a": {"x": [1]}, "k=1/b": {"x": [1]}}, "different hive columns"),
        ({"a": {"x": [1]}, "_delta_log/0.json": "{}"}, "Delta table"),
        ({"_SUCCESS": ""}, "no file of data"),
    ],
)
def test_parts_of_different_tables_are_refused(save, files, message):
    with pytest.raises(InputError, match=message):
        FileSource([save(files)])


def test_a_folder_is_not_counted_twice(save):
    path = save({"a": "x,y\n1,p\n2,p\n", "b": "x,y\n4,q\n6,q\n"})
    with pytest.raises(InputError, match="count twice"):
        br.fit([path, path], model="naive")
