"""Activity gene by gene: what each target adds to it, and what random targets would give."""

import numpy as np
from scipy import sparse

from regatlas.activity.methods.scores import spread
from regatlas.numeric.arrays import FloatArray, IntArray

EXPRESSION_BINS = 25  # as is usual for the control genes of a gene set's score
FEWEST_IN_A_BIN = 50  # so that a shuffle seldom leaves a gene among a regulon's own targets
_CELLS_AT_ONCE = 512


class StandardisedCells:
    """Each cell's z-scores, centred and of unit length, u, so that r = u.w / |w - mean w|.

    With a ``basis`` of gene directions, these are taken out in place of the mean. All cells then
    share one length, since a cell's own follows its depth, and activity is r sqrt(G - 2).
    """

    def __init__(
        self,
        log: sparse.csr_matrix,
        mean: FloatArray,
        sd: FloatArray,
        basis: FloatArray | None = None,
    ) -> None:
        self.log, self.mean, self._is_exact = log, mean, basis is None
        n_cells, n_genes = log.shape
        a = self._a = np.divide(1.0, sd, out=np.zeros(n_genes), where=sd > 0)
        m = self._m = mean * a
        self._basis = np.full((n_genes, 1), n_genes**-0.5) if basis is None else basis
        directions, along, squares = np.column_stack([a * m, a[:, None] * self._basis]), [], []
        for start in range(0, n_cells, _CELLS_AT_ONCE):  # Each product copies its cells' values.
            block = log[start : start + _CELLS_AT_ONCE].astype(float)
            products = block @ directions
            along.append(products[:, 1:])
            block.data **= 2
            squares.append(block @ a**2 - 2 * products[:, 0])
        self._along = np.vstack(along) - m @ self._basis
        lengths = np.concatenate(squares) + m @ m - (self._along**2).sum(axis=1)
        lengths = lengths if self._is_exact else np.full(n_cells, lengths.mean())
        self._inverse = 1 / np.sqrt(np.maximum(lengths, 1e-300))

    def sums(self, summary: sparse.csr_matrix, genes: IntArray | None = None) -> FloatArray:
        """``summary @ u``, for some or all genes, without making u."""
        scaled = summary @ sparse.diags(self._inverse)
        log, own = (self.log, slice(None)) if genes is None else (self.log[:, genes], genes)
        sums = (scaled @ log).toarray() * self._a[own]
        sums -= np.outer(summary @ self._inverse, self._m[own])
        return sums - (scaled @ self._along) @ self._basis[own].T

    def activity(self, weights: sparse.csr_matrix) -> FloatArray:
        """Cells × regulons."""
        r = self._correlation(weights)
        return r * self._stretch(r)

    def contributions(self, summary: sparse.csr_matrix, regulon: sparse.csr_matrix) -> FloatArray:
        """``summary @`` each target's part of the activity, w u sqrt((G - 2) / (1 - r^2)) / |w|."""
        stretch = sparse.diags(self._stretch(self._correlation(regulon))[:, 0])
        return self.sums(summary @ stretch, regulon.indices) * regulon.data / spread(regulon)

    def _correlation(self, weights: sparse.csr_matrix) -> FloatArray:
        dots = (self.log @ weights.multiply(self._a).T).toarray() - weights @ self._m
        dots -= self._along @ (weights @ self._basis).T
        return dots * self._inverse[:, None] / spread(weights)

    def _stretch(self, r: FloatArray) -> FloatArray:
        return np.sqrt((self.log.shape[1] - 2) / (1 - self._is_exact * r * r))


def expression_bins(mean: FloatArray) -> list[IntArray]:
    """The genes, in equal bins of mean expression."""
    bins = int(np.clip(len(mean) // FEWEST_IN_A_BIN, 1, EXPRESSION_BINS))
    return np.array_split(np.argsort(mean, kind="stable"), bins)


def relabelled(
    weights: sparse.csr_matrix, bins: list[IntArray], rng: np.random.Generator
) -> sparse.csr_matrix:
    """The network with its genes shuffled within bins. Regulons overlap as much as before."""
    other = np.empty(weights.shape[1], np.int32)
    for genes in bins:
        other[genes] = rng.permutation(genes)
    return _with_targets(weights, other[weights.indices])


def redrawn(weights: sparse.csr_matrix, rng: np.random.Generator) -> sparse.csr_matrix:
    """The paper's null: each regulon by itself gets new targets from all the scored genes."""
    drawn = [rng.choice(weights.shape[1], size, replace=False) for size in np.diff(weights.indptr)]
    return _with_targets(weights, np.concatenate(drawn))


def _with_targets(weights: sparse.csr_matrix, targets: IntArray) -> sparse.csr_matrix:
    # The values are copied since SciPy sorts a row in place, which would scramble the real signs.
    return sparse.csr_matrix(
        (weights.data.astype(np.float32), targets, weights.indptr), weights.shape
    )
