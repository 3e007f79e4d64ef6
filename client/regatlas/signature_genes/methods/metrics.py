"""SINCERA's four signature metrics, as clusters x genes arrays."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.sparse import csr_matrix

from regatlas.matrix.methods.linear import LinearMatrix
from regatlas.matrix.methods.thresholds import Thresholds
from regatlas.numeric.arrays import BoolArray, FloatArray, IntArray
from regatlas.numeric.parallel import kernel
from regatlas.stats import ClusterTests, Moments

METRICS = ("common", "unique", "test", "similarity")
COMMON_SHARE = 0.8  # This and the next two are SINCERA's definitions of the metrics.
UNIQUE_QUANTILE = 0.85
UNIQUE_FOLD = 2


@dataclass(frozen=True)
class GeneEvidence:
    """What is known of each gene in each cluster."""

    tests: ClusterTests
    metrics: FloatArray
    """Clusters x genes x ``METRICS``."""
    mean: FloatArray
    fold: FloatArray
    """The cluster's mean over the rest's, each taken as at least the detection level."""
    fraction: FloatArray
    """The share of the cluster's cells above the detection level."""
    fraction_rest: FloatArray


def gather_evidence(
    linear: LinearMatrix,
    codes: IntArray,
    genes: IntArray,
    tests: ClusterTests,
    levels: Thresholds,
    paper: bool,
) -> GeneEvidence:
    """The metrics of the columns ``genes``, for which ``tests`` were made.

    Unless ``paper``, a unique gene's mean must also be twice the rest's mean: in sparse data the
    0.85 quantile is zero for most genes, which would all count as unique.
    """
    linear.prepare(codes, floor=levels.floor, above=levels.detected, reaching=levels.expressed)
    of_all_genes = linear.moments(codes, levels.floor)
    moments = of_all_genes.of_genes(genes)
    detection = linear.above(codes, levels.detected).of_genes(genes)
    own, rest = (np.maximum(side.mean, levels.detected) for side in (moments, moments.rest))
    metrics = [
        common(linear, codes, levels.expressed)[:, genes],
        unique(linear, codes, of_all_genes, genes, paper | (own >= UNIQUE_FOLD * rest)),
        relative_significance(tests.log_p),
        similarity(tests.moments),
    ]
    fractions = detection.fraction, detection.rest.fraction
    return GeneEvidence(tests, np.stack(metrics, axis=-1), moments.mean, own / rest, *fractions)


def common(linear: LinearMatrix, codes: IntArray, level: float) -> BoolArray:
    """Whether x >= level in at least 80% of the cluster's cells."""
    size = np.bincount(codes[codes >= 0])[:, None]
    return linear.reaching(codes, level) >= np.ceil(COMMON_SHARE * size)


def unique(
    linear: LinearMatrix,
    codes: IntArray,
    moments: Moments,
    genes: IntArray,
    eligible: BoolArray | bool = True,
) -> BoolArray:
    """Whether the cluster's mean is at least twice the 0.85 quantile of the other cells.

    ``moments`` are those of floored x in all columns. Counting the other cells above half the mean
    settles this without sorting, unless half the mean lies between the two values that the
    quantile interpolates. Only the ``eligible`` pairs of a cluster and a gene can be unique.
    """
    limit = moments.mean / UNIQUE_FOLD
    above = linear.values.total(partial(_others_above, codes, linear.stored(limit).T.copy()))
    limit, others = limit[:, genes], moments.rest.size
    within = np.where(limit >= moments.base, others - above.T[:, genes], 0)
    needed = np.floor(UNIQUE_QUANTILE * (others - 1)) + 1
    result = (within > needed) & eligible
    open_cases = (within == needed) & (others > 0) & eligible
    if not open_cases.any():
        return result
    any_open = open_cases.any(axis=0)
    columns = linear.dense(np.flatnonzero(codes >= 0), genes[any_open])
    for cluster, undecided in enumerate(open_cases):
        values = columns[:, undecided[any_open]][codes[codes >= 0] != cluster]
        if values.size:
            quantile = np.quantile(np.maximum(values, moments.base), UNIQUE_QUANTILE, axis=0)
            result[cluster, undecided] = quantile <= limit[cluster, undecided]
    return result


def relative_significance(log_p: FloatArray) -> FloatArray:
    """The test metric: ln p / ln(the cluster's smallest p); 0 if every p is 1."""
    return np.abs(log_p) / np.maximum(-log_p.min(axis=1, keepdims=True), np.finfo(float).tiny)


def similarity(moments: Moments) -> FloatArray:
    """(1 + r) / 2, where r is the gene's correlation with membership of the cluster.

    r^2 is the share of the gene's sum of squares that lies between the cluster and the rest.
    """
    own, rest = moments, moments.rest
    between = (own.mean - rest.mean) * np.sqrt(own.size * rest.size / (own.size + rest.size))
    total = between**2 + (own.size - 1) * own.variance + (rest.size - 1) * rest.variance
    return (1 + between / np.sqrt(np.where(total > 0, total, 1))) / 2


def _others_above(codes: IntArray, limit: FloatArray, rows: slice, cells: csr_matrix) -> IntArray:
    """Genes x clusters: how many of these cells are outside the cluster and above its limit."""
    above = np.zeros(limit.shape, np.int32)
    _count_others_above(cells.data, cells.indices, cells.indptr, codes[rows], limit, above)
    return above


@kernel()
def _count_others_above(
    data: FloatArray,
    indices: IntArray,
    indptr: IntArray,
    codes: IntArray,
    limit: FloatArray,
    above: IntArray,
) -> None:
    for row in range(len(codes)):
        own = codes[row]
        if own >= 0:
            start, stop = indptr[row], indptr[row + 1]
            values, genes = data[start:stop], indices[start:stop]
            for entry in range(len(values)):
                gene, value = np.uint32(genes[entry]), values[entry]
                for cluster in range(limit.shape[1]):
                    above[gene, cluster] += value > limit[gene, cluster]
                above[gene, own] -= value > limit[gene, own]
