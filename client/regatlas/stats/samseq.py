"""SAMseq (Li and Tibshirani 2013): rank sums of counts resampled to one sequencing depth."""

import numpy as np
from scipy.sparse import csc_matrix, csr_matrix

from regatlas.notes import progress
from regatlas.numeric.arrays import FloatArray, IntArray

RESAMPLINGS = 20  # the authors' number
PERMUTATIONS = 10  # Pooled over thousands of genes, so few give a steady null distribution.
DEPTH_ROUNDS = 5  # the authors' number
GENES_PER_BLOCK = 500  # Each resampling makes several copies of a block's values.


def samseq(
    counts: csr_matrix, codes: IntArray, genes: IntArray, seed: int = 0
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The statistic, ln p and the median FDR of every cluster, for the given columns.

    Values are rounded up. The statistic is the mean over resamplings of the cluster's rank sum
    minus n1 (N + 1) / 2. Its null distribution is pooled over genes and label permutations.
    """
    random = np.random.default_rng(seed)
    rows = np.flatnonzero(codes >= 0)
    blocks = []
    for start in range(0, len(genes), GENES_PER_BLOCK):
        block = csc_matrix(counts[:, genes[start : start + GENES_PER_BLOCK]][rows])
        block.data = np.ceil(np.maximum(block.data, 0))
        blocks.append(block)
    depth = sequencing_depth(blocks)
    scaling = np.exp(np.mean(np.log(depth))) / depth

    n_clusters, n_cells = int(codes.max()) + 1, len(rows)
    labellings = [codes[rows], *(random.permutation(codes[rows]) for _ in range(PERMUTATIONS))]
    sets = np.concatenate([labels + n_clusters * i for i, labels in enumerate(labellings)])
    members = csr_matrix((np.ones(len(sets)), (sets, np.arange(len(sets)) % n_cells)))
    share = np.bincount(sets)[:, None] / n_cells
    statistics = []
    for block in progress(blocks, "SAMseq"):
        ranks = _mean_ranks_above_zero(block, scaling, random)
        statistics.append((members @ ranks).toarray() - share * np.asarray(ranks.sum(axis=0)))
    statistic = np.hstack(statistics).reshape(len(labellings), n_clusters, -1)
    p, fdr = np.stack([_sam(statistic[0, c], statistic[1:, c]) for c in range(n_clusters)], axis=1)
    return statistic[0], np.log(p), fdr


def sequencing_depth(blocks: list[csc_matrix]) -> FloatArray:
    """Each cell's share of the counts, over genes that are neither too variable nor too even.

    From the shares d over all genes, repeatedly: keep the genes whose Poisson misfit
    sum_j (x_j - n d_j)^2 / (n d_j) = sum_j x_j^2 / (n d_j) - n lies in its interquartile range, and
    recompute d. Half a count is added to each cell, so that no depth is zero.
    """

    def shares(chosen: FloatArray) -> FloatArray:
        parts = np.split(chosen, np.cumsum([block.shape[1] for block in blocks[:-1]], dtype=int))
        totals = 0.5 + np.sum([b @ part for b, part in zip(blocks, parts, strict=True)], axis=0)
        return totals / totals.sum()

    n = np.concatenate([block.T @ np.ones(block.shape[0]) for block in blocks])
    depth = shares(np.ones(len(n)))
    for _ in range(DEPTH_ROUNDS):
        squares = np.concatenate([block.astype(float).power(2).T @ (1 / depth) for block in blocks])
        misfit = squares / np.maximum(n, 1) - n
        low, high = np.quantile(misfit, [0.25, 0.75])
        depth = shares(((misfit >= low) & (misfit <= high)).astype(float))
    return depth


def _mean_ranks_above_zero(
    block: csc_matrix, scaling: FloatArray, random: np.random.Generator
) -> csc_matrix:
    """Mean over Poisson(x * scaling) draws of each value's rank minus the rank of a zero.

    Ties take midranks, which is the expectation of the authors' random tie-breaking and leaves the
    zeros unstored.
    """
    n_cells, n_genes = block.shape
    gene = np.repeat(np.arange(n_genes), np.diff(block.indptr))
    rate = block.data * scaling[block.indices]
    total = np.zeros(len(rate))
    for _ in range(RESAMPLINGS):
        draw = random.poisson(rate)
        levels = draw.max(initial=0) + 1
        pairs, which, tied = np.unique(
            gene * levels + draw, return_inverse=True, return_counts=True
        )
        among_stored = (np.cumsum(tied) - (tied - 1) / 2)[which] - block.indptr[gene]
        unstored = n_cells - np.diff(block.indptr)
        zeros = n_cells - np.bincount(pairs // levels, tied * (pairs % levels > 0), n_genes)
        total += np.where(draw > 0, among_stored + (unstored - (zeros + 1) / 2)[gene], 0)
    return csc_matrix((total / RESAMPLINGS, block.indices, block.indptr), block.shape)


def _sam(observed: FloatArray, permuted: FloatArray) -> FloatArray:
    """p and the least median FDR at which each gene is called.

    At a cut t, FDR = pi0 * median over permutations of #(null >= t) / #(observed >= t); pi0 is
    twice the share of observed statistics inside the null's interquartile range, at most 1.
    """
    order = np.argsort(observed)
    cuts = observed[order]
    called = len(cuts) - np.searchsorted(cuts, cuts)
    false = np.array([len(cuts) - np.searchsorted(null, cuts) for null in np.sort(permuted)])
    low, high = np.quantile(permuted, [0.25, 0.75])
    null_share = np.clip(2 * np.mean((cuts >= low) & (cuts <= high)), 1 / len(cuts), 1)
    result = np.empty((2, len(cuts)))
    result[0, order] = (false.sum(axis=0) + 1) / (permuted.size + 1)
    result[1, order] = np.minimum.accumulate(null_share * np.median(false, axis=0) / called)
    return np.minimum(result, 1)
