"""`decide` and `vote`, and the values of the options that they share."""

import json
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import bayesrule as br
from bayesrule.cli.flags import assignments

CELLS = ("--prior", "normal=0.9,abnormal=0.1")


def test_twenty_cells_byte_for_byte(run, examples):
    names = ("--prior", "正常=0.8,异常=0.2", "--header", "正常概率,异常概率,判断结果")
    assert run("decide", examples / "file1.txt", *names, "-o", "file2.txt").code == 0
    assert Path("file2.txt").read_bytes() == (examples / "file2.txt").read_bytes()


def test_one_cell_in_four_forms(run):
    out = run("decide", *CELLS, "--likelihood", "0.2,0.4", "--steps").out
    for piece in ("0.818182", "= 0.18,", "= 0.04,", "0.5 >", "0.111111", "0.693147 <", "2.19722"):
        assert piece in out
    assert out.count("so normal") == 4


@pytest.mark.parametrize(
    ("text", "prior"),
    [
        ("0.2 0.1\n0.4 0.9\n", CELLS),
        ("abnormal;0,4;0,9\r\nnormal;0,2;0,1\r\n", CELLS),
        ("cell,Abnormal,normal\nA,0.4,0.2\n,,\nB,0.9,0.1\n", CELLS),
        ("normal\tabnormal\n20%\t40%\n10%\t90%\n", ("--prior", "abnormal=1/10")),
    ],
)
def test_the_forms_of_a_file_of_likelihoods(run, text, prior):
    lines = run("decide", "-", *prior, stdin=text.encode()).out.split()
    assert lines[0] == "p_normal,p_abnormal,decision"
    assert [float(line.split(",")[0]) for line in lines[1:]] == pytest.approx([9 / 11, 1 / 2])
    assert [line.split(",")[2] for line in lines[1:]] == ["normal", "abnormal"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("normal,abnormal\n0.2,0.4\n0.1,\n", "line 3, abnormal has no number"),
        ("normal,abnormal\n0.2,-0.4\n", "line 2, abnormal has -0.4"),
        ("normal,abnromal\n0.2,0.4\n", "nearest is 'abnromal'"),
        ("0.2,0.4\n0.1,0.9\n0.3,0.3\n", "3 lines"),
    ],
)
def test_a_bad_file_of_likelihoods_names_the_cause(run, text, cause):
    outcome = run("decide", "-", *CELLS, "-o", "out.csv", stdin=text.encode())
    assert (outcome.code, cause in outcome.err, Path("out.csv").exists()) == (2, True, False)


def test_an_impossible_row_is_empty_and_warned_of(run):
    outcome = run("decide", *CELLS, "--likelihood", "0,0", "--details")
    assert (outcome.out.split()[1], "No class" in outcome.err) == ("0.0,0.0,,1.0,impossible", True)


@pytest.mark.parametrize(
    "text",
    [
        "hypothesis,posterior,prediction\nh1,0.2,neg\nh2,0.4,pos\nh3,0.1,neg\nh4,0.3,neg\n",
        "h1 0.2 neg\nh2 0.4 pos\nh3 0.1 neg\nh4 0.3 neg\n",
        "假设,先验,似然,预测\nh1,25%,2,neg\nh2,25%,4,pos\nh3,25%,1,neg\nh4,25%,3,neg\n",
        "P(h|D),P(neg|h),p_pos\n0.2,1,0\n0.4,0,1\n0.1,1,0\n0.3,1,0\n",
    ],
)
def test_the_forms_of_a_file_of_hypotheses(run, text):
    vote = json.loads(run("vote", "-", "--json", stdin=text.encode()).out)
    assert vote["posterior"] == pytest.approx({"neg": 0.6, "pos": 0.4})
    assert (vote["decision"], vote["map_decision"], vote["map_hypothesis"]) == ("neg", "pos", "h2")


def test_labels_may_hold_the_marks_of_the_syntax():
    found = assignments(["<=50K=0.7,>50K=0.1", "a,b:c＝5％，正常 = 1/50"], "--prior")
    assert found == {"<=50K": "0.7", ">50K": "0.1", "a,b:c": "5%", "正常": "1/50"}


@settings(max_examples=400)
@given(
    st.lists(st.sampled_from([*"ab=,:%/.-e10９ ，", "nan", "1e999", "a=0.5"])).map("".join),
    st.sampled_from(["prior", "costs", "recall"]),
)
@example("a=1/0", "prior")
def test_any_option_value_gives_a_rule_or_a_refusal(text, option):
    try:
        rule = br.decide([], classes=["a", "b"], **{option: assignments([text], "--")}).rule
    except br.InputError as error:
        assert str(error).endswith((".", "?"))
    else:
        assert rule.prior.sum() == pytest.approx(1)
        assert (rule.loss >= 0).all()
