"""Timing two ways of doing one job side by side, and printing the result as Markdown."""

import statistics
import time


def best_time(job, seconds=1.0, least=3):
    """The shortest of several runs, after one that warms caches. With `least=0`, that one's."""
    start = time.perf_counter()
    job()
    if not least:
        return time.perf_counter() - start
    times = []
    while len(times) < least or sum(times) < seconds:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def duration(seconds):
    if seconds < 1e-3:
        return f"{seconds * 1e6:.0f} µs"
    return f"{seconds * 1e3:.1f} ms" if seconds < 1 else f"{seconds:.2f} s"


def heading(title):
    print(
        f"\n### {title}\n\n| Job | Peer | Peer's time | bayesrule | Ratio |\n|---|---|--:|--:|--:|"
    )


def row(job, peer, theirs, ours):
    """Print two times in seconds, and return how many times faster bayesrule was."""
    ratio = theirs / ours
    print(f"| {job} | {peer} | {duration(theirs)} | {duration(ours)} | {ratio:.1f}x |", flush=True)
    return ratio


def compare(job, peer, theirs, ours, **options):
    return row(job, peer, best_time(theirs, **options), best_time(ours, **options))


def mean_row(job, ratios):
    print(f"| **{job}, geometric mean** | | | | **{statistics.geometric_mean(ratios):.1f}x** |")
