"""Samples in runs, and group keys that agree in every kind of source."""

import gzip
import subprocess
import sys

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest

from bayesrule.base.errors import InputError
from bayesrule.data.batch import Coded, factorize, joined
from bayesrule.data.hashing import column_hashes
from bayesrule.data.roles import Roles
from bayesrule.data.sampling import sample_rows
from bayesrule.data.source import Selection
from bayesrule.data.sources import in_memory, open_source

KINDS = ["pandas", "polars", "dask", "csv", "gzip", "files", "parquet"]


@pytest.fixture
def source_of(tmp_path):
    def source_of(frame, kind):
        if kind in ("pandas", "polars"):
            return open_source(frame if kind == "pandas" else pl.from_pandas(frame))
        if kind == "dask":
            return open_source(dd.from_pandas(frame, npartitions=3))
        parts = [frame[:1000], frame[1000:]] if kind == "files" else [frame]
        paths = [tmp_path / f"{kind}{k}" for k in range(len(parts))]
        for part, path in zip(parts, paths, strict=True):
            text = part.to_csv(index=False).encode()
            path.write_bytes(gzip.compress(text) if kind == "gzip" else text)
            if kind == "parquet":
                part.to_parquet(path, index=False)
        return open_source(paths)

    return source_of


@pytest.mark.parametrize(
    ("total", "wanted", "runs"),
    [(10**7, 2**16, 2048), (10**6, 1000, 200), (10**6, 50, 50), (2**40, 6400, 200)],
)
def test_a_sample_is_one_run_from_each_stratum(total, wanted, runs):
    rows = sample_rows(total, wanted)
    by_run = rows.reshape(runs, -1)
    assert (np.diff(by_run) == 1).all()
    assert (by_run[:, wanted // runs // 2] * runs // total == np.arange(runs)).all()


@pytest.mark.parametrize(("total", "wanted"), [(0, 5), (5, 0), (5, 5), (6, 5), (7001, 7000)])
def test_a_sample_never_repeats_a_row(total, wanted):
    rows = sample_rows(total, wanted)
    assert len(rows) == min(total, wanted)
    assert (np.diff([-1, *rows, total]) > 0).all()


@pytest.mark.parametrize("batch_bytes", [2**23, 2**16])
@pytest.mark.parametrize("kind", KINDS)
def test_every_source_samples_the_same_rows(source_of, monkeypatch, kind, batch_bytes):
    monkeypatch.setattr("bayesrule.base.sizes.BATCH_BYTES", batch_bytes)
    x = np.tile(np.arange(20_000), 2)
    remarks = np.where(x % 700 < 100, 'a long\n"quoted", remark' * 5, "b")
    source = source_of(pd.DataFrame({"x": x, "remark": remarks}), kind)
    selection = Selection((0, 1), ("number", "string"))
    sample, whole = source.sample(selection, 6400)
    rows = sample_rows(len(x), 6400)
    assert not whole
    assert sample.numbers([0])[:, 0].tolist() == x[rows].tolist()
    assert sample.coded(1).tolist() == remarks[rows].tolist()
    assert len(np.unique(x[rows])) < 6200  # It shows that the rows occur twice.
    every = joined(list(source.map(lambda batch: batch, selection)))
    assert sample.ids.tolist() == every.ids[rows].tolist()
    assert np.count_nonzero(np.diff(every.ids) != 1) <= 2


@pytest.mark.parametrize("value", [7, 0, -3, 2**53, 0.1, -2.5e-7, 1e16, 1e300, np.inf])
def test_a_number_hashes_as_its_text(value):
    columns = [np.array([value]), np.array([float(value)]), np.array([str(value)], object)]
    columns += [Coded(np.array([1]), [level]) for level in (value, str(float(value)))]
    if abs(value) < 10:
        columns.append(np.array([value], np.float32))
    assert len({column_hashes(column)[0] for column in columns}) == 1


def test_different_values_hash_differently():
    texts = ["7", "07", "+7", "7.00", "-", "e", "1.1", "1.10", "nan", "细胞", "\ud800", "9" * 5000]
    texts += ["a" * n + end for n in (7, 8, 31, 32, 99) for end in "bc"]
    texts += [str(2**63 + k) for k in range(3)] + [f"s{k}" for k in range(50_000)]
    hashes = column_hashes(np.array([None, *texts], object))
    assert hashes.dtype == np.uint64
    assert hashes[0] == 0
    assert len(np.unique(hashes)) == len(texts) + 1
    assert column_hashes(np.array([2**63 + 1], np.uint64))[0] == hashes[-50_002]
    assert column_hashes(np.array([np.nan, -0.0])).tolist() == [0, *column_hashes(np.array([0]))]
    assert len(column_hashes(factorize(np.array([], object)))) == 0


def test_hashes_are_the_same_in_another_process_and_need_no_polars():
    code = (
        "import sys; from bayesrule.data.sources import in_memory;"
        "from bayesrule.data.source import Selection;"
        "source = in_memory([[1.5, 'a']], groups=['ann']); source.contents();"
        "batch, _ = source.sample(Selection((0,), ('number',)), 9);"
        "print(batch.groups[0], 'polars' in sys.modules)"
    )
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert printed == f"{column_hashes(np.array(['ann']))[0]} False\n"


@pytest.mark.parametrize("subjects", [[7, 8, None], ["ann", "bo", None]])
@pytest.mark.parametrize("kind", KINDS)
def test_group_keys_agree_between_sources(source_of, shrunk, kind, subjects):
    frame = pd.DataFrame({"x": range(1200), "subject": subjects * 400})
    source, selection = source_of(frame, kind), Selection((0,), ("number",), group=1)
    every = joined(list(source.map(lambda batch: batch, selection)))
    keys = every.groups.reshape(-1, 3)
    assert (keys[:, :2] == column_hashes(np.array(subjects[:2]))).all()
    assert len(np.unique(keys)) == 402
    rows = sample_rows(1200, 100)
    assert (source.sample(selection, 100)[0].groups == every.detached(rows).groups).all()


def test_a_group_column_is_no_feature():
    frame = pd.DataFrame({"subject": ["a", "b"], "x": [1.0, 2.0], "y": [0, 1]})

    def roles(group):
        return Roles.of(in_memory(frame), "y", (), None, None, False, "gaussian", False, group)

    schema, selection = roles("Subject").arranged()
    assert (schema.group, schema.kinds, selection.group) == ("subject", ("ignore", "gaussian"), 0)
    assert schema.selection(in_memory(frame[["x"]])).group is None
    assert schema.labelled_selection(in_memory(frame[["y", "x", "subject"]])).group == 2
    assert schema.labelled_selection(in_memory(frame[["x", "y"]])).group is None
    with pytest.raises(InputError, match="both `target=` and `group=`"):
        roles("y")
    with pytest.raises(InputError, match="groups have the shape"):
        in_memory(frame, groups=[1])
