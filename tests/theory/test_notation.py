import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.stats import norm

import bayesrule as br
from bayesrule.theory.notation import parse_problem, read_problem


@pytest.mark.parametrize(
    "written",
    [
        "0.5*norm(2,2)",
        " 50% * norm(loc=+2, scale=sqrt(4)) ",
        "1/2*norm(2e0, scale=4/2)",
        "norm(2, 2)",
        "0.5×Norm（2，2）",
        "0.2*norm(2,2) + 0.3*norm(2,2)",
        "0.5*(0.3*norm(2,2)+0.7*norm(2,2))",
        "0.5*multivariate_normal([2], [[4]])",
    ],
)
def test_spellings_of_one_class(written):
    problem = parse_problem(["a=0.5*norm(-2,2)", f"b={written}"])
    assert problem.error() == approx(norm.sf(1))


@pytest.mark.parametrize("label", ["<=50K", "a:b", "正常", "x=1", "<=5 (low)", ":)", "01"])
def test_labels_are_kept(label):
    assert parse_problem([f"{label}=norm(loc=1)", "b=norm()"]).classes == (label, "b")


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("norm()", "Write each class"),
        ("a=norm()", "twice"),
        ("b=normal(0,1)", "nearest is 'norm'"),
        ("b=norm(0,1", "at its end"),
        ("b=norm(0,1).pdf", "at '.pdf'"),
        ("b=describe(1)", "no SciPy distribution"),
        ("b=norm(0,1,2)", r"\(loc, scale\)"),
        ("b=gamma()", r"\(a, loc, scale\)"),
        ("b=norm(0,loc=1)", "each once"),
        ("b=norm(0,-1)", "out of range"),
        ("b=norm([1])", "not a list"),
        ("b=-0.5*norm()", "from 0 to 1"),
        ("b=0.7*norm()", "add up to 1.2"),
        ("b=norm()+norm(1)", "a weight"),
        ("b=" + "(" * 500, "Too many brackets"),
        ("b=" + "1" * 30_000, "Too many characters"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals(written, message):
    with pytest.raises(br.InputError, match=message):
        parse_problem(["a=0.5*norm()", written])


NUMBERS = st.sampled_from(
    ["0", "1", "-1", "0.5", "3", "1e-300", "1e300", "inf", "1/0", "[1]", "5%"]
)
CALLS = st.builds(
    lambda name, values: f"{name}({','.join(values)})",
    st.sampled_from(["norm", "gamma", "uniform", "t", "beta", "lognorm", "multivariate_normal"]),
    st.lists(NUMBERS, max_size=3),
)
PIECES = st.lists(
    CALLS | NUMBERS | st.sampled_from([*"()*+=,[]"]) | st.text(max_size=2), max_size=6
)


@settings(max_examples=300)
@given(CALLS | PIECES.map("".join))
@pytest.mark.filterwarnings("error")
def test_any_text_is_solved_or_refused(written):
    try:
        error = parse_problem(["a=norm()", f"b={written}"]).error()
    except br.InputError as refusal:
        assert len(str(refusal)) < 500
    else:
        assert 0 <= error <= 0.5 + 1e-9


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("prior = ", "not TOML"),
        ("prior = 0.5", "either a distribution"),
        ("priors = 0.5", "unknown field `priors`"),
        ("mean = [0, 0]", "n lists of n"),
        ("mean = [0, 0]\ncov = [[1, 0], [1]]", "n lists of n"),
        ("mean = [0, 0]\ncov = [[1, 0.5], [0, 1]]", "not symmetric"),
        ("mean = [0, 0]\ncov = [[1, 2], [2, 1]]", "not positive definite"),
        ("prior = 0.5\ndistribution = '0.5*norm()'", "Beside a prior"),
    ],
)
def test_a_bad_file_is_named(tmp_path, table, message):
    path = tmp_path / "bad.toml"
    path.write_text(f"[a]\ndistribution = 'norm()'\n[b]\n{table}\n")
    with pytest.raises(br.InputError, match=f"bad.toml.*{message}"):
        read_problem(path)
