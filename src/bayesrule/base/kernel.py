"""The decorator for compiled loops. Importing it imports Numba, which takes a moment."""

import contextlib
import logging
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, event
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """Compiled code on disk. A file that is cut off, or left by another release, is a miss."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            # Numba would first load all that compiling needs, which takes a third of a second.
            rtsys.initialize(context)
            return self._load_overload(signature, context)
        except Exception:  # Unpickling can raise anything.
            with contextlib.suppress(OSError):
                self.flush()
            return None


def _compiled(function: Function, *fastmath: str, **options: bool) -> Function:
    """NaN and infinity keep their meaning under each of the `fastmath` flags."""
    flags = {"contract", "nsz", *fastmath}
    settings = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}
    return cast(Function, numba.njit(fastmath=flags, **settings)(function))


def kernel(function: Function, *fastmath: str) -> Function:
    """Compile on first use, free of the GIL, and keep the result on disk where that is possible."""
    compiled = _compiled(function, *fastmath)
    with contextlib.suppress(RuntimeError):  # No cache folder is writable.
        cast(Any, compiled)._cache = _Cache(function)
    return compiled


def summing_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered, so that they vectorise."""
    return kernel(function, "reassoc")


def inner(function: Function) -> Function:
    """A part of kernels in the same file. It compiles faster, and Python cannot call it."""
    return _compiled(function, no_cpython_wrapper=True)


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
        """Nothing is logged at the end."""


event.register("numba:compile", _Announcer())
