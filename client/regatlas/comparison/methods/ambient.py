"""Ambient RNA: making it equal in every condition, and the genes that may be little else.

A droplet's reads are (1 - a) its cell's and a the soup's, which is taken to be the mean of all
cells. A gene that a type does not express shows a as its rate in that type over its rate in the
soup. Like thinning, adding reads gives both sides the same noise, which subtracting would not.
"""

import numpy as np
import pandas as pd
from scipy import sparse

from regatlas.numeric.arrays import BoolArray, FloatArray, IntArray

FOREIGN = 0.3  # Below this share of the soup's rate, a gene is not a type's own.
FEWEST_SOUP_READS = 100  # With fewer expected in pure soup, 1% of soup is less than one read.
FEWEST_MARKERS = 10  # for a median that a few truly changed genes do not move
LEAST_EXCESS = 0.01  # Less is within the error of the estimate.
MUCH_SOUP = 1 / 3  # of a gene's reads; some types shed more than others, so it may be most of them
SURELY_OWN = (
    0.5  # No usable droplet is half soup, so above this share of its rate a gene is tested.
)
DEEPEST_DROPLET = 100_000  # reads; deeper cells come from plates, where they share no soup


def soup_to_add(reads: FloatArray) -> FloatArray:
    """Per condition, the reads of soup to add for each of its own, to match the dirtiest.

    ``reads`` is conditions × types × genes.
    """
    soup = reads.sum(axis=(0, 1)) / reads.sum()
    in_pure_soup = reads.sum(axis=2, keepdims=True) * soup
    share = reads / np.where(in_pure_soup >= FEWEST_SOUP_READS, in_pure_soup, np.nan)
    markers = pd.DataFrame(share.reshape(len(reads), -1))
    markers = markers.loc[:, (markers.mean() < FOREIGN) & (markers.count() > 1)]
    judged = (markers.count(axis=1) >= FEWEST_MARKERS).to_numpy()
    if judged.sum() < 2:
        return np.zeros(len(reads))
    excess = (markers[judged] - markers.mean()).median(axis=1)
    lacking = np.zeros(len(reads))
    lacking[judged] = excess.max() - excess
    return np.where(lacking >= LEAST_EXCESS, lacking / (1 - lacking), 0)


def may_be_soup(reads: FloatArray) -> BoolArray:
    """Conditions × types × genes, as ``reads`` is: whether soup could give much of a gene's reads.

    Each condition has its own soup, which a response or a change of mix alters. A type's share of
    soup is the lower quartile over its foreign genes, since it truly expresses some of those.
    """
    soup = reads.sum(axis=1, keepdims=True) / np.maximum(reads.sum(axis=(1, 2), keepdims=True), 1)
    in_pure_soup = reads.sum(axis=2, keepdims=True) * soup
    is_foreign = (in_pure_soup >= FEWEST_SOUP_READS) & (reads < FOREIGN * in_pure_soup)
    share = np.zeros((*reads.shape[:2], 1))
    for at in zip(*np.nonzero(is_foreign.sum(axis=2) >= FEWEST_MARKERS), strict=True):
        share[at] = np.quantile(reads[at][is_foreign[at]] / in_pure_soup[at][is_foreign[at]], 0.25)
    return reads <= np.minimum(share / MUCH_SOUP, SURELY_OWN) * in_pure_soup


def drawn_reads(
    n_reads: IntArray, profile: FloatArray, rng: np.random.Generator
) -> sparse.csr_matrix:
    """Cells × genes: so many reads for each cell, of genes drawn from the profile."""
    genes = np.repeat(np.arange(len(profile)), rng.multinomial(n_reads.sum(), profile))
    cells = rng.permutation(np.repeat(np.arange(len(n_reads)), n_reads))
    ones = np.ones(len(cells), np.float32)
    return sparse.csr_matrix((ones, (cells, genes)), (len(n_reads), len(profile)))
