"""How well the model's statements hold.

    python benchmarks/quality.py promises         recall and claimed cost, by simulation
    python benchmarks/quality.py accuracy FOLDER  error and log loss as ratios to peers
    python benchmarks/quality.py updates FOLDER   log loss after an update, as a ratio to a refit's

A folder holds shuffled CSV or Parquet files whose column `class` is the target. A ratio is the
geometric mean over the files of (ours + 0.01) / (theirs + 0.01), so that a nearly solved table
cannot dominate.
"""

import json
import warnings

import numpy as np
from auto import tables_in
from jobs import run_named
from scipy.stats import gmean

import bayesrule as br


def correlated(rows, seed, share=0.5):
    rng = np.random.default_rng(seed)
    y = (rng.random(rows) < share).astype(int)
    return (rng.normal(size=(rows, 10)) + 0.8 * y[:, None]) @ (np.eye(10) + 0.5), y


def promises(_, runs=400):
    ill = correlated(20_000, 10**6, share=1)[0]
    screened, truth = correlated(200_000, 10**6 + 1, share=0.02)
    print(
        "| Model | Runs under 95% recall | Median recall | Claimed / real cost |\n|---|--:|--:|--:|"
    )
    for name in ("auto", "auto, updated", "naive"):
        recalls, claims = [], []
        for seed in range(runs):
            X, y = correlated(1000, seed)
            first = 600 if "updated" in name else 1000
            model = br.fit(X[:first], y[:first], model=name.split(",")[0])
            model = model.update(X[first:], y[first:]) if first < 1000 else model
            recalls.append(np.mean(model.predict(ill, recall={1: 0.95}) == 1))
            if seed < 40:
                made = model.decide(screened, prior={1: 0.02}, costs={1: 20})
                claims.append(made.risk.mean() / made.rule.loss[truth, made.choice].mean())
        low, middle, high = np.quantile(claims, [0.1, 0.5, 0.9])
        broken, claimed = np.mean(np.less(recalls, 0.95)), f"{middle:.2f} ({low:.2f} to {high:.2f})"
        print(f"| {name} | {broken:.1%} | {np.median(recalls):.1%} | {claimed} |")


def losses(model, X, y):
    """For each row, whether it is wrong, and its log loss."""
    chances = model.predict_proba(X)
    own = (chances * (y[:, None] == model.classes)).sum(axis=1)
    return np.array([np.take(model.classes, chances.argmax(axis=1)) != y, -np.log(own.clip(1e-15))])


def accuracy(folder):
    """Row i is tested in fold i mod 3. `peers.json` in the folder has the peers' scores.

    Parquet files are large, so only their first fold is tested.
    """
    ours, tested = {}, 1 if any(folder.glob("*.parquet")) else 3
    for name, X, y in tables_in(folder):
        folds = [np.arange(len(y)) % 3 == fold for fold in range(tested)]
        parts = [losses(br.fit(X[~held], y[~held]), X[held], y[held]) for held in folds]
        ours[name] = np.hstack(parts).mean(axis=1)
    print("| Peer | Files | Error | Log loss |\n|---|--:|--:|--:|")
    for peer, scores in json.loads((folder / "peers.json").read_text()).items():
        theirs = np.array([[s["error"], s["log_loss"]] for s in scores.values()])
        error, loss = gmean((np.array([ours[name] for name in scores]) + 0.01) / (theirs + 0.01))
        print(f"| {peer} | {len(scores)} | {error:.2f} | {loss:.2f} |")


def updates(folder, firsts=(0.2, 0.5, 0.9)):
    ratios = []
    for _, X, y in tables_in(folder):
        n = 2 * len(y) // 3
        cuts = [int(n * first) for first in firsts]
        models = [br.fit(X[:k], y[:k]).update(X[k:n], y[k:n]) for k in cuts] + [
            br.fit(X[:n], y[:n])
        ]
        *updated, refit = (losses(model, X[n:], y[n:])[1].mean() + 0.01 for model in models)
        ratios.append(np.divide(updated, refit))
    print("| Rows in the first fit | Log loss | Files within 5% | Worst |\n|---|--:|--:|--:|")
    for first, own in zip(firsts, np.transpose(ratios), strict=True):
        within = f"{sum(own <= 1.05)} of {len(own)}"
        print(f"| {first:.0%} | {gmean(own):.3f} | {within} | {max(own):.2f} |")


if __name__ == "__main__":
    warnings.simplefilter("ignore", br.BayesruleWarning)
    run_named(__doc__, promises, accuracy, updates)
