"""Keeping NumPy's linear algebra on one thread while our own threads share out the work."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_users: list[Any] = []


@cache
def _libraries() -> Any:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def serial_blas() -> Iterator[None]:
    """The limit holds for the whole process, so the last thread to leave lifts it."""
    with _lock:
        _users.append(None if _users else _libraries().limit(limits=1))
    try:
        yield
    finally:
        with _lock:
            if limit := _users.pop():
                limit.restore_original_limits()
