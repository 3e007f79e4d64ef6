"""The part of a pass that one block of a matrix takes."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np

from regatlas.matrix.checks import CellError
from regatlas.matrix.matrices import Matrix
from regatlas.matrix.methods.blocks import Block, some_rows
from regatlas.numeric.arrays import IntArray

Result = TypeVar("Result")
Gathered = TypeVar("Gathered")

Work: TypeAlias = Callable[[slice, Block], Result]
"""Takes some cells' places among all that were asked for, and their values."""
Gather: TypeAlias = Callable[[Iterator[Result]], Iterable[Gathered]]
"""Takes consecutive results where they were made, and gives what is worth keeping of them."""


class Job(NamedTuple):
    start: int
    stop: int
    places: slice
    rows: IntArray | None = None  # of the matrix, if not all from start to stop are wanted

    def done(self, work: Work[Result], block: Block) -> Result:
        """``block`` has the rows from ``start`` to ``stop``."""
        rows = self.rows
        try:
            return work(self.places, block if rows is None else some_rows(block, rows - self.start))
        except CellError as error:
            raise error.among(np.arange(self.start, self.stop) if rows is None else rows) from None


def jobs_of(matrix: Matrix, rows: IntArray | None) -> list[Job]:
    """One for each block that has any of these rising rows. None stands for all."""
    ranges = matrix.ranges()
    if rows is None:
        return [Job(start, stop, slice(start, stop)) for start, stop in ranges]
    places, jobs = np.searchsorted(rows, ranges).tolist(), []
    for (start, stop), (first, last) in zip(ranges, places, strict=True):
        if first < last:
            some = None if last - first == stop - start else rows[first:last]
            jobs.append(Job(start, stop, slice(first, last), some))
    return jobs
