"""Row blocks of a large matrix that its file stores by columns.

One pass over the columns sorts the values into blocks of rows in a temporary file, so memory stays
bounded and the time stays linear. Writing that file is the largest cost, so it is kept small: two
bytes for a value's row within its block, and one or two for the value if it is a count.
"""

import tempfile
import threading
import weakref
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from regatlas.matrix.matrices import VALUES_PER_BLOCK, Matrix, first_rows
from regatlas.matrix.methods import blocks
from regatlas.notes import progress
from regatlas.numeric.arrays import IntArray
from regatlas.numeric.parallel import kernel, thread_map


class _Written(NamedTuple):
    """An array of some columns in the temporary file, sorted by the blocks of rows."""

    dtype: np.dtype[Any]
    offsets: IntArray  # in bytes, of each block's start and of the end


class TransposedMatrix(Matrix):
    in_memory = False

    def __init__(self, data: Any, rows: Any, starts: IntArray, shape: tuple[int, int]) -> None:
        if len(starts) != shape[1] + 1 or (np.diff(starts) < 0).any() or starts[0]:
            raise blocks.DamagedMatrixError
        self.shape, self.dtype, self.n_values = shape, data.dtype, int(starts[-1])
        self._step = self.ranges()[0][1]
        self._sizes = np.zeros((len(self.ranges()), shape[1]), np.uint16)  # blocks × columns
        self._file, self._lock = tempfile.TemporaryFile(), threading.Lock()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

        def sort(columns: tuple[int, int]) -> list[_Written]:
            own_starts = starts[columns[0] : columns[1] + 1].astype(np.int64)
            stored = slice(int(own_starts[0]), int(own_starts[-1]))
            return self._write(data[stored], rows[stored], own_starts - stored.start, columns[0])

        cuts = np.searchsorted(starts, np.arange(0, self.n_values, VALUES_PER_BLOCK))
        pieces = list(pairwise(np.unique([*cuts, shape[1]]).tolist()))
        written = progress(thread_map(sort, pieces), "Transposing", len(pieces))
        self._values, self._rows = zip(*written, strict=True)

    def rows(self, start: int, stop: int) -> blocks.Block:
        """The rows must lie within one of ``ranges``."""
        block, first = divmod(start, self._step)
        data = self._read(self._values, block, blocks.kernel_type(self.dtype))
        starts = np.append(0, np.cumsum(self._sizes[block], dtype=np.int64))
        parts = data, self._read(self._rows, block, np.int32), starts
        by_rows = sparse.csc_matrix(parts, shape=(self._step, self.shape[1])).tocsr()
        starts = by_rows.indptr[first : first + stop - start + 1]
        own = slice(starts[0], starts[-1])
        return blocks.from_csr(by_rows.data[own], by_rows.indices[own], starts, self.shape[1])

    def sample_ranges(self) -> list[tuple[int, int]]:
        return first_rows(self.ranges(), n_ranges=8, n_rows=8)

    def _write(
        self, data: NDArray[Any], rows: IntArray, starts: IntArray, first_column: int
    ) -> list[_Written]:
        """Some columns' values and rows."""
        is_whole = len(rows) == len(data) == starts[-1]
        if not is_whole or rows.min(initial=0) < 0 or rows.max(initial=0) >= self.shape[0]:
            raise blocks.DamagedMatrixError
        runs = np.empty((len(rows), 4), np.int32)  # Only the pages that are written take memory.
        runs = runs[: _find_runs(rows, starts, self._step, runs)]
        runs = runs[np.argsort(runs[:, 0], kind="stable")]
        block, column, _, length = runs.T
        np.add.at(self._sizes, (block, first_column + column), length.astype(np.uint16))
        bounds = np.append(0, np.cumsum(np.bincount(block, length, len(self._sizes)), dtype=int))
        data = _narrowed(data)
        arrays = np.empty_like(data), np.empty(len(rows), np.uint16)
        _copy_runs(data, rows, runs, self._step, *arrays)
        written = []
        with self._lock:
            for array in arrays:
                written.append(_Written(array.dtype, self._file.tell() + bounds * array.itemsize))
                self._file.write(array.data)
        return written

    def _read(self, pieces: tuple[_Written, ...], block: int, dtype: Any) -> NDArray[Any]:
        parts = []
        with self._lock:
            for piece in pieces:
                start, stop = piece.offsets[block : block + 2].tolist()
                self._file.seek(start)
                parts.append(np.frombuffer(self._file.read(stop - start), piece.dtype))
        return np.concatenate(parts, dtype=dtype, casting="unsafe")


def _narrowed(values: NDArray[Any]) -> NDArray[Any]:
    """In one or two bytes each, if that loses nothing."""
    for dtype in (np.uint8, np.uint16):
        with np.errstate(invalid="ignore"):  # of NaN, which then differs
            small = values.astype(dtype)
        if (small == values).all():
            return small
    return values.astype(blocks.kernel_type(values.dtype), copy=False)


@kernel()
def _find_runs(rows: IntArray, starts: IntArray, step: int, runs: IntArray) -> int:
    """Each stretch of a column within one block: the block, the column, its start and length."""
    n_runs = 0
    for column in range(len(starts) - 1):
        start, end = starts[column], starts[column + 1]
        while start < end:
            block, stop = rows[start] // step, start + 1
            while stop < end and np.uint64(rows[np.uint64(stop)] - block * step) < np.uint64(step):
                stop += 1
            run = runs[n_runs]
            run[0], run[1], run[2], run[3] = block, column, start, stop - start
            n_runs, start = n_runs + 1, stop
    return n_runs


@kernel()
def _copy_runs(
    data: NDArray[Any],
    rows: IntArray,
    runs: IntArray,
    step: int,
    out_data: NDArray[Any],
    out_rows: IntArray,
) -> None:
    place = 0
    for run in runs:
        first_row, start, length = run[0] * step, run[2], run[3]
        own_data, own_rows = data[start:], rows[start:]
        to_data, to_rows = out_data[place:], out_rows[place:]
        for k in range(length):
            to_data[k], to_rows[k] = own_data[k], own_rows[k] - first_row
        place += length
