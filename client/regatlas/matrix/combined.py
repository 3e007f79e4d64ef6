"""Matrices that are made of other matrices as they are read."""

from bisect import bisect_right
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from regatlas.matrix.corrected import CorrectedMatrix
from regatlas.matrix.drawn_cells import take
from regatlas.matrix.jobs import jobs_of
from regatlas.matrix.matrices import Matrix, first_rows
from regatlas.matrix.methods.blocks import Block, some_columns, survey
from regatlas.numeric.arrays import IntArray


class SomeRows(Matrix):
    """Rising rows of a matrix."""

    def __init__(self, source: Matrix, rows: IntArray) -> None:
        self._source, self._rows = source, rows
        self.shape, self.dtype = (len(rows), source.shape[1]), source.dtype
        self.n_values = source.n_values  # at most so many
        self.in_memory, self.workers_can_read = source.in_memory, source.workers_can_read

    def rows(self, start: int, stop: int) -> Block:
        return take(self._source, self._rows[start:stop])

    def ranges(self) -> list[tuple[int, int]]:
        """Each takes one block of the source."""
        return [(job.places.start, job.places.stop) for job in jobs_of(self._source, self._rows)]


class StackedMatrix(Matrix):
    """The given columns of several matrices, one under the other."""

    in_memory = False

    def __init__(self, parts: list[Matrix], columns: list[IntArray]) -> None:
        self._parts = list(map(_with_columns, parts, columns))
        *self._first_rows, n_rows = accumulate((part.shape[0] for part in parts), initial=0)
        self.shape, self.n_values = (n_rows, len(columns[0])), sum(part.n_values for part in parts)
        self.dtype = np.result_type(*{part.dtype for part in parts})
        self.workers_can_read = all(part.workers_can_read for part in parts)
        self._ranges = [
            (first + start, first + stop)
            for first, part in zip(self._first_rows, parts, strict=True)
            for start, stop in part.ranges()
        ]

    def rows(self, start: int, stop: int) -> Block:
        """The rows must lie within one of ``ranges``."""
        number = bisect_right(self._first_rows, start) - 1
        first = self._first_rows[number]
        return self._parts[number].rows(start - first, stop - first)

    def ranges(self) -> list[tuple[int, int]]:
        return self._ranges

    def sample_ranges(self) -> list[tuple[int, int]]:
        return first_rows(self._ranges, n_ranges=32, n_rows=4)


def _with_columns(matrix: Matrix, columns: IntArray) -> Matrix:
    if np.array_equal(columns, np.arange(matrix.shape[1])):
        return matrix
    return CorrectedMatrix(matrix, _SomeColumns(columns), len(columns))


@dataclass(frozen=True, eq=False)
class _SomeColumns:
    columns: IntArray

    def __call__(self, block: Block, first_row: int) -> Block:
        return some_columns(survey(block)[0], self.columns)
