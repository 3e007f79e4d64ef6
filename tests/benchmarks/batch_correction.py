"""The correction of simulated donors, beside harmonypy on the same principal components.

    python tests/benchmarks/batch_correction.py [CELLS [DONORS]]

The defaults are 100,000 cells and 8 donors. Our time is the whole of ``ra.cluster(sample=)``, from
counts to clusters, less that of ``ra.cluster`` without correction. Compiling is not timed.
"""

import sys

import harmonypy
import numpy as np

import regatlas as ra
from cluster_accuracy import agreement
from measuring import quieten, timed
from simulated import realistic_cells


def cells_of_donors(n_cells, n_donors):
    """Each donor loses its own share, up to 80%, of each gene's molecules."""
    cells, rng = realistic_cells(n_cells), np.random.default_rng(1)
    donors = rng.integers(n_donors, size=n_cells)
    kept, counts = rng.uniform(0.2, 1, (n_donors, cells.n_vars)), cells.X
    for row, donor in enumerate(donors):
        own = slice(counts.indptr[row], counts.indptr[row + 1])
        shares = kept[donor, counts.indices[own]]
        counts.data[own] = rng.binomial(counts.data[own].astype(int), shares)
    counts.eliminate_zeros()
    cells.obs["donor"] = donors.astype(str)
    return cells


def main(n_cells=100_000, n_donors=8):
    quieten()
    cells, times = cells_of_donors(n_cells, n_donors), {}
    ra.cluster(cells, sample="donor")  # Large sets use kernels that small ones do not.
    for correct in (True, False):
        times[correct], found = timed(ra.cluster, cells, sample="donor", correct=correct)
        ari = agreement(cells.obs["cell_type"], found["cluster"])["ARI"]
        print(f"ra.cluster(correct={correct}): {times[correct]:.1f} s, ARI {ari:.2f}", flush=True)
    components = cells.obsm["X_regatlas_pca"]
    theirs, _ = timed(harmonypy.run_harmony, components, cells.obs, "donor", verbose=False)
    print(
        f"Correcting {n_cells:,} simulated cells on {components.shape[1]} components adds "
        f"{times[True] - times[False]:.1f} s; harmonypy takes {theirs:.1f} s (target: no slower)"
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
