"""A learned or exported network is asked about raw numbers."""

import pickle

import numpy as np
import polars as pl
import pytest

import bayesrule as br
from bayesrule import BayesruleWarning, InputError, Network


@pytest.fixture
def ages():
    return Network({"Age": ["child", "adult", "old"]}, bins={"Age": [18, 65]})


@pytest.fixture
def measured():
    random = np.random.default_rng(0)
    ill = random.random(400) < 0.4
    mass = 70 + 15 * ill + 8 * random.normal(size=400)
    columns = {
        "mass": [f"{x:.1f} kg".replace(".", ",") for x in mass],
        "level": np.where(random.random(400) < 0.1, -999, mass / 9 + random.normal(size=400)),
        "day": (19000 + 90 * ill + random.integers(0, 200, 400)).astype("datetime64[D]"),
        "ward": random.choice(["a", "b", "-999"], 400),
        "state": np.where(ill, "ill", "well"),
    }
    return pl.DataFrame(columns)


def test_a_number_on_a_cut_is_in_the_bin_above(ages):
    cells = [17.9, 18, "65", "child", -np.inf]
    expected = ["child", "adult", "old", "child", "child"]
    assert [ages.most_probable({"Age": cell})["Age"] for cell in cells] == expected
    assert list(ages.most_probable({"Age": [*map(str, cells[:4])]})["Age"]) == expected[:4]
    assert ages.probability({"Age": [3.0, None]}) == pytest.approx([1 / 3, 1])


def test_a_cell_that_is_no_number(ages, tmp_path):
    with pytest.raises(InputError, match="takes a number or one of its bins"):
        ages.query("Age", {"Age": "young"})
    (tmp_path / "a.csv").write_text("Age\n1\n2\n70\nyoung\n")
    with pytest.warns(BayesruleWarning, match="'young' is not a number"):
        assert ages.probability(tmp_path / "a.csv")[-1] == pytest.approx(1)


@pytest.mark.parametrize("cuts", [[18], [65, 18], [1, np.nan], "ab", 3])
def test_cuts_must_fit_the_states(cuts):
    with pytest.raises(InputError, match="2 cuts"):
        Network({"Age": ["child", "adult", "old"]}, bins={"Age": cuts})


@pytest.mark.filterwarnings("ignore::bayesrule.BayesruleWarning")
@pytest.mark.parametrize(
    "options",
    [
        {"model": "tan"},
        {"model": "naive", "kinds": dict.fromkeys(["mass", "level", "day"], "binned")},
    ],
)
def test_an_exported_model_gives_its_posteriors_on_its_own_file(measured, tmp_path, options):
    measured.write_csv(path := tmp_path / "a.csv", separator=";")
    model = br.fit(path, missing=["-999"], **options)
    model.to_network().write(tmp_path / "a.bif")
    net, expected = Network.read(tmp_path / "a.bif"), model.predict_proba(path)
    measured.drop("state").write_csv(path, separator=";")
    assert net.query("state", path) == pytest.approx(expected)
    assert pickle.loads(pickle.dumps(net)).query("state", measured.drop("state")) == pytest.approx(
        expected
    )
    for row in range(5):
        case = measured.drop("state").row(row, named=True)
        assert net.query("state", case) == pytest.approx(expected[row])
    with pytest.raises(InputError, match="lb"):
        net.query("state", {"mass": "150 lb"})


def test_learned_bins_survive_a_file_that_other_tools_read(measured, tmp_path):
    gum = pytest.importorskip("pyagrum")
    net = Network.learn(measured, missing=["-999"])
    net.write(path := tmp_path / "a.bif")
    back = Network.read(path)
    assert [back.cuts(v) for v in back.variables] == [net.cuts(v) for v in net.variables]
    assert back.log_probability(measured) == pytest.approx(net.log_probability(measured))
    assert back.fit(measured).cuts("level") == net.cuts("level")
    assert net.states("day")[0].startswith("below 2022-")
    assert net.probability(net.sample(5, seed=0)).all()
    assert gum.loadBN(str(path)).sizeArcs() == sum(len(net.parents(v)) for v in net.variables)
    reader = pytest.importorskip("pgmpy.readwrite").BIFReader
    assert reader(str(path)).get_model().check_model()
