import pytest

import bayesrule as br

VOTES = ["neg", "pos", "neg", "neg"]


def test_four_hypotheses():
    vote = br.vote([0.2, 0.4, 0.1, 0.3], VOTES)
    assert (vote.decision, vote.map_decision, vote.map_hypothesis) == ("neg", "pos", 1)
    assert vote.posterior == {"neg": 0.6, "pos": 0.4}


def test_priors_and_likelihoods_give_the_posteriors():
    vote = br.vote([0.25] * 4, VOTES, likelihoods=[2e-200, 4e-200, 1e-200, 3e-200])
    assert vote.posterior == pytest.approx({"neg": 0.6, "pos": 0.4})


def test_probabilistic_predictions_as_rows_or_dicts():
    expected = pytest.approx({"a": 0.7 * 0.4 + 0.3 * 0.9, "b": 0.7 * 0.6 + 0.3 * 0.1})
    rows = br.vote([0.7, 0.3], [[0.4, 0.6], [0.9, 0.1]], classes=["a", "b"])
    assert (rows.posterior, rows.decision, rows.map_decision) == (expected, "a", "b")
    assert br.vote([0.7, 0.3], [{"a": 0.4, "b": 0.6}, {"b": 0.1, "a": 0.9}]).posterior == expected


def test_costs_and_review_apply():
    assert br.vote([0.2, 0.4, 0.1, 0.3], VOTES, costs={"pos": 2}).decision == "pos"
    assert br.vote([0.2, 0.4, 0.1, 0.3], VOTES, review=0.3).decision == "review"


@pytest.mark.parametrize(
    ("posteriors", "votes", "options", "cause"),
    [
        ([0.5, 0.9], ["a", "b"], {}, "add up to 1.4"),
        ([-0.5, 1.5], ["a", "b"], {}, "place 1"),
        ([0.5, 0.5], ["a"], {}, "one prediction"),
        ([0.5, 0.5], ["a", None], {}, "no prediction"),
        ([0.5, 0.5], ["a", "b"], {"prior": {"a": 0.5}}, "no prior over classes"),
        ([0.5, 0.5], ["a", "b"], {"likelihoods": [0, 0]}, "No hypothesis"),
    ],
)
def test_refusals(posteriors, votes, options, cause):
    with pytest.raises(br.InputError, match=cause):
        br.vote(posteriors, votes, **options)
