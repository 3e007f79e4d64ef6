"""Principal components of the variable genes."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from regatlas.matrix.methods.parts import dense_part
from regatlas.numeric.arrays import FloatArray, IntArray
from regatlas.stats import group_moments

# Few cells get few genes, which keeps the noise level of the components low.
FEWEST_GENES, GENES_PER_CELL, MOST_GENES = 200, 2.5, 2000
# Cells are compared by direction, which says little on few axes. So up to 15 are kept even if they
# are below noise, as far as there are cells to estimate them. More than 50 mostly add noise.
CELLS_PER_COMPONENT, USUAL_COMPONENTS, MOST_COMPONENTS = 30, 15, 50
# If the 50th is still above noise, and a third as strong as the 10th, the variance is spread over
# more types than there are components. Then these wider limits hold.
FLAT_SPECTRUM, GENES_OF_MANY_TYPES, COMPONENTS_OF_MANY_TYPES = 1 / 3, 5000, 300
# In standard deviations, so that a few cells cannot make a component.
CLIP = 10.0

# The axes are sought among 6 blocks of vectors, which gives their variances to within a percent.
# Most sets have fewer than 24 above noise, so that many are sought first.
KRYLOV_BLOCKS, FIRST_SOUGHT = 6, 24
# Just above rounding. It gives a block new directions even if the cells have no more.
JITTER = 1e-5


@dataclass(frozen=True)
class Projection:
    """A fitted map from the ln(1 + x) values of some genes to principal components."""

    genes: IntArray
    ceiling: FloatArray
    loadings: FloatArray
    offset: FloatArray
    signal: FloatArray
    """The variances of the first components, those that stand above noise."""

    def project(self, log: sparse.csr_matrix) -> FloatArray:
        """Cells x components, from the values of just these ``genes``."""
        clipped = np.minimum(log.data, self.ceiling[log.indices], dtype=np.float32)
        values = sparse.csr_matrix((clipped, log.indices, log.indptr), log.shape)
        return values @ self.loadings - self.offset


def principal_components(
    log: sparse.csr_matrix, batches: IntArray, threads: int | None = None
) -> tuple[Projection, FloatArray]:
    """The variable genes' components that stand above noise, and the cells' places on them."""
    n_genes = int(np.clip(GENES_PER_CELL * log.shape[0], FEWEST_GENES, MOST_GENES))
    projection, points = _fitted(log, batches, n_genes, MOST_COMPONENTS, threads)
    signal = projection.signal
    if len(signal) == MOST_COMPONENTS and signal[-1] > FLAT_SPECTRUM * signal[9]:
        return _fitted(log, batches, GENES_OF_MANY_TYPES, COMPONENTS_OF_MANY_TYPES, threads)
    return projection, points


def _fitted(
    log: sparse.csr_matrix, batches: IntArray, n_genes: int, n_axes: int, threads: int | None
) -> tuple[Projection, FloatArray]:
    """Each gene is clipped, centred and divided by the root of its standard deviation.

    This is Pareto scaling. It lies between unit variance, which inflates the noise of rare genes,
    and no scaling, which leaves everything to the abundant ones.
    """
    n_cells = log.shape[0]
    genes, mean, sd = variable_genes(log, batches, n_genes, threads)
    if len(genes) < 2:
        nowhere = Projection(genes, mean, np.zeros((len(genes), 2)), np.zeros(2), np.zeros(0))
        return nowhere, np.zeros((n_cells, 2))
    ceiling, scale = (mean + CLIP * sd).astype(np.float32), np.sqrt(sd).astype(np.float32)
    z = dense_part(log, np.arange(n_cells), genes, threads).astype(np.float32, copy=False)
    np.minimum(z, ceiling, out=z)
    centre = z.mean(axis=0)
    z -= centre
    z /= scale

    noise = noise_edge(np.einsum("ij,ij->j", z, z) / n_cells, n_cells)
    variances, axes = _leading_axes(z, FIRST_SOUGHT)
    if variances[-1] > noise:
        variances, axes = _leading_axes(z, n_axes)
    signal = variances[variances > noise]
    axes = axes[:, : max(2, min(n_cells // CELLS_PER_COMPONENT, USUAL_COMPONENTS), len(signal))]
    axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])
    loadings = axes / scale[:, None]
    return Projection(genes, ceiling, loadings, centre @ loadings, signal), z @ axes


def noise_edge(variances: FloatArray, n_cells: int) -> float:
    """The greatest variance of a component, if genes of these variances v were independent.

    It is the least value of t (1 + sum(v / (t - v)) / n) over t > max v (Silverstein and Choi
    1995). For g genes of variance 1, that is Marchenko and Pastur's (1 + sqrt(g / n))^2.
    """
    t = variances.max() * (1 + np.geomspace(1e-3, 1e2, 100))
    return float(np.min(t * (1 + (variances / (t[:, None] - variances)).sum(axis=1) / n_cells)))


def variable_genes(
    log: sparse.csr_matrix, batches: IntArray, wanted: int, threads: int | None = None
) -> tuple[IntArray, FloatArray, FloatArray]:
    """The genes whose variance most exceeds that of genes with a like mean; their means and SDs.

    The variance is that within batches, so a gene that only tells batches apart is passed over.
    """
    n_cells, batches = len(batches), np.unique(batches, return_inverse=True)[1]
    moments, sizes = group_moments(log, batches, 0.0, threads), np.bincount(batches)
    mean = sizes @ moments.mean / n_cells
    squares = moments.squares.sum(axis=0)
    variance = squares / n_cells - mean**2
    genes = np.flatnonzero((moments.detected.sum(axis=0) >= 3) & (variance > 1e-8))
    if len(genes) > wanted:
        within = (squares - sizes @ moments.mean**2) / max(n_cells - len(sizes), 1)
        level = np.log(mean[genes])
        spread = np.maximum(within[genes], 1e-8)
        trend = np.polynomial.Polynomial.fit(level, np.log(spread), 4, full=True)[0]
        excess = spread - np.exp(trend(level))
        genes = np.sort(genes[np.argsort(-excess, kind="stable")[:wanted]])
    return genes, mean[genes], np.sqrt(variance[genes])


def _leading_axes(z: FloatArray, wanted: int) -> tuple[FloatArray, FloatArray]:
    """The largest variances of centred values, and their axes (Musco and Musco 2015).

    They are sought in the span of a random block B and its images (z'z) B, (z'z)^2 B, ...
    """
    n_genes = z.shape[1]
    basis: FloatArray
    if n_genes <= KRYLOV_BLOCKS * wanted:
        basis, along = np.eye(n_genes, dtype=np.float32), z.T
    else:
        rng, shape = np.random.default_rng(0), (wanted, n_genes)
        basis = np.linalg.qr(rng.standard_normal(shape, np.float32).T).Q.T
        along = basis @ z.T
        for _ in range(KRYLOV_BLOCKS - 1):
            block = along[-wanted:] @ z
            block += JITTER * block.std() * rng.standard_normal(shape, np.float32)
            for _ in range(2):  # The first leaves rounding errors.
                block = np.linalg.qr((block - block @ basis.T @ basis).T).Q.T
            basis, along = np.vstack([basis, block]), np.vstack([along, block @ z.T])
    variances, turns = np.linalg.eigh(along @ along.T / len(z))
    return variances[::-1][:wanted], basis.T @ turns[:, ::-1][:, :wanted]
