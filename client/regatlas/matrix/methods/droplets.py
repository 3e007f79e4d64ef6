"""Barcodes that are no cells, in the spirit of EmptyDrops (Lun et al. 2019).

An empty droplet holds a random draw of the *soup*, the RNA that floats between the cells. Being
shallow does not make a barcode empty: platelets and neutrophils are shallow, and unlike the soup.
"""

import numpy as np
from scipy import special
from scipy.sparse import csr_matrix

from regatlas.matrix.methods.sampling import ranks_within
from regatlas.numeric.arrays import BoolArray, FloatArray, IntArray
from regatlas.stats.labels import membership

FEWEST_MOLECULES = 100  # EmptyDrops' bound, below which a barcode is taken for empty.
MOST_MOLECULES = 5000  # No soup is this thick.
SHALLOW = 3  # A shallow barcode has under a third of a typical cell's genes.
NEARLY_EMPTY = 25  # One with under a 25th of them is doubted even where there is no soup,
SMALLEST_TRANSCRIPTOME = 250  # unless a typical cell has fewer genes than this, as on a panel.
POOL_BOUNDS = (100, 400)  # Genes of the barcodes that show the soup; 400 if the least were cut.
SMALLEST_POOL = 20  # barcodes
MULTITUDE = 10  # times the cells: more shallow barcodes than any one spread of depths gives
MOST_POOL_MISFIT = 1.0  # The median z of a pool that is one soup, and not several types of cell.
LEAST_AFFINITY = 0.95  # Of a soup to the cells' mean. Unlike types of blood cell reach about 0.9.
CELL_MISFIT = 5.0  # z; by chance, less than one in a million empty droplets.
CELL_EVIDENCE = 20.0  # ln of a likelihood ratio; by chance rarer still.
# A barcode that is so many standard deviations, or times, above the usual empty droplet is a cell
# whatever its profile, from the number of molecules on that Cell Ranger also asks of a cell.
PLATEAU_DEVIATIONS, PLATEAU_FOLD, LEAST_LIKE_SOUP = 4, 10, 500
LEAST_IN_POOL = 10  # molecules, for a gene's share to be known; rarer genes count as one
_KINDS, _ROUNDS = 16, 6  # of the rough sorting of cells into kinds
_PRIOR_MOLECULES = 2000  # of soup in each kind's profile, so that no share is zero
_SIMULATIONS = 200
_PROFILE_GENES = 300  # The commonest; the others' shares are too noisy to compare.


def typical_genes(n_genes: IntArray) -> float:
    """The median weighted by the cube, which millions of empty droplets do not pull down."""
    barcodes = np.bincount(n_genes)
    weight = np.cumsum(barcodes * np.arange(len(barcodes), dtype=float) ** 3)
    return float(np.searchsorted(weight, weight[-1] / 2))


def nearly_empty_bound(n_genes: IntArray) -> float:
    """The genes under which a barcode is doubted although no soup shows."""
    usual = np.median(n_genes[n_genes >= typical_genes(n_genes) / NEARLY_EMPTY])
    return float(usual / NEARLY_EMPTY) if usual >= SMALLEST_TRANSCRIPTOME else 0.0


def stands_apart(n_genes: IntArray, bound: float) -> bool:
    """Whether the barcodes under ``bound`` genes are a population of their own.

    They are a multitude, or some doubling of depth has far fewer barcodes than they are and than a
    deeper one has.
    """
    pool = ((n_genes > 0) & (n_genes < bound)).sum()
    if pool < SMALLEST_POOL:
        return False
    if pool > MULTITUDE * (n_genes >= typical_genes(n_genes) / SHALLOW).sum():
        return True
    doublings = np.bincount(np.log2(n_genes[n_genes >= bound / 2] / (bound / 2)).astype(int))
    deeper = np.maximum.accumulate(doublings[::-1])[::-1]
    return bool((2 * doublings + SMALLEST_POOL / 2 < np.minimum(deeper, pool)).any())


def molecules(linear: csr_matrix) -> csr_matrix:
    """Counts from values on any linear scale: a shallow barcode's lowest is one molecule."""
    sizes = np.diff(linear.indptr)
    lowest = np.minimum.reduceat(linear.data, linear.indptr[:-1][sizes > 0])
    counts = np.rint(linear.data / np.repeat(np.maximum(lowest, 1e-30), sizes[sizes > 0]))
    return csr_matrix((counts.astype(float), linear.indices, linear.indptr), linear.shape)


def totals(counts: csr_matrix, axis: int = 1) -> FloatArray:
    return np.asarray(counts.sum(axis=axis, dtype=float)).ravel()


def affinity(first: FloatArray, second: FloatArray) -> float:
    """Bhattacharyya's sum of sqrt(p q) over two profiles' commonest genes; 1 if they are equal."""
    common = np.argsort(first / first.sum() + second / second.sum())[-_PROFILE_GENES:]
    p, q = (each[common] / max(each[common].sum(), 1e-30) for each in (first, second))
    return float(np.sqrt(p * q).sum())


class Soup:
    """The profile of a pool of empty droplets, and how likely a barcode is to be drawn from it."""

    def __init__(self, pool: csr_matrix, deepest: int) -> None:
        is_common = totals(pool, axis=0) >= LEAST_IN_POOL
        bins = np.cumsum(is_common) * is_common
        self._binning = csr_matrix((np.ones(len(bins)), (np.arange(len(bins)), bins)))
        counts = totals(pool @ self._binning, axis=0) + 0.5
        self._share = counts / counts.sum()
        # One molecule after another, so that each simulation serves every depth.
        rng = np.random.default_rng(0)
        genes = rng.choice(len(counts), (_SIMULATIONS, deepest), p=self._share)
        runs = (genes + len(counts) * np.arange(_SIMULATIONS)[:, None]).ravel()
        earlier = ranks_within(runs, np.zeros(len(runs))).reshape(genes.shape)
        paths = np.cumsum(np.log(self._share[genes] / (earlier + 1)), axis=1)
        self._mean, self._sd = np.append(0, paths.mean(axis=0)), np.append(1, paths.std(axis=0))

    def misfit(self, barcodes: csr_matrix) -> FloatArray:
        """z of each barcode's sum(x ln share - ln x!); infinite beyond the simulated depths."""
        counts = barcodes @ self._binning
        depth = np.minimum(totals(counts), len(self._mean)).astype(int)
        known = np.minimum(depth, len(self._mean) - 1)
        x = counts.data
        counts.data = x * np.log(self._share)[counts.indices] - special.gammaln(x + 1)
        z = (self._mean[known] - totals(counts)) / np.maximum(self._sd[known], 1e-6)
        return np.where(depth == known, z, np.inf)

    def kinds(self, cells: csr_matrix) -> FloatArray:
        """Genes × kinds of cell: ln of a gene's share in the kind over its share in the soup.

        Each cell joins the kind under which it is likeliest, as in k-means.
        """
        counts = cells @ self._binning
        sums = counts[:: counts.shape[0] // _KINDS + 1].toarray()
        for _ in range(_ROUNDS):
            sums += _PRIOR_MOLECULES * self._share
            ratios = np.log(sums / sums.sum(axis=1, keepdims=True) / self._share).T
            sums = (membership((counts @ ratios).argmax(axis=1)) @ counts).toarray()
        return np.asarray(self._binning @ ratios)


def are_soup(
    depth: FloatArray, misfit: FloatArray, evidence: FloatArray, is_shallow: BoolArray
) -> BoolArray:
    """Which barcodes are empty: they fit the soup, fit no kind of cell better, and are not deep.

    ``depth`` is in molecules, and ``evidence`` is the best kind's ln likelihood ratio.
    """
    like_no_cell = evidence < CELL_EVIDENCE
    tested = (depth >= FEWEST_MOLECULES) & np.isfinite(misfit) & like_no_cell
    if tested.sum() > (~is_shallow).sum():  # Most are soup, which varies more than the model's.
        centre = np.median(misfit[tested])
        spread = 1.4826 * np.median(np.abs(misfit[tested] - centre))
        misfit = (misfit - centre) / max(spread, 1)
    empty = (depth < FEWEST_MOLECULES) & is_shallow
    empty |= like_no_cell & (np.abs(misfit) < CELL_MISFIT)
    rising = np.sort(depth[empty & is_shallow])
    if not len(rising):
        return np.zeros(len(depth), bool)
    # The depths below which half, and five sixths, of the soup's molecules lie.
    usual, high = rising[np.searchsorted(np.cumsum(rising), rising.sum() * np.array([0.5, 0.84]))]
    highest = usual * min((high / usual) ** PLATEAU_DEVIATIONS, PLATEAU_FOLD)
    return empty & (depth < max(LEAST_LIKE_SOUP, highest))
