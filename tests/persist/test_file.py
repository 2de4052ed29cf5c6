"""The model file. Every file under `saved/` was written by a release, and must always open."""

import json
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import bayesrule as br
from bayesrule.data.sources import open_source
from bayesrule.persist.conversion import LIVE
from bayesrule.persist.structs import KernelDensity, Model

SAVED = Path(__file__).parent / "saved"
FILES = sorted(SAVED.glob("*/*.json"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_released_file_opens_whole(path):
    """In the table that these models learned, every column but `id` tells the class."""
    model = br.load(path)
    assert (model.name, model.counts) == (path.stem.split("-")[0], {"high": 30, "low": 30})
    assert model.predict(SAVED / "cases.csv").tolist() == ["low", "high"]
    assert model.predict(SAVED / "cases.csv", recall={"high": 0.8})[1] == "high"
    assert model.update(SAVED / "cases.csv").counts == {"high": 31, "low": 31}
    assert model.explain(SAVED / "cases.csv").story(1).leader == "high"


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_released_file_gives_the_posteriors_that_its_release_gave(path):
    """`posteriors-N.json` was recorded with the release that wrote format N."""
    recorded = json.loads((SAVED / f"posteriors-{path.parent.name}.json").read_text())
    found = br.load(path).predict_proba(SAVED / "complete.csv")
    np.testing.assert_allclose(found, recorded[path.stem], rtol=1e-9, atol=1e-300)


def test_a_released_reference_still_monitors():
    """Its model learned `a` between -3 and 7, and the colours red and 青."""
    model, rows = (
        br.load(SAVED / "2-reference/naive-kinds.json"),
        pl.read_csv(SAVED / "complete.csv"),
    )
    moved = model.monitor(rows.with_columns(a=pl.col("a") + 20, colour=pl.lit("green")))
    assert set(moved.drifted[:2]) == {"a", "colour"}


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[: len(text) // 2], "cut off"),
        (lambda text: text.replace('"version":1', '"version":99'), "version 99, from a newer"),
        (lambda text: '{"weights": [1, 2]}', "not a bayesrule model"),
        (lambda text: "a,b\n1,2\n", "not a bayesrule model"),
        (lambda text: "[" * 100_000, "not a bayesrule model"),
        (lambda text: "", "not a bayesrule model"),
    ],
)
def test_a_cut_off_foreign_or_newer_file_is_refused(damage, cause, tmp_path):
    (tmp_path / "model.json").write_text(damage((SAVED / "1/naive.json").read_text()))
    with pytest.raises(br.InputError, match=cause):
        br.load(tmp_path / "model.json")


def test_a_file_past_the_limit_is_refused_unread(monkeypatch):
    monkeypatch.setattr("bayesrule.base.limits.MODEL_BYTES", 100)
    with pytest.raises(br.InputError, match="limit is 100"):
        br.load(FILES[0])


def mutate(node, rng):
    """Change one thing, somewhere down a random path."""
    key = rng.choice(list(node)) if isinstance(node, dict) else int(rng.integers(len(node)))
    value = node[key]
    if isinstance(value, dict | list) and value and rng.random() < 0.93:
        return mutate(value, rng)
    changes = [
        -1,
        0,
        1,
        63,
        10**6,
        2**40,
        2**70,
        0.5,
        1e308,
        None,
        "x",
        [],
        value[:-1] if isinstance(value, list) else {},
    ]
    node[key] = (
        value * 2
        if isinstance(value, list) and rng.random() < 0.3
        else changes[rng.integers(len(changes))]
    )
    return None


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_changed_file_is_refused_or_gives_probabilities(path, tmp_path, changes=120):
    rng, refused = np.random.default_rng(0), 0
    cases = open_source(SAVED / "cases.csv")
    for _ in range(changes):
        content = json.loads(path.read_text())
        mutate(content["record"], rng)
        (tmp_path / "model.json").write_text(json.dumps(content))
        try:
            model = br.load(tmp_path / "model.json")
            assert np.isfinite(model.predict_proba(cases)).all()
            assert not model.fitted.reference or model.monitor(cases).rows == 2
        except br.InputError:
            refused += 1
    assert refused > changes / 2


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_migrated_file_is_saved_whole_and_no_class_name_is_in_it(path, tmp_path):
    model = br.load(path)
    model.save(tmp_path / "first.json")
    names = {live: live.__name__ for live in LIVE.values()}
    try:
        for live in names:
            live.__name__ = "Renamed"
        again = br.load(tmp_path / "first.json")
        again.save(tmp_path / "second.json")
    finally:
        for live, name in names.items():
            live.__name__ = name
    assert (tmp_path / "second.json").read_bytes() == (tmp_path / "first.json").read_bytes()
    rows = SAVED / "complete.csv"
    np.testing.assert_array_equal(again.predict_proba(rows), model.predict_proba(rows))


def test_every_field_of_a_learner_or_statistic_is_stored():
    """So a constant that is a field cannot drift from what a saved model used."""
    for struct, live in LIVE.items():
        assert struct.__struct_defaults__ == {Model: (None,), KernelDensity: ((),)}.get(struct, ())
        assert (
            getattr(live, "__struct_fields__", struct.__struct_fields__) == struct.__struct_fields__
        )


@pytest.mark.parametrize(
    ("name", "constant"),
    [
        *(("auto", name) for name in ("pseudo_count", "degrees_of_freedom", "ridge", "floor")),
        ("naive-kinds", "bandwidth_factor"),
        ("neighbors", "neighbor_pseudo_count"),
        ("qda", "ample_rows"),
    ],
)
def test_the_constants_in_the_file_are_the_ones_used(name, constant, tmp_path):
    model, path = br.load(SAVED / f"1/{name}.json"), tmp_path / "model.json"
    model.save(path)
    path.write_text(re.sub(rf'"{constant}":[\d.]+', f'"{constant}":3.5', path.read_text()))
    before, after = (own.predict_proba(SAVED / "complete.csv") for own in (model, br.load(path)))
    assert np.abs(before - after).max() > 1e-4
