"""All that naming needs of the cells: sums for each cluster."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regatlas.numeric.arrays import FloatArray, IntArray
from regatlas.stats import Moments

# Random groups have a variance ratio of 1, give or take a tenth.
LEAST_VARIANCE_RATIO = 1.25
# A cluster's own genes are in half of its cells, and at this many times the other clusters' mean.
OWN_FRACTION, OWN_FOLD = 0.5, 3.0


@dataclass(frozen=True, eq=False)
class ClusterMeans:
    sizes: IntArray
    linear: FloatArray
    """Clusters x all genes: that a gene is silent is evidence too."""
    kept: IntArray
    """The positions of the expressed genes. The arrays below are clusters x those."""
    log: FloatArray
    """The mean of natural logarithms."""
    log_variance: FloatArray
    fraction: FloatArray
    """The share of cells in which the gene is detected."""

    @classmethod
    def of(cls, linear: Moments, kept: IntArray, log: Moments, base: float) -> "ClusterMeans":
        """``log`` is of the kept genes' logarithms to this base."""
        unit = math.log(base)
        variance = log.variance * unit**2
        return cls(log.size[:, 0], linear.mean, kept, log.mean * unit, variance, log.fraction)

    @cached_property
    def are_like_random_groups(self) -> bool:
        """Whether the variance between clusters, over all genes, is hardly above that within."""
        between_dof, within_dof = len(self.sizes) - 1, self.sizes.sum() - len(self.sizes)
        if not between_dof or not within_dof:
            return False
        centred = self.log - np.average(self.log, axis=0, weights=self.sizes)
        between = self.sizes @ (centred**2).sum(axis=1) / between_dof
        within = (self.sizes - 1) @ self.log_variance.sum(axis=1) / within_dof
        return bool(between < LEAST_VARIANCE_RATIO * within)

    @cached_property
    def own_genes(self) -> list[IntArray]:
        """For each cluster, the genes that set it apart. A lone cluster has none."""
        linear, n_others = self.linear[:, self.kept], len(self.sizes) - 1
        is_raised = n_others * linear > OWN_FOLD * (linear.sum(axis=0) - linear)
        return [self.kept[row] for row in is_raised & (self.fraction >= OWN_FRACTION)]
