import pytest

from bayesrule import Network


@pytest.fixture
def cases(examples, tmp_path):
    Network.read(examples / "pump.bif").sample(3000, seed=0).write_csv(tmp_path / "cases.csv")
    return "cases.csv"


def test_a_network_is_learned_saved_and_drawn(run, cases, tmp_path):
    arcs = "--require", "Oil->Flow,Age:Bearing", "--forbid", "*:Age"
    outcome = run("structure", cases, *arcs, "-o", "a.bif", "--plot", "a.svg")
    assert outcome.code == 0, outcome.err
    assert "not a cause" in outcome.err
    net = Network.read(tmp_path / "a.bif")
    assert (net.parents("Age"), net.parents("Bearing")) == ([], ["Age"])
    assert "Oil" in net.parents("Flow")
    assert "Bearing" in (tmp_path / "a.svg").read_text()


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["--require", "Age"], "PARENT:CHILD"),
        (["--forbid", "Age:Baering"], "nearest is 'Bearing'"),
        (["--max-parents", "-1"], "--max-parents must be"),
        (["-o", "a.xdsl"], "End the name in .bif"),
    ],
)
def test_bad_options(run, cases, more, message):
    outcome = run("structure", cases, *more)
    assert outcome.code == 2
    assert message in outcome.err
