"""Doing together the requests that arrive while the one before them is worked on.

Sixteen rows take hardly longer to decide than one. No request waits for others to come.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST = 64


class Pooled(Generic[Item, Result]):
    """Calls `work` with many items, which returns a result or an error for each."""

    def __init__(
        self, work: Callable[[list[Item]], Awaitable[Sequence[Result | BaseException]]]
    ) -> None:
        self._work = work
        self._waiting: list[tuple[Item, asyncio.Future[Result | BaseException]]] = []
        self._task: asyncio.Task[None] | None = None

    async def __call__(self, item: Item) -> Result:
        future = asyncio.get_running_loop().create_future()
        self._waiting.append((item, future))
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._drain())
        outcome: Result | BaseException = await future
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome

    async def _drain(self) -> None:
        while self._waiting:
            taken, self._waiting = self._waiting[:_MOST], self._waiting[_MOST:]
            try:
                outcomes = await self._work([item for item, _ in taken])
            except asyncio.CancelledError:
                raise
            except BaseException as error:  # No caller may be left waiting.
                outcomes = [error] * len(taken)
            for (_, future), outcome in zip(taken, outcomes, strict=True):
                if not future.done():
                    future.set_result(outcome)
