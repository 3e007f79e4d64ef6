"""Every cluster against the rest, by the chosen test."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

import numpy as np
from scipy.sparse import csr_matrix

from regatlas.numeric.arrays import BoolArray, FloatArray, IntArray
from regatlas.stats.fdr import benjamini_hochberg
from regatlas.stats.moments import Moments, group_moments
from regatlas.stats.ranks import rank_sums
from regatlas.stats.welch import cautious_t_test, welch
from regatlas.stats.wilcoxon import wilcoxon

Method = Literal["auto", "welch", "wilcoxon", "samseq"]
METHODS: tuple[str, ...] = get_args(Method)
LEAST_FOR_WELCH = 6  # SINCERA takes Wilcoxon's test for 5 cells or fewer.


@dataclass(frozen=True)
class ClusterTests:
    """One-sided tests, clusters x genes. The rows of clusters that are not ``tested`` are NaN."""

    statistic: FloatArray
    """Welch's t, Wilcoxon's z or SAMseq's centred rank sum."""
    log_p: FloatArray
    """ln p, which still orders genes where p underflows to 0."""
    moments: Moments
    """``.mean``, ``.fraction`` and ``.size`` of the clusters; those of the others in ``.rest``."""
    methods: list[str]
    """The test that each cluster got."""
    tested: BoolArray
    """Whether the cluster and the rest both have 2 cells or more."""
    permutation_fdr: FloatArray | None = None

    @cached_property
    def pvalue(self) -> FloatArray:
        return np.exp(self.log_p)

    @cached_property
    def padj(self) -> FloatArray:
        """The FDR within each cluster: Benjamini and Hochberg's, or SAMseq's own."""
        if self.permutation_fdr is not None:
            return self.permutation_fdr
        return benjamini_hochberg(self.pvalue)


def cluster_tests(
    moments: Moments,
    method: Method,
    ranked: Callable[[], tuple[FloatArray, FloatArray]],
    resampled: Callable[[], tuple[FloatArray, FloatArray, FloatArray]],
    *,
    paper: bool = False,
) -> ClusterTests:
    """Test whether each gene is higher in each cluster than in all the other clusters' cells.

    Welch's test needs only the ``moments``. ``ranked`` gives ``rank_test``'s result and
    ``resampled`` SAMseq's; they need the cells themselves, and are called only if wanted.

    ``auto`` is Welch's test where both sides have more than 5 cells, else Wilcoxon's. Unless
    ``paper``, Welch's p is held to Student's, and a cluster larger than the rest also gets
    Wilcoxon's, since Welch's takes a rest with no detection to have no variance.
    """
    smaller_side = np.minimum(moments.size, moments.rest.size)[:, 0]
    minority = (moments.size <= moments.rest.size)[:, 0]
    by_size = np.where((smaller_side >= LEAST_FOR_WELCH) & (paper | minority), "welch", "wilcoxon")
    methods = by_size if method == "auto" else np.full(len(by_size), method)
    tested = smaller_side >= 2
    statistic, log_p = np.full((2, *moments.total.shape), np.nan)
    fdr = None

    def fill(name: str, *result: FloatArray) -> None:
        rows = tested & (methods == name)
        statistic[rows], log_p[rows] = result[0][rows], result[1][rows]

    if "welch" in methods[tested]:
        t_test = cautious_t_test if method == "auto" and not paper else welch
        fill("welch", *t_test(moments, moments.rest))
    if "wilcoxon" in methods[tested]:
        fill("wilcoxon", *ranked())
    if "samseq" in methods[tested]:
        *result, fdr = resampled()
        fill("samseq", *result)
        fdr[~tested] = np.nan
    return ClusterTests(statistic, log_p, moments, methods.tolist(), tested, fdr)


def rank_test(
    matrix: csr_matrix,
    codes: IntArray,
    genes: IntArray,
    *,
    floor: float | None = None,
    paper: bool = False,
    threads: int | None = None,
) -> tuple[FloatArray, FloatArray]:
    """Wilcoxon's z and ln p for the columns ``genes``, of max(x, ``floor``).

    Unless ``paper``, p for a small cluster or a rare gene is conditioned on the gene's zeros.
    """
    moments = group_moments(matrix, codes, floor, threads)
    ranks = rank_sums(matrix, codes, moments, floor, threads).of_genes(genes)
    return wilcoxon(ranks, moments.of_genes(genes), condition_on_zeros=not paper)
