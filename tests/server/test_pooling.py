"""Requests that share a call get what each would get by itself."""

import asyncio

import msgspec
import pytest

from bayesrule.base.errors import InputError
from bayesrule.decision.policy import Policy
from bayesrule.server import work
from bayesrule.server.messages import Request
from bayesrule.server.pooling import Pooled


def assert_as_alone(service, requests):
    with work.warnings_to_callers():
        together = work.decide_requests(service, requests)
        apart = [work.decide_requests(service, [request])[0] for request in requests]
    for shared, alone in zip(together, apart, strict=True):
        if isinstance(alone, Exception):
            assert (type(shared), str(shared)) == (type(alone), str(alone))
            assert isinstance(alone, InputError)
            continue
        assert shared.warnings == alone.warnings
        for row, own in zip(shared.rows, alone.rows, strict=True):
            close = {name: pytest.approx(getattr(own, name)) for name in ("posterior", "risk")}
            assert msgspec.structs.replace(own, **close) == row
    return together


def test_no_request_affects_another(clinic):
    rows = [{"age": "1.500"}, {"age": "61,5"}, {"ward": "north"}, {"age": 40, "smoker": 1}, {}]
    requests = [Request(rows=[row]) for row in rows] + [Request(rows=rows[2:]), Request(rows=[])]
    requests += [Request(rows=rows[3:], costs={"ill": 50}), Request(rows=rows[3:], story=True)]
    service = work.open_service(clinic, Policy())
    answers = assert_as_alone(service, requests)
    assert ["north" in str(a) or "never showed" in str(a) for a in answers[:4]] == [0, 0, 1, 0]
    answers = assert_as_alone(service, [*requests[:3], Request(rows=[{"age": "x"}]), *requests[3:]])
    assert [k for k, answer in enumerate(answers) if isinstance(answer, Exception)] == [3]


def test_nor_in_a_network(pump):
    rows = [{"Heat": "high"}, {"Noise": "rattle", "Age": "old"}, {}]
    service = work.open_service(pump, Policy(), variable="Bearing")
    answers = assert_as_alone(service, [Request(rows=[row]) for row in rows])
    assert [len(answer.rows[0].reasons) for answer in answers] == [0, 2, 0]


def test_those_who_wait_are_taken_together_and_each_gets_its_own():
    calls = []

    async def doubled(items):
        calls.append(items)
        await asyncio.sleep(0.05)
        return [ValueError(item) if item == 2 else 2 * item for item in items]

    async def ask():
        pooled = Pooled(doubled)
        first = asyncio.create_task(pooled(0))
        while not calls:
            await asyncio.sleep(0)
        return await asyncio.gather(first, *map(pooled, [1, 2, 3]), return_exceptions=True)

    assert [*map(repr, asyncio.run(ask()))] == ["0", "2", "ValueError(2)", "6"]
    assert calls == [[0], [1, 2, 3]]
