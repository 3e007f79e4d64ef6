"""The counts behind normalised values.

Normalised counts are x = n a b, with a factor a for the cell and, in FPKM or TPM, a factor b for
the gene's length. In sparse data most detected genes have n = 1, so a low quantile of a cell's
x / b is its a, and a low quantile of a gene's x / a is its b.
"""

import numpy as np

from regatlas.matrix.methods.blocks import Block, from_csr
from regatlas.numeric.arrays import FloatArray, IntArray

_LOW = 0.1  # This quantile of a cell's values is a count of 1, and is safe from a few strays.
_TYPICAL = 0.3  # While the factors are rough, a quantile well inside the counts of 1.
_ROUNDS = 8  # of fitting a and b in turn
_WIDEST_RANGE = 1e-12  # No read is worth less of the highest value.
# Small values tell whether counts were recovered: rounding errors grow with the value, and the 1s
# are whole by construction. By chance a fifth of them would be within rounding of a whole number.
_TELLING = 1.25, 6.5
_WHOLE_IN_A_CELL, _CELLS_WHOLE = 0.6, 0.95


def gene_factors(linear: Block) -> FloatArray | None:
    """The b with which these cells' values become whole numbers, or None if none is found.

    Where b differs between genes, it is NaN for those that these cells do not detect.
    """
    factors: FloatArray = np.ones(linear.n_columns)
    if not len(linear.data) or linear.data.min() < _WIDEST_RANGE * linear.data.max():
        return None
    if _are_whole(recovered(linear, factors)):
        return factors
    cell = np.repeat(np.arange(linear.n_rows), np.diff(linear.starts))
    gene, values = linear.columns.astype(np.int64), linear.data.astype(np.float64)
    for share in (*[_TYPICAL] * _ROUNDS, 0.0):
        of_cell = _cell_factors(values / factors[gene], linear.starts, _TYPICAL)
        factors = _quantiles(values / of_cell[cell], gene, linear.n_columns, share)
    return factors if _are_whole(recovered(linear, factors)) else None


def lowest_of_unseen(linear: Block, factors: FloatArray) -> FloatArray:
    """In these cells, the lowest x / a of each gene that has no b yet; else NaN."""
    rare, lowest = np.flatnonzero(np.isnan(factors)[linear.columns]), np.full(len(factors), np.nan)
    of_cell = _cell_factors(linear.data / factors[linear.columns], linear.starts)
    cell = np.searchsorted(linear.starts, rare, side="right") - 1
    np.fmin.at(lowest, linear.columns[rare], linear.data[rare] / of_cell[cell])
    return lowest


def completed(factors: FloatArray, lowest: FloatArray) -> FloatArray:
    """Fill in b for the rare genes: their ``lowest`` x / a in all the cells is a count of 1."""
    return np.where(np.isnan(factors), np.where(np.isfinite(lowest), lowest, 1.0), factors)


def recovered(linear: Block, factors: FloatArray) -> Block:
    """n = x / (a b), rounded where it is within rounding of a whole number."""
    counts = linear.data / factors.astype(np.float32)[linear.columns]
    counts /= np.repeat(_cell_factors(counts, linear.starts), np.diff(linear.starts))
    whole = np.rint(counts)
    np.copyto(counts, whole, where=np.abs(counts - whole) < 0.1 * np.minimum(whole, 1))
    return from_csr(counts, linear.columns.view(np.int32), linear.starts, linear.n_columns)


def _cell_factors(values: FloatArray, starts: IntArray, share: float = _LOW) -> FloatArray:
    factors = np.ones(len(starts) - 1, values.dtype)
    for cell, row in enumerate(np.split(values, starts[1:-1])):
        if len(row):
            place = int(share * len(row))
            factors[cell] = np.partition(row, place)[place]
    return factors


def _quantiles(values: FloatArray, owner: IntArray, n_owners: int, share: float) -> FloatArray:
    """Of positive values. Packed behind its owner, a float's bits sort as the float does."""
    keys = np.sort(owner << 32 | values.astype(np.float32).view(np.uint32))
    sizes = np.bincount(owner, minlength=n_owners)
    places = np.minimum(np.cumsum(sizes) - sizes + (share * sizes).astype(int), len(keys) - 1)
    found = keys[places].astype(np.uint32).view(np.float32)
    return np.where(sizes > 0, found.astype(float), np.nan)


def _are_whole(counts: Block) -> bool:
    """In nearly all cells, most small values above 1 are whole."""
    shares = []
    for row in np.split(counts.data, counts.starts[1:-1]):
        if len(telling := row[(row > _TELLING[0]) & (row < _TELLING[1])]):
            shares.append(np.mean(telling == np.rint(telling)))
    are_whole = np.array(shares) > _WHOLE_IN_A_CELL
    return len(shares) > counts.n_rows / 2 and bool(are_whole.mean() >= _CELLS_WHOLE)
