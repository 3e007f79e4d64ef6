"""Control of depth where there are no counts to thin.

What a change of depth does to a detected value depends on how near the value is to dropping out.
So a gene's mean z-score answers with sum_k h_k share_k / sd, where share_k is the share of cells in
which the gene lies in the k-th fifth of the cell's values, and h, the same for all genes, is
unknown. Whatever h is, that answer lies in the span of a few features of the genes. Taking the span
out of each cell's z-scores removes it, and leaves what sets a regulon apart from like genes.
"""

import numpy as np
from scipy import sparse

from regatlas.numeric.arrays import FloatArray, IntArray
from regatlas.stats.regression import orthonormal

FEWEST_GENES = 300  # five to ten for each direction that is taken out
_PARTS = 5  # of a cell's values: enough to tell those near dropout from the rest
_FAINT = 0.1  # the quantile of all values below which a gene's count for less
_CELLS_AT_ONCE = 1024


def depth_basis(log: sparse.csr_matrix, sd: FloatArray, types: list[IntArray]) -> FloatArray:
    """Genes × directions, orthonormal, the constant among them.

    h may change with the gene's rate of detection, in all cells and inside each of the ``types``,
    which are lists of rows: a rare type's marker is seldom seen, and yet far from dropping out.
    A gene whose values are fainter than nine tenths of all can move only that much less: Cufflinks
    writes FPKM down to 1e-300, and such genes' tiny sd would leave room for no others.
    """
    n_cells, n_genes = log.shape
    usual = log.T @ np.ones(n_cells) / np.maximum(log.getnnz(axis=0), 1)
    features = _features(log, usual)
    if len(types) > 1:
        features = np.hstack([features, sum(_features(log[rows], usual) for rows in types)])
    features /= n_cells * np.where(sd > 0, sd, np.inf)[:, None]
    faint = np.quantile(np.abs(log.data[:: 1 + log.nnz // 10**6]), _FAINT)
    features *= np.minimum(np.abs(usual) / faint, 1)[:, None]
    return orthonormal(np.column_stack([np.ones(n_genes), features]))


def _features(log: sparse.csr_matrix, usual: FloatArray) -> FloatArray:
    """Genes × sums over these cells.

    Values are ranked as they are, and again less their gene's ``usual`` detected value, which takes
    out its length.
    """
    n_cells, n_genes = log.shape
    counts = np.zeros((2, n_genes * _PARTS))
    for start in range(0, n_cells, _CELLS_AT_ONCE):
        block = log[start : start + _CELLS_AT_ONCE]
        rankings = block.data, block.data - usual[block.indices]
        for side, values in zip(counts, rankings, strict=True):
            places = block.indices * _PARTS + _parts(values, block.indptr)
            side += np.bincount(places, minlength=len(side))
    level = np.column_stack([log.getnnz(axis=0), log.T @ np.ones(n_cells)])
    shares, rate = np.hstack(list(counts.reshape(2, n_genes, _PARTS))), level[:, :1] / n_cells
    return np.hstack([shares, shares * rate, *(level * rate**k for k in (0, 0.5, 1, 2, 3))])


def _parts(values: FloatArray, starts: IntArray) -> IntArray:
    """In which fifth of its row each value lies. Equal values share one."""
    parts = [np.empty(0, np.int64)]
    for row in filter(len, np.split(values, starts[1:-1])):
        edges = np.sort(row)[np.arange(1, _PARTS) * len(row) // _PARTS]
        parts.append((row > edges[:, None]).sum(axis=0))
    return np.concatenate(parts)
