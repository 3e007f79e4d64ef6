"""The cells that the clustering is fitted on, and how the others join their clusters."""

import math

import numpy as np
from scipy import sparse

from regatlas.clustering.methods.markers import least_values
from regatlas.clustering.methods.neighbours import k_means, nearest
from regatlas.numeric.arrays import FloatArray, IntArray

# These bound time and memory. A tenth of the fitted cells are chosen for being unusual.
MOST_FITTED_CELLS, UNUSUAL_SHARE = 20_000, 0.1
# A gene's usual limit is the median, over 9 sets of 500 cells, of its highest value in the set.
# About one cell in 700 exceeds it; a type that is commoner is well drawn by chance.
LIMIT_SETS, CELLS_PER_SET = 9, 500
# Enough landmarks to trace a cluster's shape, each a mean of enough cells to cancel their noise.
CELLS_PER_LANDMARK = 30


def to_natural(log: sparse.csr_matrix, base: float) -> sparse.csr_matrix:
    """Make logarithms to this base natural ones, and negative ones zero, in their place."""
    np.maximum(log.data, 0, out=log.data)
    if base != math.e:
        log.data *= math.log(base)
    return log


def random_order(log: sparse.csr_matrix, seed: int) -> IntArray:
    """A shuffle of the rows that depends on their values, and not on the order they came in."""
    fingerprints = log @ np.arange(1, log.shape[1] + 1, dtype=log.dtype)
    return np.random.default_rng(seed).permutation(np.lexsort((np.diff(log.indptr), fingerprints)))


def usual_limits(sample: sparse.csr_matrix) -> FloatArray:
    """Each gene's usual limit, from cells in random order."""
    highest = np.zeros((LIMIT_SETS, sample.shape[1]), sample.dtype)
    for number, own in enumerate(highest):
        cells = sample[number::LIMIT_SETS]
        np.maximum.at(own, cells.indices, cells.data)
    return np.median(highest, axis=0)


def unusualness(limits: FloatArray, log: sparse.csr_matrix) -> FloatArray:
    """For each cell, the sum of cubes of its genes' excess over their usual limits.

    A type too rare for a random draw has markers that the drawn cells hardly express. A cell's
    least value is one molecule, which is never an excess.
    """
    entries = np.flatnonzero(log.data > limits.take(log.indices))
    cells = np.searchsorted(log.indptr, entries, side="right") - 1
    usual = np.maximum(limits[log.indices[entries]], least_values(log)[cells])
    return np.bincount(cells, (log.data[entries] - usual) ** 3, log.shape[0]).astype(float)


def nearest_clusters(
    others: FloatArray, fitted: FloatArray, labels: IntArray, threads: int | None = None
) -> IntArray:
    """The clusters of further cells: that of the nearest landmark, a centre of fitted cells."""
    clusters = [fitted[labels == label] for label in range(labels.max() + 1)]
    landmarks = [k_means(each, math.ceil(len(each) / CELLS_PER_LANDMARK)) for each in clusters]
    owners = np.repeat(np.arange(len(clusters)), [len(each) for each in landmarks])
    return owners[nearest(others, np.vstack(landmarks), 1, threads)[:, 0]]
