import contextlib
import itertools
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayesrule import InputError, Network
from bayesrule.network.bif_reader import parse_bif
from bayesrule.network.bif_writer import bif_lines

PUMP = (Path(__file__).parents[2] / "examples" / "pump.bif").read_text()
AWKWARD = [
    *(
        "<=50K",
        ">50K",
        "a b",
        "a_b",
        "A_b",
        "x, y",
        "(0, 5]",
        "正常",
        "异常",
        "1.5",
        "1e5",
        "01",
        "1",
    ),
    *("table", "stable2", "defaulted", 'say "hi";', "//", "/*", "100%25", "{}", " ", "a\nb", "v9"),
]


def parsed(text):
    return Network(*parse_bif(text, "net.bif"))


def chain(names, states):
    random = np.random.default_rng(0)
    size = len(states)
    tables = {name: random.dirichlet(np.ones(size), size) for name in names}
    return Network(
        dict.fromkeys(names, states),
        {child: [parent] for parent, child in itertools.pairwise(names)},
        tables | {names[0]: tables[names[0]][0]},
    )


def assert_same(one, other):
    assert one.variables == other.variables
    for name in one.variables:
        assert (one.states(name), one.parents(name)) == (other.states(name), other.parents(name))
        assert np.array_equal(one.table(name), other.table(name))


def test_rows_land_under_their_parents_states(pump):
    assert pump.parents("Noise") == ["Bearing", "Inlet"]
    assert pump.table("Noise")[0, 1].tolist() == [0.2, 0.3, 0.5]


names = st.lists(st.text() | st.sampled_from(AWKWARD), min_size=1, max_size=4, unique=True)


@settings(max_examples=100)
@given(names, names)
def test_any_names_round_trip(variables, states):
    net = chain(variables, states)
    assert_same(parsed("".join(bif_lines(net._graph.nodes))), net)


def test_pyagrum_reads_awkward_names(tmp_path):
    gum = pytest.importorskip("pyagrum")
    net = chain(AWKWARD, AWKWARD)
    net.write(tmp_path / "net.bif")
    theirs = gum.loadBN(str(tmp_path / "net.bif"))
    for position, name in enumerate(AWKWARD):
        assert theirs.cpt(position).toarray() == pytest.approx(net.table(name), abs=1e-7)


def test_pgmpy_reads_awkward_names(tmp_path):
    readwrite = pytest.importorskip("pgmpy.readwrite")
    net = chain(AWKWARD, AWKWARD[:12])
    net.write(tmp_path / "net.bif")
    reader = readwrite.BIFReader(str(tmp_path / "net.bif"), include_properties=True)
    theirs = reader.get_model()
    for written, name in zip(reader.variable_names, AWKWARD, strict=True):
        assert pytest.approx(net.table(name)) == theirs.get_cpds(written).values.T


@pytest.mark.parametrize(
    "block",
    [
        "probability ( B | A ) { (x y) 0.1, 0.2, 0.7; (z) .3 .3 4e-1; }",
        'probability ( "B" "A" ) { table 0.1 0.3 0.2 0.3 0.7 0.4 ; }',
        'probability(B|A){default 0.3,0.3,0.4;/* } */("x y")0.1,0.2,0.7;property a "b;c";};',
    ],
)
def test_dialects(block):
    net = parsed(
        'network "n" { property source http://example.org/a; }\n'
        f'{block} variable "A" {{ type discrete[2] {{ x y, z }}; property position = (1, 2); }}'
        'variable B { type discrete [ 3 ] { "p" "q" r } } // three\r probability (A) {table 1 0;}'
    )
    assert (net.states("A"), net.states("B")) == (["x y", "z"], ["p", "q", "r"])
    assert net.table("B").tolist() == [[0.1, 0.2, 0.7], [0.3, 0.3, 0.4]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_chinese_names_as_people_save_them(tmp_path, encoding):
    text = PUMP.replace("Bearing", "轴承状态").replace("sound", "正常").replace("worn", "已经磨损")
    (tmp_path / "net.bif").write_text(text, encoding, newline="\r\n")
    assert Network.read(tmp_path / "net.bif").states("轴承状态") == ["正常", "已经磨损"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.78, 0.22", "0.78, 0.12", "line 30: The probabilities of 'Bearing' sum to 0.9"),
        ("0.78, 0.22", "1.5, -0.5", "line 30: A probability of 'Bearing' is 1.5"),
        ("0.78, 0.22", "nan, 1", "line 30: A probability of 'Bearing' is nan"),
        ("0.78, 0.22", "0.78, 0.2, 0.02", "line 30: The table of 'Bearing' needs 2 numbers"),
        ("0.98, 0.02;\n  (old)", "0.98, 0.02\n  (old)", "line 29: "),
        ("(old)", "(olde)", "line 30: There is no state 'olde' of 'Age'. The nearest is 'old'"),
        ("(old)", "(new)", "line 30: This row of 'Bearing' was already given"),
        ("(old)", "(old, new)", "line 30: 'Bearing' has 1 parent, but this row names 2"),
        ("(old) 0.78, 0.22;", "", "line 28: 'Bearing' has no row for 'old'"),
        ("| Age", "| Ages", "line 28: There is no variable 'Ages'. The nearest is 'Age'"),
        ("| Age", "| Age, Age", "line 28: A parent of 'Bearing' is named twice"),
        ("[ 3 ]", "[ 4 ]", "line 14: 'Noise' is said to have 4 states, but lists 3"),
        ("new, old", "new, new", "line 5: The state 'new' of 'Age' is named twice"),
        ("variable Oil", "variable Age", "line 22: A variable needs a name of its own"),
        ("( Inlet )", "( Age )", "line 32: 'Age' has a second probability block"),
        ("probability ( Inlet ) {\n  table 0.9, 0.1;\n}", "", "line 10: 'Inlet' has no prob"),
        ("network pump {", "<BIF>", "line 2: Expected a network, variable or probability block"),
        ("Age ) {\n  table", "Age | Oil ) {\n  default", "cycle: 'Age' -> 'Bearing' -> 'Oil'"),
    ],
)
def test_a_fault_is_named_with_its_line(old, new, message):
    with pytest.raises(InputError, match=re.escape(message)):
        parsed(PUMP.replace(old, new, 1))


def test_a_small_file_cannot_ask_for_a_huge_table():
    parents = [f"p{i}" for i in range(40)]
    text = "".join(f"variable {v} {{ type discrete [2] {{a, b}}; }}" for v in [*parents, "c"])
    with pytest.raises(InputError, match="Too many cells"):
        parsed(text + f"probability (c | {', '.join(parents)}) {{ default 0.5, 0.5; }}")


scraps = st.sampled_from([*'{}()[];,|"\n -0', "", "/*", "//", "table", "default", "1e999", "Age"])


@settings(max_examples=300)
@given(st.lists(st.tuples(st.integers(0, len(PUMP)), st.integers(0, 12), scraps), max_size=3))
def test_a_damaged_file_gives_a_sound_network_or_an_input_error(edits):
    text = PUMP
    for place, length, scrap in edits:
        text = text[:place] + scrap + text[place + length :]
    with contextlib.suppress(InputError):
        net = parsed(text)
        assert net.query(net.variables[-1]).sum() == pytest.approx(1)


def with_row(numbers):
    states = ", ".join(f"s{k}" for k in range(len(numbers)))
    return (
        f"variable A {{ type discrete [ {len(numbers)} ] {{ {states} }}; }}"
        f"probability ( A ) {{ table {', '.join(map(str, numbers))}; }}"
    )


@pytest.mark.parametrize("row", [[0.33] * 3, [0.17] * 6, [0.167] * 6, [0.13, 0.88], [0.0333] * 30])
def test_a_rounded_row_is_scaled_to_1(row):
    assert parsed(with_row(row)).query("A") == pytest.approx(np.divide(row, sum(row)))


@pytest.mark.parametrize(
    "row", [[0.3] * 3, [0.33, 0.33, 0.32], [0.331] * 3, [0.97] + [0] * 9, [0.03] * 30]
)
def test_a_row_that_rounding_cannot_explain_is_refused(row):
    with pytest.raises(InputError, match="must sum to 1"):
        parsed(with_row(row))


@pytest.mark.parametrize(
    ("low", "high"),
    [("(0,30]", "(30,99]"), ("[-inf, 0.5)", "[0.5, inf)"), ("none", "age (1, 2)"), (":(", ":)")],
)
def test_intervals_are_states(low, high):
    net = parsed(
        "".join(f"variable {v} {{ type discrete [ 2 ] {{ {low}, {high} }}; }}" for v in "ABC")
        + "probability ( A ) { table 0.4, 0.6; }"
        f"probability ( B | A ) {{ ({low}) 0.9, 0.1; ( {high} ) 0.3, 0.7; }}"
        f"probability ( C | A, B ) {{ default 0.5, 0.5; ( {high}, {low} ) 0.2, 0.8; }}"
    )
    assert net.states("A") == [low, high]
    assert net.query("A", {"B": high}) == pytest.approx([4 / 46, 42 / 46])
    assert net.table("C")[1, 0].tolist() == [0.2, 0.8]


def test_a_variable_of_one_state_is_read_by_pyagrum_and_by_us(tmp_path):
    gum = pytest.importorskip("pyagrum")
    net = Network(
        {"A": ["x", "y"], "One": ["only"], "B": ["x", "y"]},
        {"One": ["A"], "B": ["One", "A"]},
        {"A": [0.4, 0.6], "One": [[1], [1]], "B": [[[0.9, 0.1], [0.3, 0.7]]]},
    )
    path = tmp_path / "net.bif"
    net.write(path)
    theirs = gum.getPosterior(gum.loadBN(str(path)), target="A", evs={"B": "y", "One": "only"})
    assert theirs.toarray() == pytest.approx([4 / 46, 42 / 46])
    assert_same(Network.read(path), net)
    with pytest.raises(InputError, match="a second has a probability above 0"):
        parsed(path.read_text().replace("1.0, 0.0", "0.5, 0.5"))
