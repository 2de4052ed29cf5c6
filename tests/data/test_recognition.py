"""Only what is plainly an id is left out, and an unlikely default target gets a question."""

import gzip

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import bayesrule as br

pytestmark = pytest.mark.filterwarnings("ignore::bayesrule.BayesruleWarning")

ROWS = 300
RNG = np.random.default_rng(0)
COUNT = np.arange(ROWS)
TABLE = pd.DataFrame({"x": RNG.normal(size=ROWS), "y": np.repeat(["a", "b", "c"], ROWS // 3)})
IDS = {
    "n": COUNT + 1001,
    "falling": COUNT[::-1],
    "shuffled": RNG.permutation(ROWS),
    "restarting": COUNT % (ROWS // 3),
    "thinned": RNG.permutation(400)[:ROWS],
    "id": np.where(COUNT == 7, np.nan, RNG.permutation(10**5)[:ROWS]),
    "index": RNG.permutation(10**5)[:ROWS],
    "written": pd.date_range("2024-01-01", periods=ROWS, freq="7h"),
    "epoch": 1_700_000_000 + 60 * COUNT,
}
MEASUREMENTS = {
    "sweep": 5 * COUNT,
    "even": 2 * COUNT,
    "fine": COUNT / 10,
    "dose": COUNT,
    "income": np.sort(RNG.permutation(3000)[:ROWS]) + 20_000,
    "revenue": 5e9 + 1e7 * COUNT,
    "class_rank": RNG.permutation(ROWS) + 1,
    "price_index": RNG.permutation(2000)[:ROWS],
    "hour": COUNT % 24,
    "elapsed": pd.to_timedelta(COUNT, "h"),
}


def test_ids_are_left_out_and_measurements_kept(both_ways):
    model = br.fit(TABLE.assign(**IDS, **MEASUREMENTS), "y", model="naive")
    assert {name for name, kind in model.columns.items() if kind == "ignore"} == IDS.keys()


@pytest.mark.parametrize("rows", [slice(None, None, 7), slice(None, None, 40)])
def test_the_index_of_a_frame_is_no_feature_and_no_target(rows, tmp_path):
    frame = TABLE[rows].sample(frac=1, random_state=0)
    frame.to_csv(tmp_path / "t.csv")
    frame.to_parquet(tmp_path / "t.parquet")
    for table in tmp_path / "t.csv", tmp_path / "t.parquet", pd.read_csv(tmp_path / "t.csv"):
        model = br.fit(table, model="naive")
        assert model.classes == ["a", "b", "c"]
        assert [name for name, kind in model.columns.items() if kind != "ignore"] == ["x"]


@pytest.mark.parametrize(
    "text",
    [
        "v1,v2,\n" + ("spam,win cash,\nham,see you,\n" * 5 + "ham,so,later\n") * 2,
        "".join(f"{170 + k}\t{60 + k % 8}\n" for k in range(10)),
        "x,y,id\n" + "".join(f"{k % 5},{k % 2},{k}\n" for k in range(30)),
        "x,y,name\n" + "".join(f"{k % 5},{k % 2},n{k}\n" for k in range(30)),
        "y,x\n" + "".join(f"{k % 2},{k % 30}.5\n" for k in range(200)),
    ],
)
def test_an_unlikely_default_target_gets_a_question(text, tmp_path):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(br.InputError, match=r"The last column .* `target=`"):
        br.fit(tmp_path / "t.csv")
    assert br.fit(tmp_path / "t.csv", text.split("\n")[0].replace("\t", ",").count(",") + 1).classes


@pytest.mark.parametrize("index", [["site"], ["visit"], ["site", "visit"]])
def test_a_named_index_is_no_feature_and_no_target(index, tmp_path):
    levels = {"site": np.repeat(["p", "q"], ROWS // 2), "visit": COUNT // 7}
    frame = TABLE.assign(**{name: levels[name] for name in index}).set_index(index)
    (folder := tmp_path / "parts").mkdir()
    frame.to_parquet(file := tmp_path / "t[1].parquet")
    (packed := tmp_path / "t.gz").write_bytes(gzip.compress(file.read_bytes()))
    frame[:100].to_parquet(folder / "1.parquet")
    frame[100:].to_parquet(folder / "2.parquet")
    for table in file, packed, folder, pa.Table.from_pandas(frame):
        model = br.fit(table, model="naive")
        assert model.classes == ["a", "b", "c"]
        assert model.columns == {"x": "gaussian"} | dict.fromkeys(index, "ignore")
        assert any("index of a pandas frame" in note for note in model.notes)
        stated = br.fit(table, model="naive", kinds={index[0]: "categorical"})
        assert stated.columns[index[0]] == "categorical"
        assert br.fit(table, index[0], model="naive").classes == sorted(set(levels[index[0]]))


@pytest.mark.parametrize("header", ['"x" "y"', '"","x","y"'])
@pytest.mark.parametrize("rows", [6, 40])
def test_the_row_names_of_r_are_left_out(header, rows, tmp_path):
    mark = "," if "," in header else " "
    body = [mark.join([f'"Mazda Wagon R{k}"', f"{k % 5}.5", "ab"[k % 2]]) for k in range(rows)]
    (tmp_path / "t.txt").write_text("\n".join([header, *body]))
    model = br.fit(tmp_path / "t.txt", model="naive")
    assert model.columns == {"column_1": "ignore", "x": "gaussian"}


def test_an_estimator_keeps_the_names_of_an_arrow_table():
    table = pa.table({"b": TABLE.x, "a": COUNT % 7})
    assert br.NaiveBayes().fit(table, TABLE.y).feature_names_in_.tolist() == ["b", "a"]
