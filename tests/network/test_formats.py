import sys

import numpy as np
import pytest

from bayesrule import BayesruleWarning, InputError, Network

NUMBERS = "0.1 0.9 0.2 0.8 0.3 0.7 0.4 0.6 0.5 0.5 0.6 0.4"
XMLBIF = f"""<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE BIF [<!ELEMENT BIF ( NETWORK )*>]>
<BIF VERSION="0.3"><NETWORK><NAME>n</NAME>
<VARIABLE TYPE="nature"><NAME>A</NAME><OUTCOME>x 1</OUTCOME><OUTCOME>&lt;5%</OUTCOME></VARIABLE>
<VARIABLE TYPE="nature"><NAME>天气</NAME>
<OUTCOME>晴</OUTCOME><OUTCOME>é</OUTCOME><OUTCOME>1.5</OUTCOME></VARIABLE>
<VARIABLE TYPE="nature"><NAME>C</NAME><OUTCOME>u</OUTCOME><OUTCOME>v</OUTCOME></VARIABLE>
<DEFINITION><FOR>A</FOR><TABLE>0.123456789012 0.876543210988</TABLE></DEFINITION>
<DEFINITION><FOR>天气</FOR><TABLE>0.2 0.3 0.5</TABLE></DEFINITION>
<DEFINITION><FOR>C</FOR><GIVEN>A</GIVEN><GIVEN>天气</GIVEN><TABLE>{NUMBERS}</TABLE></DEFINITION>
</NETWORK></BIF>"""
XDSL = f"""<?xml version="1.0" encoding="UTF-8"?>
<smile version="1.0" id="n"><nodes>
<cpt id="A"><state id="x 1"/><state id="&lt;5%"/>
<probabilities>0.123456789012 0.876543210988</probabilities></cpt>
<cpt id="天气"><state id="晴"/><state id="é"/><state id="1.5"/>
<probabilities>0.2 0.3 0.5</probabilities></cpt>
<cpt id="C"><state id="u"/><state id="v"/><parents>A 天气</parents>
<probabilities>{NUMBERS}</probabilities></cpt>
</nodes></smile>"""
HUGIN = """% A comment.
net { node_size = (80 40); HR_Desc = "a; b } c"; }
node A { label = "a \\"b\\""; states = ("x 1" "<5%"); }
discrete node 天气 { states = ("晴" "é" "1.5"); }
node C { states = ("u" "v"); }
potential (A) { data = (0.123456789012 0.876543210988); }
potential (天气 |) { data = (0.2 0.3 0.5); }
potential (C | A 天气) { data = (((0.1 0.9) % A=x; 1
(0.2 0.8) (0.3 0.7)) ((0.4 0.6) (0.5 0.5) (0.6 0.4))); }
"""


@pytest.fixture
def read(tmp_path):
    def read(text, name="net.txt", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return Network.read(tmp_path / name)

    return read


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((text, "utf-8") for text in (XMLBIF, XDSL, HUGIN)),
        (HUGIN.replace("\n", "\r\n"), "utf-8-sig"),
        (XDSL.replace("UTF-8", "GBK"), "gbk"),
        (XMLBIF.replace("UTF-8", "UTF-16"), "utf-16"),
    ],
)
def test_names_digits_and_the_order_of_parents_come_through(read, text, encoding):
    net = read(text, encoding=encoding)
    assert (net.states("A"), net.states("天气")) == (["x 1", "<5%"], ["晴", "é", "1.5"])
    assert net.table("A")[0] == 0.123456789012
    assert net.query("C", {"A": "x 1", "天气": "1.5"}) == pytest.approx([0.3, 0.7])


@pytest.mark.parametrize("ending", ["bifxml", "xdsl", "net"])
def test_what_pyagrum_writes(pump, examples, tmp_path, ending):
    gum = pytest.importorskip("pyagrum")
    gum.saveBN(gum.loadBN(str(examples / "pump.bif")), str(tmp_path / f"pump.{ending}"))
    cases = pump.sample(200, seed=0)
    found = Network.read(tmp_path / f"pump.{ending}").probability(cases)
    assert found == pytest.approx(pump.probability(cases), rel=1e-5)


def test_a_deterministic_node(read):
    node = """<deterministic id="D"><state id="p"/><state id="q"/><parents>天气</parents>
    <resultingstates>q p q</resultingstates></deterministic></nodes>"""
    assert read(XDSL.replace("</nodes>", node)).table("D").tolist() == [[0, 1], [1, 0], [0, 1]]


def test_hugin_scales_rows_and_names_intervals(read):
    text = HUGIN.replace("(0.2 0.3 0.5)", "(2 3 5)")
    with pytest.warns(BayesruleWarning, match="'天气' do not sum to 1"):
        net = read(text.replace('("u" "v")', '("" ""); subtype = interval; state_values = (0 5 9)'))
    assert np.allclose(net.table("天气"), [0.2, 0.3, 0.5])
    assert net.states("C") == ["0 to 5", "5 to 9"]
    assert net.query("C", {"C": 7}).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (XMLBIF.replace("nature", "decision", 1), "'A' is a decision node"),
        (XMLBIF.replace("0.2 0.3 0.5", "0.5 0.5"), "needs 3 numbers"),
        (XMLBIF.replace("0.2 0.3 0.5", "0.5 0.5 0.5"), "net.txt: .* sum to 1.5"),
        (XMLBIF[:300], "XML is damaged"),
        (XMLBIF.replace("<!ELEMENT BIF ( NETWORK )*>", '<!ENTITY a "b">'), "entities"),
        (XDSL.replace("</nodes>", '<noisymax id="N"/></nodes>'), "'N' is a noisy-max node"),
        (XDSL.replace("</nodes>", '<utility id="N"/></nodes>'), "'N' is a utility node"),
        (XDSL.replace("</nodes>", '<equation id="N"/></nodes>'), "'N' is an equation node"),
        (XDSL.replace('<cpt id="C"', '<cpt id="C" dynamic="plate"'), "dynamic network"),
        (HUGIN + "utility U { }", "'U' is a utility node"),
        (HUGIN.replace("discrete", "continuous"), "a continuous node"),
        (
            HUGIN.replace("data = (0.2", "model_data = (Binomial(2, 0.5)); data = (0.2"),
            "expression",
        ),
        (HUGIN.replace("potential (A)", "%"), "'A' has no table"),
        (HUGIN[:-20], "cut off at line"),
        ("class a { node A { } }", "object-oriented"),
        ("// ~->[DNET-1]->~\nbnet a { };", "Netica's DNE"),
        ('belief network "a"', "DSC"),
        ("BAYES\n1\n2", "UAI"),
        ("<ProbModelXML/>", "PGMX"),
    ],
)
def test_what_is_not_read_is_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_the_extra_is_named_if_it_is_absent(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "defusedxml.ElementTree", None)
    with pytest.raises(InputError, match=r"\[formats\]"):
        read(XDSL)
