"""False and true calls of each way to control depth, on real cells with simulated differences.

    python tests/benchmarks/calibration.py [SPLITS] [depth | forms | blurred | donors | nulls ...]

Cells are split at random and one half is thinned, so every call is false. Effects are planted by
discarding reads of some TFs' targets. PBMC 3k is used too if REGATLAS_REFERENCE_DATA is set.
"""

import os
import sys
from functools import cache
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from scipy import sparse

import regatlas as ra
import regatlas_data
from measuring import quieten

TISSUE = "colon"  # in the tests, for speed; the benchmark scores all TFs
PLANTED = ["CDX2", "HNF4A", "KLF5", "MLXIPL", "SPDEF"]


def split(cells, seed, *, share=1.0, size=None, donors=0, paired=False, spread=0.0, fold=1.0):
    """A copy with ``condition`` a or b (``size`` cells) at random; b keeps ``share`` of its reads.

    Each simulated specimen multiplies each gene by a log-normal factor of log-sd ``spread``; in a
    pair, three quarters of that variance is the donor's. In b, the activated targets of ``PLANTED``
    keep a further ``fold``.
    """
    rng = np.random.default_rng(seed)
    n = cells.n_obs
    in_b = rng.permutation(n) < (size or n // 2)
    donor = rng.permutation(n) % max(donors, 1)
    specimen = donor + max(donors, 1) * in_b
    noise = rng.normal(size=(2 * max(donors, 1), cells.n_vars))
    if paired:
        noise = noise / 2 + 0.75**0.5 * np.tile(rng.normal(size=(donors, cells.n_vars)), (2, 1))
    factors = np.exp(spread * (noise - 2))
    factors[max(donors, 1) :] *= share * np.where(cells.var_names.isin(planted_targets()), fold, 1)
    counts = sparse.csr_matrix(cells.X, dtype=np.float32, copy=True)
    kept = factors[np.repeat(specimen, np.diff(counts.indptr)), counts.indices]
    counts.data[:] = rng.binomial(counts.data.astype(int), np.minimum(kept, 1))
    counts.eliminate_zeros()
    obs = cells.obs.assign(condition=np.where(in_b, "b", "a"), donor=donor if paired else specimen)
    return anndata.AnnData(counts, obs=obs, var=cells.var[[]])


@cache
def planted_targets():
    return ra.open_atlas().regulons("all").query("source in @PLANTED and weight > 0")["target"]


def in_form(cells, form):
    """As counts, ln(1 + CP10K), FPKM of simulated lengths, or FPKM blurred to hide the counts."""
    if form == "counts":
        return cells
    rng = np.random.default_rng(0)
    values = sparse.csr_matrix(cells.X.multiply(1e4 / cells.X.sum(axis=1)), dtype=np.float32)
    if form == "log":
        values = values.log1p()
    else:
        values.data *= 100 / rng.lognormal(0.7, 0.7, cells.n_vars)[values.indices]
    if form == "blurred":
        values.data *= rng.lognormal(0, 0.5, values.nnz)
    return anndata.AnnData(values, obs=cells.obs, var=cells.var)


def compared(cells, **options):
    options.setdefault("independent_cells", "sample" not in options)
    return ra.compare(cells, "condition", reference="a", tissue=TISSUE, **options)


def n_called(table):
    return int((table["padj"] < 0.05).sum())


def n_found(table):
    """By the test alone: the cells need not express the TFs whose targets were lowered."""
    return n_called(table[table["tf"].isin(PLANTED) & (table["effect"] < 0)])


WAYS = {
    "paper": lambda cells: compared(cells, paper=True),
    "thinning": compared,
    "projection": lambda cells: compared(cells, depth="project"),
}


def data_sets():
    pancreas = ra.read(regatlas_data.DEMO_CELLS)
    sets = {"beta": pancreas[pancreas.obs["cell_type"] == "beta"].copy(), "pancreas": pancreas}
    if folder := os.environ.get("REGATLAS_REFERENCE_DATA"):
        sets["pbmc"] = ra.read(Path(folder) / "cells/pbmc3k.h5ad")
    return sets


def summary(tables):
    small = [n_called(table) for table in tables]
    calls = [int((table["call"] != "none").sum()) for table in tables]
    return f"padj < 0.05 in {small}, calls {calls}"


def depth(sets, seeds):
    for name, cells in sets.items():
        false, true = {way: [] for way in WAYS}, dict.fromkeys(WAYS, 0)
        for seed in seeds:
            null, real = (split(cells, seed, share=0.25, fold=fold) for fold in (1, 0.85))
            for way, test in WAYS.items():
                false[way].append(test(null))
                true[way] += n_found(test(real))
        for way in WAYS:
            found = f"{true[way]}/{len(PLANTED) * len(seeds)} planted"
            print(f"{name}, 25%, {way}: {summary(false[way])}; {found}", flush=True)


def blurred(sets, seeds):
    """Values from which no counts can be recovered, in two further sets as well."""
    folder = Path(os.environ["REGATLAS_REFERENCE_DATA"]) / "cells"
    further = "vangalen2019_healthy_marrow", "zheng2017_pbmc_sorted"
    for name, cells in (
        sets | {name: ra.read(folder / f"{name}.h5ad") for name in further}
    ).items():
        splits = (in_form(split(cells, seed, share=0.25), "blurred") for seed in seeds)
        print(f"{name}, 25%, blurred: {summary([*map(compared, splits)])}", flush=True)


def forms(sets, seeds):
    cases = {form: (form, {}, {}) for form in ("log", "fpkm")}
    cases["15 cells"] = "counts", {"size": 15}, {}
    cases["4 + 4 samples"] = "counts", {"donors": 4}, {"sample": "donor"}
    for name, cells in sets.items():
        for case, (form, how, options) in cases.items():
            splits = (in_form(split(cells, seed, share=0.25, **how), form) for seed in seeds)
            tables = [compared(each, **options) for each in splits]
            print(f"{name}, 25%, {case}: {summary(tables)}", flush=True)


def donors(sets, seeds):
    for paired in (False, True):
        how = {"donors": 4, "paired": paired, "spread": 0.3, "share": 0.5}
        null, paper, found = [], [], 0
        for seed in seeds:
            cells = split(sets["beta"], seed, **how)
            null.append(compared(cells, sample="donor"))
            paper.append(compared(cells, paper=True))
            found += n_found(compared(split(sets["beta"], seed, fold=0.6, **how), sample="donor"))
        null, paper = pd.concat(null), pd.concat(paper)
        print(
            f"4 donors a side, paired {paired}: p < 0.05 in {(null['pvalue'] < 0.05).mean():.1%}, "
            f"padj in {(null['padj'] < 0.05).mean():.1%} (target 5%; paper's padj "
            f"{(paper['padj'] < 0.05).mean():.1%}); {found}/{len(PLANTED) * len(seeds)} planted"
        )


def nulls(sets, seeds):
    """Skew and Monte-Carlo tests where the halves differ in depth, or in genes taken at random."""
    for case, how in {"depth": {"share": 0.25}, "random genes": {"spread": 0.3}}.items():
        for paper in (False, True):
            small = []
            for seed in seeds:
                cells = split(sets["beta"], seed, **how)
                compared(cells, paper=paper)
                random = ra.monte_carlo(cells, n_networks=99)
                small.append([ra.skew_test(cells)["pvalue"][0], random["pvalue"][0]])
            skew, random = (np.array(small) <= 0.05).sum(axis=0)
            print(
                f"{case}, paper {paper}: of {len(seeds)} splits, p <= 0.05 in {skew} for skew and "
                f"{random} for Monte-Carlo",
                flush=True,
            )


if __name__ == "__main__":
    quieten()
    TISSUE = "all"
    parts = {part.__name__: part for part in (depth, forms, blurred, donors, nulls)}
    print("Target: at most 1 call in 9 of 10 splits.")
    for name in sys.argv[2:] or parts:
        parts[name](data_sets(), range(int(sys.argv[1]) if len(sys.argv) > 1 else 10))
