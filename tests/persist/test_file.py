"""The model file. Every file under `saved/` was written by a release, and must always open."""

import json
from pathlib import Path

import numpy as np
import pytest

import bayesrule as br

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
    cases = br.load(path).source(SAVED / "cases.csv")
    for _ in range(changes):
        content = json.loads(path.read_text())
        mutate(content["record"], rng)
        (tmp_path / "model.json").write_text(json.dumps(content))
        try:
            assert np.isfinite(br.load(tmp_path / "model.json").predict_proba(cases)).all()
        except br.InputError:
            refused += 1
    assert refused > changes / 2
