"""The decorator for compiled loops. Importing it imports Numba, which takes a moment."""

import contextlib
import logging
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered so that they vectorise. NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz"}


def kernel(function: Function) -> Function:
    """Compile on first use, free of the GIL, and keep the result on disk where that is possible."""
    compiled = numba.njit(nogil=True, fastmath=_FAST_MATH, error_model="numpy")(function)
    with contextlib.suppress(RuntimeError):  # No cache folder is writable.
        compiled.enable_caching()
    return cast(Function, compiled)


@cache
def _announce() -> None:
    logging.getLogger("bayesrule").warning(
        "bayesrule is compiling its kernels for this machine. This takes some seconds, once."
    )


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, compilation: Any) -> None:
        if compilation.data["dispatcher"].py_func.__module__.startswith("bayesrule"):
            _announce()

    def on_end(self, compilation: Any) -> None:
        """Only the start is news."""


event.register("numba:compile", _Announcer())
