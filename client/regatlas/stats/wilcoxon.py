"""The one-sided Wilcoxon rank-sum test."""

import numpy as np
from scipy import special

from regatlas.numeric.arrays import FloatArray
from regatlas.stats.moments import Moments
from regatlas.stats.ranks import RankSums

SMALL = 50  # cells of a side: R's wilcox.test trusts the normal approximation from this many.
FEW_DETECTIONS = 20  # With fewer expected by chance in a cluster, their count is too skewed for it.
_BELOW_OBSERVED = 20  # of the counts that are summed: those above the observed one add more.


def wilcoxon(
    ranks: RankSums, moments: Moments, condition_on_zeros: bool = True
) -> tuple[FloatArray, FloatArray]:
    """z and ln p for "the cluster's values are greater than the rest's".

    U = rank sum - n1 (n1 + 1) / 2 and z = (U - n1 n2 / 2) / sd, where
    sd^2 = n1 n2 / 12 (N + 1 - sum(t^3 - t) / (N (N - 1))) over the tie sizes t. p is normal with a
    continuity correction, or exact when both sides are small and the gene has no ties. Where both
    sides are constant, p = 1. For ``condition_on_zeros`` see ``_log_tail_given_zeros``.
    """
    n1, n2 = moments.size.astype(float), moments.rest.size.astype(float)
    detected = moments.detected.sum(axis=0)
    zeros = n1.sum() - detected
    ties = ranks.ties + zeros**3 - zeros
    u = ranks.sums - n1 * (n1 + 1) / 2
    varies = moments.variance + moments.rest.variance > 0
    sd = np.where(varies, _u_deviation(n1, n2, ties), 1)
    z = np.where(varies, (u - n1 * n2 / 2) / sd, 0)
    log_p = special.log_ndtr(0.5 / sd - z)
    for cluster, size in enumerate(moments.size[:, 0].tolist()):
        others = int(n2[cluster, 0])
        if condition_on_zeros:
            few = (size < SMALL) | (size * detected < FEW_DETECTIONS * (size + others))
            genes = few & (z[cluster] > 1) & (zeros > 1) & (ranks.negative == 0)
            own = ranks.sums[cluster, genes], moments.detected[cluster, genes], size
            of_gene = detected[genes], zeros[genes], ranks.ties[genes]
            log_p[cluster, genes] = _log_tail_given_zeros(*own, *of_gene)
        if size < SMALL and others < SMALL:
            untied = ties == 0
            exact = _exact_tail(size, others)
            log_p[cluster, untied] = np.log(exact[u[cluster, untied].astype(int)])
    return z, np.where(varies, np.minimum(log_p, 0), 0)


def _u_deviation(n1: FloatArray, n2: FloatArray, ties: FloatArray) -> FloatArray:
    n = n1 + n2
    return np.sqrt(np.maximum(n1 * n2 / 12 * (n + 1 - ties / np.maximum(n * (n - 1), 1)), 0))


def _exact_tail(n1: int, n2: int) -> FloatArray:
    """P(U >= u) for u = 0 ... n1 n2, by counting the sets of n1 ranks that have each sum."""
    least = n1 * (n1 + 1) // 2
    ways = np.zeros((n1 + 1, least + n1 * n2 + 1))
    ways[0, 0] = 1
    for rank in range(1, n1 + n2 + 1):
        ways[1:, rank:] += ways[:-1, :-rank].copy()
    at_least = np.cumsum(ways[n1, least:][::-1])[::-1]
    return at_least / at_least[0]


def _log_tail_given_zeros(
    rank_sum: FloatArray,
    observed: FloatArray,
    size: int,
    detected: FloatArray,
    zeros: FloatArray,
    ties: FloatArray,
) -> FloatArray:
    """ln p as a sum over d, the number of the gene's k detections that fall in the cluster.

    p = sum_d Hypergeometric(d) P(U of d against k - d detected values is large enough), and only
    that inner U is taken as normal. Taking the whole of U as normal fails where few detections
    are expected: one in 3 cells, and none in 2,000 others, gets 1e-147 instead of 0.0015.
    In larger clusters, only the 50 values of d around the ``observed`` one add anything.
    """
    least = np.maximum(observed - _BELOW_OBSERVED, 0) if size >= SMALL else np.zeros(len(observed))
    counts: FloatArray = least + np.arange(min(size + 1.0, SMALL))[:, None]
    # Most genes are so rare that most values of d are impossible.
    possible = (counts <= np.minimum(detected, size)) & (size - counts <= zeros)
    d, gene = counts[possible], possible.nonzero()[1]
    log_total = _log_choose(detected + zeros, size)
    rank_sum, detected, zeros, ties = rank_sum[gene], detected[gene], zeros[gene], ties[gene]
    log_weight = _log_choose(detected, d) + _log_choose(zeros, size - d) - log_total[gene]
    expected = (size - d) * (zeros + 1) / 2 + d * (zeros + (detected + 1) / 2)
    sd = np.maximum(_u_deviation(d, detected - d, ties), 1e-3)
    terms = np.full(possible.shape, -np.inf)
    terms[possible] = log_weight + special.log_ndtr((expected - rank_sum + 0.5) / sd)
    return special.logsumexp(terms, axis=0)


def _log_choose(n: FloatArray, k: FloatArray | int) -> FloatArray:
    return special.gammaln(n + 1) - special.gammaln(k + 1) - special.gammaln(n - k + 1)
