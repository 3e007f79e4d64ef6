"""First-order conditional dependence between TFs and their candidate targets."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from regatlas.numeric.arrays import FloatArray, IntArray
from regatlas.numeric.parallel import kernel, thread_map

MIN_CELLS = 4  # A regression on two TFs leaves n - 3 degrees of freedom.
COLLINEAR = 1e-14  # Less unexplained variance than this is rounding error.
_TARGETS_PER_PIECE = 128  # Their correlations stay in the processor's cache.


@dataclass(frozen=True)
class Dependence:
    """TFs x targets: the plain correlation, and the weakest squared partial correlation."""

    correlation: FloatArray
    strength: FloatArray
    n_cells: int

    def pvalue(self, strength: FloatArray) -> FloatArray:
        """The edge score S_ij = max_k p_ij|k = I(1 − min_k ρ²_ij|k; (n − 3)/2, 1/2)."""
        return special.betainc((self.n_cells - 3) / 2, 0.5, 1 - strength)

    def strength_at(self, pvalue: float) -> float:
        """The strength that has this edge score."""
        return 1 - special.betaincinv((self.n_cells - 3) / 2, 0.5, pvalue)


def conditional_dependence(
    values: FloatArray, tfs: IntArray, targets: IntArray, threads: int | None = None
) -> Dependence:
    """How much of each TF-target correlation survives the one other TF that explains it best.

    ρ²_ij|k = (r_ij − r_ik r_jk)² / ((1 − r_ik²)(1 − r_jk²)), minimised over the TFs k.

    ``values`` is cells x genes, and ``tfs`` and ``targets`` are its columns. A k that is constant,
    or collinear with i or j (as i and j themselves are), is skipped. Self-edges, constant genes and
    pairs left with no k have strength 0.
    """
    varies = values.max(axis=0) > values.min(axis=0)
    unit = values - values.mean(axis=0, dtype=np.float64)
    unit /= np.where(varies, np.sqrt(np.einsum("cg,cg->g", unit, unit)), np.inf)
    correlation = np.clip(unit[:, tfs].T @ unit, -1, 1)
    correlation[np.arange(len(tfs)), tfs] = 1
    unexplained = 1 - correlation**2
    usable = (unexplained >= COLLINEAR) & varies[tfs, None]
    inflation = np.divide(1, unexplained, out=np.full_like(unexplained, np.nan), where=usable)
    among_tfs = correlation.take(tfs, axis=1), inflation.take(tfs, axis=1)

    def weakest(piece: IntArray) -> FloatArray:
        least = np.full((len(tfs), len(piece)), np.inf)
        _minimise(*among_tfs, correlation.take(piece, axis=1), inflation.take(piece, axis=1), least)
        return least

    pieces = np.split(targets, range(_TARGETS_PER_PIECE, len(targets), _TARGETS_PER_PIECE))
    strength = np.hstack(list(thread_map(weakest, pieces, threads)))
    strength[np.isinf(strength) | (tfs[:, None] == targets) | ~varies[tfs, None]] = 0
    return Dependence(correlation[:, targets], np.minimum(strength, 1), len(values))


@kernel()
def _minimise(
    r_tfs: FloatArray,
    inflation_tfs: FloatArray,
    r_targets: FloatArray,
    inflation_targets: FloatArray,
    least: FloatArray,
) -> None:
    """Lower ``least`` to min_k ρ²_ij|k. An inflation 1/(1 − r²) of NaN fails every comparison."""
    for i in range(least.shape[0]):
        for k in range(least.shape[0]):
            r_ik, inflation_ik = r_tfs[k, i], inflation_tfs[k, i]
            for j in range(least.shape[1]):
                residual = r_targets[i, j] - r_ik * r_targets[k, j]
                partial = residual * residual * inflation_ik * inflation_targets[k, j]
                least[i, j] = partial if partial < least[i, j] else least[i, j]
