"""Reading each format through a source, beside its library alone. The target is 1.3 times at most.

python benchmarks/formats.py [--rows 200000] [FORMAT ...]
"""

import argparse
import bz2
import gzip
import sys
import tempfile
import zipfile
from pathlib import Path

import arff
import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import xlwt
from python_calamine import CalamineWorkbook
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from timing import best_time, duration

from bayesrule.data.files import FileSource
from bayesrule.data.source import Selection

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

SMALL = 1000
CLASSES = ["low", "middle", "high"]


def table(rows):
    rng = np.random.default_rng(0)
    numbers = pl.DataFrame(rng.normal(size=(rows, 8)).round(4), [f"x{j}" for j in range(8)])
    return numbers.with_columns(y=pl.Series(CLASSES).gather(rng.integers(3, size=rows)))


def read_source(path):
    """Open a file, type its columns, and make every batch."""
    source = FileSource([path])
    forms = tuple("string" if content == "string" else "number" for content in source.contents())
    return source.total(len, Selection(tuple(range(len(forms))), forms))


def compressed(module):
    return (
        lambda frame, path: path.write_bytes(module.compress(frame.write_csv().encode())),
        lambda path: pl.read_csv(module.decompress(path.read_bytes())),
    )


def statistical(write, read):
    return write, lambda path: read(path, output_format="polars")


def write_zip(frame, path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("t.csv", frame.write_csv())


def write_xls(frame, path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for i, row in enumerate([frame.columns, *frame.rows()]):
        for j, cell in enumerate(row):
            sheet.write(i, j, cell)
    book.save(path)


def write_ods(frame, path):
    pd.DataFrame(frame.to_dict(as_series=False)).to_excel(path, engine="odf", index=False)


def write_arff(frame, path):
    header = ["@relation t", *(f"@attribute {name} numeric" for name in frame.columns[:-1])]
    header += [f"@attribute y {{{','.join(CLASSES)}}}", "@data"]
    path.write_text("\n".join([*header, frame.write_csv(include_header=False)]))


def write_libsvm(frame, path):
    dump_svmlight_file(frame.drop("y").to_numpy(), frame["y"].rank("dense").to_numpy(), str(path))


def write_embeddings(frame, path):
    frame.select(v=pl.concat_list(pl.exclude("y")), y="y").write_parquet(path)


def write_hive(frame, path):
    frame.write_parquet(path, partition_by="y")


def write_csv_parts(frame, path):
    path.mkdir()
    for k, part in enumerate(frame.iter_slices(frame.height // 4)):
        part.write_csv(path / f"part-{k}.csv")


def read_sheet(path):
    book = CalamineWorkbook.from_path(path)
    return book.get_sheet_by_index(0, load_merged_cells=False).to_python()


# The library, the large file's share of `--rows`, how to write it, and how the library reads it.
FORMATS = {
    "csv": ("Polars", 5, pl.DataFrame.write_csv, pl.read_csv),
    "parquet": ("Polars", 5, pl.DataFrame.write_parquet, pl.read_parquet),
    "embeddings": ("Polars", 5, write_embeddings, pl.read_parquet),
    "hive": ("Polars", 5, write_hive, pl.read_parquet),
    "parts": ("Polars", 5, write_csv_parts, lambda path: pl.read_csv(path / "*.csv")),
    "jsonl": (
        "Polars",
        1,
        pl.DataFrame.write_ndjson,
        lambda path: pl.read_ndjson(path, infer_schema_length=None),
    ),
    "gz": ("gzip, Polars", 1, *compressed(gzip)),
    "zst": ("zstd, Polars", 2, *compressed(zstd)),
    "bz2": ("bz2, Polars", 0.5, *compressed(bz2)),
    "zip": (
        "zipfile, Polars",
        1,
        write_zip,
        lambda path: pl.read_csv(zipfile.ZipFile(path).read("t.csv")),
    ),
    "xlsx": ("python-calamine", 0.1, pl.DataFrame.write_excel, read_sheet),
    "xls": ("python-calamine", 0.1, write_xls, read_sheet),
    "ods": ("python-calamine", 0.025, write_ods, read_sheet),
    "arff": ("liac-arff", 0.5, write_arff, lambda path: arff.loads(path.read_text())),
    "libsvm": ("scikit-learn", 0.5, write_libsvm, load_svmlight_file),
    "sav": ("pyreadstat", 0.5, *statistical(pyreadstat.write_sav, pyreadstat.read_sav)),
    "dta": ("pyreadstat", 0.5, *statistical(pyreadstat.write_dta, pyreadstat.read_dta)),
    "xpt": ("pyreadstat", 0.5, *statistical(pyreadstat.write_xport, pyreadstat.read_xport)),
    "sas7bdat": (
        "pyreadstat",
        0.5,
        *statistical(pyreadstat.write_sas7bdat, pyreadstat.read_sas7bdat),
    ),
}


def measure(name, rows, folder):
    library, _, write, read = FORMATS[name]
    write(table(rows), path := Path(folder, f"{rows}.{name}"))
    assert read_source(path) == rows
    theirs, ours = (
        best_time(lambda job=job: job(path), seconds=0.1, least=2) for job in (read, read_source)
    )
    cells = name, f"{rows:,}", library, duration(theirs), duration(ours), f"{ours / theirs:.2f}"
    print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="*", default=list(FORMATS))
    parser.add_argument("--rows", type=int, default=200_000)
    arguments = parser.parse_args()
    print("| Format | Rows | Library | Its time | bayesrule | Ratio |\n|---|--:|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.formats:
            for rows in SMALL, int(FORMATS[name][1] * arguments.rows):
                measure(name, rows, folder)
