"""Any cells × genes matrix as a source of row blocks."""

from abc import ABC, abstractmethod
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from regatlas.matrix.methods import blocks
from regatlas.matrix.methods.blocks import Block

VALUES_PER_BLOCK = 1 << 21  # Bounds each thread's memory, and dwarfs the cost of a call.
MOST_ROWS_PER_BLOCK = 1 << 13  # Bounds a block's scores. A row's number in it fits two bytes.
_SAMPLE_RUNS, _RUN_LENGTH = 32, 2


def row_ranges(n_rows: int, step: int) -> list[tuple[int, int]]:
    return [(start, min(start + step, n_rows)) for start in range(0, n_rows, step)]


def first_rows(ranges: list[tuple[int, int]], n_ranges: int, n_rows: int) -> list[tuple[int, int]]:
    """The first rows of a few evenly spread ranges: a sample, where each range is dear to read."""
    chosen = np.unique(np.linspace(0, len(ranges) - 1, n_ranges).astype(int))
    return [(ranges[i][0], min(ranges[i][0] + n_rows, ranges[i][1])) for i in chosen]


class Matrix(ABC):
    shape: tuple[int, int]
    n_values: int  # how many are stored
    dtype: np.dtype[Any]
    in_memory = True
    workers_can_read = False  # whether other machines can get its rows by themselves

    @abstractmethod
    def rows(self, start: int, stop: int) -> Block: ...

    def ranges(self) -> list[tuple[int, int]]:
        """Consecutive row ranges of a handy size. They depend on the matrix alone."""
        n_rows = self.shape[0]
        step = int(
            np.clip(VALUES_PER_BLOCK * n_rows // max(self.n_values, 1), 1, MOST_ROWS_PER_BLOCK)
        )
        return row_ranges(n_rows, step)

    def sample_ranges(self) -> list[tuple[int, int]]:
        """A few rows from all over the matrix."""
        n_rows = self.shape[0]
        if n_rows <= _SAMPLE_RUNS * _RUN_LENGTH:
            return [(0, n_rows)]
        starts = np.linspace(0, n_rows - _RUN_LENGTH, _SAMPLE_RUNS).astype(int).tolist()
        return [(start, start + _RUN_LENGTH) for start in starts]


class DenseMatrix(Matrix):
    """Anything that gives a NumPy array when its rows are sliced."""

    def __init__(self, values: Any) -> None:
        self._values = values
        self.shape, self.dtype = tuple(values.shape), values.dtype
        self.n_values = self.shape[0] * self.shape[1]

    def rows(self, start: int, stop: int) -> Block:
        return blocks.from_matrix(self._values[start:stop])


class RowMatrix(Matrix):
    """CSR arrays, in memory or in a file."""

    def __init__(self, data: Any, indices: Any, indptr: Any, shape: tuple[int, int]) -> None:
        self._data, self._indices, self._indptr = data, indices, indptr
        if indptr.shape != (shape[0] + 1,):
            raise blocks.DamagedMatrixError
        self.shape, self.dtype, self.n_values = shape, data.dtype, int(indptr[-1])

    def rows(self, start: int, stop: int) -> Block:
        starts = self._indptr[start : stop + 1]
        stored = slice(int(starts[0]), int(starts[-1]))
        return blocks.from_csr(self._data[stored], self._indices[stored], starts, self.shape[1])


class ColumnMatrix(Matrix):
    """A CSC matrix in memory."""

    def __init__(self, matrix: Any) -> None:
        self._matrix = matrix if matrix.has_sorted_indices else matrix.sorted_indices()
        self.shape, self.dtype, self.n_values = matrix.shape, matrix.dtype, matrix.nnz

    def rows(self, start: int, stop: int) -> Block:
        return blocks.from_csc(self._matrix, start, stop)


class DaskMatrix(Matrix):
    """Each chunk of rows is a block."""

    in_memory, workers_can_read = False, True

    def __init__(self, array: Any) -> None:
        self._array = array.rechunk({1: -1})
        self.shape, self.dtype, self.n_values = array.shape, array.dtype, array.size
        self._bounds = np.cumsum([0, *self._array.chunks[0]]).tolist()

    def rows(self, start: int, stop: int) -> Block:
        return blocks.from_matrix(self._array[start:stop].compute())

    def ranges(self) -> list[tuple[int, int]]:
        return [(start, stop) for start, stop in pairwise(self._bounds) if stop > start]

    def sample_ranges(self) -> list[tuple[int, int]]:
        """From only a few chunks, since a whole chunk is computed for each."""
        return first_rows(self.ranges(), n_ranges=4, n_rows=32)

    def delayed_chunks(self) -> dict[int, Any]:
        """By their first rows. An empty chunk gives way to the next."""
        return dict(zip(self._bounds[:-1], self._array.to_delayed().ravel(), strict=True))


def in_memory(values: Any) -> Matrix:
    """From a NumPy array, a DataFrame or a SciPy sparse matrix, without copying it."""
    if not sparse.issparse(values):
        return DenseMatrix(np.asarray(values))
    if values.format == "csc":
        return ColumnMatrix(values)
    rows = values.tocsr()
    return RowMatrix(rows.data, rows.indices, rows.indptr, rows.shape)
