"""Equal sequencing depth in every group and sample, by discarding reads at random."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from regatlas.matrix.methods.blocks import Block, from_csr, from_matrix
from regatlas.matrix.methods.sampling import ranks_within
from regatlas.numeric.arrays import FloatArray, IntArray
from regatlas.numeric.parallel import kernel

FEWEST_READS = 50  # No cell is thinned below this, lest it be emptied.
_FEW = 32  # Up to this count, each read is drawn by itself.


def common_depths(
    depth: FloatArray, unit: IntArray, min_cells: int, rng: np.random.Generator
) -> FloatArray:
    """Each cell's depth once all units share one distribution of depths, the deepest possible.

    A cell at the quantile q of its unit gets min over units of Q_unit(q), so the order of depths
    within a unit, which is partly biology, stays. Units below ``min_cells`` lower no others.
    """
    size, rank = np.bincount(unit)[unit], ranks_within(unit, depth)
    upper = (rank + 1) / size
    order = np.argsort(upper, kind="stable")
    binding = np.where(size >= min_cells, depth, np.inf)[order]
    lowest_from_here = np.minimum.accumulate(binding[::-1])[::-1]
    quantile = (rank + rng.random(len(depth))) / size
    common = lowest_from_here[np.searchsorted(upper[order], quantile)]
    return np.minimum(depth, np.maximum(common, FEWEST_READS))


def thinned(counts: Block, share: FloatArray, seeds: IntArray) -> Block:
    """Keep each read of a cell with the probability ``share``. A fraction counts as one read."""
    counts = from_matrix(counts.to_csr())  # Sorted, or the draw would depend on the file's order.
    data, columns = np.empty(len(counts.data), np.float32), np.empty(len(counts.data), np.int32)
    starts = np.zeros(len(counts.starts), np.int64)
    _thin(counts, share, seeds, data, columns, starts)
    return from_csr(data[: starts[-1]], columns[: starts[-1]], starts, counts.n_columns)


@kernel()
def _thin(
    counts: Block,
    share: FloatArray,
    seeds: IntArray,
    data: NDArray[Any],
    columns: IntArray,
    starts: IntArray,
) -> None:
    # Knuth's 64-bit congruential generator: NumPy's own would be most of the cost.
    times, plus = np.uint64(6364136223846793005), np.uint64(1442695040888963407)
    n = np.uint64(0)
    for row in range(len(share)):
        state, below = np.uint64(seeds[row]), np.uint64(share[row] * 2.0**32)
        np.random.seed(seeds[row] & 0xFFFFFFFF)  # noqa: NPY002
        for k in range(counts.starts[row], counts.starts[row + 1]):
            left, kept = np.float64(counts.data[np.uint64(k)]), 0.0
            if left > _FEW:
                kept += np.random.binomial(int(left), share[row])  # noqa: NPY002
                left -= int(left)
            while left > 0:
                state = state * times + plus
                kept += min(left, 1.0) * (state >> np.uint64(32) < below)
                left -= 1.0
            data[n], columns[n] = kept, counts.columns[np.uint64(k)]
            n += np.uint64(kept > 0)
        starts[row + 1] = n
