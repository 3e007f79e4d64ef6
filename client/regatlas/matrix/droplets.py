"""Finds the empty droplets of an unfiltered matrix. Data without shallow barcodes is not read."""

import numpy as np
from scipy.sparse import csr_matrix, vstack

from regatlas.matrix.expression import Expression
from regatlas.matrix.methods import droplets
from regatlas.matrix.methods.droplets import Soup, molecules, totals
from regatlas.matrix.methods.values import Pieces
from regatlas.numeric.arrays import BoolArray, IntArray

POOLED_BARCODES = 20_000  # Enough for the soup's profile,
POOLED_CELLS = 1000  # and for the cells'.


def empty_droplets(expression: Expression, n_genes: IntArray) -> BoolArray:
    """Which barcodes are no cells, given how many genes each has."""
    typical, empty = droplets.typical_genes(n_genes), n_genes == 0
    pool = _soup_pool(expression, n_genes, typical)
    if pool is None:
        doubted = np.flatnonzero(~empty & (n_genes < droplets.nearly_empty_bound(n_genes)))
        for places, counts in _molecules(expression, doubted):
            empty[doubted[places]] = totals(counts) < droplets.FEWEST_MOLECULES
        return empty

    is_shallow = n_genes < typical / droplets.SHALLOW
    soup = Soup(pool, min(droplets.MOST_MOLECULES, 4 * round(typical)))
    kinds = soup.kinds(_some(expression, n_genes * ~is_shallow, POOLED_CELLS))
    doubted = np.flatnonzero(~empty & (n_genes < typical))
    measures = np.zeros((3, len(doubted)))
    for places, counts in _molecules(expression, doubted):
        measures[:, places] = totals(counts), soup.misfit(counts), (counts @ kinds).max(axis=1)
    depth, misfit, evidence = measures
    empty[doubted] = droplets.are_soup(depth, misfit, evidence, is_shallow[doubted])
    return empty


def _soup_pool(expression: Expression, n_genes: IntArray, typical: float) -> csr_matrix | None:
    """The counts of some of the shallowest barcodes, if those are soup.

    They must stand apart from the cells, be draws from one profile, and show two of three signs:
    they are tiny, they outnumber the cells, and their profile is the cells' mean.
    """
    is_cell = n_genes >= typical / droplets.SHALLOW
    for most in droplets.POOL_BOUNDS:
        bound = min(most, typical / droplets.SHALLOW)
        if not droplets.stands_apart(n_genes, bound):
            continue
        in_pool = (n_genes > 0) & (n_genes < bound)
        pool = _some(expression, n_genes * in_pool, POOLED_BARCODES)
        is_thin = totals(pool) < 2 * most  # Red blood cells have few genes, but much RNA.
        if is_thin.sum() < droplets.SMALLEST_POOL:
            continue
        pool = pool[is_thin]
        of_genes = totals(pool, axis=0)
        if of_genes.max() < droplets.LEAST_IN_POOL:  # Anything would fit so vague a soup.
            continue
        mean_cell = totals(_some(expression, n_genes * is_cell, POOLED_CELLS), axis=0)
        signs = [
            np.median(totals(pool)) < droplets.FEWEST_MOLECULES,
            in_pool.sum() * is_thin.mean() > is_cell.sum(),
            droplets.affinity(of_genes, mean_cell) > droplets.LEAST_AFFINITY,
        ]
        misfit = Soup(pool, 2 * most).misfit(pool)
        if sum(signs) >= 2 and np.median(misfit) < droplets.MOST_POOL_MISFIT:
            return pool
    return None


def _some(expression: Expression, weights: IntArray, most: int) -> csr_matrix:
    """The molecules of up to ``most`` barcodes, evenly spread over the sum of their weights."""
    running = np.cumsum(weights)
    rows = np.unique(np.searchsorted(running, np.linspace(1, running[-1], most)))
    pieces = _molecules(expression, rows)
    return vstack([counts for _, counts in pieces], format="csr")


def _molecules(expression: Expression, rows: IntArray) -> Pieces:
    if expression.scale.whole:
        return expression.count_values.pieces(rows)
    pieces = expression.streamed(to_linear=True).pieces(rows)
    return ((places, molecules(linear)) for places, linear in pieces)
