"""A pass over a matrix's blocks: on this machine's threads, or on a dask scheduler's workers.

Whatever a pass over a file is given may be sent to other machines. So its functions stand at the
top of a module, with their arguments bound by ``partial``, and return what they find.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from regatlas.matrix.jobs import Gather, Gathered, Job, Result, Work, jobs_of
from regatlas.matrix.matrices import Matrix
from regatlas.matrix.workers import Workers, connected
from regatlas.notes import progress
from regatlas.numeric.arrays import IntArray
from regatlas.numeric.parallel import thread_map

BLOCKS_WITHOUT_PROGRESS = 50  # A pass over so few takes about a second.
READING = "Reading the cells"

_workers: ContextVar[Workers | None] = ContextVar("workers", default=None)


@contextmanager
def on_workers(scheduler: Any) -> Iterator[None]:
    """Within this, matrices that are not in memory are read by this scheduler's workers, if any."""
    if scheduler is None:
        yield
        return
    with connected(scheduler) as workers:
        token = _workers.set(workers)
        try:
            yield
        finally:
            _workers.reset(token)


def workers_for(matrix: Matrix) -> Workers | None:
    return None if matrix.in_memory else _workers.get()


def pass_over(
    matrix: Matrix,
    work: Work[Result],
    gather: Gather[Result, Gathered],
    rows: IntArray | None = None,
    threads: int | None = None,
    title: str = READING,
) -> Iterator[Gathered]:
    """What is gathered of the work on these rising rows, in their order.

    ``gather`` sees all the results at once on one machine, and those of each task on workers.
    """

    def done(job: Job) -> Result:
        return job.done(work, matrix.rows(job.start, job.stop))

    jobs = jobs_of(matrix, rows)
    if jobs and (workers := workers_for(matrix)):
        return workers.pass_over(matrix, work, gather, jobs, title)
    results = thread_map(done, jobs, threads)
    is_long = len(jobs) > BLOCKS_WITHOUT_PROGRESS
    return iter(gather(progress(results, title, len(jobs)) if is_long else results))
