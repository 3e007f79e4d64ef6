"""How much of each cell type's defining genes a cluster shows.

A cluster can correlate well with a type and still lack what makes that type, as a T cell lacks the
receptors of an NK cell. The few genes by which a biologist would know the type tell the two apart.
"""

import numpy as np

from regatlas.numeric.arrays import FloatArray, IntArray

# Of a gene's highest level in any type or cluster: protocols differ about threefold, so a third
# counts in full, and a thirtieth may be all free RNA.
FULL_SHARE, NO_SHARE = 1 / 3, 1 / 30
# The highest level of a gene that nothing expresses is noise. It is taken to be a typical gene's.
LEAST_HIGHEST = 1.0
# Fewer genes of a list say little of the whole, and neither do fewer than half of them.
FEWEST_MEASURED = 3


def expressed(relative: FloatArray, highest_in_atlas: FloatArray) -> FloatArray:
    """Clusters x genes from 0 to 1, linear in the logarithm. The unit is a typical gene's level."""
    highest = np.maximum(relative.max(axis=0), highest_in_atlas).clip(min=LEAST_HIGHEST)
    shares = np.clip(relative / highest, NO_SHARE, FULL_SHARE)
    return np.log(shares / NO_SHARE) / np.log(FULL_SHARE / NO_SHARE)


def shares_shown(degrees: FloatArray, owners: IntArray, n_types: int) -> FloatArray:
    """Clusters x types: the mean of ``expressed`` over the genes that each type owns.

    A gene that was not measured is NaN, and so is a type with too few of its genes left.
    A type that owns none has minus infinity.
    """
    member = np.equal.outer(owners, np.arange(n_types))
    measured = member[~np.isnan(degrees).any(axis=0)].sum(axis=0)
    listed = member.sum(axis=0)
    is_telling = measured >= np.maximum(listed / 2, np.clip(listed, 1, FEWEST_MEASURED))
    shares = np.nan_to_num(degrees) @ member / np.where(is_telling, measured, np.nan)
    return np.where(listed > 0, shares, -np.inf)
