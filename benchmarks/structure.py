"""Structure learning against pyAgrum's MIIC and hill climbing, on rows drawn from known networks.

python benchmarks/structure.py FOLDER_OF_BIF_FILES [--rows 20000] [--only alarm,child] [--alone]

Each side reads the same CSV file. Held-out log-likelihoods are per row, less the true network's,
and every structure gets add-one tables.
"""

import argparse
import tempfile
import time
from pathlib import Path

import pyagrum as gum
from timing import best_time, heading, mean_row, row

import bayesrule as br
from bayesrule.base.threads import thread_count

PEERS = {"MIIC": "useMIIC", "hill climbing": "useGreedyHillClimbing"}


def peer_parents(path, method):
    learner = gum.BNLearner(str(path))
    learner.setNumberOfThreads(thread_count())
    getattr(learner, method)()
    dag, name = learner.learnDAG(), learner.nameFromId
    return {name(v): [name(parent) for parent in dag.parents(v)] for v in dag.nodes()}


def parents_of(net):
    return {v: net.parents(v) for v in net.variables}


def skeleton(parents):
    return {frozenset((v, parent)) for v, above in parents.items() for parent in above}


def quality(truth, parents, path, held_out):
    """The edges that are missing or spare, and the loss of held-out log-likelihood."""
    fitted = br.Network({v: truth.states(v) for v in truth.variables}, parents).fit(path)
    loss = (fitted.log_probability(held_out) - truth.log_probability(held_out)).mean()
    return len(skeleton(parents) ^ skeleton(parents_of(truth))), loss


def compare_on(source, path, options):
    """Each learner's quality, and how many times faster than MIIC bayesrule is."""
    truth = br.Network.read(source)
    truth.sample(options.rows, seed=options.seed).write_csv(path)
    found, seconds = {"bayesrule": parents_of(br.Network.learn(path))}, {}
    for peer, method in {} if options.alone else PEERS.items():
        start = time.perf_counter()
        found[peer] = peer_parents(path, method)
        seconds[peer] = time.perf_counter() - start
    ours = best_time(lambda: br.Network.learn(path), least=0)
    ratio = row(source.stem, "MIIC", seconds.get("MIIC", float("nan")), ours)
    held_out = truth.sample(options.rows, seed=options.seed + 1)
    return {name: quality(truth, own, path, held_out) for name, own in found.items()}, ratio


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", help="networks by name; pyAgrum takes minutes on the largest")
    parser.add_argument("--alone", action="store_true", help="without the peers")
    options = parser.parse_args()
    sources = sorted(options.folder.glob("*.bif"))
    sources = [s for s in sources if not options.only or s.stem in options.only.split(",")]
    heading(f"Structure from {options.rows:,} rows")
    with tempfile.TemporaryDirectory() as folder:
        results = {s.stem: compare_on(s, Path(folder, "rows.csv"), options) for s in sources}
    if not options.alone:
        mean_row("Structure", [ratio for _, ratio in results.values()])
    scores = {name: own for name, (own, _) in results.items()}
    learners = list(scores[sources[0].stem])
    scores["**Total**"] = {
        learner: [sum(own[learner][k] for own in scores.values()) for k in (0, 1)]
        for learner in learners
    }
    print(f"\n| Wrong edges / log-lik. | {' | '.join(learners)} |\n|---|{'--:|' * len(learners)}")
    for name, own in scores.items():
        print(f"| {name} | {' | '.join(f'{wrong} / {loss:.3f}' for wrong, loss in own.values())} |")


if __name__ == "__main__":
    main()
