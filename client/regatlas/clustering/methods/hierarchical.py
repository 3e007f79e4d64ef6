"""Hierarchical clustering of cells, and the three ways to cut its tree."""

from typing import Literal

import numpy as np
from scipy import sparse

from regatlas.numeric.arrays import FloatArray, IntArray
from regatlas.stats.labels import by_first_appearance

Distance = Literal["pearson", "spearman", "euclidean"]
Linkage = Literal["average", "complete", "ward"]
BLOCK_CELLS = 512  # Bounds the memory beside the distances themselves.


def standardised(values: FloatArray) -> FloatArray:
    """Each row centred and of length 1, so that products are correlations; 0 if it is constant."""
    centred = values - values.mean(axis=1, keepdims=True)
    varies = np.ptp(values, axis=1, keepdims=True) > 0
    return centred * varies / np.where(varies, np.linalg.norm(centred, axis=1, keepdims=True), 1)


def distances(values: FloatArray, distance: Distance) -> FloatArray:
    """Between all pairs of rows, in SciPy's condensed order: (1 - r) / 2, or Euclidean."""
    values = np.asarray(values, np.float64)
    if distance == "spearman":
        from scipy.stats import rankdata

        values = rankdata(values, axis=1)
    if distance != "euclidean":
        values = standardised(values)
    n_cells, squares = len(values), np.einsum("ij,ij->i", values, values)
    condensed, filled = np.empty(n_cells * (n_cells - 1) // 2), 0
    for start in range(0, n_cells, BLOCK_CELLS):
        rows = slice(start, start + BLOCK_CELLS)
        products = values[rows] @ values[start:].T
        if distance == "euclidean":
            block = np.sqrt(np.maximum(squares[rows, None] + squares[start:] - 2 * products, 0))
        else:
            block = np.maximum(1 - products, 0) / 2
        pairs = block[np.arange(n_cells - start) > np.arange(len(block))[:, None]]
        condensed[filled : filled + len(pairs)] = pairs
        filled += len(pairs)
    return condensed


def cell_tree(values: FloatArray, distance: Distance, linkage: Linkage) -> FloatArray:
    """SciPy's linkage matrix: each merge's two nodes, height and size, lowest first."""
    from scipy.cluster import hierarchy

    return hierarchy.linkage(distances(values, distance), linkage)


def cut(tree: FloatArray, k: int) -> IntArray:
    """The k clusters left when the last k - 1 merges are undone, by first appearance."""
    from scipy.sparse.csgraph import connected_components

    n_cells = len(tree) + 1
    children = tree[: n_cells - k, :2].astype(np.intp).ravel()
    parents = n_cells + np.arange(len(children)) // 2
    shape = (2 * n_cells - 1,) * 2
    links = sparse.csr_matrix((np.ones(len(children)), (children, parents)), shape)
    return by_first_appearance(connected_components(links, directed=False)[1][:n_cells])


def clusters_at_height(tree: FloatArray, height: float) -> int:
    """How many clusters there are when the merges no higher than this are kept."""
    return 1 + int((tree[:, 2] > height).sum())


def clusters_before_singletons(tree: FloatArray, singletons: int) -> int:
    """The largest k at which at most so many clusters have one cell; it may be 1."""
    freed = (tree[::-1, :2] <= len(tree)).sum(axis=1).cumsum()
    return 1 + int((freed <= singletons).sum())
