"""A pass as the tasks of a dask scheduler, which runs those of a lost worker again."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import Any, Generic

from regatlas.errors import InputError
from regatlas.matrix.corrected import Correction, uncorrected
from regatlas.matrix.jobs import Gather, Gathered, Job, Result, Work
from regatlas.matrix.matrices import DaskMatrix, Matrix
from regatlas.matrix.methods.blocks import Block, from_matrix
from regatlas.notes import progress
from regatlas.numeric.parallel import in_order

MOST_BLOCKS_PER_TASK = 32  # About a second's work, beside which sending its sums costs little.
LEAST_TASKS_PER_THREAD = 4  # So that no thread is long idle at the end of a pass.
TASKS_AHEAD_PER_THREAD = 3  # Bounds the results that wait to be fetched.


class UnreadableByWorkersError(InputError):
    def __init__(self, _message: str = "") -> None:
        super().__init__(
            "Workers read their own rows, so a scheduler needs a dask-backed matrix, or dense or "
            "CSR h5ad, zarr or 10x .h5 files. Leave out the scheduler, or save the cells as CSR "
            "where the workers can read them."
        )


@contextmanager
def connected(scheduler: Any) -> Iterator["Workers"]:
    """From a ``distributed.Client``, which stays open, or a scheduler's address."""
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError(
            "A scheduler needs dask. Install regatlas with its extra: pip install '.[dask]'."
        ) from error
    if isinstance(scheduler, Client):
        yield Workers.of(scheduler)
        return
    try:
        client = Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No dask scheduler answers at {scheduler} ({error}). Start one with `dask scheduler`."
        ) from error
    with client:
        yield Workers.of(client)


@dataclass(frozen=True)
class Workers:
    client: Any
    n_threads: int  # at the start: a pass waits for lost workers to come back

    @classmethod
    def of(cls, client: Any) -> "Workers":
        if not (n_threads := sum(client.nthreads().values())):
            raise InputError("The dask scheduler has no workers. Start some with `dask worker`.")
        return cls(client, n_threads)

    def pass_over(
        self,
        matrix: Matrix,
        work: Work[Result],
        gather: Gather[Result, Gathered],
        jobs: list[Job],
        title: str,
    ) -> Iterator[Gathered]:
        from dask import delayed

        if not matrix.workers_can_read:
            raise UnreadableByWorkersError
        stored, corrections = uncorrected(matrix)
        task = _Task(work, gather, corrections)
        if isinstance(stored, DaskMatrix):
            shared, chunks, n_tasks = self._shared(task), stored.delayed_chunks(), len(jobs)
            steps = (delayed(_Task.on_chunk)(shared, job, chunks[job.start]) for job in jobs)
            futures = (self.client.compute(step) for step in steps)
        else:
            size = len(jobs) // (LEAST_TASKS_PER_THREAD * self.n_threads)
            size = max(1, min(size, MOST_BLOCKS_PER_TASK))
            batches = [jobs[first : first + size] for first in range(0, len(jobs), size)]
            shared, file, n_tasks = self._shared(task), self._shared(stored), len(batches)
            futures = (
                self.client.submit(_Task.on_file, shared, batch, file, pure=False)
                for batch in batches
            )
        results = in_order(futures, TASKS_AHEAD_PER_THREAD * self.n_threads)
        return chain.from_iterable(progress(results, title, n_tasks))

    def _shared(self, value: object) -> Any:
        """Sent once. It is a task's result, so that it can be made again if its worker is lost."""
        return self.client.submit(_same, value, pure=False)


@dataclass(frozen=True)
class _Task(Generic[Result, Gathered]):
    """Workers read the matrix as it is stored, and mend each block before the work."""

    work: Work[Result]
    gather: Gather[Result, Gathered]
    corrections: list[Correction]

    def on_file(self, jobs: list[Job], stored: Matrix) -> list[Gathered]:
        return list(self.gather(self._done(job, stored.rows(job.start, job.stop)) for job in jobs))

    def on_chunk(self, job: Job, chunk: Any) -> list[Gathered]:
        return list(self.gather(iter([self._done(job, from_matrix(chunk))])))

    def _done(self, job: Job, block: Block) -> Result:
        for correct in self.corrections:
            block = correct(block, job.start)
        return job.done(self.work, block)


def _same(value: Result) -> Result:
    return value
