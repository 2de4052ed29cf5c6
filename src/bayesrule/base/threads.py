"""Running work on blocks of rows, on as many threads as there are cores."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from bayesrule.base.errors import InputError
from bayesrule.base.public import public

Item = TypeVar("Item")
Result = TypeVar("Result")

_VARIABLE = "BAYESRULE_THREADS"
_worker = threading.local()


@public()
def set_threads(count: int | None) -> None:
    """Set how many threads do the work from now on.

    Parameters
    ----------
    count : int or None
        The number of threads, or None for one on each available core.

    Examples
    --------
    >>> import bayesrule as br
    >>> br.set_threads(1)
    >>> br.set_threads(None)
    """
    if count is None:
        os.environ.pop(_VARIABLE, None)
    else:
        os.environ[_VARIABLE] = str(_checked(str(count)))


def thread_count() -> int:
    if chosen := os.environ.get(_VARIABLE):
        return _checked(chosen)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _checked(count: str) -> int:
    if not count.isdecimal() or int(count) < 1:
        raise InputError(f"The number of threads must be 1 or more, not {count!r}.")
    return int(count)


@cache
def _pool(process: int, threads: int) -> ThreadPoolExecutor:
    """Keyed by process, because a forked child inherits the pool but not its threads."""
    return ThreadPoolExecutor(threads, "bayesrule", setattr, (_worker, "busy", True))


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map`, in order, with only a few items in memory at once. Nested calls run serially."""
    alone = isinstance(items, list) and len(items) < 2
    if alone or hasattr(_worker, "busy") or (threads := thread_count()) == 1:
        yield from map(work, items)
        return
    pool = _pool(os.getpid(), threads)
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > threads + 1:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def blocks(rows: int, size: int) -> list[slice]:
    """Equal slices of at most `size` that cover range(rows)."""
    count = -(-rows // max(size, 1))
    return [slice(rows * i // count, rows * (i + 1) // count) for i in range(count)]


def each_block(work: Callable[[slice], object], rows: int, size: int) -> None:
    """Call `work` on every block of rows. Each thread takes a run of blocks."""
    if rows <= size:
        work(slice(0, rows))
        return
    parts = blocks(rows, size)
    runs = blocks(len(parts), -(-len(parts) // (4 * thread_count())))
    deque(in_parallel(lambda run: [work(part) for part in parts[run]], runs), maxlen=0)
