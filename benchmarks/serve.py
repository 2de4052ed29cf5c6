"""Single-row requests to `bayesrule serve`, beside the same framework serving LightGBM.

    python benchmarks/serve.py [TABLE.csv] [--requests 3000] [--soak 100000]

The table's last column is its class. Each server is a process of its own, and is asked over
loopback connections that stay open. The peer makes a pandas frame of the row and answers with its
probabilities and decision. Our answer also has the risk, the note and three reasons.
"""

import argparse
import asyncio
import json
import re
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

import bayesrule as br

STUDY = Path(__file__).parents[1] / "examples" / "study.csv"


def read(path):
    return pd.read_csv(path).drop(columns="cell_id", errors="ignore")


def serve_peer(path):
    """On one thread and in the event loop, which is its fastest way for one row."""
    import lightgbm
    from starlette.applications import Starlette
    from starlette.responses import JSONResponse
    from starlette.routing import Route

    from bayesrule.server.running import address_of, listen, server_for

    table = read(path)
    features = table.iloc[:, :-1]
    words = dict.fromkeys(features.select_dtypes(exclude="number"), "category")
    features = features.astype(words)
    model = lightgbm.LGBMClassifier(n_jobs=1, verbose=-1).fit(features, table.iloc[:, -1])
    labels, types = [*map(str, model.classes_)], features.dtypes.to_dict()

    async def decide(request):
        rows = (await request.json())["rows"]
        frame = pd.DataFrame([{k: np.nan if v is None else v for k, v in r.items()} for r in rows])
        for name in words:
            frame[name] = frame[name].astype(types[name])
        answers = [
            {
                "posterior": dict(zip(labels, p.tolist(), strict=True)),
                "decision": labels[p.argmax()],
            }
            for p in model.predict_proba(frame)
        ]
        return JSONResponse({"rows": answers})

    with listen("127.0.0.1", 0) as listener:
        print(address_of(listener), file=sys.stderr, flush=True)
        server_for(Starlette(routes=[Route("/decide", decide, methods=["POST"])])).run([listener])


@contextmanager
def started(*arguments):
    """Yield a server's port and its process."""
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            found = (re.search(r"127\.0\.0\.1:(\d+)", line) for line in process.stderr)
            yield int(next(filter(None, found))[1]), psutil.Process(process.pid)
        finally:
            process.terminate()


async def load(port, bodies, count, connections):
    """Return the requests a second, and the seconds that each took."""
    pending, times = islice(cycle(bodies), count), []

    async def caller():
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        head = b"POST /decide HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: %d\r\n\r\n"
        for body in pending:
            start = time.perf_counter()
            writer.write(head % len(body) + body)
            headers = await reader.readuntil(b"\r\n\r\n")
            answer = await reader.readexactly(int(re.search(rb"length: (\d+)", headers)[1]))
            times.append(time.perf_counter() - start)
            if not headers.startswith(b"HTTP/1.1 200"):
                raise RuntimeError(answer)
        writer.close()

    start = time.perf_counter()
    await asyncio.gather(*(caller() for _ in range(connections)))
    return count / (time.perf_counter() - start), times


def measure(name, port, bodies, count, peer=None):
    rates = {}
    asyncio.run(load(port, bodies, count // 10 + 1, 1))
    for connections in 1, 16:
        rates[connections], times = asyncio.run(load(port, bodies, count, connections))
        median, tail = 1000 * np.percentile(times, [50, 99])
        ratio = f"{rates[connections] / peer[connections]:.1f}x" if peer else ""
        figures = f"{rates[connections]:,.0f} | {median:.1f} ms | {tail:.1f} ms | {ratio}"
        print(f"| {name} | {connections} | {figures} |", flush=True)
    return rates


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", nargs="?", type=Path, default=STUDY)
    parser.add_argument("--requests", type=int, default=3000)
    parser.add_argument("--soak", type=int, default=100_000)
    parser.add_argument("--models", default="auto,naive")
    parser.add_argument("--peer", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.peer:
        return serve_peer(given.table)
    table = read(given.table)
    rows = json.loads(table.iloc[:5000, :-1].to_json(orient="records"))
    bodies = [json.dumps({"rows": [row]}).encode() for row in rows]
    print("| Server | Connections | Requests a second | Median | 99th percentile | Ratio |")
    print("|---|--:|--:|--:|--:|--:|")
    with started(__file__, given.table, "--peer") as (port, _):
        peer = measure("LightGBM through pandas", port, bodies, given.requests)
    sizes = []
    for name in given.models.split(","):
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
            br.fit(table, table.columns[-1], model=name).save(path := Path(folder, "model.json"))
            with started("-m", "bayesrule", "serve", path, "--port", 0) as (port, process):
                measure(f"bayesrule, {name}", port, bodies, given.requests, peer)
                for _ in range(10 * (not sizes and given.soak >= 10)):
                    asyncio.run(load(port, bodies, given.soak // 10, 16))
                    sizes.append(f"{process.memory_info().rss / 1e6:.1f}")
    print(f"\nMB in memory after each tenth of {given.soak:,} requests: {', '.join(sizes)}")
    return None


if __name__ == "__main__":
    main()
