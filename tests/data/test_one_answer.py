"""One table gives one answer, in whichever format or library it is learned and asked about.

To cover another format, add a line to `WRITERS`.
"""

import bz2
import gzip
import shutil
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

import bayesrule as br

pytestmark = pytest.mark.filterwarnings("error::bayesrule.BayesruleWarning")

ROWS = 60
NOON = datetime(2024, 1, 31, 12)
MEASUREMENTS = {
    "length": (pa.float64(), lambda k: k * 0.37 + 0.01),
    "count": (pa.int64(), lambda k: k * 1000 - 2000),
    "price": (pa.decimal128(8, 2), lambda k: Decimal(k * 110) / 100),
    "day": (pa.date32(), lambda k: date(2024, 1, 1) + timedelta(9 * k)),
    "moment": (pa.timestamp("us"), lambda k: NOON + timedelta(hours=6 * k)),
    "clock": (pa.time64("us"), lambda k: time(3 * k, 30)),
    "wait": (pa.duration("us"), lambda k: timedelta(hours=9 * k)),
}
LEVELS = {
    "colour": (pa.string(), lambda k: ["caf\u00e9", "青", "red"][k % 3]),
    "paid": (pa.bool_(), lambda k: k > 2),
    "account": (pa.int64(), lambda k: 9_007_199_254_740_992_001 + k),
    "grade": (pa.int64(), lambda k: k),
    "dose": (pa.float32(), lambda k: (k + 1) / 10),
    "batch": MEASUREMENTS["day"],
    "shift": MEASUREMENTS["moment"],
    "slot": MEASUREMENTS["clock"],
    "delay": MEASUREMENTS["wait"],
}
KINDS = dict.fromkeys(["grade", "dose", "batch", "shift", "slot", "delay"], "categorical")
"""The others are recognised."""


def make_table(seed):
    """Every column tells a little about the class `y`, and has gaps."""
    rng = np.random.default_rng(seed)
    y, columns = rng.permutation(ROWS) % 2, {}
    for name, (dtype, value) in (MEASUREMENTS | LEVELS).items():
        steps, gaps = rng.binomial(6, 0.45 + 0.1 * y).tolist(), rng.random(ROWS) < 0.08
        cells = [None if gap else value(k) for k, gap in zip(steps, gaps, strict=True)]
        columns[name] = pa.array(cells, dtype)
    return pa.table(columns | {"y": np.array(["no", "yes"])[y]})


def numpy_frame(table):
    """A gap makes floats of whole numbers, so the long codes are held as Python's."""
    return table.to_pandas().assign(account=pd.Series(table["account"].to_pylist(), dtype=object))


def nullable_frame(table):
    dtypes = {pa.int64(): "Int64", pa.float32(): "Float32", pa.float64(): "Float64"}
    dtypes |= {pa.bool_(): "boolean", pa.string(): "string"}
    mapping = {arrow: pd.api.types.pandas_dtype(name) for arrow, name in dtypes.items()}
    return table.to_pandas(types_mapper=mapping.get)


def arrow_frame(table):
    return table.to_pandas(types_mapper=pd.ArrowDtype)


def text_durations(table):
    return pl.from_arrow(table).with_columns(pl.col(pl.Duration).dt.to_string())


def as_csv(table):
    return text_durations(table).write_csv().encode()


def for_spreadsheet(table):
    """A spreadsheet's numbers have 15 digits, so it holds long codes as text."""
    return text_durations(table).with_columns(pl.col("account").cast(str))


def plain_types(table):
    """Only doubles and strings."""
    frame = for_spreadsheet(table).with_columns(
        pl.col(pl.Decimal, pl.Float32).cast(str).cast(float)
    )
    return frame.with_columns(pl.exclude(pl.Float64, pl.Int64).cast(str), pl.col(pl.Int64) * 1.0)


def ods(table, path):
    with path.open("wb") as out:
        plain_types(table).to_pandas().to_excel(out, engine="odf", index=False)


def zipped(table, path):
    (folder := path.with_suffix("")).mkdir()
    (folder / "table.csv").write_bytes(as_csv(table))
    shutil.make_archive(folder, "zip", folder)


def parts(table, path):
    pq.write_to_dataset(table, path, max_rows_per_file=25, row_group_size=25)


def file(suffix, write):
    def written(table, folder):
        path = folder / f"table{len(list(folder.iterdir()))}.{suffix}"
        write(table, path)
        return path

    return written


def two_files(table, folder):
    return [WRITERS["Polars CSV"](table[:25], folder), WRITERS["Parquet"](table[25:], folder)]


IN_MEMORY = {
    "pandas": lambda t, _: numpy_frame(t),
    "pandas nullable": lambda t, _: nullable_frame(t),
    "pandas pyarrow": lambda t, _: arrow_frame(t),
    "Polars": lambda t, _: pl.from_arrow(t),
    "pyarrow": lambda t, _: t,
    "dict of columns": lambda t, _: t.to_pydict(),
    "rows as dicts": lambda t, _: t.to_pylist(),
    "Dask": lambda t, _: dd.from_pandas(arrow_frame(t), npartitions=2),
}
WRITERS = IN_MEMORY | {
    "pandas CSV": file("csv", lambda t, path: numpy_frame(t).to_csv(path, index=False)),
    "Polars CSV": file("csv", lambda t, path: text_durations(t).write_csv(path)),
    "TSV": file("tsv", lambda t, path: arrow_frame(t).to_csv(path, sep="\t", index=False)),
    "gzip": file("gz", lambda t, path: path.write_bytes(gzip.compress(as_csv(t)))),
    "bzip2": file("bz2", lambda t, path: path.write_bytes(bz2.compress(as_csv(t)))),
    "zip": file("zip", zipped),
    "xlsx": file("xlsx", lambda t, path: for_spreadsheet(t).write_excel(path)),
    "ods": file("ods", ods),
    "JSON Lines": file("jsonl", lambda t, path: text_durations(t).write_ndjson(path)),
    "JSON": file("json", lambda t, path: text_durations(t).write_json(path)),
    "SPSS": file("sav", lambda t, path: pyreadstat.write_sav(plain_types(t), path)),
    "Stata": file("dta", lambda t, path: pyreadstat.write_dta(plain_types(t), path)),
    "Parquet folder": file("parquet", parts),
    "Parquet": file("parquet", pq.write_table),
    "two files": two_files,
}
"""Each takes an Arrow table and a folder, and returns what a user would pass."""


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    """The training table and the cases in every form. The cases have their columns reversed."""
    folder, train, cases = tmp_path_factory.mktemp("tables"), make_table(0), make_table(1)
    cases = cases.select(cases.column_names[::-1])
    return {name: (write(train, folder), write(cases, folder)) for name, write in WRITERS.items()}


def as_float(cell):
    if isinstance(cell, time):
        return cell.hour + cell.minute / 60
    if isinstance(cell, date):
        return (pd.Timestamp(cell) - NOON).total_seconds()
    return cell.total_seconds() if isinstance(cell, timedelta) else float(cell)


def naive_bayes(train, cases):
    """P(yes) by the textbook: normal densities, and add-one smoothing over the seen levels."""
    odds, rows = np.zeros(len(cases)), train.to_pylist()
    for label, sign in ("yes", 1), ("no", -1):
        odds += sign * np.log(sum(row["y"] == label for row in rows))
        for name in MEASUREMENTS | LEVELS:
            seen = {row[name] for row in rows} - {None}
            own = [row[name] for row in rows if row["y"] == label and row[name] is not None]
            numbers = np.array([as_float(cell) for cell in own]) if name in MEASUREMENTS else None
            for i, cell in enumerate(cases[name].to_pylist()):
                if cell is not None and numbers is not None:
                    z = (as_float(cell) - numbers.mean()) / numbers.std()
                    odds[i] -= sign * (z**2 / 2 + np.log(numbers.std()))
                elif cell in seen:
                    odds[i] += sign * np.log((own.count(cell) + 1) / (len(own) + len(seen)))
    return 1 / (1 + np.exp(-odds))


@pytest.fixture(scope="module")
def expected():
    return naive_bayes(make_table(0), make_table(1))


def assert_answers(model, tables, expected, forms=WRITERS):
    for form in forms:
        found = np.asarray(model.predict_proba(tables[form][1]))[:, 1]
        np.testing.assert_allclose(found, expected, atol=1e-8, err_msg=form)


@pytest.mark.parametrize("form", WRITERS)
def test_every_pairing_of_fit_and_predict(form, tables, expected, tmp_path):
    br.fit(tables[form][0], "y", model="naive", kinds=KINDS).save(tmp_path / "model.json")
    assert_answers(br.load(tmp_path / "model.json"), tables, expected)


@pytest.mark.parametrize("form", IN_MEMORY)
def test_every_pairing_in_an_estimator(form, tables, expected):
    train = make_table(0)
    estimator = br.NaiveBayes(kinds=KINDS).fit(WRITERS[form](train.drop("y"), None), train["y"])
    assert_answers(estimator, tables, expected, IN_MEMORY)


def test_an_update_from_any_form_adds_to_the_same_counts(tables):
    model = br.fit(tables["pandas CSV"][0], "y", model="naive", kinds=KINDS)
    expected = naive_bayes(pa.concat_tables([make_table(0), make_table(1)]), make_table(1))
    for _, more in tables.values():
        assert_answers(model.update(more), tables, expected, ["Polars"])


def test_the_default_model_is_the_same_from_any_form(tables):
    models = [br.fit(train, "y", kinds=KINDS) for train, _ in tables.values()]
    expected = models[0].predict_proba(tables["pyarrow"][1])[:, 1]
    for model, form in zip(models, reversed(WRITERS), strict=True):
        assert_answers(model, tables, expected, [form])
