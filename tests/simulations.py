"""Small simulated cells and networks. The benchmarks have their own, of realistic size."""

import anndata
import numpy as np
import pandas as pd
from scipy import sparse

import regatlas as ra

# The awkward labels of simulated_study's types, and the TF that its ill cells lose.
LABELS = ["<b>bold</b>", "=1+1", "T/NK"]
TINY = '</script><img src=x onerror="document.title=1">'
LOST = "HNF4A"


def cells_of(values, genes):
    names = pd.Index([f"cell{number}" for number in range(values.shape[0])])
    cells = anndata.AnnData(values, obs=pd.DataFrame(index=names))
    cells.var.index = pd.Index(list(genes))  # The constructor would warn of repeated names.
    return cells


def simulated_counts(seed=0, n_cells=40, n_genes=400):
    """Simulated UMI counts of real genes, many of them targets of the atlas's liver TFs."""
    rng = np.random.default_rng(seed)
    targets = ra.open_atlas().regulons("liver")["target"].unique()
    genes = rng.choice(targets, n_genes, replace=False)
    rates = rng.lognormal(-0.5, 1.4, n_genes) * rng.uniform(0.5, 2, (n_cells, 1))
    return cells_of(sparse.csr_matrix(rng.poisson(rates).astype(np.float32)), genes)


def random_network(genes, seed=0, n_sources=4, size=12):
    rng = np.random.default_rng(seed)
    return pd.concat(
        pd.DataFrame(
            {
                "source": f"set {number}",
                "target": rng.choice(list(genes), size, replace=False),
                "weight": rng.normal(size=size),
            }
        )
        for number in range(n_sources)
    )


def planted_cells(sizes, *, n_genes=800, depth=1500, depth_sd=0.3, markers=40, fold=8, seed=0):
    """Negative-binomial counts; each type has its own ``markers`` raised ``fold`` times."""
    rng = np.random.default_rng(seed)
    means = np.tile(rng.lognormal(0, 1.2, n_genes), (len(sizes), 1))
    for kind, mean in enumerate(means):
        mean[kind * markers : (kind + 1) * markers] *= fold
    kinds = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    depths = depth * rng.lognormal(0, depth_sd, (len(kinds), 1))
    expected = (means / means.sum(axis=1, keepdims=True))[kinds] * depths
    counts = rng.poisson(expected * rng.gamma(3, 1 / 3, expected.shape))
    genes = [f"planted{each}" for each in range(n_genes)]
    cells = cells_of(sparse.csr_matrix(counts, dtype=np.float32), genes)
    cells.obs["planted"] = kinds
    return cells


def simulated_study(seed=0):
    """Three types of 60 cells and one of 3; six donors. LOST's targets are halved when 'ill'."""
    rng = np.random.default_rng(seed)
    atlas = ra.open_atlas()
    edges = atlas.regulons("liver")
    tfs = rng.choice(atlas.transcription_factors(), 45, replace=False)
    lost = edges["target"][(edges["source"] == LOST) & (edges["weight"] > 0)].to_numpy()
    others = rng.choice(edges["target"].unique(), 500, replace=False)
    genes = np.array(sorted({*tfs, *lost, *others}))
    kind = np.append(np.tile([0, 1, 2], 60), [3, 3, 3])
    donor = np.arange(len(kind)) // 3 % 6
    ill = np.arange(len(kind)) // 18 % 2 == 1
    rates = rng.lognormal(0, 0.7, len(genes)) * np.ones((len(kind), 1))
    rates *= np.where(kind[:, None] == rng.integers(0, 8, len(genes)), 6, 1)
    rates *= np.where(ill[:, None] & np.isin(genes, lost), 0.5, 1)
    cells = cells_of(sparse.csr_matrix(rng.poisson(rates).astype(np.float32)), genes)
    cells.obs["kind"] = np.array([*LABELS, TINY])[kind]
    cells.obs["donor"] = [f"donor {number}" for number in donor]
    cells.obs["state"] = np.where(ill, "<i>ill</i>", "well")
    cells.strings_to_categoricals()
    return cells


def with_doublets(cells, column, first, second, n_doublets=30):
    """Counts, and sums of a cell of each of two labels, which are ``doublets`` in ``group``."""
    rng, labels = np.random.default_rng(0), cells.obs[column].astype(str).to_numpy()
    counts = sparse.csr_matrix(cells.X)
    drawn = [rng.choice(np.flatnonzero(labels == each), n_doublets) for each in (first, second)]
    obs = pd.DataFrame({"group": [*labels, *["doublets"] * n_doublets]}).rename(index=str)
    together = sparse.vstack([counts, counts[drawn[0]] + counts[drawn[1]]])
    return anndata.AnnData(together, obs, cells.var[[]])
