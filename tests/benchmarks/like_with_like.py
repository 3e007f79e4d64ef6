"""Calls where no cell has changed, and the calls of real changes, on the whole-body regulons.

    REGATLAS_REFERENCE_DATA=FOLDER python tests/benchmarks/like_with_like.py [PART ...]

The parts are mix, held_out, technique, soups, genes, donors and real. Changes of mix, of the genes
measured and of ambient RNA are simulated on real cells, which are otherwise split at random.
"""

import os
import sys
from itertools import combinations
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from scipy import sparse

import regatlas as ra
import regatlas_data
from measuring import quieten

SEEDS = range(3)
NETWORK = {"tissue": "all"}


def read(name):
    return ra.read(Path(os.environ["REGATLAS_REFERENCE_DATA"]) / f"cells/{name}.h5ad")


def halves(cells, seed, favoured=(), share=0.9):
    """A random ``condition``, a or b, and four donors in each. b gets most ``favoured`` cells."""
    rng = np.random.default_rng(seed)
    in_b = rng.random(cells.n_obs) < np.where(cells.obs["cell_type"].isin(favoured), share, 0.5)
    donor = rng.integers(4, size=cells.n_obs) + 4 * in_b
    obs = cells.obs[["cell_type"]].assign(condition=np.where(in_b, "b", "a"), donor=donor)
    return anndata.AnnData(sparse.csr_matrix(cells.X, dtype=np.float32), obs, cells.var[[]])


def without_genes(cells, share, seed=0):
    """As after an outer join: b has zeros for this share of the genes."""
    lacking = np.random.default_rng(seed).random(cells.n_vars) < share
    counts = cells.X.copy()
    in_b = np.repeat(cells.obs["condition"].to_numpy() == "b", np.diff(counts.indptr))
    counts.data[in_b & lacking[counts.indices]] = 0
    counts.eliminate_zeros()
    return anndata.AnnData(counts, cells.obs, cells.var)


def with_soup(cells, share, seed=0, skew=0.0):
    """In b, this share of the reads are the mean cell's. ``skew`` lets some types shed more."""
    rng, counts = np.random.default_rng(seed), cells.X.toarray()
    types = pd.factorize(cells.obs["cell_type"])[0]
    soup = rng.lognormal(0, skew, types.max() + 1)[types] @ counts
    for row in np.flatnonzero(cells.obs["condition"] == "b"):
        more = rng.poisson(share * counts[row].sum() * soup / soup.sum())
        counts[row] = rng.binomial(counts[row].astype(int), 1 - share) + more
    return anndata.AnnData(sparse.csr_matrix(counts), cells.obs, cells.var)


def unlabelled(cells):
    return anndata.AnnData(cells.X, cells.obs.drop(columns="cell_type"), cells.var)


def compared(cells, by="condition", **options):
    options.setdefault("independent_cells", "sample" not in options)
    return ra.compare(cells, by, **NETWORK, **options)


def calls(table):
    return int((table["call"] != "none").sum())


def show(case, splits):
    ways = {
        "pooled": lambda cells: compared(cells, pool=True),
        "labels": compared,
        "found": lambda cells: compared(unlabelled(cells)),
        "found, 4 + 4 donors": lambda cells: compared(unlabelled(cells), sample="donor"),
    }
    tables = [{name: way(cells) for name, way in ways.items()} for cells in splits]
    found = "; ".join(f"{name} {[calls(each[name]) for each in tables]}" for name in ways)
    print(f"{case}, calls of {len(tables[0]['labels']):,} TFs: {found}", flush=True)


def mix():
    pancreas = ra.read(regatlas_data.DEMO_CELLS)
    for kind in ("ductal", "alpha"):
        show(f"pancreas, 90% of {kind} cells in b", (halves(pancreas, s, [kind]) for s in SEEDS))


def held_out():
    """Sets on which nothing was chosen: the largest type, and then the second, goes mostly to b."""
    for name in ("pbmc3k", "vangalen2019_healthy_marrow", "zheng2017_pbmc_sorted"):
        cells = read(name)
        kinds = cells.obs["cell_type"].value_counts().index[:2].tolist()
        show(f"{name}, 90% of {kinds} in b", (halves(cells, 0, [kind]) for kind in kinds))


def technique():
    for name, cells in {
        "pancreas": ra.read(regatlas_data.DEMO_CELLS),
        "blood": read("pbmc3k"),
    }.items():
        split = halves(cells, 0)
        show(f"{name}, b lacks 5% and 30% of genes", (without_genes(split, s) for s in (0.05, 0.3)))
        soups = (with_soup(split, 0.1, skew=skew) for skew in (0, 1))
        show(f"{name}, 10% of even and of skewed soup in b", soups)


def soups():
    """Ten soups in which other types shed most. The control was chosen on other seeds."""
    names = "pbmc3k", "vangalen2019_healthy_marrow"
    sets = {"pancreas": ra.read(regatlas_data.DEMO_CELLS)} | {name: read(name) for name in names}
    for name, cells in sets.items():
        cases = (with_soup(halves(cells, seed), 0.1, seed, skew=1) for seed in range(10, 20))
        found = [calls(compared(unlabelled(each), sample="donor")) for each in cases]
        print(f"{name}, skewed soups in b, types found, 4 + 4 donors: {found}", flush=True)


def genes():
    """``compare_genes`` in each of the authors' types."""
    names = "pbmc3k", "vangalen2019_healthy_marrow", "zheng2017_pbmc_sorted"
    sets = {"pancreas": ra.read(regatlas_data.DEMO_CELLS)} | {name: read(name) for name in names}
    for name, cells in sets.items():
        split = halves(cells, 0)
        cases = split, with_soup(split, 0.1), with_soup(split, 0.1, skew=1)
        found = [calls(ra.compare_genes(each, "condition", sample="donor")) for each in cases]
        print(f"{name}, genes called with no, even and skewed soup in b: {found}", flush=True)


def donors():
    """Real donors' resting cells, divided into two groups that mean nothing."""
    cells = read("kang2018_ifnb")
    cells = cells[cells.obs["condition"] == "ctrl"]
    names, rng = cells.obs["donor"].unique().tolist(), np.random.default_rng(0)
    for size in (2, 4):
        tables = []
        for _ in range(20):
            side = dict(zip(rng.permutation(names), "a" * size + "b" * size, strict=False))
            own = cells[cells.obs["donor"].isin(side)].copy()
            own.obs["condition"] = own.obs["donor"].astype(object).map(side)
            tables.append(compared(own, sample="donor"))
        small = (pd.concat(tables)["pvalue"] < 0.05).mean()
        print(f"{size} + {size} donors: p < 0.05 in {small:.1%}; calls {[*map(calls, tables)]}")


def real():
    def tell(case, table, tfs):
        places = table.reset_index(drop=True).query("tf in @tfs")
        named = ", ".join(f"{r.tf} {r.call} (row {r.Index + 1})" for r in places.itertuples())
        print(f"{case}: {calls(table)} calls in {table['programme'].max()} programmes; {named}")

    kang, interferon = read("kang2018_ifnb"), ["STAT1", "STAT2", "IRF7", "IRF9", "FOXP3"]
    for case, cells in {"labels": kang, "found": unlabelled(kang)}.items():
        table = compared(cells, sample="donor")
        tell(f"Interferon, {case}", table, interferon)
        unseen = table.query("call != 'none'")["dropout"].fillna(1) == 1
        print(f"  {unseen.mean():.1%} of the calls have no mRNA")
    pairs, called = list(combinations(kang.obs["donor"].unique(), 2)), 0
    for pair in pairs:
        own = kang[kang.obs["donor"].isin(pair) & (kang.obs["cell_type"] == "CD14 Mono")].copy()
        called += calls(compared(own, sample="donor").query("tf == 'STAT1'"))
    print(f"STAT1 is called in the CD14 monocytes of {called} of {len(pairs)} pairs of donors")

    tumour, lung = read("crc_tumour_normal_4210genes"), read("treutlein2014_timecourse_hvg")
    epithelium = tumour[tumour.obs["cell_type"].str.contains("Epithelial")].copy()
    pancreas = ra.read(regatlas_data.DEMO_CELLS)
    pancreas.obs["kind"] = pancreas.obs.pop("cell_type")
    stages = {"by": "stage", "order": ["E14.5", "E16.5", "E18.5", "Adult"]}
    for case, cells, options, tfs in [
        ("Tumour", tumour, {"by": "tumor_normal"}, ["CDX2", "MYC"]),
        ("Its epithelium", epithelium, {"by": "tumor_normal"}, ["CDX2", "MYC"]),
        ("Lung's time course", lung, stages, ["NKX2-1", "CEBPA", "ETV5"]),
        (
            "Ductal, beta",
            pancreas,
            {"by": "kind", "group": "ductal", "reference": "beta"},
            ["SOX9"],
        ),
    ]:
        for pool in (True, False):
            tell(f"{case}, pool={pool}", compared(cells, pool=pool, **options), tfs)


if __name__ == "__main__":
    quieten()
    parts = {part.__name__: part for part in (mix, held_out, technique, soups, genes, donors, real)}
    for name in sys.argv[1:] or parts:
        parts[name]()
