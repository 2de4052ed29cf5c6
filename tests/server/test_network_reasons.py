"""The evidence of each observed variable of a network."""

import numpy as np
import pytest

import bayesrule as br
from bayesrule.decision.policy import Policy
from bayesrule.network import reasons
from bayesrule.network.formats import read_network
from bayesrule.network.graph import Graph
from bayesrule.network.inference import Engine
from bayesrule.network.question import Question

TEST = [[0.9, 0.1], [0.2, 0.8]]


def evidence(parents, tables, case):
    graph = Graph(dict.fromkeys("CAB", ("yes", "no")), parents, {"C": [0.3, 0.7], **tables})
    question = Question(Engine(graph), "C", Policy(), ())
    return reasons.evidence(question, np.array([case], np.int32).T)[0]


def test_independent_findings_each_have_their_own_likelihood():
    found = evidence({"A": ["C"], "B": ["C"]}, {"A": TEST, "B": TEST}, [-1, 0, 1])
    assert np.exp(found) == pytest.approx(np.array([[1, 1], [0.9, 0.2], [0.1, 0.8]]))


def test_a_finding_and_its_copy_share_the_credit():
    found = evidence({"A": ["C"], "B": ["A"]}, {"A": TEST, "B": np.eye(2)}, [-1, 0, 0])
    assert np.exp(found[1:]) == pytest.approx(np.sqrt([[0.9, 0.2]] * 2))


def test_only_the_finding_that_rules_a_state_out_is_said_to():
    found = evidence({"A": ["C"], "B": ["C"]}, {"A": np.eye(2), "B": TEST}, [-1, 0, 0])
    assert np.isinf(found).tolist() == [[False, False], [False, True], [False, False]]


@pytest.mark.parametrize("cells", [40, 2**22])
def test_the_evidence_leads_from_the_prior_to_the_posterior(cells, pump, monkeypatch):
    monkeypatch.setattr(reasons, "_TRIAL_CELLS", cells)
    graph, net = Graph(*read_network(pump, None)), br.Network.read(pump)
    cases = np.array(graph.sample(30, 0), np.int32)
    cases[np.random.default_rng(0).random(cases.shape) < 0.5] = -1
    question = Question(Engine(graph), "Bearing", Policy(), ())
    found = reasons.evidence(question, cases)
    assert not found[cases.T < 0].any()
    for case, joint in zip(cases.T, net.query("Bearing") * np.exp(found.sum(axis=1)), strict=True):
        seen = {n.name: n.states[s] for n, s in zip(graph.nodes, case, strict=True) if s >= 0}
        assert joint / joint.sum() == pytest.approx(net.query("Bearing", seen))
