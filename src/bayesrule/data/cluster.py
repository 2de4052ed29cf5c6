"""Sources whose batches are read and summed on Dask workers."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial, reduce
from typing import Any, NamedTuple

import numpy as np

from bayesrule.base import sizes
from bayesrule.base.chance import PART_IDS
from bayesrule.base.errors import InputError
from bayesrule.base.language import _
from bayesrule.base.threads import blocks
from bayesrule.base.types import Array
from bayesrule.data.batch import Batch, RowIndex, joined, row_numbers
from bayesrule.data.files import FileSource
from bayesrule.data.formats import ColumnFormat
from bayesrule.data.memory import FrameSource
from bayesrule.data.options import INFERRED, ReadOptions
from bayesrule.data.readers.text import OnDisk, is_pipe
from bayesrule.data.sampling import sample_ranges
from bayesrule.data.source import Content, Result, Selection, Source

try:
    import dask
except ImportError:
    raise InputError("A cluster needs Dask. Install bayesrule with its extra: [dask].") from None

_FAN_IN = 4
_AT_ONCE = 16
_TASK_BYTES = 2**26


def _add(*results: Any) -> Any:
    return reduce(operator.add, results)


def _job(function: Callable[..., Any], **shared: Any) -> Callable[..., Any]:
    """Delay a function so that its `shared` arguments, such as a model, enter the graph once."""
    nodes = {name: dask.delayed(value, traverse=False) for name, value in shared.items()}
    return partial(dask.delayed(function), **nodes)


def _tree_sum(jobs: list[Any]) -> Any:
    """Add the jobs' results on the workers, in order, so that only the sum reaches the client."""
    while len(jobs) > 1:
        jobs = [dask.delayed(_add)(*jobs[i : i + _FAN_IN]) for i in range(0, len(jobs), _FAN_IN)]
    return jobs[0].compute()


class _Partition(FrameSource):
    """One partition of a Dask frame, whose row ids differ from those of every other."""

    def __init__(self, frame: Any, index: int, options: ReadOptions) -> None:
        super().__init__(frame)
        self.index, self.options = index, options

    def empty_batch(self, rows: RowIndex) -> Batch:
        return Batch([], row_numbers(rows) + self.index * PART_IDS, place=_place)


def _place(row_id: int) -> str:
    return _(
        "partition {partition}, row {row}", partition=row_id // PART_IDS, row=row_id % PART_IDS + 1
    )


def _partition_total(
    frame: Any, index: int, options: ReadOptions, work: Any, selection: Selection
) -> Any:
    return _Partition(frame, index, options).total(work, selection)


def _partition_sample(
    frame: Any, index: int, options: ReadOptions, selection: Selection, rows: Array
) -> list[Batch]:
    return [_Partition(frame, index, options).batch(selection, rows).detached(np.arange(len(rows)))]


class _Description(NamedTuple):
    rows: int
    contents: list[Content]
    formats: dict[str, ColumnFormat]
    fingerprints: list[str]


def _describe(frame: Any, options: ReadOptions) -> _Description:
    source = _Partition(frame, 0, options)
    return _Description(source.rows, source.contents(), source.formats(), source.fingerprints())


class DaskSource(Source):
    """A Dask DataFrame. Only a bounded sample and the sums of summaries reach the client."""

    def __init__(self, frame: Any, options: ReadOptions = INFERRED) -> None:
        self.frame, self.options = frame if frame.ndim == 2 else frame.to_frame(), options
        empty = FrameSource(self.frame._meta)
        self.names, self.numbered = empty.names, empty.numbered

    @cached_property
    def rows(self) -> int:  # type: ignore[override]
        return sum(part.rows for part in self._descriptions)

    @cached_property
    def _partitions(self) -> list[Any]:
        return list(self.frame.to_delayed())

    @cached_property
    def _descriptions(self) -> list[_Description]:
        return list(dask.compute(*map(_job(_describe, options=self.options), self._partitions)))

    def contents(self) -> list[Content]:
        return max(self._descriptions, key=lambda part: part.rows).contents

    def formats(self) -> dict[str, ColumnFormat]:
        return max(self._descriptions, key=lambda part: part.rows).formats

    def fingerprints(self) -> list[str]:
        return list(dict.fromkeys(d for part in self._descriptions for d in part.fingerprints))

    def sample(self, selection: Selection, rows: int) -> tuple[Batch, bool]:
        counts = [part.rows for part in self._descriptions]
        ids = sample_ranges([(i * PART_IDS, count) for i, count in enumerate(counts)], rows)
        chosen = np.split(ids % PART_IDS, ids.searchsorted(np.arange(1, len(counts)) * PART_IDS))
        job = _job(_partition_sample, options=self.options, selection=selection)
        jobs = [job(part, i, rows=chosen[i]) for i, part in enumerate(self._partitions)]
        batches = _tree_sum(jobs)
        unreadable = _add(*(batch.unreadable for batch in batches))
        return replace(joined(batches), unreadable=unreadable), self.rows <= rows

    def parts(self, selection: Selection) -> Iterator[Callable[[], Batch]]:
        for index, partition in enumerate(self._partitions):
            yield from _Partition(partition.compute(), index, self.options).parts(selection)

    def total(self, work: Callable[[Batch], Result], selection: Selection) -> Result:
        job = _job(_partition_total, options=self.options, work=work, selection=selection)
        total: Result = _tree_sum([job(part, i) for i, part in enumerate(self._partitions)])
        return total


def _task_total(task: Callable[[], Iterator[Batch]], work: Any) -> Any:
    return reduce(operator.add, map(work, task()))


def _task_results(task: Callable[[], Iterator[Batch]], work: Any) -> list[Any]:
    return list(map(work, task()))


class ClusterFiles(FileSource):
    """Files that the workers of the current Dask client can read at the same paths."""

    def tasks(self, selection: Selection) -> Iterator[Callable[[], Iterator[Batch]]]:
        """Yield picklable jobs that each read several batches, opening the file themselves."""
        if any(map(is_pipe, self.paths)):
            raise InputError("Workers cannot read standard input or a pipe. Save it as a file.")
        for file in self.files:
            slices = file.reader.slices(sizes.BATCH_BYTES)
            # A worker must unpack or recode a whole file to read any of it.
            in_place = isinstance(file.reader.store, OnDisk)
            for run in blocks(len(slices), _TASK_BYTES // sizes.BATCH_BYTES if in_place else 2**62):
                yield partial(map, partial(file.batch, selection), slices[run])

    def total(self, work: Callable[[Batch], Result], selection: Selection) -> Result:
        total: Result = _tree_sum(self._jobs(_task_total, work, selection))
        return total

    def map(self, work: Callable[[Batch], Result], selection: Selection) -> Iterator[Result]:
        """Run a few tasks at a time, so that the client never holds all their results."""
        jobs = self._jobs(_task_results, work, selection)
        for start in range(0, len(jobs), _AT_ONCE):
            for results in dask.compute(*jobs[start : start + _AT_ONCE]):
                yield from results

    def _jobs(self, run: Callable[..., Any], work: Any, selection: Selection) -> list[Any]:
        job = _job(run, work=work)
        return [job(dask.delayed(task, traverse=False)) for task in self.tasks(selection)]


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
