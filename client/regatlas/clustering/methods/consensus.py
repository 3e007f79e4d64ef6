"""Consensus clustering (Monti et al. 2003): how often cells stay together in subsamples."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from regatlas.clustering.methods.hierarchical import cut
from regatlas.numeric.arrays import FloatArray, IntArray

# SINCERA's settings: 10 subsamples of 80% of the cells, and up to 10 clusters. A further cluster
# must add a fifth to the area under the consensus's distribution.
REPEATS, SHARE, MOST_CLUSTERS, LEAST_GAIN = 10, 0.8, 10, 0.2


def consensus_clusters(
    values: FloatArray, tree_of: Callable[[FloatArray], FloatArray], k: int | None, seed: int
) -> IntArray:
    """Cut the average-linkage tree of 1 - consensus at k, chosen from 3 to 10 if not given."""
    rng, n_cells = np.random.default_rng(seed), len(values)
    size = max(2, int(SHARE * n_cells))
    draws = [np.sort(rng.choice(n_cells, size, replace=False)) for _ in range(REPEATS)]
    trees = [tree_of(values[drawn]) for drawn in draws]

    def consensus_at(k: int) -> FloatArray:
        return consensus(n_cells, draws, [cut(tree, min(k, size)) for tree in trees])

    if k is None:
        tried = range(2, min(MOST_CLUSTERS, size) + 1)
        k = stable_number({each: area_under_cdf(consensus_at(each)) for each in tried})
    return cut_consensus(consensus_at(k), k)


def consensus(n_cells: int, draws: Sequence[IntArray], labels: list[IntArray]) -> FloatArray:
    """Times together / times both drawn (0 if never), for all pairs in condensed order."""
    together, both_drawn = np.zeros((2, n_cells, n_cells), np.uint8)
    for drawn, own in zip(draws, labels, strict=True):
        label = np.full(n_cells, -1)
        label[drawn] = own
        both = (label >= 0) & (label >= 0)[:, None]
        both_drawn += both
        together += both & (label == label[:, None])
    return squareform(together, checks=False) / np.maximum(squareform(both_drawn, checks=False), 1)


def area_under_cdf(pairs: FloatArray) -> float:
    """A = the mean, over b = 1 ... 100, of the share of pairs with a consensus up to b / 100."""
    first_bin = np.maximum(np.ceil(pairs * 100 - 1e-6), 1)
    return float(np.mean(101 - first_bin) / 100)


def stable_number(areas: Mapping[int, float]) -> int:
    """The smallest k from 3 with A(k + 1) / A(k) - 1 <= 0.2, or else the largest k."""
    stable = (k for k in range(3, max(areas)) if areas[k + 1] / areas[k] - 1 <= LEAST_GAIN)
    return next(stable, max(areas))


def cut_consensus(pairs: FloatArray, k: int) -> IntArray:
    return cut(hierarchy.linkage(1 - pairs, "average"), k)
