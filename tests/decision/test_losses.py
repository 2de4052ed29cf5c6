"""Costs by row, actions of one's own and a capacity, each against the rule worked out by hand."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import bayesrule as br

pytestmark = pytest.mark.filterwarnings("ignore::bayesrule.BayesruleWarning")

CLINIC = {
    "treat": {"ill": 1, "well": 3},
    "test": {"ill": 3, "well": 1},
    "wait": {"ill": 20, "well": 0},
}
CLINIC_MATRIX = np.array([[1, 3, 20], [3, 1, 0]])


def payments(rows, seed):
    rng = np.random.default_rng(seed)
    fraud = rng.random(rows) < 0.2
    return pd.DataFrame(
        {
            "x": rng.normal(2.0 * fraud).round(6),
            "amount": rng.lognormal(1, 1.2, rows).round(2),
            "y": np.where(fraud, "fraud", "ok"),
        }
    )


NEW = payments(400, 1)


@pytest.fixture(scope="module")
def model():
    return br.fit(payments(1000, 0), "y", model="naive", ignore="amount")


@pytest.mark.parametrize(
    ("cost", "factor"), [("amount", 1), ("0.5*amount", 0.5), ("Amount × 50%", 0.5)]
)
def test_a_cost_comes_from_each_row(model, cost, factor, both_ways):
    decided, p = model.decide(NEW, costs={"fraud": cost, "ok": 2}), model.predict_proba(NEW)
    risks = np.column_stack([2 * p[:, 1], factor * NEW.amount * p[:, 0]])
    assert decided.choice.tolist() == risks.argmin(axis=1).tolist()
    np.testing.assert_allclose(decided.risk, risks.min(axis=1))


def test_given_likelihoods_take_a_cost_from_the_column_beside_them(run):
    table = pd.DataFrame({"fraud": [0.1, 0.1], "ok": [0.9, 0.9], "amount": [5, 50]})
    assert br.decide(table, costs={"fraud": "amount"}).decision.tolist() == ["ok", "fraud"]
    table.assign(amount=["$5", "$50"]).to_csv("cases.csv", index=False)
    out = run("decide", "cases.csv", "--cost", "fraud=amount").out
    assert [line.split(",")[-1] for line in out.split()] == ["decision", "ok", "fraud"]


@pytest.mark.parametrize(("amount", "found"), [(np.nan, "no number"), (-999, "-999")])
def test_a_row_without_a_cost_is_refused(model, amount, found):
    table = NEW.assign(amount=NEW.amount.where(NEW.index != 6, amount))
    with pytest.raises(br.InputError, match=f"row 7 has {found} in 'amount'"):
        model.predict(table, costs={"fraud": "amount"})


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"costs": {"fraud": "amuont"}}, "amount"),
        ({"costs": {"fraud": "-amount"}}, "0 or more"),
        ({"costs": {"fraud": "1,5"}}, "must be a number"),
        ({"costs": {"fraud": "amount"}, "minimax": True}, "same for every row"),
        ({"review": "5%"}, 'capacity="5%"'),
        ({"capacity": 5}, "as in 5%"),
        (
            {"loss": {"stop": {"fraud": 0, "ok": 1}, "pass": {"fraud": 9}}},
            "'pass' no loss for 'ok'",
        ),
        ({"loss": {"fraud": {"stop": 0, "pass": 9}, "ok": {"stop": 1, "pass": 0}}}, "each action"),
        ({"loss": {"stop": {"fraud": 0, "ok": 1}}}, "two actions"),
        ({"loss": {"stop": 1, "pass": 2}}, "by action and then by class"),
        ({"loss": CLINIC, "costs": {"fraud": 2}}, "takes no `costs=`"),
    ],
)
def test_options_that_mean_nothing_are_refused(model, options, cause):
    with pytest.raises(br.InputError, match=cause):
        model.decide(NEW, **options)


def test_the_command_names_the_capacity_for_a_percentage(run):
    refusal = run("decide", "--likelihood", "a=1,b=2", "--review", "5%")
    assert refusal.code == 2
    assert "--capacity 5%" in " ".join(refusal.err.split())


def test_own_actions_take_the_least_loss_and_gains_are_negative():
    chances = np.linspace(0.001, 0.999, 200)
    given = {"ill": chances, "well": 1 - chances}
    risks = np.column_stack([chances, 1 - chances]) @ CLINIC_MATRIX
    for shift in (0, -50):
        loss = {a: {c: v + shift for c, v in own.items()} for a, own in CLINIC.items()}
        decided = br.decide(given, loss=loss)
        assert decided.decision.tolist() == np.array(list(CLINIC))[risks.argmin(axis=1)].tolist()
        np.testing.assert_allclose(decided.risk, risks.min(axis=1) + shift)


def test_a_loss_file_may_name_columns_and_is_never_overwritten(run, model, tmp_path):
    model.save("model.json")
    NEW.to_csv("new.csv", index=False)
    (tmp_path / "loss.csv").write_text("action;ok;fraud\nlend;-0.1*amount;amount\nrefuse;0,5;0\n")
    arguments = "predict", "model.json", "new.csv", "--loss", "loss.csv", "-o"
    assert run(*arguments, "out.csv").code == 0
    p = model.predict_proba(NEW)
    lend = NEW.amount * (p[:, 0] - 0.1 * p[:, 1]) < 0.5 * p[:, 1]
    assert (pl.read_csv("out.csv")["decision"] == "lend").to_list() == lend.tolist()
    assert run(*arguments, "loss.csv").code == 2


def test_a_table_whose_actions_are_the_classes_is_a_cost_matrix(model):
    loss = {
        "review": {"ok": 0.2, "fraud": 0.2},
        "ok": {"ok": 0, "fraud": 5},
        "fraud": {"ok": 1, "fraud": 0},
    }
    expected = model.predict(NEW, costs={"fraud": 5}, review=0.2)
    assert model.predict(NEW, loss=loss).tolist() == expected.tolist()


def test_a_vote_and_a_network_take_actions(examples):
    assert br.vote([0.3, 0.7], ["ill", "well"], loss=CLINIC).decision == "test"
    assert br.vote([1], ["well"], loss=pd.DataFrame(CLINIC).T).decision == "wait"
    loss = {"replace": {"worn": 2, "sound": 2}, "run": {"worn": 10, "sound": -1}}
    net = br.Network.read(examples / "pump.bif")
    assert net.decide("Bearing", {"Heat": "high"}, loss=loss).decision.tolist() == ["replace"]


@pytest.mark.parametrize("shift", [0, -50])
def test_stated_densities_give_exact_regions_for_actions(shift):
    """The odds of illness are exp(2 x - 2), and the actions change at the odds 1/17 and 1."""
    problem = br.Problem({"ill": (0.5, stats.norm(2)), "well": (0.5, stats.norm(0))})
    loss = {a: {c: v + shift for c, v in own.items()} for a, own in CLINIC.items()}
    solution, cuts = problem.solve(loss=loss), np.array([1 - np.log(17) / 2, 1])
    assert [region.decision for region in solution.regions] == ["wait", "test", "treat"]
    np.testing.assert_allclose(solution.boundaries, cuts, atol=1e-9)
    masses = np.diff(stats.norm.cdf([-np.inf, *cuts, np.inf], [[2], [0]]))[:, ::-1]
    assert solution.risk == pytest.approx((masses * CLINIC_MATRIX).sum() / 2 + shift)


def test_a_capacity_takes_the_rows_where_review_saves_most(model):
    options = {"costs": {"fraud": "amount"}}
    savings = model.decide(NEW, **options).risk
    reviewed = model.predict(NEW, capacity="5%", **options) == "review"
    assert set(np.flatnonzero(reviewed)) == set(np.argsort(-savings)[:20])
    dear = model.predict(NEW, capacity=0.9, review=0.5, **options) == "review"
    assert dear.tolist() == (savings > 0.5).tolist()
    assert not (model.predict(NEW, capacity=0) == "review").any()


def test_a_capacity_holds_over_a_streamed_file(run, model, shrunk):
    model.save("model.json")
    table = payments(3000, 2).sort_values("x")
    table.to_csv("new.csv", index=False)
    run("predict", "model.json", "new.csv", "--capacity", "5%", "-o", "out.csv")
    reviewed, risk = (
        (pl.read_csv("out.csv")["decision"] == "review").to_numpy(),
        model.decide(table).risk,
    )
    assert 100 < reviewed.sum() <= 150
    assert risk[reviewed].min() > risk[~reviewed].max()


def test_equal_rows_fill_a_capacity_and_do_not_overflow_it():
    decided = br.decide([[0.4, 0.6]] * 1000, classes=["a", "b"], capacity=0.05)
    assert np.count_nonzero(decided.decision == "review") == 50


def test_stated_densities_fill_a_capacity_exactly():
    problem = br.Problem({"a": (0.5, stats.norm(-1)), "b": (0.5, stats.norm(1))})
    solution = problem.solve(capacity=0.1)
    low, high = solution.boundaries
    assert low == pytest.approx(-high)
    assert stats.norm.cdf(high, 1) - stats.norm.cdf(low, 1) == pytest.approx(0.1)


def test_a_reviewed_row_is_not_missed():
    """Review begins where 1% of the ill are missed, and ends where the chance of illness is 80%."""
    problem = br.Problem({"ill": (0.5, stats.norm(2)), "well": (0.5, stats.norm(0))})
    solution = problem.solve(recall={"ill": 0.99}, review=0.2)
    assert [region.decision for region in solution.regions] == ["well", "review", "ill"]
    expected = [stats.norm.ppf(0.01, 2), 1 + np.log(4) / 2]
    np.testing.assert_allclose(solution.boundaries, expected, atol=1e-8)


def test_a_model_keeps_its_promise_with_review(model):
    new = payments(20_000, 3)
    decided = model.predict(new, recall={"fraud": 0.95}, review=0.2)
    assert np.mean(decided[new.y == "fraud"] == "ok") < 0.05
    # Review spans x from 0.36 to 2.39 at a recall of exactly 95%, and from -0.33 at 99%.
    assert 0.40 < np.mean(decided == "review") < 0.63


def test_a_saved_model_is_charged_each_row_s_real_cost(model, both_ways):
    options = {"costs": {"fraud": "amount"}, "review": 0.1, "capacity": 0.1}
    decided, found = model.decide(NEW, **options), model.evaluate(NEW, **options).chosen
    missed = np.where(NEW.y == "fraud", NEW.amount, 1) * (decided.decision != NEW.y)
    costs = np.where(decided.decision == "review", 0.1, missed)
    assert found.real_cost == pytest.approx(1000 * costs.mean())
    assert found.claimed_cost == pytest.approx(1000 * decided.risk.mean())
    assert 0 < found.cost.low < found.real_cost < found.cost.high


@pytest.mark.parametrize(
    "options", [{}, {"prior": {"fraud": 0.02}}, {"folds": 400}, {"time": "amount"}]
)
def test_cross_validation_keeps_to_a_capacity(options):
    found = br.evaluate(NEW, "y", model="naive", capacity=0.1, **options).chosen
    assert 85 < found.per_thousand["review"] <= 100 + 1e-9


def test_a_report_is_about_the_actions(run, tmp_path):
    table = NEW.assign(y=NEW.y.map({"fraud": "ill", "ok": "well"}))
    table.to_csv("table.csv", index=False)
    pd.DataFrame(CLINIC).T.to_csv("loss.csv", index_label="action")
    arguments = "evaluate", "table.csv", "--model", "naive", "--loss", "loss.csv"
    text = " ".join(run(*arguments, "--report", "page.html").out.split())
    assert "wait costs 20 for ill, 0 for well" in text
    assert "given “treat”" in (tmp_path / "page.html").read_text()
    found = br.evaluate(table, model="naive", loss=CLINIC).chosen
    assert found.real_cost == pytest.approx(1000 * (found.confusion * CLINIC_MATRIX).sum() / 400)
    assert list(json.loads(run(*arguments, "--json").out)["per_1000"]["decisions"]) == list(CLINIC)


def test_a_network_takes_costs_by_row_and_a_capacity(examples, run):
    """With high heat the bearing is worn with the chance 7/16."""
    net, cases = (
        br.Network.read(examples / "pump.bif"),
        pd.DataFrame({"Heat": "high", "price": [1, 2, 1.2, 9]}),
    )
    options = {"costs": {"worn": "price"}}
    assert net.decide("Bearing", cases, **options).decision.tolist() == [
        "sound",
        "worn",
        "sound",
        "worn",
    ]
    alone = net.next_test("Bearing", {"Heat": "high"}, costs={"worn": 2}).savings[0]
    np.testing.assert_allclose(net.next_test("Bearing", cases, **options).savings[1], alone)
    cases.to_csv("cases.csv", index=False)
    flags = "--evidence", "cases.csv", "--cost", "worn=price", "--capacity", "75%"
    out = run("query", examples / "pump.bif", "Bearing", *flags).out
    assert [line.split(",")[-1] for line in out.split()[1:]] == ["sound", *["review"] * 3]


def test_a_promise_holds_within_a_capacity():
    problem = br.Problem({"ill": (0.1, stats.norm(2)), "well": (0.9, stats.norm(0))})
    solution = problem.solve(recall={"ill": 0.9}, capacity=0.05)
    assert solution.confusion[0, 1] <= 0.1 + 1e-9
    assert solution.reviewed == pytest.approx(0.05)


def test_a_capacity_limits_the_table_s_own_review(model):
    loss = {"stop": {"ok": 1, "fraud": 0}, "pass": {"ok": 0, "fraud": 5}}
    decided = model.predict(NEW, loss=loss | {"Review": {"ok": 0.1, "fraud": 0.1}}, capacity=0.05)
    assert set(decided) == {"stop", "pass", "review"}
    assert np.count_nonzero(decided == "review") == 20
    with pytest.raises(br.InputError, match="no action named 'review'"):
        model.predict(NEW, loss=loss, capacity=0.05)


def test_an_action_counts_for_the_class_that_it_serves_better(model):
    loss = {
        "block": {"fraud": 1, "ok": 2},
        "allow": {"fraud": 20, "ok": 0},
        "freeze": {"fraud": 0, "ok": 30},
    }
    found, decided = model.evaluate(NEW, loss=loss), model.predict(NEW, loss=loss)
    assert found.measures.focus == "fraud"
    expected = np.mean(decided[NEW.y == "fraud"] != "allow")
    assert found.measures.sensitivity["fraud"].value == pytest.approx(expected)
    assert found.curves.roc().chosen[1] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("action;fraud;ok\nlend;1.500;-120\nrefuse;0;0\n", "unclear"),
        ("actual,fraud,ok\nfraud,0,9\nok,1,0\n", "rows were the true classes"),
    ],
)
def test_a_loss_file_that_may_mean_two_things_is_refused(model, text, cause, tmp_path):
    (tmp_path / "loss.csv").write_text(text)
    with pytest.raises(br.InputError, match=cause):
        model.predict(NEW, loss=tmp_path / "loss.csv")
