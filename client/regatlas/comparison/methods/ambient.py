"""Ambient RNA: how it differs between conditions, and the genes that may be little else.

A droplet's reads are (1 - a) its cell's and a the soup's. The soup is a mixture of the cell types,
of which some shed more than others. A gene that a type does not express shows how much of its
source is in the soup: its rate in that type over its rate in the source. Soup gets into every
type, so only what the types agree on counts. A change in one type alone is that type's own.
"""

import numpy as np
from scipy import sparse

from regatlas.numeric.arrays import BoolArray, FloatArray, IntArray

FOREIGN = 0.3  # Below this share of the soup's rate, a gene is not a type's own.
# One type is only a part of the soup. Above this share of its rate, other types express a gene
# themselves, as they do the ribosomal ones, and may all respond in it together.
FOREIGN_TO_TYPE = 0.1
FEWEST_SOUP_READS = 100  # With fewer expected in pure soup, 1% of soup is less than one read.
FEWEST_MARKERS = 10  # for a median that a few truly changed genes do not move
AGREEING = 1 / 3  # Three in four types must show this much of the median type's excess.
ROUNDS = 2  # Related sources share genes, so each is judged again once the others are known.
LEAST_EXCESS = 0.01  # Less is within the error of the estimate.
MUCH_SOUP = 1 / 3  # of a gene's reads or change; the estimate is rough, so it may be most of them
SLIGHT_SHIFT = 0.05  # of a gene's reads: less than donors differ by
# No usable droplet is half soup, so above this share of its rate a gene is tested.
SURELY_OWN = 0.5
DEEPEST_DROPLET = 100_000  # reads; deeper cells come from plates, where they share no soup


def soup_to_add(reads: FloatArray) -> FloatArray:
    """Conditions × genes: the soup that each lacks of the dirtiest's, for each read of its own.

    ``reads`` is conditions × types × genes. Like thinning, adding reads gives both sides the same
    noise, which subtracting would not.
    """
    excess = excess_soup(reads)
    lacking = excess.max(axis=0) - excess
    return lacking / (1 - np.minimum(lacking.sum(axis=1, keepdims=True), SURELY_OWN))


def excess_soup(reads: FloatArray) -> FloatArray:
    """Conditions × genes: the share of the reads that is soup, beyond the conditions' mean.

    The mean of all cells is the first source, and each type then mends that by its own genes.
    """
    depths = reads.sum(axis=2, keepdims=True)
    rates, soup = reads / np.maximum(depths, 1), reads.sum(axis=(0, 1)) / reads.sum()
    profiles = reads.sum(axis=0) / np.maximum(depths.sum(axis=0), 1)
    highest = profiles.argmax(axis=0)
    of_types = [(each, highest == number, FOREIGN_TO_TYPE) for number, each in enumerate(profiles)]
    excess = np.zeros((len(reads), len(soup)))
    for source, is_own, foreign in [(soup, soup > 0, FOREIGN), *of_types * ROUNDS]:
        genes = np.flatnonzero(is_own & (source * depths.max() >= FEWEST_SOUP_READS))
        if len(genes) < FEWEST_MARKERS:
            continue
        in_pure_soup = depths * source[genes]
        tells = (in_pure_soup >= FEWEST_SOUP_READS) & (profiles[:, genes] < foreign * source[genes])
        tells &= tells.sum(axis=0) > 1
        shares = (rates[:, :, genes] - excess[:, None, genes]) / source[genes]
        shares -= (shares * tells).sum(axis=0) / np.maximum(tells.sum(axis=0), 1)
        by_type = _weighted_medians(shares, np.sqrt(in_pure_soup) * tells)
        is_judged = tells.sum(axis=2) >= FEWEST_MARKERS
        excess += np.outer([*map(_agreed, by_type, is_judged)], source)
    is_clear = np.ptp(excess, axis=0).sum() >= LEAST_EXCESS
    return excess if is_clear else np.zeros(excess.shape)


def _weighted_medians(values: FloatArray, weights: FloatArray) -> FloatArray:
    """Along the last axis."""
    order = np.argsort(values, axis=-1)
    reached = np.take_along_axis(weights, order, axis=-1).cumsum(axis=-1)
    middle = (reached >= reached[..., -1:] / 2).argmax(axis=-1, keepdims=True)
    return np.take_along_axis(values, np.take_along_axis(order, middle, -1), -1)[..., 0]


def _agreed(by_type: FloatArray, is_judged: BoolArray) -> float:
    """The median of the types' estimates if they agree on it, and else zero."""
    estimates = by_type[is_judged]
    if len(estimates) < 2:
        return 0.0
    median = float(np.median(estimates))
    agree = estimates * np.sign(median) >= AGREEING * abs(median)
    return median if agree.mean() >= 0.75 else 0.0


def change_may_be_soup(rates: FloatArray, excess: FloatArray) -> BoolArray:
    """For each gene, whether unequal soup could give much of its change between conditions.

    Both are conditions × genes: one type's shares of its reads, and ``excess_soup``.
    """
    shift = excess - excess.sum(axis=1, keepdims=True) * rates.mean(axis=0)  # It dilutes, too.
    change, of_soup = (each - each.mean(axis=0) for each in (rates, shift))
    is_explained = (change * of_soup).sum(axis=0) >= MUCH_SOUP * (change**2).sum(axis=0)
    return is_explained & (np.ptp(shift, axis=0) > SLIGHT_SHIFT * rates.max(axis=0))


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
    """Cells × genes: so many reads for each cell, of genes drawn in the profile's proportions."""
    drawn = rng.multinomial(n_reads.sum(), profile / profile.sum())
    genes = np.repeat(np.arange(len(profile)), drawn)
    cells = rng.permutation(np.repeat(np.arange(len(n_reads)), n_reads))
    ones = np.ones(len(cells), np.float32)
    return sparse.csr_matrix((ones, (cells, genes)), (len(n_reads), len(profile)))
