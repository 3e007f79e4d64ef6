"""Which regulons are more active in a cluster than in the other cells, and than in the body."""

import numpy as np
from scipy import sparse, special

from regatlas.numeric.arrays import BoolArray, FloatArray
from regatlas.stats import Moments

LEVEL = 0.05  # The usual level, which the TFs share among them.
MIN_EFFECT = 0.5  # In standard deviations. With thousands of cells, any difference is significant.
# A side's variance is blended with the other's as if seen in so many cells. Without that, a small
# cluster passes only with the TFs whose few scores happen to agree.
BORROWED_CELLS = 10


def raised_activity(activity: Moments) -> tuple[FloatArray, BoolArray]:
    """Clusters x TFs: the mean activity inside minus outside, and whether that counts as raised.

    It does at a one-sided p < 0.05 / TFs, if it is half of √((var inside + var outside) / 2).
    """
    rest = activity.rest
    difference, fewest = activity.mean - rest.mean, np.minimum(activity.size, rest.size)
    errors, freedoms = [], []
    for side, other in ((activity, rest), (rest, activity)):
        own = np.maximum(side.size - 1, 0)
        freedoms.append(own + np.minimum(other.size, BORROWED_CELLS))
        blended = own * side.variance + (freedoms[-1] - own) * other.variance
        errors.append(blended / np.maximum(freedoms[-1] * side.size, 1))
    statistic = difference / np.sqrt(np.maximum(sum(errors), 1e-300))
    significant = special.stdtr(np.minimum(*freedoms), -statistic) * difference.shape[1] < LEVEL
    large = difference >= MIN_EFFECT * np.sqrt((activity.variance + rest.variance) / 2)
    return np.where(fewest >= 1, difference, np.nan), significant & large & (fewest >= 2)


def profile_activity(weights: sparse.csr_matrix, profiles: FloatArray) -> FloatArray:
    """Profiles x regulons: r √G, for the correlation r of the weights with a profile of G genes.

    For the small r of real regulons, that is the t-statistic by which a cell is scored.
    """
    n_genes = max(weights.shape[1], 1)
    total, squares = (np.asarray(each.sum(axis=1)).ravel() for each in (weights, weights.power(2)))
    centred = profiles - profiles.sum(axis=1, keepdims=True) / n_genes
    spread = np.outer(np.sum(centred**2, axis=1) / n_genes, squares - total**2 / n_genes)
    return (weights @ centred.T).T / np.sqrt(np.maximum(spread, 1e-12))
