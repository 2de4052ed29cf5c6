"""Polars in a forked process: it inherits Polars' thread pool without the threads, and would hang.

Importing this module starts to watch for forks.
"""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path

from bayesrule.base.errors import InputError

_WORKER = re.compile(rb"polars-\d|async-executor")
_started_in: set[int] = set()
"""The processes, among this one and its ancestors, in which Polars had run when they forked."""


def require_polars() -> None:
    """Refuse to go on where a call to Polars would never return."""
    if _started_in and _started_in != {os.getpid()}:
        raise InputError(
            "This process was forked after Polars had run, so Polars would hang in it. Files, "
            "text, dicts and Polars frames need Polars. Start the workers with the 'spawn' "
            "method, as in multiprocessing.get_context('spawn').Pool()."
        )


def _has_run() -> bool:
    """Polars starts its threads on first use. If threads cannot be listed, assume it has run."""
    threads = list(Path("/proc/self/task").glob("*/comm"))
    for thread in threads:
        with suppress(OSError):  # The thread has just ended.
            if _WORKER.match(thread.read_bytes()):
                return True
    return not threads


def _before_fork() -> None:
    if not _started_in and "polars" in sys.modules and _has_run():
        _started_in.add(os.getpid())


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork)
