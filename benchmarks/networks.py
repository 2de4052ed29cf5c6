"""Network queries against pyAgrum and pgmpy.

python benchmarks/networks.py FOLDER_OF_BIF_FILES [--cases 10000] [--observe all|leaves|three]
"""

import argparse
import resource
import tempfile
from pathlib import Path

import numpy as np
import pyagrum as gum
from pgmpy.inference import VariableElimination
from pgmpy.readwrite import BIFReader
from timing import best_time, compare, heading, mean_row, row

import bayesrule as br

MISSING = 0.3
PEER_CASES = 200  # The peer's loop is timed on this many, and scaled to the whole table.


def job(net, count, observe, seed):
    """A target, and a pandas frame of cases with gaps."""
    random = np.random.default_rng(seed)
    target = str(random.choice(net.variables))
    inner = {parent for name in net.variables for parent in net.parents(name)}
    hidden = {target} | (inner if observe == "leaves" else set())
    cases = net.sample(count, seed=seed).to_pandas()
    cases = cases.drop(columns=hidden if len(hidden) < len(net.variables) else inner)
    if observe == "three":
        return target, cases.sample(min(3, cases.shape[1]), axis=1, random_state=seed)
    return target, cases.mask(random.random(cases.shape) < MISSING)


def observations(cases):
    return [case.dropna().to_dict() for _, case in cases.iterrows()]


def table_ratio(name, net, target, cases, seconds):
    """With no target, all marginals."""
    with tempfile.TemporaryDirectory() as folder:
        net.write(f"{folder}/net.bif")  # pyAgrum does not read every state name of the originals.
        engine = gum.LazyPropagation(bn := gum.loadBN(f"{folder}/net.bif"))
    targets = [bn.idFromName(v) for v in ([target] if target else net.variables)]
    if target:
        engine.addTarget(target)
    some = [
        {bn.idFromName(v): net.states(v).index(state) for v, state in case.items()}
        for case in observations(cases.head(PEER_CASES if target else PEER_CASES // 10))
    ]

    def loop():
        answers = []
        for case in some:
            engine.setEvidence(case)
            engine.makeInference()
            answers.append(np.concatenate([engine.posterior(v).toarray() for v in targets]))
        return answers

    def ask():
        return [net.query(target, cases)] if target else list(net.marginals(cases).values())

    np.testing.assert_allclose(np.hstack(ask())[: len(some)], loop(), atol=1e-6)
    theirs = best_time(loop, seconds, least=1) * len(cases) / len(some)
    ours = best_time(ask, seconds, least=1)
    return row(f"{name}, {target or 'all marginals'}", "pyAgrum", theirs, ours)


def single_ratio(path, net, target, cases, seconds):
    engine = VariableElimination(BIFReader(str(path)).get_model())
    (case,) = observations(cases.head(1))
    case.pop(target, None)

    def ours():
        net._engine._plans.cache_clear()  # So that planning is timed too.
        return net.query(target, case)

    def theirs():
        return engine.query([target], case, show_progress=False).values

    np.testing.assert_allclose(ours(), theirs(), atol=1e-6)
    return compare(f"{path.stem}, {target}", "pgmpy", theirs, ours, seconds=seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cases", type=int, default=10_000)
    parser.add_argument("--observe", choices=["all", "leaves", "three"], default="all")
    parser.add_argument("--seed", type=int, default=0, help="picks the targets and the cases")
    parser.add_argument("--seconds", type=float, default=1, help="the least time for each job")
    options = parser.parse_args()
    nets = {path: br.Network.read(path) for path in sorted(options.folder.glob("*.bif"))}

    def jobs():
        for path, net in nets.items():
            target, cases = job(net, options.cases, options.observe, options.seed)
            yield path, net, target, cases, options.seconds

    heading(f"{options.cases:,} cases, {MISSING:.0%} missing, evidence on {options.observe}")
    mean_row("Tables", [table_ratio(path.stem, *rest) for path, *rest in jobs()])
    ratios = [table_ratio(path.stem, net, None, *rest) for path, net, _, *rest in jobs()]
    mean_row("All marginals", ratios)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"\nPeak memory so far, the peers' included: {peak:,.0f} MB")
    heading("One query, planning included")
    mean_row("Single queries", [single_ratio(*each) for each in jobs()])


if __name__ == "__main__":
    main()
