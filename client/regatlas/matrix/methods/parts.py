"""Some cells and genes of a sparse matrix, as a dense one."""

import numpy as np
from scipy.sparse import csr_matrix

from regatlas.numeric.arrays import FloatArray, IntArray
from regatlas.numeric.parallel import kernel, thread_map

_CELLS_PER_PIECE = 1024


def dense_part(
    matrix: csr_matrix, rows: IntArray, columns: IntArray, threads: int | None = None
) -> FloatArray:
    """``matrix[rows][:, columns].toarray()``, in one pass and with no sparse copy between."""
    distinct, again = np.unique(columns, return_inverse=True)
    if len(distinct) < len(columns):
        return dense_part(matrix, rows, distinct, threads)[:, again]
    places = np.full(matrix.shape[1], len(columns), np.uint32)
    places[columns] = np.arange(len(columns))
    rows, part = rows.astype(np.int64), np.empty((len(rows), len(columns)), matrix.dtype)

    def fill(start: int) -> None:
        own = slice(start, start + _CELLS_PER_PIECE)
        line = np.zeros(len(columns) + 1, part.dtype)  # Genes that are not wanted land in the last.
        _fill(matrix.data, matrix.indices, matrix.indptr, rows[own], places, line, part[own])

    if len(rows) <= _CELLS_PER_PIECE:  # Starting a thread would take longer.
        fill(0)
    else:
        list(thread_map(fill, range(0, len(rows), _CELLS_PER_PIECE), threads))
    return part


@kernel()
def _fill(
    data: FloatArray,
    indices: IntArray,
    indptr: IntArray,
    rows: IntArray,
    places: IntArray,
    line: FloatArray,
    part: FloatArray,
) -> None:
    for number, row in enumerate(rows):
        values, genes = data[indptr[row] : indptr[row + 1]], indices[indptr[row] : indptr[row + 1]]
        for entry in range(len(values)):
            line[places[np.uint32(genes[entry])]] = values[entry]
        for place in range(part.shape[1]):
            part[number, place], line[place] = line[place], 0
