"""The API answers as the library does, and refuses what it cannot read."""

import io
import json
import tempfile
from urllib.parse import unquote

import numpy as np
import polars as pl
import pytest
from openapi_spec_validator import validate

import bayesrule as br
from bayesrule.server import work
from bayesrule.training.fields import model_fields

pytestmark = pytest.mark.filterwarnings("ignore::bayesrule.BayesruleWarning")

PLAIN = {
    "id": "P1",
    "age": "61",
    "weight": "80.5 kg",
    "oxygen": "93%",
    "smoker": "true",
    "ward": "east",
    "seen": "2024-07-01",
    "remarks": "tired walks",
}


def decided(client, rows, **options):
    response = client.post("/decide", json={"rows": rows, **options})
    assert response.status_code == 200, response.text
    return response.json()


def posteriors(answer):
    return np.array([list(row["posterior"].values()) for row in answer["rows"]])


def warnings_of(response):
    return " ".join(json.loads(unquote(response.headers["warnings"])))


def test_every_way_of_writing_a_row_gives_the_posterior_of_its_file(clinic, client_of, tmp_path):
    client, model = client_of(clinic), br.load(clinic)
    same = [
        {},
        {"age": 61, "weight": 80.5, "oxygen": 0.93, "smoker": True},
        {"age": "６１", "weight": "８０.５ kg", "oxygen": "９３％", "smoker": 1},
        {"age": " 61.0 ", "smoker": "TRUE", "ward": " East", "outcome": "well"},
    ]
    gaps = [{"age": None}, {"age": ""}, {"age": "NA"}]
    for changes, cells in (same, PLAIN), (gaps, PLAIN | {"age": None}):
        pl.DataFrame([cells]).write_csv(tmp_path / "row.csv")
        expected, rows = model.decide(tmp_path / "row.csv").posterior, [PLAIN | c for c in changes]
        for row in rows:
            assert posteriors(decided(client, [row])).tolist() == expected.tolist(), row
        assert np.allclose(posteriors(decided(client, rows)), expected, rtol=1e-12, atol=0)
    without = {name.upper(): cell for name, cell in PLAIN.items() if name not in ("age", "id")}
    assert posteriors(decided(client, [without])).tolist() == expected.tolist()


@pytest.mark.parametrize("name", ["auto", "naive", "tan", "aode", "lda", "qda", "neighbors"])
def test_each_model_answers_as_it_explains(name, examples, client_of, tmp_path):
    study = pl.read_csv(examples / "study.csv").drop("cell_id")
    study = study.drop("border") if name in ("lda", "qda", "neighbors") else study
    br.fit(study, "diagnosis", model=name).save(tmp_path / "m.json")
    options = {"prior": {"malignant": "10%"}, "costs": {"malignant": 8}, "review": 0.3}
    why = br.load(tmp_path / "m.json").explain(study[:60], **options)
    client = client_of(tmp_path / "m.json")
    answer = decided(client, study[:60].to_dicts(), **options)
    rows = pl.DataFrame(answer["rows"])
    assert rows.columns == ["posterior", "decision", "risk", "note", "reasons"]
    assert np.allclose(posteriors(answer), why.posterior, rtol=1e-12, atol=0)
    assert rows["decision"].to_list() == why.decisions.decision.tolist()
    assert np.allclose(rows["risk"], why.decisions.risk)
    assert rows["reasons"].to_list() == [[*filter(None, own)] for own in why.reasons(3).rows()]
    if "border" in study.columns:
        (border,) = [f for f in model_fields(why.fitted, 10) if f.name == "border"]
        assert list(border.levels) == sorted(study["border"].drop_nulls().unique())


def test_the_stolen_car_of_the_textbook(examples, client_of, tmp_path):
    """With add-one smoothing, Yes has 4/7 × 2/7 × 3/7 and No has 3/7 × 4/7 × 4/7."""
    br.fit(examples / "cars.csv", model="naive").save(tmp_path / "m.json")
    client = client_of(tmp_path / "m.json", costs={"Yes": 5})
    car = [{"Color": "Red", "Type": "SUV", "Origin": "Domestic"}]
    (row,) = decided(client, car)["rows"]
    assert row["posterior"] == pytest.approx({"No": 2 / 3, "Yes": 1 / 3})
    assert (row["decision"], row["risk"]) == ("Yes", pytest.approx(2 / 3))
    (row,) = decided(client, car, costs=None)["rows"]
    assert (row["decision"], row["risk"]) == ("No", pytest.approx(1 / 3))
    assert row["reasons"] == ["Type = SUV", "Origin = Domestic"]
    assert decided(client, car, review=0.5)["rows"][0]["decision"] == "review"
    assert decided(client, []) == {"rows": []}


def test_own_actions_and_a_cost_from_a_column(clinic, client_of):
    loss = {"treat": {"ill": 1, "well": 3}, "wait": {"ill": "harm", "well": 0}}
    client = client_of(clinic, loss=loss)
    cheap, dear = decided(client, [PLAIN | {"harm": 0.5}, PLAIN | {"harm": "900"}])["rows"]
    ill = cheap["posterior"]["ill"]
    assert (cheap["decision"], cheap["risk"]) == ("wait", pytest.approx(0.5 * ill))
    assert (dear["decision"], dear["risk"]) == ("treat", pytest.approx(ill + 3 * (1 - ill)))
    assert "'harm'" in client.post("/decide", json={"rows": [PLAIN]}).json()["error"]
    assert 'data-column="harm"' in client.get("/").text


def test_a_loss_file_is_read_once(clinic, client_of, tmp_path):
    (losses := tmp_path / "losses.csv").write_text("action,ill,well\ntreat,1,3\nwait,20,0\n")
    client = client_of(clinic, loss=losses)
    losses.unlink()
    assert decided(client, [{}], prior={"ill": 0.5})["rows"][0]["risk"] == pytest.approx(2)


def test_a_capacity_does_not_depend_on_how_rows_are_sent(clinic, client_of):
    client, rows = client_of(clinic, capacity=0.2), pl.read_csv(clinic.with_suffix(".csv"))
    together = [row["decision"] for row in decided(client, rows.to_dicts())["rows"]]
    assert 0.1 < together.count("review") / len(rows) < 0.3
    first = together.index("review")
    assert decided(client, rows[first].to_dicts())["rows"][0]["decision"] == "review"


def test_bad_input_gets_its_cause_and_the_server_goes_on(clinic, client_of):
    client = client_of(clinic)
    for body, cause in [
        ({"rows": [{"agee": 3}]}, "The nearest is 'age'"),
        ({"rows": [{"age": 3, "AGE": 4}]}, "twice"),
        ({"rows": [{"age": "old"}]}, "'old' is not a number"),
        ({"rows": [PLAIN] * 5 + [{"age": "old"}]}, "row 6, column 'age'"),
        ({"rows": [{"weight": "170 lb"}]}, "'kg'"),
        ({"rows": [{"oxygen": 93}]}, "write the sign"),
        ({"rows": [{"seen": "2024-13-45"}]}, "2024-13-45"),
        ({"rows": [{"seen": 45000}]}, "dates"),
        ({"rows": [{"ward": "north"}] * 30}, "'north'"),
        ({"rows": [{"age": [1]}]}, "$.rows[0]"),
        ({"rows": [{}], "cost": {}}, "`cost`"),
        ({"rows": [{}], "prior": {"ill": 2}}, "from 0 to 1"),
        ({"rows": [{}], "prior": {"il": 0.2}}, "'ill'"),
        ({"rows": [{}], "costs": {"ill": -1}}, "-1"),
        ({"rows": [{}], "costs": {"ill": 10**400}}, "ill"),
        ({"rows": [{}], "costs": {"ill": "much"}}, "'much'"),
        ({"rows": [{}], "review": "5%"}, "capacity"),
        ({"rows": [{}], "variable": "age"}, "network"),
        ({"rows": [{}] * 10_001}, "10000"),
        ({}, "`rows`"),
        ([], "`object`"),
        (b"", "not JSON"),
        (b'{"rows": [{"ward": "\xff"}]}', "UTF-8"),
        (b'{"rows": [{"age": NaN}]}', "not JSON"),
        (b"[" * 100_000, "`object`"),
    ]:
        response = client.post("/decide", **{"content" if type(body) is bytes else "json": body})
        assert 400 <= response.status_code < 500, body
        assert cause in response.json()["error"]
    assert (client.get("/decide").status_code, client.get("/nothing").status_code) == (405, 404)
    assert "error" in client.get("/nothing").json()
    for extreme in 1e308, "inf", 10**400, "1e-400":
        answer = decided(client, [PLAIN | {"age": extreme}], story=True)
        assert posteriors(answer).sum() == pytest.approx(1)


def test_what_is_doubtful_is_warned_of_every_time(clinic, client_of):
    client = client_of(clinic)
    for _ in range(2):
        answer = decided(client, [PLAIN | {"ward": "north", "age": "61 months"}])
        assert answer["rows"][0]["note"] == "unseen value"
        assert ["'months'" in answer["warnings"][0], "'ward'" in answer["warnings"][1]] == [1, 1]
    assert "warnings" not in decided(client, [PLAIN])


def test_the_fields_are_written_as_the_columns_were(clinic):
    fields = {field.name: field for field in model_fields(br.load(clinic).fitted, 100)}
    types = ["number", "number", "number", "level", "level", "date", "text"]
    assert [field.type for field in fields.values()] == types
    table = pl.read_csv(clinic.with_suffix(".csv"))
    for name in "age", "oxygen":
        values = table[name].cast(str).str.strip_suffix("%").cast(float)
        usual = [float(end.removesuffix("%")) for end in fields[name].usual]
        assert usual == pytest.approx(np.quantile(values, [0.01, 0.99], method="lower"))
    assert fields["seen"].usual == tuple(table["seen"].sort()[[3, 395]])
    assert (fields["weight"].unit, fields["ward"].levels) == ("kg", ("east", "west"))


@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet"])
def test_a_file_is_decided_and_not_kept(
    ending, both_ways, clinic, client_of, tmp_path, monkeypatch
):
    from bayesrule.data.writers import write_table

    table, given = pl.read_csv(clinic.with_suffix(".csv")), tmp_path / f"in.{ending}"
    write_table([table.with_columns(ward=table["ward"].scatter(7, "north"))], given)
    monkeypatch.setattr(tempfile, "tempdir", str(folder := tmp_path / "temporary"))
    folder.mkdir()
    query = {"format": "parquet", "options": json.dumps({"costs": {"ill": 4}, "reasons": 1})}
    response = client_of(clinic).post("/decide/file", params=query, content=given.read_bytes())
    result = pl.read_parquet(response.content)
    expected = br.load(clinic).decide(given, costs={"ill": 4}).to_frame()
    assert result.columns == [*table.columns, *expected.columns, "reason_1"]
    assert result.select(expected.columns).equals(expected)
    assert result["id"].equals(table["id"])
    assert "1 has unseen levels, in 'ward'" in warnings_of(response)
    assert not list(folder.iterdir())


def test_a_bad_file_is_called_by_its_own_name(clinic, client_of, monkeypatch):
    client, whole = client_of(clinic, lang="zh"), clinic.with_suffix(".csv").read_bytes()
    for content in b"", b"%PDF-1.4", b"PK\x03\x04torn", whole.replace(b"age", b"years", 1):
        response = client.post("/decide/file", params={"name": "../a.csv"}, content=content)
        assert response.status_code == 422
        assert "../a.csv" in response.json()["error"]
        assert "upload" not in response.text
    assert client.post("/decide/file?format=exe", content=whole).status_code == 422
    nested, packed = pl.read_csv(whole).with_columns(tags=[1, 2]), io.BytesIO()
    nested.with_columns(age=nested["age"].cast(str).scatter(3, "old")).write_parquet(packed)
    response = client.post("/decide/file", content=packed.getvalue())
    assert pl.read_csv(response.content)["id"].equals(nested["id"])
    assert "'old' 不是" in warnings_of(response)
    monkeypatch.setattr(work, "FILE_ROWS", 399)
    assert "399" in client.post("/decide/file", content=whole).json()["error"]


def test_a_network_decides_any_variable(pump, examples, client_of):
    client, net = client_of(pump, variable="Bearing", costs={"worn": 5}), br.Network.read(pump)
    (hot, blank) = decided(client, [{"Heat": "high"}, {}], story=True)["rows"]
    assert hot["posterior"] == pytest.approx({"sound": 0.5625, "worn": 0.4375})
    assert (hot["decision"], hot["reasons"]) == ("worn", ["Heat = high"])
    (alone,) = decided(client, [{}], story=True)["rows"]
    assert (alone["posterior"], alone["reasons"]) == (pytest.approx(blank["posterior"]), [])
    other = decided(client, [{"Heat": "high"}], variable="Age")
    assert np.allclose(posteriors(other), net.query("Age", {"Heat": "high"}))
    for row in {"Heat": "hot"}, {"Haet": "high"}:
        assert client.post("/decide", json={"rows": [row]}).status_code == 422
    pumps = (examples / "pumps.csv").read_bytes()
    response = client.post("/decide/file", content=pumps)
    result = pl.read_csv(response.content)
    assert np.allclose(result["p_worn"], net.query("Bearing", examples / "pumps.csv")[:, 1])
    assert (result.columns[0], result.columns[-1]) == ("pump", "reason_3")
    assert "'pump'" in warnings_of(response)
    misspelt = client.post("/decide/file", content=pumps.replace(b"Noise", b"Noisee"))
    assert "'Noise'" in misspelt.json()["error"]
    aged = client.post("/decide/file", params={"options": '{"variable": "Age"}'}, content=pumps)
    assert pl.read_csv(aged.content)["p_old"].min() > 0


def test_soft_evidence_is_a_reason_too(pump, client_of):
    rows = [{"Heat": "high:0.8,normal:0.2", "Noise": "rattle"}, {"Heat": "high"}]
    client, net = client_of(pump, variable="Bearing"), br.Network.read(pump)
    soft, hard = decided(client, rows, story=True)["rows"]
    expected = net.query("Bearing", {"Heat": {"high": 0.8, "normal": 0.2}, "Noise": "rattle"})
    assert [*soft["posterior"].values()] == pytest.approx(expected)
    assert hard["posterior"]["worn"] == pytest.approx(0.4375)
    assert soft["reasons"] == ["Noise = rattle", "Heat = uncertain"]
    log_odds = sum(step["log_factor"] for step in soft["story"]["steps"])
    assert log_odds == pytest.approx(np.log(expected[1] / expected[0]))


def test_the_description_is_openapi(clinic, client_of):
    described = client_of(clinic).get("/openapi.json").json()
    validate(described)
    assert described["components"]["schemas"]["Request"]["required"] == ["rows"]


def test_the_page_states_the_threshold_at_the_prior_of_the_request(clinic, client_of):
    client = client_of(clinic, recall={"ill": 0.9})
    (row,) = decided(client, [PLAIN], story=True, prior={"ill": 0.02})["rows"]
    rule = br.load(clinic).rule(recall={"ill": 0.9}, prior={"ill": 0.02})
    assert row["story"]["remarks"] == list(rule.remarks) != []
