"""Who is answered, what is refused, and what is never written down."""

import http.client
import os
import re
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import httpx2 as httpx
import pytest

from bayesrule.base.errors import InputError
from bayesrule.server import app, guards, work
from bayesrule.server.guards import Access
from bayesrule.server.running import listen

BLANK = {"rows": [{}]}
TOKEN = "a-long-enough-token"


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.7", "clinic.example"])
def test_an_address_that_others_can_reach_needs_a_token(host):
    with pytest.raises(InputError, match="needs a token"):
        Access(host)
    with pytest.raises(InputError, match="token is one or more"):
        Access(host, "")


def test_without_the_token_nothing_is_told_of_the_model(pump, client_of):
    client = client_of(pump, access=Access("0.0.0.0", TOKEN))
    routes = ["POST /decide", "POST /decide/file", "POST /levels", "GET /openapi.json", "GET /"]
    for wrong in b"", b"Bearer ", b"Bearer \xe9", f"Bearer {TOKEN}x", f"Basic {TOKEN}":
        for route in routes:
            response = client.request(*route.split(), headers={"authorization": wrong})
            assert response.status_code == 401
            assert not re.search("Bearing|pump", response.text)
    assert client.get("/health").json() == {"status": "ok"}
    right = {"authorization": f"Bearer {TOKEN}", "host": "192.0.2.7:8000"}
    assert client.post("/decide", json=BLANK, headers=right).status_code == 200
    assert client.get("/", headers=right | {"host": "other.example"}).status_code == 400


def test_only_our_own_names_and_pages_are_answered(pump, client_of):
    client = client_of(pump, access=Access(names=["Ward.example"]))
    for name, value, status in [
        ("host", "localhost:8000", 200),
        ("host", "[::1]:8000", 200),
        ("host", "ward.example", 200),
        ("host", "other.example:8000", 400),
        ("host", "localhost.other.example", 400),
        ("host", "other.example@localhost", 400),
        ("host", "192.0.2.7", 400),
        ("host", "", 400),
        ("origin", "http://127.0.0.1:8000", 200),
        ("origin", "https://ward.example", 200),
        ("origin", "http://127.0.0.1:9000", 403),
        ("origin", "https://other.example", 403),
        ("origin", "null", 403),
        ("sec-fetch-site", "cross-site", 403),
    ]:
        response = client.post("/decide", json=BLANK, headers={name: value})
        assert response.status_code == status, value
        assert "default-src 'none'" in response.headers["content-security-policy"]
        assert response.headers["cache-control"] == "no-store"


def test_a_body_is_bounded_whether_declared_or_chunked(pump, served, monkeypatch):
    monkeypatch.setattr(app, "JSON_BYTES", 1000)
    monkeypatch.setattr(guards, "SILENT_SECONDS", 0.5)
    address = served(pump, file_bytes=1000)
    with httpx.Client(base_url=address, trust_env=False) as client:
        for route in "decide", "decide/file":
            for content in b" " * 1001, iter([b" " * 400] * 3):
                assert client.post(route, content=content).status_code == 413
        assert client.post("decide", content=iter([b'{"rows":', b"[]}".ljust(992)])).is_success
    unfinished = http.client.HTTPConnection(urlsplit(address).netloc, timeout=30)
    unfinished.request("POST", "/decide", b"{", {"content-length": "10"})
    assert unfinished.getresponse().status == 408
    unfinished.close()


def test_slow_work_holds_up_neither_health_nor_a_single_row(pump, client_of, monkeypatch):
    started, released = threading.Event(), threading.Event()

    def slow(*arguments):
        started.set()
        assert released.wait(30)
        return b"done", []

    monkeypatch.setattr(work, "decide_file", slow)
    client = client_of(pump)
    with ThreadPoolExecutor(1) as pool:
        pending = pool.submit(client.post, "/decide/file", content=b"Heat\nhigh\n")
        assert started.wait(30)
        assert client.get("/health").is_success
        assert client.post("/decide", json=BLANK).is_success
        assert not pending.done()
        released.set()
        assert pending.result().content == b"done"


def test_a_failure_is_logged_without_the_row(pump, client_of, monkeypatch, caplog):
    client = client_of(pump)
    with monkeypatch.context() as patch:
        patch.setattr(work, "_answers", lambda _, requests: float(requests[0].rows[0]["Heat"]))
        response = client.post("/decide", json={"rows": [{"Heat": "private"}]})
    assert response.status_code == 500
    assert "ValueError" in caplog.text
    assert "private" not in caplog.text + response.text
    assert client.post("/decide", json=BLANK).is_success


def test_a_port_in_use_is_named():
    with listen("127.0.0.1", 0) as ours, pytest.raises(InputError, match="Cannot listen"):
        listen(*ours.getsockname())


def test_the_command_names_what_it_lacks(run, pump, monkeypatch):
    monkeypatch.delenv(guards.TOKEN_VARIABLE, raising=False)
    monkeypatch.setattr("bayesrule.server.running.listen", None)
    for flags, cause in [
        ("--host 0.0.0.0", "--token"),
        ("--lang fr", "'zh'"),
        ("--variable Baering", "'Bearing'"),
        ("--variable Bearing --cost wron=5", "'worn'"),
        ("--prior estimate", "--prior"),
    ]:
        outcome = run("serve", pump, *flags.split())
        assert (outcome.code, cause in outcome.err) == (2, True), outcome.err
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert '".[serve]"' in run("serve", pump).err


def test_the_command_serves_with_its_flags_and_logs_no_row_or_token(clinic):
    command = [sys.executable, "-m", "bayesrule", "serve", clinic, "--port", "0", "--cost", "ill=9"]
    environment = os.environ | {guards.TOKEN_VARIABLE: TOKEN}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, env=environment, **pipes) as process:
        try:
            line = next(line for line in process.stdout if "Serving" in line)
            address = re.search(r"http://127\.0\.0\.1:\d+/", line)[0]
            headers = {"authorization": f"Bearer {TOKEN}"}
            with httpx.Client(base_url=address, headers=headers, trust_env=False) as client:
                (row,) = client.post("decide", json=BLANK, timeout=60).json()["rows"]
                assert row["posterior"]["ill"] < 0.5
                assert row["decision"] == "ill"
                for cells in {"age": "private"}, {"age": "3 private"}, {"private": 1}:
                    assert "private" in client.post("decide", json={"rows": [cells]}).text
                assert client.post("decide/file?name=private", content=b"a\n1\n").is_client_error
        finally:
            process.send_signal(signal.SIGTERM)
        assert (process.stdout.read(), process.wait()) == ("", 0)
