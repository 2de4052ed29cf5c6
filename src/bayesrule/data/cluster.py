"""Sources whose batches are read and summed on Dask workers."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial, reduce
from typing import Any

import numpy as np

from bayesrule.base.errors import InputError
from bayesrule.data.batch import Batch, joined
from bayesrule.data.memory import FrameSource
from bayesrule.data.readers.opening import Chunk
from bayesrule.data.source import Content, Result, Selection, Source
from bayesrule.data.stored import Conversion, FileSource

try:
    import dask
except ImportError:
    raise InputError("A cluster needs Dask. Install bayesrule with its extra: [dask].") from None

_FAN_IN = 4
_AT_ONCE = 16
_PARTITION_IDS = 2**40


def _add(*results: Any) -> Any:
    return reduce(operator.add, results)


def _job(function: Callable[..., Any], **shared: Any) -> Callable[..., Any]:
    """A delayed function whose `shared` arguments, such as a model, enter the graph only once."""
    nodes = {name: dask.delayed(value, traverse=False) for name, value in shared.items()}
    return partial(dask.delayed(function), **nodes)


def _tree_sum(jobs: list[Any]) -> Any:
    """Add the jobs' results on the workers, in order, so that only the sum reaches the client."""
    while len(jobs) > 1:
        jobs = [dask.delayed(_add)(*jobs[i : i + _FAN_IN]) for i in range(0, len(jobs), _FAN_IN)]
    return jobs[0].compute()


def _numbered(batch: Batch, partition: int) -> Batch:
    batch.ids = batch.ids + partition * _PARTITION_IDS
    batch.place = partial(_place, partition)
    return batch


def _place(partition: int, key: int) -> str:
    return f"partition {partition}, row {key % _PARTITION_IDS + 1}"


def _partition_total(frame: Any, index: int, work: Any, selection: Selection) -> Any:
    return FrameSource(frame).total(lambda batch: work(_numbered(batch, index)), selection)


def _partition_sample(frame: Any, index: int, selection: Selection, rows: int) -> list[Batch]:
    batch = _numbered(FrameSource(frame).sample(selection, max(rows, 1))[0], index)
    return [batch.detached(np.arange(len(batch)))]


def _partition_survey(frame: Any) -> tuple[int, list[Content], list[str]]:
    source = FrameSource(frame)
    return source.rows, source.contents(), source.fingerprints()


class DaskSource(Source):
    """A Dask DataFrame. Only a bounded sample and the sums of summaries reach the client."""

    def __init__(self, frame: Any) -> None:
        self.frame = frame
        self.names = FrameSource(frame._meta).names

    @cached_property
    def _partitions(self) -> list[Any]:
        return list(self.frame.to_delayed())

    @cached_property
    def _survey(self) -> list[tuple[int, list[Content], list[str]]]:
        return list(dask.compute(*map(dask.delayed(_partition_survey), self._partitions)))

    def contents(self) -> list[Content]:
        return max(self._survey, key=operator.itemgetter(0))[1]

    def fingerprints(self) -> list[str]:
        return list(dict.fromkeys(digest for *_, digests in self._survey for digest in digests))

    def sample(self, selection: Selection, rows: int) -> tuple[Batch, bool]:
        sizes = [size for size, *_ in self._survey]
        self.rows = sum(sizes)
        share = min(1, rows / max(self.rows, 1))
        jobs = [
            dask.delayed(_partition_sample)(part, i, selection, round(size * share))
            for i, (part, size) in enumerate(zip(self._partitions, sizes, strict=True))
        ]
        return joined(_tree_sum(jobs)), share == 1

    def parts(self, selection: Selection) -> Iterator[Callable[[], Batch]]:
        for partition in self._partitions:
            yield from FrameSource(partition.compute()).parts(selection)

    def total(self, work: Callable[[Batch], Result], selection: Selection) -> Result:
        job = _job(_partition_total, work=work, selection=selection)
        total: Result = _tree_sum([job(part, i) for i, part in enumerate(self._partitions)])
        return total


def _task_total(task: Callable[[], Iterator[Chunk]], convert: Conversion, work: Any) -> Any:
    return reduce(operator.add, (work(convert(chunk)) for chunk in task()))


def _task_results(task: Callable[[], Iterator[Chunk]], convert: Conversion, work: Any) -> list[Any]:
    return [work(convert(chunk)) for chunk in task()]


class ClusterFiles(FileSource):
    """Files that the workers of the current Dask client can read at the same paths."""

    def total(self, work: Callable[[Batch], Result], selection: Selection) -> Result:
        convert = Conversion(self.names, selection)
        job = _job(_task_total, convert=convert, work=work)
        tasks = self.table.tasks(convert.request())
        total: Result = _tree_sum([job(dask.delayed(task, traverse=False)) for task in tasks])
        return total

    def map(self, work: Callable[[Batch], Result], selection: Selection) -> Iterator[Result]:
        """A few tasks at a time, so that the client never holds all their results."""
        convert = Conversion(self.names, selection)
        job = _job(_task_results, convert=convert, work=work)
        tasks = [dask.delayed(task, traverse=False) for task in self.table.tasks(convert.request())]
        for start in range(0, len(tasks), _AT_ONCE):
            for results in dask.compute(*map(job, tasks[start : start + _AT_ONCE])):
                yield from results


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Send the work inside this block to the scheduler at `address`."""
    from distributed import Client

    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from None
    with client:
        yield
