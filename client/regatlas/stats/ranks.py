"""Rank sums of every cluster and gene, without transposing the matrix or ranking its zeros.

A block of genes at a time, each detected value is packed with its cell's cluster into one integer
that sorts as the value does. NumPy sorts plain integers with vector instructions, several times
faster than it finds a sorting order. The cluster takes the place of the value's last bits (4 of 52
for 16 clusters), which single-precision values do not use.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_matrix

from regatlas.numeric.arrays import BoolArray, FloatArray, IntArray
from regatlas.numeric.parallel import kernel, thread_map
from regatlas.stats.moments import Moments, floor_and_base

VALUES_PER_BLOCK = 2**21  # 16 MB of keys for each thread


@dataclass(frozen=True)
class RankSums:
    sums: FloatArray
    """Clusters x genes: the sum of the cluster's midranks among all cells."""
    ties: FloatArray
    """Per gene, the sum of t^3 - t over the sizes t of the ties among its detected values."""
    negative: FloatArray
    """Per gene, how many values lie below zero."""

    def of_genes(self, genes: IntArray | BoolArray) -> "RankSums":
        return RankSums(self.sums[:, genes], self.ties[genes], self.negative[genes])


def rank_sums(
    matrix: csr_matrix,
    codes: IntArray,
    moments: Moments,
    floor: float | None = None,
    threads: int | None = None,
) -> RankSums:
    """``moments`` are those of the same matrix, codes and floor."""
    if not matrix.has_sorted_indices:
        matrix = matrix.sorted_indices()
    codes = codes.astype(np.int64)
    n_clusters, n_genes = moments.detected.shape
    n_cells, bits = int(moments.size.sum()), (n_clusters - 1).bit_length()
    detected = moments.detected.sum(axis=0).astype(np.int64)
    starts = np.concatenate([[0], np.cumsum(detected)])
    sums, ties, negative = np.zeros((n_genes, n_clusters)), np.zeros(n_genes), np.zeros(n_genes)
    stored = matrix.data, matrix.indices, matrix.indptr

    def rank_block(bounds: tuple[int, int]) -> None:
        first, last = bounds
        edges = starts[first : last + 1] - starts[first]
        keys = np.empty(edges[-1], np.int64)
        _pack(*stored, codes, *floor_and_base(floor), bits, first, edges[:-1].copy(), keys)
        for start, end in pairwise(edges.tolist()):
            keys[start:end].sort()
        block = slice(first, last)
        _add_midranks(keys, edges, bits, n_cells, sums[block], ties[block], negative[block])

    # Each block searches every row, so blocks grow with the cells to keep that share small.
    per_block = max(VALUES_PER_BLOCK, 64 * n_cells)
    cuts = np.searchsorted(starts, np.arange(per_block, starts[-1], per_block))
    list(thread_map(rank_block, pairwise(np.unique([0, *cuts, n_genes]).tolist()), threads))
    zero_rank = negative + (n_cells - detected + 1) / 2
    return RankSums(sums.T + (moments.size - moments.detected) * zero_rank, ties, negative)


@kernel()
def _pack(
    data: FloatArray,
    indices: IntArray,
    indptr: IntArray,
    codes: IntArray,
    lowest: float,
    base: float,
    bits: int,
    first: int,
    next_free: IntArray,
    keys: IntArray,
) -> None:
    for row in range(len(codes)):
        if codes[row] < 0:
            continue
        entry, end = np.int64(indptr[row]), np.int64(indptr[row + 1])
        beyond = end
        while entry < beyond:
            middle = (entry + beyond) // 2
            if indices[middle] < first:
                entry = middle + 1
            else:
                beyond = middle
        while entry < end and indices[entry] < first + len(next_free):
            value = max(np.float64(data[entry]), lowest)
            if value != base:
                level = np.float64(abs(value)).view(np.int64) >> bits
                gene = indices[entry] - first
                keys[next_free[gene]] = ((level if value > 0 else -level) << bits) | codes[row]
                next_free[gene] += 1
            entry += 1


@kernel()
def _add_midranks(
    keys: IntArray,
    edges: IntArray,
    bits: int,
    n_cells: int,
    sums: FloatArray,
    ties: FloatArray,
    negative: FloatArray,
) -> None:
    for gene in range(len(edges) - 1):
        ordered = keys[edges[gene] : edges[gene + 1]]
        start = 0
        while start < len(ordered):
            end = start + 1
            while end < len(ordered) and ordered[end] >> bits == ordered[start] >> bits:
                end += 1
            rank, tied = (start + end + 1) / 2, float(end - start)
            if ordered[start] < 0:
                negative[gene] += tied
            else:
                rank += n_cells - len(ordered)
            for entry in range(start, end):
                sums[gene, ordered[entry] & ((1 << bits) - 1)] += rank
            ties[gene] += tied * tied * tied - tied
            start = end
