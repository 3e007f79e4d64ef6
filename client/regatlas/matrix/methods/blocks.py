"""A few consecutive cells in compressed-row form, and what is known of their values."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from regatlas.errors import InputError
from regatlas.numeric.arrays import BoolArray, FloatArray, IntArray
from regatlas.numeric.parallel import kernel

_KERNEL_TYPES = (np.float32, np.float64, np.int32)


class Block(NamedTuple):
    """CSR arrays of the few types that the kernels are compiled for. Often views: read-only."""

    data: NDArray[Any]
    columns: NDArray[np.uint32]
    starts: IntArray
    n_columns: int

    @property
    def n_rows(self) -> int:
        return len(self.starts) - 1

    def to_csr(self) -> sparse.csr_matrix:
        """A copy with sorted columns, in which repeated entries are summed."""
        parts = self.data.copy(), self.columns.astype(np.int32), self.starts.copy()
        matrix = sparse.csr_matrix(parts, shape=(self.n_rows, self.n_columns))
        matrix.sum_duplicates()
        return matrix


class CellTotals(NamedTuple):
    """Each cell's sum and extremes. An absent value counts as 0 in none of them."""

    total: FloatArray
    lowest: FloatArray
    highest: FloatArray

    def empty(self, offset: float) -> BoolArray:
        """The cells with no expression, which ``offset`` stands for."""
        return (self.lowest == self.highest) & ((self.lowest == offset) | (self.lowest == 0))


class DamagedMatrixError(InputError):
    def __init__(self, _message: str = "") -> None:
        super().__init__(
            "The sparse matrix is damaged: its indices do not fit its shape. "
            "Copy or export the file again."
        )


def from_csr(data: NDArray[Any], columns: IntArray, starts: IntArray, n_columns: int) -> Block:
    """``starts`` may be a slice of a longer matrix's; ``data`` and ``columns`` are cut to it."""
    starts = starts.astype(np.int64) - int(starts[0])
    if (np.diff(starts) < 0).any() or not starts[-1] == len(data) == len(columns):
        raise DamagedMatrixError
    columns = np.ascontiguousarray(columns, np.int32).view(np.uint32)
    return Block(_frozen(_numbers(data)), _frozen(columns), starts, int(n_columns))


def from_matrix(matrix: Any) -> Block:
    """From a dense array or any SciPy sparse matrix."""
    if sparse.issparse(matrix):
        rows = matrix.tocsr()
        return from_csr(rows.data[: rows.nnz], rows.indices[: rows.nnz], rows.indptr, rows.shape[1])
    values = _frozen(_numbers(np.asarray(matrix)))
    return from_csr(*_compress(values), values.shape[1])


def from_csc(matrix: Any, start: int, stop: int) -> Block:
    """Rows of a CSC matrix with sorted indices, at a cost that grows with those rows alone."""
    rows = _gather(matrix.data, matrix.indices, matrix.indptr, start, stop)
    return from_csr(*rows, matrix.shape[1])


def survey(block: Block) -> tuple[Block, CellTotals]:
    """Look at every value once. The block comes back safe for kernels that check no bounds."""
    found = CellTotals(*np.zeros((3, block.n_rows)))
    highest_column, in_order = _survey(block.data, block.columns, block.starts, found.total)
    if highest_column >= block.n_columns:
        raise DamagedMatrixError
    if not in_order and _has_repeats(block.columns, block.starts, block.n_columns):
        return survey(from_matrix(block.to_csr()))
    filled = np.flatnonzero(np.diff(block.starts))
    if len(filled):  # NumPy's extremes are vectorised; numba's are not.
        found.lowest[filled] = np.minimum.reduceat(block.data, block.starts[filled])
        found.highest[filled] = np.maximum.reduceat(block.data, block.starts[filled])
    return block, found


def with_values(block: Block, values: NDArray[Any]) -> Block:
    return block._replace(data=_frozen(_numbers(values)))


def some_rows(block: Block, rows: IntArray) -> Block:
    """Each stretch of adjacent rows is copied at once."""
    first, last = block.starts[rows], block.starts[rows + 1]
    gaps = np.flatnonzero(first[1:] != last[:-1])
    bounds = np.append(first[:1], first[gaps + 1]), np.append(last[gaps], last[-1:])
    stretches = [slice(0), *map(slice, *(each.tolist() for each in bounds))]
    data, columns = (
        np.concatenate([stored[each] for each in stretches])
        for stored in (block.data, block.columns.view(np.int32))
    )
    return from_csr(data, columns, np.append(0, np.cumsum(last - first)), block.n_columns)


def joined(parts: list[Block]) -> Block:
    """Blocks of the same columns, one under the other."""
    starts = np.cumsum(np.concatenate([[0], *(np.diff(each.starts) for each in parts)]))
    data = np.concatenate([each.data for each in parts])
    columns = np.concatenate([each.columns for each in parts]).view(np.int32)
    return from_csr(data, columns, starts, parts[0].n_columns)


def regrouped(parts: Iterable[Block], size: int) -> Iterator[Block]:
    """The same rows in blocks of one size, but for the last."""
    waiting: list[Block] = []
    room = size
    for block in parts:
        first = 0
        while first < block.n_rows:
            starts = block.starts[first : first + room + 1]
            own = slice(starts[0], starts[-1])
            waiting.append(Block(block.data[own], block.columns[own], starts, block.n_columns))
            first, room = first + waiting[-1].n_rows, room - waiting[-1].n_rows
            if not room:
                yield joined(waiting)
                waiting, room = [], size
    if waiting:
        yield joined(waiting)


def some_columns(block: Block, columns: IntArray) -> Block:
    """These distinct columns, in this order, of a block whose own are known to be in range."""
    places = np.full(block.n_columns, -1, np.int32)
    places[columns] = np.arange(len(columns))
    return from_csr(*_part(block, np.ones(block.n_rows, bool), places), len(columns))


def part(surveyed: Block, filled: BoolArray, columns: BoolArray) -> Block:
    """Only these columns, and values only in the ``filled`` rows. The other rows stay, empty."""
    places = np.where(columns, np.cumsum(columns) - 1, -1).astype(np.int32)
    return from_csr(*_part(surveyed, filled, places), int(columns.sum()))


def genes_present(block: Block, found: CellTotals, offset: float) -> IntArray:
    """For each cell, how many values differ from ``offset``, which stands for no expression."""
    sizes = np.diff(block.starts)
    if (found.lowest[sizes > 0] > offset).all():
        return sizes
    absent = np.flatnonzero(block.data == offset)
    return sizes - np.diff(np.searchsorted(absent, block.starts))


@kernel()
def weighted_sums(surveyed: Block, weights: FloatArray) -> FloatArray:
    """Each cell's sum of its values times their columns' weights."""
    sums = np.zeros(len(surveyed.starts) - 1)
    for row in range(len(sums)):
        for entry in range(surveyed.starts[row], surveyed.starts[row + 1]):
            sums[row] += surveyed.data[entry] * weights[surveyed.columns[entry]]
    return sums


@kernel()
def _part(
    block: Block, filled: BoolArray, places: IntArray
) -> tuple[NDArray[Any], IntArray, IntArray]:
    data = np.empty(len(block.data), block.data.dtype)
    columns, starts = np.empty(len(data), np.int32), np.zeros(len(block.starts), np.int64)
    n = np.uint64(0)
    for row in range(len(filled)):
        if filled[row]:
            own = slice(block.starts[row], block.starts[row + 1])
            values, where = block.data[own], block.columns[own]
            for k in range(len(values)):
                data[n], columns[n] = values[k], places[where[k]]
                n += np.uint64(columns[n] >= 0)
        starts[row + 1] = n
    return data[:n], columns[:n], starts


def kernel_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The type of a block's values, for stored ones of this type."""
    if dtype.kind not in "biuf":
        raise InputError(f"The matrix must hold numbers, but its type is {dtype}.")
    if dtype in _KERNEL_TYPES:
        return dtype
    return np.dtype(np.float32 if dtype.itemsize <= 2 else np.float64)


def _numbers(values: NDArray[Any]) -> NDArray[Any]:
    return np.ascontiguousarray(values, kernel_type(values.dtype))


def _frozen(array: NDArray[Any]) -> NDArray[Any]:
    view = array.view()
    view.flags.writeable = False
    return view


@kernel(fastmath={"reassoc", "nsz"})
def _survey(
    data: NDArray[Any],
    columns: NDArray[np.uint32],
    starts: IntArray,
    totals: FloatArray,
) -> tuple[int, bool]:
    highest_column, descents = np.uint32(0), 0
    for row in range(len(starts) - 1):
        values = data[starts[row] : starts[row + 1]]
        where = columns[starts[row] : starts[row + 1]]
        total = 0.0
        for k in range(len(values)):
            total += values[k]
        totals[row] = total
        for k in range(len(where)):
            highest_column = max(highest_column, where[k])
        later = where[1:]
        for k in range(len(later)):
            descents += later[k] <= where[k]
    return int(highest_column), descents == 0


@kernel()
def _has_repeats(columns: NDArray[np.uint32], starts: IntArray, n_columns: int) -> bool:
    last_row = np.full(n_columns, -1, np.int32)
    for row in range(len(starts) - 1):
        for column in columns[starts[row] : starts[row + 1]]:
            if last_row[column] == row:
                return True
            last_row[column] = row
    return False


@kernel()
def _compress(values: NDArray[Any]) -> tuple[NDArray[Any], IntArray, IntArray]:
    data = np.empty(values.size + 1, values.dtype)
    columns = np.empty(values.size + 1, np.int32)
    starts = np.zeros(len(values) + 1, np.int64)
    n = np.uint64(0)
    for row in range(len(values)):
        for column in range(values.shape[1]):
            data[n], columns[n] = values[row, column], column
            n += np.uint64(values[row, column] != 0)
        starts[row + 1] = n
    return data[:n], columns[:n], starts


@kernel()
def _gather(
    data: NDArray[Any], rows: IntArray, column_starts: IntArray, start: int, stop: int
) -> tuple[NDArray[Any], IntArray, IntArray]:
    n_columns = len(column_starts) - 1
    first, last = np.empty(n_columns, np.int64), np.empty(n_columns, np.int64)
    starts = np.zeros(stop - start + 2, np.int64)
    for column in range(n_columns):
        k, end = np.int64(column_starts[column]), np.int64(column_starts[column + 1])
        high = end
        while k < high:
            middle = (k + high) // 2
            k, high = (middle + 1, high) if rows[middle] < start else (k, middle)
        first[column] = k
        while k < end and start <= rows[k] < stop:
            starts[rows[k] - start + 2] += 1
            k += 1
        last[column] = k
    for row in range(2, len(starts)):
        starts[row] += starts[row - 1]
    out_data, out_columns = np.empty(starts[-1], data.dtype), np.empty(starts[-1], np.int32)
    for column in range(n_columns):
        for entry in range(first[column], last[column]):
            place = starts[rows[entry] - start + 1]
            out_data[place], out_columns[place] = data[entry], column
            starts[rows[entry] - start + 1] = place + 1
    return out_data, out_columns, starts[:-1]
