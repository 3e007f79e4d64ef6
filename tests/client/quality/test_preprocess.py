import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import regatlas as ra
from oracles import log_normalised, per_cell
from regatlas.matrix.filtered import filtered
from regatlas.quality import batches, normalise


@pytest.fixture
def cells(pancreas):
    cells = pancreas[::6].copy()
    cells.obs["donor"] = np.arange(cells.n_obs) % 2
    return cells


def logged(cells, total):
    return anndata.AnnData(sparse.csc_matrix(log_normalised(cells.X, total)), cells.obs, cells.var)


def test_umi_thresholds_are_parts_per_million_on_every_scale(cells):
    per_million = per_cell(cells.X, 1e6)
    tpm = anndata.AnnData(per_million, cells.obs, cells.var)
    expected = (per_million >= 333).sum(axis=0) >= 2
    for form in (cells, logged(cells, 1e4), logged(cells, 3e3), tpm):
        assert ra.preprocess(form, min_expression=333)["kept"].all()
        assert (form.var["gene_kept"] != expected).sum() <= filtered(
            form
        ).expression.genes.n_repeats


def test_empty_cells_are_flagged_and_nothing_is_dropped(cells, reread):
    cells.X = sparse.diags((np.arange(cells.n_obs) != 5).astype("f4")) @ cells.X
    before = cells.X.copy()
    table = ra.preprocess(cells, sample="donor", contamination=(["INS"], ["GCG", "no such gene"]))
    assert np.flatnonzero(~table["passes_quality"]).tolist() == [5]
    assert (before != cells.X).nnz == 0
    again = filtered(reread(cells))
    assert again.cells.equals(table.index[table["kept"]])
    assert again.genes.equals(cells.var_names[cells.var["gene_kept"]])
    assert again.samples.max() == 1


def test_a_planted_doublet_is_contaminated(cells):
    counts = cells.X.toarray()
    counts[7, cells.var_names.get_indexer(["PRSS1", "GCG"])] = 100_000
    cells.X = counts
    table = ra.preprocess(cells, contamination=(["prss1"], ["ENSG00000115263"]))
    assert np.flatnonzero(table["contaminated"]).tolist() == [7]


def test_data_with_few_genes_keeps_its_cells(cells):
    assert ra.preprocess(cells[:, ::40].copy())["kept"].all()


def test_shallow_droplet_cells_are_kept(reference_data):
    assert ra.preprocess(ra.read(reference_data / "cells" / "pbmc3k.h5ad"))["kept"].all()


def test_a_subset_gets_its_own_genes_and_keeps_the_cell_verdicts(cells):
    ra.preprocess(cells)
    cells.obs.loc[cells.obs_names[0], "cell_kept"] = False
    data = filtered(cells[:40])
    assert data.cells.equals(cells.obs_names[1:40])
    assert np.count_nonzero(data.log(), axis=0).min() == 2


def test_masks_follow_names_when_raw_has_more_genes(cells):
    cells.raw = cells
    some = cells[:, ::3].copy()
    ra.preprocess(some, layer="raw")
    ra.preprocess(cells)
    assert some.var["gene_kept"].equals(cells.var["gene_kept"].iloc[::3])


def test_the_ribosomal_threshold_rejects_ribosomal_genes_and_keeps_markers(cells):
    ra.preprocess(cells, specificity="ribosomal")
    selected = cells.var["gene_selected"]
    assert not selected[["RPL13", "RPS18", "RPL3"]].any()
    assert selected[["GCG", "PRSS1", "KRT19"]].all()


def test_default_zscores_are_of_log_values_within_samples(cells):
    ra.preprocess(cells, sample="donor")
    z = ra.normalise(cells, genes=["INS", "GCG"])[cells.obs["donor"] == 1]
    np.testing.assert_allclose(
        z, stats.zscore(logged(cells, 1e4)[z.index, z.columns].to_df(), ddof=1), atol=1e-5
    )


def test_other_normalisations():
    fpkm = pd.DataFrame(np.random.default_rng(0).gamma(1, 900, (6, 200))).rename(
        index=str, columns=str
    )
    cells, x = anndata.AnnData(fpkm.add_prefix("g")), fpkm.to_numpy()
    means = stats.trim_mean(x, 0.1, axis=1)[:, None]
    for method, expected in {
        "trimmed_mean": x / means,
        "trimmed_mean_rescaled": x / means * means.mean(),
        "sqrt": np.sqrt(x),
        "log2": np.log2(x + 1),
    }.items():
        np.testing.assert_allclose(ra.normalise(cells, method), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_genes": 10**5}, "Only 0 of 323 cells"),
        ({"min_cells": 10**5}, "No gene reaches"),
        ({"specificity": 7}, "from 0 to 1"),
        ({"specificity": "ribosome"}, "Did you mean 'ribosomal'"),
        ({"specificity": "ribosomal", "ribosomal_genes": ["GHRL"]}, "give no threshold"),
        ({"sample": "donors"}, "Did you mean 'donor'"),
        ({"contamination": ["INS"]}, "two lists"),
    ],
)
def test_bad_options_are_explained(cells, options, message):
    with pytest.raises(ra.InputError, match=message):
        ra.preprocess(cells, **options)


def test_normalise_refuses_what_it_cannot_give(cells, monkeypatch):
    with pytest.raises(ra.InputError, match="no trimmed mean"):
        ra.normalise(cells, "trimmed_mean")
    with pytest.raises(ra.InputError, match="not among the kept genes: nonesuch"):
        ra.normalise(cells, genes=["INS", "nonesuch"])
    monkeypatch.setattr(normalise, "MOST_DENSE_VALUES", 1000)
    with pytest.raises(ra.InputError, match="Name fewer"):
        ra.normalise(cells)


def test_batch_checks_see_a_planted_shift(cells, monkeypatch, reread):
    monkeypatch.setattr(batches, "MOST_CELLS", 200)
    alike = ra.check_batches(cells, "donor")
    assert alike["cells"].tolist() == [100, 100] and (alike["distance"].abs() < 0.02).all()
    counts, shifted = cells.X.toarray(), cells.var_names[::2]
    counts[1::2, ::2] *= 8
    cells.X = counts
    assert (ra.check_batches(cells, "donor")["distance"] > 0.05).all()
    ma = ra.compare_samples(cells, 1, 0, sample="donor").query("A > -2")
    m = ma.groupby(ma["gene"].isin(shifted))["M"].median()
    assert m[True] - m[False] == pytest.approx(3, abs=0.2)
    assert {"check_batches", "compare_samples"} <= set(reread(cells).uns["regatlas"])
