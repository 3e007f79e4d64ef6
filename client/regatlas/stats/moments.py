"""Per-cluster sums of every gene, from one pass over a sparse matrix."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np
from scipy.sparse import csr_matrix

from regatlas.numeric.arrays import BoolArray, FloatArray, IntArray
from regatlas.numeric.parallel import kernel, thread_map

CELLS_PER_PIECE = 4096  # Fixed, so that sums do not depend on the threads.
_CELLS_TRANSFORMED = 256  # Their copy stays in the processor's cache.


@dataclass(frozen=True)
class Moments:
    """Sums per cluster and gene, of the values' differences from ``base`` (zero or the floor)."""

    size: IntArray
    """Cells per cluster, as a column."""
    detected: FloatArray
    """How many cells differ from ``base``."""
    total: FloatArray
    squares: FloatArray
    base: float = 0.0

    @cached_property
    def mean(self) -> FloatArray:
        return self.base + self.total / np.maximum(self.size, 1)

    @cached_property
    def fraction(self) -> FloatArray:
        """The share of cells in which the gene is detected."""
        return self.detected / np.maximum(self.size, 1)

    @cached_property
    def variance(self) -> FloatArray:
        """Divided by n - 1. Exactly 0 where the spread is within the sums' rounding error."""
        spread = self.squares - self.total**2 / np.maximum(self.size, 1)
        spread[spread <= 4 * np.finfo(float).eps * self.size * self.squares] = 0
        return spread / np.maximum(self.size - 1, 1)

    @cached_property
    def rest(self) -> "Moments":
        """For each cluster, the moments of all the other clusters together."""
        detected, total, squares = map(_sum_of_others, (self.detected, self.total, self.squares))
        return Moments(self.size.sum() - self.size, detected, total, squares, self.base)

    def of_genes(self, genes: IntArray | BoolArray) -> "Moments":
        return replace(
            self,
            detected=np.ascontiguousarray(self.detected[:, genes]),
            total=np.ascontiguousarray(self.total[:, genes]),
            squares=np.ascontiguousarray(self.squares[:, genes]),
        )


def group_moments(
    matrix: csr_matrix,
    codes: IntArray,
    floor: float | None = None,
    threads: int | None = None,
    transform: Callable[[FloatArray], FloatArray] | None = None,
) -> Moments:
    """The moments of every cluster, of max(x, floor) if there is a floor.

    ``transform`` makes x of the stored values, and may do so in their place.
    """
    size = np.bincount(codes[codes >= 0])
    lowest, base = floor_and_base(floor)
    members = np.split(np.argsort(codes, kind="stable"), np.cumsum([np.sum(codes < 0), *size]))
    pieces = list(
        chain.from_iterable(
            np.split(rows, range(CELLS_PER_PIECE, len(rows), CELLS_PER_PIECE))
            for rows in members[1:]
            if len(rows)
        )
    )

    def summed(rows: IntArray) -> FloatArray:
        sums = np.zeros((matrix.shape[1], 3))
        if transform is None:
            _add_cells(matrix.data, matrix.indices, matrix.indptr, rows, lowest, base, sums)
            return sums
        for start in range(0, len(rows), _CELLS_TRANSFORMED):
            few = matrix[rows[start : start + _CELLS_TRANSFORMED]]
            own = np.arange(few.shape[0])
            _add_cells(transform(few.data), few.indices, few.indptr, own, lowest, base, sums)
        return sums

    sums = np.zeros((3, len(size), matrix.shape[1]))
    for rows, part in zip(pieces, thread_map(summed, pieces, threads), strict=True):
        sums[:, codes[rows[0]]] += part.T
    return Moments(size[:, None], sums[0], sums[1], sums[2], base)


class RunningMoments:
    """``group_moments`` of a matrix that comes a few cells at a time."""

    def __init__(
        self,
        codes: IntArray,
        n_genes: int,
        floor: float | None = None,
        transform: Callable[[FloatArray], FloatArray] | None = None,
    ) -> None:
        self._size, self._transform = np.bincount(codes[codes >= 0]), transform
        self._lowest, self._base = floor_and_base(floor)
        self._sums = np.zeros((len(self._size), n_genes, 3))

    def add(self, cells: csr_matrix, codes: IntArray) -> None:
        """A group at a time, so that its sums stay in the processor's cache."""
        data = cells.data if self._transform is None else self._transform(cells.data.copy())
        order = np.argsort(codes, kind="stable")
        groups, firsts = np.unique(codes[order], return_index=True)
        for group, rows in zip(groups, np.split(order, firsts[1:]), strict=True):
            sums = self._sums[group]
            _add_cells(data, cells.indices, cells.indptr, rows, self._lowest, self._base, sums)

    def moments(self) -> Moments:
        detected, total, squares = np.ascontiguousarray(np.moveaxis(self._sums, -1, 0))
        return Moments(self._size[:, None], detected, total, squares, self._base)


def floor_and_base(floor: float | None) -> tuple[float, float]:
    """The least value that a stored entry can take, and the value of those not stored."""
    return (-np.inf, 0.0) if floor is None else (float(floor), float(floor))


def _sum_of_others(sums: FloatArray) -> FloatArray:
    """Rows before plus rows after: total minus own would lose a marker's faint rest to rounding."""
    others = np.zeros_like(sums)
    np.cumsum(sums[:-1], axis=0, out=others[1:])
    others[:-1] += np.cumsum(sums[:0:-1], axis=0)[::-1]
    return others


@kernel()
def _add_cells(
    data: FloatArray,
    indices: IntArray,
    indptr: IntArray,
    rows: IntArray,
    lowest: float,
    base: float,
    sums: FloatArray,
) -> None:
    for row in rows:
        values, genes = data[indptr[row] : indptr[row + 1]], indices[indptr[row] : indptr[row + 1]]
        for entry in range(len(values)):
            gene = np.uint32(genes[entry])  # Unsigned, which spares the test for a negative index.
            value = max(np.float64(values[entry]), lowest) - base
            sums[gene, 0] += value != 0
            sums[gene, 1] += value
            sums[gene, 2] += value * value
