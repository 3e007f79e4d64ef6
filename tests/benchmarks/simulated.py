"""Simulated cells for the benchmarks, with the sparsity and structure of real droplet data."""

import anndata
import h5py
import numpy as np
import pandas as pd
from scipy import sparse

import regatlas_data


def realistic_cells(n_cells, seed=0):
    """Simulated UMI counts: draws from the demo's cell types, at the depths of its cells.

    About 2,000 of 20,125 genes are detected per cell.
    """
    pieces = list(realistic_pieces(n_cells, seed))
    demo = anndata.read_h5ad(regatlas_data.DEMO_CELLS, backed="r")
    obs = pd.DataFrame(
        {"cell_type": pd.Categorical(np.concatenate([types for _, types in pieces]))},
        index=[f"cell{number}" for number in range(n_cells)],
    )
    counts = sparse.vstack([counts for counts, _ in pieces], format="csr")
    return anndata.AnnData(counts, obs=obs, var=demo.var[[]])


def realistic_pieces(n_cells, seed=0, size=2000):
    """The same as (float32 CSR counts, cell types), a piece at a time."""
    demo = anndata.read_h5ad(regatlas_data.DEMO_CELLS)
    codes, types = pd.factorize(demo.obs["cell_type"].astype(str))
    depths = np.asarray(demo.X.sum(axis=1)).ravel()
    # Each type's reads in one list: drawing from it is a multinomial draw from the type's mean.
    reads = [
        np.repeat(
            np.arange(demo.n_vars, dtype=np.int32), np.asarray(demo.X[codes == code].sum(0))[0]
        )
        for code in range(len(types))
    ]
    rng = np.random.default_rng(seed)
    for start in range(0, n_cells, size):
        models = rng.integers(demo.n_obs, size=min(size, n_cells - start))
        columns, counts = [], []
        for model in models:
            pool = reads[codes[model]]
            genes, n = np.unique(
                pool[rng.integers(len(pool), size=depths[model])], return_counts=True
            )
            columns.append(genes)
            counts.append(n)
        starts = np.cumsum([0, *map(len, columns)])
        parts = np.concatenate(counts).astype(np.float32), np.concatenate(columns), starts
        yield (
            sparse.csr_matrix(parts, shape=(len(models), demo.n_vars)),
            types.to_numpy()[codes[models]],
        )


def write_study(path, n_cells, n_donors=8, reads=2000, n_rare=200, seed=0):
    """An h5ad of simulated donors in two conditions, with about 800 genes per cell.

    Each donor loses its own share, up to half, of each gene's reads. The demo's rarest type has
    ``n_rare`` cells however many there are, and ``obs["truth"]`` has every cell's type. Another
    ``seed`` gives other cells of the same donors.
    """
    demo, rng = anndata.read_h5ad(regatlas_data.DEMO_CELLS), np.random.default_rng(seed)
    shares = demo.obs["cell_type"].astype(str).value_counts()
    types, common = shares.index, shares.to_numpy()[:-1]
    truth = rng.choice(len(common), n_cells, p=common / common.sum())
    truth[rng.choice(n_cells, min(n_rare, n_cells // 20), replace=False)] = len(common)
    donors = np.arange(n_cells) * n_donors // n_cells
    columns = {
        "truth": types[truth],
        "donor": np.char.add("donor", donors.astype(str)),
        "condition": np.where(donors % 2, "treated", "control"),
    }
    obs = pd.DataFrame(columns, [f"cell{number}" for number in range(n_cells)], dtype="category")
    anndata.AnnData(obs=obs, var=demo.var[[]]).write_h5ad(path)
    totals = [demo.X[(demo.obs["cell_type"] == name).to_numpy()].sum(axis=0).A1 for name in types]
    genes = np.arange(demo.n_vars, dtype=np.int32)
    with h5py.File(path, "r+") as file:
        for donor in range(n_donors):
            of_donor = np.random.default_rng([donor, 1])
            kept = of_donor.uniform(0.5, 1, demo.n_vars)
            pools = [np.repeat(genes, of_donor.binomial(it.astype(int), kept)) for it in totals]
            own = truth[donors == donor]
            for start in range(0, len(own), 5000):
                piece = _drawn_reads(pools, own[start : start + 5000], reads, demo.n_vars, rng)
                if "X" in file:
                    anndata.io.sparse_dataset(file["X"]).append(piece)
                else:
                    settings = {"indptr_dtype": "int64", "chunks": (1 << 16,)}
                    anndata.io.write_elem(file, "X", piece, dataset_kwargs=settings)


def _drawn_reads(pools, types, reads, n_genes, rng):
    """Each cell draws from its type's pool, between half and all of ``reads``."""
    drawn = np.empty((len(types), reads), np.int32)
    for code, pool in enumerate(pools):
        own = types == code
        drawn[own] = pool[rng.integers(len(pool), size=(own.sum(), reads), dtype=np.int32)]
    depths = rng.integers(reads // 2, reads, len(types))
    drawn[np.arange(reads) >= depths[:, None]] = n_genes
    drawn.sort(axis=1)
    columns = drawn[drawn < n_genes]
    parts = np.ones(len(columns), np.float32), columns, np.append(0, np.cumsum(depths))
    counts = sparse.csr_matrix(parts, shape=(len(types), n_genes))
    counts.sum_duplicates()
    return counts
